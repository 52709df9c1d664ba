//! Points in time, to the nanosecond.

use std::fmt;

use jiff::SignedDuration;
use jiff::civil::{DateTime, Time};
use jiff::fmt::temporal::Pieces;

use super::Decimal;

const EPOCH: DateTime = DateTime::constant(1970, 1, 1, 0, 0, 0, 0);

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
    pub fn parse(text: &str) -> Option<Self> {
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
