//! What is wrong with a specification and its mappings, without any state. `embee lint` and the language
//! server both ask here, so they agree.

mod analysis;
mod usage;

use std::collections::HashSet;
use std::path::{Path, PathBuf};

pub use analysis::SpecAnalysis;
use embee_spec::{Diagnostics, Lint};
pub use usage::{Usage, project_of, usages};

/// One spelling for each file, so that paths can be compared. The file need not exist.
pub fn canonical(path: &Path) -> PathBuf {
    let in_folder = || Some(path.parent()?.canonicalize().ok()?.join(path.file_name()?));
    path.canonicalize().ok().or_else(in_folder).unwrap_or_else(|| path.to_owned())
}

/// The findings of several specifications, each once, although they may share modules.
pub fn findings(analyses: &[&SpecAnalysis]) -> Vec<Diagnostics> {
    let (mut seen, mut groups) = (HashSet::new(), Vec::new());
    for analysis in analyses {
        // The users of a module's predicates may be in the specification that opens it.
        let is_opened = analyses.iter().any(|other| other.opens(analysis));
        for mut group in analysis.findings.iter().cloned() {
            group.items.retain(|item| {
                let place = item.span().map(|span| {
                    (canonical(Path::new(&group.sources.file(span.file).name)), span.start, span.end)
                });
                let needs_users = matches!(item.lint, Some(Lint::UnusedPredicate | Lint::Unchecked));
                !(is_opened && needs_users) && seen.insert((place, item.message.clone()))
            });
            groups.push(group);
        }
    }
    groups
}
