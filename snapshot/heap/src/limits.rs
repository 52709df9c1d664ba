//! How much the readers take before they refuse.

/// How deep containers may nest within one value. Objects may refer to each other to any depth.
pub const MAX_NESTING: usize = 128;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits {
    /// The size of one dump in bytes, after decompression.
    pub max_bytes: u64,
    /// The number of digits in a number.
    pub max_digits: usize,
}

impl Default for Limits {
    fn default() -> Self {
        Self { max_bytes: 4 << 30, max_digits: 10_000 }
    }
}

/// A limit that a user can raise.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Limit {
    Bytes,
    Digits,
}
