package embee.walk;

import java.lang.reflect.Array;
import java.lang.reflect.Field;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;

/**
 * Writes the objects that are reachable from some roots as a dump. It calls no method of the program, uses a queue
 * and not the stack, and marks whatever it leaves out as cut.
 */
public final class Walker {
    private static final int DEEPEST_HOLDER = 64;

    private final Jvm jvm;
    private final Wanted wanted;
    private final Ids ids;
    private final Containers containers;
    private final StaticRoots staticRoots;
    private final Map<Class<?>, Shape> shapes = new HashMap<>();
    private final Set<String> unreadable = new TreeSet<>();
    private long walks;

    /** Objects are numbered from {@code idBase + 1}. */
    public Walker(Jvm jvm, Wanted wanted, long idBase) {
        this.jvm = jvm;
        this.wanted = wanted;
        ids = new Ids(idBase);
        containers = new Containers(jvm);
        staticRoots = new StaticRoots(jvm, wanted.roots);
    }

    /** Writes one line, with its line feed. */
    public synchronized void dump(Moment moment, JsonWriter out) {
        try {
            new Walk(++walks).write(moment, out);
        } catch (ReflectiveOperationException cause) {
            throw new IllegalStateException(cause);
        }
    }

    /** The static roots that no dump could find. */
    public synchronized List<String> missingRoots() {
        return staticRoots.missing();
    }

    /** The classes whose instances some dump had to cut. */
    public synchronized List<String> unreadableClasses() {
        return new ArrayList<>(unreadable);
    }

    private Shape shape(Class<?> type) {
        Shape shape = shapes.get(type);
        if (shape == null) {
            shape = new Shape(type, wanted, jvm);
            shapes.put(type, shape);
        }
        return shape;
    }

    private final class Walk {
        private final long number;
        private final ArrayDeque<Object> queue = new ArrayDeque<>();
        private final ArrayDeque<Ids.Entry> queuedIds = new ArrayDeque<>();
        private final List<byte[]> types = new ArrayList<>();
        private long reached;
        private long written;
        private boolean truncated;

        Walk(long number) {
            this.number = number;
        }

        void write(Moment moment, JsonWriter out) throws ReflectiveOperationException {
            moment.writeHeader(out);
            roots(moment, out);
            out.raw(",\"objects\":[");
            drain(out);
            listClassesOfStatics();
            drain(out);
            out.raw("],\"types\":{");
            for (int i = 0; i < types.size(); i++) {
                out.item(i).raw(types.get(i));
            }
            out.raw(truncated ? "},\"truncated\":true}\n" : "}}\n");
        }

        private void drain(JsonWriter out) throws ReflectiveOperationException {
            while (!queue.isEmpty()) {
                object(queue.remove(), queuedIds.remove().id, out.item(written++));
            }
        }

        /** A class whose statics are wanted may have no instance in the dump. */
        private void listClassesOfStatics() throws ReflectiveOperationException {
            for (String name : wanted.staticOwners()) {
                for (Class<?> type : hasInstance(name) ? List.<Class<?>>of() : staticRoots.classes(name)) {
                    if (!shape(type).statics.isEmpty()) {
                        listType(shape(type));
                    }
                }
            }
        }

        private boolean hasInstance(String className) {
            for (Shape shape : shapes.values()) {
                if (shape.walk == number && Names.matches(className, shape.type.getName())) {
                    return true;
                }
            }
            return false;
        }

        private void roots(Moment moment, JsonWriter out) throws ReflectiveOperationException {
            for (String name : wanted.roots) {
                Field field = staticRoots.find(name, moment.className);
                if (field != null && !moment.rootNames.contains(name)) {
                    moment.root(name, jvm.readStatic(field));
                }
            }
            out.raw(",\"roots\":{");
            for (int i = 0; i < moment.rootNames.size(); i++) {
                value(moment.rootValues.get(i), out.item(i).string(moment.rootNames.get(i)).raw(':'));
            }
            out.raw('}');
        }

