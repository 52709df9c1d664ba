use serde_json::json;

use crate::explanations::{make_dump, workloads};
use crate::support::{Scratch, has};

#[test]
fn an_inferred_specification_accepts_other_seeds_and_rejects_the_faults() {
    if !has("python3") {
        return;
    }
    let workloads = workloads();
    for name in ["dlist", "tree", "filesystem"] {
        let scratch = Scratch::with(&[]);
        make_dump(&scratch, "clean", &format!("{name} 1000"));
        scratch.embee(&["infer", "clean.json", "-o", "spec.als"]).exits(0);
        insta::assert_snapshot!(name, scratch.read("spec.als"));
        for (seed, size) in [(1, 1000), (2, 300)] {
            make_dump(&scratch, "other", &format!("{name} {size} --seed {seed}"));
            scratch.embee(&["check", "spec.als", "other.json"]).exits(0);
        }
        for fault in workloads[name].1.keys() {
            make_dump(&scratch, fault, &format!("{name} 1000 --fault {fault}"));
            scratch.embee(&["check", "spec.als", &format!("{fault}.json")]).exits(1);
        }
    }
}

#[test]
fn the_dumps_conform_to_what_is_inferred_from_them() {
    let awkward = r#"{"embee": 1, "types": {"zoo.Cat": {"supers": ["zoo.Animal"]}, "zoo.Dog": {"supers": ["zoo.Animal"]}}, "objects": [
     {"id": 1, "type": "zoo.Cat", "fields": {"before": {"ref": 2}, "_name": "a", "mood": {"enum": "CALM"}, "weight": 1.5, "tame": true, "a": 1}},
     {"id": 2, "type": "zoo.Dog", "fields": {"before": null, "_name": "b", "tricks": [[1], [2]], "two words": 3, "nothing": null}},
     {"id": 3, "type": "zoo.Int", "fields": {"pets": {"map": [["x", {"ref": 1}]]}, "slots": [null, {"ref": 2}], "odd": {"ref": 4}, "runs": [3, 3]}},
     {"id": 4, "type": "a.Same", "fields": {}}, {"id": 5, "type": "b.Same", "fields": {}}]}"#;
    let plain = r#"{"users": [{"id": 1, "tags": ["a"]}, {"id": 2, "tags": []}], "total": 2}"#;
    let scratch = Scratch::with(&[("awkward.json", awkward), ("plain.json", plain)]);
    let fixtures = ["list/dumps", "graph/dumps", "tree/dumps", "hostile/dumps"].map(crate::support::fixture);
    for dumps in fixtures.iter().map(String::as_str).chain(["awkward.json", "plain.json"]) {
        scratch.embee(&["infer", dumps, "-o", "spec.als", "--overwrite"]).exits(0);
        scratch.embee(&["check", "spec.als", dumps]).exits(0);
    }
    scratch
        .embee(&["infer", "awkward.json"])
        .says("sig Cat extends Animal")
        .says("a.Same: its name is not unique");
    scratch.embee(&["infer", "plain.json", "-o", "spec.als"]).exits(2).says("--overwrite");
}

#[test]
fn a_type_is_named_as_the_mapping_reads_it() {
    let types = ["demo.Tree", "demo.Tree$1", "ns::List<int>::Node"];
    let objects: Vec<_> = (0..).zip(types).map(|(id, name)| json!({"id": id, "type": name})).collect();
    let scratch = Scratch::with(&[("dump.json", &json!({"embee": 1, "objects": objects}).to_string())]);
    scratch.embee(&["infer", "dump.json"]).exits(0).says("sig Tree {").says("sig Node {");
}

#[test]
fn a_search_tree_gives_its_order() {
    if !has("python3") {
        return;
    }
    let scratch = Scratch::with(&[]);
    make_dump(&scratch, "tree", "rbtree 60");
    let report = scratch.embee(&["infer", "tree.json", "--format=json"]).exits(0).json();
    let facts = report["facts"].as_array().unwrap();
    let formulas: Vec<_> = facts.iter().map(|fact| fact["formula"].as_str().unwrap()).collect();
    assert!(formulas.contains(&"all a: Node, b: a.left.*(left + right) | b.key < a.key"), "{formulas:#?}");
    assert!(formulas.contains(&"all a: Node, b: a.right.*(left + right) | b.key > a.key"), "{formulas:#?}");
    assert!(facts.iter().all(|fact| fact["evidence"].as_u64() > Some(0)));
}

#[test]
fn fractions_and_times_are_declared_as_decimals_and_instants() {
    let order = |day: u32| {
        json!({"total": 0.3, "code": "20260301", "created": format!("2026-03-0{day}T10:00:00+02:00"),
            "shipped": (day < 4).then(|| format!("2026-03-0{day}T09:00:00Z")),
            "lines": [{"amount": 0.1}, {"amount": 0.2}]})
    };
    let orders = [1, 2, 3, 4].map(order);
    let scratch = Scratch::with(&[("shop.json", &json!({"orders": orders}).to_string())]);
    scratch.embee(&["infer", "shop.json", "-o", "spec.als"]).exits(0);
    let spec = scratch.read("spec.als");
    for part in [
        "open embee/decimal\nopen embee/time\n",
        "total: one Decimal",
        "code: one String",
        "shipped: lone Instant",
        "o.total = (sum a: o.lines | a.amount)",
        "some o.shipped implies o.created <= o.shipped",
    ] {
        assert!(spec.contains(part), "no {part:?} in\n{spec}");
    }
    scratch.embee(&["check", "spec.als", "shop.json"]).exits(0);
}
