//! Finds what the later steps of a loop will read from memory, so that it can be prefetched.
//!
//! Objects lie in no useful order, so on a large state a row waits for one cache miss after another. The
//! executor makes these reads for a batch of rows first, in loops tight enough for the misses to overlap.
//! The invariant is that a prefetch changes no result, so it may be missing or needless.
//!
//! Before: a scan of `n` that tests `n.next.key < n.key`. After: the scan reads `next` and then `key`, and
//! also `key` alone, for each batch of `n`.

use std::sync::Arc;

use embee_spec::with_stack;

use super::{Action, Branch, Hop, LoopStep, PlanTerm, PlanTest, Prefetch, Register, Subquery};

/// Some of the reads are behind guards and never made, so there are only a few.
const MAX_PATHS: usize = 12;
const MAX_HOPS: usize = 4;

impl PartialEq for Hop {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Relation(a), Self::Relation(b)) => a == b,
            (Self::Totals(a), Self::Totals(b)) => Arc::ptr_eq(a, b),
            (Self::Edges(a, forward), Self::Edges(b, also_forward)) => a == b && forward == also_forward,
            _ => false,
        }
    }
}

impl Branch {
    pub(super) fn plan_prefetch(&mut self) {
        for at in 1..self.steps.len() {
            let end = self.steps.get(at + 1).map_or(self.registers.len(), |next| next.register);
            let reads = |register| {
                let mut finder = PrefetchFinder { known: vec![(register, Vec::new())], paths: Vec::new() };
                finder.branch(self, at);
                finder.paths.iter().fold(Vec::new(), |mut tree, path| {
                    insert(&mut tree, path);
                    tree
                })
            };
            if !matches!(self.steps[at].action, Action::Bind { .. } | Action::Distinct { .. }) {
                self.steps[at].prefetch = (self.steps[at].register..end).map(reads).collect();
            }
        }
    }
}

fn insert(tree: &mut Vec<Prefetch>, path: &[Hop]) {
    let Some((hop, rest)) = path.split_first() else { return };
    let position = tree.iter().position(|prefetch| prefetch.hop == *hop).unwrap_or_else(|| {
        tree.push(Prefetch { hop: hop.clone(), then: Vec::new() });
        tree.len() - 1
    });
    insert(&mut tree[position].then, rest);
}

type PrefetchPath = Vec<Hop>;

struct PrefetchFinder {
    /// The registers whose values lie at the end of a path.
    known: Vec<(Register, PrefetchPath)>,
    paths: Vec<PrefetchPath>,
}

impl PrefetchFinder {
    fn extend(&mut self, path: Option<PrefetchPath>, hop: Hop) -> Option<PrefetchPath> {
        let mut path = path.filter(|path| path.len() < MAX_HOPS && self.paths.len() < MAX_PATHS)?;
        path.push(hop);
        if !self.paths.contains(&path) {
            self.paths.push(path.clone());
        }
        Some(path)
    }

    fn branch(&mut self, branch: &Branch, first: usize) {
        for (at, step) in branch.steps.iter().enumerate().skip(first) {
            let bound = if at > first { self.action(step) } else { None };
            self.known.extend(bound.map(|path| (step.register, path)));
            step.tests.iter().for_each(|test| self.test(test));
        }
        self.terms(&branch.terms);
    }

    /// The path to the first register that the step binds.
    fn action(&mut self, step: &LoopStep) -> Option<PrefetchPath> {
        let (from, hop) = match &step.action {
            Action::Bind { term, .. } => return self.term(term),
            Action::Scan { source, prefix } => (self.terms(prefix), Hop::Relation(*source)),
            Action::Walk(walk) if walk.view.args.is_empty() => {
                (self.term(&walk.from), Hop::Edges(walk.view.plan.clone(), walk.forward))
            }
            Action::Probe { key, .. } | Action::Distinct { key, .. } => {
                self.terms(key);
                return None;
            }
            _ => return None,
        };
        self.extend(from, hop)
    }

    /// Notes the reads of all the terms, and gives the path to the first.
    fn terms(&mut self, terms: &[PlanTerm]) -> Option<PrefetchPath> {
        let mut first = None;
        for term in terms.iter().rev() {
            first = self.term(term);
        }
        first
    }

    /// Notes the term's reads. Gives the path to its value, if that is only a chain of look-ups.
    fn term(&mut self, term: &PlanTerm) -> Option<PrefetchPath> {
        match term {
            PlanTerm::Register(register) => {
                return self.known.iter().find(|(known, _)| known == register).map(|(_, path)| path.clone());
            }
            PlanTerm::Follow(source, owner) => {
                let owner = self.term(owner);
                return self.extend(owner, Hop::Relation(*source));
            }
            PlanTerm::AsInt(operand) | PlanTerm::Operand(_, _, operand) | PlanTerm::Rank(_, operand, _) => {
                self.term(operand);
            }
            PlanTerm::Lookup(_, operands)
            | PlanTerm::Builtin(_, _, operands)
            | PlanTerm::Call(_, _, operands) => {
                self.terms(operands);
            }
            PlanTerm::Arithmetic(_, _, operands) => {
                self.terms(&**operands);
            }
            PlanTerm::If(parts) => {
                self.test(&parts.0);
                self.term(&parts.1);
            }
            PlanTerm::Subquery(subquery) => self.subquery(subquery),
            PlanTerm::Lone(subqueries) => self.subquery(&subqueries[0]),
            PlanTerm::Value(_) | PlanTerm::Literal(..) | PlanTerm::Only(_) => {}
        }
        None
    }

    fn subquery(&mut self, subquery: &Subquery) {
        let args = subquery.args.iter().enumerate();
        let known: Vec<_> = args.filter_map(|(register, arg)| Some((register, self.term(arg)?))).collect();
        if subquery.args.len() == 1 && !subquery.query.bulks.is_empty() {
            self.extend(known.first().map(|(_, path)| path.clone()), Hop::Totals(subquery.query.clone()));
        }
        if !known.is_empty() && (subquery.query.bulks.is_empty() || subquery.query.probe_allowance > 0) {
            let outer = std::mem::take(&mut self.known);
            for branch in &subquery.query.probe.branches {
                self.known.clone_from(&known);
                with_stack(|| self.branch(branch, 0));
            }
            self.known = outer;
        }
    }

    fn test(&mut self, test: &PlanTest) {
        match test {
            PlanTest::All(tests) | PlanTest::Any(tests) => tests.iter().for_each(|test| self.test(test)),
            PlanTest::Iff(tests) => tests.iter().for_each(|test| self.test(test)),
            PlanTest::Not(test) => self.test(test),
            PlanTest::Defined(term) | PlanTest::Truth(term) | PlanTest::In(_, term) => {
                self.term(term);
            }
            PlanTest::Is(a, b) | PlanTest::Equal(a, b) | PlanTest::Less(a, b) => {
                self.term(a);
                self.term(b);
            }
            PlanTest::Stored(source, tuple) => {
                let owner = self.terms(tuple);
                self.extend(owner, Hop::Relation(*source));
            }
            PlanTest::Reach(path) => {
                self.terms(&path.2);
            }
            PlanTest::Summary(summary) => {
                self.subquery(&summary.subquery);
                for (bound, _) in &summary.bounds {
                    self.term(bound);
                }
            }
            _ => {}
        }
    }
}
