//! Spreads a program value over the columns of a field, so that containers become rows.
//!
//! ```text
//! tags: set Tag           [a, b]                 (a), (b)
//! items: seq Item         [a, b]                 (0, a), (1, b)
//! stock: Item -> Int      {a: 3}                 (a, 3)
//! edges: Node -> Node     the set {(a, b)}       (a, b)
//! ```
//!
//! Invariant: every row has one cell for each column, padded with nulls. The census and the conversion both
//! use this module, so they see the same cells.

use embee_heap::{Word, WordKind};
use foldhash::HashSet;

use super::Census;
use crate::plan::ValueSource;
use crate::reader::{Container, ContainerShape, Item};
use crate::target::ColumnTarget;

/// How a value came to a column, which decides whether a container there is one atom.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Arrival {
    /// The value is the owner itself, as with the line "this", so a container stands for its items.
    Owner,
    /// It is the whole value of a field or an argument.
    Whole,
    /// It is the one value of an expression such as `this.a.b`.
    Path,
    /// It is one of several, from a container or an expression.
    Among,
    /// It is a key of a map, and so one thing, even if it is a frozen set or a list.
    Key,
}

impl Arrival {
    pub fn of(source: &ValueSource) -> Self {
        match source {
            ValueSource::Member(_) => Self::Whole,
            ValueSource::This => Self::Owner,
            ValueSource::Expression(query) if query.is_path => Self::Path,
            ValueSource::Expression(query) if query.gives_keys => Self::Key,
            ValueSource::Expression(_) => Self::Among,
        }
    }
}

/// A row has a cell for each column, some of which may be null.
pub(super) type UnfoldedRow<'r> = Result<&'r [Item], Misshapen>;

/// A value whose shape does not tell how it fills its columns.
#[derive(Clone, Copy)]
pub(super) enum Misshapen {
    /// It is no container, and had several columns to fill.
    Flat(Item),
    /// A map in a `set` column may stand for its keys or for its values.
    MapAsSet(Item),
    /// `[[1, 2], [0, 2]]` may be two edges, or the neighbours of the vertices 0 and 1.
    RowsOrIndexed(Item),
}

pub(super) struct Unfolder<'a> {
    census: &'a Census,
    targets: &'a [ColumnTarget],
    row: Vec<Item>,
}

impl<'a> Unfolder<'a> {
    pub fn new(census: &'a Census, targets: &'a [ColumnTarget]) -> Self {
        Self { census, targets, row: Vec::new() }
    }

