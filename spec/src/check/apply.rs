//! Joins, which are also how functions and macros get their arguments: `a.f[b]` is `b.(a.f)`.

use super::names::NameBinding;
use super::term::{Overload, Term, TermShape, invalid, reported, term, weighted};
use super::{Context, Type, TypeChecker};
use crate::modules::ModuleId;
use crate::syntax::ast::{self, SyntaxNode};
use crate::{
    BinaryOp, Builtin, Constant, Diagnostic, ExprId, ExprKind, ForeignName, FuncId, Kind, Lint, Sort, Span,
    limits, with_stack,
};

/// The place of a join in the source.
#[derive(Clone, Copy)]
pub struct JoinSite {
    pub span: Span,
    /// The dot or the brackets, which an error underlines.
    pub operator: Span,
    /// False for the inner join of `r[a, b]`, whose span also covers the later arguments.
    pub is_whole: bool,
}

impl TypeChecker<'_> {
    pub(super) fn apply(&mut self, target: &ast::Expr, args: &[ast::Expr], span: Span) -> Term {
        if let Some(special) = target.as_name().and_then(|name| self.special_form(name, args, span)) {
            return special;
        }
        if let SyntaxNode::Infix { op: ast::Infix::Relational(BinaryOp::Join), left, right, .. } =
            &*target.node
            && let Some(name @ ("pred/totalOrder" | "disj")) = right.as_name()
            && let Some(special) = self.special_form(name, &[std::slice::from_ref(left), args].concat(), span)
        {
            return special;
        }
        let operator = Span { start: target.outer.end, ..span };
        let mut result = self.infer(target);
        for (index, arg) in args.iter().enumerate() {
            let arg = self.infer(arg);
            result = self.join(arg, result, JoinSite { span, operator, is_whole: index + 1 == args.len() });
        }
        result
    }

    fn special_form(&mut self, name: &str, args: &[ast::Expr], span: Span) -> Option<Term> {
        let wrong_count = |wanted: &str| {
            Some(invalid(Diagnostic::error(format!("`{name}` takes {wanted}")).at(span, ""), span))
        };
        if let Some(call) = self.builtin_call(name, args, span) {
            return Some(call);
        }
        match (name, args) {
            ("int" | "sum", [set]) => Some(self.sum_of_set(set, span)),
            ("int" | "sum", _) => wrong_count("one argument"),
            ("disj", [_, _, ..]) => Some(self.pairwise_disjoint(args, span)),
            ("disj", _) => wrong_count("two or more arguments"),
            ("pred/totalOrder", [elements, first, next]) => {
                let elements = self.relation_within(elements, &Type::any(1));
                let pairs = elements.ty.binary(self.spec, BinaryOp::Product, &elements.ty);
                let first = self.relation_within(first, &elements.ty.merged(self.spec, &Type::empty(1))).expr;
                let next = self.relation_within(next, &pairs.merged(self.spec, &Type::empty(2))).expr;
                Some(self.formula_term(ExprKind::TotalOrder { elements: elements.expr, first, next }, span))
            }
            ("pred/totalOrder", _) => wrong_count("a set, its first element and its successor relation"),
            (_, [arg]) => match &*arg.node {
                SyntaxNode::Text(text) => self.foreign_name(ForeignName { name, argument: Some(text), span }),
                _ => None,
            },
            _ => None,
        }
    }

    fn pairwise_disjoint(&mut self, args: &[ast::Expr], span: Span) -> Term {
        let terms: Vec<Term> = args.iter().map(|arg| self.relation_term(arg)).collect();
        if terms.iter().any(|term| term.ty.is_faulty()) {
            return reported(span);
        }
        let common = terms[1..]
            .iter()
            .fold(terms[0].ty.clone(), |all, term| all.binary(self.spec, BinaryOp::Union, &term.ty));
        if common.is_faulty() {
            return invalid(
                Diagnostic::error("the arguments of `disj` must have one arity").at(span, ""),
                span,
            );
        }
        let sets: Vec<ExprId> = terms.iter().map(|term| self.lower_relation(term, &common).expr).collect();
        let parts =
            self.disjoint_from_earlier(&sets, &vec![span; sets.len()]).into_iter().flatten().collect();
        let formula = self.and(parts, span);
        term(TermShape::Lowered(formula), Type::formula(), span)
    }

    /// For each relation, the formula that it is disjoint from those before it. The first relation has none.
    pub(super) fn disjoint_from_earlier(
        &mut self,
        relations: &[ExprId],
        spans: &[Span],
    ) -> Vec<Option<ExprId>> {
        // The relations so far are kept as unions of 1, 2, 4, ... of them, like the digits of a binary counter.
        // After `a`, `b` and `c` this is `[a + b, c]`. The formulas share those unions, so they stay small.
        let mut earlier: Vec<ExprId> = Vec::new();
        let mut formulas = Vec::new();
        for (index, (&relation, &span)) in relations.iter().zip(spans).enumerate() {
            formulas.push((index > 0).then(|| {
                let all = self.union(&earlier, span);
                self.disjoint(relation, all, span)
            }));
            let merged = earlier.split_off(earlier.len() - index.trailing_ones() as usize);
            let union = merged
                .into_iter()
                .rfold(relation, |later, part| self.relational(BinaryOp::Union, part, later, span));
            earlier.push(union);
        }
        formulas
    }

    pub(super) fn join(&mut self, left: Term, right: Term, site: JoinSite) -> Term {
        if let TermShape::PartialMacro { module, index, args } = &right.shape {
            let args = args.iter().cloned().chain([left]).collect();
            return self.macro_term(*module, *index, args, site.span);
        }
        let left = self.expect_relation(left);
        match &right.shape {
            _ if left.ty.is_faulty() => {
                if matches!(right.shape, TermShape::Invalid(_)) {
                    self.settle(right);
                }
                reported(site.span)
            }
            TermShape::Meta(_) => self.settle(right),
            // `Int[e]` is the old cast, which changes nothing.
            TermShape::Lowered(expr)
                if self.spec[*expr].kind == ExprKind::Constant(Constant::Int)
                    && left.ty.arities().eq([1])
                    && left.ty.fits_integer(self.spec) =>
            {
                left
            }
            TermShape::Choice { name, name_span, candidates } => {
                let extend = |old: &Overload| Overload {
                    term: self.join_one(&left, &old.term, site),
                    meaning: old.meaning,
                };
                let candidates = candidates.iter().map(extend).collect();
                self.choice(name.clone(), *name_span, candidates, site.span)
            }
            _ => self.join_one(&left, &right, site),
        }
    }

    fn join_one(&mut self, left: &Term, right: &Term, site: JoinSite) -> Term {
        match &right.shape {
            TermShape::PartialCall(func, args) if args.len() < self.spec[*func].params.len() => {
                let penalty = args.iter().fold(right.weight, |rest, arg| rest.saturating_sub(arg.weight));
                self.call(*func, args.iter().chain([left]).cloned().collect(), site.span, penalty)
            }
            _ if right.ty.is_faulty() => right.clone(),
            _ => self.binary(BinaryOp::Join, left, right, site.span, site.operator, site.is_whole),
        }
    }

    pub(super) fn call(&mut self, func: FuncId, args: Vec<Term>, span: Span, penalty: u32) -> Term {
        let signature = &self.names.signatures[&func];
        if signature.result.is_faulty() || signature.params.iter().any(Type::is_faulty) {
            return reported(span);
        }
        if args.len() < signature.params.len() || self.misfit(func, &args).is_some() {
            return weighted(TermShape::PartialCall(func, args), Type::default(), span, penalty);
        }
        let ty = self.result_type(func, &args.iter().map(|arg| &arg.ty).collect::<Vec<_>>());
        weighted(TermShape::Call(func, args), ty, span, penalty)
    }

    /// The position of the first argument that cannot be what its parameter declares.
    pub(super) fn misfit(&self, func: FuncId, args: &[Term]) -> Option<usize> {
        args.iter().zip(&self.names.signatures[&func].params).position(|(arg, param)| {
            !arg.ty.shares_arity(param)
                || arg.ty.has_tuples() && param.has_tuples() && !arg.ty.intersects(self.spec, param)
                || self.loses_fraction(&arg.ty, param)
        })
    }

    pub(super) fn result_type(&self, func: FuncId, args: &[&Type]) -> Type {
        let signature = &self.names.signatures[&func];
        let deduced = signature.dependent_result.and_then(|declared| self.deduce(declared, func, args));
        deduced.filter(|ty| ty.shares_arity(&signature.result)).unwrap_or_else(|| signature.result.clone())
    }

    /// The type of a declared result, with the arguments' types for the parameters.
    fn deduce(&self, expr: ExprId, func: FuncId, args: &[&Type]) -> Option<Type> {
        let operand = |expr: ExprId| with_stack(|| self.deduce(expr, func, args));
        Some(match self.spec[expr].kind {
            ExprKind::Var(var) => {
                let position = self.spec[func].params.iter().position(|param| param.decl.var == var)?;
                args[position].with_arities_of(&self.names.signatures[&func].params[position])
            }
            ExprKind::Sig(sig) => self.kind_type(Kind::Sig(sig)),
            ExprKind::Field(field) => Type::of_field(self.spec, field),
            ExprKind::Constant(constant) => Type::of_constant(constant),
            ExprKind::Unary(op, a) => operand(a)?.unary(self.spec, op),
            ExprKind::Binary(op, a, b) => operand(a)?.binary(self.spec, op, &operand(b)?),
            _ => return None,
        })
    }

    /// Expands a macro once it has all its arguments. Its body sees the module that declares it.
    pub(super) fn macro_term(&mut self, module: ModuleId, index: usize, args: Vec<Term>, span: Span) -> Term {
        let syntax = self.names.modules[module].syntax.clone();
        let declared = &syntax.macros[index];
        if args.len() < declared.params.len() {
            return term(TermShape::PartialMacro { module, index, args }, Type::default(), span);
        }
        if self.macro_depth >= limits::MACRO_DEPTH {
            let message =
                format!("macros expand more than {} deep here, which is the limit", limits::MACRO_DEPTH);
            self.errors.insert(
                0,
                Diagnostic::error(message)
                    .at(span, "")
                    .help("a macro cannot use itself; a `fun` or `pred` can"),
            );
            self.expansion_steps = limits::EXPANSION_STEPS + 1;
            return reported(span);
        }
        let caller = std::mem::replace(&mut self.context, Context { module, ..Context::default() });
        for (param, arg) in declared.params.iter().zip(args) {
            self.bind(&param.text, NameBinding::Term(arg));
        }
        self.macro_depth += 1;
        let earlier_errors = self.errors.len();
        let result = self.infer(&declared.body);
        self.macro_depth -= 1;
        self.context = caller;
        if self.macro_depth == 0 && !self.is_exhausted() {
            for error in &mut self.errors[earlier_errors..] {
                error.labels.push(crate::Label { span, text: "in this use of the macro".into() });
            }
        }
        if declared.params.is_empty() || !matches!(result.shape, TermShape::Arrow { .. }) {
            return result;
        }
        let warning = Lint::IgnoredMultiplicity
            .warning("as in Alloy, the multiplicities in this macro are not enforced")
            .at(span, "")
            .help("write the arrow and its multiplicities here, without the macro");
        self.warn(warning);
        self.without_multiplicities(&result)
    }

    fn without_multiplicities(&self, term: &Term) -> Term {
        let TermShape::Arrow { left, right, .. } = &term.shape else { return term.clone() };
        let [left, right] = [left, right].map(|side| with_stack(|| self.without_multiplicities(side)));
        self.binary(BinaryOp::Product, &left, &right, term.span, term.span, false)
    }

    pub(super) fn sum_of_set(&mut self, set: &ast::Expr, span: Span) -> Term {
        let operand = self.relation_term(set);
        let operand = self.expect_arity(operand, 1);
        if self.may_have_fraction(&operand.ty) {
            let set = self.lower_as(operand, Kind::Decimal);
            return self.builtin_term(Builtin::Sum, vec![set], span);
        }
        let set = self.lower_relation(&operand, &Type::set(Kind::Int)).expr;
        let sum = self.uncast(set).unwrap_or_else(|| self.written(ExprKind::SumOfSet(set), Sort::Int, span));
        self.boxed_integers.insert(sum);
        term(TermShape::Lowered(sum), Type::set(Kind::Int), span)
    }
}
