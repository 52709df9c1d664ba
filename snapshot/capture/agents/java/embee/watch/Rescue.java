package embee.watch;

import embee.rewrite.Probe;
import embee.watch.Instances.Instance;
import java.lang.ref.Reference;
import java.lang.ref.SoftReference;
import java.lang.ref.WeakReference;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.TimeUnit;

/**
 * Gets back the instances that the program has dropped, so that a write which went past their methods is still seen.
 *
 * <p>A batch of instances is held only by a guard that nothing refers to. So the garbage collector clears the weak references
 * to those that the program has dropped, as it would anyway, but keeps the objects for the guard's finalizer. That hands the
 * dropped ones over for their last look, and gives the others a new guard. Every link is soft, so memory cannot run out for it.
 */
final class Rescue {
    private static final int BATCH = 256;
    private static final long PATIENCE_SECONDS = 10;

    private record Kept(Instance instance, Object object) {}

    private final class Guard {
        private final Reference<List<Kept>> batch;
        private final List<Instance> instances = new ArrayList<>();

        Guard(List<Kept> batch) {
            this.batch = new SoftReference<>(batch);
        }

        @Override
        @SuppressWarnings({"deprecation", "removal"}) // Nothing else gives an unreachable object back.
        protected void finalize() {
            boolean wasIgnored = Probe.ignoreThread(true);
            try {
                sortOut(this);
            } finally {
                Probe.ignoreThread(wasIgnored);
            }
        }
    }

    /** The instances that some guard has. */
    private final Set<Instance> guarded = new HashSet<>();
    private List<Instance> dropped = new ArrayList<>();
    /** The instances that were collected with no last look. */
    private long lost;
    private volatile boolean hasDropped;
    /** The guard that takes more instances, until the next collection. */
    private Reference<Guard> open = new WeakReference<>(null);
    /** False once it has turned out that finalizers do not run. */
    private boolean isWorking = true;

    /** For an instance that the program has in its hands. One with a finalizer of its own is only counted if it goes. */
    void guard(Instance instance, boolean hasFinalizer) {
        Object object = instance.isGuarded || !instance.isBuilt ? null : instance.object.get();
        if (object != null) {
            instance.isGuarded = true;
            synchronized (this) {
                guarded.add(instance);
                add(new Kept(instance, hasFinalizer ? null : object));
            }
        }
    }

    private void add(Kept kept) {
        Guard guard = open.get();
        List<Kept> batch = guard == null ? null : guard.batch.get();
        if (batch == null || batch.size() == BATCH) {
            batch = new ArrayList<>();
            guard = new Guard(batch);
            open = new WeakReference<>(guard);
        }
        batch.add(kept);
        guard.instances.add(kept.instance);
    }

    private synchronized void sortOut(Guard guard) {
        List<Kept> batch = guard.batch.get();
        for (int i = 0; i < guard.instances.size(); i++) {
            Instance instance = guard.instances.get(i);
            Object alive = instance.object.get();
            Kept kept = batch == null ? new Kept(instance, alive) : batch.get(i);
            if (alive != null && guarded.contains(instance)) {
                add(kept);
            } else if (guarded.remove(instance)) {
                instance.object = new SoftReference<>(kept.object);
                dropped.add(instance);
                hasDropped = true;
            }
        }
        guard.batch.clear();
        notifyAll();
    }

    boolean hasDropped() {
        return hasDropped;
    }

    /** The dropped instances that have come back. The caller must keep the objects alive in {@code objects}. */
    synchronized List<Instance> takeDropped(List<Object> objects) {
        List<Instance> taken = dropped;
        dropped = new ArrayList<>();
        hasDropped = false;
        for (Instance instance : taken) {
            hold(instance, objects);
        }
        return taken;
    }

    /** Puts off the look at some dropped instances. */
    synchronized void giveBack(List<Instance> instances) {
        guarded.addAll(instances);
    }

    /** Waits for the instances that are on their way back, puts all that still exist into a list, and forgets them. */
    synchronized void holdAll(List<Object> objects) {
        long deadline = System.nanoTime() + TimeUnit.SECONDS.toNanos(PATIENCE_SECONDS);
        boolean wasInterrupted = false;
        while (!holdGuarded(objects) && isWorking) {
            try {
                TimeUnit.NANOSECONDS.timedWait(this, deadline - System.nanoTime());
            } catch (InterruptedException meantForTheProgram) {
                wasInterrupted = true;
            }
            isWorking = System.nanoTime() - deadline < 0;
        }
        lost += guarded.size();
        guarded.clear();
        takeDropped(objects);
        if (wasInterrupted) {
            Thread.currentThread().interrupt();
        }
    }

    /** False if some have been dropped, but are not back yet. Those stay guarded. */
    private boolean holdGuarded(List<Object> objects) {
        for (Instance instance : new ArrayList<>(guarded)) {
            Object object = instance.object.get();
            if (object != null || instance.object instanceof SoftReference) {
                guarded.remove(instance);
                hold(instance, objects);
                Reference.reachabilityFence(object);
            }
        }
        return guarded.isEmpty();
    }

    private void hold(Instance instance, List<Object> objects) {
        Object object = instance.object.get();
        objects.add(object);
        lost += object == null ? 1 : 0;
    }

    synchronized long lost() {
        return lost;
    }
}
