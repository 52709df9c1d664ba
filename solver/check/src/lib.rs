//! Checks a state with an engine, and explains what fails. It knows no heap and prints nothing.

mod batch;
mod checker;
mod coverage;
mod engines;
mod explain;
mod inline;
mod open;
mod outcome;
pub mod picture;
pub mod show;

pub use batch::*;
pub use checker::{Checker, Options};
pub use coverage::{Coverage, Gap};
pub use engines::Engine;
pub use inline::Inliner;
pub use outcome::*;

/// Inlined formulas are deeper than the parser's limit allows written ones to be.
fn with_stack<T>(work: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(128 * 1024, 2 * 1024 * 1024, work)
}
