//! Finds the classes of a project that are worth watching, for `embee init`.
//!
//! The sources give the [`candidates`]. A run of the tests then shows which of them hold a structure, and a
//! [`Ranking`] chooses among those.

mod ranking;
mod sources;

pub use ranking::{Ranked, Ranking};
pub use sources::candidates;
