//! Types `<`, arithmetic and `sum` where an operand may be a decimal, an instant or a string.
//!
//! An operation on integers alone is lowered as Alloy has it. Any other becomes a [`Builtin`].

use super::term::{Overload, Term, TermShape, invalid, reported, term};
use super::{Type, TypeChecker};
use crate::modules::{DECIMAL, INTEGER, STRING, TIME, UNTYPED, bare, declares};
use crate::syntax::ast::{self, SyntaxNode};
use crate::{
    ArithmeticOp, Builtin, Comparison, Decimal, Diagnostic, ExprId, ExprKind, FuncId, Instant, Kind, Literal,
    Operand, Pattern, Sort, Span,
};

/// The signatures that are built in once their module is opened.
const VALUE_SIGS: [(&str, &str, Kind); 2] =
    [("Decimal", DECIMAL, Kind::Decimal), ("Instant", TIME, Kind::Instant)];

impl TypeChecker<'_> {
    fn is_loaded(&self, library: &str) -> bool {
        self.names.modules.has_library(library)
    }

    pub(super) fn library_of(&self, func: FuncId) -> Option<&'static str> {
        self.names.modules[self.names.signatures[&func].module].library
    }

    /// Resolves the name `Decimal` or `Instant`, if the present module can see the module that declares it.
    pub(super) fn value_sig(&self, name: &str) -> Option<Kind> {
        let (_, library, kind) = VALUE_SIGS.into_iter().find(|(known, ..)| *known == bare(name))?;
        let modules = &self.names.modules;
        let declared = |module| Vec::from_iter((modules[module].library == Some(library)).then_some(kind));
        modules.lookup(self.context.module, name, declared).pop()
    }

    /// Only its values can tell what a set of `univ` holds, once a specification has more than integers.
    fn is_untyped(&self, ty: &Type) -> bool {
        ty.has_set_of(Kind::Univ) && (self.is_loaded(DECIMAL) || self.is_loaded(STRING))
    }

    pub(super) fn may_have_fraction(&self, ty: &Type) -> bool {
        ty.has_set_of(Kind::Decimal) || ty.has_set_of(Kind::Univ) && self.is_loaded(DECIMAL)
    }

    /// Whether taking a value of this type as what was declared would lose a fraction.
    /// A mapping's expressions have no declared types, so there the value is tested when it is known.
    pub(super) fn loses_fraction(&self, ty: &Type, declared: &Type) -> bool {
        let is_narrower = |column: usize| {
            let declared = declared.column(self.spec, column);
            ty.column(self.spec, column).has_set_of(Kind::Decimal)
                && (declared.has_set_of(Kind::Int) || declared.has_set_of(Kind::SeqInt))
        };
        self.foreign.is_none() && (0..declared.arity()).any(is_narrower)
    }

    /// The parser reads `0.25` as a join of two integers, which in Alloy is always an error.
    pub(super) fn decimal_literal(
        &mut self,
        left: &ast::Expr,
        right: &ast::Expr,
        span: Span,
    ) -> Option<Term> {
        let (SyntaxNode::Number(_), SyntaxNode::Number(_)) = (&*left.node, &*right.node) else { return None };
        let number = Decimal::parse(&self.spec.sources.text(span).replace('_', ""))?;
        if !self.is_loaded(DECIMAL) {
            let error = Diagnostic::error("Alloy has no fractions").at(span, "");
            return Some(invalid(error.help("for exact decimal numbers, add `open embee/decimal`"), span));
        }
        let expr = self.written(ExprKind::Literal(Literal::Decimal(number)), Sort::Relation(1), span);
        Some(term(TermShape::Lowered(expr), Type::set(Kind::Decimal), span))
    }

    /// Types `<`, `<=`, `>` or `>=`.
    pub(super) fn inequality(&mut self, op: Comparison, left: Term, right: Term, span: Span) -> Term {
        let sides = [&left.ty, &right.ty];
        let is_ordered = |kind: Kind| {
            sides.iter().any(|ty| ty.has_set_of(kind)) && !sides.iter().all(|ty| ty.fits_integer(self.spec))
        };
        let wanted = if sides.iter().all(|ty| self.is_untyped(ty)) {
            Some(Kind::Univ)
        } else if is_ordered(Kind::Instant) {
            Some(Kind::Instant)
        } else {
            (is_ordered(Kind::String) && self.is_loaded(STRING)).then_some(Kind::String)
        };
        if let Some(kind) = wanted {
            let is_untyped = sides.iter().any(|ty| self.is_untyped(ty));
            let args = [left, right].map(|side| {
                let value = self.lower_as(side, kind);
                if is_untyped { self.cast_by(Builtin::Comparable, value) } else { value }
            });
            return self.builtin_term(Builtin::Order(op), args.into(), span);
        }
        if sides.iter().any(|ty| self.may_have_fraction(ty)) {
            let args = [left, right].map(|side| self.lower_as(side, Kind::Decimal));
            return self.builtin_term(Builtin::Compare(op), args.into(), span);
        }
        let kind = ExprKind::Compare(op, self.lower_integer(left), self.lower_integer(right));
        self.formula_term(kind, span)
    }

    pub(super) fn arithmetic(&mut self, op: ArithmeticOp, left: Term, right: Term, span: Span) -> Term {
        let builtin = match op {
            ArithmeticOp::Add => Some(Builtin::Plus),
            ArithmeticOp::Subtract => Some(Builtin::Minus),
            ArithmeticOp::Multiply => Some(Builtin::Multiply),
            _ => None,
        };
        if let Some(builtin) = builtin
            && (self.may_have_fraction(&left.ty) || self.may_have_fraction(&right.ty))
        {
            let args = [left, right].map(|side| self.lower_as(side, Kind::Decimal));
            return self.builtin_term(builtin, args.into(), span);
        }
        let kind = ExprKind::Arithmetic(op, self.lower_integer(left), self.lower_integer(right));
        self.integer_term(kind, span)
    }

    /// Lowers a set that must be able to hold a value of this kind.
    pub(super) fn lower_as(&mut self, mut term: Term, kind: Kind) -> ExprId {
        let wanted = Type::set(kind);
        let fits = term.ty.has_arity(1) && (!term.ty.has_tuples() || term.ty.intersects(self.spec, &wanted));
        if !fits && !term.ty.is_faulty() {
            let what = match kind {
                Kind::Decimal => "a number",
                Kind::Instant => "an instant",
                Kind::String => "a string",
                _ => "a set",
            };
            term = self.mismatch(what, &term);
        }
        let value = self.lower_relation(&term, &wanted).expr;
        if kind == Kind::Decimal { self.converted(value, &term.ty, &wanted) } else { value }
    }

    /// Wraps the operand in an implicit conversion.
    pub(super) fn cast_by(&mut self, builtin: Builtin, operand: ExprId) -> ExprId {
        let operand = self.as_relation(operand);
        self.spec.add_expr(
            ExprKind::Builtin(builtin, vec![operand]),
            Sort::Relation(1),
            self.spec[operand].span,
        )
    }

    pub(super) fn builtin_term(&mut self, builtin: Builtin, args: Vec<ExprId>, span: Span) -> Term {
        let (sort, ty) = match builtin.result() {
            Some(kind) => (Sort::Relation(1), Type::set(kind)),
            None => (Sort::Formula, Type::formula()),
        };
        term(TermShape::Lowered(self.written(ExprKind::Builtin(builtin, args), sort, span)), ty, span)
    }

    /// `builtin/name[args]`, which only the embedded modules can write.
    pub(super) fn builtin_call(&mut self, name: &str, args: &[ast::Expr], span: Span) -> Option<Term> {
        self.names.modules[self.context.module].library?;
        let builtin = Builtin::named(name.strip_prefix("builtin/")?)?;
        if args.len() != builtin.operands().len() {
            return Some(reported(span));
        }
        let args = args.iter().map(|arg| self.relation(arg).expr).collect();
        Some(self.builtin_term(builtin, args, span))
    }

    /// An operand, converted if its type is not the one that the parameter takes.
    pub(super) fn converted(&mut self, arg: ExprId, ty: &Type, param: &Type) -> ExprId {
        if param.has_set_of(Kind::Int) && self.may_have_fraction(ty) {
            self.cast_by(Builtin::Whole, arg)
        } else if param.has_set_of(Kind::Decimal) && ty.has_tuples() && !self.may_have_fraction(ty) {
            // This tells the planner that it is an integer, so that a comparison can bound a variable.
            let integer = self.as_integer(arg);
            self.as_relation(integer)
        } else if param.has_set_of(Kind::Instant) && self.is_untyped(ty) {
            self.cast_by(Builtin::Instant, arg)
        } else {
            arg
        }
    }

    /// Reads the literal that `instant` or `matches` is given, so that a mistake in it is found at once.
    pub(super) fn read_literal_operand(&mut self, call: ExprId) {
        let ExprKind::Builtin(builtin, args) = &self.spec[call].kind else { return };
        let Some((&last, Some(Operand::Single))) = args.last().map(|last| (last, builtin.operands().last()))
        else {
            return;
        };
        let (ExprKind::Text(text), span) = (&self.spec[last].kind, self.spec[last].span) else { return };
        match builtin {
            Builtin::Instant => match Instant::parse(text) {
                Some(instant) => {
                    self.spec.exprs[call.index()].kind = ExprKind::Literal(Literal::Instant(instant))
                }
                None => {
                    self.errors.push(Diagnostic::error("this is not a time in ISO 8601").at(span, "").help(
                        "write it as \"2026-03-01T12:30:00Z\", or as \"2026-03-01\" for a date with no zone",
                    ))
                }
            },
            Builtin::Matches => {
                if let Err(cause) = Pattern::new(text) {
                    self.errors.push(
                        Diagnostic::error("this is not a regular expression").at(span, cause.to_string()),
                    );
                }
            }
            _ => {}
        }
    }

    /// Several embedded modules have a `plus` or a `max`. Of those that fit the arguments, keeps the one
    /// for integers if no argument can hold anything else, and otherwise the most general.
    pub(super) fn drop_namesakes(&self, candidates: &mut Vec<Overload>) {
        let rank = |candidate: &Overload| {
            let TermShape::Call(func, args) = &candidate.term.shape else { return None };
            let order = if args.iter().any(|arg| self.is_untyped(&arg.ty)) {
                [UNTYPED, DECIMAL, TIME, STRING, INTEGER]
            } else if args.iter().any(|arg| self.may_have_fraction(&arg.ty)) {
                [DECIMAL, INTEGER, TIME, STRING, UNTYPED]
            } else {
                [INTEGER, DECIMAL, TIME, STRING, UNTYPED]
            };
            let position = order.iter().position(|&library| self.library_of(*func) == Some(library))?;
            Some((args.len(), position))
        };
        let ranks: Vec<_> = candidates.iter().filter_map(rank).collect();
        candidates.retain(|candidate| {
            rank(candidate).is_none_or(|own| !ranks.iter().any(|other| other.0 == own.0 && other.1 < own.1))
        });
    }

    /// What to do about a value of this type where an integer was wanted.
    pub(super) fn advice_for_integer(&self, ty: &Type) -> Option<&'static str> {
        if ty.has_set_of(Kind::Decimal) {
            Some("a decimal may have a fraction; to divide one, write `quot[a, b, places]`")
        } else if ty.has_set_of(Kind::Instant) {
            Some(
                "`elapsed[from, to]` gives the seconds between two instants, and `shift[t, seconds]` moves one",
            )
        } else if ty.has_set_of(Kind::String) && !self.is_loaded(STRING) {
            Some(
                "`open embee/string` orders strings; for numbers or times that are written as text, declare \
                 the field as `Decimal` (`open embee/decimal`) or `Instant` (`open embee/time`)",
            )
        } else {
            None
        }
    }
}

/// The module to open for a name that nothing declares.
pub fn module_of(name: &str) -> Option<&'static str> {
    match name {
        "Decimal" => Some(DECIMAL),
        "Instant" => Some(TIME),
        _ => [DECIMAL, TIME, STRING].into_iter().find(|module| declares(module, name)),
    }
}
