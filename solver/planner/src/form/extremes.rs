//! Recognises "no row beats this one" as a maximum or a minimum. The library defines `max` in that way.
//!
//! The rows that might beat it are its rivals. The invariant is that a row which is itself among its rivals
//! is unbeaten exactly when its value is their best. The best is one aggregate, which does not read the
//! row, and so can be remembered or folded.
//!
//! Before: `x in S and not some{y | y in S and x.key < y.key}`.
//! After: `x in S and x.key = max{y.key | y in S}`.

use super::connectives::needs;
use super::{Aggregate, Conjunction, FormBuilder, FormVar, Node, Op};
use crate::Rule;

/// Matching is a search, so it is kept small.
const MAX_RIVAL_LITERALS: usize = 8;

/// The terms that the rivals' variables stand for.
type Substitution = Vec<(FormVar, Node)>;

impl FormBuilder<'_> {
    /// Rewrites each literal that says "no row beats this one". Gives whether there was one.
    pub(super) fn name_extremes(&self, all: &mut Conjunction) -> bool {
        let mut is_changed = false;
        while self.uses(Rule::Summarise)
            && let Some(named) = (0..all.literals.len()).find_map(|position| self.with_extreme(all, position))
        {
            (*all, is_changed) = (named, true);
        }
        is_changed
    }

    /// The conjunction after the rewrite, if the literal at this position allows it.
    fn with_extreme(&self, all: &Conjunction, position: usize) -> Option<Conjunction> {
        let (search, false) = all.literals[position].signed() else { return None };
        if !search.is_exists() || search.has_call || search.has_unknown {
            return None;
        }
        let mut rivals = Conjunction::of(search);
        let is_across = |literal: &Node| {
            literal.op == Op::Less && literal.reads_any(&all.vars) && literal.reads_any(&rivals.vars)
        };
        let comparison = rivals.literals.remove(rivals.literals.iter().position(is_across)?);
        let greatest = comparison.args[1].reads_any(&rivals.vars);
        let (own, rival) =
            (&comparison.args[usize::from(!greatest)], &comparison.args[usize::from(greatest)]);
        // Infinitely many integers have no best.
        let has_source = |&var: &FormVar| {
            let is_source = |literal: &&Node| {
                !matches!(literal.op, Op::IsInt | Op::InKind(_) | Op::InUniv | Op::Less | Op::Not)
            };
            rivals.literals.iter().filter(is_source).any(|literal| literal.reads(var))
        };
        if own.reads_any(&rivals.vars)
            || !rivals.vars.iter().all(has_source)
            || rivals.literals.len() > MAX_RIVAL_LITERALS
        {
            return None;
        }
        let mut matching = Substitution::new();
        if !matches(rival, own, &rivals.vars, &mut matching) {
            return None;
        }
        let (matching, used) =
            embed(&rivals.literals, &with_definedness(&all.literals), &rivals.vars, matching)?;
        let matched: Vec<_> = matching
            .iter()
            .filter_map(|(_, term)| term.as_var())
            .filter(|var| all.vars.contains(var))
            .collect();
        if matched.is_empty() || rivals.literals.iter().chain([rival]).any(|node| node.reads_any(&matched)) {
            return None;
        }
        let kind = Aggregate::Summary { greatest: Some(greatest), two: false };
        let best = Node::aggregate(kind, &rivals.vars, &rivals.literals, std::slice::from_ref(rival));
        let is_renaming = matched.len() == rivals.vars.len()
            && (0..matched.len()).all(|at| !matched[..at].contains(&matched[at]));
        let without_rows =
            is_renaming.then(|| self.without_rows(all, position, &used, (own, &best), &matched)).flatten();
        Some(without_rows.unwrap_or_else(|| all.with(position, self.is(own, &best))))
    }

    /// Drops the unbeaten row's variables too, if only its value is read: `some x: S | x.key = max and x.key < 5`
    /// becomes `max < 5`.
    fn without_rows(
        &self,
        all: &Conjunction,
        position: usize,
        used: &[Node],
        (own, best): (&Node, &Node),
        matched: &[FormVar],
    ) -> Option<Conjunction> {
        let mut rest = all.with(position, self.defined(best));
        rest.literals.retain(|literal| !used.contains(literal));
        let integer = own.args.first().filter(|value| {
            own.op == Op::AsInt && self.is_int(value).conjuncts().iter().all(|literal| used.contains(literal))
        });
        for node in rest.literals.iter_mut().chain(&mut rest.terms) {
            *node = self.replace(node, integer.unwrap_or(own), best);
        }
        rest.literals.iter().chain(&rest.terms).all(|node| !node.reads_any(matched)).then_some(rest)
    }
}

/// Extends the matching so that it turns `pattern` into `node`.
fn matches(pattern: &Node, node: &Node, vars: &[FormVar], matching: &mut Substitution) -> bool {
    if !pattern.reads_any(vars) {
        return pattern == node;
    }
    match pattern.as_var() {
        Some(var) => match matching.iter().find(|(other, _)| *other == var) {
            Some((_, term)) => term == node,
            None => {
                matching.push((var, node.clone()));
                node.as_var().is_some_and(|other| other.cardinality == var.cardinality)
            }
        },
        None => {
            pattern.op == node.op
                && pattern.args.len() == node.args.len()
                && pattern
                    .args
                    .iter()
                    .zip(&node.args)
                    .all(|(pattern, node)| matches(pattern, node, vars, matching))
        }
    }
}

/// A matching that turns each pattern into one of the literals, and those literals.
fn embed(
    patterns: &[Node],
    literals: &[Node],
    vars: &[FormVar],
    matching: Substitution,
) -> Option<(Substitution, Vec<Node>)> {
    let Some((pattern, others)) = patterns.split_first() else { return Some((matching, Vec::new())) };
    for literal in literals {
        let mut extended = matching.clone();
        if matches(pattern, literal, vars, &mut extended)
            && let Some((whole, mut used)) = embed(others, literals, vars, extended)
        {
            used.push(literal.clone());
            return Some((whole, used));
        }
    }
    None
}

/// The literals, with `one t` for each operand `t` that they need to be one value. `and` has dropped those.
fn with_definedness(literals: &[Node]) -> Vec<Node> {
    let operands =
        literals.iter().flat_map(|literal| literal.args.iter().filter(|operand| needs(literal, operand)));
    literals
        .iter()
        .cloned()
        .chain(operands.map(|operand| Node::new(Op::Defined, vec![operand.clone()])))
        .collect()
}
