//! A few objects of a base as a heap of their own, which has the types and the members of the whole state.
//!
//! Whatever reads only those objects gives on the excerpt what it gives on the whole heap.

use super::records::ROOTS;
use super::text::{self, RecordKey};
use super::{Base, ItemChoice, RecordForm, Skeleton, Slot, When};
use crate::dump::ValueReader;
use crate::json::Scanner;
use crate::word::tag;
use crate::{Heap, Id, ObjectIndex, TypeIndex, Word, resolve};

/// An object that an excerpt is to have.
#[derive(Clone, Debug)]
pub struct Wanted {
    pub object: Slot,
    pub items: ItemChoice,
    /// A bit for each of its first 64 fields that is not wanted, and is null in the excerpt.
    pub blanks: u64,
}

pub struct Excerpt {
    pub heap: Heap,
    /// The objects that were asked for, in that order.
    pub objects: Vec<ObjectIndex>,
    /// By object. Those of the skeleton have none.
    pub slots: Vec<Option<Slot>>,
}

impl Base {
    /// The distinct objects `wanted`, each with its fields and the chosen items. [`super::WantedItems::Moved`] come as a
    /// map from their indices. Any other object that they refer to is there too, but hollow, like those of
    /// the skeleton. Only the types in `statics` have values in their static fields. `None` if the reader
    /// refuses something in them.
    pub fn excerpt(
        &self,
        skeleton: &Skeleton,
        when: When,
        wanted: &[Wanted],
        statics: &[TypeIndex],
    ) -> Option<Excerpt> {
        self.fill(skeleton, when, wanted, statics, false)
    }

    /// As [`Self::excerpt`] of the present state, with its roots, and with what its head says of them.
    pub fn excerpt_with_roots(&self, skeleton: &Skeleton, wanted: &[Wanted]) -> Option<Excerpt> {
        let mut excerpt = self.fill(skeleton, When::After, wanted, &[], true)?;
        excerpt.heap.metadata.event.clone_from(&self.metadata.event);
        excerpt.heap.metadata.params.clone_from(&self.metadata.params);
        Some(excerpt)
    }

    fn fill(
        &self,
        skeleton: &Skeleton,
        when: When,
        wanted: &[Wanted],
        statics: &[TypeIndex],
        with_roots: bool,
    ) -> Option<Excerpt> {
        let mut heap = skeleton.heap().clone();
        let mut values = ValueReader::new(&self.limits);
        values.store = std::mem::take(&mut heap.store);
        let mut slots: Vec<_> = wanted.iter().map(|wanted| wanted.object).collect();
        let mut known = foldhash::HashSet::with_capacity_and_hasher(4 * slots.len(), Default::default());
        known.extend(&slots);
        if with_roots {
            let roots = self.records.view(ROOTS, when);
            for (name, text) in self.records.layout(roots.layout).names.iter().zip(text::values(roots.fields))
            {
                self.records.each_reference(text, |next| slots.extend(known.insert(next).then_some(next)));
                let name = Scanner::new(name).string("a name").ok()?.into_owned();
                heap.roots.push((name, values.read(&mut Scanner::new(text)).ok()?));
            }
        }
        for &ty in statics {
            let texts = self.values(skeleton.record_of(ty)?, when);
            for ((_, word), text) in heap.types[ty].statics.iter_mut().zip(texts) {
                self.records.each_reference(text, |next| slots.extend(known.insert(next).then_some(next)));
                *word = values.read(&mut Scanner::new(text)).ok()?;
            }
        }
        let (mut rows, mut items_text) = (Vec::with_capacity(4 * slots.len()), Vec::new());
        while let Some(&slot) = slots.get(rows.len()) {
            let (chosen, mut blanks) =
                wanted.get(rows.len()).map_or((None, 0), |it| (Some(&it.items), it.blanks));
            let view = self.records.view(slot, when);
            let (ty, places) = skeleton.place_of(view.layout)?;
            let row = heap.types[*ty].ids.len() as u32;
            rows.push((*ty, row));
            let ty = &mut heap.types[*ty];
            ty.ids.push(match &self.records.get(slot).key {
                &RecordKey::Number(number) => values.store.id(Id::Int(number.into())),
                RecordKey::Other(text) => values.id(&mut Scanner::new(text)).ok()?,
            });
            let mut read = |text: &[u8]| {
                self.records.each_reference(text, |next| slots.extend(known.insert(next).then_some(next)));
                values.read(&mut Scanner::new(text)).ok()
            };
            let mut texts = text::values(view.fields);
            for &place in places {
                let text = if chosen.is_some() { texts.next()? } else { &[] };
                ty.fields[place]
                    .set(row, if chosen.is_some() && blanks & 1 == 0 { read(text)? } else { Word::NULL });
                blanks >>= 1;
            }
            let contents = match (self.records.layout(view.layout).form, chosen) {
                (RecordForm::Plain, _) => continue,
                (_, Some(chosen)) => {
                    items_text.clear();
                    self.write_items(slot, when, chosen, &mut items_text);
                    read(&items_text)?
                }
                (RecordForm::Set, None) => Word::new(tag::SET, 0),
                (RecordForm::Map, None) => Word::new(tag::MAP, 0),
                (_, None) => Word::new(tag::LIST, 0),
            };
            ty.contents.set(row, contents);
        }
        heap.store = values.store;
        let heap = resolve::resolve(heap).ok()?;
        let mut objects: Vec<_> = rows.into_iter().map(|(ty, row)| heap.types[ty].first + row).collect();
        let mut by_object = vec![None; heap.object_count() as usize];
        objects.iter().zip(slots).for_each(|(&object, slot)| by_object[object as usize] = Some(slot));
        objects.truncate(wanted.len());
        Some(Excerpt { heap, objects, slots: by_object })
    }
}
