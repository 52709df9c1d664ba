//! A world for each way in which an object's tuples can depend on more than its own fields.
//!
//! Most facts rule out one remainder of a count, so that a kept state with a wrong tuple soon gives a wrong
//! verdict.

use fastrand::Rng;
use serde_json::{Value, json};

use crate::agent::{Program, to};
use crate::share_by_change;
use crate::worlds::{World, edit, node, node_or_null, pick, start_graph, step_graph};

/// An object of the type, which is new one time in three.
pub fn some(program: &mut Program, rng: &mut Rng, ty: &str, fresh: Value) -> u64 {
    program.any(rng, ty).filter(|_| rng.u8(..3) > 0).unwrap_or_else(|| program.add(ty, fresh))
}

pub fn fields(fields: Value) -> Value {
    json!({"fields": fields})
}

fn list() -> Value {
    json!({"value": []})
}

fn map() -> Value {
    json!({"value": {"map": []}})
}

/// The object 1, whose fields hold these containers as the objects from 2 on.
fn start(program: &mut Program, ty: &str, containers: &[(&str, Value)]) {
    program.add(ty, fields(json!({"other": null})));
    for (name, container) in containers {
        let id = program.add(if container["value"].is_array() { "list" } else { "dict" }, container.clone());
        *program.field(1, name) = to(id);
    }
}

/// Sets or removes the entry of a key.
pub fn put(entries: &mut Vec<Value>, key: Value, value: Value, rng: &mut Rng) {
    let at = entries.iter().position(|entry| entry[0] == key);
    match at {
        Some(at) if rng.u8(..3) == 0 => drop(entries.remove(at)),
        Some(at) => entries[at][1] = value,
        None => entries.push(json!([key, value])),
    }
}

fn follows(world: &World) {
    let share = share_by_change(world);
    assert!(share > 0.05, "only {share} of the hits were checked by their change");
}

