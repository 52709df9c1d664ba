//! Temporal properties, on a lock service with a safety bug and a liveness bug.

use crate::support::{Ran, Scratch, embee, has};

const SPEC: &str = "fixtures/locks/locks.als";

fn run_service(bug: &str, options: &[&str]) -> Ran {
    let program = ["--", "python3", "fixtures/locks/locks.py", bug];
    embee(&[&["run", SPEC, "--break", "LockService.*"], options, &program].concat())
}

/// The position of the dump and the constraint of each violation.
fn violations(ran: &Ran) -> Vec<(usize, String)> {
    let report = ran.json();
    let dumps = report["dumps"].as_array().unwrap().iter().enumerate();
    let found = dumps.flat_map(|(step, dump)| {
        dump["violations"].as_array().into_iter().flatten().map(move |found| (step, found))
    });
    found.map(|(step, found)| (step, found["constraint"].as_str().unwrap().to_owned())).collect()
}

#[test]
fn the_correct_service_conforms_to_the_end() {
    if has("python3") {
        run_service("", &["--complete"]).exits(0);
    }
}

#[test]
fn the_safety_bug_is_found_at_its_step() {
    if has("python3") {
        let ran = run_service("frees-lock", &["--format", "json"]).exits(1);
        assert_eq!(violations(&ran), [(6, "Steps".to_owned()), (6, "Exclusive".to_owned())]);
        ran.says("the nearest is `grant`");
    }
}

#[test]
fn what_a_program_still_owes_when_it_ends_is_a_violation() {
    if has("python3") {
        run_service("drops-waiter", &[]).exits(1).says("the program has ended");
        run_service("drops-waiter", &["--max-hits", "4"])
            .exits(0)
            .says("pending, still owed for c = Client#");
        let ran = run_service("drops-waiter", &["--complete", "--format", "json"]).exits(1);
        assert_eq!(violations(&ran), [(9, "Served".to_owned())]);
    }
}

fn switch(states: &[bool]) -> Scratch {
    let dump = |on: &bool| {
        format!(r#"{{"embee": 1, "objects": [{{"id": 1, "type": "Switch", "fields": {{"on": {on}}}}}]}}"#)
    };
    Scratch::with(&[
        ("s.als", "one sig Switch {}  var sig On in Switch {}  fact Blinks { always eventually some On }"),
        ("run.jsonl", &states.iter().map(dump).collect::<Vec<_>>().join("\n")),
    ])
}

#[test]
fn a_loop_starts_at_the_step_given() {
    let scratch = switch(&[false, true, false]);
    scratch.embee(&["check", "s.als", "run.jsonl", "--loop", "1"]).exits(0).says("satisfied for good");
    scratch.embee(&["check", "s.als", "run.jsonl", "--loop", "2"]).exits(1).says("is never fulfilled");
    scratch
        .embee(&["check", "s.als", "run.jsonl", "--loop", "3"])
        .exits(2)
        .says("the steps of this run are 0 to 2");
}

#[test]
fn a_trace_that_quint_wrote_is_a_run() {
    embee(&["check", SPEC, "fixtures/locks/trace.itf.json", "--mapping", "fixtures/locks/trace.toml"])
        .exits(0)
        .says("grant");
}

#[test]
fn an_itf_trace_brings_its_own_loop() {
    let states = r##""vars": ["n"], "states": [{"n": {"#bigint": "0"}}, {"n": {"#bigint": "1"}}]"##;
    let scratch = Scratch::with(&[
        ("s.als", "one sig Root { var n: Int }  fact Resets { always eventually Root.n = 0 }"),
        ("back.itf.json", &format!(r##"{{"#meta": {{}}, {states}, "loop": 0}}"##)),
        ("stuck.itf.json", &format!(r##"{{"#meta": {{}}, {states}, "loop": 1}}"##)),
    ]);
    scratch.embee(&["check", "s.als", "back.itf.json"]).exits(0);
    scratch.embee(&["check", "s.als", "stuck.itf.json"]).exits(1).says("Resets");
}

#[test]
fn a_failing_step_is_reported_before_the_next_and_counted_once() {
    let scratch = Scratch::with(&[(
        "s.als",
        "one sig Root { var n: Int }  fact Small { always Root.n < 1 }  fact Grows { eventually Root.n = 2 }",
    )]);
    let script = r#"{ echo '{"n": 0}'; echo '{"n": 1}'
        timeout 60 sh -c 'until grep -qs Small report; do sleep 0.02; done' && echo early >&2
        } | embee check s.als - --complete >report; cat report"#;
    scratch.sh(script).says("early").says("Grows is false").says("2 dumps checked, 1 with a violation");
}

#[test]
fn a_long_run_of_few_objects_is_not_called_slow() {
    if !crate::support::has("python3") {
        return;
    }
    let [script, spec] = ["locks/long_run.py", "locks/locks.als"].map(crate::support::fixture);
    let command = format!("python3 '{script}' 600 | embee check '{spec}' -");
    let ran = crate::support::Scratch::with(&[]).sh(&command).exits(0);
    assert!(!ran.stderr.contains("slow"), "{}", ran.stderr);
}
