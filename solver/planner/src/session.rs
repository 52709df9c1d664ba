//! Answers questions about one state, and warns of those that are slow.
//!
//! The invariant is that everything which a session caches is true of its one state, so all the questions
//! can share it. An answer that rests on comparing two values which have no order is never given out.
//!
//! For example, checking `no iden & ^next` builds the graph of `next`. Checking `Node in head.*next`
//! afterwards finds that graph ready.

use std::sync::{Arc, Mutex, PoisonError};

use embee_spec::{Decl, Diagnostic, ExprId, ExprKind, Sort};
use embee_state::{Answer, Binding, Deadline, Evaluator, Layout, Part, Relation, State, StateValue, Stop};
use smallvec::SmallVec;

use crate::Planner;
use crate::plan::{PlanExplainer, PlanTerm, Program};
use crate::planner::PlanQuestion;
use crate::run::{EvalFault, SharedState, StepAlarm, Worker};
use crate::shape::{is_tiny, rounded};

/// A check that is estimated to take more steps gets a short trial run, and a warning if that does not finish it.
const SLOW_ESTIMATE: f64 = 1e9;
/// A trial may take this many steps for each tuple of the state, and a million more.
const TRIAL_STEPS_PER_TUPLE: u64 = 16;
const TRIAL_STEPS: u64 = 1 << 20;
/// A check that has taken this many times the steps of a trial gets a warning, whatever the estimate.
const TRIALS_BEFORE_ALARM: u64 = 4;

/// A planner at work on one state. It owns the indexes and graphs that all constraints share.
pub struct PlannerSession<'a> {
    planner: &'a Planner,
    shared: SharedState<'a>,
    /// The closed formulas that took long to decide, with their values and steps, so that none runs twice.
    decided: Mutex<Vec<(ExprId, bool, u64)>>,
}

/// The verdict on one closed formula, and what it cost.
#[derive(Clone, Debug)]
pub struct FormulaOutcome {
    pub holds: Result<bool, Stop>,
    pub steps: u64,
    /// The plan with estimated and actual steps, if it was asked for.
    pub plan: Option<String>,
}

fn is_true(value: StateValue) -> bool {
    value == StateValue::index(1)
}

impl Planner {
    pub fn session<'a>(&'a self, state: &'a State, deadline: Deadline) -> PlannerSession<'a> {
        let shared = SharedState::new(self.spec(), self.options(), state, deadline);
        PlannerSession { planner: self, shared, decided: Mutex::default() }
    }
}

