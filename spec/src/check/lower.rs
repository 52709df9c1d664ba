//! The downward pass, which emits IR. It hands each operand the part of its type that matters.

use super::term::{Term, TermShape};
use super::{Type, TypeChecker, Typed, relevance};
use crate::modules::{DECIMAL, INTEGER, STRING, TIME};
use crate::syntax::ast;
use crate::{BinaryOp, Diagnostic, ExprId, ExprKind, FuncId, Kind, Sort, Span, with_stack};

impl TypeChecker<'_> {
    /// Lowers an expression of any sort. Text that could be a formula or a relation is taken as a formula.
    pub fn any_expr(&mut self, expr: &ast::Expr) -> ExprId {
        self.any(expr).expr
    }

    pub(super) fn any(&mut self, expr: &ast::Expr) -> Typed {
        let term = self.operand(expr);
        let wanted = if term.ty.is_formula { &Type::formula() } else { &term.ty };
        self.lower(&term, wanted)
    }

    pub(super) fn formula(&mut self, expr: &ast::Expr) -> ExprId {
        let mut term = self.operand(expr);
        if !term.ty.is_formula && !term.ty.is_faulty() {
            term = self.mismatch("a formula", &term);
        }
        self.lower(&term, &Type::formula()).expr
    }

    pub(super) fn relation(&mut self, expr: &ast::Expr) -> Typed {
        let term = self.relation_term(expr);
        self.lower_relation(&term, &term.ty.relations())
    }

    pub(super) fn relation_within(&mut self, expr: &ast::Expr, wanted: &Type) -> Typed {
        let term = self.relation_term(expr);
        let term = self.expect_arity(term, wanted.arity());
        self.lower_relation(&term, wanted)
    }

    pub(super) fn lower_integer(&mut self, mut term: Term) -> ExprId {
        let wanted = Type::set(Kind::Int);
        if !term.ty.is_faulty() && !term.ty.fits_integer(self.spec) || self.loses_fraction(&term.ty, &wanted)
        {
            term = self.mismatch("an integer", &term);
        }
        let value = self.lower(&term, &wanted).expr;
        let value = self.converted(value, &term.ty, &wanted);
        self.as_integer(value)
    }

    pub(super) fn lower_relation(&mut self, term: &Term, wanted: &Type) -> Typed {
        let Typed { expr, ty } = self.lower(term, wanted);
        Typed { expr: self.as_relation(expr), ty }
    }

    pub(super) fn lower(&mut self, term: &Term, wanted: &Type) -> Typed {
        if let Some(expr) = term.lowered.get() {
            return Typed { expr, ty: term.ty.clone() };
        }
        // Only a macro's argument or a trial lowers an open term more than once.
        let is_repeated = self.trial_depth > 0 || term.is_open && self.expansion_steps > 0;
        if term.ty.is_faulty() || is_repeated && !self.may_expand(term.span) {
            return self.faulty(term.span);
        }
        let result = with_stack(|| self.lower_shape(term, wanted));
        if !term.is_open && self.trial_depth == 0 && !result.ty.is_faulty() {
            term.lowered.set(Some(result.expr));
        }
        result
    }

    fn lower_shape(&mut self, term: &Term, wanted: &Type) -> Typed {
        let span = term.span;
        match &term.shape {
            TermShape::Lowered(expr) => Typed { expr: *expr, ty: term.ty.clone() },
            TermShape::Choice { name, name_span, candidates } => {
                self.lower_choice(name, *name_span, candidates, wanted)
            }
            TermShape::Unary(op, operand) => {
                let wanted = if term.is_open {
                    &relevance::unary(self.spec, *op, &operand.ty, wanted)
                } else {
                    wanted
                };
                let operand = self.lower_relation(operand, wanted);
                let ty = if term.is_open { operand.ty.unary(self.spec, *op) } else { term.ty.clone() };
                Typed { expr: self.written(ExprKind::Unary(*op, operand.expr), Sort::Relation(2), span), ty }
            }
            TermShape::Binary { op, left, right, is_whole } => {
                let result = self.lower_binary(term, *op, left, right, wanted);
                self.spec.exprs[result.expr.index()].synthetic = !is_whole;
                result
            }
            TermShape::Next(operand) => self.wrap(operand, wanted, span, ExprKind::Next),
            &TermShape::Let { var, value, ref body } => {
                self.wrap(body, wanted, span, |body| ExprKind::Let { var, value, body })
            }
            TermShape::If { condition, then, otherwise } => {
                self.lower_conditional(*condition, then, otherwise, wanted, span)
            }
            TermShape::Call(func, args) => self.lower_call(*func, args, span),
            TermShape::Counted(..) | TermShape::Arrow { .. } => {
                let error = Diagnostic::error("a multiplicity cannot stand here")
                    .at(span, "")
                    .help("it belongs in a declaration, or on the right of `in`");
                self.errors.push(error);
                self.faulty(span)
            }
            TermShape::PartialCall(..)
            | TermShape::PartialMacro { .. }
            | TermShape::Meta(_)
            | TermShape::Invalid(_)
            | TermShape::Reported => self.faulty(span),
        }
    }

    /// Lowers the operand, and wraps it in a node of the same sort and type.
    fn wrap(
        &mut self,
        operand: &Term,
        wanted: &Type,
        span: Span,
        kind: impl FnOnce(ExprId) -> ExprKind,
    ) -> Typed {
        let Typed { expr, ty } = self.lower(operand, wanted);
        Typed { expr: self.written(kind(expr), self.spec[expr].sort, span), ty }
    }

    fn lower_binary(
        &mut self,
        whole: &Term,
        op: BinaryOp,
        left: &Term,
        right: &Term,
        wanted: &Type,
    ) -> Typed {
        let (of_left, of_right) = if whole.is_open {
            relevance::binary(self.spec, op, &left.ty, &right.ty, wanted)
        } else {
            Default::default()
        };
        let (a, b) = (self.lower_relation(left, &of_left), self.lower_relation(right, &of_right));
        if a.ty.is_faulty() || b.ty.is_faulty() {
            return self.faulty(whole.span);
        }
        let ty = if whole.is_open { a.ty.binary(self.spec, op, &b.ty) } else { whole.ty.clone() };
        if ty.is_faulty() {
            return self.no_common_reading(whole.span);
        }
        if !ty.has_tuples() && a.ty.has_tuples() && b.ty.has_tuples() {
            let what = if op == BinaryOp::Join { "join" } else { "expression" };
            let (a, b) = (a.ty.describe(self.spec), b.ty.describe(self.spec));
            self.warn(
                crate::Lint::AlwaysEmpty
                    .warning(format!("this {what} is always empty"))
                    .at(whole.span, format!("{a} does not meet {b}")),
            );
        }
        Typed { expr: self.relational(op, a.expr, b.expr, whole.span), ty }
    }

    fn no_common_reading(&mut self, span: Span) -> Typed {
        let error =
            Diagnostic::error("the overloaded names here have no readings that fit together").at(span, "");
        self.errors.push(error.help("say which field is meant, as in `(Sig <: field)`"));
        self.faulty(span)
    }

    fn lower_conditional(
        &mut self,
        condition: ExprId,
        then: &Term,
        otherwise: &Term,
        wanted: &Type,
        span: Span,
    ) -> Typed {
        let [a, b] = [(then, otherwise), (otherwise, then)].map(|(branch, other)| {
            let mut fitting = relevance::narrowed(self.spec, &branch.ty.with_arities_of(&other.ty), wanted);
            fitting.is_formula = wanted.is_formula;
            self.lower(branch, &fitting)
        });
        if a.ty.is_faulty() || b.ty.is_faulty() {
            return self.faulty(span);
        }
        let (then, otherwise) = if self.spec[a.expr].sort == self.spec[b.expr].sort {
            (a.expr, b.expr)
        } else if self.is_bare_integer(a.expr)
            && self.spec[b.expr].sort == Sort::Relation(1)
            && !self.may_have_fraction(&b.ty)
        {
            (a.expr, self.as_integer(b.expr))
        } else {
            (self.as_relation(a.expr), self.as_relation(b.expr))
        };
        let sort = self.spec[then].sort;
        if sort != self.spec[otherwise].sort {
            return self.no_common_reading(span);
        }
        let expr = self.written(ExprKind::If { condition, then, otherwise }, sort, span);
        Typed { expr, ty: a.ty.merged(self.spec, &b.ty) }
    }

    /// Whether Alloy types it as an integer. Literals, casts and calls it types as sets of one integer instead.
    /// A conditional follows its first branch, so after a bare integer the other branch is summed.
    pub(super) fn is_bare_integer(&self, mut expr: ExprId) -> bool {
        while !self.boxed_integers.contains(&expr) {
            match self.spec[expr].kind {
                ExprKind::If { then: inner, .. } | ExprKind::Let { body: inner, .. } => expr = inner,
                ExprKind::Var(var) => return self.bare_integers.contains(&var),
                ExprKind::Count(_) | ExprKind::Arithmetic(..) => return true,
                ExprKind::Sum { .. } => return self.spec[expr].sort == Sort::Int,
                _ => break,
            }
        }
        false
    }

    fn lower_call(&mut self, func: FuncId, args: &[Term], span: Span) -> Typed {
        let params = self.names.signatures[&func].params.clone();
        let args: Vec<Typed> =
            args.iter().zip(&params).map(|(arg, param)| self.lower_relation(arg, param)).collect();
        if args.iter().any(|arg| arg.ty.is_faulty()) {
            return self.faulty(span);
        }
        if args.iter().zip(&params).any(|(arg, param)| !arg.ty.shares_arity(param)) {
            return self.no_common_reading(span);
        }
        let ty = self.result_type(func, &args.iter().map(|arg| &arg.ty).collect::<Vec<_>>());
        if self.is_inlined(func) {
            let args: Vec<ExprId> = args
                .iter()
                .zip(&params)
                .map(|(arg, param)| self.converted(arg.expr, &arg.ty, param))
                .collect();
            let body = self.spec[func].body;
            let expr = self.inline(self.uncast(body).unwrap_or(body), func, &args, span);
            self.read_literal_operand(expr);
            self.boxed_integers.insert(expr);
            return Typed { expr: self.mark_written(expr), ty };
        }
        let args = args.into_iter().map(|arg| arg.expr).collect();
        let sort = if ty.is_formula { Sort::Formula } else { Sort::Relation(ty.arity()) };
        Typed { expr: self.written(ExprKind::Call { func, args }, sort, span), ty }
    }

    /// Whether it belongs to `util/integer` or an `embee/` module, whose bodies call nothing.
    pub(super) fn is_primitive(&self, func: FuncId) -> bool {
        matches!(self.library_of(func), Some(INTEGER | DECIMAL | TIME | STRING))
    }

    /// A primitive function without a comprehension is inlined, so that engines see arithmetic and not calls.
    fn is_inlined(&self, func: FuncId) -> bool {
        let binds = |&node: &ExprId| matches!(self.spec[node].kind, ExprKind::Comprehension { .. });
        self.is_primitive(func) && !self.spec.reachable([self.spec[func].body]).iter().any(binds)
    }

    fn inline(&mut self, expr: ExprId, func: FuncId, args: &[ExprId], span: Span) -> ExprId {
        match self.spec[expr].kind.clone() {
            ExprKind::Var(var) => {
                let position = self.spec[func].params.iter().position(|param| param.decl.var == var);
                args[position.expect("a body without binders has only its parameters")]
            }
            ExprKind::SumOfSet(set) => {
                let set = self.inline(set, func, args, span);
                self.as_integer(set)
            }
            kind => {
                let kind = kind.map_children(|child| self.inline(child, func, args, span));
                self.spec.add_expr(kind, self.spec[expr].sort, span)
            }
        }
    }
}
