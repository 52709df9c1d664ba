package embee.walk;

import java.lang.ref.Reference;
import java.lang.ref.SoftReference;
import java.lang.ref.WeakReference;
import java.lang.reflect.Field;
import java.util.ArrayList;
import java.util.List;

/**
 * A walker's shadows. It decides for each moment whether to send a change, a new base or a plain dump.
 *
 * <p>A structure gets a shadow when it is large and is dumped for a second time soon after the first. The shadow is held
 * weakly, so it keeps nothing alive. Only a structure that has outlived two of its shadows gets one that is held softly,
 * which the JVM frees when memory runs short.
 */
final class Shadows {
    private static final int SLOTS = 16;
    /** A dump with fewer values costs little more than a change. */
    private static final int LEAST_WEIGHT = 64;
    /** For so many dumps, a structure counts as being in use. */
    private static final int RECENT = 128;
    /** After so many dumps of other things, a shadow is dropped. */
    private static final int IDLE = 4096;
    private static final int LOSSES_BEFORE_SOFT = 2;
    /** What a value costs in a shadow and in the text of its base. */
    private static final int BYTES_PER_VALUE = 150;

    private static final class Slot {
        Reference<Shadow> shadow;
        /** A root that reaches most of the shadow. */
        Reference<Object> subject;
        int losses;
        long weight;
        long usedAt;
    }

    private final Walker walker;
    private final Slot[] slots = new Slot[SLOTS];
    private final JsonWriter changeText = new JsonWriter();
    /** The bases that have been given up since this was last asked. */
    private final boolean[] isForgotten = new boolean[SLOTS];
    /** Counts the moments. It starts so that an object which was never dumped is not recent. */
    private long clock = RECENT;

    Shadows(Walker walker) {
        this.walker = walker;
    }

    /** The line of a change or of a new base, which is good until the next; null if the moment needs a plain dump. */
    JsonWriter write(Moment moment) {
        clock++;
        if (moment.held != null) {
            return moment.held.isInShadow() ? write(moment, moment.held.shadow, false) : null;
        }
        List<Object> anchors = anchors(moment);
        Shadow shadow = choose(anchors);
        if (shadow != null) {
            shadow.listHeld();
            shadow.sweepIfDue();
            if (!shadow.isOverdue()) {
                return write(moment, shadow, false);
            }
            retire(shadow.slot);
        }
        Object subject = shadow == null ? recentlyHeavy(anchors) : anchors.get(0);
        int slot = shadow != null ? shadow.slot : subject == null ? -1 : freeSlot();
        return slot < 0 ? null : writeBase(moment, new Shadow(slot, walker), subject, shadow);
    }

    /** Hears of a plain dump, to tell whether the next one of the same roots should make a base. */
    void noteWalk(Walk walk) {
        boolean isHeavy = walk.weight >= LEAST_WEIGHT && walk.isRepeatable && !walk.isTruncated && hasRoomFor(walk.weight);
        for (Object anchor : isHeavy ? anchors(walk.moment) : List.of()) {
            idsOf(anchor).of(anchor).heavyAt = clock;
        }
    }

    private static boolean hasRoomFor(long weight) {
        Runtime runtime = Runtime.getRuntime();
        return 2 * weight * BYTES_PER_VALUE < runtime.maxMemory() - runtime.totalMemory() + runtime.freeMemory();
    }

    /** The objects among a moment's roots. The walker itself stands for the statics of types. */
    private List<Object> anchors(Moment moment) {
        List<Object> values = new ArrayList<>(moment.rootValues);
        for (String name : walker.wanted.roots) {
            Field field = walker.staticRoots.find(name, moment.className);
            values.add(field == null ? null : walker.jvm.readStatic(field));
        }
        List<Object> anchors = new ArrayList<>();
        for (Object value : values) {
            if (value != null && walker.shape(value.getClass()).scalar == null) {
                anchors.add(value);
            }
        }
        if (walker.hasMetStatics) {
            anchors.add(walker);
        }
        return anchors;
    }

    /** The walker must not use up one of the dumps' ids. */
    private Ids idsOf(Object anchor) {
        return anchor == walker ? walker.staticFields : walker.ids;
    }

    private Shadow choose(List<Object> anchors) {
        for (Object anchor : anchors) {
            // The statics are in every shadow, so they say nothing of the other roots.
            for (int slot = 0; slot < SLOTS && (anchor != walker || anchors.size() == 1); slot++) {
                Shadow shadow = shadowIn(slot);
                if (shadow != null && slots[slot].subject.refersTo(anchor)) {
                    return shadow;
                }
            }
            for (int slot = 0; slot < SLOTS; slot++) {
                Shadow shadow = shadowIn(slot);
                if (shadow != null && (anchor == walker || shadow.copies.containsKey(anchor)) && shadow.isMostlyReachedBy(anchors)) {
                    slots[slot].subject = new WeakReference<>(anchor);
                    return shadow;
                }
            }
        }
        return null;
    }

