//! The nodes that can be reached from some seeds, for each group of seeds, in a graph that may have cycles.
//!
//! Invariant: every member is a seed, or has an edge from a parent member, and these edges form a forest. A
//! member that loses its edge is an orphan. It is adopted by any predecessor outside its own subtree, and keeps that
//! subtree. Only if there is none does it leave, and then its children are orphans.
//!
//! For example, when `c` moves to the front of the list `a b c d e`, it becomes the seed, adopts `a`, and `b`
//! adopts `d`. The table does not change, and `e` is never looked at.

use embee_state::StateValue;

use super::ViewRule;
use super::forest::LinkForest;
use crate::query::{DirectedEdges, QueryHalt, QueryResult, QueryRun};
use crate::store::{KeptTable, KeptTableId, KeptTuple, RowId, Time};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Support {
    Seed,
    Parent(RowId),
    Orphan,
}

pub struct Rooted {
    graph: DirectedEdges,
    seeds: KeptTableId,
    /// By row of the view's table, as is the forest.
    supports: Vec<Support>,
    forest: LinkForest,
    orphans: Vec<RowId>,
    /// Members whose edges have not been followed yet.
    unexplored: Vec<RowId>,
    max_len: usize,
}

/// The row of the same group for another node.
fn moved(tuple: &[StateValue], node: StateValue) -> KeptTuple {
    let mut moved = KeptTuple::from_slice(tuple);
    moved[tuple.len() - 1] = node;
    moved
}

/// The rows, one step after this one, that are or might be in the table.
fn neighbours<'a>(
    graph: DirectedEdges,
    tuple: &[StateValue],
    run: &QueryRun<'a>,
) -> impl Iterator<Item = KeptTuple> + use<'a> {
    let (params, tuple) = (&tuple[..run.store[graph.edges].arity() - 2], KeptTuple::from_slice(tuple));
    graph.after(run.store, params, tuple[tuple.len() - 1], Time::New).map(move |node| moved(&tuple, node))
}

impl Rooted {
    pub fn new(graph: DirectedEdges, seeds: KeptTableId) -> Self {
        let (supports, orphans, unexplored) = Default::default();
        Self { graph, seeds, supports, forest: LinkForest::default(), orphans, unexplored, max_len: 0 }
    }

    /// The size that the table has if the groups reach about every node twice.
    fn fair_size(&self, run: &QueryRun) -> usize {
        2 * run.store[self.graph.edges].len() + run.store[self.seeds].len()
    }

    /// For each group that has the edge's tail, that member and the row for the edge's head.
    fn along(&self, edge: &[StateValue], table: &KeptTable, found: &mut Vec<(RowId, KeptTuple)>) {
        let (params, tail, head) = self.graph.split(edge);
        let columns = ((1 << params.len()) - 1) | 1 << (table.arity() - 1);
        let key: KeptTuple = params.iter().copied().chain([tail]).collect();
        found
            .extend(table.matching(columns, &key, Time::New).map(|row| (row, moved(table.tuple(row), head))));
    }

    fn add(&mut self, tuple: &[StateValue], parent: Option<RowId>, table: &mut KeptTable) {
        if table.find(tuple, Time::New).is_none() {
            let row = table.insert(tuple);
            self.supports.resize(self.supports.len().max(row as usize + 1), Support::Orphan);
            self.supports[row as usize] = parent.map_or(Support::Seed, Support::Parent);
            self.forest.add(row, parent);
            self.unexplored.push(row);
        }
    }

    fn explore(&mut self, table: &mut KeptTable, run: &mut QueryRun) -> QueryResult<()> {
        while let Some(row) = self.unexplored.pop() {
            for next in neighbours(self.graph, table.tuple(row), run) {
                run.scratch.meter.spend(2)?;
                self.add(&next, Some(row), table);
            }
            if table.len() > self.max_len {
                return Err(QueryHalt::TooCostly);
            }
        }
        Ok(())
    }

    /// Makes the member an orphan if this is what holds it.
    fn withdraw(&mut self, tuple: &[StateValue], support: Support, table: &KeptTable) {
        if let Some(row) = table.find(tuple, Time::New).filter(|&row| self.supports[row as usize] == support)
        {
            self.supports[row as usize] = Support::Orphan;
            self.forest.cut(row);
            self.orphans.push(row);
        }
    }

    /// A member before this row that is outside the tree of `root`.
    fn adopter(
        &mut self,
        row: RowId,
        root: Option<RowId>,
        table: &KeptTable,
        run: &mut QueryRun,
    ) -> QueryResult<Option<RowId>> {
        for earlier in neighbours(self.graph.reversed(), table.tuple(row), run) {
            run.scratch.meter.spend(4)?;
            if let Some(member) = table.find(&earlier, Time::New)
                && root.is_none_or(|root| self.forest.root(member) != root)
            {
                return Ok(Some(member));
            }
        }
        Ok(None)
    }

    fn settle_orphans(&mut self, table: &mut KeptTable, run: &mut QueryRun) -> QueryResult<()> {
        let mut dropped = Vec::new();
        while let Some(row) = self.orphans.pop() {
            if self.supports[row as usize] != Support::Orphan {
                continue;
            }
            if let Some(parent) = self.adopter(row, Some(row), table, run)? {
                self.supports[row as usize] = Support::Parent(parent);
                self.forest.link(row, parent);
                continue;
            }
            for next in neighbours(self.graph, table.tuple(row), run) {
                run.scratch.meter.spend(4)?;
                self.withdraw(&next, Support::Parent(row), table);
            }
            table.remove_row(row);
            dropped.push(row);
        }
        // A dropped node comes back if it follows a former descendant that has found another way in.
        for row in dropped {
            if let Some(parent) = self.adopter(row, None, table, run)? {
                self.add(&KeptTuple::from_slice(table.tuple(row)), Some(parent), table);
            }
        }
        self.explore(table, run)
    }
}

impl ViewRule for Rooted {
    fn fill(&mut self, table: &mut KeptTable, run: &mut QueryRun) -> QueryResult<()> {
        let seeds = &run.store[self.seeds];
        self.max_len = self.fair_size(run);
        seeds.all(Time::New).for_each(|row| self.add(seeds.tuple(row), None, table));
        self.explore(table, run)
    }

    fn update(&mut self, table: &mut KeptTable, run: &mut QueryRun) -> QueryResult<()> {
        let (seeds, edges) = (&run.store[self.seeds], &run.store[self.graph.edges]);
        self.max_len = 4 * self.fair_size(run) + 1024;
        let mut pairs = Vec::new();
        seeds.only(Time::Old).for_each(|seed| self.withdraw(seed, Support::Seed, table));
        edges.only(Time::Old).for_each(|edge| self.along(edge, table, &mut pairs));
        for (row, next) in pairs.drain(..) {
            run.scratch.meter.spend(4)?;
            self.withdraw(&next, Support::Parent(row), table);
        }
        // New members come first, since an orphan's new parent may be one of them.
        for seed in seeds.only(Time::New) {
            if let Some(row) = table.find(seed, Time::New) {
                self.supports[row as usize] = Support::Seed;
                self.forest.cut(row);
            }
            self.add(seed, None, table);
        }
        edges.only(Time::New).for_each(|edge| self.along(edge, table, &mut pairs));
        pairs.iter().for_each(|(row, next)| self.add(next, Some(*row), table));
        self.explore(table, run)?;
        self.settle_orphans(table, run)
    }
}
