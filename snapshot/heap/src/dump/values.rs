//! A dump's values and ids.

use super::keys;
use crate::error::{ReadFault, Scanned};
use crate::json::Scanner;
use crate::value::WordStore;
use crate::word::tag;
use crate::{HeapValue, Id, Limits, MAX_NESTING, Reading, Word, WordKind};

const FORMS: [&str; 10] = ["ref", "enum", "set", "map", "tuple", "int", "float", "invalid", "cut", "unknown"];

const READINGS: [&str; 3] = ["instant", "number", "text"];

/// The members of a value that is written as a JSON object.
#[derive(Default)]
struct Tagged {
    form: Option<Word>,
    into: Option<Word>,
    reading: Option<Reading>,
    plain: Option<Word>,
    /// The string or number that an enum constant stands for.
    value: Option<Word>,
}

pub(crate) struct ValueReader {
    pub store: WordStore,
    /// The items of the containers that are open.
    items: Vec<Word>,
    limits: Limits,
}

impl ValueReader {
    pub fn new(limits: &Limits) -> Self {
        Self { store: WordStore::default(), items: Vec::new(), limits: *limits }
    }

    #[inline(always)]
    pub fn read(&mut self, scanner: &mut Scanner<'_>) -> Scanned<Word> {
        self.nested(scanner, 0)
    }

    #[inline(always)]
    pub fn id(&mut self, scanner: &mut Scanner<'_>) -> Scanned<Word> {
        match scanner.natural() {
            Some(number) => Ok(Word::new(tag::ID_NUMBER, number)),
            None => self.unusual_id(scanner),
        }
    }

    fn unusual_id(&mut self, scanner: &mut Scanner<'_>) -> Scanned<Word> {
        const WHAT: &str = "an id, which is an integer or a string";
        if !matches!(scanner.peek(), b'-' | b'0'..=b'9') {
            return Ok(Word::new(tag::ID_TEXT, scanner.interned(&mut self.store.strings, WHAT)?));
        }
        let offset = scanner.offset();
        let word = scanner.number(&mut self.store, &self.limits)?;
        let number = match self.store.value(word) {
            HeapValue::Int(number) => Some(number.into()),
            HeapValue::BigInt(number) => number.try_into().ok(),
            _ => None,
        };
        let number = number.ok_or_else(|| {
            ReadFault::at(offset, "an id must be a string, or an integer of at most 128 bits")
        })?;
        Ok(self.store.id(Id::Int(number)))
    }

    /// The commonest values in their shortest spelling are read here, and all others by `any`.
    #[inline(always)]
    fn nested(&mut self, scanner: &mut Scanner<'_>, depth: usize) -> Scanned<Word> {
        let start = scanner.at;
        if scanner.eat_exactly(b"{\"ref\":") {
            scanner.eat_exactly(b" ");
            let id = self.id(scanner)?;
            if scanner.eat_exactly(b"}") {
                return Ok(id);
            }
            scanner.at = start;
        } else if scanner.eat_exactly(b"null") {
            return Ok(Word::NULL);
        } else if let Some(number) = scanner.natural() {
            return Ok(Word::int(number as i64));
        }
        self.any(scanner, depth)
    }

    fn any(&mut self, scanner: &mut Scanner<'_>, depth: usize) -> Scanned<Word> {
        match scanner.peek() {
            b'[' => self.container(scanner, tag::LIST, depth),
            b'{' => self.tagged(scanner, depth),
            _ => scanner.scalar(&mut self.store, &self.limits),
        }
    }

    fn container(&mut self, scanner: &mut Scanner<'_>, tag: u8, depth: usize) -> Scanned<Word> {
        if depth >= MAX_NESTING {
            return Err(ReadFault::too_deep(scanner.offset()));
        }
        if depth == 0 {
            // A scan that ran out of bytes leaves its items behind.
            self.items.clear();
        }
        let first = self.items.len();
        let mut more = scanner.open(b'[', "an array")?;
        while more {
            if tag == tag::MAP {
                scanner.expect(b'[', "a map entry, which is `[key, value]`")?;
                self.item(scanner, depth)?;
                scanner.expect(b',', "`,` and the entry's value")?;
                self.item(scanner, depth)?;
                scanner.expect(b']', "`]` after the entry's key and value")?;
            } else {
                self.item(scanner, depth)?;
            }
            more = scanner.more(b']')?;
        }
        let word = self.store.container(tag, &self.items[first..]);
        self.items.truncate(first);
        Ok(word)
    }

