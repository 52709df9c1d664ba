//! Builds nodes, simplifying as it goes.
//!
//! In what these functions give, a negation stands only before an atom or a quantifier, and a quantifier
//! covers only the conjuncts that its variables link. For example, `∃x y. p(x) ∧ q(y, z) ∧ r(z)` becomes
//! `r(z) ∧ (∃x. p(x)) ∧ (∃y. q(y, z))`.
//!
//! Invariant: each function gives a node that is equivalent to the one that its name describes, in every
//! state.

use embee_spec::{ArithmeticOp, Operand};
use embee_state::Value;

use super::{Class, Fold, Node, Op, Var, Vars};
use crate::store::{TableId, Time};

pub fn truth(holds: bool) -> Node {
    Node::new(if holds { Op::And } else { Op::Or }, Vec::new())
}

pub fn empty() -> Node {
    Value::EMPTY.into()
}

pub fn number(number: u32) -> Node {
    Value::index(number).into()
}

pub fn nodes(vars: &[Var]) -> Vec<Node> {
    vars.iter().map(|&var| var.into()).collect()
}

pub fn and(operands: impl IntoIterator<Item = Node>) -> Node {
    let all = connective(Op::And, operands);
    let conjuncts = all.conjuncts();
    let is_refuted = |branch: &Node| branch.op == Op::Not && conjuncts.contains(&branch.args[0]);
    if !conjuncts.iter().flat_map(Node::disjuncts).any(is_refuted) {
        return all;
    }
    let pruned = |conjunct: &Node| or(conjunct.disjuncts().iter().filter(|it| !is_refuted(it)).cloned());
    connective(Op::And, conjuncts.iter().map(pruned))
}

pub fn or(operands: impl IntoIterator<Item = Node>) -> Node {
    connective(Op::Or, operands)
}

fn connective(op: Op, operands: impl IntoIterator<Item = Node>) -> Node {
    let mut args: Vec<Node> = Vec::new();
    for operand in operands {
        for arg in if operand.op == op { &operand.args[..] } else { std::slice::from_ref(&operand) } {
            if arg.as_truth().is_some() {
                return arg.clone();
            }
            if !args.contains(arg) {
                args.push(arg.clone());
            }
        }
    }
    if args.len() == 1 { args.remove(0) } else { Node::new(op, args) }
}

pub fn not(formula: &Node) -> Node {
    match (&formula.op, &formula.args[..]) {
        (Op::And, args) => or(args.iter().map(not)),
        (Op::Or, args) => and(args.iter().map(not)),
        (Op::Not, [inner]) => inner.clone(),
        (Op::Less { or_equal }, [a, b]) if a.is_total() && b.is_total() => less(b, a, !or_equal),
        _ => Node::new(Op::Not, vec![formula.clone()]),
    }
}

/// The formula `then` where `condition` holds, and `otherwise` elsewhere.
pub fn cases(condition: &Node, then: Node, otherwise: Node) -> Node {
    or([and([condition.clone(), then]), and([not(condition), otherwise])])
}

pub fn exists(vars: &[Var], body: Node) -> Node {
    if body.op == Op::Or {
        return or(body.args.iter().map(|branch| exists(vars, branch.clone())));
    }
    if let Some((var, value)) = body.conjuncts().iter().find_map(|literal| alias(literal, vars)) {
        return exists(vars, substitute(&body, var, value));
    }
    let (inner, outer): (Vec<_>, _) = body.conjuncts().iter().cloned().partition(|it| it.reads_any(vars));
    let quantified =
        components(inner, |var| vars.contains(&var)).into_iter().map(
            |(vars, literals)| match &literals[..] {
                [only] if only.op == Op::Or => exists(&vars, only.clone()),
                _ => Node::new(Op::Exists(vars), vec![and(literals)]),
            },
        );
    and(Vec::into_iter(outer).chain(quantified))
}

/// One of `vars`, if the literal says that it is a constant or another variable.
fn alias<'a>(literal: &'a Node, vars: &[Var]) -> Option<(Var, &'a Node)> {
    let (Op::Is, [a, b]) = (&literal.op, &literal.args[..]) else { return None };
    [(a, b), (b, a)].into_iter().find_map(|(var, value)| {
        let is_plain = value.as_var().is_some() || value.as_value().is_some();
        Some((var.as_var().filter(|var| is_plain && vars.contains(var))?, value))
    })
}

/// Groups the literals that share a variable which `links`, and gives each group with those variables.
pub fn components(literals: Vec<Node>, links: impl Fn(Var) -> bool) -> Vec<(Vars, Vec<Node>)> {
    let mut groups: Vec<(Vars, Vec<Node>)> = Vec::new();
    for literal in literals {
        let mut vars: Vars = literal.free.iter().copied().filter(|&var| links(var)).collect();
        let mut members = Vec::new();
        for (others, earlier) in groups.extract_if(.., |(others, _)| literal.reads_any(others)) {
            vars.extend(others);
            members.extend(earlier);
        }
        vars.sort_unstable();
        vars.dedup();
        members.push(literal);
        groups.push((vars, members));
    }
    groups
}

/// `value` must never be empty, as a variable never is.
pub fn substitute(node: &Node, var: Var, value: &Node) -> Node {
    match node.op {
        _ if !node.reads(var) => node.clone(),
        Op::Var(_) => value.clone(),
        _ => make(&node.op, node.args.iter().map(|arg| substitute(arg, var, value)).collect()),
    }
}

