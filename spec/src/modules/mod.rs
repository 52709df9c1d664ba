//! The modules of a specification, and which of them a name can reach.
//!
//! A file opened with different arguments is a module each time; with the same arguments it is one.

mod library;
mod link;
mod load;

use std::sync::Arc;

use crate::syntax::ast;
use crate::{Diagnostic, FileId, Kind, Span};
pub use library::{DECIMAL, INTEGER, ORDERING, STRING, TIME, UNTYPED, declares, names as library_names};
pub use load::{Unsaved, load_modules, read_source};

pub type ModuleId = usize;
pub const ROOT: ModuleId = 0;

#[derive(Clone, Debug, Default)]
pub struct Modules {
    all: Vec<Module>,
}

#[derive(Clone, Debug)]
pub struct Module {
    pub syntax: Arc<ast::Module>,
    pub file: FileId,
    /// Its name, if it is one of the embedded modules.
    pub library: Option<&'static str>,
    /// `this`, or the shortest chain of aliases that leads to it.
    pub path: String,
    /// What its parameters stand for, once that is known.
    pub args: Option<Vec<SigRef>>,
    opens: Vec<OpenedModule>,
}

#[derive(Clone, Debug)]
struct OpenedModule {
    alias: String,
    target: ModuleId,
    syntax: ast::Open,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum SigRef {
    Builtin(Kind),
    /// The number is its position among the module's signatures.
    Declared(ModuleId, usize),
}

impl std::ops::Index<ModuleId> for Modules {
    type Output = Module;

    fn index(&self, id: ModuleId) -> &Module {
        &self.all[id]
    }
}

pub fn builtin_sig(name: &str) -> Option<Kind> {
    match name {
        "Int" => Some(Kind::Int),
        "seq/Int" => Some(Kind::SeqInt),
        "String" => Some(Kind::String),
        "univ" => Some(Kind::Univ),
        _ => None,
    }
}

/// A name without its aliases.
pub fn bare(name: &str) -> &str {
    name.rsplit('/').next().unwrap_or(name)
}

impl Modules {
    pub fn ids(&self) -> std::ops::Range<ModuleId> {
        0..self.all.len()
    }

    pub fn has_library(&self, name: &str) -> bool {
        self.all.iter().any(|module| module.library == Some(name))
    }

    /// Each `open` of a module as it was written, with the module that it leads to.
    pub fn opens(&self, from: ModuleId) -> impl Iterator<Item = (&ast::Open, ModuleId)> {
        self.all[from].opens.iter().map(|open| (&open.syntax, open.target))
    }

    /// The module itself, what it opens, and what those open without `private`.
    pub fn visible(&self, from: ModuleId) -> Vec<ModuleId> {
        let mut found = Vec::from_iter(self.all.get(from).map(|_| from));
        let mut is_found = vec![false; self.all.len()];
        let mut next = 0;
        while let Some(&module) = found.get(next) {
            for open in self.all[module].opens.iter().filter(|open| module == from || !open.syntax.is_private)
            {
                if open.target != from && !std::mem::replace(&mut is_found[open.target], true) {
                    found.push(open.target);
                }
            }
            next += 1;
        }
        found
    }

    /// The module that the aliases in front of a name lead to.
    fn qualifier(&self, from: ModuleId, name: &str) -> Option<ModuleId> {
        let name = name.strip_prefix("this/").unwrap_or(name);
        let aliases = name.rsplit_once('/').into_iter().flat_map(|(aliases, _)| aliases.split('/'));
        aliases.into_iter().try_fold(from, |module, alias| {
            let open = self.all[module].opens.iter().find(|open| open.alias == alias)?;
            (module == from || !open.syntax.is_private).then_some(open.target)
        })
    }

    /// What `declared` yields for each module that a name reaches. A qualified name means the
    /// declarations of its module if that has any, and otherwise those that the module sees.
    pub fn lookup<T>(&self, from: ModuleId, name: &str, declared: impl Fn(ModuleId) -> Vec<T>) -> Vec<T> {
        let Some(start) = self.all.get(from).and_then(|_| self.qualifier(from, name)) else {
            return Vec::new();
        };
        let own = if name.contains('/') { declared(start) } else { Vec::new() };
        if own.is_empty() { self.visible(start).into_iter().flat_map(declared).collect() } else { own }
    }

    /// The signature that a module's parameter of this name stands for.
    pub fn argument(&self, module: ModuleId, name: &str) -> Option<SigRef> {
        let name = name.strip_prefix("this/").unwrap_or(name);
        let position = self[module].syntax.params.iter().position(|param| param.name.text == name)?;
        self[module].args.as_ref()?.get(position).copied()
    }

    /// The one signature that a name means where only a signature can stand.
    pub fn find_sig(&self, from: ModuleId, name: &ast::Name) -> Result<SigRef, Diagnostic> {
        let text = name.text.as_str();
        if let Some(sig) = builtin_sig(text).map(SigRef::Builtin).or_else(|| self.argument(from, text)) {
            return Ok(sig);
        }
        let found = self.lookup(from, text, |module| {
            let sigs = self[module].syntax.sigs.iter().enumerate();
            sigs.filter(|(_, sig)| {
                sig.name.text == bare(text) && (module == from || !sig.qualifiers.is_private)
            })
            .map(|(index, _)| (module, index))
            .collect()
        });
        match found[..] {
            [] if matches!(text, "Decimal" | "Instant") => Err(Diagnostic::error(format!(
                "only a declared signature can stand here, and `{text}` is none"
            ))
            .at(name.span, "")
            .help("`Decimal` and `Instant` can be the types of fields and parameters, and `<` orders them")),
            [] => {
                let modules = self.visible(from).into_iter();
                let known =
                    modules.flat_map(|module| &self[module].syntax.sigs).map(|sig| sig.name.text.as_str());
                Err(Diagnostic::error(format!("there is no signature named `{text}`"))
                    .at(name.span, "")
                    .suggest(text, known.chain(["Int", "String"])))
            }
            [(module, index), ..] if module == from || found.len() == 1 => {
                Ok(SigRef::Declared(module, index))
            }
            _ => {
                let labels: Vec<_> = found
                    .iter()
                    .map(|&(module, _)| format!("`{}/{}`", self[module].path, bare(text)))
                    .collect();
                Err(Diagnostic::error(format!("the signature `{text}` is ambiguous"))
                    .at(name.span, "")
                    .help(format!("write {}", labels.join(" or "))))
            }
        }
    }
}

pub fn declared_twice(what: &str, name: &ast::Name, first: Span) -> Diagnostic {
    Diagnostic::error(format!("the {what} `{}` is declared twice", name.text))
        .at(name.span, "again here")
        .at(first, "first here")
}
