package embee.walk;

import java.util.ArrayList;
import java.util.List;

/**
 * Compares what a shadow's rows cannot: the items of containers, and the values that change in place. A container is polled
 * at each hit until it has been quiet for a while, and from then on is left to {@link Parts} until it changes.
 */
final class Poller {
    /** Copying a container's parts costs about as much as polling it so often. */
    private static final int QUIET_POLLS = 32;

    private final Shadow shadow;
    private final Differ differ;
    private final Parts parts;
    private final List<Copy> polled = new ArrayList<>();
    private final List<Row> changedParts = new ArrayList<>();

    Poller(Shadow shadow, Walker walker) {
        this.shadow = shadow;
        differ = new Differ(walker);
        parts = new Parts(walker);
    }

    /** For a copy that has changed, or is new. */
    void wake(Copy copy) {
        parts.remove(copy);
        copy.quietPolls = 0;
        if (!copy.isPolled && copy.needsPolling()) {
            copy.isPolled = true;
            polled.add(copy);
        }
    }

    /** For a copy that is leaving the shadow. The next scan takes it off the list. */
    void drop(Copy copy) {
        parts.remove(copy);
        copy.isPolled = false;
    }

    /** Makes each copy dirty that differs from its object, or may. */
    void scan() throws Throwable {
        parts.scan(changedParts);
        for (Row part : changedParts) {
            wake(((Parts.Part) part).owner);
        }
        changedParts.clear();
        int kept = 0;
        for (int i = 0; i < polled.size(); i++) {
            Copy copy = polled.get(i);
            if (copy.isPolled) {
                poll(copy);
                copy.isPolled = copy.isDirty || ++copy.quietPolls != QUIET_POLLS || !leaveToParts(copy);
            }
            if (copy.isPolled && kept++ < i) {
                polled.set(kept - 1, copy);
            }
        }
        polled.subList(kept, polled.size()).clear();
    }

    private void poll(Copy copy) throws Throwable {
        if (copy.text != null || copy.hasChangedCell()) {
            shadow.enqueueWhole(copy);
        } else if (copy.form != null) {
            try {
                Edits edits = differ.advance(copy);
                if (edits != null) {
                    copy.edits = edits;
                    shadow.enqueue(copy);
                }
            } catch (RuntimeException onlyAFreshReadingCanTell) {
                shadow.enqueueWhole(copy);
            }
        } else if (copy.items != null && copy.hasChangedItem()) {
            shadow.enqueue(copy);
        }
    }

    private boolean leaveToParts(Copy copy) throws IllegalAccessException {
        if (copy.items == null || !copy.cells.isEmpty() || copy.buckets != null || !parts.add(copy)) {
            return false;
        }
        // Another thread may have changed it since the poll.
        if (!hasSameItems(copy)) {
            parts.remove(copy);
        }
        return copy.parts != null;
    }

    /** For a container's copy. */
    boolean hasSameItems(Copy copy) {
        try {
            return copy.form == null ? !copy.hasChangedItem() : differ.compare(copy) == null;
        } catch (RuntimeException unreadable) {
            return false;
        }
    }
}
