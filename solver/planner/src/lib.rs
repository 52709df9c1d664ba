//! The planned evaluator: constraints as near-linear queries.
//!
//! An expression is lowered to one pointwise normal form (`form`), planned as nested loops by the
//! measured shape of the state (`shape`, `plan`), and run (`run`, `graph`). No rule looks at a name or
//! at a whole fact, nothing is taken from a declaration, and nothing recurses over the state.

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

pub use options::{Options, Rule};
pub use planner::Planner;
pub use session::{Outcome, Session};
