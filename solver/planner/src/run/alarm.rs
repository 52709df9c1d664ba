//! Tells, once, that a check has taken far more steps than the size of its state explains.
//!
//! It goes by the steps of all the check's threads together, so it needs no estimate to be right.

use std::sync::atomic::{AtomicU64, Ordering};

pub struct Alarm<'a> {
    limit: u64,
    steps: AtomicU64,
    ring: &'a (dyn Fn() + Sync),
}

impl<'a> Alarm<'a> {
    pub fn new(limit: u64, ring: &'a (dyn Fn() + Sync)) -> Self {
        Self { limit, steps: AtomicU64::new(0), ring }
    }

    pub(super) fn add(&self, steps: u64) {
        let before = self.steps.fetch_add(steps, Ordering::Relaxed);
        if before <= self.limit && self.limit < before + steps {
            (self.ring)();
        }
    }
}
