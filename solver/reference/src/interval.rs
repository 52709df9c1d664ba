//! Runs of consecutive integers, perhaps without an end.

use num_bigint::BigInt;

/// Both ends are included, and `None` is no end. Never empty.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Interval {
    pub low: Option<BigInt>,
    pub high: Option<BigInt>,
}

impl Interval {
    pub const ALL: Self = Self { low: None, high: None };

    pub fn between(low: impl Into<BigInt>, high: impl Into<BigInt>) -> Self {
        let (low, high) = (low.into(), high.into());
        debug_assert!(low <= high, "an interval is never empty");
        Self { low: Some(low), high: Some(high) }
    }

    pub fn at_least(low: impl Into<BigInt>) -> Self {
        Self { low: Some(low.into()), high: None }
    }

    pub fn point(number: BigInt) -> Self {
        Self::between(number.clone(), number)
    }

    pub fn ends(&self) -> Option<(&BigInt, &BigInt)> {
        self.low.as_ref().zip(self.high.as_ref())
    }

    pub fn as_point(&self) -> Option<&BigInt> {
        self.ends().filter(|(low, high)| low == high).map(|(low, _)| low)
    }

    pub fn contains(&self, number: &BigInt) -> bool {
        self.low.as_ref().is_none_or(|low| low <= number)
            && self.high.as_ref().is_none_or(|high| number <= high)
    }

    /// Every member is less than every member of the other.
    pub fn is_below(&self, other: &Self) -> bool {
        self.high.as_ref().zip(other.low.as_ref()).is_some_and(|(high, low)| high < low)
    }

    pub fn is_at_most(&self, other: &Self) -> bool {
        self.high.as_ref().zip(other.low.as_ref()).is_some_and(|(high, low)| high <= low)
    }

    /// The least interval that holds both.
    pub fn hull(&self, other: &Self) -> Self {
        Self {
            low: self.low.clone().min(other.low.clone()),
            high: self.high.clone().zip(other.high.clone()).map(|(a, b)| a.max(b)),
        }
    }

    pub fn negated(&self) -> Self {
        Self { low: self.high.as_ref().map(|high| -high), high: self.low.as_ref().map(|low| -low) }
    }

    pub fn plus(&self, other: &Self) -> Self {
        let add = |a: &Option<BigInt>, b: &Option<BigInt>| Some(a.as_ref()? + b.as_ref()?);
        Self { low: add(&self.low, &other.low), high: add(&self.high, &other.high) }
    }

    /// An interval that holds every product of two members.
    pub fn times(&self, other: &Self) -> Self {
        let zero = Self::point(BigInt::ZERO);
        if let (Some((a, b)), Some((c, d))) = (self.ends(), other.ends()) {
            [a * d, b * c, b * d]
                .into_iter()
                .map(Self::point)
                .fold(Self::point(a * c), |all, end| all.hull(&end))
        } else if *self == zero || *other == zero {
            zero
        } else if self.is_at_most(&zero) {
            self.negated().times(other).negated()
        } else if other.is_at_most(&zero) {
            self.times(&other.negated()).negated()
        } else if let (Some(a), Some(b)) = (&self.low, &other.low)
            && zero.is_at_most(self)
            && zero.is_at_most(other)
        {
            Self::at_least(a * b)
        } else {
            Self::ALL
        }
    }

    /// The same integers as ascending intervals that do not touch.
    pub fn merged(mut intervals: Vec<Self>) -> Vec<Self> {
        intervals.sort();
        let mut merged: Vec<Self> = Vec::new();
        for interval in intervals {
            match merged.last_mut() {
                Some(last) if !last.plus(&Self::point(1.into())).is_below(&interval) => {
                    *last = last.hull(&interval)
                }
                _ => merged.push(interval),
            }
        }
        merged
    }
}
