//! Joins the rows that name an atom by its `[key]` with the atoms that have those keys.
//!
//! Invariant: each row that is stored has been told with the atoms that its keys name at present. When a key
//! passes to another atom, the rows that use it are taken back and told again.
//!
//! ```text
//! Order#2 -> (key 7), and 7 names User#1    Order#2 -> User#1
//! User#1 is replaced with User#5 { id: 7 }    Order#2 -> User#5, though the order has not changed
//! ```

use std::collections::hash_map::Entry;
use std::sync::Arc;

use embee_state::{Part, StateValue};
use foldhash::{HashMap, HashSet};
use smallvec::SmallVec;

use crate::build::{KeyedCell, LineKey};
use crate::lost::Lost;

pub(super) type LedgerTuple = SmallVec<[StateValue; 4]>;

#[derive(PartialEq, Eq, Hash)]
pub(super) struct KeyedRow {
    /// `None` for a row with a null. It gives no tuple, but its keys must still name something.
    pub part: Option<Part>,
    pub row: LedgerTuple,
    pub cells: Vec<KeyedCell>,
}

#[derive(Default)]
pub(super) struct KeyJoin {
    /// Each key's atom, and how many of that atom's objects have the key.
    atoms: HashMap<LineKey, (StateValue, i64)>,
    rows: HashMap<Arc<KeyedRow>, i64>,
    users: HashMap<LineKey, HashSet<Arc<KeyedRow>>>,
    pending_keys: HashMap<(LineKey, StateValue), i64>,
    pending_rows: HashMap<Arc<KeyedRow>, i64>,
}

impl KeyJoin {
    pub fn note_key(&mut self, key: LineKey, atom: StateValue, by: i64) {
        *self.pending_keys.entry((key, atom)).or_default() += by;
    }

    pub fn note_row(&mut self, row: KeyedRow, by: i64) {
        *self.pending_rows.entry(Arc::new(row)).or_default() += by;
    }

    /// The atom that the key names in the state of the last settlement.
    pub fn atom(&self, key: &LineKey) -> Option<StateValue> {
        self.atoms.get(key).map(|&(atom, _)| atom)
    }

    /// Applies what was noted, and tells by how much that changes the count of each tuple.
    pub fn settle(&mut self, mut tell: impl FnMut(Part, LedgerTuple, i64)) -> Result<(), Lost> {
        let mut keys: Vec<_> =
            std::mem::take(&mut self.pending_keys).into_iter().filter(|it| it.1 != 0).collect();
        let mut rows = std::mem::take(&mut self.pending_rows);
        rows.retain(|_, by| *by != 0);
        for row in keys.iter().filter_map(|((key, _), _)| self.users.get(key)).flatten() {
            rows.entry(Arc::clone(row)).or_default();
        }
        for (row, &count) in rows.keys().filter_map(|row| self.rows.get_key_value(row)) {
            self.tell(row, -count, &mut tell)?;
        }
        // An atom may take over the key of another, which must have given it up by then.
        keys.sort_unstable_by_key(|&(_, by)| by);
        keys.into_iter().try_for_each(|((key, atom), by)| self.count_key(key, atom, by))?;
        for (row, by) in rows {
            match self.count_row(&row, by) {
                0 => {}
                count => self.tell(&row, count, &mut tell)?,
            }
        }
        Ok(())
    }

    fn tell(
        &self,
        keyed: &KeyedRow,
        by: i64,
        tell: &mut impl FnMut(Part, LedgerTuple, i64),
    ) -> Result<(), Lost> {
        let mut tuple = keyed.row.clone();
        for cell in &keyed.cells {
            tuple[cell.position] = cell.keys.iter().find_map(|key| self.atom(key)).ok_or(Lost::UNFIT)?;
        }
        keyed.part.into_iter().for_each(|part| tell(part, tuple.clone(), by));
        Ok(())
    }

    fn count_key(&mut self, key: LineKey, atom: StateValue, by: i64) -> Result<(), Lost> {
        match self.atoms.entry(key) {
            Entry::Vacant(free) => {
                debug_assert!(by > 0);
                free.insert((atom, by));
            }
            Entry::Occupied(taken) if taken.get().0 != atom => {
                return Err(Lost("two objects have the same key"));
            }
            Entry::Occupied(own) if own.get().1 + by == 0 => drop(own.remove()),
            Entry::Occupied(mut own) => own.get_mut().1 += by,
        }
        Ok(())
    }

    /// Gives the row's new count.
    fn count_row(&mut self, row: &Arc<KeyedRow>, by: i64) -> i64 {
        let (row, before) = self.rows.remove_entry(row).unwrap_or_else(|| (Arc::clone(row), 0));
        debug_assert!(before + by >= 0);
        for key in row.cells.iter().flat_map(|cell| &cell.keys) {
            if before == 0 {
                self.users.entry(key.clone()).or_default().insert(Arc::clone(&row));
            } else if before + by == 0
                && let Some(users) = self.users.get_mut(key)
                && users.remove(&row)
                && users.is_empty()
            {
                self.users.remove(key);
            }
        }
        self.rows.extend((before + by != 0).then_some((row, before + by)));
        before + by
    }
}
