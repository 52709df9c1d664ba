//! The upward pass, which gives each expression its possible types. The context cannot change the meaning of a
//! formula or an integer, so those are lowered at once.

use super::apply::JoinSite;
use super::term::{ArrowEnds, Term, TermShape, invalid, reported, term};
use super::{Type, TypeChecker, relevance, too_large};
use crate::syntax::ast::{self, Infix, Prefix, SyntaxNode};
use crate::{BinaryOp, Diagnostic, ExprKind, Kind, Multiplicity, Sort, Span, limits, with_stack};

impl TypeChecker<'_> {
    pub(super) fn infer(&mut self, expr: &ast::Expr) -> Term {
        if self.is_exhausted() || self.macro_depth + self.meta_depth > 0 && !self.may_expand(expr.span) {
            return reported(expr.span);
        }
        let term =
            with_stack(|| self.meta_term(expr).unwrap_or_else(|| self.infer_node(&expr.node, expr.span)));
        if term.depth > limits::EXPANDED_DEPTH {
            self.errors.push(too_large(expr.span));
            return reported(expr.span);
        }
        term
    }

    fn infer_node(&mut self, node: &SyntaxNode, span: Span) -> Term {
        match node {
            SyntaxNode::Name(name) => self.name(name, false, span),
            SyntaxNode::Verbatim(name) => self.name(name, true, span),
            SyntaxNode::Number(number) => self.integer_term(ExprKind::Number(number.clone()), span),
            SyntaxNode::Text(text) => {
                let expr = self.written(ExprKind::Text(text.clone()), Sort::Relation(1), span);
                term(TermShape::Lowered(expr), Type::set(Kind::String), span)
            }
            SyntaxNode::Prefix(op, operand) => self.prefix(*op, operand, span),
            SyntaxNode::Prime(operand) => {
                let operand = self.operand(operand);
                let ty = operand.ty.clone();
                if ty.is_faulty() { operand } else { term(TermShape::Next(operand), ty, span) }
            }
            SyntaxNode::Infix { op, op_span, left, right } => self.infix(*op, *op_span, left, right, span),
            SyntaxNode::Negated(comparison) => {
                let plain = self.formula(comparison);
                self.spec.exprs[plain.index()].synthetic = true;
                self.formula_term(ExprKind::Not(plain), span)
            }
            SyntaxNode::And(parts) if parts.is_empty() => self.formula_term(ExprKind::Bool(true), span),
            SyntaxNode::And(parts) | SyntaxNode::Or(parts) => {
                let parts = parts.iter().map(|part| self.formula(part)).collect();
                let connect = if matches!(node, SyntaxNode::And(_)) { ExprKind::And } else { ExprKind::Or };
                self.formula_term(connect(parts), span)
            }
            SyntaxNode::If { condition, then, otherwise } => {
                self.conditional(condition, then, otherwise, span)
            }
            SyntaxNode::Apply { target, args } => self.apply(target, args, span),
            SyntaxNode::Bind { binder, decls, body } => {
                self.binder(*binder, decls, span, |this| this.binder_body(*binder, body))
            }
            SyntaxNode::Let { name, value, body } => self.let_term(name, value, body, span),
        }
    }

    /// Infers an expression that will get no further arguments, so that an incomplete call in it is an error.
    pub(super) fn operand(&mut self, expr: &ast::Expr) -> Term {
        let term = self.infer(expr);
        self.settle(term)
    }

    pub(super) fn relation_term(&mut self, expr: &ast::Expr) -> Term {
        let term = self.infer(expr);
        self.expect_relation(term)
    }

    pub(super) fn expect_relation(&mut self, term: Term) -> Term {
        let term = self.settle(term);
        if term.ty.is_formula && !term.ty.is_relation() {
            self.mismatch("a set or a relation", &term)
        } else {
            term
        }
    }

    pub(super) fn expect_arity(&mut self, term: Term, arity: usize) -> Term {
        match arity {
            _ if term.ty.is_faulty() || term.ty.has_arity(arity) => term,
            1 => self.mismatch("a set", &term),
            2 => self.mismatch("a binary relation", &term),
            _ => self.mismatch(&format!("a relation of arity {arity}"), &term),
        }
    }

    pub(super) fn mismatch(&mut self, wanted: &str, term: &Term) -> Term {
        let found = format!("this is {}", term.ty.describe(self.spec));
        let error = Diagnostic::error(format!("expected {wanted}")).at(term.span, found);
        let help = match wanted {
            "a formula" => Some("to say that it is not empty, put `some` before it"),
            "an integer" | "a number" => self.advice_for_integer(&term.ty),
            "an instant" => Some(
                "a time is written as `instant[\"2026-03-01T12:30:00Z\"]`, and `elapsed[from, to]` gives the \
                 seconds between two",
            ),
            _ => None,
        };
        self.errors.push(help.into_iter().fold(error, Diagnostic::help));
        reported(term.span)
    }

    pub(super) fn formula_term(&mut self, kind: ExprKind, span: Span) -> Term {
        term(TermShape::Lowered(self.written(kind, Sort::Formula, span)), Type::formula(), span)
    }

    pub(super) fn integer_term(&mut self, kind: ExprKind, span: Span) -> Term {
        term(TermShape::Lowered(self.written(kind, Sort::Int, span)), Type::set(Kind::Int), span)
    }

    fn prefix(&mut self, op: Prefix, operand: &ast::Expr, span: Span) -> Term {
        let kind = match op {
            Prefix::Not => ExprKind::Not(self.formula(operand)),
            Prefix::After => ExprKind::Next(self.formula(operand)),
            Prefix::Temporal(op) => ExprKind::Temporal(op, self.formula(operand)),
            Prefix::Test(multiplicity) => ExprKind::Test(multiplicity, self.relation(operand).expr),
            Prefix::Count => {
                let relation = self.relation(operand).expr;
                return self.integer_term(ExprKind::Count(relation), span);
            }
            Prefix::Sum => return self.sum_of_set(operand, span),
            Prefix::Set => return self.counted(None, operand, span),
            Prefix::Seq => {
                let (indices, items) = (self.sig_term(Kind::SeqInt, span), self.relation_term(operand));
                let ends = ArrowEnds { left: None, right: Some(Multiplicity::Lone), is_seq: true };
                return self.arrow(indices, items, ends, span, span);
            }
            Prefix::Relational(op) => {
                if let Some(primed) = self.primed_closure(op, operand, span) {
                    return primed;
                }
                let operand = self.relation_term(operand);
                let operand = self.expect_arity(operand, 2);
                let ty = operand.ty.unary(self.spec, op);
                return if ty.is_faulty() {
                    reported(span)
                } else {
                    term(TermShape::Unary(op, operand), ty, span)
                };
            }
        };
        self.formula_term(kind, span)
    }

    /// Alloy reads `*r'` as `(*r)'`. That differs from `*(r')` only in its `iden`, where atoms come and go.
    fn primed_closure(&mut self, op: crate::UnaryOp, operand: &ast::Expr, span: Span) -> Option<Term> {
        let SyntaxNode::Prime(inner) = &*operand.node else { return None };
        let is_bare = op == crate::UnaryOp::ReflexiveClosure && operand.outer == operand.span;
        (is_bare && self.spec.sigs.iter().any(|sig| sig.is_var)).then(|| {
            let now = self.prefix(Prefix::Relational(op), inner, Span { end: inner.outer.end, ..span });
            let ty = now.ty.clone();
            if ty.is_faulty() { now } else { term(TermShape::Next(now), ty, span) }
        })
    }

    fn infix(&mut self, op: Infix, operator: Span, left: &ast::Expr, right: &ast::Expr, span: Span) -> Term {
        let kind = match op {
            Infix::And => ExprKind::And(vec![self.formula(left), self.formula(right)]),
            Infix::Or => ExprKind::Or(vec![self.formula(left), self.formula(right)]),
            Infix::Iff => ExprKind::Iff(self.formula(left), self.formula(right)),
            Infix::Implies => ExprKind::Implies(self.formula(left), self.formula(right)),
            Infix::Temporal(op) => ExprKind::TemporalPair(op, self.formula(left), self.formula(right)),
            Infix::Then => {
                let (now, later) = (self.formula(left), self.formula(right));
                ExprKind::And(vec![now, self.logic(ExprKind::Next(later), right.span)])
            }
            Infix::Compare(op) => {
                let (left, right) = (self.operand(left), self.operand(right));
                return self.inequality(op, left, right, span);
            }
            Infix::In | Infix::Equal => return self.comparison(op, operator, left, right, span),
            Infix::Relational(BinaryOp::Join) => {
                if let Some(literal) = self.decimal_literal(left, right, span) {
                    return literal;
                }
                let (left, right) = (self.infer(left), self.infer(right));
                return self.join(left, right, JoinSite { span, operator, is_whole: true });
            }
            Infix::Arithmetic(_) | Infix::Additive(..) | Infix::Relational(_) | Infix::Arrow(..) => {
                let (left, right) = (self.relation_term(left), self.relation_term(right));
                return self.value_operator(op, operator, left, right, span);
            }
        };
        self.formula_term(kind, span)
    }

    fn value_operator(&mut self, op: Infix, operator: Span, left: Term, right: Term, span: Span) -> Term {
        let is_integer =
            |term: &Term| matches!(term.shape, TermShape::Lowered(expr) if self.spec[expr].sort == Sort::Int);
        match op {
            Infix::Additive(_, op) if is_integer(&left) && is_integer(&right) => {
                self.arithmetic(op, left, right, span)
            }
            Infix::Arithmetic(op) => self.arithmetic(op, left, right, span),
            Infix::Additive(op, _) | Infix::Relational(op) => {
                self.binary(op, &left, &right, span, operator, true)
            }
            Infix::Arrow(left_end, right_end) => self.arrow(
                left,
                right,
                ArrowEnds { left: left_end, right: right_end, is_seq: false },
                span,
                operator,
            ),
            _ => unreachable!("the other operators give formulas"),
        }
    }

    pub(super) fn binary(
        &self,
        op: BinaryOp,
        left: &Term,
        right: &Term,
        span: Span,
        operator: Span,
        is_whole: bool,
    ) -> Term {
        if left.ty.is_faulty() || right.ty.is_faulty() {
            return reported(span);
        }
        let ty = left.ty.binary(self.spec, op, &right.ty);
        if !ty.is_faulty() {
            return term(
                TermShape::Binary { op, left: left.clone(), right: right.clone(), is_whole },
                ty,
                span,
            );
        }
        let message = match op {
            _ if !right.ty.is_relation() => "a formula cannot be joined, or given more arguments".into(),
            BinaryOp::Join if left.ty.arity() + right.ty.arity() == 2 => "two sets cannot be joined".into(),
            BinaryOp::Join | BinaryOp::Product => {
                format!("a relation is limited to {} columns", limits::ARITY)
            }
            BinaryOp::DomainRestriction => "the left side of `<:` must be a set".into(),
            BinaryOp::RangeRestriction => "the right side of `:>` must be a set".into(),
            _ => format!("the two sides of `{}` must have one arity", self.spec.sources.text(operator)),
        };
        invalid(self.with_sides(Diagnostic::error(message).at(operator, ""), left, right), span)
    }

    pub(super) fn with_sides(&self, diagnostic: Diagnostic, left: &Term, right: &Term) -> Diagnostic {
        [left, right].into_iter().fold(diagnostic, |all, side| all.at(side.span, side.ty.describe(self.spec)))
    }

    fn arrow(&mut self, left: Term, right: Term, ends: ArrowEnds, span: Span, operator: Span) -> Term {
        let product = self.binary(BinaryOp::Product, &left, &right, span, operator, true);
        let is_plain = |side: &Term| !matches!(side.shape, TermShape::Arrow { .. });
        if product.ty.is_faulty() || ends == ArrowEnds::default() && is_plain(&left) && is_plain(&right) {
            return product;
        }
        term(TermShape::Arrow { left, right, ends }, product.ty.clone(), span)
    }

    fn comparison(
        &mut self,
        op: Infix,
        operator: Span,
        left: &ast::Expr,
        right: &ast::Expr,
        span: Span,
    ) -> Term {
        let left = self.relation_term(left);
        let right = if op == Infix::In { self.bound_term(right) } else { self.relation_term(right) };
        if left.ty.is_faulty() || right.ty.is_faulty() {
            return reported(span);
        }
        if !left.ty.shares_arity(&right.ty) {
            let error =
                Diagnostic::error("the two sides of a comparison must have one arity").at(operator, "");
            return invalid(self.with_sides(error, &left, &right), span);
        }
        if left.ty.has_tuples() && right.ty.has_tuples() && !left.ty.intersects(self.spec, &right.ty) {
            let warning = crate::Lint::DisjointComparison
                .warning("the two sides of this comparison never have a tuple in common");
            self.warn(self.with_sides(warning.at(operator, ""), &left, &right));
        }
        let value = self.lower(&left, &relevance::narrowed(self.spec, &left.ty, &right.ty));
        let wanted = relevance::narrowed(
            self.spec,
            &right.ty,
            if value.ty.is_faulty() { &left.ty } else { &value.ty },
        );
        if op == Infix::Equal {
            let other = self.lower(&right, &wanted).expr;
            let kind = self.equality(value.expr, other);
            return self.formula_term(kind, span);
        }
        let (value, bound) = (self.as_relation(value.expr), self.lower_bound(&right, &wanted));
        let parts = self.conformance(value, &bound, span);
        let formula = self.and(parts, span);
        term(TermShape::Lowered(self.mark_written(formula)), Type::formula(), span)
    }

    fn conditional(
        &mut self,
        condition: &ast::Expr,
        then: &ast::Expr,
        otherwise: &ast::Expr,
        span: Span,
    ) -> Term {
        let condition = self.formula(condition);
        let (then, otherwise) = (self.operand(then), self.operand(otherwise));
        if then.ty.is_faulty() || otherwise.ty.is_faulty() {
            return reported(span);
        }
        let mut ty = then.ty.binary(self.spec, BinaryOp::Union, &otherwise.ty);
        ty.is_formula = then.ty.is_formula && otherwise.ty.is_formula;
        if ty.is_faulty() {
            let error = Diagnostic::error("the two branches must both be formulas, or have one arity");
            return invalid(self.with_sides(error, &then, &otherwise), span);
        }
        term(TermShape::If { condition, then, otherwise }, ty, span)
    }
}
