//! Program values in a form that can be compared, sorted and hashed without their heap.
//!
//! Keys, sort keys and equality by value all use this form. Invariant: a value has one representation, so the
//! derived equality is equality of values. The sets `{2, 1}` and `{1, 2}` are both a `Set` of 1 and 2, in
//! that order. The derived order is meaningful only where [`Datum::is_natural`] holds.

use std::borrow::Cow;
use std::fmt;
use std::hash::{DefaultHasher, Hash, Hasher};

use embee_spec::{Instant, SigId};

use crate::number::Number;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Datum<'a> {
    Null,
    Bool(bool),
    Number(Number),
    /// Its alignment would make every datum larger, if it were not boxed.
    Instant(Box<Instant>),
    /// A string, or the name of an enum value.
    Text(Cow<'a, str>),
    /// A tuple, or an array that is written in place.
    Tuple(Vec<Datum<'a>>),
    /// The items of a set, or the entries of a map, sorted.
    Set(Vec<Datum<'a>>),
    /// An object of a value type: the type's name, and then its fields in the order of their names.
    Record(Vec<Datum<'a>>),
    Constant(SigId),
    /// An object, by its numeric id. The id is stored as bytes because the alignment of `i128` would make
    /// every datum larger.
    Numbered([u8; 16]),
    Named(Cow<'a, str>),
    /// A map with no id, by its place in the heap.
    Inline(embee_heap::Word),
    /// A hash that stands for a larger datum. It keeps deeply nested values from being copied at every level.
    Digest([u8; 16]),
    Invalid(Cow<'a, str>),
    Unknown,
}

impl Datum<'_> {
    pub fn is_id(&self) -> bool {
        matches!(self, Self::Numbered(_) | Self::Named(_))
    }

    pub fn into_owned(self) -> Datum<'static> {
        let own = |text: Cow<'_, str>| Cow::Owned(text.into_owned());
        match self {
            Self::Null => Datum::Null,
            Self::Bool(value) => Datum::Bool(value),
            Self::Number(number) => Datum::Number(number),
            Self::Text(text) => Datum::Text(own(text)),
            Self::Tuple(items) => Datum::Tuple(items.into_iter().map(Datum::into_owned).collect()),
            Self::Set(items) => Datum::Set(items.into_iter().map(Datum::into_owned).collect()),
            Self::Record(items) => Datum::Record(items.into_iter().map(Datum::into_owned).collect()),
            Self::Instant(instant) => Datum::Instant(instant),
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
            Self::Tuple(items) | Self::Set(items) | Self::Record(items) => {
                items.iter().any(|item| item.any(test))
            }
            _ => test(self),
        }
    }

    /// Visits each part that is not compound itself.
    pub fn visit(&mut self, visit: &mut impl FnMut(&mut Self)) {
        match self {
            Self::Tuple(items) | Self::Record(items) => items.iter_mut().for_each(|item| item.visit(visit)),
            Self::Set(items) => {
                items.iter_mut().for_each(|item| item.visit(visit));
                items.sort();
            }
            _ => visit(self),
        }
    }

    pub fn is_object(&self) -> bool {
        matches!(self, Self::Numbered(_) | Self::Named(_))
    }

    /// Whether its place in the derived order means something.
    pub fn is_natural(&self) -> bool {
        match self {
            Self::Null | Self::Bool(_) | Self::Number(_) | Self::Instant(_) | Self::Text(_) => true,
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
        let list = |items: &[Self]| items.iter().map(Self::to_string).collect::<Vec<_>>().join(",");
        match self {
            Self::Null => f.write_str("null"),
            Self::Bool(value) => value.fmt(f),
            Self::Number(number) => number.fmt(f),
            Self::Text(text) => write!(f, "{text:?}"),
            Self::Instant(instant) => instant.fmt(f),
            Self::Tuple(items) => write!(f, "({})", list(items)),
            Self::Set(items) => write!(f, "{{{}}}", list(items)),
            Self::Record(items) => match items.split_first() {
                Some((Self::Text(ty), fields)) => write!(f, "{ty}({})", list(fields)),
                _ => write!(f, "({})", list(items)),
            },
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
