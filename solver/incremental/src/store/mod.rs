//! The state as tables that can be updated in place.
//!
//! The signatures and fields come first, in the order of [`Part::all`], then the set `String`, the gaps, and
//! the tables of the views. Between two rechecks every table is committed, so its old and new rows are the same.
//!
//! Invariant: `String` and the gaps agree with the stored tables at both times. For example, when the last
//! tuple with "a" is removed from a field, the row "a" leaves `String` in the same change.

mod census;
mod gaps;
mod index;
mod table;

use std::ops::{Index, IndexMut};
use std::sync::Arc;

use embee_spec::{DeclaredColumn, Kind, Multiplicity, SigKind, TypedSpec};
use embee_state::{Part, Relation, State, StateValue, Universe};
use smallvec::SmallVec;

use census::ValueCounts;
use gaps::Gaps;
pub use table::{Columns, Delta, KeptTable, MAX_ARITY, Time};

pub type RowId = u32;
pub type KeptTuple = SmallVec<[StateValue; 4]>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct KeptTableId(pub usize);

/// Insertions and removals, in their order.
#[derive(Default)]
pub struct TupleChanges {
    /// Each with whether it inserts.
    entries: Vec<(KeptTableId, bool)>,
    values: Vec<StateValue>,
}

impl TupleChanges {
    pub fn push(&mut self, table: KeptTableId, is_inserted: bool, tuple: &[StateValue]) {
        self.entries.push((table, is_inserted));
        self.values.extend_from_slice(tuple);
    }

    pub fn len(&self) -> usize {
        self.entries.len()
    }

    pub fn clear(&mut self) {
        self.entries.clear();
        self.entries.shrink_to(1024);
        self.values.clear();
        self.values.shrink_to(4096);
    }
}

pub struct TableStore {
    pub universe: Arc<Universe>,
    tables: Vec<KeptTable>,
    /// By signature and field, whether it is a top-level signature.
    is_home: Vec<bool>,
    /// By signature and field, the columns declared as `Int`, each with the number of other values in it.
    integer_columns: Vec<Vec<(usize, usize)>>,
    gaps: Vec<Gaps>,
    census: ValueCounts,
    literals: Vec<StateValue>,
}

impl TableStore {
    pub fn new(spec: &TypedSpec, state: &State, literals: &[StateValue]) -> Self {
        let mut census = ValueCounts::new(spec.opens_value_modules());
        let (mut tables, mut homes, mut integer_columns) = (Vec::new(), Vec::new(), Vec::new());
        for part in Part::all(spec) {
            let (multiplicity, is_home) = match part {
                Part::Sig(sig) => (spec[sig].multiplicity, spec[sig].kind == SigKind::TopLevel),
                Part::Field(field) => (spec[field].columns.last().and_then(|last| last.multiplicity), false),
            };
            let is_single = matches!(multiplicity, Some(Multiplicity::One | Multiplicity::Lone));
            let mut table = if is_single { KeptTable::function } else { KeptTable::set }(state[part].arity());
            table.load(&state[part]);
            for &value in table.all(Time::New).flat_map(|row| table.tuple(row)) {
                census.count(value, is_home, 1);
            }
            let misfits =
                |column| (column, misfits(table.all(Time::New).map(|row| table.tuple(row)), column));
            integer_columns.push(declared_as_integers(spec, part).into_iter().map(misfits).collect());
            tables.push(table);
            homes.push(is_home);
        }
        for &literal in literals {
            census.count(literal, false, 1);
        }
        let mut strings = KeptTable::set(1);
        strings.load(&Relation::from_cells(1, census.strings()));
        tables.push(strings);
        let mut gaps = Vec::new();
        for field in spec.field_ids() {
            if let [DeclaredColumn { multiplicity: Some(Multiplicity::One), .. }] = spec[field].columns[..] {
                let [field, owner] =
                    [Part::Field(field), Part::Sig(spec[field].owner)].map(|it| KeptTableId(it.index(spec)));
                gaps.push(Gaps { field, owner, table: KeptTableId(tables.len()) });
                tables.push(gaps[gaps.len() - 1].find_all(&tables));
            }
        }
        Self {
            universe: state.universe.clone(),
            tables,
            is_home: homes,
            integer_columns,
            gaps,
            census,
            literals: literals.to_vec(),
        }
    }

    pub fn strings(&self) -> KeptTableId {
        KeptTableId(self.is_home.len())
    }

    /// The tables that are not views.
    pub fn stored(&self) -> &[KeptTable] {
        &self.tables[..=self.strings().0]
    }

    /// The number of tuples in the state.
    pub fn size(&self) -> usize {
        self.stored().iter().map(KeptTable::len).sum()
    }

    pub fn has_strays(&self) -> bool {
        self.census.has_strays()
    }

