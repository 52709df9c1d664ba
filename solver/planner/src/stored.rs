//! Reads a state's relations, whichever of the four layouts each one has.
//!
//! The invariant is that the layout never shows in a result, and that tuples come in ascending order. So
//! the tuples with a given prefix are one slice, which is found without copying.
//!
//! Before: `kids` holds `a->b, a->c, b->d`, as whole tuples or as rows by owner. After `rest(kids, [a])`:
//! the slice that has `b` and `c`.

use std::ops::Range;
use std::sync::OnceLock;

use bitvec::vec::BitVec;
use embee_spec::TypedSpec;
use embee_state::{Atom, Layout, Part, Relation, State, StateValue};

use crate::integers::Numbers;

/// The handles of interned sets look like the atoms from this one on, which no state has.
pub const FIRST_HANDLE: u32 = 1 << 31;
/// Below this many tuples, a binary search is as quick as an index.
const INDEXED_FROM: usize = 256;
/// An index by first value may be this many times longer than the relation.
const MAX_SPARSENESS: u64 = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum StoredPart {
    Part(Part),
    Strings,
}

/// An index on the first column of a relation that is stored as whole tuples. A value is found by its offset
/// from the least one, whose bits are the first field.
enum OwnerIndex {
    /// For a set, a bit for each value.
    Members(u64, BitVec),
    /// For any other relation, the first row of each value.
    Starts(u64, Vec<u32>),
    /// The relation is too small or too sparse, and a binary search is used.
    Neither,
}

/// The tuples that follow a prefix: `width` cells each, of which the first `skip` belong to the prefix.
#[derive(Clone, Copy)]
pub struct Rest<'a> {
    pub cells: &'a [StateValue],
    pub width: usize,
    pub skip: usize,
}

impl<'a> Rest<'a> {
    /// All the sorted rows of `cells`.
    pub fn all(cells: &'a [StateValue], width: usize) -> Self {
        debug_assert!(cells.len().is_multiple_of(width), "the cells are whole rows");
        Self { cells, width, skip: 0 }
    }

    /// Keeps the rows whose next cells are `prefix`.
    #[inline]
    pub fn narrow(mut self, prefix: &[StateValue]) -> Self {
        for &value in prefix {
            let rows = self.rows_with(value);
            self.cells = &self.cells[rows.start * self.width..rows.end * self.width];
            self.skip += 1;
        }
        self
    }

    fn rows_with(self, value: StateValue) -> Range<usize> {
        let count = self.cells.len() / self.width;
        let cell = |row: usize| self.cells[row * self.width + self.skip];
        if count == 0 {
            return 0..0;
        }
        // In a sequence, or any map with consecutive keys, the key is the position.
        let guess = value.bits().wrapping_sub(cell(0).bits()) as usize;
        let is_first = guess < count && cell(guess) == value && (guess == 0 || cell(guess - 1) != value);
        let start = if is_first { guess } else { partition(0..count, |row| cell(row) < value) };
        let mut stride = 1;
        while start + stride <= count && cell(start + stride - 1) == value {
            stride *= 2;
        }
        start..partition(start + stride / 2..count.min(start + stride - 1), |row| cell(row) == value)
    }
}

/// The first position at which `is_before` fails.
fn partition(Range { mut start, mut end }: Range<usize>, is_before: impl Fn(usize) -> bool) -> usize {
    while start < end {
        let middle = start.midpoint(end);
        if is_before(middle) {
            start = middle + 1;
        } else {
            end = middle;
        }
    }
    start
}

pub struct StoredState<'a> {
    spec: &'a TypedSpec,
    pub state: &'a State,
    pub numbers: Numbers<'a>,
    /// The size of the largest relation.
    pub largest: usize,
    /// The number of tuples in all.
    pub total: usize,
    every_atom_has_a_sig: bool,
    owner_indexes: Vec<OnceLock<OwnerIndex>>,
    non_atoms: OnceLock<Vec<StateValue>>,
}

impl<'a> StoredState<'a> {
    pub fn new(spec: &'a TypedSpec, state: &'a State) -> Self {
        let sizes = || state.sigs.iter().chain(&state.fields).map(Relation::len);
        let largest = sizes().max().unwrap_or(0);
        let has_indexes = largest.max(state.strings.len()) >= INDEXED_FROM;
        let owner_indexes = if has_indexes { state.sigs.len() + state.fields.len() + 1 } else { 0 };
        let mut stored = Self {
            spec,
            state,
            numbers: Numbers { integers: state.integers, universe: &state.universe, met_incomparables: None },
            largest,
            total: sizes().sum(),
            every_atom_has_a_sig: false,
            owner_indexes: (0..owner_indexes).map(|_| OnceLock::new()).collect(),
            non_atoms: OnceLock::new(),
        };
        let atoms: usize = stored.top_level().map(|sig| stored.atoms_in(sig)).sum();
        stored.every_atom_has_a_sig = atoms == state.universe.atom_count() as usize;
        stored
    }

