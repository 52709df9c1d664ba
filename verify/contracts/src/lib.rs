//! The contracts of methods: predicates over the entry and the exit of each call.
//!
//! [`Contracts`] pairs the dumps of each call and judges them, and every finding comes from there. [`KeptCalls`] can
//! show from a kept state that a call conforms, so that its dumps need not be built.

pub mod call;
mod contracts;
mod evaluation;
mod expectation;
mod judge;
mod kept;
mod moves;
mod scene;

pub use contracts::{ContractTally, Contracts};
pub use kept::{KeptCalls, KeptHit, Passage};
