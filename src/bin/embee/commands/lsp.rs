//! `embee lsp`.

use crate::exit::{Exit, Failure};

/// Be an editor's language server for specifications and mappings
#[derive(clap::Args)]
#[command(after_help = "\
Example:
  embee lsp

An editor starts this command, and speaks the Language Server Protocol on its standard input and output.
The exit status is 0 after a `shutdown` request, and 1 without one.")]
pub struct Args {
    /// Use standard input and output, as it always does; many clients pass this flag
    #[arg(long)]
    stdio: bool,
}

impl Args {
    pub fn run(self) -> Result<Exit, Failure> {
        Ok(if embee_lsp::serve_stdio()? { Exit::Success } else { Exit::Violation })
    }
}
