//! The tuples of one signature or field, indexed by every column, with changes that can be undone.
//!
//! Invariant: a row number stays valid until that row is popped. Removing a tuple only marks its row as not
//! live, so conflict clauses can refer to original tuples by row.
//!
//! ```text
//! original                   0: a->b    1: b->c
//! remove a->b, add a->c      0: a->b (not live)    1: b->c    2: a->c
//! ```

use embee_state::{Relation, StateValue};
use foldhash::HashMap;
use smallvec::SmallVec;

use crate::region::{ValueSet, covers};

/// A tuple's place in its table. The original tuples come first, and keep their place when removed.
pub(crate) type Row = u32;

pub(crate) struct UndoTable {
    arity: usize,
    originals: Row,
    cells: Vec<StateValue>,
    live: Vec<bool>,
    indexes: Vec<HashMap<StateValue, SmallVec<[Row; 2]>>>,
}

impl UndoTable {
    pub fn new(relation: &Relation) -> Self {
        let arity = relation.arity();
        let (cells, live, indexes) = (Vec::new(), Vec::new(), vec![HashMap::default(); arity]);
        let mut table = Self { arity, originals: relation.len() as Row, cells, live, indexes };
        relation.for_each(|tuple| _ = table.push(tuple));
        table
    }

    pub fn tuple(&self, row: Row) -> &[StateValue] {
        &self.cells[row as usize * self.arity..][..self.arity]
    }

    pub fn is_live(&self, row: Row) -> bool {
        self.live[row as usize]
    }

    pub fn is_original(&self, row: Row) -> bool {
        row < self.originals
    }

    pub fn set_live(&mut self, row: Row, is_live: bool) {
        self.live[row as usize] = is_live;
    }

    pub fn push(&mut self, tuple: &[StateValue]) -> Row {
        let row = self.live.len() as Row;
        self.cells.extend_from_slice(tuple);
        self.live.push(true);
        for (index, &value) in self.indexes.iter_mut().zip(tuple) {
            index.entry(value).or_default().push(row);
        }
        row
    }

    pub fn pop(&mut self) {
        let row = self.live.len() as Row - 1;
        (0..self.arity).for_each(|column| self.unindex(row, column));
        self.live.pop();
        self.cells.truncate(self.live.len() * self.arity);
    }

    pub fn set_cell(&mut self, row: Row, column: usize, value: StateValue) {
        self.unindex(row, column);
        self.cells[row as usize * self.arity + column] = value;
        self.indexes[column].entry(value).or_default().push(row);
    }

    fn unindex(&mut self, row: Row, column: usize) {
        let value = self.tuple(row)[column];
        if let Some(rows) = self.indexes[column].get_mut(&value)
            && let Some(place) = rows.iter().rposition(|&other| other == row)
        {
            rows.remove(place);
        }
    }

    /// The rows, removed ones too, that have this value in this column.
    pub fn with(&self, column: usize, value: StateValue) -> &[Row] {
        self.indexes[column].get(&value).map_or(&[], |rows| rows)
    }

    /// The live rows that begin with `prefix`, which is not empty.
    pub fn starting_with<'a>(&'a self, prefix: &'a [StateValue]) -> impl Iterator<Item = Row> + 'a {
        self.any_starting_with(prefix).filter(|&row| self.is_live(row))
    }

    /// As [`Self::starting_with`], with the removed rows too.
    pub fn any_starting_with<'a>(&'a self, prefix: &'a [StateValue]) -> impl Iterator<Item = Row> + 'a {
        let buckets = prefix.iter().enumerate().map(|(column, &value)| self.with(column, value));
        let shortest = buckets.min_by_key(|rows| rows.len()).unwrap_or_default();
        shortest.iter().copied().filter(move |&row| self.tuple(row).starts_with(prefix))
    }

    /// About how many rows a scan of the region looks at, and the column whose index it uses.
    pub fn plan(&self, region: &[ValueSet]) -> (usize, Option<usize>) {
        let cost = |(column, values): (usize, &ValueSet)| match values.listed()? {
            [value] => Some((self.with(column, *value).len(), Some(column))),
            many => {
                Some((many.len() * self.live.len().div_ceil(self.indexes[column].len().max(1)), Some(column)))
            }
        };
        region.iter().enumerate().filter_map(cost).chain([(self.live.len(), None)]).min().unwrap_or_default()
    }

    /// Visits the rows in the region, removed ones too, and gives the work that it took.
    pub fn scan(&self, region: &[ValueSet], mut visit: impl FnMut(Row)) -> usize {
        let consider = |row: Row| {
            if covers(region, self.tuple(row)) {
                visit(row);
            }
        };
        let (cost, column) = self.plan(region);
        match column.and_then(|column| Some((column, region[column].listed()?))) {
            Some((column, values)) => {
                values.iter().flat_map(|&v| self.with(column, v)).copied().for_each(consider)
            }
            None => (0..self.live.len() as Row).for_each(consider),
        }
        cost
    }

    pub fn live_rows(&self) -> impl Iterator<Item = Row> {
        (0..self.live.len() as Row).filter(|&row| self.is_live(row))
    }

    pub fn live_cells(&self) -> Vec<StateValue> {
        let mut cells = Vec::with_capacity(self.cells.len());
        self.live_rows().for_each(|row| cells.extend_from_slice(self.tuple(row)));
        cells
    }
}
