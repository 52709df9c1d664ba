//! The dumps that a command was given.

use std::path::{Path, PathBuf};

use embee_heap::{Input, Limits, Source};
use embee_report::printable;
use embee_session::NamedHeap;

use crate::exit::Failure;
use crate::files;
use crate::output::note;

/// For commands that stop at the first dump that cannot be read.
pub fn heaps(paths: &[PathBuf], limits: Limits) -> impl Iterator<Item = Result<NamedHeap, Failure>> + use<> {
    files::dumps(paths, limits).filter_map(source_or_note).flat_map(|source| {
        match embee_session::heaps_of(&source) {
            Ok(heaps) => heaps.into_iter().map(Ok).collect(),
            Err(error) => vec![Err(error.into())],
        }
    })
}

/// `None` unless the path holds just one dump.
pub fn only(path: &Path, limits: Limits) -> Option<Source> {
    let mut sources = files::dumps(&[path.to_owned()], limits).filter_map(source_or_note);
    let (first, second) = (sources.next(), sources.next());
    first.filter(|_| second.is_none())
}

/// Says so if the input is a stray file.
pub fn source_or_note(input: Input) -> Option<Source> {
    match input {
        Input::Source(source) => return Some(source),
        Input::PassedOver { name, reason } => {
            note(printable(&format!("warning: passed over {name}: {reason}")))
        }
    }
    None
}
