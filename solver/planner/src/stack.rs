//! Room for recursion over syntax.

/// Runs one more level of a recursion whose depth the specification decides.
#[inline]
pub fn with_stack<T>(work: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(256 << 10, 4 << 20, work)
}
