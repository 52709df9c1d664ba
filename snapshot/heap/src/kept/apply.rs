//! Reads a change or a whole dump into a base.

use super::calls::Calls;
use super::head::DumpHead;
use super::records::{LayoutDraft, ROOTS, Records};
use super::text::{self, RecordKey};
use super::{Base, ChangeError, RecordForm, Slot, WantedItems, When};
use crate::dump::ValueReader;
use crate::error::{ReadFault, Scanned};
use crate::json::Scanner;

/// One line on its way into the records.
struct LineReader<'r, 'a> {
    records: &'r mut Records,
    head: &'r mut DumpHead,
    earlier_head: &'r DumpHead,
    /// The objects and the types that the line has.
    present: Vec<Slot>,
    draft: LayoutDraft<'a>,
    fields: &'r mut Vec<u8>,
    items: Vec<&'a [u8]>,
    /// The position and the count of each edit, and how many of `items` it has.
    edits: Vec<(usize, usize, usize)>,
    misfit: Option<RecordKey>,
}

impl Base {
    /// `change` is without its mark: see [`super::DumpRole::strip`].
    pub fn apply(&mut self, change: &[u8]) -> Result<(), ChangeError> {
        self.read(change)?;
        self.has_strays = false;
        self.conclude()?;
        self.note_exit()
    }

    /// Takes a whole dump for a change, which it mostly is: an agent sends one to shed its garbage.
    pub fn replace(&mut self, dump: &[u8]) -> Result<(), ChangeError> {
        let present = self.read(dump)?;
        let mut is_present = vec![false; self.records.slot_count()];
        present.iter().for_each(|&slot| is_present[slot as usize] = true);
        let is_absent = |slot: &Slot| !is_present[*slot as usize];
        for ty in self.records.types.clone().into_iter().filter(is_absent) {
            let name = self.records.layout(self.records.get(ty).layout).ty.clone();
            let layout = self.records.unlisted(&name);
            self.records.update(ty, layout, &[], &[]);
        }
        let absent = (0..is_present.len() as Slot).filter(is_absent);
        self.records.dropped = absent.filter(|&slot| self.records.is_object(slot)).collect();
        self.calls = Calls::default();
        self.conclude()?;
        if let Some(reach) = &self.reach {
            if let Some(&slot) = self.records.dropped.iter().find(|&&slot| reach.has(slot)) {
                return Err(ChangeError::UnknownId(self.records.get(slot).key.spelled()));
            }
            self.has_strays = present.iter().any(|&slot| !reach.has(slot));
        }
        Ok(())
    }

    fn read(&mut self, line: &[u8]) -> Result<Vec<Slot>, ChangeError> {
        self.journal_last_change();
        self.records.settle();
        self.heads.swap(0, 1);
        let [earlier_head, head] = &mut self.heads;
        head.clear();
        let (present, draft, items, edits) = Default::default();
        let (records, fields) = (&mut self.records, &mut self.field_buffer);
        let mut reading =
            LineReader { records, head, earlier_head, present, draft, fields, items, edits, misfit: None };
        let mut scanner = Scanner::new(line);
        reading.line(&mut scanner).and_then(|()| scanner.expect_end()).map_err(unreadable)?;
        let LineReader { present, misfit, .. } = reading;
        if let Some(key) = misfit {
            return Err(ChangeError::BadEdits(key.spelled()));
        }
        head.update(&mut self.metadata, earlier_head, &self.limits).map_err(unreadable)?;
        Ok(present)
    }

    fn conclude(&mut self) -> Result<(), ChangeError> {
        if self.metadata.truncated {
            return Err(ChangeError::Truncated);
        }
        self.inspect()?;
        if let Some(reach) = &mut self.reach {
            reach.update(&self.records);
        }
        self.note_entry();
        Ok(())
    }

    /// Looks at each value that the last line brought, as the reader of a whole dump would.
    fn inspect(&mut self) -> Result<(), ChangeError> {
        let (records, mut unknown, mut is_odd) = (&self.records, None, false);
        let mut values = ValueReader::new(&self.limits);
        let mut inspect = |text: &[u8], is_entry: bool| {
            let mut scanner = Scanner::new(text);
            let is_simple = if is_entry { text::is_simple_entry(text) } else { text::are_simple(text) };
            while !is_simple && scanner.peek() != 0 && !is_odd {
                let word = values.read(&mut scanner);
                is_odd = !word.is_ok_and(|word| !is_entry || values.store.items(word).len() == 2);
            }
            is_odd |= !is_simple && text::has_map(text);
            values.store.arena.clear();
            text::each_id(text, |key| {
                if records.find(&key).is_none() {
                    unknown = Some(key);
                }
            });
        };
        for undo in &records.undos {
            let record = records.get(undo.slot);
            let form = records.layout(record.layout).form;
            let is_map = form == RecordForm::Map;
            self.has_unread_items |= form == RecordForm::Opaque && !record.items[0].contains(&b'[');
            inspect(&record.fields, false);
            records.each_item(undo.slot, When::After, WantedItems::Edited, |_, item| inspect(item, is_map));
        }
        self.has_odd_value |= is_odd;
        unknown.map_or(Ok(()), |key| Err(ChangeError::UnknownId(key.spelled())))
    }
}

