//! Makes a heap, or a changed copy of one.
//!
//! Until [`HeapBuilder::finish`], a reference is the id that it names, so objects come in any order.

use std::sync::Arc;

use num_bigint::BigInt;

use crate::json::Scanner;
use crate::resolve::{self, BuildError};
use crate::word::tag;
use crate::{
    Column, Computed, Equality, Heap, HeapType, HeapValue, Id, Limits, Metadata, ObjectIndex, Reading,
    TypeIndex, Word,
};

/// An object of a [`HeapBuilder`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ObjectHandle {
    pub(crate) ty: TypeIndex,
    pub(crate) row: u32,
}

/// A word belongs to the builder that made it, or to the heap that the builder started from.
#[derive(Clone, Debug, Default)]
pub struct HeapBuilder {
    pub(crate) heap: Heap,
    /// The objects of the heap that this builder started from.
    originals: Vec<ObjectHandle>,
    removed: Vec<ObjectHandle>,
    detached: Vec<ObjectHandle>,
}

impl Heap {
    /// A copy to change, without the detached objects. This heap's words keep their meaning in it.
    pub fn to_builder(&self) -> HeapBuilder {
        let handles = |(ty, of): (TypeIndex, &HeapType)| {
            (0..of.ids.len() as u32).map(move |row| ObjectHandle { ty, row })
        };
        let originals = self.types.iter().enumerate().flat_map(handles).collect();
        let mut heap = self.clone();
        heap.by_id.take();
        (heap.with_detached, heap.detached) = (None, Vec::new());
        HeapBuilder { heap, originals, ..HeapBuilder::default() }
    }
}

impl HeapBuilder {
    pub fn new() -> Self {
        Self::default()
    }

    pub fn metadata_mut(&mut self) -> &mut Metadata {
        &mut self.heap.metadata
    }

    /// Finds or adds a type. It has the same index in the finished heap.
    pub fn type_named(&mut self, name: &str) -> TypeIndex {
        let index = self.heap.type_names.intern(name) as usize;
        if index == self.heap.types.len() {
            let ids = Vec::with_capacity(if index < 8 { 64 } else { 0 });
            self.heap.types.push(HeapType { name: name.to_owned(), ids, ..HeapType::default() });
        }
        index
    }

    pub fn set_supers(&mut self, ty: TypeIndex, supers: Vec<String>) {
        self.heap.types[ty].supers = supers;
    }

    pub fn set_equality(&mut self, ty: TypeIndex, equality: Equality) {
        self.heap.types[ty].equality = equality;
    }

    pub fn set_movable(&mut self, ty: TypeIndex) {
        self.heap.types[ty].is_movable = true;
    }

    pub fn set_inline(&mut self, ty: TypeIndex) {
        self.heap.types[ty].is_inline = true;
    }

    pub fn set_computed(&mut self, ty: TypeIndex, computed: Computed) {
        self.heap.types[ty].computed = computed;
    }

    pub fn set_static(&mut self, ty: TypeIndex, name: &str, value: Word) {
        set_named(&mut self.heap.types[ty].statics, name, value);
    }

    pub fn set_root(&mut self, name: &str, value: Word) {
        set_named(&mut self.heap.roots, name, value);
    }

    pub fn add_object(&mut self, ty: TypeIndex, id: Id<'_>) -> ObjectHandle {
        let id = self.reference(id);
        self.add_row(ty, id)
    }

    /// An object of the heap that this builder started from.
    pub fn original(&self, object: ObjectIndex) -> ObjectHandle {
        self.originals[object as usize]
    }

    /// Nothing may refer to it when the heap is finished.
    pub fn remove_object(&mut self, object: ObjectHandle) {
        self.removed.push(object);
    }

    /// Leaves the object to [`Heap::with_detached`]. Only other detached objects may refer to it.
    pub fn detach(&mut self, object: ObjectHandle) {
        self.detached.push(object);
    }

    /// Replaces any earlier value. [`Word::ABSENT`] takes the field away.
    pub fn set_field(&mut self, object: ObjectHandle, name: &str, value: Word) {
        let ty = &mut self.heap.types[object.ty];
        let field = ty.field_index(name);
        ty.fields[field].set(object.row, value);
    }

    /// Makes the object a container: `value` is a list, set or map, or unknown if it cannot be read.
    pub fn set_contents(&mut self, object: ObjectHandle, value: Word) {
        self.heap.types[object.ty].contents.set(object.row, value);
    }

    /// The object may be added later.
    pub fn reference(&mut self, id: Id<'_>) -> Word {
        self.heap.store.id(id)
    }

    pub fn reference_to(&self, object: ObjectHandle) -> Word {
        self.heap.types[object.ty].ids[object.row as usize]
    }

    pub fn invalid(&mut self, address: &str) -> Word {
        self.heap.store.text(tag::INVALID, address)
    }

    pub fn integer(&mut self, number: impl Into<i128>) -> Word {
        self.heap.store.integer(number.into())
    }

    /// The integer that a word of this builder holds, if it is one of at most 128 bits.
    pub fn as_integer(&self, word: Word) -> Option<i128> {
        match self.heap.value(word) {
            HeapValue::Int(number) => Some(number.into()),
            HeapValue::BigInt(number) => number.try_into().ok(),
            _ => None,
        }
    }

    /// The text of a word of this builder that is a string.
    pub fn as_text(&self, word: Word) -> Option<&str> {
        word.as_string().map(|index| self.heap.strings().get(index))
    }

