//! Turns a normal form into nested loops over registers.
//!
//! Estimates only choose between plans that give the same answer. They lean to the worst case, and
//! where they can be far out the plan keeps both ways and decides while it runs.

mod best_side;
mod bulk;
mod compile;
mod explain;
mod flatten;
mod implied;
mod index;
mod integer_sources;
mod lookahead;
mod partial;
mod print;
mod program;
mod region;
mod scope;
mod search;
mod sources;
mod summary;

pub use compile::{Compiler, Identities};
pub use explain::Explainer;
pub use program::*;
