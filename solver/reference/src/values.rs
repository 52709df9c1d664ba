//! Decimals, instants and the functions of strings.
//!
//! `Decimal` and `Instant` cannot be listed, but a relation can be tested against them. Where one meets
//! another operand, it is cut down to the values that occur in that operand. So `f.Decimal` is
//! `f.(Int + the fractions in f)`. `univ` and `iden` gain those values in the same way.

use std::cell::Cell;

use embee_spec::{BinaryOp, Builtin, Constant, Decl, ExprId, ExprKind, Operand, Sort, UnaryOp, with_stack};
use embee_state::{StateValue, Undefined};

use crate::Reference;
use crate::halt::{Evaluated, Halt};
use crate::scope::EvalScope;
use crate::search::Flow;
use crate::set::Set;
use crate::table::TupleTable;
use crate::term::EvalTerm;

impl Reference<'_> {
    pub(crate) fn builtin(
        &self,
        site: ExprId,
        builtin: Builtin,
        args: &[ExprId],
        scope: &EvalScope,
    ) -> Evaluated<EvalTerm> {
        let operands = args
            .iter()
            .zip(builtin.operands())
            .map(|(&arg, &operand)| self.operand(site, operand, arg, scope));
        let args = operands.collect::<Evaluated<Vec<_>>>()?;
        let value = self.universe.apply(builtin, &args).map_err(|cause| self.undefined(cause, site))?;
        Ok(match builtin.result() {
            None => EvalTerm::Bool(value == StateValue::index(1)),
            Some(_) if value.is_empty() => EvalTerm::Set(Set::empty(1)),
            Some(_) => EvalTerm::Set(Set::singleton(value)),
        })
    }

    fn operand(
        &self,
        site: ExprId,
        operand: Operand,
        set: ExprId,
        scope: &EvalScope,
    ) -> Evaluated<StateValue> {
        let members = self.set(set, scope)?.listed(self.universe)?;
        self.universe.operand(operand, members.cells()).map_err(|cause| self.undefined(cause, site))
    }

    fn undefined(&self, cause: Undefined, site: ExprId) -> Halt {
        cause.into_stop(self.universe, Some(self.spec[site].span)).into()
    }

    pub(crate) fn decimal_sum(&self, decls: &[Decl], body: ExprId, scope: &EvalScope) -> Evaluated<EvalTerm> {
        let zero = StateValue::index(0);
        // A binding is visited straight after its test, which leaves the summand here.
        let (summand, mut total) = (Cell::new(zero), zero);
        let is_nonzero = |scope: &EvalScope| {
            summand.set(self.operand(body, Operand::Number, body, scope)?);
            Ok(summand.get() != zero)
        };
        let _ = self.search(decls, scope, &is_nonzero, &mut |_| {
            total = self.universe.add(total, summand.get());
            Ok(Flow::Continue(()))
        })?;
        Ok(EvalTerm::Set(Set::singleton(total)))
    }

    /// Whether the expression holds values that only [`Self::cut_down_to`] can supply.
    pub(crate) fn is_unlisted(&self, expr: ExprId) -> bool {
        self.has_value_modules
            && match self.spec[expr].kind {
                ExprKind::Constant(
                    Constant::Decimal | Constant::Instant | Constant::Univ | Constant::Iden,
                )
                | ExprKind::Unary(UnaryOp::ReflexiveClosure, _) => true,
                ExprKind::Binary(op, a, b) if is_pointwise(op) => {
                    with_stack(|| self.is_unlisted(a) || self.is_unlisted(b))
                }
                _ => false,
            }
    }

    /// The operands of an operator, with one cut down to the other if the rest of it cannot matter.
    pub(crate) fn operands(
        &self,
        op: BinaryOp,
        a: ExprId,
        b: ExprId,
        scope: &EvalScope,
    ) -> Evaluated<(EvalTerm, EvalTerm)> {
        let is_set = |side: ExprId| self.spec[side].sort == Sort::Relation(1);
        let is_identity = |side: ExprId| !matches!(self.spec[side].kind, ExprKind::Binary(..));
        let (left_is_test, right_is_test) = match op {
            BinaryOp::Intersection => (true, true),
            BinaryOp::Difference | BinaryOp::RangeRestriction => {
                (is_set(a) && op != BinaryOp::Difference, true)
            }
            BinaryOp::DomainRestriction => (true, is_set(b) || is_identity(b)),
            BinaryOp::Join => (is_set(a) || is_identity(a), is_set(b) || is_identity(b)),
            BinaryOp::Product | BinaryOp::Union | BinaryOp::Override => (false, false),
        };
        if right_is_test && self.is_unlisted(b) {
            let left = self.term(a, scope)?;
            let right = self.cut_down_to(left.upper()?, b, scope)?;
            Ok((left, EvalTerm::Set(right)))
        } else if left_is_test && self.is_unlisted(a) {
            let right = self.term(b, scope)?;
            Ok((EvalTerm::Set(self.cut_down_to(right.upper()?, a, scope)?), right))
        } else {
            Ok((self.term(a, scope)?, self.term(b, scope)?))
        }
    }

    /// The value of `expr`, with just those fractions, instants and computed strings that `other` has.
    pub(crate) fn cut_down_to(&self, other: &Set, expr: ExprId, scope: &EvalScope) -> Evaluated<Set> {
        let those = |test: &dyn Fn(StateValue) -> bool| {
            TupleTable::new(1, other.values().filter(|&value| test(value)).collect())
        };
        let in_univ = || those(&|value| value.is_fraction() || value.is_instant() || value.is_string());
        let (listed, more) = match self.spec[expr].kind {
            ExprKind::Constant(Constant::Instant) => return Ok(those(&StateValue::is_instant).into()),
            ExprKind::Constant(Constant::Decimal) => {
                (self.constant(Constant::Int, expr, scope)?, those(&StateValue::is_fraction))
            }
            ExprKind::Constant(Constant::Univ) => (self.set(expr, scope)?, in_univ()),
            ExprKind::Constant(Constant::Iden) | ExprKind::Unary(UnaryOp::ReflexiveClosure, _) => {
                (self.set(expr, scope)?, in_univ().project(&[0, 0], self.deadline)?)
            }
            ExprKind::Binary(op, a, b) if is_pointwise(op) => {
                let [a, b] = [a, b].map(|side| with_stack(|| self.cut_down_to(other, side, scope)));
                return self.combine(op, &a?, &b?);
            }
            _ => return self.set(expr, scope),
        };
        listed.union(&more.into(), self.universe)
    }
}

/// Whether a tuple's membership in the result depends only on that tuple's own values.
fn is_pointwise(op: BinaryOp) -> bool {
    matches!(op, BinaryOp::Union | BinaryOp::Intersection | BinaryOp::Difference | BinaryOp::Product)
}
