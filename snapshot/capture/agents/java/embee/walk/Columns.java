package embee.walk;

import java.io.IOException;
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.lang.reflect.Field;
import java.util.ArrayList;
import java.util.List;

/**
 * How the fields of one class lie in {@link Rows}, and the scans that compare them. A primitive is kept as its bits. Scans
 * use reflection until the class has cost enough to repay making {@link CompiledScan}s.
 */
final class Columns implements Scan {
    /** Reflection compares about this many fields in the time that it takes to compile a scan. */
    private static final long COMPILE_AFTER = 500_000;

    final Field[] all;
    final Field[] references;
    final Field[] ints;
    final Field[] longs;

    /** For each of {@link #all}, its position among those of its kind. */
    private final int[] positions;
    private Scan[] scans = {this};
    private long compared;

    Columns(Field[] all) {
        this.all = all;
        positions = new int[all.length];
        List<Field> ofReferences = new ArrayList<>();
        List<Field> ofInts = new ArrayList<>();
        List<Field> ofLongs = new ArrayList<>();
        for (int i = 0; i < all.length; i++) {
            List<Field> kind = !all[i].getType().isPrimitive() ? ofReferences : isWide(all[i]) ? ofLongs : ofInts;
            positions[i] = kind.size();
            kind.add(all[i]);
        }
        references = ofReferences.toArray(new Field[0]);
        ints = ofInts.toArray(new Field[0]);
        longs = ofLongs.toArray(new Field[0]);
    }

    /** Keeps the value of the field that has this index among all. */
    void store(Rows rows, int row, int index, Object value) {
        if (!all[index].getType().isPrimitive()) {
            rows.references[positions[index]][row] = value;
        } else if (isWide(all[index])) {
            rows.longs[positions[index]][row] = bits(value);
        } else {
            rows.ints[positions[index]][row] = (int) bits(value);
        }
    }

    /** Scans that between them compare every field, for a table with this many rows. */
    Scan[] scans(int rows, Jvm jvm) throws ReflectiveOperationException, IOException {
        if (compared < COMPILE_AFTER && (compared += (long) rows * all.length) >= COMPILE_AFTER) {
            scans = compile(jvm.scanTemplate());
        }
        return scans;
    }

    @Override
    public int nextChanged(Rows rows, int from) throws IllegalAccessException {
        int row = from;
        while (row < rows.size && !hasChanged(rows, row)) {
            row++;
        }
        return row;
    }

    boolean hasChanged(Rows rows, int row) throws IllegalAccessException {
        Object object = rows.objects[row];
        boolean hasChanged = false;
        for (int i = 0; i < references.length; i++) {
            hasChanged |= references[i].get(object) != rows.references[i][row];
        }
        for (int i = 0; i < ints.length; i++) {
            hasChanged |= (int) bits(ints[i].get(object)) != rows.ints[i][row];
        }
        for (int i = 0; i < longs.length; i++) {
            hasChanged |= bits(longs[i].get(object)) != rows.longs[i][row];
        }
        return hasChanged;
    }

    private static boolean isWide(Field field) {
        return field.getType() == long.class || field.getType() == double.class;
    }

    private static long bits(Object box) {
        if (box instanceof Double number) {
            return Double.doubleToRawLongBits(number);
        } else if (box instanceof Float number) {
            return Float.floatToRawIntBits(number);
        } else if (box instanceof Number number) {
            return number.longValue();
        }
        return box instanceof Character character ? character : (Boolean) box ? 1 : 0;
    }

    private Scan[] compile(byte[] template) throws ReflectiveOperationException {
        List<Scan> compiled = new ArrayList<>();
        for (int part = 0; part * CompiledScan.REFERENCES < references.length || part * CompiledScan.INTS < ints.length
                || part * CompiledScan.LONGS < longs.length; part++) {
            List<MethodHandle> getters = new ArrayList<>();
            addGetters(references, part, CompiledScan.REFERENCES, Object.class, getters);
            addGetters(ints, part, CompiledScan.INTS, int.class, getters);
            addGetters(longs, part, CompiledScan.LONGS, long.class, getters);
            Class<?> type = MethodHandles.lookup().defineHiddenClassWithClassData(template, getters, true).lookupClass();
            compiled.add((Scan) type.getDeclaredConstructor(int.class).newInstance(part));
        }
        return compiled.toArray(new Scan[0]);
    }

    /** Adds {@code count} getters, which are null where the fields have run out. */
    private static void addGetters(Field[] fields, int part, int count, Class<?> result, List<MethodHandle> getters)
            throws ReflectiveOperationException {
        for (int i = part * count; i < (part + 1) * count; i++) {
            getters.add(i < fields.length ? getter(fields[i], result) : null);
        }
    }

    private static MethodHandle getter(Field field, Class<?> result) throws ReflectiveOperationException {
        MethodHandles.Lookup lookup = MethodHandles.lookup();
        MethodHandle getter = lookup.unreflectGetter(field);
        if (field.getType() == double.class || field.getType() == float.class) {
            MethodType type = MethodType.methodType(result, field.getType());
            getter = MethodHandles.filterReturnValue(getter, result == long.class
                    ? lookup.findStatic(Double.class, "doubleToRawLongBits", type)
                    : lookup.findStatic(Float.class, "floatToRawIntBits", type));
        }
        return MethodHandles.explicitCastArguments(getter, MethodType.methodType(result, Object.class));
    }
}
