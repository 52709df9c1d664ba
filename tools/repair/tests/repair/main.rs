//! Repairs against brute force, on dumps of every shape, and on the Person2Person benchmark.

mod dumps;
mod laws;
mod person2person;

use std::sync::Arc;

use embee_heap::{Heap, JsonStyle, Limits};
use embee_mapping::Mapping;
use embee_repair::{RepairOptions, RepairOutcome};
use embee_session::{Verifier, VerifierSettings};
use serde_json::Value;

/// A specification, a mapping file, and what may change.
#[derive(Clone, Copy, Default)]
struct Job<'a> {
    spec: &'a str,
    mapping: &'a str,
    fixed: &'a [&'a str],
    objects_vary: bool,
    all: bool,
}

impl Job<'_> {
    fn run(self, dump: &str) -> RepairOutcome {
        let spec = embee_testkit::spec(self.spec);
        let fixed =
            self.fixed.iter().flat_map(|name| embee_repair::parts_named(&spec, name).unwrap()).collect();
        let options = RepairOptions {
            fixed,
            objects_vary: self.objects_vary,
            all: self.all,
            ..RepairOptions::default()
        };
        let mapping = |spec| Mapping::parse(spec, "test.toml", self.mapping);
        let verifier = Verifier::with_mapping(spec, mapping, VerifierSettings::default()).unwrap();
        let heap = Heap::from_bytes("test.json", dump.as_bytes(), &Limits::default()).unwrap();
        embee_repair::repair_dump(
            &verifier,
            &verifier.mapping().map(Arc::new(heap)).unwrap(),
            &options,
            &|_| (),
        )
    }
}

/// The changes of a repair that is proved least.
#[track_caller]
fn changes(outcome: &RepairOutcome) -> Vec<&str> {
    assert!(outcome.is_minimal(), "{:?}, at least {:?}", outcome.unfinished, outcome.lower_bound);
    outcome.repairs[0].changes.iter().map(|change| change.text.as_str()).collect()
}

#[track_caller]
fn written(outcome: &RepairOutcome) -> Value {
    let heap = outcome.repairs[0].dump.as_ref().unwrap().as_ref().unwrap();
    serde_json::from_str(&heap.to_json(JsonStyle::OneLine)).unwrap()
}
