//! Starts a program with the java agent.

use std::process::Command;

use crate::CaptureError;
use crate::launch::{Launch, Program};

pub(crate) fn recognises(program: &Program) -> bool {
    program.name.starts_with("java")
}

pub(crate) fn command(_program: &Program, _launch: &Launch) -> Result<Command, CaptureError> {
    Err(CaptureError::Agent("this build has no java agent".to_owned()))
}

pub(crate) fn attach_command(_address: &str, _launch: &Launch) -> Result<Command, CaptureError> {
    Err(CaptureError::Agent("this build cannot attach".to_owned()))
}

pub(crate) fn no_jdk(detail: String) -> CaptureError {
    CaptureError::MissingRuntime { needed: "a JDK of version 17 or later", detail }
}
