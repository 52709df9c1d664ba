//! References to Python's objects, and its exceptions.

#![expect(
    clippy::undocumented_unsafe_blocks,
    reason = "each passes the C API objects that a `Strong` keeps alive"
)]

use std::ffi::{CStr, CString};
use std::mem::ManuallyDrop;
use std::ptr::{NonNull, null_mut};

use super::ffi::{self, PyObject, Raw};

/// A Python exception is set.
pub struct Raised;

pub type PyResult<T> = Result<T, Raised>;

impl Raised {
    pub fn new(message: &str) -> Self {
        let message = CString::new(message).unwrap_or_default();
        unsafe { ffi::PyErr_SetString(ffi::PyExc_RuntimeError, message.as_ptr()) };
        Self
    }

    pub fn clear(self) {
        unsafe { ffi::PyErr_Clear() }
    }

    /// Sets the exception aside, so that Python code can run.
    pub fn fetch(self) -> PendingError {
        let [mut class, mut value, mut traceback] = [null_mut(); 3];
        unsafe {
            ffi::PyErr_Fetch(&mut class, &mut value, &mut traceback);
            ffi::PyErr_NormalizeException(&mut class, &mut value, &mut traceback);
        }
        PendingError([class, value, traceback].map(|part| NonNull::new(part).map(Strong)))
    }

    fn unless(has_succeeded: bool) -> PyResult<()> {
        if has_succeeded || unsafe { ffi::PyErr_Occurred() }.is_null() { Ok(()) } else { Err(Self) }
    }
}

/// An exception's class, value and traceback.
pub struct PendingError([Option<Strong>; 3]);

impl PendingError {
    pub fn value(&self) -> Strong {
        self.0[1].clone().unwrap_or_else(Strong::none)
    }

    /// Whether it is no `Exception`, as a `KeyboardInterrupt` is not.
    pub fn is_interruption(&self) -> bool {
        unsafe { ffi::PyErr_GivenExceptionMatches(self.value().raw(), ffi::PyExc_Exception) == 0 }
    }

    pub fn restore(self) -> Raised {
        let [class, value, traceback] = self.0.map(|part| part.map_or(null_mut(), Strong::into_raw));
        unsafe { ffi::PyErr_Restore(class, value, traceback) };
        Raised
    }
}

/// An object's `id`. The object may be gone.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct PyAddress(pub usize);

impl PyAddress {
    pub fn of(object: *const PyObject) -> Self {
        Self(object as usize)
    }

    pub fn to_python(self) -> PyResult<Strong> {
        Strong::int(self.0 as u64)
    }

    /// A view that counts as no reference.
    ///
    /// # Safety
    ///
    /// The object must be alive for as long as the view is used.
    pub unsafe fn view(self) -> ManuallyDrop<Strong> {
        ManuallyDrop::new(Strong(unsafe { NonNull::new_unchecked(self.0 as Raw) }))
    }
}

/// A reference that keeps its object alive. Dropping it may run the program's finalisers.
#[repr(transparent)]
pub struct Strong(NonNull<PyObject>);

impl Clone for Strong {
    fn clone(&self) -> Self {
        unsafe { ffi::Py_IncRef(self.raw()) };
        Self(self.0)
    }
}

impl Drop for Strong {
    fn drop(&mut self) {
        unsafe { ffi::Py_DecRef(self.raw()) }
    }
}

impl Strong {
    /// # Safety
    ///
    /// `new` must be a new reference, or null with an exception set.
    pub unsafe fn adopt(new: Raw) -> PyResult<Self> {
        NonNull::new(new).map(Self).ok_or(Raised)
    }

    /// # Safety
    ///
    /// The object must be alive.
    pub unsafe fn share(borrowed: Raw) -> Self {
        Self::clone(&*unsafe { PyAddress::of(borrowed).view() })
    }

    pub fn raw(&self) -> Raw {
        self.0.as_ptr()
    }

    pub fn into_raw(self) -> Raw {
        ManuallyDrop::new(self).raw()
    }

    pub fn none() -> Self {
        unsafe { Self::share(&raw mut ffi::_Py_NoneStruct) }
    }

    pub fn flag(is_true: bool) -> Self {
        unsafe {
            Self::share(if is_true { &raw mut ffi::_Py_TrueStruct } else { &raw mut ffi::_Py_FalseStruct })
        }
    }