    #[inline(always)]
    fn item(&mut self, scanner: &mut Scanner<'_>, depth: usize) -> Scanned<()> {
        scanner.peek();
        let item = self.nested(scanner, depth + 1)?;
        self.items.push(item);
        Ok(())
    }

    /// A value that is written as a JSON object.
    fn tagged(&mut self, scanner: &mut Scanner<'_>, depth: usize) -> Scanned<Word> {
        let offset = scanner.offset();
        let (mut word, mut more) = (None, true);
        if scanner.eat_exactly(b"{\"enum\":") {
            word = Some(self.text(scanner, tag::ENUM)?);
        } else if scanner.eat_exactly(b"{\"set\":") {
            word = Some(self.container(scanner, tag::SET, depth)?);
        } else {
            more = scanner.open(b'{', "a value")?;
        }
        if let Some(word) = word
            && !scanner.more(b'}')?
        {
            return Ok(word);
        }
        let mut tagged = Tagged { form: word, ..Tagged::default() };
        while more {
            self.member(scanner, &mut tagged, depth)?;
            more = scanner.more(b'}')?;
        }
        self.combine(tagged, offset)
    }

    fn member(&mut self, scanner: &mut Scanner<'_>, tagged: &mut Tagged, depth: usize) -> Scanned<()> {
        let offset = scanner.token_offset();
        let key = &*scanner.key()?;
        let second =
            || Err(ReadFault::at(offset, format!("a value has one form, but `{key}` is its second")));
        let is_repeated = match key {
            "into" => tagged.into.replace(self.text(scanner, tag::STR)?).is_some(),
            "plain" => tagged.plain.replace(self.inner(scanner, depth)?).is_some(),
            "value" => tagged.value.replace(self.enum_value(scanner, depth)?).is_some(),
            // It only keeps a constant's object reachable. That object names its constant itself.
            "object" => scanner.skip_value().map(|_| false)?,
            _ if FORMS.contains(&key) && tagged.form.is_some() => return second(),
            _ if FORMS.contains(&key) => tagged.form.replace(self.form(scanner, key, depth)?).is_some(),
            _ if READINGS.contains(&key) && tagged.reading.is_some() => return second(),
            _ if READINGS.contains(&key) => {
                tagged.reading.replace(self.reading(scanner, key, depth)?).is_some()
            }
            _ => {
                keys::refuse_near_miss(key, offset, &keys::OF_VALUE)?;
                scanner.skip_value().map(|_| false)?
            }
        };
        if is_repeated { Err(ReadFault::repeated_key(offset, key)) } else { Ok(()) }
    }

    /// The one value that the members of the JSON object at `offset` spell together.
    fn combine(&mut self, tagged: Tagged, offset: u64) -> Scanned<Word> {
        match tagged {
            Tagged { form: Some(id), into: Some(path), .. } if id.is_id() => {
                Ok(self.store.container(tag::INTERIOR, &[id, path]))
            }
            Tagged { into: Some(_), .. } => Err(ReadFault::at(offset, "`into` goes only with `ref`")),
            Tagged { form: Some(_), plain: Some(_), .. } => {
                Err(ReadFault::at(offset, format!("`plain` goes only with one of {}", READINGS.join(", "))))
            }
            Tagged { form: Some(name), value: Some(value), .. }
                if name.tag() == tag::ENUM && value != Word::NULL =>
            {
                Ok(self.store.dual(Reading::EnumValue(value), name))
            }
            Tagged { form: Some(word), .. } => Ok(word),
            Tagged { reading: Some(reading), plain: Some(plain), .. } => Ok(self.store.dual(reading, plain)),
            Tagged { reading: Some(reading @ Reading::Instant(text)), .. } => {
                Ok(self.store.dual(reading, text))
            }
            Tagged { reading: Some(Reading::Number(word) | Reading::Text(word)), .. } => Ok(word),
            _ => Err(ReadFault::at(
                offset,
                format!(
                    "this value has none of the keys {}, {}; an object goes in `objects`, and is given here as {{\"ref\": ID}}",
                    FORMS.join(", "),
                    READINGS.join(", ")
                ),
            )),
        }
    }

