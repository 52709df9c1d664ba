//! Relational formulas as Boolean circuits, and their solvers. No other crate names a SAT solver.
//!
//! Every use is one translation under different [`Bounds`]:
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
pub use engine::{Checked, SatEngine};
pub use evaluator::SatEvaluator;
pub use open::{Completion, complete, reads};
pub use options::{Arithmetic, Options, Statistics, Widths};
pub use problem::Problem;
pub use solver::Outcome;
