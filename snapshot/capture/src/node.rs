//! Starts a program with the Node agent.
//!
//! The agent is preloaded through `NODE_OPTIONS`, so the command stays as it is and the processes
//! and workers that it starts are watched too.

use std::process::Command;

use crate::CaptureError;
use crate::launch::{AgentSources, Launch, UserProgram, embed, prepend_to_variable};

const SOURCES: &AgentSources = embed!["node":
    "account.js",
    "announcements.js",
    "audit.js",
    "call.js",
    "capture.js",
    "channel.js",
    "children.js",
    "class-point.js",
    "containers.js",
    "definitions.js",
    "dumper.js",
    "expressions.js",
    "groups.js",
    "hidden.js",
    "insertions.js",
    "inspector.js",
    "instances.js",
    "intrinsics.js",
    "loaders.js",
    "marks.js",
    "methods.js",
    "module-thread.mjs",
    "opt-in.js",
    "output.js",
    "parser.js",
    "points.js",
    "preload.js",
    "proxies.js",
    "readings.js",
    "required-module.mjs",
    "rewrite.js",
    "running-test.js",
    "scanners.js",
    "shadow.js",
    "shapes.js",
    "simplified.js",
    "source-maps.js",
    "splices.js",
    "stack.js",
    "state.js",
    "statements.js",
    "syntax.js",
    "targets.js",
    "tokens.js",
    "types.js",
    "values.js",
    "vitest.js",
    "walker.js",
    "watcher.js",
    "workers.js",
    "wrappers.js",
];

/// The folder may lie below a package that makes `.js` mean an ES module.
const PACKAGE: &AgentSources = &[("package.json", r#"{"type": "commonjs"}"#)];

const PROGRAMS: &[&str] = &["node", "nodejs", "npm", "npx", "yarn", "pnpm"];

pub(crate) fn recognises(program: &UserProgram) -> bool {
    PROGRAMS.contains(&program.name.as_str())
        || program.shebang().is_some_and(|line| line.split([' ', '/']).any(|word| word == "node"))
}

pub(crate) fn command(program: &UserProgram, launch: &Launch) -> Result<Command, CaptureError> {
    launch.unpack("node", PACKAGE)?;
    let preload = launch.unpack("node", SOURCES)?.join("preload.js");
    let quoted = preload.to_string_lossy().replace('\\', r"\\").replace('"', "\\\"");
    let mut command = program.command();
    command.env("NODE_OPTIONS", prepend_to_variable("NODE_OPTIONS", format!("--require \"{quoted}\""), " "));
    Ok(command)
}
