//! The time at which an evaluation gives up.

use std::cmp::Ordering;
use std::time::{Duration, Instant};

use crate::Stop;

/// A sort reads the clock once for this many items.
const SORTED_AT_ONCE: usize = 1 << 16;

#[derive(Clone, Copy, Debug, Default)]
pub struct Deadline(Option<Instant>);

impl Deadline {
    pub const NONE: Self = Self(None);

    pub fn after(limit: Option<Duration>) -> Self {
        Self(limit.and_then(|limit| Instant::now().checked_add(limit)))
    }

    pub fn remaining(self) -> Option<Duration> {
        self.0.map(|end| end.saturating_duration_since(Instant::now()))
    }

    /// Reads the clock, so hot loops call it only now and then.
    pub fn check(self) -> Result<(), Stop> {
        if self.remaining() == Some(Duration::ZERO) { Err(Stop::Timeout) } else { Ok(()) }
    }

    /// An unstable sort that stops at the deadline, and then leaves `items` with any contents.
    ///
    /// The standard sort cannot be interrupted, so it is given short pieces, which are then merged.
    pub fn sort_by<T: Copy>(
        self,
        items: &mut [T],
        compare: &impl Fn(&T, &T) -> Ordering,
    ) -> Result<(), Stop> {
        if self.0.is_none() || items.len() <= SORTED_AT_ONCE {
            items.sort_unstable_by(compare);
            return Ok(());
        }
        let middle = items.len() / 2;
        self.check()?;
        self.sort_by(&mut items[..middle], compare)?;
        self.sort_by(&mut items[middle..], compare)?;
        if compare(&items[middle - 1], &items[middle]).is_le() {
            return Ok(());
        }
        let front = items[..middle].to_vec();
        let (mut in_front, mut in_back) = (0, middle);
        for at in 0..items.len() {
            let Some(first) = front.get(in_front) else { break };
            if at % SORTED_AT_ONCE == 0 {
                self.check()?;
            }
            if items.get(in_back).is_some_and(|second| compare(second, first).is_lt()) {
                items[at] = items[in_back];
                in_back += 1;
            } else {
                items[at] = *first;
                in_front += 1;
            }
        }
        Ok(())
    }
}
