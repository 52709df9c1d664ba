//! Reads an object that is new or has changed, and writes its record into the line.
//!
//! An object is copied in one step, before any Python code runs. A write by another thread after that shows as a
//! change at the next update.

use std::mem;
use std::rc::Rc;

use super::edits::{self, SequenceEdit};
use super::record::{GivenText, RecordIndex, Referent, ScanPlace, ShadowKey};
use super::sorted::SortedItems;
use super::text::separate;
use super::{Shadow, UpdateHalt};
use crate::class::{Authorship, Collection, ItemSource, all_attributes};
use crate::cpython::{PyAddress, Strong};
use crate::encoder::AgentText;

/// From these sizes on it pays to send only the items that have changed.
const SOME_ITEMS: usize = 4;
const SOME_SORTED_ITEMS: usize = 48;

/// How a new copy differs from the one before.
pub(super) struct CopyChange {
    has_other_fields: bool,
    /// In items, and not in their keys and values. `None` if the items are of another kind of collection.
    edits: Option<Vec<SequenceEdit>>,
    old_items: usize,
}

impl Shadow {
    /// Does nothing unless the record's object is waiting.
    pub(super) fn rewrite(&mut self, index: RecordIndex) -> Result<(), UpdateHalt> {
        let record = &mut self.table[index];
        let Some(object) = record.waiting.take() else { return Ok(()) };
        (record.read_at, record.is_suspect) = (self.stamp, false);
        let (key, class) = (record.key, record.class);
        let recipe = Rc::clone(&self.table.classes[class as usize].recipe);
        if let ShadowKey::Statics(_) = key {
            let text = self.table.encoder.fallback()?.describe.call(&[&recipe.shape])?;
            return self.replace_text(index, AgentText::read(&text)?).map(drop);
        }
        if object.class_address() != recipe.class.address() {
            return Err(UpdateHalt::Stale);
        }
        if let ShadowKey::Value(_) = key {
            self.read_copy(index, &object)?;
            return self.confirm_value(index, &object);
        }
        self.describe(class)?;
        match self.read_copy(index, &object)? {
            Some(change) => self.write_copied(index, change),
            None => self.write_by_agent(index, &object)?,
        }
        self.note_holding(index);
        let as_value = (!recipe.is_referred_to).then(|| self.table.find(ShadowKey::Value(object.address())));
        match as_value.flatten() {
            Some(as_value) if self.table[as_value].read_at != self.stamp => {
                self.confirm_value(as_value, &object)
            }
            _ => Ok(()),
        }
    }

    /// A value's text is part of other records, so it must stay as it is.
    fn confirm_value(&mut self, index: RecordIndex, value: &Strong) -> Result<(), UpdateHalt> {
        let written = AgentText::read(&self.table.encoder.fallback()?.value.call(&[value])?)?;
        let record = &self.table[index];
        let is_same = record.given.as_ref().is_some_and(|given| {
            given.text == written.text && !given.referents.iter().any(|it| matches!(it, Referent::Lost))
        });
        self.has_used_agent = true;
        if is_same && (written.is_local || self.passing.is_some()) { Ok(()) } else { Err(UpdateHalt::Stale) }
    }

    /// Gives the change if the record is written from its copy.
    pub(super) fn read_copy(
        &mut self,
        index: RecordIndex,
        object: &Strong,
    ) -> Result<Option<CopyChange>, UpdateHalt> {
        let record = &self.table[index];
        let (class, is_object) = (&self.table.classes[record.class as usize], record.number != 0);
        let (recipe, is_native) = (&class.recipe, record.authorship == Authorship::Native && is_object);
        if record.authorship == Authorship::Always || recipe.is_constant() && !is_native {
            return Ok(None);
        }
        let attributes = recipe.attributes(object)?;
        let store = recipe.store(object, attributes.as_ref());
        if store.is_none() && matches!(recipe.items, ItemSource::Attribute(..)) {
            self.table[index].authorship = Authorship::Always;
            return Ok(None);
        }

        let mut fields = Vec::new();
        if let Some(dict) = &attributes {
            all_attributes(dict, |part| {
                fields.push(part.clone());
                true
            });
        }
        let attribute_count = fields.len();
        for ([name, _], value) in recipe.defaults.iter().zip(&class.defaults) {
            if attributes.as_ref().map(|dict| dict.with_entry(name, |_| ())).transpose()?.flatten().is_none()
            {
                fields.extend([name.clone(), value.clone()]);
            }
        }
        fields.extend(recipe.slots.iter().map(|slot| recipe.with_slot(object, slot, Strong::clone)));
        let dicts = [attributes.as_ref(), store.as_ref().and_then(|store| store.dict())];
        let versions = dicts.map(|dict| dict.map_or(0, |dict| self.table.version(dict)));

        let mut addresses = mem::take(&mut self.addresses);
        addresses.clear();
        if let Some(store) = &store {
            store.all_items(|item| {
                addresses.push(item.address());
                true
            })?;
        }
        let (old, collection) = (&record.copy, store.map(|store| store.collection));
        let (width, is_comparable) = (collection.map_or(1, Collection::width), old.collection == collection);
        let edits = item_edits(if is_comparable { &old.items } else { &[] }, &addresses, width);
        let added = edits.iter().flat_map(|edit| &addresses[edit.new.start * width..edit.new.end * width]);
        // SAFETY: The collection has these items, and no Python code has run since they were listed.
        let added: Vec<_> = added.map(|address| Strong::clone(&*unsafe { address.view() })).collect();
        self.addresses = addresses;

        let has_other_fields =
            old.fields.iter().map(Referent::address).ne(fields.iter().map(Strong::address));
        let old_items = old.items.len() / width;
        let mut referent =
            |value| if is_native { self.referent(value) } else { Ok(self.compared_referent(value)) };
        let fields =
            fields.iter().filter(|_| has_other_fields).map(&mut referent).collect::<Result<Vec<_>, _>>()?;
        let mut added = added.iter().map(referent).collect::<Result<Vec<_>, _>>()?;

        let record = &mut self.table[index];
        let (copy, place) = (&mut record.copy, record.place);
        let mut removed = if has_other_fields { mem::replace(&mut copy.fields, fields) } else { Vec::new() };
        if !is_comparable {
            removed.append(&mut copy.items);
            record.sorted = None;
        }
        for edit in edits.iter().rev() {
            let new = added.drain(added.len() - edit.new.len() * width..);
            removed.extend(copy.items.splice(edit.old.start * width..edit.old.end * width, new));
        }
        (copy.attributes, copy.collection, copy.versions) = (attribute_count, collection, versions);
        if let ScanPlace::Followed(at) = place {
            self.table.followed[at as usize].version = versions[1];
        }
        self.table.release_all(removed);
        Ok(is_native.then(|| CopyChange {
            has_other_fields,
            edits: is_comparable.then_some(edits),
            old_items,
        }))
    }

