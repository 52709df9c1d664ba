//! Represents a set as one word, so that it fits in a register and can be the key of an index.
//!
//! The empty set and a set of one value stand for themselves. Any other set is interned, and stands as its
//! handle. The invariant is that two sets of one arity are equal exactly when their words are.
//!
//! Before: `{}`, `{a}`, `{a, b}` and `{a, b}` again. After: empty, `a`, handle 0 and handle 0.

use std::sync::Arc;

use embee_state::{Layout, Relation, StateValue};
use foldhash::HashMap;

use super::Worker;
use super::shared::lock;
use super::worker::EvalResult;
use crate::form::Origin;
use crate::stored::FIRST_HANDLE;

/// Sorted tuples, laid end to end.
pub type InternedSet = Arc<[StateValue]>;

#[derive(Default)]
pub struct Sets {
    handles: HashMap<InternedSet, u32>,
    sets: Vec<InternedSet>,
    words: usize,
}

#[inline]
pub fn is_handle(value: StateValue) -> bool {
    value.bits() >> 31 == 1
}

#[inline]
pub fn is_one(value: StateValue) -> bool {
    !value.is_empty() && !is_handle(value)
}

impl Worker<'_> {
    /// The word for a set, whose tuples must be sorted and distinct.
    pub fn pack(&mut self, cells: &[StateValue]) -> EvalResult<StateValue> {
        match cells {
            [] => return Ok(StateValue::EMPTY),
            [only] => return Ok(*only),
            _ => self.tick(cells.len())?,
        }
        let mut all = lock(&self.shared.sets);
        if let Some(&index) = all.handles.get(cells) {
            return Ok(StateValue::atom(FIRST_HANDLE + index));
        }
        if all.words + cells.len() > self.shared.max_words() {
            return Err(self.too_large(Origin::Planner));
        }
        let (set, index) = (InternedSet::from(cells), all.sets.len() as u32);
        all.words += cells.len() + 8;
        all.sets.push(set.clone());
        all.handles.insert(set, index);
        Ok(StateValue::atom(FIRST_HANDLE + index))
    }

    /// The cells of an interned set. `None` if the word is empty or one value.
    pub(super) fn interned(&mut self, set: StateValue) -> Option<InternedSet> {
        if !is_handle(set) {
            return None;
        }
        if self.last_set.as_ref().is_none_or(|(handle, _)| *handle != set) {
            let index = (set.bits() - u64::from(FIRST_HANDLE)) as usize;
            self.last_set = Some((set, lock(&self.shared.sets).sets[index].clone()));
        }
        self.last_set.as_ref().map(|(_, cells)| cells.clone())
    }

    #[cold]
    pub(super) fn sum_of_set(&mut self, set: StateValue) -> EvalResult<StateValue> {
        let (members, numbers) = (self.interned(set).unwrap_or_default(), self.numbers);
        self.tick(members.len())?;
        let integers = members.iter().filter(|member| member.is_integer());
        Ok(numbers.as_int(integers.fold(StateValue::index(0), |sum, &member| numbers.add(sum, member))))
    }

    pub fn unpack(&mut self, set: StateValue, arity: usize) -> Relation {
        match self.interned(set) {
            Some(cells) => Relation::new(arity, Layout::Tuples(cells.to_vec())),
            None if set.is_empty() => Relation::empty(arity),
            None => Relation::singleton(set),
        }
    }

    pub(super) fn too_large(&mut self, origin: Origin) -> super::EvalFault {
        self.undecided("a relation that this needs is too large to hold in memory", origin)
    }
}
