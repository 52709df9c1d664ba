//! Gives values the small numbers by which diagrams know them.
//!
//! The invariant is that a value keeps its id for as long as some diagram treats it differently from a value that
//! was never seen. An object that has left the run gives up its atom, and its id passes to a tombstone: a value
//! that is in no relation and equals only itself. If `Job#7` has the id 3 and leaves, then 3 stands for a
//! tombstone until the job returns, perhaps as another atom.

use embee_state::{Atom, StateValue};
use foldhash::HashMap;

pub type ValueId = u32;

const FIRST_TOMBSTONE: Atom = 1 << 31;

pub fn is_tombstone(value: StateValue) -> bool {
    value.as_atom().is_some_and(|atom| atom >= FIRST_TOMBSTONE)
}

#[derive(Default)]
pub struct ValueIds {
    ids: HashMap<StateValue, ValueId>,
    /// By id. It is empty for an id that is free.
    values: Vec<StateValue>,
    /// The lowest is last, so that the ids in use stay short.
    free: Vec<ValueId>,
    /// How many were in use after the last release.
    survivors: usize,
}

impl ValueIds {
    pub fn find(&self, value: StateValue) -> Option<ValueId> {
        match value.as_atom() {
            Some(tombstone @ FIRST_TOMBSTONE..) => Some(tombstone - FIRST_TOMBSTONE),
            _ => self.ids.get(&value).copied(),
        }
    }

    pub fn intern(&mut self, value: StateValue) -> ValueId {
        self.find(value).unwrap_or_else(|| {
            let id = self.free.pop().unwrap_or_else(|| {
                self.values.push(StateValue::EMPTY);
                self.values.len() as ValueId - 1
            });
            self.assign(id, value);
            id
        })
    }

    pub fn value(&self, id: ValueId) -> StateValue {
        self.values[id as usize]
    }

    pub fn values(&self) -> impl Iterator<Item = StateValue> {
        self.ids.keys().copied()
    }

    /// Passes the atom's id, if it has one, to a tombstone.
    pub fn vacate(&mut self, atom: Atom) -> Option<ValueId> {
        let id = self.ids.remove(&StateValue::atom(atom))?;
        self.values[id as usize] = StateValue::atom(FIRST_TOMBSTONE + id);
        Some(id)
    }

    pub fn assign(&mut self, id: ValueId, value: StateValue) {
        self.values[id as usize] = value;
        let old = self.ids.insert(value, id);
        debug_assert_eq!(old, None, "a value has one id");
    }

    /// One more than the highest id that was ever given.
    pub fn end(&self) -> usize {
        self.values.len()
    }

    pub fn in_use(&self) -> usize {
        self.values.len() - self.free.len()
    }

    /// Whether enough ids are new to pay for a search for those that no longer matter.
    pub fn is_crowded(&self, slack: usize) -> bool {
        self.in_use() >= 2 * self.survivors + slack
    }

    /// Frees the ids that are not `kept`.
    pub fn release(&mut self, kept: &[bool]) {
        self.free.clear();
        for (id, value) in self.values.iter_mut().enumerate().rev().filter(|&(id, _)| !kept[id]) {
            self.ids.remove(&std::mem::replace(value, StateValue::EMPTY));
            self.free.push(id as ValueId);
        }
        self.survivors = self.in_use();
    }
}
