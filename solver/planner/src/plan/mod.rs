//! Turns a normal form into a program of nested loops over registers.
//!
//! `compile` walks the terms and tests. For each aggregate, `search` orders the loops that `sources`,
//! `index` and `integer_sources` offer, and `bulk` plans the forms that serve many probes at once.
//!
//! The invariant is that estimates only choose between plans that give the same answer. They lean to the
//! worst case, and where they can be far out the program keeps several ways and chooses while it runs.
//!
//! Before: `some{a, b | a->b in kids and b.key < a.key}`. After: scan `kids`, and test each tuple.

mod best_side;
mod bulk;
mod compile;
mod explain;
mod flatten;
mod implied;
mod index;
mod integer_sources;
mod partial;
mod prefetch;
mod print;
mod program;
mod region;
mod scope;
mod search;
mod sources;
mod summary;

pub use compile::{Identities, PlanCompiler};
pub use explain::PlanExplainer;
pub use program::*;
