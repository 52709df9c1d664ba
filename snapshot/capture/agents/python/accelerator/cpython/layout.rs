//! What is read straight from objects' memory, where the C API has no call or too slow a one.
//!
//! [`verify`] tries each of these as the module loads, so an interpreter with other layouts does without it.

use std::ffi::c_int;

use super::ffi::{self, PyObject, Raw};
use super::{PyAddress, PyResult, Raised, Strong};

#[repr(C)]
struct PyListObject {
    head: PyObject,
    length: usize,
    items: *const Strong,
}

#[repr(C)]
struct PyDictObject {
    head: PyObject,
    length: usize,
    version: u64,
    keys: *const u8,
    split_values: *const Raw,
}

#[repr(C)]
struct PyWeakReference {
    head: PyObject,
    target: Raw,
}

#[repr(C)]
struct PyMemberDescrObject {
    head: PyObject,
    names: [Raw; 3],
    member: *const PyMemberDef,
}

#[repr(C)]
struct PyMemberDef {
    name: *const u8,
    kind: c_int,
    offset: usize,
}

/// The kind of member that `__slots__` makes.
const OBJECT_EX: c_int = 16;

impl Strong {
    /// How many references there are to the object.
    pub fn count(&self) -> u32 {
        // SAFETY: The object is alive. From Python 3.14 the upper half has flags.
        unsafe { (*self.raw()).count as u32 }
    }

    /// Whether this weak reference still leads to the object at an address, which is then alive.
    ///
    /// # Safety
    ///
    /// It must be a weak reference.
    pub unsafe fn leads_to(&self, address: PyAddress) -> bool {
        // SAFETY: A target is cleared before its memory is freed, but its count may be 0 for a while before.
        unsafe {
            let target = (*self.raw().cast::<PyWeakReference>()).target;
            PyAddress::of(target) == address && (*target).count as u32 != 0
        }
    }

    /// # Safety
    ///
    /// It must be a list, and no Python code may run while the items are in use.
    pub unsafe fn list_items(&self) -> &[Self] {
        // SAFETY: As the caller vouches. An empty list may have no array.
        unsafe {
            let list = &*self.raw().cast::<PyListObject>();
            if list.length == 0 { &[] } else { std::slice::from_raw_parts(list.items, list.length) }
        }
    }

    /// The length of a dict, or 0 for anything else.
    pub fn dict_length(&self) -> usize {
        // SAFETY: It is a dict.
        if self.is_dict() { unsafe { (*self.raw().cast::<PyDictObject>()).length } } else { 0 }
    }

    /// Whether a dict shares its keys with others, as the `__dict__` of an instance may.
    ///
    /// # Safety
    ///
    /// It must be a dict.
    pub unsafe fn is_split_dict(&self) -> bool {
        // SAFETY: As the caller vouches.
        unsafe { !(*self.raw().cast::<PyDictObject>()).split_values.is_null() }
    }

    /// Where the instances have a slot, if this is the descriptor of one.
    pub fn slot_offset(&self) -> Option<usize> {
        if !self.has_class(&raw const ffi::PyMemberDescr_Type) {
            return None;
        }
        // SAFETY: It is such a descriptor, and its class keeps the definition.
        let member = unsafe { &*(*self.raw().cast::<PyMemberDescrObject>()).member };
        (member.kind == OBJECT_EX).then_some(member.offset)
    }

    /// What a slot has, unless it is unset.
    ///
    /// # Safety
    ///
    /// The offset must be that of a slot of the object's class.
    pub unsafe fn slot(&self, offset: usize) -> Option<&Self> {
        // SAFETY: As the caller vouches. An unset slot is null.
        unsafe { (*self.raw().byte_add(offset).cast::<Option<Self>>()).as_ref() }
    }
}

impl PyAddress {
    /// Up to Python 3.11, a number that every change of a dict renews, and that no other dict has (PEP 509).
    ///
    /// # Safety
    ///
    /// It must be that of a live dict.
    pub unsafe fn dict_version(self) -> u64 {
        // SAFETY: As the caller vouches.
        unsafe { (*(self.0 as *const PyDictObject)).version }
    }
}

/// Fails in an interpreter for which the module is not made. The agent has compared the size of an object's head.
pub fn verify() -> PyResult<()> {
    let (list, dict) = (Strong::list([Ok(Strong::none())])?, Strong::dict()?);
    dict.set_item(&Strong::none(), &Strong::none())?;
    let class = list.class();
    let reference = class.weak_reference()?;
    // SAFETY: Each object is of the kind that is read, and none of these reads goes beyond its first words.
    let fits = unsafe {
        ffi::PyInterpreterState_Get() == ffi::PyInterpreterState_Main()
            && list.count() == 1
            && dict.dict_length() == 1
            && !dict.is_split_dict()
            && reference.leads_to(class.address())
            && matches!(list.list_items(), [only] if only.is_none())
    };
    if fits { Ok(()) } else { Err(Raised::new("the accelerator does not fit this interpreter")) }
}
