//! Where a mapping or `embee.toml` names something of a specification.
//!
//! It reads what it can of faulty TOML, and needs only the names of a faulty specification.

use std::ops::Range;
use std::path::Path;

use embee_lint::{SpecAnalysis, canonical};
use embee_spec::{SigId, Span, SymbolKind};
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use crate::lines::is_word;

pub const TABLES: [&str; 7] = ["sig", "field", "key", "equal", "order", "length", "contract"];
pub const CLAUSES: [&str; 3] = ["pred", "requires", "throws"];
pub const CONTRACT_KEYS: [&str; 5] = ["at", "pred", "requires", "throws", "bind"];

pub struct Mention {
    pub range: Range<usize>,
    /// The name in the declaration, if there is one.
    pub target: Option<Span>,
    /// For a name that means nothing, those that may have been meant.
    pub near: Vec<String>,
}

type SpannedToml<'a> = Spanned<DeValue<'a>>;

/// A name with its offset.
type NameAt<'a> = (usize, &'a str);

struct MentionReader<'a> {
    analysis: &'a SpecAnalysis,
    text: &'a str,
    found: Vec<Mention>,
}

/// `file` is a mapping of the analysed specification, or else a project that may check it.
pub fn mentions(analysis: &SpecAnalysis, file: &Path, text: &str) -> Vec<Mention> {
    let mut reader = MentionReader { analysis, text, found: Vec::new() };
    let document = DeTable::parse_recoverable(text).0;
    for (key, value) in document.get_ref() {
        let items = || value.get_ref().as_array().into_iter().flatten();
        match (file.ends_with(embee_project::FILE_NAME), key.get_ref().as_ref()) {
            (true, _) => items().for_each(|job| reader.job(job, file)),
            (_, "contract") => items().for_each(|contract| reader.contract(contract)),
            (_, "field") => reader.fields(value, None),
            (_, "sig" | "key" | "equal" | "order") => {
                for (key, line) in entries(value) {
                    reader.sig(reader.word(key));
                    reader.constants(line);
                }
            }
            _ => reader.add(reader.word(key.span()), TABLES.map(|table| (table, None))),
        }
    }
    reader.found
}

/// Each key's place, with its value.
fn entries<'a>(table: &'a SpannedToml<'a>) -> impl Iterator<Item = (Range<usize>, &'a SpannedToml<'a>)> {
    table.get_ref().as_table().into_iter().flatten().map(|(key, value)| (key.span(), value))
}

/// A string, or each one of an array.
fn strings(value: &SpannedToml<'_>) -> Vec<Range<usize>> {
    let items = value.get_ref().as_array().map_or(std::slice::from_ref(value), |items| &items[..]);
    items.iter().filter(|item| item.get_ref().is_str()).map(Spanned::span).collect()
}

