//! Walks over a table of edges.
//!
//! The last two columns are the ends of an edge. Any before them are parameters, and each value of those has
//! a graph of its own: the rows `g->a->b` and `h->b->a` make no cycle.

use embee_state::Value;
use foldhash::HashSet;

use super::{Meter, Outcome};
use crate::store::{Store, TableId, Time, Tuple};

/// A table of edges, read in one direction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Graph {
    pub edges: TableId,
    pub is_forward: bool,
}

impl Graph {
    pub fn reversed(self) -> Self {
        Self { is_forward: !self.is_forward, ..self }
    }

    /// The parameters of an edge, the node that it leaves in this direction, and the one that it enters.
    pub fn split(self, edge: &[Value]) -> (&[Value], Value, Value) {
        let (params, ends) = edge.split_at(edge.len() - 2);
        if self.is_forward { (params, ends[0], ends[1]) } else { (params, ends[1], ends[0]) }
    }

    /// The nodes one step after `node`.
    #[inline]
    pub fn after<'a>(
        self,
        store: &'a Store,
        params: &[Value],
        node: Value,
        time: Time,
    ) -> impl Iterator<Item = Value> + use<'a> {
        let (table, count) = (&store[self.edges], params.len());
        let (near, far) = if self.is_forward { (count, count + 1) } else { (count + 1, count) };
        let columns = ((1 << count) - 1) | 1 << near;
        let rows = match params {
            [] => table.matching(columns, &[node], time),
            _ => table.matching(columns, &params.iter().copied().chain([node]).collect::<Tuple>(), time),
        };
        rows.map(move |row| table.tuple(row)[far])
    }
}

/// Gives each node that a path from the start leads to, once.
pub struct Search<'a> {
    store: &'a Store,
    graph: Graph,
    time: Time,
    params: &'a [Value],
    /// The node whose edges are to be followed next.
    last: Option<Value>,
    pending: Vec<Value>,
    seen: HashSet<Value>,
}

impl<'a> Search<'a> {
    pub fn new(
        store: &'a Store,
        graph: Graph,
        time: Time,
        params: &'a [Value],
        start: Value,
        is_reflexive: bool,
    ) -> Self {
        let pending = Vec::from_iter(is_reflexive.then_some(start));
        let (last, seen) = ((!is_reflexive).then_some(start), pending.iter().copied().collect());
        Self { store, graph, time, params, last, pending, seen }
    }

    pub fn next(&mut self, meter: &mut Meter) -> Outcome<Option<Value>> {
        if let Some(last) = self.last {
            for node in self.graph.after(self.store, self.params, last, self.time) {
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

/// Whether a path joins the last two values of `tuple`. It searches from both ends by turns, so in a tree it
/// costs about the depth, whichever way the edges point.
pub fn connects(
    store: &Store,
    edges: TableId,
    time: Time,
    tuple: &[Value],
    is_reflexive: bool,
    meter: &mut Meter,
) -> Outcome<bool> {
    let graph = Graph { edges, is_forward: true };
    let (params, from, to) = graph.split(tuple);
    if from.is_empty() || to.is_empty() || is_reflexive && from == to {
        return Ok(from == to && !to.is_empty());
    }
    let search = |graph, start| Search::new(store, graph, time, params, start, false);
    let (mut forward, mut backward) = (search(graph, from), search(graph.reversed(), to));
    loop {
        for (search, goal) in [(&mut forward, to), (&mut backward, from)] {
            if search.next(meter)?.is_none() {
                return Ok(false);
            } else if search.seen.contains(&goal) {
                return Ok(true);
            }
        }
    }
}
