//! Parsing, reading, mapping, encoding and checking, each by itself.

use std::sync::Arc;

use criterion::{Criterion, Throughput, criterion_group, criterion_main};
use embee_engine::{CheckOptions, Checker, Engine};
use embee_heap::{Heap, Limits};
use embee_mapping::Mapping;
use embee_perf::series_dump;
use embee_spec::TypedSpec;
use embee_state::Observation;

const LIST: &str = include_str!("../series/list.als");
const LARGE: usize = 100_000;

fn spec() -> Arc<TypedSpec> {
    Arc::new(embee_spec::load_str("list.als", LIST).unwrap())
}

fn heap(dump: &str) -> Arc<Heap> {
    Arc::new(Heap::from_bytes("list.json", dump.as_bytes(), &Limits::default()).unwrap())
}

fn trace(spec: &Arc<TypedSpec>, nodes: usize) -> Observation {
    let mapping = Mapping::load(Arc::clone(spec), None).unwrap();
    mapping.map(heap(&series_dump("list", nodes, false))).unwrap().state.into()
}

fn checker(spec: &Arc<TypedSpec>, engine: Engine) -> Checker {
    Checker::new(Arc::clone(spec), CheckOptions { engine, ..CheckOptions::default() })
}

fn parsing(criterion: &mut Criterion) {
    let text = include_str!("../workloads/specs/shop.als");
    criterion.bench_function("parse/shop", |bencher| {
        bencher.iter(|| embee_spec::load_str("shop.als", text).unwrap())
    });
}

fn reading_and_mapping(criterion: &mut Criterion) {
    let mapping = Mapping::load(spec(), None).unwrap();
    let mut group = criterion.benchmark_group("load");
    for nodes in [40, LARGE] {
        let dump = series_dump("list", nodes, false);
        let read = heap(&dump);
        group.throughput(Throughput::Elements(nodes as u64));
        group.bench_function(format!("read/{nodes}"), |bencher| bencher.iter(|| heap(&dump)));
        group.bench_function(format!("map/{nodes}"), |bencher| {
            bencher.iter(|| mapping.map(Arc::clone(&read)).unwrap())
        });
    }
}

/// A new checker has no formula to reuse.
fn encoding(criterion: &mut Criterion) {
    let spec = spec();
    let trace = trace(&spec, 16);
    criterion.bench_function("encode/sat/16", |bencher| {
        bencher.iter(|| checker(&spec, Engine::Sat).check(&trace))
    });
}

fn checking(criterion: &mut Criterion) {
    let spec = spec();
    for (engine, nodes) in
        [(Engine::Reference, 40), (Engine::Sat, 40), (Engine::Planned, 40), (Engine::Planned, LARGE)]
    {
        let (checker, trace) = (checker(&spec, engine), trace(&spec, nodes));
        assert!(checker.check(&trace).is_empty());
        criterion.bench_function(&format!("check/{engine:?}/{nodes}").to_lowercase(), |bencher| {
            bencher.iter(|| checker.check(&trace))
        });
    }
}

criterion_group!(benches, parsing, reading_and_mapping, encoding, checking);
criterion_main!(benches);
