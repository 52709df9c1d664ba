//! Starts a program with the Python agent.
//!
//! The agent is a `sitecustomize` module on `PYTHONPATH`, so the command stays as it is and the
//! interpreters that it starts are watched too.

use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::SystemTime;
use std::{env, io};

use crate::launch::{AgentSources, Launch, UserProgram, embed, prepend_to_variable};
use crate::{CaptureError, cache};

pub(crate) const SOURCES: &AgentSources = embed!["python":
    "embee_start.py",
    "isolated.py",
    "sitecustomize.py",
    "embee_agent/__init__.py",
    "embee_agent/accelerator.py",
    "embee_agent/account.py",
    "embee_agent/backoff.py",
    "embee_agent/base.py",
    "embee_agent/bases.py",
    "embee_agent/calls.py",
    "embee_agent/capture.py",
    "embee_agent/channel.py",
    "embee_agent/children.py",
    "embee_agent/classes.py",
    "embee_agent/collector.py",
    "embee_agent/containers.py",
    "embee_agent/dispatch.py",
    "embee_agent/fastpath.py",
    "embee_agent/finalizers.py",
    "embee_agent/frames.py",
    "embee_agent/frameworks.py",
    "embee_agent/garbage.py",
    "embee_agent/gate.py",
    "embee_agent/headers.py",
    "embee_agent/hints.py",
    "embee_agent/identity.py",
    "embee_agent/instances.py",
    "embee_agent/interpreter.py",
    "embee_agent/keeper.py",
    "embee_agent/kept.py",
    "embee_agent/locks.py",
    "embee_agent/looks.py",
    "embee_agent/methods.py",
    "embee_agent/missing.py",
    "embee_agent/monitoring.py",
    "embee_agent/names.py",
    "embee_agent/natives.py",
    "embee_agent/overlaps.py",
    "embee_agent/places.py",
    "embee_agent/plans.py",
    "embee_agent/recipes.py",
    "embee_agent/recorder.py",
    "embee_agent/reporter.py",
    "embee_agent/roots.py",
    "embee_agent/runners.py",
    "embee_agent/scalars.py",
    "embee_agent/scripts.py",
    "embee_agent/shapes.py",
    "embee_agent/tables.py",
    "embee_agent/targets.py",
    "embee_agent/threads.py",
    "embee_agent/times.py",
    "embee_agent/tracing.py",
    "embee_agent/untraced.py",
    "embee_agent/values.py",
    "embee_agent/walker.py",
    "embee_agent/walks.py",
    "embee_agent/watcher.py",
    "embee_agent/writer.py",
    "embee_agent/zones.py",
];

/// The agent's extension module. It is empty if `build.rs` could make none.
const ACCELERATOR: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/accelerator.so"));

/// A file from which the Python hook can load the agent's extension module.
pub fn python_accelerator() -> Option<PathBuf> {
    Some(ACCELERATOR)
        .filter(|library| !library.is_empty())
        .and_then(|it| cache::file_with("accelerator.so", it))
}

/// Tools that start Python without being Python scripts themselves.
const LAUNCHERS: &[&str] = &["uv", "uvx", "pytest", "py.test", "poetry", "pipenv", "pdm", "hatch", "tox"];

pub(crate) fn recognises(program: &UserProgram) -> bool {
    program.name.starts_with("python")
        || LAUNCHERS.contains(&program.name.as_str())
        || program.name.ends_with(".py")
        || program.shebang().is_some_and(|line| line.contains("python"))
}

pub(crate) fn command(program: &UserProgram, launch: &Launch) -> Result<Command, CaptureError> {
    if let Some(flag) = isolating_flag(&program.args)
        && program.name.starts_with("python")
    {
        return Err(CaptureError::Agent(format!(
            "Python's -{flag} keeps the capture agent out: leave it off"
        )));
    }
    let folder = launch.unpack("python", SOURCES)?;
    let package = folder.join("embee_agent");
    launch.stop.unless_stopped(|| add_compiled(&package).map_err(CaptureError::io("write", &package)))?;
    let mut command = program.command();
    command.env("PYTHONPATH", prepend_to_variable("PYTHONPATH", folder, ":"));
    if !program.name.starts_with("python") {
        // The agent reads a shell's command or script for a Python that it would start unwatched.
        let folder = env::current_dir().unwrap_or_default().into_os_string();
        let lines = [&[folder, program.typed.clone()], &program.args[..]].concat();
        command.env("EMBEE_COMMAND", lines.join(OsStr::new("\n")));
    }
    Ok(command)
}

/// Gives the unpacked package its extension module, and the bytecode that earlier runs have left.
fn add_compiled(package: &Path) -> io::Result<()> {
    // The cache comes first, since a temporary folder may forbid running what is in it.
    let library = package.join("_accelerator.so");
    python_accelerator()
        .map_or_else(|| fs::write(&library, ACCELERATOR), |cached| symlink(cached, &library))?;
    let Some(bytecode) = cache::folder_for("bytecode", SOURCES) else { return Ok(()) };
    // Python uses bytecode only if its source has the time that it had then.
    for (_, name) in SOURCES.iter().filter_map(|(path, _)| path.split_once('/')) {
        File::open(package.join(name))?.set_modified(SystemTime::UNIX_EPOCH)?;
    }
    symlink(bytecode, package.join("__pycache__"))
}

/// The interpreter's option, if it is given one, that ignores `PYTHONPATH` or `sitecustomize`.
fn isolating_flag(args: &[OsString]) -> Option<char> {
    let mut args = args.iter().map(|arg| arg.to_string_lossy());
    while let Some(arg) = args.next() {
        let letters = arg.strip_prefix('-').filter(|letters| !letters.starts_with('-'))?;
        match letters.char_indices().find(|(_, letter)| "IEScmWX".contains(*letter)) {
            Some((_, 'c' | 'm')) => return None,
            Some((at, 'W' | 'X')) if at + 1 == letters.len() => drop(args.next()),
            Some((_, 'W' | 'X')) | None => {}
            Some((_, letter)) => return Some(letter),
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_interpreters_own_flags_isolate() {
        let flag = |line: &str| isolating_flag(&line.split(' ').map(OsString::from).collect::<Vec<_>>());
        assert_eq!(flag("-uI main.py"), Some('I'));
        assert_eq!(flag("-W error -S main.py"), Some('S'));
        assert_eq!(flag("-Wignore::ImportWarning main.py -E"), None);
        assert_eq!(flag("-m pytest -S"), None);
    }
}
