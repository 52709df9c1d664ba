//! `embee man`.

use std::path::PathBuf;

use clap::CommandFactory;

use crate::Cli;
use crate::exit::{Exit, Failure};
use crate::output::Sink;

/// Print the man page, or write one for each command
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  embee man | man -l -\n  embee man -o ~/.local/share/man/man1")]
pub struct Args {
    /// Write embee.1, embee-check.1 and the others into this folder
    #[arg(short = 'o', long, value_name = "DIR")]
    folder: Option<PathBuf>,
}

impl Args {
    pub fn run(self) -> Result<Exit, Failure> {
        if let Some(folder) = &self.folder {
            std::fs::create_dir_all(folder)
                .and_then(|()| clap_mangen::generate_to(Cli::command(), folder))
                .map_err(|error| Failure::new(format!("cannot write to {}: {error}", folder.display())))?;
        } else {
            let mut page = Vec::new();
            clap_mangen::Man::new(Cli::command()).render(&mut page)?;
            Sink::write_whole(None, page)?;
        }
        Ok(Exit::Success)
    }
}
