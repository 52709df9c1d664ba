//! Spreads a program value over the columns of a field: containers become rows.
//!
//! The census and the conversion both go through here, so they see the same cells.

use embee_heap::Word;
use foldhash::HashSet;

use super::Census;
use crate::plan::Source;
use crate::reader::{Container, Item, Shape};
use crate::target::Target;

/// How a value came to a column, which decides whether a container there is one atom.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Arrival {
    /// It is the owner, so it is there for its content.
    Owner,
    /// It is the whole value of a field or an argument.
    Whole,
    /// It is one of several, from a container or an expression.
    Among,
}

impl Arrival {
    pub fn of(source: &Source) -> Self {
        match source {
            Source::Member(_) => Self::Whole,
            Source::This => Self::Owner,
            Source::Expression(_) => Self::Among,
        }
    }
}

/// A row has a cell for each column, some of which may be null. An error is a value that cannot
/// fill the several columns that were left for it.
pub(super) type Row<'r> = Result<&'r [Item], Item>;

pub(super) struct Unfolder<'a> {
    census: &'a Census,
    targets: &'a [Target],
    row: Vec<Item>,
}

impl<'a> Unfolder<'a> {
    pub fn new(census: &'a Census, targets: &'a [Target]) -> Self {
        Self { census, targets, row: Vec::new() }
    }

