//! The named pipes on which agents send lines, one pipe for each process.
//!
//! Pipes are read only when the caller wants a line, so a slow caller makes the program wait. A process's
//! lines keep their order, and the end of its pipe shows whether it died within one.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, ErrorKind, Read};
use std::mem;
use std::path::{Path, PathBuf};
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::fs::{Mode, OFlags, open};

use crate::CaptureError;
use crate::outbox::Outbox;

/// Pipes that are ready before any process claims them.
const SPARE: u64 = 4;
const PATIENCE: Timespec = Timespec { tv_sec: 0, tv_nsec: 10_000_000 };
/// How long lines may gather before they are read.
const PAUSE: Duration = Duration::from_millis(1);
const CHUNK: usize = 1 << 16;
const SHORT_LINE: usize = 1 << 10;

pub(crate) struct AgentLine {
    pub process: u64,
    /// Ends with a line feed, unless the process ended first. Empty once the process has ended.
    pub bytes: Vec<u8>,
}

struct Pipe {
    process: u64,
    file: File,
    partial: Vec<u8>,
    heard: bool,
    outbox: Option<Outbox>,
    /// How many bytes have been read from the pipe.
    piped: u64,
    /// How many are in lines. That is more while the outbox has given some that the pipe has yet to bring.
    taken: u64,
}

pub(crate) struct Channel {
    folder: PathBuf,
    pipes: Vec<Pipe>,
    created: u64,
    claimed: u64,
    chunk: Vec<u8>,
    lines: VecDeque<AgentLine>,
    /// The last reads gave only a few whole lines.
    is_trickling: bool,
}

impl Channel {
    pub fn create(folder: &Path) -> Result<Self, CaptureError> {
        let mut channel = Self {
            folder: folder.to_owned(),
            pipes: Vec::new(),
            created: 0,
            claimed: 0,
            chunk: vec![0; CHUNK],
            lines: VecDeque::new(),
            is_trickling: false,
        };
        channel.add_spare_pipes()?;
        Ok(channel)
    }

    /// Whether a process that has spoken still holds its pipe.
    pub fn is_connected(&self) -> bool {
        self.pipes.iter().any(|pipe| pipe.heard)
    }

    pub fn next_line(&self) -> Option<&[u8]> {
        self.lines.front().map(|line| &line.bytes[..])
    }

    pub fn take_line(&mut self) -> Option<AgentLine> {
        self.lines.pop_front()
    }

    pub fn add_spare_pipes(&mut self) -> Result<(), CaptureError> {
        while self.folder.join(format!("{}.claim", self.claimed)).exists() {
            self.claimed += 1;
        }
        while self.created < self.claimed + SPARE {
            let path = self.folder.join(format!("{}.pipe", self.created));
            let file = create_pipe(&path).map_err(CaptureError::io("create the pipe", &path))?;
            let (process, partial) = (self.created, Vec::new());
            self.pipes.push(Pipe { process, file, partial, heard: false, outbox: None, piped: 0, taken: 0 });
            self.created += 1;
        }
        Ok(())
    }

    /// Waits briefly for input, and says whether there was any.
    pub fn receive(&mut self) -> Result<bool, CaptureError> {
        // Waking a reader costs a writer more than the write does, so short lines are read in batches.
        if mem::take(&mut self.is_trickling) {
            std::thread::sleep(PAUSE);
        }
        let mut polled: Vec<_> =
            self.pipes.iter().map(|pipe| PollFd::new(&pipe.file, PollFlags::IN)).collect();
        match poll(&mut polled, Some(&PATIENCE)) {
            Err(rustix::io::Errno::INTR) => return Ok(true),
            result => result.map_err(CaptureError::io("wait for the pipes in", &self.folder))?,
        };
        let ready: Vec<_> = polled.iter().map(|pipe| !pipe.revents().is_empty()).collect();
        let mut ended = Vec::new();
        for (index, &is_ready) in ready.iter().enumerate() {
            if !self.read(index, is_ready).map_err(CaptureError::io("read a pipe in", &self.folder))? {
                ended.push(index);
            }
        }
        for index in ended.into_iter().rev() {
            let pipe = self.pipes.remove(index);
            if !pipe.partial.is_empty() {
                self.lines.push_back(AgentLine { process: pipe.process, bytes: pipe.partial });
            }
            self.lines.push_back(AgentLine { process: pipe.process, bytes: Vec::new() });
        }
        let length: usize = self.lines.iter().map(|line| line.bytes.len()).sum();
        self.is_trickling =
            (1..CHUNK / 4).contains(&length) && self.pipes.iter().all(|pipe| pipe.partial.len() < SHORT_LINE);
        Ok(ready.contains(&true) || !self.lines.is_empty())
    }

