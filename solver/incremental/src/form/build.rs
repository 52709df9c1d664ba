//! Builds nodes, simplifying as it goes.
//!
//! In what these functions give, a negation stands only before an atom or a quantifier, and a quantifier
//! covers only the conjuncts that its variables link. For example, `∃x y. p(x) ∧ q(y, z) ∧ r(z)` becomes
//! `r(z) ∧ (∃x. p(x)) ∧ (∃y. q(y, z))`.
//!
//! Invariant: each function gives a node that is equivalent to the one that its name describes, in every
//! state.

use embee_spec::{ArithmeticOp, Operand};
use embee_state::StateValue;

use super::{Fold, LiveNode, LiveOp, LiveVar, LiveVars, ValueClass};
use crate::store::{KeptTableId, Time};

pub fn truth(holds: bool) -> LiveNode {
    LiveNode::new(if holds { LiveOp::And } else { LiveOp::Or }, Vec::new())
}

pub fn empty() -> LiveNode {
    StateValue::EMPTY.into()
}

pub fn number(number: u32) -> LiveNode {
    StateValue::index(number).into()
}

pub fn nodes(vars: &[LiveVar]) -> Vec<LiveNode> {
    vars.iter().map(|&var| var.into()).collect()
}

pub fn and(operands: impl IntoIterator<Item = LiveNode>) -> LiveNode {
    let all = connective(LiveOp::And, operands);
    let conjuncts = all.conjuncts();
    let is_refuted = |branch: &LiveNode| branch.op == LiveOp::Not && conjuncts.contains(&branch.args[0]);
    if !conjuncts.iter().flat_map(LiveNode::disjuncts).any(is_refuted) {
        return all;
    }
    let pruned = |conjunct: &LiveNode| or(conjunct.disjuncts().iter().filter(|it| !is_refuted(it)).cloned());
    connective(LiveOp::And, conjuncts.iter().map(pruned))
}

pub fn or(operands: impl IntoIterator<Item = LiveNode>) -> LiveNode {
    connective(LiveOp::Or, operands)
}

fn connective(op: LiveOp, operands: impl IntoIterator<Item = LiveNode>) -> LiveNode {
    let mut args: Vec<LiveNode> = Vec::new();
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
    if args.len() == 1 { args.remove(0) } else { LiveNode::new(op, args) }
}

pub fn not(formula: &LiveNode) -> LiveNode {
    match (&formula.op, &formula.args[..]) {
        (LiveOp::And, args) => or(args.iter().map(not)),
        (LiveOp::Or, args) => and(args.iter().map(not)),
        (LiveOp::Not, [inner]) => inner.clone(),
        (LiveOp::Less { or_equal }, [a, b]) if a.is_total() && b.is_total() => less(b, a, !or_equal),
        _ => LiveNode::new(LiveOp::Not, vec![formula.clone()]),
    }
}

/// The formula `then` where `condition` holds, and `otherwise` elsewhere.
pub fn cases(condition: &LiveNode, then: LiveNode, otherwise: LiveNode) -> LiveNode {
    or([and([condition.clone(), then]), and([not(condition), otherwise])])
}

pub fn exists(vars: &[LiveVar], body: LiveNode) -> LiveNode {
    if body.op == LiveOp::Or {
        return or(body.args.iter().map(|branch| exists(vars, branch.clone())));
    }
    if let Some((var, value)) = body.conjuncts().iter().find_map(|literal| alias(literal, vars)) {
        return exists(vars, substitute(&body, var, value));
    }
    let (inner, outer): (Vec<_>, _) = body.conjuncts().iter().cloned().partition(|it| it.reads_any(vars));
    let quantified =
        components(inner, |var| vars.contains(&var)).into_iter().map(
            |(vars, literals)| match &literals[..] {
                [only] if only.op == LiveOp::Or => exists(&vars, only.clone()),
                _ => LiveNode::new(LiveOp::Exists(vars), vec![and(literals)]),
            },
        );
    and(Vec::into_iter(outer).chain(quantified))
}

/// One of `vars`, if the literal says that it is a constant or another variable.
fn alias<'a>(literal: &'a LiveNode, vars: &[LiveVar]) -> Option<(LiveVar, &'a LiveNode)> {
    let (LiveOp::Is, [a, b]) = (&literal.op, &literal.args[..]) else { return None };
    [(a, b), (b, a)].into_iter().find_map(|(var, value)| {
        let is_plain = value.as_var().is_some() || value.as_value().is_some();
        Some((var.as_var().filter(|var| is_plain && vars.contains(var))?, value))
    })
}

