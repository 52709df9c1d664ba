//! Replaces the program's text in a dump by tokens.
//!
//! A token is a hash under a key that is made for the run and never stored. So equal strings stay equal
//! across dumps and processes, and a guess at a string cannot be tested.
//!
//! One rule decides for every text, whether it is a string, the key of a table or the name of an enum
//! constant, because any two of them may be compared. A text stays in the clear only if the specification
//! could refer to it. The dump lists those texts under `spared`, so that a later check knows what a token
//! certainly differs from. With the literal `"admin"` and the field `role`, the JavaScript object
//! `{role: "admin", s3cret: "x"}` becomes `{role: "admin", "redacted:1f…": "redacted:9c…"}`.

use std::collections::HashSet;
use std::hash::{BuildHasher, RandomState};

use serde_json::json;

use crate::AgentHints;

/// Keys of a tagged value whose string is not the program's text.
const NOT_TEXT: [&[u8]; 5] = [b"ref", b"float", b"int", b"into", b"invalid"];

/// Types whose field names are chosen at run time, and so may be data.
const PLAIN_TYPES: [&[u8]; 4] =
    [b"Object", b"types.SimpleNamespace", b"SimpleNamespace", b"argparse.Namespace"];

pub(crate) struct Redactor {
    key: RandomState,
    strings: HashSet<String>,
    /// In their [`folded`] form.
    names: HashSet<String>,
    keys: String,
}

/// An open JSON array or object.
enum OpenBracket<'a> {
    Array,
    Object { key: Option<&'a [u8]> },
}

/// What a JSON string is, by its place in a dump.
enum StringRole {
    /// A part of the format, or a name from the program's source.
    Structure,
    /// The type of the object that is being read.
    Type,
    Text,
    EnumName,
    Instant,
    Thread,
    Test,
}

