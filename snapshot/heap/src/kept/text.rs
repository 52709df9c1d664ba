//! The text of values, as a base stores it.

use std::borrow::Cow;

use crate::error::Scanned;
use crate::json::Scanner;

/// Stands between the values of an object's fields. No line has one.
pub const SEPARATOR: u8 = b'\n';

/// What names an object.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum RecordKey {
    Number(u64),
    /// Any other id, as it was written.
    Other(Box<[u8]>),
}

impl RecordKey {
    #[inline]
    pub fn of(id: &[u8]) -> Self {
        let digit =
            |number: u64, &byte: &u8| byte.is_ascii_digit().then(|| number * 10 + u64::from(byte - b'0'));
        let number = (1..=18).contains(&id.len()).then(|| id.iter().try_fold(0, digit)).flatten();
        number.map_or_else(|| Self::Other(id.into()), Self::Number)
    }

    pub fn spelled(&self) -> String {
        match self {
            Self::Number(number) => number.to_string(),
            Self::Other(text) => String::from_utf8_lossy(text).into_owned(),
        }
    }
}

pub fn values(fields: &[u8]) -> impl Iterator<Item = &[u8]> {
    fields.split(|&byte| byte == SEPARATOR)
}

/// The natural number that ends a reference, and what follows the brace.
#[inline]
pub fn numeric_id(text: &[u8]) -> Option<(u64, &[u8])> {
    let mut id = 0;
    for (at, &byte) in text.iter().enumerate().take(18) {
        match byte {
            b'0'..=b'9' => id = id * 10 + u64::from(byte - b'0'),
            b'}' if at > 0 => return Some((id, &text[at + 1..])),
            _ => break,
        }
    }
    None
}

/// Visits the id of each reference in the text of some values.
#[inline]
pub fn each_id(mut text: &[u8], mut visit: impl FnMut(RecordKey)) {
    while let Some(start) = text.iter().position(|&byte| byte == b'"') {
        if let Some((id, rest)) = text[start..].strip_prefix(b"\"ref\":").and_then(numeric_id) {
            visit(RecordKey::Number(id));
            text = rest;
            continue;
        }
        let (string, rest) = text[start..].split_at(string_length(&text[start..]));
        text = rest;
        // Within a value, only a tag is followed by a colon.
        if string == b"\"ref\""
            && let Some(rest) = text.trim_ascii_start().strip_prefix(b":")
        {
            let rest = rest.trim_ascii_start();
            let length = match rest.first() {
                Some(b'"') => string_length(rest),
                _ => rest.iter().take_while(|byte| !matches!(byte, b',' | b'}' | b' ')).count(),
            };
            visit(RecordKey::of(&rest[..length]));
            text = &rest[length..];
        }
    }
}

/// The key and the value in the text of a map's item.
pub fn entry_parts(item: &[u8]) -> Option<[&[u8]; 2]> {
    if let Some(inner) = item.strip_prefix(b"[").and_then(|rest| rest.strip_suffix(b"]"))
        && let Some([b',', value @ ..]) = after_simple(inner)
        && after_simple(value) == Some(&[])
    {
        return Some([&inner[..inner.len() - value.len() - 1], value]);
    }
    let mut scanner = Scanner::new(item);
    let mut after = |byte| scanner.eat(byte).then(|| value(&mut scanner).ok()).flatten();
    Some([after(b'[')?, after(b',')?])
}

/// The name, in its quotes, of the type of a dump's first object, which is the receiver. It is a guess, made
/// without reading the dump.
pub fn first_type(dump: &[u8]) -> &[u8] {
    const KEY: &[u8] = b"\"type\":";
    let rest = memchr::memmem::find(dump, KEY).map_or(&[][..], |at| &dump[at + KEY.len()..]);
    &rest[..string_length(rest)]
}

/// The string that a value is, if it is written as a string and nothing more.
pub fn plain_string(text: &[u8]) -> Option<Cow<'_, str>> {
    text.starts_with(b"\"").then(|| Scanner::new(text).string("a string").ok()).flatten()
}