    /// A value within another. It counts as nested, which bounds the recursion.
    fn inner(&mut self, scanner: &mut Scanner<'_>, depth: usize) -> Scanned<Word> {
        if depth >= MAX_NESTING && matches!(scanner.peek(), b'{' | b'[') {
            return Err(ReadFault::too_deep(scanner.offset()));
        }
        scanner.peek();
        self.nested(scanner, depth + 1)
    }

    fn reading(&mut self, scanner: &mut Scanner<'_>, key: &str, depth: usize) -> Scanned<Reading> {
        let offset = scanner.token_offset();
        let word = self.inner(scanner, depth)?;
        let (reading, fits, what) = match key {
            "instant" => (Reading::Instant(word), word.kind() == WordKind::Str, "an ISO 8601 string"),
            "text" => (Reading::Text(word), word.kind() == WordKind::Str, "a string"),
            _ => (Reading::Number(word), is_number(word), "a number"),
        };
        if fits || word == Word::UNKNOWN {
            return Ok(reading);
        }
        Err(ReadFault::at(offset, format!("`{key}` must be {what}, or {{\"unknown\": true}}")))
    }

    /// Null for anything but a string or a number, which leaves the constant with its name alone.
    fn enum_value(&mut self, scanner: &mut Scanner<'_>, depth: usize) -> Scanned<Word> {
        let (start, items) = (scanner.at, self.items.len());
        match self.inner(scanner, depth) {
            Ok(word) if word.kind() == WordKind::Str || is_number(word) || word == Word::UNKNOWN => Ok(word),
            Err(fault) if fault.limit.is_some() => Err(fault),
            _ => {
                scanner.at = start;
                self.items.truncate(items);
                scanner.skip_value().map(|_| Word::NULL)
            }
        }
    }

    fn form(&mut self, scanner: &mut Scanner<'_>, form: &str, depth: usize) -> Scanned<Word> {
        scanner.peek();
        match form {
            "ref" => self.id(scanner),
            "enum" => self.text(scanner, tag::ENUM),
            "invalid" => self.text(scanner, tag::INVALID),
            "set" => self.container(scanner, tag::SET, depth),
            "map" => self.container(scanner, tag::MAP, depth),
            "tuple" => self.container(scanner, tag::TUPLE, depth),
            "int" | "float" => self.quoted_number(scanner, form == "int"),
            _ if !scanner.eat_exactly(b"true") => Err(scanner.expected("`true`")),
            "cut" => Ok(Word::CUT),
            _ => Ok(Word::UNKNOWN),
        }
    }

    #[inline]
    fn text(&mut self, scanner: &mut Scanner<'_>, tag: u8) -> Scanned<Word> {
        scanner.peek();
        Ok(Word::new(tag, scanner.interned(&mut self.store.strings, "a string")?))
    }

    fn quoted_number(&mut self, scanner: &mut Scanner<'_>, whole: bool) -> Scanned<Word> {
        let what = if whole { "decimal digits in quotes" } else { r#""nan", "inf" or "-inf""# };
        let offset = scanner.offset();
        let text = scanner.string(what)?;
        if !whole && let Some(number) = text.parse::<f64>().ok().filter(|number| !number.is_finite()) {
            return Ok(self.store.non_finite(number));
        }
        let mut inner = Scanner { base: offset + 1, ..Scanner::new(text.as_bytes()) };
        match inner.number(&mut self.store, &self.limits) {
            Ok(word) if inner.rest().is_empty() && !(whole && word.kind() == WordKind::Fraction) => Ok(word),
            Err(fault) if fault.limit.is_some() => Err(fault),
            _ => Err(ReadFault::at(offset, format!("expected {what}"))),
        }
    }
}

fn is_number(word: Word) -> bool {
    matches!(word.kind(), WordKind::Int | WordKind::BigInt | WordKind::Fraction | WordKind::NonFinite)
}
