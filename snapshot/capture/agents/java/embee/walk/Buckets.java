package embee.walk;

import java.lang.reflect.Field;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;

/**
 * A copy of the table and the nodes of a large {@code HashMap} or {@code HashSet}. Iterating one costs a wrong guess of the
 * processor at most buckets. Comparing its table and its nodes in flat loops does not, and shows which buckets to read again.
 *
 * <p>The items of the collection's copy are always those of the chains here, bucket by bucket. So if the first three buckets
 * have five nodes, a change to the fourth is an edit at item five.
 */
final class Buckets {
    private static final int LEAST_SIZE = 256;
    /** The nodes are counted for each block of this many buckets, which makes a bucket's position quick to find. */
    private static final int BLOCK = 64;

    /** The fields of the JDK that this reads. */
    static final class Layout {
        final Jvm jvm;
        final Field map;
        final Field table;
        final Field[] ofNode;
        final Columns columns;

        Layout(Jvm jvm) throws ReflectiveOperationException {
            this.jvm = jvm;
            map = jvm.accessible(HashSet.class.getDeclaredField("map"));
            table = jvm.accessible(HashMap.class.getDeclaredField("table"));
            Class<?> node = table.getType().getComponentType();
            ofNode = new Field[] {node.getDeclaredField("key"), node.getDeclaredField("value"), node.getDeclaredField("next")};
            for (Field field : ofNode) {
                jvm.accessible(field);
            }
            columns = new Columns(ofNode);
        }
    }

    private static final class Node extends Row {
        final int bucket;
        /** Another node of the bucket, or null. */
        final Node other;

        Node(Object node, int bucket, Node other) {
            super(node);
            this.bucket = bucket;
            this.other = other;
        }
    }

    private final Layout layout;
    private final Object collection;
    private final Object[] table;
    private final Object[] heads;
    private final Node[] chains;
    private final int[] blockSizes;
    private final Rows rows;
    private final int width;
    private final List<Row> changedNodes = new ArrayList<>();
    private final BitSet changed = new BitSet();
    /** The items of the bucket that was read last. */
    private final List<Object> items = new ArrayList<>();

    private Buckets(Layout layout, Object collection, Object[] table) {
        this.layout = layout;
        this.collection = collection;
        this.table = table;
        heads = new Object[table.length];
        chains = new Node[table.length];
        blockSizes = new int[table.length / BLOCK + 1];
        rows = new Rows(layout.columns);
        width = collection instanceof HashMap ? 2 : 1;
    }

    static boolean suits(Object collection) {
        Class<?> type = collection.getClass();
        return type == HashMap.class ? ((HashMap<?, ?>) collection).size() >= LEAST_SIZE
                : type == HashSet.class && ((HashSet<?>) collection).size() >= LEAST_SIZE;
    }

    /** Null unless the collection's buckets hold just these items. */
    static Buckets of(Layout layout, Object collection, Object[] expected) throws IllegalAccessException {
        Object[] table = tableOf(layout, collection);
        Buckets buckets = table == null ? null : new Buckets(layout, collection, table);
        int at = 0;
        for (int bucket = 0; buckets != null && bucket < table.length; bucket++) {
            buckets.read(bucket, expected.length);
            for (Object item : buckets.items) {
                if (at == expected.length || expected[at++] != item) {
                    return null;
                }
            }
        }
        return at == expected.length ? buckets : null;
    }

    /** Null if iterating would not go through a table. */
    private static Object[] tableOf(Layout layout, Object collection) throws IllegalAccessException {
        Object map = collection instanceof HashMap ? collection : layout.map.get(collection);
        boolean isPlain = map != null && map.getClass() == HashMap.class && ((HashMap<?, ?>) map).size() > 0;
        return isPlain ? (Object[]) layout.table.get(map) : null;
    }

    /** Whether the collection still uses the table that this is a copy of. */
    boolean isOfTable() throws IllegalAccessException {
        return tableOf(layout, collection) == table;
    }

    /** Brings this up to date, and tells a differ of each bucket that changed. Throws if a chain does not end. */
    void compare(Differ differ) throws Throwable {
        findChanged();
        int block = 0;
        int beforeBlock = 0;
        int growth = 0;
        for (int bucket = changed.nextSetBit(0); bucket >= 0; bucket = changed.nextSetBit(bucket + 1)) {
            for (; block < bucket / BLOCK; block++) {
                beforeBlock += blockSizes[block];
            }
            // The buckets before this one have their new sizes, and the differ wants the old position.
            int position = beforeBlock - growth;
            for (int earlier = block * BLOCK; earlier < bucket; earlier++) {
                position += length(earlier);
            }
            int oldLength = length(bucket);
            read(bucket, rows.size + table.length);
            growth += length(bucket) - oldLength;
            differ.splice(position * width, (position + oldLength) * width, items.toArray());
        }
        changed.clear();
    }

    private void findChanged() throws Throwable {
        for (int at = Edits.mismatch(table, heads, 0); at < table.length; at = Edits.mismatch(table, heads, at + 1)) {
            changed.set(at);
        }
        rows.scan(changedNodes, layout.jvm);
        for (Row node : changedNodes) {
            changed.set(((Node) node).bucket);
        }
        changedNodes.clear();
    }

    private int length(int bucket) {
        int length = 0;
        for (Node node = chains[bucket]; node != null; node = node.other) {
            length++;
        }
        return length;
    }

    /** Copies a bucket's chain in place of the old copy, and leaves its items in {@link #items}. */
    private void read(int bucket, int mostNodes) throws IllegalAccessException {
        for (; chains[bucket] != null; chains[bucket] = chains[bucket].other) {
            rows.remove(chains[bucket]);
            blockSizes[bucket / BLOCK]--;
        }
        items.clear();
        heads[bucket] = table[bucket];
        for (Object next = heads[bucket]; next != null; ) {
            if (items.size() > mostNodes * width) {
                throw new IllegalStateException("the bucket may not end");
            }
            Node node = new Node(next, bucket, chains[bucket]);
            chains[bucket] = node;
            blockSizes[bucket / BLOCK]++;
            rows.add(node);
            for (int field = 0; field < layout.ofNode.length; field++) {
                // The last field is the next node.
                next = layout.ofNode[field].get(node.object);
                layout.columns.store(rows, node.row, field, next);
                if (field < width) {
                    items.add(next);
                }
            }
        }
    }
}
