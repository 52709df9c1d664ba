//! Rows that no row beats. If such a row is itself among the rivals, its value is their best, and that
//! is one aggregate, which can be remembered or folded.

use super::connectives::needs;
use super::{Aggregate, Builder, Conjunction, Node, Op, Var};
use crate::Rule;

/// Matching is a search, so it is kept small.
const MAX_RIVAL_LITERALS: usize = 8;

/// The terms that the rivals' variables stand for.
type Matching = Vec<(Var, Node)>;

impl Builder<'_> {
    /// Whether it changed anything.
    pub(super) fn name_extremes(&self, all: &mut Conjunction) -> bool {
        let mut is_changed = false;
        while self.uses(Rule::Summarise)
            && let Some(named) = (0..all.literals.len()).find_map(|position| self.with_extreme(all, position))
        {
            (*all, is_changed) = (named, true);
        }
        is_changed
    }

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
        let has_source = |&var: &Var| {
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
        let mut matching = Matching::new();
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

    /// If nothing reads the rows but through their value, the best value stands for them.
    fn without_rows(
        &self,
        all: &Conjunction,
        position: usize,
        used: &[Node],
        (own, best): (&Node, &Node),
        matched: &[Var],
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
fn matches(pattern: &Node, node: &Node, vars: &[Var], matching: &mut Matching) -> bool {
    if !pattern.reads_any(vars) {
        return pattern == node;
    }
    match pattern.as_var() {
        Some(var) => match matching.iter().find(|(other, _)| *other == var) {
            Some((_, term)) => term == node,
            None => {
                matching.push((var, node.clone()));
                node.as_var().is_some_and(|other| other.holds == var.holds)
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
    vars: &[Var],
    matching: Matching,
) -> Option<(Matching, Vec<Node>)> {
    let Some((pattern, others)) = patterns.split_first() else { return Some((matching, Vec::new())) };
    literals.iter().find_map(|literal| {
        let mut matching = matching.clone();
        let (matching, mut used) = matches(pattern, literal, vars, &mut matching)
            .then(|| embed(others, literals, vars, matching))??;
        used.push(literal.clone());
        Some((matching, used))
    })
}

/// The literals, and the tests for one value that they make needless.
fn with_definedness(literals: &[Node]) -> Vec<Node> {
    let operands =
        literals.iter().flat_map(|literal| literal.args.iter().filter(|operand| needs(literal, operand)));
    literals
        .iter()
        .cloned()
        .chain(operands.map(|operand| Node::new(Op::Defined, vec![operand.clone()])))
        .collect()
}
