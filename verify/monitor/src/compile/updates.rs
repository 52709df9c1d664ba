//! Finds the operations whose argument can be read off the step.
//!
//! In `some c: Client | c.phase = Idle and phase' = phase ++ c -> Waiting`, the two phases can differ only at `c`. The
//! invariant is that if they differ at all, the first atom of any differing tuple is the only value that could make
//! the body true. So one client is tried, however many there are.

use embee_spec::{BinaryOp, ExprId, ExprKind, Quantifier, TypedSpec, VarId, with_stack};
use foldhash::HashMap;

use super::index::ExprIndex;
use super::shapes::needed_parts;

/// By the variable and the body of a `some`: two signatures or fields that differ only at the variable's value.
pub type Updates = HashMap<(VarId, ExprId), [ExprId; 2]>;

pub fn updates(spec: &TypedSpec, exprs: &ExprIndex) -> Updates {
    let mut found = Updates::default();
    for expr in &spec.exprs {
        let ExprKind::Quantified { quantifier: Quantifier::Some, ref decls, body } = expr.kind else {
            continue;
        };
        let update_at = |var: VarId| {
            needed_parts(spec, body, true).into_iter().find_map(|(part, truth)| match spec[part].kind {
                ExprKind::Equal(a, b) if truth => {
                    update(spec, exprs, var, a, b).or(update(spec, exprs, var, b, a))
                }
                _ => None,
            })
        };
        // A function that has no value for some other binding leaves the whole formula undecided.
        let is_total =
            || spec.reachable([body]).iter().all(|&it| !matches!(spec[it].kind, ExprKind::Builtin(..)));
        for decl in decls {
            found.extend(update_at(decl.var).filter(|_| is_total()).map(|pair| ((decl.var, body), pair)));
        }
    }
    found
}

fn update(
    spec: &TypedSpec,
    exprs: &ExprIndex,
    var: VarId,
    later: ExprId,
    changed: ExprId,
) -> Option<[ExprId; 2]> {
    let ExprKind::Binary(BinaryOp::Override | BinaryOp::Union | BinaryOp::Difference, earlier, tuples) =
        spec[changed].kind
    else {
        return None;
    };
    let pair = [earlier, later];
    (pair.iter().all(|&it| exprs[it].stored.is_some()) && starts_with(spec, tuples, var)).then_some(pair)
}

/// Whether each tuple of the relation has the variable's value first.
fn starts_with(spec: &TypedSpec, relation: ExprId, var: VarId) -> bool {
    match spec[relation].kind {
        ExprKind::Var(own) => own == var,
        ExprKind::Binary(BinaryOp::Product, first, _) => with_stack(|| starts_with(spec, first, var)),
        _ => false,
    }
}
