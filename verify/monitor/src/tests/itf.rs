use embee_heap::{Heap, Limits};
use serde_json::{Value, json};

use crate::itf;

const TRACE: &str = r##"{
  "params": ["N"], "vars": ["bank::owed", "phase", "sent"], "loop": 1,
  "states": [
    {"#meta": {"index": 0}, "N": 2, "bank::owed": {"#map": [["a", {"#bigint": "-99999999999999999999"}]]},
     "phase": {"tag": "Idle", "value": {"#tup": []}}, "sent": {"#set": [{"to": {"#set": [2, 1]}}]}},
    {"bank::owed": {"#unserializable": "Int"}, "phase": {"tag": "Busy", "value": {"#tup": [true, {"#bigint": "4"}]}},
     "sent": [{"to": {"#set": [1, 2]}}]}
  ]}"##;

#[test]
fn every_form_has_its_dump_value() {
    let trace = itf::read("t", TRACE).unwrap();
    let objects =
        |step: usize| serde_json::from_slice::<Value>(&trace.dumps[step]).unwrap()["objects"].take();
    assert_eq!(trace.loop_start, Some(1));
    assert_eq!(
        objects(0)[0]["fields"],
        json!({"N": 2, "owed": {"map": [["a", {"int": "-99999999999999999999"}]]}, "phase": {"enum": "Idle"}, "sent": {"set": [{"ref": 1}]}})
    );
    assert_eq!(
        objects(1),
        json!([
            {"id": 0, "type": "Root", "fields": {"N": 2, "owed": {"cut": true}, "phase": {"ref": 2}, "sent": [{"ref": 1}]}},
            {"id": 1, "type": "Record", "fields": {"to": {"set": [1, 2]}}},
            {"id": 2, "type": "Busy", "fields": {"value": {"tuple": [true, 4]}}}
        ])
    );
}

#[test]
fn faults_say_where_they_are() {
    for (old, new, expected) in [
        ("\"loop\": 1", "\"loop\": 2", "t: `loop` must be the number of a state, from 0 to 1"),
        ("\"sent\": [", "\"snet\": [", "t: state 1 has no value for \"sent\""),
        ("\"4\"", "\"4.5\"", "t: state 1: in \"phase\": a `#bigint` must hold a string of digits"),
        ("#unserializable", "#other", "t: state 1: in \"bank::owed\": \"#other\" is no form of ITF"),
        ("\"N\": 2", "\"N\": 2,,", "t:4:36: this is not valid JSON"),
    ] {
        let error = itf::read("t", &TRACE.replace(old, new)).err();
        assert!(error.as_ref().is_some_and(|error| error.starts_with(expected)), "{expected}: {error:?}");
    }
}

#[test]
fn a_damaged_trace_gives_an_error_or_dumps_that_load() {
    let pieces =
        ["null", "[]", "{}", "1e9", "\"#set\"", "\"#map\"", "\"tag\"", "\"value\"", "\"é::\"", "\"\"", "7"];
    let mut loaded = 0;
    for seed in embee_testkit::seeds(2000) {
        let mut rng = fastrand::Rng::with_seed(seed);
        let mut tokens: Vec<_> = TRACE.split_inclusive([' ', '[', '{']).map(str::to_owned).collect();
        let token = &mut tokens[rng.usize(..TRACE.matches([' ', '[', '{']).count())];
        let rest = token.find([',', ']', '}', ' ']).map_or(String::new(), |end| token[end..].to_owned());
        *token = format!(
            "{}{}{rest}",
            pieces[rng.usize(..pieces.len())],
            if token.ends_with(": ") { ":" } else { "" }
        );
        for dump in itf::read("t", &tokens.concat()).map_or(Vec::new(), |trace| trace.dumps) {
            assert!(Heap::from_bytes("t", &dump, &Limits::default()).is_ok(), "seed {seed}");
            loaded += 1;
        }
    }
    assert!(loaded > 0);
}
