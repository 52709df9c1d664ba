//! A draft: the original state with a stack of changes, which the search pushes and pops.
//!
//! Invariant: no change undoes another, and no tuple mentions an object that does not exist. So deleting an
//! object also removes its tuples, and the first use of a new object creates it. An added integer may be a
//! *hole*: the change stands for every value, and the draft holds a guess.
//!
//! ```text
//! original      Node = {a, b}, next = {a->b}
//! delete b      pushes two changes: b leaves Node, and a->b leaves next
//! undo_to(0)    restores both
//! ```

use embee_spec::{Kind, SigId, SigKind, TypedSpec};
use embee_state::{Layout, Part, Relation, State, StateValue, Unpacked};
use foldhash::{HashMap, HashSet};
use num_bigint::BigInt;

use super::table::{Row, UndoTable};
use super::{Domain, RepairSpace, TableId, TableRole};
use crate::Edit;
use crate::region::Tuple;

/// In an added tuple, an integer that is still to be chosen.
pub(crate) const HOLE: StateValue = StateValue::EMPTY;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum DraftChange {
    /// Removes a tuple of the original state.
    Remove(TableId, Row),
    Add(TableId, Tuple),
}

pub(crate) struct Hole {
    pub table: TableId,
    pub row: Row,
    pub column: usize,
    /// The value that it replaces, or 0. A choice near to it is preferred.
    pub preferred: BigInt,
}

/// A number of changes, to which a draft can go back.
pub(crate) type UndoMark = usize;

pub(crate) struct Draft<'a> {
    pub space: &'a RepairSpace,
    pub tables: Vec<UndoTable>,
    pub holes: Vec<Hole>,
    changes: Vec<DraftChange>,
    /// By change: its row, and how many spares of each supply were in use before it.
    trail: Vec<(Row, Vec<u32>)>,
    made: HashSet<DraftChange>,
    /// How many spares of each supply are in use.
    in_use: Vec<u32>,
    /// How many live tuples hold each value, not counting the owners of fields.
    mentions: HashMap<StateValue, u32>,
    deleted: HashSet<StateValue>,
}

impl<'a> Draft<'a> {
    pub fn new(space: &'a RepairSpace) -> Self {
        let tables = (0..space.tables.len()).map(|table| UndoTable::new(&space.initial(table))).collect();
        let (holes, changes, trail, made, mentions, deleted) = Default::default();
        let in_use = vec![0; space.supplies.len()];
        let mut draft = Self { space, tables, holes, changes, trail, made, in_use, mentions, deleted };
        for table in 0..space.tables.len() {
            let rows: Vec<Row> = draft.tables[table].live_rows().collect();
            rows.into_iter().for_each(|row| draft.count(table, row, 1));
        }
        draft
    }

    pub fn changes(&self) -> &[DraftChange] {
        &self.changes
    }

    pub fn cost(&self) -> UndoMark {
        self.changes.len()
    }

    /// Whether the draft has made the change. This is always false for a change with a hole.
    pub fn has_made(&self, change: &DraftChange) -> bool {
        self.made.contains(change)
    }

    pub fn in_use(&self, supply: usize) -> u32 {
        self.in_use[supply]
    }

    pub fn mentions(&self, value: StateValue) -> u32 {
        self.mentions.get(&value).copied().unwrap_or(0)
    }

    pub fn is_deleted(&self, value: StateValue) -> bool {
        self.deleted.contains(&value)
    }

    /// The table and row of an object that exists.
    pub fn object(&self, atom: StateValue) -> Option<(TableId, Row)> {
        let mut tables =
            (0..self.space.spec.sigs.len()).filter(|&t| self.space.tables[t].role == TableRole::Objects);
        tables.find_map(|table| Some((table, self.tables[table].starting_with(&[atom]).next()?)))
    }

    /// The strings, or the values of a signature of plain values, that the draft has.
    pub fn mentioned(&self, sig: Option<SigId>) -> Vec<StateValue> {
        let space = self.space;
        let mut values = sig.map_or(&space.original.strings, |sig| &space.original[sig]).cells();
        for (supply, &in_use) in
            space.supplies.iter().zip(&self.in_use).filter(|(supply, _)| supply.sig == sig)
        {
            values.extend((0..in_use).map(|place| supply.nth(place)));
        }
        values.retain(|value| self.mentions(*value) > 0 || space.literals.contains(value));
        values
    }

    /// Makes the change and those that it forces: objects come before their tuples and go after them.
    /// If that is not allowed, the caller must go back to an earlier mark.
    pub fn apply(&mut self, change: &DraftChange) -> bool {
        match change {
            &DraftChange::Remove(table, row) => self.remove(table, row),
            DraftChange::Add(table, tuple) => self.add(*table, tuple),
        }
    }

