//! Quick fixes: the text that a finding offers, the comment that silences it, and near names in a mapping.

use std::collections::HashMap;

use embee_lint::canonical;
use lsp_types::{
    CodeAction, CodeActionKind, Diagnostic, Location, Position, Range, TextEdit, Uri, WorkspaceEdit,
};

use crate::diagnostics::{Finding, FindingsByFile};
use crate::documents::{is_toml, path_of};
use crate::lines::LineIndex;
use crate::mentions::mentions;
use crate::workspace::Workspace;

#[expect(clippy::mutable_key_type, reason = "the protocol's type has addresses for keys")]
pub fn edit(edits: impl IntoIterator<Item = (Location, String)>) -> WorkspaceEdit {
    let mut changes: HashMap<Uri, Vec<TextEdit>> = HashMap::new();
    for (Location { uri, range }, text) in edits {
        changes.entry(uri).or_default().push(TextEdit::new(range, text));
    }
    WorkspaceEdit::new(changes)
}

/// For everything on the lines of the range, so that the cursor need not be on the fault itself.
pub fn quick_fixes(
    workspace: &Workspace,
    findings: &FindingsByFile,
    uri: &Uri,
    range: Range,
) -> Option<Vec<CodeAction>> {
    let path = path_of(uri);
    let text = &workspace.documents.get(&path)?.text;
    let (lines, mut actions) = (LineIndex::new(text), Vec::new());
    let is_near = |other: Range| other.start.line <= range.end.line && range.start.line <= other.end.line;
    let findings = findings.get(&canonical(&path)).into_iter().flatten();
    for Finding { shown, fixes, lint } in findings.filter(|finding| is_near(finding.shown.range)) {
        for (place, text) in fixes {
            actions.push(action(title(place.range, text), Some(shown), place.clone(), text.clone()));
        }
        if let Some(lint) = lint {
            let (start, line) =
                (Position::new(shown.range.start.line, 0), lines.line(shown.range.start.line));
            let comment = format!("{}{}\n", &line[..line.len() - line.trim_start().len()], lint.silencer());
            let place = Location::new(uri.clone(), Range::new(start, start));
            actions.push(action(format!("Allow `{}` here", lint.name()), Some(shown), place, comment));
        }
    }
    let root = workspace.root_of(&path).filter(|_| is_toml(&path));
    for mention in root.into_iter().flat_map(|root| mentions(&root.analysis, &path, text)) {
        let range = lines.range(mention.range.start as u32, mention.range.end as u32);
        if is_near(range) {
            for name in mention.near {
                let title = title(range, &name);
                if actions.iter().all(|known| known.title != title) {
                    actions.push(action(title, None, Location::new(uri.clone(), range), name));
                }
            }
        }
    }
    Some(actions)
}

fn title(range: Range, text: &str) -> String {
    match text.split_whitespace().collect::<Vec<_>>().join(" ") {
        text if text.is_empty() => "Remove it".to_owned(),
        text if range.start == range.end => format!("Add `{text}`"),
        text => format!("Write `{text}`"),
    }
}

fn action(title: String, fault: Option<&Diagnostic>, place: Location, text: String) -> CodeAction {
    CodeAction {
        title,
        kind: Some(CodeActionKind::QUICKFIX),
        diagnostics: fault.map(|fault| vec![fault.clone()]),
        edit: Some(edit([(place, text)])),
        ..CodeAction::default()
    }
}