    #[inline]
    pub fn unfold(&mut self, given: &[Item], arrival: Arrival, emit: &mut impl FnMut(Row<'_>)) {
        let Some((&last, earlier)) = given.split_last() else { return };
        self.row.resize(self.targets.len(), Item::NULL);
        self.row[..earlier.len()].copy_from_slice(earlier);
        self.fill(last, earlier.len(), arrival, emit);
    }

    /// Each call moves on by a column, so the recursion is no deeper than the field is wide.
    fn fill(&mut self, item: Item, column: usize, arrival: Arrival, emit: &mut impl FnMut(Row<'_>)) {
        let reader = &*self.census.reader;
        let is_last = column + 1 == self.targets.len();
        match reader.container(item) {
            Some(container) if !is_last => self.spread(item, container, column, emit),
            Some(container) if self.unfolds(item, container.shape, arrival) => self.flatten(container, emit),
            None if !(is_last || item.is_nothing() || item.is_invalid() || reader.is_unknown(item)) => {
                emit(Err(item))
            }
            _ => self.end_with(item, column, emit),
        }
    }

    #[inline]
    fn end_with(&mut self, item: Item, column: usize, emit: &mut impl FnMut(Row<'_>)) {
        self.row[column] = item;
        self.row[column + 1..].fill(Item::NULL);
        emit(Ok(&self.row));
    }

    fn last(&self) -> &'a Target {
        &self.targets[self.targets.len() - 1]
    }

    /// Whether a container in the last column stands for its items.
    fn unfolds(&self, item: Item, shape: Shape, arrival: Arrival) -> bool {
        let (target, heap) = (self.last(), &self.census.reader.heap);
        let is_plural = match shape {
            Shape::Map | Shape::Record(_) => return false,
            _ if arrival == Arrival::Owner => true,
            Shape::Tuple => arrival == Arrival::Whole,
            Shape::List | Shape::Set => {
                item.as_object().is_none_or(|object| heap.fields(object).next().is_none())
            }
        };
        target.many && is_plural || !self.census.takes(item, target)
    }

    /// Containers within, which the column cannot take, are opened too. They may form a cycle.
    fn flatten(&mut self, outer: Container<'a>, emit: &mut impl FnMut(Row<'_>)) {
        let (census, column) = (self.census, self.targets.len() - 1);
        let (mut pending, mut seen) = (Vec::new(), None::<HashSet<Item>>);
        let mut next = Some(outer);
        let mut is_empty = true;
        while let Some(container) = next {
            self.doubt_end(container, column, emit);
            census.reader.entries(container, |_, item| {
                let inner = census.reader.container(item);
                match inner.filter(|inner| matches!(inner.shape, Shape::List | Shape::Set | Shape::Tuple)) {
                    Some(inner) if !census.takes(item, self.last()) => {
                        pending.extend(seen.get_or_insert_default().insert(item).then_some(inner));
                    }
                    _ => {
                        is_empty = false;
                        self.end_with(item, column, emit);
                    }
                }
            });
            next = pending.pop();
        }
        if is_empty && column > 0 {
            self.end_with(Item::NULL, column, emit);
        }
    }

    /// A container with at least two columns to fill.
    fn spread(
        &mut self,
        item: Item,
        container: Container<'a>,
        column: usize,
        emit: &mut impl FnMut(Row<'_>),
    ) {
        let reader = &*self.census.reader;
        let is_map = matches!(container.shape, Shape::Map | Shape::Record(_));
        let mut is_empty = true;
        self.doubt_end(container, column, emit);
        reader.entries(container, |key, value| {
            if !is_map && value.is_nothing() {
                return;
            }
            is_empty = false;
            if is_map {
                let parts = self.key_parts(key, column);
                let next = column + parts.map_or(1, <[Word]>::len);
                self.row[column] = key;
                self.put(parts.unwrap_or_default(), column);
                self.fill(value, next, Arrival::Among, emit);
            } else if let Some([earlier @ .., last]) = self.as_row(value, container.shape, column) {
                self.put(earlier, column);
                self.fill(reader.item(*last), column + earlier.len(), Arrival::Among, emit);
            } else if value.is_invalid() || reader.is_unknown(value) {
                self.end_with(value, column, emit);
            } else if container.shape == Shape::Set && !self.targets[column].int {
                emit(Err(item));
            } else {
                self.row[column] = key;
                self.fill(value, column + 1, Arrival::Among, emit);
            }
        });
        if is_empty && column > 0 {
            self.end_with(Item::NULL, column, emit);
        }
    }

    /// What the file omits at the end of a container is unknown, if it could be a row of these columns.
    #[inline]
    fn doubt_end(&mut self, container: Container<'_>, column: usize, emit: &mut impl FnMut(Row<'_>)) {
        let omitted = [Item::index(0), Item::Word(Word::TRUE), Item::Word(Word::FALSE)];
        let fits = |target| omitted.iter().any(|&item| self.census.takes(item, target));
        if container.is_open_ended && self.targets[column..].iter().all(fits) {
            self.end_with(Item::Word(Word::UNKNOWN), column, emit);
        }
    }

    fn put(&mut self, words: &[Word], column: usize) {
        for (cell, &word) in self.row[column..].iter_mut().zip(words) {
            *cell = self.census.reader.item(word);
        }
    }

    /// The items of a tuple key that fills several columns, as in `{(a, b): weight}`.
    #[inline]
    fn key_parts(&self, key: Item, column: usize) -> Option<&'a [Word]> {
        let left = self.targets.len() - column;
        let parts = (left > 2).then(|| self.census.reader.container(key))??;
        let fits = parts.shape == Shape::Tuple && parts.words.len() + 1 == left;
        (fits && !self.census.takes(key, &self.targets[column])).then_some(parts.words)
    }

    /// The items of a pair, or a longer row, in a collection of rows.
    #[inline]
    fn as_row(&self, item: Item, outer: Shape, column: usize) -> Option<&'a [Word]> {
        let target = &self.targets[column];
        let inner = (!target.seq).then(|| self.census.reader.container(item))??;
        let is_row = match inner.shape {
            _ if inner.words.len() != self.targets.len() - column => false,
            Shape::Tuple | Shape::List if outer == Shape::Set => true,
            Shape::Tuple => !target.int || !self.census.takes(item, self.last()),
            Shape::List => !self.census.takes(Item::index(0), target),
            _ => false,
        };
        is_row.then_some(inner.words)
    }
}
