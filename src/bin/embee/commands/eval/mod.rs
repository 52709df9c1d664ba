//! `embee eval`.

mod prompt;
mod results;

use std::io::{self, BufRead, IsTerminal};
use std::path::PathBuf;
use std::sync::Arc;

use embee_mapping::Mapping;
use embee_report::printable;
use embee_session::Explorer;

use crate::exit::{Exit, Failure};
use crate::options::{self, EngineOption, LimitOptions, MappingOption, ReportOptions, TimeoutOption};
use crate::{inputs, output};
use results::Results;

const DEFECTS_SHOWN: usize = 3;

/// Evaluate expressions over a state
#[derive(clap::Args)]
#[command(after_help = "\
With no --expr it is a prompt, or reads one expression from each line of a pipe.
Atoms are named as reports print them; put an unusual name between backquotes.

Examples:
  embee eval list.als dumps/7.json --expr '#Node' --expr 'Node#3.^next'
  embee eval list.als dumps/7.json --raw --expr 'LinkedList.first.item'
  embee eval list.als trace.xml --step 2")]
pub struct Args {
    /// The Alloy specification
    spec: PathBuf,

    /// One dump, or an Alloy instance in XML
    dump: PathBuf,

    /// An expression or a formula; the option repeats
    #[arg(short, long, value_name = "TEXT", allow_hyphen_values = true)]
    expr: Vec<String>,

    /// Use the program's own types and fields, as a mapping file does
    #[arg(long)]
    raw: bool,

    /// The step of a trace to evaluate at, counting from 0
    #[arg(long, value_name = "N", default_value_t = 0, conflicts_with = "raw")]
    step: usize,

    #[command(flatten)]
    mapping: MappingOption,

    #[command(flatten)]
    report: ReportOptions,

    #[command(flatten)]
    engine: EngineOption,

    #[command(flatten)]
    timeout: TimeoutOption,

    #[command(flatten)]
    limits: LimitOptions,
}

impl Args {
    pub fn run(self) -> Result<Exit, Failure> {
        if self.expr.is_empty() && self.dump.as_os_str() == "-" {
            return Err(Failure::new(
                "the dump comes from standard input, so give the expressions with --expr",
            ));
        }
        let explorer = self.explorer()?;
        for defect in explorer.defects().iter().take(DEFECTS_SHOWN) {
            output::note(printable(&format!("warning: {defect}")));
        }
        let mut results = Results::new(&self.report)?;
        if !self.expr.is_empty() {
            self.expr.iter().try_for_each(|text| results.add(text, explorer.evaluate(text)))?;
        } else if io::stdin().is_terminal() {
            prompt::converse(&explorer, &mut results)?;
            // A slip at the prompt has been answered there.
            return results.finish().map(|_| Exit::Success);
        } else {
            for line in io::BufReader::new(embee_text::reader(io::stdin())?).lines() {
                let line = line?;
                let text = line.trim();
                if !text.is_empty() {
                    results.add(text, explorer.evaluate(text))?;
                }
            }
        }
        results.finish()
    }

    fn explorer(&self) -> Result<Explorer, Failure> {
        let spec = Arc::new(options::load_spec(&self.spec)?);
        let mapping = Mapping::load(Arc::clone(&spec), self.mapping.path(&self.spec).as_deref())?;
        let Some(source) = inputs::only(&self.dump, self.limits.for_dumps()) else {
            return Err(Failure::new(format!("{} is not just one dump", self.dump.display())));
        };
        let options = embee_engine::Options {
            engine: self.engine.engine(),
            timeout: self.timeout.timeout,
            max_circuit: self.limits.max_circuit,
            ..Default::default()
        };
        Ok(match self.raw {
            true => Explorer::raw(mapping, &source, options)?,
            false => Explorer::new(spec, &mapping, &source, self.step, options)?,
        })
    }
}