impl<'a> MentionReader<'a> {
    /// A key or a string, without its quotes.
    fn word(&self, range: Range<usize>) -> NameAt<'a> {
        let written = self.text.get(range.clone()).unwrap_or_default();
        let is_wrapping = |c: char| matches!(c, '"' | '\'') || c.is_whitespace();
        let rest = written.trim_start_matches(is_wrapping);
        (range.start + written.len() - rest.len(), rest.trim_end_matches(is_wrapping))
    }

    /// Of `alias/name`, only the last part is the symbol's name.
    fn add<'n>(
        &mut self,
        (start, path): NameAt<'_>,
        known: impl IntoIterator<Item = (&'n str, Option<Span>)>,
    ) {
        let (name, end) = (path.rsplit('/').next().unwrap_or(path), start + path.len());
        let known: Vec<_> = known.into_iter().collect();
        let (target, near) = match known.iter().find(|(other, _)| *other == name) {
            Some(&(_, target)) => (target, Vec::new()),
            None => (None, embee_spec::nearest(name, known.iter().map(|&(other, _)| other))),
        };
        let near = near.into_iter().map(str::to_owned).collect();
        self.found.push(Mention { range: end - name.len()..end, target, near });
    }

    /// The root module's symbols come first, so they win.
    fn symbol(&mut self, word: NameAt<'_>, kind: SymbolKind) {
        let symbols = self.analysis.symbols.all().filter(|symbol| symbol.kind == kind);
        self.add(word, symbols.map(|symbol| (symbol.name.as_str(), Some(symbol.span))));
    }

    fn sig(&mut self, word: NameAt<'_>) -> Option<SigId> {
        let spec = &self.analysis.draft.spec;
        let labelled = spec
            .sig_ids()
            .find(|&sig| spec[sig].label.strip_prefix("this/").unwrap_or(&spec[sig].label) == word.1);
        let sigs = || labelled.into_iter().chain(spec.sig_ids());
        self.add(word, sigs().map(|sig| (spec[sig].name.as_str(), Some(spec[sig].span))));
        sigs().find(|&sig| labelled.is_some() || spec[sig].name == word.1)
    }

    fn field(&mut self, word: NameAt<'_>, owner: SigId) {
        let fields = self.analysis.draft.spec.fields.iter().filter(|field| field.owner == owner);
        self.add(word, fields.map(|field| (field.name.as_str(), Some(field.span))));
    }

    /// A key is `Node.next`, `"Node.next"`, or `next` under `[field.Node]`.
    fn fields(&mut self, table: &SpannedToml<'_>, owner: Option<SigId>) {
        for (key, value) in entries(table) {
            let (start, name) = self.word(key);
            match (owner, name.rsplit_once('.')) {
                (Some(owner), _) => self.field((start, name), owner),
                (None, Some((sig, field))) => {
                    let Some(owner) = self.sig((start, sig)) else { continue };
                    self.field((start + sig.len() + 1, field), owner);
                }
                (None, None) => {
                    let Some(owner) = self.sig((start, name)) else { continue };
                    self.fields(value, Some(owner));
                    self.repeat_owner(value, name);
                }
            }
            self.constants(value);
        }
    }

    /// A parsed table has the key `Node` once, although each of `Node.next` and `Node.prev` writes it.
    fn repeat_owner(&mut self, fields: &SpannedToml<'_>, owner: &str) {
        for (key, _) in entries(fields) {
            let before =
                self.text.get(..key.start).and_then(|before| before.trim_end_matches(' ').strip_suffix('.'));
            let start =
                before.and_then(|before| before.trim_end_matches([' ', '"', '\'']).strip_suffix(owner));
            let is_new =
                |start: &usize| self.found.iter().all(|known| known.range.end != start + owner.len());
            if let Some(start) = start.map(str::len).filter(is_new) {
                self.sig((start, owner));
            }
        }
    }

    /// In an expression most names are the program's. Only a constant without fields is taken to be ours.
    fn constants(&mut self, value: &SpannedToml<'_>) {
        let spec = &self.analysis.draft.spec;
        let is_constant = |&sig: &SigId| {
            spec[sig].multiplicity == Some(embee_spec::Multiplicity::One)
                && spec.fields.iter().all(|field| field.owner != sig)
        };
        for range in strings(value) {
            let (start, line) = self.word(range);
            for sig in spec.sig_ids().filter(is_constant).filter(|&sig| spec[sig].name != line) {
                for (at, name) in line.match_indices(&spec[sig].name) {
                    let (before, after) = (&line[..at], &line[at + name.len()..]);
                    let joins = |c: char| is_word(c) || matches!(c, '.' | '/');
                    if !before.ends_with(joins)
                        && !after.starts_with(joins)
                        && before.matches('"').count() % 2 == 0
                    {
                        self.add((start + at, name), [(name, Some(spec[sig].span))]);
                    }
                }
            }
        }
    }

    fn contract(&mut self, contract: &SpannedToml<'_>) {
        let spec = &self.analysis.draft.spec;
        let (mut parameters, mut binds) = (Vec::new(), Vec::new());
        for (key, value) in entries(contract) {
            let key = self.word(key);
            self.add(key, CONTRACT_KEYS.map(|key| (key, None)));
            if key.1 == "bind" {
                binds.extend(entries(value).map(|(name, _)| self.word(name)));
            }
            if CLAUSES.contains(&key.1) {
                for range in strings(value) {
                    self.symbol(self.word(range), SymbolKind::Predicate);
                    let target = self.found.last().and_then(|mention| mention.target);
                    let params = spec
                        .funcs
                        .iter()
                        .filter(|func| Some(func.span) == target)
                        .flat_map(|func| &func.params);
                    parameters.extend(params.map(|param| &spec[param.decl.var]));
                }
            }
        }
        for bind in binds {
            self.add(bind, parameters.iter().map(|var| (var.name.as_str(), Some(var.span))));
        }
    }

    fn job(&mut self, job: &SpannedToml<'_>, project: &Path) {
        let spec = job.get_ref().get("spec").and_then(|spec| spec.get_ref().as_str());
        let spec = spec.zip(project.parent()).map(|(spec, folder)| canonical(&folder.join(spec)));
        for (key, kind) in [("pred", SymbolKind::Predicate), ("assert", SymbolKind::Assertion)] {
            let value = job.get_ref().get(key).filter(|_| self.analysis.files.first() == Some(&spec));
            value.into_iter().flat_map(strings).for_each(|range| self.symbol(self.word(range), kind));
        }
    }
}