    fn top_level(&self) -> impl Iterator<Item = StoredPart> {
        self.spec.top_level_sigs().map(|sig| StoredPart::Part(Part::Sig(sig)))
    }

    fn atoms_in(&self, set: StoredPart) -> usize {
        match self.relation(set).layout() {
            Layout::Tuples(members) => members.partition_point(|member| member.as_atom().is_some()),
            _ => self.relation(set).len(),
        }
    }

    #[inline]
    pub fn relation(&self, source: StoredPart) -> &'a Relation {
        match source {
            StoredPart::Part(part) => &self.state[part],
            StoredPart::Strings => &self.state.strings,
        }
    }

    #[inline]
    pub fn in_univ(&self, value: StateValue) -> bool {
        (self.every_atom_has_a_sig && value.bits() < u64::from(FIRST_HANDLE)) || self.search_univ(value)
    }

    fn search_univ(&self, value: StateValue) -> bool {
        self.numbers.contains(value)
            || value.is_fraction()
            || value.is_instant()
            || self.top_level().chain([StoredPart::Strings]).any(|set| self.has(set, value))
            // `lower` and `concat` make strings that the state does not have.
            || value.is_string() && self.spec.opens_value_modules()
    }

    /// Whether the set holds the value.
    #[inline]
    pub fn has(&self, set: StoredPart, value: StateValue) -> bool {
        match self.relation(set).layout() {
            Layout::Range(atoms) => (u64::from(atoms.start)..u64::from(atoms.end)).contains(&value.bits()),
            Layout::Tuples(members) => match self.owner_index(set, members, 1) {
                OwnerIndex::Members(first, bits) => {
                    bits.get(value.bits().wrapping_sub(*first) as usize).is_some_and(|bit| *bit)
                }
                _ => members.binary_search(&value).is_ok(),
            },
            _ => false,
        }
    }

    /// Whether a relation of at least two columns has the tuple.
    pub fn contains(&self, source: StoredPart, tuple: &[StateValue]) -> bool {
        !self.rest(source, tuple).cells.is_empty()
    }

    /// The last cell of the first tuple that starts with `prefix`, or empty.
    pub fn lookup(&self, source: StoredPart, prefix: &[StateValue]) -> StateValue {
        let rest = self.rest(source, prefix);
        rest.cells.get(rest.width - 1).copied().unwrap_or(StateValue::EMPTY)
    }

    /// The first member of a set, or empty.
    #[inline]
    pub fn only(&self, set: StoredPart) -> StateValue {
        match self.relation(set).layout() {
            Layout::Range(atoms) if !atoms.is_empty() => StateValue::atom(atoms.start),
            Layout::Tuples(members) if !members.is_empty() => members[0],
            _ => StateValue::EMPTY,
        }
    }

    /// As [`Self::lookup`] in a binary relation.
    #[inline]
    pub fn follow(&self, source: StoredPart, owner: StateValue) -> StateValue {
        match self.relation(source).layout() {
            Layout::Column { first, values } => cell_of(*first, values, owner),
            _ => self.lookup(source, &[owner]),
        }
    }

    /// What follows a prefix of at least one value, in a relation of at least two columns.
    #[inline]
    pub fn rest(&self, source: StoredPart, prefix: &[StateValue]) -> Rest<'a> {
        let relation = self.relation(source);
        let (owner, arity) = (prefix[0], relation.arity());
        let rows = match relation.layout() {
            Layout::Column { first, values } => {
                let value = values.get(position(owner, *first)).filter(|value| !value.is_empty());
                Rest::all(value.map_or(&[], std::slice::from_ref), 1)
            }
            Layout::Rows { first, offsets, cells } => {
                Rest::all(rows_at(cells, arity - 1, offsets, position(owner, *first)), arity - 1)
            }
            Layout::Tuples(cells) => match self.owner_index(source, cells, arity) {
                OwnerIndex::Starts(first, starts) => {
                    let at = owner.bits().wrapping_sub(*first) as usize;
                    Rest { cells: rows_at(cells, arity, starts, at), width: arity, skip: 1 }
                }
                _ => Rest::all(cells, arity).narrow(&[owner]),
            },
            Layout::Range(_) => Rest::all(&[], 1),
        };
        rows.narrow(&prefix[1..])
    }

    fn owner_index(&self, source: StoredPart, cells: &[StateValue], arity: usize) -> &OwnerIndex {
        if cells.len() / arity < INDEXED_FROM {
            return &OwnerIndex::Neither;
        }
        let slot = match source {
            StoredPart::Strings => 0,
            StoredPart::Part(part) => 1 + part.index(self.spec),
        };
        self.owner_indexes[slot].get_or_init(|| build_owner_index(cells, arity))
    }

    /// The number of positions that [`Self::cell`] accepts: one for each owner of a column, or else each tuple.
    pub fn positions(&self, source: StoredPart) -> usize {
        match self.relation(source).layout() {
            Layout::Column { values, .. } => values.len(),
            _ => self.relation(source).len(),
        }
    }

    /// The number of places that a scan visits: owners where the layout has them, and else tuples.
    pub fn scanned_positions(&self, source: StoredPart) -> usize {
        match self.relation(source).layout() {
            Layout::Rows { offsets, .. } => offsets.len().saturating_sub(1),
            _ => self.positions(source),
        }
    }

    /// One cell of the tuple at a position, if there is a tuple.
    pub fn cell(&self, source: StoredPart, at: usize, column: usize) -> Option<StateValue> {
        let arity = self.relation(source).arity();
        match self.relation(source).layout() {
            Layout::Range(atoms) => atoms.clone().nth(at).map(StateValue::atom),
            Layout::Column { first, values } => {
                let value = values.get(at).filter(|value| !value.is_empty())?;
                Some(if column == 0 { StateValue::atom(first + at as Atom) } else { *value })
            }
            Layout::Rows { first, offsets, .. } if column == 0 => Some(StateValue::atom(
                first + offsets.partition_point(|&start| start as usize <= at) as Atom - 1,
            )),
            Layout::Rows { cells, .. } => cells.get(at * (arity - 1) + column - 1).copied(),
            Layout::Tuples(cells) => cells.get(at * arity + column).copied(),
        }
    }

    /// Whether every value in the column passes the test.
    pub fn all_in_column(
        &self,
        source: StoredPart,
        column: usize,
        test: impl Fn(StateValue) -> bool,
    ) -> bool {
        let arity = self.relation(source).arity();
        let all_cells = |cells: &[StateValue], skip, width| {
            cells.iter().skip(skip).step_by(width).all(|&cell| test(cell))
        };
        match self.relation(source).layout() {
            Layout::Range(atoms) => atoms.clone().all(|atom| test(StateValue::atom(atom))),
            Layout::Column { first, values } if column == 0 => {
                (*first..).zip(values).all(|(atom, value)| test(StateValue::atom(atom)) || value.is_empty())
            }
            Layout::Column { values, .. } => values.iter().all(|&value| value.is_empty() || test(value)),
            Layout::Rows { first, offsets, .. } if column == 0 => (*first..)
                .zip(offsets.windows(2))
                .all(|(atom, rows)| test(StateValue::atom(atom)) || rows[0] == rows[1]),
            Layout::Rows { cells, .. } => all_cells(cells, column - 1, arity - 1),
            Layout::Tuples(cells) => all_cells(cells, column, arity),
        }
    }

    /// The values other than atoms that occur anywhere in the state, in storage order.
    pub fn non_atoms(&self) -> &[StateValue] {
        self.non_atoms.get_or_init(|| {
            let mut non_atoms = Vec::new();
            for relation in self.state.sigs.iter().chain(&self.state.fields).chain([&self.state.strings]) {
                relation.for_each(|tuple| {
                    non_atoms.extend(tuple.iter().filter(|value| value.as_atom().is_none()))
                });
            }
            non_atoms.sort_unstable();
            non_atoms.dedup();
            non_atoms
        })
    }
}

