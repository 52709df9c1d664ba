//! The contracts of methods: predicates over the entry and the exit of each call.

pub mod call;
mod contracts;
mod evaluation;
mod expectation;
mod judge;
mod kept;
mod moves;
mod scene;

pub use contracts::{Contracts, Tally};
pub use kept::{KeptCalls, KeptHit, Passage};
