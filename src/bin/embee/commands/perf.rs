//! `embee perf`.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use embee_perf::{Contestant, Experiment, ProcessLimits, Runner, Setup};

use crate::exit::{Exit, Failure};
use crate::options::{MappingOption, PlainFormat, ReportOptions, seconds};
use crate::output::{self, Sink};
use crate::progress::Progress;
use crate::{inputs, interrupt};

/// Measure how checking scales: the twelve series of 2003, large heaps, running programs, or your own dumps
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  embee perf
  embee perf --large --sizes 10000,100000 --contestants contestants.toml
  embee perf --live
  embee perf --events --sizes 100000,1000000
  embee perf list.als dumps/ --engine planned,reference

The exit status is 1 if a contestant gave a wrong answer.")]
pub struct Args {
    /// Your own specification
    #[arg(requires = "dumps", conflicts_with_all = ["large", "live", "max_scope"])]
    spec: Option<PathBuf>,

    /// Files or folders of its dumps, of several sizes
    #[arg(value_name = "DUMP")]
    dumps: Vec<PathBuf>,

    #[command(flatten)]
    mapping: MappingOption,

    /// The last scope of each series
    #[arg(long, value_name = "N", default_value_t = 40, value_parser = clap::value_parser!(u16).range(2..))]
    max_scope: u16,

    /// Run the large workloads instead of the series (needs Python)
    #[arg(long, conflicts_with = "max_scope", group = "sized")]
    large: bool,

    /// Time a check after every operation beside a hand-written one, in Java, Node and Python
    #[arg(long, conflicts_with_all = ["large", "max_scope", "engines", "contestants", "repeats"])]
    live: bool,

    /// The size of the running programs' structures
    #[arg(long, value_name = "N", default_value_t = 10_000, value_parser = clap::value_parser!(u32).range(16..), requires = "live")]
    objects: u32,

    /// How long each timing of a running program lasts
    #[arg(long, value_name = "SECONDS", default_value = "3", value_parser = seconds, requires = "live")]
    duration: Duration,

    /// The sizes of the large workloads, or the lengths of the event logs
    #[arg(
        long,
        value_name = "N,...",
        value_delimiter = ',',
        default_value = "1000,10000,100000,1000000",
        requires = "sized"
    )]
    sizes: Vec<usize>,

    /// Only these workloads, of --large or --events
    #[arg(long, value_name = "NAME,...", value_delimiter = ',', requires = "sized")]
    workloads: Vec<String>,

    /// Time temporal properties of event logs beside a Python script, instead of the series
    #[arg(long, group = "sized", conflicts_with_all = ["spec", "live", "max_scope", "engines", "contestants"])]
    events: bool,

    /// [default: all three for the series, else planned]
    #[arg(long = "engine", value_name = "ENGINE,...", value_delimiter = ',', value_parser = ["auto", "planned", "sat", "reference"])]
    engines: Vec<String>,

    /// A TOML file of outside commands to race
    #[arg(long, value_name = "FILE")]
    contestants: Option<PathBuf>,

    /// The time limit of each run
    #[arg(long, value_name = "SECONDS", default_value = "60", value_parser = seconds)]
    timeout: Duration,

    /// The memory limit of each run
    #[arg(long, value_name = "MB", default_value_t = 4096)]
    memory: u32,

    /// Take the least time of this many runs on each conforming state
    #[arg(long, value_name = "N", default_value_t = 1)]
    repeats: usize,

    /// The folder for the report, the CSV, the JSON and the plots
    #[arg(short = 'o', long, value_name = "DIR", default_value = "embee-perf")]
    folder: PathBuf,

    /// Replace earlier results in that folder
    #[arg(long)]
    overwrite: bool,

    #[command(flatten)]
    report: ReportOptions,
}

