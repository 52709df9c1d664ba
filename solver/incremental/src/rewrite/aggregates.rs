//! Turns an aggregate into a lookup in a view.
//!
//! An aggregate over what a path leads to becomes a fold over the graph: `#n.^kids` is `below[n]`. Any other
//! that is costly to evaluate becomes a total for each group: `#{ b: Booking | b.day = d.day }` is
//! `perDay[d.day]`. A costly quantifier under a negation becomes a count, since the loss of one witness would
//! otherwise start a search for another.
//!
//! Invariant: the look-up has the value of the aggregate wherever the formula around it depends on that.

use super::Rewriter;
use crate::form::*;
use crate::query::{DirectedEdges, QueryPlanner, neutral};

/// An aggregate, with its body as conjuncts.
#[derive(Clone)]
pub(super) struct AggregateParts {
    pub fold: Fold,
    pub vars: LiveVars,
    pub literals: Vec<LiveNode>,
    pub value: LiveNode,
}

impl AggregateParts {
    pub fn to_node(&self) -> LiveNode {
        aggregate(self.fold, &self.vars, and(self.literals.clone()), self.value.clone())
    }

    /// The aggregate's value, given a term that is empty for the fold of no values.
    fn completed(&self, term: &LiveNode) -> LiveNode {
        match self.fold {
            Fold::Sum if self.value.is_integer() => as_int(term),
            Fold::Sum => as_number(term),
            _ => term.clone(),
        }
    }
}

