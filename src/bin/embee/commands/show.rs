//! `embee show`.

use std::path::PathBuf;

use clap::ValueEnum;
use embee_report::diagram;

use crate::exit::{Exit, Failure};
use crate::options::{LimitOptions, MappingOption, TimeoutOption, load_plain_verifier};
use crate::output::{self, Sink};
use crate::{files, inputs};

#[derive(Clone, Copy, ValueEnum)]
enum DiagramFormat {
    Svg,
    Dot,
}

/// Draw a state as an object diagram, with any violation marked
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  embee show list.als dumps/7.json -o list.svg
  embee show list.als instance.xml --step 2 --format dot")]
pub struct Args {
    /// The Alloy specification
    spec: PathBuf,

    /// One dump, or an Alloy instance in XML
    dump: PathBuf,

    #[command(flatten)]
    mapping: MappingOption,

    /// [default: dot if the output file ends in .dot or .gv, else svg]
    #[arg(long, value_enum)]
    format: Option<DiagramFormat>,

    /// Write to a file instead of standard output
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,

    /// The step of a trace to draw, counting from 0
    #[arg(long, value_name = "N", default_value_t = 0)]
    step: usize,

    /// Of a larger state, draw this many objects around the violation or the root
    #[arg(long, value_name = "N", default_value_t = 60, value_parser = clap::value_parser!(u16).range(1..=1000))]
    max_objects: u16,

    #[command(flatten)]
    timeout: TimeoutOption,

    #[command(flatten)]
    limits: LimitOptions,
}

impl Args {
    pub fn run(self) -> Result<Exit, Failure> {
        let verifier = load_plain_verifier(&self.spec, &self.mapping, &self.timeout, &self.limits)?;
        files::will_read_dumps(std::slice::from_ref(&self.dump))?;
        let Some(source) = inputs::only(&self.dump, self.limits.for_dumps()) else {
            return Err(Failure::new(format!(
                "{} is not just one dump; `embee check --format html` draws many",
                self.dump.display()
            )));
        };
        let checked = verifier.check_dump(&source)?;
        output::diagnostics(&checked.warnings);
        let violations = &checked.outcome.findings.violations;
        let picture = diagram::picture(
            verifier.mapping(),
            &checked.loaded,
            self.step,
            violations,
            self.max_objects.into(),
        );
        let wants_dot = self
            .output
            .as_ref()
            .and_then(|path| path.extension())
            .is_some_and(|ending| ending == "dot" || ending == "gv");
        let drawing =
            match self.format.unwrap_or(if wants_dot { DiagramFormat::Dot } else { DiagramFormat::Svg }) {
                DiagramFormat::Svg => diagram::svg(&picture),
                DiagramFormat::Dot => diagram::dot(&picture),
            };
        Sink::write_whole(self.output.as_deref(), drawing)?;
        Ok(Exit::Success)
    }
}
