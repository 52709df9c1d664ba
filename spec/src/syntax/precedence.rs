//! Arranges a flat run of operators and operands into a tree, by Alloy's precedence.

use std::iter::Peekable;

use super::Parsed;
use super::ast::{Binder, Decl, Expr, Infix, Name, Prefix, SyntaxNode};
use crate::{ArithmeticOp, BinaryOp, Diagnostic, Span, limits, with_stack};

/// A longer union is built as a balanced tree, so that a table of any size stays shallow.
const LONGEST_CHAIN: usize = 16;

pub enum PrecedenceItem {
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
pub enum Precedence {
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

struct OperatorRun {
    items: Peekable<std::vec::IntoIter<(PrecedenceItem, Span)>>,
    depth: u32,
}

/// The grammar guarantees that operands and infix operators alternate.
pub fn arrange(items: Vec<(PrecedenceItem, Span)>) -> Parsed<Expr> {
    let mut run = OperatorRun { items: items.into_iter().peekable(), depth: 0 };
    let expr = run.expr(Precedence::Sequence)?;
    match run.items.next() {
        None => Ok(expr),
        Some((_, span)) => Err(Diagnostic::error("this `else` has no `implies` or `=>` before it")
            .at(span, "")
            .help("write `condition implies a else b`, with parentheses around `a` if it is a quantifier or has `or`")),
    }
}

pub fn checked(node: SyntaxNode, span: Span) -> Parsed<Expr> {
    let expr = Expr::new(node, span);
    if expr.depth > limits::OPERATOR_DEPTH { Err(too_deep(span)) } else { Ok(expr) }
}

fn too_deep(span: Span) -> Diagnostic {
    let limit = limits::OPERATOR_DEPTH;
    Diagnostic::error(format!("this expression is more than {limit} operators deep, which is the limit"))
        .at(Span { end: span.start, ..span }, "")
}

/// An operator's own level, and the loosest level of its right operand.
fn levels(op: Infix) -> (Precedence, Precedence) {
    match op {
        Infix::Then => (Precedence::Sequence, Precedence::Sequence),
        Infix::Or => (Precedence::Or, Precedence::Iff),
        Infix::Iff => (Precedence::Iff, Precedence::Implies),
        Infix::Implies => (Precedence::Implies, Precedence::Implies),
        Infix::And => (Precedence::And, Precedence::Until),
        Infix::Temporal(_) => (Precedence::Until, Precedence::Not),
        Infix::In | Infix::Equal | Infix::Compare(_) => (Precedence::Compare, Precedence::Shift),
        Infix::Arithmetic(ArithmeticOp::Add | ArithmeticOp::Subtract)
        | Infix::Additive(..)
        | Infix::Relational(BinaryOp::Union | BinaryOp::Difference) => {
            (Precedence::Union, Precedence::Multiply)
        }
        Infix::Arithmetic(ArithmeticOp::Multiply | ArithmeticOp::Divide | ArithmeticOp::Remainder) => {
            (Precedence::Multiply, Precedence::Override)
        }
        Infix::Arithmetic(_) => (Precedence::Shift, Precedence::Union),
        Infix::Relational(BinaryOp::Override) => (Precedence::Override, Precedence::Intersection),
        Infix::Relational(BinaryOp::Intersection) => (Precedence::Intersection, Precedence::Arrow),
        Infix::Arrow(..) | Infix::Relational(BinaryOp::Product) => (Precedence::Arrow, Precedence::Arrow),
        Infix::Relational(BinaryOp::DomainRestriction) => (Precedence::Domain, Precedence::Range),
        Infix::Relational(BinaryOp::RangeRestriction) => (Precedence::Range, Precedence::Join),
        Infix::Relational(BinaryOp::Join) => (Precedence::Join, Precedence::Prime),
    }
}

fn operand_level(op: Prefix) -> Precedence {
    match op {
        Prefix::Not | Prefix::After | Prefix::Temporal(_) => Precedence::Not,
        Prefix::Test(_) | Prefix::Set | Prefix::Seq => Precedence::Shift,
        Prefix::Count | Prefix::Sum => Precedence::Override,
        Prefix::Relational(_) => Precedence::Prime,
    }
}

impl PrecedenceItem {
    fn continues(&self, loosest: Precedence) -> bool {
        match self {
            Self::Infix { op, .. } => levels(*op).0 >= loosest,
            Self::Arguments(_) | Self::Cast => Precedence::Join >= loosest,
            Self::Prime => Precedence::Prime >= loosest,
            _ => false,
        }
    }
}

impl OperatorRun {
    fn expr(&mut self, loosest: Precedence) -> Parsed<Expr> {
        let (first, span) = self.items.next().expect("an operand follows every operator");
        self.depth += 1;
        if self.depth > limits::OPERATOR_DEPTH {
            return Err(too_deep(span));
        }
        let mut left = with_stack(|| self.operand(first, span))?;
        while let Some((item, span)) = self.items.next_if(|(item, _)| item.continues(loosest)) {
            let whole = left.outer.to(span);
            left = match item {
                PrecedenceItem::Infix { op, negated } => with_stack(|| self.infix(left, op, negated, span))?,
                PrecedenceItem::Arguments(args) => checked(SyntaxNode::Apply { target: left, args }, whole)?,
                PrecedenceItem::Cast => checked(SyntaxNode::Prefix(Prefix::Sum, left), whole)?,
                _ => checked(SyntaxNode::Prime(left), whole)?,
            };
        }
        self.depth -= 1;
        Ok(left)
    }

