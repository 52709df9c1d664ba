//! Rewrites a formula without looking at the state.
//!
//! Each function says how its result relates to its input: it is equivalent, or weaker, or stronger.
//!
//! ```text
//! before    f(x) ∧ (¬f(x) ∨ x = c)
//! after     f(x) ∧ x = c
//! ```

use crate::form::*;

/// A formula that means the same wherever the `known` literals hold. It must have no partial term.
///
/// Each conjunct is simplified on the assumption of the others, so `f(x) ∧ (¬f(x) ∨ x = c)` becomes `f(x) ∧ x = c`.
pub(super) fn simplified(formula: &LiveNode, known: &[LiveNode]) -> LiveNode {
    let literal = match (&formula.op, &formula.args[..]) {
        (LiveOp::And, conjuncts) => {
            let mut parts = conjuncts.to_vec();
            for at in 0..parts.len() {
                let others = parts[..at].iter().chain(&parts[at + 1..]).flat_map(LiveNode::conjuncts);
                let known: Vec<_> = known.iter().chain(others).cloned().collect();
                parts[at] = simplified(&parts[at], &known);
            }
            return and(parts);
        }
        (LiveOp::Or, disjuncts) => return or(disjuncts.iter().map(|disjunct| simplified(disjunct, known))),
        (LiveOp::Not, [inner]) => return not(&simplified(inner, known)),
        (LiveOp::Same, [a, b]) if are_alike(a, b) => truth(true),
        (LiveOp::Is | LiveOp::Less { or_equal: true }, [a, b]) if are_alike(a, b) => defined(a),
        (LiveOp::Less { or_equal: false }, [a, b]) if are_alike(a, b) => truth(false),
        _ => formula.clone(),
    };
    let is_known = |claim: &LiveNode| known.iter().any(|fact| are_alike(fact, claim));
    if is_known(&literal) {
        truth(true)
    } else if is_known(&not(&literal)) {
        truth(false)
    } else if let LiveOp::Exists(vars) = &literal.op {
        exists(vars, simplified(&literal.args[0], known))
    } else {
        literal
    }
}

/// Whether the two differ at most in the names of their bound variables.
fn are_alike(a: &LiveNode, b: &LiveNode) -> bool {
    a == b
        || a.has_loop
            && (a.size, &a.free) == (b.size, &b.free)
            && a.canonical(&a.free) == b.canonical(&b.free)
}

/// The formula with a constant for each literal that may have no truth value.
///
/// With `is_weaker` the result is false only where the formula is, and otherwise it is true only where that is.
pub(super) fn total(formula: &LiveNode, is_weaker: bool) -> LiveNode {
    match &formula.op {
        _ if !formula.is_partial => formula.clone(),
        LiveOp::Not => not(&total(&formula.args[0], !is_weaker)),
        op @ (LiveOp::And | LiveOp::Or | LiveOp::Exists(_)) => {
            make(op, formula.args.iter().map(|arg| total(arg, is_weaker)).collect())
        }
        _ => truth(is_weaker),
    }
}

/// A consequence of the formula that lacks its negated searches, which cost much and bind no variable.
pub(super) fn without_costly_tests(formula: &LiveNode) -> LiveNode {
    match &formula.op {
        _ if !formula.has_loop => formula.clone(),
        LiveOp::Not => truth(true),
        op @ (LiveOp::And | LiveOp::Or | LiveOp::Exists(_)) => {
            make(op, formula.args.iter().map(without_costly_tests).collect())
        }
        _ => formula.clone(),
    }
}
