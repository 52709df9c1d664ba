//! Expressions of the IR as Alloy text, with only the parentheses that precedence needs.

use std::fmt::Debug;

use crate::syntax::Precedence;
use crate::{
    ArithmeticOp, BinaryOp, Builtin, Comparison, Constant, Decl, ExprId, ExprKind, TypedSpec, UnaryOp,
    with_stack,
};

type Shown = (String, Precedence);

/// The operators of these enums are spelled as their variants are.
fn keyword(variant: impl Debug) -> String {
    format!("{variant:?}").to_lowercase()
}

impl TypedSpec {
    /// The expression as Alloy text on one line, also where lowering made it.
    pub fn display(&self, expr: ExprId) -> String {
        self.show(expr, Precedence::Sequence)
    }

    fn show(&self, expr: ExprId, loosest: Precedence) -> String {
        let (text, level) = with_stack(|| self.shown(expr));
        if level < loosest { format!("({text})") } else { text }
    }

    fn shown(&self, expr: ExprId) -> Shown {
        let atom = |text: &str| (text.to_owned(), Precedence::Operand);
        match &self[expr].kind {
            ExprKind::Var(var) => atom(&self[*var].name),
            ExprKind::Sig(sig) => atom(&self[*sig].name),
            ExprKind::Field(field) => atom(&self[*field].name),
            ExprKind::Constant(constant) => atom(constant_name(*constant)),
            ExprKind::Number(number) => atom(&number.to_string()),
            ExprKind::Literal(literal) => atom(&literal.to_string()),
            ExprKind::Builtin(Builtin::Whole | Builtin::Comparable, args) => self.shown(args[0]),
            ExprKind::Builtin(builtin, args) if builtin.comparison().is_none() => {
                self.call(builtin.name(), args)
            }
            ExprKind::Text(text) => {
                atom(&format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n")))
            }
            ExprKind::Singleton(inner) | ExprKind::SumOfSet(inner) if self[expr].synthetic => {
                self.shown(*inner)
            }
            ExprKind::Singleton(inner) => self.call("Int", &[*inner]),
            ExprKind::SumOfSet(inner) => self.call("int", &[*inner]),
            ExprKind::Count(inner) => {
                (format!("#{}", self.show(*inner, Precedence::Override)), Precedence::Multiply)
            }
            ExprKind::Call { func, args } => self.call(&self[*func].name, args),
            ExprKind::Unary(op, inner) => {
                let mark = match op {
                    UnaryOp::Transpose => '~',
                    UnaryOp::Closure => '^',
                    UnaryOp::ReflexiveClosure => '*',
                };
                // `*r'` is read as `(*r)'`, which is something else where a signature is `var`.
                let would_change = *op == UnaryOp::ReflexiveClosure
                    && matches!(self[*inner].kind, ExprKind::Next(_))
                    && self.sigs.iter().any(|sig| sig.is_var);
                let operand = self.show(*inner, Precedence::Prime);
                (
                    if would_change { format!("{mark}({operand})") } else { format!("{mark}{operand}") },
                    Precedence::Prime,
                )
            }
            ExprKind::Binary(op, a, b) => self.relational(*op, *a, *b),
            ExprKind::Arithmetic(op, a, b) => self.arithmetic(*op, *a, *b),
            ExprKind::Next(inner) if self[expr].sort == crate::Sort::Formula => self.modal("after", *inner),
            ExprKind::Next(inner) => {
                (format!("{}'", self.show(*inner, Precedence::Operand)), Precedence::Operand)
            }
            ExprKind::If { condition, then, otherwise } => {
                let [condition, then] = [condition, then].map(|part| self.show(*part, Precedence::And));
                (
                    format!("{condition} => {then} else {}", self.show(*otherwise, Precedence::Implies)),
                    Precedence::Implies,
                )
            }
            ExprKind::Let { var, value, body } => {
                let value = self.show(*value, Precedence::Or);
                (format!("let {} = {value} | {}", self[*var].name, self.display(*body)), Precedence::Sequence)
            }
            ExprKind::Comprehension { decls, body } => atom(&format!("{{ {} }}", self.bound(decls, *body))),
            ExprKind::Sum { decls, body } => {
                (format!("sum {}", self.bound(decls, *body)), Precedence::Sequence)
            }
            formula => self.formula(formula),
        }
    }

    fn formula(&self, kind: &ExprKind) -> Shown {
        if let Some(comparison) = self.comparison(kind, false) {
            return comparison;
        }
        match kind {
            ExprKind::And(parts) if !parts.is_empty() => {
                self.list(parts, " and ", Precedence::And, Precedence::And)
            }
            ExprKind::Or(parts) if !parts.is_empty() => {
                self.list(parts, " or ", Precedence::Or, Precedence::Or)
            }
            ExprKind::Bool(true) | ExprKind::And(_) => ("{}".into(), Precedence::Operand),
            ExprKind::Bool(false) | ExprKind::Or(_) => ("not {}".into(), Precedence::Not),
            ExprKind::Not(inner) => {
                self.comparison(&self[*inner].kind, true).unwrap_or_else(|| self.modal("not", *inner))
            }
            ExprKind::Implies(a, b) => {
                self.list(&[*a, *b], " implies ", Precedence::Implies, Precedence::And)
            }
            ExprKind::Iff(a, b) => self.list(&[*a, *b], " iff ", Precedence::Iff, Precedence::Implies),
            ExprKind::Test(count, inner) => {
                (format!("{} {}", keyword(count), self.show(*inner, Precedence::Shift)), Precedence::Compare)
            }
            ExprKind::Temporal(op, inner) => self.modal(&keyword(op), *inner),
            ExprKind::TemporalPair(op, a, b) => {
                self.list(&[*a, *b], &format!(" {} ", keyword(op)), Precedence::Until, Precedence::Not)
            }
            ExprKind::TotalOrder { elements, first, next } => {
                self.call("pred/totalOrder", &[*elements, *first, *next])
            }
            ExprKind::Quantified { quantifier, decls, body } => {
                (format!("{} {}", keyword(quantifier), self.bound(decls, *body)), Precedence::Sequence)
            }
            _ => unreachable!("every other node is shown as a value"),
        }
    }

    fn comparison(&self, kind: &ExprKind, negated: bool) -> Option<Shown> {
        let symbol = |comparison| match comparison {
            Comparison::Equal => "=",
            Comparison::Less => "<",
            Comparison::LessOrEqual => "=<",
            Comparison::Greater => ">",
            Comparison::GreaterOrEqual => ">=",
        };
        let (operator, a, b) = match *kind {
            ExprKind::In(a, b) => ("in", a, b),
            ExprKind::Equal(a, b) => ("=", a, b),
            ExprKind::Compare(comparison, a, b) => (symbol(comparison), a, b),
            ExprKind::Builtin(builtin, ref args) => (symbol(builtin.comparison()?), args[0], args[1]),
            _ => return None,
        };
        let negation = match (negated, operator) {
            (false, _) => "",
            (true, "in") => "not ",
            (true, _) => "!",
        };
        Some(self.list(&[a, b], &format!(" {negation}{operator} "), Precedence::Compare, Precedence::Shift))
    }

    fn relational(&self, op: BinaryOp, a: ExprId, b: ExprId) -> Shown {
        let (operator, level, right) = match op {
            BinaryOp::Join => (".", Precedence::Join, Precedence::Prime),
            BinaryOp::Product => (" -> ", Precedence::Arrow, Precedence::Arrow),
            BinaryOp::Union => (" + ", Precedence::Union, Precedence::Multiply),
            BinaryOp::Difference => (" - ", Precedence::Union, Precedence::Multiply),
            BinaryOp::Intersection => (" & ", Precedence::Intersection, Precedence::Arrow),
            BinaryOp::Override => (" ++ ", Precedence::Override, Precedence::Intersection),
            BinaryOp::DomainRestriction => (" <: ", Precedence::Domain, Precedence::Range),
            BinaryOp::RangeRestriction => (" :> ", Precedence::Range, Precedence::Join),
        };
        (format!("{}{operator}{}", self.show(a, level), self.show(b, right)), level)
    }

    fn arithmetic(&self, op: ArithmeticOp, a: ExprId, b: ExprId) -> Shown {
        let shift = |operator| self.list(&[a, b], operator, Precedence::Shift, Precedence::Union);
        match op {
            ArithmeticOp::Add => self.call("plus", &[a, b]),
            ArithmeticOp::Subtract => self.call("minus", &[a, b]),
            ArithmeticOp::Multiply => self.call("mul", &[a, b]),
            ArithmeticOp::Divide => self.call("div", &[a, b]),
            ArithmeticOp::Remainder => self.call("rem", &[a, b]),
            ArithmeticOp::ShiftLeft => shift(" << "),
            ArithmeticOp::ShiftRight => shift(" >> "),
            ArithmeticOp::ShiftRightLogical => shift(" >>> "),
        }
    }

    fn modal(&self, word: &str, operand: ExprId) -> Shown {
        (format!("{word} {}", self.show(operand, Precedence::Not)), Precedence::Not)
    }

    fn list(&self, parts: &[ExprId], separator: &str, level: Precedence, loosest_part: Precedence) -> Shown {
        (parts.iter().map(|&part| self.show(part, loosest_part)).collect::<Vec<_>>().join(separator), level)
    }

    fn call(&self, name: &str, args: &[ExprId]) -> Shown {
        if args.is_empty() {
            return (name.to_owned(), Precedence::Operand);
        }
        (
            format!("{name}[{}]", self.list(args, ", ", Precedence::Join, Precedence::Sequence).0),
            Precedence::Join,
        )
    }

    fn bound(&self, decls: &[Decl], body: ExprId) -> String {
        let decl = |decl: &Decl| {
            let set = if decl.higher_order { "set " } else { "" };
            format!("{}: {set}{}", self[decl.var].name, self.show(decl.domain, Precedence::Shift))
        };
        format!("{} | {}", decls.iter().map(decl).collect::<Vec<_>>().join(", "), self.display(body))
    }
}

fn constant_name(constant: Constant) -> &'static str {
    match constant {
        Constant::None => "none",
        Constant::Univ => "univ",
        Constant::Iden => "iden",
        Constant::Int => "Int",
        Constant::SeqInt => "seq/Int",
        Constant::String => "String",
        Constant::Decimal => "Decimal",
        Constant::Instant => "Instant",
        Constant::IntNext => "integer/next",
        Constant::IntMin => "integer/min",
        Constant::IntMax => "integer/max",
    }
}
