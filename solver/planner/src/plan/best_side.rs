//! Splits a search whose two halves meet in just one comparison, as when two subtrees are compared.
//!
//! The invariant is that some row of one half passes the comparison exactly when its best row does.
//! So that half becomes one term, which a fold can work out for every outer row at once.
//!
//! Before: `some x: a.*kids, y: b.*kids | y.key < x.key` tries every pair.
//! After: `some y: b.*kids | y.key < max{x.key | x in a.*kids}` has one variable, and `summary.rs` removes that.

use super::PlanCompiler;
use super::partial::PartialPlan;
use super::scope::PlanScope;
use crate::Rule;
use crate::form::{Aggregate, Cardinality, Conjunction, FormVar, Node, Op, components};

impl PlanCompiler<'_> {
    /// Rewrites the rows of a fold for `max` or `min`, whose terms are a position and a value.
    ///
    /// If the values come from a second closure that starts at the position, the rows `(p, x.key)` for each
    /// `x in p.*kids` become one row `(p, max{x.key | x in p.*kids})`, which another fold works out.
    pub(super) fn best_by_position(
        &mut self,
        kind: Aggregate,
        all: &Conjunction,
        scope: &PlanScope,
    ) -> Option<Conjunction> {
        let (Aggregate::Summary { greatest: Some(_), two: false }, [position, value]) =
            (kind, &all.terms[..])
        else {
            return None;
        };
        let place = position.as_var().filter(|var| all.vars.contains(var))?;
        let half: Vec<_> = all.vars.iter().copied().filter(|&var| var != place).collect();
        let (inside, mut literals): (Vec<_>, Vec<_>) =
            all.literals.iter().cloned().partition(|literal| literal.reads_any(&half));
        let best = Node::aggregate(kind, &half, &inside, std::slice::from_ref(value));
        if !self.form.uses(Rule::Summarise)
            || value.cardinality() != Cardinality::One
            || best.has_call
            || !inside.iter().any(|literal| matches!(literal.op, Op::Reach(..)) && literal.reads(place))
        {
            return None;
        }
        let bound = scope.bound.iter().map(|bound| bound.var).chain([place]);
        let each_place = PlanScope::new(bound.map(|var| (var, 1.0)), 1.0);
        let (closed, args) = self.close(&best);
        if self.under_way.contains(&closed)
            || self.query(&closed, &self.demand(&args, &each_place)).probe.guesses
        {
            return None;
        }
        literals.push(self.form.defined(&best));
        Some(Conjunction { vars: vec![place], literals, terms: vec![position.clone(), best] })
    }

    /// The search without the half that walks a closure, for the first comparison that allows it.
    pub(super) fn best_side(&mut self, partial: &PartialPlan, unbound: &[FormVar]) -> Option<PartialPlan> {
        let is_repeated = partial.scope.rows >= 2.0 || self.form.options.forces_bulk;
        if !is_repeated
            || !self.may_speculate()
            || !self.form.uses(Rule::Summarise)
            || partial.pending.iter().any(|literal| literal.has_call || literal.has_unknown)
        {
            return None;
        }
        let mut sides = (0..partial.pending.len()).flat_map(|position| [(position, 0), (position, 1)]);
        sides.find_map(|(position, side)| self.with_best(partial, unbound, position, side))
    }

    /// Replaces one side of the comparison at this position by its best value.
    fn with_best(
        &mut self,
        partial: &PartialPlan,
        unbound: &[FormVar],
        position: usize,
        side: usize,
    ) -> Option<PartialPlan> {
        let (comparison, is_positive) = partial.pending[position].signed();
        if comparison.op != Op::Less || !comparison.args[side].reads_any(unbound) {
            return None;
        }
        let (own, other) = (&comparison.args[side], &comparison.args[1 - side]);
        let mut rest = partial.pending.clone();
        rest.remove(position);
        let half = match other.reads_any(unbound) {
            true => components(unbound, &rest)
                .into_iter()
                .filter(|group| own.reads_any(group))
                .flatten()
                .collect(),
            false => end_of_closure(own, unbound, &rest)?,
        };
        let (inside, mut outside): (Vec<_>, Vec<_>) =
            rest.into_iter().partition(|literal| literal.reads_any(&half));
        if own.cardinality() != Cardinality::One
            || other.reads_any(&half)
            || partial.terms.iter().any(|term| term.reads_any(&half))
            || !inside.iter().any(|literal| matches!(literal.op, Op::Reach(..)))
        {
            return None;
        }
        let kind = Aggregate::Summary { greatest: Some((side == 1) == is_positive), two: false };
        let best = Node::aggregate(kind, &half, &inside, std::slice::from_ref(own));
        let each_root = partial.scope.with(partial.scope.unbound_in(&best), 1.0);
        // Infinitely many integers have no best.
        if self.under_way.contains(&self.close(&best).0)
            || self.speculate(|compiler| compiler.subquery(&best, &each_root, &mut 0.0)).query.probe.guesses
        {
            return None;
        }
        let mut args = comparison.args.clone();
        args[side] = best.clone();
        let less = Node::new(Op::Less, args);
        outside.extend([self.form.defined(&best), if is_positive { less } else { self.form.not(&less) }]);
        Some(PartialPlan { pending: outside, ..partial.clone() })
    }
}

/// The unbound variables of `term`, if one path is all that ties them to any other variable, and another
/// comparison reads the far end of that path. A summary can serve only one of the two comparisons.
fn end_of_closure(term: &Node, unbound: &[FormVar], literals: &[Node]) -> Option<Vec<FormVar>> {
    let (half, others): (Vec<_>, Vec<_>) = unbound.iter().copied().partition(|&var| term.reads(var));
    let is_tie =
        |literal: &&Node| literal.reads_any(&half) && literal.free.iter().any(|var| !half.contains(var));
    let mut ties = literals.iter().filter(is_tie);
    let (Some(path), None) = (ties.next(), ties.next()) else { return None };
    let roots: Vec<_> = others.iter().copied().filter(|&var| path.reads(var)).collect();
    let is_compared =
        literals.iter().any(|literal| literal.signed().0.op == Op::Less && literal.reads_any(&roots));
    (matches!(path.op, Op::Reach(..)) && is_compared).then_some(half)
}