    fn remove(&mut self, table: TableId, row: Row) -> bool {
        let (rows, space) = (&self.tables[table], self.space);
        if !rows.is_live(row) || !rows.is_original(row) || !space.may_remove(table, rows.tuple(row)) {
            return false;
        }
        let first = rows.tuple(row)[0];
        self.record(DraftChange::Remove(table, row), row);
        self.tables[table].set_live(row, false);
        self.count(table, row, -1);
        if space.tables[table].role != TableRole::Objects {
            return true;
        }
        self.deleted.insert(first);
        for other in (0..space.tables.len()).filter(|&other| space.tables[other].role == TableRole::Tuples) {
            let columns = 0..space.tables[other].columns.len();
            let rows: Vec<Row> =
                columns.flat_map(|column| self.tables[other].with(column, first)).copied().collect();
            if !rows.into_iter().all(|row| !self.tables[other].is_live(row) || self.remove(other, row)) {
                return false;
            }
        }
        true
    }

    fn add(&mut self, table: TableId, tuple: &Tuple) -> bool {
        let is_known = !tuple.contains(&HOLE) && self.tables[table].any_starting_with(tuple).next().is_some();
        if is_known || tuple.iter().any(|&value| self.is_deleted(value)) {
            return false;
        }
        if self.space.tables[table].role != TableRole::Objects {
            for &value in tuple {
                let supply = self.space.spare(value).map(|(supply, _)| &self.space.supplies[supply]);
                if let Some(sig) = supply.filter(|supply| supply.is_object).and_then(|supply| supply.sig) {
                    self.add(sig.index(), &Tuple::from_slice(&[value]));
                }
            }
        }
        let guess = self.first_guess(table, tuple);
        let row = self.tables[table].push(&guess);
        self.record(DraftChange::Add(table, tuple.clone()), row);
        self.count(table, row, 1);
        for (column, &value) in tuple.iter().enumerate() {
            if value == HOLE {
                let preferred = self.space.original.universe.as_integer(guess[column]).unwrap_or_default();
                self.holes.push(Hole { table, row, column, preferred });
            } else if let Some((supply, place)) = self.space.spare(value) {
                self.in_use[supply] = self.in_use[supply].max(place + 1);
            }
        }
        true
    }

    /// Fills the holes from a removed tuple that agrees with the other cells, or else with 0.
    fn first_guess(&self, table: TableId, tuple: &Tuple) -> Tuple {
        if !tuple.contains(&HOLE) {
            return tuple.clone();
        }
        let rows = &self.tables[table];
        let fits = |(new, old): (&StateValue, &StateValue)| new == old || (*new == HOLE && old.is_integer());
        let removed = rows.with(0, tuple[0]).iter().filter(|&&row| !rows.is_live(row));
        let replaced = removed.map(|&row| rows.tuple(row)).find(|old| tuple.iter().zip(*old).all(fits));
        let zeroed =
            || tuple.iter().map(|&value| if value == HOLE { StateValue::index(0) } else { value }).collect();
        replaced.map_or_else(zeroed, Tuple::from_slice)
    }

    fn record(&mut self, change: DraftChange, row: Row) {
        if !matches!(&change, DraftChange::Add(_, tuple) if tuple.contains(&HOLE)) {
            self.made.insert(change.clone());
        }
        self.changes.push(change);
        self.trail.push((row, self.in_use.clone()));
    }

    fn count(&mut self, table: TableId, row: Row, delta: i32) {
        if self.space.tables[table].role == TableRole::Tuples {
            for &value in &self.tables[table].tuple(row)[1..] {
                let count = self.mentions.entry(value).or_default();
                *count = count.saturating_add_signed(delta);
            }
        }
    }

    pub fn undo_to(&mut self, mark: UndoMark) {
        while self.changes.len() > mark {
            let (Some(change), Some((row, in_use))) = (self.changes.pop(), self.trail.pop()) else { return };
            self.made.remove(&change);
            self.in_use = in_use;
            match change {
                DraftChange::Remove(table, _) => {
                    self.tables[table].set_live(row, true);
                    self.count(table, row, 1);
                    if self.space.tables[table].role == TableRole::Objects {
                        self.deleted.remove(&self.tables[table].tuple(row)[0]);
                    }
                }
                DraftChange::Add(table, _) => {
                    self.count(table, row, -1);
                    self.tables[table].pop();
                    while self.holes.pop_if(|hole| (hole.table, hole.row) == (table, row)).is_some() {}
                }
            }
        }
    }

    pub fn guess(&self, hole: usize) -> StateValue {
        let Hole { table, row, column, .. } = self.holes[hole];
        self.tables[table].tuple(row)[column]
    }

    pub fn set_guess(&mut self, hole: usize, value: StateValue) {
        let Hole { table, row, column, .. } = self.holes[hole];
        self.count(table, row, -1);
        self.tables[table].set_cell(row, column, value);
        self.count(table, row, 1);
    }

