//! Finds the rows of a table that have given values in some columns.
//!
//! The rows of one key form a doubly linked list, so a row joins or leaves in constant time however many
//! share its key. For example, an index of `a->x b->y c->x` on the second column has the lists
//! `x: 2, 0` and `y: 1`. The head of a list is found in an array if the key is one atom, and else by hash.
//!
//! Invariant: each row that was added and not removed is in exactly one list, that of its key.

use std::hash::{BuildHasher, Hasher};

use embee_state::StateValue;
use foldhash::fast::RandomState;
use hashbrown::HashTable;
use hashbrown::hash_table::Entry;
use smallvec::SmallVec;

use super::{KeptTuple, RowId};

pub const NO_ROW: RowId = RowId::MAX;

/// The rows of a table, laid end to end.
#[derive(Clone, Copy)]
pub struct TableCells<'a> {
    pub values: &'a [StateValue],
    pub arity: usize,
}

impl<'a> TableCells<'a> {
    #[inline]
    pub fn row(self, row: RowId) -> &'a [StateValue] {
        &self.values[row as usize * self.arity..][..self.arity]
    }
}

#[derive(Clone, Copy)]
struct Links {
    previous: RowId,
    next: RowId,
}

#[derive(Default)]
pub struct TableIndex {
    columns: SmallVec<[usize; 4]>,
    by_atom: Vec<RowId>,
    by_hash: HashTable<RowId>,
    hasher: RandomState,
    links: Vec<Links>,
}

#[inline]
fn position(key: &[StateValue]) -> Option<usize> {
    match key {
        [] => Some(0),
        [only] => only.as_atom().map(|atom| atom as usize),
        _ => None,
    }
}

#[inline]
fn hash(hasher: &RandomState, key: impl Iterator<Item = StateValue>) -> u64 {
    let mut hasher = hasher.build_hasher();
    key.for_each(|value| hasher.write_u64(value.bits()));
    hasher.finish()
}

#[inline]
fn has_key(columns: &[usize], tuple: &[StateValue], key: &[StateValue]) -> bool {
    columns.iter().zip(key).all(|(&column, &value)| tuple[column] == value)
}

impl TableIndex {
    pub fn new(columns: impl Iterator<Item = usize>) -> Self {
        Self { columns: columns.collect(), ..Self::default() }
    }

    #[inline]
    pub fn first(&self, cells: TableCells, key: &[StateValue]) -> RowId {
        match position(key) {
            Some(at) => self.by_atom.get(at).copied().unwrap_or(NO_ROW),
            None => self.first_by_hash(cells, key),
        }
    }

    fn first_by_hash(&self, cells: TableCells, key: &[StateValue]) -> RowId {
        let is_head = |&row: &RowId| has_key(&self.columns, cells.row(row), key);
        self.by_hash.find(hash(&self.hasher, key.iter().copied()), is_head).copied().unwrap_or(NO_ROW)
    }

    #[inline]
    pub fn next(&self, row: RowId) -> RowId {
        self.links[row as usize].next
    }

    pub fn add(&mut self, cells: TableCells, row: RowId) {
        let next = self.replace_head(cells, row, row);
        if self.links.len() <= row as usize {
            self.links.resize(row as usize + 1, Links { previous: NO_ROW, next: NO_ROW });
        }
        self.links[row as usize] = Links { previous: NO_ROW, next };
        if next != NO_ROW {
            self.links[next as usize].previous = row;
        }
    }

    pub fn remove(&mut self, cells: TableCells, row: RowId) {
        let Links { previous, next } = self.links[row as usize];
        if previous == NO_ROW {
            self.replace_head(cells, row, next);
        } else {
            self.links[previous as usize].next = next;
        }
        if next != NO_ROW {
            self.links[next as usize].previous = previous;
        }
    }

    /// Starts the list for the key of `row` at `head`, and gives the head that it had.
    fn replace_head(&mut self, cells: TableCells, row: RowId, head: RowId) -> RowId {
        let Self { columns, by_atom, by_hash, hasher, .. } = self;
        let key_of = |row: RowId| columns.iter().map(move |&column| cells.row(row)[column]);
        let key: KeptTuple = key_of(row).collect();
        if let Some(at) = position(&key) {
            if by_atom.len() <= at {
                by_atom.resize(at + 1, NO_ROW);
            }
            return std::mem::replace(&mut by_atom[at], head);
        }
        let is_head = |&other: &RowId| has_key(columns, cells.row(other), &key);
        match by_hash.entry(hash(hasher, key_of(row)), is_head, |&other| hash(hasher, key_of(other))) {
            Entry::Occupied(entry) if head == NO_ROW => entry.remove().0,
            Entry::Occupied(mut entry) => std::mem::replace(entry.get_mut(), head),
            Entry::Vacant(entry) => {
                entry.insert(head);
                NO_ROW
            }
        }
    }
}
