//! What each name in a specification means, for an editor.
//!
//! A symbol is known by the span of the name in its declaration, so a module that is opened twice
//! still has each symbol once.

use std::collections::BTreeMap;

use crate::check::Type;
use crate::modules::{ModuleId, ROOT, SigRef, bare};
use crate::syntax::{self, ast};
use crate::{FieldId, FileId, SigId, Span, TypedSpec};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SymbolKind {
    Sig(SigId),
    Field(FieldId),
    Predicate,
    Function,
    Macro,
    Variable,
    Fact,
    Assertion,
    Command,
    /// Its span is the start of its file.
    Module,
}

#[derive(Clone, Debug)]
pub struct Symbol {
    pub name: String,
    pub kind: SymbolKind,
    pub span: Span,
    /// From the name to the end of the declaration.
    pub extent: Span,
    /// The declaration without its body, on one line.
    pub heading: String,
    /// For a signature, field, function or variable: its type, such as ``a relation `Node -> Int` ``.
    pub type_text: Option<String>,
    ty: Option<Type>,
}

pub struct Symbols {
    declared: BTreeMap<Span, Symbol>,
    /// Each use with its declaration, in source order. A name in a macro may have several meanings.
    uses: Vec<(Span, Span)>,
}

impl Symbols {
    pub fn new(spec: &TypedSpec) -> Self {
        let mut index = SymbolIndexer {
            spec,
            symbols: Self { declared: BTreeMap::new(), uses: spec.names.uses.clone() },
        };
        spec.sig_ids().for_each(|sig| index.add_sig(sig));
        spec.names.modules.ids().for_each(|module| index.add_module(module));
        for (span, ty) in &spec.names.variables {
            let name = spec.sources.text(*span);
            index.add(name, SymbolKind::Variable, *span, *span, name.to_owned(), Some(ty.clone()));
        }
        let mut symbols = index.symbols;
        // Of `alias/name` and `@name`, only the last part is the symbol's name.
        for (name, declaration) in &mut symbols.uses {
            if let Some(symbol) =
                symbols.declared.get(declaration).filter(|symbol| symbol.kind != SymbolKind::Module)
                && spec.sources.text(*name).ends_with(&symbol.name)
            {
                name.start = name.end - symbol.name.len() as u32;
            }
        }
        symbols.uses.sort_unstable();
        symbols.uses.dedup();
        symbols
    }

    /// In source order.
    pub fn all(&self) -> impl Iterator<Item = &Symbol> {
        self.declared.values()
    }

    pub fn declared_at(&self, name: Span) -> Option<&Symbol> {
        self.declared.get(&name)
    }

    /// The name that the offset is in or at the end of, and what it means.
    pub fn at(&self, file: FileId, offset: u32) -> Option<(Span, &Symbol)> {
        let cursor = Span { file, start: offset, end: offset };
        let declarations = self.all().filter(|symbol| symbol.kind != SymbolKind::Module);
        let names = declarations.map(|symbol| (symbol.span, symbol.span)).chain(self.uses.iter().copied());
        let (name, declaration) =
            names.filter(|(name, _)| name.contains(cursor)).min_by_key(|(name, _)| name.end == offset)?;
        Some((name, self.declared.get(&declaration)?))
    }

    pub fn uses_of(&self, symbol: &Symbol) -> impl Iterator<Item = Span> {
        self.uses.iter().filter(|(_, declaration)| *declaration == symbol.span).map(|&(name, _)| name)
    }

    /// Each use with the name in its declaration.
    pub fn uses(&self) -> &[(Span, Span)] {
        &self.uses
    }

