//! The names that can be written at the cursor.

use std::path::Path;

use embee_spec::{FileId, Lint, Span, SpecDraft, Symbol, SymbolKind, Symbols};
use lsp_types::{
    CompletionItem, CompletionItemKind as Kind, CompletionTextEdit, TextDocumentPositionParams, TextEdit,
};

use crate::documents::is_toml;
use crate::lines::{LineIndex, is_word, word_at};
use crate::mentions::{CLAUSES, CONTRACT_KEYS, TABLES};
use crate::navigation::Cursor;
use crate::workspace::{Root, Workspace};

const KEYWORDS: &str = "abstract after all always and assert before check disj else enum eventually exactly extends \
    fact fun historically iden iff implies in Int let lone no none not once one open or pred releases run seq set \
    sig since some String sum this triggered univ until var";

/// A label, its kind and its detail.
type Offer = (String, Kind, Option<String>);

pub fn complete(workspace: &Workspace, at: &TextDocumentPositionParams) -> Option<Vec<CompletionItem>> {
    let cursor = workspace.cursor(at)?;
    let root = workspace.root_of(&cursor.path)?;
    let before = &cursor.text[..cursor.offset];
    let line = before.rsplit(['\n', '\r']).next().unwrap_or_default();
    let (offers, joiners): (Vec<Offer>, &[char]) = if is_toml(&cursor.path) {
        in_mapping(root, before, line)
    } else if line.contains("embee: allow") {
        (
            Lint::all()
                .map(|lint| (lint.name().to_owned(), Kind::CONSTANT, Some(lint.summary().to_owned())))
                .collect(),
            &['-'],
        )
    } else if line.contains("//") || line.contains("--") {
        return None;
    } else if line.trim_end_matches(|c| is_word(c) || c == '/').trim() == "open" {
        (plain(embee_spec::library_names(), Kind::MODULE), &['/'])
    } else {
        (in_specification(workspace, &cursor), &[])
    };
    let start = before.trim_end_matches(|c| is_word(c) || joiners.contains(&c)).len();
    let range = LineIndex::new(cursor.text).range(start as u32, cursor.offset as u32);
    let item = |(rank, (label, kind, detail)): (usize, Offer)| CompletionItem {
        text_edit: Some(CompletionTextEdit::Edit(TextEdit::new(range, label.clone()))),
        sort_text: Some(format!("{rank:05}")),
        kind: Some(kind),
        label,
        detail,
        ..CompletionItem::default()
    };
    let mut seen = std::collections::HashSet::new();
    Some(offers.into_iter().filter(|offer| seen.insert(offer.0.clone())).enumerate().map(item).collect())
}

fn plain<'a>(names: impl IntoIterator<Item = &'a str>, kind: Kind) -> Vec<Offer> {
    names.into_iter().map(|name| (name.to_owned(), kind, None)).collect()
}

fn offer(symbol: &Symbol) -> Offer {
    let (kind, detail) = match symbol.kind {
        SymbolKind::Variable => (Kind::VARIABLE, symbol.type_text.as_ref()),
        SymbolKind::Sig(_) => (Kind::CLASS, Some(&symbol.heading)),
        SymbolKind::Field(_) => (Kind::FIELD, Some(&symbol.heading)),
        _ => (Kind::FUNCTION, Some(&symbol.heading)),
    };
    (symbol.name.clone(), kind, detail.cloned())
}

