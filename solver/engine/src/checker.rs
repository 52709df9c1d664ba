//! Checks the constraints of a specification on one state or trace, and explains those that are false.
//!
//! The invariant is that each constraint which is asked for either holds, or has a violation, an error or an
//! undecided entry in the findings. Running out of time never makes a constraint hold.

use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use embee_sat::{SatEngine, Statistics};
use embee_spec::{
    Constraint, Diagnostic, ExprId, FuncId, Kind, Sources, TimeEquality, TypedSpec, time_equalities,
};
use embee_state::{Answer, Binding, Deadline, Evaluator, Observation, State, Stop, Trace, Zones};
use foldhash::{HashMap, HashSet};
use rayon::prelude::*;

use crate::engines::{Dispatch, Engine, Engines};
use crate::explain::{self, Outline};
use crate::timing::{at_most, halfway_to, time_left, with_grace};
use crate::{Cases, ConstraintCost, Findings, FormulaSize, FoundViolation, Undecided, open};

/// Below this many tuples, threads and cost estimates take longer than the check.
const LARGE_STATE: usize = 500;
const PARALLEL_STATE: usize = 20_000;
/// An explanation that takes longer ends where it has got to; the verdict already stands.
const EXPLANATION_TIME: Duration = Duration::from_secs(10);

pub type OnWarning = Arc<dyn Fn(&Diagnostic, &Sources) + Send + Sync>;

#[derive(Clone)]
pub struct CheckOptions {
    pub engine: Engine,
    /// For each state.
    pub timeout: Option<Duration>,
    pub max_circuit: usize,
    /// How many witnesses to find for a violation.
    pub witnesses: usize,
    /// Fill [`Findings::costs`].
    pub costs: bool,
    /// Told once of each constraint that is slow by nature, before it runs.
    pub on_warning: Option<OnWarning>,
}

impl Default for CheckOptions {
    fn default() -> Self {
        let max_circuit = embee_sat::SatOptions::DEFAULT_MAX_CIRCUIT;
        Self {
            engine: Engine::default(),
            timeout: None,
            max_circuit,
            witnesses: 1,
            costs: false,
            on_warning: None,
        }
    }
}

/// Made once for a specification; its plans and formulas serve every state.
pub struct Checker {
    pub(crate) engines: Engines,
    sat: SatEngine,
    options: CheckOptions,
    /// Predicates that an explanation does not look into.
    opaque: Vec<FuncId>,
    /// The cases that a baseline lists.
    known: Option<Arc<Cases>>,
    only_lists_cases: bool,
    outlines: Mutex<HashMap<ExprId, Arc<Outline>>>,
    time_equalities: Mutex<HashMap<ExprId, Arc<[TimeEquality]>>>,
    warned: Mutex<HashSet<ExprId>>,
    plans_logged: Mutex<HashSet<ExprId>>,
}

/// One constraint's verdict.
struct Judgement {
    /// The constraint's position in the specification.
    index: usize,
    /// The first step at which it is false, if there is one.
    false_at: Result<Option<usize>, Stop>,
    time: Duration,
    steps: Option<u64>,
}

impl Checker {
    pub fn new(spec: Arc<TypedSpec>, options: CheckOptions) -> Self {
        Self {
            sat: SatEngine::new(Arc::clone(&spec), options.max_circuit),
            engines: Engines::new(spec, options.max_circuit),
            options,
            opaque: Vec::new(),
            known: None,
            only_lists_cases: false,
            outlines: Mutex::default(),
            time_equalities: Mutex::default(),
            warned: Mutex::default(),
            plans_logged: Mutex::default(),
        }
    }

    /// Ends explanations at the calls of these predicates, whose bodies would mean nothing to the user.
    #[must_use]
    pub fn with_opaque(self, predicates: Vec<FuncId>) -> Self {
        Self { opaque: predicates, ..self }
    }

    /// Lists the cases of each violation, and explains one that is not `known`.
    #[must_use]
    pub fn with_baseline(self, known: Option<Arc<Cases>>) -> Self {
        Self { known, ..self }
    }

    /// If `only_lists`, a violation whose cases can be listed gets no explanation. Writing a baseline needs none.
    #[must_use]
    pub fn only_listing_cases(self, only_lists: bool) -> Self {
        Self { only_lists_cases: only_lists, ..self }
    }

    pub fn baseline(&self) -> Option<&Arc<Cases>> {
        self.known.as_ref()
    }

    pub fn spec(&self) -> &Arc<TypedSpec> {
        &self.engines.spec
    }

    pub fn options(&self) -> &CheckOptions {
        &self.options
    }

    pub fn deadline(&self) -> Deadline {
        Deadline::after(self.options.timeout)
    }

