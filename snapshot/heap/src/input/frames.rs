//! Cuts a stream into its JSON documents, by counting brackets.
//!
//! Every byte but white space lands in some frame, and the readers judge it. After damage, the next
//! line that starts with `{"embee"` starts a new frame. A complete document is given without waiting
//! for more input.

use std::io::{self, Read};
use std::ops::Range;

use memchr::memmem;

use super::decode::Stream;
use crate::data::{BLOCK, ByteWindow, Data};
use crate::error::{ReadFault, Scanned};
use crate::json::is_space;
use crate::{Limits, TextPosition};

const DUMP_START: &[u8] = b"{\"embee\"";

/// Files that are joined end to end may each bring a byte order mark, which is then this character.
const ZERO_WIDTH_SPACE: &[u8] = "\u{FEFF}".as_bytes();

/// A larger document is left in its file, if it has one, to be read in blocks.
pub(super) const LARGE: u64 = 1 << 20;

pub(super) struct DocumentFrame {
    pub place: TextPosition,
    pub range: Range<u64>,
    /// `None` if it was left in its file.
    pub bytes: Option<Vec<u8>>,
}

pub(super) struct DocumentFrames {
    stream: Stream,
    /// Whether the stream is a file's bytes as they stand.
    seekable: bool,
    limits: Limits,
    buffer: Vec<u8>,
    at: usize,
    /// The offset and the place of `buffer[at]`.
    offset: u64,
    place: TextPosition,
}

#[derive(Default)]
struct BracketDepth {
    depth: u64,
    in_string: bool,
    escaped: bool,
}

enum FrameEnd {
    End,
    LineEnd,
    Nothing,
}

impl BracketDepth {
    /// Takes bytes up to the end of the document or of the line.
    fn take(&mut self, bytes: &[u8]) -> (usize, FrameEnd) {
        for (index, &byte) in bytes.iter().enumerate() {
            if std::mem::take(&mut self.escaped) && byte != b'\n' {
                continue;
            }
            match byte {
                b'"' => self.in_string = !self.in_string,
                b'\n' => {
                    self.in_string = false;
                    return (index + 1, FrameEnd::LineEnd);
                }
                b'\\' => self.escaped = self.in_string,
                b'{' | b'[' if !self.in_string => self.depth += 1,
                b'}' | b']' if !self.in_string => {
                    self.depth -= 1;
                    if self.depth == 0 {
                        return (index + 1, FrameEnd::End);
                    }
                }
                _ => {}
            }
        }
        (bytes.len(), FrameEnd::Nothing)
    }
}

impl DocumentFrames {
    pub fn new(stream: Stream, seekable: bool, limits: Limits) -> Self {
        Self { stream, seekable, limits, buffer: Vec::new(), at: 0, offset: 0, place: TextPosition::START }
    }

    /// Skips white space, and says whether anything follows.
    pub fn has_more(&mut self) -> Scanned<bool> {
        let start = self.offset;
        while self.offset - start <= self.limits.max_bytes {
            let spaces = self.peek(1)?.iter().take_while(|&&byte| is_space(byte)).count();
            if spaces > 0 {
                self.consume(spaces);
            } else if self.starts_with(ZERO_WIDTH_SPACE)? {
                self.at += ZERO_WIDTH_SPACE.len();
                self.offset += ZERO_WIDTH_SPACE.len() as u64;
            } else {
                return Ok(self.at < self.buffer.len());
            }
        }
        Err(ReadFault::too_large(&self.limits))
    }

    /// The next document, or with `to_end` all that is left.
    pub fn next(&mut self, to_end: bool) -> Scanned<DocumentFrame> {
        let mut frame =
            DocumentFrame { place: self.place, range: self.offset..self.offset, bytes: Some(Vec::new()) };
        // Text that opens no bracket is given a depth that it cannot close.
        let is_json = matches!(self.peek(1)?.first(), Some(b'{' | b'['));
        let mut nesting =
            BracketDepth { depth: if is_json { 0 } else { u64::MAX / 2 }, ..BracketDepth::default() };
        loop {
            let bytes = self.peek(1)?;
            let (len, reached) = if to_end { (bytes.len(), FrameEnd::Nothing) } else { nesting.take(bytes) };
            self.move_into(&mut frame, len)?;
            match reached {
                FrameEnd::LineEnd if !self.starts_with(DUMP_START)? => {}
                FrameEnd::Nothing if len > 0 => {}
                _ => return Ok(frame),
            }
        }
    }

