//! Embee's front end: Alloy source to a typed intermediate form. It knows no heap.

mod analysis;
mod diagnostic;
mod encoding;
mod expr;
mod model;
mod query;
mod source;

pub use analysis::Reads;
pub use diagnostic::{Diagnostic, Diagnostics, Label, Severity};
pub use encoding::{DecodeError, decode_text};
pub use expr::*;
pub use model::*;
pub use query::{ForeignName, ForeignNames, atom_names, load, load_str, nearest};
pub use source::{FileId, Position, SourceFile, Sources, Span};
