//! The natural order of file names in `snapshot/heap` against two crates.
//!
//! That order is the order of a run's steps, so a replacement must give the same one.

#[path = "../../../snapshot/heap/src/input/order.rs"]
mod ours;

use std::cmp::Ordering;

/// Each name is three of these.
const PIECES: [&str; 8] = ["", "2", "02", "9", "10", "a", "-", "章"];

pub fn compare() {
    let pairs = PIECES.iter().flat_map(|a| PIECES.map(|b| [*a, b].concat()));
    let mut names: Vec<String> = pairs.flat_map(|pair| PIECES.map(|last| pair.clone() + last)).collect();
    names.sort_by(|a, b| ours::natural(a.as_bytes(), b.as_bytes()));
    names.dedup();
    report("natord", &names, natord::compare);
    report("alphanumeric-sort", &names, |a, b| alphanumeric_sort::compare_str(a, b));
}

fn report(name: &str, sorted: &[String], order: fn(&str, &str) -> Ordering) {
    let pairs = || sorted.iter().enumerate().flat_map(|(at, a)| sorted[at + 1..].iter().map(move |b| (a, b)));
    let differing: Vec<_> = pairs().filter(|(a, b)| order(a, b).is_ge()).collect();
    println!("{name} orders {} of {} pairs otherwise.", differing.len(), pairs().count());
    if let Some((a, b)) = differing.iter().min_by_key(|(a, b)| a.len() + b.len()) {
        println!("  It does not put {a:?} before {b:?}.");
    }
}