    fn write_copied(
        &mut self,
        index: RecordIndex,
        CopyChange { has_other_fields, edits, old_items }: CopyChange,
    ) {
        let is_new = self.table[index].size == 0;
        if !is_new && !has_other_fields && edits.as_ref().is_some_and(Vec::is_empty) {
            return;
        }
        let edits = match self.table[index].copy.collection {
            Some(Collection::Set(_)) => self.sort(index, edits),
            Some(_) => edits.filter(|_| old_items >= SOME_ITEMS),
            None => None,
        };
        let record = &self.table[index];
        let Some(edits) = edits.filter(|_| !(is_new || record.is_unsent && self.is_resending)) else {
            return self.write_whole(index);
        };
        separate(&mut self.objects);
        let start = self.objects.len();
        self.table.write_edited(record, &edits, &mut self.objects);
        let removed = edits.iter().map(|edit| edit.old.len()).sum::<usize>();
        let added = edits.iter().any(|edit| !edit.new.is_empty()).then(|| self.objects.len() - start);
        let size = record.size - record.size * removed / (old_items + 1) + added.unwrap_or(0) / 2;
        self.note_written(index, size);
    }

    /// Gives the edits of a set's sorted items, if it has had those.
    fn sort(&mut self, index: RecordIndex, edits: Option<Vec<SequenceEdit>>) -> Option<Vec<SequenceEdit>> {
        let mut sorted = self.table[index].sorted.take();
        let items = &self.table[index].copy.items;
        let text = |at: usize| self.table.referent_text(&items[at]);
        let edits = sorted.as_mut().zip(edits).map(|(sorted, edits)| sorted.apply(&edits, text));
        if sorted.is_none() && items.len() >= SOME_SORTED_ITEMS {
            sorted = Some(Box::new(SortedItems::new((0..items.len()).map(text).collect())));
        }
        self.table[index].sorted = sorted;
        edits
    }

    fn write_by_agent(&mut self, index: RecordIndex, object: &Strong) -> Result<(), UpdateHalt> {
        let record = &self.table[index];
        let arguments = [object, &Strong::int(record.number)?, &self.table.recipe(record).shape];
        let written = AgentText::read(&self.table.encoder.fallback()?.record.call(&arguments)?)?;
        if self.replace_text(index, written)? {
            self.write_whole(index);
        }
        // Another thread may undo a write that the text has caught, and the copy has not.
        let record = &self.table[index];
        if record.authorship == Authorship::OnChange {
            self.table[index].is_suspect = self.table.differs(record, object)?;
        }
        Ok(())
    }

    /// Says whether the text differs from the one before.
    fn replace_text(&mut self, index: RecordIndex, written: AgentText) -> Result<bool, UpdateHalt> {
        let new = Box::new(self.adopt_text(written, None)?);
        let record = &mut self.table[index];
        let is_other = record.given.as_ref().is_none_or(|old| old.text != new.text);
        if let Some(GivenText { referents, .. }) = record.given.replace(new).map(|old| *old) {
            self.table.release_all(referents);
        }
        Ok(is_other)
    }

    pub(super) fn write_whole(&mut self, index: RecordIndex) {
        separate(&mut self.objects);
        let start = self.objects.len();
        self.table.write_whole(&self.table[index], &mut self.objects);
        self.note_written(index, self.objects.len() - start);
    }

    fn note_written(&mut self, index: RecordIndex, size: usize) {
        let record = &mut self.table[index];
        self.sent_size = self.sent_size + size - record.size;
        (record.size, record.written_at) = (size, self.stamp);
        if !mem::replace(&mut record.is_unsent, true) {
            self.unsent.push(index);
        }
    }
}

fn item_edits(old: &[Referent], new: &[PyAddress], width: usize) -> Vec<SequenceEdit> {
    let is_same = |at: usize, to: usize| old[at].address() == new[to];
    match width {
        1 => edits::between(old.len(), new.len(), is_same),
        _ => edits::between(old.len() / 2, new.len() / 2, |at, to| {
            is_same(2 * at, 2 * to) && is_same(2 * at + 1, 2 * to + 1)
        }),
    }
}
