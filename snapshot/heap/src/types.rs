//! The objects of one type, by column.

use std::ops::Range;

use crate::{Column, ObjectIndex, Strings, Word};

/// A type's place in [`crate::Heap::types`].
pub type TypeIndex = usize;

/// A type may have no objects: a dump can describe one only for its supertypes or statics.
#[derive(Clone, Debug, Default)]
pub struct Type {
    pub(crate) name: String,
    pub(crate) supers: Vec<String>,
    pub(crate) statics: Vec<(String, Word)>,
    pub(crate) first: ObjectIndex,
    pub(crate) ids: Vec<Word>,
    pub(crate) field_names: Strings,
    pub(crate) fields: Vec<Column>,
    pub(crate) contents: Column,
    /// The JSON text of each object's keys that the format does not define.
    pub(crate) other_keys: Column,
}

impl Type {
    pub fn name(&self) -> &str {
        &self.name
    }

    /// As the dump lists them. [`crate::Heap::supertypes`] also follows their own lists.
    pub fn supers(&self) -> &[String] {
        &self.supers
    }

    pub fn statics(&self) -> &[(String, Word)] {
        &self.statics
    }

    /// The objects of exactly this type, in the order of the file.
    #[inline]
    pub fn objects(&self) -> Range<ObjectIndex> {
        self.first..self.first + self.ids.len() as u32
    }

    /// Every field that some object has, in order of first appearance.
    pub fn fields(&self) -> impl Iterator<Item = (&str, &Column)> {
        self.field_names.iter().zip(&self.fields)
    }

    pub fn field(&self, name: &str) -> Option<&Column> {
        self.field_names.find(name).map(|index| &self.fields[index as usize])
    }

    /// The `value` of container objects, if any object of the type has one.
    pub fn contents(&self) -> Option<&Column> {
        (!self.contents.words.is_empty()).then_some(&self.contents)
    }

    pub(crate) fn field_index(&mut self, name: &str) -> usize {
        let index = self.field_names.intern(name) as usize;
        if index == self.fields.len() {
            // The fields of the first object are likely to be those of all.
            let rows = if self.ids.len() <= 1 && index < 16 { self.ids.capacity() } else { 0 };
            self.fields.push(Column::with_capacity(rows));
        }
        index
    }

    pub(crate) fn columns_mut(&mut self) -> impl Iterator<Item = &mut Column> {
        self.fields.iter_mut().chain([&mut self.contents, &mut self.other_keys])
    }
}
