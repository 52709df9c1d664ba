//! Dumps count as the steps of a run only if they are, and an object is the same from step to step only if it is.

use serde_json::{Value, json};

use super::{check, findings, report};
use crate::support::{Ran, Scratch, has};

const RISES: &str = "sig Counter { var n: Int } fact Rises { always all c: Counter | c.n' >= c.n }";

/// A dump whose receiver is one counter, with further keys.
fn counter(id: u64, n: i64, mut keys: Value) -> String {
    keys["embee"] = 1.into();
    keys["roots"] = json!({"this": {"ref": id}});
    keys["objects"] = json!([{"id": id, "type": "Counter", "fields": {"n": n}}]);
    keys.to_string()
}

fn lines(documents: &[Value]) -> Vec<String> {
    documents.iter().map(Value::to_string).collect()
}

fn run(spec: &str, calls: &str, options: &[&str]) -> Ran {
    let program = format!(
        "class Counter:\n    def __init__(self): self.n = 0\n    def bump(self): self.n += 1\n\n{calls}\n"
    );
    let scratch = Scratch::with(&[("s.als", spec), ("p.py", &program)]);
    scratch.embee(
        &[&["run", "s.als", "--break", "Counter.*"], options, &["--", "python3", "-B", "p.py"]].concat(),
    )
}

#[test]
fn facts_on_the_first_state_alone_are_refused_or_reported_as_that() {
    let steps = [counter(1, 0, json!({})), counter(1, -1, json!({}))];
    let spec = "sig Counter { var n: Int } fact Start { all c: Counter | c.n = 0 }";
    check(spec, "", &steps, &[])
        .exits(2)
        .says("`Start` would be checked in the first state only")
        .says("always");
    check(spec, "", &steps[..1], &[]).exits(0);
    let ran = check(&format!("{spec} fact {{ always some Counter }}"), "", &steps, &[]).exits(0);
    assert!(ran.stdout.contains("true of the first state") && !ran.stdout.contains("for good"), "{ran:?}");
}

#[test]
fn a_prime_without_always_is_refused_once_the_run_is_longer_than_it_looks() {
    let steps = [0, 1, -1].map(|n| counter(1, n, json!({})));
    let spec = RISES.replace("always", "");
    check(&spec, "", &steps, &[]).exits(2).says("in the first 2 states only").says("always");
    check(&spec, "", &steps[..2], &[]).exits(0);
    check(&spec.replace("c.n'", "c.n''"), "", &steps, &[]).exits(1);
}

#[test]
fn an_outer_range_that_fills_only_later_is_refused() {
    let jobs = |jobs: Value| json!({"name": "q", "Job": jobs});
    let steps = lines(&[jobs(json!([])), jobs(json!([{"id": 1, "cost": -1}]))]);
    let spec = |fact: &str| {
        format!("one sig Root {{ name: String }} var sig Job {{ var cost: Int }} fact Costs {{ {fact} }}")
    };
    let keys = "key.Job = 'id'";
    check(&spec("all j: Job | always j.cost > 0"), keys, &steps, &[])
        .exits(2)
        .says("`Costs` covers no object");
    check(&spec("always all j: Job | j.cost > 0"), keys, &steps, &[]).exits(1);
}

#[test]
fn dumps_out_of_order_or_with_steps_missing_are_refused() {
    let with = |first: Value, second: Value| [counter(1, 1, first), counter(1, 5, second)];
    check(RISES, "", &with(json!({"seq": 1}), json!({"seq": 2})), &[]).exits(0);
    check(RISES, "", &with(json!({"seq": 2}), json!({"seq": 1})), &[]).exits(2).says("not the next step");
    let invariant = "sig Counter { var n: Int } fact { all c: Counter | always c.n > 0 }";
    for (first, second) in [
        (json!({"seq": 1}), json!({"seq": 3})),
        (json!({"break": "f", "hit": 2}), json!({"break": "f", "hit": 4})),
        (json!({"sampled": true}), json!({"sampled": true})),
    ] {
        let sample = with(first, second);
        check(RISES, "", &sample, &[]).exits(2).says("steps are missing");
        check(invariant, "", &sample, &[]).exits(0);
    }
}

