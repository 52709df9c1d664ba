use serde_json::{Value, json};

use crate::support::{Scratch, embee};

const SPEC: &str = "sig Node { next: lone Node }\nfact NoCycle {\n  all n: Node | n !in n.^next\n}\n";

/// A chain of `nodes`, whose last points at `back`.
pub fn chain(nodes: usize, back: Option<usize>) -> String {
    let next = |id| if id < nodes { Some(id + 1) } else { back }.map(|id| json!({ "ref": id }));
    let objects: Vec<_> = (1..=nodes)
        .map(|id| json!({ "id": id, "type": "demo.Node", "fields": { "next": next(id) } }))
        .collect();
    json!({ "embee": 1, "roots": { "head": { "ref": 1 } }, "objects": objects }).to_string()
}

/// Dumps 1 to 12, of which 10 and 11 have a cycle.
fn twelve_dumps() -> Scratch {
    let scratch = Scratch::with(&[("spec.als", SPEC)]);
    (1..=12).for_each(|size| {
        scratch.write(&format!("dumps/{size}.json"), chain(size, matches!(size, 10 | 11).then_some(2)))
    });
    scratch
}

fn column(report: &Value, key: &str) -> Vec<Value> {
    report["dumps"].as_array().unwrap().iter().map(|dump| dump[key].clone()).collect()
}

#[test]
fn the_json_report_lists_dumps_in_natural_order_with_every_engine() {
    let scratch = twelve_dumps();
    for engine in ["auto", "planned", "sat", "reference"] {
        let report = scratch
            .embee(&["check", "spec.als", "dumps", "--format=json", "--engine", engine])
            .exits(1)
            .json();
        assert_eq!(report["verdict"], "violation");
        assert_eq!(column(&report, "scope"), (1..=12).map(Value::from).collect::<Vec<_>>());
        let verdicts = column(&report, "verdict");
        assert_eq!(verdicts[8..], ["conforms", "violation", "violation", "conforms"]);
        let violation = &report["dumps"][9]["violations"][0];
        assert_eq!((&violation["constraint"], &violation["kind"]), (&json!("NoCycle"), &json!("fact")));
        assert_eq!(violation["at"], json!({ "file": "spec.als", "line": 3, "column": 3 }));
        assert!(violation["witness"]["n"].as_str().unwrap().starts_with("Node#"));
        assert!(
            ["parse", "map", "capture", "check"].iter().all(|phase| report["timing_ms"][phase].is_number())
        );
        assert!(
            ["read", "map", "encode", "check"]
                .iter()
                .all(|phase| report["dumps"][0]["timing_ms"][phase].is_number())
        );
    }
}

#[test]
fn a_repeated_violation_is_explained_once() {
    let text = twelve_dumps().embee(&["check", "spec.als", "dumps"]).exits(1).stdout;
    insta::assert_snapshot!(text);
}

#[test]
fn a_bad_dump_does_not_stop_the_others() {
    let scratch = twelve_dumps();
    scratch.write("dumps/3.json", &chain(3, None)[..40]);
    scratch.write("dumps/README.md", "These are dumps.");
    let ran = scratch
        .embee(&["check", "spec.als", "dumps", "--format=json"])
        .exits(2)
        .says("3.json:1:")
        .says("passed over");
    let verdicts = column(&ran.json(), "verdict");
    assert_eq!((verdicts.len(), &verdicts[2], &verdicts[9]), (12, &json!("error"), &json!("violation")));
}

#[test]
fn fail_fast_stops_at_the_first_violation() {
    let report =
        twelve_dumps().embee(&["check", "spec.als", "dumps", "--fail-fast", "--format=json"]).exits(1).json();
    assert_eq!((column(&report, "file").len(), &report["stopped_early"]), (10, &json!(true)));
}

#[test]
fn a_stream_of_dumps_is_read_from_standard_input() {
    let ran = twelve_dumps()
        .sh("for n in 1 2 10; do cat dumps/$n.json; echo; done | embee check spec.als - --format=json");
    assert_eq!(column(&ran.exits(1).json(), "verdict"), ["conforms", "conforms", "violation"]);
}

#[test]
fn merged_shards_equal_the_whole() {
    let scratch = twelve_dumps();
    scratch
        .sh("for i in 1 2 3; do embee check spec.als dumps --shard $i/3 --format=json --output $i.json; done")
        .exits(0);
    let merged = scratch.embee(&["merge", "3.json", "1.json", "2.json"]).exits(1).json();
    let whole = scratch.embee(&["check", "spec.als", "dumps", "--format=json"]).json();
    assert!(["file", "verdict", "violations"].iter().all(|key| column(&merged, key) == column(&whole, key)));
    assert_eq!(merged["verdict"], "violation");
}

