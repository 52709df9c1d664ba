//! Answers queries over the window, at any step that is still kept.
//!
//! It evaluates a query itself, straight from the frames, for as long as that takes little work. If it takes more,
//! or needs an operator that only the engines have, the query goes to them. They cannot read a table over data, so
//! whatever has one is taken apart here, and they get only the parts without.
//!
//! The invariant is that the answer is the same whoever gives it. For `all f: Root.file | once open[f]`, this module
//! lists `Root.file` and looks each member up in the table, and no engine is started.

mod changes;
mod extremes;
mod formulas;
mod members;
mod rows;
mod sets;
mod splitting;
mod tables;

use std::cell::OnceCell;

use embee_engine::{Checker, Dispatch, Engine};
use embee_spec::{Decl, Diagnostic, ExprId, Sort, VarId};
use embee_state::{Answer, Binding, Deadline, Evaluator, Observation, StateValue, Stop};
use foldhash::HashMap;

use self::rows::ValueRows;
use crate::atoms::FRESH;
use crate::compile::{MonitorProgram, QueryId};
use crate::diagram::{Diagram, is_tombstone};
use crate::frames::Frames;
use crate::meter::OutOfTime;
use crate::store::OracleStore;

/// After this much work on a query, an engine's plan is likely to be quicker.
const FUEL: usize = 4000;
/// A query that takes this much is not tried again at the same step, since the engines share work among bindings.
const HEAVY: usize = 300;
/// What a question to the engines counts as.
const ENGINE_WORK: usize = 20;

/// Why the window evaluator has no answer of its own.
enum OracleHalt {
    /// It would take too much work, an infinite set, or an operator that only the engines have.
    Beyond,
    Stop(Box<Stop>),
}

type Attempt<T> = Result<T, OracleHalt>;

impl From<Stop> for OracleHalt {
    fn from(stop: Stop) -> Self {
        Self::Stop(Box::new(stop))
    }
}

impl From<OutOfTime> for OracleHalt {
    fn from(_: OutOfTime) -> Self {
        Stop::Timeout.into()
    }
}

impl OracleHalt {
    /// Whether no other part of a formula may make up for it.
    fn is_fatal(&self) -> bool {
        matches!(self, Self::Stop(stop) if matches!(**stop, Stop::Timeout | Stop::Error(_)))
    }
}

/// The engines at the newest step, and what they have said there.
struct StepEngines<'a> {
    newest: Dispatch<'a>,
    /// For the expressions that have no variable.
    answers: HashMap<ExprId, Answer>,
}

pub struct WindowEvaluator<'a> {
    pub program: &'a MonitorProgram,
    pub frames: &'a Frames,
    pub checker: &'a Checker,
    pub store: &'a mut OracleStore,
    pub deadline: Deadline,
    /// The newest step of the window that is being read.
    step: usize,
    /// The user has not chosen another engine, and nothing in the frames is unknown.
    is_direct: bool,
    /// How much more work is done here before the engines take over. `None` if they cannot.
    fuel: Option<usize>,
    /// The expressions that are left to the engines from now on.
    heavy: Vec<ExprId>,
    view: &'a OnceCell<Observation>,
    engines: Option<Box<StepEngines<'a>>>,
    older: Option<Box<(usize, Observation)>>,
    whole: Option<Box<Observation>>,
}

impl<'a> WindowEvaluator<'a> {
    /// `view` is an empty place for the window at the newest step, in case the engines need it.
    pub fn new(
        program: &'a MonitorProgram,
        checker: &'a Checker,
        frames: &'a Frames,
        store: &'a mut OracleStore,
        view: &'a OnceCell<Observation>,
        deadline: Deadline,
    ) -> Self {
        store.diagrams.meter.restart(deadline);
        Self {
            program,
            frames,
            checker,
            store,
            deadline,
            step: frames.len() - 1,
            is_direct: checker.options().engine == Engine::Planned && frames.are_known(),
            fuel: None,
            heavy: Vec::new(),
            view,
            engines: None,
            older: None,
            whole: None,
        }
    }

