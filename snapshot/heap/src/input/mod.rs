//! Finds the states that a command's arguments name, one at a time.
//!
//! Every argument gives at least one [`Source`], which fails to load if there was nothing to read. So
//! no argument is silently lost, and a bad one does not stop the rest.

mod content;
mod decode;
mod file;
mod frames;
mod order;
mod source;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::{fs, io, vec};

use file::{Documents, Opened, Origin};
use source::Payload;
pub use source::{Document, Source};

use crate::Limits;
use crate::error::{Fault, Scanned};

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

/// The states in files, in folders in natural order, and on standard input for `-`.
pub fn inputs(arguments: &[PathBuf], limits: Limits) -> Inputs {
    let arguments: Vec<_> = arguments.iter().map(|path| Argument::new(path)).collect();
    let count =
        |argument: &Argument| if let Argument::Folder(folder) = argument { folder.entries.len() } else { 1 };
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
    arguments: vec::IntoIter<Argument>,
    folder: Option<Folder>,
    documents: Option<Box<Documents>>,
    ignored: Vec<PathBuf>,
    file_count: usize,
    limits: Limits,
}

enum Argument {
    Stream(String, decode::Stream),
    File(PathBuf),
    Folder(Folder),
    Unreadable(PathBuf, Box<Fault>),
}

struct Folder {
    path: PathBuf,
    /// Each name, and whether it is known to be a regular file.
    entries: vec::IntoIter<(OsString, bool)>,
    has_source: bool,
}

impl Argument {
    fn new(path: &Path) -> Self {
        if path == Path::new("-") {
            Self::Stream(STDIN_NAME.to_owned(), Box::new(io::stdin()))
        } else if path.is_dir() {
            Folder::list(path).map_or_else(|fault| Self::Unreadable(path.to_owned(), fault), Self::Folder)
        } else {
            Self::File(path.to_owned())
        }
    }
}

impl Folder {
    fn list(path: &Path) -> Scanned<Self> {
        let entry = |entry: fs::DirEntry| (entry.file_name(), entry.file_type().is_ok_and(|ty| ty.is_file()));
        let mut entries =
            fs::read_dir(path)?.map(|found| found.map(entry)).collect::<io::Result<Vec<_>>>()?;
        entries.sort_unstable_by(|a, b| order::natural(a.0.as_encoded_bytes(), b.0.as_encoded_bytes()));
        Ok(Self { path: path.to_owned(), entries: entries.into_iter(), has_source: false })
    }
}

impl Inputs {
    /// The states in any stream, such as a pipe. Each is given as soon as its last byte arrives.
    pub fn from_reader(
        name: impl Into<String>,
        reader: impl io::Read + Send + 'static,
        limits: Limits,
    ) -> Self {
        let arguments = vec![Argument::Stream(name.into(), Box::new(reader))].into_iter();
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

    fn origin(&self, path: &Path, in_folder: bool) -> Origin {
        Origin {
            name: path.display().to_string(),
            path: Some(path.to_owned()),
            in_folder,
            limits: self.limits,
        }
    }

    fn failed(&self, path: &Path, fault: Box<Fault>) -> Opened {
        Opened::One(self.origin(path, false).into_input(Payload::Failed(fault)))
    }

    fn open_next(&mut self) -> Option<Opened> {
        loop {
            if let Some(mut folder) = self.folder.take() {
                if let Some((name, is_regular)) = folder.entries.next() {
                    let opened = self.open_entry(&folder.path.join(name), is_regular);
                    folder.has_source |= !matches!(opened, Opened::One(Input::PassedOver { .. }));
                    self.folder = Some(folder);
                    return Some(opened);
                } else if !folder.has_source {
                    return Some(self.failed(&folder.path, Fault::new("this folder holds no dumps")));
                }
            }
            match self.arguments.next()? {
                Argument::Folder(folder) => self.folder = Some(folder),
                Argument::File(path) => return Some(self.origin(&path, false).open_file(&path)),
                Argument::Unreadable(path, fault) => return Some(self.failed(&path, fault)),
                Argument::Stream(name, stream) => {
                    return Some(
                        Origin { name, path: None, in_folder: false, limits: self.limits }
                            .open_stream(stream),
                    );
                }
            }
        }
    }

    fn open_entry(&self, path: &Path, is_regular: bool) -> Opened {
        let is_same = |ignored: &PathBuf| {
            ignored.file_name() == path.file_name()
                && fs::canonicalize(path).is_ok_and(|path| path == *ignored)
        };
        let special =
            (!is_regular).then(|| fs::metadata(path).ok()).flatten().filter(|found| !found.is_file());
        let reason = if path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b".")) {
            "it is hidden"
        } else if let Some(special) = special {
            if special.is_dir() { "it is a folder" } else { "it is not a regular file" }
        } else if self.ignored.iter().any(is_same) {
            "this command uses it for something else"
        } else {
            return self.origin(path, true).open_file(path);
        };
        Opened::One(Input::PassedOver { name: path.display().to_string(), reason })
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
                Opened::One(input) => return Some(input),
                Opened::Many(documents) => self.documents = Some(documents),
            }
        }
    }
}
