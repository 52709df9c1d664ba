//! Moves `always` in front of a quantifier over a static signature.
//!
//! ```text
//! before    all x: Node | always p
//! after     always all x: Node | p
//! ```
//!
//! The second is one query at each step, where the first is one obligation for each object. The invariant is that
//! the two cover the same objects at the same steps. An object that leaves is no longer in the range, so it gets an
//! obligation of its own for as long as it is away.

use embee_spec::{BinaryOp, Decl, ExprId, ExprKind, Quantifier, Sort, TemporalOp, TemporalPairOp, TypedSpec};

use super::shapes::is_endless;
use crate::constraints::is_static;

/// `all decls | guards implies always body`, where the domains and guards are static.
#[derive(Default)]
struct InvariantPrefix {
    decls: Vec<Decl>,
    guards: Vec<ExprId>,
}

/// The formula with `always` outermost, if it has this shape.
pub fn commuted(spec: &mut TypedSpec, formula: ExprId) -> Option<ExprId> {
    let (prefix, body) = split(spec, formula)?;
    let span = spec[formula].span;
    let add = |spec: &mut TypedSpec, kind| spec.add_expr(kind, Sort::Formula, span);
    let set = |spec: &mut TypedSpec, kind| spec.add_expr(kind, Sort::Relation(1), span);
    let guard = add(spec, ExprKind::And(prefix.guards));
    let always_for_all = |spec: &mut TypedSpec, decls, body| {
        let body = add(spec, ExprKind::Implies(guard, body));
        let for_all = add(spec, ExprKind::Quantified { quantifier: Quantifier::All, decls, body });
        add(spec, ExprKind::Temporal(TemporalOp::Always, for_all))
    };
    let is_there = prefix.decls.iter().map(|decl| {
        let object = set(spec, ExprKind::Var(decl.var));
        add(spec, ExprKind::In(object, decl.domain))
    });
    let all_there = ExprKind::And(is_there.collect());
    let all_there = add(spec, all_there);
    let while_away = add(spec, ExprKind::TemporalPair(TemporalPairOp::Releases, all_there, body));
    let once_gone = add(spec, ExprKind::Next(while_away));
    let mut parts = vec![always_for_all(spec, prefix.decls.clone(), body)];
    for (index, decl) in prefix.decls.iter().enumerate() {
        // No number or string ever leaves.
        if is_endless(&spec[decl.domain].kind) {
            continue;
        }
        let mut leaving = prefix.decls.clone();
        let staying = set(spec, ExprKind::Next(decl.domain));
        leaving[index].domain = set(spec, ExprKind::Binary(BinaryOp::Difference, decl.domain, staying));
        parts.push(always_for_all(spec, leaving, once_gone));
    }
    Some(add(spec, ExprKind::And(parts)))
}

fn split(spec: &TypedSpec, mut formula: ExprId) -> Option<(InvariantPrefix, ExprId)> {
    let mut prefix = InvariantPrefix::default();
    loop {
        formula = match &spec[formula].kind {
            ExprKind::Quantified { quantifier: Quantifier::All, decls, body }
                if decls.iter().all(|decl| !decl.higher_order && is_static(spec, decl.domain)) =>
            {
                prefix.decls.extend(decls);
                *body
            }
            ExprKind::Implies(guard, body) if is_static(spec, *guard) => {
                prefix.guards.push(*guard);
                *body
            }
            ExprKind::And(lines) if lines.len() == 1 => lines[0],
            ExprKind::Temporal(TemporalOp::Always, body) if !prefix.decls.is_empty() => {
                return Some((prefix, *body));
            }
            _ => return None,
        };
    }
}
