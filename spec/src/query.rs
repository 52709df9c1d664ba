//! Reads further text, and looks names up, in the root module of a loaded specification.

use std::path::Path;

use crate::{Constraint, Diagnostic, Diagnostics, ExprId, FuncId, Kind, Scope, Span, Spec, VarId};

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
    /// `None` leaves the name to the built-in integer and sequence functions.
    fn resolve(&mut self, spec: &mut Spec, name: ForeignName<'_>) -> Result<Option<ExprId>, Diagnostic>;

    /// The names to suggest for one that nothing resolves.
    fn known(&self) -> Vec<String>;
}

fn pending<T>() -> Result<T, Diagnostics> {
    Err(Diagnostics { sources: crate::Sources::default(), items: vec![Diagnostic::error("no parser yet")] })
}
pub fn load(_path: &Path) -> Result<Spec, Diagnostics> { pending() }
pub fn load_str(_name: &str, _text: &str) -> Result<Spec, Diagnostics> { pending() }
pub fn atom_names(_text: &str) -> Vec<String> { Vec::new() }
pub fn nearest<'a>(_name: &str, _known: impl IntoIterator<Item = &'a str>) -> Vec<&'a str> { Vec::new() }
impl Spec {
    pub fn parse_expr(&mut self, _name: &str, _text: &str, _extra: &[(String, VarId)]) -> Result<ExprId, Diagnostics> { pending() }
    pub fn add_atom_var(&mut self, name: &str, _kind: Kind) -> VarId { self.add_var(name, crate::Sort::Relation(1), Span::default()) }
    pub fn parse_foreign(&mut self, _span: Span, _names: &mut dyn ForeignNames) -> Result<ExprId, Diagnostics> { pending() }
    pub fn pred_constraint(&mut self, _name: &str) -> Result<Constraint, Diagnostics> { pending() }
    pub fn assert_constraint(&self, _name: &str) -> Result<Constraint, Diagnostics> { pending() }
    pub fn find_func(&self, _name: &str) -> Result<FuncId, Diagnostics> { pending() }
    pub fn parse_scope(&mut self, _text: &str) -> Result<Scope, Diagnostics> { pending() }
    pub fn display(&self, expr: ExprId) -> String { self.sources.text(self[expr].span).to_owned() }
}