    /// The deadline for further work on a state that has already taken `spent`.
    pub fn deadline_after(&self, spent: Duration) -> Deadline {
        Deadline::after(self.options.timeout.map(|limit| time_left(limit, spent)))
    }

    pub fn check(&self, observation: &Observation) -> Findings {
        self.check_only(observation, |_| true)
    }

    /// Checks the constraints whose positions are `chosen`. An observation with an unknown part or a
    /// defect always has a finding, even if none of them reads that part.
    pub fn check_only(&self, observation: &Observation, chosen: impl Fn(usize) -> bool) -> Findings {
        self.check_until(observation, self.deadline(), chosen)
    }

    /// As [`Self::check_only`], for a caller that has already used some of the time for this state.
    pub fn check_until(
        &self,
        observation: &Observation,
        deadline: Deadline,
        chosen: impl Fn(usize) -> bool,
    ) -> Findings {
        let spec = self.spec();
        let unknown_in = |index: usize| observation.unknown_in(spec, &[spec.constraints[index].formula]);
        let mut findings = self
            .check_known(&observation.trace, deadline, |index| chosen(index) && unknown_in(index).is_none());
        for (index, constraint) in spec.constraints.iter().enumerate().filter(|&(index, _)| chosen(index)) {
            if let Some(unknown) = unknown_in(index) {
                findings
                    .add_stop(constraint, Stop::Undecided(Box::new(Diagnostic::warning(&unknown.reason))));
            }
        }
        if let Some(unknown) = observation.unknown.first().filter(|_| findings.undecided.is_empty()) {
            let (part, reason) = (unknown.part, Diagnostic::warning(&unknown.reason));
            let (constraint, kind, span) = (part.name(spec), part.declaration(), part.span(spec));
            findings.undecided.push(Undecided { constraint, kind, span, reason });
        }
        findings.add_defects(spec, observation);
        findings
    }

    /// Checks constraints that read no unknown part.
    fn check_known(&self, trace: &Trace, deadline: Deadline, is_chosen: impl Fn(usize) -> bool) -> Findings {
        let mut findings = Findings::default();
        let mut chosen = Vec::new();
        for (index, constraint) in
            self.spec().constraints.iter().enumerate().filter(|&(index, _)| is_chosen(index))
        {
            match self.admit_times(&mut Zones::default(), constraint.formula, &trace.states, &[]) {
                Ok(()) => chosen.push(index),
                Err(error) => findings.add_stop(constraint, Stop::Error(error)),
            }
        }
        let completed = open::complete(&self.engines, trace, &mut chosen, deadline, &mut findings);
        let trace = completed.as_ref().unwrap_or(trace);
        let (judgements, violations) = match self.options.engine {
            Engine::Sat => {
                let judgements = self.judge_by_formula(trace, &chosen, deadline, &mut findings);
                let violations = self.explain_all(trace, &judgements, deadline);
                (judgements, violations)
            }
            _ => self.judge_by_evaluation(trace, &chosen, deadline),
        };
        for Judgement { index, false_at, time, steps } in judgements {
            let constraint = &self.spec().constraints[index];
            if self.options.costs {
                findings.costs.push(ConstraintCost { constraint: constraint.name.clone(), time, steps });
            }
            if let Err(stop) = false_at {
                findings.add_stop(constraint, stop);
            }
        }
        findings.violations.extend(violations.into_iter().map(|(_, violation)| violation));
        findings
    }

    /// The violation of each constraint that is false, with the constraint's position.
    fn explain_all(
        &self,
        trace: &Trace,
        judgements: &[Judgement],
        deadline: Deadline,
    ) -> Vec<(usize, FoundViolation)> {
        let failure = |judgement: &Judgement| match judgement.false_at {
            Ok(Some(step)) => Some((judgement.index, step)),
            _ => None,
        };
        let (failures, deadline) =
            (judgements.iter().filter_map(failure).collect::<Vec<_>>(), with_grace(deadline));
        map_by_size(trace, &failures, |&(index, step)| {
            let constraint = &self.spec().constraints[index];
            let mut violation =
                self.explain_until(trace, step, constraint, (constraint.formula, &[]), deadline);
            if constraint.every_step && trace.states.len() > 1 {
                violation.explanation.notes.push(("step".to_owned(), step.to_string()));
            }
            (index, violation)
        })
    }

    /// Fails if the formula could test a time with a zone for equality with one that has none, in these states
    /// or in those that `zones` has seen. A caller of [`Self::evaluator`] must ask this first.
    pub fn admit_times(
        &self,
        zones: &mut Zones,
        formula: ExprId,
        states: &[State],
        arguments: &[Binding],
    ) -> Result<(), Box<Diagnostic>> {
        let spec = self.spec();
        if !spec.opens_module_of(Kind::Instant) {
            return Ok(());
        }
        let equalities = {
            let mut known = self.time_equalities.lock().unwrap_or_else(PoisonError::into_inner);
            Arc::clone(known.entry(formula).or_insert_with(|| time_equalities(spec, &[formula]).into()))
        };
        zones.admit(spec, &equalities, states, arguments)
    }

