//! Replaces the program's strings in a dump by tokens.
//!
//! A token is a hash under a key that is made for the run and never stored. So equal strings stay equal
//! across dumps and processes, and a guess at a string cannot be tested. Names, ids and enum constants stay.

use std::collections::HashSet;
use std::hash::{BuildHasher, RandomState};

/// Keys of a tagged value whose string is not the program's data.
const TAGS: [&[u8]; 6] = [b"ref", b"enum", b"float", b"int", b"into", b"invalid"];

pub(crate) struct Redactor {
    key: RandomState,
    spared: HashSet<String>,
}

/// An open JSON array or object.
enum Level<'a> {
    Array,
    Object { key: Option<&'a [u8]> },
}

impl Redactor {
    pub fn new(spared: &[String]) -> Self {
        Self { key: RandomState::new(), spared: spared.iter().cloned().collect() }
    }

    pub fn redact(&self, dump: &[u8]) -> Vec<u8> {
        let mut out = Vec::with_capacity(dump.len());
        let mut path = Vec::new();
        let mut rest = dump;
        while let Some(&byte) = rest.first() {
            let (token, after) = rest.split_at(if byte == b'"' { string_length(rest) } else { 1 });
            rest = after;
            match (byte, path.last_mut()) {
                (b'[', _) => path.push(Level::Array),
                (b'{', _) => path.push(Level::Object { key: None }),
                (b']' | b'}', _) => drop(path.pop()),
                (b',', Some(Level::Object { key })) => *key = None,
                (b'"', Some(Level::Object { key: key @ None })) => {
                    *key = Some(token.get(1..token.len() - 1).unwrap_or_default());
                }
                #[expect(clippy::collapsible_match, reason = "a guard cannot borrow the path")]
                (b'"', _) => {
                    if is_program_data(&path) {
                        self.write_token(token, &mut out);
                        continue;
                    }
                }
                _ => {}
            }
            out.extend_from_slice(token);
        }
        out
    }

    fn write_token(&self, quoted: &[u8], out: &mut Vec<u8>) {
        // A string with half a surrogate pair does not decode, and is hashed as it was written.
        let decoded = serde_json::from_slice::<String>(quoted);
        let text = match &decoded {
            Ok(text) if text.is_empty() || self.spared.contains(text) => {
                return out.extend_from_slice(quoted);
            }
            Ok(text) => text.as_bytes(),
            Err(_) => quoted,
        };
        let half = |which: u8| self.key.hash_one((which, decoded.is_ok(), text));
        out.extend_from_slice(format!("\"redacted:{:016x}{:08x}\"", half(0), half(1) >> 32).as_bytes());
    }
}

/// The length of the string that `text` starts with, quotes included.
fn string_length(text: &[u8]) -> usize {
    let mut at = 1;
    while let Some(offset) = text.get(at..).and_then(|rest| memchr::memchr2(b'"', b'\\', rest)) {
        if text[at + offset] == b'"' {
            return at + offset + 1;
        }
        at += offset + 2;
    }
    text.len()
}

fn is_program_data(path: &[Level]) -> bool {
    let key = |depth: usize| match path.get(depth) {
        Some(&Level::Object { key }) => key,
        _ => None,
    };
    let value_depth = match (key(0), key(2)) {
        (Some(b"roots"), _) => 2,
        (Some(b"objects"), Some(b"value")) => 3,
        (Some(b"objects"), Some(b"fields")) | (Some(b"types"), Some(b"statics")) => 4,
        _ => return false,
    };
    path.len() <= value_depth || !key(path.len() - 1).is_some_and(|tag| TAGS.contains(&tag))
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn dump(secret: &Value) -> Value {
        json!({"at": "A.f", "params": ["ref"], "roots": {"ref": secret, "this": {"ref": "a"}},
            "types": {"A": {"supers": ["B"], "statics": {"enum": secret}}},
            "objects": [{"id": "a", "type": "A", "value": {"map": [[secret, {"set": [secret]}]]},
                "fields": {"int": secret, "colour": {"enum": "RED"}, "state": "open", "none": ""}}]})
    }

    #[test]
    fn only_data_is_replaced_and_equal_strings_stay_equal() {
        let redactor = Redactor::new(&["open".to_owned()]);
        let redact = |dump: Value| -> Value {
            serde_json::from_slice(&redactor.redact(dump.to_string().as_bytes())).unwrap()
        };
        let redacted = redact(dump(&json!("pass\\\"word\\")));
        let token = &redacted["roots"]["ref"];
        assert!(token.as_str().unwrap().starts_with("redacted:"));
        assert_eq!(redacted, dump(token));
        assert_ne!(redacted, redact(dump(&json!("other"))));
    }

    #[test]
    fn escapes_do_not_change_the_token() {
        let redactor = Redactor::new(&[]);
        let escaped = redactor.redact(br#"{"roots":{"a":"\u00e9"}}"#);
        assert_eq!(escaped, redactor.redact(r#"{"roots":{"a":"é"}}"#.as_bytes()));
    }
}
