//! `embee check`.

use std::path::PathBuf;

use embee_session::{Feed, Shard};

use crate::checking::CheckingOptions;
use crate::exit::{Exit, Failure};
use crate::files;
use crate::options::ExpectedValue;
use crate::progress::Progress;

/// Check dumps against a specification
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  embee check list.als dumps/
  embee check list.als heap.hprof --format html --output report.html
  embee check list.als dumps/ --shard 2/4 --format json --output 2.json

With no specification, it does each [[check]] table of the nearest embee.toml.
--timeout applies to each dump.")]
pub struct Args {
    #[command(flatten)]
    checking: CheckingOptions,

    /// Files or folders of dumps, or - for standard input
    #[arg(required = true, value_name = "DUMP")]
    dumps: Vec<PathBuf>,

    /// Check only the I-th of every N dumps, counting from 1; `embee merge` joins the reports
    #[arg(long, value_name = "I/N", value_parser = shard, conflicts_with_all = ["strict", "write_baseline"])]
    shard: Option<Shard>,

    /// Check one state that has the objects of all the inputs, such as all the lines of a JSON Lines file
    #[arg(long, conflicts_with_all = ["shard", "complete", "ended", "loop_start"])]
    together: bool,
}

fn shard(text: &str) -> Result<Shard, ExpectedValue> {
    let numbers =
        text.split_once('/').and_then(|(index, count)| Some((index.parse().ok()?, count.parse().ok()?)));
    match numbers {
        Some((index, count)) if (1..=count).contains(&index) => Ok(Shard { index, count }),
        _ => Err(ExpectedValue("I/N with I from 1 to N, such as 2/4")),
    }
}

impl Args {
    pub fn run(self) -> Result<Exit, Failure> {
        let verifier = self.checking.verifier(self.shard)?;
        files::will_read_dumps(&self.dumps)?;
        let mut reporter = self.checking.reporter(&verifier, false)?;
        let inputs = files::dumps(&self.dumps, self.checking.limits.for_dumps());
        let progress =
            Progress::start("checking", Some(inputs.file_count() as u64).filter(|&files| files > 1));
        let mut session = verifier.session();
        if self.together {
            let mut outcomes = Vec::new();
            session.check_together(inputs, &mut outcomes);
            outcomes.iter().try_for_each(|outcome| reporter.add(outcome))?;
        } else {
            reporter.check_all(&mut session, Feed::new(inputs), Some(&progress))?;
        }
        drop(progress);
        reporter.finish(session, None)
    }
}