    /// The difference from the original, sorted. A guess that restores a removed tuple is no edit.
    pub fn edits(&self) -> Vec<Edit> {
        let mut edits = Vec::new();
        for (change, &(row, _)) in self.changes.iter().zip(&self.trail) {
            let (&DraftChange::Remove(table, _) | &DraftChange::Add(table, _)) = change;
            let (rows, part) = (&self.tables[table], self.space.tables[table].part);
            let tuple = rows.tuple(row);
            let is_added = rows.starting_with(tuple).next().is_some();
            if is_added != rows.any_starting_with(tuple).any(|row| rows.is_original(row)) {
                edits.push(Edit { part, tuple: tuple.to_vec(), is_added });
            }
        }
        edits.sort_unstable();
        edits.dedup();
        edits
    }

    /// Makes edits, as [`Self::edits`] gives them, where they are not made already.
    pub fn replay(&mut self, edits: &[Edit]) {
        self.replay_with(edits, false);
    }

    /// As [`Self::replay`]. With `frees_integers`, the added integers become holes.
    pub fn replay_with(&mut self, edits: &[Edit], frees_integers: bool) {
        let removals_first =
            edits.iter().filter(|edit| !edit.is_added).chain(edits.iter().filter(|edit| edit.is_added));
        for Edit { part, tuple, is_added } in removals_first {
            let table = self.space.table_of(*part);
            let cell = |(&value, domain): (&StateValue, &Domain)| {
                if frees_integers && domain.has_integers && value.is_integer() { HOLE } else { value }
            };
            let row = self.tables[table].starting_with(tuple).next();
            match row {
                Some(row) if !is_added => _ = self.remove(table, row),
                None if *is_added => {
                    _ = self
                        .add(table, &tuple.iter().zip(&self.space.tables[table].columns).map(cell).collect())
                }
                _ => {}
            }
        }
    }

    /// Whether each table has a change.
    pub fn changed_tables(&self) -> Vec<bool> {
        let mut changed = vec![false; self.tables.len()];
        for &(DraftChange::Remove(table, _) | DraftChange::Add(table, _)) in &self.changes {
            changed[table] = true;
        }
        changed
    }

    /// A field that is declared with `=` is left as it was, since no constraint reads it.
    pub fn state(&self) -> State {
        let (space, changed) = (self.space, self.changed_tables());
        let mut state = space.original.clone();
        for (table, layout) in space.tables.iter().enumerate() {
            match (layout.part, layout.role) {
                (Part::Field(field), _) if changed[table] => {
                    state.fields[field.index()] =
                        stored(layout.columns.len(), self.tables[table].live_cells());
                }
                (Part::Sig(sig), TableRole::Mentioned) => {
                    state.sigs[table] = stored(1, self.mentioned(Some(sig)))
                }
                (Part::Sig(sig), TableRole::Defined) => {
                    state.sigs[table] = union_of_parents(&space.spec, &state, sig)
                }
                (Part::Sig(sig), _) if space.tables_of(sig).any(|lower| changed[lower]) => {
                    let members = space.tables_of(sig).flat_map(|lower| self.tables[lower].live_cells());
                    state.sigs[table] = stored(1, members.collect());
                }
                _ => {}
            }
        }
        if self.changes.iter().zip(&self.trail).any(|(change, &(row, _))| self.holds_text(change, row)) {
            state.strings = stored(1, self.mentioned(None));
        }
        state
    }

    fn holds_text(&self, change: &DraftChange, row: Row) -> bool {
        let (&DraftChange::Remove(table, _) | &DraftChange::Add(table, _)) = change;
        self.tables[table].tuple(row).iter().any(|value| matches!(value.unpack(), Unpacked::Text(_)))
    }
}

fn union_of_parents(spec: &TypedSpec, state: &State, sig: SigId) -> Relation {
    let SigKind::Subset { parents, .. } = &spec[sig].kind else { return state[sig].clone() };
    let members =
        |parent: &Kind| if let Kind::Sig(parent) = parent { &state[*parent] } else { &state[sig] }.cells();
    Relation::from_cells(1, parents.iter().flat_map(members).collect())
}

/// As a column where the tuples allow it, which is the form that the planner reads fastest.
fn stored(arity: usize, cells: Vec<StateValue>) -> Relation {
    let column = if arity == 2 { as_column(cells.as_chunks().0) } else { None };
    column.map_or_else(|| Relation::from_cells(arity, cells), |layout| Relation::new(2, layout))
}

fn as_column(pairs: &[[StateValue; 2]]) -> Option<Layout> {
    let owners = || pairs.iter().map(|[owner, _]| *owner);
    let (first, last) = (owners().min()?.as_atom()?, owners().max()?.as_atom()?);
    let mut values = vec![StateValue::EMPTY; (last - first) as usize + 1];
    for [owner, value] in pairs {
        let cell = &mut values[(owner.as_atom()? - first) as usize];
        if !std::mem::replace(cell, *value).is_empty() {
            return None;
        }
    }
    Some(Layout::Column { first, values })
}
