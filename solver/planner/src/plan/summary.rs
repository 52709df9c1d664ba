//! Replaces a nested search by a small summary of its rows, which many outer rows can share.
//!
//! The invariant is that some row beats a bound exactly when the best row does. If one value is excluded,
//! the best two rows that differ are enough. Two further rewrites here turn "all but one" into a subtraction,
//! and "some row is out of reach" into a comparison of two counts.
//!
//! Before: `some{b | b in a.^next and b.key < a.key}`. After: `min{b.key | b in a.^next} < a.key`.

use embee_spec::{ArithmeticOp, Builtin};
use embee_state::StateValue;

use super::scope::PlanScope;
use super::{Bulk, BulkForm, Excluded, PlanCompiler, PlanTerm, PlanTest, Query, SummaryTest};
use crate::Rule;
use crate::form::{Aggregate, Cardinality, Conjunction, Node, Op, Origin, PathLength};
use crate::shape::{GraphMeasurement, Measurement};

/// A summary is chosen unless it is estimated to cost this many times more, since it cannot go quadratic
/// where the estimates are wrong.
const PREFERENCE: f64 = 1.5;

/// The literal says that `inner` is greater than `outer`, or else less.
struct ExtremeComparison {
    inner: Node,
    outer: Node,
    greatest: bool,
    strict: bool,
}

/// The inner and the outer side, if the literal has one of each, and whether the inner comes first.
fn sides<'a>(atom: &'a Node, all: &Conjunction) -> Option<(&'a Node, &'a Node, bool)> {
    let is_outer = |side: &Node| !side.free.is_empty() && !side.reads_any(&all.vars);
    match &atom.args[..] {
        [a, b] if is_outer(b) && a.reads_any(&all.vars) => Some((a, b, true)),
        [a, b] if is_outer(a) && b.reads_any(&all.vars) => Some((b, a, false)),
        _ => None,
    }
}

fn comparison(literal: &Node, all: &Conjunction) -> Option<ExtremeComparison> {
    let (atom, strict) = literal.signed();
    let (inner, outer, is_inner_first) = sides(atom, all).filter(|_| atom.op == Op::Less)?;
    Some(ExtremeComparison {
        inner: inner.clone(),
        outer: outer.clone(),
        greatest: is_inner_first != strict,
        strict,
    })
}

fn disequality<'a>(literal: &'a Node, all: &Conjunction) -> Option<(&'a Node, &'a Node, bool)> {
    let (atom, is_positive) = literal.signed();
    let (inner, outer, _) =
        sides(atom, all).filter(|_| !is_positive && matches!(atom.op, Op::Is | Op::Equal))?;
    Some((inner, outer, atom.op == Op::Is))
}

