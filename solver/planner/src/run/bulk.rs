//! Builds and reads three of the bulk forms: groups, sweeps and folds. `boxes.rs` has the fourth.
//!
//! A group keeps a total for each key. A sweep sorts the rows and keeps the total of each prefix. A fold
//! visits a graph's components from the far end, and merges into each the totals of its successors. The
//! invariant is that a total which is given out equals the probe's. Where a fold may have counted a row
//! twice, it gives none.
//!
//! Before: the rows at positions `5, 1, 3`. After a sweep for a count: the positions `1, 3, 5` with the totals
//! `1, 2, 3`, so the count below 4 is 2.

use std::sync::Arc;

use embee_state::StateValue;

use super::Worker;
use super::boxes::Boxes;
use super::sets::is_one;
use super::shared::{ArgValues, MemorySize};
use super::worker::{EvalResult, timed_out};
use crate::form::{Origin, PathLength};
use crate::graph::{Adjacency, BATCH, Graph};
use crate::integers::Numbers;
use crate::numbering::Numbering;
use crate::plan::{Bulk, BulkForm, Query};
use crate::reducer::{Reducer, Total, TotalsColumn};

struct Groups {
    keys: Numbering,
    totals: TotalsColumn,
}

impl Groups {
    fn new(reducer: Reducer, key_width: usize) -> Self {
        Self { keys: Numbering::new(key_width), totals: TotalsColumn::new(reducer, 0) }
    }

    #[inline]
    fn add(&mut self, key: &[StateValue], row: &[StateValue], numbers: Numbers) {
        let ((group, is_new), reducer) = (self.keys.intern(key), self.totals.reducer);
        if is_new {
            self.totals.push(&reducer.nothing());
        }
        reducer.add(self.totals.get_mut(group), row, numbers);
    }

    #[inline]
    fn total(&self, key: &[StateValue]) -> Total {
        self.totals.total(self.keys.find(key))
    }
}

/// Within each group, the positions in the order that they come to count, and the total up to each.
struct Sweep {
    keys: Numbering,
    starts: Vec<u32>,
    positions: Vec<StateValue>,
    totals: TotalsColumn,
}

struct GraphFold {
    graph: Arc<Graph>,
    /// By the leader of each component.
    totals: TotalsColumn,
    /// For each component, whether its total surely counts no row twice. `None` if that is so for all of them.
    is_exact: Option<Vec<bool>>,
    /// The rows at positions that have no edges.
    isolated: Groups,
}

pub struct Totals(BulkResult);

enum BulkResult {
    Groups(Groups),
    Sweep(Sweep),
    Fold(GraphFold),
    Boxes(Boxes),
}

impl MemorySize for Totals {
    fn words(&self) -> usize {
        match &self.0 {
            BulkResult::Groups(Groups { totals, .. })
            | BulkResult::Sweep(Sweep { totals, .. })
            | BulkResult::Fold(GraphFold { totals, .. }) => totals.words.len() * 3,
            BulkResult::Boxes(boxes) => boxes.words(),
        }
    }
}

impl Totals {
    /// Brings the results for these values of the only parameter into the cache.
    pub fn prefetch(&self, values: &[StateValue]) {
        match &self.0 {
            BulkResult::Groups(Groups { keys, totals }) => {
                totals.prefetch(values.iter().filter_map(|&value| keys.find(&[value])))
            }
            BulkResult::Fold(GraphFold { graph, totals, .. }) => {
                totals.prefetch(values.iter().filter_map(|&value| graph.node(value)))
            }
            BulkResult::Sweep(_) | BulkResult::Boxes(_) => {}
        }
    }

    pub fn as_boxes(&self) -> Option<&Boxes> {
        if let BulkResult::Boxes(boxes) = &self.0 { Some(boxes) } else { None }
    }

    /// `None` where only a probe can tell.
    #[inline]
    pub fn get(&self, bulk: &Bulk, args: &[StateValue], worker: &Worker) -> Option<Total> {
        let key = || bulk.keys.iter().map(|&param| args[param]).collect::<ArgValues>();
        match (&self.0, &bulk.form) {
            (BulkResult::Groups(groups), _) if bulk.keys.len() == args.len() => Some(groups.total(args)),
            (BulkResult::Groups(groups), _) => Some(groups.total(&key())),
            (BulkResult::Sweep(sweep), &BulkForm::Sweep { param, below, strict, .. }) => {
                Some(sweep.total(&key(), args[param], (below, strict), worker.numbers))
            }
            (BulkResult::Fold(fold), &BulkForm::Fold { param, span, is_partial, .. }) => {
                fold.total(args[param], span, worker.has_empty_path(span, args[param]), is_partial)
            }
            _ => None,
        }
    }
}

