//! One document that has been found, and not yet read.

use std::fs::File;
use std::io::Cursor;
use std::ops::Range;
use std::path::{Path, PathBuf};

use super::content::{FileContent, recognise};
use super::decode::{decode, plain_start};
use super::foreign::not_a_state;
use super::frames::DocumentFrames;
use crate::data::{BLOCK, Data};
use crate::error::{ReadFault, Scanned};
use crate::{Heap, Limits, ReadError, TextPosition, dump, hprof, itf, plain, v8};

/// What a source holds.
#[derive(Debug)]
#[expect(clippy::large_enum_variant, reason = "nearly every document is a heap")]
pub enum Document {
    Heap(Heap),
    /// An Alloy instance or trace, left for a reader that knows Alloy.
    AlloyXml(String),
    /// The states of a whole run, in order. There is at least one, and each has its [`crate::TraceStep`].
    Trace(Vec<Heap>),
}

#[derive(Debug)]
pub(super) enum Payload {
    /// With no compression, and no byte order mark.
    Bytes(Vec<u8>),
    /// As a file might hold them.
    Encoded(Vec<u8>),
    /// This part of the file at the source's path.
    InFile(Range<u64>),
    Failed(Box<ReadFault>),
}

/// One state, or one trace. It can be sent to another thread and loaded there.
#[derive(Debug)]
pub struct Source {
    /// The file's name, and then the document's place if the file has several.
    pub(super) name: String,
    pub(super) file_name_len: usize,
    pub(super) path: Option<PathBuf>,
    pub(super) origin: TextPosition,
    pub(super) payload: Payload,
    pub(super) limits: Limits,
}

impl Source {
    /// One document, in any format and encoding that a file may have.
    pub fn from_bytes(name: impl Into<String>, bytes: Vec<u8>, limits: Limits) -> Self {
        Self::new(name.into(), None, Payload::Encoded(bytes), limits)
    }

    pub(super) fn new(name: String, path: Option<PathBuf>, payload: Payload, limits: Limits) -> Self {
        Self { file_name_len: name.len(), name, path, origin: TextPosition::START, payload, limits }
    }

    /// The file as the user named it, or `FILE:LINE` for one of several documents in a file.
    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn path(&self) -> Option<&Path> {
        self.path.as_deref()
    }

    /// The text of the document, if it is in memory and needs no decoding.
    pub fn bytes(&self) -> Option<&[u8]> {
        if let Payload::Bytes(bytes) = &self.payload { Some(bytes) } else { None }
    }

    pub fn limits(&self) -> &Limits {
        &self.limits
    }

    /// In bytes, as a measure of the work of loading it.
    pub fn size(&self) -> u64 {
        match &self.payload {
            Payload::Bytes(bytes) | Payload::Encoded(bytes) => bytes.len() as u64,
            Payload::InFile(range) => range.end - range.start,
            Payload::Failed(_) => 0,
        }
    }

    pub fn load(&self) -> Result<Document, ReadError> {
        let loader = DocumentLoader {
            file: &self.name[..self.file_name_len],
            origin: self.origin,
            limits: &self.limits,
        };
        match &self.payload {
            Payload::Bytes(bytes) => loader.load(Data::Memory(bytes)),
            Payload::Encoded(bytes) => loader.load_encoded(bytes),
            Payload::Failed(fault) => Err(loader.error(fault, None)),
            Payload::InFile(range) => {
                let file = File::open(self.path().unwrap_or(Path::new("")));
                let file = file.map_err(|error| loader.error(&Box::<ReadFault>::from(error), None))?;
                loader.load(Data::File { file: &file, start: range.start, len: range.end - range.start })
            }
        }
    }
}

impl Heap {
    /// Reads one dump, plain JSON document, HPROF file or V8 snapshot. `name` is for errors.
    pub fn from_bytes(name: &str, bytes: &[u8], limits: &Limits) -> Result<Self, ReadError> {
        let loader = DocumentLoader { file: name, origin: TextPosition::START, limits };
        match loader.load_encoded(bytes)? {
            Document::Heap(heap) => Ok(heap),
            _ => Err(loader.error(
                &ReadFault::new("it holds an Alloy instance or a trace, not a program's objects"),
                None,
            )),
        }
    }
}

struct DocumentLoader<'a> {
    file: &'a str,
    origin: TextPosition,
    limits: &'a Limits,
}

impl DocumentLoader<'_> {
    fn load_encoded(&self, bytes: &[u8]) -> Result<Document, ReadError> {
        if let Some(mark) = plain_start(bytes) {
            return self.load(Data::Memory(&bytes[mark..]));
        }
        let decoded = || {
            let mut frames =
                DocumentFrames::new(decode(Box::new(Cursor::new(bytes.to_vec())))?, false, *self.limits);
            frames.has_more()?;
            frames.next(true)
        };
        let frame = decoded().map_err(|fault| self.error(&fault, None))?;
        DocumentLoader { origin: frame.place, ..*self }.load(Data::Memory(&frame.bytes.unwrap_or_default()))
    }

    fn load(&self, data: Data<'_>) -> Result<Document, ReadError> {
        self.read(data).map_err(|fault| self.error(&fault, Some(data)))
    }

    fn read(&self, data: Data<'_>) -> Scanned<Document> {
        if data.len() > self.limits.max_bytes {
            return Err(ReadFault::too_large(self.limits));
        }
        let content = match data {
            Data::Memory(bytes) => recognise(bytes),
            Data::File { .. } => match recognise(&data.slice(0, BLOCK as u64)?) {
                certain @ (FileContent::Other | FileContent::Markup | FileContent::Hprof) => certain,
                FileContent::Dump => FileContent::Dump,
                _ => return self.read(Data::Memory(&data.whole()?)),
            },
        };
        let heap = match content {
            FileContent::Dump => dump::read(data, self.limits, dump::Tuning::default()),
            FileContent::PlainJson | FileContent::UnfinishedJson => plain::read(&data.whole()?, self.limits),
            FileContent::Hprof => hprof::read(&data.whole()?),
            FileContent::HeapSnapshot => v8::read(&data.whole()?),
            FileContent::AlloyXml => return text(data).map(Document::AlloyXml),
            FileContent::Itf => return itf::read(&data.whole()?, self.limits).map(Document::Trace),
            FileContent::Empty => Err(ReadFault::new("it is empty")),
            FileContent::Report => Err(ReadFault::new("it is one of Embee's reports, not a state")),
            FileContent::Markup | FileContent::Other => {
                Err(not_a_state(self.file, &data.slice(0, BLOCK as u64)?))
            }
        };
        heap.map(Document::Heap)
    }

    fn error(&self, fault: &ReadFault, data: Option<Data<'_>>) -> ReadError {
        let place = |offset: Option<u64>| data?.place(self.origin, offset?);
        let mut message = fault.message.clone();
        if let Some(TextPosition { line, column }) = place(fault.earlier) {
            message += &format!("; the first is at {}:{line}:{column}", self.file);
        }
        let start = (self.origin != TextPosition::START).then_some(self.origin);
        ReadError {
            file: self.file.to_owned(),
            place: place(fault.offset).or(start),
            message,
            limit: fault.limit,
        }
    }
}

fn text(data: Data<'_>) -> Scanned<String> {
    embee_text::decode(&data.whole()?).map_err(|error| ReadFault::new(error.to_string()))
}
