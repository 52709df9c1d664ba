//! Finds the classes of a project that are worth watching, for `embee init`.
//!
//! The sources give the [`candidates`]. A run of the tests then shows which of them hold a structure, and a
//! [`ClassRanking`] chooses among those.

mod ranking;
mod sources;

pub use ranking::{ClassRanking, RankedClass};
pub use sources::candidates;
