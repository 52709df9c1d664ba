//! A validating JSON scanner over bytes, which builds no tree.
//!
//! When a method fails, the position is where the scanner stopped looking. A caller that holds only
//! part of a file uses that to tell a fault from the end of its part.
//!
//! # Why not a library
//!
//! The dump reader matches each object against the text of earlier ones (`dump/shapes.rs`), and scans only the
//! values in between. That needs a scanner that can be moved to any offset, which jiter does not offer.
//! `perf/plumbing` races the two. These are processor times on one thread, each the least of seven runs, on
//! the 14 MB of `perf/workloads/make_dump.py rbtree 100000`:
//!
//! | Job | Embee | jiter 0.21 |
//! |---|--:|--:|
//! | Only validate the text | 52 ms | 44 ms |
//! | Decode every value | 13 ms, and the heap is built | 56 ms, and nothing is stored |
//!
//! jiter and serde_json also refuse half of a surrogate pair, which a Java or JavaScript string may hold.

mod number;
mod string;

use std::borrow::Cow;

use crate::error::{ReadFault, Scanned};

pub(crate) struct Scanner<'a> {
    pub bytes: &'a [u8],
    pub at: usize,
    /// The offset of `bytes` in the document.
    pub base: u64,
    /// What lies before this has been consumed for good.
    pub mark: usize,
}

#[inline]
pub(crate) fn is_space(byte: u8) -> bool {
    matches!(byte, b' ' | b'\n' | b'\r' | b'\t')
}

impl<'a> Scanner<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Self { bytes, at: 0, base: 0, mark: 0 }
    }

    #[inline]
    pub fn offset(&self) -> u64 {
        self.base + self.at as u64
    }

    #[inline]
    pub fn rest(&self) -> &'a [u8] {
        &self.bytes[self.at..]
    }

    /// Skips white space, and gives the next byte or 0 at the end.
    #[inline]
    pub fn peek(&mut self) -> u8 {
        while let Some(&byte) = self.bytes.get(self.at) {
            if byte > b' ' || !is_space(byte) {
                return byte;
            }
            self.at += 1;
        }
        0
    }

    /// Skips white space, and gives the offset of the next token.
    pub fn token_offset(&mut self) -> u64 {
        self.peek();
        self.offset()
    }

    #[inline]
    pub fn eat(&mut self, byte: u8) -> bool {
        let found = self.peek() == byte;
        self.at += usize::from(found);
        found
    }

    /// Skips no white space.
    #[inline]
    pub fn eat_exactly<const N: usize>(&mut self, text: &[u8; N]) -> bool {
        let found = self.rest().first_chunk() == Some(text);
        if found {
            self.at += N;
        }
        found
    }

    #[inline]
    pub fn expect(&mut self, byte: u8, what: &str) -> Scanned<()> {
        if self.eat(byte) { Ok(()) } else { Err(self.expected(what)) }
    }

    pub fn expect_end(&mut self) -> Scanned<()> {
        self.peek();
        if self.rest().is_empty() { Ok(()) } else { Err(self.expected("nothing more")) }
    }

    /// Enters an array or object, and says whether it has anything in it.
    #[inline]
    pub fn open(&mut self, bracket: u8, what: &str) -> Scanned<bool> {
        self.expect(bracket, what)?;
        Ok(!self.eat(if bracket == b'[' { b']' } else { b'}' }))
    }

    /// After an item, says whether another comes before the closing bracket.
    #[inline]
    pub fn more(&mut self, close: u8) -> Scanned<bool> {
        let next = self.peek();
        if next != b',' && next != close {
            return Err(self.expected(if close == b']' { "`,` or `]`" } else { "`,` or `}`" }));
        }
        self.at += 1;
        Ok(next == b',')
    }

    /// A member's name and its colon.
    pub fn key(&mut self) -> Scanned<Cow<'a, str>> {
        let key = self.string("a key in double quotes")?;
        self.expect(b':', "`:`")?;
        Ok(key)
    }

    /// Calls `member` with each key and its offset, when the scanner is at the key's value.
    pub fn members(
        &mut self,
        what: &str,
        mut member: impl FnMut(&mut Self, Cow<'a, str>, u64) -> Scanned<()>,
    ) -> Scanned<()> {
        let mut more = self.open(b'{', what)?;
        while more {
            let offset = self.token_offset();
            let key = self.key()?;
            self.peek();
            member(self, key, offset)?;
            more = self.more(b'}')?;
        }
        Ok(())
    }

    /// Checks any one value, however deep, and gives its text.
    pub fn skip_value(&mut self) -> Scanned<&'a [u8]> {
        self.peek();
        let start = self.at;
        let mut closers = smallvec::SmallVec::<[u8; 16]>::new();
        loop {
            let mut more = match self.peek() {
                bracket @ (b'[' | b'{') => {
                    let filled = self.open(bracket, "a value")?;
                    if filled {
                        closers.push(if bracket == b'[' { b']' } else { b'}' });
                    }
                    filled
                }
                _ => self.skip_scalar().map(|()| false)?,
            };
            while !more {
                let Some(&close) = closers.last() else { return Ok(&self.bytes[start..self.at]) };
                more = self.more(close)?;
                closers.truncate(closers.len() - usize::from(!more));
            }
            if closers.last() == Some(&b'}') {
                self.key()?;
            }
        }
    }

    /// Any one value, as serde reads it.
    pub fn parse<T: serde::Deserialize<'a>>(&mut self, key: &str, what: &str) -> Scanned<T> {
        let offset = self.token_offset();
        serde_json::from_slice(self.skip_value()?)
            .map_err(|_| ReadFault::at(offset, format!("`{key}` must be {what}")))
    }

    fn skip_scalar(&mut self) -> Scanned<()> {
        match self.peek() {
            b'"' => self.string("a string").map(drop),
            b'-' | b'0'..=b'9' => self.number_text().map(drop),
            _ if self.eat_exactly(b"null") || self.eat_exactly(b"true") || self.eat_exactly(b"false") => {
                Ok(())
            }
            _ => Err(self.expected("a value")),
        }
    }

    #[cold]
    pub fn fault(&self, message: impl Into<String>) -> Box<ReadFault> {
        ReadFault::at(self.offset(), message)
    }

    #[cold]
    pub fn expected(&self, what: &str) -> Box<ReadFault> {
        let rest = self.rest();
        let text = String::from_utf8_lossy(&rest[..rest.len().min(12)]);
        let word: String = text.chars().take_while(char::is_ascii_alphanumeric).collect();
        let found = match text.chars().next() {
            None => return self.fault(format!("expected {what}, but the text ends here: was it cut short?")),
            Some('“' | '”' | '\'') => "another kind of quote: type `\"`".to_owned(),
            Some('\0') => "a zero byte: if the file is UTF-16 or UTF-32, save it as UTF-8".to_owned(),
            Some('"') => "a string".to_owned(),
            Some(char::REPLACEMENT_CHARACTER) => format!("the byte 0x{:02X}", rest[0]),
            _ if word == "NaN" || word == "Infinity" => {
                format!(
                    "`{word}`, which JSON lacks: a dump spells it {{\"float\": \"nan\"}} or {{\"float\": \"inf\"}}"
                )
            }
            _ if !word.is_empty() => format!("`{word}`"),
            Some(other) => format!("`{}`", other.escape_debug()),
        };
        self.fault(format!("expected {what}, found {found}"))
    }
}
