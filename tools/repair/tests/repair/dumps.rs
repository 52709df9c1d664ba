//! Repairs of programs' dumps: their forms are kept, and what cannot be written is said.

use serde_json::{Value, json};

use crate::{Job, changes, written};

const DEQUE: &str = include_str!("../../../../fixtures/repair/deque.als");

fn dump(objects: Value) -> String {
    json!({"embee": 1, "objects": objects}).to_string()
}

fn job(spec: &str) -> Job<'_> {
    Job { spec, ..Job::default() }
}

/// The field `f` of the one `Box`, after the repair.
#[track_caller]
fn mended(spec: &str, f: Value) -> Value {
    let items = [2, 3].map(|id| json!({"id": id, "type": "Item", "fields": {"rank": id}}));
    let objects = json!([{"id": 1, "type": "Box", "fields": {"f": f}}, items[0], items[1]]);
    let spec = format!("sig Item {{ rank: Int }} {spec}");
    let outcome = Job { fixed: &["rank"], ..job(&spec) }.run(&dump(objects));
    assert!(outcome.is_minimal());
    written(&outcome)["objects"][0]["fields"]["f"].clone()
}

fn deque(count: usize, stale: &[usize]) -> String {
    let link = |id: usize| if (1..=count).contains(&id) { json!({"ref": id}) } else { Value::Null };
    let prev = |id: usize| link(id - 1 - usize::from(stale.contains(&id)));
    let nodes = (1..=count)
        .map(|id| json!({"id": id, "type": "Node", "fields": {"prev": prev(id), "next": link(id + 1)}}));
    dump(
        nodes
            .chain([json!({"id": 0, "type": "Deque", "fields": {"head": link(1), "size": count}})])
            .collect(),
    )
}

#[test]
fn nothing_else_is_lost() {
    let text = include_str!("../../../../fixtures/repair/stale-prev.json");
    let outcome = job(DEQUE).run(text);
    assert_eq!(changes(&outcome), ["Node#7.prev = Node#6"]);
    let mut expected: Value = serde_json::from_str(text).unwrap();
    expected["objects"][3]["fields"]["prev"] = json!({"ref": 6});
    assert_eq!(written(&outcome), expected);
}

#[test]
fn containers_keep_their_form_and_order() {
    let [a, b] = [2, 3].map(|id| json!({"ref": id}));
    let all = "sig Box { f: set Item } fact { Box.f = Item }";
    assert_eq!(mended(all, json!([b])), json!([b, a]));
    assert_eq!(mended(all, json!({"set": [b]})), json!({"set": [b, a]}));
    let by_rank = "sig Box { f: Int -> lone Item } fact { Box.f = ~rank }";
    assert_eq!(mended(by_rank, json!({"map": [[3, b], [9, a]]})), json!({"map": [[3, b], [2, a]]}));
    assert_eq!(mended(by_rank, json!([a, null, null, b])), json!([null, null, a, b]));
    let upward = "sig Box { f: Item -> Item } fact { Box.f = { x, y: Item | x.rank < y.rank } }";
    assert_eq!(mended(upward, json!({"map": [[b, [a]]]})), json!({"map": [[a, [b]]]}));
    assert_eq!(mended(upward, json!([[b, a]])), json!([[a, b]]));
    assert_eq!(mended("sig Box { f: seq Item } fact { #Box.f = 1 }", json!([b, a])), json!([b]));
}

#[test]
fn constants_are_spelled_as_the_program_spells_them() {
    let spec = "enum Status { Open, Paid } sig Box { f: Status } fact { Box.f = Paid }";
    assert_eq!(mended(spec, json!("open")), json!("paid"));
    assert_eq!(mended(spec, json!({"enum": "OPEN"})), json!({"enum": "PAID"}));
}

#[test]
fn a_constant_that_stays_keeps_its_hyphen() {
    let spec = "enum Status { InProgress, Paid } sig Box { f: set Status } fact { Box.f = Status }";
    assert_eq!(mended(spec, json!(["in-progress"])), json!(["in-progress", "paid"]));
}

#[test]
fn integers_move_no_further_than_they_must() {
    assert_eq!(mended("sig Box { f: Int } fact { Box.f > 1000000 }", json!(5)), json!(1_000_001));
    assert_eq!(
        mended("sig Box { f: Int } fact { mul[Box.f, Box.f] = 1369 and Box.f > 0 }", json!(5)),
        json!(37)
    );
}