    pub fn int(number: u64) -> PyResult<Self> {
        unsafe { Self::adopt(ffi::PyLong_FromUnsignedLongLong(number)) }
    }

    pub fn text(utf8: &[u8]) -> PyResult<Self> {
        unsafe { Self::adopt(ffi::PyUnicode_FromStringAndSize(utf8.as_ptr(), utf8.len() as isize)) }
    }

    /// A string by which attributes are found quickly.
    pub fn name(text: &CStr) -> PyResult<Self> {
        unsafe { Self::adopt(ffi::PyUnicode_InternFromString(text.as_ptr())) }
    }

    pub fn tuple(items: &[&Self]) -> PyResult<Self> {
        let tuple = unsafe { Self::adopt(ffi::PyTuple_New(items.len() as isize)) }?;
        for (index, &item) in items.iter().enumerate() {
            unsafe { ffi::PyTuple_SetItem(tuple.raw(), index as isize, item.clone().into_raw()) };
        }
        Ok(tuple)
    }

    pub fn list(items: impl IntoIterator<Item = PyResult<Self>>) -> PyResult<Self> {
        let list = unsafe { Self::adopt(ffi::PyList_New(0)) }?;
        items.into_iter().try_for_each(|item| list.append(&item?))?;
        Ok(list)
    }

    pub fn dict() -> PyResult<Self> {
        unsafe { Self::adopt(ffi::PyDict_New()) }
    }

    pub fn weak_reference(&self) -> PyResult<Self> {
        unsafe { Self::adopt(ffi::PyWeakref_NewRef(self.raw(), null_mut())) }
    }

    pub fn address(&self) -> PyAddress {
        PyAddress::of(self.raw())
    }

    pub fn class_address(&self) -> PyAddress {
        PyAddress::of(unsafe { (*self.raw()).class })
    }

    pub fn class(&self) -> Self {
        unsafe { Self::share((*self.raw()).class) }
    }

    pub fn has_class(&self, class: *const PyObject) -> bool {
        self.class_address() == PyAddress::of(class)
    }

    pub fn is_none(&self) -> bool {
        self.raw() == &raw mut ffi::_Py_NoneStruct
    }

    /// Whether it is `True` itself.
    pub fn is_true(&self) -> bool {
        self.raw() == &raw mut ffi::_Py_TrueStruct
    }

    pub fn is_dict(&self) -> bool {
        unsafe { ffi::PyType_GetFlags((*self.raw()).class) & ffi::TPFLAGS_DICT_SUBCLASS != 0 }
    }

    pub fn is_tuple_or_frozen_set(&self) -> bool {
        self.extends(&raw mut ffi::PyTuple_Type) || self.extends(&raw mut ffi::PyFrozenSet_Type)
    }

    pub fn is_class_or_module(&self) -> bool {
        self.extends(&raw mut ffi::PyType_Type) || self.extends(&raw mut ffi::PyModule_Type)
    }

    fn extends(&self, base: Raw) -> bool {
        unsafe { ffi::PyType_IsSubtype((*self.raw()).class, base) != 0 }
    }

    pub fn if_present(self) -> Option<Self> {
        (!self.is_none()).then_some(self)
    }

    pub fn to_bool(&self) -> PyResult<bool> {
        let truth = unsafe { ffi::PyObject_IsTrue(self.raw()) };
        Raised::unless(truth >= 0).map(|()| truth > 0)
    }

    pub fn to_int(&self) -> PyResult<u64> {
        let number = unsafe { ffi::PyLong_AsUnsignedLongLong(self.raw()) };
        Raised::unless(number != u64::MAX).map(|()| number)
    }

    pub fn to_address(&self) -> PyResult<PyAddress> {
        self.to_int().map(|number| PyAddress(number as usize))
    }

    pub fn to_utf8(&self) -> PyResult<&[u8]> {
        let mut length = 0;
        let start = unsafe { ffi::PyUnicode_AsUTF8AndSize(self.raw(), &mut length) };
        if start.is_null() {
            Err(Raised)
        } else {
            Ok(unsafe { std::slice::from_raw_parts(start, length as usize) })
        }
    }

    pub fn to_bytes(&self) -> PyResult<&[u8]> {
        let (mut start, mut length) = (std::ptr::null(), 0);
        Raised::unless(unsafe { ffi::PyBytes_AsStringAndSize(self.raw(), &mut start, &mut length) } == 0)?;
        Ok(unsafe { std::slice::from_raw_parts(start, length as usize) })
    }

