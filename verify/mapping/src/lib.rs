//! Turns a program's objects into a state of a specification.
//!
//! A mapping file is read once into rules. The rules meet the types of a heap in a plan, which is
//! kept for every later heap of the same shape. A plan then builds the state in linear passes.
//!
//! Nothing passes by accident: a value that has no place in the state is an error, a [`Defect`]
//! or an [`Unknown`], and is never dropped.

mod align;
mod build;
mod datum;
mod evidence;
mod hints;
mod identity;
mod kept;
mod lookalike;
mod lookup;
mod mapped;
mod mapping;
mod names;
mod number;
mod plan;
mod raw;
mod reader;
mod record;
mod redaction;
mod rules;
mod spelling;
mod survey;
mod table;
mod target;

pub use align::{Aligned, RunKey, align, align_split};
pub use evidence::{Evidence, Extent};
pub use hints::{Call, Hints, Length};
pub use identity::{Identity, Label};
pub use kept::{KeptState, Lost, Progress};
pub use mapped::{Argument, Defect, Mapped, Unknown};
pub use mapping::{Mapping, Raw};
pub use names::{folded, is_alike, segments, simple_name};
pub use record::{Column, Role};
pub use rules::{Clause, Contract, Parameter};
pub use survey::{Class, ClassField, How, Match, Survey, TypeSample};
