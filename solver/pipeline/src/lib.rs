//! From dumps to verdicts: reads, maps and checks them in order.

use std::path::{Path, PathBuf};

/// The mapping file beside a specification, if there is one.
pub fn default_mapping(spec: &Path) -> Option<PathBuf> {
    Some(spec.with_extension("toml")).filter(|path| path.is_file())
}
