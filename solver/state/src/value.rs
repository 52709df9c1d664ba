//! One tagged word for anything that a tuple can hold.
//!
//! The top bits say what a word is:
//!
//! | Top bits | What | The other bits |
//! |---|---|---|
//! | `00` | An atom | Its number |
//! | `01` | An integer | 62 bits of it |
//! | `1000` | A string, or a number or an instant that does not fit | The table of the universe, and an index there |
//! | `1001` | An instant of whole microseconds | Whether it has a zone, and 59 bits of microseconds |
//! | `101` | A decimal with a fraction | Up to 32 places, and 56 bits of digits: 19.99 is 1999 and 2 |
//! | `11` | Any other instant from 2000 to 2072 | Whether it has a zone, and 61 bits of nanoseconds |
//!
//! A value always takes the first of these forms that can hold it without a table.

use std::fmt;

use embee_spec::Instant;

/// Atoms are numbered densely from 0.
pub type Atom = u32;

/// Within one universe, equal values have equal bits.
///
/// The derived order is for storage: atoms, small integers in numeric order, big integers, and the rest.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct StateValue(u64);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unpacked {
    Atom(Atom),
    Small(i64),
    /// An index among the universe's integers that are too large to be small.
    Big(u32),
    /// An index among the universe's strings.
    Text(u32),
    /// A decimal that is not whole. [`crate::Universe::as_decimal`] reads it.
    Fraction,
    /// [`crate::Universe::as_instant`] reads it.
    Instant,
    Empty,
}

/// The universe's tables.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum UniverseTable {
    Integers,
    Fractions,
    ZonelessInstants,
    ZonedInstants,
    Strings,
}

const SMALL: u64 = 1 << 62;
const SMALL_BIAS: i64 = 1 << 61;
const TABLES: u64 = 0b1000 << 60;

const MICROS: u64 = 0b1001 << 60;
const MICROS_ZONE: u64 = 1 << 59;
const MICROS_BIAS: i64 = 1 << 58;

const FRACTION: u64 = 0b101 << 61;
const DIGIT_BITS: u32 = 56;
const DIGITS_BIAS: i64 = 1 << (DIGIT_BITS - 1);
const MAX_PLACES: u32 = 32;

const NANOS: u64 = 0b11 << 62;
const NANOS_ZONE: u64 = 1 << 61;
/// The start of the year 2000.
const FIRST_NANO: i64 = 946_684_800_000_000_000;

impl StateValue {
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

    /// The string at this index of the universe's [`crate::Strings`].
    #[inline]
    pub const fn text(index: u32) -> Self {
        Self::in_table(UniverseTable::Strings, index)
    }

    #[inline]
    pub(crate) const fn in_table(table: UniverseTable, index: u32) -> Self {
        Self(TABLES | (table as u64) << 32 | index as u64)
    }

    #[inline]
    pub(crate) const fn index_in(self, table: UniverseTable) -> Option<u32> {
        if self.0 >> 32 == Self::in_table(table, 0).0 >> 32 { Some(self.0 as u32) } else { None }
    }

    /// The number `digits / 10^places`, if it needs no table.
    #[inline]
    pub(crate) fn from_digits(mut digits: i64, mut places: u32) -> Option<Self> {
        while places > 0 && digits % 10 == 0 {
            (digits, places) = (digits / 10, places - 1);
        }
        if places == 0 {
            return Self::small(digits);
        }
        (places <= MAX_PLACES && (-DIGITS_BIAS..DIGITS_BIAS).contains(&digits))
            .then(|| Self(FRACTION | u64::from(places - 1) << DIGIT_BITS | (digits + DIGITS_BIAS) as u64))
    }

    /// The digits and places of a number that is in no table.
    #[inline]
    pub(crate) const fn as_digits(self) -> Option<(i64, u32)> {
        if let Some(number) = self.as_small() {
            Some((number, 0))
        } else if FRACTION <= self.0 && self.0 < NANOS {
            let digits = (self.0 & ((1 << DIGIT_BITS) - 1)) as i64 - DIGITS_BIAS;
            Some((digits, ((self.0 - FRACTION) >> DIGIT_BITS) as u32 + 1))
        } else {
            None
        }
    }

    /// The instant, if it needs no table.
    #[inline]
    pub(crate) fn from_instant(Instant { has_zone, nanos }: Instant) -> Option<Self> {
        let zone = |bit: u64| if has_zone { bit } else { 0 };
        // Dividing 64 bits is much quicker, and serves until the year 2262.
        let micros = match i64::try_from(nanos) {
            Ok(nanos) => (nanos % 1000 == 0).then_some(nanos / 1000),
            Err(_) => i64::try_from(nanos / 1000).ok().filter(|_| nanos % 1000 == 0),
        };
        if let Some(micros) = micros {
            let fits = (-MICROS_BIAS..MICROS_BIAS).contains(&micros);
            return fits.then(|| Self(MICROS | zone(MICROS_ZONE) | (micros + MICROS_BIAS) as u64));
        }
        // The last of these words is `EMPTY`.
        let since = u64::try_from(nanos.checked_sub(FIRST_NANO.into())?)
            .ok()
            .filter(|&since| since < NANOS_ZONE - 1)?;
        Some(Self(NANOS | zone(NANOS_ZONE) | since))
    }

