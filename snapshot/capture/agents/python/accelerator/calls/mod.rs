//! Takes the interpreter's events before the agent does.
//!
//! The [`CallFilter`] remembers which calls are of no interest, and which may go to the [`HitFastPath`]. All others go to the
//! agent as they would without this module. From Python 3.12 the events come from `sys.monitoring`, and in 3.11 from the
//! [`gate`].

mod fast_path;
mod filter;
mod frame;
pub mod gate;
mod interpreter;
mod origins;
mod partner;
mod site;

pub use fast_path::HitFastPath;
pub use filter::CallFilter;
