//! Bytes to text, for every file that Embee reads.
//!
//! Text is UTF-8, unless a byte order mark says that it is UTF-16. Nothing is guessed from the content,
//! and a malformed character is an error, never a replacement.

use std::fmt;
use std::io::{self, BufRead, BufReader, Cursor, Read};

use encoding_rs::{Decoder, DecoderResult, Encoding, UTF_8};

/// Bytes that are not text in their encoding.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DecodeError {
    encoding: &'static str,
    line: usize,
}

impl fmt::Display for DecodeError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "line {} is not valid {}; save the file as UTF-8", self.line, self.encoding)
    }
}

impl std::error::Error for DecodeError {}

/// The text of a whole file, without its byte order mark.
pub fn decode(bytes: &[u8]) -> Result<String, DecodeError> {
    Decoding::new().text(bytes, true)
}

/// Where the text starts if it is UTF-8, so that a reader can use the bytes as they stand.
///
/// Three bytes of the file are enough. `None` means that they must go through [`reader`].
pub fn utf8_start(start: &[u8]) -> Option<usize> {
    Encoding::for_bom(start).map_or(Some(0), |(encoding, mark)| (encoding == UTF_8).then_some(mark))
}

/// A stream as UTF-8 with no byte order mark. One that has no mark passes unchanged, so it may be binary.
pub fn reader<'a>(mut stream: impl Read + Send + 'a) -> io::Result<Box<dyn Read + Send + 'a>> {
    let mut start = Vec::new();
    stream.by_ref().take(1).read_to_end(&mut start)?;
    // No mark starts with ASCII, and waiting for more would hold back a short line in a pipe.
    if !start.is_ascii() {
        stream.by_ref().take(2).read_to_end(&mut start)?;
    }
    Ok(match utf8_start(&start) {
        Some(mark) => Box::new(Cursor::new(start.split_off(mark)).chain(stream)),
        None => {
            let input = BufReader::with_capacity(1 << 16, Cursor::new(start).chain(stream));
            Box::new(Decoded { input, decoding: Some(Decoding::new()), text: Cursor::default() })
        }
    })
}

struct Decoding {
    decoder: Decoder,
    line: usize,
}

impl Decoding {
    fn new() -> Self {
        Self { decoder: UTF_8.new_decoder(), line: 1 }
    }

    fn text(&mut self, bytes: &[u8], is_last: bool) -> Result<String, DecodeError> {
        let room = self.decoder.max_utf8_buffer_length_without_replacement(bytes.len());
        let mut text = String::with_capacity(room.unwrap_or_default());
        let (result, _) = self.decoder.decode_to_string_without_replacement(bytes, &mut text, is_last);
        self.line += text.matches('\n').count();
        match result {
            DecoderResult::InputEmpty => Ok(text),
            _ => Err(DecodeError { encoding: self.decoder.encoding().name(), line: self.line }),
        }
    }
}

struct Decoded<R> {
    input: BufReader<R>,
    /// `None` after the end of the input, or an error in it.
    decoding: Option<Decoding>,
    text: Cursor<String>,
}

impl<R: Read> Read for Decoded<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.text.fill_buf()?.is_empty() {
            let bytes = self.input.fill_buf()?;
            let Some(mut decoding) = self.decoding.take() else { break };
            let (len, text) = (bytes.len(), decoding.text(bytes, bytes.is_empty()));
            self.text = Cursor::new(text.map_err(|error| io::Error::new(io::ErrorKind::InvalidData, error))?);
            self.input.consume(len);
            self.decoding = (len > 0).then_some(decoding);
        }
        self.text.read(buffer)
    }
}
