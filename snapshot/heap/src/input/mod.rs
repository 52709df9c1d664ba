//! Finds the states that a command's arguments name, one at a time.
//!
//! Every argument gives at least one [`Source`], which fails to load if there was nothing to read. So
//! no argument is silently lost, and a bad one does not stop the rest.

mod content;
mod decode;
mod file;
mod folder;
mod foreign;
mod frames;
mod order;
mod source;

use std::path::{Path, PathBuf};
use std::{fs, io, vec};

use file::{Documents, FileOrigin, OpenedFile};
use folder::{Clues, FolderEntry};
use source::Payload;
pub use source::{Document, Source};

use crate::Limits;
use crate::error::ReadFault;

const STDIN_NAME: &str = "<stdin>";

#[derive(Debug)]
pub enum Input {
    Source(Source),
    /// A file in a folder that is no state. The user should be told.
    PassedOver {
        name: String,
        reason: &'static str,
    },
}

/// The states in files, in folders and their subfolders in natural order, and on standard input for `-`.
pub fn inputs(arguments: &[PathBuf], limits: Limits) -> Inputs {
    let arguments: Vec<_> = arguments.iter().map(|path| InputArgument::new(path)).collect();
    let count = |argument: &InputArgument| {
        if let InputArgument::Folder(folder) = argument { folder.entries.len() } else { 1 }
    };
    let file_count = arguments.iter().map(count).sum();
    Inputs {
        arguments: arguments.into_iter(),
        folder: None,
        documents: None,
        ignored: Vec::new(),
        file_count,
        limits,
    }
}

pub struct Inputs {
    arguments: vec::IntoIter<InputArgument>,
    folder: Option<Folder>,
    documents: Option<Box<Documents>>,
    ignored: Vec<PathBuf>,
    file_count: usize,
    limits: Limits,
}

enum InputArgument {
    Stream(String, decode::Stream),
    File(PathBuf),
    Folder(Folder),
    Unreadable(PathBuf, Box<ReadFault>),
}

struct Folder {
    path: PathBuf,
    entries: vec::IntoIter<FolderEntry>,
    has_source: bool,
}

impl InputArgument {
    fn new(path: &Path) -> Self {
        if path == Path::new("-") {
            Self::Stream(STDIN_NAME.to_owned(), Box::new(io::stdin()))
        } else if path.is_dir() {
            match folder::list(path) {
                Ok(entries) => Self::Folder(Folder {
                    path: path.to_owned(),
                    entries: entries.into_iter(),
                    has_source: false,
                }),
                Err(error) => Self::Unreadable(path.to_owned(), error.into()),
            }
        } else {
            Self::File(path.to_owned())
        }
    }
}

impl Inputs {
    /// The states in any stream, such as a pipe. Each is given as soon as its last byte arrives.
    pub fn from_reader(
        name: impl Into<String>,
        reader: impl io::Read + Send + 'static,
        limits: Limits,
    ) -> Self {
        let arguments = vec![InputArgument::Stream(name.into(), Box::new(reader))].into_iter();
        Self { arguments, file_count: 1, ..inputs(&[], limits) }
    }

    /// Passes over this file if a folder holds it: for the specification, the mapping and the report.
    #[must_use]
    pub fn ignoring(mut self, path: impl AsRef<Path>) -> Self {
        self.ignored.extend(fs::canonicalize(path));
        self
    }

    /// How many files there are to look at. One may hold many states, or none.
    pub fn file_count(&self) -> usize {
        self.file_count
    }

    fn origin(&self, path: &Path, in_folder: Option<Clues>) -> FileOrigin {
        FileOrigin {
            name: path.display().to_string(),
            path: Some(path.to_owned()),
            in_folder,
            limits: self.limits,
        }
    }

    fn failed(&self, path: &Path, fault: Box<ReadFault>) -> OpenedFile {
        OpenedFile::One(self.origin(path, None).into_input(Payload::Failed(fault)))
    }

    fn open_next(&mut self) -> Option<OpenedFile> {
        loop {
            if let Some(mut folder) = self.folder.take() {
                if let Some(opened) = folder.entries.find_map(|entry| self.open_entry(entry)) {
                    folder.has_source |= !matches!(opened, OpenedFile::One(Input::PassedOver { .. }));
                    self.folder = Some(folder);
                    return Some(opened);
                } else if !folder.has_source {
                    return Some(self.failed(&folder.path, ReadFault::new("this folder holds no dumps")));
                }
            }
            match self.arguments.next()? {
                InputArgument::Folder(folder) => self.folder = Some(folder),
                InputArgument::File(path) => return Some(self.origin(&path, None).open_file(&path)),
                InputArgument::Unreadable(path, fault) => return Some(self.failed(&path, fault)),
                InputArgument::Stream(name, stream) => {
                    return Some(
                        FileOrigin { name, path: None, in_folder: None, limits: self.limits }
                            .open_stream(stream),
                    );
                }
            }
        }
    }

    /// `None` for a file that is passed over with no note.
    fn open_entry(&self, entry: FolderEntry) -> Option<OpenedFile> {
        let passed_over = |path: &Path, reason| {
            OpenedFile::One(Input::PassedOver { name: path.display().to_string(), reason })
        };
        Some(match entry {
            FolderEntry::Stray(path, reason) => passed_over(&path, reason),
            FolderEntry::Refused(path, fault) => self.failed(&path, fault),
            FolderEntry::File(path, _) if self.is_ignored(&path) => {
                passed_over(&path, "this command uses it for something else")
            }
            FolderEntry::File(path, clues) => match self.origin(&path, Some(clues)).open_file(&path) {
                OpenedFile::One(Input::PassedOver { .. }) if clues.in_hidden_folder => return None,
                opened => opened,
            },
        })
    }

    fn is_ignored(&self, path: &Path) -> bool {
        let is_same = |ignored: &PathBuf| {
            ignored.file_name() == path.file_name()
                && fs::canonicalize(path).is_ok_and(|path| path == *ignored)
        };
        self.ignored.iter().any(is_same)
    }
}

impl Iterator for Inputs {
    type Item = Input;

    fn next(&mut self) -> Option<Input> {
        loop {
            if let Some(mut documents) = self.documents.take() {
                let (source, goes_on) = documents.next();
                self.documents = goes_on.then_some(documents);
                if let Some(source) = source {
                    return Some(Input::Source(source));
                }
            }
            match self.open_next()? {
                OpenedFile::One(input) => return Some(input),
                OpenedFile::Many(documents) => self.documents = Some(documents),
            }
        }
    }
}
