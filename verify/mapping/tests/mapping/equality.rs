//! Which objects and arrays are one atom.

use crate::support::{Seen, dump, dump_with, json, map};

fn with_records(spec: &str, toml: &str, objects: &str) -> Seen {
    let types = ["Id", "Order", "Line", "Cons"].map(|name| format!(r#""{name}": {{"equality": "value"}}"#));
    map(spec, toml, dump_with(&format!(r#""types": {{{}}},"#, types.join(",")), objects))
}

const ORDERS: &str = r#"Order {"id": @3}; Order {"id": @4}; Id {"n": 7}; Id {"n": 7}"#;

#[test]
fn equal_records_that_a_field_holds_are_one_atom() {
    for spec in [
        "sig Id {} sig Order { id: Id }",
        "sig Id { n: Int } sig Order { id: Id }",
        "sig Any {} sig Order { id: Any }",
    ] {
        with_records(spec, "", ORDERS).has("Order.id", "Order#1>Id#3 Order#2>Id#3");
    }
    with_records("sig Id {} sig Order { id: Id }", "equal.Id = { identity = true }", ORDERS)
        .has("Id", "Id#3 Id#4");
    with_records("sig Id { var n: Int } sig Order { id: Id }", "", ORDERS).has("Id", "Id#3 Id#4");
}

#[test]
fn equal_items_of_one_list_still_count_twice() {
    let objects =
        r#"Cart {"lines": [@3, @4]}; Cart {"lines": [@5]}; Line {"n": 1}; Line {"n": 1}; Line {"n": 1}"#;
    with_records("sig Line { n: Int } sig Cart { lines: set Line }", "", objects)
        .has("Cart.lines", "Cart#1>Line#3 Cart#1>Line#4 Cart#2>Line#3");
    with_records("sig Line { n: Int } sig Cart { lines: seq Line }", "", objects).has("Line", "Line#3");
}

#[test]
fn the_nodes_of_a_recursive_type_keep_their_identity() {
    let spec = "sig Cons {} sig Box { f: set Cons }";
    let objects = r#"Box {"f": [@2, @3]}; Cons {"rest": null}; Cons {"rest": null}; Cons {"rest": [@2]}"#;
    with_records(spec, "", objects).has("Cons", "Cons#2 Cons#3 Cons#4");
}

#[test]
fn a_record_is_compared_through_its_records_and_collections() {
    let objects = r#"Box {"f": [@2, @3]}; Order {"ids": @4}; Order {"ids": @5}; list = [@6]; list = [@7];
        Id {"n": 7}; Id {"n": 7}"#;
    with_records("sig Order {} sig Box { f: set Order }", "", objects).has("Order", "Order#2");
    let keyed = r#"User {"id": @2, "boss": @3}; Id {"n": 7}; Id {"n": 7}"#;
    with_records("sig User { boss: User }", "key.User = 'id'", keyed).has("User.boss", "User#1>User#1");
}

#[test]
fn an_unknown_part_matters_only_if_the_rest_agrees() {
    let spec = "sig Id {} sig Box { f: set Id }";
    let objects = |n: u32| {
        format!(r#"Box {{"f": []}}; Id {{"n": 1, "x": {{"unknown": true}}}}; Id {{"n": {n}, "x": 0}}"#)
    };
    with_records(spec, "", &objects(2)).doubts(&[]);
    with_records(spec, "", &objects(1)).doubts(&["Id"]);
}

#[test]
fn lines_of_equal_nest_to_any_depth() {
    let objects = r#"Key {"sku": @3}; Key {"sku": @4}; Sku {"code": "a"}; Sku {"code": "a"}"#;
    map("sig Key, Sku {}", "[equal]\nKey = 'sku'\nSku = 'code'", dump(objects)).has("Key", "Key#1");
    const LENGTH: usize = 2000;
    let link = |id: usize| if id.is_multiple_of(LENGTH) { "null".to_owned() } else { format!("@{}", id + 1) };
    let chains: Vec<_> = (1..=2 * LENGTH).map(|id| format!(r#"Cell {{"rest": {}}}"#, link(id))).collect();
    let seen = map("sig Cell {}", "equal.Cell = 'rest'", dump(&chains.join(";")));
    assert_eq!(seen.mapped.state.sigs[0].len(), LENGTH);
    map("sig Cell {}", "equal.Cell = 'rest'", dump(r#"Cell {"rest": @1}; Cell {"rest": @2}"#))
        .has("Cell", "Cell#1 Cell#2");
}

#[test]
fn arrays_written_in_place_are_equal_by_their_items() {
    map("sig Pos {} sig Root { ring: seq Pos }", "", json(r#"{"ring": [[4.5, 1], [0, 0], [4.5, 1.0]]}"#))
        .has("Pos", "Pos$(0,0) Pos$(4.5,1)");
}

#[test]
fn objects_of_json_that_can_only_be_compared_are_equal_by_their_members() {
    let rows = r#"{"rows": [{"id": {"a": 1, "b": {"c": [2]}}}, {"id": {"b": {"c": [2.0]}, "a": 1}},
        {"id": {"a": 1, "b": {"c": [3]}}}], "first": {"a": 1, "b": {"c": [2]}}}"#;
    let count = |spec: &str, toml: &str| map(spec, toml, json(rows)).mapped.state.sigs[0].len();
    assert_eq!(count("sig Key {} sig rows { id: Key } sig Root { first: Key }", ""), 2);
    assert_eq!(count("sig Id {} sig rows { id: Id }", ""), 2);
    let paths = json(r#"{"rows": [{"path": [{"x": 1}]}, {"path": [{"x": 1}]}]}"#);
    assert_eq!(map("sig Path {} sig rows { path: Path }", "", paths).mapped.state.sigs[0].len(), 1);
    assert_eq!(count("sig Id {} sig rows { id: Id }", "equal.Id = { identity = true }"), 3);
    assert_eq!(count("sig Id { a: Int } sig rows { id: Id }", ""), 3);
    assert_eq!(count("sig rows {} sig Root { all_: set rows }", "field.Root.all_ = 'rows'"), 3);
}
