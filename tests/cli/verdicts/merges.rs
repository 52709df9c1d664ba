//! What `embee merge` makes of several reports.

use serde_json::{Value, json};

use super::{ACYCLIC, report};
use crate::check::chain;
use crate::support::{Ran, Scratch};

/// Merges copies of a conforming report, each with some of its keys replaced.
fn merge(options: &[&str], changes: &[Value]) -> Ran {
    let (conforming, scratch) = (report(ACYCLIC, "", &[chain(2, None)], &[]), Scratch::with(&[]));
    let mut arguments = vec!["merge".to_owned()];
    for (position, change) in changes.iter().enumerate() {
        let mut report = conforming.clone();
        report.as_object_mut().unwrap().extend(change.as_object().unwrap().clone());
        scratch.write(&format!("{position}.json"), report.to_string());
        arguments.push(format!("{position}.json"));
    }
    scratch.embee(&[arguments, options.iter().map(ToString::to_string).collect()].concat())
}

#[test]
fn a_merge_keeps_the_worst_verdict_and_the_common_gaps() {
    let spec = format!("{ACYCLIC} sig Tag {{}}");
    let scratch = Scratch::with(&[("s.als", &spec), ("good", &chain(2, None)), ("bad", &chain(2, Some(1)))]);
    scratch.sh("for d in good bad; do embee check s.als $d --coverage --format=json > $d.json; done");
    scratch.embee(&["merge", "bad.json", "good.json"]).exits(1);
    scratch.embee(&["merge", "good.json"]).exits(0);
    scratch.embee(&["merge", "good.json", "--strict"]).exits(1);
}

#[test]
fn a_merge_of_nothing_or_of_another_version_does_not_pass() {
    merge(&[], &[json!({ "embee": 2 })]).exits(2).says("version 2");
    merge(&[], &[json!({ "dumps": [] })]).exits(2).says("no dump");
    merge(&[], &[json!({ "dumps": [], "verdict": "error", "errors": ["never hit"] })])
        .exits(2)
        .says("never hit");
}

#[test]
fn a_gap_remains_if_every_report_has_it() {
    let gaps = |names: &[&str]| {
        let gap = |name| json!({ "constraint": name, "at": { "file": "s.als", "line": 1, "column": 1 }, "message": "" });
        json!({ "untested": names.iter().map(gap).collect::<Vec<_>>() })
    };
    let merged = merge(&["--strict"], &[gaps(&["A", "B"]), gaps(&["B", "C"])]).exits(1).json();
    assert_eq!(merged["untested"], gaps(&["B"])["untested"]);
    merge(&["--strict"], &[gaps(&["A"]), gaps(&["B"])]).exits(0);
    merge(&["--strict"], &[gaps(&[]), json!({})]).exits(2).says("--coverage");
}

#[test]
fn what_each_report_says_of_its_run_is_kept() {
    let said = |name: &str, exit: i32, stopped: bool| {
        let timing = json!({ "parse": 1.0, "map": 2.0, "capture": 3.0, "check": 4.0, "total": 5.0 });
        json!({ "errors": [name], "notes": [name], "properties": [name], "program_exit": exit, "stopped_early": stopped,
            "timing_ms": timing })
    };
    let merged = merge(&[], &[said("a", 0, false), said("b", 7, true), said("c", 0, false)]).json();
    for key in ["errors", "notes", "properties"] {
        assert_eq!(merged[key], json!(["a", "b", "c"]));
    }
    assert_eq!(json!([merged["program_exit"], merged["stopped_early"]]), json!([7, true]));
    assert_eq!(
        merged["timing_ms"],
        json!({ "parse": 3.0, "map": 6.0, "capture": 9.0, "check": 12.0, "total": 15.0 })
    );
}

#[test]
fn shards_may_have_listed_different_numbers_of_dumps_only_if_one_stopped_early() {
    let shard = |index, dumps, stopped| json!({ "shard": { "index": index, "count": 2, "digest": "d", "dumps": dumps }, "stopped_early": stopped });
    merge(&[], &[shard(1, 9, false), shard(2, 4, false)]).exits(2).says("9 dumps");
    merge(&[], &[shard(1, 9, false), shard(2, 4, true)]).exits(0);
}
