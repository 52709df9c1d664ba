//! The fast path of conversion: the words that become cells of one column without a look-up in a table. In
//! most heaps, that is nearly all of them.
//!
//! Invariant: it gives either the cell that the general conversion would give, or `None`. If the objects
//! 10..13 are the atoms 0..3, a reference to object 12 becomes atom 2 by a subtraction.

use std::cmp::Reverse;
use std::ops::Range;

use embee_heap::{ObjectIndex, Reading, Word, WordKind};
use embee_state::{Atom, StateValue, Universe};

use super::Census;
use crate::reader::{HeapReader, Item};
use crate::target::ColumnTarget;

const BLOCKS: usize = 4;
const RECENT: usize = 16;

pub(super) struct FastPath<'a> {
    reader: &'a HeapReader,
    universe: &'a Universe,
    /// The most numerous types that are not containers, each with the atom of its first object.
    blocks: [(Range<ObjectIndex>, Atom); BLOCKS],
    int: bool,
    string: bool,
    decimal: bool,
    instant: bool,
    /// The column has signatures, and a string or an enum value can be one of their atoms only as a constant.
    has_only_constants: bool,
    /// The last few enum values and strings that were atoms, by the low bits of their index.
    recent: [(Word, StateValue); RECENT],
}

impl<'a> FastPath<'a> {
    pub fn new(census: &'a Census, universe: &'a Universe, target: &ColumnTarget) -> Self {
        let mut blocks: [(Range<ObjectIndex>, Atom); BLOCKS] = Default::default();
        if let Some(population) = target.tops.first().map(|top| &census.populations[top.index()]) {
            let types = census.reader.heap.types();
            for block in population.blocks.iter().filter(|block| types[block.ty].contents().is_none()) {
                if block.objects.len() > blocks[BLOCKS - 1].0.len() {
                    blocks[BLOCKS - 1] = (block.objects.clone(), population.first + block.place);
                    blocks.sort_unstable_by_key(|(objects, _)| Reverse(objects.len()));
                }
            }
        }
        let is_plain = target.tops.is_empty();
        let recent = [(Word::NULL, StateValue::EMPTY); RECENT];
        let is_open = target.tops.iter().any(|top| census.plan.families[top.index()].is_open);
        let is_numeric = target.is_only_numeric();
        Self {
            reader: &census.reader,
            universe,
            blocks,
            int: target.int && is_plain,
            string: target.string && is_plain,
            decimal: target.decimal && is_numeric,
            instant: target.instant && !target.decimal && is_numeric,
            has_only_constants: !is_plain && target.keys.is_empty() && !target.string && !is_open,
            recent,
        }
    }

    /// [`StateValue::EMPTY`] for null.
    #[inline]
    pub fn cell(&self, word: Word) -> Option<StateValue> {
        if let Some(object) = word.as_object() {
            let (objects, first) = self.blocks.iter().find(|(objects, _)| objects.contains(&object))?;
            return Some(StateValue::atom(object - objects.start + first));
        }
        if let Some(number) = word.as_int() {
            return StateValue::small(number).filter(|_| self.int);
        }
        if word.kind() == WordKind::Dual && !self.instant {
            return self.dual_cell(word);
        }
        if self.instant && matches!(word.kind(), WordKind::Str | WordKind::Dual) {
            return self.reader.instant(word).map(|time| self.universe.instant(time));
        }
        if self.decimal {
            if let Some((digits, places)) = word.as_short_fraction() {
                return Some(self.universe.scaled(digits, places));
            }
            match self.reader.heap.value(word) {
                embee_heap::HeapValue::Fraction(text) => return self.universe.parse_decimal(&text),
                embee_heap::HeapValue::Str(text) => return self.universe.parse_decimal(text),
                _ => {}
            }
        }
        match Item::Word(word).as_text() {
            Some(index) if self.string => Some(StateValue::text(index)),
            Some(index) => {
                let (seen, value) = self.recent[index as usize % RECENT];
                (seen == word).then_some(value)
            }
            None => word.is_nothing().then_some(StateValue::EMPTY),
        }
    }

    /// The commonest cases of [`Census::reading`].
    fn dual_cell(&self, dual: Word) -> Option<StateValue> {
        let plain = self.reader.heap.plain(dual);
        match self.reader.heap.reading(dual)? {
            Reading::EnumValue(_) if self.has_only_constants => self.cell(plain),
            Reading::EnumValue(value) if self.int || self.string => self.cell(value),
            Reading::Number(number) if self.decimal => self.cell(number),
            Reading::Text(text) if self.string => self.cell(text),
            Reading::Instant(_) if self.int || self.string => {
                self.cell(plain).filter(|cell| !cell.is_empty())
            }
            _ => None,
        }
    }

    pub fn remember(&mut self, item: Item, value: StateValue) {
        if let Some((word, index)) = item.as_word().zip(item.as_text()) {
            self.recent[index as usize % RECENT] = (word, value);
        }
    }
}
