//! Undoes gzip, a byte order mark and UTF-16, as the bytes stream by.

use std::io::{self, BufRead, BufReader, Cursor, Read};

use flate2::read::MultiGzDecoder;

use crate::data::BLOCK;

pub(super) const BOM: &[u8] = b"\xEF\xBB\xBF";

pub(super) type Stream = Box<dyn Read + Send>;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Encoding {
    /// UTF-8 or binary, after so many bytes of a mark.
    Plain {
        mark: usize,
    },
    Gzip,
    Utf16 {
        big_endian: bool,
    },
    Utf32,
}

impl Encoding {
    /// Four bytes are enough.
    pub fn of(start: &[u8]) -> Self {
        match start {
            [0x1F, 0x8B, ..] => Self::Gzip,
            [0xFF, 0xFE, 0, 0, ..] | [0, 0, 0xFE, 0xFF, ..] => Self::Utf32,
            [0xFF, 0xFE, ..] | [b'{' | b'[' | b'<', 0, _, 0, ..] => Self::Utf16 { big_endian: false },
            [0xFE, 0xFF, ..] | [0, b'{' | b'[' | b'<', 0, ..] => Self::Utf16 { big_endian: true },
            _ => Self::Plain { mark: if start.starts_with(BOM) { BOM.len() } else { 0 } },
        }
    }
}

/// Any byte order mark is left in, as UTF-8.
pub(super) fn decode(mut stream: Stream) -> io::Result<Stream> {
    let mut compressed = false;
    loop {
        let mut start = Vec::new();
        stream.by_ref().take(4).read_to_end(&mut start)?;
        let encoding = Encoding::of(&start);
        stream = Box::new(Cursor::new(start).chain(stream));
        match encoding {
            Encoding::Plain { .. } => return Ok(stream),
            Encoding::Gzip if compressed => return Err(invalid("it is compressed twice")),
            Encoding::Gzip => (stream, compressed) = (Box::new(Gzip(MultiGzDecoder::new(stream))), true),
            Encoding::Utf32 => return Err(invalid("it is in UTF-32: save it as UTF-8")),
            Encoding::Utf16 { big_endian } => {
                let input = BufReader::with_capacity(BLOCK, stream);
                return Ok(Box::new(Utf16 {
                    input,
                    big_endian,
                    undecoded: Vec::new(),
                    text: Cursor::default(),
                }));
            }
        }
    }
}

fn invalid(message: impl Into<String>) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, message.into())
}

struct Gzip(MultiGzDecoder<Stream>);

impl Read for Gzip {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer).map_err(|error| match error.raw_os_error() {
            Some(_) => error,
            None => invalid(format!("the gzip data is damaged or cut short ({error})")),
        })
    }
}

struct Utf16 {
    input: BufReader<Stream>,
    big_endian: bool,
    /// The start of a character whose end is still to come.
    undecoded: Vec<u8>,
    text: Cursor<Vec<u8>>,
}

impl Utf16 {
    /// Says whether there was more input.
    fn decode_more(&mut self) -> io::Result<bool> {
        let input = self.input.fill_buf()?;
        let len = input.len();
        self.undecoded.extend(input);
        self.input.consume(len);
        if len == 0 && !self.undecoded.is_empty() {
            return Err(invalid("the UTF-16 text ends in the middle of a character"));
        }
        let unit = if self.big_endian { u16::from_be_bytes } else { u16::from_le_bytes };
        let mut units: Vec<u16> = self.undecoded.as_chunks().0.iter().copied().map(unit).collect();
        units.pop_if(|last| (0xD800..0xDC00).contains(last));
        self.undecoded.drain(..2 * units.len());
        let text = String::from_utf16(&units)
            .map_err(|_| invalid("the UTF-16 text has half of a surrogate pair"))?;
        self.text = Cursor::new(text.into_bytes());
        Ok(len > 0)
    }
}

impl Read for Utf16 {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.text.fill_buf()?.is_empty() && self.decode_more()? {}
        self.text.read(buffer)
    }
}
