//! Bytes to text, for files as people save them.

use std::fmt;

/// Bytes that are not text in any encoding that can be told from the bytes alone.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DecodeError {
    encoding: &'static str,
    line: usize,
}

impl fmt::Display for DecodeError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "line {} is not valid {}; save the file as UTF-8", self.line, self.encoding)
    }
}

impl std::error::Error for DecodeError {}

/// Reads UTF-8 or UTF-16, with or without a byte order mark, and drops the mark.
pub fn decode_text(mut bytes: Vec<u8>) -> Result<String, DecodeError> {
    match bytes[..] {
        [0xFF, 0xFE, 0, 0, ..] | [0, 0, 0xFE, 0xFF, ..] => {
            Err(DecodeError { encoding: "UTF-8 or UTF-16", line: 1 })
        }
        [0xFF, 0xFE, ..] => from_utf16(&bytes[2..], u16::from_le_bytes),
        [0xFE, 0xFF, ..] => from_utf16(&bytes[2..], u16::from_be_bytes),
        [1..=0x7F, 0, ..] => from_utf16(&bytes, u16::from_le_bytes),
        [0, 1..=0x7F, ..] => from_utf16(&bytes, u16::from_be_bytes),
        [0xEF, 0xBB, 0xBF, ..] => {
            bytes.drain(..3);
            from_utf8(bytes)
        }
        _ => from_utf8(bytes),
    }
}

fn from_utf8(bytes: Vec<u8>) -> Result<String, DecodeError> {
    String::from_utf8(bytes).map_err(|error| {
        let valid = &error.as_bytes()[..error.utf8_error().valid_up_to()];
        DecodeError { encoding: "UTF-8", line: last_line(valid) }
    })
}

fn from_utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16) -> Result<String, DecodeError> {
    let (pairs, odd) = bytes.as_chunks::<2>();
    let invalid = |text: &str| DecodeError { encoding: "UTF-16", line: last_line(text.as_bytes()) };
    let mut text = String::with_capacity(pairs.len());
    for decoded in char::decode_utf16(pairs.iter().copied().map(unit)) {
        text.push(decoded.map_err(|_| invalid(&text))?);
    }
    if odd.is_empty() { Ok(text) } else { Err(invalid(&text)) }
}

fn last_line(text: &[u8]) -> usize {
    text.iter().filter(|&&byte| byte == b'\n').count() + 1
}
