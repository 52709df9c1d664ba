//! Graphs that are maps of maps, one at a time and several side by side.

use embee_heap::kept::{Bases, DumpRole};
use embee_heap::{Input, Limits, Source};
use embee_session::{Hit, Live, Routes};
use fastrand::Rng;
use serde_json::{Value, json};

use crate::agent::{Agent, Program, to};
use crate::worlds::{World, pick};
use crate::{seeds, share_by_change, shown, summed_up, verifier};

const NODES: u64 = 2;
const ROWS: u64 = 3;

fn new_map(program: &mut Program) -> u64 {
    program.add("dict", json!({"value": {"map": []}}))
}

/// Removes the entry if there is no value.
fn put(program: &mut Program, map: u64, key: &Value, value: Option<Value>) {
    let items = program.items(map);
    match (items.iter().position(|entry| entry[0] == *key), value) {
        (Some(at), Some(value)) => items[at][1] = value,
        (Some(at), None) => drop(items.remove(at)),
        (None, value) => items.extend(value.map(|value| json!([key, value]))),
    }
}

/// Adds the node if it is new.
fn row(program: &mut Program, node: &Value) -> u64 {
    let known =
        program.items(ROWS).iter().find(|entry| entry[0] == *node).and_then(|it| it[1]["ref"].as_u64());
    known.unwrap_or_else(|| {
        let (row, attributes) = (new_map(program), new_map(program));
        put(program, ROWS, node, Some(to(row)));
        put(program, NODES, node, Some(to(attributes)));
        row
    })
}

/// The fraction and the escape need an excerpt, so both ways of mapping meet the same rows.
fn any_node(rng: &mut Rng) -> Value {
    match rng.u8(..8) {
        0 => pick(rng, json!(["a", "2", -1, {"tuple": [1, "a"]}, {"tuple": [1, 2]}, {"ref": 4}])),
        1 => pick(rng, json!([1, 2, 0.5, "a\n", {"tuple": [1, 2]}])),
        _ => rng.u8(..5).into(),
    }
}

fn start_as(program: &mut Program, ty: &str) {
    program.add(ty, json!({"fields": {"names": to(NODES), "rows": to(ROWS), "size": 0}}));
    let _ = [new_map(program), new_map(program)];
    program.add("Label", json!({"fields": {}}));
}

/// The mapping cannot see an iterator, but it can see what a few of them hold, and a member named as a signature.
fn passer(program: &mut Program, rng: &mut Rng) -> u64 {
    let fields = match rng.u8(..8) {
        0 => {
            json!({"over": to(program.add("Graph", json!({"fields": {"names": to(NODES), "rows": to(ROWS), "size": -1}})))})
        }
        1 => json!({"data": to(new_map(program))}),
        2 => json!({"over": to(program.add("dict", json!({"value": {"map": [["vertex", to(NODES)]]}})))}),
        _ => json!({"over": to(ROWS)}),
    };
    program.add("Iterator", json!({"fields": fields}))
}

fn step(program: &mut Program, rng: &mut Rng) {
    let (from, into) = (any_node(rng), any_node(rng));
    match rng.u8(..30) {
        kind @ 0..=13 => {
            let data = (kind < 9).then(|| to(new_map(program)));
            let rows = [row(program, &from), row(program, &into)];
            put(program, rows[0], &into, data.clone());
            put(program, rows[1], &from, data);
        }
        14 => {
            let (row, data) = (row(program, &from), to(new_map(program)));
            put(program, row, &into, rng.choice([None, Some(data), Some(Value::Null)]).unwrap());
        }
        15 | 16 => {
            let rows: Vec<_> =
                program.items(ROWS).iter().filter_map(|entry| entry[1]["ref"].as_u64()).collect();
            rows.into_iter().chain([ROWS, NODES]).for_each(|map| put(program, map, &from, None));
        }
        17 => put(program, NODES, &from, None),
        18 => {
            let shared = row(program, &into);
            put(program, ROWS, &from, Some(to(shared)));
        }
        // The fields stand in the order of their names, so one comes after the others and one before.
        19 => *program.field(1, rng.choice(["view", "cache"]).unwrap()) = to(ROWS),
        20 => program.unset(1, rng.choice(["view", "cache"]).unwrap()),
        21 => *program.field(1, "size") = pick(rng, json!([0, 1, 2, -1])),
        22..=27 => program.argument = to(passer(program, rng)),
        _ => program.argument = from,
    }
}

