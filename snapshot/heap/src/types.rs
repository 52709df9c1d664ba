//! The objects of one type, by column.

use std::ops::Range;

use crate::{Column, ObjectIndex, StringTable, Word};

/// A type's place in [`crate::Heap::types`].
pub type TypeIndex = usize;

/// The field in which the object of an enum constant holds that constant.
pub const CONSTANT_FIELD: &str = "$constant";

/// The names that a type's objects would supply on demand, by a property, a getter or an ORM.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Computed {
    Names(Vec<String>),
    /// Any name, as with Python's `__getattr__`.
    Any,
}

impl Default for Computed {
    fn default() -> Self {
        Self::Names(Vec::new())
    }
}

impl Computed {
    pub(crate) fn extend(&mut self, other: &Self) {
        match (&mut *self, other) {
            (Self::Names(ours), Self::Names(theirs)) => add_names(ours, theirs),
            _ => *self = Self::Any,
        }
    }
}

/// When two objects of one type are the same.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Equality {
    #[default]
    Identity,
    /// The objects were written out once for each place that holds them, so the dump does not say.
    Copy,
    /// The program counts two objects as one when their fields are equal.
    Value,
}

/// A type may have no objects: a dump can describe one only for its supertypes or statics.
#[derive(Clone, Debug, Default)]
pub struct HeapType {
    pub(crate) name: String,
    pub(crate) supers: Vec<String>,
    pub(crate) statics: Vec<(String, Word)>,
    pub(crate) equality: Equality,
    pub(crate) computed: Computed,
    pub(crate) pointers: Vec<String>,
    pub(crate) is_movable: bool,
    pub(crate) is_inline: bool,
    pub(crate) first: ObjectIndex,
    pub(crate) ids: Vec<Word>,
    pub(crate) field_names: StringTable,
    pub(crate) fields: Vec<Column>,
    pub(crate) contents: Column,
    /// The JSON text of each object's keys that the format does not define.
    pub(crate) other_keys: Column,
}

impl HeapType {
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

    /// Whether the program counts two objects of exactly this type as one when their fields are equal.
    pub fn is_equal_by_value(&self) -> bool {
        self.equality == Equality::Value
    }

    pub fn equality(&self) -> Equality {
        self.equality
    }

    pub fn computed(&self) -> &Computed {
        &self.computed
    }

    /// Whether an object of exactly this type that does not store `name` still has a value for it.
    pub fn computes(&self, name: &str) -> bool {
        match &self.computed {
            Computed::Names(names) => names.iter().any(|known| known == name),
            Computed::Any => true,
        }
    }

    /// The fields that are raw pointers. Each holds what it points at, which may be only the first of an array.
    pub fn pointers(&self) -> &[String] {
        &self.pointers
    }

    /// Whether its objects can change places in memory, as a vector's items do. An id then names a place.
    pub fn is_movable(&self) -> bool {
        self.is_movable
    }

    /// Whether its instances are written in place, as numbers, strings or enum constants.
    pub fn is_inline(&self) -> bool {
        self.is_inline
    }

    /// For an enum whose constants have objects that hold their fields: the constant of each object.
    pub fn constants(&self) -> Option<&Column> {
        self.is_inline.then(|| self.field(CONSTANT_FIELD)).flatten()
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

/// Adds those of `theirs` that `ours` lacks.
pub(crate) fn add_names(ours: &mut Vec<String>, theirs: &[String]) {
    for name in theirs {
        if !ours.contains(name) {
            ours.push(name.clone());
        }
    }
}
