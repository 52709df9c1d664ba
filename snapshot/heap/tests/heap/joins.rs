use embee_heap::{Heap, Id, IdScope, JoinError, JsonStyle, Union};

use crate::{read, show};

fn union(documents: &[&str]) -> Result<Heap, JoinError> {
    let mut union = Union::new();
    for (index, text) in documents.iter().enumerate() {
        union.add(&format!("doc{index}"), &read(text))?;
    }
    union.finish()
}

#[test]
fn the_union_of_json_lines_is_what_one_array_of_them_gives() {
    let lines = [r#"{"id":"a","tags":[{"n":1.5}]}"#, r#"{"id":"a"}"#, r#"{"tags":[],"more":{"n":1e30}}"#];
    let (joined, whole) = (union(&lines).unwrap(), read(format!("[{}]", lines.join(","))));
    assert_eq!(joined.to_json(JsonStyle::OneLine), whole.to_json(JsonStyle::OneLine));
    assert_eq!(joined.metadata().ids, IdScope::Document);
}

#[test]
fn a_union_of_dumps_keeps_their_ids_and_doubts() {
    let first =
        r#"{"embee":1,"types":{"T":{"statics":{"same":"x","count":1}}},"objects":[{"id":1,"type":"T"}]}"#;
    let second = r#"{"embee":1,"truncated":true,"types":{"T":{"statics":{"same":"x","count":2},"computed":["c"]}},
        "objects":[{"id":"b","type":"T","fields":{"at":{"instant":"2026-01-01","plain":{"ref":"b"}}}}]}"#;
    let heap = union(&[first, second]).unwrap();
    let ty = &heap.types()[0];
    assert_eq!([heap.id(0), heap.id(1)], [Id::Int(1), Id::Text("b")]);
    assert_eq!(show(&heap, heap.field(1, "at")), "instant \"2026-01-01\" or T");
    assert_eq!(
        ty.statics().iter().map(|(_, word)| show(&heap, *word)).collect::<Vec<_>>(),
        ["\"x\"", "Unknown"]
    );
    assert!(heap.metadata().truncated && ty.computes("c"));
}

#[test]
fn documents_that_cannot_be_one_state_are_refused() {
    let dump = r#"{"embee":1,"objects":[{"id":1,"type":"T"}]}"#;
    for (other, expected) in [
        (dump, "doc0 and doc1 both have an object with the id 1"),
        ("{}", "doc0 and doc1 are in different formats"),
        (r#"{"embee":1,"redacted":true,"objects":[]}"#, "only one of doc0 and doc1 is redacted"),
    ] {
        let error = union(&[dump, other]).unwrap_err().to_string();
        assert!(error.starts_with(expected), "{error}");
    }
}

#[test]
fn carried_objects_refer_to_the_newer_form_of_what_both_heaps_have() {
    let older = read(
        r#"{"embee":1,"types":{"Box":{"supers":["Base"]},"Base":{"supers":["Top"]}},"objects":[
        {"id":1,"type":"Box","fields":{"items":[{"ref":2},{"ref":3}],"me":{"ref":1}}},
        {"id":2,"type":"Item","fields":{"name":"old","next":{"ref":4}}},
        {"id":3,"type":"Item","fields":{"name":"kept","next":{"ref":1}}},
        {"id":4,"type":"Item","fields":{"name":"only behind a newer object"}},
        {"id":5,"type":"Item","fields":{"name":"unreached"}}]}"#,
    );
    let newer = read(
        r#"{"embee":1,"seq":2,"roots":{"this":{"ref":2}},"objects":[{"id":2,"type":"Item","fields":{"name":"new"}}]}"#,
    );
    let expected = r#"{"embee":1,"seq":2,"roots":{"this":{"ref":2}},"types":{"Base":{"supers":["Top"]},"Box":{"supers":["Base"]}},"objects":[
{"id":2,"type":"Item","fields":{"name":"new"}},
{"id":3,"type":"Item","fields":{"name":"kept","next":{"ref":1}}},
{"id":1,"type":"Box","fields":{"items":[{"ref":2},{"ref":3}],"me":{"ref":1}}}
]}
"#;
    assert_eq!(newer.carrying(&older, older.find(Id::Int(1))).to_json(JsonStyle::ObjectPerLine), expected);
}
