import com.google.common.base.Optional;
import com.google.common.collect.ArrayListMultimap;
import com.google.common.collect.ConcurrentHashMultiset;
import com.google.common.collect.EvictingQueue;
import com.google.common.collect.HashBasedTable;
import com.google.common.collect.HashBiMap;
import com.google.common.collect.HashMultimap;
import com.google.common.collect.HashMultiset;
import com.google.common.collect.ImmutableBiMap;
import com.google.common.collect.ImmutableList;
import com.google.common.collect.ImmutableListMultimap;
import com.google.common.collect.ImmutableMap;
import com.google.common.collect.ImmutableMultiset;
import com.google.common.collect.ImmutableSet;
import com.google.common.collect.ImmutableSetMultimap;
import com.google.common.collect.ImmutableSortedMap;
import com.google.common.collect.ImmutableSortedSet;
import com.google.common.collect.ImmutableTable;
import com.google.common.collect.LinkedHashMultimap;
import com.google.common.collect.LinkedListMultimap;
import com.google.common.collect.Maps;
import com.google.common.collect.MinMaxPriorityQueue;
import com.google.common.collect.Multimap;
import com.google.common.collect.Multimaps;
import com.google.common.collect.Sets;
import com.google.common.collect.Table;
import com.google.common.collect.TreeMultimap;
import com.google.common.collect.TreeMultiset;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.junit.jupiter.api.Test;

/** Guava's collections are read as the JDK's are, or else are unknown. */
class GuavaTest {
    record Item(int quantity) {}

    @Test void setsAndQueuesHaveTheirItems() {
        EvictingQueue<Integer> queue = EvictingQueue.create(2);
        queue.addAll(List.of(0, 1, 2));
        assertAll("sig Box { v: set Int } fact { Box.v = 1 + 2 }",
                ImmutableSet.of(1, 2), ImmutableSortedSet.of(2, 1), ImmutableMap.of(1, "a", 2, "b").keySet(), queue,
                MinMaxPriorityQueue.create(List.of(2, 1)), Collections.unmodifiableSet(ImmutableSet.of(1, 2)));
    }

    @Test void listsAndMultisetsKeepTheirRepeats() {
        List<Integer> items = List.of(7, 7);
        assertAll("sig Box { v: seq Int } fact { Box.v = 0 -> 7 + 1 -> 7 }",
                ImmutableList.copyOf(items), ImmutableList.of(7, 7, 1).reverse().subList(1, 3), ImmutableMultiset.copyOf(items),
                HashMultiset.create(items), TreeMultiset.create(items), ConcurrentHashMultiset.create(items));
    }

    @Test void mapsHaveTheirEntries() {
        Map<Integer, Integer> map = Map.of(1, 3, 2, 4);
        assertAll("sig Box { v: Int -> Int } fact { Box.v = 1 -> 3 + 2 -> 4 }",
                ImmutableMap.copyOf(map), ImmutableSortedMap.copyOf(map), ImmutableBiMap.of(3, 1, 4, 2).inverse(),
                HashBiMap.create(map), HashBiMap.create(Map.of(3, 1, 4, 2)).inverse(),
                Maps.synchronizedBiMap(HashBiMap.create(map)), Maps.unmodifiableBiMap(HashBiMap.create(map)));
    }

    @Test void aMultimapIsARelation() {
        Multimap<Integer, Integer> pairs = ImmutableSetMultimap.of(1, 3, 1, 4, 2, 3);
        assertAll("sig Box { v: Int -> Int } fact { Box.v = 1 -> 3 + 1 -> 4 + 2 -> 3 }",
                pairs, ImmutableListMultimap.copyOf(pairs), HashMultimap.create(pairs), ArrayListMultimap.create(pairs),
                LinkedHashMultimap.create(pairs), LinkedListMultimap.create(pairs), TreeMultimap.create(pairs),
                HashMultimap.create(pairs).asMap(), Multimaps.unmodifiableMultimap(HashMultimap.create(pairs)),
                Multimaps.synchronizedMultimap(HashMultimap.create(pairs)));
    }

    @Test void aTableHasThreeColumns() {
        Table<Integer, Integer, Integer> table = HashBasedTable.create();
        table.put(1, 2, 3);
        assertAll("sig Box { v: Int -> Int -> Int } fact { Box.v = 1 -> 2 -> 3 }", table, ImmutableTable.copyOf(table));
        table.put(1, 4, 5);
        assertAll("sig Box { v: Int -> Int -> Int } fact { Box.v = 1 -> (2 -> 3 + 4 -> 5) }", ImmutableTable.copyOf(table));
    }

    @Test void anOptionalIsWhatItHolds() {
        Verdicts.assertVerdict("conforms", "sig Two { a, b: lone Int } fact { Two.a = 1 and no Two.b }",
                new Verdicts.Two(Optional.of(1), Optional.absent()));
    }

    @Test void setsThatShareAnItemAreNotDisjoint() {
        String disjoint = "sig Role {} sig Two { a, b: set Role } fact { all t: Two | no t.a & t.b }";
        Verdicts.assertVerdict("violation", disjoint, new Verdicts.Two(ImmutableSet.of("pay", "x"), ImmutableSet.of("pay")));
        Verdicts.assertVerdict("undecided", disjoint, new Verdicts.Two(Sets.union(Set.of("pay"), Set.of()), Set.of("pay")));
    }

    @Test void aViewThatRunsTheProgramsCodeIsUnknownButHidesNoObject() {
        Set<Item> view = Sets.filter(Set.of(new Item(0)), item -> {
            throw new IllegalStateException("the filter ran");
        });
        Verdicts.assertVerdict("violation", "sig Item { quantity: Int } fact { all i: Item | i.quantity > 0 }",
                Collections.unmodifiableSet(view));
    }

    @Test void aMappingCanAskForTheInternals() {
        Verdicts.assertVerdict("conforms", "sig Table { size: Int } fact { Table.size = 1 }", "[sig]\nTable = 'HashBiMap'",
                HashBiMap.create(Map.of(1, 2)));
    }

    private static void assertAll(String spec, Object... collections) {
        for (Object collection : collections) {
            Verdicts.assertVerdict("conforms", spec, new Verdicts.Box(collection));
        }
    }
}