impl PlanCompiler<'_> {
    /// Compiles an aggregate that is a term.
    ///
    /// `count{y | p and y != x}` becomes `count{y | p}` minus `count{y | p and y = x}`. The first does not
    /// read `x`, and the second has at most one row.
    pub(super) fn aggregate(&mut self, node: &Node, scope: &PlanScope, cost: &mut f64) -> PlanTerm {
        let mut all = Conjunction::of(node);
        if matches!(node.op, Op::Aggregate(Aggregate::Tuples, _))
            && all.terms.len() == 1
            && scope.rows >= 2.0
            && node.has_reach
            && self.form.uses(Rule::Summarise)
        {
            // Unlike a set, its first two members can be folded or grouped.
            let two =
                Node::aggregate(Aggregate::Count { cap: Some(2) }, &all.vars, &all.literals, &all.terms);
            return PlanTerm::Lone(Box::new([
                self.subquery(&two, scope, cost),
                self.subquery(node, scope, &mut 0.0),
            ]));
        }
        let kind = node
            .as_aggregate()
            .map(|(kind, _)| kind)
            .filter(|kind| matches!(kind, Aggregate::Count { cap: None } | Aggregate::Sum { .. }));
        let counted = &all.terms[..all.terms.len() - usize::from(kind.is_some_and(Aggregate::is_sum))];
        let excludes =
            |literal: &Node| disequality(literal, &all).is_some_and(|(inner, ..)| counted.contains(inner));
        let may_subtract = self.form.is_exact()
            && self.form.uses(Rule::Summarise)
            && self.may_speculate()
            && !node.has_call
            && !node.has_unknown;
        let Some((kind, position)) =
            kind.zip(all.literals.iter().position(excludes)).filter(|_| may_subtract)
        else {
            return PlanTerm::Subquery(self.subquery(node, scope, cost));
        };
        let excluded = all.with(position, self.form.not(&all.literals[position]));
        all.literals.remove(position);
        let [whole, part] = [all, excluded]
            .map(|rows| self.form.aggregate(kind, rows.vars, self.form.and(rows.literals), rows.terms));
        let difference = match kind {
            Aggregate::Sum { is_whole: false } => {
                Node::new(Op::Builtin(Builtin::Minus, Origin::Planner), vec![whole, part])
            }
            _ => self.form.arithmetic(ArithmeticOp::Subtract, Origin::Planner, &whole, &part),
        };
        self.speculate(|compiler| compiler.term(&difference, scope, cost))
    }

    /// The cheapest test of an existential: a search, a summary, or a difference of two counts.
    pub(super) fn exists(&mut self, node: &Node, scope: &PlanScope, cost: &mut f64) -> PlanTest {
        let mut plain_cost = 0.0;
        let plain = self.subquery(node, scope, &mut plain_cost);
        let mut best =
            (PlanTest::Truth(PlanTerm::Subquery(plain.clone())), plain_cost * PREFERENCE, plain_cost);
        let is_forced = self.form.options.forces_bulk;
        let is_repeated = !node.free.is_empty() && (scope.rows >= 2.0 || is_forced);
        let may_move = self.may_run_unguarded(node);

        if self.form.uses(Rule::Summarise) && self.may_speculate() && may_move && is_repeated {
            self.under_way.push(plain.query.node.clone());
            for way in [Self::summary, Self::by_counting] {
                let mut other_cost = 0.0;
                let other = way(self, Conjunction::of(node), scope, &mut other_cost);
                // Boxes find one row sooner than the best row, since every bound then narrows the search.
                let is_needless = |other: &PlanTest| {
                    let is_boxed = |query: &Query| {
                        matches!(query.bulks.first(), Some(Bulk { form: BulkForm::Boxes(_), .. }))
                    };
                    plain.query.has_boxes()
                        && matches!(other, PlanTest::Summary(summary) if is_boxed(&summary.subquery.query))
                };
                if let Some(other) =
                    other.filter(|other| (other_cost < best.1 && !is_needless(other)) || is_forced)
                {
                    best = (other, other_cost, other_cost);
                }
            }
            self.under_way.pop();
        }
        *cost += best.2;
        best.0
    }

    fn summary(&mut self, mut all: Conjunction, scope: &PlanScope, cost: &mut f64) -> Option<PlanTest> {
        self.compare_ranks(&mut all, scope);
        let written = all.clone();
        // The last comparison is taken, which leaves an earlier one for a sweep.
        let chosen = written.literals.iter().rev().find_map(|literal| comparison(literal, &written));
        let mut bounds = Vec::new();
        all.literals.clear();
        for literal in &written.literals {
            match (comparison(literal, &written), &chosen) {
                (Some(bound), Some(chosen))
                    if (&bound.inner, bound.greatest) == (&chosen.inner, chosen.greatest) =>
                {
                    bounds.push(bound);
                }
                _ => all.literals.push(literal.clone()),
            }
        }
        let position = all.literals.iter().position(|literal| disequality(literal, &written).is_some());
        let unequal = position.map(|position| all.literals.remove(position));
        let unequal = unequal.as_ref().and_then(|literal| disequality(literal, &written));
        all.terms.extend(
            chosen.iter().map(|chosen| &chosen.inner).chain(unequal.map(|(inner, ..)| inner)).cloned(),
        );
        if all.terms.is_empty() {
            return None;
        }
        let kind =
            Aggregate::Summary { greatest: chosen.map(|chosen| chosen.greatest), two: unequal.is_some() };
        let subquery =
            self.subquery(&Node::aggregate(kind, &all.vars, &all.literals, &all.terms), scope, cost);
        if subquery.query.probe.guesses {
            return None;
        }
        let excluded = unequal
            .map(|(_, outer, must_be_one)| Excluded { term: self.term(outer, scope, cost), must_be_one });
        let bounds =
            bounds.iter().map(|bound| (self.term(&bound.outer, scope, cost), bound.strict)).collect();
        Some(PlanTest::Summary(Box::new(SummaryTest { subquery, excluded, bounds })))
    }

    fn graph_is(&mut self, edges: &Node, measurement: GraphMeasurement, scope: &PlanScope) -> bool {
        edges.free.is_empty() && {
            let view = self.view(edges, &[], scope, &mut 0.0).plan;
            self.is_cheap(&view) && self.form.shape.holds(Measurement::Graph(view, measurement))
        }
    }

    /// Where a graph is one path, as an ordering is, turns `b in a.^next` into `rank[a] < rank[b]`. If every
    /// path could be turned, the first positive one is left, because a fold can serve it.
    fn compare_ranks(&mut self, all: &mut Conjunction, scope: &PlanScope) {
        let mut across = Vec::new();
        for (position, literal) in all.literals.iter().enumerate() {
            let (atom, is_positive) = literal.signed();
            if let Op::Reach(edges, _) = &atom.op
                && sides(atom, all).is_some()
                && self.form.uses(Rule::Intervals)
            {
                let ranks =
                    self.as_ranks(literal).filter(|_| self.graph_is(edges, GraphMeasurement::IsPath, scope));
                across.push((position, is_positive, ranks));
            }
        }
        if across.iter().all(|(_, _, ranks)| ranks.is_some())
            && let Some(first) = across.iter().position(|(_, is_positive, _)| *is_positive)
        {
            across.remove(first);
        }
        for (position, _, ranks) in across {
            all.literals[position] = ranks.unwrap_or_else(|| all.literals[position].clone());
        }
        all.literals = self.form.and(all.literals.clone()).conjuncts().to_vec();
    }

    fn as_ranks(&self, literal: &Node) -> Option<Node> {
        let (atom, is_positive) = literal.signed();
        let (Op::Reach(edges, span), [from, to]) = (&atom.op, &atom.args[..]) else { return None };
        let rank = |end: &Node, absent| {
            Node::new(Op::Rank(edges.clone(), StateValue::index(absent)), vec![end.clone()])
        };
        let is_before = self.form.less(&rank(from, u32::MAX), &rank(to, 0));
        match span {
            PathLength::OneOrMore if is_positive => Some(is_before),
            PathLength::OneOrMore => Some(self.form.not(&is_before)),
            PathLength::AnyInUniv if !self.form.meets_only_univ() => None,
            _ => (!is_positive).then(|| self.form.not(&self.form.or([is_before, self.form.is(from, to)]))),
        }
    }

    /// Some row is out of reach exactly when fewer rows are in reach than there are rows.
    fn by_counting(&mut self, mut all: Conjunction, scope: &PlanScope, cost: &mut f64) -> Option<PlanTest> {
        let is_missed =
            |literal: &Node| matches!((&literal.signed().0.op, literal.signed().1), (Op::Reach(..), false));
        let position = all
            .literals
            .iter()
            .position(|literal| is_missed(literal) && sides(literal.signed().0, &all).is_some())?;
        let path = all.literals.remove(position).args[0].clone();
        let (Op::Reach(edges, _), Some((inner, ..))) = (&path.op, sides(&path, &all)) else { return None };
        let is_one_value = inner.cardinality() == Cardinality::One;
        if !is_one_value
            || !self.form.uses(Rule::Fold)
            || !self.graph_is(edges, GraphMeasurement::HasUniquePaths, scope)
        {
            return None;
        }
        let count = |literals: &[Node]| {
            Node::aggregate(Aggregate::Count { cap: None }, &all.vars, literals, std::slice::from_ref(inner))
        };
        let reached = count(&[&all.literals[..], std::slice::from_ref(&path)].concat());
        let [reached, rows] = [reached, count(&all.literals)].map(|count| self.subquery(&count, scope, cost));
        (!rows.query.probe.guesses)
            .then_some(PlanTest::Less(PlanTerm::Subquery(reached), PlanTerm::Subquery(rows)))
    }
}
