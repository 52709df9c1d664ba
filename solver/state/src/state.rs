//! A value for every signature and field of a specification.

use std::ops::{Index, IndexMut};
use std::sync::Arc;

use embee_spec::{Constraint, ExprId, ExprKind, FieldId, SigId, TypedSpec};

use crate::{Part, Relation, Universe};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Integers {
    /// A program's: `Int` is infinite and nothing wraps.
    Exact,
    /// Alloy's: two's complement of this many bits, and `seq/Int` is `0..max_seq`.
    Wrapping { bit_width: u32, max_seq: u32 },
}

#[derive(Clone)]
pub struct State {
    pub universe: Arc<Universe>,
    pub integers: Integers,
    /// By [`SigId`]. A signature includes the atoms of its extensions.
    pub sigs: Vec<Relation>,
    /// By [`FieldId`].
    pub fields: Vec<Relation>,
    /// The set `String`: for a dump, the strings in its mapped fields and the specification's literals.
    pub strings: Relation,
    /// What the state leaves to be searched for. These are stored as empty, and only the SAT engine
    /// may read them.
    pub open: Vec<Part>,
}

impl State {
    /// The state in which everything is empty.
    pub fn empty(spec: &TypedSpec, universe: Arc<Universe>, integers: Integers) -> Self {
        Self {
            universe,
            integers,
            sigs: vec![Relation::empty(1); spec.sigs.len()],
            fields: spec.fields.iter().map(|field| Relation::empty(field.columns.len() + 1)).collect(),
            strings: Relation::empty(1),
            open: Vec::new(),
        }
    }

    /// The most atoms in any one top-level signature.
    pub fn scope(&self, spec: &TypedSpec) -> usize {
        spec.top_level_sigs().map(|sig| self[sig].len()).max().unwrap_or(0)
    }
}

impl Index<SigId> for State {
    type Output = Relation;

    fn index(&self, sig: SigId) -> &Relation {
        &self.sigs[sig.index()]
    }
}

impl Index<FieldId> for State {
    type Output = Relation;

    fn index(&self, field: FieldId) -> &Relation {
        &self.fields[field.index()]
    }
}

impl Index<Part> for State {
    type Output = Relation;

    fn index(&self, part: Part) -> &Relation {
        match part {
            Part::Sig(sig) => &self[sig],
            Part::Field(field) => &self[field],
        }
    }
}

impl IndexMut<Part> for State {
    fn index_mut(&mut self, part: Part) -> &mut Relation {
        match part {
            Part::Sig(sig) => &mut self.sigs[sig.index()],
            Part::Field(field) => &mut self.fields[field.index()],
        }
    }
}

/// States over one universe. After the last comes the one at `loop_start`, for ever.
#[derive(Clone)]
pub struct Trace {
    /// Never empty.
    pub states: Vec<State>,
    pub loop_start: usize,
}

impl Trace {
    /// At how many steps, from the first, the constraint must be evaluated to cover the endless trace.
    ///
    /// A past operator can tell one lap of the loop from the next, so each temporal operator adds a lap.
    pub fn steps_to_check(&self, spec: &TypedSpec, constraint: &Constraint) -> usize {
        if !constraint.every_step {
            return 1;
        }
        let is_operator =
            |node: &ExprId| matches!(spec[*node].kind, ExprKind::Temporal(..) | ExprKind::TemporalPair(..));
        let laps = spec.reachable([constraint.formula]).into_iter().filter(is_operator).count();
        self.states.len() + laps * (self.states.len() - self.loop_start)
    }

    pub fn at(&self, step: usize) -> &State {
        debug_assert!(self.loop_start < self.states.len(), "the loop must start at one of the states");
        let lap = self.states.len() - self.loop_start;
        &self.states[step.checked_sub(self.loop_start).map_or(step, |past| self.loop_start + past % lap)]
    }
}

impl From<State> for Trace {
    fn from(state: State) -> Self {
        Self { states: vec![state], loop_start: 0 }
    }
}
