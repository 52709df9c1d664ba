//! Quantifiers, comprehensions, `sum` and `let`. In the IR a variable has only a domain, so the rest of its
//! declaration becomes a condition: `all disj a, b: S | F` is `all a, b: S | a != b implies F`.

use super::bounds::DeclaredBound;
use super::names::NameBinding;
use super::term::{Term, TermShape, reported, term};
use super::{Type, TypeChecker};
use crate::syntax::ast::{self, Binder};
use crate::{BinaryOp, Decl, Diagnostic, ExprId, ExprKind, Kind, Quantifier, Sort, Span, limits};

/// A variable that has been brought into scope.
pub struct Variable {
    pub decl: Decl,
    pub ty: Type,
    /// The conditions that its declaration adds: `disj`, and the multiplicities of a variable that is a set.
    pub guards: Vec<ExprId>,
}

impl TypeChecker<'_> {
    pub(super) fn binder_body(&mut self, binder: Binder, body: &ast::Expr) -> ExprId {
        if binder != Binder::Sum {
            return self.formula(body);
        }
        let summand = self.operand(body);
        if self.may_have_fraction(&summand.ty) {
            self.lower_as(summand, Kind::Decimal)
        } else {
            self.lower_integer(summand)
        }
    }

    pub(super) fn binder(
        &mut self,
        binder: Binder,
        decls: &[ast::Decl],
        span: Span,
        body: impl FnOnce(&mut Self) -> ExprId,
    ) -> Term {
        let outer = self.context.locals.len();
        let mut variables = Vec::new();
        for decl in decls {
            if decl.is_defined {
                self.bind_defined(decl);
                continue;
            }
            let bound = self.declared_bound(&decl.bound);
            if !bound.is_one_atom() && !matches!(binder, Binder::Quantifier(_)) {
                let error =
                    Diagnostic::error("a variable of a comprehension or a `sum` must be one atom of a set");
                self.errors.push(
                    error.at(decl.bound.span, format!("this is {}", bound.plain.ty.describe(self.spec))),
                );
            }
            variables.extend(self.bind_variables(decl, &bound));
        }
        let body = body(self);
        self.leave_scope(outer, binder != Binder::Comprehension);
        let guards = variables.iter().flat_map(|variable| &variable.guards).copied().collect();
        let body = self.guarded(binder, guards, body);
        let decls: Vec<Decl> = variables.iter().map(|variable| variable.decl).collect();
        match binder {
            Binder::Quantifier(quantifier) => {
                self.formula_term(ExprKind::Quantified { quantifier, decls, body }, span)
            }
            Binder::Sum if self.spec[body].sort == Sort::Int => {
                self.integer_term(ExprKind::Sum { decls, body }, span)
            }
            Binder::Sum => {
                let sum = self.written(ExprKind::Sum { decls, body }, Sort::Relation(1), span);
                term(TermShape::Lowered(sum), Type::set(Kind::Decimal), span)
            }
            Binder::Comprehension => {
                self.comprehension(&variables, ExprKind::Comprehension { decls, body }, span)
            }
        }
    }

    fn comprehension(&mut self, variables: &[Variable], kind: ExprKind, span: Span) -> Term {
        if variables.len() > limits::ARITY {
            self.errors.push(
                Diagnostic::error(format!("a relation is limited to {} columns", limits::ARITY)).at(span, ""),
            );
        }
        let columns = variables.iter().map(|variable| variable.ty.clone());
        match columns.reduce(|all, column| all.binary(self.spec, BinaryOp::Product, &column)) {
            Some(ty) if ty.has_arity(variables.len().min(limits::ARITY)) => {
                term(TermShape::Lowered(self.written(kind, Sort::Relation(variables.len()), span)), ty, span)
            }
            _ => reported(span),
        }
    }

    fn guarded(&mut self, binder: Binder, mut guards: Vec<ExprId>, body: ExprId) -> ExprId {
        let span = self.spec[body].span;
        match binder {
            _ if guards.is_empty() => body,
            Binder::Quantifier(Quantifier::All) => {
                let guard = self.and(guards, span);
                self.logic(ExprKind::Implies(guard, body), span)
            }
            Binder::Sum => {
                let condition = self.and(guards, span);
                let zero = self.spec.add_expr(ExprKind::Number(0.into()), Sort::Int, span);
                let sort = self.spec[body].sort;
                let otherwise = if sort == Sort::Int { zero } else { self.as_relation(zero) };
                self.spec.add_expr(ExprKind::If { condition, then: body, otherwise }, sort, span)
            }
            _ => {
                guards.push(body);
                self.and(guards, span)
            }
        }
    }

    /// In `all a: A, b = e | ...`, `b` is only a name for `e`.
    fn bind_defined(&mut self, decl: &ast::Decl) {
        let value = self.relation(&decl.bound);
        let value = term(TermShape::Lowered(value.expr), value.ty, decl.bound.span);
        decl.names.iter().for_each(|name| self.bind(&name.text, NameBinding::Term(value.clone())));
    }

    pub(super) fn bind_variables(&mut self, decl: &ast::Decl, bound: &DeclaredBound) -> Vec<Variable> {
        if decl.is_var || decl.is_private || decl.disjoint_owners.is_some() {
            let error =
                Diagnostic::error("only a field can be `var` or `private`, or have `disj` after its colon");
            self.errors.push(error.at(decl.span, ""));
        }
        let (ty, higher_order) = (&bound.plain.ty, !bound.is_one_atom());
        let mut variables = Vec::new();
        let mut earlier: Vec<ExprId> = Vec::new();
        for name in &decl.names {
            let var = self.written_var(&name.text, Sort::Relation(ty.arity()), name.span);
            let value = self.var(var, name.span);
            let mut guards =
                if higher_order { self.multiplicities(value, bound, decl.span) } else { Vec::new() };
            if let Some(span) = decl.disjoint_names {
                for &other in &earlier {
                    if !self.may_expand(span) {
                        break;
                    }
                    guards.push(self.apart(other, value, higher_order, span));
                }
                earlier.push(value);
            }
            self.bind(&name.text, NameBinding::Var(var, ty.clone()));
            variables.push(Variable {
                decl: Decl { var, domain: bound.plain.expr, higher_order },
                ty: ty.clone(),
                guards,
            });
        }
        variables
    }

    fn apart(&mut self, a: ExprId, b: ExprId, are_sets: bool, span: Span) -> ExprId {
        if are_sets {
            return self.disjoint(a, b, span);
        }
        let same = self.logic(ExprKind::Equal(a, b), span);
        self.logic(ExprKind::Not(same), span)
    }

    pub(super) fn let_term(
        &mut self,
        name: &ast::Name,
        value: &ast::Expr,
        body: &ast::Expr,
        span: Span,
    ) -> Term {
        let value = self.any(value);
        let var = self.written_var(&name.text, self.spec[value.expr].sort, name.span);
        if self.is_bare_integer(value.expr) {
            self.bare_integers.insert(var);
        }
        let outer = self.context.locals.len();
        self.bind(&name.text, NameBinding::Var(var, value.ty));
        let body = self.operand(body);
        self.leave_scope(outer, true);
        let ty = body.ty.clone();
        if ty.is_faulty() { body } else { term(TermShape::Let { var, value: value.expr, body }, ty, span) }
    }

    fn leave_scope(&mut self, outer: usize, warn_unused: bool) {
        for local in self.context.locals.split_off(outer) {
            if let (NameBinding::Var(var, _), false, true) = (local.binding, local.is_used, warn_unused) {
                self.warn(
                    crate::Lint::UnusedVariable
                        .warning(format!("the variable `{}` is never used", local.name))
                        .at(self.spec[var].span, ""),
                );
            }
        }
    }
}
