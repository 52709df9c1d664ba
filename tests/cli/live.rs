//! Changes in place of whole dumps, through `serve`, `run` and `perf`.

use serde_json::Value;

use crate::support::{Scratch, has, root};

const SPEC: &str = "sig Node { next: lone Node }\nfact NoCycle { no iden & ^next }";

#[test]
fn a_hook_sends_changes_and_a_failure_saves_the_whole_dump() {
    let check = r#"{"op": "check", "handle": 0, "dumps": 1, "save": "failures"}"#;
    let line = |start: &str, objects: &str| {
        format!("{check}\n{start},\"roots\":{{\"this\":{{\"ref\":1}}}},\"objects\":[{objects}]}}")
    };
    let node = |id: u8, next: &str| format!(r#"{{"id":{id},"type":"Node","fields":{{"next":{next}}}}}"#);
    let (change, ring) = (r#"{"change":5"#, node(2, r#"{"ref":1}"#));
    let requests = [
        r#"{"op": "load", "spec": "spec.als"}"#.to_owned(),
        line(r#"{"embee":1,"base":5"#, &format!("{},{}", node(1, r#"{"ref":2}"#), node(2, "null"))),
        line(change, &ring),
        line(change, ""),
        line(change, &node(1, "null")),
        line(change, &node(1, r#"{"ref":9}"#)),
        line(change, ""),
    ];
    let scratch = Scratch::with(&[("spec.als", SPEC), ("requests", &requests.join("\n"))]);
    let ran = scratch.sh("embee serve < requests").exits(0);
    let replies: Vec<Value> = ran.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert_eq!(replies[0]["changes"], true);
    let verdicts: Vec<_> = replies[1..5].iter().map(|reply| &reply["verdict"]).collect();
    assert_eq!(verdicts, ["conforms", "violation", "violation", "conforms"]);
    assert!(replies[5]["error"].as_str().unwrap().contains("the id 9"));
    assert!(replies[6]["error"].as_str().unwrap().contains("the base 5"));
    scratch.sh(replies[3]["replay"].as_str().unwrap()).exits(1).says("NoCycle");
}

#[test]
fn a_violation_is_reported_as_it_is_from_whole_dumps() {
    if !has("python3") {
        return;
    }
    let (scratch, folder) = (Scratch::with(&[]), root().join("perf/live"));
    for (workload, breakpoint) in [("avl", "Tree.toggle"), ("lru", "Cache.touch")] {
        let [by_changes, whole] = ["on", "off"].map(|mode| {
            let folder = folder.display();
            let run = format!("embee run -v '{folder}/{workload}.als' --break {breakpoint} --format=json");
            let program = format!("python3 -B '{folder}/live.py' {workload} 150 90 plain 90");
            scratch.sh(&format!("EMBEE_CHANGES={mode} {run} -- {program}")).exits(1)
        });
        let [ours, theirs] = [&by_changes, &whole].map(|ran| {
            let mut dumps = ran.json()["dumps"].as_array().unwrap().clone();
            dumps.iter_mut().for_each(|dump| dump["timing_ms"] = Value::Null);
            dumps
        });
        assert_eq!(ours, theirs, "{workload}");
        assert!(whole.stderr.contains("checked whole: 90;"), "{}", whole.stderr);
        assert!(!by_changes.stderr.contains("checked by their change: 0,"), "{}", by_changes.stderr);
    }
}

#[test]
fn runs_and_contracts_are_checked_by_their_changes() {
    if !has("python3") {
        return;
    }
    let (scratch, folder) = (Scratch::with(&[]), root().join("perf/steps"));
    let folder = folder.display();
    for (spec, watched, name) in
        [("lock-run", "--break Lock.operate", "Lock"), ("index-contract", "", "Index")]
    {
        let [by_changes, whole] = ["on", "off"].map(|mode| {
            let run = format!("embee run -v '{folder}/{spec}.als' {watched}");
            let program = format!("python3 -B '{folder}/programs.py' {name} 200 40");
            scratch.sh(&format!("EMBEE_CHANGES={mode} {run} -- {program}")).exits(0)
        });
        assert_eq!(by_changes.stdout, whole.stdout, "{spec}");
        assert!(!by_changes.stderr.contains("checked by their change: 0,"), "{}", by_changes.stderr);
    }
}
