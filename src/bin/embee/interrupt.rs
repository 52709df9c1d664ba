//! Ctrl-C and termination signals: run the registered clean-ups, then exit with 130.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};

type CleanUps = BTreeMap<u64, Box<dyn FnOnce() + Send>>;

static CLEAN_UPS: Mutex<CleanUps> = Mutex::new(BTreeMap::new());
static NEXT_KEY: AtomicU64 = AtomicU64::new(0);

const INTERRUPTED: i32 = 130;

fn clean_ups() -> MutexGuard<'static, CleanUps> {
    CLEAN_UPS.lock().unwrap_or_else(PoisonError::into_inner)
}

pub fn install() {
    let installed = ctrlc::set_handler(|| {
        // Held until the exit, so that the main thread cannot finish with a status of its own.
        let mut pending = clean_ups();
        while let Some((_, clean_up)) = pending.pop_last() {
            clean_up();
        }
        std::process::exit(INTERRUPTED);
    });
    if let Err(error) = installed {
        tracing::debug!("no signal handler: {error}");
    }
}

/// Never returns once a signal is being handled.
pub fn wait_if_interrupted() {
    drop(clean_ups());
}

/// Withdraws its clean-up when dropped.
#[must_use]
pub struct CleanUpGuard(u64);

/// The clean-up runs on another thread, latest first, and must not wait for a [`CleanUpGuard`] to drop.
pub fn on_interrupt(clean_up: impl FnOnce() + Send + 'static) -> CleanUpGuard {
    let key = NEXT_KEY.fetch_add(1, Ordering::Relaxed);
    clean_ups().insert(key, Box::new(clean_up));
    CleanUpGuard(key)
}

impl Drop for CleanUpGuard {
    fn drop(&mut self) {
        clean_ups().remove(&self.0);
    }
}
