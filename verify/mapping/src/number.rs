//! The numbers of a program, exactly and in numeric order.
//!
//! Invariant: an integer that fits `i64` is always `Small`. So the program's `2` and `2.0` are equal here,
//! and both sort before `2.5`.

use std::cmp::Ordering;
use std::fmt;

use embee_spec::Decimal;
use num_bigint::BigInt;

/// Each number has one form, so the derived equality is numeric. NaN equals itself, and sorts last.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Number {
    NegativeInfinity,
    Small(i64),
    /// A fraction, or an integer that is not small.
    Other(Box<Decimal>),
    Infinity,
    Nan,
}

impl Number {
    pub fn whole(number: i64) -> Self {
        Self::Small(number)
    }

    pub fn exact(number: Decimal) -> Self {
        let small = number.as_integer().and_then(|whole| i64::try_from(whole).ok());
        small.map_or_else(|| Self::Other(Box::new(number)), Self::Small)
    }

    pub fn non_finite(number: f64) -> Self {
        match number {
            f64::INFINITY => Self::Infinity,
            f64::NEG_INFINITY => Self::NegativeInfinity,
            _ => Self::Nan,
        }
    }

    pub fn as_integer(&self) -> Option<BigInt> {
        match self {
            Self::Small(number) => Some((*number).into()),
            Self::Other(number) => number.as_integer(),
            _ => None,
        }
    }

    pub fn as_decimal(&self) -> Option<Decimal> {
        match self {
            Self::Small(number) => Some((*number).into()),
            Self::Other(number) => Some((**number).clone()),
            _ => None,
        }
    }

    fn rank(&self) -> u8 {
        match self {
            Self::NegativeInfinity => 0,
            Self::Small(_) | Self::Other(_) => 1,
            Self::Infinity => 2,
            Self::Nan => 3,
        }
    }
}

impl Ord for Number {
    fn cmp(&self, other: &Self) -> Ordering {
        match (self, other) {
            (Self::Small(a), Self::Small(b)) => a.cmp(b),
            (Self::Other(a), Self::Other(b)) => a.cmp(b),
            _ => self.rank().cmp(&other.rank()).then_with(|| self.as_decimal().cmp(&other.as_decimal())),
        }
    }
}

impl PartialOrd for Number {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NegativeInfinity => f.write_str("-inf"),
            Self::Small(number) => number.fmt(f),
            Self::Other(number) => number.fmt(f),
            Self::Infinity => f.write_str("inf"),
            Self::Nan => f.write_str("nan"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_of_every_kind_sort_together() {
        let finite =
            ["-1e30", "-1.5", "-1", "-1e-30", "0", "0.25", "90071992547409.93", "90071992547409.94", "1e30"];
        let finite = finite.map(|text| Number::exact(Decimal::parse(text).unwrap()));
        let rising = [&[Number::NegativeInfinity][..], &finite, &[Number::Infinity]].concat();
        assert!(rising.is_sorted_by(|a, b| a < b));
        assert_eq!([rising[2].to_string(), rising[6].to_string()], ["-1.5", "0.25"]);
    }
}
