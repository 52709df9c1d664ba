//! The planned evaluator: constraints as near-linear queries.

use std::sync::Arc;

use embee_spec::{Decl, Diagnostic, ExprId, Spec};
use embee_state::{Answer, Binding, Deadline, Evaluator, State, Stop, Value};

/// Which rules a planner may use. Every choice gives the same answers.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Options {}

/// The normal forms and plans of one specification, reused from state to state.
pub struct Planner {
    spec: Arc<Spec>,
}

impl Planner {
    pub fn new(spec: Arc<Spec>) -> Self {
        Self::with_options(spec, Options::default())
    }

    pub fn with_options(spec: Arc<Spec>, _options: Options) -> Self {
        Self { spec }
    }

    pub fn spec(&self) -> &Arc<Spec> {
        &self.spec
    }

    pub fn session<'a>(&'a self, state: &'a State, deadline: Deadline) -> Session<'a> {
        Session { _state: state, _deadline: deadline }
    }
}

/// A planner at work on one state. It owns the indexes and graphs that all constraints share.
pub struct Session<'a> {
    _state: &'a State,
    _deadline: Deadline,
}

/// The verdict on one closed formula, and what it cost.
#[derive(Clone, Debug)]
pub struct Outcome {
    pub holds: Result<bool, Stop>,
    pub steps: u64,
    /// The plan with estimated and actual steps, if it was asked for.
    pub plan: Option<String>,
}

impl Session<'_> {
    /// As [`Evaluator::holds`], with the steps taken.
    pub fn check(&self, formula: ExprId) -> Outcome {
        Outcome { holds: self.holds(formula, &[]), steps: 0, plan: None }
    }

    /// As [`Self::check`], with the plan too.
    pub fn check_with_plan(&self, formula: ExprId) -> Outcome {
        self.check(formula)
    }

    /// A warning, if checking the formula on this state is slow by nature.
    pub fn slow_warning(&self, _formula: ExprId) -> Option<Diagnostic> {
        None
    }
}

fn no_plan() -> Stop {
    Stop::Undecided(Box::new(Diagnostic::error("the planner has no plan for this expression")))
}

impl Evaluator for Session<'_> {
    fn evaluate(&self, _: ExprId, _: &[Binding]) -> Result<Answer, Stop> {
        Err(no_plan())
    }

    fn find(&self, _: &[Decl], _: ExprId, _: bool, _: &[Binding], _: usize) -> Result<Vec<Vec<Value>>, Stop> {
        Err(no_plan())
    }
}
