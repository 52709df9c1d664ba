//! Makes Rust functions and values those of a Python module. A panic becomes a `RuntimeError`.

use std::any::Any;
use std::ffi::{CStr, c_void};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr::{null, null_mut};
use std::rc::Rc;

use super::ffi::{self, PyMethodDef, PyModuleDef, PyObject, PyTypeSlot, PyTypeSpec, Raw};
use super::{PyResult, Raised, Strong};

pub type Definitions = Vec<PyMethodDef>;

/// A Rust type that is a Python class. The collector does not see what its instances refer to.
pub trait Exported: Any {
    /// With the name of the module before it.
    const NAME: &CStr;

    fn create(arguments: &Strong) -> PyResult<Rc<Self>>;

    fn methods() -> Definitions;
}

#[repr(C)]
struct ExportedInstance {
    head: PyObject,
    value: Rc<dyn Any>,
}

/// The definition of a function that takes an array of arguments.
macro_rules! function {
    ($name:literal, $function:path) => {
        $crate::cpython::export::definition!($name, |_, arguments| $function(arguments))
    };
}

/// The same for a method of an [`Exported`] type.
macro_rules! method {
    ($name:literal, $method:path) => {
        $crate::cpython::export::definition!($name, |this, arguments| $method(&*this.exported()?, arguments))
    };
}

macro_rules! definition {
    ($name:literal, $body:expr) => {{
        use $crate::cpython::ffi::{METH_FASTCALL, PyMethodDef, Raw};
        unsafe extern "C" fn entry(this: Raw, arguments: *const Raw, count: isize) -> Raw {
            // SAFETY: The interpreter has called it as `METH_FASTCALL` lays down.
            let (this, arguments) = unsafe { $crate::cpython::export::unpack(&this, arguments, count) };
            $crate::cpython::export::apply(this, arguments, $body)
        }
        PyMethodDef {
            name: $name.as_ptr(),
            function: Some(entry),
            flags: METH_FASTCALL,
            doc: std::ptr::null(),
        }
    }};
}

pub(crate) use {definition, function, method};

/// # Safety
///
/// These must be the parameters of a `METH_FASTCALL` function.
pub unsafe fn unpack(this: &Raw, arguments: *const Raw, count: isize) -> (&Strong, &[Strong]) {
    // SAFETY: A `Strong` is a pointer that is not null, and the caller of the function holds all of these.
    unsafe {
        let arguments =
            if count == 0 { &[] } else { std::slice::from_raw_parts(arguments.cast(), count as usize) };
        (&*std::ptr::from_ref(this).cast(), arguments)
    }
}

pub fn apply<const N: usize>(
    this: &Strong,
    arguments: &[Strong],
    body: impl FnOnce(&Strong, &[Strong; N]) -> PyResult<Strong>,
) -> Raw {
    guarded(|| body(this, arguments.try_into().map_err(|_| Raised::new("the number of arguments is wrong"))?))
}

/// What the interpreter expects of a function: a new reference, or null with an exception.
pub fn guarded(body: impl FnOnce() -> PyResult<Strong>) -> Raw {
    without_panic(body).map_or(null_mut(), Strong::into_raw)
}

pub fn without_panic<T>(body: impl FnOnce() -> PyResult<T>) -> PyResult<T> {
    catch_unwind(AssertUnwindSafe(body)).unwrap_or_else(|_| Err(Raised::new("Embee's accelerator has a bug")))
}

/// The interpreter keeps pointers to the definitions for good.
fn ended(mut definitions: Definitions) -> *const PyMethodDef {
    definitions.push(PyMethodDef { name: null(), function: None, flags: 0, doc: null() });
    definitions.leak().as_ptr()
}

pub fn module(name: &'static CStr, functions: Definitions) -> PyResult<Strong> {
    let (head, name, methods) = (PyObject { count: 1, class: null_mut() }, name.as_ptr(), ended(functions));
    let definition = PyModuleDef { head, base: [0; 3], name, doc: null(), size: -1, methods, hooks: [0; 4] };
    // SAFETY: The definition is complete, and is never freed.
    unsafe { Strong::adopt(ffi::PyModule_Create2(Box::leak(Box::new(definition)), ffi::PYTHON_ABI_VERSION)) }
}

pub fn add_class<T: Exported>(module: &Strong) -> PyResult<()> {
    let slots = [
        PyTypeSlot(ffi::TP_NEW, create::<T> as *const c_void),
        PyTypeSlot(ffi::TP_DEALLOC, free as *const c_void),
        PyTypeSlot(ffi::TP_METHODS, ended(T::methods()).cast()),
        PyTypeSlot(0, null()),
    ];
    let size = size_of::<ExportedInstance>() as _;
    let spec = PyTypeSpec { name: T::NAME.as_ptr(), size, item_size: 0, flags: 0, slots: slots.as_ptr() };
    // SAFETY: Each slot has a function of its type.
    let class = unsafe { Strong::adopt(ffi::PyType_FromSpec(&spec)) }?;
    module.set(&class.named(c"__name__")?, &class)
}

unsafe extern "C" fn create<T: Exported>(class: Raw, arguments: Raw, _keywords: Raw) -> Raw {
    // SAFETY: The class has the size of an instance, whose value is written before anything can read it.
    guarded(|| unsafe {
        let value: Rc<dyn Any> = T::create(&Strong::share(arguments))?;
        let instance = Strong::adopt(ffi::PyType_GenericAlloc(class, 0))?;
        (&raw mut (*instance.raw().cast::<ExportedInstance>()).value).write(value);
        Ok(instance)
    })
}

unsafe extern "C" fn free(instance: Raw) {
    // SAFETY: `create` made the instance, and it has a reference to its class.
    unsafe {
        let ExportedInstance { head, value } = instance.cast::<ExportedInstance>().read();
        ffi::PyObject_Free(instance.cast());
        ffi::Py_DecRef(head.class);
        drop(value);
    }
}

impl Strong {
    /// The Rust value, if this is an instance of its class.
    pub fn exported<T: Exported>(&self) -> PyResult<Rc<T>> {
        // SAFETY: Only the classes of `add_class` have this destructor, and they cannot be extended.
        let value = unsafe {
            let destructor = ffi::PyType_GetSlot((*self.raw()).class, ffi::TP_DEALLOC);
            (destructor == free as *mut c_void)
                .then(|| Rc::clone(&(*self.raw().cast::<ExportedInstance>()).value))
        };
        value
            .and_then(|value| value.downcast().ok())
            .ok_or_else(|| Raised::new("an argument has the wrong class"))
    }
}
