//! Turns a program's objects into a state of a specification.
//!
//! ```text
//! specification    sig Node { next: lone Node }
//! heap             Node#1 { next: Node#2 }, Node#2 { next: null }
//! state            Node = {Node#1, Node#2}, next = {Node#1->Node#2}
//! ```
//!
//! There are three stages. `rules` reads the mapping file, once. `plan` resolves the rules against the types
//! of a heap, and the plan is cached for every later heap of the same shape. `build` then reads the values,
//! in linear passes. `raw` evaluates the lines of a mapping that are expressions.
//!
//! Invariant: a value that has no place in the state is never dropped silently. It is an error (the mapping
//! is wrong), a [`Defect`] (the program is wrong) or an [`Unknown`] (the dump does not say).

mod align;
mod build;
mod datum;
mod evidence;
mod hints;
mod identity;
mod kept;
mod lookalike;
mod lookup;
mod lost;
mod mapped;
mod mapping;
mod member;
mod names;
mod number;
mod plan;
mod raw;
mod reader;
mod record;
mod redaction;
mod relations;
mod rules;
mod spelling;
mod survey;
mod table;
mod target;
mod types;

pub use align::{Aligned, RunKey, align, align_split};
pub use evidence::{Evidence, Extent};
pub use hints::{CaptureHints, GetterHint, LengthHint};
pub use identity::{Identity, IdentityLabel};
pub use kept::{CallEnd, CallProfile, KeptState, KnownShapes, Novelty};
pub use lost::Lost;
pub use mapped::{ContractArgument, Defect, Mapped, Unknown};
pub use mapping::{Mapping, RawExpression};
pub use names::{folded, is_alike, segments, simple_name};
pub use record::{LineAtom, LineCell, LineRecipe, LineValues};
pub use rules::{Contract, ContractClause, ContractParameter};
pub use survey::{ClassField, How, MappingSurvey, Match, ProgramClass, TypeSample};
