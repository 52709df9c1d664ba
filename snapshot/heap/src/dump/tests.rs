//! Random dumps, with serde_json as the oracle, under every way of cutting up the work.

use std::io::Write;

use fastrand::Rng;
use serde_json::{Value as Json, json};

use super::{Tuning, read};
use crate::data::Data;
use crate::{JsonStyle, Limits};

fn seeds(count: u64) -> std::ops::Range<u64> {
    0..count * std::env::var("EMBEE_TEST_SCALE").map_or(1, |scale| scale.parse().unwrap())
}

const TEXTS: [&str; 10] = [
    "",
    "a",
    "2026-03-01T09:00:00Z",
    "2026-03-01T09:00:01Z",
    "naïve 木🌳",
    "\"\\/\n\u{1}",
    "0123456789abcdef",
    "}{",
    "ref",
    r#",{"id":1,"type":"A"},"#,
];

fn id(object: usize) -> Json {
    match object % 11 {
        7 => json!(format!("{object}")),
        8 => json!(-(object as i64)),
        9 => json!(u64::MAX - object as u64),
        _ => json!(object),
    }
}

fn value(rng: &mut Rng, objects: usize, depth: u32) -> Json {
    let items = |rng: &mut Rng, len| (0..len).map(|_| value(rng, objects, depth + 1)).collect::<Vec<_>>();
    let (text, len) = (TEXTS[rng.usize(..TEXTS.len())], rng.usize(..4));
    match rng.u8(..if depth < 3 { 20 } else { 13 }) {
        0 => Json::Null,
        1 => json!(rng.bool()),
        2 | 3 => json!(rng.i64(..) >> rng.u8(1..64)),
        4 => json!(f64::from(rng.i16(..)) + 0.25),
        5 => json!(text),
        6 => json!({"enum": text}),
        7 => json!({"int": format!("{}", rng.u128(1 << 64..))}),
        8 => json!({"ref": id(rng.usize(..objects)), "into": text}),
        9 => [
            json!({"cut": true}),
            json!({"unknown": true}),
            json!({"invalid": text}),
            json!({"float": "nan"}),
        ][len]
            .clone(),
        10..=12 => json!({"ref": id(rng.usize(..objects))}),
        13 => json!(items(rng, len)),
        14 => json!({"set": items(rng, len)}),
        15 => json!({"tuple": items(rng, len)}),
        16 => json!({"instant": text, "plain": items(rng, 1)[0]}),
        17 => json!({"number": 0.5, "plain": items(rng, 1)[0]}),
        18 => json!({"enum": text, "value": len}),
        _ => json!({"map": (0..len).map(|_| items(rng, 2)).collect::<Vec<_>>()}),
    }
}

fn dump(rng: &mut Rng) -> Json {
    let count = rng.usize(1..40);
    let object = |object| {
        let ty = ["A", "B", "Bé"][rng.usize(..3)];
        let mut json = json!({"id": id(object), "type": ty, "fields": {"id": value(rng, count, 0)}});
        for name in ["next", "next2", "rare"] {
            if rng.u8(..10) < if name == "rare" { 1 } else { 9 } {
                json["fields"][name] = value(rng, count, 0);
            }
        }
        match rng.u8(..10) {
            0 => json["value"] = json!([value(rng, count, 1)]),
            // A thread that starts in here has guessed wrong.
            1 => {
                json["decoy"] =
                    json!([{"id": 1, "type": "A"}, {"id": 900, "type": "Z"}, {"id": 2, "type": "A"}])
            }
            _ => {}
        }
        json
    };
    let objects: Vec<_> = (0..count).map(object).collect();
    json!({"embee": 1, "seq": rng.u32(..), "at": "A.b", "roots": {"this": value(rng, count, 0)}, "objects": objects,
           "after": [{"id": 901, "type": "Z"}, {"id": 902, "type": "Z"}]})
}