/// After a dot, only what can be joined to the name before it.
fn in_specification(workspace: &Workspace, cursor: &Cursor<'_>) -> Vec<Offer> {
    let word = word_at(cursor.text, cursor.offset);
    let draft =
        completed_draft(workspace, &cursor.path, &cursor.text[..word.start], &cursor.text[word.end..]);
    if draft.spec.sources.files().next().is_none() {
        return Vec::new();
    }
    let symbols = Symbols::new(&draft.spec);
    let visible = symbols.visible(&draft.spec, FileId(0), word.start as u32).into_iter();
    let dotted = cursor.text[..word.start].trim_end_matches(['^', '*', '@']).strip_suffix('.');
    let Some(left) = dotted else {
        return visible.map(offer).chain(plain(KEYWORDS.split(' '), Kind::KEYWORD)).collect();
    };
    let receiver = symbols.at(FileId(0), left.trim_end_matches('\'').len() as u32);
    let fits =
        |symbol: &&Symbol| receiver.is_none_or(|(_, receiver)| receiver.may_precede(&draft.spec, symbol));
    // This function of `util/integer` fits every receiver, and is hardly ever wanted.
    visible.filter(fits).filter(|symbol| symbol.name != "elem2int").map(offer).collect()
}

/// An unfinished formula does not parse, so its variables would be unknown. This puts `univ` at the cursor
/// and closes the brackets that are open there, so that `fact { all n: Node | n.` becomes a whole paragraph.
fn completed_draft(workspace: &Workspace, path: &Path, before: &str, after: &str) -> SpecDraft {
    let mut closers = String::new();
    for c in before.chars() {
        match c {
            '(' => closers.insert(0, ')'),
            '[' => closers.insert(0, ']'),
            '{' => closers.insert(0, '}'),
            _ if closers.starts_with(c) => drop(closers.remove(0)),
            _ => {}
        }
    }
    let load = |filler: &str| {
        SpecDraft::of_text(&path.display().to_string(), &format!("{before}{filler}{after}"), &|path| {
            workspace.documents.unsaved(path)
        })
    };
    let place = Span { file: FileId(0), start: before.len() as u32, end: before.len() as u32 + 1 };
    let fillers = (0..=closers.len().min(4)).map(|count| format!("univ{}", &closers[..count]));
    let mut drafts = fillers.chain(["univ | no univ".to_owned()]).map(|filler| load(&filler));
    drafts.find(|draft| !draft.is_skipped(place)).unwrap_or_else(|| load(""))
}

/// A key is a name of the specification, and a value is one of the program. Also gives the marks that a name may have.
fn in_mapping(root: &Root, before: &str, line: &str) -> (Vec<Offer>, &'static [char]) {
    let (spec, symbols) = (&root.analysis.draft.spec, &root.analysis.symbols);
    let own = || symbols.all().filter(|symbol| !spec.sources.file(symbol.span.file).builtin);
    let header = before.lines().rev().find_map(|line| line.trim().strip_prefix('['));
    let table = header.map(|header| header.trim_start_matches('[').split(']').next().unwrap_or_default());
    let offers = match (table, line.split_once('=').map(|(key, _)| key.trim())) {
        _ if line.trim_start().starts_with('[') => plain(TABLES, Kind::KEYWORD),
        (Some("contract"), None) => plain(CONTRACT_KEYS, Kind::KEYWORD),
        (Some("contract"), Some(key)) if CLAUSES.contains(&key) => {
            own().filter(|symbol| symbol.kind == SymbolKind::Predicate).map(offer).collect()
        }
        (Some("field"), None) => {
            let field = |symbol: &Symbol| match symbol.kind {
                SymbolKind::Field(field) => {
                    Some((spec.field_name(field), Kind::FIELD, Some(symbol.heading.clone())))
                }
                _ => None,
            };
            return (own().filter_map(field).collect(), &['.']);
        }
        (Some("sig" | "key" | "equal" | "order"), None) => {
            own().filter(|symbol| matches!(symbol.kind, SymbolKind::Sig(_))).map(offer).collect()
        }
        (None, _) => Vec::new(),
        _ => {
            let types = root.program.types.iter();
            let fields = types.clone().flat_map(|(name, ty)| {
                ty.fields.iter().map(move |(field, values)| {
                    (field.clone(), Kind::FIELD, Some(format!("{name}: {}", values.join(", "))))
                })
            });
            let types = types.map(|(name, _)| {
                (embee_mapping::simple_name(name).to_owned(), Kind::CLASS, Some(name.clone()))
            });
            fields.chain(types).collect()
        }
    };
    (offers, &[])
}
