//! Arranges a flat run of operators and operands into a tree, by Alloy's precedence.

use std::iter::Peekable;

use super::Parsed;
use super::ast::{Binder, Decl, Expr, Infix, Name, Node, Prefix};
use crate::{ArithmeticOp, BinaryOp, Diagnostic, Span, limits, with_stack};

/// A longer union is built as a balanced tree, so that a table of any size stays shallow.
const LONGEST_CHAIN: usize = 16;

pub enum Item {
    Operand(Expr),
    Prefix(Prefix),
    /// Without a bar, the body is the block that follows.
    Head {
        head: Head,
        bar: bool,
    },
    Infix {
        op: Infix,
        negated: bool,
    },
    Else,
    Arguments(Vec<Expr>),
    Prime,
    /// `.sum` or `.int`.
    Cast,
}

pub enum Head {
    Bind(Binder, Vec<Decl>),
    Let(Vec<(Name, Expr)>),
}

/// How tightly an operator binds, from the loosest.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Level {
    Sequence,
    Or,
    Iff,
    Implies,
    And,
    Until,
    Not,
    Compare,
    Shift,
    Union,
    Multiply,
    Override,
    Intersection,
    Arrow,
    Domain,
    Range,
    Join,
    Prime,
    Operand,
}

struct Run {
    items: Peekable<std::vec::IntoIter<(Item, Span)>>,
    depth: u32,
}

/// The grammar guarantees that operands and infix operators alternate.
pub fn arrange(items: Vec<(Item, Span)>) -> Parsed<Expr> {
    let mut run = Run { items: items.into_iter().peekable(), depth: 0 };
    let expr = run.expr(Level::Sequence)?;
    match run.items.next() {
        None => Ok(expr),
        Some((_, span)) => Err(Diagnostic::error("this `else` has no `implies` or `=>` before it")
            .at(span, "")
            .help("write `condition implies a else b`, with parentheses around `a` if it is a quantifier or has `or`")),
    }
}

pub fn checked(node: Node, span: Span) -> Parsed<Expr> {
    let expr = Expr::new(node, span);
    if expr.depth > limits::OPERATOR_DEPTH { Err(too_deep(span)) } else { Ok(expr) }
}

fn too_deep(span: Span) -> Diagnostic {
    let limit = limits::OPERATOR_DEPTH;
    Diagnostic::error(format!("this expression is more than {limit} operators deep, which is the limit"))
        .at(Span { end: span.start, ..span }, "")
}

/// An operator's own level, and the loosest level of its right operand.
fn levels(op: Infix) -> (Level, Level) {
    match op {
        Infix::Then => (Level::Sequence, Level::Sequence),
        Infix::Or => (Level::Or, Level::Iff),
        Infix::Iff => (Level::Iff, Level::Implies),
        Infix::Implies => (Level::Implies, Level::Implies),
        Infix::And => (Level::And, Level::Until),
        Infix::Temporal(_) => (Level::Until, Level::Not),
        Infix::In | Infix::Equal | Infix::Compare(_) => (Level::Compare, Level::Shift),
        Infix::Arithmetic(ArithmeticOp::Add | ArithmeticOp::Subtract)
        | Infix::Additive(..)
        | Infix::Relational(BinaryOp::Union | BinaryOp::Difference) => (Level::Union, Level::Multiply),
        Infix::Arithmetic(ArithmeticOp::Multiply | ArithmeticOp::Divide | ArithmeticOp::Remainder) => {
            (Level::Multiply, Level::Override)
        }
        Infix::Arithmetic(_) => (Level::Shift, Level::Union),
        Infix::Relational(BinaryOp::Override) => (Level::Override, Level::Intersection),
        Infix::Relational(BinaryOp::Intersection) => (Level::Intersection, Level::Arrow),
        Infix::Arrow(..) | Infix::Relational(BinaryOp::Product) => (Level::Arrow, Level::Arrow),
        Infix::Relational(BinaryOp::DomainRestriction) => (Level::Domain, Level::Range),
        Infix::Relational(BinaryOp::RangeRestriction) => (Level::Range, Level::Join),
        Infix::Relational(BinaryOp::Join) => (Level::Join, Level::Prime),
    }
}

fn operand_level(op: Prefix) -> Level {
    match op {
        Prefix::Not | Prefix::After | Prefix::Temporal(_) => Level::Not,
        Prefix::Test(_) | Prefix::Set | Prefix::Seq => Level::Shift,
        Prefix::Count | Prefix::Sum => Level::Override,
        Prefix::Relational(_) => Level::Prime,
    }
}

