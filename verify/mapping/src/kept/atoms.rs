//! The atoms of a kept state, which last from one excerpt to the next.
//!
//! Invariant: an object or a value has the same atom for as long as its top-level signature has it. After
//! that the number is used again, so a structure of ten nodes has about ten atoms however many come and go.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use embee_heap::kept::{Base, Slot};
use embee_spec::SigId;
use embee_state::{Atom, AtomNames};
use foldhash::HashMap;

use crate::Identity;
use crate::datum::Datum;
use crate::lost::Lost;
use crate::number::Number;

const NONE: Atom = Atom::MAX;

/// A top-level signature, whether the datum is a likeness of objects, and the datum.
type ValueKey = (SigId, bool, Datum<'static>);

enum Meaning {
    Free,
    Object(SigId, Slot),
    Value(Arc<ValueKey>),
}

/// No report shows these atoms, since a violation is explained on the whole state.
#[derive(Default)]
pub(super) struct NumberedAtoms(AtomicU32);

impl AtomNames for NumberedAtoms {
    fn count(&self) -> u32 {
        self.0.load(Ordering::Relaxed)
    }

    fn name(&self, atom: Atom) -> String {
        format!("Atom${atom}")
    }
}

#[derive(Default)]
pub(super) struct LastingAtoms {
    pub numbers: Arc<NumberedAtoms>,
    /// Atoms are released only on request, since an open call may still refer to them.
    pub is_holding: bool,
    /// By top-level signature, and then by slot.
    of_objects: Vec<Vec<Atom>>,
    of_values: HashMap<Arc<ValueKey>, Atom>,
    /// These two are by atom.
    meanings: Vec<Meaning>,
    is_present: Vec<bool>,
    /// The atoms that were made, or left their signature, since the last release.
    in_doubt: Vec<Atom>,
    free: Vec<Atom>,
}

impl LastingAtoms {
    pub fn of_object(&mut self, top: SigId, object: Slot) -> Atom {
        let (sig, slot) = (top.index(), object as usize);
        self.of_objects.resize(self.of_objects.len().max(sig + 1), Vec::new());
        if self.of_objects[sig].len() <= slot {
            self.of_objects[sig].resize(slot + 1, NONE);
        }
        if self.of_objects[sig][slot] == NONE {
            self.of_objects[sig][slot] = self.allocate(Meaning::Object(top, object));
        }
        self.of_objects[sig][slot]
    }

    pub fn of_value(&mut self, top: SigId, is_likeness: bool, datum: Datum<'static>) -> Atom {
        let key = (top, is_likeness, datum);
        self.of_values.get(&key).copied().unwrap_or_else(|| {
            let key = Arc::new(key);
            let atom = self.allocate(Meaning::Value(Arc::clone(&key)));
            self.of_values.insert(key, atom);
            atom
        })
    }

    /// A second atom for an object, which no signature has. A plain value has none.
    pub fn twin(&mut self, atom: Atom) -> Result<Option<Atom>, Lost> {
        match self.meanings[atom as usize] {
            Meaning::Object(top, object) => {
                // No value of a state has an unknown part.
                let datum = Datum::Tuple(vec![Datum::Unknown, Datum::Number(Number::whole(object.into()))]);
                Ok(Some(self.of_value(top, false, datum)))
            }
            _ => Lost("an atom of equal objects is split")
                .unless(self.merged_in(atom).is_none())
                .map(|()| None),
        }
    }

    fn allocate(&mut self, meaning: Meaning) -> Atom {
        let atom = self.free.pop().unwrap_or_else(|| {
            self.meanings.push(Meaning::Free);
            self.is_present.push(false);
            self.numbers.0.fetch_add(1, Ordering::Relaxed)
        });
        self.meanings[atom as usize] = meaning;
        self.in_doubt.push(atom);
        atom
    }

    /// The top-level signature, if the atom may stand for several objects.
    pub fn merged_in(&self, atom: Atom) -> Option<SigId> {
        match &self.meanings[atom as usize] {
            Meaning::Value(key) if key.1 => Some(key.0),
            _ => None,
        }
    }

    /// What the atom stands for in the base's dumps, as [`crate::Mapped::identity`] has it where ids last.
    pub fn identity(&self, atom: Atom, base: &Base) -> Option<Identity> {
        let (top, datum) = match &self.meanings[atom as usize] {
            Meaning::Free => return None,
            &Meaning::Object(top, object) => {
                (top, Datum::Numbered(i128::from(base.numeric_id(object)?).to_be_bytes()))
            }
            Meaning::Value(key) => (key.0, key.2.clone()),
        };
        Identity::among_lasting_ids(top, datum)
    }

    pub fn is_present(&self, atom: Atom) -> bool {
        self.is_present[atom as usize]
    }

    /// Records whether its top-level signature has the atom.
    pub fn set_present(&mut self, atom: Atom, is_present: bool) {
        self.is_present[atom as usize] = is_present;
        self.in_doubt.extend((!is_present).then_some(atom));
    }

    /// Frees the numbers of the atoms that no signature has.
    pub fn release(&mut self) {
        for atom in self.in_doubt.drain(..).filter(|&atom| !self.is_present[atom as usize]) {
            match std::mem::replace(&mut self.meanings[atom as usize], Meaning::Free) {
                Meaning::Free => continue,
                Meaning::Object(top, object) => self.of_objects[top.index()][object as usize] = NONE,
                Meaning::Value(key) => drop(self.of_values.remove(&key)),
            }
            self.free.push(atom);
        }
        self.in_doubt.shrink_to(1024);
    }
}
