//! What makes a formula true or false, one operator at a time. Following causes down gives a witness.
//!
//! For example, `all n: Node | n.red implies n.parent.black` is false because of some `Binding` of `n`.
//! Under that binding the implication is false because its conclusion is, `Given` that its premise holds.

use embee_spec::{Decl, ExprId, ExprKind, Quantifier, TypedSpec};

/// A formula with its truth value.
type Valued = (ExprId, bool);

pub enum Cause<'a> {
    /// Each of these operands that has the value beside it is enough. At least one has.
    AnyOf(Vec<Valued>),
    /// All of these have their values, and all are needed. `main` is the one to look into.
    Given { circumstances: Vec<Valued>, main: Valued },
    /// Each binding of the variables that gives the body this value is enough. There is at least one.
    Binding { decls: &'a [Decl], body: Valued },
}

impl<'a> Cause<'a> {
    /// Why `formula` has `value`, if a connective or a quantifier says so. `truth` evaluates an operand.
    pub fn of<E>(
        spec: &'a TypedSpec,
        formula: ExprId,
        value: bool,
        truth: impl Fn(ExprId) -> Result<bool, E>,
    ) -> Result<Option<Self>, E> {
        let given = |circumstance, main| Self::Given { circumstances: vec![circumstance], main };
        Ok(Some(match (&spec[formula].kind, value) {
            (&ExprKind::Not(operand), _) => Self::AnyOf(vec![(operand, !value)]),
            (ExprKind::And(parts), false) | (ExprKind::Or(parts), true) => {
                Self::AnyOf(parts.iter().map(|&part| (part, value)).collect())
            }
            (ExprKind::And(parts) | ExprKind::Or(parts), _) if !parts.is_empty() => {
                // Lowering adds guards, such as those of `disj`, and the user's own line says more.
                let main = parts[parts.iter().rposition(|&part| !spec[part].synthetic).unwrap_or(0)];
                let others = parts.iter().filter(|&&part| part != main).map(|&part| (part, value));
                Self::Given { circumstances: others.collect(), main: (main, value) }
            }
            (&ExprKind::Implies(premise, _), true) if !truth(premise)? => Self::AnyOf(vec![(premise, false)]),
            (&ExprKind::Implies(premise, conclusion), _) => given((premise, true), (conclusion, value)),
            (&ExprKind::Iff(left, right), _) if truth(left)? => given((left, true), (right, value)),
            (&ExprKind::Iff(left, right), _) => given((right, !value), (left, false)),
            (&ExprKind::If { condition, then, otherwise }, _) => {
                let taken = truth(condition)?;
                given((condition, taken), (if taken { then } else { otherwise }, value))
            }
            (
                ExprKind::Quantified {
                    quantifier: quantifier @ (Quantifier::All | Quantifier::No),
                    decls,
                    body,
                },
                false,
            )
            | (ExprKind::Quantified { quantifier: quantifier @ Quantifier::Some, decls, body }, true)
                if decls.iter().all(|decl| !decl.higher_order) =>
            {
                Self::Binding { decls, body: (*body, *quantifier != Quantifier::All) }
            }
            _ => return Ok(None),
        }))
    }
}