    /// The value of an expression at the first step. What the trace leaves open is chosen so that it conforms.
    pub fn evaluate(
        &self,
        observation: &Observation,
        expr: ExprId,
        bindings: &[Binding],
    ) -> Result<Answer, Stop> {
        self.admit_times(&mut Zones::default(), expr, &observation.trace.states, bindings)
            .map_err(Stop::Error)?;
        let deadline = self.deadline();
        let completed = open::complete_for(&self.engines, &observation.trace, expr, deadline)?;
        let trace = completed.as_ref().unwrap_or(&observation.trace);
        self.engines
            .at(self.options.engine, trace, 0, deadline)
            .guarded_by(observation)
            .evaluate(expr, bindings)
    }

    /// The chosen engine, helped by the others where it needs them. A question that reads an unknown
    /// part is undecided.
    pub fn evaluator<'a>(
        &'a self,
        observation: &'a Observation,
        step: usize,
        deadline: Deadline,
    ) -> Dispatch<'a> {
        self.engines.at(self.options.engine, &observation.trace, step, deadline).guarded_by(observation)
    }

    /// Describes a violation of `constraint`, given that `formula` is false at `step` under `bindings`.
    pub fn explain(
        &self,
        trace: &Trace,
        step: usize,
        constraint: &Constraint,
        formula: ExprId,
        bindings: &[Binding],
        deadline: Deadline,
    ) -> FoundViolation {
        self.explain_until(trace, step, constraint, (formula, bindings), with_grace(deadline))
    }

    fn explain_until(
        &self,
        trace: &Trace,
        step: usize,
        constraint: &Constraint,
        (formula, bindings): (ExprId, &[Binding]),
        deadline: Deadline,
    ) -> FoundViolation {
        let outline = {
            let mut outlines = self.outlines.lock().unwrap_or_else(PoisonError::into_inner);
            Arc::clone(
                outlines
                    .entry(formula)
                    .or_insert_with(|| Arc::new(Outline::new(&self.engines, formula, &self.opaque))),
            )
        };
        let (deadline, only_lists) = (at_most(deadline, EXPLANATION_TIME), self.only_lists_cases);
        let (witnesses, known) = (self.options.witnesses, self.known.as_deref());
        explain::explain(
            &outline,
            &explain::ExplainRequest {
                trace,
                step,
                constraint,
                bindings,
                witnesses,
                deadline,
                known,
                only_lists,
            },
        )
    }

    fn judge_by_formula(
        &self,
        trace: &Trace,
        chosen: &[usize],
        deadline: Deadline,
        findings: &mut Findings,
    ) -> Vec<Judgement> {
        let checked = self.sat.check(trace, deadline);
        findings.formula = Some(checked.statistics.into());
        let judge = |&index: &usize| {
            let false_at = checked.verdicts[index]
                .clone()
                .map(|holds| (!holds).then(|| self.failing_step(trace, index, deadline)));
            Judgement { index, false_at, time: Duration::ZERO, steps: None }
        };
        chosen.iter().map(judge).collect()
    }

    /// The first step at which a constraint is false. The SAT engine says only that there is one.
    fn failing_step(&self, trace: &Trace, index: usize, deadline: Deadline) -> usize {
        let constraint = &self.spec().constraints[index];
        let fails = |&step: &usize| {
            self.engines.planned(trace, step, deadline).holds(constraint.formula, &[]) == Ok(false)
        };
        if trace.states.len() == 1 {
            0
        } else {
            (0..self.steps_to_check(trace, constraint)).find(fails).unwrap_or(0)
        }
    }

    fn steps_to_check(&self, trace: &Trace, constraint: &Constraint) -> usize {
        // Most traces are one state, and for those the walk over the formula can be saved.
        let stands_alone = trace.states.len() == 1 && !self.engines.is_temporal(constraint.formula);
        if stands_alone { 1 } else { trace.steps_to_check(self.spec(), constraint) }
    }

    /// Gives the judgements and the violations, each in the order of the constraints.
    ///
    /// Slow constraints go last, so that they cannot use up the time for checking or explaining the others.
    fn judge_by_evaluation(
        &self,
        trace: &Trace,
        chosen: &[usize],
        deadline: Deadline,
    ) -> (Vec<Judgement>, Vec<(usize, FoundViolation)>) {
        let is_large = size(trace) >= LARGE_STATE;
        let engine_until = |deadline| self.engines.at(self.options.engine, trace, 0, deadline);
        let judge_all = |first_step: Dispatch<'_>, indexes: &[usize]| {
            map_by_size(trace, indexes, |&index| self.judge(trace, &first_step, index, deadline))
        };
        // Telling which constraints are slow takes trial runs, which leave at least half of the time.
        let has_own_time = is_large && deadline.remaining().is_some();
        let trials = engine_until(if has_own_time { halfway_to(deadline) } else { deadline });
        let (slow, quick): (Vec<_>, Vec<_>) =
            chosen.iter().copied().partition(|&index| is_large && self.is_slow(&trials, index));
        let first_step = if has_own_time {
            drop(trials);
            engine_until(deadline)
        } else {
            trials
        };
        let mut judgements = judge_all(first_step, &quick);
        let explanations_end = if slow.is_empty() { deadline } else { halfway_to(deadline) };
        let mut violations = self.explain_all(trace, &judgements, explanations_end);
        if !slow.is_empty() {
            let late = judge_all(engine_until(deadline), &slow);
            violations.extend(self.explain_all(trace, &late, deadline));
            judgements.extend(late);
            judgements.sort_unstable_by_key(|judgement| judgement.index);
            violations.sort_unstable_by_key(|&(index, _)| index);
        }
        (judgements, violations)
    }

    fn is_slow(&self, engine: &Dispatch<'_>, index: usize) -> bool {
        let formula = self.spec().constraints[index].formula;
        let Some(warning) = engine.session_for(&[formula]).and_then(|session| session.slow_warning(formula))
        else {
            return false;
        };
        self.warn(formula, &warning);
        true
    }

    fn warn(&self, formula: ExprId, warning: &embee_spec::Diagnostic) {
        if let Some(tell) = self.options.on_warning.as_ref().filter(|_| is_first_time(&self.warned, formula))
        {
            tell(warning, &self.spec().sources);
        }
    }

    fn judge(&self, trace: &Trace, first_step: &Dispatch<'_>, index: usize, deadline: Deadline) -> Judgement {
        let constraint = &self.spec().constraints[index];
        let started = self.options.costs.then(Instant::now);
        let mut steps = None;
        let mut false_at = Ok(None);
        for step in 0..self.steps_to_check(trace, constraint) {
            let holds = match step {
                0 => self.holds(first_step, constraint, &mut steps),
                _ => self.holds(
                    &self.engines.at(self.options.engine, trace, step, deadline),
                    constraint,
                    &mut steps,
                ),
            };
            match holds {
                Ok(true) => continue,
                // A later step may still be plainly false.
                Err(stop @ (Stop::Undecided(_) | Stop::NeedsSolver(_))) => false_at = Err(stop),
                decided => {
                    false_at = decided.map(|_| Some(step));
                    break;
                }
            }
        }
        Judgement {
            index,
            false_at,
            time: started.map_or(Duration::ZERO, |started| started.elapsed()),
            steps,
        }
    }

    fn holds(
        &self,
        engine: &Dispatch<'_>,
        constraint: &Constraint,
        steps: &mut Option<u64>,
    ) -> Result<bool, Stop> {
        let formula = constraint.formula;
        let Some(session) = engine.session_for(&[formula]) else { return engine.holds(formula, &[]) };
        let log_plan = tracing::enabled!(tracing::Level::INFO) && is_first_time(&self.plans_logged, formula);
        let outcome = session.check_and_warn(formula, log_plan, &|warning| self.warn(formula, &warning));
        if let Some(plan) = &outcome.plan {
            tracing::info!(
                "plan of {} ({}):\n{}",
                constraint.name,
                self.spec().sources.position(constraint.span),
                plan.trim_end()
            );
        }
        *steps = Some(steps.unwrap_or(0) + outcome.steps);
        engine.or_solver(outcome.holds, |solver| solver.holds(formula, &[]))
    }
}

fn is_first_time(seen: &Mutex<HashSet<ExprId>>, formula: ExprId) -> bool {
    seen.lock().unwrap_or_else(PoisonError::into_inner).insert(formula)
}

fn size(trace: &Trace) -> usize {
    let state = &trace.states[0];
    state.sigs.iter().chain(&state.fields).map(embee_state::Relation::len).sum()
}

/// Maps the items, in parallel if the state is large enough to repay that.
fn map_by_size<T: Sync, U: Send>(trace: &Trace, items: &[T], work: impl Fn(&T) -> U + Sync + Send) -> Vec<U> {
    if items.len() > 1 && size(trace) >= PARALLEL_STATE {
        items.par_iter().with_max_len(1).map(work).collect()
    } else {
        items.iter().map(work).collect()
    }
}

impl From<Statistics> for FormulaSize {
    fn from(Statistics { variables, gates, clauses, encode, solve, reused }: Statistics) -> Self {
        Self {
            variables: variables as u64,
            gates: gates as u64,
            clauses: clauses as u64,
            encode,
            solve,
            reused,
        }
    }
}