/// An owner's value in a column, or empty.
#[inline]
pub fn cell_of(first: Atom, values: &[StateValue], owner: StateValue) -> StateValue {
    values.get(position(owner, first)).copied().unwrap_or(StateValue::EMPTY)
}

#[inline]
fn position(owner: StateValue, first: Atom) -> usize {
    usize::try_from(owner.bits().wrapping_sub(u64::from(first))).unwrap_or(usize::MAX)
}

#[inline]
pub fn rows_at<'a>(cells: &'a [StateValue], width: usize, starts: &[u32], at: usize) -> &'a [StateValue] {
    match starts.get(at..).unwrap_or_default() {
        [start, end, ..] => &cells[*start as usize * width..*end as usize * width],
        _ => &[],
    }
}

fn build_owner_index(cells: &[StateValue], arity: usize) -> OwnerIndex {
    let first = cells[0].bits();
    let span = cells[cells.len() - arity].bits() - first;
    let heads = cells.iter().step_by(arity).map(|head| (head.bits() - first) as usize);
    if arity == 1 && span / 32 <= cells.len() as u64 * MAX_SPARSENESS {
        let mut bits = BitVec::repeat(false, span as usize + 1);
        heads.for_each(|head| bits.set(head, true));
        OwnerIndex::Members(first, bits)
    } else if arity > 1 && span <= cells.len() as u64 * MAX_SPARSENESS {
        let mut starts = vec![0; span as usize + 2];
        heads.for_each(|head| starts[head + 1] += 1);
        (1..starts.len()).for_each(|at| starts[at] += starts[at - 1]);
        OwnerIndex::Starts(first, starts)
    } else {
        OwnerIndex::Neither
    }
}
