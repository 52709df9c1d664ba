package embee.watch;

import embee.watch.Instances.Instance;
import java.util.ArrayList;
import java.util.List;

/**
 * How deep one thread is in the methods of one breakpoint. A static method has no object to leave half changed, so the
 * instance methods that it calls are still outermost.
 */
final class Nesting {
    private static final int LEAST_PRUNED = 1 << 10;

    /** The innermost call in progress, or null. */
    Call innermost;
    /** Whether the outermost call has called a method that would have been a hit by itself. */
    boolean hasPutOffHit;

    private int instanceCalls;
    private int staticCalls;
    private List<Instance> changed = new ArrayList<>();
    private int pruneAt = LEAST_PRUNED;

    /** Whether the call that starts now is an outermost one. */
    boolean enter(boolean isStatic) {
        return isStatic ? staticCalls++ == 0 && instanceCalls == 0 : instanceCalls++ == 0;
    }

    void leave(boolean isStatic) {
        if (isStatic) {
            staticCalls--;
        } else {
            instanceCalls--;
        }
    }

    boolean isInStaticCall() {
        return staticCalls > 0;
    }

    /** Notes an instance that a nested call may have changed. */
    void noteChanged(Instance instance) {
        if (instance.listedBy != this) {
            instance.listedBy = this;
            changed.add(instance);
        }
        // One long call may make and drop instances without end.
        if (changed.size() >= pruneAt) {
            List<Instance> alive = new ArrayList<>();
            for (Instance listed : changed) {
                if (!listed.refersTo(null)) {
                    alive.add(listed);
                }
            }
            changed = alive;
            pruneAt = 2 * alive.size() + LEAST_PRUNED;
        }
    }

    List<Instance> takeChanged() {
        if (changed.isEmpty()) {
            return List.of();
        }
        List<Instance> taken = changed;
        changed = new ArrayList<>();
        for (Instance instance : taken) {
            instance.listedBy = null;
        }
        return taken;
    }
}
