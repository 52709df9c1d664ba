//! Plans a closed aggregate. It always gets a probe, which works it out for one value of its parameters.
//! If it is needed often, it also gets bulk forms, which work it out for all their values at once.
//!
//! The invariant is that a bulk form gives the probe's result or none. Each parameter is fixed for one
//! build, or is a key that the rows are grouped by, or is served by a sweep, a fold or a tree of boxes.
//!
//! Before: `count{q | q.account = a and q.serial < s}` scans an account's postings for each `a` and `s`.
//! After: a sweep by `s` with the key `a` sorts the postings once, and each count is a binary search.

use std::sync::Arc;

use super::compile::{Demand, MAX_SPECULATION};
use super::region::{DraftQuantifier, RegionDraft, Scale};
use super::scope::PlanScope;
use super::search::with_keys;
use super::{
    Axis, AxisBound, Bulk, BulkForm, ParameterRegion, PlanCompiler, PositionTest, Query, RegionCondition,
    RegionQuantifier,
};
use crate::Rule;
use crate::form::{Aggregate, Conjunction, Node, Op};
use crate::reducer::Reducer;
use crate::shape::GraphMeasurement;

const MAX_BULKS: usize = 2;
/// Every subset of this many parameters is tried as the keys of a group.
const MAX_FREELY_GROUPED: usize = 3;
const SETUP_COST: f64 = 40.0;
const STORING_COST: f64 = 2.0;
const SORTING_COST: f64 = 8.0;
const FOLDING_COST: f64 = 3.0;
const BOXING_COST: f64 = 24.0;
const BOX_SEARCH_COST: f64 = 64.0;
const MEMBER_SEARCH_COST: f64 = 16.0;
/// A form that is built again for each value of a parameter must look this many times cheaper than one
/// that is built once, because the number of those values is rounded and may be too low.
const REBUILDING_RISK: f64 = 2.0;

/// The only literal that reads a parameter. A sweep can serve it if it is a comparison, and a fold if it is a
/// path. Its other operand is called the row's position.
#[derive(Clone, Copy)]
struct ParameterLink {
    param: usize,
    literal: usize,
    /// Which operand the parameter is.
    side: usize,
    has_repeats: bool,
}

