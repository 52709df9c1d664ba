//! The frame of a function that is starting, running or ending.

use std::ffi::c_int;
use std::sync::LazyLock;

use super::interpreter::{PyInterpreterFrame, frame_object};
use crate::cpython::ffi::{self, Raw};
use crate::cpython::{PyAddress, PyResult, Raised, Strong};

// SAFETY: This is its type from Python 3.12.
static GET_VARIABLE: LazyLock<Option<unsafe extern "C" fn(Raw, Raw) -> Raw>> =
    LazyLock::new(|| unsafe { ffi::find(c"PyFrame_GetVar") });
// SAFETY: This is its type from Python 3.11.
static GET_OFFSET: LazyLock<Option<unsafe extern "C" fn(Raw) -> c_int>> =
    LazyLock::new(|| unsafe { ffi::find(c"PyFrame_GetLasti") });

#[derive(Clone)]
pub enum CallFrame {
    Object(Strong),
    /// At the gate, where a frame has no object yet. It is valid until the gate has seen the call end.
    Bare(*mut PyInterpreterFrame),
}

/// One of a function's parameters.
pub struct CallParameter {
    pub index: usize,
    pub name: Strong,
    /// Whether it is `*args`.
    pub is_rest: bool,
}

impl CallFrame {
    pub fn present() -> PyResult<Self> {
        present_frame().map(Self::Object).ok_or_else(|| Raised::new("no Python function is running"))
    }

    pub fn address(&self) -> PyAddress {
        match self {
            Self::Object(frame) => frame.address(),
            Self::Bare(frame) => PyAddress(*frame as usize),
        }
    }

    /// The function must not have run its first statement.
    pub fn argument(&self, parameter: &CallParameter) -> PyResult<Strong> {
        let absent = || Raised::new("an argument cannot be read");
        // SAFETY: The parameter is of the frame's code, and a function starts with all its arguments.
        unsafe {
            match self {
                Self::Object(frame) => {
                    Strong::adopt(GET_VARIABLE.ok_or_else(absent)?(frame.raw(), parameter.name.raw()))
                }
                Self::Bare(frame) => {
                    let value = *(&raw const (**frame).variables).cast::<Raw>().add(parameter.index);
                    if value.is_null() { Err(absent()) } else { Ok(Strong::share(value)) }
                }
            }
        }
    }

    /// `None` if the function has not started yet.
    pub fn object(&self) -> Option<Strong> {
        match self {
            Self::Object(frame) => Some(frame.clone()),
            // SAFETY: It is valid.
            Self::Bare(frame) => unsafe { frame_object(*frame) },
        }
    }

    /// The frames that enclose it, from the inside out. The function must be starting or ending.
    pub fn callers(&self) -> impl Iterator<Item = Strong> {
        // SAFETY: It is a frame. The outermost has no caller, and that is no error.
        let caller = |frame: &Strong| unsafe { Strong::adopt(ffi::PyFrame_GetBack(frame.raw())) }.ok();
        let mut latest = if let Self::Object(frame) = self { Some(frame.clone()) } else { None };
        std::iter::from_fn(move || {
            latest = Some(latest.as_ref().map_or_else(present_frame, caller)?);
            latest.clone()
        })
    }

    /// Whether a function that is starting was called, however indirectly, by another of the same thread.
    pub fn is_within(&self, outer: PyAddress) -> bool {
        // Only greenlets give a thread several stacks, and they close the gate.
        matches!(self, Self::Bare(_)) || self.callers().any(|caller| caller.address() == outer)
    }

    /// The caller's code, and the offset of the call in it.
    pub fn call_site(&self) -> Option<(Strong, c_int)> {
        let caller = self.callers().next()?;
        // SAFETY: It is a frame.
        unsafe {
            Some((Strong::adopt(ffi::PyFrame_GetCode(caller.raw())).ok()?, (*GET_OFFSET)?(caller.raw())))
        }
    }
}

fn present_frame() -> Option<Strong> {
    // SAFETY: It gives a new reference, or null with no error.
    unsafe { Strong::adopt(ffi::PyThreadState_GetFrame(ffi::PyThreadState_Get())) }.ok()
}