    /// Whether the column is declared to hold integers, and holds nothing else.
    pub fn holds_integers(&self, table: KeptTableId, column: usize) -> bool {
        self.integer_columns.get(table.0).is_some_and(|columns| columns.contains(&(column, 0)))
    }

    /// All that a lowering may take for granted about a stored table: whether it is a function, and which
    /// columns hold only integers.
    pub fn traits(&self, table: KeptTableId) -> u64 {
        let columns = self.integer_columns.get(table.0).into_iter().flatten();
        let integers = columns.filter(|&&(_, misfits)| misfits == 0).map(|(column, _)| 1 << column);
        integers.sum::<u64>() | u64::from(self[table].is_function())
    }

    /// The table of the atoms of `owner` that have no value in `field`, if that is kept.
    pub fn gaps(&self, field: KeptTableId, owner: KeptTableId) -> Option<KeptTableId> {
        self.gaps.iter().find(|gaps| (gaps.field, gaps.owner) == (field, owner)).map(|gaps| gaps.table)
    }

    /// Whether the string is in `String` whatever the fields hold.
    pub fn is_literal(&self, text: StateValue) -> bool {
        self.literals.contains(&text)
    }

    /// Whether it is known, without an index, that no new row of the table holds the value.
    pub fn lacks(&self, table: KeptTableId, value: StateValue) -> bool {
        self.is_home.get(table.0) == Some(&false) && self.census.is_unmentioned(value)
    }

    /// By stored table, whether the changes may write it.
    pub fn written_by(&self, changes: &TupleChanges) -> SmallVec<[bool; 64]> {
        let mut written = SmallVec::from_elem(false, self.stored().len());
        changes.entries.iter().for_each(|(table, _)| written[table.0] = true);
        written[self.strings().0] = changes.values.iter().any(|value| value.is_string());
        written
    }

    /// Writes the changes and seals the stored tables.
    pub fn apply(&mut self, changes: &TupleChanges) {
        let mut values = &changes.values[..];
        for &(table, is_inserted) in &changes.entries {
            let (tuple, rest) = values.split_at(self[table].arity());
            if is_inserted {
                self[table].insert(tuple);
            } else {
                self[table].remove(tuple);
            }
            values = rest;
        }
        let (parts, others) = self.tables.split_at_mut(self.is_home.len());
        let strings = &mut others[0];
        for ((table, &is_home), columns) in parts.iter_mut().zip(&self.is_home).zip(&mut self.integer_columns)
        {
            table.seal();
            if !table.is_changed() {
                continue;
            }
            for (column, count) in columns {
                *count += misfits(table.only(Time::New), *column);
                *count -= misfits(table.only(Time::Old), *column);
            }
            for &value in table.only(Time::New).flatten() {
                if self.census.count(value, is_home, 1) {
                    strings.insert(&[value]);
                }
            }
            for &value in table.only(Time::Old).flatten() {
                if self.census.count(value, is_home, -1) {
                    strings.remove(&[value]);
                }
            }
        }
        strings.seal();
        for (gaps, table) in self.gaps.iter().zip(&mut others[1..]) {
            gaps.update(table, parts);
        }
    }

    pub fn commit(&mut self) {
        self.tables.iter_mut().for_each(KeptTable::commit);
    }

    pub fn add_view(&mut self, table: KeptTable) -> KeptTableId {
        self.tables.push(table);
        KeptTableId(self.tables.len() - 1)
    }

    /// Drops the views, and the indexes that queries asked for.
    pub fn forget_queries(&mut self) {
        self.tables.truncate(self.stored().len() + self.gaps.len());
        self.tables.iter_mut().for_each(KeptTable::forget_queries);
    }
}

fn declared_as_integers(spec: &TypedSpec, part: Part) -> Vec<usize> {
    let Part::Field(field) = part else { return Vec::new() };
    let is_integer = |kind: &Kind| matches!(kind, Kind::Int | Kind::SeqInt);
    let columns = (1..MAX_ARITY).zip(&spec[field].columns);
    columns.filter(|(_, column)| column.kinds.iter().all(is_integer)).map(|(at, _)| at).collect()
}

fn misfits<'a>(tuples: impl Iterator<Item = &'a [StateValue]>, column: usize) -> usize {
    tuples.filter(|tuple| !tuple[column].is_integer()).count()
}

impl Index<KeptTableId> for TableStore {
    type Output = KeptTable;

    #[inline]
    fn index(&self, table: KeptTableId) -> &KeptTable {
        &self.tables[table.0]
    }
}

impl IndexMut<KeptTableId> for TableStore {
    fn index_mut(&mut self, table: KeptTableId) -> &mut KeptTable {
        &mut self.tables[table.0]
    }
}