        private void object(Object object, long id, JsonWriter out) throws ReflectiveOperationException {
            Shape shape = shape(object.getClass());
            listType(shape);
            out.raw("{\"id\":").number(id).raw(",\"type\":").raw(shape.quotedName);
            if (shape.fields != null) {
                out.raw(",\"fields\":{");
                for (int i = 0; i < shape.fields.length; i++) {
                    value(shape.fields[i].get(object), out.raw(shape.keys[i]));
                }
                out.raw('}');
            }
            if (shape.type.isArray()) {
                array(object, out.raw(",\"value\":"));
            } else if (shape.isContainer) {
                container(object, out.raw(",\"value\":"));
            }
            out.raw('}');
        }

        /** Lists a class on first meeting it, and those of its superclasses that have wanted statics. */
        private void listType(Shape shape) throws ReflectiveOperationException {
            for (Shape next = shape; next.walk != number; ) {
                if (!next.isComplete) {
                    truncated = true;
                    unreadable.add(next.type.getName());
                }
                if (next == shape || !next.statics.isEmpty()) {
                    next.walk = number;
                    types.add(describe(next));
                }
                if (!wanted.hasStatics() || next.type.getSuperclass() == null) {
                    return;
                }
                next = shape(next.type.getSuperclass());
            }
        }

        private byte[] describe(Shape shape) throws ReflectiveOperationException {
            JsonWriter out = new JsonWriter().raw(shape.quotedName).raw(":{\"supers\":").raw(shape.supers());
            for (int i = 0; i < shape.statics.size(); i++) {
                Field field = shape.statics.get(i);
                out.raw(i == 0 ? ",\"statics\":{" : ",").string(field.getName()).raw(':');
                value(jvm.readStatic(field), out);
            }
            return out.raw(shape.statics.isEmpty() ? "}" : "}}").toBytes();
        }

        private void array(Object array, JsonWriter out) {
            out.raw('[');
            for (int i = 0, length = Array.getLength(array); i < length; i++) {
                value(array instanceof Object[] objects ? objects[i] : Array.get(array, i), out.item(i));
            }
            out.raw(']');
        }

        private void container(Object container, JsonWriter out) {
            List<Object> items = containers.items(container);
            if (items == null) {
                unreadable.add(container.getClass().getName());
                cut(out);
            } else if (container instanceof Map) {
                out.raw("{\"map\":[");
                for (int i = 0; i < items.size(); i += 2) {
                    value(items.get(i), out.item(i).raw('['));
                    value(items.get(i + 1), out.raw(','));
                    out.raw(']');
                }
                out.raw("]}");
            } else if (container instanceof Set) {
                array(items.toArray(), out.raw("{\"set\":"));
                out.raw('}');
            } else {
                array(items.toArray(), out);
            }
        }

        private void value(Object value, JsonWriter out) {
            for (int depth = 0; depth < DEEPEST_HOLDER; depth++) {
                Scalars.Kind kind = value == null ? null : shape(value.getClass()).scalar;
                if (kind == null) {
                    reference(value, out);
                    return;
                } else if (kind != Scalars.Kind.HOLDER) {
                    Scalars.write(kind, value, out);
                    return;
                }
                value = Scalars.content(value);
            }
            cut(out);
        }

        private void reference(Object object, JsonWriter out) {
            if (object == null) {
                out.raw("null");
                return;
            }
            Ids.Entry entry = ids.of(object);
            if (entry.walk != number) {
                if (reached >= wanted.maxObjects) {
                    cut(out);
                    return;
                }
                reached++;
                entry.walk = number;
                queue.add(object);
                queuedIds.add(entry);
            }
            out.raw("{\"ref\":").number(entry.id).raw('}');
        }

        private void cut(JsonWriter out) {
            truncated = true;
            out.raw("{\"cut\":true}");
        }
    }
}
