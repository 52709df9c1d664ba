//! What the user has asked of a check, beside the specification.

use std::path::{Path, PathBuf};

use embee_monitor::Ending;

use crate::{Baseline, Exemption, Shard};

#[derive(Clone, Default)]
pub struct VerifierSettings {
    pub mapping: Option<PathBuf>,
    pub preds: Vec<String>,
    pub asserts: Vec<String>,
    pub check: embee_engine::CheckOptions,
    pub coverage: bool,
    /// Implies `coverage`.
    pub strict: bool,
    pub fail_fast: bool,
    pub baseline: Option<Baseline>,
    /// Dumps whose test or method matches one of these are counted, and not checked.
    pub exempt: Vec<Exemption>,
    pub shard: Option<Shard>,
    pub ending: Ending,
    /// Each outcome comes with its state, for a report that draws it.
    pub keep_states: bool,
    /// The report is read as it is written. So a failing step never waits to see if it is the run's last,
    /// and what the ending decides may come as a second outcome of that dump.
    pub is_live: bool,
}

/// The mapping file beside a specification, if there is one.
pub fn default_mapping(spec: &Path) -> Option<PathBuf> {
    Some(spec.with_extension("toml")).filter(|path| path.is_file())
}