impl Redactor {
    pub fn new(hints: &AgentHints) -> Self {
        let spared = json!({"strings": hints.literals, "names": hints.names});
        Self {
            key: RandomState::new(),
            strings: hints.literals.iter().cloned().collect(),
            names: hints.names.iter().map(|name| folded(name)).collect(),
            keys: format!(r#""redacted":true,"spared":{spared},"#),
        }
    }

    /// The members that tell a reader how the dump was redacted, each followed by a comma.
    pub fn keys(&self) -> &str {
        &self.keys
    }

    pub fn redact(&self, dump: &[u8]) -> Vec<u8> {
        let mut out = Vec::with_capacity(dump.len());
        let mut path = Vec::new();
        let mut is_plain = true;
        let mut rest = dump;
        while let Some(&byte) = rest.first() {
            let (token, after) = rest.split_at(if byte == b'"' { string_length(rest) } else { 1 });
            rest = after;
            let inside = token.get(1..token.len() - 1).unwrap_or_default();
            let mut role = StringRole::Structure;
            match (byte, path.last_mut()) {
                (b'[', _) => path.push(OpenBracket::Array),
                (b'{', _) => {
                    // An object counts as plain until it has given its type.
                    is_plain |= path.len() == 2;
                    path.push(OpenBracket::Object { key: None });
                }
                (b']' | b'}', _) => drop(path.pop()),
                (b',', Some(OpenBracket::Object { key })) => *key = None,
                (b'"', Some(OpenBracket::Object { key: key @ None })) => {
                    *key = Some(inside);
                    if is_field_name(&path) && (is_plain || !could_be_declared(inside)) {
                        role = StringRole::Text;
                    }
                }
                (b'"', _) => role = role_at(&path),
                _ => {}
            }
            match role {
                StringRole::Text => self.write_text(token, &mut out),
                StringRole::Thread if !is_default_thread_name(inside) => self.write_text(token, &mut out),
                // With no specification every constant would be hidden, and no later check could read one.
                StringRole::EnumName if !self.names.is_empty() => self.write_text(token, &mut out),
                StringRole::Instant => out.extend_from_slice(br#"{"unknown":true}"#),
                StringRole::Type => {
                    is_plain = PLAIN_TYPES.contains(&inside);
                    out.extend_from_slice(token);
                }
                StringRole::Test if !could_be_test_function(inside) => self.write_text(token, &mut out),
                StringRole::Structure | StringRole::Thread | StringRole::Test | StringRole::EnumName => {
                    out.extend_from_slice(token)
                }
            }
        }
        out
    }

    fn is_spared(&self, text: &str) -> bool {
        text.is_empty() || self.strings.contains(text) || self.names.contains(&folded(text))
    }

    fn write_text(&self, quoted: &[u8], out: &mut Vec<u8>) {
        // A string with half a surrogate pair does not decode, and is hashed as it was written.
        let decoded = serde_json::from_slice::<String>(quoted);
        let text = match &decoded {
            Ok(text) if self.is_spared(text) => return out.extend_from_slice(quoted),
            Ok(text) => text.as_bytes(),
            Err(_) => quoted,
        };
        let half = |which: u8| self.key.hash_one((which, decoded.is_ok(), text));
        out.extend_from_slice(format!("\"redacted:{:016x}{:08x}\"", half(0), half(1) >> 32).as_bytes());
    }
}

/// What all the spellings of a name have in common: `inprogress` for `InProgress` and `in_progress`.
fn folded(name: &str) -> String {
    name.chars().filter(|c| !matches!(c, '_' | '#' | '-' | ' ')).flat_map(char::to_lowercase).collect()
}

/// Whether a field's name looks like one from the source: `next`, `#size`, `Base.count` or `total()`.
fn could_be_declared(name: &[u8]) -> bool {
    let name = name.strip_suffix(b"()").unwrap_or(name);
    let fits = |byte: &u8| byte.is_ascii_alphanumeric() || !byte.is_ascii() || b"_$#.\\".contains(byte);
    name.iter().all(fits) && !name.first().is_some_and(u8::is_ascii_digit)
}

/// A server may name a thread after its request, so only the names that runtimes give are kept.
fn is_default_thread_name(name: &[u8]) -> bool {
    let stem: Vec<u8> =
        name.iter().filter(|byte| byte.is_ascii_alphabetic()).map(u8::to_ascii_lowercase).collect();
    [&b"main"[..], b"mainthread", b"thread", b"worker", b"poolthread"].contains(&stem.as_slice())
}

/// A test's title or arguments may hold the program's data, so only a name from the source is kept.
fn could_be_test_function(name: &[u8]) -> bool {
    name.split(|byte| b"/:".contains(byte)).all(could_be_declared)
}

/// The length of the string that `text` starts with, quotes included.
///
/// This is all the tokenizing that redaction needs, since every other byte is copied as it is. A JSON parser
/// would not do: as `perf/plumbing` shows, jiter and serde_json stop at half of a surrogate pair, which a
/// program's string may hold. Even a damaged dump must be redacted to its end, because it may be written out.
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

fn key_at<'a>(path: &[OpenBracket<'a>], depth: usize) -> Option<&'a [u8]> {
    match path.get(depth) {
        Some(&OpenBracket::Object { key }) => key,
        _ => None,
    }
}

fn is_field_name(path: &[OpenBracket]) -> bool {
    path.len() == 4
        && matches!((key_at(path, 0), key_at(path, 2)), (Some(b"objects" | b"detached"), Some(b"fields")))
}

