package embee.walk;

import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.lang.reflect.Field;
import java.lang.reflect.Modifier;
import java.util.Arrays;
import java.util.Collection;
import java.util.Collections;
import java.util.HashMap;
import java.util.Hashtable;
import java.util.Iterator;
import java.util.LinkedList;
import java.util.List;
import java.util.ListIterator;
import java.util.Map;
import java.util.NavigableSet;
import java.util.Properties;
import java.util.Set;
import java.util.SortedMap;
import java.util.Vector;
import java.util.concurrent.BlockingQueue;
import java.util.function.BiConsumer;

/**
 * Reads the content of the JDK's collections. Only the JDK's code runs, and no lock is taken under which the program's
 * code can run: a thread that holds one may itself be waiting for this dump to end.
 */
final class JdkCollections {
    private static final int DEEPEST_VIEW = 64;
    /** Their iterators take the lock under which they call {@code equals} and {@code compareTo}. */
    private static final Set<String> LOCKING_QUEUES =
            Set.of("ArrayBlockingQueue", "LinkedBlockingDeque", "LinkedBlockingQueue", "PriorityBlockingQueue");

    private final Jvm jvm;
    /** Methods of the JDK that pass over overrides, by their class and name. */
    private final Map<List<Object>, MethodHandle> inherited = new HashMap<>();

    JdkCollections(Jvm jvm) {
        this.jvm = jvm;
    }

    static boolean isAtomicArray(Class<?> type) {
        return type.getName().startsWith("java.util.concurrent.atomic.Atomic") && type.getName().endsWith("Array");
    }

    /** The JDK collection class that a class is or extends, or null. */
    static Class<?> base(Class<?> type) {
        Class<?> base = type;
        while (!Jvm.isJdk(base.getModule())) {
            base = base.getSuperclass();
        }
        return isCollection(base) && !Modifier.isAbstract(base.getModifiers()) ? base : null;
    }

    /** The collection or array that this one only wraps, or null. */
    Object wrapped(Object container) throws ReflectiveOperationException {
        String name = container.getClass().getName();
        if (name.startsWith("java.util.Collections$Synchronized") || name.startsWith("java.util.Collections$Unmodifiable")
                || name.startsWith("java.util.Collections$Checked") && !name.endsWith("EntrySet")) {
            return jvm.read(container, container instanceof Map ? "m" : "c");
        } else if (name.equals("java.util.concurrent.DelayQueue")) {
            return jvm.read(container, "q");
        } else if (isAtomicArray(container.getClass())) {
            return jvm.read(container, "array");
        }
        return container instanceof Properties ? jvm.read(container, "map") : null;
    }

    /** The items, or the keys and values in turn; null if only the program's code could tell. */
    List<Object> items(Object container) throws Throwable {
        if (!isSafe(container, 0)) {
            return null;
        }
        Class<?> base = base(container.getClass());
        List<Object> items = read(container, base);
        return items.isEmpty() && keepsItemsElsewhere(container.getClass(), base) ? null : items;
    }

    /**
     * Whether a subclass has its own {@code size} and a field to keep items in. EclipseLink's lazy list is a
     * {@code Vector} of this kind, whose inherited array is always empty.
     */
    private static boolean keepsItemsElsewhere(Class<?> type, Class<?> base) throws NoSuchMethodException {
        if (type == base || Jvm.isJdk(type.getMethod("size").getDeclaringClass().getModule())) {
            return false;
        }
        for (Class<?> owner = type; owner != base; owner = owner.getSuperclass()) {
            for (Field field : owner.getDeclaredFields()) {
                if (!field.getType().isPrimitive() && !Modifier.isStatic(field.getModifiers())) {
                    return true;
                }
            }
        }
        return false;
    }

    private static boolean isCollection(Class<?> type) {
        return Collection.class.isAssignableFrom(type) || Map.class.isAssignableFrom(type);
    }

    /** Whether iteration stays within the JDK. A view runs the code of what backs it, and a range compares keys. */
    private boolean isSafe(Object container, int depth) throws ReflectiveOperationException {
        Class<?> base = base(container.getClass());
        if (base == null || depth > DEEPEST_VIEW) {
            return false;
        }
        String name = base.getName();
        if (container instanceof NavigableSet && name.indexOf('$') < 0) {
            return isSafe(jvm.read(container, "m"), depth + 1);
        }
        if (name.indexOf('$') < 0 && !name.startsWith("java.util.ReverseOrder")
                || name.startsWith("java.util.ImmutableCollections$")) {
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
                && !Shape.VIEW_CACHES.contains(field.getName());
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
        } else if (container instanceof BlockingQueue && LOCKING_QUEUES.contains(base.getSimpleName())) {
            return readQueue(container, base.getSimpleName());
        }
        return container.getClass() == base ? Collector.iterate(container) : readInherited(container, base);
    }

    private List<Object> readQueue(Object queue, String kind) throws ReflectiveOperationException {
        if (kind.equals("PriorityBlockingQueue")) {
            return Arrays.asList(Arrays.copyOf((Object[]) jvm.read(queue, "queue"), (Integer) jvm.read(queue, "size")));
        }
        int count = ((Number) jvm.read(queue, "count")).intValue();
        Collector collector = new Collector(count);
        if (kind.equals("ArrayBlockingQueue")) {
            Object[] ring = (Object[]) jvm.read(queue, "items");
            for (int i = 0, first = (Integer) jvm.read(queue, "takeIndex"); i < count; i++) {
                collector.add(ring[(first + i) % ring.length]);
            }
            return collector.items;
        }
        Object node = kind.equals("LinkedBlockingDeque") ? jvm.read(queue, "first") : jvm.read(jvm.read(queue, "head"), "next");
        for (; node != null; node = jvm.read(node, "next")) {
            collector.add(jvm.read(node, "item"));
        }
        return collector.items;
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
        List<Object> key = List.of(base, name);
        if (!inherited.containsKey(key)) {
            MethodHandles.Lookup lookup = MethodHandles.privateLookupIn(jvm.opened(base), MethodHandles.lookup());
            inherited.put(key, lookup.findSpecial(base, name, type, base).asSpreader(Object[].class, arguments.length));
        }
        return inherited.get(key).invoke(receiver, arguments);
    }
}
