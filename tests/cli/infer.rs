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

/// Infers from the first dump, and gives the name of the first fact that the second breaks.
fn broken_by(good: serde_json::Value, bad: serde_json::Value) -> String {
    let scratch = Scratch::with(&[("good.json", &good.to_string()), ("bad.json", &bad.to_string())]);
    scratch.embee(&["infer", "good.json", "-o", "spec.als"]).exits(0);
    scratch.embee(&["check", "spec.als", "good.json"]).exits(0);
    let report = scratch.embee(&["check", "spec.als", "bad.json", "--format=json"]).exits(1).json();
    report["dumps"][0]["violations"][0]["constraint"].as_str().unwrap().to_owned()
}

#[test]
fn a_map_that_is_the_object_itself_must_agree_with_links_held_in_arrays() {
    let cache = |value: i64| {
        let link = |id: i64, key: &str| json!({"id": id, "type": "list", "value": [{"ref": id % 3 + 1}, {"ref": (id + 1) % 3 + 1}, key, id * 10]});
        let lookup = json!({"map": [["a", {"ref": 1}], ["b", {"ref": 2}], ["c", {"ref": 3}]]});
        let cache = json!({"id": 0, "type": "app.Cache", "fields": {"lookup": lookup},
            "value": {"map": [["a", 10], ["b", 20], ["c", value]]}});
        json!({"embee": 1, "objects": [cache, link(1, "a"), link(2, "b"), link(3, "c")]})
    };
    assert_eq!(broken_by(cache(30), cache(31)), "EntriesAgreesWithLookup");
}

#[test]
fn siblings_must_follow_the_order_of_the_children() {
    let tree = |order: [i64; 3]| {
        let node = |id: i64, next: Option<i64>, children: &[i64]| {
            let children: Vec<_> = children.iter().map(|id| json!({"ref": id})).collect();
            json!({"id": id, "type": "Node", "fields": {"after_": next.map(|id| json!({"ref": id})), "kids": children}})
        };
        json!({"embee": 1, "objects": [node(0, None, &order), node(1, Some(2), &[]), node(2, Some(3), &[]), node(3, None, &[])]})
    };
    assert_eq!(broken_by(tree([1, 2, 3]), tree([1, 3, 2])), "AfterFollowsKids");
}

#[test]
fn cached_heights_foreign_keys_sorted_lists_and_tags_are_found() {
    let chain = |top: i64| {
        let node = |id: i64| {
            let below = (id > 1).then(|| json!({"ref": id - 1}));
            json!({"id": id, "type": "Node", "fields": {"below": below, "height": if id == 4 { top } else { id }}})
        };
        json!({"embee": 1, "objects": [node(1), node(2), node(3), node(4)]})
    };
    let scratch = Scratch::with(&[("d.json", &chain(4).to_string())]);
    scratch.embee(&["infer", "d.json"]).exits(0).says("fact HeightIsHeight");
    assert!(broken_by(chain(4), chain(9)).starts_with("Height"));

    let shop = |id: i64| json!({"customers": [{"id": 5}, {"id": 6}], "orders": [{"customer_id": 5}, {"customer_id": id}]});
    assert_eq!(broken_by(shop(6), shop(7)), "CustomerIdExists");
    let scores = |last: i64| json!({"scores": [1, 3, 4, 6, 7, 9, 12, last]});
    assert_eq!(broken_by(scores(15), scores(2)), "ScoresAscend");
    let rows = |extra: Option<i64>| {
        let row = |n: i64| json!({"done": n % 2 == 0, "took": if n == 1 { extra } else { (n % 2 == 0).then_some(3) }});
        json!({"jobs": (0..10).map(row).collect::<Vec<_>>()})
    };
    assert_eq!(broken_by(rows(None), rows(Some(3))), "TookOnlyWhenDone");
}

#[test]
fn a_mapping_is_written_beside_the_specification_and_replaces_nothing() {
    let dump = json!({"embee": 1, "objects": [{"id": 1, "type": "Grid", "fields": {"rows": [[1], [2, 3]]}, "value": [4]}]});
    let scratch = Scratch::with(&[("d.json", &dump.to_string()), ("s.toml", "mine")]);
    scratch
        .embee(&["infer", "d.json"])
        .exits(0)
        .says("rows: Int -> Int -> lone Int")
        .says("// Grid.entries = \"this\"");
    scratch.embee(&["infer", "d.json", "-o", "s.als"]).exits(2).says("s.toml");
    assert!(scratch.read("s.toml") == "mine" && !scratch.path("s.als").exists());
}

#[test]
fn each_state_of_a_trace_counts_as_a_dump() {
    let trace = crate::support::fixture("locks/trace.itf.json");
    let scratch = Scratch::with(&[]);
    scratch.embee(&["infer", &trace, "-o", "s.als"]).exits(0);
    assert!(scratch.read("s.als").contains("Inferred from 9 dumps"), "{}", scratch.read("s.als"));
    scratch.embee(&["check", "s.als", &trace]).exits(0);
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
