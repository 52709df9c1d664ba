//! Behaviour over time: the contracts of methods, and the comparison of two runs.

mod call;
mod contracts;
mod diff;
mod engine;
mod expectation;
mod judge;
mod scene;

pub use contracts::{Contracts, Tally};
pub use diff::{Difference, Dump, Ending, Outcome, Run, compare};
