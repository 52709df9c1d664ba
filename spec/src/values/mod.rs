//! The values and operations of `embee/decimal`, `embee/time` and `embee/string`.

mod builtin;
mod decimal;
mod instant;
mod pattern;
mod search;
mod zones;

use std::fmt;

pub use builtin::{Builtin, Operand};
pub use decimal::Decimal;
pub use instant::Instant;
pub use pattern::{Pattern, PatternError};
pub use zones::{TimeEquality, TimeSource, time_equalities};

/// A constant that Alloy has no literal for: `0.25`, or `instant["2026-01-01T00:00:00Z"]`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Literal {
    Decimal(Decimal),
    Instant(Instant),
}

impl fmt::Display for Literal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Decimal(number) => number.fmt(f),
            Self::Instant(instant) => write!(f, "instant[\"{instant}\"]"),
        }
    }
}
