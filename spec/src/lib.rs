//! Embee's front end: Alloy source to a typed intermediate form. It knows no heap.

mod analysis;
mod check;
mod comparison;
mod diagnostic;
mod display;
mod draft;
mod expr;
mod foreign;
mod limits;
mod lint;
mod model;
mod modules;
mod multiplicities;
mod number_mistakes;
mod query;
mod source;
mod stack;
mod suggest;
mod symbols;
mod syntax;
mod types;
mod values;

pub use analysis::Reads;
pub use comparison::Comparison;
pub use diagnostic::{Diagnostic, Diagnostics, Fix, Label, Severity};
pub use draft::SpecDraft;
pub use embee_text::{DecodeError, decode as decode_text};
pub use expr::*;
pub use foreign::{ForeignName, ForeignNames};
pub use lint::{Lint, number_lints};
pub use model::*;
pub use modules::{Unsaved, library_names};
pub use multiplicities::{Most, Multiplicities};
pub use number_mistakes::{mistakes_if_several, number_mistakes};
pub use query::{load, load_str, syntax_error};
pub use source::{FileId, Position, SourceFile, Sources, Span};
pub use stack::with_stack;
pub use suggest::nearest;
pub use symbols::{Symbol, SymbolKind, Symbols};
pub use syntax::{atom_names, is_name};
pub use types::Types;
pub use values::{
    Builtin, Decimal, Instant, Literal, Operand, Pattern, PatternError, TimeEquality, TimeSource,
    time_equalities,
};
