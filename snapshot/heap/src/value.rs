//! Words spelled out, and the storage that they point into.

use std::borrow::Cow;

use std::fmt;

use num_bigint::BigInt;

use crate::word::{MAX_PAYLOAD, tag};
use crate::{ObjectIndex, StringTable, Word, WordKind};

/// What a [`Word`] stands for. Of a value with two readings, this is the plain one.
#[derive(Clone, Debug, PartialEq)]
pub enum HeapValue<'a> {
    /// The object has no such member.
    Absent,
    Null,
    Bool(bool),
    /// Any whole number of at most 62 bits, however it was written.
    Int(i64),
    /// Any other whole number.
    BigInt(BigInt),
    /// A number that is not whole, exactly, with no exponent and no trailing zero: `-0.25`.
    Fraction(Cow<'a, str>),
    /// An infinity or NaN.
    NonFinite(f64),
    Str(&'a str),
    Enum(&'a str),
    Ref(ObjectIndex),
    /// A pointer to the member `path` inside an object.
    Interior {
        object: ObjectIndex,
        path: &'a str,
    },
    /// A pointer that could not be read, with its address.
    Invalid(&'a str),
    /// The walk stopped here.
    Cut,
    /// There is a value, but the file's format does not record it.
    Unknown,
    List(&'a [Word]),
    Set(&'a [Word]),
    /// Keys with their values. A key may repeat.
    Map(&'a [[Word; 2]]),
    Tuple(&'a [Word]),
}

/// The second reading of a value, which says what it means whatever language it came from.
///
/// A Java `Date` is plainly its milliseconds, and also an instant. The word of each variant is
/// [`Word::UNKNOWN`] if that reading could not be had.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reading {
    /// A string that is meant to be an ISO 8601 date or time. The readers do not check that it is.
    Instant(Word),
    /// A number, such as a duration in seconds.
    Number(Word),
    /// A string, such as that of a path or an address.
    Text(Word),
    /// The string or number of an enum constant, which is the plain reading.
    EnumValue(Word),
}

/// What names an object throughout a run. The integer 7 and the string "7" are different ids.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Id<'a> {
    Int(i128),
    Text(&'a str),
}

impl fmt::Display for Id<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Int(number) => number.fmt(f),
            Self::Text(text) => text.fmt(f),
        }
    }
}

/// Big integers and long fractions are kept as canonical text, so that equal ones have equal words.
#[derive(Clone, Debug, Default)]
pub(crate) struct WordStore {
    pub strings: StringTable,
    /// Each container is its length followed by its items. An empty one has no place here.
    pub arena: Vec<Word>,
}

impl WordStore {
    pub fn text(&mut self, tag: u8, text: &str) -> Word {
        Word::new(tag, self.strings.intern(text).into())
    }

    pub fn integer(&mut self, number: i128) -> Word {
        let small = i64::try_from(number).ok().and_then(Word::small);
        small.unwrap_or_else(|| self.text(tag::BIG_INT, &number.to_string()))
    }

    /// `text` is as [`crate::number::canonical`] spells it.
    pub fn number(&mut self, text: &str) -> Word {
        if let Some((whole, fraction)) = text.split_once('.') {
            let digits = [whole, fraction].concat().parse().ok();
            let short = digits.and_then(|digits| Word::scaled(digits, fraction.len() as u32));
            return short.unwrap_or_else(|| self.text(tag::FRACTION, text));
        }
        text.parse().ok().and_then(Word::small).unwrap_or_else(|| self.text(tag::BIG_INT, text))
    }

    pub fn non_finite(&mut self, number: f64) -> Word {
        self.text(tag::NON_FINITE, &number.to_string())
    }

    pub fn dual(&mut self, reading: Reading, plain: Word) -> Word {
        let (tag, second) = match reading {
            Reading::Instant(word) => (tag::INSTANT, word),
            Reading::Number(word) => (tag::NUMBER, word),
            Reading::Text(word) => (tag::TEXT, word),
            Reading::EnumValue(word) => (tag::ENUM_VALUE, word),
        };
        self.container(tag, &[plain, self.plain(second)])
    }

    #[inline]
    pub fn plain(&self, mut word: Word) -> Word {
        while word.is_dual() {
            word = self.next_reading(word);
        }
        word
    }

    /// What a value with two readings has under `plain`, which may have two readings of its own.
    #[inline]
    pub fn next_reading(&self, dual: Word) -> Word {
        self.arena[dual.payload() as usize]
    }

    #[inline]
    pub fn reading(&self, word: Word) -> Option<Reading> {
        let reading = match word.tag() {
            tag::INSTANT => Reading::Instant,
            tag::NUMBER => Reading::Number,
            tag::TEXT => Reading::Text,
            tag::ENUM_VALUE => Reading::EnumValue,
            _ => return None,
        };
        Some(reading(self.arena[word.payload() as usize + 1]))
    }

    pub fn id(&mut self, id: Id<'_>) -> Word {
        match id {
            Id::Int(number) => match u64::try_from(number) {
                Ok(number) if number <= MAX_PAYLOAD => Word::new(tag::ID_NUMBER, number),
                _ => self.text(tag::ID_DIGITS, &number.to_string()),
            },
            Id::Text(text) => self.text(tag::ID_TEXT, text),
        }
    }

    /// The payload is the place of the first item, so 0 is free to mean that there is none.
    #[inline]
    pub fn container(&mut self, tag: u8, items: &[Word]) -> Word {
        if items.is_empty() {
            return Word::new(tag, 0);
        }
        self.arena.push(Word::new(tag::NULL, items.len() as u64));
        let word = Word::new(tag, self.arena.len() as u64);
        self.arena.extend_from_slice(items);
        word
    }

    #[inline]
    pub fn items(&self, container: Word) -> &[Word] {
        let first = container.payload() as usize;
        if first == 0 || !container.is_in_arena() {
            return &[];
        }
        &self.arena[first..][..self.arena[first - 1].payload() as usize]
    }

    pub fn text_of(&self, word: Word) -> &str {
        self.strings.get(word.payload() as u32)
    }

    pub fn id_of(&self, word: Word) -> Id<'_> {
        match word.tag() {
            tag::ID_NUMBER => Id::Int(word.payload().into()),
            tag::ID_DIGITS => Id::Int(self.text_of(word).parse().expect("ids are stored in decimal")),
            _ => Id::Text(self.text_of(word)),
        }
    }

    #[inline]
    pub fn value(&self, word: Word) -> HeapValue<'_> {
        let word = self.plain(word);
        match word.kind() {
            WordKind::Dual => unreachable!("a plain reading has no second one"),
            WordKind::Ref => HeapValue::Ref(word.payload() as u32),
            WordKind::Absent => HeapValue::Absent,
            WordKind::Null => HeapValue::Null,
            WordKind::Bool => HeapValue::Bool(word == Word::TRUE),
            WordKind::Cut => HeapValue::Cut,
            WordKind::Unknown => HeapValue::Unknown,
            WordKind::Int => HeapValue::Int(word.as_int().unwrap_or_default()),
            WordKind::BigInt => {
                HeapValue::BigInt(self.text_of(word).parse().expect("integers are stored in decimal"))
            }
            WordKind::Fraction => HeapValue::Fraction(match word.as_short_fraction() {
                Some((digits, places)) => crate::number::fraction(digits, places).into(),
                None => self.text_of(word).into(),
            }),
            WordKind::NonFinite => HeapValue::NonFinite(self.text_of(word).parse().unwrap_or(f64::NAN)),
            WordKind::Str => HeapValue::Str(self.text_of(word)),
            WordKind::Enum => HeapValue::Enum(self.text_of(word)),
            WordKind::Invalid => HeapValue::Invalid(self.text_of(word)),
            WordKind::List => HeapValue::List(self.items(word)),
            WordKind::Set => HeapValue::Set(self.items(word)),
            WordKind::Map => HeapValue::Map(self.items(word).as_chunks().0),
            WordKind::Tuple => HeapValue::Tuple(self.items(word)),
            WordKind::Interior => {
                let parts = self.items(word);
                HeapValue::Interior { object: parts[0].payload() as u32, path: self.text_of(parts[1]) }
            }
        }
    }
}
