//! Explains why a tuple is in an expression, by recording one derivation of it.
//!
//! Invariant: the tuple is in the expression in every state that agrees with the grounds. A cell that comes
//! from a hole follows that hole's value, and its [`CellOrigin`] says so.
//!
//! ```text
//! a->c is in f.g      because a->b is in f and b->c is in g, for one such b
//! a->c is in f - g    because it is present in f and absent from g
//! ```

use embee_spec::{BinaryOp, Constant, ExprId, ExprKind, UnaryOp, with_stack};
use embee_state::{Part, StateValue};
use smallvec::SmallVec;

use super::{CellOrigin, Opaque, Traced, Tracer};
use crate::region::{Tuple, after, point};

pub(super) type Origins = SmallVec<[CellOrigin; 2]>;

fn constants(tuple: &[StateValue]) -> Origins {
    tuple.iter().map(|_| CellOrigin::Constant).collect()
}

impl Tracer<'_> {
    /// The tuple stays in the expression, with the very values that it has now.
    pub(super) fn present_exactly(&mut self, expr: ExprId, tuple: &[StateValue]) -> Traced<()> {
        let origins = self.present(expr, tuple)?;
        self.pin(&origins, tuple);
        Ok(())
    }

    /// The tuple stays in the expression, and the cells that come from holes move with them.
    pub(super) fn present(&mut self, expr: ExprId, tuple: &[StateValue]) -> Traced<Origins> {
        self.spend(1)?;
        with_stack(|| self.present_by_kind(expr, tuple))
    }

    fn present_by_kind(&mut self, expr: ExprId, tuple: &[StateValue]) -> Traced<Origins> {
        let one = |origin: CellOrigin| Ok([origin].into_iter().collect());
        match *self.kind(expr) {
            ExprKind::Var(var) => {
                one(self.terms.get(&var).cloned().map_or(CellOrigin::Constant, CellOrigin::IntTerm))
            }
            ExprKind::Singleton(number) => {
                let term = self.explain_number(number)?;
                one(if term.is_constant() { CellOrigin::Constant } else { CellOrigin::IntTerm(term) })
            }
            ExprKind::Sig(sig) => self.present_in_sig(sig, tuple[0]),
            ExprKind::Field(field) => self.present_in_table(self.space.table_of(Part::Field(field)), tuple),
            ExprKind::Constant(Constant::Univ | Constant::Int | Constant::String) => {
                self.present_in_universe(tuple[0])
            }
            ExprKind::Constant(Constant::Iden) => {
                self.present_in_universe(tuple[0]).map(|_| constants(tuple))
            }
            ExprKind::Constant(_) | ExprKind::Text(_) => Ok(constants(tuple)),
            ExprKind::If { condition, then, otherwise } => {
                let branch = if self.explain_as_it_is(condition)? { then } else { otherwise };
                self.present(branch, tuple)
            }
            ExprKind::Unary(UnaryOp::Transpose, operand) => {
                Ok(self.present(operand, &[tuple[1], tuple[0]])?.into_iter().rev().collect())
            }
            ExprKind::Unary(UnaryOp::ReflexiveClosure, _) if tuple[0] == tuple[1] => {
                self.present_in_universe(tuple[0]).map(|_| constants(tuple))
            }
            ExprKind::Unary(_, step) => {
                self.explain_path(step, tuple[0], tuple[1]).map(|()| constants(tuple))
            }
            ExprKind::Binary(op, a, b) => self.present_in_binary(op, a, b, tuple),
            ExprKind::Comprehension { ref decls, body } => {
                let origins = self.explain_binding(decls, tuple)?;
                self.explain(body, true).map(|()| origins)
            }
            _ => Err(Opaque),
        }
    }

    fn present_in_binary(
        &mut self,
        op: BinaryOp,
        a: ExprId,
        b: ExprId,
        tuple: &[StateValue],
    ) -> Traced<Origins> {
        match op {
            BinaryOp::Join => self.present_in_join(a, b, tuple),
            BinaryOp::Union => {
                let side = if self.contains(a, tuple)? { a } else { b };
                self.present(side, tuple)
            }
            BinaryOp::Intersection => {
                let pairs = self.present(a, tuple)?.into_iter().zip(self.present(b, tuple)?);
                Ok(pairs.zip(tuple).map(|((x, y), &value)| self.unify(x, y, value)).collect())
            }
            BinaryOp::Difference => self.explain_missing(a, b, tuple),
            BinaryOp::Product => {
                let (front, back) = tuple.split_at(self.arity(a));
                Ok(self.present(a, front)?.into_iter().chain(self.present(b, back)?).collect())
            }
            BinaryOp::Override if self.contains(b, tuple)? => self.present(b, tuple),
            BinaryOp::Override => {
                self.absent(b, &after(&tuple[..1], tuple.len()))?;
                self.present_exactly(a, tuple).map(|()| constants(tuple))
            }
            BinaryOp::DomainRestriction | BinaryOp::RangeRestriction => {
                let [relation, set] = self.sides(op, a, b, &point(tuple));
                let (mut origins, end) = (self.present(relation.expr, tuple)?, tuple[relation.column]);
                let in_set = self.present(set.expr, &[end])?.remove(0);
                origins[relation.column] = self.unify(origins[relation.column].clone(), in_set, end);
                Ok(origins)
            }
        }
    }

    fn present_in_join(&mut self, a: ExprId, b: ExprId, tuple: &[StateValue]) -> Traced<Origins> {
        let [left, right] = self.sides(BinaryOp::Join, a, b, &point(tuple));
        let (first, second) = if self.is_cheaper(&right, &left) { (&right, &left) } else { (&left, &right) };
        let mut middles = self.column(first.expr, &first.region, first.column)?;
        if middles.listed().is_some_and(|listed| listed.len() > 1) {
            middles = self.column(second.expr, &second.narrowed(middles), second.column)?;
        }
        let middle = *middles.listed().and_then(<[StateValue]>::first).ok_or(Opaque)?;
        let (front, back) = tuple.split_at(left.column);
        let mut origins = self.present(a, &front.iter().chain([&middle]).copied().collect::<Tuple>())?;
        let mut later = self.present(b, &[middle].iter().chain(back).copied().collect::<Tuple>())?;
        self.unify(origins.pop().ok_or(Opaque)?, later.remove(0), middle);
        origins.extend(later);
        Ok(origins)
    }

    /// The tuple is in `a` and not in `b`.
    pub fn explain_missing(&mut self, a: ExprId, b: ExprId, tuple: &[StateValue]) -> Traced<Origins> {
        let origins = self.present(a, tuple)?;
        if let [CellOrigin::IntTerm(term)] = &origins[..]
            && let Ok(members) = self.column(b, &crate::region::everywhere(1), 0)
        {
            self.at_most(b, &crate::region::everywhere(1))?;
            self.keep_out(term, tuple[0], &members);
            return Ok(origins);
        }
        self.pin(&origins, tuple);
        self.absent(b, &point(tuple)).map(|()| constants(tuple))
    }

    /// The expression is not empty, as this tuple shows.
    pub fn explain_member(&mut self, expr: ExprId, tuple: &[StateValue]) -> Traced<()> {
        self.present(expr, tuple).map(|_| ())
    }
}
