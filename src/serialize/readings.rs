//! The decimals, times and durations behind the forms in which well-known types serialize themselves.

use embee_heap::{HeapBuilder, Reading, Word};

use super::rust_type::RustType;

const NANOSECONDS: i128 = 1_000_000_000;

/// For a type that writes itself as this string, whose word is `plain`.
pub(super) fn of_text(builder: &mut HeapBuilder, ty: RustType, text: &str, plain: Word) -> Option<Reading> {
    Some(match (ty.package(), ty.simple_name()) {
        ("rust_decimal", "Decimal") | ("bigdecimal", "BigDecimal") | ("time", "Duration") => {
            Reading::Number(builder.decimal(text).unwrap_or(Word::UNKNOWN))
        }
        ("chrono", "DateTime" | "NaiveDateTime" | "NaiveDate")
        | ("jiff", "Timestamp" | "Zoned" | "DateTime" | "Date")
        | ("time", "Date") => Reading::Instant(plain),
        // These write `2026-03-01 09:00:00.0 +02:00:00`.
        ("time", "OffsetDateTime" | "PrimitiveDateTime") => {
            Reading::Instant(builder.string(&text.replacen(' ', "T", 1).replace(' ', "")))
        }
        _ => return None,
    })
}

/// For a type that writes itself as a tuple of integers.
pub(super) fn of_tuple(builder: &mut HeapBuilder, ty: RustType, items: &[Word]) -> Option<Reading> {
    if !["chrono", "time"].contains(&ty.package()) {
        return None;
    }
    let numbers: Vec<i128> = items.iter().map(|item| item.as_int().map(i128::from)).collect::<Option<_>>()?;
    Some(match (ty.simple_name(), &numbers[..]) {
        ("TimeDelta" | "Duration", &[seconds, part]) => builder.duration(seconds * NANOSECONDS + part),
        ("Date", &[year, day]) => builder.instant_without_zone(since_epoch(year, day, [0; 3], 0)),
        ("PrimitiveDateTime", &[year, day, h, m, s, part]) => {
            builder.instant_without_zone(since_epoch(year, day, [h, m, s], part))
        }
        ("OffsetDateTime", &[year, day, h, m, s, part, ahead_h, ahead_m, ahead_s]) => {
            builder.instant(since_epoch(year, day, [h - ahead_h, m - ahead_m, s - ahead_s], part))
        }
        _ => return None,
    })
}

/// For the two structs of the standard library.
pub(super) fn of_struct(builder: &mut HeapBuilder, name: &str, fields: &[(&str, Word)]) -> Option<Reading> {
    let (seconds, part) = match (name, fields) {
        ("Duration", &[("secs", seconds), ("nanos", part)])
        | ("SystemTime", &[("secs_since_epoch", seconds), ("nanos_since_epoch", part)]) => (seconds, part),
        _ => return None,
    };
    let total =
        builder.as_integer(seconds)?.checked_mul(NANOSECONDS)?.checked_add(builder.as_integer(part)?)?;
    Some(if name == "Duration" { builder.duration(total) } else { builder.instant(total) })
}

/// In nanoseconds. The first of January is day 1.
fn since_epoch(year: i128, day: i128, [hours, minutes, seconds]: [i128; 3], nanoseconds: i128) -> i128 {
    let days_before = |year: i128| 365 * (year - 1) + (year - 1) / 4 - (year - 1) / 100 + (year - 1) / 400;
    let days = days_before(year) - days_before(1970) + day - 1;
    (((days * 24 + hours) * 60 + minutes) * 60 + seconds) * NANOSECONDS + nanoseconds
}
