//! Who takes part: Embee's engines, and outside commands that exit 0 for "conforms" and 1 for a violation.

use std::path::{Path, PathBuf};
use std::process::Command;

use serde::Deserialize;

use crate::PerfError;

/// One state to check, as every contestant is given it.
pub struct RaceProblem {
    pub workload: String,
    pub size: usize,
    pub fault: Option<String>,
    pub spec: PathBuf,
    pub dump: PathBuf,
    pub options: Vec<String>,
    /// Whether it conforms. Where that is unknown, the majority is taken to be right.
    pub expected: Option<bool>,
}

pub struct Contestant {
    pub(crate) name: String,
    pub(crate) outside: Option<(PathBuf, ContestantEntry)>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ContestantsFile {
    contestant: Vec<ContestantEntry>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct ContestantEntry {
    name: String,
    /// Run once. If it fails, the contestant is taken not to be installed.
    #[serde(default)]
    setup: Vec<String>,
    command: Vec<String>,
    workloads: Option<Vec<String>>,
}

impl Contestant {
    pub fn engine(name: &str) -> Self {
        Self { name: name.to_owned(), outside: None }
    }

    /// `text` is that of the file at `path`, in whose folder the commands run.
    pub fn parse(path: &Path, text: &str) -> Result<Vec<Self>, PerfError> {
        let file: ContestantsFile = toml::from_str(text)
            .map_err(|cause| PerfError::BadContestants { path: path.to_owned(), cause: Box::new(cause) })?;
        let folder =
            std::path::absolute(path).map_err(PerfError::io("find", path.display()))?.with_file_name("");
        let mut contestants = Vec::new();
        for entry in file.contestant {
            if entry.command.is_empty() {
                return Err(PerfError::EmptyCommand { path: path.to_owned(), contestant: entry.name });
            }
            contestants.push(Self { name: entry.name.clone(), outside: Some((folder.clone(), entry)) });
        }
        Ok(contestants)
    }

    pub(crate) fn setup(&self) -> Option<Command> {
        self.outside.as_ref().and_then(|(folder, entry)| command_in(folder, entry.setup.iter().cloned()))
    }

    pub(crate) fn enters(&self, workload: &str) -> bool {
        self.outside
            .as_ref()
            .and_then(|(_, entry)| entry.workloads.as_ref())
            .is_none_or(|names| names.iter().any(|name| name == workload))
    }

    pub(crate) fn command(&self, embee: &Path, problem: &RaceProblem) -> Command {
        let absolute =
            |path: &Path| std::path::absolute(path).unwrap_or_else(|_| path.to_owned()).display().to_string();
        let fill = |word: &String| {
            word.replace("{workload}", &problem.workload)
                .replace("{spec}", &absolute(&problem.spec))
                .replace("{dump}", &absolute(&problem.dump))
        };
        self.outside
            .as_ref()
            .and_then(|(folder, entry)| command_in(folder, entry.command.iter().map(fill)))
            .unwrap_or_else(|| {
                let mut command = Command::new(embee);
                command
                    .args(["check", "--format=json", "--timings", "--engine", &self.name])
                    .args(&problem.options)
                    .arg("--")
                    .args([&problem.spec, &problem.dump]);
                command
            })
    }
}

fn command_in(folder: &Path, mut words: impl Iterator<Item = String>) -> Option<Command> {
    let program = words.next()?;
    let mut command = Command::new(if program.contains('/') { folder.join(program) } else { program.into() });
    command.args(words).current_dir(folder);
    Some(command)
}
