//! The Python agent's extension module: what would cost too much at each hit if it were written in Python.
//!
//! [`shadow`] finds what has changed in a structure, and writes that. [`calls`] keeps from the agent the calls that
//! do not concern it, and sends the commonest hits by itself. The agent makes every decision about classes, names and
//! looks, and works without this module, by whole dumps. `../embee_agent/_accelerator.pyi` is the interface.
//!
//! The module runs inside the user's program, and only while it holds the interpreter's lock. Any call of Python code
//! may let another thread run, so a bare [`cpython::PyAddress`] is never followed across one. The module has no
//! dependencies, since a build script compiles it, and one library serves every version of CPython.

#![cfg(all(unix, target_pointer_width = "64"))]

mod calls;
mod class;
mod cpython;
mod encoder;
mod garbage;
mod hold;
mod kept;
mod pipe;
mod scalars;
mod shadow;

use cpython::export::{Definitions, function};
use cpython::{PyResult, Strong};

/// It changes whenever `_accelerator.pyi` does, so that a hook of another release does without the module.
const INTERFACE: u64 = 2;

/// # Safety
///
/// Only the interpreter may call it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn PyInit__accelerator() -> *mut cpython::ffi::PyObject {
    cpython::export::guarded(|| {
        cpython::layout::verify()?;
        let functions = Definitions::from([
            function!(c"attributes", attributes),
            function!(c"among", garbage::among),
            function!(c"open_gate", calls::gate::open),
            function!(c"count_frames", calls::gate::count_frames),
            function!(c"close_gate", calls::gate::close),
            function!(c"is_gate_displaced", calls::gate::is_displaced),
        ]);
        let module = cpython::export::module(c"_accelerator", functions)?;
        module.set_named(c"INTERFACE", &Strong::int(INTERFACE)?)?;
        cpython::export::add_class::<encoder::ShadowEncoder>(&module)?;
        cpython::export::add_class::<shadow::SharedShadow>(&module)?;
        cpython::export::add_class::<calls::CallFilter>(&module)?;
        cpython::export::add_class::<calls::HitFastPath>(&module)?;
        cpython::export::add_class::<pipe::LauncherPipe>(&module)?;
        cpython::export::add_class::<kept::KeptTable>(&module)?;
        Ok(module)
    })
}

fn attributes([value]: &[Strong; 1]) -> PyResult<Strong> {
    value.instance_dict()
}
