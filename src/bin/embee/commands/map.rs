//! `embee map`.

use std::ffi::OsString;
use std::io::Write;
use std::path::PathBuf;

use std::time::{Duration, Instant};

use embee_capture::JavaClass;
use embee_mapping::{ClassField, MappingSurvey, ProgramClass};
use embee_report::tools::map::{self, MapTimes};
use embee_session::{States, VerifierSettings};
use embee_spec::Diagnostics;
use embee_state::Deadline;

use crate::exit::{Exit, Failure};
use crate::options::{LimitOptions, MappingOption, PlainFormat, ReportOptions, load_verifier};
use crate::output::{self, Sink};
use crate::progress::Progress;
use crate::{files, inputs};

/// Show how signatures and fields meet a program's types, and write a mapping file
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// An Alloy specification
    spec: PathBuf,

    /// Files of dumps, folders of them, or - for standard input
    #[arg(value_name = "DUMP", required_unless_present = "classpath", conflicts_with = "classpath")]
    dumps: Vec<PathBuf>,

    /// Read Java classes instead of dumps: folders and jars, as for `java -cp`
    #[arg(long, value_name = "CP")]
    classpath: Option<OsString>,

    /// Write a mapping file, in which names can then be changed
    #[arg(short = 'o', long, value_name = "FILE")]
    write_mapping: Option<PathBuf>,

    /// Replace the mapping file if it exists
    #[arg(long, requires = "write_mapping")]
    overwrite: bool,

    /// List every type and field of the program, however many there are
    #[arg(long)]
    all: bool,

    /// Show the time of each phase
    #[arg(long)]
    timings: bool,

    #[command(flatten)]
    mapping: MappingOption,

    #[command(flatten)]
    report: ReportOptions,

    #[command(flatten)]
    limits: LimitOptions,
}

const EXAMPLES: &str = "\
Examples:
  embee map list.als dumps/
  embee map list.als --classpath target/classes -o list.toml

Exit status:
  0  a check could read these objects
  2  nothing matches, a field is missing, or other bad input";

impl Args {
    pub fn run(self) -> Result<Exit, Failure> {
        output::refuse_to_replace(self.write_mapping.as_deref(), self.overwrite)?;
        let started = Instant::now();
        let verifier = load_verifier(
            &self.spec,
            VerifierSettings { mapping: self.mapping.path(&self.spec), ..VerifierSettings::default() },
        )?;
        files::will_read_dumps(&self.dumps)?;
        self.write_mapping.iter().try_for_each(|path| files::may_write(path))?;
        let mut times = MapTimes { parse: started.elapsed(), ..MapTimes::default() };
        let mut sink = self.report.sink()?;
        let mut survey = MappingSurvey::new(verifier.mapping());
        let (states, mut refusal) = (verifier.states(), None);
        times.map = self.fill(&mut survey, &states, &mut refusal)?;
        times.read = started.elapsed() - times.parse - times.map;

        // The survey goes on past a fault, and so lists more of them. But only the session has the last word.
        let errors = Some(survey.errors()).filter(|errors| !errors.items.is_empty());
        let errors = errors.or(refusal).or_else(|| states.review().err()).unwrap_or_else(|| survey.errors());
        match self.report.format {
            PlainFormat::Text => {
                map::write_text(&mut sink, &survey, self.classpath.is_none(), self.all)?;
                if self.timings {
                    map::write_times(&mut sink, &times)?;
                }
            }
            PlainFormat::Json => writeln!(sink, "{}", map::to_json(&survey, &errors, &times))?,
        }
        sink.finish()?;
        errors.items.iter().for_each(|error| output::diagnostic(error, &errors.sources));
        if let Some(path) = &self.write_mapping {
            Sink::write_whole(Some(path), survey.mapping_file())?;
            output::note(format_args!("wrote {}", path.display()));
        }
        Ok(if errors.items.is_empty() { Exit::Success } else { Exit::BadInput })
    }

    /// Returns the time spent on matching, as opposed to reading.
    fn fill(
        &self,
        survey: &mut MappingSurvey<'_>,
        states: &States<'_>,
        refusal: &mut Option<Diagnostics>,
    ) -> Result<Duration, Failure> {
        if let Some(classpath) = &self.classpath {
            let classes = embee_capture::read_classpath(classpath)?;
            let started = Instant::now();
            survey.add_classes(
                &classes.into_iter().filter(|class| !class.is_enum).map(class).collect::<Vec<_>>(),
            );
            return Ok(started.elapsed());
        }
        let (progress, mut spent) = (Progress::start("mapping", None), Duration::ZERO);
        for dump in inputs::heaps(&self.dumps, self.limits.for_dumps()) {
            let (heap, started) = (dump?.1, Instant::now());
            survey.add_heap(heap.clone());
            spent += started.elapsed();
            *refusal = refusal.take().or_else(|| states.map(heap, Deadline::NONE).err());
            progress.advance(1);
        }
        Ok(spent)
    }
}

fn class(class: JavaClass) -> ProgramClass {
    let fields = class.fields.into_iter().map(|field| ClassField {
        name: field.name,
        type_name: field.type_name,
        is_static: field.is_static,
    });
    let supers = class.superclass.into_iter().chain(class.interfaces);
    ProgramClass {
        name: class.name,
        supers: supers.filter(|name| name != "java.lang.Object").collect(),
        fields: fields.collect(),
    }
}
