//! `embee init`.

use std::error::Error;
use std::fs::{self, File};
use std::io::Write;
use std::num::NonZeroU64;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use embee_capture::{CaptureOutcome, CaptureRequest, CaptureTarget, Dump, Language};
use embee_heap::{Heap, Limits};
use embee_infer::Inferred;
use embee_init::ClassRanking;
use embee_project::{FILE_NAME, run_table};
use embee_report::count;

use crate::exit::{Exit, Failure};
use crate::output::note;
use crate::{capturing, interrupt};

const FOLDER: &str = "specs";
/// Each class means one more run of the tests, now and in every `embee run`.
const MOST_CLASSES: usize = 3;
/// The first run only has to show what each class holds.
const SURVEYED_HITS: u64 = 200;
const SURVEYED_OBJECTS: u64 = 20_000;
/// The dumps are kept in memory until the draft is made.
const MOST_BYTES: usize = 1 << 30;

/// Run a project's tests, and write a first specification and embee.toml from what they show
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  embee init -- python3 -m pytest
  embee init --class Cache -- npm test

The tests must pass. They run once to find the classes, and once more for each class. No file is replaced.")]
pub struct Args {
    /// Watch this class, and look for no others; repeats
    #[arg(long = "class", value_name = "NAME")]
    classes: Vec<String>,

    /// java, python, node or native [default: recognised from the command]
    #[arg(long, value_name = "LANGUAGE")]
    lang: Option<String>,

    /// The command that runs the tests
    #[arg(last = true, value_name = "COMMAND", required = true)]
    command: Vec<String>,
}

impl Args {
    pub fn run(self) -> Result<Exit, Failure> {
        if fs::symlink_metadata(FILE_NAME).is_ok() {
            return Err(Failure::new(format!(
                "{FILE_NAME} exists already, and `embee init` replaces no file"
            )));
        }
        let classes = if self.classes.is_empty() { self.propose()? } else { self.classes.clone() };
        let mut drafts = Vec::new();
        for class in classes {
            note(format_args!("embee: learning from {class}"));
            match self.learn(&class)? {
                Ok(draft) => drafts.push((class, draft)),
                Err(why) => note(format_args!("warning: no specification of {class}: {why}")),
            }
        }
        if drafts.is_empty() {
            return Err(Failure::new("no class gave a specification; choose one with --class NAME"));
        }
        self.write(&drafts)?;
        note("Read the facts, and delete those that held by chance. `embee run` then checks the project.");
        Ok(Exit::Success)
    }

    fn request(&self, classes: &[String]) -> Result<CaptureRequest, Failure> {
        let breakpoints =
            classes.iter().map(|class| format!("{class}.*").parse()).collect::<Result<_, _>>()?;
        let language = self.lang.as_deref().map(str::parse::<Language>).transpose()?;
        let command = CaptureTarget::Command(self.command.iter().map(Into::into).collect());
        Ok(CaptureRequest { language, ..CaptureRequest::new(command, breakpoints) })
    }

    fn propose(&self) -> Result<Vec<String>, Failure> {
        let candidates = embee_init::candidates(Path::new("."));
        if candidates.is_empty() {
            return Err(Failure::new(
                "the sources in this folder name no class; choose one with --class NAME",
            ));
        }
        note("embee: running the tests to see which classes hold a structure");
        let (max_hits, max_objects) = (NonZeroU64::new(SURVEYED_HITS), NonZeroU64::new(SURVEYED_OBJECTS));
        let mut ranking = ClassRanking::new(&candidates);
        // Most candidates are never hit, which a capture counts among its errors.
        let _ = run_tests(&CaptureRequest { max_hits, max_objects, ..self.request(&candidates)? }, |dump| {
            ranking.add(dump.breakpoint, &read(&dump)?);
            Ok(())
        })?;
        let chosen = ranking.choose();
        for (position, ranked) in chosen.iter().enumerate() {
            let choice =
                if position < MOST_CLASSES { "watching" } else { "also worth watching, with --class:" };
            note(format_args!(
                "embee: {choice} {}, up to {}",
                ranked.class,
                count(ranked.most_objects, "object")
            ));
        }
        Ok(chosen.into_iter().take(MOST_CLASSES).map(|ranked| ranked.class).collect())
    }