    pub fn big_integer(&mut self, number: &BigInt) -> Word {
        self.heap.store.number(&number.to_string())
    }

    /// A number in JSON's syntax, exactly. `None` for other text, or past the default limit of digits.
    pub fn decimal(&mut self, text: &str) -> Option<Word> {
        let mut scanner = Scanner::new(text.as_bytes());
        scanner.number(&mut self.heap.store, &Limits::default()).ok().filter(|_| scanner.rest().is_empty())
    }

    /// The shortest decimal that reads back as this float.
    pub fn float(&mut self, number: f64) -> Word {
        match number {
            _ if !number.is_finite() => self.heap.store.non_finite(number),
            _ if number.fract() == 0.0 && number.abs() < 1e15 => self.integer(number as i64),
            _ => self.heap.store.number(&number.to_string()),
        }
    }

    /// As [`Self::float`], so `0.1_f32` is 0.1 and not the 0.10000000149 that it widens to.
    pub fn float32(&mut self, number: f32) -> Word {
        self.decimal(&number.to_string()).unwrap_or_else(|| self.float(number.into()))
    }

    /// A value with two readings.
    pub fn dual(&mut self, reading: Reading, plain: Word) -> Word {
        self.heap.store.dual(reading, plain)
    }

    pub fn string(&mut self, text: &str) -> Word {
        self.heap.store.text(tag::STR, text)
    }

    pub fn enum_constant(&mut self, name: &str) -> Word {
        self.heap.store.text(tag::ENUM, name)
    }

    pub fn list(&mut self, items: &[Word]) -> Word {
        self.heap.store.container(tag::LIST, items)
    }

    pub fn set(&mut self, items: &[Word]) -> Word {
        self.heap.store.container(tag::SET, items)
    }

    pub fn map(&mut self, entries: &[[Word; 2]]) -> Word {
        self.heap.store.container(tag::MAP, entries.as_flattened())
    }

    pub fn tuple(&mut self, items: &[Word]) -> Word {
        self.heap.store.container(tag::TUPLE, items)
    }

    pub fn finish(mut self) -> Result<Heap, BuildError> {
        self.settle_times();
        if !self.originals.is_empty() {
            self.restore_ids();
        }
        let with_detached = self.split_off_detached()?;
        if !self.removed.is_empty() {
            self.drop_removed();
        }
        Ok(Heap { with_detached, ..resolve::resolve(self.heap)? })
    }

    /// Gives equal words to the equal times that a reader deferred.
    fn settle_times(&mut self) {
        let Some(firsts) = self.heap.store.strings.settle() else { return };
        let replace = |words: &mut [Word]| {
            for word in words.iter_mut().filter(|word| word.is_in_strings()) {
                *word = Word::new(word.tag(), firsts[word.payload() as usize].into());
            }
        };
        self.heap.types.iter_mut().for_each(|ty| replace(&mut ty.ids));
        resolve::for_each_run(&mut self.heap, replace);
    }

    /// Finishes a copy that has the detached objects, and removes them here.
    fn split_off_detached(&mut self) -> Result<Option<Arc<Heap>>, BuildError> {
        if self.detached.is_empty() {
            return Ok(None);
        }
        let ids: foldhash::HashSet<_> =
            self.detached.iter().map(|&object| self.reference_to(object)).collect();
        let copy = Self { heap: self.heap.clone(), removed: self.removed.clone(), ..Self::default() };
        let mut whole = copy.finish()?;
        let objects = whole.types.iter().flat_map(|ty| ty.objects().zip(&ty.ids));
        whole.detached = objects.filter(|(_, id)| ids.contains(id)).map(|(object, _)| object).collect();
        self.removed.append(&mut self.detached);
        Ok(Some(Arc::new(whole)))
    }

    #[inline]
    pub(crate) fn add_row(&mut self, ty: TypeIndex, id: Word) -> ObjectHandle {
        let ids = &mut self.heap.types[ty].ids;
        ids.push(id);
        ObjectHandle { ty, row: ids.len() as u32 - 1 }
    }

    /// Turns references by index back into ids, since the objects are about to be numbered anew.
    fn restore_ids(&mut self) {
        let ids: Vec<Word> = self.originals.iter().map(|&object| self.reference_to(object)).collect();
        resolve::for_each_run(&mut self.heap, |words| {
            for word in words {
                *word = word.as_object().map_or(*word, |object| ids[object as usize]);
            }
        });
    }

    fn drop_removed(&mut self) {
        self.removed.sort_unstable();
        self.removed.dedup();
        for removed in self.removed.chunk_by(|a, b| a.ty == b.ty) {
            let ty = &mut self.heap.types[removed[0].ty];
            let new_row = |row: u32| {
                let removed_before = removed.binary_search_by_key(&row, |object| object.row).err()?;
                Some(row - removed_before as u32)
            };
            let mut rows = 0..;
            ty.ids.retain(|_| rows.next().and_then(new_row).is_some());
            for column in ty.columns_mut() {
                let mut kept = Column::default();
                for (row, word) in column.present().filter_map(|(row, word)| Some((new_row(row)?, word))) {
                    kept.set(row, word);
                }
                *column = kept;
            }
        }
    }
}

fn set_named(values: &mut Vec<(String, Word)>, name: &str, value: Word) {
    match values.iter_mut().find(|(known, _)| known == name) {
        Some((_, word)) => *word = value,
        None => values.push((name.to_owned(), value)),
    }
}
