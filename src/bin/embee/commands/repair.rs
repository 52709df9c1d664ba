//! `embee repair`.

use std::io::Write;
use std::path::{Path, PathBuf};

use embee_heap::JsonStyle;
use embee_repair::{Repair, RepairOptions};
use embee_report::tools::repair::RepairReport;
use embee_session::{LoadedState, Verifier};
use embee_spec::TypedSpec;
use embee_state::{Deadline, xml};

use crate::exit::{Exit, Failure};
use crate::options::{
    LimitOptions, MappingOption, PlainFormat, ReportOptions, TimeoutOption, load_plain_verifier,
};
use crate::output::{self, Sink};
use crate::progress::Progress;
use crate::searching::reason;
use crate::{files, inputs};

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
        let verifier = load_plain_verifier(&self.spec, &self.mapping, &self.timeout, &self.limits)?;
        let options = self.options(verifier.spec())?;
        files::will_read_dumps(std::slice::from_ref(&self.dump))?;
        self.repaired.iter().try_for_each(|path| files::may_write(path))?;
        let mut sink = self.report.sink()?;
        let progress = Progress::start("reading", None);
        let loaded = self.load(&verifier)?;
        let spec = verifier.checker_of(&loaded).spec();
        let say = |doing: &str| progress.say(doing);
        let outcome = match &loaded.mapped {
            Some(mapped) => embee_repair::repair_dump(&verifier, mapped, &options, &say),
            None => {
                embee_repair::repair_state(spec.clone(), &loaded.observation.trace.states[0], &options, &say)
            }
        };
        drop(progress);
        let unfinished = outcome.unfinished.as_ref().map(|stop| reason(spec, stop)).transpose()?;
        let report = RepairReport {
            outcome: &outcome,
            options: &options,
            unfinished: unfinished.as_deref(),
            wanted_file: self.repaired.as_deref(),
            written_file: self.save(spec, outcome.repairs.first())?,
        };
        match self.report.format {
            PlainFormat::Text => report.write_text(&mut sink)?,
            PlainFormat::Json => writeln!(sink, "{}", report.to_json())?,
        }
        sink.finish()?;
        Ok(match (unfinished, outcome.repairs.is_empty()) {
            (Some(_), _) => Exit::Undecided,
            (None, true) => Exit::Violation,
            (None, false) => Exit::Success,
        })
    }

    fn options(&self, spec: &TypedSpec) -> Result<RepairOptions, Failure> {
        let mut options = RepairOptions {
            objects_vary: self.new,
            most_new: self.max_new,
            all: self.all,
            ..RepairOptions::default()
        };
        options.limits.deadline = Deadline::after(self.timeout.timeout);
        options.limits.max_circuit = self.limits.max_circuit;
        for name in &self.fix {
            options.fixed.extend(
                embee_repair::parts_named(spec, name).map_err(|error| Failure::at(error, &spec.sources))?,
            );
        }
        Ok(options)
    }

    fn load(&self, verifier: &Verifier) -> Result<LoadedState, Failure> {
        let not_one = || {
            Failure::new(format!(
                "{} is not just one state, and only one can be repaired",
                self.dump.display()
            ))
        };
        let source = inputs::only(&self.dump, self.limits.for_dumps()).ok_or_else(not_one)?;
        let (loaded, warnings) = verifier.only_state(&source)?;
        if loaded.observation.trace.states.len() != 1 {
            return Err(not_one());
        }
        if loaded.mapped.is_some() {
            verifier.require_checkable()?;
        }
        output::diagnostics(&warnings);
        Ok(loaded)
    }

    /// Gives the file, if one was written.
    fn save(&self, spec: &TypedSpec, repair: Option<&Repair>) -> Result<Option<&Path>, Failure> {
        let (Some(path), Some(repair)) = (&self.repaired, repair) else { return Ok(None) };
        let text = match &repair.dump {
            Some(Ok(heap)) => heap.to_json(JsonStyle::ObjectPerLine),
            Some(Err(_)) => return Ok(None),
            None => xml::write(spec, &repair.state.clone().into(), "repair")?,
        };
        Sink::write_whole(Some(path), text).map(|()| Some(path.as_path()))
    }
}
