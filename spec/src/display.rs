//! Expressions of the IR as Alloy text, with only the parentheses that precedence needs.

use std::fmt::Debug;

use crate::syntax::Level;
use crate::{
    ArithmeticOp, BinaryOp, Builtin, Comparison, Constant, Decl, ExprId, ExprKind, Spec, UnaryOp, with_stack,
};

type Shown = (String, Level);

/// The operators of these enums are spelled as their variants are.
fn keyword(variant: impl Debug) -> String {
    format!("{variant:?}").to_lowercase()
}

impl Spec {
    /// The expression as Alloy text on one line, also where lowering made it.
    pub fn display(&self, expr: ExprId) -> String {
        self.show(expr, Level::Sequence)
    }

    fn show(&self, expr: ExprId, loosest: Level) -> String {
        let (text, level) = with_stack(|| self.shown(expr));
        if level < loosest { format!("({text})") } else { text }
    }

    fn shown(&self, expr: ExprId) -> Shown {
        let atom = |text: &str| (text.to_owned(), Level::Operand);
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
            ExprKind::Count(inner) => (format!("#{}", self.show(*inner, Level::Override)), Level::Multiply),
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
                let operand = self.show(*inner, Level::Prime);
                (
                    if would_change { format!("{mark}({operand})") } else { format!("{mark}{operand}") },
                    Level::Prime,
                )
            }
            ExprKind::Binary(op, a, b) => self.relational(*op, *a, *b),
            ExprKind::Arithmetic(op, a, b) => self.arithmetic(*op, *a, *b),
            ExprKind::Next(inner) if self[expr].sort == crate::Sort::Formula => self.modal("after", *inner),
            ExprKind::Next(inner) => (format!("{}'", self.show(*inner, Level::Operand)), Level::Operand),
            ExprKind::If { condition, then, otherwise } => {
                let [condition, then] = [condition, then].map(|part| self.show(*part, Level::And));
                (
                    format!("{condition} => {then} else {}", self.show(*otherwise, Level::Implies)),
                    Level::Implies,
                )
            }
            ExprKind::Let { var, value, body } => {
                let value = self.show(*value, Level::Or);
                (format!("let {} = {value} | {}", self[*var].name, self.display(*body)), Level::Sequence)
            }
            ExprKind::Comprehension { decls, body } => atom(&format!("{{ {} }}", self.bound(decls, *body))),
            ExprKind::Sum { decls, body } => (format!("sum {}", self.bound(decls, *body)), Level::Sequence),
            formula => self.formula(formula),
        }
    }

    fn formula(&self, kind: &ExprKind) -> Shown {
        if let Some(comparison) = self.comparison(kind, false) {
            return comparison;
        }
        match kind {
            ExprKind::And(parts) if !parts.is_empty() => self.list(parts, " and ", Level::And, Level::And),
            ExprKind::Or(parts) if !parts.is_empty() => self.list(parts, " or ", Level::Or, Level::Or),
            ExprKind::Bool(true) | ExprKind::And(_) => ("{}".into(), Level::Operand),
            ExprKind::Bool(false) | ExprKind::Or(_) => ("not {}".into(), Level::Not),
            ExprKind::Not(inner) => {
                self.comparison(&self[*inner].kind, true).unwrap_or_else(|| self.modal("not", *inner))
            }
            ExprKind::Implies(a, b) => self.list(&[*a, *b], " implies ", Level::Implies, Level::And),
            ExprKind::Iff(a, b) => self.list(&[*a, *b], " iff ", Level::Iff, Level::Implies),
            ExprKind::Test(count, inner) => {
                (format!("{} {}", keyword(count), self.show(*inner, Level::Shift)), Level::Compare)
            }
            ExprKind::Temporal(op, inner) => self.modal(&keyword(op), *inner),
            ExprKind::TemporalPair(op, a, b) => {
                self.list(&[*a, *b], &format!(" {} ", keyword(op)), Level::Until, Level::Not)
            }
            ExprKind::TotalOrder { elements, first, next } => {
                self.call("pred/totalOrder", &[*elements, *first, *next])
            }
            ExprKind::Quantified { quantifier, decls, body } => {
                (format!("{} {}", keyword(quantifier), self.bound(decls, *body)), Level::Sequence)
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
        Some(self.list(&[a, b], &format!(" {negation}{operator} "), Level::Compare, Level::Shift))
    }

    fn relational(&self, op: BinaryOp, a: ExprId, b: ExprId) -> Shown {
        let (operator, level, right) = match op {
            BinaryOp::Join => (".", Level::Join, Level::Prime),
            BinaryOp::Product => (" -> ", Level::Arrow, Level::Arrow),
            BinaryOp::Union => (" + ", Level::Union, Level::Multiply),
            BinaryOp::Difference => (" - ", Level::Union, Level::Multiply),
            BinaryOp::Intersection => (" & ", Level::Intersection, Level::Arrow),
            BinaryOp::Override => (" ++ ", Level::Override, Level::Intersection),
            BinaryOp::DomainRestriction => (" <: ", Level::Domain, Level::Range),
            BinaryOp::RangeRestriction => (" :> ", Level::Range, Level::Join),
        };
        (format!("{}{operator}{}", self.show(a, level), self.show(b, right)), level)
    }

    fn arithmetic(&self, op: ArithmeticOp, a: ExprId, b: ExprId) -> Shown {
        let shift = |operator| self.list(&[a, b], operator, Level::Shift, Level::Union);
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
        (format!("{word} {}", self.show(operand, Level::Not)), Level::Not)
    }

    fn list(&self, parts: &[ExprId], separator: &str, level: Level, loosest_part: Level) -> Shown {
        (parts.iter().map(|&part| self.show(part, loosest_part)).collect::<Vec<_>>().join(separator), level)
    }

    fn call(&self, name: &str, args: &[ExprId]) -> Shown {
        if args.is_empty() {
            return (name.to_owned(), Level::Operand);
        }
        (format!("{name}[{}]", self.list(args, ", ", Level::Join, Level::Sequence).0), Level::Join)
    }

    fn bound(&self, decls: &[Decl], body: ExprId) -> String {
        let decl = |decl: &Decl| {
            let set = if decl.higher_order { "set " } else { "" };
            format!("{}: {set}{}", self[decl.var].name, self.show(decl.domain, Level::Shift))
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
