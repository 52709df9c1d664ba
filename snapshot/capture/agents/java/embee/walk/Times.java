package embee.walk;

import java.math.BigDecimal;
import java.nio.file.attribute.FileTime;
import java.time.Duration;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.OffsetDateTime;
import java.time.ZoneOffset;
import java.time.chrono.ChronoLocalDate;
import java.time.chrono.ChronoLocalDateTime;
import java.time.chrono.ChronoZonedDateTime;
import java.time.format.DateTimeFormatter;
import java.util.Calendar;
import java.util.Date;

/** Reads the JDK's dates and times as ISO 8601 text, and its durations as seconds. */
final class Times {
    private static final int LAST_YEAR = 9999;

    private Times() {}

    /** Writes a time that has no identity. Its plain reading is a tuple, milliseconds, or Java's own text. */
    static JsonWriter write(Object time, JsonWriter out) {
        if (time instanceof Duration duration) {
            out.raw("{\"number\":").raw(seconds(duration.getSeconds(), duration.getNano())).raw(",\"plain\":");
            return pair(duration.getSeconds(), duration.getNano(), out).raw('}');
        }
        instant(time, out.raw("{\"instant\":")).raw(",\"plain\":");
        if (time instanceof Instant instant) {
            pair(instant.getEpochSecond(), instant.getNano(), out);
        } else if (time instanceof Date date) {
            out.number(date.getTime());
        } else {
            out.string(time.toString());
        }
        return out.raw('}');
    }

    /** Writes the ISO text, or unknown for a time that has none, such as {@code LocalDate.MAX}. */
    static JsonWriter instant(Object time, JsonWriter out) {
        String text;
        try {
            // A subclass may give the inherited fields another meaning, and asking it would run the program's code.
            text = Jvm.isJdk(time.getClass().getModule()) ? iso(time) : null;
        } catch (RuntimeException | ReflectiveOperationException outOfRangeOrInvalid) {
            text = null;
        }
        return text == null ? out.unknown() : out.string(text);
    }

    static String seconds(long whole, long nanoseconds) {
        return BigDecimal.valueOf(whole).add(BigDecimal.valueOf(nanoseconds, 9)).stripTrailingZeros().toPlainString();
    }

    private static String iso(Object time) throws ReflectiveOperationException {
        if (time instanceof OffsetDateTime moment) {
            // ISO 8601 has no seconds in an offset, but the local mean times of old dates do.
            OffsetDateTime shown = moment.getOffset().getTotalSeconds() % 60 == 0
                    ? moment
                    : moment.withOffsetSameInstant(ZoneOffset.UTC);
            return isInRange(shown.getYear()) ? DateTimeFormatter.ISO_OFFSET_DATE_TIME.format(shown) : null;
        } else if (time instanceof ChronoLocalDate date) {
            LocalDate day = LocalDate.from(date);
            return isInRange(day.getYear()) ? day.toString() : null;
        } else if (time instanceof ChronoLocalDateTime<?> local) {
            LocalDateTime moment = LocalDateTime.from(local);
            return isInRange(moment.getYear()) ? DateTimeFormatter.ISO_LOCAL_DATE_TIME.format(moment) : null;
        } else if (time instanceof ChronoZonedDateTime<?> zoned) {
            return iso(zoned.toInstant().atOffset(zoned.getOffset()));
        } else if (time.getClass().getName().equals("java.sql.Date")) {
            // The boot class path, which holds the agent, does not see the module java.sql.
            return iso(time.getClass().getMethod("toLocalDate").invoke(time));
        }
        return iso(toInstant(time).atOffset(ZoneOffset.UTC));
    }

    private static Instant toInstant(Object time) {
        if (time instanceof Date date) {
            return date.toInstant();
        } else if (time instanceof Calendar calendar) {
            // Asking the calendar itself would make it resolve the fields that the program is still setting.
            return ((Calendar) calendar.clone()).toInstant();
        }
        return time instanceof FileTime stamp ? stamp.toInstant() : (Instant) time;
    }

    private static boolean isInRange(int year) {
        return year >= 1 && year <= LAST_YEAR;
    }

    private static JsonWriter pair(long seconds, int nanoseconds, JsonWriter out) {
        return out.raw("{\"tuple\":[").number(seconds).raw(',').number(nanoseconds).raw("]}");
    }
}
