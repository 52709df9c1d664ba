//! Specifications, each with a program whose random steps mostly keep it and sometimes do not.

use fastrand::Rng;
use serde_json::{Value, json};

use crate::agent::{Program, to};

pub struct World {
    pub spec: &'static str,
    pub mapping: &'static str,
    pub start: fn(&mut Program),
    pub step: fn(&mut Program, &mut Rng),
}

pub fn pick(rng: &mut Rng, values: Value) -> Value {
    rng.choice(values.as_array().unwrap()).unwrap().clone()
}

/// Inserts, removes or replaces an item.
pub fn edit(items: &mut Vec<Value>, item: Value, rng: &mut Rng) {
    let at = rng.usize(..=items.len());
    match rng.u8(..5) {
        0 | 1 if at < items.len() => drop(items.remove(at)),
        2 if at < items.len() => items[at] = item,
        _ => items.insert(at, item),
    }
}

pub fn node(program: &mut Program, rng: &mut Rng) -> u64 {
    match program.any(rng, "Node").filter(|_| rng.u8(..3) > 0) {
        Some(id) => id,
        None => program
            .add("Node", json!({"fields": {"key": rng.u8(..9), "next": null, "other": null, "red": false}})),
    }
}

pub fn node_or_null(program: &mut Program, rng: &mut Rng) -> Value {
    if rng.u8(..6) == 0 { Value::Null } else { to(node(program, rng)) }
}

pub fn start_graph(program: &mut Program) {
    program.add("Graph", json!({"fields": {"first": null, "last": null}}));
}

pub fn step_graph(program: &mut Program, rng: &mut Rng) {
    let (id, value) = (node(program, rng), node_or_null(program, rng));
    match rng.u8(..14) {
        0 => *program.field(1, "first") = value,
        1 => *program.field(1, "last") = value,
        2..=4 => *program.field(id, "next") = value,
        5..=7 => *program.field(id, "other") = value,
        8 => {
            *program.field(id, "key") =
                pick(rng, json!([1, 2, 3, 4, 5, 6, 7, 8, 20, -1, "x", {"unknown": true}]))
        }
        9 | 10 => *program.field(id, "red") = pick(rng, json!([true, true, false, false, 1, null, 7])),
        11 => program.unset(id, "other"),
        12 => program.argument = to(program.add("Event", json!({"fields": {"about": value}}))),
        _ => program.argument = pick(rng, json!([1, "key", null, value, {"tuple": [value, 2]}])),
    }
}

