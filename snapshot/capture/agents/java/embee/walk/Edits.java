package embee.walk;

import java.lang.reflect.Array;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/** How one array of items becomes another: some ranges of the first give way to ranges of {@code items}. */
record Edits(Object items, List<Edit> all) {
    /** The old items from {@code from} up to {@code to} give way to the new ones from {@code start} up to {@code end}. */
    record Edit(int from, int to, int start, int end) {}

    /** Compares two arrays of one type and length, position by position. An item has {@code width} positions. */
    static Edits inPlace(Object before, Object after, int width) {
        List<Edit> all = new ArrayList<>();
        int length = Array.getLength(before);
        for (int at = mismatch(before, after, 0, length); at < length; ) {
            int from = at - at % width;
            int to = from;
            do {
                to += width;
                at = mismatch(before, after, to, length);
            } while (at < Math.min(to + width, length));
            all.add(new Edit(from, to, from, to));
        }
        return new Edits(after, all);
    }

    /** How many items are removed or added. */
    long cost() {
        long cost = 0;
        for (Edit edit : all) {
            cost += edit.to - edit.from + edit.end - edit.start;
        }
        return cost;
    }

    /** The first position, from {@code from} on, at which two arrays have different objects; their length if there is none. */
    static int mismatch(Object[] some, Object[] others, int from) {
        for (int at = from; at < some.length; at++) {
            if (some[at] != others[at]) {
                return at;
            }
        }
        return some.length;
    }

    private static int mismatch(Object before, Object after, int from, int to) {
        int offset;
        if (before instanceof Object[] objects) {
            return mismatch(objects, (Object[]) after, from);
        } else if (before instanceof int[] numbers) {
            offset = Arrays.mismatch(numbers, from, to, (int[]) after, from, to);
        } else if (before instanceof long[] numbers) {
            offset = Arrays.mismatch(numbers, from, to, (long[]) after, from, to);
        } else if (before instanceof short[] numbers) {
            offset = Arrays.mismatch(numbers, from, to, (short[]) after, from, to);
        } else if (before instanceof byte[] numbers) {
            offset = Arrays.mismatch(numbers, from, to, (byte[]) after, from, to);
        } else if (before instanceof char[] characters) {
            offset = Arrays.mismatch(characters, from, to, (char[]) after, from, to);
        } else if (before instanceof double[] numbers) {
            offset = Arrays.mismatch(numbers, from, to, (double[]) after, from, to);
        } else if (before instanceof float[] numbers) {
            offset = Arrays.mismatch(numbers, from, to, (float[]) after, from, to);
        } else {
            offset = Arrays.mismatch((boolean[]) before, from, to, (boolean[]) after, from, to);
        }
        return offset < 0 ? to : from + offset;
    }
}