impl PlanCompiler<'_> {
    pub(super) fn query(&mut self, node: &Node, demand: &Demand) -> Arc<Query> {
        // A plan that is made at the limit of speculation has no bulk forms, so it is cached apart from the others.
        let is_deep = self.speculation >= MAX_SPECULATION;
        let memo = (node.clone(), self.memo_key(demand), is_deep);
        let shallow = || self.queries.get(&(node.clone(), memo.1.clone(), false));
        if let Some(known) = self.queries.get(&memo).or_else(shallow) {
            return known.clone();
        }
        self.under_way.push(node.clone());
        let written = node.as_aggregate().map_or(Aggregate::Tuples, |(kind, _)| kind);
        let reducer = Reducer::of(written, node.args.len() - 1);
        let kind = if reducer == Some(Reducer::Two) {
            Aggregate::Summary { greatest: None, two: true }
        } else {
            written
        };
        let params: Vec<_> = (0..node.free.len()).collect();
        let probe = self.join_of(kind, Conjunction::of(node), demand.scope(node, &params));

        let may_bulk = reducer.is_some() && self.may_run_unguarded(node);
        let mut bulks = Vec::new();
        if may_bulk && demand.calls() > 1.0 && self.may_speculate() {
            bulks = self.speculate(|compiler| compiler.bulks(kind, node, demand));
        }
        self.under_way.pop();
        let bulk_cost = bulks.first().map_or(f64::MAX, |(_, cost)| *cost);
        // Probing until that has cost about as much as the bulk form would is never much worse than the best choice.
        let probe_allowance = match bulks.first() {
            _ if self.form.options.forces_bulk => 0.0,
            // Boxes are costly to build and to search, so the probes must first prove slow.
            Some((bulk, _)) if bulk_cost > probe.cost || matches!(bulk.form, BulkForm::Boxes(_)) => {
                bulk.build_cost / 2.0
            }
            _ => 0.0,
        };
        let query = Arc::new(Query {
            slot: self.next_slot(),
            node: node.clone(),
            reducer,
            cost: probe.cost.min(bulk_cost),
            probe,
            bulks: bulks.into_iter().map(|(bulk, _)| bulk).collect(),
            probe_allowance: probe_allowance as u64,
        });
        self.queries.insert(memo, query.clone());
        query
    }

    /// The cheapest bulk forms, each with its cost over all calls.
    fn bulks(&mut self, kind: Aggregate, node: &Node, demand: &Demand) -> Vec<(Bulk, f64)> {
        let params: Vec<_> = (0..node.free.len()).collect();
        let mut choices: Vec<(Option<ParameterLink>, Vec<usize>)> = Vec::new();
        if self.form.uses(Rule::Group) {
            choices.extend(
                subsets(&params).into_iter().filter(|keys| !keys.is_empty()).map(|keys| (None, keys)),
            );
        }
        for link in params.iter().filter_map(|&param| link(kind, node, param)) {
            let others: Vec<_> = params.iter().copied().filter(|&param| param != link.param).collect();
            match node.args[0].conjuncts()[link.literal].op {
                Op::Reach(..) if self.form.uses(Rule::Fold) => choices.push((Some(link), Vec::new())),
                Op::Less | Op::Not if self.form.uses(Rule::Sweep) => {
                    choices.extend(subsets(&others).into_iter().map(|keys| (Some(link), keys)));
                }
                _ => {}
            }
        }
        let mut bulks: Vec<_> = choices
            .into_iter()
            .filter_map(|(link, keys)| self.bulk(kind, node, demand, link, keys))
            .collect();
        let cautious = |(bulk, cost): &(Bulk, f64)| {
            let is_rebuilt = demand.scope(node, &bulk.fixed).rows > 1.0;
            if is_rebuilt { cost * REBUILDING_RISK } else { *cost }
        };
        bulks.sort_by(|a, b| cautious(a).total_cmp(&cautious(b)));
        if self.form.options.forces_bulk {
            bulks.sort_by_key(|(bulk, _)| matches!(bulk.form, BulkForm::Group));
        }
        bulks.truncate(MAX_BULKS);
        // Boxes are a last resort, so planning them must not cut short the search for better plans.
        let effort = self.effort;
        let boxes = self.boxes(kind, node, demand);
        self.effort = effort + (self.effort - effort) / 4;
        if let Some(boxes) = boxes {
            let is_better = |(_, cost): &&(Bulk, f64)| *cost <= boxes.1 && !self.form.options.forces_bulk;
            bulks.insert(bulks.iter().take_while(is_better).count(), boxes);
        }
        bulks
    }

    /// Plans a tree of boxes, where more literals read the parameters than one sweep or fold can serve.
    fn boxes(&mut self, kind: Aggregate, node: &Node, demand: &Demand) -> Option<(Bulk, f64)> {
        if !self.form.uses(Rule::Boxes) {
            return None;
        }
        let (draft, rest) = RegionDraft::of(self.form, node)?;
        let (linked, others): (Vec<_>, Vec<_>) =
            (0..node.free.len()).partition(|&param| draft.linked.contains(&node.free[param]));
        if matches!(linked[..], [param] if link(kind, node, param).is_some())
            || draft.axes.iter().all(|(scale, _)| *scale == Scale::Named)
            || !draft.axes.iter().all(|(_, position)| has_one_position(kind, node, position))
        {
            return None;
        }
        let picks_graph = |param: usize| {
            let reads = |args: &[Node]| args.iter().any(|arg| arg.reads(node.free[param]));
            draft.axes.iter().any(|(scale, _)| matches!(scale, Scale::Path { args, .. } if reads(args)))
        };
        let mut choices = vec![others.into_iter().filter(|&param| !picks_graph(param)).collect(), Vec::new()];
        choices.dedup();
        let plan = |keys| self.boxes_by(kind, node, demand, (&draft, &rest), linked.clone(), keys);
        choices.into_iter().filter_map(plan).min_by(|(_, a), (_, b)| a.total_cmp(b))
    }

    fn boxes_by(
        &mut self,
        kind: Aggregate,
        node: &Node,
        demand: &Demand,
        (draft, rest): (&RegionDraft, &Conjunction),
        params: Vec<usize>,
        keys: Vec<usize>,
    ) -> Option<(Bulk, f64)> {
        let every: Vec<_> = (0..node.free.len()).collect();
        let fixed: Vec<_> =
            every.iter().copied().filter(|param| !params.contains(param) && !keys.contains(param)).collect();
        let scope = demand.scope(node, &fixed);
        let mut all = rest.clone();
        all.terms.splice(..0, draft.axes.iter().map(|(_, position)| position.clone()));
        let mut join = self.join_of(kind, with_keys(all.clone(), node, &keys), scope.clone());
        // If only a path could list a position, the graph's nodes are listed in its place.
        let on_graph = |condition: &RegionCondition| {
            let &RegionCondition::Bound(at) = condition else { return None };
            let (PositionTest::Joined, axis, _) = draft.bounds[at] else { return None };
            let (Scale::Path { edges, args, .. }, position) = &draft.axes[axis] else { return None };
            Some(Node::new(Op::OnGraph(edges.clone()), [std::slice::from_ref(position), args].concat()))
        };
        let sources: Vec<_> = draft.conditions.iter().filter(|_| join.guesses).filter_map(on_graph).collect();
        let is_partial = !sources.is_empty();
        if is_partial {
            all.literals.splice(..0, sources);
            join = self.join_of(kind, with_keys(all.clone(), node, &keys), scope.clone());
        }
        if join.guesses {
            return None;
        }
        let mut cost = join.cost + join.rows * BOXING_COST + scope.rows * SETUP_COST;
        let is_left_out = |axis: usize| {
            draft.conditions.iter().any(|condition| {
                matches!(condition, RegionCondition::Not(bound) if matches!(**bound, RegionCondition::Bound(at) if draft.bounds[at].1 == axis))
            })
        };
        let (mut axes, mut roles) = (Vec::new(), vec![u8::MAX - 1, u8::from(is_partial)]);
        // The cached tree is named by its axes too, since another plan of the same node may have other axes.
        let mut stored = vec![node.clone()];
        for (at, (scale, position)) in draft.axes.iter().enumerate() {
            stored.push(position.clone());
            roles.push(u8::from(*scale == Scale::Ordered));
            axes.push(match scale {
                Scale::Ordered => Axis::Ordered,
                Scale::Named => Axis::Named { splits: !is_left_out(at) },
                Scale::Path { edges, args, span, is_source } => {
                    stored.push(Node::new(Op::Reach(edges.clone(), *span), args.clone()));
                    roles.push(2 + u8::from(*is_source));
                    Axis::Path {
                        view: self.view(edges, args, &scope, &mut cost),
                        span: *span,
                        is_source: *is_source,
                    }
                }
            });
        }
        roles.extend(
            every.iter().map(|param| u8::from(keys.contains(param)) + 2 * u8::from(params.contains(param))),
        );
        let id = self.identities.of(&Node::new(Op::And, stored), &roles);
        let (each_call, build_cost) = (demand.scope(node, &every), cost / scope.rows);
        let bounds = self.axis_bounds(&draft.bounds, &each_call, &mut cost);
        let mut quantifiers = Vec::new();
        for quantifier in &draft.quantifiers {
            quantifiers.push(self.region_quantifier(quantifier, &each_call, &mut cost)?);
        }
        let condition = RegionCondition::All(draft.conditions.clone());
        let region = ParameterRegion { params, axes, bounds, condition, quantifiers, is_partial };
        let form = BulkForm::Boxes(Box::new(region));
        Some((Bulk { id, fixed, keys, form, join, build_cost }, cost + demand.calls() * BOX_SEARCH_COST))
    }

    fn axis_bounds(
        &mut self,
        bounds: &[(PositionTest, usize, Node)],
        scope: &PlanScope,
        cost: &mut f64,
    ) -> Vec<AxisBound> {
        bounds
            .iter()
            .map(|(comparison, axis, outer)| (*comparison, *axis, self.term(outer, scope, cost)))
            .collect()
    }

    /// `None` if the members cannot all be listed.
    fn region_quantifier(
        &mut self,
        draft: &DraftQuantifier,
        each_call: &PlanScope,
        cost: &mut f64,
    ) -> Option<RegionQuantifier> {
        let members = self.subquery(&draft.members, each_call, cost);
        if members.query.probe.guesses {
            return None;
        }
        let each_member = each_call.with(draft.vars.iter().copied(), members.query.probe.rows);
        *cost += each_member.rows * MEMBER_SEARCH_COST;
        let bounds = self.axis_bounds(&draft.bounds, &each_member, cost);
        Some(RegionQuantifier { members, bounds, condition: draft.condition.clone() })
    }

    /// Plans a group by `keys`. With a link, it plans a sweep or a fold.
    fn bulk(
        &mut self,
        kind: Aggregate,
        node: &Node,
        demand: &Demand,
        link: Option<ParameterLink>,
        keys: Vec<usize>,
    ) -> Option<(Bulk, f64)> {
        let role = |param: usize| {
            if link.is_some_and(|link| link.param == param) { 2 } else { u8::from(keys.contains(&param)) }
        };
        let roles: Vec<_> = (0..node.free.len()).map(role).collect();
        let fixed: Vec<_> = (0..node.free.len()).filter(|&param| roles[param] == 0).collect();
        let scope = demand.scope(node, &fixed);
        let mut all = Conjunction::of(node);
        let speculation = self.speculation;
        let linking = link.map(|link| (link, all.literals.remove(link.literal)));
        if let Some((link, literal)) = &linking {
            all.terms.insert(0, literal.signed().0.args[1 - link.side].clone());
            if matches!(literal.op, Op::Reach(..))
                && let Some(bests) = self.best_by_position(kind, &all, &scope)
            {
                // The inner extreme needs a fold of its own, however deep this one lies.
                self.speculation = speculation.min(MAX_SPECULATION - 1);
                all = bests;
            }
        }
        let mut join = self.join_of(kind, with_keys(all.clone(), node, &keys), scope.clone());
        // If only the path could list the position, the graph's nodes are listed in its place.
        let on_graph = linking.as_ref().filter(|_| join.guesses).and_then(|(_, path)| match &path.op {
            Op::Reach(edges, _) => {
                Some(Node::new(Op::OnGraph(edges.clone()), [&all.terms[..1], &path.args[2..]].concat()))
            }
            _ => None,
        });
        let is_partial = on_graph.is_some();
        if let Some(on_graph) = on_graph {
            all.literals.insert(0, on_graph);
            join = self.join_of(kind, all, scope.clone());
        }
        self.speculation = speculation;
        if join.guesses {
            return None;
        }
        let mut cost = join.cost + join.rows * STORING_COST + scope.rows * SETUP_COST;
        let form = match linking.as_ref().map(|(link, literal)| (*link, literal.signed())) {
            None => BulkForm::Group,
            Some((ParameterLink { param, side, .. }, (path, _))) if path.op != Op::Less => {
                let Op::Reach(edges, span) = &path.op else { return None };
                let view = self.view(edges, &path.args[2..], &scope, &mut cost);
                let nodes =
                    self.graph_size(&view, GraphMeasurement::Nodes, scope.combinations_in(&path.args[2..]));
                cost += scope.rows * nodes * FOLDING_COST;
                BulkForm::Fold { param, view, span: *span, forward: side == 0, is_partial }
            }
            Some((ParameterLink { param, side, has_repeats, .. }, (_, is_positive))) => {
                cost += (join.rows + demand.calls()) * SORTING_COST;
                BulkForm::Sweep { param, below: (side == 1) == is_positive, strict: is_positive, has_repeats }
            }
        };
        // A fold over only the graph's nodes gets its own id, so that a plan which needs all rows never reads it.
        let id = self.identities.of(node, &[&roles[..], &[u8::from(is_partial)]].concat());
        Some((Bulk { id, fixed, keys, form, join, build_cost: cost / scope.rows }, cost))
    }
}

