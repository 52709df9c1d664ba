package embee.walk;

import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.lang.reflect.Field;
import java.lang.reflect.Modifier;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.Collections;
import java.util.Hashtable;
import java.util.Iterator;
import java.util.LinkedList;
import java.util.List;
import java.util.ListIterator;
import java.util.Map;
import java.util.Properties;
import java.util.Set;
import java.util.SortedMap;
import java.util.Vector;
import java.util.function.BiConsumer;

/**
 * Reads the content of the JDK's collections. Only the JDK's code runs, and no monitor is entered: a thread that
 * holds one may itself be waiting to take a dump.
 */
final class Containers {
    /** Fields in which a collection remembers its views. They are no part of its state. */
    static final Set<String> VIEW_CACHES = Set.of(
            "keySet", "values", "entrySet", "navigableKeySet", "descendingMap",
            "descendingMapView", "entrySetView", "navigableKeySetView", "keySetView", "valuesView");

    private static final int DEEPEST_VIEW = 64;
    /** How far past twice its stated size a collection is read, before it is taken to be endless. */
    private static final int SLACK = 1 << 16;

    private final Jvm jvm;

    Containers(Jvm jvm) {
        this.jvm = jvm;
    }

    /** The JDK collection class that a class is or extends, or null. */
    static Class<?> base(Class<?> type) {
        Class<?> base = type;
        while (!Jvm.isJdk(base.getModule())) {
            base = base.getSuperclass();
        }
        return isCollection(base) && !Modifier.isAbstract(base.getModifiers()) ? base : null;
    }

    /** The items, or the keys and values in turn; null if they cannot be read. */
    List<Object> items(Object container) {
        try {
            Object inner = unwrap(container);
            return isSafe(inner, 0) ? read(inner, base(inner.getClass())) : null;
        } catch (Error error) {
            throw error;
        } catch (Throwable corrupt) {
            return null;
        }
    }

    private static boolean isCollection(Class<?> type) {
        return Collection.class.isAssignableFrom(type) || Map.class.isAssignableFrom(type);
    }

    private Object unwrap(Object container) throws ReflectiveOperationException {
        while (container.getClass().getName().startsWith("java.util.Collections$Synchronized")
                || container.getClass().getName().startsWith("java.util.Collections$Unmodifiable")) {
            container = jvm.read(container, container instanceof Map ? "m" : "c");
        }
        return container instanceof Properties ? jvm.read(container, "map") : container;
    }

    /** Whether iteration stays within the JDK. A view runs the code of what backs it, and a range compares keys. */
    private boolean isSafe(Object container, int depth) throws ReflectiveOperationException {
        Class<?> base = base(container.getClass());
        if (base == null || depth > DEEPEST_VIEW) {
            return false;
        }
        String name = base.getName();
        if (name.indexOf('$') < 0 || name.startsWith("java.util.ImmutableCollections$")) {
            return true;
        }
        if (container instanceof SortedMap<?, ?> range && name.endsWith("SubMap")) {
            boolean isNatural = range.comparator() == null || range.comparator() == Collections.reverseOrder();
            return isNatural && isJdk(jvm.read(range, "lo")) && isJdk(jvm.read(range, "hi"));
        }
        for (Class<?> type = base; type != null; type = type.getSuperclass()) {
            for (Field field : type.getDeclaredFields()) {
                Object backing = isBacking(field) ? jvm.accessible(field).get(container) : null;
                if (backing != null && !isSafe(backing, depth + 1)) {
                    return false;
                }
            }
        }
        return true;
    }

    private static boolean isBacking(Field field) {
        return isCollection(field.getType())
                && !Modifier.isStatic(field.getModifiers())
                && !VIEW_CACHES.contains(field.getName());
    }

    private static boolean isJdk(Object bound) {
        return bound == null || Jvm.isJdk(bound.getClass().getModule());
    }

    private List<Object> read(Object container, Class<?> base) throws Throwable {
        if (container instanceof Vector) {
            int count = (Integer) jvm.read(container, "elementCount");
            return Arrays.asList(Arrays.copyOf((Object[]) jvm.read(container, "elementData"), count));
        } else if (container instanceof Hashtable) {
            return readHashtable(container);
        } else if (container.getClass() != base) {
            return readInherited(container, base);
        } else if (container instanceof Map<?, ?> map) {
            Collector collector = new Collector(2L * map.size());
            map.forEach(collector);
            return collector.items;
        }
        Collection<?> collection = (Collection<?>) container;
        return new Collector(collection.size()).drain(collection.iterator());
    }

    private List<Object> readHashtable(Object table) throws ReflectiveOperationException {
        Collector collector = new Collector(2L * (Integer) jvm.read(table, "count"));
        for (Object entry : (Object[]) jvm.read(table, "table")) {
            for (; entry != null; entry = jvm.read(entry, "next")) {
                collector.accept(((Map.Entry<?, ?>) entry).getKey(), ((Map.Entry<?, ?>) entry).getValue());
            }
        }
        return collector.items;
    }

    /** Calls the JDK's own methods, whatever the program's subclass overrides. */
    private List<Object> readInherited(Object container, Class<?> base) throws Throwable {
        int size = (Integer) callInherited(container, base, "size", MethodType.methodType(int.class));
        Collector collector = new Collector(2L * size);
        if (container instanceof Map) {
            callInherited(container, base, "forEach", MethodType.methodType(void.class, BiConsumer.class), collector);
            return collector.items;
        }
        MethodType fromIndex = MethodType.methodType(ListIterator.class, int.class);
        return collector.drain((Iterator<?>) (container instanceof LinkedList
                ? callInherited(container, base, "listIterator", fromIndex, 0)
                : callInherited(container, base, "iterator", MethodType.methodType(Iterator.class))));
    }

    private Object callInherited(Object receiver, Class<?> base, String name, MethodType type, Object... arguments)
            throws Throwable {
        MethodHandles.Lookup lookup = MethodHandles.privateLookupIn(jvm.opened(base), MethodHandles.lookup());
        return lookup.findSpecial(base, name, type, base).bindTo(receiver).invokeWithArguments(arguments);
    }

    private static final class Collector implements BiConsumer<Object, Object> {
        final List<Object> items = new ArrayList<>();
        private final long limit;

        Collector(long expected) {
            limit = 2 * Math.max(expected, 0) + SLACK;
        }

        @Override
        public void accept(Object key, Object value) {
            add(key);
            add(value);
        }

        List<Object> drain(Iterator<?> iterator) {
            while (iterator.hasNext()) {
                add(iterator.next());
            }
            return items;
        }

        private void add(Object item) {
            if (items.size() >= limit) {
                throw new IllegalStateException("the collection does not end");
            }
            items.add(item);
        }
    }
}
