package embee.walk;

import java.io.OutputStream;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.Predicate;

/** Takes the dumps of one process or one specification, and keeps what they share: ids, shapes and shadows. */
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
    final Shadows shadows;
    /** Whether some class has turned out to have a static field that is wanted. */
    boolean hasMetStatics;

    /** Tests for the classes whose instances may get a last look. */
    private final List<Predicate<Class<?>>> tracked = new ArrayList<>();
    private final Map<Class<?>, Columns> partColumns = new HashMap<>();
    private Adapters adapters = Adapters.NONE;
    private Buckets.Layout hashLayout;
    private long walks;

    /** Objects are numbered from {@code idBase + 1}. */
    public Walker(Jvm jvm, Wanted wanted, long idBase) {
        this.jvm = jvm;
        this.wanted = wanted;
        ids = new Ids(idBase);
        containers = new Containers(jvm);
        staticRoots = new StaticRoots(jvm, wanted.roots);
        shadows = new Shadows(this);
    }

    public synchronized void use(Adapters table) {
        if (table != adapters) {
            adapters = table;
            forgetShapes();
        }
    }

    private void forgetShapes() {
        shapes.clear();
        shadows.retireAll();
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
        Walk walk = new Walk(this, moment);
        boolean isWhole = walk.write(out);
        if (isWhole) {
            walk.markAsDumped();
            shadows.noteWalk(walk);
        }
        return isWhole;
    }

    /**
     * The line that shows a moment as a change or as a new base, which is good until the next is asked for. Null if the
     * moment needs a {@link #dump}. The lines must reach the launcher in order, or else {@link #forgetBases} must be called.
     */
    public synchronized JsonWriter change(Moment moment) {
        return shadows.write(moment);
    }

    /** Writes the whole dump that the last change stands for, to check it by. */
    public synchronized boolean audit(Moment moment, JsonWriter out) {
        Held toHold = moment.toHold;
        if (toHold != null) {
            toHold.objects();
        }
        moment.toHold = null;
        return new Walk(this, moment).write(out);
    }

    public synchronized void forgetBases() {
        shadows.retireAll();
    }

    /** The numbers of the bases that have fallen out of use since this was last asked, and have not been replaced. */
    public synchronized List<Integer> takeForgottenBases() {
        return shadows.takeForgotten();
    }

    /** From now on, walks keep a digest of each object, so that {@link #hasChanged} can be asked of some classes' instances. */
    public synchronized void trackChanges(Predicate<Class<?>> classes) {
        tracked.add(classes);
        forgetShapes();
    }

    boolean tracksChanges() {
        return !tracked.isEmpty();
    }

    /** Returns the walk's number. */
    long startWalk() {
        return ++walks;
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
        Walk walk = new Walk(this, moment);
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

    Buckets.Layout hashLayout() throws ReflectiveOperationException {
        hashLayout = hashLayout == null ? new Buckets.Layout(jvm) : hashLayout;
        return hashLayout;
    }

    Columns partColumns(Class<?> type) {
        if (!partColumns.containsKey(type)) {
            partColumns.put(type, Parts.columns(type, jvm));
        }
        return partColumns.get(type);
    }

    Shape shape(Class<?> type) {
        Shape shape = shapes.get(type);
        if (shape == null) {
            boolean isTracked = false;
            for (Predicate<Class<?>> classes : tracked) {
                isTracked |= classes.test(type);
            }
            shape = new Shape(type, wanted, adapters, jvm, isTracked);
            shapes.put(type, shape);
            hasMetStatics |= wanted.hasStatics() && !shape.statics.isEmpty();
        }
        return shape;
    }
}
