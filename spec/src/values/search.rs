//! What a search for states cannot decide about decimals, instants and the functions of strings.

use crate::{Constant, Diagnostic, ExprId, ExprKind, Kind, Sort, TypedSpec};

impl TypedSpec {
    /// Why no solver can encode this very node, if it is one of an `embee/` module or reads their values.
    pub fn why_unsearchable(&self, node: ExprId) -> Option<Diagnostic> {
        let may_hold_them = |kind: &Kind| match kind {
            Kind::Decimal | Kind::Instant => true,
            _ => *kind == Kind::Univ && self.opens_module_of(Kind::Decimal),
        };
        let label = match &self[node].kind {
            ExprKind::Builtin(..) => "this operation is not Alloy's".to_owned(),
            ExprKind::Sum { .. } if self[node].sort != Sort::Int => "this is a sum of decimals".to_owned(),
            ExprKind::Literal(_) | ExprKind::Constant(Constant::Decimal | Constant::Instant) => String::new(),
            &ExprKind::Field(field) if self[field].products.iter().flatten().any(may_hold_them) => {
                format!("`{}` can hold them", self.field_name(field))
            }
            _ => return None,
        };
        let error =
            Diagnostic::error("a search cannot decide decimals, instants or the functions of strings");
        Some(error.at(self[node].span, label).help(
            "they can be checked on a program's states; for a search, model them with `Int` or a signature",
        ))
    }
}
