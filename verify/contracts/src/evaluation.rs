//! Evaluates a predicate over the states of a call.
//!
//! The planner reads one state, so for a large call the two are merged into one, in which each `var`
//! part has a copy. Small calls are not worth the copy of the specification that this takes.

use std::sync::{Arc, OnceLock};

use embee_engine::{Checker, FoundViolation};
use embee_mapping::Contract;
use embee_monitor::TwoStates;
use embee_spec::{Constraint, ExprId};
use embee_state::{Binding, Deadline, Evaluator, Observation, Relation, Stop, Trace, Zones};

const LARGE_CALL_TUPLES: usize = 100;

pub struct ContractEvaluation {
    pub checker: Arc<Checker>,
    /// All the work on the present dump shares this.
    pub deadline: Deadline,
    bodies: Vec<ExprId>,
    merged: OnceLock<(TwoStates, Checker)>,
}

impl ContractEvaluation {
    pub fn new(checker: Arc<Checker>, contracts: &[Contract]) -> Self {
        let clauses = contracts.iter().flat_map(|contract| [&contract.pred, &contract.throws]).flatten();
        let bodies = clauses.map(|clause| checker.spec()[clause.func].body).collect();
        Self { checker, deadline: Deadline::NONE, bodies, merged: OnceLock::new() }
    }

    /// `None` if the constraint holds at the first step.
    pub fn violation(
        &self,
        states: &Observation,
        constraint: &Constraint,
        bindings: &[Binding],
    ) -> Result<Option<FoundViolation>, Stop> {
        self.checker.evaluator(states, 0, self.deadline).require_known(&[constraint.formula])?;
        self.checker
            .admit_times(&mut Zones::default(), constraint.formula, &states.trace.states, bindings)
            .map_err(Stop::Error)?;
        let merged = self.merge(&states.trace, constraint.formula);
        let (checker, states, formula) = match &merged {
            Some((checker, merged, formula)) => (*checker, merged, *formula),
            None => (&*self.checker, states, constraint.formula),
        };
        let holds = checker.evaluator(states, 0, self.deadline).holds(formula, bindings)?;
        Ok((!holds).then(|| checker.explain(&states.trace, 0, constraint, formula, bindings, self.deadline)))
    }

    fn merge(&self, trace: &Trace, formula: ExprId) -> Option<(&Checker, Observation, ExprId)> {
        let [entry, exit] = &trace.states[..] else { return None };
        if exit.sigs.iter().chain(&exit.fields).map(Relation::len).sum::<usize>() < LARGE_CALL_TUPLES {
            return None;
        }
        let (two_states, checker) = self.merged.get_or_init(|| {
            let two_states = TwoStates::new(self.checker.spec(), &self.bodies);
            let checker = Checker::new(two_states.spec.clone(), self.checker.options().clone())
                .with_baseline(self.checker.baseline().cloned());
            (two_states, checker)
        });
        let formula = two_states.formula(formula)?;
        Some((checker, two_states.state(entry, exit), formula))
    }
}
