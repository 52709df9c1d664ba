//! The file in which an agent gathers lines before it writes them to its pipe. `agents/README.md` lays it down.
//!
//! Invariant: the bytes that [`Outbox::read`] gives are those that the pipe will have at the same position. The agent
//! never rewrites a byte without changing the head first, so a read counts only if the head is the same after it.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::os::unix::fs::FileExt;
use std::path::Path;

const WORD: usize = size_of::<u64>();
const CLOSED_AT: u64 = 2 * WORD as u64;
const HEAD_SIZE: u64 = 3 * WORD as u64;

pub(crate) struct Outbox {
    file: File,
    size: u64,
}

impl Outbox {
    /// `None` if the agent has made none.
    pub fn open(path: &Path) -> io::Result<Option<Self>> {
        let file = match File::options().read(true).write(true).open(path) {
            Err(cause) if cause.kind() == ErrorKind::NotFound => return Ok(None),
            opened => opened?,
        };
        // A program may start any number of processes.
        fs::remove_file(path)?;
        let size = file.metadata()?.len();
        Ok((size >= HEAD_SIZE).then_some(Self { file, size }))
    }

    /// The position in the pipe of the first byte that it holds, and how many it holds.
    fn head(&self) -> io::Result<[u64; 2]> {
        let mut words = [[0; WORD]; 2];
        self.file.read_exact_at(words.as_flattened_mut(), 0)?;
        Ok(words.map(u64::from_ne_bytes))
    }

    /// The bytes from a position on. There are none while earlier ones are in the pipe, or the agent is adding more.
    pub fn read(&self, position: u64) -> io::Result<Vec<u8>> {
        Ok(self.try_read(position)?.unwrap_or_default())
    }

    /// The pipe has ended. If that is because the program has closed it, the agent stops at its next line.
    pub fn read_last(&self, position: u64) -> io::Result<Vec<u8>> {
        self.file.write_all_at(&1_u64.to_ne_bytes(), CLOSED_AT)?;
        loop {
            if let Some(bytes) = self.try_read(position)? {
                return Ok(bytes);
            }
        }
    }

    fn try_read(&self, position: u64) -> io::Result<Option<Vec<u8>>> {
        let head @ [start, length] = self.head()?;
        let is_within = |&offset: &u64| offset < length && length <= self.size - HEAD_SIZE;
        let Some(offset) = position.checked_sub(start).filter(is_within) else { return Ok(Some(Vec::new())) };
        let mut bytes = vec![0; (length - offset) as usize];
        self.file.read_exact_at(&mut bytes, HEAD_SIZE + offset)?;
        Ok((self.head()? == head).then_some(bytes))
    }
}
