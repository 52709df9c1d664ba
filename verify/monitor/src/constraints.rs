//! Sorts a specification's constraints by what it takes to check them.
//!
//! Each constraint is checked either by the monitor or on each state alone, and never by both. Of the second kind,
//! a line that takes the short way needs only those that look at its values:
//!
//! ```text
//! fact { always Root.n > 0 }        the monitor
//! one sig Root { ... } { n > 0 }    each state alone, and again for each value of `n`
//! var n: lone Int                   each state alone, but any integer will do
//! ```

use embee_spec::{BinaryOp, Constant, Constraint, ConstraintKind, ExprId, ExprKind, SigKind, TypedSpec};

/// Whether the monitor checks this constraint. The others are to be checked on every dump.
pub fn is_monitored(spec: &TypedSpec, constraint: &Constraint) -> bool {
    let formula = constraint.formula;
    if constraint.every_step { spec.is_temporal(formula) } else { !is_static(spec, formula) }
}

/// Whether it mentions the set `String`, or `univ` or `iden`, which include it.
pub fn reads_strings(spec: &TypedSpec, expr: ExprId) -> bool {
    let is_strings = |node: ExprId| {
        matches!(spec[node].kind, ExprKind::Constant(Constant::String | Constant::Univ | Constant::Iden))
    };
    spec.reachable([expr]).into_iter().any(is_strings)
}

/// In Alloy it has the same value at every step.
pub fn is_static(spec: &TypedSpec, expr: ExprId) -> bool {
    let reads = spec.reads(expr);
    let universe_varies = spec.sigs.iter().any(|sig| sig.is_var && sig.kind == SigKind::TopLevel);
    !(reads.universe && universe_varies
        || reads.sigs.iter().any(|&sig| spec[sig].is_var)
        || reads.fields.iter().any(|&field| spec[field].is_var)
        || spec.is_temporal(expr))
}

/// The constraints on one state that could tell one value of a field from another of the same type. `None` if
/// one of them reads all strings or all values, which only the whole mapping of a line can give.
pub fn value_checks(spec: &TypedSpec) -> Option<Vec<ExprId>> {
    let mut checks = Vec::new();
    for constraint in
        spec.constraints.iter().filter(|it| !is_monitored(spec, it) && !only_gives_a_type(spec, it))
    {
        let reads = spec.reads(constraint.formula);
        let is_strings = |&part: &ExprId| spec[part].kind == ExprKind::Constant(Constant::String);
        let is_declaration = matches!(constraint.kind, ConstraintKind::SigDeclaration(_));
        if reads.universe && !is_declaration || spec.reachable([constraint.formula]).iter().any(is_strings) {
            return None;
        }
        checks.extend((!reads.fields.is_empty()).then_some(constraint.formula));
    }
    Some(checks)
}

/// Whether it is a declaration such as `file: lone Int`, with nothing but a multiplicity and a type.
fn only_gives_a_type(spec: &TypedSpec, constraint: &Constraint) -> bool {
    let ConstraintKind::FieldDeclaration(field) = constraint.kind else { return false };
    spec.reachable([constraint.formula]).into_iter().all(|part| match spec[part].kind {
        ExprKind::Field(other) => other == field,
        ExprKind::Sig(sig) => sig == spec[field].owner,
        // This gives the owners of a value, which is how `disj` compares one owner with another.
        ExprKind::Binary(BinaryOp::Join, left, right)
            if matches!((&spec[left].kind, &spec[right].kind), (ExprKind::Field(_), ExprKind::Var(_))) =>
        {
            false
        }
        ExprKind::Constant(
            Constant::Int | Constant::String | Constant::Decimal | Constant::Instant | Constant::Univ,
        )
        | ExprKind::Binary(BinaryOp::Join | BinaryOp::Product | BinaryOp::DomainRestriction, ..)
        | ExprKind::Var(_)
        | ExprKind::And(_)
        | ExprKind::In(..)
        | ExprKind::Test(..)
        | ExprKind::Quantified { .. } => true,
        _ => false,
    })
}

#[cfg(test)]
mod tests {
    fn checked_fields(text: &str) -> Option<Vec<String>> {
        let spec = embee_testkit::spec(text);
        let fields = super::value_checks(&spec)?.into_iter().flat_map(|check| spec.reads(check).fields);
        Some(fields.map(|field| spec[field].name.clone()).collect())
    }

    #[test]
    fn only_what_goes_beyond_a_type_is_checked_for_each_value() {
        let text = "one sig Root { var op: String, var file: lone Int, var small: Int, var level: 1 + 2 } { small < 5 }";
        assert_eq!(checked_fields(text).unwrap(), ["level", "small"]);
        assert_eq!(checked_fields("sig Item { var id: disj Int }"), None);
        assert_eq!(checked_fields("one sig Root { var op: String } { #String < 5 }"), None);
    }
}