    /// What an expression at this offset of the root module can name. Variables come first.
    pub fn visible(&self, spec: &TypedSpec, file: FileId, offset: u32) -> Vec<&Symbol> {
        let paragraphs = syntax::paragraphs(&syntax::code(&spec.sources, file));
        let start =
            paragraphs.iter().map(|range| range.start as u32).rfind(|&start| start <= offset).unwrap_or(0);
        let earlier = Span { file, start, end: offset };
        let names = spec.visible_names();
        let is_visible = |symbol: &&Symbol| match symbol.kind {
            SymbolKind::Variable => earlier.contains(symbol.span) && symbol.span.end < offset,
            SymbolKind::Fact | SymbolKind::Command | SymbolKind::Module => false,
            SymbolKind::Assertion => symbol.span.file == file,
            _ => names.binary_search(&symbol.name.as_str()).is_ok(),
        };
        let mut visible: Vec<&Symbol> = self.all().filter(is_visible).collect();
        visible.sort_by_key(|symbol| symbol.kind != SymbolKind::Variable);
        visible
    }
}

impl Symbol {
    /// Whether completion should offer the symbol `next` after `self` and a dot: the join can have tuples, or it
    /// is a call whose first argument fits.
    pub fn may_precede(&self, spec: &TypedSpec, next: &Self) -> bool {
        let last = self.ty.as_ref().map(|ty| ty.column(spec, ty.arity() - 1));
        let first = match next.kind {
            SymbolKind::Field(_) => next.ty.as_ref().map(|ty| ty.column(spec, 0)),
            SymbolKind::Predicate | SymbolKind::Function => spec.names.first_column(spec, next.span),
            _ => None,
        };
        first.is_some_and(|first| last.is_none_or(|last| last.intersects(spec, &first)))
    }
}

struct SymbolIndexer<'a> {
    spec: &'a TypedSpec,
    symbols: Symbols,
}

