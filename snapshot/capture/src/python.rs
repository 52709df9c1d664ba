//! Starts a program with the python agent.

use std::process::Command;

use crate::CaptureError;
use crate::launch::{Launch, Program};

pub(crate) fn recognises(program: &Program) -> bool {
    program.name.starts_with("python")
}

pub(crate) fn command(_program: &Program, _launch: &Launch) -> Result<Command, CaptureError> {
    Err(CaptureError::Agent("this build has no python agent".to_owned()))
}
