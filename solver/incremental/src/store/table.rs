//! A relation that can be read both as it was before a change and as it is after.
//!
//! Each row is marked as old, new or both, and a removed row stays in the indexes until the change is
//! committed. For example, after `a->b` is replaced with `a->c`, the row `a->b` is old, `a->c` is new, and
//! an untouched `d->e` is both. A row of a set keeps its number until its removal is committed.
//!
//! Invariant: no two rows in the indexes have the same tuple, and after a commit each of them is both old and
//! new.

use std::cell::{OnceCell, RefCell};

use embee_state::{Layout, Relation, StateValue};
use foldhash::HashMap;

use super::index::{NO_ROW, TableCells, TableIndex};
use super::{KeptTuple, RowId};

/// A wider table has no index but that on its key, so no query may read it.
pub const MAX_ARITY: usize = 8;

/// A set of columns, as bits.
pub type Columns = usize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Time {
    Old = 1,
    New = 2,
}

impl Time {
    pub fn other(self) -> Self {
        if self == Self::Old { Self::New } else { Self::Old }
    }
}

/// The rows that a change concerns.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Delta {
    /// Those that are there at this time and not at the other.
    Only(Time),
    /// One row for each key whose value has changed.
    Keys,
}

const OLD: u8 = Time::Old as u8;
const NEW: u8 = Time::New as u8;
/// The row is in `touched`.
const TOUCHED: u8 = 4;
/// The row is in the indexes. Any other is free.
const LINKED: u8 = 8;

#[derive(Default)]
pub struct KeptTable {
    arity: usize,
    /// So many leading columns are expected to determine the row.
    key_len: usize,
    values: Vec<StateValue>,
    marks: Vec<u8>,
    free: Vec<RowId>,
    len: usize,
    /// How many more new rows there are than keys.
    surplus: usize,
    by_key: TableIndex,
    /// By their columns. Each is built when it is first read.
    indexes: Vec<OnceCell<Box<TableIndex>>>,
    fanouts: RefCell<HashMap<Columns, f64>>,
    touched: Vec<RowId>,
    added: Vec<RowId>,
    removed: Vec<RowId>,
    changed_keys: Vec<RowId>,
}

impl KeptTable {
    pub fn set(arity: usize) -> Self {
        Self::new(arity, arity)
    }

    /// A table that is expected to have at most one value in its last column for each key.
    pub fn function(arity: usize) -> Self {
        Self::new(arity, arity - 1)
    }

    fn new(arity: usize, key_len: usize) -> Self {
        let count = if arity <= MAX_ARITY { 1 << arity } else { 0 };
        let indexes = std::iter::repeat_with(OnceCell::new).take(count).collect();
        Self { arity, key_len, by_key: TableIndex::new(0..key_len), indexes, ..Self::default() }
    }

    /// Fills an empty table, outside any change.
    pub fn load(&mut self, relation: &Relation) {
        debug_assert!(self.marks.is_empty() && relation.arity() == self.arity);
        self.values.reserve(relation.len() * self.arity);
        relation.for_each(|tuple| {
            self.surplus += usize::from(self.by_key.first(self.cells(), &tuple[..self.key_len]) != NO_ROW);
            self.allocate(tuple, OLD | NEW);
        });
        self.len = relation.len();
    }

    pub fn arity(&self) -> usize {
        self.arity
    }

    pub fn key_len(&self) -> usize {
        self.key_len
    }

    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether it was made as a function, and is one.
    pub fn is_function(&self) -> bool {
        self.key_len < self.arity && self.surplus == 0
    }

