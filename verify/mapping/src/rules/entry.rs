//! The entries of a TOML document, each with its place in the file.
//!
//! Invariant: the span of a line holds exactly that line's text. So an error in `size = "this.szie"` can
//! point at `szie` itself.

use std::ops::Range;

use embee_spec::{Diagnostic, FileId, SourceFile, Sources, Span};
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::Line;
use crate::datum::Datum;
use crate::names;
use crate::number::Number;

#[derive(Clone)]
pub(super) struct TomlEntry<'a> {
    pub key: String,
    pub key_span: Span,
    value: &'a Spanned<DeValue<'a>>,
}

pub(super) fn span(file: FileId, range: Range<usize>) -> Span {
    Span { file, start: range.start as u32, end: range.end as u32 }
}

/// In the order of the file.
pub(super) fn entries<'a>(file: FileId, table: &'a DeTable<'a>) -> Vec<TomlEntry<'a>> {
    let entry = |(key, value): (&Spanned<toml::de::DeString<'a>>, _)| TomlEntry {
        key: key.get_ref().to_string(),
        key_span: span(file, key.span()),
        value,
    };
    let mut entries: Vec<_> = table.iter().map(entry).collect();
    entries.sort_by_key(|entry| entry.key_span);
    entries
}

impl<'a> TomlEntry<'a> {
    pub fn expected(&self, what: &str) -> Diagnostic {
        let found = format!("this is of type {}", self.value.get_ref().type_str());
        Diagnostic::error(format!("`{}` must be {what}", self.key)).at(self.value_span(), found)
    }

    pub fn unknown(&self, noun: &str, known: &[&str]) -> Diagnostic {
        Diagnostic::error(format!("there is no {noun} `{}`", self.key))
            .at(self.key_span, "")
            .help(names::suggestion(&self.key, known, &format!("{noun}s")))
    }

    fn value_span(&self) -> Span {
        span(self.key_span.file, self.value.span())
    }

    pub fn table(&self) -> Option<Vec<Self>> {
        self.value.get_ref().as_table().map(|table| entries(self.key_span.file, table))
    }

    /// The items of an array, each under this entry's key.
    pub fn items(&self) -> Option<Vec<Self>> {
        let items = self.value.get_ref().as_array()?;
        Some(items.iter().map(|value| Self { value, ..self.clone() }).collect())
    }

    /// Whether the value is `{ free = true }`.
    pub fn is_free(&self) -> bool {
        self.says("free")
    }

    pub fn says(&self, key: &str) -> bool {
        self.sole().is_some_and(|entry| entry.key == key && entry.value.get_ref().as_bool() == Some(true))
    }

    /// The only entry of a table such as `{ call = "total" }`.
    pub fn sole(&self) -> Option<Self> {
        self.table().filter(|table| table.len() == 1)?.pop()
    }

    /// A string, an integer or a Boolean.
    pub fn scalar(&self) -> Option<Datum<'static>> {
        match self.value.get_ref() {
            DeValue::String(text) => Some(Datum::Text(text.to_string().into())),
            DeValue::Boolean(value) => Some(Datum::Bool(*value)),
            DeValue::Integer(number) => i64::from_str_radix(number.as_str(), number.radix())
                .ok()
                .map(|n| Datum::Number(Number::whole(n))),
            _ => None,
        }
    }

    pub fn call(&self) -> Option<Self> {
        self.sole().filter(|entry| entry.key == "call")
    }

    /// The entries below this one, with their dotted keys joined.
    pub fn flatten(self) -> Vec<Self> {
        let (mut pending, mut found) = (vec![self], Vec::new());
        while let Some(entry) = pending.pop() {
            match entry.table() {
                Some(table) if !(entry.key.contains('.') && (entry.is_free() || entry.call().is_some())) => {
                    let nested = |inner: Self| Self { key: format!("{}.{}", entry.key, inner.key), ..inner };
                    pending.extend(table.into_iter().rev().map(nested));
                }
                _ => found.push(entry),
            }
        }
        found
    }

    /// A string with escapes becomes a source of its own, so that spans in it can be exact.
    pub fn line(&self, sources: &mut Sources) -> Result<Line, Diagnostic> {
        let text = self.value.get_ref().as_str().ok_or_else(|| self.expected("a string"))?.trim();
        let whole = self.value_span();
        if text.is_empty() {
            return Err(Diagnostic::error(format!("`{}` is empty", self.key)).at(whole, ""));
        }
        let span = if let Some(offset) = sources.text(whole).get(1..).and_then(|written| written.find(text)) {
            let start = whole.start as usize + 1 + offset;
            span(whole.file, start..start + text.len())
        } else {
            let position = sources.position(whole);
            let indent = "\n".repeat(position.line - 1) + &" ".repeat(position.column);
            let source = SourceFile { name: position.file, text: format!("{indent}{text}"), builtin: false };
            span(sources.add(source), indent.len()..indent.len() + text.len())
        };
        Ok(Line { text: text.to_owned(), span })
    }

    /// One string, or an array of them.
    pub fn lines(&self, sources: &mut Sources) -> Result<Vec<Line>, Diagnostic> {
        match self.items() {
            Some(items) if items.is_empty() => Err(self.expected("a string, or an array of one or more")),
            Some(items) => items.iter().map(|item| item.line(sources)).collect(),
            None => Ok(vec![self.line(sources)?]),
        }
    }
}
