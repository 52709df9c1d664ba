package embee.walk;

/** Numbers objects by identity, and remembers what walks saw of them. A number is never reused. */
final class Ids {
    /** Walks are numbered from 1, so 0 means never. */
    static final class Entry extends WeakTable.Entry {
        final long id;
        /** The last walk that reached the object. */
        long walk;
        /** The last walk at which all that the object reaches was known to be as in some dump. */
        long dumpedIn;
        /** The last walk that found the object's text changed. */
        long changedIn;
        private long digest;

        private Entry(Object object, long id) {
            super(object);
            this.id = id;
        }

        /** Notes the digest of the object's text in a walk, and returns {@link #changedIn}. */
        long observe(long newDigest, long inWalk) {
            changedIn = newDigest == digest ? changedIn : inWalk;
            digest = newDigest;
            return changedIn;
        }
    }

    private final WeakTable<Entry> table = new WeakTable<>();
    private long lastId;

    Ids(long lastId) {
        this.lastId = lastId;
    }

    Entry of(Object object) {
        Entry entry = table.find(object);
        return entry == null ? table.add(new Entry(object, ++lastId)) : entry;
    }

    /** Null if no walk has reached the object. */
    Entry find(Object object) {
        return table.find(object);
    }
}
