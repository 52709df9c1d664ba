//! `embee merge`.

use std::path::PathBuf;

use crate::exit::{Exit, Failure};
use crate::options::read_text;
use crate::output::Sink;

/// Join the JSON reports of several shards or runs into one
#[derive(clap::Args)]
#[command(after_help = "\
Example:
  embee merge shard-*.json --output report.json

The exit status is that of the joined verdict. A missing or repeated shard is an error.")]
pub struct Args {
    /// Reports from `embee check --format json` or `embee run --format json`
    #[arg(required = true, value_name = "REPORT")]
    reports: Vec<PathBuf>,

    /// Write the report to a file instead of standard output
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,

    /// Fail if a part of the specification is untested in every report
    #[arg(long)]
    strict: bool,

    /// The form of the report
    #[arg(long, value_parser = ["json"], default_value = "json")]
    format: String,
}

impl Args {
    pub fn run(self) -> Result<Exit, Failure> {
        let read = |path: &PathBuf| Ok((path.display().to_string(), read_text(path)?));
        let reports = self.reports.iter().map(read).collect::<Result<Vec<_>, Failure>>()?;
        let merged = embee_report::merge(&reports, self.strict)?;
        let mut sink = Sink::open(self.output.as_deref())?;
        merged.write(&mut sink)?;
        sink.finish()?;
        Ok(merged.verdict.into())
    }
}
