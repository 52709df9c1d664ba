//! Reads a line of a log by the layout of an earlier line.
//!
//! Most lines of a log differ from an earlier one only in their values. A stencil is the text of that line with a
//! hole for each member that holds a scalar, or a list of scalars that is not empty. A line fits if it has the same
//! bytes around the holes. It is then plain JSON with the same objects and members as the first.
//! `{"op": _, "data": {"tags": [_]}}` fits `{"op": "open", "data": {"tags": [7, 8]}}`, and does not fit
//! `{"op": "open", "data": null}` or `{"op":"open","data":{"tags":[7]}}`.

use std::borrow::Cow;

use crate::json::Scanner;

/// The readers limit the digits of a number, so a longer one is left to them.
const MAX_NUMBER_BYTES: usize = 40;
const MAX_DEPTH: usize = 16;

pub enum Scalar<'a> {
    Text(Cow<'a, str>),
    /// As it is written, which is without an exponent.
    Number(&'a str),
    /// `null`, `true` or `false`.
    Keyword,
}

/// What a line has in a hole.
pub struct Filling<'a> {
    /// As it is written.
    pub text: &'a [u8],
    pub value: HoleValue<'a>,
}

pub enum HoleValue<'a> {
    One(Scalar<'a>),
    List(Vec<Scalar<'a>>),
}

pub struct StencilHole {
    /// The id of the object that has the member. Objects are numbered from 1, in the order in which they open.
    pub object: u64,
    pub member: String,
    is_list: bool,
    /// The text between this hole and the one before.
    front: Box<[u8]>,
}

pub struct Stencil {
    holes: Vec<StencilHole>,
    end: Box<[u8]>,
    max_number_bytes: usize,
}

/// Cuts the holes into a line.
struct Cutter<'a> {
    line: &'a [u8],
    scanner: Scanner<'a>,
    stencil: Stencil,
    objects: u64,
    /// Where the last hole ended.
    kept: usize,
}

impl Stencil {
    /// `None` unless the line is an object. It must be one that the reader has accepted as plain JSON.
    pub fn new(line: &[u8], limits: &crate::Limits) -> Option<Self> {
        let max_number_bytes = MAX_NUMBER_BYTES.min(limits.max_digits);
        let stencil = Self { holes: Vec::new(), end: Box::default(), max_number_bytes };
        let mut cutter = Cutter { line, scanner: Scanner::new(line), stencil, objects: 0, kept: 0 };
        cutter.object(0)?;
        Some(Self { end: line[cutter.kept..].into(), ..cutter.stencil })
    }

    pub fn holes(&self) -> &[StencilHole] {
        &self.holes
    }

    /// Whether the line fits. If so, `fillings` has what is in each hole.
    pub fn read<'a>(&self, line: &'a [u8], fillings: &mut Vec<Filling<'a>>) -> bool {
        let mut scanner = Scanner::new(line);
        fillings.clear();
        fillings.reserve(self.holes.len());
        for hole in &self.holes {
            if !scanner.rest().starts_with(&hole.front) {
                return false;
            }
            scanner.at += hole.front.len();
            let start = scanner.at;
            let Some(value) = self.value(&mut scanner, hole.is_list) else { return false };
            fillings.push(Filling { text: &line[start..scanner.at], value });
        }
        scanner.rest() == &*self.end
    }

    #[inline]
    fn value<'a>(&self, scanner: &mut Scanner<'a>, is_list: bool) -> Option<HoleValue<'a>> {
        if !is_list {
            return self.scalar(scanner).map(HoleValue::One);
        }
        scanner.eat_exactly(b"[").then_some(())?;
        let mut items = Vec::new();
        loop {
            scanner.peek();
            items.push(self.scalar(scanner)?);
            if scanner.eat(b']') {
                return Some(HoleValue::List(items));
            }
            scanner.eat(b',').then_some(())?;
        }
    }

    #[inline]
    fn scalar<'a>(&self, scanner: &mut Scanner<'a>) -> Option<Scalar<'a>> {
        match scanner.rest().first()? {
            b'"' => scanner.string("a string").ok().map(Scalar::Text),
            b'-' | b'0'..=b'9' => {
                let is_plain =
                    |text: &&str| text.len() <= self.max_number_bytes && !text.bytes().any(|it| it > b'9');
                scanner.number_text().ok().filter(is_plain).map(Scalar::Number)
            }
            _ => (scanner.eat_exactly(b"null")
                || scanner.eat_exactly(b"true")
                || scanner.eat_exactly(b"false"))
            .then_some(Scalar::Keyword),
        }
    }
}

impl Cutter<'_> {
    fn object(&mut self, depth: usize) -> Option<()> {
        self.objects += 1;
        let (object, mut more) = (self.objects, self.scanner.open(b'{', "an object").ok()?);
        while more {
            let member = self.scanner.key().ok()?;
            let (next, start) = (self.scanner.peek(), self.scanner.at);
            // The values under these keys can make a document a heap snapshot or a report.
            if depth == 0 && (member == "snapshot" || member == "runs" && next == b'[') {
                return None;
            }
            let is_list = next == b'[';
            if self.stencil.value(&mut self.scanner, is_list).is_some() {
                let front = self.line[self.kept..start].into();
                self.stencil.holes.push(StencilHole { object, member: member.into_owned(), is_list, front });
                self.kept = self.scanner.at;
            } else {
                self.scanner.at = start;
                self.other(depth + 1)?;
            }
            more = self.scanner.more(b'}').ok()?;
        }
        Some(())
    }

    /// A value that is no hole itself, though it may have some.
    fn other(&mut self, depth: usize) -> Option<()> {
        match self.scanner.peek() {
            _ if depth > MAX_DEPTH => None,
            b'{' => self.object(depth),
            b'[' => {
                let mut more = self.scanner.open(b'[', "an array").ok()?;
                while more {
                    self.other(depth + 1)?;
                    more = self.scanner.more(b']').ok()?;
                }
                Some(())
            }
            _ => self.stencil.scalar(&mut self.scanner).map(drop),
        }
    }
}
