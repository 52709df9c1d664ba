//! Dictionaries and plain objects are typed as JSON is.

use std::sync::Arc;

use embee_heap::Heap;

use crate::support::{dump_with, json, map, refuses};

/// One document as JSON, as Python's dictionaries, as JavaScript's objects, and as maps without ids.
fn shops() -> [Arc<Heap>; 4] {
    let root = r#""roots": {"state": @1},"#;
    [
        json(r#"{"orders": [{"kind": "gift", "unit_count": 1}, {"kind": "sale", "unit_count": 5}]}"#),
        dump_with(
            root,
            r#"dict = {"map": [["orders", @2]]}; list = [@3, @4];
            dict = {"map": [["kind", "gift"], ["unit_count", 1]]}; dict = {"map": [["kind", "sale"], ["unit_count", 5]]}"#,
        ),
        dump_with(
            root,
            r#"Object {"orders": @2}; Array = [@3, @4];
            Object {"kind": "gift", "unit_count": 1}; Object {"kind": "sale", "unit_count": 5}"#,
        ),
        dump_with(
            r#""roots": {"state": {"map": [["orders", [{"map": [["kind", "gift"], ["unit_count", 1]]},
            {"map": [["kind", "sale"], ["unit_count", 5]]}]]]}},"#,
            "",
        ),
    ]
}

#[test]
fn one_specification_serves_a_document_and_the_same_data_in_memory() {
    let fields = "{ unitCount: Int }";
    for (spec, toml, expected) in [
        (format!("sig orders {fields}"), "", "1 5"),
        (format!("sig Order {fields}"), "sig.Order = 'orders'", "1 5"),
        (format!("sig Order {fields} one sig Root {{ orders: set Order }}"), "", "1 5"),
        (format!("sig Order {fields}"), "sig.Order = '{ o: orders | o.unit_count > 1 }'", "5"),
        (format!("sig Order {fields}"), "sig.Order = 'Root.orders.raw/elems'", "1 5"),
        (format!("sig Gift {fields}"), "sig.Gift = { kind = 'gift' }", "1"),
        (format!("sig orders {{}} sig Sale extends orders {fields}"), "sig.Sale = { kind = 'sale' }", "5"),
    ] {
        for (form, heap) in shops().into_iter().enumerate() {
            let seen = map(&spec, toml, heap);
            let tuples = seen.is_accepted().has_defects(&[]).mapped.state.fields[0].tuples();
            let mut counts: Vec<_> =
                tuples.iter().map(|row| seen.mapped.state.universe.name(row[1])).collect();
            counts.sort();
            assert_eq!(counts.join(" "), expected, "form {form} of {spec} with {toml}");
        }
    }
}

#[test]
fn a_misspelled_member_or_tag_is_refused_in_every_form() {
    let spec = "sig orders {} sig Gift extends orders {}";
    for heap in shops() {
        refuses("sig orders { unit_cont: lone Int }", "", heap.clone(), &["`unit_cont`", "`unit_count`"]);
        refuses(spec, "sig.Gift = { knid = 'gift' }", heap.clone(), &["`knid`"]);
        refuses("sig Gift {} sig Root {}", "sig.Gift = { type = 'gift' }", heap.clone(), &["`type`"]);
        refuses(spec, "sig.Gift = { kind = 'Gift' }", heap, &["the tag \"gift\""]);
    }
    let (spec, heap) =
        ("sig Card { amount: Int } sig Root {}", || json(r#"{"rows": [{"kind": "1", "amount": 5}]}"#));
    refuses(spec, "sig.Card = { kind = 1 }", heap(), &["the tag \"1\""]);
    refuses(spec, "sig.Card = { type = 'card' }", heap(), &["`rows`"]);
}

#[test]
fn each_object_of_json_has_its_own_spelling_of_a_member() {
    map("sig orders { discount: lone Int }", "", json(r#"{"orders": [{"discount": 5}, {"Discount": 90}]}"#))
        .has("orders.discount", "orders#2>5 orders#3>90");
}
