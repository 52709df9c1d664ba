use embee_heap::{Heap, Id, Limit, Limits, Word};

use crate::{read, show, try_read};

fn holding(value: &str) -> String {
    format!(r#"{{"embee":1,"objects":[{{"id":1,"type":"T","fields":{{"f":{value}}}}}]}}"#)
}

fn value(text: &str) -> String {
    let heap = read(holding(text));
    show(&heap, heap.field(0, "f"))
}

#[test]
fn whole_numbers_are_exact_however_they_are_written() {
    for (text, expected) in [
        ("-0.0", "0"),
        ("2.5E+2", "250"),
        ("1200e-2", "12"),
        ("0e999999999999999999999", "0"),
        ("9007199254740993.0", "9007199254740993"),
        ("-12345678", "-12345678"),
        ("18446744073709551617", "18446744073709551617"),
        ("1e30", "1000000000000000000000000000000"),
        (r#"{"int":"-7"}"#, "-7"),
        ("0.25", "Float(0.25)"),
        ("1.0000000000000000000001", "Float(1.0)"),
        (r#"{"float":"-inf"}"#, "Float(-inf)"),
    ] {
        assert_eq!(value(text), expected, "{text}");
    }
}

#[test]
fn halves_of_surrogate_pairs_stay_distinct() {
    assert_eq!(value(r#""\ud83c\udf33\u00e9""#), "\"🌳é\"");
    assert_ne!(value(r#""\ud83c""#), value(r#""\ud83d""#));
}

#[test]
fn absent_is_not_null_and_ids_keep_their_kind() {
    let heap =
        read(r#"{"embee":1,"objects":[{"id":7,"type":"T","fields":{"f":null}},{"id":"7","type":"T"}]}"#);
    assert_eq!([heap.field(0, "f"), heap.field(1, "f")], [Word::NULL, Word::ABSENT]);
    assert_eq!([Id::Int(7), Id::Text("7"), Id::Int(8)].map(|id| heap.find(id)), [Some(0), Some(1), None]);
}

#[test]
fn supertypes_are_followed_even_in_a_circle() {
    let heap = read(r#"{"embee":1,"types":{"A":{"supers":["B"]},"B":{"supers":["C","A"]}},"objects":[]}"#);
    assert_eq!(heap.supertypes(&heap.types()[0]), ["B", "C"]);
}

#[test]
fn errors_name_the_cause_and_the_place() {
    let objects = |objects: &str| format!("{{\"embee\":1,\"objects\":[\n{objects}]}}");
    for (text, expected) in [
        (holding(r#"["é",{"ref":9}]"#), "in:1:68: `f` of T#1 refers to the id 9, which no object has"),
        (holding(r#"1,"f":2"#), r#"in:1:58: the key "f" appears twice in one object"#),
        (holding(r#"{"ref":1,"set":[]}"#), "in:1:65: a value has one form, but `set` is its second"),
        (holding(r#"{"map":[[1]]}"#), "in:1:66: expected `,` and the entry's value, found `]`"),
        (holding(r#"{"x":1}"#), "in:1:56: this value has none of the keys ref, enum,"),
        (holding(r#"{"int":"1.5"}"#), "in:1:63: expected decimal digits"),
        (holding("NaN"), "in:1:56: expected a value, found `NaN`, which JSON lacks"),
        (holding("“a”"), "in:1:56: expected a value, found another kind of quote: type `\"`"),
        (holding("1e999999999"), "in:1:56: this integer has more than 10000 digits"),
        (holding(&"[".repeat(100_000)), "in:1:184: containers are nested more than 128 deep"),
        (holding(&"{\"set\":[".repeat(100_000)), "in:1:1087: containers are nested more than 128 deep"),
        (objects(r#"{"id":1}"#), "in:2:1: this object has no `type`"),
        (objects(r#"{"id":1.5,"type":"T"}"#), "in:2:7: an id must be a string, or an integer"),
        (
            objects("{\"id\":1,\"type\":\"T\",\"fields\":{\"id\":1}},\n{\"id\":1,\"type\":\"U\"}"),
            "in:3:7: two objects have the id 1; the first is at in:2:7",
        ),
        (r#"{"embee":2,"objects":[]}"#.into(), "in:1:10: this dump is in format version 2"),
        (r#"{"embee":1}"#.into(), "in:1:1: this dump has no `objects`"),
        (r#"{"embee":1,"objects":[],"objects":[]}"#.into(), "in:1:25: the key \"objects\" appears twice"),
        (
            r#"{"embee":1,"truncated":"yes","objects":[]}"#.into(),
            "in:1:24: `truncated` must be true or false",
        ),
        (
            r#"{"objects":[{"id":1,"type":"T","fields":{}}]}"#.into(),
            "in:1:1: this looks like a dump, but lacks",
        ),
        (r#"[{"embee":1,"objects":[]}]"#.into(), "in:1:1: this is an array of dumps"),
        (r#"{"embee":1,"objects":[{"id"#.into(), "in:1:27: expected `\"`, but the text ends here"),
    ] {
        let error = try_read(&text).unwrap_err();
        assert!(error.starts_with(expected), "{error}\nshould start with\n{expected}");
    }
}

#[test]
fn limits_say_which_one_to_raise() {
    let dump = holding("1e20000");
    let limit = |limits| Heap::from_bytes("in", dump.as_bytes(), &limits).err().map(|error| error.limit);
    assert_eq!(limit(Limits::default()), Some(Some(Limit::Digits)));
    assert_eq!(limit(Limits { max_bytes: 10, ..Limits::default() }), Some(Some(Limit::Bytes)));
    assert_eq!(limit(Limits { max_digits: 20_001, ..Limits::default() }), None);
}