impl Args {
    pub fn run(self) -> Result<Exit, Failure> {
        if self.folder.read_dir().is_ok_and(|mut entries| entries.next().is_some()) && !self.overwrite {
            return Err(Failure::new(format!(
                "{} is not empty; choose another folder with -o, or pass --overwrite",
                self.folder.display()
            )));
        }
        let (experiment, contestants) = (self.experiment()?, self.contestants()?);
        std::fs::create_dir_all(&self.folder)
            .map_err(|error| Failure::new(format!("cannot create {}: {error}", self.folder.display())))?;
        let scratch = tempfile::Builder::new().prefix("embee-perf-").tempdir()?;
        let runner =
            Arc::new(Runner::new(ProcessLimits { time: self.timeout, memory: u64::from(self.memory) << 20 }));
        let (running, doomed) = (Arc::clone(&runner), scratch.path().to_owned());
        let _guard = interrupt::on_interrupt(move || {
            running.stop();
            drop(std::fs::remove_dir_all(doomed));
        });
        let bar = Progress::start("preparing", Some(1));
        let progress = |problem: &str, total: usize| {
            bar.say(problem);
            bar.set_total(total as u64);
            bar.advance(1);
        };
        let setup = Setup {
            embee: std::env::current_exe()?,
            contestants,
            runner: &runner,
            repeats: self.repeats,
            scratch: scratch.path().to_owned(),
            progress: &progress,
        };
        let results = embee_perf::run(&experiment, &setup)?;
        drop(bar);
        results
            .files
            .iter()
            .try_for_each(|(name, content)| Sink::write_whole(Some(&self.folder.join(name)), content))?;
        let report = if self.report.format == PlainFormat::Json { &results.json } else { &results.report };
        Sink::write_whole(self.report.output.as_deref(), report)?;
        let names: Vec<_> = results.files.iter().map(|(name, _)| name.as_str()).collect();
        output::note(format_args!("wrote {} to {}", names.join(", "), self.folder.display()));
        Ok(if results.has_wrong_answer { Exit::Violation } else { Exit::Success })
    }

    fn experiment(&self) -> Result<Experiment, Failure> {
        if self.live {
            return Ok(Experiment::Live { size: self.objects as usize, time: self.duration });
        }
        let Some(spec) = &self.spec else {
            let large = Experiment::Large { sizes: self.sizes.clone(), workloads: self.workloads.clone() };
            return Ok(if self.large {
                large
            } else if self.events {
                Experiment::Events { sizes: self.sizes.clone(), workloads: self.workloads.clone() }
            } else {
                Experiment::Series { max_scope: self.max_scope.into() }
            });
        };
        crate::options::load_spec(spec)?;
        self.mapping.path(spec).iter().try_for_each(|path| crate::files::will_read(path))?;
        crate::files::will_read_dumps(&self.dumps)?;
        let mut dumps = Vec::new();
        for source in embee_heap::inputs(&self.dumps, embee_heap::Limits::default())
            .ignoring(spec)
            .filter_map(inputs::source_or_note)
        {
            let not_a_file = || {
                source
                    .load()
                    .err()
                    .map_or_else(|| Failure::new(format!("{} is not a file", source.name())), Failure::new)
            };
            dumps.push(source.path().map(Path::to_owned).ok_or_else(not_a_file)?);
        }
        dumps.dedup();
        let options = self.mapping.path(spec).map(|path| format!("--mapping={}", path.display()));
        Ok(Experiment::Own { spec: spec.clone(), dumps, options: options.into_iter().collect() })
    }

    fn contestants(&self) -> Result<Vec<Contestant>, Failure> {
        let defaults: &[&str] =
            if self.large || self.spec.is_some() { &["planned"] } else { &["planned", "sat", "reference"] };
        let chosen: Vec<_> = self.engines.iter().map(String::as_str).collect();
        let mut contestants: Vec<_> = if chosen.is_empty() { defaults } else { &chosen }
            .iter()
            .copied()
            .map(Contestant::engine)
            .collect();
        if let Some(path) = &self.contestants {
            contestants.extend(Contestant::parse(path, &crate::options::read_text(path)?)?);
        }
        Ok(contestants)
    }
}
