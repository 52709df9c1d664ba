//! The one place that lists the languages.

use std::process::Command;
use std::str::FromStr;

use crate::launch::{Launch, UserProgram};
use crate::{CaptureError, gdb, java, node, python};

/// A runtime that has an agent.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Language {
    Java,
    Python,
    Node,
    /// C, C++ and Rust, through gdb.
    Native,
}

impl Language {
    /// Native comes last, because the other runtimes are native programs too.
    pub(crate) fn of(program: &UserProgram) -> Result<Self, CaptureError> {
        if java::recognises(program) {
            Ok(Self::Java)
        } else if python::recognises(program) {
            Ok(Self::Python)
        } else if node::recognises(program) {
            Ok(Self::Node)
        } else if gdb::recognises(program) {
            Ok(Self::Native)
        } else {
            Err(CaptureError::UnknownLanguage(program.name.clone()))
        }
    }

    /// The command that runs the program with this language's agent in it.
    pub(crate) fn command(self, program: &UserProgram, launch: &Launch) -> Result<Command, CaptureError> {
        match self {
            Self::Java => java::command(program, launch),
            Self::Python => python::command(program, launch),
            Self::Node => node::command(program, launch),
            Self::Native => gdb::command(program, launch),
        }
    }
}

impl FromStr for Language {
    type Err = CaptureError;

    fn from_str(name: &str) -> Result<Self, CaptureError> {
        match name.to_ascii_lowercase().as_str() {
            "java" | "jvm" => Ok(Self::Java),
            "python" => Ok(Self::Python),
            "node" | "javascript" | "js" => Ok(Self::Node),
            "native" | "gdb" | "c" | "c++" | "cpp" | "rust" => Ok(Self::Native),
            _ => Err(CaptureError::NoSuchLanguage),
        }
    }
}
