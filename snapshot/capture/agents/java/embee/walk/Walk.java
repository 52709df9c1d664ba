package embee.walk;

import java.lang.reflect.Array;
import java.lang.reflect.Field;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;

/**
 * Writes the objects that are reachable from a moment's roots as one dump. It uses a queue and not the stack, marks
 * whatever it leaves out, and calls no method of the program but the getters and adapters that the user asked for.
 */
final class Walk {
    private static final int DEEPEST_HOLDER = 64;
    /** A getter may make a new object that has the same getter, without end. */
    private static final int LONGEST_CHAIN_OF_CALLS = 16;

    /** The last walk that found any of the objects or statics of this one changed. */
    long lastChange;

    private final Walker walker;
    private final Wanted wanted;
    private final Moment moment;
    private final long number;
    private final ArrayDeque<Object> queue = new ArrayDeque<>();
    private final ArrayDeque<Ids.Entry> queuedIds = new ArrayDeque<>();
    private final List<byte[]> types = new ArrayList<>();
    /** The entries of what is in {@code objects}, if changes are tracked. */
    private final List<Ids.Entry> tracked = new ArrayList<>();
    /** What the adapters gave, so that each runs once for an object. */
    private final Map<Object, Object> adapted = new IdentityHashMap<>();
    /** For each object that was first reached through a getter's result, how many calls led to it. */
    private final Map<Object, Integer> callDepths = new IdentityHashMap<>();
    private int callDepth;
    private long reached;
    private long written;
    private boolean isTruncated;
    private boolean isInDetached;
    private boolean isAbandoned;

    Walk(Walker walker, Moment moment, long number) {
        this.walker = walker;
        this.moment = moment;
        this.number = number;
        wanted = walker.wanted;
    }

