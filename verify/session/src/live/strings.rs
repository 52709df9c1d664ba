//! Keeps the strings of a run's earlier steps in the set `String` of a kept state.
//!
//! Invariant: the strings that are pinned are those of the monitor's steps, and of the steps that have passed since.
//! If a name goes from "a" to "b", the fields then hold only "b", and `String` holds both.

use embee_incremental::{Transitions, TupleChange};
use embee_state::{StateValue, Universe};
use foldhash::HashSet;

#[derive(Default)]
pub(super) struct PinnedStrings(HashSet<StateValue>);

impl PinnedStrings {
    /// Pins these strings and no others, as a change of its own. Says whether any differs.
    pub fn replace(&mut self, texts: &[String], universe: &Universe, transitions: &mut Transitions) -> bool {
        let strings: HashSet<_> = texts.iter().map(|text| universe.string(text)).collect();
        self.0.symmetric_difference(&strings).for_each(|it| transitions.pin(strings.contains(it), *it));
        transitions.settle();
        std::mem::replace(&mut self.0, strings) != self.0
    }

    /// Pins the strings that the changes bring, together with the next change. Gives those that are new to the run.
    pub fn add(&mut self, changes: &[TupleChange], transitions: &mut Transitions) -> Vec<StateValue> {
        let added = changes.iter().filter(|it| it.is_added).flat_map(|it| &it.tuple).copied();
        let new: Vec<_> = added.filter(|&value| value.is_string() && self.0.insert(value)).collect();
        new.iter().for_each(|&string| transitions.pin(true, string));
        new
    }
}