#[expect(clippy::boxed_local, reason = "faults are boxed, and this is for `map_err`")]
fn unreadable(fault: Box<ReadFault>) -> ChangeError {
    ChangeError::Unreadable(fault.message)
}

impl<'a> LineReader<'_, 'a> {
    fn line(&mut self, scanner: &mut Scanner<'a>) -> Scanned<()> {
        let mut has_roots = false;
        text::members(scanner, |scanner, key| match key {
            b"\"objects\"" | b"\"detached\"" => text::items(scanner, |scanner| self.object(scanner)),
            b"\"types\"" => text::members(scanner, |scanner, name| self.entry(scanner, name)),
            b"\"roots\"" if std::mem::replace(&mut has_roots, true) => {
                Err(scanner.fault("`roots` comes twice"))
            }
            b"\"roots\"" => self.roots(scanner),
            _ => self.head.read_member(key, scanner, self.earlier_head),
        })?;
        if has_roots { Ok(()) } else { self.roots(&mut Scanner::new(b"{}")) }
    }

    fn roots(&mut self, scanner: &mut Scanner<'a>) -> Scanned<()> {
        self.start(RecordForm::Roots, b"");
        self.named_values(scanner)?;
        self.store(ROOTS, &[]);
        Ok(())
    }

    fn start(&mut self, form: RecordForm, ty: &'a [u8]) {
        (self.draft.form, self.draft.ty) = (form, ty);
        self.draft.names.clear();
        self.draft.supers.clear();
        self.draft.rest.clear();
        self.fields.clear();
        self.items.clear();
        self.edits.clear();
    }

    fn store(&mut self, slot: Slot, edits: &[(usize, usize, &[&[u8]])]) {
        let layout = self.records.intern(&self.draft);
        self.records.update(slot, layout, self.fields, edits);
    }

    fn named_values(&mut self, scanner: &mut Scanner<'a>) -> Scanned<()> {
        text::members(scanner, |scanner, name| {
            if !self.draft.names.is_empty() {
                self.fields.push(text::SEPARATOR);
            }
            self.draft.names.push(name);
            text::value(scanner).map(|value| self.fields.extend_from_slice(value))
        })
    }

    fn entry(&mut self, scanner: &mut Scanner<'a>, name: &'a [u8]) -> Scanned<()> {
        self.start(RecordForm::Type { is_listed: true, is_always: false }, name);
        text::members(scanner, |scanner, key| {
            if key == b"\"statics\"" {
                return self.named_values(scanner);
            }
            let value = text::value(scanner)?;
            if key == b"\"always\"" {
                self.draft.form = RecordForm::Type { is_listed: true, is_always: value == b"true" };
                return Ok(());
            }
            if key == b"\"supers\"" {
                let supers = &mut self.draft.supers;
                text::items(&mut Scanner::new(value), |names| {
                    text::value(names).map(|name| supers.push(name))
                })?;
            }
            text::separate(&mut self.draft.rest);
            self.draft.rest.extend([key, b":", value].concat());
            Ok(())
        })?;
        let slot = self.records.type_named(name);
        self.once(slot, scanner)?;
        self.store(slot, &[]);
        Ok(())
    }

    /// A second record would hide what the first replaced.
    fn once(&mut self, slot: Slot, scanner: &Scanner<'_>) -> Scanned<()> {
        self.present.push(slot);
        match self.records.has_changed(slot) {
            true => Err(scanner.fault(format!("{} has two records", self.records.get(slot).key.spelled()))),
            false => Ok(()),
        }
    }

    fn object(&mut self, scanner: &mut Scanner<'a>) -> Scanned<()> {
        self.start(RecordForm::Plain, b"");
        let (mut id, mut has_edits) = (None, false);
        text::members(scanner, |scanner, key| match key {
            b"\"id\"" => text::value(scanner).map(|text| id = Some(RecordKey::of(text))),
            b"\"type\"" => text::value(scanner).map(|name| self.draft.ty = name),
            b"\"fields\"" => self.named_values(scanner),
            b"\"value\"" => self.value(scanner),
            b"\"edits\"" => {
                has_edits = true;
                text::items(scanner, |scanner| self.edit(scanner))
            }
            _ => Err(scanner.fault(format!("an object has the key {}", String::from_utf8_lossy(key)))),
        })?;
        let id = id.filter(|_| self.draft.ty.starts_with(b"\""));
        let slot =
            self.records.find_or_add(id.ok_or_else(|| scanner.fault("an object lacks `id` or `type`"))?);
        self.once(slot, scanner)?;
        let items = std::mem::take(&mut self.items);
        let edits =
            if has_edits { self.given_edits(slot, &items) } else { Some(self.found_edits(slot, &items)) };
        match edits {
            Some(edits) => self.store(slot, &edits),
            None => self.misfit = Some(self.records.get(slot).key.clone()),
        }
        self.items = items;
        Ok(())
    }

    fn value(&mut self, scanner: &mut Scanner<'a>) -> Scanned<()> {
        let start = scanner.at;
        let tag = if scanner.eat(b'{') { Some(scanner.key()?) } else { None };
        self.draft.form = match tag.as_deref() {
            None => RecordForm::List,
            Some("set") => RecordForm::Set,
            Some("map") => RecordForm::Map,
            Some(_) => RecordForm::Opaque,
        };
        if self.draft.form != RecordForm::Opaque && scanner.peek() == b'[' {
            text::items(scanner, |scanner| text::value(scanner).map(|item| self.items.push(item)))?;
            if tag.is_none() || scanner.eat(b'}') {
                return Ok(());
            }
        }
        scanner.at = start;
        self.draft.form = RecordForm::Opaque;
        self.items.clear();
        let whole = scanner.skip_value()?;
        if whole == br#"{"unknown":true}"# {
            self.draft.rest.extend_from_slice(whole);
        }
        self.items.push(whole);
        Ok(())
    }

    fn edit(&mut self, scanner: &mut Scanner<'a>) -> Scanned<()> {
        const WHAT: &str = "an edit, which is `[at, count, items]`";
        let mut number_after = |byte| {
            scanner.expect(byte, WHAT)?;
            scanner.peek();
            scanner.natural().map(|number| number as usize).ok_or_else(|| scanner.expected(WHAT))
        };
        let (at, count, before) = (number_after(b'[')?, number_after(b',')?, self.items.len());
        scanner.expect(b',', WHAT)?;
        text::items(scanner, |scanner| text::value(scanner).map(|item| self.items.push(item)))?;
        self.edits.push((at, count, self.items.len() - before));
        scanner.expect(b']', WHAT)
    }

    /// `None` unless they fit the items that the object has.
    fn given_edits<'i>(&mut self, slot: Slot, mut items: &'i [&'a [u8]]) -> Option<Vec<ItemSplice<'i, 'a>>> {
        let record = self.records.get(slot);
        let (form, mut end) = (self.records.layout(record.layout).form, 0);
        if self.draft.form != RecordForm::Plain
            || !matches!(form, RecordForm::List | RecordForm::Set | RecordForm::Map)
        {
            return None;
        }
        self.draft.form = form;
        let edit = |&(at, count, inserted): &(usize, usize, usize)| {
            let fits = end <= at && at + count <= record.items.len();
            end = at + count;
            fits.then_some((at, count, items.split_off(..inserted)?))
        };
        self.edits.iter().map(edit).collect()
    }

    /// The edits that lead to these items: one for each run that differs if their number is the same, and
    /// else one for all that lies between the first difference and the last.
    fn found_edits<'i>(&self, slot: Slot, new: &'i [&'a [u8]]) -> Vec<ItemSplice<'i, 'a>> {
        let record = self.records.get(slot);
        let old = &record.items;
        if self.records.layout(record.layout).form != self.draft.form && old.len() + new.len() > 0 {
            return vec![(0, old.len(), new)];
        }
        let mut at = old.iter().zip(new).take_while(is_same).count();
        if old.len() != new.len() {
            let kept = old[at..].iter().rev().zip(new[at..].iter().rev()).take_while(is_same).count();
            return vec![(at, old.len() - kept - at, &new[at..new.len() - kept])];
        }
        let mut edits = Vec::new();
        while at < old.len() {
            let count = old[at..].iter().zip(&new[at..]).take_while(|pair| !is_same(pair)).count();
            edits.push((at, count, &new[at..at + count]));
            at += count;
            at += old[at..].iter().zip(&new[at..]).take_while(is_same).count();
        }
        edits
    }
}

fn is_same(pair: &(&impl AsRef<[u8]>, &&[u8])) -> bool {
    pair.0.as_ref() == *pair.1
}

type ItemSplice<'i, 'a> = (usize, usize, &'i [&'a [u8]]);
