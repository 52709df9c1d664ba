//! The first members of some private structures of Python 3.11, which that version no longer changes.

use std::ffi::{c_int, c_void};

use crate::cpython::ffi::{self, PyObject, Raw};
use crate::cpython::{CollectorPause, Strong};

#[repr(C)]
pub struct PyThreadState {
    previous: *mut PyThreadState,
    /// The main thread comes last.
    pub next: *mut PyThreadState,
    pub interpreter: *mut c_void,
    flags: [c_int; 2],
    pub recursion_remaining: c_int,
    pub recursion_limit: c_int,
    recursion_headroom: c_int,
    /// Above 0 while a trace function runs.
    pub tracing: c_int,
    tracing_what: c_int,
    pub evaluation: *mut PyCFrame,
    pub profile_function: *const c_void,
    trace_function: *const c_void,
    profile_object: Raw,
    pub trace_object: Raw,
}

/// One run of the interpreter's loop. It takes `use_tracing` from its caller's, and gives it back as it returns.
#[repr(C)]
pub struct PyCFrame {
    pub use_tracing: u8,
    pub frame: *mut PyInterpreterFrame,
}

#[repr(C)]
pub struct PyInterpreterFrame {
    function_and_namespaces: [Raw; 4],
    pub code: *mut PyCodeObject,
    object: *const PyFrameObject,
    previous: *mut PyInterpreterFrame,
    latest_instruction: *const u16,
    stack_top: c_int,
    is_entry: bool,
    owner: u8,
    pub variables: [Raw; 0],
}

#[repr(C)]
struct PyFrameObject {
    head: PyObject,
    back_and_frame: [Raw; 2],
    trace: Raw,
}

#[repr(C)]
pub struct PyCodeObject {
    earlier_members: [u8; 168],
    first_traceable: c_int,
    extra: *const c_void,
    instructions: [u16; 0],
}

const OWNED_BY_GENERATOR: u8 = 1;

impl PyThreadState {
    /// What `use_tracing` would be if the gate were closed.
    pub fn is_traced(&self) -> bool {
        self.tracing == 0 && !(self.trace_function.is_null() && self.profile_function.is_null())
    }

    /// Switches tracing on or off for the running frame, and for those that it starts.
    pub fn use_tracing(&self, is_on: bool) {
        // SAFETY: A thread's state always has an evaluation.
        unsafe { (*self.evaluation).use_tracing = if is_on { 255 } else { 0 } }
    }
}

impl PyInterpreterFrame {
    /// Compares the latest instruction with the one at which the function's `call` event comes.
    pub fn progress(&self) -> std::cmp::Ordering {
        // SAFETY: A frame holds its code.
        let first = unsafe {
            (&raw const (*self.code).instructions).cast::<u16>().add((*self.code).first_traceable as usize)
        };
        self.latest_instruction.cmp(&first)
    }

    pub fn has_trace_function(&self) -> bool {
        // SAFETY: A frame holds its object.
        !self.object.is_null() && unsafe { !(*self.object).trace.is_null() }
    }

    pub fn is_of_generator(&self) -> bool {
        self.owner == OWNED_BY_GENERATOR
    }
}

/// The frame's object, unless it has not started yet. The C API makes one only for a thread's present frame.
///
/// # Safety
///
/// The frame must be on some thread's stack, or have just returned.
pub unsafe fn frame_object(frame: *mut PyInterpreterFrame) -> Option<Strong> {
    let _pause = CollectorPause::start();
    // SAFETY: No Python code runs while the frame stands in for the present one.
    unsafe {
        if (*frame).progress().is_lt() {
            return None;
        }
        let thread = ffi::PyThreadState_Get();
        let evaluation = (*thread.cast::<PyThreadState>()).evaluation;
        let present = std::mem::replace(&mut (*evaluation).frame, frame);
        let object = ffi::PyThreadState_GetFrame(thread);
        (*evaluation).frame = present;
        Strong::adopt(object).ok()
    }
}
