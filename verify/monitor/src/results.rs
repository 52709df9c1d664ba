//! What the monitor is told of the end of a run, and what it reports.
//!
//! A violation is reported once, in the [`MonitorStep`] at which it became certain, or else in the [`Conclusion`]. For
//! `eventually done`, each step reports nothing, and the conclusion is [`PropertyStatus::Pending`] if `done` never held.

use std::fmt;

use embee_engine::{Findings, Witness};
use embee_spec::Span;

/// What follows the last dump of a run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Ending {
    /// Anything may: the run is a prefix.
    #[default]
    Open,
    /// Nothing: the program has ended, so what is still owed will never come.
    Ended,
    /// No step at all, as after the last event of a log. Nothing is judged on a repeat of the last state.
    Cut,
    /// The last state, for ever.
    Complete,
    /// The dump at this position, counted from 0, and those after it, for ever.
    Loop(usize),
}

/// What became certain with one dump.
#[derive(Clone, Debug, Default)]
pub struct MonitorStep {
    pub findings: Findings,
    /// The operations that fit the step to this dump, where the specification lists some.
    pub operations: Vec<String>,
}

/// What became certain with the end of the run, and how each property stands.
#[derive(Clone, Debug, Default)]
pub struct Conclusion {
    pub findings: Findings,
    pub properties: Vec<Property>,
    pub notes: Vec<String>,
}

/// How a temporal property stands at the end of a run.
#[derive(Clone, Debug)]
pub struct Property {
    pub constraint: String,
    pub span: Span,
    pub status: PropertyStatus,
    /// For whom a pending property is still owed: the first few, of `owed_count`.
    pub owed: Vec<Witness>,
    pub owed_count: usize,
}

/// From the best to the worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum PropertyStatus {
    /// No continuation can break it.
    Satisfied,
    /// It has no temporal operator, so it speaks of the first state alone, where it holds.
    FirstState,
    Holding,
    Pending,
    Undecided,
    Violated,
}

/// [`Ending::Loop`] names a step that the run does not have.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LoopBeyondRun {
    pub start: usize,
    pub last_step: usize,
}

impl fmt::Display for LoopBeyondRun {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { start, last_step } = self;
        write!(f, "the loop cannot start at step {start}: the steps of this run are 0 to {last_step}")
    }
}

impl std::error::Error for LoopBeyondRun {}
