//! Searches within a scope: a specification's commands, equivalence and induction.
//!
//! Scopes are Alloy's, and so are the integers of commands. Equivalence and induction compute exactly.
//! Every instance that is returned has been confirmed by an evaluator.

mod confirm;
mod dump;
mod equiv;
mod finder;
mod instance;
mod merge;
mod prove;
mod scope;
mod solve;
mod space;
mod widening;
mod wrapping;

pub use confirm::InstanceJudge;
pub use dump::to_heap;
pub use embee_sat::{SatOptions, Statistics};
pub use equiv::{Separation, SpecComparison, Strength, compare};
pub use finder::SearchSettings;
pub use instance::Instance;
pub use prove::{Induction, InductionCase, InductionClaim, Proof, prove};
pub use scope::Sizes;
pub use solve::{Conflict, SolveRequest, Solved, solve, write_dimacs};
pub use space::SearchSpace;
pub use wrapping::WrapAround;
