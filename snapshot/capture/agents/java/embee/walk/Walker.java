package embee.walk;

import java.io.OutputStream;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;

/** Takes the dumps of one process or one specification, and keeps what they share: ids, and the shapes of classes. */
public final class Walker {
    final Jvm jvm;
    final Wanted wanted;
    final Ids ids;
    /** What walks saw of static fields, by their {@code Field}. */
    final Ids staticFields = new Ids(0);
    final Containers containers;
    final StaticRoots staticRoots;
    final Map<Class<?>, Shape> shapes = new HashMap<>();
    final Set<String> unreadable = new TreeSet<>();
    boolean tracksChanges;

    private Adapters adapters = Adapters.NONE;
    private long walks;

    /** Objects are numbered from {@code idBase + 1}. */
    public Walker(Jvm jvm, Wanted wanted, long idBase) {
        this.jvm = jvm;
        this.wanted = wanted;
        ids = new Ids(idBase);
        containers = new Containers(jvm);
        staticRoots = new StaticRoots(jvm, wanted.roots);
    }

    public synchronized void use(Adapters table) {
        if (table != adapters) {
            adapters = table;
            shapes.clear();
        }
    }

    /** Whether a dump may hold the values of static fields. */
    public boolean dumpsStatics() {
        return wanted.hasStatics() || !wanted.roots.isEmpty();
    }

    /** Whether a dump may have to be thrown away, so that it must not be sent while it is being written. */
    public boolean mayDiscard(Moment moment) {
        return !moment.avoided.isEmpty() || wanted.hasCalls() || adapters != Adapters.NONE;
    }

    /** Writes one line, with its line feed. False if another thread got in the way: what was written is then no dump. */
    public synchronized boolean dump(Moment moment, JsonWriter out) {
        Walk walk = new Walk(this, moment, ++walks);
        boolean isWhole = walk.write(out);
        if (isWhole) {
            walk.markAsDumped();
        }
        return isWhole;
    }

    /** From now on, each walk keeps a digest of each object, so that {@link #hasChanged} can be asked. */
    public synchronized void trackChanges() {
        tracksChanges = true;
    }

    /** The number of the next walk. */
    public synchronized long nextWalk() {
        return walks + 1;
    }

    /** The last walk at which an object, and all that it reaches, was known to be as in some dump; or 0. */
    public synchronized long dumpedIn(Object object) {
        Ids.Entry entry = ids.find(object);
        return entry == null ? 0 : entry.dumpedIn;
    }

    /**
     * Whether a moment, whose only root is {@code object}, would show a state that no dump has shown. The last dump that
     * held the object held all that it reached then, so it is enough that none of what it reaches has changed since.
     */
    public synchronized boolean hasChanged(Object object, Moment moment) {
        long dumpedIn = dumpedIn(object);
        if (dumpedIn == 0) {
            return true;
        }
        Walk walk = new Walk(this, moment, ++walks);
        if (!walk.write(new JsonWriter(OutputStream.nullOutputStream())) || walk.lastChange > dumpedIn) {
            return true;
        }
        walk.markAsDumped();
        return false;
    }

    /** The static roots that no dump could find. */
    public synchronized List<String> missingRoots() {
        return staticRoots.missing();
    }

    /** The classes whose instances some dump had to cut. */
    public synchronized List<String> unreadableClasses() {
        return new ArrayList<>(unreadable);
    }

    Shape shape(Class<?> type) {
        Shape shape = shapes.get(type);
        if (shape == null) {
            shape = new Shape(type, wanted, adapters, jvm);
            shapes.put(type, shape);
        }
        return shape;
    }
}
