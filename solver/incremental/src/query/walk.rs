//! Walks over a table of edges.
//!
//! The last two columns are the ends of an edge. Any before them are parameters, and each value of those has
//! a graph of its own: the rows `g->a->b` and `h->b->a` make no cycle.
//!
//! Invariant: a walk visits each node at most once, and keeps its own stack, so neither a cycle nor a list of
//! a million harms it.

use embee_state::StateValue;
use foldhash::{HashMap, HashSet};

use super::{QueryResult, StepMeter};
use crate::store::{KeptTableId, KeptTuple, TableStore, Time};

/// A table of edges, read in one direction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct DirectedEdges {
    pub edges: KeptTableId,
    pub is_forward: bool,
}

impl DirectedEdges {
    pub fn reversed(self) -> Self {
        Self { is_forward: !self.is_forward, ..self }
    }

    /// The parameters of an edge, the node that it leaves in this direction, and the one that it enters.
    pub fn split(self, edge: &[StateValue]) -> (&[StateValue], StateValue, StateValue) {
        let (params, ends) = edge.split_at(edge.len() - 2);
        if self.is_forward { (params, ends[0], ends[1]) } else { (params, ends[1], ends[0]) }
    }

    /// The nodes one step after `node`.
    #[inline]
    pub fn after<'a>(
        self,
        store: &'a TableStore,
        params: &[StateValue],
        node: StateValue,
        time: Time,
    ) -> impl Iterator<Item = StateValue> + use<'a> {
        let (table, count) = (&store[self.edges], params.len());
        let (near, far) = if self.is_forward { (count, count + 1) } else { (count + 1, count) };
        let columns = ((1 << count) - 1) | 1 << near;
        let rows = match params {
            [] => table.matching(columns, &[node], time),
            _ => table.matching(columns, &params.iter().copied().chain([node]).collect::<KeptTuple>(), time),
        };
        rows.map(move |row| table.tuple(row)[far])
    }
}

/// The graph, the time, and the parameters followed by the node to start from.
pub type SearchOrigin = (DirectedEdges, Time, KeptTuple);

/// Gives each node that a path from the origin leads to, once.
pub struct PathSearch {
    origin: SearchOrigin,
    /// The node whose edges are to be followed next.
    last: Option<StateValue>,
    pending: Vec<StateValue>,
    seen: HashSet<StateValue>,
}

impl PathSearch {
    pub fn new(origin: SearchOrigin, is_reflexive: bool) -> Self {
        let start = origin.2.last().copied().filter(|start| !start.is_empty());
        let pending = Vec::from_iter(start.filter(|_| is_reflexive));
        Self {
            origin,
            last: start.filter(|_| !is_reflexive),
            seen: pending.iter().copied().collect(),
            pending,
        }
    }

    pub fn next(&mut self, store: &TableStore, meter: &mut StepMeter) -> QueryResult<Option<StateValue>> {
        let (graph, time, start) = &self.origin;
        if let Some(last) = self.last {
            for node in graph.after(store, &start[..start.len() - 1], last, *time) {
                meter.step()?;
                if self.seen.insert(node) {
                    self.pending.push(node);
                }
            }
        }
        self.last = self.pending.pop();
        Ok(self.last)
    }
}

/// Searches that may be taken up again, while no table changes. Many tests from one node then cost one walk.
#[derive(Default)]
pub struct Searches(HashMap<SearchOrigin, PathSearch>);

impl Searches {
    /// Whether a path of one or more steps joins the last two values of `tuple`. It searches from both ends
    /// by turns, so in a tree it costs about the depth, whichever way the edges point.
    pub fn connect(
        &mut self,
        store: &TableStore,
        edges: KeptTableId,
        time: Time,
        tuple: &[StateValue],
        meter: &mut StepMeter,
    ) -> QueryResult<bool> {
        let mut sides = [true, false].map(|is_forward| {
            let graph = DirectedEdges { edges, is_forward };
            let (params, start, goal) = graph.split(tuple);
            let origin = (graph, time, params.iter().copied().chain([start]).collect());
            (self.0.remove(&origin).unwrap_or_else(|| PathSearch::new(origin, false)), goal)
        });
        let mut turn = 0;
        let is_connected = loop {
            let (search, goal) = &mut sides[turn % 2];
            let is_over = search.next(store, meter)?.is_none();
            if is_over || search.seen.contains(goal) {
                break search.seen.contains(goal);
            }
            turn += 1;
        };
        self.0.extend(sides.map(|(search, _)| (search.origin.clone(), search)));
        Ok(is_connected)
    }
}
