//! The JSON text of `None`, booleans, floats, strings and the integers of 64 bits. It is that of `scalars.py`.

use std::ffi::CStr;
use std::io::Write;

use crate::cpython::{Strong, ffi};

/// Whether the value is one of these, and of no subclass.
pub fn is_scalar(value: &Strong) -> bool {
    is_string(value)
        || small_int(value).is_some()
        || value.is_none()
        || value.has_class(&raw const ffi::PyBool_Type)
        || value.has_class(&raw const ffi::PyFloat_Type)
}

pub fn is_string(value: &Strong) -> bool {
    value.has_class(&raw const ffi::PyUnicode_Type)
}

/// Whether two objects are the same number. A field that is written in C makes a new object at each reading.
pub fn is_same_number(one: &Strong, other: &Strong) -> bool {
    let bits = |value| float(value).map(f64::to_bits);
    small_int(one).is_some_and(|one| small_int(other) == Some(one))
        || bits(one).is_some_and(|one| bits(other) == Some(one))
}

fn small_int(value: &Strong) -> Option<i64> {
    let mut overflow = 0;
    // SAFETY: It is an `int`, so this cannot fail.
    let read = || unsafe { ffi::PyLong_AsLongLongAndOverflow(value.raw(), &mut overflow) };
    value.has_class(&raw const ffi::PyLong_Type).then(read).filter(|_| overflow == 0)
}

fn float(value: &Strong) -> Option<f64> {
    // SAFETY: It is a `float`, so this cannot fail.
    value.has_class(&raw const ffi::PyFloat_Type).then(|| unsafe { ffi::PyFloat_AsDouble(value.raw()) })
}

/// The value must be a scalar.
pub fn write(value: &Strong, out: &mut Vec<u8>) {
    if is_string(value) {
        write_string(value, out);
    } else if let Some(number) = small_int(value) {
        out.extend((number < 0).then_some(b'-'));
        write_natural(number.unsigned_abs(), out);
    } else if let Some(number) = float(value) {
        write_float(number, out);
    } else if value.is_none() {
        out.extend_from_slice(b"null");
    } else {
        out.extend_from_slice(if value.is_true() { b"true" } else { b"false" });
    }
}

/// `write!` would take most of the time that a record does.
pub fn write_natural(mut number: u64, out: &mut Vec<u8>) {
    let start = out.len();
    while number > 0 || out.len() == start {
        out.push(b'0' + (number % 10) as u8);
        number /= 10;
    }
    out[start..].reverse();
}

fn write_float(number: f64, out: &mut Vec<u8>) {
    let (before, after) = if number.is_finite() { ("", "") } else { (r#"{"float":""#, r#""}"#) };
    out.extend_from_slice(before.as_bytes());
    // SAFETY: These are the arguments that `repr` passes. The text ends in a null, and is the caller's to free.
    unsafe {
        let text =
            ffi::PyOS_double_to_string(number, b'r' as _, 0, ffi::DTSF_ADD_DOT_0, std::ptr::null_mut());
        assert!(!text.is_null(), "there is no memory for the text of a float");
        out.extend_from_slice(CStr::from_ptr(text).to_bytes());
        ffi::PyMem_Free(text.cast());
    }
    out.extend_from_slice(after.as_bytes());
}

/// In ASCII, since a string may have lone surrogates.
fn write_string(value: &Strong, out: &mut Vec<u8>) {
    // SAFETY: It is a string.
    let length = unsafe { ffi::PyUnicode_GetLength(value.raw()) };
    let (mut short, mut long) = ([0; 32], Vec::new());
    let points = short.get_mut(..length as usize).unwrap_or_else(|| {
        long.resize(length as usize, 0);
        &mut long
    });
    // SAFETY: The buffer has room for all its code points.
    unsafe { ffi::PyUnicode_AsUCS4(value.raw(), points.as_mut_ptr(), length, 0) };
    out.push(b'"');
    for &point in &*points {
        match point {
            0x22 | 0x5C => out.extend([b'\\', point as u8]),
            0x20..0x7F => out.push(point as u8),
            8 | 9 | 10 | 12 | 13 => out.extend([b'\\', b"btn fr"[point as usize - 8]]),
            ..0x10000 => write_unit(point, out),
            _ => {
                write_unit(0xD800 + ((point - 0x10000) >> 10), out);
                write_unit(0xDC00 + (point & 0x3FF), out);
            }
        }
    }
    out.push(b'"');
}

fn write_unit(unit: u32, out: &mut Vec<u8>) {
    write!(out, "\\u{unit:04x}").expect("a vector takes every write");
}