#[test]
fn each_process_is_a_run_of_its_own() {
    let spec = "one sig Counter { var n: Int } fact Steps { always Counter.n' = plus[Counter.n, 1] }";
    let interleaved = |last| {
        [(0, 1), (1, 7), (0, 2), (1, last)].map(|(process, n)| counter(1, n, json!({"process": process})))
    };
    check(spec, "", &interleaved(8), &[]).exits(0);
    assert_eq!(findings(&report(spec, "", &interleaved(3), &[])), ["", "", "", "Steps"]);
}

#[test]
fn a_second_instance_does_not_make_the_first_vanish() {
    let steps = |last| [(1, 5), (2, 1), (2, 2), (1, last)].map(|(id, n)| counter(id, n, json!({})));
    assert_eq!(findings(&report(RISES, "", &steps(5), &[])), ["", "", "", ""]);
    assert_eq!(findings(&report(RISES, "", &steps(4), &[])), ["", "", "", "Rises"]);
}

#[test]
fn a_position_in_a_document_is_no_identity() {
    let accounts = |first: (&str, i64), second: (&str, i64)| json!({"Counter": [{"name": first.0, "n": first.1}, {"name": second.0, "n": second.1}]});
    let swapped = lines(&[accounts(("ann", 10), ("bob", 100)), accounts(("bob", 10), ("ann", 100))]);
    check(RISES, "", &swapped, &[]).exits(2).says("[key]");
    check(RISES, "key.Counter = 'name'", &swapped, &[]).exits(1);
    let reordered = lines(&[accounts(("ann", 10), ("bob", 100)), accounts(("bob", 100), ("ann", 10))]);
    check(RISES, "key.Counter = 'name'", &reordered, &[]).exits(0);
    let unfollowed =
        "var sig Counter { var n: Int } fact { always (#Counter' = #Counter and all c: Counter | c.n > 0) }";
    check(unfollowed, "", &swapped, &[]).exits(0);
}

#[test]
fn string_holds_the_strings_of_every_step_so_far() {
    let log = lines(&[
        json!({"op": "issue", "token": "t1"}),
        json!({"op": "issue", "token": "t2"}),
        json!({"op": "use"}),
    ]);
    let spec =
        |fact: &str| format!("one sig Root {{ var op: String, var token: lone String }} fact F {{ {fact} }}");
    check(&spec(r#"always (Root.op = "use" implies some t: String | once Root.token = t)"#), "", &log, &[])
        .exits(0);
    let late = spec(
        r#"all t: String | (t = Root.token and t != "t1") implies eventually (Root.op = "use" and Root.token = t)"#,
    );
    check(&late, "", &log, &["--complete"]).exits(1).says("t2");
}

#[test]
fn what_is_owed_when_the_program_ends_is_a_violation() {
    if !has("python3") {
        return;
    }
    let spec = "sig Counter { var n: Int }
        fact Steps { always all c: Counter | c.n' = plus[c.n, 1] }
        fact Two { all c: Counter | eventually c.n = 2 }";
    run(spec, "c = Counter(); c.bump(); c.bump()", &[]).exits(0);
    run(spec, "c = Counter(); c.bump()", &[])
        .exits(1)
        .says("fact Two is false")
        .says("the program has ended");
    run(spec, "c = Counter(); c.bump(); c.bump()", &["--max-hits", "2"]).exits(0).says("pending");
    run(spec, "c = Counter(); c.bump(); c.bump(); c.bump()", &["--every", "2"]).exits(2);
    run("sig Counter { var n: Int } fact { eventually Counter.n' > Counter.n }", "c = Counter()", &[])
        .exits(1);
}
