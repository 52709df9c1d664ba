//! Finds where an object is held, without a pass over the containers that hold it.
//!
//! Each object remembers the index at which it was last seen, and the number of references from each holder
//! is known. So a search starts at that index and ends once it has them all. If the object has moved far,
//! one pass renews the indices of all the container's items.

use super::text::{self, RecordKey};
use super::{Base, RecordForm, Slot};
use crate::dump::ValueReader;
use crate::json::Scanner;
use crate::{Id, Word, WordKind};

/// A search looks so many items to either side.
const NEAR: usize = 64;

impl Base {
    /// The records of the present state that refer to the object. One may come more than once.
    pub fn holders(&self, object: Slot) -> impl Iterator<Item = Slot> {
        self.reach.iter().flat_map(move |reach| reach.holders(object).iter())
    }

    /// How often a record of the present state refers to the object.
    pub fn references(&self, holder: Slot, object: Slot) -> usize {
        self.reach.as_ref().map_or(0, |reach| reach.holders(object).count(holder))
    }

    /// The present indices of the items that refer to one of the `objects`. Both ascend.
    pub fn places_of(&self, container: Slot, objects: &[Slot]) -> Vec<usize> {
        debug_assert!(objects.is_sorted());
        let (record, mut places) = (self.records.get(container), Vec::new());
        let count = |text: &[u8], key: &RecordKey| {
            let mut count = 0;
            text::each_id(text, |other| count += usize::from(other == *key));
            count
        };
        if record.items.len() <= objects.len() {
            return self.search_all(container, objects);
        }
        for &object in objects {
            let (held, references) = (self.records.get(object), self.references(container, object));
            let mut missing = if references == 0 { 0 } else { references - count(&record.fields, &held.key) };
            let start = held.last_seen.get().min(record.items.len() - 1);
            let sides = (1..=NEAR).flat_map(|distance| [start.wrapping_sub(distance), start + distance]);
            let mut near = std::iter::once(start).chain(sides).filter(|&index| index < record.items.len());
            while missing > 0 {
                let Some(index) = near.next() else { return self.search_all(container, objects) };
                let found = count(&record.items[index], &held.key);
                if found > 0 {
                    held.last_seen.set(index);
                    places.push(index);
                    missing -= found;
                }
            }
        }
        places.sort_unstable();
        places.dedup();
        places
    }

    fn search_all(&self, container: Slot, objects: &[Slot]) -> Vec<usize> {
        let mut places = Vec::new();
        for (index, item) in self.records.get(container).items.iter().enumerate() {
            self.records.each_reference(item, |object| {
                self.records.get(object).last_seen.set(index);
                if objects.binary_search(&object).is_ok() && places.last() != Some(&index) {
                    places.push(index);
                }
            });
        }
        places
    }

    /// For each list, tuple or map that the holder is or has in a field, those of the ascending `objects`
    /// that are its own items, keys or values, in their order. `None` if the reader refuses something.
    pub fn lists_among(&self, holder: Slot, objects: &[Slot]) -> Option<Vec<Vec<Slot>>> {
        let (record, mut values) = (self.records.get(holder), ValueReader::new(&self.limits));
        let mut members = |text: &[u8], is_item: bool| -> Option<Vec<Slot>> {
            let word = values.read(&mut Scanner::new(text)).ok()?;
            let words = match word.kind() {
                _ if is_item => &[word][..],
                WordKind::List | WordKind::Tuple | WordKind::Map => values.store.items(word),
                _ => &[],
            };
            let found = |word: &Word| word.is_id().then(|| self.find(values.store.id_of(*word))).flatten();
            Some(words.iter().filter_map(found).filter(|slot| objects.binary_search(slot).is_ok()).collect())
        };
        let inline = text::values(&record.fields).filter(|text| text.contains(&b'['));
        let mut lists: Vec<_> = inline.map(|text| members(text, false)).collect::<Option<_>>()?;
        let form = self.records.layout(record.layout).form;
        if matches!(form, RecordForm::List | RecordForm::Map | RecordForm::Opaque) {
            let mut own = Vec::new();
            for index in self.places_of(holder, objects) {
                own.extend(members(&record.items[index], form == RecordForm::List)?);
            }
            lists.push(own);
        }
        Some(lists)
    }

    /// `None` also for an id that was written with needless escapes.
    pub fn find(&self, id: Id<'_>) -> Option<Slot> {
        self.records.find(&match id {
            Id::Int(number @ 0..1_000_000_000_000_000_000) => RecordKey::Number(number as u64),
            id => RecordKey::of(crate::resolve::spell(id).as_bytes()),
        })
    }
}