    #[inline]
    pub fn unfold(&mut self, given: &[Item], arrival: Arrival, emit: &mut impl FnMut(UnfoldedRow<'_>)) {
        let Some((&last, earlier)) = given.split_last() else { return };
        self.row.resize(self.targets.len(), Item::NULL);
        for ((cell, &item), target) in self.row.iter_mut().zip(earlier).zip(self.targets) {
            *cell = self.census.reading(item, target);
        }
        self.fill(last, earlier.len(), arrival, emit);
    }

    /// Each call moves on by a column, so the recursion is no deeper than the field is wide.
    fn fill(&mut self, item: Item, column: usize, arrival: Arrival, emit: &mut impl FnMut(UnfoldedRow<'_>)) {
        let reader = &*self.census.reader;
        let is_last = column + 1 == self.targets.len();
        let item = if is_last { self.census.reading(item, self.last()) } else { reader.plain(item) };
        match reader.container(item) {
            Some(container) if !is_last => self.spread(item, container, column, emit),
            Some(container) if self.unfolds(item, container.shape, arrival) => self.flatten(container, emit),
            Some(Container { shape: ContainerShape::Map | ContainerShape::Record(_), .. })
                if self.is_set_of_one(item, arrival) =>
            {
                emit(Err(Misshapen::MapAsSet(item)))
            }
            None if !(is_last || item.is_nothing() || item.is_invalid() || reader.is_unknown(item)) => {
                emit(Err(Misshapen::Flat(item)))
            }
            _ => self.end_with(item, column, emit),
        }
    }

    #[inline]
    fn end_with(&mut self, item: Item, column: usize, emit: &mut impl FnMut(UnfoldedRow<'_>)) {
        debug_assert_eq!(self.row.len(), self.targets.len());
        self.row[column] = item;
        self.row[column + 1..].fill(Item::NULL);
        emit(Ok(&self.row));
    }

    fn last(&self) -> &'a ColumnTarget {
        &self.targets[self.targets.len() - 1]
    }

    /// Whether all that a `set` field would hold is this one value, which its signature takes only
    /// because it takes anything.
    fn is_set_of_one(&self, item: Item, arrival: Arrival) -> bool {
        let (census, target) = (self.census, self.last());
        let takes_anything = |top: embee_spec::SigId| {
            !census.plan.families[top.index()].needs_members && !census.is_given(top, item)
        };
        matches!(arrival, Arrival::Whole | Arrival::Path)
            && target.many
            && census.adopter(item, target).is_some_and(takes_anything)
    }

    /// Whether its items are unknown, and the column has no use for its fields.
    fn is_unreadable(&self, item: Item) -> bool {
        let (census, heap) = (self.census, &self.census.reader.heap);
        item.as_object().is_some_and(|object| heap.contents(object) == Word::UNKNOWN)
            && self.last().tops.iter().all(|top| !census.plan.families[top.index()].needs_members)
    }

    /// Whether a container in the last column stands for its items.
    fn unfolds(&self, item: Item, shape: ContainerShape, arrival: Arrival) -> bool {
        let (target, heap) = (self.last(), &self.census.reader.heap);
        let is_plural = match shape {
            ContainerShape::Map | ContainerShape::Record(_) => return false,
            _ if arrival == Arrival::Owner => true,
            _ if arrival == Arrival::Key => false,
            ContainerShape::Tuple => arrival == Arrival::Whole,
            ContainerShape::List | ContainerShape::Set => {
                // A collection with fields of its own is one atom only where a signature matches it.
                let is_whole = matches!(arrival, Arrival::Whole | Arrival::Path);
                item.as_object().is_none_or(|object| heap.fields(object).next().is_none())
                    || (is_whole || self.is_unreadable(item))
                        && target.tops.iter().all(|&top| !self.census.is_given(top, item))
            }
        };
        target.many && is_plural || !self.census.takes(item, target)
    }

    /// Containers within, which the column cannot take, are opened too. They may form a cycle.
    fn flatten(&mut self, outer: Container<'a>, emit: &mut impl FnMut(UnfoldedRow<'_>)) {
        let (census, column) = (self.census, self.targets.len() - 1);
        let (mut pending, mut seen) = (Vec::new(), None::<HashSet<Item>>);
        let mut next = Some(outer);
        let mut is_empty = true;
        while let Some(container) = next {
            self.doubt_end(container, column, emit);
            census.reader.entries(container, |_, item| {
                let item = census.reading(item, self.last());
                let inner = census.reader.container(item);
                match inner.filter(|inner| {
                    matches!(inner.shape, ContainerShape::List | ContainerShape::Set | ContainerShape::Tuple)
                }) {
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
        emit: &mut impl FnMut(UnfoldedRow<'_>),
    ) {
        let reader = &*self.census.reader;
        let is_map = matches!(container.shape, ContainerShape::Map | ContainerShape::Record(_));
        let Some(has_rows) = self.has_rows(container, column) else {
            return emit(Err(Misshapen::RowsOrIndexed(item)));
        };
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
                self.row[column] = self.census.key_reading(key, &self.targets[column]);
                self.put(parts.unwrap_or_default(), column);
                self.fill(value, next, Arrival::Among, emit);
            } else if let Some([earlier @ .., last]) = self.as_row(value, container.shape, has_rows, column) {
                self.put(earlier, column);
                self.fill(reader.whole(*last), column + earlier.len(), Arrival::Among, emit);
            } else if value.is_invalid() || reader.is_unknown(value) {
                self.end_with(reader.plain(value), column, emit);
            } else if container.shape == ContainerShape::Set
                && (!self.targets[column].int || reader.is_excerpt())
            {
                // An excerpt may have only some of a set's items, and so cannot give their indices.
                emit(Err(Misshapen::Flat(item)));
            } else {
                self.row[column] = key;
                self.fill(value, column + 1, Arrival::Among, emit);
            }
        });
        if is_empty && column > 0 {
            self.end_with(Item::NULL, column, emit);
        }
    }

    /// If the dump omits the end of the container, emits an unknown row. What is omitted may be a tuple, or a
    /// value that breaks the declaration.
    #[inline]
    fn doubt_end(&mut self, container: Container<'_>, column: usize, emit: &mut impl FnMut(UnfoldedRow<'_>)) {
        if container.is_open_ended {
            self.end_with(Item::Word(Word::UNKNOWN), column, emit);
        }
    }

    fn put(&mut self, words: &[Word], column: usize) {
        for ((cell, &word), target) in self.row[column..].iter_mut().zip(words).zip(&self.targets[column..]) {
            *cell = self.census.reading(self.census.reader.whole(word), target);
        }
    }

    /// The items of a tuple key that fills several columns, as in `{(a, b): weight}`.
    #[inline]
    fn key_parts(&self, key: Item, column: usize) -> Option<&'a [Word]> {
        let left = self.targets.len() - column;
        let parts = (left > 2).then(|| self.census.reader.container(key))??;
        let fits = parts.shape == ContainerShape::Tuple && parts.words.len() + 1 == left;
        (fits && !self.census.takes(key, &self.targets[column])).then_some(parts.words)
    }

    /// Whether a list of lists holds rows, although its first column, being open, could take the indices.
    /// `None` if both readings are likely.
    ///
    /// Only lists that are all as long as a row are in doubt. `[["Oslo", 5]]` has rows, since the items of
    /// one list would be of one kind. So has `[["Oslo", "Bergen"]]` for `City -> City`, since its cities
    /// are not numbers, as its indices are.
    fn has_rows(&self, outer: Container<'_>, column: usize) -> Option<bool> {
        let (census, reader, targets) = (self.census, &*self.census.reader, &self.targets[column..]);
        let is_open = !targets[0].int && census.adopter(Item::index(0), &targets[0]).is_some();
        if outer.shape != ContainerShape::List || outer.words.is_empty() || !is_open {
            return Some(false);
        }
        let kind = |word: &Word| match reader.item(*word).kind() {
            Some(WordKind::BigInt | WordKind::Fraction | WordKind::NonFinite) => Some(WordKind::Int),
            Some(WordKind::Null | WordKind::Cut | WordKind::Unknown) => None,
            kind => kind,
        };
        let (mut is_mixed, mut has_numbers) = (true, false);
        for &word in outer.words {
            let inner =
                reader.container(reader.item(word)).filter(|inner| inner.shape == ContainerShape::List);
            let Some(row) = inner.map(|inner| inner.words).filter(|row| row.len() == targets.len()) else {
                return Some(false);
            };
            let first = census.reading(reader.whole(row[0]), &targets[0]);
            if row.iter().any(|word| kind(word).is_none()) || !census.takes(first, &targets[0]) {
                return Some(false);
            }
            is_mixed &= row.iter().any(|word| kind(word) != kind(&row[0]));
            has_numbers |= kind(&row[0]) == Some(WordKind::Int);
        }
        let is_relation = targets[0].tops == targets[1].tops;
        let is_grid = targets.len() > 2 && outer.words.len() == targets.len();
        match (is_relation && !is_grid, has_numbers) {
            _ if is_mixed => Some(true),
            (false, _) => Some(false),
            (true, false) => Some(true),
            (true, true) => None,
        }
    }

    /// The items of a pair, or a longer row, in a collection of rows.
    #[inline]
    fn as_row(&self, item: Item, outer: ContainerShape, has_rows: bool, column: usize) -> Option<&'a [Word]> {
        let target = &self.targets[column];
        let inner = (!target.seq).then(|| self.census.reader.container(item))??;
        let is_row = match inner.shape {
            _ if inner.words.len() != self.targets.len() - column => false,
            ContainerShape::Tuple | ContainerShape::List if outer == ContainerShape::Set => true,
            ContainerShape::Tuple => !target.int || !self.census.takes(item, self.last()),
            ContainerShape::List => has_rows || !self.census.takes(Item::index(0), target),
            _ => false,
        };
        is_row.then_some(inner.words)
    }
}
