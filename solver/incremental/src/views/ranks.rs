//! Proves that a graph has no cycle, by keeping a rank for each node that rises along every edge.
//!
//! Ranks lie far apart, so most new edges already rise, or do once one node has moved. For an edge `u->v` that
//! does not, two searches take turns: one gathers what follows `v`, in order of rank, until there is room for
//! it all just above `u`, and the other does the same backwards from `u`. The first to find room moves its
//! nodes there. If a search meets the other end, the edge closes a cycle.
//!
//! For example, a list has the ranks `a: 0, b: 8, c: 16`, and `c` moves between `a` and `b`. The edge `c->b`
//! falls. The backward search gathers `c` and finds room between 0 and 8, so `c` gets 4.
//!
//! Invariant: after an update, each edge leads from a lower rank to a higher one, and only the ends of edges
//! have ranks.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use embee_state::StateValue;
use foldhash::HashMap;

use super::ViewRule;
use crate::query::{DirectedEdges, QueryHalt, QueryResult, QueryRun};
use crate::store::{KeptTable, KeptTableId, KeptTuple, Time};

const GAP: i64 = 1 << 32;

pub struct Ranks {
    pub edges: KeptTableId,
    pub is_path: bool,
}

/// The ranks of the graph that has these parameters.
struct GraphRanks<'a> {
    table: &'a mut KeptTable,
    params: &'a [StateValue],
}

impl GraphRanks<'_> {
    fn key(&self, node: StateValue) -> KeptTuple {
        self.params.iter().copied().chain([node]).collect()
    }

    fn get(&self, node: StateValue) -> Option<i64> {
        self.table.get(&self.key(node), Time::New).as_small()
    }

    fn set(&mut self, node: StateValue, rank: i64) -> QueryResult<()> {
        self.table.put(&self.key(node), StateValue::small(rank).ok_or(QueryHalt::TooCostly)?);
        Ok(())
    }
}

/// One of the two searches. The backward one negates every rank, and so works just as the forward one does.
struct RankSearch {
    graph: DirectedEdges,
    sign: i64,
    /// The other end of the edge, and its rank, above which the gathered nodes must go.
    anchor: (i64, StateValue),
    frontier: BinaryHeap<Reverse<(i64, StateValue)>>,
    gathered: Vec<(i64, StateValue)>,
}

impl RankSearch {
    fn new(graph: DirectedEdges, anchor: (i64, StateValue), start: (i64, StateValue)) -> Self {
        let sign = if graph.is_forward { 1 } else { -1 };
        let frontier = [Reverse((sign * start.0, start.1))].into();
        Self { graph, sign, anchor: (sign * anchor.0, anchor.1), frontier, gathered: Vec::new() }
    }

    /// Gathers one more node, and moves them all if there is room. Says whether there was.
    fn advance(&mut self, ranking: &mut GraphRanks, run: &mut QueryRun) -> QueryResult<bool> {
        let Some(Reverse((rank, node))) = self.frontier.pop() else { return Ok(true) };
        if node == self.anchor.1 {
            return Err(QueryHalt::Misshapen);
        }
        self.gathered.push((rank, node));
        while self.frontier.peek() == Some(&Reverse((rank, node))) {
            self.frontier.pop();
        }
        for next in self.graph.after(run.store, ranking.params, node, Time::New) {
            run.scratch.meter.spend(2)?;
            // An edge that does not rise is new, and will have its own turn.
            let later = ranking.get(next).map(|rank| self.sign * rank).filter(|&later| later > rank);
            self.frontier.extend(later.map(|later| Reverse((later, next))));
        }
        // Asking for the square keeps a crowded stretch from being renumbered again soon.
        let gaps = self.gathered.len() as i64 + 1;
        let spacing = match self.frontier.peek().map(|Reverse((ceiling, _))| ceiling - self.anchor.0) {
            Some(room) if room < gaps * gaps => return Ok(false),
            room => room.map_or(GAP, |room| GAP.min(room / gaps)),
        };
        for (place, &(rank, node)) in (1..).zip(&self.gathered) {
            ranking.set(node, self.sign * rank.max(self.anchor.0 + place * spacing))?;
        }
        Ok(true)
    }
}

impl Ranks {
    fn graph(&self) -> DirectedEdges {
        DirectedEdges { edges: self.edges, is_forward: true }
    }

