//! Hands each question to an engine that can answer it.

use std::sync::{Arc, OnceLock};

use embee_planner::{Planner, PlannerSession};
use embee_reference::Reference;
use embee_sat::SatEvaluator;
use embee_spec::{Decl, Diagnostic, ExprId, TypedSpec};
use embee_state::{Answer, Binding, Deadline, Evaluator, Observation, StateValue, Stop, Trace};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Engine {
    #[default]
    Planned,
    Sat,
    Reference,
}

pub struct Engines {
    pub spec: Arc<TypedSpec>,
    pub planner: Planner,
    max_circuit: usize,
    /// For each expression, whether it has a temporal operator. It is worked out when first needed.
    temporal: Vec<OnceLock<bool>>,
}

impl Engines {
    pub fn new(spec: Arc<TypedSpec>, max_circuit: usize) -> Self {
        let temporal = vec![OnceLock::new(); spec.exprs.len()];
        Self { planner: Planner::new(Arc::clone(&spec)), spec, max_circuit, temporal }
    }

    pub fn for_spec(&self, spec: Arc<TypedSpec>) -> Self {
        Self::new(spec, self.max_circuit)
    }

    pub fn sat_options(&self, deadline: Deadline) -> embee_sat::SatOptions {
        embee_sat::SatOptions { max_circuit: self.max_circuit, deadline }
    }

    pub fn is_temporal(&self, expr: ExprId) -> bool {
        *self.temporal[expr.index()].get_or_init(|| self.spec.is_temporal(expr))
    }

    pub fn at<'a>(
        &'a self,
        engine: Engine,
        trace: &'a Trace,
        step: usize,
        deadline: Deadline,
    ) -> Dispatch<'a> {
        let planned =
            (engine == Engine::Planned).then(|| (self, self.planner.session(trace.at(step), deadline)));
        let route = if engine == Engine::Sat { EngineRoute::Solver } else { EngineRoute::Evaluators };
        let options = self.sat_options(deadline);
        Dispatch { spec: &self.spec, trace, step, options, route, planned, observation: None }
    }

    pub fn planned<'a>(&'a self, trace: &'a Trace, step: usize, deadline: Deadline) -> Dispatch<'a> {
        self.at(Engine::Planned, trace, step, deadline)
    }
}

/// A second opinion on what the SAT solver found: the reference evaluator's, wherever it can give one.
pub fn confirming_evaluator<'a>(
    spec: &'a TypedSpec,
    trace: &'a Trace,
    step: usize,
    options: embee_sat::SatOptions,
) -> Dispatch<'a> {
    Dispatch {
        spec,
        trace,
        step,
        options,
        route: EngineRoute::EvaluatorsIfDecided,
        planned: None,
        observation: None,
    }
}

/// Which questions go to the SAT solver.
#[derive(Clone, Copy, PartialEq, Eq)]
enum EngineRoute {
    /// All of them.
    Solver,
    /// Those that only the solver can answer: quantifiers over sets.
    Evaluators,
    /// Those, and also the ones that the evaluators leave undecided.
    EvaluatorsIfDecided,
}

/// The chosen engine at one step. Temporal operators go from the planner to the reference evaluator,
/// and quantifiers over sets from either to the solver.
pub struct Dispatch<'a> {
    spec: &'a TypedSpec,
    trace: &'a Trace,
    step: usize,
    options: embee_sat::SatOptions,
    route: EngineRoute,
    planned: Option<(&'a Engines, PlannerSession<'a>)>,
    observation: Option<&'a Observation>,
}

impl<'a> Dispatch<'a> {
    /// Makes every question undecided that reads an unknown part of the observation.
    pub(crate) fn guarded_by(self, observation: &'a Observation) -> Self {
        Self { observation: Some(observation), ..self }
    }

    /// The planner's session, if it is the one to evaluate these.
    pub(crate) fn session_for(&self, exprs: &[ExprId]) -> Option<&PlannerSession<'a>> {
        let (engines, session) = self.planned.as_ref()?;
        (!exprs.iter().any(|&expr| engines.is_temporal(expr))).then_some(session)
    }

    /// Fails if one of the expressions reads something that is not known.
    pub fn require_known(&self, exprs: &[ExprId]) -> Result<(), Stop> {
        match self.observation.and_then(|observation| observation.unknown_in(self.spec, exprs)) {
            Some(unknown) => Err(Stop::Undecided(Box::new(Diagnostic::warning(&unknown.reason)))),
            None => Ok(()),
        }
    }

    /// An evaluator's answer, or else the solver's to the same question.
    pub(crate) fn or_solver<T>(
        &self,
        answer: Result<T, Stop>,
        question: impl Fn(&dyn Evaluator) -> Result<T, Stop>,
    ) -> Result<T, Stop> {
        match answer {
            Err(Stop::NeedsSolver(_)) => question(&self.solver()),
            Err(Stop::Undecided(_)) if self.route == EngineRoute::EvaluatorsIfDecided => {
                question(&self.solver())
            }
            answer => answer,
        }
    }

    fn solver(&self) -> SatEvaluator<'a> {
        SatEvaluator::new(self.spec, self.trace, self.step, self.options)
    }

    fn ask<T>(
        &self,
        exprs: &[ExprId],
        question: impl Fn(&dyn Evaluator) -> Result<T, Stop>,
    ) -> Result<T, Stop> {
        self.require_known(exprs)?;
        let answer = match self.session_for(exprs) {
            Some(session) => question(session),
            None if self.route == EngineRoute::Solver => return question(&self.solver()),
            None => question(&Reference::new(self.spec, self.trace, self.step, self.options.deadline)),
        };
        self.or_solver(answer, question)
    }
}

impl Evaluator for Dispatch<'_> {
    fn evaluate(&self, expr: ExprId, bindings: &[Binding]) -> Result<Answer, Stop> {
        self.ask(&[expr], |engine| engine.evaluate(expr, bindings))
    }

    fn find(
        &self,
        decls: &[Decl],
        body: ExprId,
        wanted: bool,
        bindings: &[Binding],
        limit: usize,
    ) -> Result<Vec<Vec<StateValue>>, Stop> {
        let exprs: Vec<_> = decls.iter().map(|decl| decl.domain).chain([body]).collect();
        self.ask(&exprs, |engine| engine.find(decls, body, wanted, bindings, limit))
    }
}
