//! Finds the objects that hold the fields of enum constants.
//!
//! Invariant: a constant is a value that is known by its name, and its object is never an atom. The object is
//! only where a field of the constant is read.
//!
//! ```text
//! heap            Shop#1 { planet: EARTH }, Planet#2 { $constant: EARTH, mass: 5.9 }
//! EARTH's mass    5.9
//! ```

use embee_heap::{Heap, ObjectIndex, TypeIndex, Word};
use foldhash::HashMap;

use super::{HeapReader, Item};

/// By the index of a name. Several enums may have a constant of one name.
pub(super) type ConstantObjects = HashMap<u32, Vec<ObjectIndex>>;

/// The type's objects, each with its constant. Empty unless it is an enum.
pub(crate) fn constants_of(heap: &Heap, ty: TypeIndex) -> impl Iterator<Item = (ObjectIndex, Word)> {
    let ty = &heap.types()[ty];
    let named = ty.constants().into_iter().flat_map(embee_heap::Column::present);
    named
        .map(|(row, word)| (ty.objects().start + row, heap.plain(word)))
        .filter(|(_, it)| it.as_enum().is_some())
}

pub(super) fn index(heap: &Heap) -> ConstantObjects {
    let mut objects = ConstantObjects::default();
    for (object, constant) in (0..heap.types().len()).flat_map(|ty| constants_of(heap, ty)) {
        constant.as_enum().into_iter().for_each(|name| objects.entry(name).or_default().push(object));
    }
    objects
}

impl HeapReader {
    /// The objects of the constants that have the item's name. An expression gives a constant as a string.
    pub fn objects_of_constant(&self, item: Item) -> &[ObjectIndex] {
        let name = match item {
            Item::Word(word) => word.as_enum(),
            Item::Text(name) => Some(name),
            _ => None,
        };
        name.and_then(|name| self.constant_objects.get(&name)).map_or(&[], Vec::as_slice)
    }
}
