//! Names that the caller resolves, such as a program's own fields in a mapping's expression.

use crate::{Diagnostic, ExprId, Span, TypedSpec};

/// A name in an expression whose names the caller resolves.
#[derive(Clone, Copy, Debug)]
pub struct ForeignName<'a> {
    /// As written, such as `this`, `raw/at` or `LinkedHashMap/Entry`.
    pub name: &'a str,
    /// The string in `name["string"]`. If that gets `None`, the name is asked for again without it.
    pub argument: Option<&'a str>,
    pub span: Span,
}

/// Gives a foreign name its meaning.
pub trait ForeignNames {
    /// `None` leaves the name to the built-in integer functions.
    fn resolve(&mut self, spec: &mut TypedSpec, name: ForeignName<'_>) -> Result<Option<ExprId>, Diagnostic>;

    /// The names to suggest for one that nothing resolves.
    fn known(&self) -> Vec<String>;
}
