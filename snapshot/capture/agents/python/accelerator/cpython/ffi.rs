//! Declarations from CPython's C API. Each of these symbols is in every version from 3.10.

use std::ffi::{CStr, c_char, c_int, c_uint, c_ulong, c_void};

#[repr(C)]
pub struct PyObject {
    pub count: usize,
    pub class: *mut PyObject,
}

pub type Raw = *mut PyObject;

#[repr(C)]
pub struct PyMethodDef {
    pub name: *const c_char,
    pub function: Option<unsafe extern "C" fn(Raw, *const Raw, isize) -> Raw>,
    pub flags: c_int,
    pub doc: *const c_char,
}

#[repr(C)]
pub struct PyModuleDef {
    pub head: PyObject,
    pub base: [usize; 3],
    pub name: *const c_char,
    pub doc: *const c_char,
    pub size: isize,
    pub methods: *const PyMethodDef,
    pub hooks: [usize; 4],
}

#[repr(C)]
pub struct PyTypeSlot(pub c_int, pub *const c_void);

#[repr(C)]
pub struct PyTypeSpec {
    pub name: *const c_char,
    pub size: c_int,
    pub item_size: c_int,
    pub flags: c_uint,
    pub slots: *const PyTypeSlot,
}

pub const METH_FASTCALL: c_int = 0x80;
pub const PYTHON_ABI_VERSION: c_int = 3;
pub const TP_DEALLOC: c_int = 52;
pub const TP_ITER: c_int = 62;
pub const TP_METHODS: c_int = 64;
pub const TP_NEW: c_int = 65;
pub const TP_TRAVERSE: c_int = 71;
pub const TPFLAGS_DICT_SUBCLASS: c_ulong = 1 << 29;
pub const DTSF_ADD_DOT_0: c_int = 2;

