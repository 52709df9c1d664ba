//! How the time limit of one state is shared out.
//!
//! Verdicts stop at the deadline. Explanations and coverage come after them, and may run a moment past it,
//! so that a violation which is found late still gets a witness. Together those moments are under half a second.

use std::time::Duration;

use embee_state::Deadline;

const GRACE: Duration = Duration::from_millis(150);

/// What contracts and temporal properties get of the limit. They come after the state's own constraints, and get a
/// moment even if one of those has used up the time.
pub fn time_left(limit: Duration, spent: Duration) -> Duration {
    limit.saturating_sub(spent).max(GRACE.min(limit))
}

/// A moment after the deadline, or from now if that has passed.
pub fn with_grace(deadline: Deadline) -> Deadline {
    Deadline::after(deadline.remaining().map(|remaining| remaining.saturating_add(GRACE)))
}

/// The time at which half of what remains is used.
pub fn halfway_to(deadline: Deadline) -> Deadline {
    Deadline::after(deadline.remaining().map(|remaining| remaining / 2))
}

/// The deadline, or `limit` from now if that comes first.
pub fn at_most(deadline: Deadline, limit: Duration) -> Deadline {
    Deadline::after(Some(deadline.remaining().map_or(limit, |remaining| remaining.min(limit))))
}
