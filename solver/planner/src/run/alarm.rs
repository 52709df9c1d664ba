//! Warns that a check has taken far more steps than the size of its state explains.
//!
//! It adds up the steps of all the check's threads, so it needs no estimate to be right. The invariant is
//! that exactly one addition crosses the limit, so the warning comes once.
//!
//! With a limit of 100, adding 60 does nothing, adding 60 more warns, and later additions do nothing.

use std::sync::atomic::{AtomicU64, Ordering};

pub struct StepAlarm<'a> {
    limit: u64,
    steps: AtomicU64,
    on_slow: &'a (dyn Fn() + Sync),
}

impl<'a> StepAlarm<'a> {
    pub fn new(limit: u64, on_slow: &'a (dyn Fn() + Sync)) -> Self {
        Self { limit, steps: AtomicU64::new(0), on_slow }
    }

    pub(super) fn add(&self, steps: u64) {
        let before = self.steps.fetch_add(steps, Ordering::Relaxed);
        if before <= self.limit && self.limit < before + steps {
            (self.on_slow)();
        }
    }
}
