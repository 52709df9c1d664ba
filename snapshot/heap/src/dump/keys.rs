//! Keys that the format does not define. They are ignored, so that a writer may add its own, unless
//! ignoring one would lose data: a misspelt key, or a field that is written beside `id`.

use crate::error::{ReadFault, Scanned};
use crate::json::Scanner;
use crate::{Heap, HeapType, HeapValue, ObjectIndex, Word};

pub(super) const OF_DUMP: [&str; 20] = [
    "embee",
    "objects",
    "detached",
    "roots",
    "types",
    "at",
    "event",
    "seq",
    "call",
    "params",
    "thread",
    "caller",
    "truncated",
    "hit",
    "break",
    "process",
    "sampled",
    "stale_ids",
    "redacted",
    "spared",
];
pub(super) const OF_TYPE: [&str; 7] =
    ["supers", "statics", "equality", "computed", "pointers", "movable", "inline"];
pub(super) const OF_OBJECT: [&str; 4] = ["id", "type", "fields", "value"];
/// The keys that go beside a value's form. A misspelt form leaves the value with none, which is an error.
pub(super) const OF_VALUE: [&str; 6] = ["into", "plain", "value", "instant", "number", "text"];

/// Fails if `key`, which is none of `defined`, is probably a mistake for one of them.
pub(super) fn refuse_near_miss(key: &str, offset: u64, defined: &[&str]) -> Scanned<()> {
    let letters = key.trim_matches([' ', '_', '-']).to_lowercase();
    let is_near = |name: &&&str| match name.len() {
        // One changed letter makes another word of a short key, such as `pid` of `id`.
        ..=3 => letters == **name,
        4..=7 => letters.len() <= name.len() + 1 && strsim::osa_distance(&letters, name) <= 1,
        _ => letters.len() <= name.len() + 2 && strsim::osa_distance(&letters, name) <= 2,
    };
    match defined.iter().find(is_near) {
        Some(name) => Err(ReadFault::at(offset, format!("a dump has no key `{key}` here: write `{name}`"))),
        None => Ok(()),
    }
}

/// The first object with a field beside its `id`, and what to tell the user.
pub(super) fn misplaced_field(heap: &Heap) -> Option<(ObjectIndex, String)> {
    heap.types.iter().find_map(|ty| {
        ty.other_keys.present().find_map(|(row, word)| {
            let HeapValue::Str(members) = heap.value(word) else { return None };
            let object = ty.first + row;
            let mut scanner = Scanner::new(members.as_bytes());
            while scanner.eat(b',') {
                let (key, value) = (scanner.key().ok()?, scanner.skip_value().ok()?);
                if is_field(heap, ty, object, &key) || holds_reference(value) {
                    let name = format!("{}#{}", ty.name, heap.id(object));
                    let message =
                        format!("{name} has `{key}` beside its `id`: write it inside `\"fields\": {{...}}`");
                    return Some((object, message));
                }
            }
            None
        })
    })
}

/// Whether other objects show that `key` is a field which this one lacks.
fn is_field(heap: &Heap, ty: &HeapType, object: ObjectIndex, key: &str) -> bool {
    if ty.field(key).is_some() {
        return heap.field(object, key) == Word::ABSENT;
    }
    let is_bare = heap.fields(object).next().is_none() && heap.contents(object) == Word::ABSENT;
    is_bare && heap.types.iter().any(|other| other.field(key).is_some())
}

fn holds_reference(json: &[u8]) -> bool {
    memchr::memmem::find_iter(json, b"\"ref\"").any(|at| {
        json[..at].trim_ascii_end().ends_with(b"{") && json[at + 5..].trim_ascii_start().starts_with(b":")
    })
}
