//! Why a capture failed, or cannot be trusted to be complete.

use std::io;
use std::path::PathBuf;

/// Each message names the cause, and the remedy where there is one.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum CaptureError {
    #[error(
        "`{text}` is no breakpoint: {reason}; write Class.method, Class.method:entry, Class.* or File.ext:LINE"
    )]
    BadBreakpoint { text: String, reason: &'static str },
    #[error("there is no breakpoint: give --break, or bind a contract in the mapping")]
    NoBreakpoint,
    #[error("there is no command: give it after `--`")]
    NoCommand,
    #[error("cannot find the program `{0}`")]
    NoProgram(String),
    #[error("cannot tell the language of `{0}`: give --lang java, python, node or native")]
    UnknownLanguage(String),
    #[error("the languages are java, python, node and native (or c, c++, rust)")]
    NoSuchLanguage,
    /// The runtime or tool that the agent needs is absent or too old.
    #[error("capture needs {needed}: {detail}")]
    MissingRuntime { needed: &'static str, detail: String },
    /// The agent could not be set up, or reported that it cannot do what was asked.
    #[error("{0}")]
    Agent(String),
    #[error("the agent is at fault: {0}; EMBEE_CHANGES=off makes it send whole dumps")]
    Change(#[from] embee_heap::kept::ChangeError),
    #[error("the audit of dump {seq} failed: {difference}")]
    Audit { seq: u64, difference: String },
    #[error("breakpoint `{breakpoint}` was never hit: {reason}")]
    NeverHit { breakpoint: String, reason: String },
    #[error("breakpoint `{breakpoint}` gave no dump: --every is {every}, but it was hit only {hits} time(s)")]
    TooFewHits { breakpoint: String, hits: u64, every: u64 },
    #[error("a dump at `{breakpoint}` is lost: the program ended or failed while it was being written")]
    CutDump { breakpoint: String },
    #[error("watched code may have run unseen: {0}")]
    Escaped(String),
    #[error("{} already holds {}: choose an empty folder, or give --overwrite to replace an earlier capture", .folder.display(), .file)]
    FolderHoldsDumps { folder: PathBuf, file: String },
    #[error("{} holds {}, which would be read with the new dumps but is not from a capture: choose another folder", .folder.display(), .file)]
    FolderHoldsOtherStates { folder: PathBuf, file: String },
    #[error("another capture is writing to {}", .0.display())]
    FolderBusy(PathBuf),
    #[error("{}: {reason}", .path.display())]
    BadClassFile { path: PathBuf, reason: String },
    #[error("cannot {action} {}: {cause}", .path.display())]
    Io { action: &'static str, path: PathBuf, cause: io::Error },
    #[error("the capture was stopped")]
    Stopped,
}

impl CaptureError {
    pub(crate) fn no_jdk(detail: String) -> Self {
        Self::MissingRuntime { needed: "a JDK of version 17 or later", detail }
    }

    /// For `map_err`: the message reads "cannot ACTION PATH: CAUSE".
    pub(crate) fn io<E: Into<io::Error>>(
        action: &'static str,
        path: impl Into<PathBuf>,
    ) -> impl FnOnce(E) -> Self {
        move |cause| Self::Io { action, path: path.into(), cause: cause.into() }
    }
}
