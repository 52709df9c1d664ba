//! Relational formulas as Boolean circuits, and their solvers.

mod options;

use std::sync::Arc;

use embee_spec::{Constraint, Decl, Diagnostic, ExprId, Spec};
use embee_state::{Answer, Binding, Deadline, Evaluator, Part, Stop, Trace, Value};
pub use options::{Options, Statistics};

fn unbuilt() -> Stop {
    Stop::Undecided(Box::new(Diagnostic::error("the SAT translation is not built yet")))
}

/// Checks states against formulas that know no state, and keeps those formulas for later states.
pub struct SatEngine(Arc<Spec>);

pub struct Checked {
    /// Whether each of the specification's constraints holds.
    pub verdicts: Vec<Result<bool, Stop>>,
    pub statistics: Statistics,
}

impl SatEngine {
    pub fn new(spec: Arc<Spec>, _max_circuit: usize) -> Self {
        Self(spec)
    }

    pub fn check(&self, _trace: &Trace, _deadline: Deadline) -> Checked {
        Checked { verdicts: vec![Err(unbuilt()); self.0.constraints.len()], statistics: Statistics::default() }
    }
}

/// Evaluates on a constant trace, quantifiers over sets and relations included.
pub struct SatEvaluator<'a>(#[allow(dead_code)] &'a Spec);

impl<'a> SatEvaluator<'a> {
    pub fn new(spec: &'a Spec, _trace: &'a Trace, _step: usize, _options: Options) -> Self {
        Self(spec)
    }
}

impl Evaluator for SatEvaluator<'_> {
    fn evaluate(&self, _: ExprId, _: &[Binding]) -> Result<Answer, Stop> {
        Err(unbuilt())
    }

    fn find(&self, _: &[Decl], _: ExprId, _: bool, _: &[Binding], _: usize) -> Result<Vec<Vec<Value>>, Stop> {
        Err(unbuilt())
    }
}

pub struct Completion {
    /// Nothing in it is open, and every constraint that is in no conflict holds.
    pub trace: Trace,
    /// Disjoint minimal sets of constraints, by position, that no choice satisfies.
    pub conflicts: Vec<Vec<usize>>,
    pub statistics: Statistics,
}

/// Chooses what the trace leaves open so that the constraints hold.
pub fn complete(
    _spec: &Spec,
    _trace: &Trace,
    _constraints: &[&Constraint],
    _bindings: &[Binding],
    _options: Options,
) -> Result<Completion, Stop> {
    Err(unbuilt())
}

/// Whether the expression, or a function that it calls, reads one of the parts.
pub fn reads(_spec: &Spec, _expr: ExprId, parts: &[Part]) -> bool {
    !parts.is_empty()
}
