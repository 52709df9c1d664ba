//! Starts a native program under gdb, with the agent as gdb's script.

use std::env;
use std::ffi::OsString;
use std::fs::File;
use std::io::Read;
use std::process::Command;

use crate::launch::{AgentSources, Launch, UserProgram, embed, find_program};
use crate::{CaptureError, python};

const SOURCES: &AgentSources = embed!["gdb":
    "main.py",
    "embee_gdb/__init__.py",
    "embee_gdb/arenas.py",
    "embee_gdb/calls.py",
    "embee_gdb/classes.py",
    "embee_gdb/containers.py",
    "embee_gdb/cpp.py",
    "embee_gdb/decoders.py",
    "embee_gdb/family.py",
    "embee_gdb/floats.py",
    "embee_gdb/footprints.py",
    "embee_gdb/frames.py",
    "embee_gdb/functions.py",
    "embee_gdb/getters.py",
    "embee_gdb/graph.py",
    "embee_gdb/heap.py",
    "embee_gdb/identities.py",
    "embee_gdb/instances.py",
    "embee_gdb/layout.py",
    "embee_gdb/lengths.py",
    "embee_gdb/lifetimes.py",
    "embee_gdb/looks.py",
    "embee_gdb/mappings.py",
    "embee_gdb/memory.py",
    "embee_gdb/moves.py",
    "embee_gdb/pointers.py",
    "embee_gdb/points.py",
    "embee_gdb/poison.py",
    "embee_gdb/process.py",
    "embee_gdb/program.py",
    "embee_gdb/readings.py",
    "embee_gdb/recorder.py",
    "embee_gdb/reporter.py",
    "embee_gdb/results.py",
    "embee_gdb/rust.py",
    "embee_gdb/rust_collections.py",
    "embee_gdb/scalars.py",
    "embee_gdb/structs.py",
    "embee_gdb/threads.py",
    "embee_gdb/variables.py",
    "embee_gdb/watcher.py",
];

const EARLY_SETTINGS: &[&str] = &[
    // A gdb that lacks Python says so here, before it is silenced.
    "python pass",
    "set logging file /dev/null",
    "set logging redirect on",
    "set logging enabled on",
    "set auto-load off",
    // The system libraries' debug information is slow to read, and no server is asked for any.
    "set debug-file-directory",
    "set debuginfod enabled off",
];

/// Variables that gdb sets or obeys. The agent gives the program the values that are saved here.
const SAVED_VARIABLES: &[&str] = &["SHELL", "LINES", "COLUMNS", "PYTHONHOME", "PYTHONPATH"];

pub(crate) fn recognises(program: &UserProgram) -> bool {
    program.name == "cargo" || is_executable(program)
}

fn is_executable(program: &UserProgram) -> bool {
    let mut magic = [0; 4];
    let read = File::open(&program.path).and_then(|mut file| file.read_exact(&mut magic));
    read.is_ok() && magic == *b"\x7fELF"
}

pub(crate) fn command(program: &UserProgram, launch: &Launch) -> Result<Command, CaptureError> {
    let gdb = find_program("gdb").ok_or_else(|| CaptureError::MissingRuntime {
        needed: "gdb 13 or later, built with Python",
        detail: "there is no `gdb` on the PATH".to_owned(),
    })?;
    let folder = launch.unpack("gdb", SOURCES)?;
    launch.unpack("gdb", python::SOURCES)?;
    let mut options: Vec<OsString> = vec!["-nx".into(), "-batch".into()];
    options.extend(EARLY_SETTINGS.iter().flat_map(|setting| ["-iex".into(), setting.into()]));
    options.extend(["-x".into(), folder.join("main.py").into(), "--args".into()]);
    let mut command;
    if program.name == "cargo" {
        options.insert(0, gdb.into());
        command = cargo_with_runner(program, &options);
    } else {
        command = Command::new(gdb);
        // gdb cannot start a script, but it follows a program that does.
        let starter = (!is_executable(program)).then_some("env");
        command.args(options).args(starter).arg(&program.path).args(&program.args);
    }
    for name in SAVED_VARIABLES {
        command.env_remove(name).env(format!("EMBEE_SAVED_{name}"), env::var_os(name).unwrap_or_default());
    }
    Ok(command)
}

/// Has Cargo put the runner's words before each program and test that it starts.
fn cargo_with_runner(cargo: &UserProgram, runner: &[OsString]) -> Command {
    let words: Vec<_> = runner.iter().map(|word| word.to_string_lossy()).collect();
    let setting = format!("target.'cfg(all())'.runner={}", serde_json::Value::from(words));
    let names_toolchain = cargo.args.first().is_some_and(|arg| arg.as_encoded_bytes().starts_with(b"+"));
    let (toolchain, rest) = cargo.args.split_at(usize::from(names_toolchain));
    let mut command = cargo.bare_command();
    command.args(toolchain).args(["--config", &setting]).args(rest);
    command
}
