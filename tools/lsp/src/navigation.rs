//! From a name to its declaration and its uses, and the outline of a file.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::{Path, PathBuf};

use embee_lint::{SpecAnalysis, canonical, project_of};
use embee_project::Project;
use embee_spec::{FileId, Symbol, SymbolKind};
use lsp_types::{DocumentSymbol, Location, TextDocumentPositionParams, Uri};

use crate::documents::{is_toml, path_of};
use crate::lines::LineIndex;
use crate::mentions::mentions;
use crate::workspace::{Root, Workspace, file_id};

/// Folders that hold no specifications of the user's, beside the hidden ones.
const FOREIGN_FOLDERS: [&str; 2] = ["node_modules", "target"];

/// A place in an open buffer.
pub struct Cursor<'a> {
    pub path: PathBuf,
    pub text: &'a str,
    pub offset: usize,
}

pub struct NameAtCursor<'a> {
    pub root: &'a Root,
    pub range: lsp_types::Range,
    pub symbol: &'a Symbol,
}

/// Every place that has a symbol's name.
#[derive(Default)]
pub struct Occurrences {
    /// By canonical path: the file's text, and the places in their order.
    pub files: BTreeMap<PathBuf, (String, Vec<Range<usize>>)>,
    /// The specifications that have the symbol.
    pub specs: Vec<(PathBuf, SpecAnalysis)>,
}

