//! Decides when the rules are made again.
//!
//! Making them costs several whole checks, so each cause waits until it has cost more than that. A table must
//! have grown fourfold, or slow rechecks must have added up. After a failure, the rules are not made again
//! until they are `patience` rechecks old, and twice that each time they fail so young.
//!
//! Invariant: the schedule affects only the cost, since without rules every constraint that a change touches
//! is in doubt. For example, rules that were made for 100 nodes are made again once there are over 432.

use crate::store::TableStore;

const MAX_PATIENCE: u64 = 4096;
/// A recheck of fewer steps is quick enough, whatever its plans.
const SLOW_STEPS: u64 = 2000;

pub struct Schedule {
    least_patience: u64,
    patience: u64,
    /// The rechecks since the rules were made.
    age: u64,
    has_failed: bool,
    /// By stored table, the most rows that it had when rules were made.
    sizes: Vec<usize>,
    slow_steps: u64,
    /// For each tuple of the state, the slow steps that are worth new rules. They may be no better, so it doubles.
    tolerance: u64,
}

impl Schedule {
    pub fn new(patience: u64) -> Self {
        let (age, sizes, slow_steps) = (patience, Vec::new(), 0);
        Self { least_patience: patience, patience, age, has_failed: true, sizes, slow_steps, tolerance: 64 }
    }

    /// Counts a recheck, and says whether to make the rules before it.
    pub fn is_due(&mut self, store: &TableStore) -> bool {
        self.age += 1;
        let is_slow = self.slow_steps > self.tolerance.saturating_mul(store.size() as u64 + SLOW_STEPS);
        let has_grown =
            || store.stored().iter().zip(&self.sizes).any(|(table, size)| table.len() > 4 * size + 32);
        if !(if self.has_failed { self.age > self.patience } else { is_slow || has_grown() }) {
            return false;
        }
        self.tolerance <<= u32::from(is_slow);
        (self.age, self.has_failed, self.slow_steps) = (0, false, 0);
        self.sizes.resize(store.stored().len(), 0);
        self.sizes.iter_mut().zip(store.stored()).for_each(|(size, table)| *size = table.len().max(*size));
        true
    }

    pub fn note_steps(&mut self, steps: u64) {
        self.slow_steps += if steps > SLOW_STEPS { steps } else { 0 };
    }

    /// Records that the rules, or some of their views, are of no more use.
    pub fn note_failure(&mut self) {
        if !std::mem::replace(&mut self.has_failed, true) {
            let is_young = self.age < self.least_patience;
            self.patience = if is_young { MAX_PATIENCE.min(2 * self.patience) } else { self.least_patience };
        }
    }
}
