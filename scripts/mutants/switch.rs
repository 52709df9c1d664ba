//! Chooses the mutant that `EMBEE_MUTANT` numbers. With `EMBEE_MUTANT_LOG`, it instead lists in that
//! file each mutant that would have changed a value.

use std::io::Write;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicBool, Ordering};

static CHOSEN: LazyLock<Option<usize>> = LazyLock::new(|| std::env::var("EMBEE_MUTANT").ok()?.parse().ok());
static IS_LISTED: [AtomicBool; 1 << 14] = [const { AtomicBool::new(false) }; 1 << 14];

pub fn is_on(mutant: usize) -> bool {
    if !IS_LISTED[mutant].load(Ordering::Relaxed) {
        list(mutant);
    }
    *CHOSEN == Some(mutant)
}

#[cold]
fn list(mutant: usize) {
    IS_LISTED[mutant].store(true, Ordering::Relaxed);
    if let Ok(path) = std::env::var("EMBEE_MUTANT_LOG") {
        let mut log = std::fs::File::options().append(true).open(path).unwrap();
        log.write_all(format!("{mutant}\n").as_bytes()).unwrap();
    }
}

/// One mutant makes the condition always true, and the next always false.
pub fn force(first: usize, condition: bool) -> bool {
    condition != is_on(first + usize::from(condition))
}

pub fn flip(mutant: usize, truth: bool) -> bool {
    truth != is_on(mutant)
}

/// An inequality, which the mutant makes strict or no longer so.
pub fn compare<T: PartialOrd>(mutant: usize, holds: fn(&T, &T) -> bool, a: &T, b: &T) -> bool {
    holds(a, b) != (a == b && is_on(mutant))
}