impl SymbolIndexer<'_> {
    fn add(
        &mut self,
        name: &str,
        kind: SymbolKind,
        span: Span,
        last: Span,
        heading: String,
        ty: Option<Type>,
    ) {
        let ty = ty.filter(Type::is_relation);
        let type_text = ty.as_ref().map(|ty| ty.describe(self.spec));
        let symbol =
            Symbol { name: name.to_owned(), kind, span, extent: span.to(last), heading, type_text, ty };
        self.symbols.declared.entry(span).or_insert(symbol);
    }

    fn one_line(&self, span: Span) -> String {
        self.spec.sources.text(span).split_whitespace().collect::<Vec<_>>().join(" ")
    }

    fn add_sig(&mut self, id: SigId) {
        let (spec, sig) = (self.spec, &self.spec[id]);
        let mut words: Vec<String> = Vec::new();
        words.extend(sig.is_var.then(|| "var".into()));
        words.extend((sig.is_abstract && !sig.is_enum).then(|| "abstract".into()));
        words.extend(sig.multiplicity.map(|multiplicity| format!("{multiplicity:?}").to_lowercase()));
        words.push(format!("{} {}", if sig.is_enum { "enum" } else { "sig" }, sig.name));
        let parents: Vec<&str> = sig.parents().into_iter().map(|parent| spec.kind_name(parent)).collect();
        if !parents.is_empty() {
            words.push(format!("{} {}", if sig.is_subset() { "in" } else { "extends" }, parents.join(" + ")));
        }
        self.add(
            &sig.name,
            SymbolKind::Sig(id),
            sig.span,
            sig.span,
            words.join(" "),
            Some(Type::of_sig(spec, id)),
        );
    }

    fn add_module(&mut self, module: ModuleId) {
        let (spec, modules) = (self.spec, &self.spec.names.modules);
        let syntax = &modules[module].syntax;
        for (open, target) in
            modules.opens(module).filter(|(open, _)| self.is_written(&open.path)).collect::<Vec<_>>()
        {
            let start = Span { file: modules[target].file, start: 0, end: 0 };
            self.add(
                &open.path.text,
                SymbolKind::Module,
                start,
                start,
                format!("module {}", open.path.text),
                None,
            );
            self.symbols.uses.push((open.path.span, start));
            open.args.iter().for_each(|name| self.add_sig_use(module, name));
        }
        syntax.sigs.iter().for_each(|sig| self.add_sig_parts(module, sig));
        for func in &syntax.funcs {
            let (kind, word) = match func.result {
                Some(_) => (SymbolKind::Function, "fun"),
                None => (SymbolKind::Predicate, "pred"),
            };
            let head = self.one_line(Span { end: func.body.outer.start, ..func.name.span });
            let head = head.trim_end_matches("{ result =");
            let ty = spec.names.result_type(spec, func.name.span);
            self.add(&func.name.text, kind, func.name.span, func.body.outer, format!("{word} {head}"), ty);
        }
        for item in &syntax.macros {
            let head = self.one_line(Span { end: item.body.outer.start, ..item.name.span });
            let heading = format!("let {}", head.trim_end_matches([' ', '=']));
            self.add(&item.name.text, SymbolKind::Macro, item.name.span, item.body.outer, heading, None);
        }
        for (items, kind, word) in
            [(&syntax.facts, SymbolKind::Fact, "fact"), (&syntax.assertions, SymbolKind::Assertion, "assert")]
        {
            for ast::Paragraph { name, body } in items {
                self.add(&name.text, kind, name.span, body.outer, format!("{word} {}", name.text), None);
            }
        }
        for command in syntax.commands.iter().filter(|_| module == ROOT) {
            command.earlier.iter().chain([command]).for_each(|link| self.add_command(link));
        }
    }

    /// An `open` that `enum` or `seq` implies has the span of other text.
    fn is_written(&self, name: &ast::Name) -> bool {
        self.spec.sources.text(name.span).ends_with(bare(&name.text))
    }

    fn add_sig_parts(&mut self, module: ModuleId, sig: &ast::Sig) {
        match &sig.parents {
            ast::Parents::None => {}
            ast::Parents::Extends(parent) => self.add_sig_use(module, parent),
            ast::Parents::Subset { names, .. } => {
                names.iter().for_each(|name| self.add_sig_use(module, name))
            }
        }
        let spec = self.spec;
        for (decl, name) in sig.fields.iter().flat_map(|decl| decl.names.iter().map(move |name| (decl, name)))
        {
            let Some(field) = spec.field_ids().find(|&field| spec[field].span == name.span) else { continue };
            let (var, mark) =
                (if decl.is_var { "var " } else { "" }, if decl.is_defined { " =" } else { ":" });
            let heading =
                format!("{var}{}{mark} {}", spec.field_name(field), self.one_line(decl.bound.outer));
            let ty = Some(Type::of_field(spec, field));
            self.add(&name.text, SymbolKind::Field(field), name.span, decl.span, heading, ty);
        }
        let last = sig.fact.as_ref().map(|fact| fact.outer).or(sig.fields.last().map(|decl| decl.span));
        if let (Some(symbol), Some(last)) = (self.symbols.declared.get_mut(&sig.name.span), last) {
            symbol.extent = symbol.span.to(last);
        }
    }

    fn add_sig_use(&mut self, module: ModuleId, name: &ast::Name) {
        let modules = &self.spec.names.modules;
        if let Ok(SigRef::Declared(module, index)) = modules.find_sig(module, name) {
            let declaration = modules[module].syntax.sigs[index].name.span;
            // A constant of an `enum` extends it by the name in its declaration.
            self.symbols.uses.extend((name.span != declaration).then_some((name.span, declaration)));
        }
    }

    fn add_command(&mut self, command: &ast::Command) {
        let (spec, span) = (self.spec, command.span);
        let word = if command.kind == crate::CommandKind::Run { "run" } else { "check" };
        let start = Span { end: span.start, ..span };
        self.add(&command.label, SymbolKind::Command, start, span, format!("{word} {}", command.label), None);
        command.scope.entries.iter().for_each(|entry| self.add_sig_use(ROOT, &entry.name));
        if let ast::CommandTarget::Named(name) = &command.target {
            let declaration = match command.kind {
                crate::CommandKind::Run => spec.names.find_func(&name.text).map(|func| spec[func].span),
                crate::CommandKind::Check => spec
                    .names
                    .find_assertion(crate::modules::ROOT, &name.text)
                    .map(|index| spec.assertions[index].span),
            };
            self.symbols.uses.extend(declaration.map(|declaration| (name.span, declaration)));
        }
    }
}
