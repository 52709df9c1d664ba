//! Runs the loops and tests that follow paths in the graph of a view.
//!
//! A test for a path first uses a walk, which is kept for the next test from the same end. Once many walks
//! have been abandoned, it uses the graph's intervals. The invariant is that walks share their marks only
//! while the rest of the row stays the same, so a node that is skipped would only have repeated a row.
//!
//! Before: `x in Roots.*kids` walks a subtree once for each root above it. After: it visits each node once.

use std::rc::Rc;
use std::sync::Arc;

use embee_state::StateValue;

use super::Worker;
use super::loops::{BranchRun, KeepGoing, Seen, SharedWalk};
use super::sets::is_one;
use super::shared::{ArgValues, MemorySize, ThreadRc};
use super::worker::{EvalResult, slot, timed_out};
use crate::Rule;
use crate::form::PathLength;
use crate::graph::{Graph, GraphWalk, NONE};
use crate::numbering::Numbering;
use crate::plan::{Nodes, ViewCall, ViewPlan, WalkAction};

impl MemorySize for Graph {
    fn words(&self) -> usize {
        self.size()
    }
}

/// A worker keeps this many graphs of one view at hand.
const RECENT_GRAPHS: usize = 32;

/// One graph of a view, with the walks that answer tests on it.
pub struct ViewState {
    args: ArgValues,
    graph: ThreadRc<Graph>,
    /// Backward, then forward: where the walk began, and how far it has come.
    walks: [(u32, GraphWalk); 2],
    last_target: u32,
    /// Steps of walks that were given up for another source.
    wasted: usize,
    /// Steps since a walk was last given up.
    current: usize,
}

