//! Files that a real JVM and a real Node write.

use std::process::Command;

use embee_heap::{Heap, ObjectIndex};

use crate::{damage, read, repository, seeds, show, try_read};

/// What a program of `fixtures/heap` writes, unless its runtime is absent.
fn written_by(runtime: &str, program: &str, option: &str) -> Option<Vec<u8>> {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("heap");
    let output =
        Command::new(runtime).arg(repository("fixtures/heap").join(program)).arg(&file).arg(option).output();
    let Ok(output) = output else {
        assert!(std::env::var_os("CI").is_none(), "{runtime} is not installed");
        eprintln!("skipped: {runtime} is not installed");
        return None;
    };
    assert!(output.status.success(), "{output:?}");
    Some(std::fs::read(file).unwrap())
}

fn only(heap: &Heap, ty: &str) -> ObjectIndex {
    let objects = heap.types()[heap.find_type(ty).unwrap()].objects();
    assert_eq!(objects.len(), 1, "{ty}");
    objects.start
}

fn assert_fields(heap: &Heap, object: ObjectIndex, expected: &[(&str, &str)]) {
    for (name, value) in expected {
        assert_eq!(show(heap, heap.field(object, name)), *value, "{name}");
    }
}

/// Each takes a whole read, so few are tried by default.
fn assert_survives_damage(bytes: &[u8]) {
    for seed in seeds(4) {
        let mut rng = fastrand::Rng::with_seed(seed);
        let damaged = (0..20).fold(bytes.to_vec(), |mut damaged, _| {
            damaged[rng.usize(..bytes.len())] = bytes[rng.usize(..bytes.len())];
            damaged
        });
        for damaged in [damaged, damage(bytes, &mut rng)] {
            assert!(try_read(damaged).err().is_none_or(|error| error.starts_with("in:")));
        }
    }
    assert!(try_read(&bytes[..bytes.len() - 9]).is_err());
}

#[test]
fn a_jvm_heap_dump_holds_the_programs_part() {
    let Some(bytes) = written_by("java", "Holder.java", "") else { return };
    let heap = read(&bytes);
    let each = |value: &str, count| format!("[{}]", vec![value; count].join(" "));
    assert_fields(
        &heap,
        only(&heap, "Holder"),
        &[
            ("latin", "\"café\""),
            ("wide", "\"木🌳\""),
            ("letter", "\"x\""),
            ("negative", "-3"),
            ("least", "-9223372036854775808"),
            ("tenth", "0.1"),
            ("boxed", "2"),
            ("big", "-1000000000000000000000000000000"),
            (
                "values",
                r#"[5 Null Bool(true) Holder$Derived "ab" 12 "00000000-0000-0001-ffff-ffffffffffff"]"#,
            ),
            ("color", "Enum(\"GREEN\")"),
            ("grid", "[[1 2] []]"),
            ("lists", &each("[1 2 3]", 11)),
            ("sets", &each("set[\"a\"]", 6)),
            ("maps", &each("map[\"k\" 1]", 8)),
            ("colors", "set[Enum(\"GREEN\")]"),
            ("names", "map[Enum(\"RED\") Null]"),
            ("view", "Unknown"),
        ],
    );
    let derived = only(&heap, "Holder$Derived");
    assert_fields(&heap, derived, &[("level", "2"), ("Base.level", "1")]);
    assert_eq!(heap.type_of(derived).supers(), ["Holder$Base"]);
    assert!(show(&heap, heap.root("locals").unwrap()).contains(r#"map[1 "one" 2 "two" 3 "three"]"#));
    assert_eq!(heap.types()[heap.find_type("java.util.TreeMap").unwrap()].objects().len(), 3);
    assert_survives_damage(&bytes);
}

#[test]
fn what_a_v8_snapshot_omits_is_unknown() {
    let Some(bytes) = written_by("node", "holder.mjs", "") else { return };
    let heap = read(&bytes);
    let holder = only(&heap, "Holder");
    assert_fields(
        &heap,
        holder,
        &[
            ("head", "FirstLink"),
            ("count", "Unknown"),
            ("half", "Unknown"),
            ("open", "Bool(true)"),
            ("closed", "Bool(false)"),
            ("missing", "Null"),
            ("blank", "\"\""),
            ("joined", "\"a string that is long enough to be joined\""),
            ("long", "Unknown"),
            ("empty", "[]"),
            ("numbers", "Unknown"),
            ("mixed", "[\"a\" Unknown \"c\" Unknown]"),
            ("pushed", "[\"p\"]"),
            ("map", "map[\"k\" \"v\" \"n\" Unknown]"),
            ("set", "set[\"a\" \"b\"]"),
            ("counts", "Unknown"),
            ("bytes", "Unknown"),
        ],
    );
    let follow = |object, name| heap.field(object, name).as_object().unwrap();
    assert_fields(
        &heap,
        follow(holder, "dictionary"),
        &[("word", "\"w\""), ("number", "Unknown"), ("gone", "Absent")],
    );
    let first = only(&heap, "FirstLink");
    assert_eq!(heap.type_of(first).supers(), ["Link"]);
    assert_fields(&heap, first, &[("#secret", "\"hidden\"")]);
    assert_fields(&heap, follow(first, "next"), &[("#secret", "Unknown")]);
    assert_survives_damage(&bytes);
}

#[test]
fn a_v8_snapshot_may_record_its_numbers() {
    let Some(bytes) = written_by("node", "holder.mjs", "numbers") else { return };
    let heap = read(bytes);
    assert_fields(
        &heap,
        only(&heap, "Holder"),
        &[("count", "3"), ("half", "1.5"), ("mixed", "[\"a\" 2 \"c\" 4]")],
    );
}
