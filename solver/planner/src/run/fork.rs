//! Shares the outermost scan of a large search between threads.
//!
//! The invariant is that a worker forks only while it is in no loop and holds no lock. While it waits, its
//! thread may take up other work, which must not need anything that the worker holds.
//!
//! Before: one thread scans 640,000 nodes for a violation. After: each thread takes the next chunk of
//! 10,000, until one of them finds a row or no chunk is left.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use embee_state::{StateValue, Stop};
use rayon::prelude::*;

use super::worker::EvalResult;
use super::{EvalFault, Worker};
use crate::Rule;
use crate::plan::{Action, Branch, Query};

const SMALLEST_FORKED: usize = 1 << 16;
const CHUNKS: usize = 64;

/// What one thread found: its steps, and the first chunk whose result was unknown.
type ThreadReport = (u64, Option<(usize, Stop)>);

impl Worker<'_> {
    /// The search's one branch and the positions of its scan, if it is large enough to share.
    #[inline]
    pub(super) fn forkable<'q>(&self, query: &'q Query) -> Option<(&'q Branch, usize)> {
        let options = self.shared.options;
        let is_at_rest = self.loops_open == 0 && self.locks_held == 0 && self.budget_end == u64::MAX;
        if !is_at_rest || !query.node.is_exists() || !self.functions.is_empty() || self.counters.is_some() {
            return None;
        }
        let [branch] = &query.probe.branches[..] else { return None };
        let Action::Scan { source, prefix } = &branch.steps.get(1)?.action else { return None };
        let positions = self.stored.scanned_positions(*source);
        let is_large = positions >= SMALLEST_FORKED || options.forces_bulk;
        // Seen sets would be filled again for each chunk.
        let is_divisible = prefix.is_empty() && branch.seen_sets == 0 && branch.steps[0].tests.is_empty();
        (is_large && is_divisible && options.uses(Rule::Threads)).then_some((branch, positions))
    }

    pub(super) fn any_row_in_parallel(
        &mut self,
        (branch, positions): (&Branch, usize),
        args: &[StateValue],
    ) -> EvalResult<bool> {
        let (next_chunk, is_found) = (AtomicUsize::new(0), AtomicBool::new(false));
        let (shared, alarm, length) = (self.shared, self.alarm, positions.div_ceil(CHUNKS));
        let search = |_| -> ThreadReport {
            let (mut worker, mut stop) = (Worker::new(shared, &[]), None);
            worker.alarm = alarm;
            while !is_found.load(Ordering::Relaxed)
                && let chunk @ ..CHUNKS = next_chunk.fetch_add(1, Ordering::Relaxed)
            {
                match worker.run(branch, args, chunk * length..(chunk + 1) * length, &mut |_| false) {
                    Ok(true) => {}
                    Ok(false) => is_found.store(true, Ordering::Relaxed),
                    Err(EvalFault::Timeout) => return (worker.steps, Some((0, Stop::Timeout))),
                    Err(fault) => stop = stop.or_else(|| Some((chunk + 1, worker.stop(fault)))),
                }
            }
            (worker.steps, stop)
        };
        let reports: Vec<_> = (0..rayon::current_num_threads()).into_par_iter().map(search).collect();
        let steps = reports.iter().map(|(steps, _)| steps).sum::<u64>();
        self.steps += steps;
        self.reported_steps += steps;
        if is_found.into_inner() {
            return Ok(true);
        }
        match reports.into_iter().filter_map(|(_, stop)| stop).min_by_key(|(chunk, _)| *chunk) {
            None => Ok(false),
            Some((_, Stop::Timeout)) => Err(EvalFault::Timeout),
            Some((_, stop)) => Err(self.record_unknown(stop)),
        }
    }
}
