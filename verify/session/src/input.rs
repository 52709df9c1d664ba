//! Reads an input of any format, with no regard to a specification.

use std::fmt::Display;
use std::sync::Arc;

use embee_heap::{Document, Heap, Limit, Source};
use embee_spec::{Diagnostic, Diagnostics, Sources};

/// A heap with what reports call it.
pub type NamedHeap = (String, Arc<Heap>);

/// The heap of a dump, or those of a trace.
pub fn heaps_of(source: &Source) -> Result<Vec<NamedHeap>, Diagnostics> {
    let name = source.name();
    match read(source)? {
        InputContent::Heap(heap) => Ok(vec![(name.to_owned(), heap)]),
        InputContent::Trace(heaps) => Ok(steps(name, heaps).collect()),
        InputContent::AlloyXml(_) => {
            Err(message(format!("{name} holds a specification's states, not a program's")))
        }
    }
}

pub(crate) fn steps(name: &str, heaps: Vec<Heap>) -> impl Iterator<Item = NamedHeap> {
    heaps.into_iter().enumerate().map(move |(step, heap)| (format!("{name} step {step}"), Arc::new(heap)))
}

/// An input that is read but not yet mapped.
pub(crate) enum InputContent {
    Heap(Arc<Heap>),
    AlloyXml(String),
    Trace(Vec<Heap>),
}

pub(crate) fn read(source: &Source) -> Result<InputContent, Diagnostics> {
    let content = |document| match document {
        Document::Heap(heap) => InputContent::Heap(Arc::new(heap)),
        Document::AlloyXml(text) => InputContent::AlloyXml(text),
        Document::Trace(heaps) => InputContent::Trace(heaps),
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

pub(crate) fn not_one_state(name: &str) -> Diagnostics {
    message(format!("{name} is a whole run in ITF, not one state"))
}

/// An error with no place in a source file.
pub(crate) fn message(text: impl Display) -> Diagnostics {
    Diagnostics { sources: Sources::default(), items: vec![Diagnostic::error(text.to_string())] }
}
