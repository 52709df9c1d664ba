//! Checks the temporal properties of a run, one step at a time.
//!
//! The invariant is that after each step, a property is equivalent to its [`term`]: the obligations that it still
//! has, joined by `and` and `or`. Each step turns that term into the next one, and the property is violated once
//! the term is false. This is known as formula progression. For `always (ask[id] implies eventually reply[id])`:
//!
//! ```text
//! at first         always (...)
//! after ask 7      always (...) and eventually reply[7]
//! after reply 7    always (...)
//! ```
//!
//! Whatever looks only a bounded way ahead or back is one query for the [`evaluator`], over a window of the latest
//! states. An operator that looks back without bound is a table of bindings, kept as a [`diagram`]. Obligations
//! that wait are [`sleepers`], which a step wakes by their data. [`run`] puts these together.

mod atoms;
mod blame;
mod change;
mod clocks;
mod compile;
mod constraints;
mod departures;
mod diagram;
mod edits;
mod ending;
mod evaluator;
mod frames;
mod indexes;
mod meter;
mod monitor;
mod nearest;
mod pace;
mod progress;
mod questions;
mod results;
mod routine;
mod run;
mod sleepers;
mod statics;
mod store;
mod template;
mod term;
#[cfg(test)]
mod tests;
mod two_states;
mod violation;

pub use change::{ChangeStep, StateChange, StepOracle};
pub use constraints::{is_monitored, is_static};
pub use monitor::Monitor;
pub use questions::StepQuestions;
pub use results::{Conclusion, Ending, LoopBeyondRun, MonitorStep, Property, PropertyStatus};
pub use routine::{Checklist, Routine};
pub use template::StepTemplate;
pub use two_states::TwoStates;