impl Sweep {
    fn total(
        &self,
        key: &[StateValue],
        bound: StateValue,
        (below, strict): (bool, bool),
        numbers: Numbers,
    ) -> Total {
        let Some(group) = self.keys.find(key) else { return self.totals.total(None) };
        let (start, end) = (self.starts[group as usize], self.starts[group as usize + 1]);
        let counts = |&position: &StateValue| match numbers.compare(position, bound) {
            std::cmp::Ordering::Equal => !strict,
            order => order.is_lt() == below,
        };
        let counted = self.positions[start as usize..end as usize].partition_point(counts) as u32;
        self.totals.total((counted > 0).then(|| start + counted - 1))
    }
}

impl GraphFold {
    #[inline]
    fn total(
        &self,
        source: StateValue,
        span: PathLength,
        has_empty_path: bool,
        is_partial: bool,
    ) -> Option<Total> {
        let Some(node) = self.graph.node(source) else {
            return match (has_empty_path, is_partial) {
                (false, _) => Some(self.totals.total(None)),
                (true, false) => Some(self.isolated.total(&[source])),
                // The rows at values without edges were never listed.
                (true, true) => None,
            };
        };
        let leader = self.graph.components().leader(node);
        let is_exact = self.is_exact.as_ref().is_none_or(|is_exact| is_exact[leader as usize]);
        (is_exact && (has_empty_path || span == PathLength::OneOrMore))
            .then(|| self.totals.total(Some(leader)))
    }
}

