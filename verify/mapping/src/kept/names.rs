//! Says which atom of a run each atom of the kept state is, and what reports call one that has just arrived.
//!
//! Invariant: a key or a name that is given is the one that the whole mapping gives. An atom of several equal objects
//! is named after the first in the dump, which no excerpt shows. So if `Sku#4` and `Sku#9` arrive together as one
//! atom, it has no name here.

use std::collections::hash_map::Entry;

use embee_heap::kept::Base;
use embee_state::{Atom, StateValue};
use foldhash::HashMap;

use super::KeptState;
use crate::RunKey;
use crate::build::NameKind;

/// The names of the atoms that the latest change has met, and that the state before it lacked.
#[derive(Default)]
pub(super) struct ArrivalNames {
    pub is_wanted: bool,
    /// `None` for an atom that was given two different names of one kind.
    names: HashMap<(StateValue, NameKind), Option<String>>,
}

impl ArrivalNames {
    pub fn note(&mut self, atom: StateValue, kind: NameKind, name: String) {
        match self.names.entry((atom, kind)) {
            Entry::Vacant(free) => drop(free.insert(Some(name))),
            Entry::Occupied(mut known) => drop(known.get_mut().take_if(|known| *known != name)),
        }
    }

    pub fn clear(&mut self) {
        self.names.clear();
    }
}

impl KeptState {
    /// Whether the next changes are to keep what [`Self::arrival_name`] needs.
    pub fn name_arrivals(&mut self, is_wanted: bool) {
        self.ledger.names.is_wanted = is_wanted;
    }

    /// For an atom that the latest change has added.
    pub fn arrival_name(&self, atom: Atom) -> Option<String> {
        let of_kind = |kind| self.ledger.names.names.get(&(StateValue::atom(atom), kind));
        of_kind(NameKind::Keyed).or_else(|| of_kind(NameKind::Plain))?.clone()
    }

    /// The atom must be in the state or [held](Self::hold_atoms), and the base's ids must last for the run.
    pub fn run_key(&self, base: &Base, atom: Atom) -> Option<RunKey> {
        // The id of an object that can move names only its place.
        self.ledger
            .atoms
            .identity(atom, base)
            .filter(|_| !self.layouts.has_movable_type())
            .map(RunKey::lasting)
    }
}
