//! Tests of the crate's public interface.

mod builder;
mod dumps;
mod inputs;
mod itf;
mod joins;
mod kept;
mod plain;
mod published;
mod runtimes;

use std::path::PathBuf;

use embee_heap::{Heap, HeapValue, Limits, Reading, Word};

fn repository(path: &str) -> PathBuf {
    PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("../..").join(path)
}

fn seeds(count: u64) -> std::ops::Range<u64> {
    0..count * std::env::var("EMBEE_TEST_SCALE").map_or(1, |scale| scale.parse().unwrap())
}

fn try_read(bytes: impl AsRef<[u8]>) -> Result<Heap, String> {
    Heap::from_bytes("in", bytes.as_ref(), &Limits::default()).map_err(|error| error.to_string())
}

fn read(bytes: impl AsRef<[u8]>) -> Heap {
    try_read(bytes).unwrap()
}

/// A value in short. A container object is shown as its contents, and any other as its type.
fn show(heap: &Heap, word: Word) -> String {
    let reading = |reading| match reading {
        Reading::Instant(word) => format!("instant {} or ", show(heap, word)),
        Reading::Number(word) => format!("number {} or ", show(heap, word)),
        Reading::Text(word) => format!("text {} or ", show(heap, word)),
        Reading::EnumValue(word) => format!("value {} or ", show(heap, word)),
    };
    heap.readings(word).map(reading).collect::<String>() + &show_plain(heap, word)
}

fn show_plain(heap: &Heap, word: Word) -> String {
    let items = || heap.items(word).iter().map(|&item| show(heap, item)).collect::<Vec<_>>().join(" ");
    match heap.value(word) {
        HeapValue::Ref(object) if heap.contents(object) != Word::ABSENT => show(heap, heap.contents(object)),
        HeapValue::Ref(object) => heap.type_of(object).name().to_owned(),
        HeapValue::Int(number) => number.to_string(),
        HeapValue::BigInt(number) => number.to_string(),
        HeapValue::Fraction(text) => text.into_owned(),
        HeapValue::Str(text) => format!("{text:?}"),
        HeapValue::List(_) => format!("[{}]", items()),
        HeapValue::Set(_) => format!("set[{}]", items()),
        HeapValue::Map(_) => format!("map[{}]", items()),
        HeapValue::Tuple(_) => format!("({})", items()),
        other => format!("{other:?}"),
    }
}

/// One byte changed, added or removed, or the end cut off.
fn damage(bytes: &[u8], rng: &mut fastrand::Rng) -> Vec<u8> {
    let (mut bytes, at) = (bytes.to_vec(), rng.usize(..bytes.len()));
    let byte = if rng.bool() { rng.u8(..) } else { bytes[rng.usize(..bytes.len())] };
    match rng.u8(..8) {
        0 => bytes.truncate(at),
        1 => bytes.insert(at, byte),
        2 => drop(bytes.remove(at)),
        _ => bytes[at] = byte,
    }
    bytes
}
