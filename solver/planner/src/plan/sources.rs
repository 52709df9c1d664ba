//! Offers the loops that list the solutions of one literal: scans of relations and sets, and walks of graphs.
//!
//! The invariant is that a literal leaves the pending list only when its loop, with any tests that the loop
//! adds, lets exactly its solutions through.
//!
//! Before: `a->b in kids`, where only `b` is bound. After: a scan of all of `kids` into `a` and a new
//! variable, with a test that this equals `b`. `index.rs` offers a cheaper move for the same literal.

use super::partial::PartialPlan;
use super::{Action, Nodes, PlanCompiler, ViewCall, WalkAction};
use crate::Rule;
use crate::form::{Cardinality, FormVar, Node, Op, Origin, PathLength};
use crate::shape::{GraphMeasurement, Measurement};
use crate::stored::StoredPart;

/// A step of a walk misses the cache, and its length is the least certain of all estimates.
const WALK_STEP_COST: f64 = 2.0;

impl PlanCompiler<'_> {
    pub(super) fn loops_over(&mut self, partial: &PartialPlan, position: usize) -> Option<PartialPlan> {
        let literal = &partial.pending[position];
        let can_evaluate = |terms: &[Node]| terms.iter().all(|term| partial.scope.can_evaluate(term));
        if partial.scope.can_evaluate(literal) || !partial.may_generate(position) {
            return None;
        }
        match &literal.op {
            Op::Stored(source) => Some(self.scan(partial, position, *source)),
            Op::Member if can_evaluate(&literal.args[..1]) => Some(self.members(partial, position)),
            Op::Reach(edges, span) if can_evaluate(&literal.args[2..]) => {
                self.over_graph(partial, position, edges, *span)
            }
            Op::OnGraph(edges) if can_evaluate(&literal.args[1..]) => {
                self.all_nodes(partial, position, edges)
            }
            Op::IsInt | Op::InUniv => self.over_integers(partial, position),
            _ => None,
        }
    }

    fn scan(&mut self, partial: &PartialPlan, position: usize, source: StoredPart) -> PartialPlan {
        let literal = &partial.pending[position];
        let (tuple, size) = (&literal.args, self.size(source));
        let known = tuple.iter().take_while(|term| partial.scope.can_evaluate(term)).count();
        let fan = if known == 0 { size } else { self.fan(source, 0..known) };
        let mut next = partial.clone();
        self.drop_repeats(&mut next, fan);
        // However skewed the relation, each pass over the prefixes meets each tuple at most once.
        let passes = next.scope.rows / next.scope.combinations_in(&tuple[..known]);
        let is_direct = tuple[..known].iter().all(|term| term.as_var().is_some());
        let rows = (next.scope.rows * fan).min(if is_direct { passes * size } else { f64::MAX });
        let checked = (known..tuple.len()).filter(|&column| next.scope.can_evaluate(&tuple[column]));
        let kept =
            checked.map(|column| next.scope.rows * self.fan(source, column..column + 1)).fold(rows, f64::min);
        let prefix = self.terms(&tuple[..known], &next.scope, &mut next.cost);
        next.pending.remove(position);
        next.push(Action::Scan { source, prefix }, Some(literal), rows);
        next.scope.rows = kept.max(1.0);
        let is_functional = tuple.len() > 1 && self.form.shape.knows(&Measurement::Functional(source));
        for column in known..tuple.len() {
            let is_key = tuple.len() == 1 || (column == 0 && tuple.len() == 2 && is_functional);
            let is_read_later = tuple[column].as_var().is_some_and(|var| next.is_live(var));
            let distinct =
                if is_key || !is_read_later { size } else { size / self.fan(source, column..column + 1) };
            self.receive(&mut next, &tuple[column], distinct, is_functional && column + 1 == tuple.len());
        }
        next
    }

    /// Gives the next register to a scanned cell. If the term is not an unbound variable, a test compares the two.
    fn receive(&self, next: &mut PartialPlan, term: &Node, distinct: f64, is_determined: bool) {
        match term.as_var().filter(|&var| !next.scope.binds(var)) {
            Some(var) if is_determined => next.bind(var, distinct),
            Some(var) => next.choose(var, distinct),
            None => {
                let cell = self.form.fresh(Cardinality::One, Origin::Planner);
                next.bind(cell, distinct);
                next.pending.insert(0, Node::new(Op::Is, vec![term.clone(), Node::var(cell)]));
            }
        }
    }

    fn members(&mut self, partial: &PartialPlan, position: usize) -> PartialPlan {
        let literal = &partial.pending[position];
        let tuple = &literal.args[1..];
        let known = tuple.iter().take_while(|term| partial.scope.can_evaluate(term)).count();
        let size = self.bound_set_size.max(8.0);
        let fan = if known == 0 { size } else { 2.0 };
        let mut next = partial.clone();
        self.drop_repeats(&mut next, fan);
        let set = self.term(&literal.args[0], &next.scope, &mut next.cost);
        let prefix = self.terms(&tuple[..known], &next.scope, &mut next.cost);
        next.pending.remove(position);
        next.push(Action::Members { set, arity: tuple.len(), prefix }, Some(literal), next.scope.rows * fan);
        let distinct = size * next.scope.combinations_in(&literal.args[..1]);
        tuple[known..].iter().for_each(|term| self.receive(&mut next, term, distinct, false));
        next
    }

    /// A measurement of the view's graph, or the worst case where the graph depends on parameters.
    pub(super) fn graph_size(&self, view: &ViewCall, measurement: GraphMeasurement, instances: f64) -> f64 {
        match self.is_cheap(&view.plan) {
            true => self.form.shape.size(Measurement::Graph(view.plan.clone(), measurement)),
            false => (view.plan.join.rows / instances).max(2.0),
        }
    }

    fn all_nodes(&mut self, partial: &PartialPlan, position: usize, edges: &Node) -> Option<PartialPlan> {
        let mut next = partial.clone();
        let literal = next.pending.remove(position);
        let view = self.view(edges, &literal.args[1..], &next.scope, &mut next.cost);
        let instances = next.scope.combinations_in(&literal.args[1..]);
        let nodes = self.graph_size(&view, GraphMeasurement::Nodes, instances);
        next.push(Action::Nodes { view, which: Nodes::All }, Some(&literal), next.scope.rows * nodes);
        next.choose(literal.args[0].as_var()?, nodes * instances);
        Some(next)
    }

    fn over_graph(
        &mut self,
        partial: &PartialPlan,
        position: usize,
        edges: &Node,
        span: PathLength,
    ) -> Option<PartialPlan> {
        let literal = &partial.pending[position];
        let unbound = |end: usize| literal.args[end].as_var().filter(|&var| !partial.scope.binds(var));
        let mut next = partial.clone();
        let view = self.view(edges, &literal.args[2..], &next.scope, &mut next.cost);
        match (unbound(0), unbound(1)) {
            (None, Some(to)) => self.walk(&mut next, position, view, span, true, to),
            (Some(from), None) => self.walk(&mut next, position, view, span, false, from),
            (Some(from), Some(to)) if span == PathLength::OneOrMore => {
                let instances = next.scope.combinations_in(&literal.args[2..]);
                let on_cycle = from == to;
                let nodes =
                    if on_cycle { 0.5 } else { self.graph_size(&view, GraphMeasurement::Nodes, instances) };
                self.drop_repeats(&mut next, nodes);
                if on_cycle {
                    next.pending.remove(position);
                }
                let which = if on_cycle { Nodes::OnCycle } else { Nodes::Sources };
                next.push(Action::Nodes { view, which }, Some(literal), next.scope.rows * nodes);
                next.choose(from, nodes * instances);
            }
            _ => return None,
        }
        Some(next)
    }

    fn walk(
        &mut self,
        next: &mut PartialPlan,
        position: usize,
        view: ViewCall,
        span: PathLength,
        forward: bool,
        end: FormVar,
    ) {
        let literal = next.pending[position].clone();
        let params = &literal.args[2..];
        let instances = next.scope.combinations_in(params);
        let nodes = self.graph_size(&view, GraphMeasurement::Nodes, instances);
        let fan = self.graph_size(&view, GraphMeasurement::Spread { forward }, instances);
        let mut after = next.clone();
        after.pending.remove(position);
        let matters = |var| after.is_live(var) || params.iter().any(|param| param.reads(var));
        let repeats = after.first_repeat(matters).filter(|_| self.form.uses(Rule::Walk));
        let context: Vec<_> =
            after.scope.bound.iter().filter(|bound| bound.step > 0 && matters(bound.var)).copied().collect();
        // Walks can share marks only while the rest of the row stays as it is.
        let shares = repeats.filter(|&step| context.iter().all(|bound| bound.step < step));
        if shares.is_none() {
            self.drop_repeats(next, fan);
        }
        let mut rows = next.scope.rows * fan;
        let shared = repeats.map(|_| {
            let context: Vec<_> = context.iter().map(|bound| Node::var(bound.var)).collect();
            (next.seen_set(None), self.terms(&context, &next.scope, &mut 0.0))
        });
        if let Some(step) = shares {
            rows = rows.min(next.steps[step - 1].rows * nodes);
        }
        let from = self.term(&literal.args[usize::from(!forward)], &next.scope, &mut next.cost);
        next.pending.remove(position);
        next.cost += rows * WALK_STEP_COST;
        next.push(
            Action::Walk(Box::new(WalkAction { view, from, span, forward, shared })),
            Some(&literal),
            rows,
        );
        next.choose(end, nodes * instances);
        if let Some(step) = shares {
            next.told_apart_by(step, &[end]);
        }
    }
}
