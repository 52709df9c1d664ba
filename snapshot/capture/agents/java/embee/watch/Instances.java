package embee.watch;

import embee.walk.WeakTable;
import java.lang.ref.Reference;
import java.lang.ref.WeakReference;
import java.util.List;

/** The instances that a {@code Class.*} breakpoint has seen, held weakly. */
final class Instances {
    static final class Instance extends WeakTable.Entry implements Comparable<Instance> {
        /** False while a constructor runs, and for good if it failed. */
        volatile boolean isBuilt = true;
        /** The thread whose list of changed instances has this one, or null. */
        volatile Nesting listedBy;
        /** The test in which it was last seen, or null. */
        volatile String test;
        /** Weak while the program holds the object, and soft once {@link Rescue} has got it back. */
        volatile Reference<Object> object;
        /** Whether {@link Rescue} has been asked to get it back. */
        volatile boolean isGuarded;
        /** For sorting: the last walk that dumped it. */
        long dumpedIn;

        private final long order;

        private Instance(Object object, long order) {
            super(object);
            this.object = new WeakReference<>(object);
            this.order = order;
        }

        /** The newest dump's first instance comes first: it is likely to reach many others, which then need no walk. */
        @Override
        public int compareTo(Instance other) {
            return dumpedIn == other.dumpedIn ? Long.compare(order, other.order) : Long.compare(other.dumpedIn, dumpedIn);
        }
    }

    final Rescue rescue = new Rescue();

    private WeakTable<Instance> table = new WeakTable<>();
    private long count;

    synchronized Instance of(Object object) {
        Instance instance = table.find(object);
        return instance == null ? table.add(new Instance(object, count++)) : instance;
    }

    /** Returns those that have not been collected, and forgets all. */
    synchronized List<Instance> takeAll() {
        List<Instance> alive = table.alive();
        table = new WeakTable<>();
        return alive;
    }
}
