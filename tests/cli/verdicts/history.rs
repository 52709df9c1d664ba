//! Findings that need several dumps: where they are listed, and what is said of the whole.

use serde_json::{Value, json};

use super::{check, findings, node, report, served};
use crate::support::Scratch;

const COUNTER: &str = "sig Node { var n: Int }
    pred positive[c: Node] { c.n > 0 }
    pred grows[c: Node] { c.n' > c.n }\n";
const GROWS: &str = "[[contract]]\nat = 'Node.add'\npred = 'grows'\n";

fn steps(values: &[i32]) -> Vec<String> {
    values.iter().map(|n| node(json!({ "n": n }))).collect()
}

/// Entries and exits in turn.
fn calls(values: &[i32]) -> Vec<String> {
    let dump = |(dump, event): (String, &str)| {
        let mut dump: Value = serde_json::from_str(&dump).unwrap();
        (dump["at"], dump["event"]) = (json!("Node.add"), json!(event));
        dump["roots"] = json!({ "this": { "ref": 1 } });
        dump.to_string()
    };
    steps(values).into_iter().zip(["entry", "exit"].into_iter().cycle()).map(dump).collect()
}

#[test]
fn each_step_is_listed_once_and_the_last_has_what_the_ending_decides() {
    let spec = "sig Node { var n: Int } fact Small { always all c: Node | c.n < 3 }
        fact Resets { all c: Node | eventually c.n = 0 }";
    for (values, options, expected) in [
        (&[1, 0][..], &[][..], &["", ""][..]),
        (&[1, 3, 0], &[], &["", "Small", ""]),
        (&[0, 3], &[], &["", "Small"]),
        (&[0, 3], &["--complete"], &["", "Small"]),
        (&[1, 2], &["--complete"], &["", "Resets"]),
        (&[1, 3], &["--complete"], &["", "Small Resets"]),
    ] {
        let report = report(spec, "", &steps(values), options);
        assert_eq!(findings(&report), expected, "{values:?} {options:?}");
        let violations =
            report["dumps"].as_array().unwrap().iter().flat_map(|dump| dump["violations"].as_array());
        assert!(violations.flatten().all(|violation| violation["objects"][0]["name"] == "Node#1"));
    }
}

#[test]
fn each_itf_file_is_a_run_of_its_own_and_a_property_has_its_worst_status() {
    let trace =
        |values: [i32; 2]| json!({ "#meta": {}, "vars": ["n"], "states": values.map(|n| json!({ "n": n })) });
    let spec = "one sig Root { var n: Int } fact Starts { Root.n = 0 and after Root.n > 0 } fact Ends { eventually Root.n = 2 }";
    let scratch = Scratch::with(&[("s.als", spec), ("zero.json", r#"{"n": 0}"#)]);
    scratch.write("good.itf.json", trace([0, 2]).to_string());
    scratch.write("late.itf.json", trace([1, 1]).to_string());
    for files in [
        ["good.itf.json", "late.itf.json"],
        ["late.itf.json", "good.itf.json"],
        ["zero.json", "late.itf.json"],
    ] {
        let report =
            scratch.embee(&[&["check", "s.als", "--format=json"], &files[..]].concat()).exits(1).json();
        let statuses = report["properties"].as_array().unwrap().iter().map(|property| &property["status"]);
        assert_eq!(statuses.collect::<Vec<_>>(), ["violated", "pending"], "{files:?}");
    }
    let mut looped = trace([0, 1]);
    looped["loop"] = json!(1);
    scratch.write("looped.itf.json", looped.to_string());
    assert_eq!(
        findings(&scratch.embee(&["check", "s.als", "looped.itf.json", "--format=json"]).json()),
        ["", "Ends"]
    );
    scratch.write("one.json", r#"{"n": 1}"#);
    scratch.embee(&["check", "s.als", "good.itf.json", "one.json"]).exits(1);
}

#[test]
fn a_call_whose_requirement_fails_is_not_judged_at_its_exit() {
    let both = report(COUNTER, &format!("{GROWS}requires = 'positive'"), &calls(&[0, 0, 1, 1, 1]), &[]);
    assert_eq!(findings(&both), ["positive", "", "", "grows", ""]);
    assert_eq!(both["notes"], json!(["calls of Node.add: 3 checked; 1 never ended"]));
    assert_eq!(both["dumps"][3]["violations"][0]["objects"][0]["name"], "Node#1");
}

#[test]
fn contracts_leave_temporal_facts_to_be_checked_and_cannot_be_sharded() {
    let spec = format!("{COUNTER} fact Falls {{ always Node.n' < Node.n }}");
    assert_eq!(findings(&report(&spec, GROWS, &calls(&[1, 2]), &[])), ["", "Falls"]);
    check(COUNTER, GROWS, &calls(&[1, 2]), &["--shard=1/2"]).exits(2).says("cannot split");
}

#[test]
fn a_contract_without_calls_is_an_error_unless_only_part_of_the_run_was_seen() {
    let spec = format!("{COUNTER} fact {{ Node.n > 0 }}");
    check(&spec, GROWS, &steps(&[1]), &[]).exits(2).says("no dump is the entry");
    check(&spec, GROWS, &steps(&[0]), &["--fail-fast"]).exits(1);
    assert_eq!(served(&spec, GROWS, &steps(&[1])[0])["verdict"], "conforms");
}

#[test]
fn a_run_says_that_objects_come_and_go() {
    let pair = json!({ "embee": 1, "objects": ([1, 2].map(|id| json!({ "id": id, "type": "Node", "fields": { "n": 1 } }))) });
    let dumps = [node(json!({ "n": 1 })), pair.to_string()];
    check("sig Node { var n: Int } fact { always some n }", "", &dumps, &[])
        .exits(0)
        .says("objects come and go");
}
