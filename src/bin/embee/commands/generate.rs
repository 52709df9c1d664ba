//! `embee generate`.

use std::fs;
use std::io::Write;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use embee_generate::StateGenerator;
use embee_heap::JsonStyle;
use embee_report::count;
use embee_session::{Verifier, VerifierSettings};
use embee_spec::TypedSpec;
use embee_state::{State, Stop};
use serde_json::json;

use crate::exit::{Exit, Failure};
use crate::options::{PlainFormat, ReportOptions, load_spec};
use crate::output::{self, Sink};
use crate::progress::Progress;
use crate::searching::{ScopeOption, SearchLimits, reason};

/// Write every conforming state within a scope, once up to renaming
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The Alloy specification
    spec: PathBuf,

    #[command(flatten)]
    scope: ScopeOption,

    /// Also require this predicate, for all values of its parameters; may be repeated
    #[arg(long, value_name = "NAME")]
    pred: Vec<String>,

    /// Print only how many states there are
    #[arg(long, conflicts_with_all = ["sample", "folder"])]
    count: bool,

    /// Stop after this many states
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    limit: Option<u64>,

    /// Choose this many states at random
    #[arg(long, value_name = "N", conflicts_with = "limit")]
    sample: Option<usize>,

    /// The same seed gives the same sample
    #[arg(long, value_name = "S", default_value_t = 0, requires = "sample")]
    seed: u64,

    /// Write each state to a file of its own in this new or empty folder, instead of one a line
    #[arg(short = 'o', long, value_name = "DIR", conflicts_with = "output")]
    folder: Option<PathBuf>,

    #[command(flatten)]
    report: ReportOptions,

    #[command(flatten)]
    limits: SearchLimits,
}

const EXAMPLES: &str = "\
Examples:
  embee generate tree.als --scope 'exactly 8 Node' --count
  embee generate tree.als --scope 5 --pred Balanced > trees.jsonl
  embee generate tree.als --scope 20 --sample 100 --seed 7 -o trees/

Exit status:
  0  done      2  bad input or usage      3  stopped by a limit; what was written stands";

impl Args {
    pub fn run(self) -> Result<Exit, Failure> {
        let mut spec = load_spec(&self.spec)?;
        let scope = self.scope.parse(&mut spec)?;
        // What is generated is what `embee check` would accept, so the constraints are those of a check.
        let verifier = Verifier::new(
            spec,
            VerifierSettings { preds: self.pred.clone(), ..VerifierSettings::default() },
        )?;
        let spec = verifier.spec();
        let mut sink = self.report.sink()?;
        let progress = Progress::start("generating", None);
        let mut found = 0;
        let ended = match StateGenerator::new(spec, &scope, self.limits.start()) {
            Ok(mut generator) => self.generate(spec, &mut generator, &mut sink, &mut || {
                found += 1;
                progress.advance(1);
                found
            })?,
            Err(stop) => Err(stop),
        };
        drop(progress);
        let undecided = ended.err().map(|stop| reason(spec, &stop)).transpose()?;
        match self.report.format {
            PlainFormat::Json if self.count || self.folder.is_some() => {
                let complete =
                    undecided.is_none() && self.limit != Some(found) && self.sample != Some(found as usize);
                writeln!(
                    sink,
                    "{}",
                    json!({"embee": 1, "count": found, "complete": complete, "reason": undecided})
                )?;
            }
            PlainFormat::Text if self.count => {
                writeln!(sink, "{}{found}", if undecided.is_some() { "at least " } else { "" })?
            }
            _ if found == 0 && undecided.is_none() => {
                output::note("note: no state in this scope conforms; `embee solve` says why")
            }
            _ => {}
        }
        sink.finish()?;
        let Some(why) = undecided else { return Ok(Exit::Success) };
        output::note(format!("undecided after {}: {why}", count(found as usize, "state")));
        Ok(Exit::Undecided)
    }

    /// `tally` counts one more state, and returns how many that makes.
    fn generate(
        &self,
        spec: &TypedSpec,
        generator: &mut StateGenerator<'_>,
        sink: &mut Sink,
        tally: &mut dyn FnMut() -> u64,
    ) -> Result<Result<(), Stop>, Failure> {
        tracing::info!("scope: {}", generator.scope);
        let stop_if = |done: bool| if done { ControlFlow::Break(()) } else { ControlFlow::Continue(()) };
        if self.count {
            return Ok(generator.count(|| stop_if(Some(tally()) == self.limit)));
        }
        self.folder.as_deref().map(claim_folder).transpose()?;
        let mut written = Ok(());
        let visit = |state: &State| {
            let number = tally();
            written = self.write(spec, state, number, sink);
            stop_if(written.is_err() || sink.is_closed() || Some(number) == self.limit)
        };
        let ended = match self.sample {
            Some(size) => generator.sample(size, self.seed, visit),
            None => generator.for_each(visit),
        };
        written.map(|()| ended)
    }

    fn write(&self, spec: &TypedSpec, state: &State, number: u64, sink: &mut Sink) -> Result<(), Failure> {
        let heap = embee_search::to_heap(spec, state)?;
        match &self.folder {
            Some(folder) => Sink::write_whole(
                Some(&folder.join(format!("{number:06}.json"))),
                heap.to_json(JsonStyle::ObjectPerLine),
            ),
            None => Ok(heap.write(sink, JsonStyle::OneLine)?),
        }
    }
}

/// New states must not be mixed with what is there.
fn claim_folder(folder: &Path) -> Result<(), Failure> {
    let entries = fs::create_dir_all(folder).and_then(|()| fs::read_dir(folder));
    match entries.map_err(|error| Failure::new(format!("cannot write {}: {error}", folder.display())))?.next()
    {
        Some(_) => Err(Failure::new(format!(
            "{} is not empty; choose another folder, or empty it",
            folder.display()
        ))),
        None => Ok(()),
    }
}
