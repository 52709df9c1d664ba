package embee.walk;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.HashSet;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * A copy of what the launcher has in one base. Comparing it with the heap finds every write, however it was made.
 *
 * <p>Whatever a copy refers to has a copy too, and each copy that is not dirty is as its record in the base. A copy stays
 * when its object becomes unreachable, until a sweep. The base keeps the record even then, but nothing that is reachable
 * refers to it, and it is sent again if the object comes back.
 */
final class Shadow {
    private static final int HITS_BETWEEN_SWEEPS = 1024;
    /** So little garbage is not worth a new base. */
    private static final int LEAST_GARBAGE = 1 << 14;

    /** The base's number. */
    final int slot;
    final Map<Object, Copy> copies = new IdentityHashMap<>();
    final Map<Shape, Copy> types = new IdentityHashMap<>();
    /** For each class that has had an instance, the copies of itself and its superclasses that have statics. */
    final Map<Shape, List<Copy>> typesWithStatics = new IdentityHashMap<>();
    /** The types that every dump lists for their statics, with or without an instance. */
    final List<Copy> alwaysListed = new ArrayList<>();
    /** The names, among those of the wanted statics' classes, that some listed type has. */
    final Set<String> owners = new HashSet<>();
    final ArrayDeque<Copy> dirty = new ArrayDeque<>();
    Immutables immutables;
    /** What the last hit started from. */
    Copy[] roots = Copy.NONE;
    /** The sum of the copies' weights. */
    long weight;
    /** How many sweeps have removed something. */
    long sweeps;
    /** Whether the base has been given up. */
    boolean isRetired;
    /** A call whose entry was the last hit, and whose objects have not been listed; or null. */
    Held unlisted;
    /** How often the garbage collector has taken an earlier shadow of these objects. */
    int losses;

    private final Map<Columns, Rows> rowsByColumns = new IdentityHashMap<>();
    private final List<Rows> allRows = new ArrayList<>();
    private final List<Row> changed = new ArrayList<>();
    private final Walker walker;
    private final Poller poller;
    /** The instances that may get a last look. */
    private List<Copy> tracked = new ArrayList<>();
    private long marks;
    /** The roots from which the last marking pass started, if nothing has changed since; else null. */
    private Copy[] markedRoots;
    private int hitsSinceSweep;
    private long weightAtSweep;
    private long sweptWeight;

    Shadow(int slot, Walker walker) {
        this.slot = slot;
        this.walker = walker;
        immutables = new Immutables(walker);
        poller = new Poller(this, walker);
    }

    Copy add(Object object, Ids.Entry entry, Shape shape) {
        Copy copy = new Copy(object, entry, shape);
        copies.put(object, copy);
        entry.isShadowed = true;
        losses = Math.max(losses, entry.losses);
        if (shape.isTracked) {
            tracked.add(copy);
        }
        enqueue(copy);
        return copy;
    }

    void enqueue(Copy copy) {
        if (!copy.isDirty) {
            copy.isDirty = true;
            dirty.add(copy);
        }
    }

    void enqueueWhole(Copy copy) {
        copy.needsWhole = true;
        enqueue(copy);
    }

    /** Gives a copy a row in the table of some fields, or with null, in none. */
    void place(Copy copy, Columns columns) {
        if (copy.rows != null && copy.rows.columns != columns) {
            copy.rows.remove(copy);
        }
        if (copy.rows == null && columns != null) {
            Rows rows = rowsByColumns.get(columns);
            if (rows == null) {
                rows = new Rows(columns);
                rowsByColumns.put(columns, rows);
                allRows.add(rows);
            }
            rows.add(copy);
        }
    }

    /** For a copy whose record has been written again. */
    void noteWritten(Copy copy, long newWeight) {
        weight += newWeight - copy.weight;
        copy.weight = newWeight;
        markedRoots = null;
        poller.wake(copy);
    }

    /** Makes each copy dirty that differs from its object, or may. False if a value that was to be immutable has changed. */
    boolean scan() throws Throwable {
        if (immutables.hasChanged()) {
            return false;
        } else if (immutables.isBloated()) {
            copyImmutables();
        }
        hitsSinceSweep++;
        for (int i = 0; i < allRows.size(); i++) {
            allRows.get(i).scan(changed, walker.jvm);
        }
        for (Row row : changed) {
            enqueue((Copy) row);
        }
        changed.clear();
        poller.scan();
        return true;
    }

