//! `embee eval`.

mod prompt;
mod results;

use std::io::{self, BufRead, IsTerminal};
use std::path::PathBuf;

use embee_session::{Explorer, Verifier, VerifierSettings};

use crate::exit::{Exit, Failure};
use crate::options::{self, EngineOption, LimitOptions, MappingOption, ReportOptions, TimeoutOption};
use crate::{files, inputs, output};
use results::EvalResults;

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
        let verifier = self.verifier()?;
        let explorer = self.explorer(&verifier)?;
        let mut results = EvalResults::new(&self.report)?;
        if !self.expr.is_empty() {
            self.expr.iter().try_for_each(|text| results.add(text, explorer.evaluate(text)))?;
        } else if io::stdin().is_terminal() {
            prompt::converse(&explorer, &mut results)?;
            // An error at the prompt was reported there, and does not affect the exit status.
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

    fn verifier(&self) -> Result<Verifier, Failure> {
        let check = embee_engine::CheckOptions {
            engine: self.engine.engine(),
            timeout: self.timeout.timeout,
            max_circuit: self.limits.max_circuit,
            ..Default::default()
        };
        options::load_verifier(
            &self.spec,
            VerifierSettings { mapping: self.mapping.path(&self.spec), check, ..VerifierSettings::default() },
        )
    }

    fn explorer<'a>(&self, verifier: &'a Verifier) -> Result<Explorer<'a>, Failure> {
        files::will_read_dumps(std::slice::from_ref(&self.dump))?;
        let Some(source) = inputs::only(&self.dump, self.limits.for_dumps()) else {
            return Err(Failure::new(format!("{} is not just one dump", self.dump.display())));
        };
        if self.raw {
            return Ok(Explorer::raw(verifier, &source)?);
        }
        let (explorer, warnings) = Explorer::new(verifier, &source, self.step)?;
        output::diagnostics(&warnings);
        Ok(explorer)
    }
}
