//! `embee diff`.

use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::Arc;

use embee_contracts::{Ending, Outcome, Run};
use embee_mapping::{Evidence, Extent, Mapping};
use embee_report::{count, printable};
use embee_spec::{Severity, Spec};
use embee_state::Deadline;
use serde_json::{Value, json};

use crate::exit::{Exit, Failure};
use crate::inputs;
use crate::options::{LimitOptions, MappingOption, PlainFormat, ReportOptions, TimeoutOption, load_spec};
use crate::output;
use crate::progress::Progress;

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

/// How many of the steps before the separating one are shown.
const SHOWN_STEPS: usize = 8;

impl Args {
    pub fn run(self) -> Result<Exit, Failure> {
        let spec = Arc::new(load_spec(&self.spec)?);
        let mappings = [self.load(&spec, &self.mapping_a)?, self.load(&spec, &self.mapping_b)?];
        let mut sink = self.report.sink()?;
        let progress = Progress::start("comparing", None);
        let evidence = mappings.each_ref().map(Evidence::new);
        let runs = [(0, &self.run_a), (1, &self.run_b)].map(|(side, path)| {
            let (mapping, evidence) = (&mappings[side], &evidence[side]);
            let own_files = [&self.spec]
                .into_iter()
                .chain(&self.mapping_a)
                .chain(&self.mapping_b)
                .chain(&self.report.output);
            let dumps = inputs::heaps(std::slice::from_ref(path), self.limits.for_dumps(), own_files);
            Run { mapping, evidence, dumps: dumps.map(|dump| dump.map(|dump| (dump.name, dump.heap))) }
        });
        let outcome =
            embee_contracts::compare(runs, Deadline::after(self.timeout.timeout), || progress.advance(1))?;
        drop(progress);
        if matches!(outcome.ending, Ending::Agree) {
            evidence.iter().try_for_each(review)?;
        }
        match self.report.format {
            PlainFormat::Text => write_text(&mut sink, &outcome)?,
            PlainFormat::Json => writeln!(sink, "{}", to_json(&outcome))?,
        }
        sink.finish()?;
        Ok(match outcome.ending {
            Ending::Agree => Exit::Success,
            Ending::Differ(_) => Exit::Violation,
            Ending::Undecided(_) => Exit::Undecided,
        })
    }

    fn load(&self, spec: &Arc<Spec>, own: &Option<PathBuf>) -> Result<Mapping, Failure> {
        Ok(Mapping::load(spec.clone(), own.clone().or_else(|| self.mapping.path(&self.spec)).as_deref())?)
    }
}

/// Agreement on states in which nothing matched would be an accident.
fn review(evidence: &Evidence) -> Result<(), Failure> {
    let review = evidence.review(Extent::Whole);
    if review.items.iter().any(|item| item.severity == Severity::Error) {
        return Err(review.into());
    }
    review.items.iter().for_each(|warning| output::diagnostic(warning, &review.sources));
    Ok(())
}

fn write_text(out: &mut dyn Write, outcome: &Outcome) -> io::Result<()> {
    let steps = outcome.steps.len();
    let difference = match &outcome.ending {
        Ending::Agree => return writeln!(out, "the runs agree over {}", count(steps, "step")),
        Ending::Undecided(reason) => {
            return writeln!(out, "undecided after {}: {}", count(steps, "step"), printable(reason));
        }
        Ending::Differ(difference) => difference,
    };
    writeln!(out, "the runs differ at step {steps}, and no earlier")?;
    let hidden = steps.saturating_sub(SHOWN_STEPS + 1);
    if hidden > 0 {
        writeln!(out, "  ({} before these)", count(hidden, "step"))?;
    }
    for (number, step) in (1..).zip(&outcome.steps).skip(hidden) {
        for (lead, dump) in [format!("{number:>4}  A"), "      B".to_owned()].iter().zip(step) {
            let line = dump.as_ref().map_or("has ended".to_owned(), |dump| match &dump.call {
                Some(call) => format!("{call}  ({})", dump.name),
                None => dump.name.clone(),
            });
            writeln!(out, "{lead}  {}", printable(&line))?;
        }
    }
    for (side, run) in ["A", "B"].into_iter().enumerate().filter(|&(side, _)| difference.counts[side] > 0) {
        writeln!(out, "only in {run}:")?;
        difference.tuples[side].iter().try_for_each(|tuple| writeln!(out, "  {}", printable(tuple)))?;
        if let more @ 1.. = difference.counts[side] - difference.tuples[side].len() {
            writeln!(out, "  and {more} more")?;
        }
    }
    Ok(())
}

fn to_json(outcome: &Outcome) -> Value {
    let steps = outcome.steps.len();
    match &outcome.ending {
        Ending::Agree => json!({"embee": 1, "verdict": "agree", "steps": steps}),
        Ending::Undecided(reason) => {
            json!({"embee": 1, "verdict": "undecided", "steps": steps, "reason": reason})
        }
        Ending::Differ(difference) => {
            let dump = |dump: &embee_contracts::Dump| json!({"file": dump.name, "call": dump.call});
            let prefix = outcome
                .steps
                .iter()
                .map(|[a, b]| json!({"a": a.as_ref().map(dump), "b": b.as_ref().map(dump)}));
            let only =
                |side: usize| json!({"count": difference.counts[side], "tuples": difference.tuples[side]});
            json!({
                "embee": 1,
                "verdict": "differ",
                "steps": steps,
                "prefix": prefix.collect::<Value>(),
                "only_a": only(0),
                "only_b": only(1),
            })
        }
    }
}
