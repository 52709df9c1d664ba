//! `embee lint`.

use std::path::{Path, PathBuf};

use embee_lint::SpecAnalysis;
use embee_report::tools::lint;
use embee_spec::Severity;

use crate::exit::{Exit, Failure};
use crate::files;
use crate::output::Sink;

/// Find mistakes in specifications and their mappings, without any state
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  embee lint list.als
  embee lint specs/*.als --format sarif --output lint.sarif

The nearest embee.toml tells which mapping, predicates and assertions go with a specification.
The comment `// embee: allow(NAME)` silences a warning.

Exit status:
  0  clean       1  a warning       2  an error")]
pub struct Args {
    /// Alloy specifications (.als, or Markdown)
    #[arg(required = true, value_name = "SPEC")]
    specs: Vec<PathBuf>,

    /// The mapping file [default: the specification's name with .toml, if that exists]
    #[arg(long, value_name = "FILE")]
    mapping: Option<PathBuf>,

    /// A predicate that the check is given with --pred
    #[arg(long = "pred", value_name = "NAME")]
    preds: Vec<String>,

    /// An assertion that the check is given with --assert
    #[arg(long = "assert", value_name = "NAME")]
    asserts: Vec<String>,

    /// The form of the report
    #[arg(long, value_enum, default_value_t)]
    format: LintFormat,

    /// Write the report to a file instead of standard output
    #[arg(long, value_name = "FILE")]
    output: Option<PathBuf>,
}

#[derive(Clone, Copy, Default, clap::ValueEnum)]
enum LintFormat {
    #[default]
    Text,
    Json,
    Sarif,
}

impl Args {
    pub fn run(self) -> Result<Exit, Failure> {
        let analyses = self.specs.iter().map(|spec| self.analyse(spec)).collect::<Result<Vec<_>, _>>()?;
        let findings = embee_lint::findings(&analyses.iter().collect::<Vec<_>>());
        let mut sink = Sink::open(self.output.as_deref())?;
        match self.format {
            LintFormat::Text => lint::write_text(&findings, analyses.len(), sink.color(), &mut sink)?,
            LintFormat::Json => lint::write_json(&findings, &mut sink)?,
            LintFormat::Sarif => lint::write_sarif(&findings, &mut sink)?,
        }
        sink.finish()?;
        Ok(match [Severity::Error, Severity::Warning].map(|severity| lint::number_of(severity, &findings)) {
            [0, 0] => Exit::Success,
            [0, _] => Exit::Violation,
            _ => Exit::BadInput,
        })
    }

    fn analyse(&self, spec: &Path) -> Result<SpecAnalysis, Failure> {
        let project = embee_lint::project_of(spec, &|_| None)?;
        project.iter().try_for_each(|project| files::will_read_sources(&project.sources))?;
        let mut usages = embee_lint::usages(spec, project.as_ref());
        for settings in usages.iter_mut().map(|usage| &mut usage.settings) {
            settings.mapping = self.mapping.clone().or(settings.mapping.take());
            settings.preds.extend_from_slice(&self.preds);
            settings.asserts.extend_from_slice(&self.asserts);
        }
        let analysis = SpecAnalysis::new(spec, usages, &|_| None);
        files::will_read_sources(&analysis.draft.spec.sources)?;
        analysis.mappings().into_iter().chain([spec]).try_for_each(files::will_read)?;
        Ok(analysis)
    }
}
