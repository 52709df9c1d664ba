//! The whole dump that a base stands for.

use std::io::Write;

use super::records::{ROOTS, RecordLayout, Records};
use super::text::{self, RecordKey};
use super::{Base, ItemChoice, RecordForm, Slot, WantedItems, When};

/// A breadth-first walk, in the order in which agents walk.
struct RecordWalk<'a> {
    records: &'a Records,
    when: When,
    is_seen: Vec<bool>,
    queue: Vec<Slot>,
    done: usize,
}

impl<'a> RecordWalk<'a> {
    /// What `this` reaches comes first, then what the other roots and the listed types reach.
    fn of_state(records: &'a Records, when: When) -> Self {
        let is_seen = vec![false; records.slot_count()];
        let mut walk = Self { records, when, is_seen, queue: Vec::new(), done: 0 };
        let roots = records.view(ROOTS, when);
        let named = records.layout(roots.layout).names.iter().zip(text::values(roots.fields));
        for text in
            named.filter(|(name, _)| ***name == *b"\"this\"").map(|(_, text)| text).chain([roots.fields])
        {
            records.each_reference(text, |slot| walk.add(slot));
            walk.drain();
        }
        let is_always = |&ty: &Slot| records.is_always_listed(records.view(ty, when).layout);
        walk.extend(records.types.iter().copied().filter(is_always));
        walk
    }

    fn add(&mut self, slot: Slot) {
        if !std::mem::replace(&mut self.is_seen[slot as usize], true) {
            self.queue.push(slot);
        }
    }

    fn extend(&mut self, slots: impl Iterator<Item = Slot>) {
        slots.for_each(|slot| self.add(slot));
        self.drain();
    }

    fn drain(&mut self) {
        while let Some(&slot) = self.queue.get(self.done) {
            self.done += 1;
            self.records.each_edge(slot, self.when, WantedItems::All, |next| self.add(next));
        }
    }
}

impl Base {
    /// The objects and the types of the state.
    pub(super) fn reached(&self, when: When) -> Vec<Slot> {
        RecordWalk::of_state(&self.records, when).queue
    }

    /// One line of JSON. Only [`When::After`] has `detached`.
    pub fn dump(&self, when: When) -> Vec<u8> {
        self.write(when, &if when == When::After { self.reached_at_entry() } else { Vec::new() })
    }

    /// As [`Self::dump`], without `detached`.
    pub(super) fn dump_of_reached(&self, when: When) -> Vec<u8> {
        self.write(when, &[])
    }

    /// Whatever is `held` or reached from there, but is not in the state, is listed as detached.
    fn write(&self, when: When, held: &[Slot]) -> Vec<u8> {
        let records = &self.records;
        let mut walk = RecordWalk::of_state(records, when);
        if !held.is_empty() {
            // Statics are reachable whether or not an instance of their type still is.
            let mut all = RecordWalk::of_state(records, when);
            all.extend(held.iter().copied());
            walk.extend(all.queue.into_iter().filter(|&slot| !records.is_object(slot)));
        }
        let reachable = walk.queue.len();
        walk.extend(held.iter().copied());

        let mut out = self.heads[when as usize].text.clone();
        out.extend_from_slice(br#","roots":"#);
        let roots = records.view(ROOTS, when);
        write_fields(records.layout(roots.layout), text::values(roots.fields), &mut out);
        out.extend_from_slice(br#","types":{"#);
        for view in walk.queue.iter().map(|&slot| records.view(slot, when)) {
            write_entry(records.layout(view.layout), text::values(view.fields), &mut out);
        }
        out.push(b'}');
        let (objects, detached) = walk.queue.split_at(reachable);
        for (key, slots) in [("objects", objects), ("detached", detached)] {
            if key == "objects" || !slots.is_empty() {
                out.extend_from_slice(format!(",\"{key}\":[").as_bytes());
                let objects = slots.iter().filter(|&&slot| records.is_object(slot));
                objects.for_each(|&slot| self.write_object(slot, when, &mut out));
                out.push(b']');
            }
        }
        out.extend_from_slice(b"}\n");
        out
    }

    fn write_object(&self, slot: Slot, when: When, out: &mut Vec<u8>) {
        let view = self.records.view(slot, when);
        let layout = self.records.layout(view.layout);
        write_start(&self.records.get(slot).key, layout, text::values(view.fields), out);
        if layout.form != RecordForm::Plain {
            out.extend_from_slice(br#","value":"#);
            self.write_items(slot, when, &WantedItems::All.into(), out);
        }
        out.push(b'}');
    }

    /// [`WantedItems::Moved`] are written as a map from their indices.
    pub(super) fn write_items(&self, slot: Slot, when: When, choice: &ItemChoice, out: &mut Vec<u8>) {
        let has_indices = choice.items == WantedItems::Moved;
        let form = if has_indices { RecordForm::Map } else { self.form(slot, when) };
        let [opening, closing] = form.brackets();
        out.extend_from_slice(opening);
        let choice = if form == RecordForm::Opaque { &WantedItems::All.into() } else { choice };
        self.records.each_chosen(slot, when, choice, |item| {
            text::separate(out);
            if has_indices {
                let _ = write!(out, "[{},", item.index);
            }
            out.extend_from_slice(item.text);
            out.extend(has_indices.then_some(b']'));
        });
        out.extend_from_slice(closing);
    }
}

impl RecordForm {
    /// What stands around the items of a container.
    pub(super) fn brackets(self) -> [&'static [u8]; 2] {
        match self {
            Self::List => [b"[", b"]"],
            Self::Set => [b"{\"set\":[", b"]}"],
            Self::Map => [b"{\"map\":[", b"]}"],
            _ => [b"", b""],
        }
    }
}

/// An object up to its `value`.
pub(super) fn write_start<'a>(
    key: &RecordKey,
    layout: &RecordLayout,
    values: impl Iterator<Item = &'a [u8]>,
    out: &mut Vec<u8>,
) {
    text::separate(out);
    out.extend_from_slice(br#"{"id":"#);
    match key {
        RecordKey::Number(number) => drop(write!(out, "{number}")),
        RecordKey::Other(text) => out.extend_from_slice(text),
    }
    out.extend_from_slice(br#","type":"#);
    out.extend_from_slice(&layout.ty);
    if !layout.names.is_empty() || layout.form == RecordForm::Plain {
        out.extend_from_slice(br#","fields":"#);
        write_fields(layout, values, out);
    }
}

/// Writes nothing unless the layout is that of a type with an entry.
pub(super) fn write_entry<'a>(
    layout: &RecordLayout,
    statics: impl Iterator<Item = &'a [u8]>,
    out: &mut Vec<u8>,
) {
    let RecordForm::Type { is_listed: true, .. } = layout.form else { return };
    text::separate(out);
    out.extend([&layout.ty[..], b":{", &layout.rest].concat());
    if !layout.names.is_empty() {
        text::separate(out);
        out.extend_from_slice(br#""statics":"#);
        write_fields(layout, statics, out);
    }
    out.push(b'}');
}

fn write_fields<'a>(layout: &RecordLayout, values: impl Iterator<Item = &'a [u8]>, out: &mut Vec<u8>) {
    out.push(b'{');
    for (name, value) in layout.names.iter().zip(values) {
        text::separate(out);
        out.extend_from_slice(name);
        out.push(b':');
        out.extend_from_slice(value);
    }
    out.push(b'}');
}
