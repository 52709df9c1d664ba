package embee.walk;

import java.lang.reflect.Array;
import java.lang.reflect.Field;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.util.ArrayList;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;

/**
 * Writes roots, objects and types as the dump format has them. A subclass decides which objects to write. It marks whatever
 * it leaves out, and calls no method of the program but the getters and adapters that the user asked for.
 */
abstract class Records {
    private static final int DEEPEST_HOLDER = 64;
    /** A getter may make a new object that has the same getter, without end. */
    private static final int LONGEST_CHAIN_OF_CALLS = 16;

    final Walker walker;
    final Wanted wanted;
    final Moment moment;
    /** The number of this walk. */
    final long number;
    /** The classes whose instances had to be cut. */
    final List<String> unreadable = new ArrayList<>();
    /** The last walk that found any of the objects or statics of this one changed. */
    long lastChange;
    /** How many values have been written. */
    long weight;
    boolean isTruncated;
    /** False once the program's code has run, since only running it again would tell what it gives. */
    boolean isRepeatable = true;

    /** What the adapters gave, so that each runs once for an object. */
    private final Map<Object, Object> adapted = new IdentityHashMap<>(2);
    /** For each object that was first reached through a getter's result, how many calls led to it. */
    private final Map<Object, Integer> callDepths = new IdentityHashMap<>(2);
    private int callDepth;

    Records(Walker walker, Moment moment) {
        this.walker = walker;
        this.moment = moment;
        wanted = walker.wanted;
        number = walker.startWalk();
    }

    /** Sees to it that an object gets a record, and returns its entry; null if the dump has no room for it. */
    abstract Ids.Entry reach(Object object);

    /** Sees to it that the dump lists a class whose instances are written in place. */
    abstract void listValueType(Shape shape) throws ReflectiveOperationException;

    /** Hears of a value that is about to be written in place, and whose text its identity does not settle. */
    void meetUnsteady(Object value) {}

    Object readField(Object object, Shape.Fields fields, int index) throws ReflectiveOperationException {
        return fields.all()[index].get(object);
    }

    Object readArray(Object array) {
        return array;
    }

    Content readContent(Object container) {
        return walker.containers.read(container);
    }

    final void roots(JsonWriter out) throws ReflectiveOperationException {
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

    final void object(Object object, Shape shape, long id, JsonWriter out) throws ReflectiveOperationException {
        startObject(shape, id, out);
        callDepth = callDepths.isEmpty() ? 0 : callDepths.getOrDefault(object, 0);
        if (shape.adapter != null && adapt(object, shape) instanceof Content content) {
            content(content, out.raw(",\"value\":"));
        } else if (wanted.redacts && shape.holdsBytes) {
            fields(object, shape, shape.fields, out);
            out.raw(",\"value\":").unknown();
        } else if (shape.type.isArray()) {
            array(readArray(object), out.raw(",\"value\":"));
        } else if (shape.isContainer) {
            Content content = readContent(object);
            if (content == Content.DAMAGED) {
                unreadable.add(shape.type.getName());
            }
            fields(object, shape, content == Content.OPAQUE ? shape.fieldsWithInternals() : shape.fields, out);
            content(content, out.raw(",\"value\":"));
        } else {
            fields(object, shape, shape.fields, out);
        }
        out.raw('}');
    }

    static void startObject(Shape shape, long id, JsonWriter out) {
        out.raw("{\"id\":").number(id).raw(",\"type\":").raw(shape.quotedName);
    }

    void fields(Object object, Shape shape, Shape.Fields fields, JsonWriter out) throws ReflectiveOperationException {
        if (fields == null) {
            return;
        }
        boolean isLazy = !shape.loaders.isEmpty() && hasLoader(object, shape);
        out.raw(",\"fields\":{");
        Field[] all = fields.all();
        for (int i = 0; i < all.length; i++) {
            Object value = readField(object, fields, i);
            value(isLazy && Proxies.isDefault(all[i], value) ? Content.UNKNOWN : value, out.raw(fields.keys()[i]));
        }
        if (!shape.calls.isEmpty()) {
            calls(object, shape, all.length, out);
        }
        if (shape.isConstantWithObject) {
            Constants.writeName((Enum<?>) object, out.item(all.length + shape.calls.size()));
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
        isRepeatable = false;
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
        isRepeatable = false;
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

    final void value(Object value, JsonWriter out) throws ReflectiveOperationException {
        weight++;
        for (int depth = 0; depth < DEEPEST_HOLDER; depth++) {
            if (value == null) {
                out.raw("null");
                return;
            } else if (value instanceof Content inPlace) {
                meetUnsteady(inPlace);
                content(inPlace, out);
                return;
            }
            Shape shape = walker.shape(value.getClass());
            if (shape.isUnsteady) {
                meetUnsteady(value);
            }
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
        if (shape.isConstantWithObject) {
            reference(value, Scalars.startConstant((Enum<?>) value, shape.enumValue, out).raw(",\"object\":"));
            out.raw('}');
        } else if (shape.scalar != null) {
            if (shape.isNamedValue) {
                listValueType(walker.shape(Scalars.namedClass(shape.type)));
            }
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
        Ids.Entry entry = reach(object);
        if (entry == null) {
            cut(out);
        } else {
            out.raw("{\"ref\":").number(entry.id).raw('}');
        }
    }

    /** For an object that is reached for the first time. */
    final void noteCallDepth(Object object) {
        if (callDepth > 0) {
            callDepths.put(object, callDepth);
        }
    }

    private void cut(JsonWriter out) {
        isTruncated = true;
        out.raw("{\"cut\":true}");
    }

    /** The types to list for an instance of a class: the class, and those of its superclasses that have wanted statics. */
    final List<Shape> typesOf(Shape shape) {
        List<Shape> types = new ArrayList<>();
        for (Shape next = shape; ; next = walker.shape(next.type.getSuperclass())) {
            if (!next.isComplete) {
                isTruncated = true;
                unreadable.add(next.type.getName());
            }
            if (next == shape || !next.statics.isEmpty()) {
                types.add(next);
            }
            boolean hasBody = Scalars.namedClass(next.type) != next.type;
            if (!wanted.hasStatics() && !hasBody || next.type.getSuperclass() == null) {
                return types;
            }
        }
    }

    /** A type's entry in {@code types}, but for its closing brace. */
    final JsonWriter describe(Shape shape, List<Field> statics) throws ReflectiveOperationException {
        JsonWriter out = new JsonWriter().raw(shape.quotedName).raw(":{").raw(shape.description());
        for (int i = 0; i < statics.size(); i++) {
            staticValue(statics.get(i), out.raw(i == 0 ? ",\"statics\":{" : ",").string(statics.get(i).getName()).raw(':'));
        }
        return statics.isEmpty() ? out : out.raw('}');
    }

    private void staticValue(Field field, JsonWriter out) throws ReflectiveOperationException {
        value(walker.jvm.readStatic(field), out.startDigest());
        Ids.Entry entry = walker.staticFields.of(field);
        entry.observe(out.endDigest(), number);
        lastChange = Math.max(lastChange, entry.changedIn);
    }
}
