//! Contracts, on real programs and on written dumps.

use serde_json::{Value, json};

use crate::support::{Ran, Scratch, embee, fixture, has};

/// Runs `fixtures/contracts/SPEC.als` on a program that is given `mode`.
fn watch(spec: &str, mapping: &str, command: &[&str], mode: &str) -> Ran {
    let [spec, mapping] =
        [format!("{spec}.als"), format!("{mapping}.toml")].map(|name| fixture(&format!("contracts/{name}")));
    embee(&[&["run", &spec, "--mapping", &mapping, "--"], command, &[mode]].concat())
}

fn finds_both_faults(mapping: &str, command: &[&str]) {
    watch("stack", mapping, command, "correct").exits(0).says("drop: 3 checked");
    watch("stack", mapping, command, "buggy")
        .exits(1)
        .says("contract push")
        .says("item = 7)")
        .says("s.items' = {0 -> 4, 1 -> 7, 2 -> 7}")
        .says("s.items' = {0 -> 4, 1 -> 7}");
    watch("stack", mapping, command, "careless").exits(1).says("holdsAtLeast").says("the caller");
}

#[test]
fn java() {
    if has("javac") {
        let scratch = Scratch::with(&[]);
        scratch.sh(&format!("javac -g -d . '{}'", fixture("contracts/Stack.java"))).exits(0);
        finds_both_faults("stack", &["java", "-cp", scratch.path("").to_str().unwrap(), "Stack"]);
    }
}

#[test]
fn python() {
    if has("python3") {
        let command = ["python3", "-B", &fixture("contracts/stack.py")];
        finds_both_faults("stack", &command);
        watch("two-atoms", "two-atoms", &command, "correct").exits(0);
        watch("two-atoms", "two-atoms", &command, "buggy").exits(1).says("contract push");
    }
}

#[test]
fn node() {
    if has("node") {
        finds_both_faults("stack", &["node", &fixture("contracts/stack.js")]);
    }
}

#[test]
fn c() {
    if has("gcc") && has("gdb") {
        let scratch = Scratch::with(&[]);
        scratch.sh(&format!("gcc -g -O0 -o stack '{}'", fixture("contracts/stack.c"))).exits(0);
        finds_both_faults("stack-c", &[scratch.path("stack").to_str().unwrap()]);
    }
}

