//! Finds the variables of which only the least or the greatest value can matter.
//!
//! In `all p: Int | once sent[s, p] implies p < n`, a counterexample is a `p` that was sent and is not below `n`.
//! If there is one, then the greatest `p` that was sent is one too. So the table of the `once` keeps just the
//! greatest for each `s`. The invariant is that such a variable occurs nowhere but in that table and that comparison.
//!
//! Where an event can take a value out again, as in `(not served[p]) since asked[p]`, the table keeps them all,
//! and the evaluator finds the extremes in a sorted index.

use std::cmp::Ordering;

use embee_spec::{
    Constant, Decl, ExprId, ExprKind, Quantifier, TemporalOp, TemporalPairOp, TypedSpec, VarId,
};

use super::shapes::{Claim, is_dual, needed_parts, slope};
use super::window::Window;

/// A conjunction with exactly one comparison that is monotone in the variable that is sought.
pub struct MonotoneSearch {
    /// All the other parts.
    pub premises: Vec<Claim>,
    /// The other variables of those premises that read the one that is sought.
    pub keys: Vec<VarId>,
    pub comparison: Claim,
    /// Whether a greater value is more likely to pass the comparison, or a lesser one.
    better: Ordering,
}

/// The variables of an `all`, `some` or `no`, and the claim that a witness or a counterexample makes true.
pub fn sought(kind: &ExprKind) -> Option<(&[Decl], Claim)> {
    match *kind {
        ExprKind::Quantified { quantifier: Quantifier::All, ref decls, body } => Some((decls, (body, false))),
        ExprKind::Quantified { quantifier: Quantifier::Some | Quantifier::No, ref decls, body } => {
            Some((decls, (body, true)))
        }
        _ => None,
    }
}

pub fn monotone_search(spec: &TypedSpec, decl: &Decl, (body, truth): Claim) -> Option<MonotoneSearch> {
    let is_ordered = matches!(
        spec[decl.domain].kind,
        ExprKind::Constant(Constant::Int | Constant::Decimal | Constant::Instant)
    );
    if !is_ordered || decl.higher_order {
        return None;
    }
    let is_var = |expr: ExprId| spec[expr].kind == ExprKind::Var(decl.var);
    let slope = |part: ExprId| slope(spec, part, &is_var).filter(|&slope| slope != 0);
    let (comparisons, premises): (Vec<_>, Vec<_>) =
        needed_parts(spec, body, truth).into_iter().partition(|&(part, _)| slope(part).is_some());
    let [comparison] = comparisons[..] else { return None };
    let better = if (slope(comparison.0)? == 1) == comparison.1 { Ordering::Greater } else { Ordering::Less };
    let read = premises.iter().map(|&(part, _)| spec.free_vars(part)).filter(|vars| vars.contains(&decl.var));
    let keys = read.flatten().filter(|&var| var != decl.var).collect();
    Some(MonotoneSearch { premises, keys, comparison, better })
}

impl Window {
    /// Marks the past operators in a formula whose tables need only the best value of a variable.
    pub(super) fn note_best_values(&mut self, formula: ExprId) {
        let spec = &self.spec;
        for (decls, body) in spec.reachable([formula]).into_iter().filter_map(|part| sought(&spec[part].kind))
        {
            // A table can do this for one variable. An instant gains most, since it is new at every step.
            let mut decls_by_gain: Vec<_> = decls.iter().rev().collect();
            decls_by_gain.sort_by_key(|decl| spec[decl.domain].kind != ExprKind::Constant(Constant::Instant));
            for decl in decls_by_gain {
                let is_in_a_domain =
                    decls.iter().any(|other| spec.free_vars(other.domain).contains(&decl.var));
                let Some(search) = monotone_search(spec, decl, body).filter(|_| !is_in_a_domain) else {
                    continue;
                };
                for past in sources(spec, search.premises, decl.var) {
                    self.best_values.entry(past).or_insert((decl.var, search.better));
                }
            }
        }
    }
}

/// The past operators, each inside the one before, through which alone a variable's values reach these parts.
fn sources(spec: &TypedSpec, mut parts: Vec<Claim>, var: VarId) -> Vec<ExprId> {
    let reads_it = |part: ExprId| spec.free_vars(part).contains(&var);
    let mut found = Vec::new();
    loop {
        parts.retain(|&(part, _)| reads_it(part));
        let [(part, truth)] = parts[..] else { return found };
        let kind = &spec[part].kind;
        let operand = match *kind {
            ExprKind::Temporal(TemporalOp::Before, operand) if truth => operand,
            _ if truth == is_dual(kind) => return found,
            ExprKind::Temporal(TemporalOp::Once | TemporalOp::Historically, goal) => goal,
            ExprKind::TemporalPair(TemporalPairOp::Since | TemporalPairOp::Triggered, meanwhile, goal)
                if !reads_it(meanwhile) =>
            {
                goal
            }
            _ => return found,
        };
        found.extend((!matches!(kind, ExprKind::Temporal(TemporalOp::Before, _))).then_some(part));
        parts = needed_parts(spec, operand, truth);
    }
}
