package embee.walk;

import java.util.Arrays;
import java.util.List;

/**
 * The fields of some objects of one class, as a table with a row for each object and an array for each field. A scan of it is
 * one loop, whose loads do not wait for each other as those of a walk along references do.
 */
final class Rows {
    private static final int LEAST_CAPACITY = 8;
    /** Fewer objects stay in the processor's cache in any order. */
    private static final int LEAST_SORTED = 1 << 10;
    private static final int SCANS_BETWEEN_SORTS = 1 << 10;
    private static final int SCANS_BEFORE_FIRST_SORT = 64;

    final Columns columns;
    final Object[][] references;
    final int[][] ints;
    final long[][] longs;
    Object[] objects = new Object[0];
    int size;

    private Row[] owners = new Row[0];
    private int scansUntilSort = SCANS_BEFORE_FIRST_SORT;

    Rows(Columns columns) {
        this.columns = columns;
        references = new Object[columns.references.length][0];
        ints = new int[columns.ints.length][0];
        longs = new long[columns.longs.length][0];
    }

    void add(Row owner) {
        if (size == objects.length) {
            resize(Math.max(LEAST_CAPACITY, 2 * size));
        }
        owner.rows = this;
        owner.row = size++;
        objects[owner.row] = owner.object;
        owners[owner.row] = owner;
    }

    /** Moves the last row into the gap. */
    void remove(Row owner) {
        int gap = owner.row;
        int last = --size;
        owners[last].row = gap;
        move(owners, last, gap);
        move(objects, last, gap);
        for (Object[] column : references) {
            move(column, last, gap);
        }
        for (int[] column : ints) {
            column[gap] = column[last];
        }
        for (long[] column : longs) {
            column[gap] = column[last];
        }
        owner.rows = null;
    }

    /** Adds each row that differs from its object to a list, perhaps more than once. */
    void scan(List<Row> changed, Jvm jvm) throws Throwable {
        if (--scansUntilSort == 0) {
            scansUntilSort = SCANS_BETWEEN_SORTS;
            if (size >= LEAST_SORTED && jvm.hasAgent()) {
                sort(jvm.addresses(objects, size));
            }
        }
        for (Scan scan : columns.scans(size, jvm)) {
            for (int row = scan.nextChanged(this, 0); row < size; row = scan.nextChanged(this, row + 1)) {
                changed.add(owners[row]);
            }
        }
    }

    /** Puts the rows in the order of their objects in memory, in which the processor can fetch them ahead. */
    private void sort(int[] addresses) {
        long[] keys = new long[size];
        for (int row = 0; row < size; row++) {
            keys[row] = (long) addresses[row] << Integer.SIZE | row;
        }
        Arrays.sort(keys);
        owners = reordered(owners, keys);
        objects = reordered(objects, keys);
        for (int i = 0; i < references.length; i++) {
            references[i] = reordered(references[i], keys);
        }
        for (int[] column : ints) {
            int[] old = column.clone();
            for (int row = 0; row < size; row++) {
                column[row] = old[(int) keys[row]];
            }
        }
        for (long[] column : longs) {
            long[] old = column.clone();
            for (int row = 0; row < size; row++) {
                column[row] = old[(int) keys[row]];
            }
        }
        for (int row = 0; row < size; row++) {
            owners[row].row = row;
        }
    }

    /** The low half of each key is an old row. */
    private static <T> T[] reordered(T[] column, long[] keys) {
        T[] reordered = column.clone();
        for (int row = 0; row < keys.length; row++) {
            reordered[row] = column[(int) keys[row]];
        }
        return reordered;
    }

    static void move(Object[] column, int from, int to) {
        column[to] = column[from];
        column[from] = null;
    }

    private void resize(int capacity) {
        objects = Arrays.copyOf(objects, capacity);
        owners = Arrays.copyOf(owners, capacity);
        for (int i = 0; i < references.length; i++) {
            references[i] = Arrays.copyOf(references[i], capacity);
        }
        for (int i = 0; i < ints.length; i++) {
            ints[i] = Arrays.copyOf(ints[i], capacity);
        }
        for (int i = 0; i < longs.length; i++) {
            longs[i] = Arrays.copyOf(longs[i], capacity);
        }
    }
}
