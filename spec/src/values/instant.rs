//! Points in time, to the nanosecond.

use std::fmt;

use jiff::SignedDuration;
use jiff::civil::{Date, DateTime, Time};
use jiff::fmt::temporal::Pieces;

use super::Decimal;

const EPOCH: DateTime = DateTime::constant(1970, 1, 1, 0, 0, 0, 0);

/// The number of the epoch's day, if the first of March of the year -400 is day 1.
const EPOCH_DAY: i64 = 719_469 + 146_097;

/// A point in time. The zone that it was written in is forgotten: `10:00+02:00` is `08:00Z`.
///
/// The derived order puts every time without a zone first. It is for sorting, since a specification
/// may not compare the two kinds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Instant {
    pub has_zone: bool,
    /// Since the start of 1970: in UTC if it has a zone, and otherwise on its own clock.
    pub nanos: i128,
}

impl Instant {
    /// Reads ISO 8601 text. A date alone is its midnight, with no zone.
    #[inline]
    pub fn parse(text: &str) -> Option<Self> {
        Self::parse_usual(text.as_bytes()).or_else(|| Self::parse_any(text))
    }

    /// A shortcut for `2026-03-01T09:00:00.25+02:00`, where the fraction and the offset are optional and
    /// the offset may be `Z`. A state can hold millions of these.
    fn parse_usual(text: &[u8]) -> Option<Self> {
        let digit = |byte: &u8| Some(i64::from(byte.wrapping_sub(b'0'))).filter(|digit| *digit < 10);
        let pair = |bytes: &[u8], most: i64| {
            Some(digit(&bytes[0])? * 10 + digit(&bytes[1])?).filter(|it| *it <= most)
        };
        let (clock @ [_, _, _, _, b'-', _, _, b'-', _, _, b'T', _, _, b':', _, _, b':', _, _], mut rest) =
            text.split_first_chunk::<19>()?
        else {
            return None;
        };
        let (year, month, day) =
            (pair(clock, 99)? * 100 + pair(&clock[2..], 99)?, pair(&clock[5..], 12)?, pair(&clock[8..], 31)?);
        Date::new(year as i16, month as i8, day as i8).ok()?;
        // With March as the first month, the leap day is the last of its year.
        let (year, month) = if month > 2 { (year + 400, month - 3) } else { (year + 399, month + 9) };
        let days = year * 365 + year / 4 - year / 100 + year / 400 + (153 * month + 2) / 5 + day - EPOCH_DAY;
        let seconds = ((days * 24 + pair(&clock[11..], 23)?) * 60 + pair(&clock[14..], 59)?) * 60
            + pair(&clock[17..], 59)?;
        let mut nanos = 0;
        if let [b'.', fraction @ ..] = rest {
            let places =
                Some(fraction.iter().map_while(digit).count()).filter(|places| (1..=9).contains(places))?;
            nanos = (0..9).fold(0, |nanos, at| {
                nanos * 10 + if at < places { i64::from(fraction[at] - b'0') } else { 0 }
            });
            rest = &fraction[places..];
        }
        let ahead_of_utc = match rest {
            [] | [b'Z'] => 0,
            [sign @ (b'+' | b'-'), _, _, b':', _, _] => {
                (pair(&rest[1..], 23)? * 60 + pair(&rest[4..], 59)?) * if *sign == b'+' { 60 } else { -60 }
            }
            _ => return None,
        };
        let nanos = i128::from(seconds - ahead_of_utc) * 1_000_000_000 + i128::from(nanos);
        Some(Self { has_zone: !rest.is_empty(), nanos })
    }

    fn parse_any(text: &str) -> Option<Self> {
        let pieces = Pieces::parse(text).ok()?;
        let (time, offset) = (pieces.time().unwrap_or(Time::MIN), pieces.to_numeric_offset());
        // The first has a zone whose offset is not given. `jiff` would read the second, a leap second, as 59.
        if offset.is_none() && pieces.time_zone_annotation().is_some()
            || time.second() == 59 && text.contains(":60")
        {
            return None;
        }
        let on_its_clock = pieces.date().to_datetime(time).duration_since(EPOCH).as_nanos();
        let ahead_of_utc = offset.map_or(0, |offset| i128::from(offset.seconds()) * 1_000_000_000);
        Some(Self { has_zone: offset.is_some(), nanos: on_its_clock - ahead_of_utc })
    }
}

/// In ISO 8601, and in UTC if it has a zone.
impl fmt::Display for Instant {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let zone = if self.has_zone { "Z" } else { "" };
        match SignedDuration::try_from_nanos_i128(self.nanos).and_then(|since| EPOCH.checked_add(since).ok())
        {
            Some(time) => write!(f, "{time}{zone}"),
            // Past the year 9999.
            None => write!(f, "shift[{EPOCH}{zone}, {}]", Decimal::scaled(self.nanos, 9)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Instant;

    #[test]
    fn the_shortcut_agrees_with_the_general_parser() {
        let (mut rng, mut taken) = (fastrand::Rng::with_seed(1), 0);
        for _ in 0..20_000 {
            let [month, day, hour, minute, second] = [14, 33, 25, 61, 61].map(|limit| rng.u8(..limit));
            let fraction = &".1234567891"[..rng.usize(..12)];
            let zone = ["", "Z", "+02:00", "-00:30", "+23:59", "+24:60", "Z[UTC]"][rng.usize(..7)];
            let year = [rng.u16(..10_000), rng.u16(..100) * 100][rng.usize(..2)];
            let mut text =
                format!("{year:04}-{month:02}-{day:02}T{hour:02}:{minute:02}:{second:02}{fraction}{zone}")
                    .into_bytes();
            if rng.u8(..4) == 0 {
                let at = rng.usize(..text.len());
                text[at] = rng.u8(32..127);
            }
            if let Some(instant) = Instant::parse_usual(&text) {
                let text = String::from_utf8(text).unwrap();
                assert_eq!(Some(instant), Instant::parse_any(&text), "{text}");
                taken += 1;
            }
        }
        assert!(taken > 4000, "{taken}");
    }
}