    #[inline]
    fn cells(&self) -> TableCells<'_> {
        TableCells { values: &self.values, arity: self.arity }
    }

    #[inline]
    pub fn tuple(&self, row: RowId) -> &[StateValue] {
        self.cells().row(row)
    }

    #[inline]
    pub fn has(&self, row: RowId, time: Time) -> bool {
        self.marks[row as usize] & time as u8 != 0
    }

    pub fn all(&self, time: Time) -> impl Iterator<Item = RowId> {
        (0..self.marks.len() as RowId).filter(move |&row| self.has(row, time))
    }

    #[inline]
    fn chain<'a>(&self, index: &'a TableIndex, key: &[StateValue]) -> impl Iterator<Item = RowId> + use<'a> {
        let mut next = index.first(self.cells(), key);
        std::iter::from_fn(move || {
            let row = Some(next).filter(|&row| row != NO_ROW)?;
            next = index.next(row);
            Some(row)
        })
    }

    fn is_key(&self, columns: Columns) -> bool {
        columns + 1 == 1 << self.key_len
    }

    pub fn has_index(&self, columns: Columns) -> bool {
        self.is_key(columns) || self.indexes[columns].get().is_some()
    }

    /// The rows that have the values `key` in `columns`.
    #[inline]
    pub fn matching<'a>(
        &'a self,
        columns: Columns,
        key: &[StateValue],
        time: Time,
    ) -> impl Iterator<Item = RowId> + use<'a> {
        let index = if self.is_key(columns) {
            &self.by_key
        } else {
            &**self.indexes[columns].get_or_init(|| self.build_index(columns))
        };
        self.chain(index, key).filter(move |&row| self.has(row, time))
    }

    #[cold]
    fn build_index(&self, columns: Columns) -> Box<TableIndex> {
        let mut index =
            Box::new(TableIndex::new((0..self.arity).filter(|column| columns >> column & 1 == 1)));
        for (row, _) in (0..).zip(&self.marks).filter(|&(_, &mark)| mark & LINKED != 0) {
            index.add(self.cells(), row);
        }
        index
    }

    #[inline]
    fn with_key(&self, key: &[StateValue], time: Time) -> Option<RowId> {
        self.chain(&self.by_key, key).find(|&row| self.has(row, time))
    }

    /// The new tuples that have the value in this column. Unlike a query, it reads a table of any width.
    pub fn tuples_with(&self, column: usize, value: StateValue) -> Vec<Vec<StateValue>> {
        let tuple = |row| self.tuple(row).to_vec();
        match self.arity <= MAX_ARITY {
            true => self.matching(1 << column, &[value], Time::New).map(tuple).collect(),
            false => self.all(Time::New).filter(|&row| self.tuple(row)[column] == value).map(tuple).collect(),
        }
    }

    /// The value of a function, or [`StateValue::EMPTY`].
    #[inline]
    pub fn get(&self, key: &[StateValue], time: Time) -> StateValue {
        let value = |row: RowId| self.values[row as usize * self.arity + self.key_len];
        self.with_key(key, time).map_or(StateValue::EMPTY, value)
    }

    #[inline]
    fn locate(&self, tuple: &[StateValue]) -> Option<RowId> {
        debug_assert_eq!(tuple.len(), self.arity);
        let (key, rest) = tuple.split_at(self.key_len);
        self.chain(&self.by_key, key).find(|&row| rest.is_empty() || self.tuple(row)[self.key_len] == rest[0])
    }

    #[inline]
    pub fn find(&self, tuple: &[StateValue], time: Time) -> Option<RowId> {
        self.locate(tuple).filter(|&row| self.has(row, time))
    }

    pub fn insert(&mut self, tuple: &[StateValue]) -> RowId {
        let row = self.locate(tuple).unwrap_or_else(|| self.allocate(tuple, 0));
        if !self.has(row, Time::New) {
            self.surplus += usize::from(self.has_rival(row));
            self.len += 1;
            self.toggle(row);
        }
        row
    }

    pub fn remove(&mut self, tuple: &[StateValue]) {
        if let Some(row) = self.find(tuple, Time::New) {
            self.remove_row(row);
        }
    }

    pub fn remove_row(&mut self, row: RowId) {
        debug_assert!(self.has(row, Time::New));
        self.toggle(row);
        self.len -= 1;
        self.surplus -= usize::from(self.has_rival(row));
        // A key that is written many times in one change must not gather a row for each.
        if self.key_len < self.arity && !self.has(row, Time::Old) {
            self.release(row);
        }
    }

    /// Sets the value of a function, or removes it if `value` is empty. Says whether that changed it.
    pub fn put(&mut self, key: &[StateValue], value: StateValue) -> bool {
        let row = self.with_key(key, Time::New);
        if row.map_or(StateValue::EMPTY, |row| self.tuple(row)[self.key_len]) == value {
            return false;
        }
        row.into_iter().for_each(|row| self.remove_row(row));
        if !value.is_empty() {
            self.insert(&key.iter().copied().chain([value]).collect::<KeptTuple>());
        }
        true
    }

    /// Whether a new row has the key of this one, which is not new.
    fn has_rival(&self, row: RowId) -> bool {
        self.key_len < self.arity && self.with_key(&self.tuple(row)[..self.key_len], Time::New).is_some()
    }

    fn toggle(&mut self, row: RowId) {
        let mark = &mut self.marks[row as usize];
        if *mark & TOUCHED == 0 {
            self.touched.push(row);
        }
        *mark = (*mark ^ NEW) | TOUCHED;
    }

    fn allocate(&mut self, tuple: &[StateValue], mark: u8) -> RowId {
        let row = if let Some(row) = self.free.pop() {
            self.values[row as usize * self.arity..][..self.arity].copy_from_slice(tuple);
            self.marks[row as usize] |= mark | LINKED;
            row
        } else {
            self.values.extend_from_slice(tuple);
            self.marks.push(mark | LINKED);
            self.marks.len() as RowId - 1
        };
        self.in_each_index(|index, cells| index.add(cells, row));
        row
    }

    fn release(&mut self, row: RowId) {
        self.in_each_index(|index, cells| index.remove(cells, row));
        self.marks[row as usize] &= TOUCHED;
        self.free.push(row);
    }

    fn in_each_index(&mut self, mut update: impl FnMut(&mut TableIndex, TableCells)) {
        let cells = TableCells { values: &self.values, arity: self.arity };
        update(&mut self.by_key, cells);
        self.indexes.iter_mut().filter_map(OnceCell::get_mut).for_each(|index| update(index, cells));
    }

    /// Ends the writing of a change, so that [`Self::delta`] can be read.
    pub fn seal(&mut self) {
        debug_assert!(!self.is_changed(), "a change is sealed once");
        for &row in &self.touched {
            match self.marks[row as usize] & (OLD | NEW) {
                NEW => self.added.push(row),
                OLD => self.removed.push(row),
                _ => continue,
            }
            if self.has(row, Time::New) || !self.has_rival(row) {
                self.changed_keys.push(row);
            }
        }
    }

    #[inline]
    pub fn delta(&self, delta: Delta) -> &[RowId] {
        match delta {
            Delta::Only(Time::New) => &self.added,
            Delta::Only(Time::Old) => &self.removed,
            Delta::Keys => &self.changed_keys,
        }
    }

    /// The tuples that are there at this time and not at the other.
    pub fn only(&self, time: Time) -> impl Iterator<Item = &[StateValue]> {
        self.delta(Delta::Only(time)).iter().map(|&row| self.tuple(row))
    }

    #[inline]
    pub fn is_changed(&self) -> bool {
        !self.added.is_empty() || !self.removed.is_empty()
    }

    /// Makes the new rows the old ones too.
    pub fn commit(&mut self) {
        if self.touched.is_empty() {
            return;
        }
        while let Some(row) = self.touched.pop() {
            self.marks[row as usize] &= !TOUCHED;
            if self.has(row, Time::New) {
                self.marks[row as usize] |= OLD;
            } else if self.marks[row as usize] & LINKED != 0 {
                self.release(row);
            }
        }
        for rows in [&mut self.touched, &mut self.added, &mut self.removed, &mut self.changed_keys] {
            rows.clear();
            // One large change must not hold its memory for ever.
            rows.shrink_to(1024);
        }
    }

    /// About how many rows agree with a random row in these columns. A few crowded keys thus count for much.
    pub fn fanout(&self, columns: Columns) -> f64 {
        if (!columns).trailing_zeros() as usize >= self.key_len {
            return 1.0;
        }
        *self.fanouts.borrow_mut().entry(columns).or_insert_with(|| self.sampled_fanout(columns))
    }

    fn sampled_fanout(&self, columns: Columns) -> f64 {
        let mut rng = fastrand::Rng::with_seed(0);
        let (slots, wanted) = (self.marks.len(), 64 + 4 * self.marks.len().isqrt());
        let mut sample: Vec<RowId> = if slots <= wanted {
            (0..slots as RowId).collect()
        } else {
            (0..wanted).map(|_| rng.u32(..slots as RowId)).collect()
        };
        sample.sort_unstable();
        sample.dedup();
        sample.retain(|&row| self.has(row, Time::New));
        let (mut counts, mut pairs) = (HashMap::<KeptTuple, usize>::default(), 0);
        for &row in &sample {
            let chosen = self.tuple(row).iter().enumerate().filter(|(column, _)| columns >> column & 1 == 1);
            let count = counts.entry(chosen.map(|(_, &value)| value).collect()).or_default();
            pairs += 2 * *count;
            *count += 1;
        }
        let all_pairs = (sample.len() * sample.len().saturating_sub(1)).max(1);
        1.0 + self.len.saturating_sub(1) as f64 * pairs as f64 / all_pairs as f64
    }

    /// Drops what was built or measured for queries that are gone.
    pub fn forget_queries(&mut self) {
        self.indexes.iter_mut().for_each(|index| drop(index.take()));
        self.fanouts.get_mut().clear();
    }

    /// The new rows, in the layout that the other engines read fastest.
    pub fn to_relation(&self) -> Relation {
        let tuples = || self.all(Time::New).map(|row| self.tuple(row));
        let owners = tuples().try_fold((u32::MAX, 0), |(first, end), tuple| {
            tuple[0].as_atom().map(|atom| (first.min(atom), end.max(atom + 1)))
        });
        match owners.filter(|_| self.len > 0).map(|(first, end)| first..end) {
            Some(owners) if self.arity == 1 && owners.len() == self.len => Relation::range(owners),
            Some(owners) if self.arity == 2 && self.is_function() && owners.len() <= 16 * self.len => {
                let mut values = vec![StateValue::EMPTY; owners.len()];
                tuples().for_each(|pair| values[pair[0].bits() as usize - owners.start as usize] = pair[1]);
                Relation::new(2, Layout::Column { first: owners.start, values })
            }
            _ => Relation::from_tuples(self.arity, tuples()),
        }
    }
}