/// The node of this operator, simplified.
pub fn make(op: &Op, mut args: Vec<Node>) -> Node {
    match (op, &args[..]) {
        (Op::And, _) => and(args),
        (Op::Or, _) => or(args),
        (Op::Not, [a]) => not(a),
        (Op::Exists(vars), _) => exists(vars, args.remove(0)),
        (Op::Is, [a, b]) => is(a, b),
        (Op::Same, [a, b]) => same(a, b),
        (Op::In(class), [a]) => is_in(*class, a),
        (Op::AsInt, [a]) => as_int(a),
        (Op::If, [condition, a, b]) => choice(condition, a, b),
        _ => Node::new(op.clone(), args),
    }
}

pub fn row(table: TableId, tuple: Vec<Node>) -> Node {
    Node::new(Op::Row(table, Time::New), tuple)
}

pub fn lookup(table: TableId, key: Vec<Node>) -> Node {
    Node::new(Op::Lookup(table, Time::New), key)
}

pub fn is(a: &Node, b: &Node) -> Node {
    match (&a.op, &b.op) {
        (Op::Value(Value::EMPTY), _) | (_, Op::Value(Value::EMPTY)) => truth(false),
        (Op::Value(a), Op::Value(b)) => truth(a == b),
        (Op::Var(a), Op::Var(b)) if a == b => truth(true),
        (&Op::Lookup(table, time), _) => {
            Node::new(Op::Row(table, time), a.args.iter().chain([b]).cloned().collect())
        }
        (_, Op::Lookup(..)) => is(b, a),
        _ => Node::new(Op::Is, vec![a.clone(), b.clone()]),
    }
}

pub fn same(a: &Node, b: &Node) -> Node {
    let is_plain = |term: &Node| term.as_var().is_some() || term.as_value().is_some();
    let has_lookup = [a, b].iter().any(|term| matches!(term.op, Op::Lookup(..)));
    // Between two computed terms a row would hide the comparison from the rule for extremes.
    if (a.is_total() || b.is_total()) && (is_plain(a) || is_plain(b) || !has_lookup) {
        is(a, b)
    } else {
        Node::new(Op::Same, vec![a.clone(), b.clone()])
    }
}

pub fn less(a: &Node, b: &Node, or_equal: bool) -> Node {
    Node::new(Op::Less { or_equal }, vec![a.clone(), b.clone()])
}

pub fn is_in(class: Class, term: &Node) -> Node {
    match class {
        _ if term.as_value() == Some(Value::EMPTY) => truth(false),
        Class::Any if term.is_total() && !term.is_partial => truth(true),
        Class::Integer | Class::Number if term.is_integer() && !term.is_partial => truth(true),
        _ => Node::new(Op::In(class), vec![term.clone()]),
    }
}

pub fn defined(term: &Node) -> Node {
    is_in(Class::Any, term)
}

pub fn as_int(term: &Node) -> Node {
    match (&term.op, &term.args[..]) {
        _ if term.is_integer() => term.clone(),
        (Op::Value(_), _) => number(0),
        (Op::If, [condition, a, b]) => choice(condition, &as_int(a), &as_int(b)),
        _ => Node::new(Op::AsInt, vec![term.clone()]),
    }
}

/// The term as a built-in function reads a number.
pub fn as_number(term: &Node) -> Node {
    match (&term.op, &term.args[..]) {
        _ if term.is_integer() => term.clone(),
        (Op::Aggregate(Fold::Sum, _), _) => term.clone(),
        (Op::If, [condition, a, b]) => choice(condition, &as_number(a), &as_number(b)),
        _ => Node::new(Op::Operand(Operand::Number), vec![term.clone()]),
    }
}

pub fn arithmetic(op: ArithmeticOp, a: &Node, b: &Node) -> Node {
    Node::new(Op::Arithmetic(op), vec![a.clone(), b.clone()])
}

pub fn choice(condition: &Node, then: &Node, otherwise: &Node) -> Node {
    match condition.as_truth() {
        Some(holds) => if holds { then } else { otherwise }.clone(),
        None => Node::new(Op::If, vec![condition.clone(), then.clone(), otherwise.clone()]),
    }
}

pub fn aggregate(fold: Fold, vars: &[Var], body: Node, value: Node) -> Node {
    if let (Fold::Sum, Op::If, [condition, a, b]) = (fold, &value.op, &value.args[..]) {
        if b.as_small() == Some(0) {
            return aggregate(fold, vars, and([body, condition.clone()]), a.clone());
        } else if a.as_small() == Some(0) {
            return aggregate(fold, vars, and([body, not(condition)]), b.clone());
        }
    }
    if let (Fold::Extreme { .. }, &[var]) = (fold, vars)
        && value.as_var() == Some(var)
        && let Some(terms) = body.disjuncts().iter().map(|it| definition(it, var)).collect::<Option<Vec<_>>>()
        && terms.len() > 1
        && let Some(all) = terms.into_iter().reduce(|a, b| Node::new(Op::Combine(fold), vec![a, b]))
    {
        return all;
    }
    Node::new(Op::Aggregate(fold, vars.into()), vec![body, value])
}

/// The term that the literal sets `var` to, if that is all that it says.
fn definition(literal: &Node, var: Var) -> Option<Node> {
    let (Op::Is, [a, b]) = (&literal.op, &literal.args[..]) else { return None };
    let defines = |&(name, term): &(&Node, &Node)| name.as_var() == Some(var) && !term.reads(var);
    [(a, b), (b, a)].into_iter().find(defines).map(|(_, term)| term.clone())
}

pub fn count(vars: &[Var], body: Node) -> Node {
    aggregate(Fold::Sum, vars, body, number(1))
}
