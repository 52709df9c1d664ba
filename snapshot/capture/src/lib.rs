//! Runs a program and collects its dumps.
//!
//! A [`CaptureRequest`] says what to run and where to look. [`CaptureRun::start`] puts the language's agent into the
//! program, the [`CaptureRun`] yields each [`Dump`] as it is completed, and [`CaptureRun::finish`] gives the [`CaptureOutcome`].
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
mod outbox;
mod python;
mod redact;
mod request;
mod run;
mod stop;
mod tally;

pub use account::CaptureAccount;
pub use breakpoint::{Breakpoint, CallMoment, CodePlace};
pub use error::CaptureError;
pub use exit::ProgramExit;
pub use java::{JavaClass, JavaField, read_classpath};
pub use language::Language;
pub use python::python_accelerator;
pub use request::{AgentGetter, AgentHints, AgentLength, CaptureRequest, CaptureTarget, Keep};
pub use run::{CaptureOutcome, CaptureRun, Dump};
pub use stop::StopHandle;
pub use tally::Hits;