    /** Starts again with the values that the copies have now. None of them may have changed. */
    private void copyImmutables() throws ReflectiveOperationException {
        immutables = new Immutables(walker);
        for (Rows rows : allRows) {
            for (Object[] column : rows.references) {
                immutables.addAll(column, 0, rows.size);
            }
        }
        for (Copy copy : copies.values()) {
            if (copy.items instanceof Object[] items) {
                immutables.addAll(items, 0, items.length);
            }
            for (Cell cell : copy.cells) {
                immutables.add(cell.content());
            }
        }
    }

    /** Whether this has a copy of a container that shows it as it is. */
    boolean isCurrent(Object object) throws IllegalAccessException {
        Copy copy = copies.get(object);
        return copy != null && !copy.isDirty && copy.isEditable && poller.hasSameItems(copy)
                && (copy.rows == null || !copy.rows.columns.hasChanged(copy.rows, copy.row));
    }

    /** The copies that some others reach, the nearest first. Each gets the mark of this pass. */
    List<Copy> mark(Copy[] from) {
        marks++;
        markedRoots = null;
        List<Copy> reached = new ArrayList<>();
        visit(from, reached);
        for (int next = 0; next < reached.size(); next++) {
            Copy copy = reached.get(next);
            visit(copy.edges, reached);
            if (copy.isEditable && copy.items instanceof Object[] items) {
                for (Object item : items) {
                    boolean isScalar = item == null || item instanceof Integer || item instanceof String;
                    visit(isScalar ? null : copies.get(item), reached);
                }
            }
        }
        return reached;
    }

    private void visit(Copy[] some, List<Copy> reached) {
        for (Copy copy : some) {
            visit(copy, reached);
        }
    }

    private void visit(Copy copy, List<Copy> reached) {
        if (copy != null && copy.mark != marks) {
            copy.mark = marks;
            reached.add(copy);
        }
    }

    /** Whether some objects, with the statics, reached most of this at the last hit. */
    boolean isMostlyReachedBy(List<Object> objects) {
        List<Copy> from = new ArrayList<>(types.values());
        for (Object object : objects) {
            from.add(copies.get(object));
        }
        long reached = 0;
        for (Copy copy : mark(from.toArray(Copy.NONE))) {
            reached += copy.weight;
        }
        return 4 * reached >= 3 * weight;
    }

    /** Notes which of the instances that may get a last look are in the dump that the base now gives. */
    void markAsDumped(long walk) {
        List<Copy> rootList = List.of(roots);
        boolean areAllRoots = tracked.size() <= roots.length && rootList.containsAll(tracked);
        if (!areAllRoots && !Arrays.equals(markedRoots, roots)) {
            mark(roots);
            markedRoots = roots;
        }
        for (Copy copy : tracked) {
            if (areAllRoots || copy.mark == marks) {
                copy.entry.dumpedIn = walk;
            }
        }
    }

    /** Must come before the copies change, since only they say what an open call's entry reached. */
    void listHeld() {
        if (unlisted != null) {
            unlisted.objects();
        }
    }

    /** Now and then, drops the copies that the last hit did not reach. */
    void sweepIfDue() {
        weightAtSweep = weightAtSweep == 0 ? weight : weightAtSweep;
        if (hitsSinceSweep < HITS_BETWEEN_SWEEPS && weight < 2 * weightAtSweep) {
            return;
        }
        hitsSinceSweep = 0;
        List<Copy> from = new ArrayList<>(types.values());
        Collections.addAll(from, roots);
        if (mark(from.toArray(Copy.NONE)).size() < copies.size() + types.size()) {
            sweeps++;
            for (Copy copy : copies.values().toArray(Copy.NONE)) {
                if (copy.mark != marks) {
                    drop(copy);
                }
            }
            tracked = marked(tracked);
            List<Copy> waiting = marked(dirty);
            dirty.clear();
            dirty.addAll(waiting);
        }
        weightAtSweep = weight;
    }

    /** Whether the base has so many dead records that a new one would be cheaper. */
    boolean isOverdue() {
        return sweptWeight > 2 * weight + LEAST_GARBAGE;
    }

    private void drop(Copy copy) {
        copies.remove(copy.object);
        place(copy, null);
        poller.drop(copy);
        weight -= copy.weight;
        sweptWeight += copy.weight;
    }

    private List<Copy> marked(Iterable<Copy> some) {
        List<Copy> marked = new ArrayList<>();
        for (Copy copy : some) {
            if (copy.mark == marks) {
                marked.add(copy);
            }
        }
        return marked;
    }
}