    /// At least `len` bytes, unless the stream ends sooner.
    pub fn peek(&mut self, len: usize) -> io::Result<&[u8]> {
        while self.buffer.len() - self.at < len {
            self.buffer.drain(..std::mem::take(&mut self.at));
            let kept = self.buffer.len();
            self.buffer.resize(kept + BLOCK / 4, 0);
            let read = self.stream.read(&mut self.buffer[kept..]);
            self.buffer.truncate(kept + *read.as_ref().unwrap_or(&0));
            match read {
                Ok(0) => break,
                Err(error) if error.kind() != io::ErrorKind::Interrupted => return Err(error),
                _ => {}
            }
        }
        Ok(&self.buffer[self.at..])
    }

    /// Waits for no more input than it takes to tell.
    fn starts_with(&mut self, text: &[u8]) -> io::Result<bool> {
        for (index, byte) in text.iter().enumerate() {
            if self.peek(index + 1)?.get(index) != Some(byte) {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn move_into(&mut self, frame: &mut DocumentFrame, len: usize) -> Scanned<()> {
        frame.range.end += len as u64;
        match frame.range.end - frame.range.start {
            size if size > self.limits.max_bytes => return Err(ReadFault::too_large(&self.limits)),
            size if size > LARGE && self.seekable => frame.bytes = None,
            _ => {}
        }
        if let Some(bytes) = &mut frame.bytes {
            bytes.try_reserve(len).map_err(io::Error::from)?;
            bytes.extend(&self.buffer[self.at..][..len]);
        }
        self.consume(len);
        Ok(())
    }

    fn consume(&mut self, len: usize) {
        self.place.advance(&self.buffer[self.at..][..len]);
        (self.at, self.offset) = (self.at + len, self.offset + len as u64);
    }
}

/// False only if the data is surely one document. Far quicker than counting brackets.
pub(super) fn may_hold_many(data: Data<'_>) -> io::Result<bool> {
    let search = |data| {
        let mut window = ByteWindow::new(data, 0, BLOCK);
        while let Some(block) = window.next_block(OVERLAP)? {
            if has_boundary(block) {
                return Ok(true);
            }
        }
        Ok(false)
    };
    match data {
        Data::File { file, start, len } if len > 8 * LARGE => {
            let first = Data::File { file, start, len: len / 2 + OVERLAP as u64 };
            let second = Data::File { file, start: start + len / 2, len: len - len / 2 };
            let (first, second): (io::Result<bool>, _) = rayon::join(|| search(first), || search(second));
            Ok(first? || second?)
        }
        _ => search(data),
    }
}

/// Documents parted by more white space than this count as a boundary without a look at what follows.
const OVERLAP: usize = 1024;

/// Within a document, only a comma or a closing bracket can follow a `}` that is not in a string.
fn has_boundary(bytes: &[u8]) -> bool {
    const RUN: usize = 128;
    let may_follow = |byte: u8| (byte == b',') | (byte == b'}') | (byte == b']');
    let is_boundary = |at: usize| {
        let mut after = bytes[at + 1..].iter().take(OVERLAP - 1).filter(|&&byte| !is_space(byte));
        bytes[at] == b'}' && after.next().map_or(bytes.len() - at >= OVERLAP, |&next| !may_follow(next))
    };
    let (runs, nexts) = (bytes.as_chunks::<RUN>().0, bytes.get(1..).unwrap_or_default().as_chunks::<RUN>().0);
    // Written without branches, so that the compiler tests many bytes at once.
    let is_suspect = |run: &[u8; RUN], next: &[u8; RUN]| {
        (0..RUN).fold(false, |found, at| found | (run[at] == b'}') & !may_follow(next[at]))
    };
    let mut suspects = (0..nexts.len()).filter(|&run| is_suspect(&runs[run], &nexts[run]));
    suspects.any(|run| (run * RUN..(run + 1) * RUN).any(is_boundary))
        || (nexts.len() * RUN..bytes.len()).any(is_boundary)
        || memmem::find_iter(bytes, DUMP_START).any(|at| at > 0 && bytes[at - 1] == b'\n')
}
