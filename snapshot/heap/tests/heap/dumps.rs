use std::sync::Arc;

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
fn numbers_are_exact_however_they_are_written() {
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
        ("0.25", "0.25"),
        ("1.0000000000000000000001", "1.0000000000000000000001"),
        ("-19.9900", "-19.99"),
        ("-25e-3", "-0.025"),
        ("0.0125e2", "1.25"),
        ("100.000", "100"),
        (r#"{"float":"-inf"}"#, "NonFinite(-inf)"),
    ] {
        assert_eq!(value(text), expected, "{text}");
    }
}

#[test]
fn a_value_may_have_two_readings() {
    for (text, expected) in [
        (r#"{"plain":7,"instant":"2026-03-01"}"#, r#"instant "2026-03-01" or 7"#),
        (r#"{"instant":"2026-03-01"}"#, r#"instant "2026-03-01" or "2026-03-01""#),
        (r#"{"number":{"unknown":true},"plain":"1/3"}"#, r#"number Unknown or "1/3""#),
        (r#"{"text":"/a","plain":{"ref":1}}"#, r#"text "/a" or T"#),
        (r#"{"instant":"x","plain":{"number":1.50,"plain":[1]}}"#, r#"instant "x" or number 1.5 or [1]"#),
        (r#"{"enum":"RED","value":2}"#, r#"value 2 or Enum("RED")"#),
        (r#"[1,{"enum":"RED","value":[2,{"r":1}]}]"#, r#"[1 Enum("RED")]"#),
    ] {
        assert_eq!(value(text), expected, "{text}");
    }
}

#[test]
fn detached_objects_are_only_in_the_larger_heap() {
    let heap = Arc::new(read(
        r#"{"embee":1,"detached":[{"id":2,"type":"T","fields":{"f":{"ref":1}}}],"objects":[{"id":1,"type":"T"}]}"#,
    ));
    let whole = heap.with_detached();
    assert_eq!((heap.object_count(), whole.object_count()), (1, 2));
    let [kept, removed] = [1, 2].map(|id| whole.find(Id::Int(id)).unwrap());
    assert_eq!([whole.is_detached(kept), whole.is_detached(removed)], [false, true]);
    assert_eq!(whole.field(removed, "f"), Word::object(kept));
    assert!(Arc::ptr_eq(&whole.with_detached(), &whole));
}

#[test]
fn keys_that_are_no_mistake_are_ignored() {
    let dump =
        r#"{"embee":1,"pid":5,"host":"a","objects":[{"id":1,"uid":3,"type":"T","n":8,"fields":{"n":1}}]}"#;
    assert_eq!(read(dump).field(0, "n").as_int(), Some(1));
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
        (holding("1e999999999"), "in:1:56: this number has more than 10000 digits"),
        (holding("1e-999999999"), "in:1:56: this number has more than 10000 digits"),
        (holding(r#"{"instant":5}"#), "in:1:67: `instant` must be an ISO 8601 string"),
        (holding(r#"{"text":"a","number":1}"#), "in:1:68: a value has one form, but `number` is its second"),
        (holding(r#"{"ref":1,"plain":1}"#), "in:1:56: `plain` goes only with one of instant, number, text"),
        (holding(r#"{"number":1,"plian":2}"#), "in:1:68: a dump has no key `plian` here: write `plain`"),
        (holding(&"{\"plain\":".repeat(100_000)), "in:1:1217: containers are nested more than 128 deep"),
        (
            objects(r#"{"id":1,"type":"T","feilds":{}}"#),
            "in:2:20: a dump has no key `feilds` here: write `fields`",
        ),
        (objects(r#"{"id":1,"type":"T","next":[{ "ref": 1}]}"#), "in:2:7: T#1 has `next` beside its `id`"),
        (
            objects("{\"id\":1,\"type\":\"T\",\"fields\":{\"n\":1}},\n{\"id\":2,\"type\":\"T\",\"n\":-1}"),
            "in:3:7: T#2 has `n` beside its `id`",
        ),
        (r#"{"embee":1,"Truncate":true,"objects":[]}"#.into(), "in:1:12: a dump has no key `Truncate` here"),
        (
            r#"{"embee":1,"types":{"T":{"super":["U"]}},"objects":[]}"#.into(),
            "in:1:26: a dump has no key `super`",
        ),
        (
            r#"{"embee":1,"roots":{"r":{"ref":1}},"objects":[],"detached":[{"id":1,"type":"T"}]}"#.into(),
            "in:1:32: the root `r` refers to the id 1, which no object has",
        ),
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
