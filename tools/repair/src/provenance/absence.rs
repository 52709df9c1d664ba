//! Explains why an expression has no tuple in a region.
//!
//! The region is pushed down through the operators until it reaches signatures and fields. Invariant: the
//! expression stays out of the region in every state that agrees with the recorded grounds.
//!
//! ```text
//! f + g has nothing in R    because f has nothing in R, and g has nothing in R
//! f - g has nothing in R    because g has each tuple that f has in R, and f has no others there
//! ```

use embee_spec::{BinaryOp, Constant, ExprId, ExprKind, UnaryOp, with_stack};
use embee_state::Part;

use super::rows::{JoinSide, reversed};
use super::{Opaque, Traced, Tracer};
use crate::region::{Tuple, ValueSet, after, around, everywhere, point};
use crate::state::{Domain, TableRole};

impl Tracer<'_> {
    /// Records why the expression has no tuple in the region. The caller knows that it has none.
    pub(super) fn absent(&mut self, expr: ExprId, region: &[ValueSet]) -> Traced<()> {
        if region.iter().any(ValueSet::is_empty) {
            return Ok(());
        }
        self.spend(1)?;
        if self.is_walk_that_cannot_enter(expr, region) {
            return Ok(());
        }
        with_stack(|| self.absent_by_kind(expr, region))
    }

    /// Whether the expression is a closure such as `a.^next` that already reaches every value which its
    /// fields can hold. No addition can make it grow, so none needs to be recorded.
    fn is_walk_that_cannot_enter(&self, expr: ExprId, region: &[ValueSet]) -> bool {
        let (ExprKind::Binary(BinaryOp::Join, _, step), [outside @ ValueSet::Except(excluded)]) =
            (self.kind(expr), region)
        else {
            return false;
        };
        matches!(self.kind(*step), ExprKind::Unary(UnaryOp::Closure | UnaryOp::ReflexiveClosure, _))
            && !self.may_end_in(expr, outside, excluded.len())
    }

    /// False only if, whatever is changed, no tuple of the expression ends in one of the values.
    fn may_end_in(&self, expr: ExprId, values: &ValueSet, excluded: usize) -> bool {
        let may_end = |part| with_stack(|| self.may_end_in(part, values, excluded));
        match *self.kind(expr) {
            ExprKind::Field(field) => {
                let table = self.space.table_of(Part::Field(field));
                let layout = &self.space.tables[table];
                let is_closed = |domain: &Domain| {
                    !domain.has_integers
                        && domain.supplies.is_empty()
                        && domain.values.len() <= excluded
                        && !domain.values.iter().any(|&value| values.contains(value))
                };
                if layout.role == TableRole::Open || !layout.columns.last().is_some_and(is_closed) {
                    return true;
                }
                // A stored tuple may break its declaration.
                let (mut region, mut is_stored) = (everywhere(layout.columns.len() - 1), false);
                region.push(values.clone());
                self.draft.tables[table].scan(&region, |_| is_stored = true);
                is_stored
            }
            ExprKind::Binary(BinaryOp::Join, start, rest) => match *self.kind(rest) {
                ExprKind::Unary(UnaryOp::ReflexiveClosure, step) => may_end(step) || may_end(start),
                _ => self.arity(rest) == 1 || may_end(rest),
            },
            ExprKind::Binary(BinaryOp::Union, a, b) => may_end(a) || may_end(b),
            ExprKind::Binary(BinaryOp::DomainRestriction, _, kept)
            | ExprKind::Binary(BinaryOp::Intersection | BinaryOp::Difference, kept, _)
            | ExprKind::Unary(UnaryOp::Closure, kept) => may_end(kept),
            _ => true,
        }
    }

    /// The rows that the expression has in the region, and why it has no others.
    pub(super) fn at_most(&mut self, expr: ExprId, region: &[ValueSet]) -> Traced<Vec<Tuple>> {
        let rows = self.rows(expr, region)?;
        around(region, &rows).iter().try_for_each(|piece| self.absent(expr, piece))?;
        Ok(rows)
    }

    /// The expression's rows, and why it has just those.
    pub(super) fn exactly(&mut self, expr: ExprId) -> Traced<Vec<Tuple>> {
        let rows = self.at_most(expr, &everywhere(self.arity(expr)))?;
        rows.iter().try_for_each(|row| self.present_exactly(expr, row))?;
        Ok(rows)
    }

    fn absent_by_kind(&mut self, expr: ExprId, region: &[ValueSet]) -> Traced<()> {
        match *self.kind(expr) {
            ExprKind::Text(_) => Ok(()),
            ExprKind::Var(var) => {
                if let Some(term) = self.terms.get(&var).cloned() {
                    self.keep_out(&term, self.values[var.index()], &region[0]);
                }
                Ok(())
            }
            ExprKind::Singleton(number) => {
                let (value, term) = (self.number(number)?, self.explain_number(number)?);
                self.keep_out(&term, self.universe.integer(&value), &region[0]);
                Ok(())
            }
            ExprKind::Sig(sig) => self.absent_in_sig(sig, region),
            ExprKind::Field(field) => self.absent_in_table(self.space.table_of(Part::Field(field)), region),
            ExprKind::Constant(constant) => self.absent_in_constant(constant, region),
            ExprKind::If { condition, then, otherwise } => {
                let branch = if self.explain_as_it_is(condition)? { then } else { otherwise };
                self.absent(branch, region)
            }
            ExprKind::Unary(UnaryOp::Transpose, operand) => self.absent(operand, &reversed(region)),
            ExprKind::Unary(UnaryOp::Closure, step) => self.explain_cut(step, region),
            ExprKind::Unary(UnaryOp::ReflexiveClosure, step) => {
                self.absent_in_constant(Constant::Iden, region)?;
                self.explain_cut(step, region)
            }
            ExprKind::Binary(op, a, b) => self.absent_in_binary(op, a, b, region),
            ExprKind::Comprehension { ref decls, body } => {
                self.explain_each(decls, region, Some((body, false)), &mut |tracer| {
                    tracer.explain(body, false)
                })
            }
            _ => Err(Opaque),
        }
    }

    fn absent_in_binary(&mut self, op: BinaryOp, a: ExprId, b: ExprId, region: &[ValueSet]) -> Traced<()> {
        match op {
            BinaryOp::Join | BinaryOp::DomainRestriction | BinaryOp::RangeRestriction => {
                let [x, y] = self.sides(op, a, b, region);
                if self.starts_from(&y, &x) { self.never_meet(&y, &x) } else { self.never_meet(&x, &y) }
            }
            BinaryOp::Union => [a, b].into_iter().try_for_each(|side| self.absent(side, region)),
            BinaryOp::Intersection => {
                let [first, second] = self.cheaper_first([a, b], region);
                let rows = self.at_most(first, region)?;
                if region.len() == 1 {
                    return self.absent(second, &[ValueSet::only(rows.iter().map(|row| row[0]).collect())]);
                }
                rows.iter().try_for_each(|row| self.absent(second, &point(row)))
            }
            BinaryOp::Difference => {
                self.at_most(a, region)?.iter().try_for_each(|row| self.present_exactly(b, row))
            }
            BinaryOp::Product => {
                let (front, back) = region.split_at(self.arity(a));
                let is_left = self.rows(a, front).is_ok_and(|rows| rows.is_empty());
                if is_left { self.absent(a, front) } else { self.absent(b, back) }
            }
            BinaryOp::Override => {
                self.absent(b, region)?;
                for row in self.at_most(a, region)? {
                    let overriding = self.rows(b, &after(&row[..1], row.len()))?;
                    self.present_exactly(b, overriding.first().ok_or(Opaque)?)?;
                }
                Ok(())
            }
        }
    }

    /// Whether to start from this side. Starting from a whole signature would blame every new object.
    fn starts_from(&mut self, side: &JoinSide, other: &JoinSide) -> bool {
        let is_anchored = |side: &JoinSide| side.region.iter().any(|values| values.listed().is_some());
        let is_walk = |side: &JoinSide| {
            let is_closure =
                matches!(self.kind(side.expr), ExprKind::Unary(op, _) if *op != UnaryOp::Transpose);
            is_closure && is_anchored(side)
        };
        let (side_walks, other_walks) = (is_walk(side), is_walk(other));
        self.met_cut |= side_walks || other_walks;
        match (self.kind(side.expr), self.kind(other.expr)) {
            _ if self.backward && side_walks != other_walks => side_walks,
            (ExprKind::Field(_), ExprKind::Sig(_)) if is_anchored(side) => true,
            (ExprKind::Sig(_), ExprKind::Field(_)) if is_anchored(other) => false,
            _ => self.is_cheaper(side, other),
        }
    }

    /// Explains an empty join: the first side has only certain values in the shared column, and the second
    /// side has none of those.
    fn never_meet(&mut self, first: &JoinSide, second: &JoinSide) -> Traced<()> {
        let middles = self.column(first.expr, &first.region, first.column)?;
        let others = first.region[first.column].without(middles.listed().unwrap_or_default());
        self.absent(first.expr, &first.narrowed(others))?;
        self.absent(second.expr, &second.narrowed(middles))
    }
}
