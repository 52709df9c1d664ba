//! Why a file gave no state, and where in it.

use std::fmt;

use crate::Limit;

/// Both count from 1, and the column counts characters.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Place {
    pub line: u64,
    pub column: u64,
}

impl Place {
    pub(crate) const START: Self = Self { line: 1, column: 1 };

    pub(crate) fn advance(&mut self, text: &[u8]) {
        let last_line = memchr::memrchr(b'\n', text).map_or(text, |last_break| {
            self.line += memchr::memchr_iter(b'\n', text).count() as u64;
            self.column = 1;
            &text[last_break + 1..]
        });
        self.column += last_line.iter().filter(|&&byte| byte & 0xC0 != 0x80).count() as u64;
    }
}

/// Shown as `FILE:LINE:COLUMN: MESSAGE`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ReadError {
    pub file: String,
    pub place: Option<Place>,
    pub message: String,
    /// The limit that was passed, so that the caller can say how to raise it.
    pub limit: Option<Limit>,
}

impl fmt::Display for ReadError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.place {
            Some(Place { line, column }) => write!(f, "{}:{line}:{column}: {}", self.file, self.message),
            None => write!(f, "{}: {}", self.file, self.message),
        }
    }
}

impl std::error::Error for ReadError {}
