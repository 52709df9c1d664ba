//! Searches within a scope: a specification's commands, equivalence and induction.
//!
//! Scopes and integers are Alloy's. Every instance that is returned has been confirmed by an evaluator.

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

pub use confirm::Judge;
pub use dump::to_heap;
pub use embee_sat::{Options, Statistics};
pub use equiv::{Comparison, Separation, Strength, compare};
pub use finder::Settings;
pub use instance::Instance;
pub use prove::{Case, Claim, Induction, Proof, prove};
pub use scope::Sizes;
pub use solve::{Solved, solve, write_dimacs};
pub use space::Space;
