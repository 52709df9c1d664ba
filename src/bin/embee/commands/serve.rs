//! `embee serve`.

use crate::exit::{Exit, Failure};

/// Not built yet
#[derive(clap::Args)]
pub struct Args {}

impl Args {
    pub fn run(self) -> Result<Exit, Failure> {
        Err(Failure::new("`embee serve` is not built yet"))
    }
}
