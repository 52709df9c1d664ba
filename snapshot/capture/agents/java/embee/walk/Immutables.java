package embee.walk;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Set;

/**
 * What is inside the values that a shadow's records have in place: strings, boxes, times, enum constants. They are meant to be
 * immutable, so a record compares them by identity, but reflection can write into them. That is so rare that any difference
 * here ends the whole shadow.
 */
final class Immutables {
    /** So many values that no record has any more are always tolerated. */
    private static final int SLACK = 512;

    /** A value that is neither an {@code Integer} nor a string, with what {@link #inside} gave for it. */
    private record Other(Object value, Shape shape, long inside) {}

    private final Walker walker;
    private final Set<Object> known = Collections.newSetFromMap(new IdentityHashMap<>());
    // The two commonest kinds have loops of their own.
    private Integer[] integers = new Integer[0];
    private int[] numbers = new int[0];
    private int integerCount;
    /** Each string is followed by a copy that has characters of its own. */
    private String[] strings = new String[0];
    private int stringCount;
    private final List<Other> others = new ArrayList<>();
    private final JsonWriter text = new JsonWriter();
    private int sizeAtFirstScan = -1;

    Immutables(Walker walker) {
        this.walker = walker;
    }

    /** Passes over null, objects, and the values that are known to change, since those are compared in other ways. */
    void add(Object value) throws ReflectiveOperationException {
        Shape shape = value == null ? null : walker.shape(value.getClass());
        if (shape == null || !shape.isImmutable || !known.add(value)) {
            return;
        } else if (value instanceof Integer integer) {
            if (integerCount == integers.length) {
                integers = Arrays.copyOf(integers, 2 * integerCount + 8);
                numbers = Arrays.copyOf(numbers, integers.length);
            }
            integers[integerCount] = integer;
            numbers[integerCount++] = integer;
        } else if (value instanceof String string) {
            strings = stringCount < strings.length ? strings : Arrays.copyOf(strings, 2 * stringCount + 8);
            strings[stringCount++] = string;
            strings[stringCount++] = new String(string.toCharArray());
        } else {
            others.add(new Other(value, shape, inside(value, shape)));
            if (shape.scalar == Scalars.Kind.HOLDER) {
                add(Scalars.content(value, walker.jvm));
            }
        }
    }

    void addAll(Object[] values, int from, int to) throws ReflectiveOperationException {
        for (int i = from; i < to; i++) {
            add(values[i]);
        }
    }

    /** A number that stays the same for as long as a value is written alike. */
    private long inside(Object value, Shape shape) throws ReflectiveOperationException {
        if (shape.scalar == null) {
            return Readings.write(shape.reading, value, text.clear().startDigest()).endDigest();
        }
        return switch (shape.scalar) {
            case ENUM -> Scalars.write(shape.scalar, value, shape.enumValue, text.clear().startDigest()).endDigest();
            // The content may be the program's, whose own methods must not run.
            case HOLDER -> identity(Scalars.content(value, walker.jvm));
            default -> value instanceof Long number ? number.longValue()
                    : value instanceof Double number ? Double.doubleToRawLongBits(number) : value.hashCode();
        };
    }

    /** A holder of a primitive gives a new box each time. */
    private static long identity(Object content) {
        boolean isBox = content instanceof Integer || content instanceof Long || content instanceof Double;
        return isBox ? content.hashCode() : System.identityHashCode(content);
    }

    boolean hasChanged() throws ReflectiveOperationException {
        sizeAtFirstScan = sizeAtFirstScan < 0 ? known.size() : sizeAtFirstScan;
        int differences = 0;
        for (int i = 0; i < integerCount; i++) {
            differences |= integers[i] ^ numbers[i];
        }
        for (int i = 0; i < stringCount; i += 2) {
            differences |= strings[i].equals(strings[i + 1]) ? 0 : 1;
        }
        for (Other other : others) {
            differences |= inside(other.value, other.shape) == other.inside ? 0 : 1;
        }
        return differences != 0;
    }

    /** Whether so many values have been added that a fresh copy, without those that have gone, is due. */
    boolean isBloated() {
        return sizeAtFirstScan >= 0 && known.size() > sizeAtFirstScan + sizeAtFirstScan / 2 + SLACK;
    }
}
