//! Counts, sums and extremes, by group.
//!
//! Each row of the input starts with its group and ends with its value. A sum takes the difference. An
//! extreme keeps each group's values in order, with their multiplicities: when one of the two 7s in
//! `{3, 7, 7}` leaves, the greatest stays 7, so the table does not change and nothing is rechecked.
//!
//! Invariant: a group has a row exactly if its total differs from that of no values.

use std::cmp::Ordering;
use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::sync::Arc;

use embee_spec::Builtin;
use embee_state::{StateValue, Universe};
use foldhash::HashMap;

use super::ViewRule;
use super::rows::Differences;
use crate::form::Fold;
use crate::query::{QueryHalt, QueryResult, QueryRun, combine};
use crate::store::{KeptTable, KeptTuple, Time};

pub struct TotalsView {
    fold: Fold,
    rows: Differences,
    bags: HashMap<KeptTuple, BTreeMap<Ordered, u32>>,
}

/// A value that sorts as [`Universe::order`] says.
struct Ordered(StateValue, Arc<Universe>);

impl Ord for Ordered {
    fn cmp(&self, other: &Self) -> Ordering {
        let small = self.0.as_small().zip(other.0.as_small());
        small.map_or_else(|| self.1.order(self.0, other.0), |(a, b)| a.cmp(&b))
    }
}

impl PartialOrd for Ordered {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Ordered {
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0
    }
}

impl Eq for Ordered {}

impl TotalsView {
    pub fn new(fold: Fold, rows: Differences) -> Self {
        Self { fold, rows, bags: HashMap::default() }
    }

    /// Adds the rows if `time` is new, and takes them away if it is old.
    fn apply(
        &mut self,
        rows: &[StateValue],
        time: Time,
        table: &mut KeptTable,
        universe: &Arc<Universe>,
    ) -> QueryResult<()> {
        let (width, key_len) = (self.rows.width(), table.key_len());
        let mut rows = rows.chunks_exact(width).map(|row| (&row[..key_len], row[width - 1])).peekable();
        // The rows are sorted, so those of a group come together.
        while let Some(&(group, _)) = rows.peek() {
            let values = std::iter::from_fn(|| rows.next_if(|row| row.0 == group).map(|row| row.1));
            let total = match self.fold {
                Fold::Sum => sum(table.get(group, Time::New), values, time, universe)?,
                _ => self.extreme(group, values, time, universe)?,
            };
            table.put(group, total);
        }
        Ok(())
    }

    fn extreme(
        &mut self,
        group: &[StateValue],
        values: impl Iterator<Item = StateValue>,
        time: Time,
        universe: &Arc<Universe>,
    ) -> QueryResult<StateValue> {
        #[expect(clippy::mutable_key_type, reason = "a universe only gains values, so their order stays")]
        let bag = self.bags.entry(group.into()).or_default();
        for value in values {
            match (time, bag.entry(Ordered(value, universe.clone()))) {
                (Time::New, entry) => *entry.or_default() += 1,
                (Time::Old, Entry::Occupied(entry)) if *entry.get() == 1 => drop(entry.remove()),
                (Time::Old, entry) => *entry.or_insert(1) -= 1,
            }
        }
        let Some(((least, _), (greatest, _))) = bag.first_key_value().zip(bag.last_key_value()) else {
            self.bags.remove(group);
            return Ok(StateValue::EMPTY);
        };
        // Values that cannot be compared sort apart, so if there are any, these two are such a pair.
        combine(universe, self.fold, least.0, greatest.0)
    }
}

/// Empty stands for 0, in `total` and in the result.
fn sum(
    total: StateValue,
    mut values: impl Iterator<Item = StateValue>,
    time: Time,
    universe: &Universe,
) -> QueryResult<StateValue> {
    let zero = StateValue::index(0);
    let mut change = values.try_fold(zero, |sum, value| combine(universe, Fold::Sum, sum, value))?;
    if time == Time::Old {
        change = universe.apply(Builtin::Minus, &[zero, change]).map_err(|_| QueryHalt::Undefined)?;
    }
    combine(universe, Fold::Sum, total, change)
        .map(|total| if total == zero { StateValue::EMPTY } else { total })
}

impl ViewRule for TotalsView {
    fn fill(&mut self, table: &mut KeptTable, run: &mut QueryRun) -> QueryResult<()> {
        self.apply(&self.rows.all(run)?, Time::New, table, &run.store.universe)
    }

    fn update(&mut self, table: &mut KeptTable, run: &mut QueryRun) -> QueryResult<()> {
        for time in [Time::Old, Time::New] {
            self.apply(&self.rows.only(time, run)?, time, table, &run.store.universe)?;
        }
        Ok(())
    }
}
