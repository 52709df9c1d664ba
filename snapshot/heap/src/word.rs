//! One tagged word for every value.
//!
//! Within one heap, equal scalars and references have equal words. Containers and values with two
//! readings do not.

use std::fmt;

/// An object's place in its heap. Objects are numbered densely from 0, type by type.
pub type ObjectIndex = u32;

/// A value, which only its own heap can spell out: see [`crate::Heap::value`].
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Word(u64);

/// What a [`Word`] holds. The variants are those of [`crate::HeapValue`], and `Dual`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum WordKind {
    Ref,
    Absent,
    Null,
    Bool,
    Cut,
    Unknown,
    Str,
    Enum,
    BigInt,
    Fraction,
    NonFinite,
    Invalid,
    List,
    Set,
    Map,
    Tuple,
    Interior,
    Int,
    /// A value with two readings: see [`crate::Heap::plain`] and [`crate::Heap::reading`].
    Dual,
}

/// The top byte of a word that is not a small integer.
pub(crate) mod tag {
    pub const REF: u8 = 0;
    pub const ABSENT: u8 = 1;
    pub const NULL: u8 = 2;
    pub const BOOL: u8 = 3;
    pub const CUT: u8 = 4;
    pub const UNKNOWN: u8 = 5;
    // From here to ID_DIGITS the payload is an index in the string table.
    pub const STR: u8 = 6;
    pub const ENUM: u8 = 7;
    pub const BIG_INT: u8 = 8;
    pub const FRACTION: u8 = 9;
    pub const NON_FINITE: u8 = 10;
    pub const INVALID: u8 = 11;
    // An id is also a reference that has not been resolved yet.
    pub const ID_TEXT: u8 = 12;
    pub const ID_DIGITS: u8 = 13;
    pub const ID_NUMBER: u8 = 14;
    // From here on the payload is a place in the arena.
    pub const LIST: u8 = 15;
    pub const SET: u8 = 16;
    pub const MAP: u8 = 17;
    pub const TUPLE: u8 = 18;
    pub const INTERIOR: u8 = 19;
    // A value with two readings has two items there: the plain reading, and the one that the tag names.
    pub const INSTANT: u8 = 20;
    pub const NUMBER: u8 = 21;
    pub const TEXT: u8 = 22;
    pub const ENUM_VALUE: u8 = 23;
    // The payload is the number itself: its places, and then its digits.
    pub const SHORT_FRACTION: u8 = 24;
}

const TAG_SHIFT: u32 = 56;
pub(crate) const MAX_PAYLOAD: u64 = (1 << TAG_SHIFT) - 1;
const INT: u64 = 1 << 62;
const INT_BIAS: i64 = 1 << 61;
const DIGIT_BITS: u32 = 51;
const DIGITS_BIAS: i64 = 1 << (DIGIT_BITS - 1);

impl Word {
    /// The object has no such member.
    pub const ABSENT: Self = Self::new(tag::ABSENT, 0);
    pub const NULL: Self = Self::new(tag::NULL, 0);
    pub const FALSE: Self = Self::new(tag::BOOL, 0);
    pub const TRUE: Self = Self::new(tag::BOOL, 1);
    /// The walk stopped here.
    pub const CUT: Self = Self::new(tag::CUT, 0);
    /// There is a value, but the file's format does not record it.
    pub const UNKNOWN: Self = Self::new(tag::UNKNOWN, 0);

    #[inline]
    pub const fn bool(value: bool) -> Self {
        Self::new(tag::BOOL, value as u64)
    }

    /// A reference to an object of a finished heap.
    #[inline]
    pub const fn object(object: ObjectIndex) -> Self {
        Self(object as u64)
    }

    /// `None` beyond 62 bits, where [`crate::HeapBuilder::integer`] is needed.
    #[inline]
    pub const fn small(number: i64) -> Option<Self> {
        if -INT_BIAS <= number && number < INT_BIAS { Some(Self::int(number)) } else { None }
    }

    /// A plain reference; an interior pointer is not one.
    #[inline]
    pub const fn as_object(self) -> Option<ObjectIndex> {
        if self.0 <= MAX_PAYLOAD { Some(self.0 as u32) } else { None }
    }

    /// An integer of at most 62 bits.
    #[inline]
    pub const fn as_int(self) -> Option<i64> {
        if self.0 >= INT { Some((self.0 - INT) as i64 - INT_BIAS) } else { None }
    }

