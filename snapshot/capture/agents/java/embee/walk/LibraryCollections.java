package embee.walk;

import java.util.Collection;
import java.util.Map;
import java.util.Set;

/**
 * What is known of the collections of Guava, Hibernate and Kotlin. They are listed by name, because a library also has
 * views that run the program's functions, such as {@code Lists.transform}. Those are not listed, and so are unknown.
 */
final class LibraryCollections {
    private static final String GUAVA = "com.google.common.collect.";
    /** A multiset holds any count in constant room, but is written as a list with repeats. */
    private static final int LARGEST_MULTISET = 1 << 24;

    /** Types that hold items without being a {@code Collection}, a {@code Map} or an {@code Iterable}. */
    private static final Set<String> CONTAINERS = Set.of(
            GUAVA + "Multimap", GUAVA + "Table", GUAVA + "RangeSet", GUAVA + "RangeMap", "com.google.common.cache.Cache",
            "com.google.common.primitives.ImmutableIntArray", "com.google.common.primitives.ImmutableLongArray",
            "com.google.common.primitives.ImmutableDoubleArray", "com.github.benmanes.caffeine.cache.Cache",
            "org.apache.commons.collections4.MultiValuedMap", "org.eclipse.collections.api.PrimitiveIterable",
            "org.eclipse.collections.api.multimap.Multimap", "scala.collection.Iterable", "kotlin.sequences.Sequence");

    /** Classes that only their library can extend, and whose iterators call nothing of the program's. */
    private static final Set<String> ITERABLE = Set.of(
            GUAVA + "ImmutableCollection", GUAVA + "ImmutableMap", GUAVA + "HashBiMap", GUAVA + "HashBiMap$Inverse",
            GUAVA + "HashMultiset", GUAVA + "LinkedHashMultiset", GUAVA + "EnumMultiset", GUAVA + "TreeMultiset",
            GUAVA + "ConcurrentHashMultiset", GUAVA + "MinMaxPriorityQueue", GUAVA + "CompactHashMap",
            GUAVA + "CompactHashSet", GUAVA + "LinkedHashMultimap$ValueSet",
            "kotlin.collections.EmptyList", "kotlin.collections.EmptySet", "kotlin.collections.EmptyMap");
    /** These are immutable too, but a {@code DiscreteDomain}, which may be the program's, makes their items. */
    private static final Set<String> GENERATED = Set.of(GUAVA + "ContiguousSet", GUAVA + "ImmutableRangeSet$AsSet");

    /** Classes whose content is that of another collection, with the field or method that gives it. */
    private static final Map<String, String> BACKED = Map.ofEntries(
            Map.entry(GUAVA + "AbstractBiMap", "delegate"),
            Map.entry(GUAVA + "EvictingQueue", "delegate"),
            Map.entry(GUAVA + "Synchronized$SynchronizedObject", "delegate"),
            Map.entry(GUAVA + "Maps$UnmodifiableBiMap", "delegate"),
            Map.entry(GUAVA + "Multimaps$UnmodifiableMultimap", "delegate"),
            Map.entry(GUAVA + "Multisets$UnmodifiableMultiset", "delegate"),
            Map.entry(GUAVA + "Tables$UnmodifiableTable", "delegate"),
            Map.entry(GUAVA + "AbstractMapBasedMultimap", "map"),
            Map.entry(GUAVA + "AbstractMapBasedMultimap$AsMap", "submap"),
            Map.entry(GUAVA + "ImmutableMultimap", "map"),
            Map.entry(GUAVA + "LinkedListMultimap", "keyToKeyList"),
            Map.entry(GUAVA + "StandardTable", "backingMap"),
            Map.entry(GUAVA + "ImmutableTable", "rowMap()"));

    /** Hibernate moved this class in its versions 4 and 6. */
    private static final Set<String> PERSISTENT = Set.of(
            "org.hibernate.collection.AbstractPersistentCollection",
            "org.hibernate.collection.internal.AbstractPersistentCollection",
            "org.hibernate.collection.spi.AbstractPersistentCollection");
    private static final Map<String, String> PERSISTENT_FIELDS = Map.of(
            "PersistentSet", "set", "PersistentList", "list", "PersistentMap", "map",
            "PersistentBag", "bag", "PersistentIdentifierBag", "values");

    /** The listed class that a collection is or extends. */
    final Class<?> base;
    /** Null if the collection is iterated. */
    private final String backing;
    private final Class<?> persistent;

    private LibraryCollections(Class<?> base, String backing, Class<?> persistent) {
        this.base = base;
        this.backing = backing;
        this.persistent = persistent;
    }

    static boolean isContainer(Class<?> type) {
        return Iterable.class.isAssignableFrom(type) || Map.class.isAssignableFrom(type)
                || Supertypes.named(type, CONTAINERS) != null;
    }

    /** How to read the instances of a class; null if it is none of those listed. */
    static LibraryCollections of(Class<?> type) {
        if (Jvm.isJdk(type.getModule()) || !isContainer(type) || Supertypes.named(type, GENERATED) != null) {
            return null;
        }
        Class<?> persistent = Supertypes.named(type, PERSISTENT);
        for (Class<?> base = type; base != null; base = base.getSuperclass()) {
            String name = Names.unshaded(base.getName());
            String field = persistent == null ? BACKED.get(name) : PERSISTENT_FIELDS.get(Names.member(name));
            if (field != null || ITERABLE.contains(name)) {
                return new LibraryCollections(base, field, persistent);
            }
        }
        return null;
    }

    /** Whether a class, with its fields, is part of how a library implements its collections. */
    static boolean isInternal(Class<?> type) {
        String name = Names.unshaded(type.getName());
        return name.startsWith(GUAVA) || name.startsWith("org.hibernate.collection.");
    }

    boolean isIterated() {
        return backing == null;
    }

    /** Whether this instance, of a class that is iterated, can be. */
    boolean canIterate(Object collection, Jvm jvm) throws ReflectiveOperationException {
        if (is("TreeMultiset")) {
            // A range of one has the same class, and compares its items with the bounds.
            Object range = jvm.read(base, collection, "range");
            if ((Boolean) jvm.read(range.getClass(), range, "hasLowerBound")
                    || (Boolean) jvm.read(range.getClass(), range, "hasUpperBound")) {
                return false;
            }
        } else if (is("ConcurrentHashMultiset")
                && !Jvm.isJdk(jvm.read(base, collection, "countMap").getClass().getModule())) {
            return false;
        }
        return !collection.getClass().getName().endsWith("Multiset")
                || ((Collection<?>) collection).size() <= LARGEST_MULTISET;
    }

    /** The collection that holds this one's content, or {@link Content#UNKNOWN} if that is not loaded. */
    Object backing(Object collection, Jvm jvm) throws ReflectiveOperationException {
        if (backing.endsWith("()")) {
            return base.getMethod(backing.substring(0, backing.length() - 2)).invoke(collection);
        } else if (persistent == null) {
            return jvm.read(base, collection, backing);
        } else if (!(Boolean) jvm.read(persistent, collection, "initialized")) {
            return Content.UNKNOWN;
        }
        // Hibernate 7 renamed the field of a bag.
        return jvm.read(base, collection, jvm.declares(base, backing) ? backing : "collection");
    }

    /** Whether the backing map's values are not collections, but chains of nodes. */
    boolean hasChains() {
        return is("LinkedListMultimap");
    }

    private boolean is(String guavaClass) {
        return Names.unshaded(base.getName()).equals(GUAVA + guavaClass);
    }
}
