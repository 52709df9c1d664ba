//! The readings of times and durations, for the readers and writers that have them as numbers.

use jiff::SignedDuration;
use jiff::civil::{self, DateTime};

use crate::{HeapBuilder, Reading, Word};

const NANOSECONDS: i128 = 1_000_000_000;

impl HeapBuilder {
    /// The instant so many nanoseconds after 1970 began in UTC. It is unknown outside the years 1 to 9999.
    pub fn instant(&mut self, nanoseconds: i128) -> Reading {
        self.time(nanoseconds, "Z")
    }

    /// As [`Self::instant`], on a clock whose zone is not known.
    pub fn instant_without_zone(&mut self, nanoseconds: i128) -> Reading {
        self.time(nanoseconds, "")
    }

    fn time(&mut self, nanoseconds: i128, zone: &str) -> Reading {
        let text = since_epoch(nanoseconds).map(|time| format!("{time}{zone}"));
        Reading::Instant(text.map_or(Word::UNKNOWN, |text| self.string(&text)))
    }

    /// A duration, which is a number of seconds.
    pub fn duration(&mut self, nanoseconds: i128) -> Reading {
        Reading::Number(self.decimal(&format!("{nanoseconds}e-9")).unwrap_or(Word::UNKNOWN))
    }
}

pub(crate) fn nanoseconds(seconds: i64, nanoseconds: i64) -> i128 {
    i128::from(seconds) * NANOSECONDS + i128::from(nanoseconds)
}

/// The time on a clock in UTC.
pub(crate) fn since_epoch(nanoseconds: i128) -> Option<DateTime> {
    let seconds = i64::try_from(nanoseconds / NANOSECONDS).ok()?;
    let duration = SignedDuration::new(seconds, (nanoseconds % NANOSECONDS) as i32);
    civil::date(1970, 1, 1).at(0, 0, 0, 0).checked_add(duration).ok().filter(|time| time.year() >= 1)
}
