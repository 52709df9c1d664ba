//! How to read the instances of one class, as a `Recipe` of `recipes.py` says.

use crate::cpython::{PyAddress, PyResult, Raised, Strong, ffi};
use crate::scalars;

/// Who writes an object's record, and when.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Authorship {
    /// The accelerator does, from its copy of the fields and the items.
    Native,
    /// The agent does, when those have changed.
    OnChange,
    /// The agent does, at every hit.
    Always,
}

pub struct ClassRecipe {
    /// Held, so that its address stays its own.
    pub class: Strong,
    pub shape: Strong,
    /// As a JSON string.
    pub name: Vec<u8>,
    /// Its entry under `types`, unless that has static fields.
    pub description: Option<Vec<u8>>,
    pub authorship: Authorship,
    /// Whether the text of a value is always a plain reference.
    pub is_referred_to: bool,
    pub is_watched: bool,
    pub is_weak: bool,
    /// Whether the program has given it a `__del__`.
    pub has_finalizer: bool,
    /// Whether its instances are classes, modules or the members of an enum.
    pub is_definition: bool,
    pub has_getters: bool,
    pub has_fields: bool,
    pub has_dict: bool,
    pub slots: Vec<SlotReader>,
    /// What stands for the value of a slot that has none.
    unset: Strong,
    /// Each class attribute that is the value of a field until it is assigned, with the namespace that has it.
    pub defaults: Vec<[Strong; 2]>,
    pub items: ItemSource,
}

pub struct SlotReader {
    pub name: Vec<u8>,
    offset: Option<usize>,
    /// It is written in C.
    read: Strong,
}

pub enum ItemSource {
    None,
    Unknown,
    /// The object is a built-in collection.
    Own(Collection),
    /// An attribute is, if it has one of these classes.
    Attribute(Strong, Vec<Strong>),
}

/// A built-in class, whose own functions read the items of its subclasses too.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Collection {
    Dict,
    List,
    Set(PyAddress),
    Sequence(PyAddress),
}

impl ClassRecipe {
    pub fn read(class: Strong, recipe: &Strong) -> PyResult<Self> {
        let flag = |name| recipe.named(name)?.to_bool();
        let slot = |parts: &Strong| {
            let [name, read] = parts.to_array()?;
            let offset = read.named(c"__self__")?.slot_offset();
            Ok(SlotReader { name: name.to_utf8()?.to_vec(), offset, read })
        };
        let stores = recipe.named(c"stores")?.to_vec()?;
        let items = match (recipe.named(c"inner")?.if_present(), stores.first()) {
            (Some(attribute), _) => ItemSource::Attribute(attribute, stores),
            (None, Some(base)) => ItemSource::Own(Collection::of(base.address())),
            (None, None) if flag(c"has_items")? => ItemSource::Unknown,
            (None, None) => ItemSource::None,
        };
        let authorship = match (flag(c"is_comparable")?, flag(c"is_plain")?) {
            (false, _) => Authorship::Always,
            (true, false) => Authorship::OnChange,
            (true, true) => Authorship::Native,
        };
        let (shape, description) = (recipe.named(c"shape")?, recipe.named(c"description")?.if_present());
        Ok(Self {
            class,
            name: shape.named(c"name")?.to_utf8()?.to_vec(),
            description: description.map(|text| text.to_utf8().map(<[u8]>::to_vec)).transpose()?,
            authorship,
            is_referred_to: flag(c"is_referred_to")?,
            is_watched: flag(c"is_watched")?,
            is_weak: shape.named(c"weak")?.to_bool()?,
            has_finalizer: flag(c"has_finalizer")?,
            is_definition: flag(c"is_definition")?,
            has_getters: shape.named(c"calls")?.to_bool()?,
            has_fields: shape.named(c"has_fields")?.to_bool()?,
            has_dict: flag(c"has_dict")?,
            slots: recipe.named(c"slots")?.to_vec()?.iter().map(slot).collect::<PyResult<_>>()?,
            unset: recipe.named(c"unset")?,
            defaults: shape
                .named(c"defaults")?
                .to_vec()?
                .iter()
                .map(Strong::to_array)
                .collect::<PyResult<_>>()?,
            items,
            shape,
        })
    }

    pub fn is_plain_dict(&self) -> bool {
        self.class.raw() == &raw mut ffi::PyDict_Type && self.authorship == Authorship::Native
    }

