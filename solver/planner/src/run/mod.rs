//! Runs programs. A [`Worker`] holds one thread's state, and a session's workers have one [`Shared`].
//!
//! Connectives and loops are three-valued: a doubt is kept aside while the search goes on, and is
//! the result only if nothing else settles it.

mod alarm;
mod boxes;
mod bulk;
mod calls;
mod fork;
mod graphs;
mod guess;
mod lookahead;
mod loops;
mod queries;
mod sets;
mod shared;
mod sieve;
mod tables;
mod terms;
mod worker;

pub use alarm::Alarm;
pub use sets::FIRST_HANDLE;
pub use shared::Shared;
pub use worker::{Fault, Worker};
