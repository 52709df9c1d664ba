//! What a language's module is given in order to build its command.

use std::env;
use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::io::Read;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::{CaptureError, StopHandle};

/// Source files of an agent, as relative paths with their text.
pub(crate) type AgentSources = [(&'static str, &'static str)];

/// The [`AgentSources`] of these files, in a folder of `agents/`.
macro_rules! embed {
    ($folder:literal: $($file:literal),* $(,)?) => {
        &[$(($file, include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/agents/", $folder, "/", $file)))),*]
    };
}
pub(crate) use embed;

/// The user's command, with its program found.
pub(crate) struct UserProgram {
    /// The program as it was typed.
    pub typed: OsString,
    /// Where it is. Links are not followed, because a virtual environment depends on that.
    pub path: PathBuf,
    /// The last part of the path.
    pub name: String,
    pub args: Vec<OsString>,
}

impl UserProgram {
    pub fn find(command: &[OsString]) -> Result<Self, CaptureError> {
        let (typed, args) = command.split_first().ok_or(CaptureError::NoCommand)?;
        let name = Path::new(typed).file_name().unwrap_or(typed).to_string_lossy().into_owned();
        let path = find_program(typed).ok_or_else(|| match name.as_str() {
            "java" => CaptureError::no_jdk(format!("cannot find the program `{}`", typed.display())),
            _ => CaptureError::NoProgram(typed.to_string_lossy().into_owned()),
        })?;
        Ok(Self { typed: typed.clone(), path, name, args: args.to_vec() })
    }

    /// The program with no arguments yet.
    pub fn bare_command(&self) -> Command {
        let mut command = Command::new(&self.path);
        // A runtime finds its own files through its zeroth argument, so that must lead to the same place.
        command.arg0(&self.typed);
        command
    }

    /// The command as the user gave it.
    pub fn command(&self) -> Command {
        let mut command = self.bare_command();
        command.args(&self.args);
        command
    }

    /// A script's first line, without the `#!`.
    pub fn shebang(&self) -> Option<String> {
        let mut start = Vec::new();
        File::open(&self.path).ok()?.take(512).read_to_end(&mut start).ok()?;
        let line = start.strip_prefix(b"#!")?.split(|&byte| byte == b'\n').next()?;
        Some(String::from_utf8_lossy(line).trim().to_owned())
    }
}

/// Looks a program up as a shell does.
pub(crate) fn find_program(name: impl AsRef<OsStr>) -> Option<PathBuf> {
    let name = name.as_ref();
    if name.as_encoded_bytes().contains(&b'/') {
        return Some(PathBuf::from(name)).filter(|path| path.is_file());
    }
    let runs = |path: &PathBuf| {
        fs::metadata(path).is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 != 0)
    };
    env::split_paths(&env::var_os("PATH")?).map(|folder| folder.join(name)).find(runs)
}

/// One run's surroundings.
pub(crate) struct Launch<'a> {
    /// The run's private folder, which is removed at its end.
    pub folder: &'a Path,
    pub stop: &'a StopHandle,
}

impl Launch<'_> {
    /// Writes an agent's sources into a new folder `name` within the run's, and returns its path.
    pub fn unpack(&self, name: &str, sources: &AgentSources) -> Result<PathBuf, CaptureError> {
        let root = self.folder.join(name);
        self.stop.unless_stopped(|| {
            for (relative, text) in sources {
                let path = root.join(relative);
                fs::create_dir_all(path.parent().unwrap_or(&root))
                    .and_then(|()| fs::write(&path, text))
                    .map_err(CaptureError::io("write", &path))?;
            }
            Ok(())
        })?;
        Ok(root)
    }
}

/// `value`, then `separator` and the variable's present value if it has one.
pub(crate) fn prepend_to_variable(variable: &str, value: impl Into<OsString>, separator: &str) -> OsString {
    let mut joined = value.into();
    if let Some(present) = env::var_os(variable).filter(|present| !present.is_empty()) {
        joined.push(separator);
        joined.push(present);
    }
    joined
}
