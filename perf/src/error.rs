//! Why an experiment could not be run. A contestant that fails or answers wrongly is a result, not an error.

use std::io;
use std::path::PathBuf;

#[derive(Debug, thiserror::Error)]
pub enum PerfError {
    #[error("{}: {cause}", .path.display())]
    BadContestants { path: PathBuf, cause: Box<toml::de::Error> },
    #[error("{}: the command of {contestant} is empty", .path.display())]
    EmptyCommand { path: PathBuf, contestant: String },
    #[error("there is no workload {name}; there are {}", .known.join(", "))]
    UnknownWorkload { name: String, known: Vec<String> },
    #[error("the large workloads need Python 3.10 or later: {0}")]
    NoPython(Box<PerfError>),
    #[error("make_dump.py did not list its workloads: {0}")]
    BadListing(serde_json::Error),
    #[error("the live workloads need Java, Node or Python")]
    NoRuntime,
    /// `embee check` refused the user's specification or dump, with this message.
    #[error("{0}")]
    Refused(String),
    #[error("cannot {action} {name}: {cause}")]
    Io { action: &'static str, name: String, cause: io::Error },
    #[error("{program} failed: {}", .stderr.lines().last().unwrap_or("no message"))]
    PreparationFailed { program: String, stderr: String },
    #[error("`{command}` ended as {ending}: {}", .stderr.trim())]
    ProgramFailed { command: String, ending: String, stderr: String },
    #[error("cannot draw a plot: {0}")]
    Plot(Box<dyn std::error::Error>),
}

impl PerfError {
    /// For `map_err`: the message reads "cannot ACTION NAME: CAUSE".
    pub(crate) fn io(action: &'static str, name: impl ToString) -> impl FnOnce(io::Error) -> Self {
        move |cause| Self::Io { action, name: name.to_string(), cause }
    }
}
