//! Chooses how a column reads a value that can be read in two ways.
//!
//! A Java `Date` is an instant in an `Instant` column, and its milliseconds in an `Int` column. An enum
//! with the value "void" is a constant in a column of constants, and that string in a `String` column.
//!
//! Invariant: the choice depends only on the value and the column, so the census and the conversion choose
//! alike.

use embee_heap::{Reading, Word, WordKind};

use super::Census;
use crate::reader::{ContainerShape, Item};
use crate::target::ColumnTarget;

impl Census {
    /// Never gives a value with two readings.
    #[inline]
    pub(super) fn reading(&self, item: Item, target: &ColumnTarget) -> Item {
        match item.as_dual() {
            Some(dual) => self.choose_reading(dual, target),
            None if target.is_ordered => self.as_time(item, target).unwrap_or(item),
            None => item,
        }
    }

    /// JSON writes times as strings. In an ordered signature they are ordered, and equal, as times.
    fn as_time(&self, item: Item, target: &ColumnTarget) -> Option<Item> {
        let word = item.as_word().filter(|_| !target.string && target.keys.is_empty())?;
        let text = self.reader.heap.strings().get(word.as_string()?);
        (has_time_of_day(text) && self.is_open(target) && self.reader.instant(word).is_some())
            .then_some(Item::Instant(word))
    }

    fn is_open(&self, target: &ColumnTarget) -> bool {
        target.tops.iter().any(|top| self.plan.families[top.index()].is_open)
    }

    fn choose_reading(&self, dual: Word, target: &ColumnTarget) -> Item {
        let (reader, plain) = (&*self.reader, self.reader.item(dual));
        let is_given = |item: Item| {
            target.tops.iter().any(|&top| self.is_given(top, item) || self.constant(top, item).is_some())
        };
        if is_given(plain) {
            return plain;
        }
        let is_integer = |item: Item| matches!(item.kind(), Some(WordKind::Int | WordKind::BigInt));
        for reading in reader.heap.readings(dual) {
            let (Reading::Instant(word)
            | Reading::Number(word)
            | Reading::Text(word)
            | Reading::EnumValue(word)) = reading;
            let (second, is_unknown) = (reader.item(word), word == Word::UNKNOWN);
            let is_text = word.as_string().is_some();
            let fits = match reading {
                Reading::Instant(_) if target.instant => return reader.by_value(Item::Word(dual)),
                Reading::Instant(_) => false,
                Reading::Number(_) if target.decimal => true,
                Reading::Number(_) => target.int && !is_integer(plain) && (is_integer(second) || is_unknown),
                Reading::Text(_) => target.string,
                Reading::EnumValue(_) if is_text => target.string || target.decimal || is_given(second),
                Reading::EnumValue(_) if is_unknown => target.tops.is_empty(),
                Reading::EnumValue(_) => {
                    target.int || target.is_ordered && self.is_open(target) || is_given(second)
                }
            };
            if fits {
                return second;
            }
        }
        let families = || target.tops.iter().map(|top| &self.plan.families[top.index()]);
        let shape = reader.container(plain).map(|container| container.shape);
        let is_plain = target.int && is_integer(plain)
            || target.string && plain.as_text().is_some()
            || plain.as_object().is_some() && families().any(|family| family.needs_members)
            || target.many
                && (shape == Some(ContainerShape::Set) || shape.is_some() && target.tops.is_empty());
        if is_plain { plain } else { reader.by_value(Item::Word(dual)) }
    }

    /// As [`Self::reading`], for the key of a map. JSON can write an integer key only as a string.
    pub(super) fn key_reading(&self, key: Item, target: &ColumnTarget) -> Item {
        let key = self.reading(key, target);
        let wants_number = target.int && !target.string && target.tops.is_empty();
        if target.keys.is_empty() && !wants_number || key.kind() == Some(WordKind::Enum) {
            return key;
        }
        match self.reader.text(key).map(|text| integer_key(&text)) {
            Some(Some(number)) if wants_number => Item::Word(number),
            Some(Some(number)) => Item::Key(number),
            _ => key,
        }
    }
}

/// The integer that a key spells in the one way that a program would write it.
fn integer_key(text: &str) -> Option<Word> {
    text.parse::<i64>().ok().filter(|number| number.to_string() == text).and_then(Word::small)
}

/// A date alone sorts rightly as text, and a string of digits may be anything.
pub(super) fn has_time_of_day(text: &str) -> bool {
    text.len() >= 16 && text.contains(':')
}
