//! The planned evaluator, which runs a constraint as a database runs a query.
//!
//! An expression goes through three stages:
//!
//! 1. `form` rewrites it into one normal form: nested aggregates over conjunctions of literals.
//! 2. `plan` chooses loops and indexes for that, by the measurements of the state in `shape`.
//! 3. `run` executes the loops, with the help of `graph` for closures.
//!
//! The invariant is that every answer is the one that the reference evaluator gives. No rule looks at a
//! name or trusts a declaration, and nothing recurses over the state, so a long list needs no deep stack.
//!
//! Before: `all disj a, b: Node | a.key != b.key` is about every pair. After: one pass groups the nodes by
//! key, and each node looks at its own group. `docs/planner.md` lists the rules.

mod form;
mod graph;
mod integers;
mod numbering;
mod options;
mod plan;
mod planner;
mod reducer;
mod run;
mod session;
mod shape;
mod sorting;
mod stored;

pub use options::{PlannerOptions, Rule};
pub use planner::Planner;
pub use session::{FormulaOutcome, PlannerSession};
