//! A document's bytes, in memory or in a file, and a window that slides over them.

use std::borrow::Cow;
use std::fs::File;
use std::io;

use crate::TextPosition;
use crate::error::Scanned;
use crate::json::Scanner;

/// Small enough to stay in the processor's cache between the read and the scan.
pub(crate) const BLOCK: usize = 128 << 10;

/// No token needs more bytes than this beyond the place where a scanner gives it up.
const LOOKAHEAD: usize = 16;

#[derive(Clone, Copy)]
pub(crate) enum Data<'a> {
    Memory(&'a [u8]),
    File { file: &'a File, start: u64, len: u64 },
}

impl<'a> Data<'a> {
    pub fn len(self) -> u64 {
        match self {
            Self::Memory(bytes) => bytes.len() as u64,
            Self::File { len, .. } => len,
        }
    }

    /// Up to `len` bytes: fewer only at the end of the data.
    pub fn slice(self, offset: u64, len: u64) -> io::Result<Cow<'a, [u8]>> {
        let offset = offset.min(self.len());
        let len = len.min(self.len() - offset) as usize;
        match self {
            Self::Memory(bytes) => Ok(Cow::Borrowed(&bytes[offset as usize..][..len])),
            Self::File { file, start, .. } => {
                let mut bytes = Vec::new();
                bytes.try_reserve_exact(len)?;
                bytes.resize(len, 0);
                read_at(file, &mut bytes, start + offset)?;
                Ok(Cow::Owned(bytes))
            }
        }
    }

    pub fn whole(self) -> io::Result<Cow<'a, [u8]>> {
        self.slice(0, self.len())
    }

    /// Where `offset` is, if the data starts at `origin`.
    pub fn place(self, mut origin: TextPosition, offset: u64) -> Option<TextPosition> {
        for start in (0..offset).step_by(BLOCK) {
            origin.advance(&self.slice(start, (offset - start).min(BLOCK as u64)).ok()?);
        }
        Some(origin)
    }
}

#[cfg(unix)]
fn read_at(file: &File, buffer: &mut [u8], offset: u64) -> io::Result<()> {
    std::os::unix::fs::FileExt::read_exact_at(file, buffer, offset)
}

#[cfg(windows)]
fn read_at(file: &File, buffer: &mut [u8], offset: u64) -> io::Result<()> {
    let mut filled = 0;
    while filled < buffer.len() {
        match std::os::windows::fs::FileExt::seek_read(file, &mut buffer[filled..], offset + filled as u64)? {
            0 => return Err(io::ErrorKind::UnexpectedEof.into()),
            len => filled += len,
        }
    }
    Ok(())
}

pub(crate) struct ByteWindow<'a> {
    data: Data<'a>,
    bytes: Cow<'a, [u8]>,
    /// The offset of `bytes` in the data.
    base: u64,
    at: usize,
    block: usize,
}

impl<'a> ByteWindow<'a> {
    pub fn new(data: Data<'a>, offset: u64, block: usize) -> Self {
        match data {
            Data::Memory(bytes) => Self { data, bytes: bytes.into(), base: 0, at: offset as usize, block },
            Data::File { .. } => Self { data, bytes: Vec::new().into(), base: offset, at: 0, block },
        }
    }

    pub fn offset(&self) -> u64 {
        self.base + self.at as u64
    }

    /// Runs `step`. If it fails for want of bytes, runs it again on more, from the scanner's mark.
    /// So a step must end on a token that more bytes cannot lengthen.
    pub fn scan<T>(&mut self, mut step: impl FnMut(&mut Scanner<'_>) -> Scanned<T>) -> Scanned<T> {
        loop {
            let mut scanner = Scanner { bytes: &self.bytes, at: self.at, base: self.base, mark: self.at };
            let result = step(&mut scanner);
            if result.is_ok() || scanner.at + LOOKAHEAD < self.bytes.len() || self.reaches_end() {
                self.at = scanner.at;
                return result;
            }
            self.at = scanner.mark;
            self.slide()?;
        }
    }

    /// Skips white space, and says whether that was all.
    pub fn is_finished(&mut self) -> io::Result<bool> {
        loop {
            self.at += self.bytes[self.at..].iter().take_while(|&&byte| crate::json::is_space(byte)).count();
            if self.at < self.bytes.len() || self.reaches_end() {
                return Ok(self.at == self.bytes.len());
            }
            self.slide()?;
        }
    }

    /// For a search: each block begins with the last `overlap` bytes of the one before.
    pub fn next_block(&mut self, overlap: usize) -> io::Result<Option<&[u8]>> {
        if self.reaches_end() && self.at > 0 || self.data.len() == 0 {
            return Ok(None);
        }
        if !self.reaches_end() {
            self.slide()?;
        }
        self.at = self.bytes.len().saturating_sub(overlap).max(1);
        Ok(Some(&self.bytes))
    }

    fn reaches_end(&self) -> bool {
        self.base + self.bytes.len() as u64 >= self.data.len()
    }

    /// Drops what has been consumed, and grows if an item fills most of the window.
    fn slide(&mut self) -> io::Result<()> {
        let Data::File { file, start, len } = self.data else { return Ok(()) };
        let bytes = self.bytes.to_mut();
        let kept = bytes.len() - self.at;
        bytes.copy_within(self.at.., 0);
        self.base += std::mem::take(&mut self.at) as u64;
        let size = (self.block.max(3 * kept) as u64).min(len - self.base) as usize;
        bytes.try_reserve_exact(size.saturating_sub(bytes.len()))?;
        bytes.resize(size, 0);
        read_at(file, &mut bytes[kept..], start + self.base + kept as u64)
    }
}
