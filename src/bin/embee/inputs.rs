//! The dumps that a command was given.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use embee_heap::{Document, Heap, Input, Limits, Source};
use embee_report::printable;

use crate::exit::Failure;
use crate::output::note;

pub struct Named {
    pub name: String,
    pub heap: Arc<Heap>,
}

/// For commands that stop at the first dump that cannot be read.
///
/// `ignored` are the command's own files, which may lie in a folder of dumps.
pub fn heaps<'a>(
    paths: &[PathBuf],
    limits: Limits,
    ignored: impl IntoIterator<Item = &'a PathBuf>,
) -> impl Iterator<Item = Result<Named, Failure>> {
    let inputs = ignored.into_iter().fold(embee_heap::inputs(paths, limits), embee_heap::Inputs::ignoring);
    inputs.filter_map(source_or_note).map(|source| match source.load()? {
        Document::Heap(heap) => Ok(Named { name: source.name().to_owned(), heap: Arc::new(heap) }),
        _ => Err(Failure::new(format!("{} holds a specification's states, not a program's", source.name()))),
    })
}

/// `None` unless the path holds just one dump.
pub fn only(path: &Path, limits: Limits) -> Option<Source> {
    let mut sources = embee_heap::inputs(&[path.to_owned()], limits).filter_map(source_or_note);
    let (first, second) = (sources.next(), sources.next());
    first.filter(|_| second.is_none())
}

/// Says so if the input is a stray file.
pub fn source_or_note(input: Input) -> Option<Source> {
    match input {
        Input::Source(source) => return Some(source),
        Input::PassedOver { name, reason } => note(printable(&format!("note: passed over {name}: {reason}"))),
    }
    None
}
