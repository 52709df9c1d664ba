//! Works out what the steps so far already say of a formula that also reads later ones.
//!
//! The result is a necessary condition. The invariant is that where it is false, no later step can give the formula
//! the wanted truth. For `p and after q` it is `p`, so a violation is reported without waiting for the next step.

use embee_spec::{Decl, ExprId, ExprKind, Quantifier, TemporalOp, TemporalPairOp, with_stack};

use super::window::Window;

impl Window {
    /// A formula over the window that is true whenever `formula`, at the step of this age, may
    /// still turn out to be `truth`. `None` if nothing rules that out.
    pub fn may_be(&mut self, formula: ExprId, truth: bool, age: usize) -> Option<ExprId> {
        if self.can_read(formula, age) {
            let aged = self.aged(formula, age);
            return Some(if truth {
                aged
            } else {
                self.formula(ExprKind::Not(aged), self.spec[formula].span)
            });
        }
        let each = |parts: Vec<ExprId>| parts.into_iter().map(|part| (part, truth)).collect();
        let (needs_all, parts) = match self.spec[formula].kind.clone() {
            ExprKind::Not(a) => (true, vec![(a, !truth)]),
            ExprKind::And(parts) => (truth, each(parts)),
            ExprKind::Or(parts) => (!truth, each(parts)),
            ExprKind::Implies(a, b) => (!truth, vec![(a, !truth), (b, truth)]),
            ExprKind::Temporal(TemporalOp::Always, a)
            | ExprKind::TemporalPair(TemporalPairOp::Releases, _, a)
                if truth =>
            {
                (true, vec![(a, true)])
            }
            ExprKind::Temporal(TemporalOp::Eventually, a)
            | ExprKind::TemporalPair(TemporalPairOp::Until, _, a)
                if !truth =>
            {
                (true, vec![(a, false)])
            }
            ExprKind::Next(a) => return self.may_be(a, truth, age.checked_sub(1)?),
            ExprKind::If { condition, then, otherwise } if self.can_read(condition, age) => {
                return self.choice_may_be(formula, condition, [then, otherwise], truth, age);
            }
            ExprKind::Quantified { quantifier, decls, body } => {
                return self.quantifier_may_be(formula, quantifier, &decls, body, truth, age);
            }
            _ => return None,
        };
        let bounds = parts.into_iter().map(|(part, truth)| with_stack(|| self.may_be(part, truth, age)));
        let kind = if needs_all {
            ExprKind::And(Some(bounds.flatten().collect::<Vec<_>>()).filter(|bounds| !bounds.is_empty())?)
        } else {
            ExprKind::Or(bounds.collect::<Option<_>>()?)
        };
        Some(self.bound_of(formula, kind, truth))
    }

    /// Only a bound on the truth of a formula can be quoted as that formula.
    fn bound_of(&mut self, formula: ExprId, kind: ExprKind, truth: bool) -> ExprId {
        if truth { self.in_place_of(formula, kind) } else { self.formula(kind, self.spec[formula].span) }
    }

    fn choice_may_be(
        &mut self,
        formula: ExprId,
        condition: ExprId,
        branches: [ExprId; 2],
        truth: bool,
        age: usize,
    ) -> Option<ExprId> {
        let bounds = branches.map(|branch| self.may_be(branch, truth, age));
        bounds[0].or(bounds[1])?;
        let span = self.spec[formula].span;
        let [then, otherwise] =
            bounds.map(|bound| bound.unwrap_or_else(|| self.formula(ExprKind::Bool(true), span)));
        let condition = self.aged(condition, age);
        Some(self.bound_of(formula, ExprKind::If { condition, then, otherwise }, truth))
    }

    fn quantifier_may_be(
        &mut self,
        formula: ExprId,
        quantifier: Quantifier,
        decls: &[Decl],
        body: ExprId,
        truth: bool,
        age: usize,
    ) -> Option<ExprId> {
        let (needs_all, body_truth) = match quantifier {
            Quantifier::All => (truth, truth),
            Quantifier::No => (truth, !truth),
            Quantifier::Some => (!truth, truth),
            Quantifier::One if truth => (false, true),
            Quantifier::One | Quantifier::Lone => return None,
        };
        let decls = self.aged_decls(decls, age)?;
        let body = match self.may_be(body, body_truth, age) {
            None if needs_all => return None,
            bound => bound.unwrap_or_else(|| self.formula(ExprKind::Bool(true), self.spec[body].span)),
        };
        let quantifier = if needs_all { Quantifier::All } else { Quantifier::Some };
        Some(self.bound_of(formula, ExprKind::Quantified { quantifier, decls, body }, truth))
    }

    pub fn aged_decls(&mut self, decls: &[Decl], age: usize) -> Option<Vec<Decl>> {
        let aged = |decl: &Decl| {
            self.can_read(decl.domain, age).then(|| Decl { domain: self.aged(decl.domain, age), ..*decl })
        };
        decls.iter().map(aged).collect()
    }
}
