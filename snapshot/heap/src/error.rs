//! Why a file gave no state, and where in it.

use std::{fmt, io};

use crate::{BuildError, Limit, Limits, MAX_NESTING};

/// Both count from 1, and the column counts characters.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TextPosition {
    pub line: u64,
    pub column: u64,
}

impl TextPosition {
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
    pub place: Option<TextPosition>,
    pub message: String,
    /// The limit that was passed, so that the caller can say how to raise it.
    pub limit: Option<Limit>,
}

impl fmt::Display for ReadError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.place {
            Some(TextPosition { line, column }) => {
                write!(f, "{}:{line}:{column}: {}", self.file, self.message)
            }
            None => write!(f, "{}: {}", self.file, self.message),
        }
    }
}

impl std::error::Error for ReadError {}

/// A reader's error, before its offsets have been turned into lines and columns.
#[derive(Clone, Debug)]
pub(crate) struct ReadFault {
    pub offset: Option<u64>,
    /// The first of two things that clash.
    pub earlier: Option<u64>,
    pub message: String,
    pub limit: Option<Limit>,
}

/// Boxed, so that a result fits in registers.
pub(crate) type Scanned<T> = Result<T, Box<ReadFault>>;

impl ReadFault {
    #[cold]
    pub fn new(message: impl Into<String>) -> Box<Self> {
        Box::new(Self { offset: None, earlier: None, message: message.into(), limit: None })
    }

    #[cold]
    pub fn at(offset: u64, message: impl Into<String>) -> Box<Self> {
        let mut fault = Self::new(message);
        fault.offset = Some(offset);
        fault
    }

    pub fn repeated_key(offset: u64, key: &str) -> Box<Self> {
        Self::at(offset, format!("the key {key:?} appears twice in one object"))
    }

    pub fn too_large(limits: &Limits) -> Box<Self> {
        Self::new(format!("it is larger than the limit of {} bytes", limits.max_bytes)).past(Limit::Bytes)
    }

    pub fn too_many_digits(offset: u64, limits: &Limits) -> Box<Self> {
        Self::at(offset, format!("this number has more than {} digits", limits.max_digits))
            .past(Limit::Digits)
    }

    pub fn too_deep(offset: u64) -> Box<Self> {
        Self::at(offset, format!("containers are nested more than {MAX_NESTING} deep"))
    }

    pub fn past(mut self: Box<Self>, limit: Limit) -> Box<Self> {
        self.limit = Some(limit);
        self
    }
}

impl From<io::Error> for Box<ReadFault> {
    fn from(error: io::Error) -> Self {
        ReadFault::new(format!("cannot read it: {error}"))
    }
}

impl From<BuildError> for Box<ReadFault> {
    fn from(error: BuildError) -> Self {
        ReadFault::new(error.to_string())
    }
}
