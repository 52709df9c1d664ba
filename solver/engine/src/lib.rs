//! Evaluates constraints on a state with the right engine, and explains what fails.
//!
//! This crate chooses between the planner, the reference evaluator and the SAT solver, and falls back from
//! one to another. It knows no heap, prints nothing, and gives findings but no verdict: an empty list of
//! findings does not yet show that anything was checked.

mod cause;
mod checker;
mod coverage;
mod engines;
mod explain;
mod inline;
mod open;
mod outcome;
pub mod show;
mod timing;

pub use cause::Cause;
pub use checker::{CheckOptions, Checker};
pub use coverage::{Coverage, Depth, Gap};
pub use engines::{Dispatch, Engine, confirming_evaluator};
pub use inline::Inliner;
pub use outcome::*;
pub use show::Witness;
