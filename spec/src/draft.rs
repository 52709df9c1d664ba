//! A specification that is still being written: as much of it as loads, with every fault.

use std::path::Path;

use crate::check::TypeChecker;
use crate::modules::{ROOT, Unsaved, load_modules, read_source};
use crate::syntax::{self, Salvage};
use crate::{Diagnostic, Sources, Span, TypedSpec};

/// Unless `errors` is empty, `spec` serves only to answer questions about names. No engine may read it.
#[derive(Default)]
pub struct SpecDraft {
    pub spec: TypedSpec,
    pub errors: Vec<Diagnostic>,
    /// The paragraphs with syntax errors.
    pub(crate) skipped: Vec<Span>,
    /// Every name was resolved, and every expression has its type.
    pub is_typed: bool,
}

impl SpecDraft {
    pub fn load(path: &Path, unsaved: Unsaved<'_>) -> Self {
        let text = unsaved(path).map_or_else(|| read_source(path).map(|source| source.text), Ok);
        match text {
            Ok(text) => Self::of_text(&path.display().to_string(), &text, unsaved),
            Err(error) => Self { errors: vec![error], ..Self::default() },
        }
    }

    /// Loads text as if it were the file `name`.
    pub fn of_text(name: &str, text: &str, unsaved: Unsaved<'_>) -> Self {
        let mut draft = Self::default();
        match draft.spec.add_source(name, text, false) {
            Ok(root) => draft.read(root, unsaved),
            Err(faults) => draft.errors = faults.items,
        }
        draft.errors = draft.spec.failure(draft.errors).items;
        draft
    }

    fn read(&mut self, root: Span, unsaved: Unsaved<'_>) {
        let mut salvage = |sources: &Sources, file| {
            let Salvage { module, errors, skipped } = syntax::salvage_module(sources, file);
            self.skipped.extend(skipped);
            self.errors.extend(errors);
            module
        };
        let module = salvage(&self.spec.sources, root.file);
        let parse = &mut |sources: &Sources, file| Ok(salvage(sources, file));
        let mut errors = match load_modules(&mut self.spec.sources, root.file, module, unsaved, parse) {
            Ok(modules) => {
                let mut names = std::mem::take(&mut self.spec.names);
                names.modules = modules;
                let mut checker = TypeChecker::new(&mut self.spec, &mut names, None);
                checker.check_modules();
                let (errors, mut warnings) = checker.finish();
                // A faulty expression is dropped, and with it any use of a variable.
                warnings
                    .retain(|warning| errors.is_empty() || warning.lint != Some(crate::Lint::UnusedVariable));
                (self.spec.names, self.spec.warnings, self.is_typed) = (names, warnings, errors.is_empty());
                errors
            }
            Err(errors) => errors,
        };
        errors.retain(|error| !error.span().is_some_and(|span| self.follows_from_skipping(span)));
        self.errors.extend(errors);
    }

    /// Whether the span lies in a skipped paragraph, or is a name that one may have declared.
    fn follows_from_skipping(&self, span: Span) -> bool {
        self.is_skipped(span) || self.skipped_text_has(self.spec.sources.text(span))
    }

    /// Whether the span lies in a paragraph with a syntax error.
    pub fn is_skipped(&self, span: Span) -> bool {
        self.skipped.iter().any(|skipped| skipped.contains(span))
    }

    /// Whether it is a module for others to open, whose users are elsewhere.
    pub fn is_library(&self) -> bool {
        let modules = &self.spec.names.modules;
        let Some(root) = modules.ids().contains(&ROOT).then(|| &modules[ROOT].syntax) else { return false };
        !root.params.is_empty() || root.name.is_some() && root.facts.is_empty() && root.commands.is_empty()
    }

    /// Whether a paragraph with a syntax error has this name, and so may declare or use it.
    pub fn skipped_text_has(&self, name: &str) -> bool {
        let mut tokens =
            self.skipped.iter().flat_map(|&skipped| syntax::tokens(self.spec.sources.text(skipped)));
        tokens.any(|token| token.text == name && token.is_name())
    }
}