impl Workspace {
    pub fn cursor(&self, at: &TextDocumentPositionParams) -> Option<Cursor<'_>> {
        let path = path_of(&at.text_document.uri);
        let text = &self.documents.get(&path)?.text;
        Some(Cursor { path, text, offset: LineIndex::new(text).offset(at.position) })
    }

    pub fn name_at(&self, at: &TextDocumentPositionParams) -> Option<NameAtCursor<'_>> {
        let Cursor { path, text, offset } = self.cursor(at)?;
        let lines = LineIndex::new(text);
        if !is_toml(&path) {
            let root = self.root_of(&path)?;
            let (span, symbol) = root.analysis.symbols.at(FileId(0), offset as u32)?;
            return Some(NameAtCursor { root, range: lines.range(span.start, span.end), symbol });
        }
        let is_project = path.ends_with(embee_project::FILE_NAME);
        self.root_of(&path).into_iter().chain(self.roots.values().filter(|_| is_project)).find_map(|root| {
            let mut all = mentions(&root.analysis, &path, text).into_iter();
            let found = all.find(|mention| mention.range.start <= offset && offset <= mention.range.end)?;
            let symbol = root.analysis.symbols.declared_at(found.target?)?;
            Some(NameAtCursor {
                root,
                range: lines.range(found.range.start as u32, found.range.end as u32),
                symbol,
            })
        })
    }

    pub fn definition(&self, at: &TextDocumentPositionParams) -> Option<Location> {
        let NameAtCursor { root, symbol, .. } = self.name_at(at)?;
        self.documents.location(&root.analysis.draft.spec.sources, symbol.span)
    }

    pub fn references(
        &self,
        at: &TextDocumentPositionParams,
        with_declaration: bool,
    ) -> Option<Vec<Location>> {
        let (name, mut found) = (self.name_at(at)?, Vec::new());
        for (path, (text, ranges)) in self.occurrences(&name).files {
            let (uri, lines) = (self.documents.uri(&path)?, LineIndex::new(&text));
            let ranges = ranges.iter().map(|range| lines.range(range.start as u32, range.end as u32));
            found.extend(ranges.map(|range| Location::new(uri.clone(), range)));
        }
        let declaration = self.definition(at).filter(|_| !with_declaration);
        found.retain(|location| Some(location) != declaration.as_ref());
        Some(found)
    }

    /// Looks in every specification of the workspace, since one that is not open may use the symbol too.
    pub fn occurrences(&self, NameAtCursor { root, symbol, .. }: &NameAtCursor<'_>) -> Occurrences {
        let mut found = Occurrences::default();
        let home = root.analysis.files[symbol.span.file.0 as usize].as_deref();
        let is_shared = home.is_some() && symbol.kind != SymbolKind::Command;
        for spec in if is_shared { self.specs_near(root) } else { vec![root.path.clone()] } {
            let analysis = self.analyse(&spec, &|path| self.documents.unsaved(path));
            let Some(file) = home.map_or(Some(symbol.span.file), |home| file_id(&analysis, home)) else {
                continue;
            };
            if let Some(symbol) = analysis.symbols.declared_at(embee_spec::Span { file, ..symbol.span }) {
                self.add_occurrences(&spec, &analysis, symbol, &mut found);
            }
            found.specs.push((spec, analysis));
        }
        for (_, ranges) in found.files.values_mut() {
            ranges.sort_by_key(|range| range.start);
            ranges.dedup();
        }
        found
    }

    fn add_occurrences(
        &self,
        spec: &Path,
        analysis: &SpecAnalysis,
        symbol: &Symbol,
        found: &mut Occurrences,
    ) {
        let mut add = |path: &Path, text: &str, range| {
            found.files.entry(canonical(path)).or_insert_with(|| (text.to_owned(), Vec::new())).1.push(range);
        };
        for span in analysis.symbols.uses_of(symbol).chain([symbol.span]) {
            if let Some(path) = &analysis.files[span.file.0 as usize] {
                add(
                    path,
                    &analysis.draft.spec.sources.file(span.file).text,
                    span.start as usize..span.end as usize,
                );
            }
        }
        let project = spec.parent().and_then(Project::find);
        for file in analysis.mappings().into_iter().chain(project.as_deref()) {
            let text = self.documents.text(file).unwrap_or_default();
            let all = mentions(analysis, file, &text).into_iter();
            all.filter(|mention| mention.target == Some(symbol.span))
                .for_each(|mention| add(file, &text, mention.range));
        }
    }

    /// The open specifications, those of the project, and the `.als` files that open any module.
    fn specs_near(&self, root: &Root) -> Vec<PathBuf> {
        let is_searched = |entry: &walkdir::DirEntry| {
            let name = entry.file_name().to_string_lossy();
            entry.depth() == 0 || !name.starts_with('.') && !FOREIGN_FOLDERS.contains(&&*name)
        };
        let walk = |folder| walkdir::WalkDir::new(folder).into_iter().filter_entry(is_searched).flatten();
        let opens_own_module = |text: String| {
            let mut after = text.split("open").skip(1).map(str::trim_start);
            after.any(|rest| embee_spec::library_names().all(|name| !rest.starts_with(name)))
        };
        let on_disk = self.folders.iter().flat_map(walk).map(walkdir::DirEntry::into_path).filter(|path| {
            path.extension().is_some_and(|ending| ending == "als")
                && path.is_file()
                && self.documents.text(path).is_some_and(opens_own_module)
        });
        let project = project_of(&root.path, &|path| self.documents.unsaved(path)).ok().flatten();
        let named =
            project.iter().flat_map(|project| project.jobs.iter().map(|job| project.folder.join(&job.spec)));
        let modules = root.analysis.files.iter().flatten().cloned();
        let all =
            modules.chain(on_disk).chain(named).chain(self.roots.values().map(|root| root.path.clone()));
        all.map(|path| (canonical(&path), path)).collect::<BTreeMap<_, _>>().into_values().collect()
    }

    /// A specification's paragraphs with their fields, or the names that a mapping maps.
    pub fn outline(&self, uri: &Uri) -> Option<Vec<DocumentSymbol>> {
        let path = path_of(uri);
        let (analysis, text) = (&self.root_of(&path)?.analysis, &self.documents.get(&path)?.text);
        let lines = LineIndex::new(text);
        if is_toml(&path) {
            let mut all = mentions(analysis, &path, text);
            all.sort_by_key(|mention| mention.range.start);
            let entries = all.into_iter().filter_map(|mention| {
                let range = lines.range(mention.range.start as u32, mention.range.end as u32);
                let is_owner = text[mention.range.end..].starts_with('.');
                entry(analysis.symbols.declared_at(mention.target.filter(|_| !is_owner)?)?, range, range)
            });
            return Some(entries.collect());
        }
        let mut outline: Vec<DocumentSymbol> = Vec::new();
        for symbol in analysis.symbols.all().filter(|symbol| symbol.span.file == FileId(0)) {
            let [name, extent] = [symbol.span, symbol.extent].map(|span| lines.range(span.start, span.end));
            let Some(entry) =
                entry(symbol, name, lsp_types::Range { end: extent.end.max(name.end), ..extent })
            else {
                continue;
            };
            match outline.last_mut().filter(|_| matches!(symbol.kind, SymbolKind::Field(_))) {
                Some(owner) => owner.children.get_or_insert_default().push(entry),
                None => outline.push(entry),
            }
        }
        Some(outline)
    }
}

fn entry(symbol: &Symbol, name: lsp_types::Range, extent: lsp_types::Range) -> Option<DocumentSymbol> {
    let kind = match symbol.kind {
        SymbolKind::Sig(_) => lsp_types::SymbolKind::CLASS,
        SymbolKind::Field(_) => lsp_types::SymbolKind::FIELD,
        SymbolKind::Predicate | SymbolKind::Function | SymbolKind::Macro => lsp_types::SymbolKind::FUNCTION,
        SymbolKind::Fact | SymbolKind::Assertion => lsp_types::SymbolKind::BOOLEAN,
        SymbolKind::Command => lsp_types::SymbolKind::EVENT,
        SymbolKind::Variable | SymbolKind::Module => return None,
    };
    #[expect(deprecated, reason = "the struct has no other constructor")]
    Some(DocumentSymbol {
        name: symbol.name.clone(),
        detail: Some(symbol.heading.clone()),
        kind,
        tags: None,
        deprecated: None,
        range: extent,
        selection_range: name,
        children: None,
    })
}
