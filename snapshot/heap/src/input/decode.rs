//! Undoes gzip and the encoding of text, as the bytes stream by.

use std::io::{self, Cursor, Read};

use flate2::read::MultiGzDecoder;

pub(super) type Stream = Box<dyn Read + Send>;

const GZIP: &[u8] = b"\x1F\x8B";

/// Where the content starts, if the bytes can be read as they stand.
pub(super) fn plain_start(start: &[u8]) -> Option<usize> {
    embee_text::utf8_start(start).filter(|_| !start.starts_with(GZIP))
}

pub(super) fn decode(stream: Stream) -> io::Result<Stream> {
    let (is_gzip, stream) = starts_as_gzip(stream)?;
    if !is_gzip {
        return embee_text::reader(stream);
    }
    match starts_as_gzip(Box::new(Gzip(MultiGzDecoder::new(stream))))? {
        (true, _) => Err(invalid("it is compressed twice")),
        (false, stream) => embee_text::reader(stream),
    }
}

/// Also gives the stream back whole.
fn starts_as_gzip(mut stream: Stream) -> io::Result<(bool, Stream)> {
    let mut start = Vec::new();
    stream.by_ref().take(GZIP.len() as u64).read_to_end(&mut start)?;
    Ok((start == GZIP, Box::new(Cursor::new(start).chain(stream))))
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
