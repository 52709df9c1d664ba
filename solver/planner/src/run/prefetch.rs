//! Makes the reads that `plan/prefetch.rs` has listed, for a batch of rows, so that their cache misses overlap.
//!
//! The invariant is that nothing which is read here is used, and that no step is counted for it.
//!
//! Before: each of 64 rows waits for its own `n.next.key`. After: one tight loop reads all 64 of `n.next`,
//! another reads their keys, and the rows then find both in the cache.

use std::hint::black_box;

use embee_state::{Layout, StateValue};

use super::Worker;
use crate::plan::{Hop, LoopStep, Prefetch};

/// This many rows are prefetched at a time.
pub const BATCH: usize = 64;
/// A state with fewer tuples stays in the cache by itself.
const SMALLEST_UNCACHED: usize = 1 << 16;
const MAX_VALUES: usize = BATCH * 4;

impl Worker<'_> {
    #[inline]
    pub(super) fn prefetches(&self) -> bool {
        self.stored.total >= SMALLEST_UNCACHED || self.shared.options.forces_bulk
    }

    /// `values` are those that the step is about to bind in one of its registers.
    #[inline]
    pub(super) fn prefetch(&self, step: &LoopStep, cell: usize, values: impl Iterator<Item = StateValue>) {
        if let Some(reads) = step.prefetch.get(cell).filter(|reads| !reads.is_empty() && self.prefetches()) {
            self.read_all(reads, values);
        }
    }

    /// As [`Self::prefetch`], for rows laid end to end whose first cell goes to the register `cell`.
    pub(super) fn prefetch_rows(&self, step: &LoopStep, cell: usize, rows: crate::stored::Rest) {
        for column in rows.skip..rows.width {
            self.prefetch(
                step,
                cell + column - rows.skip,
                rows.cells.iter().skip(column).step_by(rows.width).copied(),
            );
        }
    }

    #[inline]
    fn read_all(&self, reads: &[Prefetch], values: impl Iterator<Item = StateValue>) {
        let mut batch = [StateValue::EMPTY; MAX_VALUES];
        let mut count = 0;
        for (place, value) in batch.iter_mut().zip(values) {
            *place = value;
            count += 1;
        }
        black_box(&batch);
        reads.iter().for_each(|read| self.read(read, &batch[..count]));
    }

    #[inline(never)]
    fn read(&self, Prefetch { hop, then }: &Prefetch, values: &[StateValue]) {
        match hop {
            Hop::Relation(source) => match self.stored.relation(*source).layout() {
                Layout::Column { first, values: column } => {
                    let at = |owner: &StateValue| owner.bits().wrapping_sub(u64::from(*first)) as usize;
                    self.read_all(
                        then,
                        values
                            .iter()
                            .map(|owner| column.get(at(owner)).copied().unwrap_or(StateValue::EMPTY)),
                    );
                }
                _ => {
                    let rows = values.iter().map(|&owner| self.stored.rest(*source, &[owner]));
                    self.read_all(
                        then,
                        rows.flat_map(|rows| {
                            rows.cells.iter().skip(rows.skip).step_by(rows.width).take(8).copied()
                        }),
                    );
                }
            },
            Hop::Totals(query) => self.latest_totals(query).for_each(|totals| totals.prefetch(values)),
            Hop::Edges(view, forward) => {
                let Some(graph) = self.graph_at_hand(view) else { return };
                let (edges, nodes) =
                    (graph.edges(*forward), values.iter().filter_map(|&value| graph.node(value)));
                let neighbours =
                    nodes.filter_map(|node| edges.row(node).first()).map(|&node| graph.value(node));
                self.read_all(then, values.iter().copied().chain(neighbours));
            }
        }
    }
}
