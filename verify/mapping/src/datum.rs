//! Program values apart from their heap, in their natural order.

use std::borrow::Cow;
use std::fmt;
use std::hash::{DefaultHasher, Hash, Hasher};

use embee_spec::SigId;
use num_bigint::{BigInt, Sign};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Datum<'a> {
    Null,
    Bool(bool),
    Number(Number),
    /// A string, or the name of an enum value.
    Text(Cow<'a, str>),
    Tuple(Vec<Datum<'a>>),
    Constant(SigId),
    /// An object, by its id, whose bytes keep the enum small.
    Numbered([u8; 16]),
    Named(Cow<'a, str>),
    /// A container with no id, by its place in the heap.
    Inline(embee_heap::Word),
    /// Stands for a larger datum, so that a long chain of them takes no more room than its links.
    Digest([u8; 16]),
    Invalid(Cow<'a, str>),
    Unknown,
}

impl Datum<'_> {
    pub fn into_owned(self) -> Datum<'static> {
        let own = |text: Cow<'_, str>| Cow::Owned(text.into_owned());
        match self {
            Self::Null => Datum::Null,
            Self::Bool(value) => Datum::Bool(value),
            Self::Number(number) => Datum::Number(number),
            Self::Text(text) => Datum::Text(own(text)),
            Self::Tuple(items) => Datum::Tuple(items.into_iter().map(Datum::into_owned).collect()),
            Self::Constant(sig) => Datum::Constant(sig),
            Self::Numbered(id) => Datum::Numbered(id),
            Self::Named(id) => Datum::Named(own(id)),
            Self::Inline(word) => Datum::Inline(word),
            Self::Digest(digest) => Datum::Digest(digest),
            Self::Invalid(address) => Datum::Invalid(own(address)),
            Self::Unknown => Datum::Unknown,
        }
    }

    /// A hash of 128 bits, which is the same for equal data of any heap.
    pub fn digest(&self) -> Datum<'static> {
        let half = |which: u8| {
            let mut hasher = DefaultHasher::new();
            (which, self).hash(&mut hasher);
            u128::from(hasher.finish())
        };
        Datum::Digest((half(0) << 64 | half(1)).to_be_bytes())
    }

    /// Whether the test holds of it or, in a compound value, of any of its parts.
    pub fn any(&self, test: &impl Fn(&Self) -> bool) -> bool {
        match self {
            Self::Tuple(items) => items.iter().any(|item| item.any(test)),
            _ => test(self),
        }
    }

    /// Whether its place in the derived order means something.
    pub fn is_natural(&self) -> bool {
        match self {
            Self::Null | Self::Bool(_) | Self::Number(_) | Self::Text(_) => true,
            Self::Tuple(items) => items.iter().all(Self::is_natural),
            _ => false,
        }
    }

    pub fn has_text(&self) -> bool {
        self.any(&|part| matches!(part, Self::Text(_)))
    }

    pub fn is_unknown(&self) -> bool {
        self.any(&|part| *part == Self::Unknown)
    }
}

impl fmt::Display for Datum<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Null => f.write_str("null"),
            Self::Bool(value) => value.fmt(f),
            Self::Number(number) => number.fmt(f),
            Self::Text(text) => write!(f, "{text:?}"),
            Self::Tuple(items) => {
                let items: Vec<_> = items.iter().map(Self::to_string).collect();
                write!(f, "({})", items.join(","))
            }
            Self::Constant(sig) => write!(f, "constant{}", sig.0),
            Self::Numbered(id) => write!(f, "#{}", i128::from_be_bytes(*id)),
            Self::Named(id) => write!(f, "#{id}"),
            Self::Inline(word) => f.write_str(&format!("{word:?}").replace(['(', ')'], "").to_lowercase()),
            Self::Digest(digest) => write!(f, "{:032x}", u128::from_be_bytes(*digest)),
            Self::Invalid(address) => write!(f, "the invalid pointer {address}"),
            Self::Unknown => f.write_str("a value that was not captured"),
        }
    }
}

/// The variants stand in numeric order, so that the derived order is exact.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Number {
    NegativeInfinity,
    HugeNegative(Box<BigInt>),
    /// `fraction` is 0 for a whole number, and otherwise the float's bits, arranged to rise with it.
    Finite {
        floor: i64,
        fraction: u64,
    },
    HugePositive(Box<BigInt>),
    Infinity,
    Nan,
}

const SIGN: u64 = 1 << 63;

impl Number {
    pub fn whole(number: i64) -> Self {
        Self::Finite { floor: number, fraction: 0 }
    }

    pub fn big(number: BigInt) -> Self {
        match i64::try_from(&number) {
            Ok(number) => Self::whole(number),
            Err(_) if number.sign() == Sign::Minus => Self::HugeNegative(Box::new(number)),
            Err(_) => Self::HugePositive(Box::new(number)),
        }
    }

    /// The number must not be whole.
    pub fn fraction(number: f64) -> Self {
        match number {
            _ if number.is_nan() => Self::Nan,
            f64::INFINITY => Self::Infinity,
            f64::NEG_INFINITY => Self::NegativeInfinity,
            _ => {
                let fraction = if number < 0.0 { !number.to_bits() } else { number.to_bits() | SIGN };
                Self::Finite { floor: number.floor() as i64, fraction }
            }
        }
    }

    pub fn as_integer(&self) -> Option<BigInt> {
        match self {
            Self::Finite { floor, fraction: 0 } => Some((*floor).into()),
            Self::HugeNegative(number) | Self::HugePositive(number) => Some((**number).clone()),
            _ => None,
        }
    }
}

impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::NegativeInfinity => f.write_str("-inf"),
            Self::Infinity => f.write_str("inf"),
            Self::Nan => f.write_str("nan"),
            Self::HugeNegative(ref number) | Self::HugePositive(ref number) => number.fmt(f),
            Self::Finite { floor, fraction: 0 } => floor.fmt(f),
            Self::Finite { fraction, .. } => {
                f64::from_bits(if fraction & SIGN == 0 { !fraction } else { fraction ^ SIGN }).fmt(f)
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_of_every_kind_sort_together() {
        let huge = BigInt::from(1) << 70_u32;
        let rising = [
            Number::fraction(f64::NEG_INFINITY),
            Number::big(-huge.clone()),
            Number::fraction(-1.5),
            Number::whole(-1),
            Number::fraction(-0.5),
            Number::fraction(-1e-30),
            Number::whole(0),
            Number::fraction(0.25),
            Number::big(huge),
            Number::fraction(f64::INFINITY),
        ];
        assert!(rising.is_sorted_by(|a, b| a < b));
        assert_eq!([rising[2].to_string(), rising[7].to_string()], ["-1.5", "0.25"]);
    }
}
