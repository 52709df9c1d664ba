//! Which constraints are checked on a dump, by which engine, and how often each finding is told.

use serde_json::json;

use super::{ACYCLIC, ENDLESS, check, findings, instance, node, report};
use crate::check::chain;
use crate::support::Scratch;

#[test]
fn a_fact_is_about_the_first_step_and_a_signature_fact_names_its_step() {
    let evidence = |spec: &str, steps: &[bool], engine: &str| {
        let spec = format!("{spec} var sig On in Node {{}}");
        let scratch = Scratch::with(&[("s.als", &spec), ("trace.xml", &instance(steps))]);
        let report =
            scratch.embee(&["check", "s.als", "trace.xml", "--format=json", "--engine", engine]).json();
        let lines = report["dumps"][0]["violations"][0]["evidence"].as_array()?.iter();
        Some(lines.filter_map(|line| line.as_str()?.strip_prefix("step: ")).collect::<String>())
    };
    for engine in ["auto", "sat"] {
        assert_eq!(evidence("sig Node {} fact { some On }", &[true, false], engine), None);
        assert_eq!(evidence("sig Node {} fact { no On }", &[true, false], engine).unwrap(), "");
        assert_eq!(evidence("sig Node {} { this in On }", &[true, true, false], engine).unwrap(), "2");
        assert_eq!(evidence("sig Node {} { this in On }", &[false], engine).unwrap(), "");
    }
}

#[test]
fn a_cut_value_leaves_the_other_facts_to_be_checked() {
    let spec = "sig Node { next, back: lone Node } fact Back { no back } fact Both { next = ~back } fact Two { #Node = 2 }";
    let dump = node(json!({ "next": { "cut": true }, "back": { "cut": true } }));
    assert_eq!(findings(&report(spec, "", &[dump], &[])), ["Two ?Node.next ?Node.back ?Back ?Both"]);
}

#[test]
fn a_value_that_fits_no_signature_is_told_once_with_its_owner() {
    let spec = "sig Node { next: one Node } fact Two { #Node = 2 }";
    let report = report(spec, "", &[node(json!({ "next": { "invalid": "0x5f" } }))], &[]);
    assert_eq!(findings(&report), ["Node.next Two"]);
    let violation = &report["dumps"][0]["violations"][0];
    assert_eq!([&violation["witness"]["this"], &violation["objects"][0]["name"]], ["Node#1", "Node#1"]);
}

#[test]
fn the_chosen_engine_is_the_one_that_runs() {
    let dumps = [chain(3, None)];
    check(ACYCLIC, "", &dumps, &["--engine=sat", "--max-circuit=1"]).exits(3);
    for (engine, counts_steps) in [("--engine=reference", false), ("--engine=auto", true)] {
        let report = report(ACYCLIC, "", &dumps, &[engine, "--max-circuit=1", "--timings"]);
        assert_eq!(report["verdict"], "conforms");
        assert_eq!(report["dumps"][0]["costs"][0]["steps"].is_u64(), counts_steps);
    }
    assert!(report(ACYCLIC, "", &dumps, &[])["dumps"][0]["costs"].is_null());
    let scratch = Scratch::with(&[("s.als", ACYCLIC), ("d.json", &dumps[0])]);
    for (engine, code) in [("--engine=reference", 0), ("--engine=sat", 3)] {
        scratch.embee(&["eval", "s.als", "d.json", "-e", "some i: Int | i > 9", engine]).exits(code);
    }
}

#[test]
fn a_plan_and_an_error_are_told_once() {
    let dumps = [chain(2, None), chain(3, None)];
    assert_eq!(check(ACYCLIC, "", &dumps, &["-v"]).stderr.matches("plan of NoCycle").count(), 1);
    let spec = format!("{ACYCLIC} {ENDLESS} fact {{ endless[Node] }} fact {{ not endless[Node] }}");
    let error = report(&spec, "", &dumps[..1], &[])["dumps"][0]["error"].to_string();
    assert_eq!(error.matches("would never end").count(), 1, "{error}");
}

#[test]
fn strict_passes_when_everything_was_tested_and_claims_no_gaps_after_an_early_stop() {
    let spec = "sig Node { next: lone Node } fact NoLoop { all n: Node | n.next != n }";
    check(spec, "", &[chain(3, None)], &["--strict"]).exits(0);
    let stopped = report(spec, "", &[chain(1, Some(1)), chain(3, None)], &["--coverage", "--fail-fast"]);
    assert!(stopped["untested"].is_null());
}

#[test]
fn changes_are_shown_once_for_each_fact_that_breaks() {
    let report = report(ACYCLIC, "", &[chain(2, None), chain(2, Some(1)), chain(2, Some(2))], &[]);
    assert_eq!([1, 2].map(|dump| report["dumps"][dump]["changes"].is_object()), [true, false]);
}

#[test]
fn a_dump_is_known_by_its_breakpoints_own_count() {
    let dump = chain(1, None).replacen('{', r#"{"seq": 9, "pid": 5, "hit": 2, "#, 1);
    assert_eq!(report(ACYCLIC, "", &[dump], &[])["dumps"][0]["taken"]["hit"], 2);
}

#[test]
fn the_page_has_a_picture_of_the_objects() {
    check(ACYCLIC, "", &[chain(2, None)], &["--format=html"]).exits(0).says("Node#2");
}
