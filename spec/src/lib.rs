//! Embee's front end: Alloy source to a typed intermediate form. It knows no heap.

mod analysis;
mod check;
mod diagnostic;
mod display;
mod expr;
mod limits;
mod model;
mod modules;
mod multiplicities;
mod number_mistakes;
mod query;
mod source;
mod stack;
mod suggest;
mod syntax;
mod types;
mod values;

pub use analysis::Reads;
pub use diagnostic::{Diagnostic, Diagnostics, Label, Severity};
pub use embee_text::{DecodeError, decode as decode_text};
pub use expr::*;
pub use model::*;
pub use multiplicities::{Most, Multiplicities};
pub use number_mistakes::{mistakes_if_several, number_mistakes};
pub use query::{ForeignName, ForeignNames, load, load_str};
pub use source::{FileId, Position, SourceFile, Sources, Span};
pub use stack::with_stack;
pub use suggest::nearest;
pub use syntax::atom_names;
pub use types::Types;
pub use values::{
    Builtin, Decimal, Instant, Literal, Operand, Pattern, TimeEquality, TimeSource, time_equalities,
};
