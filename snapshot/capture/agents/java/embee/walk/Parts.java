package embee.walk;

import java.lang.reflect.Field;
import java.lang.reflect.Modifier;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.Collections;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * Copies of the nodes and arrays that make up those of a shadow's containers which seldom change. While none of a
 * container's parts differs, it has the items that it had. Comparing the parts of thousands of small collections in a few
 * flat loops is several times faster than iterating each.
 */
final class Parts {
    /** Fields of the JDK's collections that have no say in what iterating gives. */
    private static final Set<String> IDLE_FIELDS = Set.of("modCount", "hash", "threshold", "loadFactor", "color", "comparator");
    /** These too, besides the classes that {@link Differ} iterates, keep their items in nothing but their own parts. */
    private static final List<String> PREFIXES = List.of(
            "java.util.Collections$Unmodifiable", "java.util.Collections$Synchronized", "java.util.Collections$Empty",
            "java.util.Collections$Singleton", "java.util.Arrays$ArrayList", "java.util.Vector", "java.util.Stack",
            "java.util.Hashtable", "java.util.EnumMap", "java.util.RegularEnumSet");

    /** For an array, {@code row} is its place among the arrays. */
    static final class Part extends Row {
        final Copy owner;
        /** Another part of the same container, or null. */
        final Part other;

        private Part(Object object, Copy owner) {
            super(object);
            this.owner = owner;
            other = owner.parts;
            owner.parts = this;
        }
    }

    private final Walker walker;
    private final Map<Class<?>, Rows> tables = new IdentityHashMap<>();
    private final List<Rows> allTables = new ArrayList<>();
    private Part[] arrayParts = new Part[0];
    private Object[][] liveArrays = new Object[0][];
    private Object[][] keptArrays = new Object[0][];
    private int arrayCount;

    Parts(Walker walker) {
        this.walker = walker;
    }

    /** The fields of a class of the JDK that iterating may read. */
    static Columns columns(Class<?> type, Jvm jvm) {
        List<Field> fields = new ArrayList<>();
        for (Class<?> owner = type; owner != null; owner = owner.getSuperclass()) {
            for (Field field : owner.getDeclaredFields()) {
                boolean isIdle = IDLE_FIELDS.contains(field.getName()) || Shape.VIEW_CACHES.contains(field.getName());
                if (!Modifier.isStatic(field.getModifiers()) && !isIdle) {
                    fields.add(jvm.accessible(field));
                }
            }
        }
        return new Columns(fields.toArray(new Field[0]));
    }

    /** Copies a container's parts. False, with none kept, if they are not known. */
    boolean add(Copy copy) throws IllegalAccessException {
        if (copy.form == null && copy.object instanceof Object[] array) {
            addArray(new Part(array, copy), (Object[]) copy.items);
            return true;
        } else if (!hasKnownParts(copy.object) || !walker.jvm.hasAgent()) {
            return false;
        }
        Set<Object> seen = Collections.newSetFromMap(new IdentityHashMap<>());
        ArrayDeque<Object> pending = new ArrayDeque<>(List.of(copy.object));
        while (!pending.isEmpty()) {
            Object next = pending.remove();
            if (seen.add(next) && !addPart(next, copy, pending)) {
                remove(copy);
                return false;
            }
        }
        return true;
    }

    private boolean addPart(Object object, Copy owner, ArrayDeque<Object> pending) throws IllegalAccessException {
        if (object instanceof Object[] array) {
            Object[] kept = array.clone();
            addArray(new Part(array, owner), kept);
            for (Object node : isPart(array.getClass().getComponentType()) ? kept : new Object[0]) {
                if (node != null) {
                    pending.add(node);
                }
            }
            return true;
        } else if (object.getClass().isArray()) {
            return false;
        }
        Class<?> base = JdkCollections.base(object.getClass());
        Rows rows = table(base == null ? object.getClass() : base);
        Part part = new Part(object, owner);
        rows.add(part);
        Field[] fields = rows.columns.all;
        for (int i = 0; i < fields.length; i++) {
            Object value = fields[i].get(object);
            rows.columns.store(rows, part.row, i, value);
            Class<?> declared = fields[i].getType();
            // A wrapper or a TreeSet is backed by another collection, which may be of any kind.
            boolean isBacking = Map.class.isAssignableFrom(declared) || Collection.class.isAssignableFrom(declared);
            if (isBacking && !hasKnownParts(value)) {
                return false;
            } else if (value != null && (isBacking || declared.isArray() || isPart(declared))) {
                pending.add(value);
            }
        }
        return true;
    }

    private static boolean hasKnownParts(Object collection) {
        Class<?> base = collection == null ? null : JdkCollections.base(collection.getClass());
        for (String prefix : base == null ? List.<String>of() : PREFIXES) {
            if (base.getName().startsWith(prefix)) {
                return true;
            }
        }
        return base != null && Differ.iterates(base);
    }

    /** Items are declared as {@code Object}, so what has one of the collections' own classes is a part. */
    private static boolean isPart(Class<?> declared) {
        return !declared.isInterface() && declared.getName().startsWith("java.util.");
    }

    private Rows table(Class<?> type) {
        Rows rows = tables.get(type);
        if (rows == null) {
            rows = new Rows(walker.partColumns(type));
            tables.put(type, rows);
            allTables.add(rows);
        }
        return rows;
    }

    private void addArray(Part part, Object[] kept) {
        if (arrayCount == arrayParts.length) {
            arrayParts = Arrays.copyOf(arrayParts, 2 * arrayCount + 8);
            liveArrays = Arrays.copyOf(liveArrays, arrayParts.length);
            keptArrays = Arrays.copyOf(keptArrays, arrayParts.length);
        }
        part.row = arrayCount++;
        arrayParts[part.row] = part;
        liveArrays[part.row] = (Object[]) part.object;
        keptArrays[part.row] = kept;
    }

    void remove(Copy copy) {
        for (Part part = copy.parts; part != null; part = part.other) {
            if (part.rows != null) {
                part.rows.remove(part);
            } else {
                int gap = part.row;
                arrayParts[--arrayCount].row = gap;
                Rows.move(arrayParts, arrayCount, gap);
                Rows.move(liveArrays, arrayCount, gap);
                Rows.move(keptArrays, arrayCount, gap);
            }
        }
        copy.parts = null;
    }

    /** Adds each part that differs from its copy to a list. */
    void scan(List<Row> changed) throws Throwable {
        for (int i = 0; i < allTables.size(); i++) {
            allTables.get(i).scan(changed, walker.jvm);
        }
        for (int i = 0; i < arrayCount; i++) {
            if (Edits.mismatch(liveArrays[i], keptArrays[i], 0) < liveArrays[i].length) {
                changed.add(arrayParts[i]);
            }
        }
    }
}