/// The role of a string that is not a key.
fn role_at(path: &[OpenBracket]) -> StringRole {
    // Keys up to this depth are the format's or the program's names. Deeper ones are the tags of values.
    let value_depth = match (key_at(path, 0), key_at(path, 2)) {
        (Some(b"thread"), _) => return StringRole::Thread,
        (Some(b"test"), _) => return StringRole::Test,
        (Some(b"objects" | b"detached"), Some(b"type")) => return StringRole::Type,
        (Some(b"roots"), _) => 2,
        (Some(b"objects" | b"detached"), Some(b"value" | b"edits")) => 3,
        (Some(b"objects" | b"detached"), Some(b"fields")) | (Some(b"types"), Some(b"statics")) => 4,
        _ => return StringRole::Structure,
    };
    match key_at(path, path.len() - 1).filter(|_| path.len() > value_depth) {
        Some(b"enum") => StringRole::EnumName,
        Some(b"instant") => StringRole::Instant,
        Some(tag) if NOT_TEXT.contains(&tag) => StringRole::Structure,
        _ => StringRole::Text,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::Value;

    use super::*;

    fn redactor(literals: &[&str], names: &[&str]) -> Redactor {
        let owned = |texts: &[&str]| texts.iter().map(|&text| text.to_owned()).collect();
        Redactor::new(&AgentHints { literals: owned(literals), names: owned(names), ..AgentHints::default() })
    }

    fn redacted(redactor: &Redactor, dump: &str) -> Value {
        serde_json::from_slice(&redactor.redact(dump.as_bytes())).unwrap()
    }

    /// A dump that has this text, which is written as JSON, in every place that can hold one.
    fn dump(text: &str) -> String {
        let objects = r##"[{"id": "a", "type": "A", "value": {"map": [[TEXT, {"set": [TEXT]}]]},
            "fields": {"int": TEXT, "type": TEXT, "#state": "open", "none": "", "total()": {"int": "7"},
                "colour": {"enum": TEXT, "value": TEXT}, "path": {"text": TEXT, "plain": {"ref": "a"}}}},
            {"id": 2, "type": "Object", "fields": {TEXT: 1, "user_name": "IN_PROGRESS"}},
            {"id": 3, "type": "Table", "fields": {TEXT: 1}}]"##;
        let whole = r#"{"at": "A.f", "thread": TEXT, "params": ["ref"], "roots": {"ref": TEXT},
            "types": {"A": {"supers": ["B"], "statics": {"enum": TEXT}}},
            "objects": OBJECTS, "detached": OBJECTS}"#;
        whole.replace("OBJECTS", objects).replace("TEXT", text)
    }

    #[test]
    fn only_data_is_replaced_and_equal_texts_stay_equal() {
        let redactor = redactor(&["open"], &["InProgress", "userName"]);
        let hidden = redacted(&redactor, &dump(r#""pass\\\"word\\""#));
        let token = &hidden["roots"]["ref"];
        assert!(token.as_str().unwrap().starts_with("redacted:"));
        assert_eq!(hidden, serde_json::from_str::<Value>(&dump(&token.to_string())).unwrap());
        assert_ne!(*token, redacted(&redactor, &dump(r#""Open""#))["roots"]["ref"]);
        assert_ne!(redacted(&redactor, &dump(r#""Open""#))["roots"]["ref"], "Open");
    }

    #[test]
    fn an_instant_is_unknown_and_its_other_reading_is_hidden() {
        let dump =
            r#"{"thread": "Thread-2", "roots": {"born": {"instant": "1990-01-02", "plain": "1990-01-02"}}}"#;
        let hidden = redacted(&redactor(&[], &[]), dump);
        assert_eq!(hidden["roots"]["born"]["instant"], json!({"unknown": true}));
        assert_eq!(hidden["thread"], "Thread-2");
        assert!(
            could_be_test_function(b"tests/test_a.py::test_b")
                && !could_be_test_function(b"a.py::test_b[pw]")
        );
        assert!(!hidden.to_string().contains("1990-"));
    }

    #[test]
    fn without_a_specification_constants_and_declared_fields_stay() {
        let dump = r#"{"objects": [{"id": 1, "type": "Lamp", "fields": {"colour": {"enum": "RED"}}}]}"#;
        assert_eq!(redactor(&[], &[]).redact(dump.as_bytes()), dump.as_bytes());
    }

    #[test]
    fn escapes_do_not_change_the_token() {
        let redactor = redactor(&[], &[]);
        let escaped = redactor.redact(br#"{"roots":{"a":"\u00e9"}}"#);
        assert_eq!(escaped, redactor.redact(r#"{"roots":{"a":"é"}}"#.as_bytes()));
    }
}
