//! Starts a program with the Node agent.
//!
//! The agent is preloaded through `NODE_OPTIONS`, so the command stays as it is and the processes
//! and workers that it starts are watched too.

use std::process::Command;

use crate::CaptureError;
use crate::launch::{Launch, Program, Sources, prepend_to_variable};

const SOURCES: &Sources = &[
    // The folder may lie below a package that makes `.js` mean an ES module.
    ("package.json", r#"{"type": "commonjs"}"#),
    ("caller.js", include_str!("../agents/node/caller.js")),
    ("channel.js", include_str!("../agents/node/channel.js")),
    ("definitions.js", include_str!("../agents/node/definitions.js")),
    ("hidden.js", include_str!("../agents/node/hidden.js")),
    ("loaders.js", include_str!("../agents/node/loaders.js")),
    ("marks.js", include_str!("../agents/node/marks.js")),
    ("output.js", include_str!("../agents/node/output.js")),
    ("preload.js", include_str!("../agents/node/preload.js")),
    ("rewrite.js", include_str!("../agents/node/rewrite.js")),
    ("shapes.js", include_str!("../agents/node/shapes.js")),
    ("syntax.js", include_str!("../agents/node/syntax.js")),
    ("targets.js", include_str!("../agents/node/targets.js")),
    ("values.js", include_str!("../agents/node/values.js")),
    ("walker.js", include_str!("../agents/node/walker.js")),
    ("watcher.js", include_str!("../agents/node/watcher.js")),
    ("module-thread.mjs", include_str!("../agents/node/module-thread.mjs")),
];

const PROGRAMS: &[&str] = &["node", "nodejs", "npm", "npx", "yarn", "pnpm"];

pub(crate) fn recognises(program: &Program) -> bool {
    PROGRAMS.contains(&program.name.as_str())
        || program.shebang().is_some_and(|line| line.split([' ', '/']).any(|word| word == "node"))
}

pub(crate) fn command(program: &Program, launch: &Launch) -> Result<Command, CaptureError> {
    let preload = launch.unpack("node", SOURCES)?.join("preload.js");
    let quoted = preload.to_string_lossy().replace('\\', r"\\").replace('"', "\\\"");
    let mut command = program.command();
    command.env("NODE_OPTIONS", prepend_to_variable("NODE_OPTIONS", format!("--require \"{quoted}\""), " "));
    Ok(command)
}
