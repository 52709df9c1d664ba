package embee.watch;

import embee.walk.Moment;
import embee.walk.Walker;
import embee.watch.Instances.Instance;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Set;

/** Takes a watcher's dumps, clear of what other threads are working on. The caller has closed the {@link Gate}. */
final class Dumper {
    private final Walker walker;
    private final Listener listener;

    Dumper(Walker walker, Listener listener) {
        this.walker = walker;
        this.listener = listener;
    }

    long nextWalk() {
        return walker.nextWalk();
    }

    /** A line is dumped whatever other threads do: the user chose it, and may know that a lock is held there. */
    boolean dumpLine(Breakpoint breakpoint, Moment moment) {
        Gate.announce(moment, walker.mayDiscard(moment));
        return listener.dump(breakpoint, moment);
    }

    /** False if the dump would hold the {@code subject} or any other object that is in use, or was in {@code meanwhile}. */
    boolean dump(Breakpoint breakpoint, Moment moment, Object subject, Set<Object> meanwhile) {
        Gate.announce(moment, walker.mayDiscard(moment));
        moment.avoided = Activity.own().ofOthers(subject);
        moment.avoided.addAll(meanwhile);
        return (subject == null || !moment.avoided.contains(subject)) && listener.dump(breakpoint, moment);
    }

    /**
     * Dumps each instance that is in a state which no dump has shown, as {@code this} of a dump of its own.
     *
     * @param like gives the dumps their place and event
     * @param since the first walk of this stop of the program; what was dumped from then on has not changed
     * @param isLast whether the thread's own calls in progress are to be kept clear of as well
     * @return those that reach an object which is in use
     */
    List<Instance> lookAt(Breakpoint breakpoint, List<Instance> instances, Moment like, long since, boolean isLast) {
        List<Instance> inUse = new ArrayList<>();
        for (Instance instance : sorted(instances)) {
            Object object = instance.object.get();
            if (object == null || !instance.isBuilt || walker.dumpedIn(object) >= since) {
                continue;
            }
            Moment moment = like.withoutRoots().root("this", object);
            moment.at = isLast ? object.getClass().getName() : moment.at;
            moment.test = isLast ? instance.test : moment.test;
            Gate.announce(moment, walker.mayDiscard(moment));
            moment.avoided = isLast ? Activity.own().ofAll() : Activity.own().ofOthers(null);
            if (moment.avoided.contains(object) || walker.hasChanged(object, moment) && !listener.dump(breakpoint, moment)) {
                inUse.add(instance);
            }
        }
        return inUse;
    }

    private List<Instance> sorted(List<Instance> instances) {
        List<Instance> sorted = new ArrayList<>(instances);
        for (Instance instance : sorted) {
            Object object = instance.object.get();
            instance.dumpedIn = object == null ? 0 : walker.dumpedIn(object);
        }
        Collections.sort(sorted);
        return sorted;
    }
}
