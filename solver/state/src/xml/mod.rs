//! Alloy's instance XML, as the Alloy Analyzer and Sterling read and write it.
//!
//! Whatever a file leaves out is derived, left open or refused; it is never taken as empty.

mod document;
mod matching;
mod read;
mod write;

use std::fmt;

pub use read::read;
pub use write::write;

/// The Analyzer's own limit.
const MAX_BIT_WIDTH: u32 = 30;

/// Lines and columns count from 1, and are 0 for a trace that cannot be written.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct XmlError {
    pub message: String,
    pub line: usize,
    pub column: usize,
}

/// `LINE:COLUMN: message`, to follow a file's name and a colon.
impl fmt::Display for XmlError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.line > 0 {
            write!(f, "{}:{}: ", self.line, self.column)?;
        }
        f.write_str(&self.message)
    }
}

impl std::error::Error for XmlError {}

/// An error at a byte offset.
struct XmlFault {
    offset: usize,
    message: String,
}

impl XmlFault {
    fn placed(self, text: &str) -> XmlError {
        let end = (0..=self.offset.min(text.len())).rfind(|&end| text.is_char_boundary(end)).unwrap_or(0);
        let before = &text[..end];
        let line = before.rsplit('\n').next().unwrap_or_default();
        XmlError {
            message: self.message,
            line: before.matches('\n').count() + 1,
            column: line.chars().count() + 1,
        }
    }
}

/// What an atom's label stands for.
enum AtomLabel<'a> {
    Integer,
    Text(&'a str),
    Atom,
}

impl<'a> AtomLabel<'a> {
    fn of(label: &'a str) -> Self {
        let digits = label.strip_prefix('-').unwrap_or(label);
        if !digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit()) {
            return Self::Integer;
        }
        label.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).map_or(Self::Atom, Self::Text)
    }
}
