//! For each node of a graph without cycles, a sum or an extreme over all the nodes after it.
//!
//! A node's fold combines, for each successor, that one's own value and its fold. A change is passed back
//! along the edges, latest rank first, and stops wherever the fold stays the same. For example, a new leaf
//! raises the greatest key below its parent, but seldom that below the root.
//!
//! A sum would count a node once for each path to it, so it needs a graph in which paths never fork, or in
//! which they never meet.
//!
//! Invariant: a node is refreshed only after all its stale successors, so each is refreshed once in a change.

use std::collections::BinaryHeap;

use embee_state::StateValue;

use super::ViewRule;
use crate::form::{Fold, Fresh, LiveNode, LiveVar, changes};
use crate::query::{Code, DirectedEdges, QueryHalt, QueryResult, QueryRun, Triggers, combine, neutral};
use crate::store::{KeptTable, KeptTableId, Time};

pub struct Folds {
    graph: DirectedEdges,
    ranks: KeptTableId,
    fold: Fold,
    node: LiveVar,
    own: Code,
    changed: Triggers,
    /// For a sum, the direction in which no node has two neighbours.
    narrow: Option<DirectedEdges>,
    stale: BinaryHeap<(i64, StateValue)>,
}

fn forks<'a>(
    graph: DirectedEdges,
    mut edges: impl Iterator<Item = &'a [StateValue]>,
    run: &QueryRun,
) -> bool {
    edges.any(|edge| graph.after(run.store, &[], graph.split(edge).1, Time::New).nth(1).is_some())
}

impl Folds {
    pub fn new(
        graph: DirectedEdges,
        ranks: KeptTableId,
        fold: Fold,
        node: LiveVar,
        own: &LiveNode,
        fresh: &Fresh,
    ) -> QueryResult<Self> {
        let changed = Triggers::new(changes(own, &[node], fresh).map_err(|_| QueryHalt::TooCostly)?, &[node]);
        let (own, stale) = (Code::new(own, fresh), BinaryHeap::new());
        Ok(Self { graph, ranks, fold, node, own, changed, narrow: None, stale })
    }

    fn mark(&mut self, node: StateValue, run: &QueryRun) {
        // A node without a rank has no edges, so its turn does not matter.
        let rank = run.store[self.ranks].get(&[node], Time::New).as_small().unwrap_or(0);
        self.stale.push((if self.graph.is_forward { rank } else { -rank }, node));
    }

    fn mark_before(&mut self, node: StateValue, run: &QueryRun) {
        self.graph
            .reversed()
            .after(run.store, &[], node, Time::New)
            .for_each(|earlier| self.mark(earlier, run));
    }

    /// Says whether the node's fold changed.
    fn refresh(&self, node: StateValue, table: &mut KeptTable, run: &mut QueryRun) -> QueryResult<bool> {
        let (universe, mut total) = (&*run.store.universe, neutral(self.fold));
        for next in self.graph.after(run.store, &[], node, Time::New) {
            run.scratch.meter.spend(3)?;
            run.set(self.node, next);
            let part = combine(universe, self.fold, run.value(&self.own)?, table.get(&[next], Time::New))?;
            total = combine(universe, self.fold, total, part)?;
        }
        Ok(table.put(&[node], if total == neutral(self.fold) { StateValue::EMPTY } else { total }))
    }
}

impl ViewRule for Folds {
    fn fill(&mut self, table: &mut KeptTable, run: &mut QueryRun) -> QueryResult<()> {
        let (edges, ranks) = (&run.store[self.graph.edges], &run.store[self.ranks]);
        if self.fold == Fold::Sum {
            let is_narrow =
                |&graph: &DirectedEdges| !forks(graph, edges.all(Time::New).map(|row| edges.tuple(row)), run);
            // In a list both directions are narrow. A function is sure to stay so, and a tree has one parent.
            let likelier = DirectedEdges { is_forward: edges.is_function(), ..self.graph };
            self.narrow = Some(
                [likelier, likelier.reversed()].into_iter().find(is_narrow).ok_or(QueryHalt::Misshapen)?,
            );
        }
        ranks.all(Time::New).for_each(|row| self.mark(ranks.tuple(row)[0], run));
        let mut nodes = std::mem::take(&mut self.stale).into_vec();
        nodes.sort_unstable();
        nodes.iter().rev().try_for_each(|&(_, node)| self.refresh(node, table, run).map(drop))
    }

    fn update(&mut self, table: &mut KeptTable, run: &mut QueryRun) -> QueryResult<()> {
        let edges = &run.store[self.graph.edges];
        if self.narrow.is_some_and(|graph| forks(graph, edges.only(Time::New), run)) {
            return Err(QueryHalt::Misshapen);
        }
        for node in run.rows(self.changed.fired(run.store), &[self.node])? {
            self.mark_before(node, run);
        }
        for edge in edges.only(Time::Old).chain(edges.only(Time::New)) {
            self.mark(self.graph.split(edge).1, run);
        }
        while let Some((rank, node)) = self.stale.pop() {
            if self.stale.peek() != Some(&(rank, node)) && self.refresh(node, table, run)? {
                self.mark_before(node, run);
            }
        }
        Ok(())
    }
}
