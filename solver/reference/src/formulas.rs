//! Formulas without quantifiers or time.

use embee_spec::{BinaryOp, Comparison, ExprId, ExprKind, Multiplicity, Sort, with_stack};

use crate::Reference;
use crate::halt::{Doubt, Evaluated, all, not};
use crate::scope::EvalScope;
use crate::term::EvalTerm;

impl Reference<'_> {
    pub(crate) fn implies(&self, premise: ExprId, conclusion: ExprId, scope: &EvalScope) -> Evaluated<bool> {
        let mut doubt = Doubt::default();
        if doubt.defer(not(self.formula(premise, scope)))? == Some(true)
            || doubt.defer(self.formula(conclusion, scope))? == Some(true)
        {
            return Ok(true);
        }
        doubt.or(false)
    }

    pub(crate) fn test(
        &self,
        multiplicity: Multiplicity,
        relation: ExprId,
        scope: &EvalScope,
    ) -> Evaluated<bool> {
        let allows = |count: usize| match multiplicity {
            Multiplicity::No => count == 0,
            Multiplicity::Some => count > 0,
            Multiplicity::Lone => count <= 1,
            Multiplicity::One => count == 1,
        };
        match self.term(relation, scope)? {
            EvalTerm::Set(set) => Ok(allows(set.count_to_two())),
            vague => vague.estimate_test(allows),
        }
    }

    pub(crate) fn is_in(&self, a: ExprId, b: ExprId, scope: &EvalScope) -> Evaluated<bool> {
        self.is_within(&self.term(a, scope)?, b, scope)
    }

    /// A declaration's bound is a product that may be far larger than the field, so it is not built.
    fn is_within(&self, a: &EvalTerm, b: ExprId, scope: &EvalScope) -> Evaluated<bool> {
        match (a, &self.spec[b].kind) {
            (EvalTerm::Set(a), &ExprKind::Binary(BinaryOp::Product, front, back)) => {
                let Sort::Relation(seam) = self.spec[front].sort else {
                    unreachable!("a product is of relations")
                };
                all([(front, 0..seam), (back, seam..a.arity())].into_iter().map(|(side, columns)| {
                    let part = EvalTerm::Set(a.project(
                        &columns.collect::<Vec<_>>(),
                        self.universe,
                        self.deadline,
                    )?);
                    with_stack(|| self.is_within(&part, side, scope))
                }))
            }
            _ if self.is_unlisted(b) => {
                self.is_subset(a, &EvalTerm::Set(self.cut_down_to(a.upper()?, b, scope)?))
            }
            _ => self.is_subset(a, &self.term(b, scope)?),
        }
    }

    fn is_subset(&self, a: &EvalTerm, b: &EvalTerm) -> Evaluated<bool> {
        match (a, b) {
            (EvalTerm::Set(a), EvalTerm::Set(b)) => a.is_subset(b, self.universe, self.deadline),
            _ => self.estimate_subset(a, b),
        }
    }

    pub(crate) fn are_equal(&self, a: ExprId, b: ExprId, scope: &EvalScope) -> Evaluated<bool> {
        let (a, b) = (self.term(a, scope)?, self.term(b, scope)?);
        all([(&a, &b), (&b, &a)].into_iter().map(|(a, b)| self.is_subset(a, b)))
    }

    pub(crate) fn compare(
        &self,
        comparison: Comparison,
        a: ExprId,
        b: ExprId,
        scope: &EvalScope,
    ) -> Evaluated<bool> {
        match (self.term(a, scope)?, self.term(b, scope)?) {
            (EvalTerm::Int(a), EvalTerm::Int(b)) => Ok(comparison.accepts(a.cmp(&b))),
            (a, b) => crate::estimate::comparison(comparison, &a.interval()?, &b.interval()?),
        }
    }

    pub(crate) fn is_total_order(&self, operands: [ExprId; 3], scope: &EvalScope) -> Evaluated<bool> {
        let [elements, first, next] = operands.map(|operand| self.set(operand, scope)?.listed(self.universe));
        let (elements, first, next) = (elements?, first?, next?);
        if first.len() != elements.len().min(1) || next.len() != elements.len().saturating_sub(1) {
            return Ok(false);
        }
        // There is one pair fewer than there are elements. So if a walk from `first` meets them all, `next`
        // is exactly that chain.
        let successor = |&from: &_| next.starting_with(&[from]).next().map(|pair| pair[1]);
        let walk = std::iter::successors(first.cells().first().copied(), successor);
        let mut visited: Vec<_> = walk.take(elements.len()).collect();
        visited.sort_unstable();
        Ok(visited == elements.cells())
    }
}