/// With probability `disorder`, shuffles keys and adds white space.
fn spell(json: &Json, rng: &mut Rng, disorder: f32) -> String {
    let mut space = || if rng.f32() < disorder { [" ", "\n", "\r\n\t "][rng.usize(..3)] } else { "" };
    let (before, within, after) = (space(), space(), space());
    let text = match json {
        Json::Array(items) => {
            format!(
                "[{}{within}]",
                items.iter().map(|item| spell(item, rng, disorder)).collect::<Vec<_>>().join(",")
            )
        }
        Json::Object(members) => {
            let member = |(key, value)| format!("{}{within}:{}", json!(key), spell(value, rng, disorder));
            let mut members: Vec<_> = members.iter().map(member).collect();
            if rng.f32() < disorder {
                rng.shuffle(&mut members);
            }
            format!("{{{within}{}}}", members.join(","))
        }
        scalar => scalar.to_string(),
    };
    format!("{before}{text}{after}")
}

type Outcome = Result<String, (Option<u64>, String)>;

fn outcome(data: Data<'_>, tuning: Tuning) -> Outcome {
    let heap = read(data, &Limits::default(), tuning).map_err(|fault| (fault.offset, fault.message))?;
    Ok(heap.to_json(JsonStyle::OneLine))
}

/// Reads the bytes in one piece, and again in small blocks on several threads.
fn read_both_ways(bytes: &[u8], rng: &mut Rng) -> Outcome {
    let whole = outcome(Data::Memory(bytes), Tuning::default());
    let mut file = tempfile::tempfile().unwrap();
    file.write_all(bytes).unwrap();
    let tuning = Tuning { block: rng.usize(1..300), least_part: 8, threads: Some(rng.u64(1..6)) };
    let in_parts = outcome(Data::File { file: &file, start: 0, len: bytes.len() as u64 }, tuning);
    assert_eq!(in_parts, whole, "{}", String::from_utf8_lossy(bytes));
    whole
}

fn with_sorted_objects(mut dump: Json) -> Json {
    dump["objects"].as_array_mut().unwrap().sort_by_key(|object| object["id"].to_string());
    dump
}

#[test]
fn every_spelling_of_a_dump_reads_as_that_dump() {
    for seed in seeds(300) {
        let rng = &mut Rng::with_seed(seed);
        let dump = dump(rng);
        let text = spell(&dump, rng, [0.0, 0.01, 0.5][seed as usize % 3]);
        let written = read_both_ways(text.as_bytes(), rng).unwrap();
        let written = serde_json::from_str(&written).unwrap();
        assert_eq!(with_sorted_objects(written), with_sorted_objects(dump), "seed {seed}");
    }
}

#[test]
fn a_damaged_dump_is_refused_or_reads_as_serde_reads_it() {
    const BYTES: &[u8] = b"{}[]\",:\\ \n019-.eEu\x00\xff";
    let mut accepted = 0;
    for seed in seeds(1500) {
        let rng = &mut Rng::with_seed(seed);
        let mut bytes = spell(&dump(rng), rng, 0.002).into_bytes();
        let (at, byte) = (rng.usize(..bytes.len()), BYTES[rng.usize(..BYTES.len())]);
        match rng.u8(..7) {
            0 => bytes.truncate(at),
            1 | 2 => bytes.insert(at, byte),
            3 | 4 => drop(bytes.remove(at)),
            _ => bytes[at] = byte,
        }
        let Ok(written) = read_both_ways(&bytes, rng) else { continue };
        accepted += 1;
        let text = String::from_utf8(bytes).unwrap();
        serde_json::from_str::<serde::de::IgnoredAny>(&text).unwrap();
        let Ok(expected) = serde_json::from_str::<Json>(&text) else { continue };
        let written: Json = serde_json::from_str(&written).unwrap();
        assert_eq!(summary(&written), summary(&expected), "seed {seed}");
    }
    assert!(accepted > 50, "only {accepted} changes left a dump");
}

/// What survives the writer's own spelling of numbers: each object's type and field names.
fn summary(dump: &Json) -> Vec<String> {
    let line = |object: &Json| {
        let fields: Vec<_> =
            object["fields"].as_object().into_iter().flat_map(|fields| fields.keys()).collect();
        let sorted = std::collections::BTreeSet::from_iter(fields);
        format!("{} {sorted:?}", object["type"])
    };
    let mut lines: Vec<_> = dump["objects"].as_array().unwrap().iter().map(line).collect();
    lines.sort();
    lines
}
