//! The documents of one file or stream.

use std::fmt::Write;
use std::fs::File;
use std::io::{Cursor, Read, Seek};
use std::path::{Path, PathBuf};

use super::Input;
use super::content::{FileContent, first_token, recognise};
use super::decode::{Stream, decode, plain_start};
use super::folder::Clues;
use super::foreign::{Foreign, not_a_state};
use super::frames::{DocumentFrames, LARGE, may_hold_many};
use super::source::{Payload, Source};
use crate::data::{BLOCK, Data};
use crate::error::{ReadFault, Scanned};
use crate::{Limits, TextPosition};

/// Room for a line number after a file's name.
const PLACE_BYTES: usize = 10;

pub(super) struct FileOrigin {
    pub name: String,
    pub path: Option<PathBuf>,
    /// `None` for a file that the user named, which is never passed over.
    pub in_folder: Option<Clues>,
    pub limits: Limits,
}

/// A file that may hold more documents.
pub(super) struct Documents {
    origin: FileOrigin,
    frames: DocumentFrames,
    /// Looking ahead in a pipe would hold back a document until the next is written.
    is_live: bool,
    is_first: bool,
}

pub(super) enum OpenedFile {
    One(Input),
    Many(Box<Documents>),
}

enum FileFinding {
    One(Payload),
    Stray(&'static str),
    Many { frames: DocumentFrames, is_live: bool },
}

impl FileOrigin {
    pub fn open_file(self, path: &Path) -> OpenedFile {
        let found = match self.find_in_file(path) {
            // An editor's lock is a hidden link that leads nowhere.
            Err(_) if self.in_folder.is_some_and(|clues| clues.is_hidden) && !path.exists() => {
                Ok(FileFinding::Stray("it is hidden"))
            }
            found => found,
        };
        self.opened(found)
    }

    pub fn open_stream(self, stream: Stream) -> OpenedFile {
        let found = self.find_in_stream(stream, true);
        self.opened(found)
    }

    pub fn into_input(self, payload: Payload) -> Input {
        Input::Source(Source::new(self.name, self.path, payload, self.limits))
    }

    fn opened(self, found: Scanned<FileFinding>) -> OpenedFile {
        match found.unwrap_or_else(|fault| FileFinding::One(Payload::Failed(fault))) {
            FileFinding::One(payload) => OpenedFile::One(self.into_input(payload)),
            FileFinding::Stray(reason) => OpenedFile::One(Input::PassedOver { name: self.name, reason }),
            FileFinding::Many { frames, is_live } => {
                OpenedFile::Many(Box::new(Documents { origin: self, frames, is_live, is_first: true }))
            }
        }
    }

    fn find_in_file(&self, path: &Path) -> Scanned<FileFinding> {
        let mut file = File::open(path)?;
        let metadata = file.metadata()?;
        if !metadata.is_file() {
            return self.find_in_stream(Box::new(file), true);
        }
        let is_small = metadata.len() <= LARGE;
        let wanted = if is_small { metadata.len() } else { BLOCK as u64 };
        let mut start = Vec::with_capacity(wanted as usize);
        file.by_ref().take(wanted).read_to_end(&mut start)?;
        let Some(mark) = plain_start(&start) else {
            return self.find_in_stream(Box::new(Cursor::new(start).chain(file)), false);
        };
        start.drain(..mark);
        let in_file = Data::File { file: &file, start: mark as u64, len: metadata.len() - mark as u64 };
        let data = if is_small { Data::Memory(&start) } else { in_file };
        if let Some(reason) = self.stray_reason(&start, data)? {
            return Ok(FileFinding::Stray(reason));
        }
        self.refuse_foreign(&start)?;
        if matches!(first_token(&start), Some(b'{' | b'[')) && may_hold_many(data)? || has_later_dump(&start)
        {
            file.rewind()?;
            return Ok(FileFinding::Many {
                frames: DocumentFrames::new(Box::new(file), true, self.limits),
                is_live: false,
            });
        }
        Ok(FileFinding::One(if is_small {
            Payload::Bytes(start)
        } else {
            Payload::InFile(mark as u64..metadata.len())
        }))
    }

