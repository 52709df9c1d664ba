//! `embee repair`.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use embee_heap::Layout;
use embee_mapping::Mapping;
use embee_repair::{Change, Options, Outcome, Repair};
use embee_report::printable;
use embee_session::Loaded;
use embee_spec::Spec;
use embee_state::{Deadline, xml};
use serde_json::{Value, json};

use crate::exit::{Exit, Failure};
use crate::inputs;
use crate::json::write_json;
use crate::options::{LimitOptions, MappingOption, PlainFormat, ReportOptions, TimeoutOption, load_spec};
use crate::output::Sink;
use crate::progress::Progress;
use crate::searching::reason;

/// Find the conforming state that is the fewest changes away from a dump
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// An Alloy specification
    spec: PathBuf,

    /// One dump, or `-`
    dump: PathBuf,

    /// Write the repaired state here: a dump, or Alloy's XML if that is what was read
    #[arg(short = 'o', long, value_name = "FILE")]
    repaired: Option<PathBuf>,

    /// Leave a field as it is, or a signature with its objects' fields; may be repeated
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    fix: Vec<String>,

    /// Allow objects to be created and deleted
    #[arg(long)]
    new: bool,

    /// The most new objects of each signature [default: as many as the state has atoms, at least 8]
    #[arg(long, value_name = "N", requires = "new")]
    max_new: Option<u32>,

    /// List every repair of the least cost; the first is the one that is written
    #[arg(long)]
    all: bool,

    #[command(flatten)]
    mapping: MappingOption,

    #[command(flatten)]
    report: ReportOptions,

    #[command(flatten)]
    timeout: TimeoutOption,

    #[command(flatten)]
    limits: LimitOptions,
}

const EXAMPLES: &str = "\
Examples:
  embee repair list.als broken.json -o mended.json
  embee repair list.als broken.json --fix List.size --all
  embee repair persons.als pair.json --fix Left --new -o synchronised.json

Exit status:
  0  a least repair was found, or none is needed      2  bad input or usage
  1  no repair exists within the bounds               3  the search did not finish";

impl Args {
    pub fn run(self) -> Result<Exit, Failure> {
        let spec = Arc::new(load_spec(&self.spec)?);
        let options = self.options(&spec)?;
        let mapping = Mapping::load(spec.clone(), self.mapping.path(&self.spec).as_deref())?;
        let mut sink = self.report.sink()?;
        let progress = Progress::start("reading", None);
        let Loaded { trace, mapped } = self.load(&spec, &mapping)?;
        let say = |doing: &str| progress.say(doing);
        let outcome = match &mapped {
            Some(mapped) => embee_repair::repair_dump(&mapping, mapped, &options, &say),
            None => embee_repair::repair_state(spec.clone(), &trace.states[0], &options, &say),
        };
        drop(progress);
        let unfinished = outcome.unfinished.as_ref().map(|stop| reason(&spec, stop)).transpose()?;
        let written = self.save(&spec, outcome.repairs.first())?;
        match self.report.format {
            PlainFormat::Text => self.write_text(&mut sink, &outcome, unfinished.as_deref(), written)?,
            PlainFormat::Json => {
                write_json(&mut sink, &self.to_json(&outcome, unfinished.as_deref(), written))?
            }
        }
        sink.finish()?;
        Ok(match (unfinished, outcome.repairs.is_empty()) {
            (Some(_), _) => Exit::Undecided,
            (None, true) => Exit::Violation,
            (None, false) => Exit::Success,
        })
    }

    fn options(&self, spec: &Spec) -> Result<Options, Failure> {
        let mut options =
            Options { objects_vary: self.new, most_new: self.max_new, all: self.all, ..Options::default() };
        options.limits.deadline = Deadline::after(self.timeout.timeout);
        options.limits.max_circuit = self.limits.max_circuit;
        for name in &self.fix {
            options.fixed.extend(
                embee_repair::parts_named(spec, name).map_err(|error| Failure::at(error, &spec.sources))?,
            );
        }
        Ok(options)
    }

    fn load(&self, spec: &Spec, mapping: &Mapping) -> Result<Loaded, Failure> {
        let not_one = || {
            Failure::new(format!(
                "{} is not just one state, and only one can be repaired",
                self.dump.display()
            ))
        };
        let source = inputs::only(&self.dump, self.limits.for_dumps()).ok_or_else(not_one)?;
        let loaded = embee_session::load_trace(spec, mapping, &source)?;
        if loaded.trace.states.len() != 1 {
            return Err(not_one());
        }
        let evidence = embee_mapping::Evidence::new(mapping);
        loaded.mapped.iter().for_each(|mapped| evidence.note(mapped));
        let mut review = evidence.review(embee_mapping::Extent::Whole);
        review.items.retain(|item| item.severity == embee_spec::Severity::Error && loaded.mapped.is_some());
        if review.items.is_empty() { Ok(loaded) } else { Err(review.into()) }
    }

