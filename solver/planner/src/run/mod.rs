//! Executes programs. A [`Worker`] holds one thread's data, and the workers of a session have one [`SharedState`].
//!
//! Logic here has three values, because a part of a formula may have no answer, as when it ranges over all
//! the integers. The invariant is that such an unknown is set aside while the search goes on, and becomes
//! the result only if nothing else settles it.
//!
//! So `unknown or true` is true, `unknown and false` is false, and `unknown or false` is unknown.

mod alarm;
mod boxes;
mod bulk;
mod calls;
mod fork;
mod graphs;
mod guess;
mod loops;
mod prefetch;
mod prefilter;
mod queries;
mod sets;
mod shared;
mod tables;
mod terms;
mod worker;

pub use alarm::StepAlarm;
pub use shared::SharedState;
pub use worker::{EvalFault, Worker};
