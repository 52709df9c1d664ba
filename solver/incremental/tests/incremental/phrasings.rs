//! Each line of a file in `phrasings/` says something true of the workload of that name, as a user might.
//! It must be rechecked in steps that hardly grow with the size.

use std::sync::Arc;

use embee_incremental::Incremental;
use embee_spec::{Constraint, TypedSpec};

use crate::workloads::{WORKLOADS, Workload};

const OPERATIONS: u64 = 60;

/// For each fact, its steps for each operation, unless it was ever in doubt.
fn steps(workload: &Workload, facts: &[&str], objects: usize) -> Vec<Option<u64>> {
    let (mut world, mut operation) = workload.start(objects);
    for fact in facts {
        let mut spec = TypedSpec::clone(&world.spec);
        let formula = spec.parse_expr("fact", fact, &[]).unwrap_or_else(|errors| panic!("{errors}"));
        spec.constraints = vec![Constraint { formula, ..spec.constraints[0].clone() }];
        let state = world.incremental.state().clone();
        world.followers.push(Incremental::new(Arc::new(spec), state, Vec::new()));
    }
    for _ in 0..OPERATIONS {
        operation(&mut world);
        world.followers.iter_mut().for_each(|follower| drop(follower.recheck()));
    }
    world.followers.iter_mut().map(|it| it.recheck().is_empty().then(|| it.steps() / OPERATIONS)).collect()
}

fn check(name: &str, text: &str) {
    let workload = WORKLOADS.iter().rfind(|workload| workload.name == name).unwrap();
    let facts: Vec<_> = text.lines().collect();
    let [small, large] = [100, 1600].map(|objects| steps(workload, &facts, objects));
    let is_local = |at: usize| small[at].zip(large[at]).is_some_and(|(small, large)| large <= 4 * small + 50);
    let slow = (0..facts.len()).filter(|&at| !is_local(at));
    let slow: Vec<_> =
        slow.map(|at| format!("{:?} and {:?} steps: {}", small[at], large[at], facts[at])).collect();
    assert!(slow.is_empty(), "{}", slow.join("\n"));
}

#[test]
fn trees() {
    check("avl", include_str!("phrasings/avl.txt"));
}

#[test]
fn lists_and_maps() {
    check("cache", include_str!("phrasings/cache.txt"));
}

#[test]
fn sequences() {
    check("heap", include_str!("phrasings/heap.txt"));
}

#[test]
fn totals() {
    check("shop", include_str!("phrasings/shop.txt"));
}

#[test]
fn buckets() {
    check("hashtable", include_str!("phrasings/hashtable.txt"));
}