impl PlannerSession<'_> {
    /// As [`Evaluator::holds`], with the steps taken.
    pub fn check(&self, formula: ExprId) -> FormulaOutcome {
        self.check_and_warn(formula, false, &|_| {})
    }

    /// As [`Self::check`], with the plan too.
    pub fn check_with_plan(&self, formula: ExprId) -> FormulaOutcome {
        self.check_and_warn(formula, true, &|_| {})
    }

    /// As [`Self::check`], with the plan if that is wanted. It calls `warn` while it runs, once it has
    /// taken far more steps than the state has tuples.
    pub fn check_and_warn(
        &self,
        formula: ExprId,
        with_plan: bool,
        warn: &(dyn Fn(Diagnostic) + Sync),
    ) -> FormulaOutcome {
        if let Some((holds, steps)) = self.recall(formula).filter(|_| !with_plan) {
            return FormulaOutcome { holds: Ok(holds), steps, plan: None };
        }
        let limit = self.trial_steps() * TRIALS_BEFORE_ALARM;
        let on_slow = || {
            let tuples = self.shared.stored.total;
            warn(
                Diagnostic::warning(format!("this is slow: it is not done after {limit} steps"))
                    .at(self.shared.spec[formula].span, format!("the state has {tuples} tuples"))
                    .help("`-v` shows its plan, and which loop has the most rows")
                    .help("`--timeout` limits the wait; a constraint that runs out of time is undecided"),
            );
        };
        let alarm = StepAlarm::new(limit, &on_slow);
        self.retrying_if_incomparable(|| self.check_and_count(formula, with_plan, &alarm))
    }

    fn trial_steps(&self) -> u64 {
        TRIAL_STEPS + TRIAL_STEPS_PER_TUPLE * self.shared.stored.total as u64
    }

    /// A plan sorts and compares by a total order of all values. If that meets two which `<` cannot
    /// compare, its answer means nothing, and the question is asked again of a plan that tests each pair.
    fn retrying_if_incomparable<T>(&self, ask: impl Fn() -> T) -> T {
        let tests_each_pair = self.shared.has_met_incomparables();
        let answer = ask();
        if tests_each_pair || !self.shared.has_met_incomparables() { answer } else { ask() }
    }

    /// A warning, if checking the formula on this state is slow by nature.
    ///
    /// Estimates lean to the worst case, so a high one is tested by a short run first.
    pub fn slow_warning(&self, formula: ExprId) -> Option<Diagnostic> {
        let program = self.program(PlanQuestion::Value(formula), &[]);
        if program.cost < SLOW_ESTIMATE || is_tiny(&self.shared.stored) {
            return None;
        }
        let mut worker = Worker::new(&self.shared, &program.functions);
        worker.counters = Some(Vec::new());
        // The budget leaves out the building of graphs, and a plan may build one for each object.
        worker.max_steps = self.trial_steps() * TRIALS_BEFORE_ALARM;
        match worker.within_budget(self.trial_steps(), |worker| worker.term(&program.root, &[])) {
            Ok(Some(value)) => {
                self.remember(formula, is_true(value), worker.steps);
                return None;
            }
            Err(EvalFault::Unknown(_)) => return None,
            Ok(None) | Err(_) => {}
        }
        Some(
            PlanExplainer::new(self.shared.spec, &program, worker.counters.as_deref()?)
                .warning(formula, program.cost),
        )
    }

    fn check_and_count(&self, formula: ExprId, with_plan: bool, alarm: &StepAlarm) -> FormulaOutcome {
        if let Err(stop) = self.shared.deadline.check() {
            return FormulaOutcome { holds: Err(stop), steps: 0, plan: None };
        }
        let program = self.program(PlanQuestion::Value(formula), &[]);
        let mut worker = Worker::new(&self.shared, &program.functions);
        worker.alarm = Some(alarm);
        worker.counters = with_plan.then(Vec::new);
        let holds = worker.term(&program.root, &[]).map(is_true).map_err(|fault| worker.stop(fault));
        if let Ok(holds) = holds {
            self.remember(formula, holds, worker.steps);
        }
        let explain = |counters| {
            PlanExplainer::new(self.shared.spec, &program, counters).text(program.cost, worker.steps)
        };
        FormulaOutcome { holds, steps: worker.steps, plan: worker.counters.as_deref().map(explain) }
    }

    fn recall(&self, formula: ExprId) -> Option<(bool, u64)> {
        let decided = self.decided.lock().unwrap_or_else(PoisonError::into_inner);
        decided.iter().find(|(other, ..)| *other == formula).map(|&(_, holds, steps)| (holds, steps))
    }

    fn remember(&self, formula: ExprId, holds: bool, steps: u64) {
        if steps > 1 << 16 && !self.shared.has_met_incomparables() {
            self.decided.lock().unwrap_or_else(PoisonError::into_inner).push((formula, holds, steps));
        }
    }

    fn program(&self, question: PlanQuestion, bindings: &[Binding]) -> Arc<Program> {
        let parameters = bindings.iter().map(|(var, answer)| match answer {
            Answer::Relation(set) if (set.arity(), set.len()) != (1, 1) => {
                (*var, Some(if is_tiny(&self.shared.stored) { 0 } else { rounded(set.len() as f64) }))
            }
            _ => (*var, None),
        });
        let mut binds_outside_univ = false;
        for (_, answer) in bindings {
            if let Answer::Relation(set) = answer {
                set.for_each(|tuple| {
                    binds_outside_univ |= !tuple.iter().all(|&value| self.shared.stored.in_univ(value))
                });
            }
        }
        self.planner.program(question, parameters.collect(), binds_outside_univ, &self.shared)
    }

    /// Runs `work` on the question's program, with the bindings in its registers.
    fn answer<T>(
        &self,
        question: PlanQuestion,
        bindings: &[Binding],
        work: impl Fn(&mut Worker, &PlanTerm, &[StateValue]) -> Result<T, EvalFault>,
    ) -> Result<T, Stop> {
        self.retrying_if_incomparable(|| self.answer_once(question.clone(), bindings, &work))
    }

    fn answer_once<T>(
        &self,
        question: PlanQuestion,
        bindings: &[Binding],
        work: impl Fn(&mut Worker, &PlanTerm, &[StateValue]) -> Result<T, EvalFault>,
    ) -> Result<T, Stop> {
        self.shared.deadline.check()?;
        let program = self.program(question, bindings);
        let mut worker = Worker::new(&self.shared, &program.functions);
        let registers = bindings.iter().map(|(_, answer)| match answer {
            Answer::Bool(truth) => Ok(StateValue::index((*truth).into())),
            Answer::Int(number) => Ok(self.shared.stored.state.universe.integer(number)),
            Answer::Relation(set) => match set.layout() {
                Layout::Tuples(cells) => worker.pack(cells),
                _ => worker.pack(&set.cells()),
            },
        });
        let registers = registers.collect::<Result<SmallVec<[_; 4]>, _>>();
        registers
            .and_then(|registers| work(&mut worker, &program.root, &registers))
            .map_err(|fault| worker.stop(fault))
    }

    fn stored_relation(&self, expr: ExprId) -> Option<Relation> {
        let part = match self.shared.spec[expr].kind {
            ExprKind::Sig(sig) => Part::Sig(sig),
            ExprKind::Field(field) => Part::Field(field),
            _ => return None,
        };
        let state = self.shared.stored.state;
        (!state.open.contains(&part)).then(|| state[part].clone())
    }
}

