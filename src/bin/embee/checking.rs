//! The options of `check` and `run`.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use clap::{Args, ValueEnum};
use embee_engine::Shard;
use embee_heap::{Input, Limits};
use embee_report::Format;
use embee_session::{Ending, Pipeline, Settings};
use embee_spec::Spec;

use crate::exit::Failure;
use crate::options::{EngineOption, LimitOptions, MappingOption, TimeoutOption};
use crate::output::{self, Sink};
use crate::reporter::Reporter;

#[derive(Clone, Copy, Debug, Default, ValueEnum)]
enum FormatName {
    #[default]
    Text,
    Json,
    Html,
    Junit,
    Sarif,
}

#[derive(Args)]
pub struct CheckingOptions {
    /// The Alloy specification (.als, or Markdown)
    pub spec: PathBuf,

    #[command(flatten)]
    mapping: MappingOption,

    /// Also require this predicate; its parameters may take any values
    #[arg(long = "pred", value_name = "NAME")]
    preds: Vec<String>,

    /// Also require this assertion
    #[arg(long = "assert", value_name = "NAME")]
    asserts: Vec<String>,

    #[command(flatten)]
    engine: EngineOption,

    #[command(flatten)]
    timeout: TimeoutOption,

    /// Stop at the first dump that has a violation or an error
    #[arg(long)]
    fail_fast: bool,

    /// The run is over: its last state lasts for ever
    #[arg(long, conflicts_with = "loop_start")]
    complete: bool,

    /// After its last dump the run returns to dump K, counting from 0, for ever
    #[arg(long = "loop", value_name = "K")]
    loop_start: Option<usize>,

    /// The form of the report
    #[arg(long, value_enum, default_value_t, help_heading = "Report")]
    format: FormatName,

    /// Write the report to a file instead of standard output
    #[arg(long, value_name = "FILE", help_heading = "Report")]
    output: Option<PathBuf>,

    /// How many witnesses to give for each violation
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u32).range(1..), help_heading = "Report")]
    witnesses: u32,

    /// Explain every distinct violation, not only the first three
    #[arg(long, help_heading = "Report")]
    explain_all: bool,

    /// List the parts of the specification that no dump put to the test
    #[arg(long, help_heading = "Report")]
    coverage: bool,

    /// As --coverage, and fail if there are any
    #[arg(long, help_heading = "Report")]
    strict: bool,

    /// Print the time of each phase and the costliest constraints
    #[arg(long, help_heading = "Report")]
    timings: bool,

    #[command(flatten)]
    pub limits: LimitOptions,
}

impl CheckingOptions {
    pub fn pipeline(&self, shard: Option<Shard>) -> Result<Pipeline, Failure> {
        let settings = Settings {
            mapping: self.mapping.path(&self.spec),
            preds: self.preds.clone(),
            asserts: self.asserts.clone(),
            check: embee_engine::Options {
                engine: self.engine.engine(),
                timeout: self.timeout.timeout,
                max_circuit: self.limits.max_circuit,
                witnesses: self.witnesses as usize,
                costs: self.timings,
                on_warning: Some(Arc::new(output::diagnostic)),
            },
            coverage: self.coverage,
            strict: self.strict,
            fail_fast: self.fail_fast,
            shard,
            pictures: matches!(self.format, FormatName::Html),
            is_live: matches!(self.format, FormatName::Text),
            ending: self.loop_start.map(Ending::Loop).unwrap_or(if self.complete {
                Ending::Complete
            } else {
                Ending::Open
            }),
        };
        let pipeline = Pipeline::load(&self.spec, settings)?;
        pipeline
            .spec()
            .warnings
            .iter()
            .for_each(|warning| output::diagnostic(warning, &pipeline.spec().sources));
        Ok(pipeline)
    }

    /// The files of this command that may lie among the dumps.
    pub fn own_files(&self) -> Vec<PathBuf> {
        [Some(self.spec.clone()), self.mapping.path(&self.spec), self.output.clone()]
            .into_iter()
            .flatten()
            .collect()
    }

    /// Refuses to put the report in the place of an input.
    pub fn reporter(&self, spec: &Arc<Spec>, dumps: &[PathBuf]) -> Result<Reporter, Failure> {
        let mapping = self.mapping.path(&self.spec);
        let inputs = dumps.iter().chain([&self.spec]).chain(&mapping);
        if let Some(output) = &self.output
            && inputs.into_iter().any(|input| is_input(input, output))
        {
            return Err(Failure::new(format!(
                "the report would replace {}, which is an input",
                output.display()
            )));
        }
        let sink = Sink::open(self.output.as_deref())?;
        let format = match self.format {
            FormatName::Text => Format::Text,
            FormatName::Json => Format::Json,
            FormatName::Html => Format::Html,
            FormatName::Junit => Format::Junit,
            FormatName::Sarif => Format::Sarif,
        };
        let options = embee_report::Options { color: sink.color(), explain_all: self.explain_all };
        Ok(Reporter::new(spec, format, options, sink, self.timings))
    }
}

/// Whether `file` is `input`, or a dump in that folder. An earlier report there is no dump.
fn is_input(input: &Path, file: &Path) -> bool {
    let (Ok(input), Ok(file)) = (input.canonicalize(), file.canonicalize()) else { return false };
    let is_it =
        |found| matches!(found, Input::Source(source) if source.path() == Some(&file) && source.size() > 0);
    file.is_file()
        && (input == file
            || file.parent() == Some(&input) && embee_heap::inputs(&[input], Limits::default()).any(is_it))
}