    /// Reads once from a pipe if it is ready, and then from its outbox. Says whether the pipe is still open.
    fn read(&mut self, index: usize, is_ready: bool) -> io::Result<bool> {
        let pipe = &mut self.pipes[index];
        let (count, is_open) = match is_ready.then(|| pipe.file.read(&mut self.chunk)) {
            Some(Ok(count)) => (count, count > 0),
            Some(Err(cause)) if !matches!(cause.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted) => {
                return Err(cause);
            }
            _ => (0, true),
        };
        if count > 0 && !mem::replace(&mut pipe.heard, true) {
            widen(&pipe.file);
            pipe.outbox = Outbox::open(&self.folder.join(format!("{}.outbox", pipe.process)))?;
        }
        pipe.take(pipe.piped, &self.chunk[..count], &mut self.lines)?;
        pipe.piped += count as u64;
        if let Some(outbox) = &pipe.outbox {
            let held = if is_open { outbox.read(pipe.taken)? } else { outbox.read_last(pipe.taken)? };
            pipe.take(pipe.taken, &held, &mut self.lines)?;
        }
        Ok(is_open)
    }
}

impl Pipe {
    /// Splits into lines the bytes that come after the first `start`, apart from those that have been taken.
    fn take(&mut self, start: u64, bytes: &[u8], lines: &mut VecDeque<AgentLine>) -> io::Result<()> {
        let mut rest = bytes.get((self.taken - start) as usize..).unwrap_or_default();
        self.taken += rest.len() as u64;
        while let Some(end) = memchr::memchr(b'\n', rest) {
            self.partial.try_reserve(end + 1)?;
            self.partial.extend_from_slice(&rest[..=end]);
            lines.push_back(AgentLine { process: self.process, bytes: mem::take(&mut self.partial) });
            rest = &rest[end + 1..];
        }
        self.partial.try_reserve(rest.len())?;
        self.partial.extend_from_slice(rest);
        Ok(())
    }
}

/// Lets the program write on while the reader has no processor. The system may refuse, which only costs time.
#[cfg(target_os = "linux")]
fn widen(pipe: &File) {
    let _ = rustix::pipe::fcntl_setpipe_size(pipe, 1 << 20);
}

#[cfg(not(target_os = "linux"))]
fn widen(_: &File) {}

fn create_pipe(path: &Path) -> io::Result<File> {
    make_fifo(path)?;
    Ok(open(path, OFlags::RDONLY | OFlags::NONBLOCK | OFlags::CLOEXEC, Mode::empty())?.into())
}

#[cfg(not(target_vendor = "apple"))]
fn make_fifo(path: &Path) -> io::Result<()> {
    use rustix::fs::{CWD, FileType, mknodat};
    Ok(mknodat(CWD, path, FileType::Fifo, Mode::RUSR | Mode::WUSR, 0)?)
}

/// Here the system call has no safe binding.
#[cfg(target_vendor = "apple")]
fn make_fifo(path: &Path) -> io::Result<()> {
    let status = std::process::Command::new("mkfifo").arg(path).status()?;
    if status.success() { Ok(()) } else { Err(io::Error::other("mkfifo failed")) }
}
