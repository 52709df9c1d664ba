//! One thread's data: its count of steps, its reasons for unknown results, and its caches between rows.
//!
//! The invariant is that every loop counts its steps with `tick`, which reads the clock every few thousand
//! steps. That is how deadlines, budgets and the warning of a slow check take effect.
//!
//! For example, `within_budget(1000, work)` gives `Some` result if the work takes 400 steps. If it would take
//! a million, it is stopped soon after 1,000, and the caller gets `None` and can try another way.

use std::mem::Discriminant;

use embee_spec::{Diagnostic, Span};
use embee_state::{StateValue, Stop, Undefined};

use super::calls::CallMemo;
use super::graphs::ViewState;
use super::queries::QueryState;
use super::sets::InternedSet;
use super::tables::TableState;
use super::{SharedState, StepAlarm};
use crate::form::{Origin, Unknowable};
use crate::graph::GraphWalk;
use crate::integers::Numbers;
use crate::plan::Function;
use crate::stored::StoredState;

const STEPS_BETWEEN_POLLS: u64 = 1 << 12;

/// Why an evaluation has no value. It is small, so that results stay in machine registers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EvalFault {
    /// The third truth value. It holds the position of its reason in the worker's list.
    Unknown(u32),
    Timeout,
    /// The steps allowed for an attempt have run out.
    OverBudget,
    /// Calls nest too deep for the stack, and will be taken up from the innermost.
    Deeper,
}

pub type EvalResult<T> = Result<T, EvalFault>;

type UndefinedCause = (Discriminant<Undefined>, Option<Span>);

pub struct Worker<'a> {
    pub(super) shared: &'a SharedState<'a>,
    pub(super) stored: &'a StoredState<'a>,
    pub(super) numbers: Numbers<'a>,
    pub(super) functions: &'a [Function],
    pub steps: u64,
    /// The steps that built graphs and indexes. Every plan can use those, so they count against no budget.
    pub(super) shared_steps: u64,
    /// Past this many steps of any kind, the worker stops as it does at the deadline.
    pub max_steps: u64,
    next_poll: u64,
    pub alarm: Option<&'a StepAlarm<'a>>,
    /// The steps that the alarm has been told of.
    pub(super) reported_steps: u64,
    pub(super) budget_end: u64,
    reasons: Vec<Stop>,
    /// The first fault of each cause at each built-in function.
    undefined: Vec<(UndefinedCause, EvalFault)>,
    /// The rows of each step, if they are being counted.
    pub counters: Option<Vec<u64>>,
    /// A worker may fork only while this and `loops_open` are both 0.
    pub(super) locks_held: u32,
    pub(super) loops_open: u32,
    pub(super) literals: Vec<Option<StateValue>>,
    pub(super) queries: Vec<Option<Box<QueryState>>>,
    pub(super) tables: Vec<Option<TableState>>,
    pub(super) views: Vec<Option<Vec<ViewState>>>,
    pub(super) spare_walks: Vec<GraphWalk>,
    pub(super) last_set: Option<(StateValue, InternedSet)>,
    pub(super) calls: CallMemo,
}

/// The fault for a `Stop` that only a deadline can have given.
pub fn timed_out(stop: Stop) -> EvalFault {
    debug_assert_eq!(stop, Stop::Timeout);
    EvalFault::Timeout
}

/// The place for a slot, made on first use.
#[inline]
pub fn slot<T>(slots: &mut Vec<Option<T>>, at: usize) -> &mut Option<T> {
    if slots.len() <= at {
        slots.resize_with(at + 1, || None);
    }
    &mut slots[at]
}

impl<'a> Worker<'a> {
    pub fn new(shared: &'a SharedState<'a>, functions: &'a [Function]) -> Self {
        Self {
            shared,
            stored: &shared.stored,
            numbers: Numbers { met_incomparables: Some(&shared.met_incomparables), ..shared.stored.numbers },
            functions,
            steps: 0,
            shared_steps: 0,
            max_steps: u64::MAX,
            next_poll: STEPS_BETWEEN_POLLS,
            alarm: None,
            reported_steps: 0,
            budget_end: u64::MAX,
            reasons: Vec::new(),
            undefined: Vec::new(),
            counters: None,
            locks_held: 0,
            loops_open: 0,
            literals: Vec::new(),
            queries: Vec::new(),
            tables: Vec::new(),
            views: Vec::new(),
            spare_walks: Vec::new(),
            last_set: None,
            calls: CallMemo::default(),
        }
    }

    #[inline]
    pub(super) fn tick(&mut self, steps: usize) -> EvalResult<()> {
        self.steps += steps as u64;
        if self.steps < self.next_poll { Ok(()) } else { self.poll() }
    }

    #[cold]
    fn poll(&mut self) -> EvalResult<()> {
        self.next_poll =
            self.steps + STEPS_BETWEEN_POLLS.min(self.budget_end.saturating_sub(self.own_steps()));
        if let Some(alarm) = self.alarm {
            alarm.add(self.steps - std::mem::replace(&mut self.reported_steps, self.steps));
        }
        self.shared.deadline.check().map_err(timed_out)?;
        if self.steps > self.max_steps {
            return Err(EvalFault::Timeout);
        }
        if self.own_steps() > self.budget_end { Err(EvalFault::OverBudget) } else { Ok(()) }
    }