impl Evaluator for PlannerSession<'_> {
    fn evaluate(&self, expr: ExprId, bindings: &[Binding]) -> Result<Answer, Stop> {
        let sort = self.shared.spec[expr].sort;
        if let Some(relation) = self.stored_relation(expr) {
            return Ok(Answer::Relation(relation));
        }
        if sort == Sort::Formula && bindings.is_empty() {
            return self.check(expr).holds.map(Answer::Bool);
        }
        self.answer(PlanQuestion::Value(expr), bindings, |worker, root, registers| match (sort, root) {
            (Sort::Relation(arity), PlanTerm::Subquery(ask)) if ask.query.reducer.is_none() => {
                Ok(Answer::Relation(Relation::new(arity, Layout::Tuples(worker.tuples_of(ask, registers)?))))
            }
            _ => worker.term(root, registers).map(|value| match sort {
                Sort::Formula => Answer::Bool(is_true(value)),
                Sort::Int => Answer::Int(self.shared.stored.numbers.big(value)),
                Sort::Relation(arity) => Answer::Relation(worker.unpack(value, arity)),
            }),
        })
    }

    /// Finds one variable at a time. The later ones are then only tested for existence, which has faster plans.
    fn find(
        &self,
        decls: &[Decl],
        body: ExprId,
        wanted: bool,
        bindings: &[Binding],
        limit: usize,
    ) -> Result<Vec<Vec<StateValue>>, Stop> {
        let Some((first, others)) = decls.split_first().filter(|_| limit > 0) else {
            return Ok(if limit > 0 && self.holds(body, bindings)? == wanted {
                vec![Vec::new()]
            } else {
                Vec::new()
            });
        };
        let question = PlanQuestion::First { decls: decls.into(), body, wanted };
        let values = self.answer(question, bindings, |worker, root, registers| match root {
            PlanTerm::Subquery(ask) => worker.first_of(ask, registers, limit),
            _ => unreachable!("a search compiles to a query"),
        })?;
        if others.is_empty() {
            return Ok(values.into_iter().map(|value| vec![value]).collect());
        }
        let mut rows = Vec::new();
        for value in values {
            let inner = [bindings, &[Answer::bind(first.var, value)]].concat();
            let rests = self.find(others, body, wanted, &inner, limit - rows.len())?;
            rows.extend(rests.into_iter().map(|rest| [vec![value], rest].concat()));
        }
        Ok(rows)
    }
}