impl Worker<'_> {
    pub(super) fn cached_totals(
        &mut self,
        query: &Query,
        reducer: Reducer,
        bulk: &Bulk,
        fixed: &[StateValue],
    ) -> EvalResult<Arc<Totals>> {
        let cache = &self.shared.totals;
        if !query.node.has_call {
            return cache.get_or_build(self, (bulk.id, fixed), false, |worker| {
                worker.build_totals(reducer, bulk, fixed)
            });
        }
        let totals = Arc::new(self.build_totals(reducer, bulk, fixed)?);
        cache.keep(bulk.id, fixed, &totals, self.stored);
        Ok(totals)
    }

    fn build_totals(&mut self, reducer: Reducer, bulk: &Bulk, fixed: &[StateValue]) -> EvalResult<Totals> {
        Ok(Totals(match &bulk.form {
            BulkForm::Group => BulkResult::Groups(self.groups(reducer, bulk, fixed)?),
            BulkForm::Sweep { below, has_repeats, .. } => {
                BulkResult::Sweep(self.sweep(reducer, bulk, fixed, (*below, *has_repeats))?)
            }
            BulkForm::Boxes(region) => BulkResult::Boxes(self.boxes(reducer, bulk, region, fixed)?),
            BulkForm::Fold { view, span, forward, .. } => {
                let graph = Arc::clone(&*self.graph_for(view, fixed)?);
                BulkResult::Fold(self.fold(reducer, bulk, fixed, graph, (*span, *forward))?)
            }
        }))
    }

    fn groups(&mut self, reducer: Reducer, bulk: &Bulk, fixed: &[StateValue]) -> EvalResult<Groups> {
        let (mut groups, numbers) = (Groups::new(reducer, bulk.keys.len()), self.numbers);
        let limit = self.shared.max_words() / (bulk.keys.len() + reducer.width());
        self.rows(&bulk.join, fixed, &mut |row| {
            let (key, row) = row.split_at(bulk.keys.len());
            groups.add(key, row, numbers);
            groups.keys.len() <= limit
        })?;
        if groups.keys.len() > limit { Err(self.too_large(Origin::Planner)) } else { Ok(groups) }
    }

    fn sweep(
        &mut self,
        reducer: Reducer,
        bulk: &Bulk,
        fixed: &[StateValue],
        (below, has_repeats): (bool, bool),
    ) -> EvalResult<Sweep> {
        let (mut tuples, mut tuple_of_row) = (None, Vec::new());
        let (numbers, limit) = (self.numbers, self.shared.max_words() / 8);
        let (mut keys, mut order, mut singles) =
            (Numbering::new(bulk.keys.len()), Vec::new(), TotalsColumn::new(reducer, 0));
        self.rows(&bulk.join, fixed, &mut |row| {
            let (key, row) = row.split_at(bulk.keys.len());
            if has_repeats {
                let tuple: ArgValues = key.iter().chain(&row[1..]).copied().collect();
                tuple_of_row.push(tuples.get_or_insert_with(|| Numbering::new(tuple.len())).intern(&tuple).0);
            }
            let mut total = reducer.nothing();
            reducer.add(&mut total, &row[1..], numbers);
            singles.push(&total);
            order.push((keys.intern(key).0, row[0], order.len() as u32));
            order.len() <= limit
        })?;
        if order.len() > limit {
            return Err(self.too_large(Origin::Planner));
        }
        self.tick(order.len() * 2)?;
        let by_position = |a, b| if below { numbers.compare(a, b) } else { numbers.compare(b, a) };
        let sorted = self
            .shared
            .deadline
            .sort_by(&mut order, &|a, b| a.0.cmp(&b.0).then_with(|| by_position(a.1, b.1)));
        sorted.map_err(timed_out)?;
        if let Some(tuples) = tuples {
            let mut is_counted = vec![false; tuples.len()];
            order.retain(|&(.., row)| {
                !std::mem::replace(&mut is_counted[tuple_of_row[row as usize] as usize], true)
            });
        }
        let mut sweep =
            Sweep { keys, starts: vec![0], positions: Vec::new(), totals: TotalsColumn::new(reducer, 0) };
        for group in order.chunk_by(|a, b| a.0 == b.0) {
            let mut total = reducer.nothing();
            for &(_, position, row) in group {
                reducer.merge(&mut total, singles.get(row), numbers);
                sweep.positions.push(position);
                sweep.totals.push(&total);
            }
            sweep.starts.push(sweep.positions.len() as u32);
        }
        Ok(sweep)
    }

    fn fold(
        &mut self,
        reducer: Reducer,
        bulk: &Bulk,
        fixed: &[StateValue],
        graph: Arc<Graph>,
        (span, forward): (PathLength, bool),
    ) -> EvalResult<GraphFold> {
        self.tick(graph.size())?;
        let (components, numbers) = (graph.components(), self.numbers);
        let (mut own, mut isolated) = (TotalsColumn::new(reducer, graph.len()), Groups::new(reducer, 1));
        self.rows(&bulk.join, fixed, &mut |row| {
            match graph.node(row[0]) {
                Some(node) => reducer.add(own.get_mut(components.leader(node)), &row[1..], numbers),
                None if is_one(row[0]) => isolated.add(&row[..1], &row[1..], numbers),
                None => {}
            }
            true
        })?;
        let reversed = components.edges().filter(|_| !forward).map(Adjacency::reversed);
        let edges = reversed.as_ref().or(components.edges()).unwrap_or_else(|| graph.edges(forward));
        let last = components.order().len().wrapping_sub(1);
        // Each component comes after all that it reaches.
        let order =
            (0..components.order().len()).map(|at| components.order()[if forward { last - at } else { at }]);
        // `own` ends as the totals for `*r`. For `^r`, `beyond` leaves out a node's own rows unless it is on a cycle.
        let mut beyond = (span == PathLength::OneOrMore).then(|| TotalsColumn::new(reducer, graph.len()));
        let mut coming = order.clone();
        for (done, leader) in order.clone().enumerate() {
            if done % BATCH == 0 {
                let batch = coming.clone().take(BATCH);
                own.prefetch(batch.clone());
                beyond.iter().for_each(|beyond| beyond.prefetch(batch.clone()));
                edges.prefetch(batch, |next| own.get(next)[0].bits());
                coming.nth(BATCH - 1);
            }
            let mut total = reducer.nothing();
            edges.row(leader).iter().for_each(|&next| reducer.merge(&mut total, own.get(next), numbers));
            reducer.merge(own.get_mut(leader), &total, numbers);
            if let Some(beyond) = &mut beyond {
                let reached =
                    if components.is_cyclic(leader) { own.get(leader) } else { &total[..own.width] };
                beyond.get_mut(leader).iter_mut().zip(reached).for_each(|(word, &value)| *word = value);
            }
        }
        let is_exact =
            (!reducer.is_idempotent() && !edges.is_functional()).then(|| unique_paths(edges, order));
        Ok(GraphFold { totals: beyond.unwrap_or(own), is_exact, isolated, graph: graph.clone() })
    }
}

/// For each component, whether it surely has just one path to each that it reaches.
fn unique_paths(edges: &Adjacency, successors_first: impl Iterator<Item = u32>) -> Vec<bool> {
    let degrees = edges.in_degrees();
    let (mut is_tree, mut is_exact) = (vec![true; edges.len()], vec![true; edges.len()]);
    for node in successors_first {
        let row = edges.row(node);
        is_tree[node as usize] =
            row.iter().all(|&next| degrees[next as usize] == 1 && is_tree[next as usize]);
        is_exact[node as usize] = is_tree[node as usize] || matches!(row, [only] if is_exact[*only as usize]);
    }
    is_exact
}