    /// An instant that is in no table.
    #[inline]
    pub(crate) const fn as_inline_instant(self) -> Option<Instant> {
        if MICROS <= self.0 && self.0 < FRACTION {
            let micros = (self.0 & (MICROS_ZONE - 1)) as i64 - MICROS_BIAS;
            Some(Instant { has_zone: self.0 & MICROS_ZONE != 0, nanos: micros as i128 * 1000 })
        } else if NANOS <= self.0 && !self.is_empty() {
            let nanos = (self.0 & (NANOS_ZONE - 1)) as i64 + FIRST_NANO;
            Some(Instant { has_zone: self.0 & NANOS_ZONE != 0, nanos: nanos as i128 })
        } else {
            None
        }
    }

    #[inline]
    pub const fn unpack(self) -> Unpacked {
        if let Some(atom) = self.as_atom() {
            Unpacked::Atom(atom)
        } else if let Some(number) = self.as_small() {
            Unpacked::Small(number)
        } else if let Some(index) = self.index_in(UniverseTable::Strings) {
            Unpacked::Text(index)
        } else if let Some(index) = self.index_in(UniverseTable::Integers) {
            Unpacked::Big(index)
        } else if self.is_empty() {
            Unpacked::Empty
        } else if self.is_fraction() {
            Unpacked::Fraction
        } else {
            Unpacked::Instant
        }
    }

    #[inline]
    pub const fn as_atom(self) -> Option<Atom> {
        if self.0 < SMALL { Some(self.0 as u32) } else { None }
    }

    #[inline]
    pub const fn as_small(self) -> Option<i64> {
        if self.0 >> 62 == 1 { Some((self.0 ^ SMALL) as i64 - SMALL_BIAS) } else { None }
    }

    #[inline]
    pub const fn is_integer(self) -> bool {
        SMALL <= self.0 && self.0 < Self::in_table(UniverseTable::Fractions, 0).0
    }

    /// Whether it is a decimal that is not whole.
    #[inline]
    pub const fn is_fraction(self) -> bool {
        (FRACTION <= self.0 && self.0 < NANOS) || self.index_in(UniverseTable::Fractions).is_some()
    }

    /// Whether it is in `Decimal`.
    #[inline]
    pub const fn is_number(self) -> bool {
        self.is_integer() || self.is_fraction()
    }

    #[inline]
    pub const fn is_instant(self) -> bool {
        self.has_zone().is_some()
    }

    /// `None` unless it is an instant.
    #[inline]
    pub const fn has_zone(self) -> Option<bool> {
        match self.as_inline_instant() {
            Some(instant) => Some(instant.has_zone),
            None if self.index_in(UniverseTable::ZonedInstants).is_some() => Some(true),
            None if self.index_in(UniverseTable::ZonelessInstants).is_some() => Some(false),
            None => None,
        }
    }

    #[inline]
    pub const fn is_string(self) -> bool {
        self.index_in(UniverseTable::Strings).is_some()
    }

    #[inline]
    pub const fn is_empty(self) -> bool {
        self.0 == u64::MAX
    }

    /// Whether the derived order of the two is that of `<`: for small integers, for fractions with equally
    /// many places, and for instants of whole microseconds that both have a zone or both lack one.
    #[inline]
    pub const fn is_ordered_by_bits_with(self, other: Self) -> bool {
        let differing = self.0 ^ other.0;
        (self.as_small().is_some() && other.as_small().is_some())
            || (MICROS <= self.0 && self.0 < FRACTION && differing < MICROS_ZONE)
            || (FRACTION <= self.0 && self.0 < NANOS && differing >> DIGIT_BITS == 0)
    }

    /// An atom's bits are its number, so a range check on them also checks the tag.
    #[inline]
    pub const fn bits(self) -> u64 {
        self.0
    }
}

impl fmt::Debug for StateValue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.unpack(), self.as_digits(), self.as_inline_instant()) {
            (Unpacked::Fraction, Some((digits, places)), _) => write!(f, "Fraction({digits}e-{places})"),
            (_, _, Some(instant)) => write!(f, "Instant({instant})"),
            (kind @ (Unpacked::Fraction | Unpacked::Instant), ..) => {
                write!(f, "{kind:?}(#{})", self.0 as u32)
            }
            (unpacked, ..) => unpacked.fmt(f),
        }
    }
}
