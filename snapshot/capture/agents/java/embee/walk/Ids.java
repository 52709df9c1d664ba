package embee.walk;

import java.lang.ref.WeakReference;

/** Numbers objects by identity. A number is never reused, and the table keeps no object alive. */
final class Ids {
    static final class Entry extends WeakReference<Object> {
        final long id;
        /** The last walk that reached the object. */
        long walk;
        private final int hash;
        private Entry next;

        private Entry(Object object, long id, int hash, Entry next) {
            super(object);
            this.id = id;
            this.hash = hash;
            this.next = next;
        }
    }

    private static final int LEAST_CAPACITY = 1 << 10;

    private Entry[] table = new Entry[LEAST_CAPACITY];
    private int size;
    private long lastId;

    Ids(long lastId) {
        this.lastId = lastId;
    }

    Entry of(Object object) {
        int hash = System.identityHashCode(object);
        for (Entry entry = table[hash & table.length - 1]; entry != null; entry = entry.next) {
            if (entry.hash == hash && entry.refersTo(object)) {
                return entry;
            }
        }
        if (size >= table.length) {
            rebuild();
        }
        int slot = hash & table.length - 1;
        table[slot] = new Entry(object, ++lastId, hash, table[slot]);
        size++;
        return table[slot];
    }

    /** Drops the entries of collected objects, and leaves the table at most half full. */
    private void rebuild() {
        int alive = 0;
        for (Entry first : table) {
            for (Entry entry = first; entry != null; entry = entry.next) {
                alive += entry.refersTo(null) ? 0 : 1;
            }
        }
        Entry[] rebuilt = new Entry[Math.max(LEAST_CAPACITY, 4 * Integer.highestOneBit(alive))];
        for (Entry entry : table) {
            while (entry != null) {
                Entry following = entry.next;
                if (!entry.refersTo(null)) {
                    int slot = entry.hash & rebuilt.length - 1;
                    entry.next = rebuilt[slot];
                    rebuilt[slot] = entry;
                }
                entry = following;
            }
        }
        table = rebuilt;
        size = alive;
    }
}
