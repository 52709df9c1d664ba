use embee_heap::{Document, Heap, JsonStyle, Limits, Source, TraceStep};
use serde_json::{Value, json};

use crate::show;

const TRACE: &str = r##"{
  "params": ["N"], "vars": ["bank::owed", "phase", "sent"], "loop": 1,
  "states": [
    {"#meta": {"index": 0}, "N": 2, "bank::owed": {"#map": [["a", {"#bigint": "-99999999999999999999"}]]},
     "phase": {"tag": "Idle", "value": {"#tup": []}}, "sent": {"#set": [{"to": {"#set": [2, 1]}}]}},
    {"bank::owed": {"#unserializable": "Int"}, "phase": {"tag": "Busy", "value": {"#tup": [true, {"#bigint": "4"}]}},
     "sent": [{"to": {"#set": [{"#bigint": "01"}, 2]}}]}
  ]}"##;

fn states(text: &str) -> Result<Vec<Heap>, String> {
    match Source::from_bytes("t", text.into(), Limits::default()).load() {
        Ok(Document::Trace(states)) => Ok(states),
        Ok(_) => Err("no trace".to_owned()),
        Err(error) => Err(error.to_string()),
    }
}

#[test]
fn every_form_has_its_value() {
    let states = states(TRACE).unwrap();
    let objects = |step: usize| {
        serde_json::from_str::<Value>(&states[step].to_json(JsonStyle::OneLine)).unwrap()["objects"].take()
    };
    assert_eq!(states[1].metadata().step, Some(TraceStep { index: 1, count: 2, loop_start: Some(1) }));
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
fn a_payload_is_a_record_unless_it_is_only_a_tag_and_a_value() {
    let fields = |payload: &str| {
        let trace =
            format!(r#"{{"vars": [], "states": [{{"last": {{"tag": "Posted", "value": {payload}}}}}]}}"#);
        let heap = states(&trace).unwrap().remove(0);
        let posted = heap.field(0, "last").as_object().unwrap();
        heap.fields(posted).map(|(name, word)| format!("{name}={}", show(&heap, word))).collect::<Vec<_>>()
    };
    assert_eq!(fields(r#"{"tag": "news", "price": 19.990}"#), ["price=19.99", "tag=\"news\""]);
    assert_eq!(fields(r#"{"tag": "Some", "value": 1}"#), ["value=Some"]);
}

#[test]
fn faults_say_where_they_are() {
    for (old, new, expected) in [
        ("\"loop\": 1", "\"loop\": 2", "t:2:69: `loop` must be the number of a state, from 0 to 1"),
        ("\"sent\": [", "\"snet\": [", "t:6:5: state 1 has no value for \"sent\""),
        ("\"4\"", "\"4.5\"", "t:6:110: a `#bigint` must hold a string of digits"),
        ("#unserializable", "#other", "t:6:20: \"#other\" is no form of ITF"),
        ("\"N\": 2", "\"N\": 2,,", "t:4:36: expected a key in double quotes"),
        ("\"N\": 2", "\"N\": 2, \"N\": 3", "t:4:37: the key \"N\" appears twice"),
    ] {
        let error = states(&TRACE.replace(old, new)).err();
        assert!(error.as_ref().is_some_and(|error| error.starts_with(expected)), "{expected}: {error:?}");
    }
}

#[test]
fn a_damaged_trace_gives_an_error_or_states_that_can_be_written() {
    let mut loaded = 0;
    for seed in crate::seeds(2000) {
        let damaged = crate::damage(TRACE.as_bytes(), &mut fastrand::Rng::with_seed(seed));
        for state in states(&String::from_utf8_lossy(&damaged)).unwrap_or_default() {
            assert_eq!(crate::read(state.to_json(JsonStyle::OneLine)).object_count(), state.object_count());
            loaded += 1;
        }
    }
    assert!(loaded > 0);
}
