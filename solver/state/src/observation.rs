//! States as they were observed in a program, where some values may be missing or out of place.

use embee_spec::{ExprId, FieldId, TypedSpec};

use crate::{Part, State, StateValue, Trace};

/// A trace together with what is wrong with it. The three travel together, because a formula that is
/// evaluated on the trace alone would take a missing value for an empty one.
#[derive(Clone)]
pub struct Observation {
    pub trace: Trace,
    /// A formula that reads one of these is undecided.
    pub unknown: Vec<Unknown>,
    /// Values that have no place in the trace. Each breaks a declaration.
    pub defects: Vec<Defect>,
}

/// A signature or a field whose value in the state may be wrong.
#[derive(Clone, Debug)]
pub struct Unknown {
    pub part: Part,
    pub reason: String,
}

/// A violation of a signature's or a field's declaration that the state itself cannot show.
#[derive(Clone, Debug)]
pub struct Defect {
    pub part: Part,
    pub owner: Option<StateValue>,
    pub message: String,
}

impl Observation {
    /// The first unknown part that one of the expressions reads.
    pub fn unknown_in(&self, spec: &TypedSpec, exprs: &[ExprId]) -> Option<&Unknown> {
        if self.unknown.is_empty() {
            return None;
        }
        let reads: Vec<_> = exprs.iter().map(|&expr| spec.reads(expr)).collect();
        self.unknown.iter().find(|unknown| reads.iter().any(|reads| unknown.part.is_read(spec, reads)))
    }
}

impl Unknown {
    /// What the state leaves for the solver to choose, for a check that cannot ask the solver. Contracts
    /// and runs cannot, since a choice would have to fit several states at once.
    pub fn of_open_parts<'a>(spec: &'a TypedSpec, state: &'a State) -> impl Iterator<Item = Self> + 'a {
        state.open.iter().map(|&part| {
            let is_order =
                |field: FieldId| spec.orderings.iter().any(|order| spec[field].owner == order.holder);
            let reason = match part {
                Part::Field(field) if is_order(field) => {
                    "the order is free, but over time it needs a sort key under `[order]` in the mapping"
                        .into()
                }
                _ => format!("`{}` is free, but over time it must come from the program", part.name(spec)),
            };
            Self { part, reason }
        })
    }
}

impl From<Trace> for Observation {
    /// A trace that is known in full, such as one that Alloy or the solver made.
    fn from(trace: Trace) -> Self {
        Self { trace, unknown: Vec::new(), defects: Vec::new() }
    }
}

impl From<State> for Observation {
    fn from(state: State) -> Self {
        Trace::from(state).into()
    }
}