#[test]
fn keys() {
    follows(&World {
        spec: "one sig Shop { users: set User, orders: set Order, quotas: User -> lone Int, seats: set Seat }
            sig User { age: Int }
            sig Seat {}
            sig Order { buyer: lone User, seat: lone Seat }
            fact { all o: Order | o.buyer.age != 7 }
            fact { all u: User | Shop.quotas[u] != u.age and #buyer.u < 4 and #Order.seat != 2 }",
        mapping: "[key]\nUser = \"id\"\nSeat = [\"row\", \"this.place\"]",
        start: |program| {
            start(
                program,
                "Shop",
                &[("users", list()), ("orders", list()), ("quotas", map()), ("seats", list())],
            );
            for number in 0..4 {
                let user = program.add("User", fields(json!({"id": number, "age": number})));
                let seat = program.add("Seat", fields(json!({"row": number, "place": "a"})));
                program.items(2).push(to(user));
                program.items(5).push(to(seat));
            }
        },
        step: |program, rng| {
            let order = some(program, rng, "Order", fields(json!({"buyer": 0, "seat": null})));
            let (user, at) = (program.any(rng, "User").unwrap(), rng.usize(..4));
            match rng.u8(..14) {
                0..=2 => edit(program.items(3), to(order), rng),
                3..=4 => {
                    *program.field(order, "buyer") = pick(rng, json!([0, 1, 2, 3, 1, 2, 9, null, to(user)]))
                }
                5 => {
                    *program.field(order, "seat") = pick(rng, json!([[at, "a"], {"tuple": [at, "a"]}, null]))
                }
                6 => *program.field(user, "age") = rng.u8(..9).into(),
                7 => *program.field(user, "id") = pick(rng, json!([0, 1, 9, "1"])),
                8..=9 => {
                    // Two users swap their keys.
                    let other = program.any(rng, "User").unwrap();
                    let key = program.field(other, "id").clone();
                    *program.field(other, "id") = std::mem::replace(program.field(user, "id"), key);
                }
                10..=11 => {
                    let former = program.items(2)[at]["ref"].as_u64().unwrap();
                    let successor = fields(json!({"id": program.field(former, "id"), "age": rng.u8(..9)}));
                    program.items(2)[at] = to(program.add("User", successor));
                }
                _ => {
                    put(program.items(4), at.to_string().into(), pick(rng, json!([1, 5, 20, 30, null])), rng)
                }
            }
        },
    });
}

fn money(program: &mut Program, rng: &mut Rng) -> u64 {
    let fresh = fields(json!({"amount": rng.u8(..3), "notes": null}));
    some(program, rng, "Money", fresh)
}

#[test]
fn records() {
    follows(&World {
        spec: "one sig Shop { orders: set Order, tags: Key -> lone Int }
            sig Key {}
            sig Money { amount: Int } { amount >= 0 }
            sig Line { quantity: Int, price: Money }
            sig Order { lines: set Line, fee: lone Money }
            fact { rem[#Line, 5] != 4 and #Money != 4 and rem[#Key, 5] != 4 and rem[#lines, 7] != 6 }
            fact { all o: Order | (sum l: o.lines | l.quantity) != 5 and #(o.fee & o.lines.price) < 2 }",
        mapping: "",
        start: |program| {
            start(program, "Shop", &[("orders", list()), ("tags", map())]);
            program.types.extend(["Money", "Line"].map(|ty| (ty, json!({"equality": "value"}))));
            let price = program.add("Money", fields(json!({"amount": 0, "notes": null})));
            *program.field(1, "other") =
                to(program.add("Line", fields(json!({"quantity": 9, "price": to(price)}))));
        },
        step: |program, rng| {
            let (price, lines) = (money(program, rng), some(program, rng, "Lines", list()));
            let order = some(program, rng, "Order", fields(json!({"lines": to(lines), "fee": null})));
            let fresh = fields(json!({"quantity": rng.u8(..2), "price": to(price)}));
            let line = some(program, rng, "Line", fresh);
            match rng.u8(..24) {
                0..=3 => edit(program.items(2), to(order), rng),
                4..=12 => edit(program.items(lines), to(line), rng),
                13 => *program.field(order, "fee") = pick(rng, json!([to(price), null])),
                14 => {
                    *program.field(order, "lines") =
                        pick(rng, json!([to(lines), {"tuple": [to(line), to(5)]}]))
                }
                15..=16 => *program.field(price, "amount") = rng.u8(..3).into(),
                17 => *program.field(line, "price") = to(price),
                18 => {
                    let (notes, other) = (some(program, rng, "Notes", list()), money(program, rng));
                    *program.field(price, "notes") =
                        pick(rng, json!([null, to(notes), to(notes), to(notes), to(other)]));
                }
                19 => {
                    let notes = some(program, rng, "Notes", list());
                    edit(program.items(notes), 1.into(), rng);
                }
                20 => program.items(lines).reverse(),
                _ => put(program.items(3), pick(rng, json!([1, {"tuple": [to(price), 1]}])), 1.into(), rng),
            }
        },
    });
}

#[test]
fn equal_objects() {
    follows(&World {
        spec: "one sig Shop { skus: seq Sku, index: Key -> Sku }
            sig Key {}
            sig Sku { weight: some Int }
            sig Old in Sku {}
            fact { rem[#Sku, 4] != 3 and rem[#Key, 4] != 3 and rem[#index, 6] != 5 and #Old < 2 }
            fact { all s: Sku | #s.weight < 3 }",
        mapping: "[equal]\nSku = \"code\"\nKey = [\"a\", \"this.inner.b\"]",
        start: |program| start(program, "Shop", &[("skus", list()), ("index", map())]),
        step: |program, rng| {
            let fresh = fields(json!({"code": rng.u8(..5), "weight": 1, "old": false}));
            let (sku, inner) =
                (some(program, rng, "Sku", fresh), some(program, rng, "Inner", fields(json!({"b": 0}))));
            let key = some(program, rng, "Pair", fields(json!({"a": 0, "inner": to(inner)})));
            match rng.u8(..20) {
                0..=4 => edit(program.items(2), to(sku), rng),
                5..=9 => put(program.items(3), to(key), to(sku), rng),
                10..=11 => *program.field(sku, "code") = pick(rng, json!([0, 1, 2, 3, "x", [1], null])),
                12..=13 => *program.field(sku, "weight") = rng.u8(..4).into(),
                14 => *program.field(sku, "old") = rng.bool().into(),
                15..=16 => *program.field(key, "a") = rng.u8(..3).into(),
                _ => *program.field(inner, "b") = rng.u8(..3).into(),
            }
        },
    });
}

#[test]
fn lengths() {
    follows(&World {
        spec: "one sig Stack { items: seq Node, spare: set Node, count: Int, codes: seq Int }
            sig Node { key: Int }
            fact { Stack.items.last.key != 3 and rem[#Stack.spare, 4] != 3 and Stack.count != 2 and #Stack.codes != 1 }",
        mapping: r#"[field]
            Stack.spare = "this.other.array"
            Stack.count = '#this.other.array.raw/keys'
            [length]
            Stack.items = "size"
            Stack.codes = "used"
            Buffer.array = "size""#,
        start: |program| {
            start(program, "Stack", &[("items", json!({"value": [null, null, null, null, null]}))]);
            let array = program.add("list", json!({"value": [null, null, null, null, null]}));
            let buffer = to(program.add("Buffer", fields(json!({"array": to(array), "size": 0}))));
            for (name, value) in [("size", json!(0)), ("other", buffer), ("codes", json!([1, 2, 3])), ("used", json!(0))] {
                *program.field(1, name) = value;
            }
        },
        step: |program, rng| {
            let (item, array, at) = (to(node(program, rng)), rng.u64(2..4), rng.usize(..5));
            let buffer = program.any(rng, "Buffer").unwrap_or(4);
            match rng.u8(..20) {
                0..=7 => program.items(array)[at] = item,
                8..=9 => program.items(array).rotate_left(1),
                10..=12 => *program.field(1, "size") = pick(rng, json!([0, 1, 2, 3, 4, 5, 2, 3, 4, 6])),
                13..=16 => *program.field(buffer, "size") = pick(rng, json!([0, 1, 2, 3, 4, 5, 3, 4, 5, -1])),
                17 => *program.field(1, "used") = rng.u8(..4).into(),
                _ => {
                    let array = if rng.u8(..6) == 0 { 2 } else { 3 };
                    *program.field(1, "other") = to(program.add("Buffer", fields(json!({"array": to(array), "size": at}))));
                }
            }
        },
    });
}

#[test]
fn open_signatures_with_fields() {
    follows(&World {
        spec: "one sig Graph { first: lone Cell, rows: Int -> lone Row, chunks: seq Chunk }
            sig Cell { key: Int, next: lone Cell }
            sig Red in Cell {}
            sig Row { cells: Int -> lone Cell }
            sig Chunk { values: seq Int }
            fact { rem[#Cell, 6] != 5 and #Red != 2 and rem[#cells, 5] != 4 and rem[#values, 5] != 4 and #Row != 3 }",
        mapping: "[field]\nRow.cells = \"this\"\nChunk.values = \"this\"",
        start: |program| {
            start(program, "Graph", &[("rows", map()), ("chunks", list())]);
            *program.field(1, "first") = Value::Null;
        },
        step: |program, rng| {
            let (row, chunk) = (some(program, rng, "Inner", map()), some(program, rng, "Part", list()));
            let (key, cell) = (json!(rng.u8(..4)), node_or_null(program, rng));
            match rng.u8(..12) {
                0 => put(program.items(2), key, to(row), rng),
                1..=2 => put(program.items(row), key, cell, rng),
                3 => edit(program.items(3), to(chunk), rng),
                4..=5 => edit(program.items(chunk), key, rng),
                _ => step_graph(program, rng),
            }
        },
    });
}

#[test]
fn signatures_from_expressions() {
    follows(&World {
        spec: "one sig Cache { index: Int -> lone Link, slots: Slot -> lone Item }
            abstract sig Row {}
            sig Link extends Row { key: Int, node: lone Item, parts: set (Int + Item) }
            sig Slot {}
            sig Item { next: lone Item }
            sig Big in Item {}
            sig Linked in Item {}
            fact { rem[#Link, 5] != 4 and #Big != 3 and #Linked != 3 and rem[#Item, 8] != 7 and #Slot != 4 }
            fact { #Cache.slots != 3 and #Link.node != 3 and rem[#parts, 9] != 8 }",
        mapping: r#"[sig]
            Link = "Cache.other + Cache.index.raw/elems"
            Slot = "Cache.slots.raw/keys"
            Item = 'Node + raw/type["Leaf"]'
            Big = "{ n: Node | n.key > 4 }"
            Linked = "next.Node - other.univ"
            [field]
            Link.key = "this.raw/at[0]"
            Link.node = "this.raw/at[1]"
            Link.parts = "this.raw/elems""#,
        start: |program| {
            start(program, "Cache", &[("index", map()), ("slots", json!({"value": [null]}))]);
            program.items(3)[0] =
                to(program.add("Node", fields(json!({"key": 1, "next": null, "other": null}))));
        },
        step: |program, rng| {
            let (link, item) =
                (some(program, rng, "Pair", json!({"value": [1, null]})), node_or_null(program, rng));
            let (id, key) = (node(program, rng), json!(rng.u8(..8)));
            match rng.u8(..20) {
                0..=4 => put(program.items(2), key, to(link), rng),
                5 => *program.field(1, "other") = pick(rng, json!([to(link), null])),
                6 => program.argument = to(link),
                7..=8 => program.items(link)[1] = item,
                9 => program.items(link)[0] = key,
                10 => edit(program.items(3), item, rng),
                11..=12 => program.items(3).iter_mut().take(1).for_each(|first| *first = item.clone()),
                13..=15 => *program.field(id, "key") = key,
                16..=18 => *program.field(id, "next") = item,
                _ => *program.field(id, "other") = item,
            }
        },
    });
}

#[test]
fn dictionaries() {
    follows(&World {
        spec: "one sig Root { orders: set Orders }
            sig Orders { quantity: Int, note: lone Int }
            sig Rush extends Orders {}
            sig Refunds { sum_due: lone Int }
            fact { rem[#Orders, 6] != 5 and #Rush != 3 and #Refunds != 2 and #Root.orders != 3 }
            fact { all o: Orders | o.quantity != o.note }",
        mapping: "[sig]\nRush = { kind = \"rush\" }\n[field]\nOrders.note = \"this.extra.note\"",
        start: |program| {
            program.add(
                "dict",
                json!({"value": {"map": [["orders", to(2)], ["refunds", to(3)], ["archive", to(4)]]}}),
            );
            program.add("list", json!({"value": [to(5)]}));
            program.add("list", list());
            program.add("Extra", json!({"value": {"map": [["note", 9]]}}));
            program.add(
                "Entry",
                json!({"value": {"map": [["quantity", 1], ["kind", "rush"], ["extra", to(4)]]}}),
            );
        },
        step: |program, rng| {
            let fresh = json!({"value": {"map": [["quantity", 1], ["kind", "plain"], ["extra", to(4)]]}});
            let (order, number) = (some(program, rng, "Entry", fresh), json!(rng.u8(..5)));
            let refund = some(program, rng, "Object", fields(json!({"sum_due": 1})));
            match rng.u8(..24) {
                0..=7 => edit(program.items(2), to(order), rng),
                8..=10 => edit(program.items(3), to(refund), rng),
                11..=14 => program.items(order)[0][1] = number,
                15..=17 => program.items(order)[1][1] = pick(rng, json!(["plain", "rush"])),
                18..=19 => program.items(4)[0][1] = number,
                20..=21 => {
                    put(program.items(4), "orders".into(), pick(rng, json!([to(order), [to(order)], 3])), rng)
                }
                22 => put(program.items(order), pick(rng, json!(["Orders", "size", 4])), number, rng),
                _ => *program.field(refund, "sum_due") = number,
            }
        },
    });
}

#[test]
fn static_fields() {
    follows(&World {
        spec: "one sig Registry { head: lone Node, known: set Node, headKey: lone Int }
            sig Node { key: Int, limit: Int }
            fact { all n: Node | n.key != n.limit }
            fact { rem[#Registry.known, 5] != 4 and Registry.headKey != 2 and Registry.head.key != 3 }",
        mapping: "[field]\nRegistry.headKey = \"Registry.head.key\"",
        start: |program| {
            start(program, "Graph", &[("unused", list())]);
            *program.field(1, "other") = to(program.add("Node", fields(json!({"key": 1, "next": null}))));
            program.types.insert("Registry", json!({"statics": {"head": null, "known": to(2)}}));
            program.types.insert("Node", json!({"statics": {"limit": 20, "made": 0}}));
        },
        step: |program, rng| {
            let (item, id) = (node_or_null(program, rng), node(program, rng));
            let (ty, name, value) = match rng.u8(..10) {
                0..=2 => return edit(program.items(2), item, rng),
                3..=4 => return *program.field(id, "key") = rng.u8(..9).into(),
                5..=6 => ("Registry", "head", item),
                7 => ("Node", "limit", pick(rng, json!([20, 21, 22, 5]))),
                _ => ("Node", "made", rng.u8(..).into()),
            };
            program.types.get_mut(ty).unwrap()["statics"][name] = value;
        },
    });
}

#[test]
fn routes_through_containers() {
    follows(&World {
        spec: "sig Key {}
            sig Node {}
            one sig Store { keys: set Key, items: set Node, filled: set Int, at: Int -> lone Node, size: Int, both: set Node }
            fact { rem[#Key, 5] != 4 and rem[#Store.items, 5] != 4 and Store.size != 4 and #Store.both != 5 }
            fact { Store.filled != 1 + 2 and #Store.at != 5 and no Store.at[0] & Store.at[2] }",
        mapping: r#"[field]
            Store.keys = "this.index.raw/keys"
            Store.items = "this.index.raw/elems.raw/elems"
            Store.filled = "this.slots.raw/at.univ"
            Store.at = "this.slots.raw/at"
            Store.size = '#this.index.raw/keys'
            Store.both = "this.other + this.bag.raw/elems.next""#,
        start: |program| start(program, "Store", &[("index", map()), ("slots", list()), ("bag", list())]),
        step: |program, rng| {
            let (inner, item, id) = (some(program, rng, "Inner", list()), node_or_null(program, rng), node(program, rng));
            let key = pick(rng, json!([1, 2, "a", "b", {"enum": "a"}, 2.5, {"tuple": [1, 2]}]));
            match rng.u8(..14) {
                0..=2 => put(program.items(2), key, pick(rng, json!([to(inner), to(inner), [item], null])), rng),
                3..=6 => edit(program.items(inner), item, rng),
                7..=8 => edit(program.items(3), item, rng),
                9..=10 => edit(program.items(4), item, rng),
                11 => *program.field(1, "other") = item,
                _ => *program.field(id, "next") = item,
            }
        },
    });
}

#[test]
fn closures_transposes_and_whole_types() {
    follows(&World {
        spec: "one sig Graph { chain: set Int }
            one sig Totals { nodes: Int }
            sig Node { holders: set Node, isFirst: lone Node }
            fact { all n: Node | #n.holders < 3 and no n.isFirst & n.holders }
            fact { #Graph.chain != 3 and rem[Totals.nodes, 7] != 6 }",
        mapping: r#"[field]
            Graph.chain = "this.first.*(next + other).key"
            Totals.nodes = '#Node'
            Node.holders = "~(next + other)"
            Node.isFirst = "this & Graph.first""#,
        start: start_graph,
        step: step_graph,
    });
}

#[test]
fn an_argument_whose_items_are_unknown() {
    let world = |mapping| World {
        spec: "one sig Shelf { count: Int } fact { rem[Shelf.count, 5] != 4 }",
        mapping,
        start: |program| start(program, "Shelf", &[("books", list())]),
        step: |program, rng| match rng.u8(..8) {
            0 => program.items(2).push(json!(1)),
            1 => *program.field(1, "books") = pick(rng, json!([to(2), to(2), program.argument])),
            2 => {}
            kind => {
                let value = if kind == 3 { json!([]) } else { json!({"unknown": true}) };
                program.argument = to(program.add("Cursor", json!({"value": value})));
            }
        },
    };
    assert!(share_by_change(&world("[field]\nShelf.count = '#this.books.raw/keys'")) > 0.3);
    share_by_change(&world("[field]\nShelf.count = '#(this.books <: raw/keys)'"));
}

#[test]
fn sets_as_keys() {
    follows(&World {
        spec: "sig Node {} one sig Graph { nodes: set Node } fact { rem[#Graph.nodes, 4] != 3 }",
        mapping: "[field]\nGraph.nodes = 'this.table.raw/keys'",
        start: |program| start(program, "Graph", &[("table", map())]),
        step: |program, rng| {
            let set = some(program, rng, "frozenset", json!({"value": {"set": [1, 2]}}));
            match rng.u8(..4) {
                0 => *program.items(set) = (0..rng.u8(..4)).map(Value::from).collect(),
                1 => put(program.items(2), json!(rng.u8(..3)), json!(0), rng),
                _ => put(program.items(2), to(set), json!(0), rng),
            }
        },
    });
}
