//! Puts the states of several dumps into one universe, so that a formula can compare them.
//!
//! Each state numbers its atoms on its own. Invariant: two atoms get the same shared number exactly if they
//! have the same [`RunKey`] and the caller has not split them.
//!
//! ```text
//! step 0    Node#7 is atom 0, Node#9 is atom 1
//! step 1    Node#9 is atom 0
//! shared    Node#7 is atom 0, and Node#9 is atom 1 in both states
//! ```

use std::sync::Arc;

use embee_heap::{HeapFormat, IdScope};
use embee_spec::TypedSpec;
use embee_state::{Atom, AtomTable, Observation, Part, Relation, State, StateValue, Universe};

use crate::build::set_order;
use crate::{Identity, Mapped, Unknown};

/// What tells an atom from all others throughout a run. This is the key of every [`AtomTable`] of dumps.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct RunKey {
    identity: Identity,
    /// For an atom that exists at one step only.
    step: Option<usize>,
}

impl RunKey {
    pub(crate) fn lasting(identity: Identity) -> Self {
        Self { identity, step: None }
    }

    /// Whether it can be an atom's key at more than one step.
    pub fn is_lasting(&self) -> bool {
        self.step.is_none()
    }

    /// The key that the same atom of the same dump would have at this step.
    #[must_use]
    pub fn at_step(&self, step: usize) -> Self {
        Self { identity: self.identity.clone(), step: self.step.map(|_| step) }
    }
}

impl Mapped {
    /// An object that is known only by its position is a new object at each step.
    pub fn run_key(&self, atom: Atom, step: usize) -> RunKey {
        let identity = self.identity(atom);
        RunKey { step: matches!(identity, Identity::Position(_)).then_some(step), identity }
    }

    /// Whether a running program could have sent this state as a change of the one before.
    pub fn may_come_as_change(&self) -> bool {
        let metadata = self.heap.metadata();
        metadata.format == HeapFormat::Dump && metadata.ids == IdScope::Run
    }

    /// The state with its unknown parts and its defects, as the engines take it.
    pub fn observation(&self) -> Observation {
        let trace = self.state.clone().into();
        Observation { trace, unknown: self.unknown.clone(), defects: self.defects.clone() }
    }
}

pub struct Aligned {
    /// Each holds only the atoms that exist in it, but an order covers those of all the states.
    pub states: Vec<State>,
    /// The orders that could not be carried over.
    pub unknown: Vec<Unknown>,
    table: AtomTable<RunKey>,
    /// For each step, its own universe and the shared atom for each of its own.
    steps: Vec<(Arc<Universe>, Vec<Atom>)>,
    /// By shared atom: the first step that has it, and its atom there.
    first: Vec<(usize, Atom)>,
}

pub fn align(spec: &TypedSpec, steps: &[&Mapped]) -> Aligned {
    align_split(spec, steps, &[])
}

/// Each atom in `split`, given with its step, is kept apart from its namesakes in the other steps.
pub fn align_split(spec: &TypedSpec, steps: &[&Mapped], split: &[(usize, Atom)]) -> Aligned {
    let (table, states, unknown, first) = Default::default();
    let mut aligned = Aligned { states, unknown, table, steps: Vec::new(), first };
    for (step, mapped) in steps.iter().enumerate() {
        let universe = &mapped.state.universe;
        let share = |own| {
            let name = || universe.label(StateValue::atom(own));
            let shared = match split.contains(&(step, own)) {
                true => aligned.table.add_anonymous(name() + "'"),
                false => aligned.table.intern(mapped.run_key(own, step), name),
            };
            if shared as usize == aligned.first.len() {
                aligned.first.push((step, own));
            }
            shared
        };
        let atoms = (0..universe.atom_count()).map(share).collect();
        aligned.steps.push((universe.clone(), atoms));
    }
    let pairs = steps.iter().zip(&aligned.steps);
    aligned.states =
        pairs.map(|(mapped, (_, atoms))| aligned.table.translate_state(&mapped.state, atoms)).collect();
    aligned.order(spec, steps);
    aligned
}

impl Aligned {
    /// A relation of a step's own state, in the shared universe.
    pub fn translate(&self, step: usize, relation: &Relation) -> Relation {
        let (universe, atoms) = &self.steps[step];
        self.table.translate(relation, universe, atoms)
    }

    /// The shared atom for one of a step's own.
    pub fn shared(&self, step: usize, own: Atom) -> StateValue {
        StateValue::atom(self.steps[step].1[own as usize])
    }

    /// A shared atom as the step's own state numbers it, if it exists there. Takes linear time.
    pub fn origin(&self, step: usize, atom: Atom) -> Option<Atom> {
        self.steps[step].1.iter().position(|&shared| shared == atom).map(|own| own as Atom)
    }

    fn order(&mut self, spec: &TypedSpec, steps: &[&Mapped]) {
        let Some(mut whole) = self.states.first().cloned().filter(|_| !spec.orderings.is_empty()) else {
            return;
        };
        let union = |pick: &dyn Fn(&State) -> &Relation| {
            Relation::from_cells(1, self.states.iter().flat_map(|state| pick(state).cells()).collect())
        };
        whole.sigs = spec.sig_ids().map(|sig| union(&|state| &state[sig])).collect();
        whole.strings = union(&|state| &state.strings);
        for (index, ordering) in spec.orderings.iter().enumerate() {
            let fields = [ordering.first, ordering.next];
            let parts = fields.map(Part::Field);
            whole.open.clear();
            fields
                .iter()
                .for_each(|field| whole.fields[field.index()] = Relation::empty(whole[*field].arity()));
            let key = |atom: Atom| {
                let (step, own) = self.first[atom as usize];
                steps[step].sort_keys.get(&steps[step].census, index, own)
            };
            if let Err(reason) = set_order(spec, ordering, &mut whole, key) {
                self.unknown.extend(parts.map(|part| Unknown { part, reason: reason.to_string() }));
            }
            for state in &mut self.states {
                fields.iter().for_each(|field| state.fields[field.index()] = whole[*field].clone());
                state.open.retain(|part| !parts.contains(part));
                state.open.extend(&whole.open);
            }
        }
    }
}