/// Groups the literals that share a variable which `links`, and gives each group with those variables.
pub fn components(
    literals: Vec<LiveNode>,
    links: impl Fn(LiveVar) -> bool,
) -> Vec<(LiveVars, Vec<LiveNode>)> {
    let mut groups: Vec<(LiveVars, Vec<LiveNode>)> = Vec::new();
    for literal in literals {
        let mut vars: LiveVars = literal.free.iter().copied().filter(|&var| links(var)).collect();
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
pub fn substitute(node: &LiveNode, var: LiveVar, value: &LiveNode) -> LiveNode {
    match node.op {
        _ if !node.reads(var) => node.clone(),
        LiveOp::Var(_) => value.clone(),
        _ => make(&node.op, node.args.iter().map(|arg| substitute(arg, var, value)).collect()),
    }
}

/// The node of this operator, simplified.
pub fn make(op: &LiveOp, mut args: Vec<LiveNode>) -> LiveNode {
    match (op, &args[..]) {
        (LiveOp::And, _) => and(args),
        (LiveOp::Or, _) => or(args),
        (LiveOp::Not, [a]) => not(a),
        (LiveOp::Exists(vars), _) => exists(vars, args.remove(0)),
        (LiveOp::Is, [a, b]) => is(a, b),
        (LiveOp::Same, [a, b]) => same(a, b),
        (LiveOp::In(class), [a]) => is_in(*class, a),
        (LiveOp::AsInt, [a]) => as_int(a),
        (LiveOp::If, [condition, a, b]) => choice(condition, a, b),
        _ => LiveNode::new(op.clone(), args),
    }
}

pub fn row(table: KeptTableId, tuple: Vec<LiveNode>) -> LiveNode {
    LiveNode::new(LiveOp::Row(table, Time::New), tuple)
}

pub fn lookup(table: KeptTableId, key: Vec<LiveNode>) -> LiveNode {
    LiveNode::new(LiveOp::Lookup(table, Time::New), key)
}

pub fn is(a: &LiveNode, b: &LiveNode) -> LiveNode {
    match (&a.op, &b.op) {
        (LiveOp::Value(StateValue::EMPTY), _) | (_, LiveOp::Value(StateValue::EMPTY)) => truth(false),
        (LiveOp::Value(a), LiveOp::Value(b)) => truth(a == b),
        (LiveOp::Var(a), LiveOp::Var(b)) if a == b => truth(true),
        (&LiveOp::Lookup(table, time), _) => {
            LiveNode::new(LiveOp::Row(table, time), a.args.iter().chain([b]).cloned().collect())
        }
        (_, LiveOp::Lookup(..)) => is(b, a),
        _ => LiveNode::new(LiveOp::Is, vec![a.clone(), b.clone()]),
    }
}

pub fn same(a: &LiveNode, b: &LiveNode) -> LiveNode {
    let is_plain = |term: &LiveNode| term.as_var().is_some() || term.as_value().is_some();
    let has_lookup = [a, b].iter().any(|term| matches!(term.op, LiveOp::Lookup(..)));
    // Between two computed terms a row would hide the comparison from the rule for extremes.
    if (a.is_total() || b.is_total()) && (is_plain(a) || is_plain(b) || !has_lookup) {
        is(a, b)
    } else {
        LiveNode::new(LiveOp::Same, vec![a.clone(), b.clone()])
    }
}

pub fn less(a: &LiveNode, b: &LiveNode, or_equal: bool) -> LiveNode {
    LiveNode::new(LiveOp::Less { or_equal }, vec![a.clone(), b.clone()])
}

pub fn is_in(class: ValueClass, term: &LiveNode) -> LiveNode {
    match class {
        _ if term.as_value() == Some(StateValue::EMPTY) => truth(false),
        ValueClass::Any if term.is_total() && !term.is_partial => truth(true),
        ValueClass::Integer | ValueClass::Number if term.is_integer() && !term.is_partial => truth(true),
        _ => LiveNode::new(LiveOp::In(class), vec![term.clone()]),
    }
}

pub fn defined(term: &LiveNode) -> LiveNode {
    is_in(ValueClass::Any, term)
}

pub fn as_int(term: &LiveNode) -> LiveNode {
    match (&term.op, &term.args[..]) {
        _ if term.is_integer() => term.clone(),
        (LiveOp::Value(_), _) => number(0),
        (LiveOp::If, [condition, a, b]) => choice(condition, &as_int(a), &as_int(b)),
        _ => LiveNode::new(LiveOp::AsInt, vec![term.clone()]),
    }
}

/// The term as a built-in function reads a number.
pub fn as_number(term: &LiveNode) -> LiveNode {
    match (&term.op, &term.args[..]) {
        _ if term.is_integer() => term.clone(),
        (LiveOp::Aggregate(Fold::Sum, _), _) => term.clone(),
        (LiveOp::If, [condition, a, b]) => choice(condition, &as_number(a), &as_number(b)),
        _ => LiveNode::new(LiveOp::Operand(Operand::Number), vec![term.clone()]),
    }
}

pub fn arithmetic(op: ArithmeticOp, a: &LiveNode, b: &LiveNode) -> LiveNode {
    LiveNode::new(LiveOp::Arithmetic(op), vec![a.clone(), b.clone()])
}

pub fn choice(condition: &LiveNode, then: &LiveNode, otherwise: &LiveNode) -> LiveNode {
    match condition.as_truth() {
        Some(holds) => if holds { then } else { otherwise }.clone(),
        None => LiveNode::new(LiveOp::If, vec![condition.clone(), then.clone(), otherwise.clone()]),
    }
}

pub fn aggregate(fold: Fold, vars: &[LiveVar], body: LiveNode, value: LiveNode) -> LiveNode {
    if let (Fold::Sum, LiveOp::If, [condition, a, b]) = (fold, &value.op, &value.args[..]) {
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
        && let Some(all) = terms.into_iter().reduce(|a, b| LiveNode::new(LiveOp::Combine(fold), vec![a, b]))
    {
        return all;
    }
    LiveNode::new(LiveOp::Aggregate(fold, vars.into()), vec![body, value])
}

/// The term that the literal sets `var` to, if that is all that it says.
fn definition(literal: &LiveNode, var: LiveVar) -> Option<LiveNode> {
    let (LiveOp::Is, [a, b]) = (&literal.op, &literal.args[..]) else { return None };
    let defines = |&(name, term): &(&LiveNode, &LiveNode)| name.as_var() == Some(var) && !term.reads(var);
    [(a, b), (b, a)].into_iter().find(defines).map(|(_, term)| term.clone())
}

pub fn count(vars: &[LiveVar], body: LiveNode) -> LiveNode {
    aggregate(Fold::Sum, vars, body, number(1))
}
