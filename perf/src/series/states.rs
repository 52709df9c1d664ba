//! The states that the families' programs reach, made without a JDK.

use serde_json::{Value, json};

/// The `list`, `graph` or `tree` with `scope` nodes, as a dump. The last node of a faulty one closes
/// a cycle, or in a tree repeats a key.
pub fn dump(family: &str, scope: usize, is_faulty: bool) -> String {
    let objects = match family {
        "list" => list(scope, is_faulty),
        "graph" => graph(scope, is_faulty),
        _ => tree(scope, is_faulty),
    };
    json!({ "embee": 1, "objects": objects }).to_string()
}

fn object(id: usize, type_name: &str, fields: Value) -> Value {
    let mut object = json!({ "id": id, "type": format!("demo.{type_name}") });
    object["fields"] = fields;
    object
}

fn link(target: impl Into<Option<usize>>) -> Value {
    target.into().map_or(Value::Null, |id| json!({ "ref": id }))
}

fn list(scope: usize, is_faulty: bool) -> Vec<Value> {
    let node = |id| {
        object(
            id,
            "Node",
            json!({ "next": link(if id < scope { Some(id + 1) } else { is_faulty.then_some(1) }) }),
        )
    };
    (1..=scope).map(node).chain([object(0, "List", json!({ "first": link(1) }))]).collect()
}

fn graph(scope: usize, is_faulty: bool) -> Vec<Value> {
    let mut successors = vec![Vec::new(); scope];
    for node in 1..scope {
        [node - 1, node / 3].into_iter().for_each(|from| successors[from].push(link(node + 1)));
    }
    if is_faulty {
        successors[scope - 1].push(link(1));
    }
    let edges: Vec<_> =
        (1..).zip(successors).map(|(from, targets)| json!([link(from), { "set": targets }])).collect();
    (1..=scope)
        .map(|id| object(id, "Node", json!({})))
        .chain([object(0, "Graph", json!({ "first": link(1), "next": { "map": edges } }))])
        .collect()
}

fn tree(scope: usize, is_faulty: bool) -> Vec<Value> {
    let value = |node: usize| node * 7919 % 100_003;
    let mut children = vec![[None; 2]; scope + 1];
    for node in 2..=scope {
        let side = |at: usize| usize::from(value(node) >= value(at));
        let parent = std::iter::successors(Some(1), |&at| children[at][side(at)]).last().unwrap_or(1);
        children[parent][side(parent)] = Some(node);
    }
    let key = |node: usize| scope + if is_faulty && node == scope { 1 } else { node };
    let nodes = (1..=scope).map(|id| {
        object(
            id,
            "Node",
            json!({ "key": link(key(id)), "left": link(children[id][0]), "right": link(children[id][1]) }),
        )
    });
    let keys = (1..=scope).map(|node| object(scope + node, "Key", json!({})));
    nodes.chain(keys).chain([object(0, "Tree", json!({ "root": link(1) }))]).collect()
}
