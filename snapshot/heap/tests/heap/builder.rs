use embee_heap::{BuildError, Heap, HeapBuilder, Id, JsonStyle, Word};

use crate::{read, show};

fn chain() -> Heap {
    read(
        r#"{"embee":1,"roots":{"this":{"ref":3}},"objects":[
        {"id":1,"type":"N","fields":{"next":[{"ref":2}]}},
        {"id":2,"type":"N","fields":{"next":null}},
        {"id":3,"type":"L","fields":{"first":{"ref":1}},"note":7}]}"#,
    )
}

#[test]
fn an_edited_heap_keeps_everything_else() {
    let heap = chain();
    let mut builder = heap.to_builder();
    let ty = builder.type_named("N");
    let added = builder.add_object(ty, Id::Text("new"));
    builder.set_field(added, "next", Word::object(2));
    builder.set_field(builder.original(0), "next", builder.reference_to(added));
    builder.remove_object(builder.original(1));
    let expected = r#"{"embee":1,"roots":{"this":{"ref":3}},"objects":[
{"id":1,"type":"N","fields":{"next":{"ref":"new"}}},
{"id":"new","type":"N","fields":{"next":{"ref":3}}},
{"id":3,"type":"L","fields":{"first":{"ref":1}},"note":7}
]}
"#;
    assert_eq!(builder.finish().unwrap().to_json(JsonStyle::ObjectPerLine), expected);
}

#[test]
fn an_object_that_is_still_held_cannot_be_removed() {
    let mut builder = chain().to_builder();
    builder.remove_object(builder.original(1));
    let expected = BuildError::DanglingReference { id: "2".into(), holder: "`next` of N#1".into() };
    assert_eq!(builder.finish().unwrap_err(), expected);
}

#[test]
fn equal_numbers_have_equal_words() {
    let mut builder = HeapBuilder::new();
    assert_eq!(builder.float(-0.0), builder.integer(0));
    assert_eq!(builder.float(1e30), builder.integer(10_i128.pow(30)));
    assert_eq!(builder.big_integer(&7.into()), builder.integer(7));
    assert_eq!(builder.float(f64::NAN), builder.float(-f64::NAN));
    assert_eq!(Some(builder.float(1e-7)), builder.decimal("0.00000010"));
    assert_eq!(builder.float32(0.1), builder.float(0.1));
    assert_eq!(builder.decimal("1,5"), None);
    assert_ne!(builder.float(0.5), builder.float(0.25));
}

#[test]
fn columns_agree_with_a_plain_table_however_they_are_filled() {
    for seed in crate::seeds(100) {
        let mut rng = fastrand::Rng::with_seed(seed);
        let mut builder = HeapBuilder::new();
        let ty = builder.type_named("T");
        let objects: Vec<_> =
            (0..rng.i128(1..300)).map(|id| builder.add_object(ty, Id::Int(id << 40))).collect();
        let mut expected = vec![Word::ABSENT; objects.len()];
        for step in 0..rng.usize(1..200) {
            let row = if seed % 2 == 0 { rng.usize(..objects.len()) } else { step * 3 % objects.len() };
            expected[row] = if rng.u8(..8) == 0 { Word::ABSENT } else { builder.integer(rng.i32(..)) };
            builder.set_field(objects[row], "f", expected[row]);
        }
        let heap = builder.finish().unwrap();
        assert_eq!(heap.types()[ty].field("f").unwrap().words(), expected, "seed {seed}");
        let last = objects.len() - 1;
        assert_eq!(heap.find(Id::Int((last as i128) << 40)), Some(last as u32));
        assert_eq!(show(&heap, heap.field(last as u32, "f")), show(&heap, expected[last]));
    }
}
