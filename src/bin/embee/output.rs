//! Reports go to standard output or a file; everything else goes to standard error.

use std::fmt::Display;
use std::fs::{self, File};
use std::io::{self, BufWriter, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anstream::{AutoStream, ColorChoice};
use embee_report::printable_lines;
use embee_spec::{Diagnostic, Diagnostics, Sources};
use tempfile::TempPath;

use crate::exit::Failure;
use crate::{files, interrupt, progress};

/// A line on standard error. Unlike `eprintln!` it survives a closed pipe and a progress bar.
pub fn note(text: impl Display) {
    let mut line = format!("{text}\n");
    if AutoStream::choice(&io::stderr()) == ColorChoice::Never {
        line = anstream::adapter::strip_str(&line).to_string();
    }
    progress::suspend(|| drop(Retrying(io::stderr()).write_all(line.as_bytes())));
}

pub fn diagnostic(diagnostic: &Diagnostic, sources: &Sources) {
    let mut diagnostic = diagnostic.clone();
    let labels = diagnostic.labels.iter_mut().map(|label| &mut label.text);
    labels.chain(&mut diagnostic.help).for_each(|text| *text = printable_lines(text));
    note(diagnostic.render(sources, true));
}

pub fn diagnostics(all: &Diagnostics) {
    all.items.iter().for_each(|item| diagnostic(item, &all.sources));
}

pub fn failure(failure: &Failure) {
    diagnostics(failure.diagnostics());
}

/// For a file that people go on to edit.
pub fn refuse_to_replace(path: Option<&Path>, overwrite: bool) -> Result<(), Failure> {
    match path.filter(|path| path.is_file() && !overwrite) {
        Some(path) => Err(Failure::new(format!("{} exists; --overwrite replaces it", path.display()))),
        None => Ok(()),
    }
}

fn is_stream(path: &Path) -> bool {
    path.starts_with("/dev") && path.exists() || fs::metadata(path).is_ok_and(|found| !found.is_file())
}

/// Retries a write that would block. A captured program shares our streams, and Node makes a shared pipe
/// non-blocking.
struct Retrying<W>(W);

impl<W> Retrying<W> {
    fn retry<T>(&mut self, mut action: impl FnMut(&mut W) -> io::Result<T>) -> io::Result<T> {
        loop {
            match action(&mut self.0) {
                Err(error) if error.kind() == ErrorKind::WouldBlock => {
                    std::thread::sleep(Duration::from_millis(2))
                }
                result => return result,
            }
        }
    }
}

impl<W: Write> Write for Retrying<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.retry(|writer| writer.write(bytes))
    }

    fn flush(&mut self) -> io::Result<()> {
        self.retry(W::flush)
    }
}

/// Where a report is written. A file appears whole on [`Sink::finish`], or not at all.
///
/// When the reader of a pipe goes away, further output is dropped, so the exit status stays the verdict.
pub struct Sink {
    writer: BufWriter<Box<dyn Write + Send>>,
    name: String,
    pending: Option<PendingFile>,
    color: bool,
    closed: bool,
}

struct PendingFile {
    temporary: TempPath,
    target: PathBuf,
    _removal: interrupt::CleanUpGuard,
}

impl Sink {
    /// Standard output for `None` and for `-`.
    pub fn open(path: Option<&Path>) -> Result<Self, Failure> {
        let Some(path) = path.filter(|&path| path != Path::new("-")) else {
            let color = AutoStream::choice(&io::stdout()) != ColorChoice::Never;
            return Ok(Self {
                color,
                ..Self::new(Retrying(io::stdout()), "standard output".to_owned(), None)
            });
        };
        // A device or a pipe is written to, and nothing is replaced.
        if !is_stream(path) {
            files::will_write(path)?;
        }
        Self::open_file(path)
            .map_err(|error| Failure::new(format!("cannot write {}: {error}", path.display())))
    }

    /// Writes a whole report or file at once.
    pub fn write_whole(path: Option<&Path>, content: impl AsRef<[u8]>) -> Result<(), Failure> {
        let mut sink = Self::open(path)?;
        sink.write_all(content.as_ref())?;
        sink.finish()
    }

    fn new(writer: impl Write + Send + 'static, name: String, pending: Option<PendingFile>) -> Self {
        Self { writer: BufWriter::new(Box::new(writer)), name, pending, color: false, closed: false }
    }

    fn open_file(path: &Path) -> io::Result<Self> {
        let name = path.display().to_string();
        if is_stream(path) {
            return Ok(Self::new(File::options().append(true).open(path)?, name, None));
        }
        // Through a symbolic link, the file is replaced and the link stays.
        let target = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
        let folder = target.parent().unwrap_or(&target);
        fs::metadata(folder)?;
        let file = tempfile::Builder::new()
            .prefix(".embee-")
            .suffix(".tmp")
            .make_in(folder, |path| File::create_new(path))?;
        let (file, temporary) = file.into_parts();
        let doomed = temporary.to_path_buf();
        let removal = interrupt::on_interrupt(move || drop(fs::remove_file(doomed)));
        Ok(Self::new(file, name, Some(PendingFile { temporary, target, _removal: removal })))
    }

    /// Whether text written here should be coloured: a terminal, without `NO_COLOR`.
    pub fn color(&self) -> bool {
        self.color
    }

    /// Whether the reader of the pipe has gone.
    pub fn is_closed(&self) -> bool {
        self.closed
    }

    pub fn finish(mut self) -> Result<(), Failure> {
        self.flush()?;
        let Some(PendingFile { temporary, target, _removal }) = self.pending.take() else { return Ok(()) };
        temporary
            .persist(target)
            .map_err(|error| Failure::new(format!("cannot write {}: {}", self.name, error.error)))
    }

    fn attempt(&mut self, action: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
        if self.closed {
            return Ok(());
        }
        action(&mut self.writer).or_else(|error| {
            self.closed = error.kind() == ErrorKind::BrokenPipe;
            let named = io::Error::new(error.kind(), format!("cannot write {}: {error}", self.name));
            if self.closed { Ok(()) } else { Err(named) }
        })
    }
}

impl Write for Sink {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.attempt(|writer| writer.write_all(bytes)).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.attempt(|writer| progress::suspend(|| writer.flush()))
    }
}
