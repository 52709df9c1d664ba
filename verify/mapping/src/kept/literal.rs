//! The values in a base's text that are simple enough to be read without a heap.
//!
//! Invariant: the datum of each is the one that a heap's reader gives for it.

use crate::datum::Datum;
use crate::number::Number;

/// So many digits fit a word of a heap, and a value of a state.
const MOST_DIGITS: usize = 12;

pub(super) enum PlainLiteral<'a> {
    Integer(i64),
    /// It has no escapes.
    Text(&'a str),
    /// Of integers and strings.
    Tuple(Vec<PlainLiteral<'a>>),
}

impl<'a> PlainLiteral<'a> {
    /// `text` is one well-formed value.
    pub fn of(text: &'a [u8]) -> Option<Self> {
        let Some(mut rest) = text.strip_prefix(b"{\"tuple\":[") else {
            return Self::scalar(text).filter(|(_, rest)| rest.is_empty()).map(|(scalar, _)| scalar);
        };
        let mut items = Vec::new();
        loop {
            let (item, after) = Self::scalar(rest)?;
            items.push(item);
            if after == b"]}" {
                return Some(Self::Tuple(items));
            }
            rest = after.strip_prefix(b",")?;
        }
    }

    /// The integer or the string that `text` starts with, and what follows.
    fn scalar(text: &'a [u8]) -> Option<(Self, &'a [u8])> {
        if let Some(rest) = text.strip_prefix(b"\"") {
            let (string, rest) = rest.split_at(rest.iter().position(|byte| matches!(byte, b'"' | b'\\'))?);
            return Some((Self::Text(str::from_utf8(string).ok()?), rest.strip_prefix(b"\"")?));
        }
        let (sign, text) = text.strip_prefix(b"-").map_or((1, text), |digits| (-1, digits));
        let (digits, rest) = text.split_at(text.iter().take_while(|byte| byte.is_ascii_digit()).count());
        (1..=MOST_DIGITS).contains(&digits.len()).then_some(())?;
        let size = digits.iter().fold(0, |size, digit| 10 * size + i64::from(digit - b'0'));
        (size > 0 || sign > 0).then_some((Self::Integer(sign * size), rest))
    }

    pub fn into_datum(self) -> Datum<'static> {
        match self {
            Self::Integer(number) => Datum::Number(Number::whole(number)),
            Self::Text(text) => Datum::Text(text.to_owned().into()),
            Self::Tuple(items) => Datum::Tuple(items.into_iter().map(Self::into_datum).collect()),
        }
    }
}
