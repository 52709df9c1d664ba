package embee.walk;

import java.lang.invoke.MethodType;
import java.lang.reflect.Field;
import java.lang.reflect.Modifier;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.util.Date;
import java.util.HashMap;
import java.util.Map;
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
    enum Kind { INTEGER, FRACTION, BOOLEAN, TEXT, ENUM, BIG_INTEGER, TIME, HOLDER }

    private static final Set<String> TEXTS = Set.of(
            "java.lang.String", "java.lang.Character", "java.lang.StringBuilder", "java.lang.StringBuffer",
            "java.util.UUID", "java.net.URI", "java.time.LocalTime", "java.time.YearMonth", "java.time.Period");
    private static final Set<String> TIMES = Set.of(
            "java.time.Instant", "java.time.Duration", "java.time.LocalDate", "java.time.LocalDateTime",
            "java.time.OffsetDateTime", "java.time.ZonedDateTime", "java.util.Date");
    private static final String GUAVA_PRESENT = "com.google.common.base.Present";
    private static final String GUAVA_ABSENT = "com.google.common.base.Absent";
    private static final Set<Class<?>> HOLDERS = Set.of(
            Optional.class, OptionalInt.class, OptionalLong.class, OptionalDouble.class,
            AtomicReference.class, AtomicBoolean.class);
    private static final Set<Class<?>> INTEGERS =
            Set.of(Integer.class, Long.class, Short.class, Byte.class, AtomicInteger.class, AtomicLong.class);

    private static final Set<Class<?>> CHANGEABLE =
            Set.of(AtomicInteger.class, AtomicLong.class, StringBuilder.class, StringBuffer.class, Date.class);

    private Scalars() {}

    /** Whether one instance can stand for different values in turn. This leaves holders out. */
    static boolean isChangeable(Class<?> type) {
        return CHANGEABLE.contains(type);
    }

    /** Whether an instance holds the same thing for good. */
    static boolean isFixedHolder(Class<?> type) {
        String name = Names.unshaded(type.getName());
        return name.startsWith("java.util.Optional") || name.equals(GUAVA_PRESENT) || name.equals(GUAVA_ABSENT);
    }

    /** Null for a class of objects. */
    static Kind kind(Class<?> type) {
        if (Enum.class.isAssignableFrom(type)) {
            return Kind.ENUM;
        } else if (INTEGERS.contains(type)) {
            return Kind.INTEGER;
        } else if (TEXTS.contains(type.getName())) {
            return Kind.TEXT;
        } else if (TIMES.contains(type.getName())) {
            return Kind.TIME;
        } else if (HOLDERS.contains(type) || Proxies.isProxy(type)) {
            return Kind.HOLDER;
        }
        return switch (Names.unshaded(type.getName())) {
            case "java.lang.Boolean" -> Kind.BOOLEAN;
            case "java.lang.Double", "java.lang.Float", "java.math.BigDecimal" -> Kind.FRACTION;
            case "java.math.BigInteger" -> Kind.BIG_INTEGER;
            case GUAVA_PRESENT, GUAVA_ABSENT -> Kind.HOLDER;
            default -> null;
        };
    }

    /** For the class of an enum constant that has a body, the enum. Any other class is its own. */
    static Class<?> namedClass(Class<?> type) {
        return type.getSuperclass() != null && type.getSuperclass().isEnum() ? type.getSuperclass() : type;
    }

    /**
     * The field that gives each constant of an enum its value: one named {@code value} or {@code code}, or the only field
     * if that is a number. A lone string under another name is more often a label, so the constant's name stays its text.
     */
    static Field enumValue(Class<?> constantClass, Jvm jvm) {
        Class<?> type = namedClass(constantClass);
        Map<String, Field> fields = new HashMap<>();
        try {
            for (Field field : Jvm.isJdk(type.getModule()) ? new Field[0] : type.getDeclaredFields()) {
                if (!Modifier.isStatic(field.getModifiers())) {
                    fields.put(field.getName(), field);
                }
            }
        } catch (LinkageError missingClass) {
            return null;
        }
        Field named = fields.getOrDefault("value", fields.get("code"));
        Field field = named == null && fields.size() == 1 ? fields.values().iterator().next() : named;
        if (field == null || !Modifier.isFinal(field.getModifiers())) {
            return null;
        }
        Kind kind = kind(MethodType.methodType(field.getType()).wrap().returnType());
        boolean fits = kind == Kind.INTEGER || kind == Kind.FRACTION || kind == Kind.TEXT && field == named;
        return fits ? jvm.accessible(field) : null;
    }

    /** What a holder holds: null if it is empty, and {@link Content#UNKNOWN} if that is not loaded. */
    static Object content(Object holder, Jvm jvm) throws ReflectiveOperationException {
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
        } else if (holder instanceof AtomicBoolean flag) {
            return flag.get();
        }
        return switch (Names.unshaded(holder.getClass().getName())) {
            case GUAVA_PRESENT -> jvm.read(holder.getClass(), holder, "reference");
            case GUAVA_ABSENT -> null;
            default -> Proxies.target(holder, jvm);
        };
    }

    /** {@code enumValue} is what {@link #enumValue} gave, if the value is an enum constant. */
    static JsonWriter write(Kind kind, Object value, Field enumValue, JsonWriter out) throws IllegalAccessException {
        return switch (kind) {
            case INTEGER -> out.number(((Number) value).longValue());
            case FRACTION -> value instanceof BigDecimal ? out.raw(value.toString()) : Floats.write((Number) value, out);
            case BOOLEAN -> out.raw(value.toString());
            case TEXT -> out.string(value.toString());
            case ENUM -> startConstant((Enum<?>) value, enumValue, out).raw('}');
            case BIG_INTEGER -> ((BigInteger) value).bitLength() < Long.SIZE
                    ? out.raw(value.toString())
                    : out.raw("{\"int\":").string(value.toString()).raw('}');
            case TIME -> Times.write(value, out);
            case HOLDER -> throw new IllegalArgumentException("a holder is written as its content");
        };
    }

    /** Writes all but the closing brace. */
    static JsonWriter startConstant(Enum<?> constant, Field enumValue, JsonWriter out) throws IllegalAccessException {
        Object stored = enumValue == null ? null : enumValue.get(constant);
        String type = constant.getClass().getName();
        boolean countsFromOne = type.equals("java.time.Month") || type.equals("java.time.DayOfWeek");
        Object value = countsFromOne ? Integer.valueOf(constant.ordinal() + 1) : stored;
        Kind kind = value == null ? null : kind(value.getClass());
        out.raw("{\"enum\":").string(constant.name());
        boolean isNotFinite = (value instanceof Double || value instanceof Float) && !Double.isFinite(((Number) value).doubleValue());
        return kind == null || isNotFinite ? out : write(kind, value, null, out.raw(",\"value\":"));
    }
}
