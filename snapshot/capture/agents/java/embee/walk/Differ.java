package embee.walk;

import embee.walk.Edits.Edit;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.IdentityHashMap;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.LinkedList;
import java.util.List;
import java.util.Map;
import java.util.PriorityQueue;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.BiConsumer;

/**
 * Compares a collection with the items that it had, in one pass that allocates nothing while they agree.
 *
 * <p>The items so far are always the old ones before {@code at}, with the edits so far. An item that is not the next old one
 * is looked for a little further on. If it is there, those between were removed; if not, it was added. So from {@code a b c}
 * to {@code a c d}, {@code c} shows that {@code b} has gone, and {@code d} is new. The edits are always right, and are few
 * when few items came or went.
 */
final class Differ implements BiConsumer<Object, Object> {
    private static final int LOOK_AHEAD = 16;
    private static final int ITERATIONS_BEFORE_BUCKETS = 16;
    /** A damaged collection may never end. One that has grown by this much more than its old size is read afresh. */
    private static final int MOST_GROWTH = 1 << 12;
    /** The classes that {@link Containers} reads by nothing but iterating, so that its checks can be left out. */
    private static final Set<Class<?>> ITERATED = Set.of(
            ArrayList.class, LinkedList.class, ArrayDeque.class, PriorityQueue.class, HashSet.class, LinkedHashSet.class,
            TreeSet.class, HashMap.class, LinkedHashMap.class, TreeMap.class, IdentityHashMap.class, ConcurrentHashMap.class);

    private final Walker walker;
    private final List<Edit> edits = new ArrayList<>();
    private final List<Object> added = new ArrayList<>();
    private Object[] old;
    private int width;
    private int at;

    Differ(Walker walker) {
        this.walker = walker;
    }

    static boolean iterates(Class<?> type) {
        return ITERATED.contains(type) || type.getName().startsWith("java.util.ImmutableCollections$");
    }

    /** As {@link #compare}, for a caller that goes on to give the copy the new items. */
    Edits advance(Copy copy) throws Throwable {
        if (copy.buckets != null && copy.buckets.isOfTable()) {
            start(copy);
            copy.buckets.compare(this);
            return edits.isEmpty() ? null : result();
        }
        Edits found = compare(copy);
        copy.buckets = null;
        if (++copy.iterations >= ITERATIONS_BEFORE_BUCKETS && Buckets.suits(copy.object) && walker.jvm.hasAgent()) {
            copy.iterations = 0;
            copy.buckets = Buckets.of(walker.hashLayout(), copy.object, (Object[]) (found == null ? copy.items : found.items()));
        }
        return found;
    }

    private void start(Copy copy) {
        old = (Object[]) copy.items;
        width = copy.form == Content.Form.MAP ? 2 : 1;
        at = 0;
        if (!edits.isEmpty()) {
            edits.clear();
            added.clear();
        }
    }

    /** Null if a collection has its copy's items. Throws if it is damaged, or can no longer be read in the same form. */
    Edits compare(Copy copy) {
        start(copy);
        if (!copy.shape.isIterated) {
            read(copy);
        } else if (width == 2) {
            ((Map<?, ?>) copy.object).forEach(this);
        } else {
            iterate((Collection<?>) copy.object);
        }
        if (at < old.length) {
            replace(old.length);
        }
        return edits.isEmpty() ? null : result();
    }

    private void read(Copy copy) {
        Content content = walker.containers.read(copy.object);
        if (content.form() != copy.form) {
            throw new IllegalStateException("the collection has another form");
        }
        for (int i = 0; i < content.items().size(); i += width) {
            next(content.items().get(i), width == 2 ? content.items().get(i + 1) : null);
        }
    }

    /** The commonest classes have loops of their own, since a loop that meets many kinds of iterator is slow for all. */
    private void iterate(Collection<?> collection) {
        if (collection instanceof ArrayList<?> list) {
            for (int i = 0, size = list.size(); i < size; i++) {
                item(list.get(i));
            }
        } else if (collection instanceof HashSet<?> set) {
            for (Object item : set) {
                item(item);
            }
        } else {
            for (Object item : collection) {
                item(item);
            }
        }
    }

    private void item(Object item) {
        if (at < old.length && old[at] == item) {
            at++;
        } else {
            next(item, null);
        }
    }

    @Override
    public void accept(Object key, Object value) {
        if (at < old.length && old[at] == key && old[at + 1] == value) {
            at += 2;
        } else {
            next(key, value);
        }
    }

    private void next(Object item, Object value) {
        for (int found = at; found < Math.min(old.length, at + LOOK_AHEAD * width); found += width) {
            if (isSame(old[found], item) && (width == 1 || isSame(old[found + 1], value))) {
                if (found > at) {
                    replace(found);
                }
                at += width;
                return;
            }
        }
        if (added.size() > old.length + MOST_GROWTH) {
            throw new IllegalStateException("the collection may not end");
        }
        replace(at, width == 1 ? new Object[] {item} : new Object[] {item, value});
    }

    /** A collection of primitives gives new boxes each time. */
    private static boolean isSame(Object a, Object b) {
        return a == b || (a instanceof Integer || a instanceof Long) && a.equals(b);
    }

    /** Replaces a range of the old items, which comes after those of the edits so far. */
    void splice(int from, int to, Object[] items) {
        at = from;
        replace(to, items);
    }

    /** Replaces the old items from {@code at} up to {@code to}. Until the result is made, an edit's new items are in {@code added}. */
    private void replace(int to, Object... items) {
        boolean joinsLast = !edits.isEmpty() && edits.get(edits.size() - 1).to() == at;
        Edit last = joinsLast ? edits.remove(edits.size() - 1) : new Edit(at, at, added.size(), added.size());
        for (Object item : items) {
            added.add(item);
        }
        edits.add(new Edit(last.from(), to, last.start(), added.size()));
        at = to;
    }

    private Edits result() {
        int length = old.length + added.size();
        for (Edit edit : edits) {
            length -= edit.to() - edit.from();
        }
        Object[] items = new Object[length];
        List<Edit> placed = new ArrayList<>();
        int read = 0;
        int written = 0;
        for (Edit edit : edits) {
            System.arraycopy(old, read, items, written, edit.from() - read);
            written += edit.from() - read;
            int start = written;
            for (int i = edit.start(); i < edit.end(); i++) {
                items[written++] = added.get(i);
            }
            placed.add(trimmed(new Edit(edit.from(), edit.to(), start, written), items));
            read = edit.to();
        }
        System.arraycopy(old, read, items, written, old.length - read);
        Edits found = new Edits(items, placed);
        // Repeated items can lead the search astray.
        Edits inPlace = length == old.length && found.cost() > LOOK_AHEAD ? Edits.inPlace(old, items, width) : found;
        return inPlace.cost() < found.cost() ? inPlace : found;
    }

    /** Leaves out what is the same at both ends. After a removal that is longer than the look ahead, all the rest seems new. */
    private Edit trimmed(Edit edit, Object[] items) {
        int most = Math.min(edit.to() - edit.from(), edit.end() - edit.start());
        int tail = 0;
        while (tail < most && old[edit.to() - tail - 1] == items[edit.end() - tail - 1]) {
            tail++;
        }
        tail -= tail % width;
        int head = 0;
        while (head < most - tail && old[edit.from() + head] == items[edit.start() + head]) {
            head++;
        }
        head -= head % width;
        return new Edit(edit.from() + head, edit.to() - tail, edit.start() + head, edit.end() - tail);
    }
}
