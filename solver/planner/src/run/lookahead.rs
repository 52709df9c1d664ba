//! Reads ahead for a batch of rows, so that their cache misses overlap. Nothing read here is used.

use std::hint::black_box;

use embee_state::{Layout, Value};

use super::Worker;
use crate::plan::{Ahead, Hop, Step};

/// Rows to read ahead for at a time.
pub const BATCH: usize = 64;
/// A state with fewer tuples stays in the cache by itself.
const SMALLEST_UNCACHED: usize = 1 << 16;
const MAX_VALUES: usize = BATCH * 4;

impl Worker<'_> {
    #[inline]
    pub(super) fn looks_ahead(&self) -> bool {
        self.stored.total >= SMALLEST_UNCACHED || self.shared.options.forces_bulk
    }

    /// `values` are those that the step is about to bind in one of its registers.
    #[inline]
    pub(super) fn look_ahead(&self, step: &Step, cell: usize, values: impl Iterator<Item = Value>) {
        if let Some(reads) = step.ahead.get(cell).filter(|reads| !reads.is_empty() && self.looks_ahead()) {
            self.read_all(reads, values);
        }
    }

    /// As [`Self::look_ahead`], for rows laid end to end whose first cell goes to the register `cell`.
    pub(super) fn look_ahead_rows(&self, step: &Step, cell: usize, rows: crate::stored::Rest) {
        for column in rows.skip..rows.width {
            self.look_ahead(
                step,
                cell + column - rows.skip,
                rows.cells.iter().skip(column).step_by(rows.width).copied(),
            );
        }
    }

    #[inline]
    fn read_all(&self, reads: &[Ahead], values: impl Iterator<Item = Value>) {
        let mut batch = [Value::EMPTY; MAX_VALUES];
        let count = batch.iter_mut().zip(values).map(|(place, value)| *place = value).count();
        black_box(&batch);
        reads.iter().for_each(|read| self.read(read, &batch[..count]));
    }

    #[inline(never)]
    fn read(&self, Ahead { hop, then }: &Ahead, values: &[Value]) {
        match hop {
            Hop::Relation(source) => match self.stored.relation(*source).layout() {
                Layout::Column { first, values: column } => {
                    let at = |owner: &Value| owner.bits().wrapping_sub(u64::from(*first)) as usize;
                    self.read_all(
                        then,
                        values.iter().map(|owner| column.get(at(owner)).copied().unwrap_or(Value::EMPTY)),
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
            Hop::Totals(query) => self.latest_totals(query).for_each(|totals| totals.touch(values)),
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