    fn find_in_stream(&self, stream: Stream, is_live: bool) -> Scanned<FileFinding> {
        let mut frames = DocumentFrames::new(decode(stream)?, false, self.limits);
        frames.has_more()?;
        let is_json = matches!(frames.peek(1)?.first(), Some(b'{' | b'['));
        if is_json && is_live {
            return Ok(FileFinding::Many { frames, is_live });
        }
        let start = frames.peek(BLOCK)?;
        if let Some(reason) = self.stray_reason(start, Data::Memory(start))? {
            return Ok(FileFinding::Stray(reason));
        }
        self.refuse_foreign(start)?;
        if is_json || has_later_dump(start) {
            return Ok(FileFinding::Many { frames, is_live });
        }
        if matches!(recognise(start), FileContent::Other | FileContent::Markup) {
            return Err(not_a_state(&self.name, start));
        }
        Ok(FileFinding::One(Payload::Bytes(frames.next(true)?.bytes.unwrap_or_default())))
    }

    /// Why a file in a folder is no state, if that is certain.
    fn stray_reason(&self, start: &[u8], data: Data<'_>) -> Scanned<Option<&'static str>> {
        let Some(clues) = self.in_folder else { return Ok(None) };
        let mentions = |text: &[u8]| memchr::memmem::find(start, text).is_some();
        let mut content = recognise(start);
        // Only the whole of a long report shows that it is no dump.
        let may_be_report = || mentions(b"\"verdict\"") || mentions(b"sarif");
        if matches!(content, FileContent::Dump | FileContent::UnfinishedJson)
            && data.len() > LARGE
            && may_be_report()
        {
            content = recognise(&data.whole()?);
        }
        clues.stray_reason(&self.name, content, start)
    }

    fn refuse_foreign(&self, start: &[u8]) -> Scanned<()> {
        Foreign::of(&self.name, start).map_or(Ok(()), |format| Err(format.refusal(&self.name)))
    }
}

/// Whether dumps follow text that is none, such as the end of a line that was cut.
fn has_later_dump(start: &[u8]) -> bool {
    recognise_start(start) == FileContent::Other && memchr::memmem::find(start, b"\n{\"embee\"").is_some()
}

fn recognise_start(start: &[u8]) -> FileContent {
    if matches!(first_token(start), Some(b'{' | b'[')) {
        FileContent::UnfinishedJson
    } else {
        recognise(start)
    }
}

impl Documents {
    /// The next document, and whether to ask again.
    pub fn next(&mut self) -> (Option<Source>, bool) {
        let FileOrigin { name, path, limits, .. } = &self.origin;
        let with_room = || String::with_capacity(name.len() + PLACE_BYTES) + name;
        let source = |payload| Source::new(with_room(), path.clone(), payload, *limits);
        let frame = self.frames.has_more().and_then(|more| more.then(|| self.frames.next(false)).transpose());
        let frame = match frame {
            Ok(Some(frame)) => frame,
            Ok(None) => {
                return (
                    self.is_first.then(|| source(Payload::Failed(ReadFault::new("it is empty")))),
                    false,
                );
            }
            Err(fault) => return (Some(source(Payload::Failed(fault))), false),
        };
        let mut is_alone = std::mem::take(&mut self.is_first);
        if is_alone && !self.is_live {
            match self.frames.has_more() {
                Ok(more) => is_alone = !more,
                Err(fault) => return (Some(source(Payload::Failed(fault))), false),
            }
        }
        let mut source = source(frame.bytes.map_or(Payload::InFile(frame.range), Payload::Bytes));
        source.origin = frame.place;
        let _a_string_takes_any_text = match frame.place {
            _ if is_alone => Ok(()),
            TextPosition { line, column: 1 } => write!(source.name, ":{line}"),
            TextPosition { line, column } => write!(source.name, ":{line}:{column}"),
        };
        (Some(source), true)
    }
}
