package embee.walk;

import java.math.BigDecimal;
import java.math.BigInteger;
import java.time.Duration;
import java.time.Instant;
import java.util.Date;
import java.util.Optional;
import java.util.OptionalDouble;
import java.util.OptionalInt;
import java.util.OptionalLong;
import java.util.Set;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.AtomicReference;

/** The classes whose instances are values, with no identity. A subclass could run the program's code, and is none. */
final class Scalars {
    enum Kind { INTEGER, FRACTION, BOOLEAN, TEXT, ENUM, BIG_INTEGER, TIME, DATE, HOLDER }

    private static final Set<String> TEXTS = Set.of(
            "java.lang.String", "java.lang.Character", "java.lang.StringBuilder", "java.lang.StringBuffer",
            "java.util.UUID", "java.net.URI", "java.time.LocalDate", "java.time.LocalTime", "java.time.LocalDateTime",
            "java.time.OffsetDateTime", "java.time.ZonedDateTime", "java.time.YearMonth", "java.time.Period");
    private static final Set<Class<?>> HOLDERS = Set.of(
            Optional.class, OptionalInt.class, OptionalLong.class, OptionalDouble.class,
            AtomicReference.class, AtomicBoolean.class);
    private static final Set<Class<?>> INTEGERS =
            Set.of(Integer.class, Long.class, Short.class, Byte.class, AtomicInteger.class, AtomicLong.class);

    private Scalars() {}

    /** Null for a class of objects. */
    static Kind kind(Class<?> type) {
        if (Enum.class.isAssignableFrom(type)) {
            return Kind.ENUM;
        } else if (INTEGERS.contains(type)) {
            return Kind.INTEGER;
        } else if (TEXTS.contains(type.getName())) {
            return Kind.TEXT;
        } else if (HOLDERS.contains(type)) {
            return Kind.HOLDER;
        }
        return switch (type.getName()) {
            case "java.lang.Boolean" -> Kind.BOOLEAN;
            case "java.lang.Double", "java.lang.Float", "java.math.BigDecimal" -> Kind.FRACTION;
            case "java.math.BigInteger" -> Kind.BIG_INTEGER;
            case "java.time.Instant", "java.time.Duration" -> Kind.TIME;
            case "java.util.Date" -> Kind.DATE;
            default -> null;
        };
    }

    /** What a holder holds; null if it is empty. */
    static Object content(Object holder) {
        if (holder instanceof Optional<?> optional) {
            return optional.orElse(null);
        } else if (holder instanceof AtomicReference<?> reference) {
            return reference.get();
        } else if (holder instanceof OptionalInt optional) {
            return optional.isPresent() ? optional.getAsInt() : null;
        } else if (holder instanceof OptionalLong optional) {
            return optional.isPresent() ? optional.getAsLong() : null;
        } else if (holder instanceof OptionalDouble optional) {
            return optional.isPresent() ? optional.getAsDouble() : null;
        }
        return ((AtomicBoolean) holder).get();
    }

    static JsonWriter write(Kind kind, Object value, JsonWriter out) {
        return switch (kind) {
            case INTEGER -> out.number(((Number) value).longValue());
            case FRACTION -> fraction((Number) value, out);
            case BOOLEAN -> out.raw(value.toString());
            case TEXT -> out.string(value.toString());
            case ENUM -> out.raw("{\"enum\":").string(((Enum<?>) value).name()).raw('}');
            case BIG_INTEGER -> ((BigInteger) value).bitLength() < Long.SIZE
                    ? out.raw(value.toString())
                    : out.raw("{\"int\":").string(value.toString()).raw('}');
            case TIME -> value instanceof Instant instant
                    ? pair(instant.getEpochSecond(), instant.getNano(), out)
                    : pair(((Duration) value).getSeconds(), ((Duration) value).getNano(), out);
            case DATE -> out.number(((Date) value).getTime());
            case HOLDER -> throw new IllegalArgumentException("a holder is written as its content");
        };
    }

    private static JsonWriter fraction(Number value, JsonWriter out) {
        if (value instanceof BigDecimal) {
            return out.raw(value.toString());
        }
        double number = value.doubleValue();
        if (!Double.isFinite(number)) {
            return out.raw("{\"float\":").string(Double.isNaN(number) ? "nan" : number > 0 ? "inf" : "-inf").raw('}');
        }
        return out.raw(value.toString());
    }

    private static JsonWriter pair(long seconds, int nanoseconds, JsonWriter out) {
        return out.raw("{\"tuple\":[").number(seconds).raw(',').number(nanoseconds).raw("]}");
    }
}
