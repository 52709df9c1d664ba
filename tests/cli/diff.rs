//! `embee diff`.

use serde_json::{Value, json};

use crate::support::{Ran, Scratch, embee, fixture, has};

fn capture(scratch: &Scratch, program: &str, breakpoints: &[&str], mode: &str) {
    let program = fixture(program);
    let breakpoints = breakpoints.iter().flat_map(|&breakpoint| ["--break", breakpoint]);
    let command = ["-o", mode, "--", "python3", "-B", &program, mode];
    scratch.embee(&["capture"].into_iter().chain(breakpoints).chain(command).collect::<Vec<_>>()).exits(0);
}

#[test]
fn two_sorts_differ_only_in_their_comparisons() {
    if !has("python3") {
        return;
    }
    let scratch = Scratch::with(&[]);
    for sort in ["bubble", "insertion"] {
        capture(&scratch, "diff/sorting/sort.py", &[&format!("Sorter.{sort}")], sort);
    }
    let diff = |spec: &str| {
        scratch.embee(&["diff", &fixture(&format!("diff/sorting/{spec}")), "bubble", "insertion"])
    };
    diff("results.als").exits(0).says("agree over 364 steps");
    // The 1 + 3 + 9 shorter arrays take the same comparisons; bubble sort passes over [1, 1, 1] twice.
    diff("comparisons.als").exits(1).says("differ at step 14").says("comparisons: 2 -> Pair$(1,1)");
}

#[test]
fn a_set_in_a_list_agrees_with_one_in_a_tree_unless_that_loses_a_subtree() {
    if !has("python3") {
        return;
    }
    let scratch = Scratch::with(&[]);
    for (class, mode) in [("ListSet.*", "list"), ("TreeSet.*", "tree"), ("TreeSet.*", "buggy-tree")] {
        capture(&scratch, "diff/sets/sets.py", &[class], mode);
    }
    let [spec, list, tree] =
        ["set.als", "list.toml", "tree.toml"].map(|name| fixture(&format!("diff/sets/{name}")));
    let diff = |run| {
        scratch.embee(&[
            "diff",
            &spec,
            "list",
            run,
            "--mapping-a",
            &list,
            "--mapping-b",
            &tree,
            "--format=json",
        ])
    };
    assert_eq!(diff("tree").exits(0).json()["verdict"], "agree");
    let report = diff("buggy-tree").exits(1).json();
    assert_eq!(
        report["prefix"].as_array().unwrap().last().unwrap()["a"]["call"],
        "ListSet#1.remove(value = 5) returned true"
    );
    assert_eq!(
        (&report["only_a"]["tuples"], &report["only_b"]["count"]),
        (&json!(["ListSet#1.members: 8"]), &json!(0))
    );
}

/// Nodes are given as pairs of an id and the value of `next`.
fn step(nodes: &[(u32, Value)], result: Value) -> String {
    let node = |(id, next): &(u32, Value)| json!({"id": id, "type": "Node", "fields": {"next": next}});
    format!(
        "{}\n",
        json!({"embee": 1, "roots": {"result": result}, "objects": nodes.iter().map(node).collect::<Value>()})
    )
}

fn to(id: u32) -> Value {
    json!({"ref": id})
}

fn diff(first: &[String], second: &[String]) -> Ran {
    let files = [
        ("s.als", "sig Node { next: lone Node }"),
        ("a.jsonl", &first.concat()),
        ("b.jsonl", &second.concat()),
    ];
    Scratch::with(&files).embee(&["diff", "s.als", "a.jsonl", "b.jsonl"])
}

#[test]
fn one_renaming_must_serve_the_whole_run() {
    let apart = step(&[(1, Value::Null), (2, Value::Null)], Value::Null);
    let forth = step(&[(1, to(2)), (2, Value::Null)], Value::Null);
    let back = step(&[(1, Value::Null), (2, to(1))], Value::Null);
    for later in [&forth, &back] {
        diff(&[apart.clone(), forth.clone()], &[apart.clone(), later.clone()]).exits(0);
    }
    diff(&[forth.clone(), forth.clone()], &[forth, back]).exits(1).says("step 2").says("Node#2.next: Node#1");
}

#[test]
fn results_are_compared_through_the_renaming() {
    let first = |result| [step(&[(1, to(2)), (2, Value::Null)], result)];
    let second = |result| [step(&[(8, Value::Null), (9, to(8))], result)];
    diff(&first(json!([to(2), 1.0])), &second(json!([to(8), 1]))).exits(0);
    diff(&first(to(2)), &second(to(9))).exits(1).says("result: Node#2");
    diff(&first(json!("1")), &second(json!(1))).exits(1);
    diff(&first(json!([])), &second(Value::Null)).exits(1);
}

#[test]
fn a_shorter_run_differs_and_a_cut_one_is_undecided() {
    let whole = step(&[(1, Value::Null)], Value::Null);
    let once = std::slice::from_ref(&whole);
    diff(&[whole.clone(), whole.clone()], once).exits(1).says("has ended");
    diff(once, &[step(&[(1, json!({"cut": true}))], Value::Null)]).exits(3).says("not captured");
    diff(once, &[step(&[(1, Value::Null)], json!({"cut": true}))]).exits(3);
}

#[test]
fn runs_that_match_nothing_do_not_agree() {
    let dumps = fixture("list/dumps");
    embee(&["diff", &fixture("diff/sets/set.als"), &dumps, &dumps]).exits(2).says("no signature matches");
}

#[test]
fn results_outside_the_specification_agree_only_if_their_fields_do() {
    let returning = |x: i64| {
        json!({"embee": 1, "event": "exit", "roots": {"this": {"ref": 1}, "result": [{"ref": 2}]}, "objects": [
            {"id": 1, "type": "Pen", "fields": {"ink": 1}},
            {"id": 2, "type": "Point", "fields": {"x": x, "y": 0, "origin": {"ref": 2}}}]})
        .to_string()
    };
    let diff = |spec: &str, x: i64| {
        let files = [("s.als", spec), ("a.json", &returning(1)), ("b.json", &returning(x))];
        Scratch::with(&files).embee(&["diff", "s.als", "a.json", "b.json"])
    };
    diff("sig Pen { ink: Int }", 1).exits(0);
    diff("sig Pen { ink: Int }", 2).exits(3).says("declare a signature");
    diff("sig Pen { ink: Int } sig Point { x: Int }", 2).exits(1);
}
