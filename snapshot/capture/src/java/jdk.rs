//! Finding a JDK that is new enough.

use std::env;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use crate::CaptureError;
use crate::launch::find_program;

const OLDEST: u32 = 17;

/// Refuses a program that belongs to too old a JDK. One that does not say, such as a wrapper, passes.
pub(super) fn refuse_old(program: &Path) -> Result<(), CaptureError> {
    match version(program) {
        Some(version) if version < OLDEST => {
            Err(CaptureError::no_jdk(format!("{} is version {version}", program.display())))
        }
        _ => Ok(()),
    }
}

/// A JDK's program, from beside `java`, from `JAVA_HOME` or from the path, free of the user's JVM options.
pub(super) fn tool(name: &str, java: Option<&Path>) -> Result<Command, CaptureError> {
    let beside = java.and_then(|java| fs::canonicalize(java).ok()).map(|java| java.with_file_name(name));
    let at_home = env::var_os("JAVA_HOME").map(|home| PathBuf::from(home).join("bin").join(name));
    let present: Vec<_> =
        [beside, at_home, find_program(name)].into_iter().flatten().filter(|path| path.is_file()).collect();
    let path = present.iter().find(|path| refuse_old(path).is_ok()).or(present.first());
    let path = path.ok_or_else(|| {
        CaptureError::no_jdk(format!("there is no `{name}` on the path or under JAVA_HOME"))
    })?;
    refuse_old(path)?;
    let mut command = Command::new(path);
    for variable in
        ["JAVA_TOOL_OPTIONS", "JDK_JAVA_OPTIONS", "JDK_JAVAC_OPTIONS", "_JAVA_OPTIONS", "CLASSPATH"]
    {
        command.env_remove(variable);
    }
    command.stdin(Stdio::null());
    Ok(command)
}

fn version(program: &Path) -> Option<u32> {
    let program = fs::canonicalize(program).ok()?;
    let release =
        program.ancestors().skip(2).take(2).find_map(|home| fs::read_to_string(home.join("release")).ok())?;
    let version = release.lines().find_map(|line| line.strip_prefix("JAVA_VERSION=\""))?;
    let version = version.strip_prefix("1.").unwrap_or(version);
    version.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()
}
