//! `[key]`, `[equal]`, `[order]`, `[length]`, and free parts.

use crate::support::{dump, dump_with, map, refuses};

#[test]
fn a_line_renames() {
    let toml =
        "[sig]\nNode = 'b.Cell'\nOn = 'enabled'\n[field]\nNode.next = 'after'\nNode.power = 'Base.state'";
    let heap = dump(r#"a.Cell {}; b.Cell {"after": @2, "Base.state": "ENABLED"}"#);
    let seen = map("one sig On {} sig Node { next: Node, power: On }", toml, heap);
    seen.has("Node.next", "Cell#2>Cell#2").has("Node.power", "Cell#2>On");
}

#[test]
fn a_key_is_looked_up_and_must_be_known_and_unique() {
    let heap = dump(r#"User {"id": 7, "boss": 77}; User {"id": 8, "boss": 7}; User {"id": 8, "boss": @2}"#);
    let seen = map("sig User { boss: lone User }", "[key]\nUser = 'id'", heap);
    seen.has("User.boss", "User#2>User#1 User#3>User#2");
    seen.has_defects(&[
        "User#2 and User#3 have the same key, 8",
        "User#1.boss holds 77, which is the key of no `User`",
    ]);
}

#[test]
fn a_key_may_be_compound() {
    let heap = dump(r#"Cell {"x": 0, "y": 1, "to": {"tuple": [0, 1]}}"#);
    map("sig Cell { to: Cell }", "[key]\nCell = ['x', 'y']", heap).has("Cell.to", "Cell#1>Cell#1");
}

#[test]
fn equal_objects_are_one_atom_that_keeps_all_their_values() {
    let objects = r#"Key {"parts": [1], "age": 5}; Key {"parts": [1], "age": 6}; Key {"parts": [2], "age": 7};
        Node {"key": @2}"#;
    let seen = map("sig Key { age: Int } sig Node { key: Key }", "[equal]\nKey = 'parts'", dump(objects));
    seen.has("Node.key", "Node#4>Key#1").has("Key.age", "Key#1>5 Key#1>6 Key#3>7");
}

const ORDERED: &str = "open util/ordering[Job] sig Job {} sig Queue { jobs: set Job }";

#[test]
fn values_and_enums_have_an_order_of_their_own() {
    map(ORDERED, "", dump(r#"Queue {"jobs": [10, -1.5, 9]}"#))
        .has("Ord.Next", "Ord>Job$-1.5>Job$9 Ord>Job$9>Job$10");
    map(ORDERED, "", dump(r#"Queue {"jobs": []}"#)).has("Ord.First", "").leaves_open(&[]);
    map("enum E { Z, A } sig S {}", "", dump("S {}")).has("Ord.First", "Ord>Z").has("Ord.Next", "Ord>Z>A");
}

#[test]
fn objects_need_an_order_line() {
    let heap =
        || dump(r#"Job {"ticket": 2, "lane": 0, "peer": @1}; Job {"ticket": 1, "lane": 0, "peer": @1}"#);
    refuses(ORDERED, "", heap(), &["no order of its own", "[order]", "free = true"]);
    map(ORDERED, "[order]\nJob = { free = true }", heap()).leaves_open(&["Ord.First", "Ord.Next"]);
    map(ORDERED, "[order]\nJob = ['lane', 'ticket']", heap()).has("Ord.Next", "Ord>Job#2>Job#1").doubts(&[]);
    map(ORDERED, "[order]\nJob = 'lane'", heap()).doubts(&["Ord.First", "Ord.Next"]);
    refuses(ORDERED, "[order]\nJob = 'peer'", heap(), &["holds an object", "map.toml:2:"]);
}

#[test]
fn redacted_strings_have_no_order() {
    let redacted = |jobs: &str| dump_with(r#""redacted": true,"#, &format!(r#"Queue {{"jobs": {jobs}}}"#));
    map(ORDERED, "", redacted(r#"["a", "b"]"#)).doubts(&["Ord.First", "Ord.Next"]);
    map(ORDERED, "", redacted("[1, 2]")).doubts(&[]);
}

#[test]
fn a_length_limits_an_array_and_must_fit_it() {
    let (spec, toml) = ("sig Vec { data: seq Int }", "[length]\nvec.data = 'used'");
    let seen = map(spec, toml, dump(r#"vec {"data": [5, 6, 7], "used": 2}; vec {"data": [8], "used": 2}"#));
    seen.has("Vec.data", "vec#1>0>5 vec#1>1>6 vec#2>0>8");
    seen.has_defects(&["vec#2.data holds a length that does not fit its array"]);
    refuses(spec, toml, dump(r#"vec {"data": [], "user": 0}"#), &["no field `used`", "`user`"]);
}

#[test]
fn free_parts_are_left_open() {
    let toml = "[sig]\nLeft = { free = true }\n[field]\nNode.rank = { free = true }\nNode.free = 'spare'";
    map("sig Node { rank: Int, free: Int } sig Left in Node {}", toml, dump(r#"Node {"spare": 1}"#))
        .leaves_open(&["Left", "Node.rank"])
        .has("Node.free", "Node#1>1");
}

#[test]
fn a_call_is_asked_of_the_capture_and_read_from_its_result() {
    let toml = "[sig]\nOrder = 'shop.Order'\n[field]\nOrder.total = { call = 'total' }";
    let seen = map("one sig Order { total: Int }", toml, dump(r#"shop.Order {"total": 1, "total()": 5}"#));
    seen.has("Order.total", "Order#1>5");
    let call = embee_mapping::GetterHint { owner: Some("shop.Order".into()), name: "total".into() };
    assert_eq!(seen.mapping.hints().calls, [call]);
}