    /** Null if the slot is free. It becomes free here if its shadow is idle, or the garbage collector has taken it. */
    private Shadow shadowIn(int number) {
        Slot slot = slots[number];
        Shadow shadow = slot == null ? null : slot.shadow.get();
        if (slot != null && shadow == null) {
            Object subject = slot.subject.get();
            if (subject != null) {
                Ids.Entry entry = idsOf(subject).of(subject);
                entry.losses = Math.min(slot.losses + 1, LOSSES_BEFORE_SOFT);
                entry.heavyAt = hasRoomFor(slot.weight) ? slot.usedAt : 0;
            }
            retire(number);
        } else if (slot != null && clock - slot.usedAt > IDLE) {
            retire(number);
            return null;
        }
        return shadow;
    }

    private Object recentlyHeavy(List<Object> anchors) {
        for (Object anchor : anchors) {
            Ids.Entry entry = idsOf(anchor).find(anchor);
            if (entry != null && clock - entry.heavyAt <= RECENT) {
                return anchor;
            }
        }
        return null;
    }

    /** Returns -1 if all are in use, so that many structures which take turns do not drive each other out. */
    private int freeSlot() {
        int oldest = 0;
        for (int slot = 0; slot < SLOTS; slot++) {
            if (shadowIn(slot) == null) {
                return slot;
            }
            oldest = slots[slot].usedAt < slots[oldest].usedAt ? slot : oldest;
        }
        if (clock - slots[oldest].usedAt <= RECENT) {
            return -1;
        }
        retire(oldest);
        return oldest;
    }

    private JsonWriter writeBase(Moment moment, Shadow shadow, Object subject, Shadow replaced) {
        Ids.Entry entry = idsOf(subject).of(subject);
        // If this fails, only another plain dump can show that it is worth a second try.
        entry.heavyAt = 0;
        shadow.losses = replaced == null ? entry.losses : replaced.losses;
        Slot slot = new Slot();
        slot.shadow = new WeakReference<>(shadow);
        slot.subject = new WeakReference<>(subject);
        slots[shadow.slot] = slot;
        isForgotten[shadow.slot] = false;
        JsonWriter text = write(moment, shadow, true);
        slot.losses = shadow.losses;
        slot.shadow = shadow.losses < LOSSES_BEFORE_SOFT ? slot.shadow : new SoftReference<>(shadow);
        return text;
    }

    private JsonWriter write(Moment moment, Shadow shadow, boolean isBase) {
        slots[shadow.slot].usedAt = clock;
        for (Object avoided : moment.avoided) {
            // Only a walk can tell whether it is still reachable.
            if (shadow.copies.containsKey(avoided)) {
                return null;
            }
        }
        if (shadow.unlisted != moment.held) {
            shadow.listHeld();
        }
        JsonWriter text = isBase ? new JsonWriter() : changeText.clear();
        Change change = new Change(walker, moment, shadow, text);
        try {
            if (change.write(isBase)) {
                slots[shadow.slot].weight = shadow.weight;
                moment.shadow = shadow;
                shadow.unlisted = null;
                shadow.markAsDumped(change.number);
                if (moment.toHold != null) {
                    moment.toHold.leaveTo(shadow);
                }
                return text;
            }
        } catch (OutOfMemoryError aPlainDumpNeedsLess) {
            changeText.clear();
        } catch (Throwable cause) {
            retire(shadow.slot);
            throw new IllegalStateException(cause);
        }
        retire(shadow.slot);
        return null;
    }

    /** An open call that holds the shadow can still list its objects. */
    private void retire(int slot) {
        Shadow shadow = slots[slot].shadow.get();
        if (shadow != null) {
            shadow.isRetired = true;
        }
        slots[slot] = null;
        isForgotten[slot] = true;
    }

    void retireAll() {
        for (int slot = 0; slot < SLOTS; slot++) {
            if (slots[slot] != null) {
                retire(slot);
            }
        }
    }

    List<Integer> takeForgotten() {
        List<Integer> forgotten = new ArrayList<>();
        for (int slot = 0; slot < SLOTS; slot++) {
            if (isForgotten[slot]) {
                isForgotten[slot] = false;
                forgotten.add(slot);
            }
        }
        return forgotten;
    }

    /**
     * Notes the digest of an object's record, which a walk or the shadow {@code by} has just written. An object's digest
     * always describes each of its copies that is not dirty. Otherwise one shadow could miss that an object went back to an
     * earlier state after another dump had seen it change.
     */
    void observe(Object object, Ids.Entry entry, long digest, long walk, Shadow by) throws IllegalAccessException {
        if (entry.isEdited() && isCurrentInAnother(object, by)) {
            entry.settle(digest);
        } else if (entry.observe(digest, walk) && entry.isShadowed) {
            outdate(object, by);
        }
    }

    /** The same for a record that was sent as edits, and so has no digest. */
    void observeEdit(Object object, Ids.Entry entry, long walk, Shadow by) {
        entry.observeEdit(walk);
        outdate(object, by);
    }

    private boolean isCurrentInAnother(Object object, Shadow by) throws IllegalAccessException {
        for (Slot slot : slots) {
            Shadow shadow = slot == null ? null : slot.shadow.get();
            if (shadow != null && shadow != by && shadow.isCurrent(object)) {
                return true;
            }
        }
        return false;
    }

    private void outdate(Object object, Shadow by) {
        for (Slot slot : slots) {
            Shadow shadow = slot == null ? null : slot.shadow.get();
            Copy copy = shadow == null || shadow == by ? null : shadow.copies.get(object);
            if (copy != null) {
                shadow.enqueueWhole(copy);
            }
        }
    }
}