    /** False if the walk met an object that another thread is working on, or if a thread could not be held back. */
    boolean write(JsonWriter out) {
        moment.isWalking = true;
        try {
            moment.writeHeader(out);
            roots(out);
            drain(out.raw(",\"objects\":["));
            listClassesOfStatics();
            drain(out);
            detached(out.raw(']'));
        } catch (ReflectiveOperationException cause) {
            throw new IllegalStateException(cause);
        } finally {
            moment.isWalking = false;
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

    private void roots(JsonWriter out) throws ReflectiveOperationException {
        out.raw(",\"roots\":{");
        int count = 0;
        for (; count < moment.rootNames.size(); count++) {
            value(moment.rootValues.get(count), out.item(count).string(moment.rootNames.get(count)).raw(':'));
        }
        for (String name : wanted.roots) {
            Field field = walker.staticRoots.find(name, moment.className);
            if (field != null && !moment.rootNames.contains(name)) {
                staticValue(field, out.item(count++).string(name).raw(':'));
            }
        }
        out.raw('}');
    }

    private void detached(JsonWriter out) throws ReflectiveOperationException {
        for (Object object : moment.held) {
            reach(object, walker.ids.of(object));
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
            if (moment.written != null) {
                moment.written.add(object);
            }
            Shape shape = walker.shape(object.getClass());
            listType(shape);
            out.item(written++);
            if (walker.tracksChanges && !isInDetached) {
                object(object, shape, entry.id, out.startDigest());
                lastChange = Math.max(lastChange, entry.observe(out.endDigest(), number));
                tracked.add(entry);
            } else {
                object(object, shape, entry.id, out);
            }
        }
    }

    private void object(Object object, Shape shape, long id, JsonWriter out) throws ReflectiveOperationException {
        out.raw("{\"id\":").number(id).raw(",\"type\":").raw(shape.quotedName);
        callDepth = callDepths.isEmpty() ? 0 : callDepths.getOrDefault(object, 0);
        if (shape.adapter != null && adapt(object, shape) instanceof Content content) {
            content(content, out.raw(",\"value\":"));
        } else if (wanted.redacts && shape.holdsBytes) {
            fields(object, shape, shape.fields, out);
            out.raw(",\"value\":").unknown();
        } else if (shape.type.isArray()) {
            array(object, out.raw(",\"value\":"));
        } else if (shape.isContainer) {
            Content content = walker.containers.read(object);
            if (content == Content.DAMAGED) {
                walker.unreadable.add(shape.type.getName());
            }
            fields(object, shape, content == Content.OPAQUE ? shape.fieldsWithInternals() : shape.fields, out);
            content(content, out.raw(",\"value\":"));
        } else {
            fields(object, shape, shape.fields, out);
        }
        out.raw('}');
    }

    private void fields(Object object, Shape shape, Shape.Fields fields, JsonWriter out) throws ReflectiveOperationException {
        if (fields == null) {
            return;
        }
        boolean isLazy = !shape.loaders.isEmpty() && hasLoader(object, shape);
        out.raw(",\"fields\":{");
        Field[] all = fields.all();
        for (int i = 0; i < all.length; i++) {
            Object value = all[i].get(object);
            value(isLazy && Proxies.isDefault(all[i], value) ? Content.UNKNOWN : value, out.raw(fields.keys()[i]));
        }
        if (!shape.calls.isEmpty()) {
            calls(object, shape, all.length, out);
        }
        out.raw('}');
    }

    private static boolean hasLoader(Object object, Shape shape) throws IllegalAccessException {
        for (Field loader : shape.loaders) {
            if (loader.get(object) != null) {
                return true;
            }
        }
        return false;
    }

    private void calls(Object object, Shape shape, int position, JsonWriter out) throws ReflectiveOperationException {
        callDepth++;
        for (Map.Entry<String, Method> call : shape.calls.entrySet()) {
            Object result;
            try {
                result = callDepth > LONGEST_CHAIN_OF_CALLS ? Content.UNKNOWN : call.getValue().invoke(object);
            } catch (InvocationTargetException thrown) {
                result = Content.UNKNOWN;
            }
            value(result, out.item(position++).string(call.getKey()).raw(':'));
        }
        callDepth--;
    }

    /** What stands for an object: a {@link Content} if it is a collection, or unknown if the adapter throws. */
    private Object adapt(Object object, Shape shape) {
        if (!adapted.containsKey(object)) {
            try {
                Object result = shape.adapter.apply(object);
                Content content = Containers.ofAdapted(result);
                adapted.put(object, content == null ? result : content);
            } catch (RuntimeException | AssertionError thrown) {
                adapted.put(object, Content.UNKNOWN);
            }
        }
        return adapted.get(object);
    }

    private void array(Object array, JsonWriter out) throws ReflectiveOperationException {
        out.raw('[');
        for (int i = 0, length = Array.getLength(array); i < length; i++) {
            value(array instanceof Object[] objects ? objects[i] : Array.get(array, i), out.item(i));
        }
        out.raw(']');
    }

    private void content(Content content, JsonWriter out) throws ReflectiveOperationException {
        List<Object> items = content.items();
        switch (content.form()) {
            case LIST -> array(items.toArray(), out);
            case SET -> {
                array(items.toArray(), out.raw("{\"set\":"));
                out.raw('}');
            }
            case MAP -> {
                out.raw("{\"map\":[");
                for (int i = 0; i < items.size(); i += 2) {
                    value(items.get(i), out.item(i).raw('['));
                    value(items.get(i + 1), out.raw(','));
                    out.raw(']');
                }
                out.raw("]}");
            }
            case UNKNOWN -> out.unknown();
            case DAMAGED -> cut(out);
        }
    }

    private void value(Object value, JsonWriter out) throws ReflectiveOperationException {
        for (int depth = 0; depth < DEEPEST_HOLDER; depth++) {
            if (value == null) {
                out.raw("null");
                return;
            } else if (value instanceof Content inPlace) {
                content(inPlace, out);
                return;
            }
            Shape shape = walker.shape(value.getClass());
            Object standIn = shape.adapter == null ? value : adapt(value, shape);
            if (standIn instanceof Content content && content != Content.UNKNOWN && shape.scalar == null) {
                // An object that stands for a collection keeps its type and its identity.
                reference(value, out);
                return;
            } else if (standIn != value) {
                value = standIn;
            } else if (shape.scalar == Scalars.Kind.HOLDER) {
                value = Scalars.content(value, walker.jvm);
            } else {
                plainValue(value, shape, out);
                return;
            }
        }
        cut(out);
    }

    private void plainValue(Object value, Shape shape, JsonWriter out) throws ReflectiveOperationException {
        if (shape.scalar != null) {
            Scalars.write(shape.scalar, value, shape.enumValue, out);
        } else if (shape.reading == null) {
            reference(value, out);
        } else {
            Readings.write(shape.reading, value, out.raw('{')).raw(",\"plain\":");
            if (wanted.redacts && shape.reading == Readings.Kind.ADDRESS) {
                out.unknown();
            } else {
                reference(value, out);
            }
            out.raw('}');
        }
    }

    private void reference(Object object, JsonWriter out) {
        Ids.Entry entry = walker.ids.of(object);
        if (reach(object, entry)) {
            out.raw("{\"ref\":").number(entry.id).raw('}');
        } else {
            cut(out);
        }
    }

    /** Queues an object on first meeting it. False if the dump has no room for it. */
    private boolean reach(Object object, Ids.Entry entry) {
        if (entry.walk != number) {
            if (reached >= wanted.maxObjects) {
                isTruncated = true;
                return false;
            }
            reached++;
            entry.walk = number;
            queue.add(object);
            queuedIds.add(entry);
            isAbandoned |= !moment.avoided.isEmpty() && moment.avoided.contains(object);
            if (callDepth > 0) {
                callDepths.put(object, callDepth);
            }
        }
        return true;
    }

    private void cut(JsonWriter out) {
        isTruncated = true;
        out.raw("{\"cut\":true}");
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

    /** Lists a class on first meeting it, and those of its superclasses that have wanted statics. */
    private void listType(Shape shape) throws ReflectiveOperationException {
        for (Shape next = shape; next.walk != number; ) {
            if (!next.isComplete) {
                isTruncated = true;
                walker.unreadable.add(next.type.getName());
            }
            if (next == shape || !next.statics.isEmpty()) {
                next.walk = number;
                types.add(describe(next));
            }
            if (!wanted.hasStatics() || next.type.getSuperclass() == null) {
                return;
            }
            next = walker.shape(next.type.getSuperclass());
        }
    }

    private byte[] describe(Shape shape) throws ReflectiveOperationException {
        JsonWriter out = new JsonWriter().raw(shape.quotedName).raw(":{").raw(shape.description());
        // A static field must not lead to a detached object.
        List<Field> statics = isInDetached ? List.of() : shape.statics;
        for (int i = 0; i < statics.size(); i++) {
            staticValue(statics.get(i), out.raw(i == 0 ? ",\"statics\":{" : ",").string(statics.get(i).getName()).raw(':'));
        }
        return out.raw(statics.isEmpty() ? "}" : "}}").toBytes();
    }

    private void staticValue(Field field, JsonWriter out) throws ReflectiveOperationException {
        value(walker.jvm.readStatic(field), out.startDigest());
        lastChange = Math.max(lastChange, walker.staticFields.of(field).observe(out.endDigest(), number));
    }
}
