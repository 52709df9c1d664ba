//! The promises made to other programs: the JSON Schema, and the frozen files of format 1.

use std::fs;

use embee_heap::{Document, Event, Input, JsonStyle, Limits, inputs};
use serde_json::{Value as Json, json};

use crate::{read, repository, show, try_read};

fn json_file(path: &str) -> Json {
    serde_json::from_slice(&fs::read(repository(path)).unwrap()).unwrap()
}

#[test]
fn the_frozen_dump_opens_whole() {
    let path = "fixtures/compat/dump-1/everything.json";
    let heap = read(fs::read(repository(path)).unwrap());
    assert_eq!(serde_json::from_str::<Json>(&heap.to_json(JsonStyle::OneLine)).unwrap(), json_file(path));
    assert_eq!((&heap.metadata().event, heap.metadata().call), (&Some(Event::Throw), Some(12)));
    let this = heap.root("this").unwrap().as_object().unwrap();
    assert_eq!(show(&heap, heap.field(this, "byPair")), r#"map[(1 "a") set[demo.Node]]"#);
}

#[test]
fn the_frozen_dump_with_second_readings_opens_whole() {
    let path = "fixtures/compat/dump-1/readings.json";
    let heap = read(fs::read(repository(path)).unwrap());
    assert_eq!(serde_json::from_str::<Json>(&heap.to_json(JsonStyle::OneLine)).unwrap(), json_file(path));
    assert!(heap.metadata().other.is_empty() && heap.has_detached());
    let money = &heap.types()[heap.find_type("shop.Money").unwrap()];
    assert!(money.is_equal_by_value() && money.computes("cents") && !money.computes("euros"));
}

#[test]
fn the_frozen_run_opens_whole() {
    let open = |input| match input {
        Input::Source(source) => match source.load().unwrap() {
            Document::Heap(heap) => (heap.metadata().seq.unwrap(), heap.object_count()),
            other => panic!("{other:?}"),
        },
        other => panic!("{other:?}"),
    };
    let files = ["run.jsonl", "run.jsonl.gz"].map(|name| repository("fixtures/compat/dump-1").join(name));
    assert_eq!(
        inputs(&files, Limits::default()).map(open).collect::<Vec<_>>(),
        [(1, 1), (2, 2), (1, 1), (2, 2)]
    );
}

#[test]
fn the_schema_and_the_reader_agree() {
    let schema = jsonschema::validator_for(&json_file("docs/dump.schema.json")).unwrap();
    let holding = |value| json!({"embee": 1, "objects": [{"id": 1, "type": "T", "fields": {"f": value}}]});
    let good = [
        json_file("fixtures/compat/dump-1/everything.json"),
        json_file("fixtures/compat/dump-1/readings.json"),
        json!({"embee": 1, "objects": [], "at": null}),
        holding(json!({"enum": "RED", "of": "Color"})),
    ];
    let bad = [
        json!({"embee": 2, "objects": []}),
        json!({"embee": 1}),
        json!({"embee": 1, "objects": [{"id": 1}]}),
        json!({"embee": 1, "objects": [{"id": 1.5, "type": "T"}]}),
        json!({"embee": 1, "objects": [], "seq": -1}),
        json!({"embee": 1, "objects": [], "types": {"T": {"supers": "U"}}}),
        json!({"embee": 1, "objects": [], "types": {"T": {"equality": "deep"}}}),
        holding(json!({"number": "1.5", "plain": 1})),
        holding(json!({"plain": 1})),
        holding(json!({})),
        holding(json!({"ref": 1, "enum": "RED"})),
        holding(json!({"enum": "RED", "into": "f"})),
        holding(json!({"map": [[1, 2, 3]]})),
        holding(json!({"set": [{"cut": false}]})),
        holding(json!({"int": "ten"})),
        holding(json!({"float": "much"})),
    ];
    for (dump, is_valid) in good.iter().map(|dump| (dump, true)).chain(bad.iter().map(|dump| (dump, false))) {
        assert_eq!(
            (schema.is_valid(dump), try_read(dump.to_string()).is_ok()),
            (is_valid, is_valid),
            "{dump}"
        );
    }
}
