//! Constructors of well-sorted IR nodes. All but `written` mark their node as made by lowering.

use super::types::combined_arity;
use super::{Type, TypeChecker, Typed};
use crate::{
    BinaryOp, Comparison, Constant, Decl, ExprId, ExprKind, Kind, Multiplicity, Quantifier, Sort, Span, VarId,
};

impl TypeChecker<'_> {
    /// A node that stands for the text at its span.
    pub(super) fn written(&mut self, kind: ExprKind, sort: Sort, span: Span) -> ExprId {
        let expr = self.spec.add_expr(kind, sort, span);
        self.mark_written(expr)
    }

    pub(super) fn mark_written(&mut self, expr: ExprId) -> ExprId {
        self.spec.exprs[expr.index()].synthetic = false;
        expr
    }

    pub(super) fn written_var(&mut self, name: &str, sort: Sort, span: Span) -> VarId {
        let var = self.spec.add_var(name, sort, span);
        self.spec.vars[var.index()].synthetic = false;
        var
    }

    /// Stands in for an expression whose fault has been reported.
    pub(super) fn faulty(&mut self, span: Span) -> Typed {
        Typed { expr: self.constant(Constant::None, span), ty: Type::default() }
    }

    pub(super) fn arity(&self, expr: ExprId) -> usize {
        match self.spec[expr].sort {
            Sort::Relation(arity) => arity,
            Sort::Formula | Sort::Int => 1,
        }
    }

    pub(super) fn logic(&mut self, kind: ExprKind, span: Span) -> ExprId {
        self.spec.add_expr(kind, Sort::Formula, span)
    }

    pub(super) fn and(&mut self, parts: Vec<ExprId>, span: Span) -> ExprId {
        match parts[..] {
            [] => self.logic(ExprKind::Bool(true), span),
            [only] => only,
            _ => self.logic(ExprKind::And(parts), span),
        }
    }

    pub(super) fn test(&mut self, multiplicity: Multiplicity, relation: ExprId, span: Span) -> ExprId {
        self.logic(ExprKind::Test(multiplicity, relation), span)
    }

    pub(super) fn disjoint(&mut self, a: ExprId, b: ExprId, span: Span) -> ExprId {
        let common = self.relational(BinaryOp::Intersection, a, b, span);
        self.test(Multiplicity::No, common, span)
    }

    pub(super) fn for_all(&mut self, decls: Vec<Decl>, body: ExprId, span: Span) -> ExprId {
        self.logic(ExprKind::Quantified { quantifier: Quantifier::All, decls, body }, span)
    }

    pub(super) fn constant(&mut self, constant: Constant, span: Span) -> ExprId {
        let arity = Type::of_constant(constant).arity();
        self.spec.add_expr(ExprKind::Constant(constant), Sort::Relation(arity), span)
    }

    pub(super) fn kind(&mut self, kind: Kind, span: Span) -> ExprId {
        self.spec.add_expr(kind.into(), Sort::Relation(1), span)
    }

    pub(super) fn var(&mut self, var: VarId, span: Span) -> ExprId {
        self.spec.add_expr(ExprKind::Var(var), self.spec[var].sort, span)
    }

    pub(super) fn relational(&mut self, op: BinaryOp, a: ExprId, b: ExprId, span: Span) -> ExprId {
        let arity = combined_arity(op, self.arity(a), self.arity(b)).unwrap_or(1);
        self.spec.add_expr(ExprKind::Binary(op, a, b), Sort::Relation(arity), span)
    }

    /// The union is built as a balanced tree, so that it stays shallow for any number of sets.
    pub(super) fn union(&mut self, parts: &[ExprId], span: Span) -> ExprId {
        match *parts {
            [] => self.constant(Constant::None, span),
            [only] => only,
            _ => {
                let (left, right) = parts.split_at(parts.len().div_ceil(2));
                let (left, right) = (self.union(left, span), self.union(right, span));
                self.relational(BinaryOp::Union, left, right, span)
            }
        }
    }

    pub(super) fn as_relation(&mut self, expr: ExprId) -> ExprId {
        let node = &self.spec[expr];
        if node.sort == Sort::Int {
            self.cast(ExprKind::Singleton(expr), Sort::Relation(1), expr)
        } else {
            expr
        }
    }

    pub(super) fn as_integer(&mut self, expr: ExprId) -> ExprId {
        self.uncast(expr).unwrap_or_else(|| self.cast(ExprKind::SumOfSet(expr), Sort::Int, expr))
    }

    fn cast(&mut self, kind: ExprKind, sort: Sort, operand: ExprId) -> ExprId {
        self.spec.add_expr(kind, sort, self.spec[operand].span)
    }

    /// The integer inside `expr`, if that is an integer or the set of just one.
    pub(super) fn uncast(&self, expr: ExprId) -> Option<ExprId> {
        match self.spec[expr].kind {
            ExprKind::Singleton(integer) => Some(integer),
            _ => (self.spec[expr].sort == Sort::Int).then_some(expr),
        }
    }

    /// `=` compares sets, which for two integers is the same as comparing them.
    pub(super) fn equality(&mut self, a: ExprId, b: ExprId) -> ExprKind {
        match (self.uncast(a), self.uncast(b)) {
            (Some(a), Some(b)) => ExprKind::Compare(Comparison::Equal, a, b),
            _ => ExprKind::Equal(self.as_relation(a), self.as_relation(b)),
        }
    }
}
