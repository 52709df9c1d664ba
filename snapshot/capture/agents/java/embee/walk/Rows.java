package embee.walk;

import java.util.Arrays;

/**
 * The fields of a shadow's objects of one class, as a table with a row for each object and an array for each field. A scan
 * of it is one loop, whose loads do not wait for each other as those of a walk along references do.
 */
final class Rows {
    private static final int LEAST_CAPACITY = 8;

    final Columns columns;
    final Object[][] references;
    final int[][] ints;
    final long[][] longs;
    Object[] objects = new Object[0];
    int size;

    private Copy[] copies = Copy.NONE;

    Rows(Columns columns) {
        this.columns = columns;
        references = new Object[columns.references.length][0];
        ints = new int[columns.ints.length][0];
        longs = new long[columns.longs.length][0];
    }

    void add(Copy copy) {
        if (size == objects.length) {
            resize(Math.max(LEAST_CAPACITY, 2 * size));
        }
        copy.rows = this;
        copy.row = size++;
        objects[copy.row] = copy.object;
        copies[copy.row] = copy;
    }

    /** Moves the last row into the gap. */
    void remove(Copy copy) {
        int gap = copy.row;
        int last = --size;
        copies[last].row = gap;
        move(copies, last, gap);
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
        copy.rows = null;
    }

    /** Has the shadow write each object whose fields are not as its row says. */
    void scan(Shadow shadow) throws Throwable {
        for (Scan scan : columns.scans(size)) {
            for (int row = scan.nextChanged(this, 0); row < size; row = scan.nextChanged(this, row + 1)) {
                shadow.enqueue(copies[row]);
            }
        }
    }

    private static void move(Object[] column, int from, int to) {
        column[to] = column[from];
        column[from] = null;
    }

    private void resize(int capacity) {
        objects = Arrays.copyOf(objects, capacity);
        copies = Arrays.copyOf(copies, capacity);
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
