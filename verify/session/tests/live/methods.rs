//! The methods of a program whose calls and steps are checked.

use fastrand::Rng;
use serde_json::{Value, json};

use crate::agent::{Program, to};

pub const ITEMS: u64 = 2;
const INDEX: u64 = 3;
pub const NAMES: u64 = 4;

/// Its name, what picks its argument, and its body, which gives its result.
pub type Method = (&'static str, fn(&mut Program, &mut Rng) -> Value, fn(&mut Program, &Value) -> Value);

/// A program's first state, its methods, and what else may happen in a call.
pub struct Scenario {
    pub start: fn(&mut Program),
    pub methods: &'static [Method],
    pub stray_write: fn(&mut Program, &mut Rng),
    /// One call in so many has a stray write.
    pub rarity: u32,
}

pub const GRAPH: Scenario = Scenario { start, methods: &METHODS, stray_write, rarity: 6 };

fn start(program: &mut Program) {
    let fields = json!({"first": to(5), "items": to(ITEMS), "index": to(INDEX), "names": to(NAMES)});
    program.add("Graph", json!({"fields": fields}));
    for value in [json!([1, 2]), json!({"map": [[1, to(5)], [2, to(5)]]}), json!({"set": ["a"]})] {
        program.add("Container", json!({"value": value}));
    }
    for id in 5..12 {
        let next = if id < 11 { to(id + 1) } else { Value::Null };
        program.add("Node", json!({"fields": {"key": 0, "next": next, "red": id < 7, "born": id}}));
    }
}

fn new_node(program: &mut Program, rng: &mut Rng) -> Value {
    let id = program.add("Node", json!({"fields": {"key": rng.u8(..3), "next": null, "red": false}}));
    set(program, id, "born", id.into());
    to(id)
}

fn node(program: &mut Program, rng: &mut Rng) -> Value {
    program.any(rng, "Node").map_or_else(|| new_node(program, rng), to)
}

fn number(_: &mut Program, rng: &mut Rng) -> Value {
    rng.u8(..5).into()
}

fn id(node: &Value) -> u64 {
    node["ref"].as_u64().unwrap()
}

fn set(program: &mut Program, owner: u64, field: &str, value: Value) -> Value {
    *program.field(owner, field) = value;
    Value::Null
}

fn remove_key(program: &mut Program, key: &Value) -> Value {
    let entries = program.items(INDEX);
    entries.iter().position(|entry| entry[0] == *key).map_or(Value::Null, |at| entries.remove(at)[1].clone())
}

pub const METHODS: [Method; 12] = [
    ("bump", node, |program, node| {
        let key = program.field(id(node), "key").as_i64().unwrap();
        set(program, id(node), "key", (key + 1).into())
    }),
    ("prepend", new_node, |program, node| {
        *program.field(id(node), "next") = program.field(1, "first").clone();
        set(program, 1, "first", node.clone())
    }),
    ("shift", number, |program, _| {
        let Some(first) = program.field(1, "first")["ref"].as_u64() else { return Value::Null };
        let next = program.field(first, "next").take();
        set(program, 1, "first", next)
    }),
    ("push", number, |program, item| {
        program.items(ITEMS).push(item.clone());
        Value::Null
    }),
    ("pop", number, |program, _| program.items(ITEMS).pop().unwrap_or_default()),
    (
        "name",
        |_, rng| rng.choice(["a", "b", "c", "d", "e"]).into(),
        |program, name| {
            *program.items(NAMES) = vec![name.clone()];
            Value::Null
        },
    ),
    ("put", number, |program, key| {
        let (old, first) = (remove_key(program, key), program.field(1, "first").clone());
        program.items(INDEX).push(json!([key, first]));
        old
    }),
    ("drop", number, |program, key| {
        remove_key(program, key);
        Value::Null
    }),
    ("paint", node, |program, node| set(program, id(node), "red", true.into())),
    ("cut", node, |program, node| set(program, id(node), "next", Value::Null)),
    (
        "fill",
        |program, rng| to(program.add("Container", json!({"value": [rng.u8(..3), 1]}))),
        |program, list| {
            *program.items(ITEMS) = program.items(id(list)).clone();
            Value::Null
        },
    ),
    ("look", |program, rng| if rng.bool() { node(program, rng) } else { Value::Null }, |_, _| Value::Null),
];

/// Often breaks what the method should have kept. It may write to garbage, or bring some back.
fn stray_write(program: &mut Program, rng: &mut Rng) {
    let (owner, other) = (id(&node(program, rng)), node(program, rng));
    match rng.u8(..9) {
        0 | 1 => set(program, owner, "key", rng.u8(..5).into()),
        2 | 3 => set(program, owner, "next", other),
        4 => set(program, owner, "red", rng.bool().into()),
        5 => set(program, owner, "born", rng.u8(..2).into()),
        6 => set(program, 1, "first", other),
        _ => {
            let (_, pick, body) = METHODS[rng.usize(..METHODS.len())];
            let argument = pick(program, rng);
            body(program, &argument)
        }
    };
}
