package embee.walk;

import java.util.Date;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.AtomicReference;

/** A changeable object that is written as the one value that it holds, with that value. */
record Cell(Object holder, long number, Object content) {
    /** Null for any other value. */
    static Cell of(Object value) {
        Class<?> type = value.getClass();
        boolean isCell = type == AtomicInteger.class || type == AtomicLong.class || type == AtomicBoolean.class
                || type == AtomicReference.class || type == Date.class;
        return isCell ? new Cell(value, numberIn(value), contentOf(value)) : null;
    }

    boolean hasChanged() {
        return numberIn(holder) != number || contentOf(holder) != content;
    }

    private static long numberIn(Object holder) {
        if (holder instanceof AtomicInteger atomic) {
            return atomic.get();
        } else if (holder instanceof AtomicLong atomic) {
            return atomic.get();
        } else if (holder instanceof AtomicBoolean atomic) {
            return atomic.get() ? 1 : 0;
        }
        return holder instanceof Date date ? date.getTime() : 0;
    }

    private static Object contentOf(Object holder) {
        return holder instanceof AtomicReference<?> atomic ? atomic.get() : null;
    }
}
