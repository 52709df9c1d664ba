package embee.walk;

import java.io.File;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.URL;
import java.nio.charset.Charset;
import java.nio.file.Path;
import java.time.Instant;
import java.time.OffsetTime;
import java.time.Year;
import java.time.ZoneId;
import java.time.chrono.ChronoLocalDate;
import java.time.chrono.ChronoLocalDateTime;
import java.time.chrono.ChronoZonedDateTime;
import java.util.Calendar;
import java.util.Date;
import java.util.Locale;
import java.util.Set;

/**
 * The objects that also read as a value: a {@code Path} as text, a {@code Calendar} as an instant. A reference to one is
 * written with both readings, as in <code>{"text": "/a/b", "plain": {"ref": 7}}</code>.
 */
final class Readings {
    enum Kind { INSTANT, NUMBER, TEXT, ADDRESS }

    private static final long NANOSECONDS = 1_000_000_000;
    private static final Set<String> NUMBERS = Set.of(
            "java.time.Year", "java.time.OffsetTime", "java.util.concurrent.atomic.LongAdder",
            "java.util.concurrent.atomic.DoubleAdder", "com.google.common.primitives.UnsignedInteger",
            "com.google.common.primitives.UnsignedLong", "com.google.common.util.concurrent.AtomicDouble");
    private static final Set<String> TEXTS = Set.of(
            "java.net.URL", "java.sql.Time", "java.time.MonthDay", "java.time.ZoneOffset", "java.time.ZoneRegion",
            "java.util.Currency", "java.util.Locale");

    private Readings() {}

    /** Null for a class whose instances are only objects. */
    static Kind kind(Class<?> type) {
        String name = Names.unshaded(type.getName());
        boolean isJdk = Jvm.isJdk(type.getModule());
        if (NUMBERS.contains(name)) {
            return Kind.NUMBER;
        } else if (TEXTS.contains(name) || isJdk && isOneOf(type, Path.class, File.class, Charset.class)) {
            return Kind.TEXT;
        } else if (isJdk && isOneOf(type, InetAddress.class, InetSocketAddress.class)) {
            return Kind.ADDRESS;
        }
        boolean isTime = isOneOf(type, Date.class, Calendar.class) || name.equals("java.nio.file.attribute.FileTime")
                || isJdk && isOneOf(type, ChronoLocalDate.class, ChronoLocalDateTime.class, ChronoZonedDateTime.class);
        return isTime ? Kind.INSTANT : null;
    }

    /** Whether the reading of an instance can change. */
    static boolean isChangeable(Class<?> type) {
        return isOneOf(type, Date.class, Calendar.class, Number.class);
    }

    /** Writes the reading as a key and its value. */
    static JsonWriter write(Kind kind, Object object, JsonWriter out) {
        return switch (kind) {
            case INSTANT -> Times.instant(object, out.raw("\"instant\":"));
            case NUMBER -> number(object, out.raw("\"number\":"));
            case TEXT, ADDRESS -> out.raw("\"text\":").string(text(object));
        };
    }

    private static boolean isOneOf(Class<?> type, Class<?>... bases) {
        for (Class<?> base : bases) {
            if (base.isAssignableFrom(type)) {
                return true;
            }
        }
        return false;
    }

    private static JsonWriter number(Object object, JsonWriter out) {
        if (object instanceof Year year) {
            return out.number(year.getValue());
        } else if (object instanceof OffsetTime time) {
            // Seconds since midnight in UTC are what Java itself orders these by.
            long local = time.toLocalTime().toNanoOfDay();
            return out.raw(Times.seconds(local / NANOSECONDS - time.getOffset().getTotalSeconds(), local % NANOSECONDS));
        } else if (object.getClass().getName().contains("Double")) {
            double number = ((Number) object).doubleValue();
            return Double.isFinite(number) ? Floats.write(number, out) : out.unknown();
        }
        return out.raw(object.toString());
    }

    private static String text(Object object) {
        if (object instanceof InetAddress address) {
            return address.getHostAddress();
        } else if (object instanceof InetSocketAddress socket) {
            String host = socket.isUnresolved() ? socket.getHostString() : text(socket.getAddress());
            return (host.contains(":") ? "[" + host + "]" : host) + ":" + socket.getPort();
        } else if (object instanceof URL url) {
            // Its toString would ask the protocol's handler, which may be the program's.
            String authority = url.getAuthority() == null || url.getAuthority().isEmpty() ? "" : "//" + url.getAuthority();
            return url.getProtocol() + ":" + authority + url.getFile() + (url.getRef() == null ? "" : "#" + url.getRef());
        } else if (object instanceof Locale locale) {
            return locale.toLanguageTag();
        } else if (object instanceof Date sqlTime) {
            // Its toString would drop the milliseconds.
            return Instant.ofEpochMilli(sqlTime.getTime()).atZone(ZoneId.systemDefault()).toLocalTime().toString();
        }
        return object.toString();
    }
}
