//! With no mapping file.

use crate::support::{dump, dump_with, map, refuses};

const LIST: &str = "sig Node { next: lone Node } sig List { first: lone Node, size: one Int }";

#[test]
fn names_match_exactly_or_else_loosely() {
    let heap =
        dump(r##"list {"#first": @2, "_List__size": 2}; a.B$node {"Next": @3}; a.B$node {"Next": null}"##);
    let seen = map(LIST, "", heap);
    seen.has("List.first", "list#1>node#2").has("List.size", "list#1>2").has("Node.next", "node#2>node#3");
}

#[test]
fn an_atom_can_be_found_by_name_and_traced_to_its_object() {
    let seen = map(LIST, "", dump(r#"List {"first": @2, "size": 1}; Node {"_next": null}"#));
    let atom = seen.mapped.state.universe.find_atom("Node#2").unwrap();
    assert_eq!(seen.mapped.atom(seen.mapped.object(atom).unwrap()), Some(atom));
    assert_eq!(seen.mapped.program_field(embee_spec::FieldId(0), atom), Some("_next"));
    assert!(seen.mapped.is_writable(embee_spec::FieldId(0)));
}

#[test]
fn supertypes_and_extensions_make_one_hierarchy() {
    let spec = "abstract sig Item { up: lone Dir } sig Dir extends Item {} sig File extends Item {}";
    let types = r#""types": {"Link": {"supers": ["File"]}},"#;
    let heap = dump_with(types, r#"File {"up": @2}; Dir {"up": null}; Link {"up": @2}"#);
    let seen = map(spec, "", heap);
    seen.has("Item", "Dir#2 File#1 Link#3").has("File", "File#1 Link#3");
    seen.has("Item.up", "File#1>Dir#2 Link#3>Dir#2");
}

#[test]
fn many_types_share_one_signature() {
    let types: Vec<_> = (1..=7).map(|n| format!(r#""T{n}": {{"supers": ["Node"]}}"#)).collect();
    let objects: Vec<_> = (1..=7).map(|n| format!(r#"T{n} {{"next": @{}}}"#, n % 7 + 1)).collect();
    let heap = dump_with(&format!(r#""types": {{{}}},"#, types.join(",")), &objects.join(";"));
    map("sig Node { next: one Node }", "", heap)
        .has("Node.next", "T1#1>T2#2 T2#2>T3#3 T3#3>T4#4 T4#4>T5#5 T5#5>T6#6 T6#6>T7#7 T7#7>T1#1");
}

#[test]
fn an_open_signature_takes_what_reaches_it_but_not_what_another_matched() {
    let heap =
        dump(r#"List {"first": @2, "size": 0}; Cell {"next": @3}; Cell {"next": @1}; Cell {"next": null}"#);
    let seen = map(LIST, "", heap);
    seen.has("Node", "Cell#2 Cell#3").has_defects(&["Cell#3.next holds List#1, which is not in `Node`"]);
}

#[test]
fn values_are_equal_by_value_and_apart_by_column() {
    let objects = r#"Pair {"key": 2, "value": 2.0}; Pair {"key": {"tuple": ["a", 1]}, "value": 0.5};
        Pair {"key": {"tuple": ["a", 1.0]}, "value": "a"}"#;
    let seen = map("sig Key, Value {} sig Pair { key: Key, value: Value }", "", dump(objects));
    seen.has("Key", r#"Key$("a",1) Key$2"#).has("Value", r#"Value$"a" Value$0.5 Value$2"#);
}

#[test]
fn constants_take_enum_values_strings_and_booleans() {
    let spec = "open util/boolean enum State { InUse, Idle } sig Lock { state: State, fair: Bool }";
    let objects = r#"Lock {"state": {"enum": "IN_USE"}, "fair": true}; Lock {"state": "idle", "fair": false};
        Lock {"state": "broken", "fair": false}"#;
    let seen = map(spec, "", dump(objects));
    seen.has("Lock.state", "Lock#1>InUse Lock#2>Idle")
        .has("Lock.fair", "Lock#1>True Lock#2>False Lock#3>False");
    seen.has_defects(&[r#"Lock#3.state holds the string "broken", which is not in `State`"#]);
}

#[test]
fn a_singleton_among_objects_is_not_made_up() {
    map("sig Dir {} one sig Root extends Dir {}", "", dump("Dir {}")).has("Root", "").has("Dir", "Dir#1");
}

#[test]
fn a_subset_signature_reads_a_boolean_field() {
    let spec = "sig Node {} sig Red in Node {} sig Leaf in Node {} sig Either = Red + Leaf {}";
    let heap = dump(
        r#"Node {"red": true, "isLeaf": false}; Node {"red": false, "isLeaf": true}; Node {"red": false}"#,
    );
    map(spec, "", heap).has("Red", "Node#1").has("Leaf", "Node#2").has("Either", "Node#1 Node#2");
    let misspelled = "sig Node {} sig Visted in Node {}";
    refuses(misspelled, "", dump(r#"Node {"visited": true}"#), &["Visted", "`visited`"]);
}

#[test]
fn a_library_container_is_no_list() {
    let types = r#""types": {"java.util.ArrayList": {"supers": ["java.util.List"]}},"#;
    let heap = dump_with(types, r#"demo.List {"first": null, "size": 0}; java.util.ArrayList = []"#);
    map(LIST, "", heap).has("List", "List#1");
}

#[test]
fn a_singleton_reads_static_fields() {
    let types = r#""types": {"app.Registry": {"statics": {"head": @1}}},"#;
    map("sig Node {} one sig Registry { head: Node }", "", dump_with(types, "Node {}"))
        .has("Registry.head", "Registry>Node#1");
}

#[test]
fn a_defined_field_needs_nothing_of_the_program() {
    let spec = "sig Node { next: lone Node, rest = this.^@next }";
    map(spec, "", dump(r#"Node {"next": @1}"#)).has("Node.next", "Node#1>Node#1").leaves_open(&[]);
}

#[test]
fn nothing_passes_by_accident() {
    refuses(LIST, "", dump("Other {}"), &["no signature matches", "`Node`", "`Other`"]);
    refuses(LIST, "", dump(""), &["no signature matches"]);
    refuses("sig ArrayList {}", "", dump("java.util.ArrayList =[]"), &[r#"write ArrayList = "ArrayList""#]);
    refuses(
        LIST,
        "",
        dump(r#"Node {"nxet": null}"#),
        &["no `Node` has a field `next`", "`nxet`", "spec.als:1:"],
    );
    refuses(LIST, "", dump(r#"a.Node {"next": null}; b.Node {"next": null}"#), &["`a.Node`", "`b.Node`"]);
    refuses(LIST, "", dump(r#"Node {"Next": null, "NEXT": null}"#), &["several fields"]);
    for size in [r#""2""#, "2.5", "true", "@1"] {
        refuses(LIST, "", dump(&format!(r#"List {{"first": null, "size": {size}}}"#)), &["not an integer"]);
    }
}

#[test]
fn a_bad_pointer_breaks_the_declaration_and_an_interior_one_is_its_object() {
    let heap = dump(r#"Node {"next": {"invalid": "0x5f"}}; Node {"next": {"ref": 1, "into": "link"}}"#);
    let seen = map(LIST, "", heap);
    seen.has("Node.next", "Node#2>Node#1").has_defects(&["Node#1.next holds the invalid pointer 0x5f"]);
}

#[test]
fn what_was_not_captured_is_unknown() {
    map(LIST, "", dump(r#"Node {"next": {"cut": true}}"#)).doubts(&["Node.next"]);
    map(LIST, "", dump(r#"List {"first": {"cut": true}, "size": 1}"#)).doubts(&[
        "List.first",
        "Node",
        "Node.next",
    ]);
    map(LIST, "", dump_with(r#""truncated": true,"#, r#"Node {"next": null}"#)).doubts(&[
        "List",
        "List.first",
        "List.size",
        "Node",
        "Node.next",
    ]);
}
