//! Decides tests on large relations by a few look-ups, without listing the relations.
//!
//! The invariant is that an answer is given only if no operand could be undefined, so it is the one that listing would
//! give. `c in phase.Holding` looks up one tuple. `phase' = phase ++ c -> Idle` is false unless `phase'` has that tuple.

use embee_spec::{BinaryOp, Decl, ExprId, ExprKind, with_stack};
use embee_state::{Relation, StateValue};

use super::{Attempt, RowCells, ValueRows, WindowEvaluator};
use crate::compile::Claim;
use crate::edits::for_each_difference;

/// The first cell of some tuple that only one of the two has.
fn first_difference(a: &Relation, b: &Relation) -> Option<StateValue> {
    let mut first = None;
    for_each_difference(a, b, |(_, tuple)| first = first.or(Some(tuple[0])));
    first
}

impl WindowEvaluator<'_> {
    /// Whether the relation has the tuple, if it is made of signatures and fields in a simple way.
    pub(super) fn look_up(&self, relation: ExprId, tuple: &[StateValue]) -> Option<bool> {
        if let Some(stored) = self.stored(relation) {
            return Some(!tuple.contains(&StateValue::EMPTY) && stored.contains(tuple));
        }
        if let (Some(member), &[value]) = (self.single(relation), tuple) {
            return Some(!member.is_empty() && member == value);
        }
        let ExprKind::Binary(op, a, b) = self.program.spec[relation].kind else { return None };
        with_stack(|| match op {
            BinaryOp::Union => Some(self.look_up(a, tuple)? | self.look_up(b, tuple)?),
            BinaryOp::Intersection => Some(self.look_up(a, tuple)? & self.look_up(b, tuple)?),
            BinaryOp::Difference => Some(self.look_up(a, tuple)? & !self.look_up(b, tuple)?),
            BinaryOp::Join => self.look_up_in_join(a, b, tuple),
            _ => None,
        })
    }

    fn look_up_in_join(&self, left: ExprId, right: ExprId, tuple: &[StateValue]) -> Option<bool> {
        let joined = |front: &[StateValue], back: &[StateValue]| -> RowCells {
            front.iter().chain(back).copied().collect()
        };
        if let Some(key) = self.single(left) {
            return self.look_up(right, &joined(&[key], tuple));
        }
        if let Some(key) = self.single(right) {
            return self.look_up(left, &joined(tuple, &[key]));
        }
        let (&[owner], 2, 1) = (tuple, self.arity(left), self.arity(right)) else { return None };
        let values = ValueRows::lone(owner).join_stored(self.stored(left)?).cells;
        // The empty value is in no relation, and shows whether `right` can be looked up at all.
        values
            .into_iter()
            .chain([StateValue::EMPTY])
            .try_fold(false, |any, it| Some(any | self.look_up(right, &[it])?))
    }

    /// The members of the domain that could make the claim true, if an update of a field shows them.
    pub(super) fn updated_value(&self, decl: &Decl, (body, truth): Claim) -> Option<RowCells> {
        let &[earlier, later] = self.program.updates.get(&(decl.var, body)).filter(|_| truth)?;
        let value = first_difference(self.stored(earlier)?, self.stored(later)?)?;
        Some(self.look_up(decl.domain, &[value])?.then_some(value).into_iter().collect())
    }

    pub(super) fn are_equal(&mut self, a: ExprId, b: ExprId) -> Attempt<bool> {
        if let Some((a, b)) = self.stored(a).zip(self.stored(b)) {
            return Ok(first_difference(a, b).is_none());
        }
        Ok(!self.lacks_update(a, b)? && !self.lacks_update(b, a)? && self.set(a)? == self.set(b)?)
    }

    /// Whether `later` is a field that plainly differs from `update`, which is a field with some tuples changed.
    fn lacks_update(&mut self, later: ExprId, update: ExprId) -> Attempt<bool> {
        let ExprKind::Binary(
            op @ (BinaryOp::Override | BinaryOp::Union | BinaryOp::Difference),
            earlier,
            changed,
        ) = self.program.spec[update].kind
        else {
            return Ok(false);
        };
        let (Some(later), Some(_)) = (self.stored(later), self.stored(earlier)) else { return Ok(false) };
        Ok(self.set(changed)?.tuples().any(|tuple| later.contains(tuple) == (op == BinaryOp::Difference)))
    }
}