    /// The inner error is about this class alone, so the others may still be learnt.
    fn learn(&self, class: &str) -> Result<Result<Inferred, Box<dyn Error>>, Failure> {
        let (mut dumps, mut bytes) = (Vec::new(), 0);
        let outcome = run_tests(&self.request(&[class.to_owned()])?, |dump| {
            bytes += dump.bytes.len();
            if bytes <= MOST_BYTES {
                dumps.push(dump);
            }
            Ok(())
        })?;
        if let Some(error) = outcome.errors.into_iter().next() {
            return Ok(Err(error.into()));
        }
        if bytes > MOST_BYTES {
            note(format_args!("warning: the draft rests on the first {}", count(dumps.len(), "dump")));
        }
        let load = |index: usize| -> Result<_, Box<dyn Error>> {
            let heap = read(&dumps[index])?;
            Ok(vec![(dumps[index].file.display().to_string(), Arc::new(heap))])
        };
        Ok(embee_infer::infer(dumps.len(), &load))
    }

    /// `embee.toml` comes last, so that it never names a file that is not there.
    fn write(&self, drafts: &[(String, Inferred)]) -> Result<(), Failure> {
        fs::create_dir_all(FOLDER).map_err(|error| Failure::new(format!("cannot make {FOLDER}: {error}")))?;
        let mut tables = Vec::new();
        for (class, draft) in drafts {
            let spec = unused_path(class);
            create(&spec, &draft.text)?;
            if !draft.mapping.is_empty() {
                create(&spec.with_extension("toml"), &draft.mapping)?;
            }
            note(format_args!("wrote {}, with {}", spec.display(), count(draft.facts.len(), "fact")));
            let options = [("break", Some(format!("{class}.*"))), ("lang", self.lang.clone())];
            let options: Vec<_> =
                options.into_iter().filter_map(|(key, value)| Some((key, value?))).collect();
            tables.push(run_table(&spec.to_string_lossy(), &options, &self.command));
        }
        create(Path::new(FILE_NAME), &tables.join("\n"))?;
        note(format_args!("wrote {FILE_NAME}"));
        Ok(())
    }
}

fn read(dump: &Dump) -> Result<Heap, embee_heap::ReadError> {
    Heap::from_bytes(&dump.file.display().to_string(), &dump.bytes, &Limits::default())
}

/// Fails unless the tests pass, since a draft would take a bug's states for right.
fn run_tests(
    request: &CaptureRequest,
    take: impl FnMut(Dump) -> Result<(), Failure>,
) -> Result<CaptureOutcome, Failure> {
    let (mut run, _, _guard) = capturing::start(request)?;
    run.by_ref().try_for_each(take)?;
    let outcome = run.finish();
    interrupt::wait_if_interrupted();
    match outcome.exit {
        Some(exit) if exit.code() == 0 => Ok(outcome),
        Some(exit) => {
            Err(Failure::new(format!("the tests must pass to be learnt from, but the command {exit}")))
        }
        None => Err(Failure::new(
            outcome.errors.first().map_or("the tests did not end".into(), ToString::to_string),
        )),
    }
}

/// `specs/Cart.als`, or `specs/Cart2.als` if that or its mapping exists.
fn unused_path(class: &str) -> PathBuf {
    let stem: String =
        class.rsplit(['.', ':']).next().unwrap_or(class).replace(|c: char| !c.is_alphanumeric(), "_");
    let is_free = |path: &PathBuf| ["als", "toml"].iter().all(|ending| !path.with_extension(ending).exists());
    let numbers = std::iter::once(String::new()).chain((2..).map(|number: u32| number.to_string()));
    numbers
        .map(|number| Path::new(FOLDER).join(format!("{stem}{number}.als")))
        .find(is_free)
        .unwrap_or_default()
}

fn create(path: &Path, text: &str) -> Result<(), Failure> {
    File::create_new(path)
        .and_then(|mut file| file.write_all(text.as_bytes()))
        .map_err(|error| Failure::new(format!("cannot write {}: {error}", path.display())))
}
