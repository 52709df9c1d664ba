//! Embee's front end: Alloy source to a typed intermediate form. It knows no heap.

mod diagnostic;
mod expr;
mod model;
mod source;

pub use diagnostic::{Diagnostic, Diagnostics, Label, Severity};
pub use expr::*;
pub use model::*;
pub use source::{FileId, Position, SourceFile, Sources, Span};