impl Rewriter<'_> {
    /// Works from the leaves up.
    pub(super) fn aggregates(&mut self, node: &LiveNode) -> LiveNode {
        if !node.has_loop {
            return node.clone();
        }
        let args: Vec<_> = node.args.iter().map(|arg| self.aggregates(arg)).collect();
        let rewritten = match (&node.op, &args[..]) {
            (LiveOp::Exists(vars), [body]) => self.quantifier(vars, body),
            (LiveOp::Aggregate(fold @ (Fold::Sum | Fold::Extreme { .. }), vars), [body, value]) => {
                let literals = body.conjuncts().to_vec();
                let summary =
                    AggregateParts { fold: *fold, vars: vars.clone(), literals, value: value.clone() };
                self.by_folds(&summary).or_else(|| self.by_totals(&summary))
            }
            (LiveOp::Not, [inner]) => self.absence(inner),
            _ => None,
        };
        rewritten.unwrap_or_else(|| make(&node.op, args))
    }

    fn absence(&mut self, formula: &LiveNode) -> Option<LiveNode> {
        let (LiveOp::Exists(vars), [body]) = (&formula.op, &formula.args[..]) else { return None };
        if formula.is_probe() {
            return None;
        }
        let literals = body.conjuncts().to_vec();
        let count = self.by_totals(&AggregateParts {
            fold: Fold::Sum,
            vars: vars.clone(),
            literals,
            value: number(1),
        })?;
        Some(less(&count, &number(0), true))
    }

    /// Opens the quantifiers among `literals` that hide a path, and adds their variables to `vars`.
    pub(super) fn flatten(&self, vars: &mut LiveVars, literals: &mut Vec<LiveNode>) {
        while let Some(at) = literals.iter().position(|it| it.is_exists() && it.has_path) {
            let (inner, args) = literals.remove(at).opened(&self.factory.scratch.fresh);
            vars.extend(inner);
            literals.extend_from_slice(args[0].conjuncts());
        }
    }

    pub(super) fn by_folds(&mut self, summary: &AggregateParts) -> Option<LiveNode> {
        let mut summary = Some(summary).filter(|_| self.options.keeps_folds)?.clone();
        if summary.fold != Fold::Sum {
            self.flatten(&mut summary.vars, &mut summary.literals);
        }
        let mut ends = (0..summary.literals.len()).flat_map(|at| [(at, 1), (at, 0)]);
        ends.find_map(|(at, side)| self.fold_at(&summary, at, side))
    }

    /// Folds over one end of the path at `at`, if what is said of that end involves nothing else.
    fn fold_at(&mut self, summary: &AggregateParts, at: usize, side: usize) -> Option<LiveNode> {
        let (fold, path) = (summary.fold, &summary.literals[at]);
        let (&LiveOp::Reach { edges, is_reflexive, .. }, ends @ [_, _]) = (&path.op, &path.args[..]) else {
            return None;
        };
        let (near, mut others) = (&ends[1 - side], summary.literals.clone());
        others.remove(at);
        let far =
            Some(&ends[side]).filter(|end| end.reads_any(&summary.vars))?.as_var().unwrap_or_else(|| {
                let far = self.factory.scratch.fresh.var();
                others.push(is(&ends[side], &far.into()));
                far
            });
        let inner = linked(&[&[far], &summary.value.free[..]].concat(), &others, |_| true);
        if near.reads_any(&inner) || !inner.iter().all(|var| *var == far || summary.vars.contains(var)) {
            return None;
        }
        let (own, outer): (Vec<_>, Vec<_>) = others.into_iter().partition(|it| it.reads_any(&inner));
        let own = match &inner.iter().copied().filter(|&var| var != far).collect::<LiveVars>()[..] {
            [] => choice(&and(own), &summary.value, &empty()),
            rest => {
                let own =
                    AggregateParts { fold, vars: rest.into(), literals: own, value: summary.value.clone() };
                self.by_totals(&own).unwrap_or_else(|| own.to_node())
            }
        };
        let folds =
            self.factory.folds(DirectedEdges { edges, is_forward: side == 1 }, fold, far, &own).ok()?;
        let mut total = lookup(folds, vec![near.clone()]);
        if is_reflexive {
            let first = choice(&defined(near), &substitute(&own, far, near), &empty());
            total = LiveNode::new(LiveOp::Combine(fold), vec![first, total]);
        }
        let vars = summary.vars.iter().copied().filter(|var| !inner.contains(var)).collect();
        let rest = AggregateParts { fold, vars, literals: outer, value: summary.completed(&total) };
        Some(if rest.vars.is_empty() {
            choice(&and(rest.literals), &rest.value, &neutral(fold).into())
        } else {
            self.by_folds(&rest).or_else(|| self.by_totals(&rest)).unwrap_or_else(|| rest.to_node())
        })
    }

    pub(super) fn by_totals(&mut self, summary: &AggregateParts) -> Option<LiveNode> {
        let node = summary.to_node();
        let cost = QueryPlanner::new(self.factory.store, &self.factory.scratch.fresh).cost_of(&node);
        if node.has_path || cost <= self.options.cheap_steps.into() { None } else { self.grouped(summary) }
    }

    /// Groups the rows by the terms that they must match, so that outer bindings which agree share a total.
    fn grouped(&mut self, summary: &AggregateParts) -> Option<LiveNode> {
        let AggregateParts { fold, vars, literals, value } = summary;
        let is_key =
            |term: &LiveNode| !term.reads_any(vars) && !term.free.is_empty() && term.as_var().is_none();
        let is_match =
            |it: &LiveNode| it.op == LiveOp::Same && it.reads_any(vars) && it.args.iter().any(is_key);
        if let Some(at) = literals.iter().position(is_match) {
            let side = usize::from(is_key(&literals[at].args[1]));
            let (own, key) = (&literals[at].args[1 - side], &literals[at].args[side]);
            let mut with = |literal| {
                let mut summary = summary.clone();
                summary.literals[at] = literal;
                self.grouped(&summary)
            };
            let matched = with(LiveNode::new(LiveOp::Is, vec![own.clone(), key.clone()]))?;
            let unmatched = if key.is_total() { empty() } else { with(not(&defined(own)))? };
            return Some(if key.is_total() { matched } else { choice(&defined(key), &matched, &unmatched) });
        }
        let (inner, outer): (Vec<_>, Vec<_>) = literals.iter().cloned().partition(|it| it.reads_any(vars));
        let mut keys: Vec<(LiveVar, LiveNode)> = Vec::new();
        let mut named = |term: &LiveNode| {
            if !is_key(term) {
                return term.clone();
            }
            keys.push((self.factory.scratch.fresh.var(), term.clone()));
            keys[keys.len() - 1].0.into()
        };
        let body = and(inner.into_iter().map(|literal| match literal.op {
            LiveOp::Row(..) | LiveOp::Is => make(&literal.op, literal.args.iter().map(&mut named).collect()),
            _ => literal,
        }));
        let group = LiveNode::new(LiveOp::Aggregate(*fold, vars.clone()), vec![body.clone(), value.clone()])
            .free
            .clone();
        let totals = self.factory.totals(*fold, &group, vars, &body, value).ok()?;
        let key =
            |&var: &LiveVar| keys.iter().find(|key| key.0 == var).map_or(var.into(), |key| key.1.clone());
        let total = summary.completed(&lookup(totals, group.iter().map(key).collect()));
        Some(choice(&and(outer), &total, &neutral(*fold).into()))
    }
}

/// The variables in `start`, and those that the literals link to them through variables which are `allowed`.
pub(super) fn linked(
    start: &[LiveVar],
    literals: &[LiveNode],
    allowed: impl Fn(LiveVar) -> bool,
) -> LiveVars {
    let groups = components(literals.to_vec(), allowed).into_iter().map(|(vars, _)| vars);
    let mut all: LiveVars =
        groups.filter(|vars| vars.iter().any(|var| start.contains(var))).flatten().collect();
    all.extend_from_slice(start);
    all.sort_unstable();
    all.dedup();
    all
}
