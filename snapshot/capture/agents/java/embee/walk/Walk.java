package embee.walk;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;

/** Writes the objects that are reachable from a moment's roots as one whole dump. It uses a queue and not the stack. */
final class Walk extends Records {
    private final ArrayDeque<Object> queue = new ArrayDeque<>();
    private final ArrayDeque<Ids.Entry> queuedIds = new ArrayDeque<>();
    private final List<byte[]> types = new ArrayList<>();
    /** The entries of what is in {@code objects}, if changes are tracked. */
    private final List<Ids.Entry> tracked = new ArrayList<>();
    /** At the entry of a call, all that has been written; else null. */
    private final List<Object> held;
    private long reached;
    private long written;
    private boolean isInDetached;
    private boolean isAbandoned;

    Walk(Walker walker, Moment moment) {
        super(walker, moment);
        held = moment.toHold == null ? null : moment.toHold.startList();
    }

    /** False if the walk met an object that another thread is working on, or if a thread could not be held back. */
    boolean write(JsonWriter out) {
        moment.isWalking = true;
        try {
            moment.writeHeader(out.raw("{\"embee\":1"));
            roots(out);
            drain(out.raw(",\"objects\":["));
            listClassesOfStatics();
            drain(out);
            detached(out.raw(']'));
        } catch (ReflectiveOperationException cause) {
            throw new IllegalStateException(cause);
        } finally {
            moment.isWalking = false;
            walker.unreadable.addAll(unreadable);
        }
        if (isAbandoned || moment.isSpoiled) {
            return false;
        }
        out.raw(",\"types\":{");
        for (int i = 0; i < types.size(); i++) {
            out.item(i).raw(types.get(i));
        }
        out.raw(isTruncated ? "},\"truncated\":true}\n" : "}}\n");
        return true;
    }

    void markAsDumped() {
        for (Ids.Entry entry : tracked) {
            entry.dumpedIn = number;
        }
    }

    private void detached(JsonWriter out) throws ReflectiveOperationException {
        for (Object object : moment.held == null ? List.of() : moment.held.objects()) {
            isTruncated |= reach(object) == null;
        }
        if (!queue.isEmpty()) {
            isInDetached = true;
            written = 0;
            drain(out.raw(",\"detached\":["));
            out.raw(']');
        }
    }

    private void drain(JsonWriter out) throws ReflectiveOperationException {
        while (!queue.isEmpty() && !isAbandoned) {
            Object object = queue.remove();
            Ids.Entry entry = queuedIds.remove();
            if (held != null) {
                held.add(object);
            }
            Shape shape = walker.shape(object.getClass());
            listType(shape);
            out.item(written++);
            if (walker.tracksChanges() && !isInDetached) {
                object(object, shape, entry.id, out.startDigest());
                walker.shadows.observe(object, entry, out.endDigest(), number, null);
                lastChange = Math.max(lastChange, entry.changedIn);
                tracked.add(entry);
            } else {
                object(object, shape, entry.id, out);
            }
        }
    }

    @Override
    Ids.Entry reach(Object object) {
        Ids.Entry entry = walker.ids.of(object);
        if (entry.walk != number) {
            if (reached >= wanted.maxObjects) {
                return null;
            }
            reached++;
            entry.walk = number;
            queue.add(object);
            queuedIds.add(entry);
            isAbandoned |= !moment.avoided.isEmpty() && moment.avoided.contains(object);
            noteCallDepth(object);
        }
        return entry;
    }

    /** One that has wanted statics is listed for those. */
    @Override
    void listValueType(Shape shape) throws ReflectiveOperationException {
        if (shape.walk != number && shape.statics.isEmpty()) {
            shape.walk = number;
            types.add(describe(shape, List.of()).raw('}').toBytes());
        }
    }

    /** A class whose statics are wanted may have no instance in the dump. */
    private void listClassesOfStatics() throws ReflectiveOperationException {
        for (String name : wanted.staticOwners()) {
            for (Class<?> type : hasInstance(name) ? List.<Class<?>>of() : walker.staticRoots.classes(name)) {
                if (!walker.shape(type).statics.isEmpty()) {
                    listType(walker.shape(type));
                }
            }
        }
    }

    private boolean hasInstance(String className) {
        for (Shape shape : walker.shapes.values()) {
            if (shape.walk == number && Names.matches(className, shape.type.getName())) {
                return true;
            }
        }
        return false;
    }

    private void listType(Shape shape) throws ReflectiveOperationException {
        if (shape.walk == number) {
            return;
        }
        for (Shape type : typesOf(shape)) {
            if (type.walk != number) {
                type.walk = number;
                // A static field must not lead to a detached object.
                types.add(describe(type, isInDetached ? List.of() : type.statics).raw('}').toBytes());
            }
        }
    }
}
