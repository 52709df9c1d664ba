package embee.walk;

import java.lang.constant.ConstantDescs;
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;

/**
 * A template, which {@link Columns} loads anew for each class that is scanned much. The getters of each such copy are
 * constants, so the JIT compiler turns its loop into plain loads and drops the tests of those that are null. That is why
 * they are written out one by one. A class with more fields than fit is scanned in several parts.
 */
final class CompiledScan implements Scan {
    static final int REFERENCES = 6;
    static final int INTS = 4;
    static final int LONGS = 2;

    private static final MethodHandle R0 = getter(0);
    private static final MethodHandle R1 = getter(1);
    private static final MethodHandle R2 = getter(2);
    private static final MethodHandle R3 = getter(3);
    private static final MethodHandle R4 = getter(4);
    private static final MethodHandle R5 = getter(5);
    private static final MethodHandle I0 = getter(6);
    private static final MethodHandle I1 = getter(7);
    private static final MethodHandle I2 = getter(8);
    private static final MethodHandle I3 = getter(9);
    private static final MethodHandle L0 = getter(10);
    private static final MethodHandle L1 = getter(11);

    private final int part;

    CompiledScan(int part) {
        this.part = part;
    }

    private static MethodHandle getter(int index) {
        try {
            return MethodHandles.classDataAt(MethodHandles.lookup(), ConstantDescs.DEFAULT_NAME, MethodHandle.class, index);
        } catch (IllegalAccessException cause) {
            throw new IllegalStateException(cause);
        }
    }

    @Override
    public int nextChanged(Rows rows, int from) throws Throwable {
        Object[] r0 = R0 == null ? null : rows.references[part * REFERENCES];
        Object[] r1 = R1 == null ? null : rows.references[part * REFERENCES + 1];
        Object[] r2 = R2 == null ? null : rows.references[part * REFERENCES + 2];
        Object[] r3 = R3 == null ? null : rows.references[part * REFERENCES + 3];
        Object[] r4 = R4 == null ? null : rows.references[part * REFERENCES + 4];
        Object[] r5 = R5 == null ? null : rows.references[part * REFERENCES + 5];
        int[] i0 = I0 == null ? null : rows.ints[part * INTS];
        int[] i1 = I1 == null ? null : rows.ints[part * INTS + 1];
        int[] i2 = I2 == null ? null : rows.ints[part * INTS + 2];
        int[] i3 = I3 == null ? null : rows.ints[part * INTS + 3];
        long[] l0 = L0 == null ? null : rows.longs[part * LONGS];
        long[] l1 = L1 == null ? null : rows.longs[part * LONGS + 1];
        Object[] objects = rows.objects;
        int size = rows.size;
        for (int row = from; row < size; row++) {
            Object object = objects[row];
            if (R0 != null && R0.invokeExact(object) != r0[row]
                    || R1 != null && R1.invokeExact(object) != r1[row]
                    || R2 != null && R2.invokeExact(object) != r2[row]
                    || R3 != null && R3.invokeExact(object) != r3[row]
                    || R4 != null && R4.invokeExact(object) != r4[row]
                    || R5 != null && R5.invokeExact(object) != r5[row]
                    || I0 != null && (int) I0.invokeExact(object) != i0[row]
                    || I1 != null && (int) I1.invokeExact(object) != i1[row]
                    || I2 != null && (int) I2.invokeExact(object) != i2[row]
                    || I3 != null && (int) I3.invokeExact(object) != i3[row]
                    || L0 != null && (long) L0.invokeExact(object) != l0[row]
                    || L1 != null && (long) L1.invokeExact(object) != l1[row]) {
                return row;
            }
        }
        return size;
    }
}
