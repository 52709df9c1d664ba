//! The benchmark's five cases. Freezing one side makes a repair a transformation to the other.

use std::collections::BTreeMap;

use embee_repair::RepairOutcome;
use serde_json::json;

use crate::{Job, changes, written};

macro_rules! fixture {
    ($name:literal) => {
        include_str!(concat!("../../../../fixtures/repair/person2person/", $name))
    };
}

const BY_SETS: &str = "sig LeftPerson { name: disj String, age: Int }
    sig RightPerson { name: disj String }
    fact { LeftPerson.name = RightPerson.name }";

const PHRASINGS: [&str; 2] = [fixture!("persons.als"), BY_SETS];

fn forward(spec: &str, dump: &str) -> RepairOutcome {
    Job { spec, fixed: &["LeftPerson"], objects_vary: true, ..Job::default() }.run(dump)
}

fn backward(spec: &str, dump: &str) -> RepairOutcome {
    Job { spec, fixed: &["RightPerson"], objects_vary: true, ..Job::default() }.run(dump)
}

/// The names on one side, with their ages.
fn side(outcome: &RepairOutcome, ty: &str) -> BTreeMap<String, Option<i64>> {
    let dump = written(outcome);
    let persons = dump["objects"].as_array().unwrap().iter().filter(|object| object["type"] == ty);
    persons
        .map(|person| {
            (person["fields"]["name"].as_str().unwrap().to_owned(), person["fields"]["age"].as_i64())
        })
        .collect()
}

fn persons(entries: &[(&str, Option<i64>)]) -> BTreeMap<String, Option<i64>> {
    entries.iter().map(|&(name, age)| (name.to_owned(), age)).collect()
}

fn many(ty: &str, count: usize) -> String {
    let person =
        |id| json!({"id": id, "type": ty, "fields": {"name": format!("person {id}"), "age": id % 90}});
    json!({"embee": 1, "objects": (0..count).map(person).collect::<Vec<_>>()}).to_string()
}

#[test]
fn batch_forward_copies_the_names() {
    for spec in PHRASINGS {
        let outcome = forward(spec, fixture!("left-only.json"));
        assert_eq!(changes(&outcome).len(), 6);
        assert_eq!(side(&outcome, "RightPerson"), persons(&[("Ada", None), ("Alan", None), ("Grace", None)]));
        assert_eq!(
            side(&outcome, "LeftPerson"),
            persons(&[("Ada", Some(36)), ("Alan", Some(41)), ("Grace", Some(85))])
        );
    }
}

#[test]
fn batch_backward_gives_the_default_age() {
    for spec in PHRASINGS {
        let outcome = backward(spec, fixture!("right-only.json"));
        assert_eq!(changes(&outcome).len(), 9);
        assert_eq!(
            side(&outcome, "LeftPerson"),
            persons(&[("Ada", Some(0)), ("Alan", Some(0)), ("Grace", Some(0))])
        );
    }
}

#[test]
fn batch_forward_scales() {
    for (spec, count) in PHRASINGS.into_iter().flat_map(|spec| [(spec, 10), (spec, 150)]) {
        let outcome = forward(spec, &many("LeftPerson", count));
        assert_eq!((changes(&outcome).len(), side(&outcome, "RightPerson").len()), (2 * count, count));
    }
}

#[test]
fn batch_backward_scales() {
    for (spec, count) in PHRASINGS.into_iter().flat_map(|spec| [(spec, 10), (spec, 150)]) {
        let outcome = backward(spec, &many("RightPerson", count));
        assert_eq!((changes(&outcome).len(), side(&outcome, "LeftPerson").len()), (3 * count, count));
    }
}

#[test]
fn a_modification_changes_only_its_person() {
    for spec in PHRASINGS {
        let created = ["new LeftPerson#15", "LeftPerson#15.name = \"Edsger\"", "LeftPerson#15.age = 0"];
        assert_eq!(changes(&backward(spec, fixture!("created.json"))), created);

        let deleted = backward(spec, fixture!("deleted.json"));
        assert_eq!(
            changes(&deleted),
            ["LeftPerson#2.name = none", "LeftPerson#2.age = none", "delete LeftPerson#2"]
        );
        assert_eq!(side(&deleted, "LeftPerson"), persons(&[("Ada", Some(36)), ("Grace", Some(85))]));

        let renamed = backward(spec, fixture!("renamed.json"));
        assert_eq!(changes(&renamed), ["LeftPerson#2.name = \"Alonzo\""]);
        assert_eq!(side(&renamed, "LeftPerson")["Alonzo"], Some(41));

        assert!(changes(&backward(spec, fixture!("consistent.json"))).is_empty());
    }
}