unsafe extern "C" {
    pub static mut _Py_NoneStruct: PyObject;
    pub static mut _Py_TrueStruct: PyObject;
    pub static mut _Py_FalseStruct: PyObject;
    pub static mut PyBool_Type: PyObject;
    pub static mut PyDict_Type: PyObject;
    pub static mut PyFloat_Type: PyObject;
    pub static mut PyFrozenSet_Type: PyObject;
    pub static mut PyList_Type: PyObject;
    pub static mut PyLong_Type: PyObject;
    pub static mut PyMemberDescr_Type: PyObject;
    pub static mut PyMethod_Type: PyObject;
    pub static mut PyModule_Type: PyObject;
    pub static mut PySet_Type: PyObject;
    pub static mut PyTuple_Type: PyObject;
    pub static mut PyType_Type: PyObject;
    pub static mut PyUnicode_Type: PyObject;
    pub static PyExc_Exception: Raw;
    pub static PyExc_RuntimeError: Raw;

    pub fn Py_IncRef(object: Raw);
    pub fn Py_DecRef(object: Raw);
    pub fn PyMem_Free(memory: *mut c_void);
    pub fn PyOS_double_to_string(
        of: f64,
        form: c_char,
        digits: c_int,
        flags: c_int,
        kind: *mut c_int,
    ) -> *mut c_char;

    pub fn PyErr_Clear();
    pub fn PyErr_Fetch(class: *mut Raw, value: *mut Raw, traceback: *mut Raw);
    pub fn PyErr_GivenExceptionMatches(given: Raw, class: Raw) -> c_int;
    pub fn PyErr_NormalizeException(class: *mut Raw, value: *mut Raw, traceback: *mut Raw);
    pub fn PyErr_Occurred() -> Raw;
    pub fn PyErr_Restore(class: Raw, value: Raw, traceback: Raw);
    pub fn PyErr_SetString(class: Raw, message: *const c_char);

    pub fn PyObject_CallNoArgs(callable: Raw) -> Raw;
    pub fn PyObject_CallObject(callable: Raw, arguments: Raw) -> Raw;
    pub fn PyObject_Free(object: *mut c_void);
    pub fn PyObject_GC_IsTracked(object: Raw) -> c_int;
    pub fn PyObject_IS_GC(object: Raw) -> c_int;
    pub fn PyObject_GenericGetDict(object: Raw, context: *mut c_void) -> Raw;
    pub fn PyObject_GetAttr(object: Raw, name: Raw) -> Raw;
    pub fn PyObject_GetAttrString(object: Raw, name: *const c_char) -> Raw;
    pub fn PyObject_GetItem(object: Raw, key: Raw) -> Raw;
    pub fn PyObject_GetIter(object: Raw) -> Raw;
    pub fn PyObject_IsTrue(object: Raw) -> c_int;
    pub fn PyObject_SetAttr(object: Raw, name: Raw, value: Raw) -> c_int;
    pub fn PyObject_SetAttrString(object: Raw, name: *const c_char, value: Raw) -> c_int;
    pub fn PyObject_SetItem(object: Raw, key: Raw, value: Raw) -> c_int;
    pub fn PyIter_Next(iterator: Raw) -> Raw;

    pub fn PyBytes_AsStringAndSize(bytes: Raw, start: *mut *const u8, length: *mut isize) -> c_int;
    pub fn PyDict_GetItemWithError(dict: Raw, key: Raw) -> Raw;
    pub fn PyDict_New() -> Raw;
    pub fn PyDict_Next(dict: Raw, position: *mut isize, key: *mut Raw, value: *mut Raw) -> c_int;
    pub fn PyDict_SetItem(dict: Raw, key: Raw, value: Raw) -> c_int;
    pub fn PyFloat_AsDouble(float: Raw) -> f64;
    pub fn PyList_Append(list: Raw, item: Raw) -> c_int;
    pub fn PyList_New(length: isize) -> Raw;
    pub fn PyLong_AsLongLongAndOverflow(int: Raw, overflow: *mut c_int) -> i64;
    pub fn PyLong_AsUnsignedLongLong(int: Raw) -> u64;
    pub fn PyLong_FromUnsignedLongLong(number: u64) -> Raw;
    pub fn PyTuple_New(length: isize) -> Raw;
    pub fn PyTuple_SetItem(tuple: Raw, index: isize, item: Raw) -> c_int;
    pub fn PyUnicode_AsUCS4(text: Raw, buffer: *mut u32, length: isize, ends_in_null: c_int) -> *mut u32;
    pub fn PyUnicode_AsUTF8AndSize(text: Raw, length: *mut isize) -> *const u8;
    pub fn PyUnicode_FromStringAndSize(bytes: *const u8, length: isize) -> Raw;
    pub fn PyUnicode_GetLength(text: Raw) -> isize;
    pub fn PyUnicode_InternFromString(text: *const c_char) -> Raw;
    pub fn PyWeakref_NewRef(object: Raw, callback: Raw) -> Raw;

    pub fn PyModule_Create2(definition: *mut PyModuleDef, version: c_int) -> Raw;
    pub fn PyType_FromSpec(spec: *const PyTypeSpec) -> Raw;
    pub fn PyType_GenericAlloc(class: Raw, items: isize) -> Raw;
    pub fn PyType_GetFlags(class: Raw) -> c_ulong;
    pub fn PyType_GetSlot(class: Raw, slot: c_int) -> *mut c_void;
    pub fn PyType_IsSubtype(class: Raw, base: Raw) -> c_int;

    pub fn PyFrame_GetBack(frame: Raw) -> Raw;
    pub fn PyFrame_GetCode(frame: Raw) -> Raw;
    pub fn PyGC_Disable() -> c_int;
    pub fn PyGC_Enable() -> c_int;
    pub fn PyInterpreterState_Get() -> *mut c_void;
    pub fn PyInterpreterState_Main() -> *mut c_void;
    pub fn PyInterpreterState_ThreadHead(interpreter: *mut c_void) -> *mut c_void;
    pub fn PyThreadState_Get() -> *mut c_void;
    pub fn PyThreadState_GetFrame(thread: *mut c_void) -> Raw;
    pub fn PyThreadState_Next(thread: *mut c_void) -> *mut c_void;

    fn dlsym(library: *mut c_void, name: *const c_char) -> *mut c_void;
}

/// A function that only some versions have.
///
/// # Safety
///
/// `F` must be the type of a pointer to that function.
pub unsafe fn find<F: Copy>(name: &CStr) -> Option<F> {
    let everywhere =
        if cfg!(target_vendor = "apple") { -2_isize as *mut c_void } else { std::ptr::null_mut() };
    // SAFETY: The name ends in a null, and the caller vouches for the type.
    unsafe {
        let symbol = dlsym(everywhere, name.as_ptr());
        (!symbol.is_null()).then(|| std::mem::transmute_copy(&symbol))
    }
}