    /// The steps that did not go into shared graphs and indexes.
    #[inline]
    pub(super) fn own_steps(&self) -> u64 {
        self.steps - self.shared_steps
    }

    /// Gives `None` if the work takes more than about `budget` steps.
    pub fn within_budget<T>(
        &mut self,
        budget: u64,
        work: impl FnOnce(&mut Self) -> EvalResult<T>,
    ) -> EvalResult<Option<T>> {
        let outer = self.budget_end;
        self.budget_end = outer.min(self.own_steps().saturating_add(budget));
        self.next_poll = self.next_poll.min(self.steps.saturating_add(budget));
        let outcome = work(self);
        self.budget_end = outer;
        match outcome {
            Err(EvalFault::OverBudget) if self.own_steps() <= outer => Ok(None),
            outcome => outcome.map(Some),
        }
    }

    /// Runs work that builds a graph or an index. It may take `allowance` steps more than the budget has left.
    pub(super) fn as_shared_work<T>(
        &mut self,
        allowance: u64,
        work: impl FnOnce(&mut Self) -> EvalResult<T>,
    ) -> EvalResult<T> {
        let (outer, before) = (self.budget_end, self.own_steps());
        self.budget_end = outer.saturating_add(allowance);
        let outcome = work(self);
        self.budget_end = outer;
        if outcome.is_ok() {
            self.shared_steps += self.own_steps() - before;
        }
        outcome
    }

    pub(super) fn record_unknown(&mut self, reason: Stop) -> EvalFault {
        // One reason may come up in every row.
        let known = self.reasons.iter().take(16).position(|known| *known == reason);
        EvalFault::Unknown(known.unwrap_or_else(|| {
            self.reasons.push(reason);
            self.reasons.len() - 1
        }) as u32)
    }

    pub(super) fn diagnostic(&self, message: impl Into<String>, origin: Origin, label: &str) -> Diagnostic {
        let (spec, diagnostic) = (self.shared.spec, Diagnostic::error(message));
        match origin {
            Origin::Declared(var) => diagnostic.at(spec[var].span, label),
            Origin::Expr(expr) => diagnostic.at(spec[expr].span, label),
            Origin::Planner => diagnostic,
        }
    }

    #[cold]
    pub(super) fn undecided(&mut self, message: &str, origin: Origin) -> EvalFault {
        self.record_unknown(Stop::Undecided(Box::new(self.diagnostic(message, origin, ""))))
    }

    #[cold]
    pub(super) fn undefined(&mut self, cause: Undefined, origin: Origin) -> EvalFault {
        // The message names values, so every row could bring a new one. One for each place is enough.
        const MOST_DETAILED: usize = 64;
        let place = if let Origin::Expr(expr) = origin { Some(self.shared.spec[expr].span) } else { None };
        let key = (std::mem::discriminant(&cause), place);
        match self.undefined.iter().find(|(known, _)| *known == key) {
            Some(&(_, fault)) if self.reasons.len() >= MOST_DETAILED => fault,
            known => {
                let is_new = known.is_none();
                let fault = self.record_unknown(cause.into_stop(self.numbers.universe, place));
                self.undefined.extend(is_new.then_some((key, fault)));
                fault
            }
        }
    }

    #[cold]
    pub(super) fn unknowable(&mut self, reason: Unknowable, origin: Origin) -> EvalFault {
        let (stop, message): (fn(_) -> _, _) = match reason {
            Unknowable::HigherOrder => {
                (Stop::NeedsSolver, "a quantifier over sets or relations needs the SAT solver")
            }
            Unknowable::OpenPart => {
                (Stop::NeedsSolver, "the state leaves this open, so it needs the SAT solver")
            }
            Unknowable::Temporal => {
                (Stop::Undecided, "a temporal operator needs a trace, and this is one state")
            }
            Unknowable::Unbound => (Stop::Error, "this variable has no value"),
            Unknowable::TooLarge => (Stop::Undecided, "this expression is too large to plan"),
        };
        self.record_unknown(stop(Box::new(self.diagnostic(message, origin, ""))))
    }

    /// Sets an unknown aside, and keeps the more severe if there is one already. Any other fault is returned.
    #[inline]
    pub(super) fn defer(&self, unknown: &mut Option<EvalFault>, fault: EvalFault) -> EvalResult<()> {
        let EvalFault::Unknown(new) = fault else { return Err(fault) };
        let severity = |at: u32| match self.reasons[at as usize] {
            Stop::Error(_) => 2,
            Stop::NeedsSolver(_) => 1,
            _ => 0,
        };
        match *unknown {
            Some(EvalFault::Unknown(known)) if severity(known) >= severity(new) => {}
            _ => *unknown = Some(fault),
        }
        Ok(())
    }

    pub fn stop(&self, fault: EvalFault) -> Stop {
        match fault {
            EvalFault::Unknown(at) => self.reasons[at as usize].clone(),
            _ => Stop::Timeout,
        }
    }
}
