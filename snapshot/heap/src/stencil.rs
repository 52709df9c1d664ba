//! Reads a line of a log by the form of an earlier line.
//!
//! Most lines of a log differ from an earlier one only in a few values. A stencil is the text of that line with
//! holes where those values were. A line fits if it has the same bytes around the holes, and a JSON scalar in
//! each. It is then plain JSON with the same members as the first. `{"op": _, "file": _}` fits
//! `{"op": "open", "file": 7}`, and does not fit `{"file": 7}` or `{"op":"open","file":7}`.

use std::borrow::Cow;

use crate::json::Scanner;

/// The readers limit the digits of a number, so a longer one is left to them.
const MAX_NUMBER_BYTES: usize = 40;

/// What a line has in a hole.
pub enum Scalar<'a> {
    Text(Cow<'a, str>),
    /// As it is written, which is without an exponent.
    Number(&'a str),
    /// `null`, `true` or `false`.
    Keyword,
}

pub struct Stencil<H> {
    /// Each hole with the text in front of it.
    holes: Vec<(Box<[u8]>, H)>,
    end: Box<[u8]>,
    max_number_bytes: usize,
}

impl<H> Stencil<H> {
    /// `None` unless the line is an object of scalars. `hole` is asked of each member whether its value may vary.
    pub fn new(
        line: &[u8],
        limits: &crate::Limits,
        mut hole: impl FnMut(&str, Scalar<'_>) -> Option<H>,
    ) -> Option<Self> {
        let max_number_bytes = MAX_NUMBER_BYTES.min(limits.max_digits);
        let (mut scanner, mut holes, mut kept) = (Scanner::new(line), Vec::new(), 0);
        let mut more = scanner.open(b'{', "an object").ok()?;
        while more {
            // What follows this one key can make a document a heap snapshot.
            let key = scanner.key().ok().filter(|key| key != "snapshot")?;
            let start = scanner.token_offset() as usize;
            if let Some(hole) = hole(&key, scalar(&mut scanner, max_number_bytes)?) {
                holes.push((line[kept..start].into(), hole));
                kept = scanner.at;
            }
            more = scanner.more(b'}').ok()?;
        }
        Some(Self { holes, end: line[kept..].into(), max_number_bytes })
    }

    /// Whether the line fits, and `take` accepts what it has in each hole.
    pub fn read(&self, line: &[u8], mut take: impl FnMut(&H, Scalar<'_>) -> bool) -> bool {
        let mut scanner = Scanner::new(line);
        let is_filled = |(front, hole): &(Box<[u8]>, H)| {
            scanner.rest().starts_with(front) && {
                scanner.at += front.len();
                scalar(&mut scanner, self.max_number_bytes).is_some_and(|scalar| take(hole, scalar))
            }
        };
        self.holes.iter().all(is_filled) && scanner.rest() == &*self.end
    }
}

fn scalar<'a>(scanner: &mut Scanner<'a>, max_number_bytes: usize) -> Option<Scalar<'a>> {
    match scanner.rest().first()? {
        b'"' => scanner.string("a string").ok().map(Scalar::Text),
        b'-' | b'0'..=b'9' => {
            let is_plain = |text: &&str| text.len() <= max_number_bytes && !text.bytes().any(|it| it > b'9');
            scanner.number_text().ok().filter(is_plain).map(Scalar::Number)
        }
        _ => (scanner.eat_exactly(b"null") || scanner.eat_exactly(b"true") || scanner.eat_exactly(b"false"))
            .then_some(Scalar::Keyword),
    }
}
