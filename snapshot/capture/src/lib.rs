//! Runs a program and collects its dumps.
//!
//! A [`Request`] says what to run and where to look. [`Run::start`] puts the language's agent into the
//! program, the [`Run`] yields each [`Dump`] as it is completed, and [`Run::finish`] gives the [`Outcome`].
//! This crate treats dumps as bytes and knows no Alloy. `agents/README.md` is the agents' side of it.

mod account;
mod audit;
mod breakpoint;
mod cache;
mod channel;
mod error;
mod exit;
mod family;
mod folder;
mod gdb;
mod java;
mod language;
mod launch;
mod node;
mod python;
mod redact;
mod request;
mod run;
mod stop;
mod tally;

pub use account::Account;
pub use breakpoint::{Breakpoint, Place, When};
pub use error::CaptureError;
pub use exit::Exit;
pub use java::{JavaClass, JavaField, read_classpath};
pub use language::Language;
pub use request::{Call, Hints, Keep, Length, Request, Target};
pub use run::{Dump, Outcome, Run};
pub use stop::Stop;
pub use tally::Hits;
