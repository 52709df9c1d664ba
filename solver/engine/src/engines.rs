//! Hands each question to an engine that can answer it.

use std::sync::{Arc, OnceLock};

use embee_planner::{Planner, Session};
use embee_reference::Reference;
use embee_sat::SatEvaluator;
use embee_spec::{Decl, ExprId, Spec};
use embee_state::{Answer, Binding, Deadline, Evaluator, Stop, Trace, Value};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Engine {
    #[default]
    Planned,
    Sat,
    Reference,
}

pub struct Engines {
    pub spec: Arc<Spec>,
    pub planner: Planner,
    max_circuit: usize,
    /// By expression, once it has been asked.
    temporal: Vec<OnceLock<bool>>,
}

impl Engines {
    pub fn new(spec: Arc<Spec>, max_circuit: usize) -> Self {
        let temporal = vec![OnceLock::new(); spec.exprs.len()];
        Self { planner: Planner::new(Arc::clone(&spec)), spec, max_circuit, temporal }
    }

    pub fn for_spec(&self, spec: Arc<Spec>) -> Self {
        Self::new(spec, self.max_circuit)
    }

    pub fn sat_options(&self, deadline: Deadline) -> embee_sat::Options {
        embee_sat::Options { max_circuit: self.max_circuit, deadline }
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
        let session = (engine == Engine::Planned).then(|| self.planner.session(trace.at(step), deadline));
        Dispatch { engines: self, engine, trace, step, deadline, session }
    }

    pub fn evaluator<'a>(
        &'a self,
        trace: &'a Trace,
        step: usize,
        deadline: Deadline,
    ) -> Box<dyn Evaluator + 'a> {
        Box::new(self.at(Engine::Planned, trace, step, deadline))
    }
}

/// The chosen engine at one step. Temporal operators go from the planner to the reference evaluator,
/// and quantifiers over sets from either to the solver.
pub struct Dispatch<'a> {
    engines: &'a Engines,
    engine: Engine,
    trace: &'a Trace,
    step: usize,
    deadline: Deadline,
    session: Option<Session<'a>>,
}

impl<'a> Dispatch<'a> {
    /// The planner's session, if it is the one to evaluate these.
    pub fn session_for(&self, exprs: &[ExprId]) -> Option<&Session<'a>> {
        self.session.as_ref().filter(|_| !exprs.iter().any(|&expr| self.engines.is_temporal(expr)))
    }

    pub fn solver(&self) -> SatEvaluator<'a> {
        SatEvaluator::new(&self.engines.spec, self.trace, self.step, self.engines.sat_options(self.deadline))
    }

    fn ask<T>(
        &self,
        exprs: &[ExprId],
        question: impl Fn(&dyn Evaluator) -> Result<T, Stop>,
    ) -> Result<T, Stop> {
        let answer = match self.session_for(exprs) {
            Some(session) => question(session),
            None if self.engine == Engine::Sat => return question(&self.solver()),
            None => question(&Reference::new(&self.engines.spec, self.trace, self.step, self.deadline)),
        };
        match answer {
            Err(Stop::NeedsSolver(_)) => question(&self.solver()),
            answer => answer,
        }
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
    ) -> Result<Vec<Vec<Value>>, Stop> {
        let exprs: Vec<_> = decls.iter().map(|decl| decl.domain).chain([body]).collect();
        self.ask(&exprs, |engine| engine.find(decls, body, wanted, bindings, limit))
    }
}
