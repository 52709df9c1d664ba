//! Containers, which take their meaning from the declared columns.

use crate::support::{Seen, dump, json, map, refuses};

/// `Box#1` holds the value, and `Item#2` and `Item#3` exist.
fn holding(declaration: &str, value: &str, more: &str) -> Seen {
    let spec = format!("sig Item {{}} sig Open {{}} sig Box {{ f: {declaration} }}");
    map(&spec, "", dump(&format!(r#"Box {{"f": {value}}}; Item {{}}; Item {{}};{more}"#)))
}

#[track_caller]
fn gives(declaration: &str, value: &str, more: &str, expected: &[&str]) {
    let expected: Vec<_> = expected.iter().map(|row| format!("Box#1>{row}")).collect();
    holding(declaration, value, more).has("Box.f", &expected.join(" ")).has_defects(&[]);
}

#[test]
fn collections_fill_a_set() {
    for value in
        ["[@3, null, @2, @3]", r#"{"set": [@3, @2]}"#, r#"{"tuple": [@2, @3]}"#, "[[@2], [@3]]", "@4"]
    {
        gives("set Item", value, "list = [@2, @4, @3]", &["Item#2", "Item#3"]);
    }
}

#[test]
fn an_array_keeps_its_indices_around_a_gap() {
    gives("seq Item", "[@3, null, @2]", "", &["0>Item#3", "2>Item#2"]);
    gives("Open -> lone Int", "[null, 9]", "", &["Open$1>9"]);
}

#[test]
fn maps_nest() {
    gives(
        "Item -> Item",
        r#"{"map": [[@2, {"set": [@2, @3]}], [@3, []]]}"#,
        "",
        &["Item#2>Item#2", "Item#2>Item#3"],
    );
    gives(
        "Item -> Int -> String",
        r#"{"map": [[@2, ["a", "b"]]]}"#,
        "",
        &[r#"Item#2>0>"a""#, r#"Item#2>1>"b""#],
    );
}

#[test]
fn pairs_are_rows() {
    gives("Item -> Item", r#"{"set": [{"tuple": [@2, @3]}]}"#, "", &["Item#2>Item#3"]);
    gives("Item -> Item", "[[@2, @3]]", "", &["Item#2>Item#3"]);
    gives("Item -> Item -> Int", r#"{"map": [[{"tuple": [@2, @3]}, 7]]}"#, "", &["Item#2>Item#3>7"]);
}

#[test]
fn a_container_in_an_open_column_is_one_atom() {
    gives("seq Open", "[@4, @5]", "list = []; list = []", &["0>list#4", "1>list#5"]);
    gives("set Open", r#"[{"tuple": [1, 2]}]"#, "", &["Open$(1,2)"]);
}

#[test]
fn a_key_with_no_values_is_still_an_atom() {
    holding("Open -> Item", r#"{"map": [["a", []], ["b", null]]}"#, "").has("Open", r#"Open$"a" Open$"b""#);
}

#[test]
fn a_json_object_serves_as_a_map() {
    map("sig Root { stock: String -> Int }", "", json(r#"{"stock": {"tea": 3}}"#)).mapped.state.fields[0]
        .for_each(|tuple| assert_eq!(tuple[2].as_small(), Some(3)));
    gives("String -> Int", "@4", r#"Object {"tea": 3}"#, &[r#""tea">3"#]);
}

#[test]
fn a_value_of_the_wrong_shape_is_a_defect() {
    holding("seq Item", "@2", "").has_defects(&["Box#1.f holds Item#2, where a map or an array is expected"]);
    holding("set Item", r#"{"map": []}"#, "").has_defects(&["Box#1.f holds a map, which is not in `Item`"]);
    holding("Item -> Item", r#"{"map": [[5, null]]}"#, "")
        .has_defects(&["Box#1.f holds 5, which is not in `Item`"]);
}

#[test]
fn a_container_that_was_cut_is_unknown() {
    for declaration in ["set Item", "seq Item", "Item -> Item"] {
        holding(declaration, "@4", r#"list = {"cut": true}"#).doubts(&["Box.f"]);
        holding(declaration, r#"[{"cut": true}]"#, "").doubts(&["Box.f"]);
    }
}

#[test]
fn owners_with_one_value_and_with_many_mix() {
    let heap =
        dump(r#"N {"f": @2}; N {"f": null}; N {"f": [@1, @2]}; N {"f": @1}; N {"f": null}; N {"f": @6}"#);
    map("sig N { f: set N }", "", heap).has("N.f", "N#1>N#2 N#3>N#1 N#3>N#2 N#4>N#1 N#6>N#6");
}

#[test]
fn a_list_of_pairs_is_never_silently_read_by_index() {
    let roads = |declaration: &str| format!("sig City {{}} sig Root {{ roads: {declaration} }}");
    let heap = |pairs: &str| json(&format!(r#"{{"roads": {pairs}}}"#));
    map(&roads("City -> City"), "", heap(r#"[["a", "b"]]"#)).has("Root.roads", r#"Root#1>City$"a">City$"b""#);
    map(&roads("City -> Int"), "", heap(r#"[["a", 5]]"#)).has("Root.roads", r#"Root#1>City$"a">5"#);
    refuses(&roads("City -> City"), "", heap("[[7, 8]]"), &["this.roads.raw/pairs", "this.roads.raw/at"]);
    map(&roads("City -> City"), "field.Root.roads = 'this.roads.raw/pairs'", heap("[[7, 8]]"))
        .has("Root.roads", "Root#1>City$7>City$8");
    map(&roads("City -> City"), "", heap("[[1], []]")).has("Root.roads", "Root#1>City$0>City$1");
}

#[test]
fn a_collection_is_never_one_atom_of_an_open_set() {
    let spec = "sig Open {} sig Box { f: set Open }";
    refuses(spec, "", dump(r#"Box {"f": @2}; dict = {"map": [["a", null]]}"#), &["this.f.raw/keys"]);
    refuses(spec, "sig.Box = 'Root'", json(r#"{"f": {"a": true}}"#), &["this.f.raw/keys"]);
    let unreadable = || {
        json(
            r#"{"embee": 1, "objects": [{"id": 1, "type": "Box", "fields": {"f": {"ref": 2}}},
            {"id": 2, "type": "View", "fields": {"size": 2}, "value": {"unknown": true}}]}"#,
        )
    };
    for toml in ["", "field.Box.f = 'this.f'", "field.Box.f = 'this.f + none'"] {
        map(spec, toml, unreadable()).doubts(&["Box.f", "Open"]);
    }
    map("sig View {} sig Box { f: set View }", "", unreadable()).has("Box.f", "Box#1>View#2").doubts(&[]);
}

#[test]
fn an_unread_collection_that_was_handed_over_may_hide_objects() {
    let with = |more: &str| {
        let objects = r#"Staff {}; list = [@1, @3]; QuerySet = {"unknown": true}"#;
        map(
            "sig Staff {}",
            "",
            crate::support::dump_with(&format!(r#"{more} "roots": {{"value": @2}},"#), objects),
        )
    };
    with("").doubts(&["Staff"]);
    with(r#""event": "entry","#).doubts(&[]);
}

#[test]
fn a_set_that_is_a_key_is_one_atom() {
    let spec = "sig Node {} sig Graph { nodes: set Node, size: Node -> lone Int }";
    let objects = r#"Graph {"size": {"map": [[@2, 2], [7, 1]]}}; frozenset = {"set": [1, 3]}"#;
    for keys in ["this.size.raw/keys", "this.size.raw/keys - this", "{ k: this.size.raw/keys | some k }"] {
        let seen = map(spec, &format!("[field]\nGraph.nodes = '{keys}'"), dump(objects));
        seen.has("Graph.nodes", "Graph#1>Node$7 Graph#1>frozenset#2");
    }
}