impl Item {
    fn continues(&self, loosest: Level) -> bool {
        match self {
            Self::Infix { op, .. } => levels(*op).0 >= loosest,
            Self::Arguments(_) | Self::Cast => Level::Join >= loosest,
            Self::Prime => Level::Prime >= loosest,
            _ => false,
        }
    }
}

impl Run {
    fn expr(&mut self, loosest: Level) -> Parsed<Expr> {
        let (first, span) = self.items.next().expect("an operand follows every operator");
        self.depth += 1;
        if self.depth > limits::OPERATOR_DEPTH {
            return Err(too_deep(span));
        }
        let mut left = with_stack(|| self.operand(first, span))?;
        while let Some((item, span)) = self.items.next_if(|(item, _)| item.continues(loosest)) {
            let whole = left.outer.to(span);
            left = match item {
                Item::Infix { op, negated } => with_stack(|| self.infix(left, op, negated, span))?,
                Item::Arguments(args) => checked(Node::Apply { target: left, args }, whole)?,
                Item::Cast => checked(Node::Prefix(Prefix::Sum, left), whole)?,
                _ => checked(Node::Prime(left), whole)?,
            };
        }
        self.depth -= 1;
        Ok(left)
    }

    fn operand(&mut self, item: Item, span: Span) -> Parsed<Expr> {
        match item {
            Item::Operand(expr) => Ok(expr),
            Item::Prefix(op) => {
                let operand = self.expr(operand_level(op))?;
                let whole = span.to(operand.outer);
                checked(Node::Prefix(op, operand), whole)
            }
            Item::Head { head, bar } => {
                let body = self.expr(if bar { Level::Or } else { Level::Operand })?;
                let whole = span.to(body.outer);
                match head {
                    Head::Bind(binder, decls) => checked(Node::Bind { binder, decls, body }, whole),
                    Head::Let(bindings) => bindings.into_iter().try_rfold(body, |body, (name, value)| {
                        checked(Node::Let { name, value, body }, whole)
                    }),
                }
            }
            _ => unreachable!("an operand starts with a prefix or a primary"),
        }
    }

    fn infix(&mut self, left: Expr, op: Infix, negated: bool, op_span: Span) -> Parsed<Expr> {
        let right = self.expr(levels(op).1)?;
        if matches!(op, Infix::And | Infix::Or | Infix::Relational(BinaryOp::Union)) {
            return self.chain(op, vec![(op_span, left), (op_span, right)]);
        }
        if op == Infix::Implies && self.items.next_if(|(item, _)| matches!(item, Item::Else)).is_some() {
            let otherwise = self.expr(Level::Implies)?;
            let whole = left.outer.to(otherwise.outer);
            return checked(Node::If { condition: left, then: right, otherwise }, whole);
        }
        let plain = binary(op, op_span, left, right)?;
        let whole = plain.span;
        if negated { checked(Node::Negated(plain), whole) } else { Ok(plain) }
    }

    /// Reads the rest of a run of one associative operator. Each operand comes with the operator before it.
    fn chain(&mut self, op: Infix, mut operands: Vec<(Span, Expr)>) -> Parsed<Expr> {
        let same = |(item, _): &(Item, Span)| matches!(item, Item::Infix { op: next, .. } if *next == op);
        while let Some((_, op_span)) = self.items.next_if(same) {
            operands.push((op_span, self.expr(levels(op).1)?));
        }
        let whole = operands[0].1.outer.to(operands[operands.len() - 1].1.outer);
        let exprs = |operands: Vec<(Span, Expr)>| operands.into_iter().map(|(_, expr)| expr).collect();
        match op {
            Infix::And => checked(Node::And(exprs(operands)), whole),
            Infix::Or => checked(Node::Or(exprs(operands)), whole),
            _ => balanced(op, operands),
        }
    }
}

fn balanced(op: Infix, mut operands: Vec<(Span, Expr)>) -> Parsed<Expr> {
    if operands.len() == 1 {
        return Ok(operands.remove(0).1);
    }
    let count = operands.len();
    let right = operands.split_off(if count > LONGEST_CHAIN { count / 2 } else { count - 1 });
    binary(op, right[0].0, balanced(op, operands)?, balanced(op, right)?)
}

fn binary(op: Infix, op_span: Span, left: Expr, right: Expr) -> Parsed<Expr> {
    let whole = left.outer.to(right.outer);
    checked(Node::Infix { op, op_span, left, right }, whole)
}
