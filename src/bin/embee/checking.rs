//! The options of `check` and `run`.

use std::path::PathBuf;
use std::sync::Arc;

use clap::{Args, ValueEnum};
use embee_report::ReportFormat;
use embee_session::{Baseline, Ending, Exemption, Shard, Verifier, VerifierSettings};

use crate::exit::Failure;
use crate::options::{EngineOption, LimitOptions, MappingOption, TimeoutOption, load_verifier, read_text};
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

    /// Also require this predicate, for all values of its parameters and at every step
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

    /// The run is over, and nothing follows its last dump: what is still owed is violated
    #[arg(long, conflicts_with_all = ["complete", "loop_start"])]
    ended: bool,

    /// After its last dump the run returns to dump K, counting from 0, for ever
    #[arg(long = "loop", value_name = "K")]
    loop_start: Option<usize>,

    /// Fail only on violations that this file does not list
    #[arg(long, value_name = "FILE", help_heading = "Known violations")]
    baseline: Option<PathBuf>,

    /// Record every present violation in this file, and pass
    #[arg(long, value_name = "FILE", conflicts_with_all = ["baseline", "fail_fast"], help_heading = "Known violations")]
    write_baseline: Option<PathBuf>,

    /// Do not check the dumps of this test or method; * stands for any text
    #[arg(long, value_name = "NAME", help_heading = "Known violations")]
    exempt: Vec<Exemption>,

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
    pub fn verifier(&self, shard: Option<Shard>) -> Result<Verifier, Failure> {
        let settings = VerifierSettings {
            mapping: self.mapping.path(&self.spec),
            preds: self.preds.clone(),
            asserts: self.asserts.clone(),
            check: embee_engine::CheckOptions {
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
            baseline: self.baseline()?,
            exempt: self.exempt.clone(),
            shard,
            keep_states: matches!(self.format, FormatName::Html),
            is_live: matches!(self.format, FormatName::Text),
            ending: self.loop_start.map(Ending::Loop).unwrap_or(if self.complete {
                Ending::Complete
            } else if self.ended {
                Ending::Cut
            } else {
                Ending::Open
            }),
        };
        load_verifier(&self.spec, settings)
    }

    fn baseline(&self) -> Result<Option<Baseline>, Failure> {
        let Some(path) = &self.baseline else {
            return Ok(self.write_baseline.as_ref().map(|_| Baseline::Record));
        };
        let known = embee_report::read_baseline(&read_text(path)?)
            .map_err(|error| Failure::new(format!("{} is not a baseline: {error}", path.display())))?;
        Ok(Some(Baseline::Accept(Arc::new(known))))
    }

    pub fn reporter(&self, verifier: &Verifier, lists_methods: bool) -> Result<Reporter, Failure> {
        let sink = Sink::open(self.output.as_deref())?;
        let format = match self.format {
            FormatName::Text => ReportFormat::Text,
            FormatName::Json => ReportFormat::Json,
            FormatName::Html => ReportFormat::Html,
            FormatName::Junit => ReportFormat::Junit,
            FormatName::Sarif => ReportFormat::Sarif,
        };
        let options =
            embee_report::RenderOptions { color: sink.color(), explain_all: self.explain_all, lists_methods };
        let baseline = self.write_baseline.as_deref().map(|path| Sink::open(Some(path))).transpose()?;
        Ok(Reporter::new(verifier.mapping(), format, options, sink, self.timings).recording(baseline))
    }
}
