//! Checks a state with an engine, and explains what fails.

mod outcome;

pub use outcome::*;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Engine {
    #[default]
    Planned,
    Sat,
    Reference,
}
