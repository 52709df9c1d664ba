//! Writes records from their copies, exactly as `writer.py` writes the objects.

use std::ops::Range;
use std::rc::Rc;

use super::edits::SequenceEdit;
use super::record::{Referent, ShadowRecord};
use super::table::RecordTable;
use crate::class::{Collection, ItemSource};
use crate::cpython::{PyResult, Strong};
use crate::scalars::{self, write_natural};

/// Writes a comma, unless this is the start of a list or an object.
pub fn separate(out: &mut Vec<u8>) {
    if !matches!(out.last(), None | Some(b'[' | b'{')) {
        out.push(b',');
    }
}

impl RecordTable {
    pub fn write_referent(&self, referent: &Referent, out: &mut Vec<u8>) {
        let record = match referent {
            Referent::Scalar(scalar) => return scalars::write(scalar, out),
            Referent::Record(_, index) => &self[*index],
            Referent::Other(_) => unreachable!("the agent writes a record that has such a referent"),
            Referent::Lost => unreachable!("a record with a lost referent is read before it is written"),
        };
        if let (0, Some(given)) = (record.number, &record.given) {
            return out.extend_from_slice(&given.text);
        }
        out.extend_from_slice(br#"{"ref":"#);
        write_natural(record.number, out);
        out.push(b'}');
    }

    pub fn referent_text(&self, referent: &Referent) -> Rc<[u8]> {
        let mut text = Vec::new();
        self.write_referent(referent, &mut text);
        text.into()
    }

    /// The record must be that of an object, as in the next two.
    pub fn text(&self, record: &ShadowRecord) -> PyResult<Strong> {
        let mut text = Vec::with_capacity(record.size);
        self.write_whole(record, &mut text);
        Strong::text(&text)
    }

    pub fn write_whole(&self, record: &ShadowRecord, out: &mut Vec<u8>) {
        if let Some(given) = &record.given {
            return out.extend_from_slice(&given.text);
        }
        self.write_head(record, out);
        let (before, after) = match (record.copy.collection, &self.recipe(record).items) {
            (Some(Collection::Dict), _) => (r#","value":{"map":["#, "]}}"),
            (Some(Collection::Set(_)), _) => (r#","value":{"set":["#, "]}}"),
            (Some(Collection::List | Collection::Sequence(_)), _) => (r#","value":["#, "]}"),
            (None, ItemSource::Unknown) => (r#","value":{"unknown":true}"#, "}"),
            (None, _) => ("", "}"),
        };
        out.extend_from_slice(before.as_bytes());
        if let Some(collection) = record.copy.collection {
            self.write_items(record, 0..record.copy.items.len() / collection.width(), out);
        }
        out.extend_from_slice(after.as_bytes());
    }

    /// A set needs its sorted items for this.
    pub fn write_edited(&self, record: &ShadowRecord, edits: &[SequenceEdit], out: &mut Vec<u8>) {
        self.write_head(record, out);
        out.extend_from_slice(br#","edits":["#);
        for edit in edits {
            separate(out);
            out.push(b'[');
            for number in [edit.old.start, edit.old.len()] {
                write_natural(number as u64, out);
                out.push(b',');
            }
            out.push(b'[');
            self.write_items(record, edit.new.clone(), out);
            out.extend_from_slice(b"]]");
        }
        out.extend_from_slice(b"]}");
    }

    fn write_head(&self, record: &ShadowRecord, out: &mut Vec<u8>) {
        let (class, fields) = (self.recipe(record), &record.copy.fields);
        out.extend_from_slice(br#"{"id":"#);
        write_natural(record.number, out);
        out.extend_from_slice(br#","type":"#);
        out.extend_from_slice(&class.name);
        if !class.has_fields {
            return;
        }
        out.extend_from_slice(br#","fields":{"#);
        let (named, slots) = fields.split_at(fields.len() - class.slots.len());
        for pair in named.chunks(2) {
            separate(out);
            self.write_referent(&pair[0], out);
            out.push(b':');
            self.write_referent(&pair[1], out);
        }
        for (slot, value) in class.slots.iter().zip(slots) {
            separate(out);
            out.extend_from_slice(&slot.name);
            out.push(b':');
            self.write_referent(value, out);
        }
        out.push(b'}');
    }

    fn write_items(&self, record: &ShadowRecord, range: Range<usize>, out: &mut Vec<u8>) {
        let items = &record.copy.items;
        match (record.copy.collection, &record.sorted) {
            (_, Some(set)) => write_texts(&set.sorted[range], out),
            (Some(Collection::Set(_)), None) => {
                let mut texts: Vec<_> = items.iter().map(|item| self.referent_text(item)).collect();
                texts.sort_unstable();
                write_texts(&texts[range], out);
            }
            (Some(Collection::Dict), None) => {
                for entry in items[2 * range.start..2 * range.end].chunks(2) {
                    separate(out);
                    out.push(b'[');
                    self.write_list(entry, out);
                    out.push(b']');
                }
            }
            _ => self.write_list(&items[range], out),
        }
    }

    pub fn write_list(&self, items: &[Referent], out: &mut Vec<u8>) {
        for item in items {
            separate(out);
            self.write_referent(item, out);
        }
    }
}

fn write_texts(texts: &[Rc<[u8]>], out: &mut Vec<u8>) {
    for text in texts {
        separate(out);
        out.extend_from_slice(text);
    }
}