/// The sets of parameters to try as keys: all subsets of a few, or else all, none, and all but one.
fn subsets(params: &[usize]) -> Vec<Vec<usize>> {
    let without = |left_out: usize| params.iter().copied().filter(|&param| param != left_out).collect();
    if params.len() > MAX_FREELY_GROUPED {
        return [params.to_vec(), Vec::new()]
            .into_iter()
            .chain(params.iter().map(|&param| without(param)))
            .collect();
    }
    let subset =
        |mask: usize| (0..params.len()).filter(|at| mask >> at & 1 == 1).map(|at| params[at]).collect();
    (0..1 << params.len()).map(subset).collect()
}

fn link(kind: Aggregate, node: &Node, param: usize) -> Option<ParameterLink> {
    let (var, terms) = (node.free[param], &node.args[1..]);
    let mut readers = node.args[0].conjuncts().iter().enumerate().filter(|(_, literal)| literal.reads(var));
    let (literal, reader) = readers.next().filter(|_| !terms.iter().any(|term| term.reads(var)))?;
    let (atom, is_positive) = reader.signed();
    let side = atom.args.iter().take(2).position(|arg| arg.as_var() == Some(var))?;
    let is_alone = readers.next().is_none() && atom.args.iter().filter(|arg| arg.reads(var)).count() == 1;
    let is_outer = |node: &Node, operand: &Node| operand.free.iter().all(|&var| node.reads(var));
    let fits = match atom.op {
        Op::Less => true,
        Op::Reach(..) => is_positive && atom.args[2..].iter().all(|arg| is_outer(node, arg)),
        _ => false,
    };
    let has_repeats = fits && !has_one_position(kind, node, &atom.args[1 - side]);
    (fits && is_alone && (!has_repeats || atom.op == Op::Less)).then_some(ParameterLink {
        param,
        literal,
        side,
        has_repeats,
    })
}

/// Whether each tuple that is counted has just one position. With several, it would be counted at each.
fn has_one_position(kind: Aggregate, node: &Node, position: &Node) -> bool {
    let terms = &node.args[1..];
    let is_counted = |var| node.reads(var) || terms.iter().any(|term| term.as_var() == Some(var));
    !kind.counts_duplicates()
        || position.free.iter().all(|&var| is_counted(var))
        || terms[..terms.len() - usize::from(kind.is_sum())].contains(position.uncast())
}
