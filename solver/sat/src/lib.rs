//! Relational formulas as Boolean circuits, and their solvers. No other crate names a SAT solver.
//!
//! Each tuple that may be in a relation gets a Boolean variable. An expression becomes a matrix with one
//! literal for each tuple, and a formula becomes one literal. Over the atoms `a` and `b`, `some S & T`
//! becomes `(Sa and Ta) or (Sb and Tb)`. `translate` walks the formula, `relation` has the operators on
//! matrices, `circuit` makes the gates, and `solver` decides them.
//!
//! The logic has three values. What cannot be translated, such as a recursion past its depth limit, becomes
//! an *unknown* gate. A gate that depends on one is *doubtful*. Invariant: an answer is given only if it is
//! the same for every value of the unknowns.
//!
//! Every use is the same translation under different [`Bounds`]:
//!
//! - [`Problem`] searches between any bounds.
//! - [`SatEngine`] checks states against a formula that knows only their sizes.
//! - [`complete`] chooses what a state leaves open.
//! - [`SatEvaluator`] evaluates on a constant trace, quantifiers over sets and relations included.

mod bounds;
mod circuit;
mod engine;
mod evaluator;
mod open;
mod options;
mod problem;
mod relation;
mod solver;
mod symmetry;
mod translate;

pub use bounds::{Bounds, integers_of_width, products};
pub use circuit::{Bits, Circuit, Lit};
pub use engine::{SatEngine, SatVerdicts};
pub use evaluator::SatEvaluator;
pub use open::{Completion, complete, reads};
pub use options::{Arithmetic, SatOptions, Statistics, Widths};
pub use problem::Problem;
pub use solver::Satisfiability;
