//! Dumps as heaps, for commands that stop at the first one that cannot be read.

use std::path::PathBuf;
use std::sync::Arc;

use embee_heap::{Document, Heap, Limits};

use crate::exit::Failure;
use crate::output;

pub struct Named {
    pub name: String,
    pub heap: Arc<Heap>,
}

/// `ignored` are the command's own files, which may lie in a folder of dumps.
pub fn read<'a>(
    paths: &[PathBuf],
    limits: Limits,
    ignored: impl IntoIterator<Item = &'a PathBuf>,
) -> impl Iterator<Item = Result<Named, Failure>> {
    let inputs = ignored.into_iter().fold(embee_heap::inputs(paths, limits), embee_heap::Inputs::ignoring);
    inputs.filter_map(output::source_or_note).map(|source| match source.load()? {
        Document::Heap(heap) => Ok(Named { name: source.name().to_owned(), heap: Arc::new(heap) }),
        _ => Err(Failure::new(format!("{} holds a specification's states, not a program's", source.name()))),
    })
}