    /// The digits and places of a fraction of up to about 15 digits: 19.99 is 1999 and 2.
    #[inline]
    pub const fn as_short_fraction(self) -> Option<(i64, u32)> {
        if self.tag() != tag::SHORT_FRACTION {
            return None;
        }
        Some(((self.0 & ((1 << DIGIT_BITS) - 1)) as i64 - DIGITS_BIAS, (self.payload() >> DIGIT_BITS) as u32))
    }

    /// The number `digits / 10^places`, if it needs no text.
    #[inline]
    pub(crate) fn scaled(mut digits: i64, mut places: u32) -> Option<Self> {
        while places > 0 && digits % 10 == 0 {
            (digits, places) = (digits / 10, places - 1);
        }
        if places == 0 {
            return Self::small(digits);
        }
        let fits = places < 1 << (TAG_SHIFT - DIGIT_BITS) && (-DIGITS_BIAS..DIGITS_BIAS).contains(&digits);
        fits.then(|| {
            Self::new(tag::SHORT_FRACTION, u64::from(places) << DIGIT_BITS | (digits + DIGITS_BIAS) as u64)
        })
    }

    /// A string's index in the heap's [`crate::StringTable`].
    #[inline]
    pub const fn as_string(self) -> Option<u32> {
        if self.tag() == tag::STR { Some(self.0 as u32) } else { None }
    }

    /// The index of an enum constant's name in the heap's [`crate::StringTable`].
    #[inline]
    pub const fn as_enum(self) -> Option<u32> {
        if self.tag() == tag::ENUM { Some(self.0 as u32) } else { None }
    }

    /// Null, or an absent member.
    #[inline]
    pub const fn is_nothing(self) -> bool {
        self.0 == Self::NULL.0 || self.0 == Self::ABSENT.0
    }

    #[inline]
    pub const fn kind(self) -> WordKind {
        match self.tag() {
            tag::REF | tag::ID_TEXT | tag::ID_DIGITS | tag::ID_NUMBER => WordKind::Ref,
            tag::ABSENT => WordKind::Absent,
            tag::NULL => WordKind::Null,
            tag::BOOL => WordKind::Bool,
            tag::CUT => WordKind::Cut,
            tag::UNKNOWN => WordKind::Unknown,
            tag::STR => WordKind::Str,
            tag::ENUM => WordKind::Enum,
            tag::BIG_INT => WordKind::BigInt,
            tag::FRACTION | tag::SHORT_FRACTION => WordKind::Fraction,
            tag::NON_FINITE => WordKind::NonFinite,
            tag::INVALID => WordKind::Invalid,
            tag::LIST => WordKind::List,
            tag::SET => WordKind::Set,
            tag::MAP => WordKind::Map,
            tag::TUPLE => WordKind::Tuple,
            tag::INTERIOR => WordKind::Interior,
            tag::INSTANT..=tag::ENUM_VALUE => WordKind::Dual,
            _ => WordKind::Int,
        }
    }

    #[inline]
    pub(crate) const fn new(tag: u8, payload: u64) -> Self {
        Self((tag as u64) << TAG_SHIFT | payload)
    }

    /// The number must fit 62 bits.
    #[inline]
    pub(crate) const fn int(number: i64) -> Self {
        Self(INT + (number + INT_BIAS) as u64)
    }

    #[inline]
    pub(crate) const fn tag(self) -> u8 {
        (self.0 >> TAG_SHIFT) as u8
    }

    #[inline]
    pub(crate) const fn payload(self) -> u64 {
        self.0 & MAX_PAYLOAD
    }

    #[inline]
    pub(crate) const fn is_id(self) -> bool {
        matches!(self.tag(), tag::ID_TEXT..=tag::ID_NUMBER)
    }

    #[inline]
    pub(crate) const fn is_in_strings(self) -> bool {
        matches!(self.tag(), tag::STR..=tag::ID_DIGITS)
    }

    #[inline]
    pub(crate) const fn is_in_arena(self) -> bool {
        matches!(self.tag(), tag::LIST..=tag::ENUM_VALUE)
    }

    #[inline]
    pub(crate) const fn is_dual(self) -> bool {
        matches!(self.tag(), tag::INSTANT..=tag::ENUM_VALUE)
    }
}

impl fmt::Debug for Word {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.as_int() {
            Some(number) => write!(f, "Int({number})"),
            None => write!(f, "{:?}({})", self.kind(), self.payload()),
        }
    }
}