/// Each limit on a count is passed only if the kept state has lost track of an atom.
const TABLES: World = World {
    spec: "sig Vertex {}
        sig Data {}
        sig Graph { members, sources: set Vertex, adj: Vertex -> Vertex -> lone Data, size: Int }
        fact Rows { all g: Graph | g.sources = g.members and g.size >= 0 }
        fact Symmetric { all g: Graph, u: g.members, v: g.adj[u].Data | g.adj[v][u] = g.adj[u][v] }
        fact Few { #Vertex < 10 and #Data < 14 }",
    mapping: r#"[field]
        Graph.members = "this.names.raw/keys"
        Graph.sources = "this.rows.raw/keys"
        Graph.adj = "rows""#,
    start: |program| start_as(program, "Graph"),
    step,
};

#[test]
fn maps_within_maps() {
    assert!(share_by_change(&TABLES) > 0.1);
}

/// Some steps change too many tuples for the triggers, which must serve again afterwards.
const BURSTS: World = World {
    spec: "sig Vertex {}
        sig Data {}
        sig Graph { members, sources: set Vertex, adj: Vertex -> Vertex -> lone Data, size: Int }
        fact Rows { all g: Graph | g.sources = g.members and g.size >= 0 }
        fact Symmetric { all g: Graph, u: g.members, v: g.adj[u].Data | g.adj[v][u] = g.adj[u][v] }",
    step: |program, rng| {
        step(program, rng);
        match rng.u8(..16) {
            0 => (100..220).for_each(|node| _ = row(program, &node.into())),
            1 => [ROWS, NODES].into_iter().for_each(|map| program.items(map).clear()),
            _ => {}
        }
    },
    ..TABLES
};

#[test]
fn triggers_outlast_a_large_change() {
    assert!(share_by_change(&BURSTS) > 0.1);
}

/// Its columns hold numbers, strings and objects of a type, and its maps are three deep.
const LEDGERS: World = World {
    spec: "sig Graph { cells: Int -> String -> Node -> Int, heads: set Node }
        sig Node { key: Int, next: lone Node, label: lone String }
        sig Leaf extends Node {}
        fact Cells { all g: Graph | 3 !in g.cells[1][String][Node] and #g.cells < 12 }
        fact Heads { no Graph.heads & Leaf.next and #String < 4 }
        fact Keys { all n: Node | n.key >= 0 }",
    mapping: "[field]\nGraph.cells = \"rows\"\nGraph.heads = \"this.names.raw/elems\"",
    start: |program| {
        start_as(program, "Graph");
        program.types.insert("Leaf", json!({"supers": ["Node"]}));
    },
    step: |program, rng| {
        let ty = rng.choice(["Node", "Node", "Leaf"]).unwrap();
        let [one, other] = [(); 2].map(|()| {
            let known = program.any(rng, ty).filter(|_| rng.u8(..4) > 0);
            known.unwrap_or_else(|| {
                program.add(ty, json!({"fields": {"key": 1, "next": null, "label": null}}))
            })
        });
        let mut map = ROWS;
        match rng.u8(..12) {
            0 => *program.field(one, "next") = pick(rng, json!([to(other), to(other), null])),
            1 => *program.field(one, "key") = pick(rng, json!([0, 2, 1e15, -1, "x"])),
            2 => *program.field(one, "label") = pick(rng, json!(["a", "c", "d", null, 1])),
            3 | 4 => put(program, NODES, &rng.u8(..3).into(), rng.choice([None, Some(to(one))]).unwrap()),
            5 => put(program, ROWS, &rng.u8(..3).into(), None),
            _ => {
                for key in [rng.u8(..3).into(), pick(rng, json!(["a", "b"]))] {
                    let known = program
                        .items(map)
                        .iter()
                        .find(|it| it[0] == key)
                        .and_then(|it| it[1]["ref"].as_u64());
                    let inner = known.unwrap_or_else(|| new_map(program));
                    put(program, std::mem::replace(&mut map, inner), &key, Some(to(inner)));
                }
                let value = pick(rng, json!([0, 1, 2, 3, null]));
                put(program, map, &to(one), (rng.u8(..3) > 0).then_some(value));
            }
        }
    },
};

#[test]
fn typed_columns_of_deep_maps() {
    assert!(share_by_change(&LEDGERS) > 0.1);
}

/// Graphs of two types come and go on three bases. Their heads differ, and a supertype has an entry only now and then.
fn compare_several(seed: u64) -> Routes {
    let (verifier, mut rng) = (verifier(&TABLES, seed % 3 == 2), Rng::with_seed(seed));
    let (mut by_change, mut whole) = (verifier.session(), verifier.session());
    let (mut live, mut bases) = (Live::new(Limits::default()), Bases::default());
    let mut graphs: [Option<(Program, Agent)>; 3] = Default::default();
    let (mut ours, mut theirs) = (Vec::new(), Vec::new());
    for number in 0..600 {
        let base = rng.usize(..graphs.len());
        let is_base = graphs[base].is_none() || rng.u8(..20) == 0;
        if is_base {
            start_as(
                &mut graphs[base].insert(Default::default()).0,
                rng.choice(["Graph", "a.Graph"]).unwrap(),
            );
        }
        let (program, agent) = graphs[base].as_mut().unwrap();
        let good = program.clone();
        step(program, &mut rng);
        let head = json!({
            "at": pick(&mut rng, json!(["Graph.add", "Graph.add", "Graph.\"odd\"", "Graph.remove"])),
            "caller": pick(&mut rng, json!(["a.py:1", "a.py:12", "é.py:3", null])),
            "params": pick(&mut rng, json!([[], ["argument"]])),
            "event": pick(&mut rng, json!(["exit", "throw"])),
            "hit": number,
            "roots": {"argument": program.argument},
            "types": if program.type_of(1) != "Graph" { json!({}) } else if rng.bool() { json!({"Graph": {"supers": ["Top"]}}) } else {
                json!({"Graph": {"supers": ["Top"]}, "Top": {"computed": ["other"]}})
            },
        });
        let (_, bytes) = agent.line(program, head, is_base, &mut rng);
        let role = if is_base { DumpRole::Base(base as u32) } else { DumpRole::Change(base as u32) };
        let (dump, name) = (bases.whole(0, role, bytes.clone()).unwrap(), format!("{number}.json"));
        let source = Input::Source(Source::from_bytes(&name, dump, Limits::default()));
        let hit = Hit { name, process: 0, role, bytes, forgotten: Vec::new() };
        let _ = by_change.check_hits(&mut live, vec![hit], false, &mut ours).unwrap();
        let _ = whole.check(vec![source], &mut theirs);
        if theirs.last().is_some_and(|outcome| !outcome.verdict().conforms()) {
            program.restore(&good);
        }
    }
    let [summary, expected] = [by_change.finish(None, &mut ours), whole.finish(None, &mut theirs)];
    assert_eq!(ours.len(), theirs.len(), "seed {seed}");
    ours.iter().zip(&theirs).for_each(|(ours, theirs)| assert_eq!(shown(ours), shown(theirs), "seed {seed}"));
    assert_eq!(summed_up(&summary), summed_up(&expected), "seed {seed}");
    live.routes()
}

#[test]
fn bases_share_what_is_known() {
    for seed in seeds() {
        let routes = compare_several(seed);
        assert!(routes.by_change + routes.by_query > 100, "seed {seed}: {routes:?}");
    }
}

#[test]
fn a_change_that_is_larger_than_the_state_does_not_end_the_kept_one() {
    let (verifier, mut rng) = (verifier(&BURSTS, false), Rng::with_seed(0));
    let (mut session, mut live) = (verifier.session(), Live::new(Limits::default()));
    let (mut program, mut agent, mut outcomes) = (Program::default(), Agent::default(), Vec::new());
    start_as(&mut program, "Graph");
    let (mut nodes, mut wholes) = (0.., Vec::new());
    for (number, count) in [1; 50].into_iter().chain([1000, 1, 1]).enumerate() {
        for node in nodes.by_ref().take(count).map(Value::from) {
            let (row, data) = (row(&mut program, &node), to(new_map(&mut program)));
            put(&mut program, row, &node, Some(data));
        }
        let (role, bytes) = agent.line(&program, json!({"roots": {}}), number == 0, &mut rng);
        let hit = Hit { name: format!("{number}.json"), process: 0, role, bytes, forgotten: Vec::new() };
        let _ = session.check_hits(&mut live, vec![hit], false, &mut outcomes).unwrap();
        wholes.push(live.routes().whole);
    }
    assert!(outcomes.iter().all(|outcome| outcome.verdict().conforms()));
    assert_eq!(wholes[49], wholes[52]);
}
