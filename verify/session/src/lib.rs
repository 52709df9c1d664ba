//! The only way from an input to a verdict. Every command, the hook server and the Rust library go through it.
//!
//! - A [`Verifier`] is a specification with its mapping and options. It never changes, and threads share it.
//! - [`States`] turns inputs into states, and keeps the evidence that only all of them together can give,
//!   such as that no dump has a field. Commands that need states but no verdict use it alone.
//! - A [`Session`] checks a series of states in order, with their contracts and temporal properties. Its
//!   [`Summary`] has the verdict. No other crate can make a [`SessionVerdict::Conforms`].
//! - [`Live`] holds what a session needs to check a running program's hits at the cost of their changes.
//! - A [`Suite`] collects what the many small sessions of a test suite have put to the test.

mod baseline;
mod exemption;
mod explore;
mod feed;
mod input;
mod live;
mod loaded;
mod ordered;
mod outcome;
mod pairs;
mod prepare;
mod program;
mod properties;
mod run;
mod session;
mod settings;
mod states;
mod suite;
mod verdict;
mod verifier;

pub use baseline::{Baseline, BaselineUse};
pub use embee_monitor::{Ending, Property, PropertyStatus};
pub use exemption::Exemption;
pub use explore::{Evaluation, Explorer};
pub use feed::Feed;
pub use input::{NamedHeap, heaps_of};
pub use live::{Hit, Live, Routes};
pub use loaded::LoadedState;
pub use outcome::{
    CheckedDump, DumpOrigin, DumpOutcome, MethodAccount, ObjectChange, ObjectChanges, PhaseTimes, ProgramEnd,
    Shard, Summary,
};
pub use program::{ReadMembers, Speller};
pub use run::follows_objects;
pub use session::Session;
pub use settings::{VerifierSettings, default_mapping};
pub use states::States;
pub use suite::{Suite, SuiteReview};
pub use verdict::SessionVerdict;
pub use verifier::Verifier;