impl Worker<'_> {
    pub(super) fn build_graph(&mut self, view: &ViewPlan, args: &[StateValue]) -> EvalResult<Arc<Graph>> {
        let build = |worker: &mut Self| {
            worker.as_shared_work(worker.shared.max_words() as u64, |worker| {
                let pairs = worker.cells(&view.join, args, 2)?;
                let graph = Graph::new(pairs, worker.shared.deadline).map_err(timed_out)?;
                worker.tick(graph.size()).map(|()| graph)
            })
        };
        let cache = &self.shared.graphs;
        if !view.edges.has_call {
            return cache.get_or_build(self, (view.id, args), true, build);
        }
        // A call may need this very graph, so no lock is held.
        if let Some(graph) = cache.peek(view.id, args) {
            return Ok(graph);
        }
        let graph = Arc::new(build(self)?);
        cache.keep(view.id, args, &graph, self.stored);
        Ok(graph)
    }

    #[inline]
    fn view_state(&mut self, view: &ViewPlan, args: &[StateValue]) -> EvalResult<&mut ViewState> {
        let recent = self.views.get(view.slot).and_then(Option::as_deref).unwrap_or_default();
        let position = match recent.iter().rposition(|state| state.args.iter().eq(args)) {
            Some(position) => position,
            None => self.add_graph(view, args)?,
        };
        Ok(&mut self.views[view.slot].get_or_insert_default()[position])
    }

    fn add_graph(&mut self, view: &ViewPlan, args: &[StateValue]) -> EvalResult<usize> {
        let graph = Rc::new(self.build_graph(view, args)?);
        let recent = slot(&mut self.views, view.slot).get_or_insert_default();
        let words: usize = recent.iter().map(|state| state.graph.size()).sum();
        if recent.len() == RECENT_GRAPHS || words > self.stored.total * 8 {
            recent.clear();
        }
        let walks = [(); 2].map(|()| (NONE, GraphWalk::default()));
        recent.push(ViewState { args: args.into(), graph, walks, last_target: NONE, wasted: 0, current: 0 });
        Ok(recent.len() - 1)
    }

    #[inline]
    pub(super) fn graph(&mut self, view: &ViewPlan, args: &[StateValue]) -> EvalResult<ThreadRc<Graph>> {
        Ok(self.view_state(view, args)?.graph.clone())
    }

    pub(super) fn graph_at_hand(&self, view: &ViewPlan) -> Option<&Graph> {
        Some(&self.views.get(view.slot)?.as_ref()?.last()?.graph)
    }

    pub(super) fn graph_for(
        &mut self,
        view: &ViewCall,
        registers: &[StateValue],
    ) -> EvalResult<ThreadRc<Graph>> {
        let args = self.terms(&view.args, registers)?;
        self.graph(&view.plan, &args)
    }

    /// Whether a path of no steps joins the value to itself.
    #[inline]
    pub(super) fn has_empty_path(&self, span: PathLength, value: StateValue) -> bool {
        match span {
            PathLength::OneOrMore => false,
            PathLength::Any => is_one(value),
            PathLength::AnyInUniv => self.stored.in_univ(value),
        }
    }

    /// Whether a path of at least one step joins the values.
    pub(super) fn reaches(
        &mut self,
        view: &ViewCall,
        from: StateValue,
        to: StateValue,
        registers: &[StateValue],
    ) -> EvalResult<bool> {
        if !is_one(from) || !is_one(to) {
            return Ok(false);
        }
        let (args, options) = (self.terms(&view.args, registers)?, self.shared.options);
        let state = self.view_state(&view.plan, &args)?;
        let Some((from, to)) = state.graph.node(from).zip(state.graph.node(to)) else { return Ok(false) };
        if from == to {
            return Ok(state.graph.components().is_cyclic(from));
        }
        let is_worthwhile =
            options.forces_bulk || state.wasted > state.graph.size() / 4 || state.graph.has_intervals();
        let (mut verdict, mut tried) = (None, 0);
        if is_worthwhile && options.uses(Rule::Intervals) {
            if let Some(sure) = state.graph.surely_reaches(from, to) {
                return Ok(sure);
            }
            // A walk that is under way from either end has paid for most of the answer.
            if state.walks[1].0 != from && state.walks[0].0 != to {
                (verdict, tried) = state.graph.reaches_nearby(from, to);
            }
        }
        let (reaches, steps) = verdict.map_or_else(|| state.search(from, to), |reaches| (reaches, 0));
        self.tick(steps + tried / 4).map(|()| reaches)
    }

    pub(super) fn nodes(
        &mut self,
        run: &mut BranchRun,
        at: usize,
        view: &ViewCall,
        which: Nodes,
    ) -> KeepGoing {
        let graph = self.graph_for(view, run.registers)?;
        if which == Nodes::OnCycle && graph.components().is_acyclic() {
            return Ok(true);
        }
        self.tick(graph.len() / 8)?;
        for node in 0..graph.len() as u32 {
            let is_listed = match which {
                Nodes::All => true,
                Nodes::OnCycle => graph.components().is_cyclic(node),
                Nodes::Sources => !graph.edges(true).row(node).is_empty(),
            };
            if is_listed && !self.row_of(run, at, graph.value(node))? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    pub(super) fn walk(&mut self, run: &mut BranchRun, at: usize, action: &WalkAction) -> KeepGoing {
        let from = self.term(&action.from, run.registers)?;
        if !is_one(from) {
            return Ok(true);
        }
        let graph = self.graph_for(&action.view, run.registers)?;
        // An unknown row must not share marks, or it would hide nodes from a later row that is certain.
        let Some((slot, context)) = action.shared.as_ref().filter(|_| run.row_unknown.is_none()) else {
            let mut walk = self.spare_walks.pop().unwrap_or_default();
            walk.restart(graph.len());
            let flow = self.walk_from(run, at, action, (&graph, &mut walk), from);
            self.spare_walks.push(walk);
            return flow;
        };
        let context = self.terms(context, run.registers)?;
        let mut shared = match std::mem::replace(&mut run.seen[*slot], Seen::Nothing) {
            Seen::Walk(shared) if shared.context == context && Arc::ptr_eq(&shared.graph, &graph) => shared,
            seen => {
                let mut walk = if let Seen::Walk(old) = seen {
                    old.walk
                } else {
                    self.spare_walks.pop().unwrap_or_default()
                };
                walk.restart(graph.len());
                Box::new(SharedWalk { walk, context, graph: graph.clone(), isolated: Numbering::new(1) })
            }
        };
        let is_repeat = graph.node(from).is_none() && !shared.isolated.intern(&[from]).1;
        let flow = if is_repeat {
            Ok(true)
        } else {
            self.walk_from(run, at, action, (&graph, &mut shared.walk), from)
        };
        run.seen[*slot] = Seen::Walk(shared);
        flow
    }

    fn walk_from(
        &mut self,
        run: &mut BranchRun,
        at: usize,
        action: &WalkAction,
        (graph, walk): (&Graph, &mut GraphWalk),
        from: StateValue,
    ) -> KeepGoing {
        let (has_empty_path, edges) = (self.has_empty_path(action.span, from), graph.edges(action.forward));
        match graph.node(from) {
            None if has_empty_path => return self.row_of(run, at, from),
            None => return Ok(true),
            Some(node) if has_empty_path => walk.add(node),
            Some(node) => walk.add_all(edges.row(node)),
        }
        let prefetches = self.prefetches();
        while let Some(node) = walk.next(edges) {
            if prefetches && let Some(batch) = walk.next_batch() {
                self.prefetch(run.step(at), 0, batch.iter().map(|&node| graph.value(node)));
            }
            self.steps += edges.row(node).len() as u64 / 4;
            if !self.row_of(run, at, graph.value(node))? {
                return Ok(false);
            }
        }
        Ok(true)
    }
}

impl ViewState {
    /// Searches for a path. If an earlier test had the same source or target, its walk goes on from where it
    /// stopped. Gives the answer and the steps taken.
    fn search(&mut self, from: u32, to: u32) -> (bool, usize) {
        let keeps_target = self.walks[0].0 == to || self.last_target == to;
        let forward = self.walks[1].0 == from || !keeps_target;
        self.last_target = to;
        let (start, goal) = if forward { (from, to) } else { (to, from) };
        let (edges, (source, walk)) = (self.graph.edges(forward), &mut self.walks[usize::from(forward)]);
        if std::mem::replace(source, start) != start {
            self.wasted += std::mem::take(&mut self.current) + 1;
            walk.restart(self.graph.len());
            walk.add_all(edges.row(start));
        }
        let mut steps = 0;
        while !walk.has_found(goal)
            && let Some(node) = walk.next(edges)
        {
            steps += 1 + edges.row(node).len() / 4;
        }
        self.current += steps;
        (walk.has_found(goal), steps)
    }
}
