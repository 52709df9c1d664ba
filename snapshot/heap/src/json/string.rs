//! JSON strings.

use std::borrow::Cow;

use super::Scanner;
use crate::error::{ReadFault, Scanned};
use crate::strings::{StringTable, push_utf16};

const ONES: u64 = u64::from_le_bytes([1; 8]);

/// The length of the text before the first quote, backslash or control character.
#[inline]
fn plain_len(bytes: &[u8]) -> usize {
    let (chunks, tail) = bytes.as_chunks::<8>();
    for (index, chunk) in chunks.iter().enumerate() {
        let word = u64::from_le_bytes(*chunk);
        let below = |word: u64, bound: u8| word.wrapping_sub(ONES * u64::from(bound)) & !word;
        let equal = |byte: u8| below(word ^ (ONES * u64::from(byte)), 1);
        let stops = (equal(b'"') | equal(b'\\') | below(word, b' ')) & (ONES << 7);
        if stops != 0 {
            return index * 8 + stops.trailing_zeros() as usize / 8;
        }
    }
    chunks.len() * 8 + tail.iter().take_while(|&&byte| byte >= b' ' && byte != b'"' && byte != b'\\').count()
}

impl<'a> Scanner<'a> {
    pub fn string(&mut self, what: &str) -> Scanned<Cow<'a, str>> {
        self.expect(b'"', what)?;
        let mut text = Cow::Borrowed(self.plain_text()?);
        while !self.eat_exactly(b"\"") {
            self.escape(text.to_mut())?;
            text.to_mut().push_str(self.plain_text()?);
        }
        Ok(text)
    }

    /// The next string's index in `strings`.
    #[inline]
    pub fn interned(&mut self, strings: &mut StringTable, what: &str) -> Scanned<u64> {
        if let [b'"', rest @ ..] = self.rest() {
            let len = plain_len(rest);
            if rest.get(len) == Some(&b'"')
                && let Some(index) = strings.intern_bytes(&rest[..len])
            {
                self.at += len + 2;
                return Ok(index.into());
            }
        }
        Ok(strings.intern(&self.string(what)?).into())
    }

    fn plain_text(&mut self) -> Scanned<&'a str> {
        let (offset, rest) = (self.offset(), self.rest());
        let text = &rest[..plain_len(rest)];
        self.at += text.len();
        match rest.get(text.len()) {
            Some(b'"' | b'\\') => str::from_utf8(text).map_err(|error| {
                ReadFault::at(
                    offset + error.valid_up_to() as u64,
                    "this string is not UTF-8: save the file as UTF-8",
                )
            }),
            Some(b'\n' | b'\r') => Err(self.fault("the line ends inside a string")),
            Some(byte) => {
                Err(self.fault(format!("a control character in a string must be written \\u{byte:04x}")))
            }
            None => Err(self.expected("`\"`")),
        }
    }

    fn escape(&mut self, text: &mut String) -> Scanned<()> {
        if let Some(unit) = self.unicode_escape() {
            push_utf16(text, std::iter::successors(Some(unit), |_| self.unicode_escape()));
            return Ok(());
        }
        text.push(match self.rest().get(1) {
            Some(&byte @ (b'"' | b'\\' | b'/')) => byte.into(),
            Some(b'b') => '\u{8}',
            Some(b'f') => '\u{c}',
            Some(b'n') => '\n',
            Some(b'r') => '\r',
            Some(b't') => '\t',
            _ => return Err(self.fault("JSON has no such escape; a backslash is written `\\\\`")),
        });
        self.at += 2;
        Ok(())
    }

    fn unicode_escape(&mut self) -> Option<u16> {
        let digits = self.rest().strip_prefix(b"\\u")?.get(..4)?;
        let unit =
            digits.iter().try_fold(0, |unit, &digit| Some(unit << 4 | char::from(digit).to_digit(16)?))?;
        self.at += 6;
        Some(unit as u16)
    }
}
