//! One tagged word for anything that a tuple can hold.

use std::fmt;

/// Atoms are numbered densely from 0.
pub type Atom = u32;

/// Within one universe, equal values have equal bits.
///
/// The derived order is for storage: atoms, small integers in numeric order, big integers, strings.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Value(u64);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unpacked {
    Atom(Atom),
    Small(i64),
    /// An index among the universe's integers that are too large to be small.
    Big(u32),
    /// An index among the universe's strings.
    Text(u32),
    Empty,
}

const TAG_SHIFT: u32 = 62;
const SMALL: u64 = 1 << TAG_SHIFT;
const BIG: u64 = 2 << TAG_SHIFT;
const TEXT: u64 = 3 << TAG_SHIFT;
const SMALL_BIAS: i64 = 1 << (TAG_SHIFT - 1);

impl Value {
    /// Marks an owner without a value in a column. No tuple holds it.
    pub const EMPTY: Self = Self(u64::MAX);

    #[inline]
    pub const fn atom(atom: Atom) -> Self {
        Self(atom as u64)
    }

    /// `None` beyond 62 bits, where [`crate::Universe::integer`] is needed.
    #[inline]
    pub const fn small(number: i64) -> Option<Self> {
        if -SMALL_BIAS <= number && number < SMALL_BIAS {
            Some(Self(SMALL | (number + SMALL_BIAS) as u64))
        } else {
            None
        }
    }

    /// An index into a sequence, or any other integer that is surely small.
    #[inline]
    pub const fn index(number: u32) -> Self {
        Self(SMALL | (number as i64 + SMALL_BIAS) as u64)
    }

    pub(crate) const fn big(index: u32) -> Self {
        Self(BIG | index as u64)
    }

    /// The string at this index of the universe's [`crate::Strings`].
    #[inline]
    pub const fn text(index: u32) -> Self {
        Self(TEXT | index as u64)
    }

    #[inline]
    pub const fn unpack(self) -> Unpacked {
        match self.0 >> TAG_SHIFT {
            0 => Unpacked::Atom(self.0 as u32),
            1 => Unpacked::Small((self.0 ^ SMALL) as i64 - SMALL_BIAS),
            2 => Unpacked::Big(self.0 as u32),
            _ if self.is_empty() => Unpacked::Empty,
            _ => Unpacked::Text(self.0 as u32),
        }
    }

    #[inline]
    pub const fn as_atom(self) -> Option<Atom> {
        if self.0 < SMALL { Some(self.0 as u32) } else { None }
    }

    #[inline]
    pub const fn as_small(self) -> Option<i64> {
        match self.unpack() {
            Unpacked::Small(number) => Some(number),
            _ => None,
        }
    }

    #[inline]
    pub const fn is_integer(self) -> bool {
        SMALL <= self.0 && self.0 < TEXT
    }

    #[inline]
    pub const fn is_empty(self) -> bool {
        self.0 == u64::MAX
    }

    /// An atom's bits are its number, so a range check on them also checks the tag.
    #[inline]
    pub const fn bits(self) -> u64 {
        self.0
    }
}

impl fmt::Debug for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.unpack().fmt(f)
    }
}
