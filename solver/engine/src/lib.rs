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