pub const LINKS: World = World {
    spec: "one sig Graph { first, last: lone Node }
        sig Node { key: Int, next, other: lone Node }
        sig Red in Node {}
        fact Acyclic { no n: Node | n in n.^next }
        fact Positive { all n: Node | n.key >= 0 }
        fact Reds { all n: Red | n.next != n.other or no n.next }
        fact Large { all n: { m: Node | m.key > 10 } | n !in Red }
        fact Few { #Node < 14 }",
    mapping: "",
    start: start_graph,
    step: step_graph,
};

pub const EXPRESSIONS: World = World {
    spec: "enum Color { Red, Black }
        one sig Graph { first: lone Node, top: lone Int }
        sig Node { key: Int, color: Color, near: set Node, far: lone Int }
        fact Near { all n: Node | n.color = Red implies n !in n.near }
        fact Far { all n: Node | n.far != 3 and Graph.top != 4 }",
    mapping: r#"[field]
        Graph.top = "this.first.next.key"
        Node.color = "this.red = true => Red else Black"
        Node.near = "this.(next + other) & Node"
        Node.far = "this.next.other.key""#,
    start: start_graph,
    step: step_graph,
};

pub const GLOBAL_EXPRESSION: World = World {
    spec: "sig Node { key: Int, holders: set Node } fact { all n: Node | lone n.holders }",
    mapping: "[field]\nNode.holders = \"this.key.~key\"",
    start: start_graph,
    step: step_graph,
};

pub const SORT_KEYS: World = World {
    spec: "open util/ordering[Node] as by
        one sig Graph { first: lone Node }
        sig Node { other: lone Node }
        fact { all n: Node | n.other != by/next[n] or no n.other }
        fact { Graph.first != by/last or #Node < 3 }",
    mapping: "[order]\nNode = \"key\"",
    start: start_graph,
    step: step_graph,
};

pub const CONTAINERS: World = World {
    spec: "open util/ordering[Key] as keys
        sig Key {}
        sig Node { key: Int }
        one sig Store { index: Key -> lone Node, bag: set Node, slots: Int -> lone Node, rows: Int -> Int,
                        pairs: Node -> Key, twin: set Node }
        fact Keys { all n: Store.index[keys/first] | n.key != 5 }
        fact Neighbours { all k: Key | no Store.index[k] & Store.index[keys/next[k]] }
        fact Bag { #Store.bag < 7 and #Key < 8 and #Store.twin != 6 }
        fact Slots { all i: Store.slots.Node | no Store.slots[i] & Store.slots[plus[i, 2]] }
        fact Rows { no 3 -> 3 & Store.rows and #Store.pairs < 6 }",
    mapping: "",
    start: |program| {
        let fields = json!({"index": to(2), "bag": to(3), "slots": to(4), "rows": to(5), "pairs": to(6), "twin": to(3)});
        program.add("Store", json!({"fields": fields}));
        for value in [json!({"map": []}), json!([]), json!([]), json!({"map": []}), json!({"set": []})] {
            program.add("Container", json!({"value": value}));
        }
    },
    step: |program, rng| {
        let (node, key) = (node_or_null(program, rng), rng.u8(..9));
        let inner = match program.any(rng, "Inner").filter(|_| rng.u8(..4) > 0) {
            Some(id) => id,
            None => program.add("Inner", json!({"value": []})),
        };
        let (container, item) = match rng.u8(..16) {
            0..=2 => (2, json!([key, node])),
            3..=5 => (3, node),
            6..=8 => (4, node),
            9 => (5, json!([key % 5, to(inner)])),
            10 | 11 => (inner, json!(key % 5)),
            12 => (6, json!({"tuple": [node, key]})),
            13 => (3, pick(rng, json!([to(inner), to(4), [node], 7]))),
            14 => return *program.field(1, "twin") = pick(rng, json!([to(3), to(4), null, [node]])),
            _ => {
                return node["ref"]
                    .as_u64()
                    .into_iter()
                    .for_each(|id| *program.field(id, "key") = key.into());
            }
        };
        edit(program.items(container), item, rng);
    },
};

pub const SUMS: World = World {
    spec: "one sig Purse { coins: set Int } fact { sum[Purse.coins] < 40 }",
    mapping: "",
    start: |program| {
        program.add("Purse", json!({"fields": {"coins": to(2)}}));
        program.add("List", json!({"value": []}));
    },
    step: |program, rng| edit(program.items(2), rng.u8(..14).into(), rng),
};

fn step_shop(program: &mut Program, rng: &mut Rng) {
    let id = match program.any(rng, "Order").filter(|_| rng.u8(..4) > 0) {
        Some(id) => id,
        None => {
            let fields = json!({"kind": "plain", "status": "OPEN", "note": "a", "total": 1.5, "due": null, "paid": null});
            program.add("Order", json!({"fields": fields}))
        }
    };
    let times = json!([null, null, "2026-01-01T00:00:00Z", {"instant": "2026-01-02T00:00:00Z", "plain": 5}, "2026-01-01T00:00:00"]);
    let (name, values) = match rng.u8(..9) {
        0 => ("status", json!(["OPEN", "PAID", "PAID", "paid", {"enum": "PAID"}, "LOST"])),
        1 => ("note", json!(["a", "b", "c", "bad", "redacted:1", null])),
        2 => ("total", json!([0.25, 2, "3.5", 1e30, -0.5, {"float": "nan"}])),
        3 => ("due", times),
        4 => ("paid", times),
        5 => ("kind", json!(["plain", "rush", "rush", "rushh"])),
        _ => return edit(program.items(1), to(id), rng),
    };
    *program.field(id, name) = pick(rng, values);
}

pub const VALUES: World = World {
    spec: r#"open embee/decimal
        open embee/time
        enum Status { Open, Paid }
        one sig Shop { orders: set Order }
        sig Order { status: Status, note: lone String, total: Decimal, due, paid: lone Instant }
        sig Rush extends Order {}
        fact Totals { all o: Order | o.total >= 0 }
        fact Notes { all o: Rush | o.status = Paid implies o.note != "bad" }
        fact Strings { #String < 5 }
        fact Times { all o: Order | no o.due or o.due != o.paid }"#,
    mapping: "[sig]\nRush = { kind = \"rush\" }\n[field]\nShop.orders = \"this\"",
    start: |program| {
        program.add("Shop", json!({"fields": {"name": "s"}, "value": []}));
    },
    step: step_shop,
};