    fn operand(&mut self, item: PrecedenceItem, span: Span) -> Parsed<Expr> {
        match item {
            PrecedenceItem::Operand(expr) => Ok(expr),
            PrecedenceItem::Prefix(op) => {
                let operand = self.expr(operand_level(op))?;
                let whole = span.to(operand.outer);
                checked(SyntaxNode::Prefix(op, operand), whole)
            }
            PrecedenceItem::Head { head, bar } => {
                let body = self.expr(if bar { Precedence::Or } else { Precedence::Operand })?;
                let whole = span.to(body.outer);
                match head {
                    Head::Bind(binder, decls) => checked(SyntaxNode::Bind { binder, decls, body }, whole),
                    Head::Let(bindings) => bindings.into_iter().try_rfold(body, |body, (name, value)| {
                        checked(SyntaxNode::Let { name, value, body }, whole)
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
        if op == Infix::Implies
            && self.items.next_if(|(item, _)| matches!(item, PrecedenceItem::Else)).is_some()
        {
            let otherwise = self.expr(Precedence::Implies)?;
            let whole = left.outer.to(otherwise.outer);
            return checked(SyntaxNode::If { condition: left, then: right, otherwise }, whole);
        }
        let plain = binary(op, op_span, left, right)?;
        let whole = plain.span;
        if negated { checked(SyntaxNode::Negated(plain), whole) } else { Ok(plain) }
    }

    /// Reads the rest of a run of one associative operator. Each operand comes with the operator before it.
    fn chain(&mut self, op: Infix, mut operands: Vec<(Span, Expr)>) -> Parsed<Expr> {
        let same = |(item, _): &(PrecedenceItem, Span)| matches!(item, PrecedenceItem::Infix { op: next, .. } if *next == op);
        while let Some((_, op_span)) = self.items.next_if(same) {
            operands.push((op_span, self.expr(levels(op).1)?));
        }
        let whole = operands[0].1.outer.to(operands[operands.len() - 1].1.outer);
        let exprs = |operands: Vec<(Span, Expr)>| operands.into_iter().map(|(_, expr)| expr).collect();
        match op {
            Infix::And => checked(SyntaxNode::And(exprs(operands)), whole),
            Infix::Or => checked(SyntaxNode::Or(exprs(operands)), whole),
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
    checked(SyntaxNode::Infix { op, op_span, left, right }, whole)
}