    /// Starts on another table or property. Returns the work so far.
    pub fn begin_part(&mut self) -> u64 {
        self.store.diagrams.meter.restart(self.deadline);
        self.work()
    }

    pub fn work(&self) -> u64 {
        self.store.diagrams.meter.work()
    }

    /// Counts one operation, and fails once the time is up.
    pub fn tick(&mut self) -> Result<(), Stop> {
        Ok(self.store.diagrams.meter.spend(1)?)
    }

    /// Counts work that is done elsewhere. If the time is up, the next operation finds that out.
    pub fn count_work(&mut self, work: usize) {
        let _ = self.store.diagrams.meter.spend(work);
    }

    /// Answers a question about `expr`, with these values for its variables.
    fn question<T>(
        &mut self,
        expr: ExprId,
        scope: &[(VarId, StateValue)],
        step: usize,
        ask: impl FnOnce(&mut Self) -> Attempt<T>,
    ) -> Result<T, Stop> {
        self.tick()?;
        debug_assert!(self.fuel.is_none(), "questions do not nest");
        self.step = step;
        scope.iter().for_each(|&(var, value)| self.bind(var, value));
        let answer = ask(self);
        scope.iter().for_each(|&(var, _)| self.bind(var, StateValue::EMPTY));
        answer.map_err(|halt| match halt {
            OracleHalt::Stop(stop) => *stop,
            OracleHalt::Beyond => Stop::Undecided(Box::new(
                Diagnostic::warning("the answer depends on infinitely many values")
                    .at(self.program.spec[expr].span, "")
                    .help("tie each variable to the events, as in `all x: Int | once Root.item = x implies ...`"),
            )),
        })
    }

    pub fn holds(&mut self, id: QueryId, scope: &[(VarId, StateValue)], step: usize) -> Result<bool, Stop> {
        let formula = self.program[id].expr;
        if self.follows_changes(step) && self.program.exprs[formula].free.is_empty() {
            return self.closed_truth(formula, step);
        }
        self.is_true(formula, scope, step)
    }

    pub fn is_true(
        &mut self,
        formula: ExprId,
        scope: &[(VarId, StateValue)],
        step: usize,
    ) -> Result<bool, Stop> {
        self.question(formula, scope, step, |this| this.truth(formula))
    }

    /// The bindings of all its variables under which a formula holds at the newest step.
    pub fn bindings(&mut self, formula: ExprId) -> Result<Diagram, Stop> {
        self.question(formula, &[], self.frames.len() - 1, |this| this.formula(formula, None))
    }

    /// The tuples of a relation, laid end to end.
    pub fn cells(
        &mut self,
        expr: ExprId,
        scope: &[(VarId, StateValue)],
        step: usize,
    ) -> Result<RowCells, Stop> {
        self.question(expr, scope, step, |this| this.set(expr)).map(|rows| rows.cells)
    }

    /// Up to `limit` bindings of the variables, laid end to end, under which the body is as wanted.
    pub fn find(
        &mut self,
        decls: &[Decl],
        body: (ExprId, bool),
        scope: &[(VarId, StateValue)],
        step: usize,
        limit: usize,
    ) -> Result<RowCells, Stop> {
        self.question(body.0, scope, step, |this| this.list(decls, body, limit))
    }

    /// The window at a step, for the engines.
    pub fn window(&mut self, step: usize) -> Observation {
        self.frames.view(self.program, self.store, step)
    }

    /// A formula with temporal operators, over the whole run.
    pub fn holds_in_whole(
        &mut self,
        formula: ExprId,
        bindings: &[Binding],
        step: usize,
    ) -> Result<bool, Stop> {
        let view = self.whole.get_or_insert_with(|| Box::new(self.frames.whole(self.program, self.store)));
        self.checker.evaluator(view, step, self.deadline).holds(formula, bindings)
    }

    fn value(&self, var: VarId) -> StateValue {
        self.store.values[var.index()]
    }