    /// Gives the file, if one was written.
    fn save(&self, spec: &Spec, repair: Option<&Repair>) -> Result<Option<&Path>, Failure> {
        let (Some(path), Some(repair)) = (&self.repaired, repair) else { return Ok(None) };
        let text = match &repair.dump {
            Some(Ok(heap)) => heap.to_json(Layout::ObjectPerLine),
            Some(Err(_)) => return Ok(None),
            None => xml::write(spec, &repair.state.clone().into(), "repair")?,
        };
        Sink::write_whole(Some(path), text).map(|()| Some(path.as_path()))
    }

    fn write_text(
        &self,
        out: &mut dyn Write,
        outcome: &Outcome,
        unfinished: Option<&str>,
        written: Option<&Path>,
    ) -> Result<(), Failure> {
        writeln!(out, "{}", self.headline(outcome))?;
        for (index, repair) in outcome.repairs.iter().enumerate() {
            if outcome.repairs.len() > 1 {
                writeln!(out, "repair {} of {}:", index + 1, outcome.repairs.len())?;
            }
            for Change { text, was, .. } in &repair.changes {
                let was = was.as_ref().map_or(String::new(), |old| format!("  (was {old})"));
                writeln!(out, "  {}", printable(&format!("{text}{was}")))?;
            }
        }
        if let Some(cause) = why_abstract(outcome) {
            writeln!(
                out,
                "these changes are to the abstract state, since the mapping cannot be inverted: {}",
                printable(cause)
            )?;
        }
        if let Some(reason) = unfinished {
            writeln!(out, "undecided: {}", printable(reason))?;
        }
        match (written, &self.repaired) {
            (Some(path), _) => writeln!(out, "wrote {}", path.display())?,
            (None, Some(path)) => writeln!(out, "{} was not written", path.display())?,
            (None, None) => {}
        }
        Ok(())
    }

    fn headline(&self, outcome: &Outcome) -> String {
        let changes = |count: usize| format!("{count} tuple change{}", if count == 1 { "" } else { "s" });
        match (outcome.repairs.first().map(|repair| repair.cost), outcome.lower_bound) {
            (Some(0), _) => "the state conforms; nothing changes".to_owned(),
            (Some(cost), _) if outcome.is_minimal() => {
                format!("repaired by {}, the fewest possible", changes(cost))
            }
            (Some(cost), least) => {
                format!("repaired by {}; no repair has fewer than {}", changes(cost), least.unwrap_or(0))
            }
            (None, Some(least)) => format!("no repair was found; none has fewer than {}", changes(least)),
            (None, None) if self.new => "no repair exists within the bounds".to_owned(),
            (None, None) => "no repair exists with the same objects; --new allows others".to_owned(),
        }
    }

    fn to_json(&self, outcome: &Outcome, unfinished: Option<&str>, written: Option<&Path>) -> Value {
        let best = outcome.repairs.first();
        let verdict = match (unfinished, best.map(|repair| repair.cost)) {
            (Some(_), _) => "undecided",
            (None, Some(0)) => "conforms",
            (None, Some(_)) => "repaired",
            (None, None) => "impossible",
        };
        json!({
            "embee": 1,
            "verdict": verdict,
            "reason": unfinished,
            "cost": best.map(|repair| repair.cost),
            "minimal": outcome.is_minimal(),
            "lower_bound": outcome.lower_bound,
            "changes": best.map_or(json!([]), changes_json),
            "ties": self.all.then(|| outcome.repairs.iter().map(changes_json).collect::<Vec<_>>()),
            "abstract": why_abstract(outcome).is_some(),
            "abstract_reason": why_abstract(outcome),
            "file": written.map(|path| path.display().to_string()),
        })
    }
}

fn why_abstract(outcome: &Outcome) -> Option<&str> {
    outcome.repairs.first()?.dump.as_ref()?.as_ref().err().map(String::as_str)
}

fn changes_json(repair: &Repair) -> Value {
    let change = |change: &Change| json!({"text": change.text, "part": change.part, "added": change.added, "removed": change.removed});
    repair.changes.iter().map(change).collect()
}
