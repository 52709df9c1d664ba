//! Temporal properties of a run, checked step by step.
//!
//! What a property still asks of the future is a [`term`]: obligations joined by `and` and `or`.
//! Each step turns it into the next one, and it is violated once it is false. Whatever looks only a
//! bounded way ahead or back is a single query for the [`oracle`], over a window of the latest states.
//! An operator that looks back without bound is a table of bindings, kept as a [`diagram`]. Obligations that
//! wait are [`sleepers`], which a step wakes by their data.

mod atoms;
mod blame;
mod clocks;
mod compile;
mod departures;
mod diagram;
mod ending;
mod frames;
mod monitor;
mod nearest;
mod oracle;
mod progress;
mod routine;
mod run;
mod sleepers;
mod statics;
mod term;
#[cfg(test)]
mod tests;
mod two_states;
mod violation;

use embee_engine::{Findings, Witness};
use embee_spec::{Constant, Constraint, ExprId, ExprKind, SigKind, Span, Spec};

pub use monitor::{Monitor, Mould};
pub use routine::{Checklist, Routine};
pub use two_states::TwoStates;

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
pub struct Step {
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
    pub status: Status,
    /// For whom a pending property is still owed: the first few, of `owed_count`.
    pub owed: Vec<Witness>,
    pub owed_count: usize,
}

/// From the best to the worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Status {
    /// No continuation can break it.
    Satisfied,
    /// It has no temporal operator, so it speaks of the first state alone, where it holds.
    FirstState,
    Holding,
    Pending,
    Undecided,
    Violated,
}

/// Whether the monitor checks this constraint. The others are to be checked on every dump.
pub fn is_monitored(spec: &Spec, constraint: &Constraint) -> bool {
    let formula = constraint.formula;
    if constraint.every_step { spec.is_temporal(formula) } else { !is_static(spec, formula) }
}

/// Whether it mentions the set `String`, or `univ` or `iden`, which include it.
fn reads_strings(spec: &Spec, expr: ExprId) -> bool {
    let is_strings = |node: ExprId| {
        matches!(spec[node].kind, ExprKind::Constant(Constant::String | Constant::Univ | Constant::Iden))
    };
    spec.reachable([expr]).into_iter().any(is_strings)
}

/// In Alloy it has the same value at every step.
pub fn is_static(spec: &Spec, expr: ExprId) -> bool {
    let reads = spec.reads(expr);
    let universe_varies = spec.sigs.iter().any(|sig| sig.is_var && sig.kind == SigKind::TopLevel);
    !(reads.universe && universe_varies
        || reads.sigs.iter().any(|&sig| spec[sig].is_var)
        || reads.fields.iter().any(|&field| spec[field].is_var)
        || spec.is_temporal(expr))
}