    fn bind(&mut self, var: VarId, value: StateValue) {
        self.store.values[var.index()] = value;
    }

    fn with<T>(&mut self, var: VarId, value: StateValue, work: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.value(var);
        self.bind(var, value);
        let result = work(self);
        self.bind(var, outer);
        result
    }

    fn is_closed(&self, expr: ExprId) -> bool {
        self.program.exprs[expr].free.iter().all(|&var| !self.value(var).is_empty())
    }

    fn spend(&mut self, work: usize) -> Attempt<()> {
        if let Some(fuel) = &mut self.fuel {
            *fuel = fuel.saturating_sub(work);
            (*fuel > 0).then_some(()).ok_or(OracleHalt::Beyond)?;
        }
        Ok(self.store.diagrams.meter.spend(work)?)
    }

    /// Works out an expression that has no open variable, or leaves that to the engines if they can.
    fn delegating<T>(
        &mut self,
        expr: ExprId,
        own: impl FnOnce(&mut Self) -> Attempt<T>,
        of_answer: impl FnOnce(Answer) -> Option<T>,
    ) -> Attempt<T> {
        if self.fuel.is_some() || self.program.exprs[expr].reads_data_table {
            return own(self);
        }
        if self.is_direct && !self.heavy.contains(&expr) {
            self.fuel = Some(FUEL);
            let outcome = own(self);
            let (left, is_beyond) = (self.fuel.take(), matches!(outcome, Err(OracleHalt::Beyond)));
            if is_beyond || left < Some(FUEL - HEAVY) {
                self.heavy.push(expr);
            }
            if !is_beyond {
                return outcome;
            }
        }
        of_answer(self.ask_engines(expr)?).ok_or(OracleHalt::Beyond)
    }

    fn ask_engines(&mut self, expr: ExprId) -> Attempt<Answer> {
        self.store.diagrams.meter.spend(ENGINE_WORK)?;
        self.store.engine_questions += 1;
        let info = &self.program.exprs[expr];
        // One tombstone is as good as a fresh value, unless a table remembers it.
        let tombstones = info.free.iter().filter(|&&var| is_tombstone(self.value(var))).count();
        if tombstones > usize::from(!info.reads_table) {
            return Err(OracleHalt::Beyond);
        }
        let visible = |value| if is_tombstone(value) { StateValue::atom(FRESH) } else { value };
        let bindings: Vec<_> =
            info.free.iter().map(|&var| Answer::bind(var, visible(self.value(var)))).collect();
        let (step, deadline) = (self.step, self.deadline);
        if step + 1 != self.frames.len() {
            self.older.take_if(|older| older.0 != step);
            let older = self
                .older
                .get_or_insert_with(|| Box::new((step, self.frames.view(self.program, self.store, step))));
            return Ok(self.checker.evaluator(&older.1, 0, deadline).evaluate(expr, &bindings)?);
        }
        let engines = self.engines.get_or_insert_with(|| {
            let view = self.view.get_or_init(|| self.frames.view(self.program, self.store, step));
            Box::new(StepEngines {
                newest: self.checker.evaluator(view, 0, deadline),
                answers: HashMap::default(),
            })
        });
        if let Some(known) = engines.answers.get(&expr) {
            return Ok(known.clone());
        }
        let answer = engines.newest.evaluate(expr, &bindings)?;
        engines.answers.extend(bindings.is_empty().then(|| (expr, answer.clone())));
        Ok(answer)
    }

    fn arity(&self, expr: ExprId) -> usize {
        if let Sort::Relation(arity) = self.program.spec[expr].sort { arity } else { 1 }
    }
}

pub type RowCells = smallvec::SmallVec<[StateValue; 2]>;

pub fn lookup(scope: &[(VarId, StateValue)], var: VarId) -> StateValue {
    scope.iter().rfind(|(bound, _)| *bound == var).expect("every free variable is in scope").1
}

pub fn bindings(scope: &[(VarId, StateValue)]) -> Vec<Binding> {
    scope.iter().map(|&(var, value)| Answer::bind(var, value)).collect()
}
