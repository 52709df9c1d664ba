//! JSON as a tree that keeps each number's text and each value's place.

use std::borrow::Cow;
use std::collections::BTreeMap;

use crate::MAX_NESTING;
use crate::error::{ReadFault, Scanned};
use crate::json::Scanner;

pub(super) type JsonMembers<'a> = BTreeMap<Cow<'a, str>, JsonNode<'a>>;

pub(super) struct JsonNode<'a> {
    pub offset: u64,
    pub json: Json<'a>,
}

pub(super) enum Json<'a> {
    Null,
    Bool(bool),
    Number(&'a str),
    Str(Cow<'a, str>),
    Array(Vec<JsonNode<'a>>),
    Object(JsonMembers<'a>),
}

impl<'a> JsonNode<'a> {
    pub fn parse(bytes: &'a [u8]) -> Scanned<Self> {
        let mut scanner = Scanner::new(bytes);
        let node = Self::nested(&mut scanner, 0)?;
        scanner.expect_end().map(|()| node)
    }

    fn nested(scanner: &mut Scanner<'a>, depth: usize) -> Scanned<Self> {
        let offset = scanner.token_offset();
        let json = match scanner.peek() {
            b'[' | b'{' if depth == MAX_NESTING => return Err(ReadFault::too_deep(offset)),
            b'[' => {
                let (mut items, mut more) = (Vec::new(), scanner.open(b'[', "an array")?);
                while more {
                    items.push(Self::nested(scanner, depth + 1)?);
                    more = scanner.more(b']')?;
                }
                Json::Array(items)
            }
            b'{' => {
                let mut members = JsonMembers::new();
                scanner.members("an object", |scanner, key, offset| {
                    if members.contains_key(&key) {
                        return Err(ReadFault::repeated_key(offset, &key));
                    }
                    members.insert(key, Self::nested(scanner, depth + 1)?);
                    Ok(())
                })?;
                Json::Object(members)
            }
            b'"' => Json::Str(scanner.string("a string")?),
            b'-' | b'0'..=b'9' => Json::Number(scanner.number_text()?),
            _ if scanner.eat_exactly(b"null") => Json::Null,
            _ if scanner.eat_exactly(b"true") => Json::Bool(true),
            _ if scanner.eat_exactly(b"false") => Json::Bool(false),
            _ => return Err(scanner.expected("a value")),
        };
        Ok(Self { offset, json })
    }

    pub fn as_str(&self) -> Option<&str> {
        if let Json::Str(text) = &self.json { Some(text) } else { None }
    }

    pub fn as_array(&self) -> Option<&[Self]> {
        if let Json::Array(items) = &self.json { Some(items) } else { None }
    }

    pub fn as_object(&self) -> Option<&JsonMembers<'a>> {
        if let Json::Object(members) = &self.json { Some(members) } else { None }
    }

    pub fn get(&self, key: &str) -> Option<&Self> {
        self.as_object()?.get(key)
    }

    pub fn fault(&self, message: impl Into<String>) -> Box<ReadFault> {
        ReadFault::at(self.offset, message)
    }
}
