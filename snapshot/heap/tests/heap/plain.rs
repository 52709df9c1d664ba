use embee_heap::{HeapFormat, Id};

use crate::{damage, read, seeds, show, try_read};

#[test]
fn an_object_is_typed_by_the_member_that_it_sits_under() {
    let heap =
        read(r#"{"orders": [[{"id": 9007199254740993, "to": {"ref": 1}}], null], "objects": [{"id": 1}]}"#);
    let root = heap.root("root").unwrap().as_object().unwrap();
    assert_eq!((heap.type_of(root).name(), heap.metadata().format), ("Root", HeapFormat::PlainJson));
    assert_eq!(show(&heap, heap.field(root, "orders")), "[[orders] Null]");
    let order = heap.find(Id::Int(2)).unwrap();
    assert_eq!(["id", "to"].map(|name| show(&heap, heap.field(order, name))), ["9007199254740993", "to"]);
}

#[test]
fn the_items_of_an_outermost_array_are_roots() {
    let heap = read("[{}, {\"a\": 1}]");
    assert_eq!(show(&heap, heap.root("root").unwrap()), "[Root Root]");
}

#[test]
fn objects_nest_to_any_depth() {
    let depth = 100_000;
    assert_eq!(
        read(format!("{}null{}", "{\"next\":".repeat(depth), "}".repeat(depth))).object_count(),
        depth as u32
    );
}

#[test]
fn a_key_for_each_object_takes_no_square_of_memory() {
    let rows: Vec<_> = (0..50_000).map(|row| format!("{{\"k{row}\":1}}")).collect();
    let heap = read(format!("[{}]", rows.join(",")));
    assert_eq!(heap.types()[0].field("k49999").unwrap().present().count(), 1);
}

#[test]
fn a_repeated_key_is_refused() {
    assert_eq!(
        try_read("{\"a\": 1,\n \"a\": 2}").unwrap_err(),
        "in:2:2: the key \"a\" appears twice in one object"
    );
}

#[test]
fn exactly_json_is_accepted() {
    let text =
        r#"{"a": [1, -2.5e3, true, null, {"bb": "x\n\u00e9é"}, []], "ccc": {"dddd": {}, "eeeee": 0.125}}"#;
    for seed in seeds(5000) {
        let bytes = damage(text.as_bytes(), &mut fastrand::Rng::with_seed(seed));
        let is_json = serde_json::from_slice::<serde_json::Value>(&bytes).is_ok();
        let shown = String::from_utf8_lossy(&bytes);
        let is_beyond_serde = shown.contains("\\ud")
            || shown.contains("\\uD")
            || shown.contains("0e125")
            || shown.contains("2e5");
        assert!(try_read(&bytes).is_ok() == is_json || is_beyond_serde, "{shown}");
    }
}

#[test]
fn equal_numbers_and_times_have_equal_words_however_they_were_read() {
    use embee_heap::{Heap, HeapValue, Limits};
    let mut rng = fastrand::Rng::with_seed(1);
    let mut texts = Vec::new();
    for _ in 0..400 {
        let (digits, places) = (rng.i64(..) >> rng.u8(..63), rng.usize(1..36));
        let padded = format!("{:01$}", digits.unsigned_abs(), places + 1);
        let (whole, part) = padded.split_at(padded.len() - places);
        let sign = if digits < 0 { "-" } else { "" };
        let time = format!("2026-03-01T09:00:{:02}Z", rng.u8(..60));
        texts.push((format!("{sign}{whole}.{part}"), format!("{digits}e-{places}"), time));
    }
    let row =
        |(plain, exponent, time): &(String, String, String)| format!(r#"[{plain},{exponent},"{time}"]"#);
    let rows = format!("[{}]", texts.iter().map(row).collect::<Vec<_>>().join(","));
    for text in [
        format!(r#"{{"rows": {rows}}}"#),
        format!(r#"{{"embee": 1, "objects": [{{"id": 1, "type": "T", "fields": {{"rows": {rows}}}}}]}}"#),
    ] {
        let heap = Heap::from_bytes("t", text.as_bytes(), &Limits::default()).unwrap();
        for (&row, (plain, _, time)) in heap.items(heap.field(0, "rows")).iter().zip(&texts) {
            let &[a, b, at] = heap.items(row) else { panic!("a row has three items") };
            assert_eq!(a, b, "{plain}");
            if let HeapValue::Fraction(text) = heap.value(a) {
                assert_eq!(text, plain.trim_end_matches('0'));
            }
            assert_eq!((at.as_string(), heap.value(at)), (heap.strings().find(time), HeapValue::Str(time)));
            assert_eq!(heap.to_builder().string(time), at);
        }
    }
}
