//! The Rust hook on a list of 40 nodes, capture included, beside a check written by hand.

use std::collections::HashSet;
use std::hint::black_box;

use criterion::{Criterion, criterion_group, criterion_main};
use embee::{Snapshot, Spec, assert_conforms};
use serde::Serialize;

#[derive(Serialize, Snapshot)]
struct Node {
    next: Option<Box<Node>>,
}

#[derive(Serialize, Snapshot)]
struct List {
    first: Node,
}

fn has_no_cycle(list: &List) -> bool {
    let mut seen = HashSet::new();
    std::iter::successors(Some(&list.first), |node| node.next.as_deref())
        .all(|node| seen.insert(std::ptr::from_ref(node)))
}

fn hook(criterion: &mut Criterion) {
    let list =
        List { first: (1..40).fold(Node { next: None }, |rest, _| Node { next: Some(Box::new(rest)) }) };
    let spec = Spec::parse(include_str!("../series/list.als")).unwrap();
    criterion.bench_function("hook/snapshot", |bencher| {
        bencher.iter(|| assert_conforms!("series/list.als", &list))
    });
    criterion.bench_function("hook/serde", |bencher| {
        bencher.iter(|| assert!(spec.check(&list).unwrap().conforms()))
    });
    criterion
        .bench_function("hook/by hand", |bencher| bencher.iter(|| assert!(has_no_cycle(black_box(&list)))));
}

criterion_group!(benches, hook);
criterion_main!(benches);