/// What follows the value that `text` starts with, if that is a small natural number, a reference by one, null or
/// a Boolean. No reader refuses those.
#[inline]
fn after_simple(text: &[u8]) -> Option<&[u8]> {
    fn after_number(text: &[u8]) -> Option<&[u8]> {
        let digits = text.iter().take_while(|byte| byte.is_ascii_digit()).count();
        (digits == 1 || (2..=12).contains(&digits) && text[0] != b'0').then(|| &text[digits..])
    }
    match text.first()? {
        b'{' => after_number(text.strip_prefix(b"{\"ref\":")?)?.strip_prefix(b"}"),
        b'n' => text.strip_prefix(b"null"),
        b't' => text.strip_prefix(b"true"),
        b'f' => text.strip_prefix(b"false"),
        _ => after_number(text),
    }
}

/// Whether each of these values, which are well formed, is one that [`after_simple`] knows.
pub fn are_simple(text: &[u8]) -> bool {
    let mut rest = text;
    while !rest.is_empty() {
        match after_simple(rest) {
            Some([SEPARATOR, next @ ..] | next @ []) => rest = next,
            _ => return false,
        }
    }
    true
}

/// Whether a map's item, which is well formed, is two values that [`after_simple`] knows.
pub fn is_simple_entry(item: &[u8]) -> bool {
    after_simple_entry(item).is_some_and(<[u8]>::is_empty)
}

#[inline]
fn after_simple_entry(text: &[u8]) -> Option<&[u8]> {
    after_simple(after_simple(text.strip_prefix(b"[")?)?.strip_prefix(b",")?)?.strip_prefix(b"]")
}

/// Whether the text of some values has a map that is written in place.
pub fn has_map(text: &[u8]) -> bool {
    let is_tag = |at: usize| {
        text[at..].strip_prefix(b"map\"").is_some_and(|rest| rest.trim_ascii_start().starts_with(b":"))
    };
    memchr::memchr_iter(b'm', text).any(is_tag)
}

/// The length of the string that `text` starts with, quotes included.
#[inline]
fn string_length(text: &[u8]) -> usize {
    let mut at = 1;
    while let Some(&byte) = text.get(at) {
        match byte {
            b'"' => return at + 1,
            b'\\' => at += 2,
            _ => at += 1,
        }
    }
    text.len()
}

/// The text of the next value.
#[inline]
pub fn value<'a>(scanner: &mut Scanner<'a>) -> Scanned<&'a [u8]> {
    scanner.peek();
    let start = scanner.at;
    if scanner.eat_exactly(b"{\"ref\":") && scanner.natural().is_some() && scanner.eat_exactly(b"}") {
        return Ok(&scanner.bytes[start..scanner.at]);
    }
    scanner.at = start;
    if scanner.natural().is_some() {
        return Ok(&scanner.bytes[start..scanner.at]);
    }
    scanner.at = start;
    if let Some(rest) = after_simple_entry(scanner.rest()) {
        scanner.at = scanner.bytes.len() - rest.len();
        return Ok(&scanner.bytes[start..scanner.at]);
    }
    scanner.skip_value()
}

/// Calls `member` with each key as it was written, quotes included, when the scanner is at the key's value.
#[inline]
pub fn members<'a>(
    scanner: &mut Scanner<'a>,
    mut member: impl FnMut(&mut Scanner<'a>, &'a [u8]) -> Scanned<()>,
) -> Scanned<()> {
    let mut more = scanner.open(b'{', "an object")?;
    while more {
        if scanner.peek() != b'"' {
            return Err(scanner.expected("a key in double quotes"));
        }
        let key = &scanner.rest()[..string_length(scanner.rest())];
        scanner.at += key.len();
        scanner.expect(b':', "`:`")?;
        member(scanner, key)?;
        more = scanner.more(b'}')?;
    }
    Ok(())
}

#[inline]
pub fn items<'a>(
    scanner: &mut Scanner<'a>,
    mut item: impl FnMut(&mut Scanner<'a>) -> Scanned<()>,
) -> Scanned<()> {
    let mut more = scanner.open(b'[', "an array")?;
    while more {
        item(scanner)?;
        more = scanner.more(b']')?;
    }
    Ok(())
}

/// Adds a comma, unless this is the first item or member.
pub fn separate(out: &mut Vec<u8>) {
    if !matches!(out.last(), Some(b'[' | b'{' | b':') | None) {
        out.push(b',');
    }
}
