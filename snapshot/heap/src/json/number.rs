//! JSON numbers. Each is read exactly however it is written, never through a double.

use super::Scanner;
use crate::error::{ReadFault, Scanned};
use crate::value::WordStore;
use crate::{Limits, Word, number};

const ONES: u64 = u64::from_le_bytes([1; 8]);

/// The value of eight digits, each less `'0'`, with the first in the low byte.
#[inline]
fn eight_digits(digits: u64) -> u64 {
    let pairs = (digits.wrapping_mul(10) + (digits >> 8)) & 0x00FF_00FF_00FF_00FF;
    let fours = (pairs.wrapping_mul(100) + (pairs >> 16)) & 0x0000_FFFF_0000_FFFF;
    (fours.wrapping_mul(10_000) + (fours >> 32)) & 0xFFFF_FFFF
}

/// The value and the length of the run of up to 16 digits that `bytes` starts with.
#[inline(always)]
fn leading_digits(bytes: &[u8]) -> (u64, usize) {
    let (mut number, mut len) = (0, 0);
    if let Some(chunk) = bytes.first_chunk() {
        let digits = u64::from_le_bytes(*chunk) ^ (ONES * u64::from(b'0'));
        let others = (digits.wrapping_add(ONES * 0x76) | digits) & (ONES << 7);
        len = others.trailing_zeros() as usize / 8;
        if len == 0 {
            return (0, 0);
        }
        number = eight_digits(digits << (64 - 8 * len));
        if len < 8 {
            return (number, len);
        }
    }
    while let Some(digit @ b'0'..=b'9') = bytes.get(len).filter(|_| len < 16) {
        (number, len) = (number * 10 + u64::from(digit - b'0'), len + 1);
    }
    (number, len)
}

impl<'a> Scanner<'a> {
    /// A number of at most 16 digits and nothing else, which is the usual case. Skips no white space.
    #[inline(always)]
    pub fn natural(&mut self) -> Option<u64> {
        let rest = self.rest();
        let (number, len) = leading_digits(rest);
        let goes_on = matches!(rest.get(len)?, b'0'..=b'9' | b'.' | b'e' | b'E');
        if len == 0 || goes_on || (rest[0] == b'0' && len > 1) {
            return None;
        }
        self.at += len;
        Some(number)
    }

    pub fn number_text(&mut self) -> Scanned<&'a str> {
        let start = self.at;
        self.eat_exactly(b"-");
        if !self.eat_exactly(b"0") {
            self.digits()?;
        }
        if self.eat_exactly(b".") {
            self.digits()?;
        }
        if self.eat_exactly(b"e") || self.eat_exactly(b"E") {
            let _signed = self.eat_exactly(b"+") || self.eat_exactly(b"-");
            self.digits()?;
        }
        Ok(str::from_utf8(&self.bytes[start..self.at]).expect("a number is ASCII"))
    }

    /// A null, Boolean, number or string.
    #[inline]
    pub fn scalar(&mut self, store: &mut WordStore, limits: &Limits) -> Scanned<Word> {
        match self.peek() {
            b'"' => Ok(Word::new(crate::word::tag::STR, self.interned(&mut store.strings, "a string")?)),
            b'-' | b'0'..=b'9' => self.number(store, limits),
            _ if self.eat_exactly(b"null") => Ok(Word::NULL),
            _ if self.eat_exactly(b"true") => Ok(Word::TRUE),
            _ if self.eat_exactly(b"false") => Ok(Word::FALSE),
            _ => Err(self.expected("a value")),
        }
    }

    pub fn number(&mut self, store: &mut WordStore, limits: &Limits) -> Scanned<Word> {
        let (start, offset) = (self.at, self.offset());
        let sign = if self.eat_exactly(b"-") { -1 } else { 1 };
        if let Some(number) = self.natural() {
            return Ok(Word::int(sign * number as i64));
        }
        if let Some(word) = self.short_fraction(sign, limits) {
            return Ok(word);
        }
        self.at = start;
        let text = number::canonical(self.number_text()?, limits.max_digits);
        Ok(store.number(&text.ok_or_else(|| ReadFault::too_many_digits(offset, limits))?))
    }

    /// A number such as `19.99`, after its sign.
    #[inline]
    fn short_fraction(&mut self, sign: i64, limits: &Limits) -> Option<Word> {
        let rest = self.rest();
        let (whole, before) = leading_digits(rest);
        let (part, places) = leading_digits(rest[before..].strip_prefix(b".")?);
        let len = before + 1 + places;
        let goes_on = matches!(rest.get(len)?, b'0'..=b'9' | b'e' | b'E');
        let is_plain = before > 0 && places > 0 && !goes_on && (rest[0] != b'0' || before == 1);
        if !is_plain || before + places > limits.max_digits.min(18) {
            return None;
        }
        self.at += len;
        Word::scaled(sign * (whole * 10_u64.pow(places as u32) + part) as i64, places as u32)
    }

    fn digits(&mut self) -> Scanned<()> {
        let len = self.rest().iter().take_while(|byte| byte.is_ascii_digit()).count();
        self.at += len;
        if len == 0 { Err(self.expected("a digit")) } else { Ok(()) }
    }
}
