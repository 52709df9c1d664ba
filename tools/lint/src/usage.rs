//! The ways in which a project checks a specification.

use std::path::{Path, PathBuf};
use std::time::Duration;

use embee_project::{Job, JobKind, Project};
use embee_session::{Ending, VerifierSettings, default_mapping};
use embee_spec::{Diagnostics, Unsaved};

use crate::canonical;

/// What one `embee check` or `embee run` is given beside the specification.
#[derive(Clone, Default)]
pub struct Usage {
    pub settings: VerifierSettings,
    pub dumps: Vec<PathBuf>,
    /// All the dumps make one state.
    pub together: bool,
}

/// The nearest `embee.toml` at or above a file.
pub fn project_of(file: &Path, unsaved: Unsaved<'_>) -> Result<Option<Project>, Diagnostics> {
    let read = |file: PathBuf| match unsaved(&file) {
        Some(text) => Project::parse(&file, &text),
        None => Project::load(&file),
    };
    file.parent().and_then(Project::find).map(read).transpose()
}

/// One for each table of the project that names the specification, or else a plain check.
pub fn usages(spec: &Path, project: Option<&Project>) -> Vec<Usage> {
    let (wanted, mut found) = (canonical(spec), Vec::new());
    if let Some(Project { folder, jobs, .. }) = project {
        let jobs = jobs.iter().filter(|job| canonical(&folder.join(&job.spec)) == wanted);
        found.extend(jobs.map(|job| Usage::of_job(job, folder)));
    }
    if found.is_empty() {
        found.push(Usage::default());
    }
    for Usage { settings, .. } in &mut found {
        settings.mapping = settings.mapping.take().or_else(|| default_mapping(spec));
    }
    found
}

impl Usage {
    /// Reads the options that change what is checked. The command that does the job judges their values.
    fn of_job(job: &Job, folder: &Path) -> Self {
        let is_set = |name: &str| job.options.iter().any(|option| option.name == name);
        let last = |name| job.values(name).last();
        let ending = if is_set("complete") { Ending::Complete } else { Ending::Open };
        let mut settings = VerifierSettings {
            mapping: last("mapping").map(|file| folder.join(file)),
            preds: job.values("pred").map(str::to_owned).collect(),
            asserts: job.values("assert").map(str::to_owned).collect(),
            ending: last("loop").and_then(|step| step.parse().ok()).map_or(ending, Ending::Loop),
            ..VerifierSettings::default()
        };
        settings.check.timeout =
            last("timeout").and_then(|seconds| Duration::try_from_secs_f64(seconds.parse().ok()?).ok());
        let dumps = job.operands.iter().filter(|_| job.kind == JobKind::Check);
        Self { settings, dumps: dumps.map(|path| folder.join(path)).collect(), together: is_set("together") }
    }
}
