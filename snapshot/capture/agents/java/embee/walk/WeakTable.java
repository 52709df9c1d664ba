package embee.walk;

import java.lang.ref.PhantomReference;
import java.util.ArrayList;
import java.util.List;

/** Keeps an entry for each of some objects, by identity. It keeps no object alive, and runs none of their code. */
public final class WeakTable<E extends WeakTable.Entry> {
    /** A subclass adds what is to be known of the object. It lasts while a finalizer can still get the object back. */
    public static class Entry extends PhantomReference<Object> {
        private final int hash;
        private Entry next;

        protected Entry(Object object) {
            super(object, null);
            hash = System.identityHashCode(object);
        }
    }

    private static final int LEAST_CAPACITY = 1 << 10;

    private Entry[] table = new Entry[LEAST_CAPACITY];
    private int size;

    public WeakTable() {}

    /** Null if the object has no entry. */
    public E find(Object object) {
        int hash = System.identityHashCode(object);
        for (Entry entry = table[hash & table.length - 1]; entry != null; entry = entry.next) {
            if (entry.hash == hash && entry.refersTo(object)) {
                return cast(entry);
            }
        }
        return null;
    }

    /** Adds the entry of an object that has none. */
    public E add(E entry) {
        if (size >= table.length) {
            List<E> alive = alive();
            // This leaves the table at most half full.
            table = new Entry[Math.max(LEAST_CAPACITY, 4 * Integer.highestOneBit(alive.size()))];
            size = 0;
            for (Entry kept : alive) {
                link(kept);
            }
        }
        link(entry);
        return entry;
    }

    /** The entries of the objects that have not been collected, in no order. */
    public List<E> alive() {
        List<E> alive = new ArrayList<>();
        for (Entry first : table) {
            for (Entry entry = first; entry != null; entry = entry.next) {
                if (!entry.refersTo(null)) {
                    alive.add(cast(entry));
                }
            }
        }
        return alive;
    }

    private void link(Entry entry) {
        int slot = entry.hash & table.length - 1;
        entry.next = table[slot];
        table[slot] = entry;
        size++;
    }

    @SuppressWarnings("unchecked") // Only add puts entries in.
    private E cast(Entry entry) {
        return (E) entry;
    }
}
