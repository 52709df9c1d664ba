//! The items of a dump's `objects`.
//!
//! An object is stored only when it and the comma after it have been read, so a scan that runs out of
//! bytes can be repeated.

use std::ops::Range;

use super::keys;
use super::shapes::{ObjectShape, ShapeTrie, Slot};
use super::values::ValueReader;
use crate::error::{ReadFault, Scanned};
use crate::json::Scanner;
use crate::word::tag;
use crate::{HeapBuilder, Limits, StringTable, Word};

/// Where a run of objects stopped.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum ObjectsEnd {
    /// After the `]` of the array.
    End,
    /// At the start of an object.
    Object,
}

pub(super) struct Objects {
    /// Its strings and containers are in `values` until the end.
    pub builder: HeapBuilder,
    pub values: ValueReader,
    shapes: ShapeTrie,
    words: Vec<Word>,
    unshaped: Unshaped,
}

/// The object that the general path is reading.
#[derive(Default)]
struct Unshaped {
    /// A field's slot is its index in `field_names` until the type is known.
    slots: Vec<Slot>,
    holes: Vec<Range<usize>>,
    field_names: StringTable,
    /// For each name, the last object that had it.
    last_seen: Vec<u64>,
    serial: u64,
}

impl Objects {
    pub fn new(limits: &Limits) -> Self {
        Self {
            builder: HeapBuilder::new(),
            values: ValueReader::new(limits),
            shapes: ShapeTrie::default(),
            words: Vec::new(),
            unshaped: Unshaped::default(),
        }
    }

    pub fn into_builder(mut self) -> HeapBuilder {
        self.builder.heap.store = self.values.store;
        self.builder
    }

    /// Reads up to the first object that starts at or after the offset `until`.
    pub fn read(&mut self, scanner: &mut Scanner<'_>, until: u64) -> Scanned<ObjectsEnd> {
        loop {
            if scanner.peek() == b'{' && scanner.offset() >= until {
                return Ok(ObjectsEnd::Object);
            }
            let (start, arena_len) = (scanner.at, self.values.store.arena.len());
            scanner.mark = start;
            match self.read_one(scanner) {
                Ok(true) => {}
                Ok(false) => return Ok(ObjectsEnd::End),
                Err(fault) => {
                    self.values.store.arena.truncate(arena_len);
                    return Err(fault);
                }
            }
        }
    }

    /// Says whether another object follows.
    #[inline]
    fn read_one(&mut self, scanner: &mut Scanner<'_>) -> Scanned<bool> {
        let (start, arena_len) = (scanner.at, self.values.store.arena.len());
        if let Some(shape) = self.shapes.read(scanner, &mut self.values, &mut self.words)? {
            let more = scanner.more(b']')?;
            store(&mut self.builder, shape, &self.words);
            return Ok(more);
        }
        scanner.at = start;
        self.values.store.arena.truncate(arena_len);
        self.read_unshaped(scanner)
    }

    #[inline(never)]
    fn read_unshaped(&mut self, scanner: &mut Scanner<'_>) -> Scanned<bool> {
        let start = scanner.at;
        let shape = self.read_members(scanner)?;
        let text = &scanner.bytes[start..scanner.at];
        let more = scanner.more(b']')?;
        store(&mut self.builder, &shape, &self.words);
        if more && shape.slots.last() != Some(&Slot::OtherKeys) {
            self.unshaped.holes.iter_mut().for_each(|hole| *hole = hole.start - start..hole.end - start);
            self.shapes.learn(text, &self.unshaped.holes, &shape);
        }
        self.unshaped.slots = shape.slots;
        Ok(more)
    }

    fn read_members(&mut self, scanner: &mut Scanner<'_>) -> Scanned<ObjectShape> {
        let offset = scanner.offset();
        self.words.clear();
        self.unshaped.slots.clear();
        self.unshaped.holes.clear();
        self.unshaped.serial += 1;
        let (mut type_name, mut other_keys, mut seen) = (None, Vec::new(), [false; 4]);
        scanner.members("an object", |scanner, key, key_offset| {
            let Some(known) = keys::OF_OBJECT.iter().position(|known| *known == key) else {
                keys::refuse_near_miss(&key, key_offset, &keys::OF_OBJECT)?;
                scanner.skip_value()?;
                other_keys.push(b',');
                other_keys.extend(&scanner.bytes[(key_offset - scanner.base) as usize..scanner.at]);
                return Ok(());
            };
            if std::mem::replace(&mut seen[known], true) {
                return Err(ReadFault::repeated_key(key_offset, &key));
            }
            match &*key {
                "id" => self.read_slot(scanner, Slot::Id),
                "type" => scanner.string("the type's name, as a string").map(|name| type_name = Some(name)),
                "fields" => self.read_fields(scanner),
                _ => self.read_slot(scanner, Slot::Contents),
            }
        })?;
        let Some(type_name) = type_name.filter(|_| seen[0]) else {
            return Err(ReadFault::at(
                offset,
                format!("this object has no `{}`", if seen[0] { "type" } else { "id" }),
            ));
        };
        if !other_keys.is_empty() {
            self.unshaped.slots.push(Slot::OtherKeys);
            self.words.push(self.values.store.text(tag::STR, &String::from_utf8_lossy(&other_keys)));
        }
        Ok(self.shape_of(&type_name))
    }

    fn read_fields(&mut self, scanner: &mut Scanner<'_>) -> Scanned<()> {
        scanner.members("an object of fields", |scanner, name, offset| {
            let Unshaped { field_names, last_seen, serial, .. } = &mut self.unshaped;
            let index = field_names.intern(&name) as usize;
            last_seen.resize(field_names.count() as usize, 0);
            if std::mem::replace(&mut last_seen[index], *serial) == *serial {
                return Err(ReadFault::repeated_key(offset, &name));
            }
            self.read_slot(scanner, Slot::Field(index))
        })
    }

    fn read_slot(&mut self, scanner: &mut Scanner<'_>, slot: Slot) -> Scanned<()> {
        let start = scanner.at;
        let word = if slot == Slot::Id { self.values.id(scanner) } else { self.values.read(scanner) }?;
        self.words.push(word);
        self.unshaped.slots.push(slot);
        self.unshaped.holes.push(start..scanner.at);
        Ok(())
    }

    fn shape_of(&mut self, type_name: &str) -> ObjectShape {
        let ty = self.builder.type_named(type_name);
        let mut slots = std::mem::take(&mut self.unshaped.slots);
        for slot in &mut slots {
            if let Slot::Field(index) = slot {
                *index =
                    self.builder.heap.types[ty].field_index(self.unshaped.field_names.get(*index as u32));
            }
        }
        ObjectShape { ty, slots }
    }
}

#[inline(always)]
fn store(builder: &mut HeapBuilder, shape: &ObjectShape, words: &[Word]) {
    let ty = &mut builder.heap.types[shape.ty];
    let row = ty.ids.len() as u32;
    for (at, &word) in words.iter().enumerate() {
        match shape.slots[at] {
            Slot::Field(index) => ty.fields[index].set(row, word),
            Slot::Id => ty.ids.push(word),
            Slot::Contents => ty.contents.set(row, word),
            Slot::OtherKeys => ty.other_keys.set(row, word),
        }
    }
}
