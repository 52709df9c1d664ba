package embee.walk;

import java.lang.reflect.Array;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;

/** What the launcher was last told of one object, or of one type and its statics. */
final class Copy extends Row {
    static final Copy[] NONE = new Copy[0];

    /** Null for a type, as the object is. */
    final Ids.Entry entry;
    final Shape shape;

    /** An array of the items, or of a map's keys and values in turn; or null. It is replaced, and never changed. */
    Object items;
    /** Null unless this is a collection that was read. */
    Content.Form form;
    /** Null unless this is a large hash table that has been compared for a while. */
    Buckets buckets;
    /** How often the collection has been iterated since it was last written whole or lost its {@link #buckets}. */
    int iterations;
    /** Null unless the container is compared by its parts, and not polled. */
    Parts.Part parts;
    /** For how many polls in a row it has not changed. */
    int quietPolls;
    /** What the record refers to. If {@link #isEditable}, the items are left out. */
    Copy[] edges = NONE;
    /** Whether each item is a scalar or an object that is written as itself, so that comparing identities is enough. */
    boolean isEditable;
    /** The changeable values that the record has in place. */
    List<Cell> cells = List.of();
    /** The record, if it can be compared only by writing it again; else null. */
    byte[] text;
    /** The number of values in the record, and one for itself. */
    long weight;

    /** Whether the {@link Poller} compares it at each hit. */
    boolean isPolled;
    /** Whether it is waiting to be written. */
    boolean isDirty;
    /** Whether it must then be written whole. */
    boolean needsWhole = true;
    /** How a collection that is waiting differs from {@link #items}; null if it does not. */
    Edits edits;
    /** The last of the shadow's marking passes that reached it. */
    long mark;

    Copy(Object object, Ids.Entry entry, Shape shape) {
        super(object);
        this.entry = entry;
        this.shape = shape;
    }

    boolean needsPolling() {
        return items != null || text != null || !cells.isEmpty();
    }

    boolean hasChangedCell() {
        for (int i = 0; i < cells.size(); i++) {
            if (cells.get(i).hasChanged()) {
                return true;
            }
        }
        return false;
    }

    /** For an array. */
    boolean hasChangedItem() {
        if (object instanceof Object[] live) {
            return Edits.mismatch(live, (Object[]) items, 0) < live.length;
        }
        return object instanceof int[] live ? !Arrays.equals(live, (int[]) items) : !Objects.deepEquals(object, items);
    }

    static Object cloneOf(Object array) {
        int length = Array.getLength(array);
        Object clone = Array.newInstance(array.getClass().getComponentType(), length);
        System.arraycopy(array, 0, clone, 0, length);
        return clone;
    }
}
