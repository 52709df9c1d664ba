//! Options that several commands share.

use std::fmt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::{Args, ValueEnum};
use embee_heap::Limits;
use embee_session::{Verifier, VerifierSettings};
use embee_spec::TypedSpec;

use crate::exit::Failure;
use crate::files;
use crate::output::{self, Sink};

/// Loads a specification and prints its warnings.
pub fn load_spec(path: &Path) -> Result<TypedSpec, Failure> {
    let spec = embee_spec::load(path)?;
    announce(&spec).map(|()| spec)
}

/// As [`load_spec`], with its mapping, for a command that reads states.
pub fn load_verifier(path: &Path, settings: VerifierSettings) -> Result<Verifier, Failure> {
    settings.mapping.iter().try_for_each(|mapping| files::will_read(mapping))?;
    let verifier = Verifier::load(path, settings)?;
    announce(verifier.spec()).map(|()| verifier)
}

/// As [`load_verifier`], for a command that has no other options of a check.
pub fn load_plain_verifier(
    spec: &Path,
    mapping: &MappingOption,
    timeout: &TimeoutOption,
    limits: &LimitOptions,
) -> Result<Verifier, Failure> {
    let check = embee_engine::CheckOptions {
        timeout: timeout.timeout,
        max_circuit: limits.max_circuit,
        ..Default::default()
    };
    load_verifier(
        spec,
        VerifierSettings { mapping: mapping.path(spec), check, ..VerifierSettings::default() },
    )
}

fn announce(spec: &TypedSpec) -> Result<(), Failure> {
    spec.warnings.iter().for_each(|warning| output::diagnostic(warning, &spec.sources));
    files::will_read_sources(&spec.sources)
}

/// In any of the encodings in which people save text.
pub fn read_text(path: &Path) -> Result<String, Failure> {
    files::will_read(path)?;
    let unreadable = |cause: String| Failure::new(format!("cannot read {}: {cause}", path.display()));
    let bytes = std::fs::read(path).map_err(|error| unreadable(error.to_string()))?;
    embee_spec::decode_text(&bytes).map_err(|error| unreadable(error.to_string()))
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, ValueEnum)]
pub enum PlainFormat {
    #[default]
    Text,
    Json,
}

/// For a command whose report is text or JSON.
#[derive(Args, Debug)]
pub struct ReportOptions {
    /// The form of the report
    #[arg(long, value_enum, default_value_t)]
    pub format: PlainFormat,

    /// Write the report to a file instead of standard output
    #[arg(long, value_name = "FILE")]
    pub output: Option<PathBuf>,
}

impl ReportOptions {
    pub fn sink(&self) -> Result<Sink, Failure> {
        Sink::open(self.output.as_deref())
    }
}

#[derive(Args, Debug)]
pub struct MappingOption {
    /// The mapping file [default: the specification's name with .toml, if that exists]
    #[arg(long, value_name = "FILE")]
    mapping: Option<PathBuf>,
}

impl MappingOption {
    pub fn path(&self, spec: &Path) -> Option<PathBuf> {
        self.mapping.clone().or_else(|| embee_session::default_mapping(spec))
    }
}

#[derive(Args, Debug)]
pub struct TimeoutOption {
    /// Give up after this long; what is left is undecided
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    pub timeout: Option<Duration>,
}

/// What an option's value should have been. Clap adds the option's name and the value that was given.
#[derive(Debug)]
pub struct ExpectedValue(pub &'static str);

impl fmt::Display for ExpectedValue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "expected {}", self.0)
    }
}

impl std::error::Error for ExpectedValue {}

pub fn seconds(text: &str) -> Result<Duration, ExpectedValue> {
    let seconds = text.parse().ok().filter(|&seconds: &f64| seconds > 0.0);
    let duration = seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    duration.ok_or(ExpectedValue("a positive number of seconds, such as 30 or 0.5"))
}

#[derive(Clone, Copy, Debug, Default, ValueEnum)]
enum EngineName {
    /// The planned engine, with the solver for what a state leaves open
    #[default]
    Auto,
    /// Near-linear queries over columns
    Planned,
    /// A Boolean formula for a bounded scope, decided by a SAT solver
    Sat,
    /// The definitions, plainly and slowly
    Reference,
}

#[derive(Args, Debug)]
pub struct EngineOption {
    /// How formulas are evaluated; all engines give the same verdicts
    #[arg(long, value_enum, default_value_t)]
    engine: EngineName,
}

impl EngineOption {
    pub fn engine(&self) -> embee_engine::Engine {
        match self.engine {
            EngineName::Auto | EngineName::Planned => embee_engine::Engine::Planned,
            EngineName::Sat => embee_engine::Engine::Sat,
            EngineName::Reference => embee_engine::Engine::Reference,
        }
    }
}

#[derive(Args, Debug)]
pub struct LimitOptions {
    /// The largest dump, after decompression
    #[arg(long, value_name = "BYTES", default_value_t = Limits::default().max_bytes, help_heading = "Limits")]
    max_bytes: u64,

    /// The longest integer in a dump
    #[arg(long, value_name = "N", default_value_t = Limits::default().max_digits, help_heading = "Limits")]
    max_digits: usize,

    /// The largest circuit for the SAT solver, in inputs and gate operands
    #[arg(long, value_name = "N", default_value_t = embee_engine::CheckOptions::default().max_circuit, help_heading = "Limits")]
    pub max_circuit: usize,
}

impl LimitOptions {
    pub fn for_dumps(&self) -> Limits {
        Limits { max_bytes: self.max_bytes, max_digits: self.max_digits }
    }
}
