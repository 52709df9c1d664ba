//! Files that a real JVM and a real Node write.

use std::process::Command;

use embee_heap::{Heap, ObjectIndex};

use crate::{damage, read, repository, seeds, show, try_read};

const GUAVA: &str = "/usr/share/java/guava.jar";

/// What a program of `fixtures/heap` writes, unless its runtime is absent.
fn written_by(runtime: &str, program: &str, option: &str) -> Option<Vec<u8>> {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("heap");
    let mut command = Command::new(runtime);
    let output = command
        .env("CLASSPATH", GUAVA)
        .arg(repository("fixtures/heap").join(program))
        .arg(&file)
        .arg(option)
        .output();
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
            ("anonymousView", "Unknown"),
            ("lagging", "[-5 1 2]"),
            ("bits", "set[1 65]"),
            ("price", "0.10000000000000000001"),
            ("coin", "value 5 or Enum(\"NICKEL\")"),
            ("month", "value 3 or Enum(\"MARCH\")"),
            ("instant", r#"instant "2026-03-01T11:00:00.5Z" or java.time.Instant"#),
            ("duration", "number -1.5 or java.time.Duration"),
            ("day", r#"instant "2026-03-01" or text "2026-03-01" or java.time.LocalDate"#),
            ("never", "instant Unknown or text Unknown or java.time.LocalDate"),
            (
                "local",
                r#"instant "2026-03-01T12:00:00" or text "2026-03-01T12:00" or java.time.LocalDateTime"#,
            ),
            (
                "zoned",
                r#"instant "2026-03-01T11:00:00.5Z" or text "2026-03-01T12:00:00.500+01:00[Europe/Paris]" or java.time.ZonedDateTime"#,
            ),
            ("date", r#"instant "1969-12-31T23:59:59.999Z" or number -1 or java.util.Date"#),
            ("stamp", r#"instant "1969-12-31T23:59:58.000000007Z" or java.sql.Timestamp"#),
            ("modified", r#"instant "1970-01-01T00:00:01.5Z" or java.nio.file.attribute.FileTime"#),
            ("period", r#"text "P1Y3D" or java.time.Period"#),
            ("path", r#"text "/a/b" or sun.nio.fs.UnixPath"#),
        ],
    );
    assert!(heap.type_of(only(&heap, "Holder$Sku")).is_equal_by_value());
    let derived = only(&heap, "Holder$Derived");
    assert_fields(&heap, derived, &[("level", "2"), ("Base.level", "1")]);
    assert_eq!(heap.type_of(derived).supers(), ["Holder$Base"]);
    assert!(show(&heap, heap.root("locals").unwrap()).contains(r#"map[1 "one" 2 "two" 3 "three"]"#));
    assert_eq!(heap.types()[heap.find_type("java.util.TreeMap").unwrap()].objects().len(), 3);
    assert_survives_damage(&bytes);
}

#[test]
fn a_jvm_heap_dump_has_the_items_of_guavas_collections() {
    if !std::path::Path::new(GUAVA).exists() {
        assert!(std::env::var_os("CI").is_none(), "Guava is not installed");
        return eprintln!("skipped: Guava is not installed");
    }
    let Some(bytes) = written_by("java", "GuavaHolder.java", "") else { return };
    let heap = read(&bytes);
    let each = |value: &str, count| format!("[{}]", vec![value; count].join(" "));
    assert_fields(
        &heap,
        only(&heap, "GuavaHolder"),
        &[
            ("lists", &each("[1 1 2]", 6)),
            ("sets", &each("set[1 2]", 3)),
            ("maps", &each("map[1 2 3 4]", 5)),
            ("singles", "[[1] set[1] map[1 2] 7 Null [] set[] map[]]"),
            ("multimaps", "[map[1 [2 3]] map[1 [2 3]] map[1 set[2 3]] map[1 set[2 3]]]"),
            ("table", "map[1 map[2 3]]"),
            ("views", &each("Unknown", 5)),
        ],
    );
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
            ("latin", "\"café\""),
            ("when", "Unknown"),
            ("boxed", "Unknown"),
            ("own", "Event"),
            ("nodes", "BuiltInEvent"),
        ],
    );
    let follow = |object, name| heap.field(object, name).as_object().unwrap();
    assert_fields(
        &heap,
        follow(holder, "dictionary"),
        &[("word", "\"w\""), ("number", "Unknown"), ("gone", "Absent")],
    );
    assert!(["Unknown", "\"🌳\""].contains(&&*show(&heap, heap.field(holder, "tree"))));
    assert_fields(&heap, follow(holder, "heir"), &[("rank", "Unknown")]);
    let event = heap.type_of(only(&heap, "Event"));
    assert!(event.computes("total") && event.computes("limit") && !event.computes("constructor"));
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
    let when = show(&heap, heap.field(only(&heap, "Holder"), "when"));
    // Newer versions of V8 keep the time where a snapshot does not show it.
    assert!([r#"instant "2001-09-09T01:46:40Z" or 1000000000000"#, "Unknown"].contains(&&*when), "{when}");
}