    fn make_rise(&self, edge: &[StateValue], table: &mut KeptTable, run: &mut QueryRun) -> QueryResult<()> {
        let (params, tail, head) = self.graph().split(edge);
        let mut ranking = GraphRanks { table, params };
        let (low, high) = match (ranking.get(tail), ranking.get(head)) {
            _ if tail == head => return Err(QueryHalt::Misshapen),
            (Some(low), Some(high)) if low < high => return Ok(()),
            (Some(low), Some(high)) => ((low, tail), (high, head)),
            (Some(low), None) => return ranking.set(head, low + GAP),
            (None, Some(high)) => return ranking.set(tail, high - GAP),
            (None, None) => return ranking.set(tail, 0).and(ranking.set(head, GAP)),
        };
        let mut backward = RankSearch::new(self.graph().reversed(), high, low);
        let mut forward = RankSearch::new(self.graph(), low, high);
        while !backward.advance(&mut ranking, run)? && !forward.advance(&mut ranking, run)? {}
        Ok(())
    }

    /// A graph without cycles or forks is one path if it has one more node than edges.
    fn check_path<'a>(
        &self,
        mut edges: impl Iterator<Item = &'a [StateValue]>,
        table: &KeptTable,
        run: &QueryRun,
    ) -> QueryResult<()> {
        let forks = |graph: DirectedEdges, edge| {
            let (params, node, _) = graph.split(edge);
            graph.after(run.store, params, node, Time::New).nth(1).is_some()
        };
        let is_misshapen = self.is_path
            && (table.len() > run.store[self.edges].len() + 1
                || edges.any(|edge| forks(self.graph(), edge) || forks(self.graph().reversed(), edge)));
        if is_misshapen { Err(QueryHalt::Misshapen) } else { Ok(()) }
    }
}

impl ViewRule for Ranks {
    /// Ranks each node once all its predecessors have ranks.
    fn fill(&mut self, table: &mut KeptTable, run: &mut QueryRun) -> QueryResult<()> {
        let edges = || run.store[self.edges].all(Time::New).map(|row| run.store[self.edges].tuple(row));
        // For each node, its parameters, its predecessors still to come, and the least rank it may have.
        let mut waiting = HashMap::<(&[StateValue], StateValue), (u32, i64)>::default();
        for (params, tail, head) in edges().map(|edge| self.graph().split(edge)) {
            waiting.entry((params, tail)).or_default();
            waiting.entry((params, head)).or_default().0 += 1;
        }
        let mut ready: Vec<_> =
            waiting.iter().filter(|(_, it)| it.0 == 0).map(|(&node, _)| (node, 0)).collect();
        while let Some(((params, node), rank)) = ready.pop() {
            GraphRanks { table, params }.set(node, rank)?;
            for next in self.graph().after(run.store, params, node, Time::New) {
                let (count, least) = waiting.entry((params, next)).or_default();
                (*count, *least) = (*count - 1, (rank + GAP).max(*least));
                ready.extend((*count == 0).then_some(((params, next), *least)));
            }
        }
        if table.len() < waiting.len() {
            Err(QueryHalt::Misshapen)
        } else {
            self.check_path(edges(), table, run)
        }
    }

    fn update(&mut self, table: &mut KeptTable, run: &mut QueryRun) -> QueryResult<()> {
        let (store, graph) = (run.store, self.graph());
        for edge in store[self.edges].only(Time::New) {
            self.make_rise(edge, table, run)?;
        }
        for (params, tail, head) in store[self.edges].only(Time::Old).map(|edge| graph.split(edge)) {
            for node in [tail, head] {
                let has_edge =
                    |graph: DirectedEdges| graph.after(store, params, node, Time::New).next().is_some();
                if !has_edge(graph) && !has_edge(graph.reversed()) {
                    table
                        .put(&params.iter().copied().chain([node]).collect::<KeptTuple>(), StateValue::EMPTY);
                }
            }
        }
        debug_assert!(store[self.edges].only(Time::New).map(|edge| graph.split(edge)).all(
            |(params, tail, head)| {
                let ranking = GraphRanks { table, params };
                ranking.get(tail) < ranking.get(head)
            }
        ));
        self.check_path(store[self.edges].only(Time::New), table, run)
    }
}
