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
        /** When it was last a root of a dump that was worth a shadow, by the clock of {@link Shadows}. */
        long heavyAt;
        /** How many of its shadows it has outlived. */
        int losses;
        /** Whether some shadow has had a copy of it. */
        boolean isShadowed;
        private long digest;
        private boolean isEdited;

        private Entry(Object object, long id) {
            super(object);
            this.id = id;
        }

        /** Notes the digest of the object's text in a walk, and returns whether that has changed. */
        boolean observe(long newDigest, long inWalk) {
            boolean hasChanged = isEdited || newDigest != digest;
            changedIn = hasChanged ? inWalk : changedIn;
            settle(newDigest);
            return hasChanged;
        }

        /** Notes a change after which the digest is not known. */
        void observeEdit(long inWalk) {
            changedIn = inWalk;
            isEdited = true;
        }

        boolean isEdited() {
            return isEdited;
        }

        /** Notes the digest of a text that has not changed. */
        void settle(long newDigest) {
            digest = newDigest;
            isEdited = false;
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
