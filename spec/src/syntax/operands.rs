//! Reads the items of a flat expression: its operands, and what each operator's spelling means.

use num_bigint::BigInt;

use super::ast::{Binder, Decl, Expr, Infix, Name, Prefix, SyntaxNode};
use super::precedence::{self, Head, PrecedenceItem};
use super::tokens::without_gaps;
use super::{Pair, Parsed, Rule, TreeReader, has, optional, parts, required};
use crate::{
    ArithmeticOp, BinaryOp, Comparison, Diagnostic, Multiplicity, Quantifier, Span, TemporalOp,
    TemporalPairOp, UnaryOp, limits,
};

impl TreeReader<'_> {
    /// Reads an `expr` or a `bound`.
    pub(super) fn expr(&mut self, pair: Pair) -> Parsed<Expr> {
        let mut items = Vec::new();
        let mut opener = Span::default();
        for part in pair.into_inner() {
            match (part.as_rule(), items.last_mut()) {
                (Rule::within_depth, _) => {}
                (Rule::lparen, _) => opener = self.span(&part),
                (Rule::rparen, Some((PrecedenceItem::Operand(inner), span))) => {
                    *span = opener.to(self.span(&part));
                    inner.outer = *span;
                }
                _ => {
                    let span = self.span(&part);
                    items.push((self.item(part, span)?, span));
                }
            }
        }
        precedence::arrange(items)
    }

    fn item(&mut self, pair: Pair, span: Span) -> Parsed<PrecedenceItem> {
        Ok(match pair.as_rule() {
            Rule::prefix | Rule::multiplicity => {
                let op = prefix(pair.as_str());
                if op == Prefix::Seq {
                    self.first_seq.get_or_insert(span);
                }
                PrecedenceItem::Prefix(op)
            }
            Rule::quantified => {
                let binder = binder(required(&pair, Rule::quantifier).as_str());
                PrecedenceItem::Head {
                    head: Head::Bind(binder, self.decls(&pair)?),
                    bar: has(&pair, Rule::bar),
                }
            }
            Rule::let_head => {
                let bindings = parts(&pair, Rule::binding).map(|binding| {
                    Ok((
                        self.declared(&required(&binding, Rule::name))?,
                        self.expr(required(&binding, Rule::expr))?,
                    ))
                });
                PrecedenceItem::Head {
                    head: Head::Let(bindings.collect::<Parsed<_>>()?),
                    bar: has(&pair, Rule::bar),
                }
            }
            Rule::arguments => PrecedenceItem::Arguments(self.exprs(&pair)?),
            Rule::prime => PrecedenceItem::Prime,
            Rule::cast => PrecedenceItem::Cast,
            Rule::operator if pair.as_str() == "else" => PrecedenceItem::Else,
            Rule::operator => PrecedenceItem::Infix {
                op: infix(&without_gaps(pair.as_str()), self.is_2003),
                negated: false,
            },
            Rule::comparison => {
                let op = infix(required(&pair, Rule::comparator).as_str(), self.is_2003);
                PrecedenceItem::Infix { op, negated: has(&pair, Rule::negation) }
            }
            Rule::arrow => PrecedenceItem::Infix { op: arrow(&pair), negated: false },
            Rule::expr => PrecedenceItem::Operand(self.expr(pair)?),
            Rule::block => PrecedenceItem::Operand(self.block(&pair)?),
            _ => PrecedenceItem::Operand(precedence::checked(self.primary(&pair, span)?, span)?),
        })
    }

    fn primary(&mut self, pair: &Pair, span: Span) -> Parsed<SyntaxNode> {
        Ok(match pair.as_rule() {
            Rule::number => SyntaxNode::Number(self.number(pair)?),
            Rule::negative => SyntaxNode::Number(-self.number(&required(pair, Rule::number))?),
            Rule::string => SyntaxNode::Text(self.string(pair)?),
            Rule::verbatim => SyntaxNode::Verbatim(self.name(&required(pair, Rule::name)).text),
            Rule::comprehension => {
                let decls = self.decls(pair)?;
                let body = match (optional(pair, Rule::expr), optional(pair, Rule::block)) {
                    (Some(body), _) => self.expr(body)?,
                    (_, Some(block)) => self.block(&block)?,
                    _ => Expr::new(SyntaxNode::And(Vec::new()), span),
                };
                SyntaxNode::Bind { binder: Binder::Comprehension, decls, body }
            }
            _ => SyntaxNode::Name(self.name(pair).text),
        })
    }

    fn exprs(&mut self, pair: &Pair) -> Parsed<Vec<Expr>> {
        parts(pair, Rule::expr).map(|part| self.expr(part)).collect()
    }

    /// Braces around one expression only group it, so it need not be a formula.
    pub(super) fn block(&mut self, pair: &Pair) -> Parsed<Expr> {
        let outer = self.span(pair);
        match <[Expr; 1]>::try_from(self.exprs(pair)?) {
            Ok([only]) => Ok(Expr { outer, ..only }),
            Err(all) => precedence::checked(SyntaxNode::And(all), outer),
        }
    }

    pub(super) fn decls(&mut self, pair: &Pair) -> Parsed<Vec<Decl>> {
        parts(pair, Rule::decl).map(|decl| self.decl(&decl)).collect()
    }

    fn decl(&mut self, pair: &Pair) -> Parsed<Decl> {
        let names = required(pair, Rule::names);
        let disj = |before: bool| {
            let mut marks = parts(pair, Rule::disj);
            marks
                .find(|mark| (mark.as_span().start() < names.as_span().start()) == before)
                .map(|mark| self.span(&mark))
        };
        let (disjoint_names, disjoint_owners) = (disj(true), disj(false));
        let is_defined = has(pair, Rule::equals);
        Ok(Decl {
            names: self.declared_names(&names)?,
            bound: self.expr(required(pair, if is_defined { Rule::expr } else { Rule::bound }))?,
            is_defined,
            is_var: has(pair, Rule::variable),
            is_private: has(pair, Rule::private),
            disjoint_names,
            disjoint_owners,
            span: self.span(pair),
        })
    }

    pub(super) fn declared_names(&self, names: &Pair) -> Parsed<Vec<Name>> {
        parts(names, Rule::name).map(|name| self.declared(&name)).collect()
    }

    pub(super) fn declared(&self, pair: &Pair) -> Parsed<Name> {
        let mut name = self.name(pair);
        if let Some(own) = name.text.strip_prefix("this/") {
            name.text = own.to_owned();
        }
        match name.text.chars().find(|c| matches!(c, '/' | '$' | '#' | '`')) {
            Some(mark) => {
                Err(Diagnostic::error(format!("a declared name cannot contain `{mark}`")).at(name.span, ""))
            }
            None => Ok(name),
        }
    }

    pub(super) fn number(&self, pair: &Pair) -> Parsed<BigInt> {
        let text = pair.as_str().replace('_', "");
        let (digits, radix) = match text.split_at_checked(2) {
            Some(("0x", digits)) => (digits, 16),
            Some(("0b", digits)) => (digits, 2),
            _ => (text.as_str(), 10),
        };
        let refuse = |message: String| Diagnostic::error(message).at(self.span(pair), "");
        if digits.len() > limits::LITERAL_DIGITS {
            return Err(refuse(format!(
                "this number has more than {} digits, which is the limit",
                limits::LITERAL_DIGITS
            )));
        }
        BigInt::parse_bytes(digits.as_bytes(), radix)
            .ok_or_else(|| refuse("this number has no digits".into()))
    }

    pub(super) fn string(&self, pair: &Pair) -> Parsed<String> {
        let quoted = pair.as_str();
        let mut chars = quoted[1..quoted.len() - 1].chars();
        let mut text = String::new();
        while let Some(c) = chars.next() {
            text.push(match (c == '\\').then(|| chars.next()).flatten() {
                None => c,
                Some('n') => '\n',
                Some(escaped @ ('\\' | '"')) => escaped,
                Some(other) => {
                    return Err(Diagnostic::error(format!("unknown escape `\\{}`", other.escape_debug()))
                        .at(self.span(pair), "")
                        .help(r#"a string may contain `\\`, `\"` and `\n`"#));
                }
            });
        }
        Ok(text)
    }
}

pub fn multiplicity(word: &str) -> Option<Multiplicity> {
    match word {
        "no" => Some(Multiplicity::No),
        "some" => Some(Multiplicity::Some),
        "lone" => Some(Multiplicity::Lone),
        "one" => Some(Multiplicity::One),
        _ => None,
    }
}

fn arrow(pair: &Pair) -> Infix {
    let mut ends = [None, None];
    let mut side = 0;
    for part in pair.clone().into_inner() {
        match part.as_rule() {
            Rule::arrow_head => side = 1,
            _ => ends[side] = multiplicity(part.as_str()),
        }
    }
    Infix::Arrow(ends[0], ends[1])
}

fn binder(word: &str) -> Binder {
    match word {
        "all" => Binder::Quantifier(Quantifier::All),
        "no" => Binder::Quantifier(Quantifier::No),
        "some" => Binder::Quantifier(Quantifier::Some),
        "lone" => Binder::Quantifier(Quantifier::Lone),
        "one" => Binder::Quantifier(Quantifier::One),
        _ => Binder::Sum,
    }
}

fn prefix(text: &str) -> Prefix {
    match text {
        "!" | "not" => Prefix::Not,
        "#" => Prefix::Count,
        "~" => Prefix::Relational(UnaryOp::Transpose),
        "^" => Prefix::Relational(UnaryOp::Closure),
        "*" => Prefix::Relational(UnaryOp::ReflexiveClosure),
        "set" => Prefix::Set,
        "seq" => Prefix::Seq,
        "after" => Prefix::After,
        "always" => Prefix::Temporal(TemporalOp::Always),
        "eventually" => Prefix::Temporal(TemporalOp::Eventually),
        "before" => Prefix::Temporal(TemporalOp::Before),
        "historically" => Prefix::Temporal(TemporalOp::Historically),
        "once" => Prefix::Temporal(TemporalOp::Once),
        _ => multiplicity(text).map_or(Prefix::Sum, Prefix::Test),
    }
}

fn infix(text: &str, is_2003: bool) -> Infix {
    match text {
        "+" if is_2003 => Infix::Additive(BinaryOp::Union, ArithmeticOp::Add),
        "-" if is_2003 => Infix::Additive(BinaryOp::Difference, ArithmeticOp::Subtract),
        "." | "::" => Infix::Relational(BinaryOp::Join),
        "+" => Infix::Relational(BinaryOp::Union),
        "-" => Infix::Relational(BinaryOp::Difference),
        "&" => Infix::Relational(BinaryOp::Intersection),
        "++" => Infix::Relational(BinaryOp::Override),
        "<:" => Infix::Relational(BinaryOp::DomainRestriction),
        ":>" => Infix::Relational(BinaryOp::RangeRestriction),
        "&&" | "and" => Infix::And,
        "||" | "or" => Infix::Or,
        "=>" | "implies" => Infix::Implies,
        "<=>" | "iff" => Infix::Iff,
        ";" => Infix::Then,
        "until" => Infix::Temporal(TemporalPairOp::Until),
        "releases" => Infix::Temporal(TemporalPairOp::Releases),
        "since" => Infix::Temporal(TemporalPairOp::Since),
        "triggered" => Infix::Temporal(TemporalPairOp::Triggered),
        "in" => Infix::In,
        "=" => Infix::Equal,
        "<" => Infix::Compare(Comparison::Less),
        "=<" | "<=" => Infix::Compare(Comparison::LessOrEqual),
        ">" => Infix::Compare(Comparison::Greater),
        ">=" => Infix::Compare(Comparison::GreaterOrEqual),
        "<<" => Infix::Arithmetic(ArithmeticOp::ShiftLeft),
        ">>" => Infix::Arithmetic(ArithmeticOp::ShiftRight),
        ">>>" => Infix::Arithmetic(ArithmeticOp::ShiftRightLogical),
        "fun/add" => Infix::Arithmetic(ArithmeticOp::Add),
        "fun/sub" => Infix::Arithmetic(ArithmeticOp::Subtract),
        "fun/mul" => Infix::Arithmetic(ArithmeticOp::Multiply),
        "fun/div" => Infix::Arithmetic(ArithmeticOp::Divide),
        "fun/rem" => Infix::Arithmetic(ArithmeticOp::Remainder),
        _ => unreachable!("the grammar has no operator `{text}`"),
    }
}