    pub fn get(&self, name: &Self) -> PyResult<Self> {
        unsafe { Self::adopt(ffi::PyObject_GetAttr(self.raw(), name.raw())) }
    }

    pub fn set(&self, name: &Self, value: &Self) -> PyResult<()> {
        Raised::unless(unsafe { ffi::PyObject_SetAttr(self.raw(), name.raw(), value.raw()) } == 0)
    }

    pub fn named(&self, name: &CStr) -> PyResult<Self> {
        unsafe { Self::adopt(ffi::PyObject_GetAttrString(self.raw(), name.as_ptr())) }
    }

    pub fn set_named(&self, name: &CStr, value: &Self) -> PyResult<()> {
        Raised::unless(unsafe { ffi::PyObject_SetAttrString(self.raw(), name.as_ptr(), value.raw()) } == 0)
    }

    pub fn item(&self, key: &Self) -> PyResult<Self> {
        unsafe { Self::adopt(ffi::PyObject_GetItem(self.raw(), key.raw())) }
    }

    pub fn set_item(&self, key: &Self, value: &Self) -> PyResult<()> {
        Raised::unless(unsafe { ffi::PyObject_SetItem(self.raw(), key.raw(), value.raw()) } == 0)
    }

    /// Sets a dict's entry, whatever a subclass would do.
    pub fn set_entry(&self, key: &Self, value: &Self) -> PyResult<()> {
        Raised::unless(unsafe { ffi::PyDict_SetItem(self.raw(), key.raw(), value.raw()) } == 0)
    }

    pub fn append(&self, item: &Self) -> PyResult<()> {
        Raised::unless(unsafe { ffi::PyList_Append(self.raw(), item.raw()) } == 0)
    }

    pub fn call(&self, arguments: &[&Self]) -> PyResult<Self> {
        if arguments.is_empty() {
            return unsafe { Self::adopt(ffi::PyObject_CallNoArgs(self.raw())) };
        }
        let arguments = Self::tuple(arguments)?;
        unsafe { Self::adopt(ffi::PyObject_CallObject(self.raw(), arguments.raw())) }
    }

    /// The `__dict__`, whatever the class has under that name.
    pub fn instance_dict(&self) -> PyResult<Self> {
        unsafe { Self::adopt(ffi::PyObject_GenericGetDict(self.raw(), null_mut())) }
    }

    pub fn to_vec(&self) -> PyResult<Vec<Self>> {
        let mut items = Vec::new();
        unsafe { Self::adopt(ffi::PyObject_GetIter(self.raw())) }?.all_yielded(|item| {
            items.push(item.clone());
            true
        })?;
        Ok(items)
    }

    pub fn to_array<const N: usize>(&self) -> PyResult<[Self; N]> {
        self.to_vec()?.try_into().map_err(|_| Raised::new("a tuple has the wrong length"))
    }

    /// Visits what an iterator yields, until `visit` gives false.
    pub fn all_yielded(&self, mut visit: impl FnMut(&Self) -> bool) -> PyResult<bool> {
        while let Ok(item) = unsafe { Self::adopt(ffi::PyIter_Next(self.raw())) } {
            if !visit(&item) {
                return Ok(false);
            }
        }
        Raised::unless(false).map(|()| true)
    }

    /// Visits the entries of a dict, until `visit` gives false. It must run no Python code.
    pub fn all_entries(&self, mut visit: impl FnMut(&Self, &Self) -> bool) -> bool {
        let (mut position, mut key, mut value) = (0, null_mut(), null_mut());
        while unsafe { ffi::PyDict_Next(self.raw(), &mut position, &mut key, &mut value) } != 0 {
            if !unsafe { visit(&PyAddress::of(key).view(), &PyAddress::of(value).view()) } {
                return false;
            }
        }
        true
    }

    /// Reads a dict's value, if the key has one. `read` must run no Python code.
    pub fn with_entry<T>(&self, key: &Self, read: impl FnOnce(&Self) -> T) -> PyResult<Option<T>> {
        let value = unsafe { ffi::PyDict_GetItemWithError(self.raw(), key.raw()) };
        Raised::unless(!value.is_null())?;
        Ok((!value.is_null()).then(|| read(&*unsafe { PyAddress::of(value).view() })))
    }
}
