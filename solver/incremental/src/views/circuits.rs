//! Proves that every edge of a graph lies on a cycle, as in a circular list.
//!
//! That is so if each node has as many edges in as out, since a walk that never repeats an edge can then stop
//! only where it began. For example, moving a node within a ring leaves each node one edge of each kind. The
//! view has no rows, and breaks when some node is out of balance.
//!
//! Invariant: while the view is unbroken, every node has as many edges in as out.

use embee_state::StateValue;

use super::ViewRule;
use crate::query::{DirectedEdges, QueryHalt, QueryResult, QueryRun};
use crate::store::{KeptTable, KeptTableId, Time};

pub struct Circuits {
    pub edges: KeptTableId,
}

impl Circuits {
    fn check_ends(&self, edge: &[StateValue], run: &mut QueryRun) -> QueryResult<()> {
        let graph = DirectedEdges { edges: self.edges, is_forward: true };
        let (params, tail, head) = graph.split(edge);
        for node in [tail, head] {
            let [out, into] =
                [graph, graph.reversed()].map(|it| it.after(run.store, params, node, Time::New).count());
            run.scratch.meter.spend((out + into) as u64)?;
            if out != into {
                return Err(QueryHalt::Misshapen);
            }
        }
        Ok(())
    }
}

impl ViewRule for Circuits {
    fn fill(&mut self, _: &mut KeptTable, run: &mut QueryRun) -> QueryResult<()> {
        let edges = &run.store[self.edges];
        edges.all(Time::New).try_for_each(|row| self.check_ends(edges.tuple(row), run))
    }

    fn update(&mut self, _: &mut KeptTable, run: &mut QueryRun) -> QueryResult<()> {
        let edges = &run.store[self.edges];
        edges.only(Time::Old).chain(edges.only(Time::New)).try_for_each(|edge| self.check_ends(edge, run))
    }
}
