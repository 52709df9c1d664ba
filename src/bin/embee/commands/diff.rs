//! `embee diff`.

use std::io::Write;
use std::path::PathBuf;

use embee_diff::{ComparedRun, DiffEnding};
use embee_report::tools::diff::{to_json, write_text};
use embee_session::{Verifier, VerifierSettings};
use embee_state::Deadline;

use crate::exit::{Exit, Failure};
use crate::options::{LimitOptions, MappingOption, PlainFormat, ReportOptions, TimeoutOption, load_spec};
use crate::progress::Progress;
use crate::{files, inputs, output};

/// Say whether two runs can be told apart through a specification
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// An Alloy specification: its signatures and fields are what is observed
    spec: PathBuf,

    /// A folder or a file of dumps
    run_a: PathBuf,

    /// Another, of the same calls on another implementation
    run_b: PathBuf,

    /// The mapping file of the first run [default: as for --mapping]
    #[arg(long, value_name = "FILE")]
    mapping_a: Option<PathBuf>,

    /// The mapping file of the second run [default: as for --mapping]
    #[arg(long, value_name = "FILE")]
    mapping_b: Option<PathBuf>,

    #[command(flatten)]
    mapping: MappingOption,

    #[command(flatten)]
    timeout: TimeoutOption,

    #[command(flatten)]
    report: ReportOptions,

    #[command(flatten)]
    limits: LimitOptions,
}

const EXAMPLES: &str = "\
Examples:
  embee diff set.als old-dumps/ new-dumps/
  embee diff set.als list/ tree/ --mapping-a list.toml --mapping-b tree.toml

Exit status:
  0  the runs agree               2  bad input or usage
  1  a prefix separates them      3  undecided";

impl Args {
    pub fn run(self) -> Result<Exit, Failure> {
        let spec = load_spec(&self.spec)?;
        let verifier = |own: &Option<PathBuf>| {
            let mapping = own.clone().or_else(|| self.mapping.path(&self.spec));
            mapping.iter().try_for_each(|path| files::will_read(path))?;
            Ok::<_, Failure>(Verifier::new(
                spec.clone(),
                VerifierSettings { mapping, ..VerifierSettings::default() },
            )?)
        };
        let verifiers = [verifier(&self.mapping_a)?, verifier(&self.mapping_b)?];
        let paths = [self.run_a.clone(), self.run_b.clone()];
        files::will_read_dumps(&paths)?;
        let mut sink = self.report.sink()?;
        let progress = Progress::start("comparing", None);
        let states = verifiers.each_ref().map(Verifier::states);
        let runs = [0, 1].map(|side| ComparedRun {
            states: &states[side],
            dumps: inputs::heaps(&paths[side..=side], self.limits.for_dumps()),
        });
        let outcome =
            embee_diff::compare(runs, Deadline::after(self.timeout.timeout), || progress.advance(1))?;
        drop(progress);
        // States in which nothing matched would agree by accident.
        if !matches!(outcome.ending, DiffEnding::Differ(_)) {
            states
                .iter()
                .try_for_each(|states| states.review().map(|warnings| output::diagnostics(&warnings)))?;
        }
        match self.report.format {
            PlainFormat::Text => write_text(&mut sink, &outcome)?,
            PlainFormat::Json => writeln!(sink, "{}", to_json(&outcome))?,
        }
        sink.finish()?;
        Ok(match outcome.ending {
            DiffEnding::Agree => Exit::Success,
            DiffEnding::Differ(_) => Exit::Violation,
            DiffEnding::Undecided(_) => Exit::Undecided,
        })
    }
}