#[test]
fn shards_that_are_missing_repeated_or_foreign_are_refused() {
    let scratch = twelve_dumps();
    scratch.write("other.als", "sig Node {}");
    scratch.sh("embee check spec.als dumps --shard 3/3 --format=json >3.json; embee check other.als dumps --shard 1/3 --format=json >1.json");
    scratch.embee(&["merge", "3.json"]).exits(2).says("shard 1/3 is missing");
    scratch.embee(&["merge", "3.json", "3.json"]).exits(2).says("both shard 3/3");
    scratch.embee(&["merge", "3.json", "1.json"]).exits(2).says("differ in their specification");
    scratch.embee(&["check", "spec.als", "dumps/1.json", "--shard=2/3", "--format=json", "--output=2.json"]);
    scratch.embee(&["merge", "3.json", "2.json"]).exits(2).says("of 12 dumps, and 2.json of 1");
    scratch.write("spec.toml", "[sig]\nNode = \"Node\"");
    scratch.embee(&["check", "spec.als", "dumps", "--shard=2/3", "--format=json", "--output=2.json"]);
    scratch.embee(&["merge", "3.json", "2.json"]).exits(2).says("differ in their specification, mapping");
    scratch.embee(&["merge", "dumps/1.json"]).exits(2).says("not a JSON report");
    scratch.embee(&["check", "spec.als", "dumps", "--shard", "0/3"]).exits(2).says("from 1 to N");
}

#[test]
fn predicates_and_assertions_add_to_the_facts() {
    let spec = "sig Node { next: lone Node }\npred hasEnd[n: Node] { some n.*next - next.Node }\nassert Short { #Node < 3 }";
    let scratch = Scratch::with(&[
        ("spec.als", spec),
        ("ring.json", &chain(3, Some(1))),
        ("line.json", &chain(2, None)),
    ]);
    scratch.embee(&["check", "spec.als", "ring.json"]).exits(2).says("`Short` would not be checked");
    scratch.embee(&["check", "spec.als", "line.json", "--pred=hasEnd", "--assert=Short"]).exits(0);
    let report = scratch
        .embee(&["check", "spec.als", "ring.json", "--pred=hasEnd", "--assert=Short", "--format=json"])
        .exits(1)
        .json();
    let kinds: Vec<_> =
        report["dumps"][0]["violations"].as_array().unwrap().iter().map(|found| &found["kind"]).collect();
    assert_eq!(kinds, ["pred", "assert"]);
    scratch.embee(&["check", "spec.als", "ring.json", "--pred=hasEnds"]).exits(2).says("`hasEnd`");
}

#[test]
fn a_slow_fact_is_announced_and_a_time_limit_is_never_a_pass() {
    let spec = "sig Item { x: Int }\nfact Slow { no a, b, c: Item | rem[mul[plus[a.x, b.x], c.x], plus[mul[a.x, c.x], b.x]] < 0 }\nfact Few { #Item < 9 }";
    let objects: Vec<_> =
        (1..3000).map(|id| json!({ "id": id, "type": "Item", "fields": { "x": id } })).collect();
    let scratch = Scratch::with(&[
        ("state.json", &json!({ "embee": 1, "objects": objects }).to_string()),
        ("both.als", spec),
    ]);
    scratch.write("slow.als", spec.rsplit_once('\n').unwrap().0);
    let ran =
        scratch.embee(&["check", "slow.als", "state.json", "--timeout=0.5"]).exits(3).says("time limit");
    assert!(ran.stderr.contains("warning") && ran.stderr.contains("slow.als:2:"), "{}", ran.stderr);
    scratch.embee(&["check", "both.als", "state.json", "--timeout=3"]).exits(1).says("fact Few is false");
}

#[test]
fn a_cut_off_dump_never_conforms() {
    let cut = r#"{"embee": 1, "objects": [{"id": 1, "type": "Node", "fields": {"next": {"cut": true}}}]}"#;
    let truncated = chain(2, None).replace("\"embee\":1", "\"embee\":1,\"truncated\":true");
    let scratch = Scratch::with(&[
        ("spec.als", SPEC),
        ("bare.als", "sig Node {}"),
        ("cut.json", cut),
        ("truncated.json", &truncated),
    ]);
    for (spec, dump) in
        [("spec.als", "cut.json"), ("spec.als", "truncated.json"), ("bare.als", "truncated.json")]
    {
        scratch.embee(&["check", spec, dump]).exits(3);
    }
}

