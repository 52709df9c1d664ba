//! Everything that is wrong, by file and in the protocol's terms.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use embee_lint::canonical;
use embee_spec::{Diagnostic, Diagnostics, Severity, Sources};
use lsp_types::{DiagnosticRelatedInformation, DiagnosticSeverity, Location, NumberOrString, Range};

use crate::lines::LineIndex;
use crate::workspace::Workspace;

pub struct Finding {
    pub shown: lsp_types::Diagnostic,
    pub fixes: Vec<(Location, String)>,
    pub lint: Option<embee_spec::Lint>,
}

/// By canonical path.
pub type FindingsByFile = BTreeMap<PathBuf, Vec<Finding>>;

pub fn collect(workspace: &Workspace) -> FindingsByFile {
    let mut findings = FindingsByFile::new();
    let mut add = |group: &Diagnostics, home: Option<&Path>| {
        for item in &group.items {
            let Some((file, finding)) = convert(workspace, item, &group.sources, home) else { continue };
            let known = findings.entry(canonical(file)).or_default();
            if known.iter().all(|other| other.shown != finding.shown) {
                known.push(finding);
            }
        }
    };
    let analyses: Vec<_> = workspace.roots.values().map(|root| &root.analysis).collect();
    embee_lint::findings(&analyses)
        .iter()
        .chain(&workspace.project_errors)
        .for_each(|group| add(group, None));
    for root in workspace.roots.values() {
        root.verdicts.iter().for_each(|group| add(group, Some(&root.path)));
    }
    findings
}

/// A finding with no place in the user's files goes to the start of `home`, or else of its first source.
fn convert<'a>(
    workspace: &Workspace,
    item: &Diagnostic,
    sources: &'a Sources,
    home: Option<&'a Path>,
) -> Option<(&'a Path, Finding)> {
    let mut labels = item.labels.iter().filter(|label| !sources.file(label.span.file).builtin);
    let main = labels.next();
    let (file, range) = match main.map(|label| (sources.file(label.span.file), label.span)) {
        Some((file, span)) => (Path::new(&file.name), LineIndex::new(&file.text).range(span.start, span.end)),
        None => (home.or_else(|| Some(Path::new(&sources.files().next()?.1.name)))?, Range::default()),
    };
    let locate = |span| workspace.documents.location(sources, span);
    let related = labels.filter_map(|label| {
        let message = if label.text.is_empty() { "see also" } else { &label.text }.to_owned();
        Some(DiagnosticRelatedInformation { location: locate(label.span)?, message })
    });
    let remark = item.labels.first().map(|label| &label.text).filter(|text| !text.is_empty());
    let lines: Vec<&str> =
        [&item.message].into_iter().chain(remark).chain(&item.help).map(String::as_str).collect();
    let shown = lsp_types::Diagnostic {
        range,
        severity: Some(match item.severity {
            Severity::Error => DiagnosticSeverity::ERROR,
            Severity::Warning => DiagnosticSeverity::WARNING,
        }),
        code: item.lint.map(|lint| NumberOrString::String(lint.name().to_owned())),
        source: Some("embee".to_owned()),
        message: lines.join("\n"),
        related_information: Some(related.collect::<Vec<_>>()).filter(|related| !related.is_empty()),
        ..Default::default()
    };
    let fixes = item.fixes.iter().filter_map(|fix| Some((locate(fix.span)?, fix.text.clone())));
    Some((file, Finding { shown, fixes: fixes.collect(), lint: item.lint }))
}
