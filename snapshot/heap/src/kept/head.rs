//! The members of a dump that hold no values, and the metadata that they give.
//!
//! Invariant: the metadata is what the reader of dumps makes of the head. Most heads differ from the one before
//! only in a count and a few names, so those are set in place, and any other difference is left to the reader.

use std::ops::Range;

use super::text::{self, RecordKey};
use crate::data::Data;
use crate::error::Scanned;
use crate::json::Scanner;
use crate::{Event, Limits, Metadata, dump};

#[derive(Clone, Default)]
pub(super) struct DumpHead {
    /// An object without its closing brace.
    pub text: Vec<u8>,
    /// Where each key and its value stand.
    members: Vec<[Range<usize>; 2]>,
}

impl DumpHead {
    pub fn clear(&mut self) {
        self.text.clear();
        self.text.push(b'{');
        self.members.clear();
    }

    fn member(&self, place: usize) -> Option<[&[u8]; 2]> {
        let [key, value] = self.members.get(place)?;
        Some([&self.text[key.clone()], &self.text[value.clone()]])
    }

    /// Adds the member at whose value the scanner is.
    pub fn read_member(&mut self, key: &[u8], scanner: &mut Scanner<'_>, before: &Self) -> Scanned<()> {
        // A string or an array ends by itself, so one that is known to be well formed need not be scanned.
        let is_next = |value: &&[u8]| matches!(value[0], b'"' | b'[') && scanner.rest().starts_with(value);
        let value = match before.member(self.members.len()).map(|[_, value]| value).filter(is_next) {
            Some(value) => {
                scanner.at += value.len();
                value
            }
            None => text::value(scanner)?,
        };
        text::separate(&mut self.text);
        let start = self.text.len();
        self.text.extend_from_slice(key);
        self.text.push(b':');
        self.text.extend_from_slice(value);
        self.members.push([start..start + key.len(), start + key.len() + 1..self.text.len()]);
        Ok(())
    }

    /// `metadata` must be that of the head `before`, unless that is empty.
    pub fn update(&self, metadata: &mut Metadata, before: &Self, limits: &Limits) -> Scanned<()> {
        let mut follows = |place| {
            let ([key, value], [old_key, old_value]) = self.member(place).zip(before.member(place))?;
            (key == old_key && (value == old_value || set(metadata, key, value).is_some())).then_some(())
        };
        let count = self.members.len();
        if count == 0 || count != before.members.len() || !(0..count).all(|place| follows(place).is_some()) {
            let bare = [&self.text[..], br#","objects":[]}"#].concat();
            *metadata = dump::read(Data::Memory(&bare), limits, dump::Tuning::default())?.metadata;
        }
        Ok(())
    }
}

/// `None` unless both the key and the value are of the commonest kinds.
fn set(metadata: &mut Metadata, key: &[u8], value: &[u8]) -> Option<()> {
    let count = || if let RecordKey::Number(count) = RecordKey::of(value) { Some(count) } else { None };
    let name = || {
        let inner = value.strip_prefix(b"\"")?.strip_suffix(b"\"")?;
        str::from_utf8(inner).ok().filter(|name| !name.contains('\\'))
    };
    match key {
        b"\"seq\"" => metadata.seq = Some(count()?),
        b"\"hit\"" => metadata.hit = Some(count()?),
        b"\"call\"" => metadata.call = Some(count()?),
        b"\"at\"" => name()?.clone_into(metadata.at.get_or_insert_default()),
        b"\"break\"" => name()?.clone_into(metadata.breakpoint.get_or_insert_default()),
        b"\"thread\"" => name()?.clone_into(metadata.thread.get_or_insert_default()),
        b"\"caller\"" => name()?.clone_into(metadata.caller.get_or_insert_default()),
        b"\"test\"" => name()?.clone_into(metadata.test.get_or_insert_default()),
        b"\"event\"" => metadata.event = Some(Event::named(name()?)),
        b"\"params\"" => metadata.params = serde_json::from_slice(value).ok()?,
        _ => return None,
    }
    Some(())
}