const COUNTER: &str = "sig Counter { var total: Int, limit: Int }
    pred add[c: Counter, n: Int, result: Int] { c.total' = plus[c.total, n] and result = c.total }
    pred unchanged[c: Counter] { c.total' = c.total }";
const ADD: &str = "[[contract]]\nat = 'Counter.add'\npred = 'add'\n";

/// A dump in `Counter.add(1)`, with `more` merged in.
fn at(event: &str, total: i64, more: Value) -> Value {
    let mut dump = json!({
        "embee": 1, "at": "demo.Counter.add", "event": event, "params": ["n"],
        "roots": {"this": {"ref": 1}, "n": 1, "result": total - 1},
        "objects": [{"id": 1, "type": "demo.Counter", "fields": {"total": total, "limit": 9}}],
    });
    more.as_object().into_iter().flatten().for_each(|(key, value)| dump[key] = value.clone());
    dump
}

fn check(spec: &str, mapping: &str, dumps: &[Value]) -> Ran {
    let lines: String = dumps.iter().map(|dump| format!("{dump}\n")).collect();
    Scratch::with(&[("spec.als", spec), ("spec.toml", mapping), ("run.jsonl", &lines)]).embee(&[
        "check",
        "spec.als",
        "run.jsonl",
    ])
}

#[test]
fn overlapping_calls_pair_up_by_number_thread_and_process() {
    for key in ["call", "thread", "process"] {
        let [first, second] =
            [1, 2].map(|n| if key == "thread" { json!({key: n.to_string()}) } else { json!({key: n}) });
        let run = |exits: [i64; 2]| {
            let entries = [at("entry", 0, first.clone()), at("entry", 5, second.clone())];
            check(
                COUNTER,
                ADD,
                &[entries, [at("exit", exits[0], first.clone()), at("exit", exits[1], second.clone())]]
                    .concat(),
            )
        };
        run([1, 6]).exits(0);
        run([6, 1]).exits(1).says("Counter#1.add(n = 1)").says("returned");
    }
}

#[test]
fn calls_without_numbers_nest() {
    let run = [("entry", 0), ("entry", 5), ("exit", 6), ("exit", 1)]
        .map(|(event, total)| at(event, total, json!({})));
    check(COUNTER, ADD, &run).exits(0).says("2 checked");
}

#[test]
fn a_call_that_throws_is_checked_by_throws_or_else_counted() {
    let run = [("entry", 0), ("exit", 1), ("entry", 1), ("throw", 2)]
        .map(|(event, total)| at(event, total, json!({})));
    check(COUNTER, ADD, &run).exits(0).says("1 ended by an exception");
    check(COUNTER, &format!("{ADD}throws = 'unchanged'"), &run)
        .exits(1)
        .says("contract unchanged")
        .says("threw");
    check(COUNTER, ADD, &run[2..]).exits(2).says("no call of Counter.add could be checked");
}

#[test]
fn a_call_that_cannot_be_judged_never_passes() {
    let (entry, exit) = (at("entry", 0, json!({})), at("exit", 1, json!({})));
    check(COUNTER, ADD, &[at("exit", 1, json!({"at": "Counter.reset"}))])
        .exits(2)
        .says("no dump is the entry");
    check(COUNTER, ADD, &[entry.clone(), exit.clone(), exit.clone()]).exits(3).says("entry of this call");
    check(COUNTER, ADD, &[at("entry", 0, json!({"truncated": true})), exit.clone()]).exits(3);
    check(COUNTER, ADD, &[at("entry", 0, json!({"params": []})), exit])
        .exits(2)
        .says("no argument left for `n`");
}

#[test]
fn a_null_must_fit_its_parameter() {
    let entry = at("entry", 0, json!({"roots": {"this": {"ref": 1}, "n": null}}));
    check(COUNTER, ADD, &[entry, at("exit", 1, json!({}))]).exits(1).says("`n` is none");
}

#[test]
fn a_field_that_is_not_var_must_not_change() {
    let mut exit = at("exit", 1, json!({}));
    exit["objects"][0]["fields"]["limit"] = json!(8);
    check(COUNTER, ADD, &[at("entry", 0, json!({})), exit])
        .exits(1)
        .says("Counter#1.limit changed from 9 to 8");
}

#[test]
fn bind_reads_either_state() {
    let spec = "sig Counter { total: Int } pred grows[old, new, by: Int] { new = plus[old, by] }";
    let mapping =
        "[[contract]]\nat = 'add'\npred = 'grows'\nbind = { old = 'this.total', new = \"this.total'\" }";
    check(spec, mapping, &[at("entry", 0, json!({})), at("exit", 1, json!({}))]).exits(0);
    check(spec, mapping, &[at("entry", 0, json!({})), at("exit", 2, json!({}))]).exits(1);
}

#[test]
fn a_predicate_without_primes_is_about_the_exit() {
    let spec = "sig Counter { total: Int } pred add[c: Counter] { c.total > 0 }";
    check(spec, ADD, &[at("entry", 0, json!({})), at("exit", 1, json!({}))]).exits(0);
    check(spec, ADD, &[at("entry", 1, json!({})), at("exit", 0, json!({}))]).exits(1);
}

fn chain(event: &str, links: &[Option<usize>]) -> Value {
    let link = |to: Option<usize>| to.map(|id| json!({"ref": id}));
    let nodes =
        (1..).zip(links).map(|(id, &next)| json!({"id": id, "type": "Node", "fields": {"next": link(next)}}));
    let list = json!({"id": 0, "type": "List", "fields": {"first": link(Some(links.len()))}});
    json!({"embee": 1, "at": "List.add", "event": event, "roots": {"this": {"ref": 0}}, "objects": nodes.chain([list]).collect::<Value>()})
}

#[test]
fn new_objects_join_small_and_large_states_alike() {
    let spec = "sig Node { var next: lone Node } sig List { var first: Node }
        pred add[l: List] { l.first' not in l.first.*next and next' = next + l.first' -> l.first }";
    let mapping = "[[contract]]\nat = 'List.add'\npred = 'add'";
    for length in [3, 300] {
        let mut links: Vec<_> = (0..=length).map(|id| Some(id).filter(|&id| id > 0)).collect();
        let entry = chain("entry", &links[..length]);
        check(spec, mapping, &[entry.clone(), chain("exit", &links)]).exits(0);
        links[2] = Some(1);
        check(spec, mapping, &[entry, chain("exit", &links)]).exits(1).says("Node#3 -> Node#1");
    }
}

#[test]
fn two_atoms_ask_for_var_when_a_shared_object_changes() {
    let spec = "sig Node { next: lone Node } sig List { first: Node } pred add[l, l2: List] { l2.first.next = l.first }";
    let mapping = "[[contract]]\nat = 'List.add'\npred = 'add'\nbind = { l = 'this', l2 = \"this'\" }";
    let entry = chain("entry", &[None]);
    check(spec, mapping, &[entry.clone(), chain("exit", &[None, Some(1)])]).exits(0);
    check(spec, mapping, &[entry, chain("exit", &[Some(1), Some(1)])]).exits(2).says("declare it `var`");
}

#[test]
fn a_string_that_only_an_argument_has_is_a_string() {
    let spec = "sig Box { var names: set String } pred has[b: Box, name: String] { name !in b.names' }";
    let call = |event: &str| {
        let object = json!({"id": 1, "type": "Box", "fields": {"names": ["a"]}});
        let roots = json!({"this": {"ref": 1}, "name": "b"});
        json!({"embee": 1, "at": "Box.has", "event": event, "params": ["name"], "roots": roots, "objects": [object]})
    };
    check(spec, "[[contract]]\nat = 'Box.has'\npred = 'has'", &[call("entry"), call("exit")]).exits(0);
}