#[test]
fn an_open_order_is_searched_for() {
    let spec = "open util/ordering[Node]\nsig Node { succ: lone Node }\nfact Forward { all n: Node, m: n.succ | lt[n, m] }";
    let scratch = Scratch::with(&[("spec.als", spec), ("spec.toml", "[order]\nNode = { free = true }")]);
    scratch.write("line.json", chain(4, None).replace("next", "succ"));
    scratch.write("ring.json", chain(4, Some(2)).replace("next", "succ"));
    scratch.write("long.json", chain(5000, None).replace("next", "succ"));
    scratch.embee(&["check", "spec.als", "line.json"]).exits(0);
    scratch.embee(&["check", "spec.als", "ring.json"]).exits(1).says("no choice of an order of Node");
    scratch.embee(&["check", "spec.als", "long.json", "--max-circuit=100000"]).exits(3).says("[order]");
}

#[test]
fn coverage_lists_what_was_never_tested() {
    let spec = "sig Node { next: lone Node }\nsig Tag {}\n\
        fact Loops { all n: Node | n = n.next implies one Node }\n\
        fact Far { all n: Node, m: n.next.next | m != n }\n\
        fact Pairs { all disj a, b: Node | a.next != b.next }\n";
    let scratch = Scratch::with(&[
        ("spec.als", spec),
        ("one.json", &chain(1, None)),
        ("loop.json", &chain(1, Some(1))),
        ("three.json", &chain(3, None)),
    ]);
    let untested = |dumps: &[&str]| {
        let report =
            scratch.embee(&[&["check", "spec.als", "--coverage", "--format=json"], dumps].concat()).json();
        report["untested"]
            .as_array()
            .unwrap()
            .iter()
            .map(|gap| gap["constraint"].as_str().unwrap().to_owned())
            .collect::<Vec<_>>()
    };
    assert_eq!(untested(&["one.json"]), ["Tag", "Loops", "Far", "Pairs"]);
    assert_eq!(untested(&["three.json"]), ["Tag", "Loops"]);
    assert_eq!(untested(&["three.json", "loop.json"]), ["Tag"]);
    scratch
        .embee(&["check", "spec.als", "three.json", "--coverage"])
        .exits(0)
        .says("this premise never held");
    scratch.embee(&["check", "spec.als", "three.json", "--strict"]).exits(1);
}

#[test]
fn timings_name_the_phases_the_constraints_and_the_formula() {
    let scratch = twelve_dumps();
    scratch.embee(&["check", "spec.als", "dumps", "--timings"]).says("phase 1").says("phase 3").says("steps");
    let ran = scratch.embee(&["check", "spec.als", "dumps", "--timings", "--engine=sat"]);
    ran.says("variables").says("gates").says("clauses").says("encode").says("solve");
    scratch.embee(&["check", "spec.als", "dumps/1.json", "-v"]).says("plan of NoCycle");
}

#[test]
fn more_witnesses_are_given_on_request() {
    let report = twelve_dumps()
        .embee(&["check", "spec.als", "dumps/10.json", "--witnesses=4", "--format=json"])
        .json();
    assert_eq!(report["dumps"][0]["violations"][0]["other_witnesses"].as_array().unwrap().len(), 3);
}

#[test]
fn colour_is_for_terminals_and_obeys_no_color() {
    let scratch = twelve_dumps();
    let has_colour = |environment: &str| {
        scratch.sh(&format!("{environment} embee check spec.als dumps")).stdout.contains('\u{1b}')
    };
    assert_eq!(
        ["NO_COLOR=", "NO_COLOR= CLICOLOR_FORCE=1", "NO_COLOR=1 CLICOLOR_FORCE=1"].map(has_colour),
        [false, true, false]
    );
}

#[test]
fn the_committed_dumps_have_their_verdicts() {
    for (name, broken) in [("list", "LinksMirror"), ("graph", "NoCycle"), ("tree", "Ordered")] {
        let [spec, good, bad] =
            ["spec.als", "dumps", "buggy-dumps"].map(|part| format!("fixtures/{name}/{part}"));
        for engine in ["auto", "sat", "reference"] {
            embee(&["check", &spec, &good, "--engine", engine]).exits(0);
            embee(&["check", &spec, &bad, "--engine", engine])
                .exits(1)
                .says(&format!("fact {broken} is false"));
        }
    }
}

#[test]
fn no_tuple_lies_outside_every_signature() {
    let scratch =
        Scratch::with(&[("spec.als", "sig Node { f: lone Node }\ncheck { some f implies some Node }")]);
    scratch.embee(&["solve", "spec.als"]).exits(0);
}
