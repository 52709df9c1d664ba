//! Room for recursion, in every crate.

/// Runs one level of a recursion whose depth the input decides, whatever stack the caller's thread has.
#[inline]
pub fn with_stack<T>(level: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(256 << 10, 4 << 20, level)
}