    /// Whether an instance has nothing that could change.
    pub fn is_constant(&self) -> bool {
        let has_fixed_items = match self.items {
            ItemSource::Own(Collection::Set(base)) => base == PyAddress::of(&raw const ffi::PyFrozenSet_Type),
            ItemSource::Own(Collection::Sequence(base)) => {
                base == PyAddress::of(&raw const ffi::PyTuple_Type)
            }
            ItemSource::Own(_) | ItemSource::Attribute(..) => false,
            ItemSource::None | ItemSource::Unknown => true,
        };
        let has_no_fields = !self.has_dict && self.slots.is_empty() && self.defaults.is_empty();
        has_fixed_items && has_no_fields && self.authorship != Authorship::Always
    }

    /// The present value of each default.
    pub fn read_defaults(&self) -> Vec<Strong> {
        let read = |[name, namespace]: &[Strong; 2]| namespace.item(name).map_err(Raised::clear);
        self.defaults.iter().map(|default| read(default).unwrap_or_else(|()| Strong::none())).collect()
    }

    /// The object must be of this class, as in the next two. `read` must run no Python code.
    pub fn with_slot<T>(&self, object: &Strong, slot: &SlotReader, read: impl FnOnce(&Strong) -> T) -> T {
        assert!(object.class_address() == self.class.address());
        match slot.offset {
            // SAFETY: The offset is from a descriptor of the object's class.
            Some(offset) => read(unsafe { object.slot(offset) }.unwrap_or(&self.unset)),
            None => read(slot.read.call(&[object]).map_err(Raised::clear).as_ref().unwrap_or(&self.unset)),
        }
    }

    pub fn attributes(&self, object: &Strong) -> PyResult<Option<Strong>> {
        Ok(self.has_dict.then(|| object.instance_dict()).transpose()?.filter(Strong::is_dict))
    }

    /// The collection that has the object's items, if it has one.
    pub fn store(&self, object: &Strong, attributes: Option<&Strong>) -> Option<ItemStore> {
        assert!(object.class_address() == self.class.address());
        match &self.items {
            ItemSource::None | ItemSource::Unknown => None,
            ItemSource::Own(collection) => {
                Some(ItemStore { collection: *collection, holder: object.clone() })
            }
            ItemSource::Attribute(name, classes) => {
                let holder = attributes?.with_entry(name, Strong::clone).map_err(Raised::clear).ok()??;
                let class =
                    classes.iter().map(Strong::address).find(|&class| class == holder.class_address())?;
                Some(ItemStore { collection: Collection::of(class), holder })
            }
        }
    }
}

/// Visits the attributes that are fields, until `visit` gives false. It must run no Python code.
pub fn all_attributes(attributes: &Strong, mut visit: impl FnMut(&Strong) -> bool) -> bool {
    attributes.all_entries(|name, value| !scalars::is_string(name) || visit(name) && visit(value))
}

impl Collection {
    pub fn of(class: PyAddress) -> Self {
        let sets = [&raw const ffi::PySet_Type, &raw const ffi::PyFrozenSet_Type].map(PyAddress::of);
        match class {
            _ if class == PyAddress::of(&raw const ffi::PyDict_Type) => Self::Dict,
            _ if class == PyAddress::of(&raw const ffi::PyList_Type) => Self::List,
            _ if sets.contains(&class) => Self::Set(class),
            _ => Self::Sequence(class),
        }
    }

    /// How many objects make one item.
    pub fn width(self) -> usize {
        if self == Self::Dict { 2 } else { 1 }
    }
}

/// An instance of a built-in collection, or of a subclass.
pub struct ItemStore {
    pub collection: Collection,
    holder: Strong,
}

impl ItemStore {
    /// Visits each item, or each key and its value, until `visit` gives false. It must run no Python code.
    pub fn all_items(&self, mut visit: impl FnMut(&Strong) -> bool) -> PyResult<bool> {
        match self.collection {
            Collection::Dict => Ok(self.holder.all_entries(|key, value| visit(key) && visit(value))),
            // SAFETY: It is a list, and `visit` leaves it alone.
            Collection::List => Ok(unsafe { self.holder.list_items() }.iter().all(visit)),
            Collection::Set(base) | Collection::Sequence(base) => {
                // SAFETY: The base is a built-in collection, so it has this slot, and the holder is an instance.
                let iterator = unsafe {
                    let iterate: unsafe extern "C" fn(ffi::Raw) -> ffi::Raw =
                        std::mem::transmute(ffi::PyType_GetSlot(base.0 as ffi::Raw, ffi::TP_ITER));
                    Strong::adopt(iterate(self.holder.raw()))
                };
                iterator?.all_yielded(visit)
            }
        }
    }

    pub fn dict(&self) -> Option<&Strong> {
        (self.collection == Collection::Dict).then_some(&self.holder)
    }
}