#[test]
fn a_clash_gets_a_fresh_value() {
    let users = |value: Value| {
        dump((1..=2).map(|id| json!({"id": id, "type": "User", "fields": {"key": value}})).collect())
    };
    let of = |column: &str| {
        format!("sig Key {{}} sig User {{ key: {column} }} fact {{ all disj a, b: User | a.key != b.key }}")
    };
    for (column, old, new) in [
        ("String", json!("a"), json!("new1")),
        ("Key", json!("a"), json!("new1")),
        ("Key", json!(7), json!(8)),
        ("Int", json!(7), json!(8)),
    ] {
        let outcome = job(&of(column)).run(&users(old.clone()));
        let keys: Vec<Value> =
            (0..2).map(|user| written(&outcome)["objects"][user]["fields"]["key"].clone()).collect();
        assert!(changes(&outcome).len() == 1 && keys.contains(&old) && keys.contains(&new), "{keys:?}");
    }
}

#[test]
fn a_subset_is_written_to_its_flag() {
    let outcome = job("sig Node {} sig Red in Node {} fact { no Red }")
        .run(&dump(json!([{"id": 1, "type": "Node", "fields": {"red": true}}])));
    assert_eq!(changes(&outcome), ["Red -= Node#1"]);
    assert_eq!(written(&outcome)["objects"][0]["fields"]["red"], false);
}

#[test]
fn a_value_outside_its_type_is_dropped() {
    assert_eq!(mended("sig Box { f: lone Item }", json!("stray")), Value::Null);
}

#[test]
fn a_mapping_that_cannot_be_inverted_gives_abstract_changes() {
    let job = Job {
        mapping: "[field]\nBox.size = \"#this.items.raw/keys\"",
        ..job("sig Box { size: Int } fact { Box.size = 1 }")
    };
    let outcome = job.run(&dump(json!([{"id": 1, "type": "Box", "fields": {"items": [4, 5]}}])));
    assert_eq!(changes(&outcome), ["Box#1.size = 1"]);
    assert!(
        matches!(&outcome.repairs[0].dump, Some(Err(cause)) if cause.to_string().contains("`Box.size` is mapped by an expression"))
    );
}

#[test]
fn a_root_is_never_deleted() {
    let objects = json!([{"id": 1, "type": "A", "fields": {}}, {"id": 2, "type": "A", "fields": {}}]);
    let text = json!({"embee": 1, "roots": {"this": {"ref": 1}}, "objects": objects}).to_string();
    let outcome = Job { objects_vary: true, all: true, ..job("sig A {} fact { one A }") }.run(&text);
    assert_eq!((changes(&outcome), outcome.repairs.len()), (vec!["delete A#2"], 1));
}

#[test]
fn frozen_parts_can_leave_no_repair() {
    let outcome = Job { fixed: &["prev", "Node.next"], ..job(DEQUE) }.run(&deque(200, &[9]));
    assert_eq!((outcome.repairs.len(), outcome.lower_bound, outcome.unfinished), (0, None, None));
}

#[test]
fn a_cut_dump_is_undecided() {
    let outcome = job("sig A { f: lone A }")
        .run(&dump(json!([{"id": 1, "type": "A", "fields": {"f": {"cut": true}}}])));
    assert!(outcome.repairs.is_empty() && outcome.unfinished.is_some());
}

#[test]
fn many_faults_in_a_large_heap_are_proved_least() {
    let stale: Vec<usize> = (1..=12).map(|fault| 25 * fault).collect();
    let expected: Vec<String> = stale.iter().map(|id| format!("Node#{id}.prev = Node#{}", id - 1)).collect();
    assert_eq!(changes(&job(DEQUE).run(&deque(400, &stale))), expected);
}

#[test]
fn what_has_no_provenance_is_still_repaired() {
    let looped = dump(json!([{"id": 1, "type": "A", "fields": {"f": {"ref": 1}}}]));
    for fact in ["no s: set A | some s and s in s.f", "always no f", "all a: A | a !in reach[a, A]"] {
        let reach = "fun reach[a: A, left: set A]: set A { a in left and some a.f => a.f + reach[a.f, left - a] else none }";
        assert_eq!(
            changes(&job(&format!("sig A {{ f: lone A }} {reach} fact {{ {fact} }}")).run(&looped)),
            ["A#1.f = none"]
        );
    }
}
