//! Renaming, which is tried out before it is offered.
//!
//! After the edit every use must lead to the same declaration as before. That refuses a name that is taken,
//! and one that a variable would capture: `next` may not become `n` while a fact says `all n: Node | n.next`.

use std::collections::BTreeMap;
use std::path::Path;

use embee_lint::{SpecAnalysis, canonical};
use embee_spec::{Severity, SymbolKind};
use lsp_types::{Location, TextDocumentPositionParams, WorkspaceEdit};

use crate::actions::edit;
use crate::lines::LineIndex;
use crate::navigation::{NameAtCursor, Occurrences};
use crate::workspace::Workspace;

#[derive(Debug, thiserror::Error)]
pub enum RenameRefusal {
    #[error("there is no name here that can be renamed")]
    NoName,
    #[error("`{0}` belongs to a built-in module")]
    BuiltIn(String),
    #[error("`{0}` is not a name that Alloy allows")]
    BadName(String),
    #[error("{0} has errors, so some uses of the name may be hidden")]
    Errors(String),
    #[error("the new name would clash with another, or change what a name means, in {0}")]
    Clash(String),
}

impl Workspace {
    pub fn renamable(&self, at: &TextDocumentPositionParams) -> Result<NameAtCursor<'_>, RenameRefusal> {
        let name = self.name_at(at).ok_or(RenameRefusal::NoName)?;
        let (sources, symbol) = (&name.root.analysis.draft.spec.sources, name.symbol);
        match symbol.kind {
            _ if sources.file(symbol.span.file).builtin => Err(RenameRefusal::BuiltIn(symbol.name.clone())),
            SymbolKind::Module | SymbolKind::Command => Err(RenameRefusal::NoName),
            _ if sources.text(symbol.span) != symbol.name || !embee_spec::is_name(&symbol.name) => {
                Err(RenameRefusal::NoName)
            }
            _ => Ok(name),
        }
    }

    pub fn rename(&self, at: &TextDocumentPositionParams, new: &str) -> Result<WorkspaceEdit, RenameRefusal> {
        let name = self.renamable(at)?;
        if !embee_spec::is_name(new) {
            return Err(RenameRefusal::BadName(new.to_owned()));
        }
        let Occurrences { files, specs } = self.occurrences(&name);
        let (mut edits, mut edited) = (Vec::new(), BTreeMap::new());
        for (path, (text, ranges)) in files {
            let (uri, lines) =
                (self.documents.uri(&path).ok_or(RenameRefusal::NoName)?, LineIndex::new(&text));
            // A bare key of TOML has only these characters.
            let is_bare = new.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
            let mut after = text.clone();
            for range in ranges.into_iter().rev().filter(|range| text[range.clone()] == name.symbol.name) {
                let line = text[..range.start].rsplit('\n').next().unwrap_or_default();
                let is_quoted = line.matches(['"', '\'']).count() % 2 == 1;
                let needs_quotes = crate::documents::is_toml(&path) && !is_bare && !is_quoted;
                let new = if needs_quotes { format!("'{new}'") } else { new.to_owned() };
                after.replace_range(range.clone(), &new);
                edits.push((
                    Location::new(uri.clone(), lines.range(range.start as u32, range.end as u32)),
                    new,
                ));
            }
            edited.insert(path, after);
        }
        let unsaved =
            |path: &Path| edited.get(&canonical(path)).cloned().or_else(|| self.documents.unsaved(path));
        for (spec, before) in specs {
            let file = || spec.file_name().unwrap_or_default().display().to_string();
            if !before.draft.errors.is_empty() {
                return Err(RenameRefusal::Errors(file()));
            }
            let after = self.analyse(&spec, &unsaved);
            if errors(&after) > errors(&before) || meanings(&after) != meanings(&before) {
                return Err(RenameRefusal::Clash(file()));
            }
        }
        Ok(edit(edits))
    }
}

fn errors(analysis: &SpecAnalysis) -> usize {
    let all = analysis.findings.iter().flat_map(|group| &group.items);
    all.filter(|item| item.severity == Severity::Error).count()
}

/// For each use, the position of its declaration among all of them. Renaming moves spans, but keeps their order.
fn meanings(analysis: &SpecAnalysis) -> Vec<Option<usize>> {
    let declarations: Vec<_> = analysis.symbols.all().map(|symbol| symbol.span).collect();
    analysis
        .symbols
        .uses()
        .iter()
        .map(|(_, declaration)| declarations.binary_search(declaration).ok())
        .collect()
}
