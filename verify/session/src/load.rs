//! One dump, of any format, as a state of the specification.

use std::fmt::Display;
use std::sync::Arc;

use embee_heap::{Document, Heap, Limit, Source};
use embee_mapping::{Mapped, Mapping};
use embee_spec::{Diagnostic, Diagnostics, Sources, Spec};
use embee_state::{Deadline, Trace, xml};

pub struct Loaded {
    pub trace: Trace,
    /// The program's objects behind the state. Alloy's XML has none.
    pub mapped: Option<Mapped>,
}

/// An error with no place in a source file.
pub fn message(text: impl Display) -> Diagnostics {
    Diagnostics { sources: Sources::default(), items: vec![Diagnostic::error(text.to_string())] }
}

pub fn load_trace(spec: &Spec, mapping: &Mapping, source: &Source) -> Result<Loaded, Diagnostics> {
    interpret(spec, mapping, source.name(), read(source)?, Deadline::NONE)
}

/// A dump that is read but not yet mapped.
pub enum Content {
    Heap(Arc<Heap>),
    AlloyXml(String),
    Trace(Vec<Heap>),
}

pub fn read(source: &Source) -> Result<Content, Diagnostics> {
    let content = |document| match document {
        Document::Heap(heap) => Content::Heap(Arc::new(heap)),
        Document::AlloyXml(text) => Content::AlloyXml(text),
        Document::Trace(states) => Content::Trace(states),
    };
    source.load().map(content).map_err(|error| {
        let mut diagnostics = message(&error);
        diagnostics.items[0].help.extend(error.limit.map(|limit| match limit {
            Limit::Bytes => "--max-bytes raises the limit".to_owned(),
            Limit::Digits => "--max-digits raises the limit".to_owned(),
        }));
        diagnostics
    })
}

pub fn interpret(
    spec: &Spec,
    mapping: &Mapping,
    name: &str,
    content: Content,
    deadline: Deadline,
) -> Result<Loaded, Diagnostics> {
    match content {
        Content::Heap(heap) => {
            let mapped = mapping.map_within(heap, deadline)?;
            Ok(Loaded { trace: mapped.state.clone().into(), mapped: Some(mapped) })
        }
        Content::AlloyXml(text) => {
            let trace = xml::read(spec, &text).map_err(|error| {
                message(format!("{name}:{}:{}: {}", error.line, error.column, error.message))
            })?;
            Ok(Loaded { trace, mapped: None })
        }
        Content::Trace(_) => Err(message(format!("{name} is a whole run in ITF, not one state"))),
    }
}
