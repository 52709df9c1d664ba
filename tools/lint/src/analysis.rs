//! One specification, loaded as far as its faults allow.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use embee_mapping::Mapping;
use embee_session::Verifier;
use embee_spec::{
    ConstraintKind, Diagnostic, Diagnostics, FuncId, Lint, Severity, SpecDraft, Symbols, TypedSpec, Unsaved,
};

use crate::{Usage, canonical};

pub struct SpecAnalysis {
    pub draft: SpecDraft,
    pub symbols: Symbols,
    /// The canonical path of each of the draft's sources, the root first. A built-in module has none.
    pub files: Vec<Option<PathBuf>>,
    pub usages: Vec<Usage>,
    /// One for each usage in which a check could give a verdict, with that usage's position.
    pub verifiers: Vec<(usize, Arc<Verifier>)>,
    /// Those of the specification, then those of each usage, whose sources have its mapping too.
    pub findings: Vec<Diagnostics>,
}

impl SpecAnalysis {
    pub fn new(spec: &Path, usages: Vec<Usage>, unsaved: Unsaved<'_>) -> Self {
        let draft = SpecDraft::load(spec, unsaved);
        let symbols = Symbols::new(&draft.spec);
        let sources = draft.spec.sources.clone();
        let files =
            sources.files().map(|(_, file)| (!file.builtin).then(|| canonical(Path::new(&file.name))));
        let (mut verifiers, mut findings, mut raised) = (Vec::new(), Vec::new(), Vec::new());
        // A usage that does not load may name any predicate.
        let mut used = draft.is_typed.then(Vec::new);
        for (index, usage) in usages.iter().enumerate() {
            let mapping = |spec| mapping(spec, usage, unsaved);
            let loaded = if draft.is_typed {
                Verifier::with_mapping(draft.spec.clone(), mapping, usage.settings.clone())
            } else if draft.spec.funcs.is_empty() {
                // Not even the built-in functions are there, so loading stopped among the declarations.
                continue;
            } else {
                // No verifier may read faulty formulas, but a mapping needs only the declarations.
                let Err(errors) = mapping(Arc::new(draft.spec.clone())) else { continue };
                Err(errors)
            };
            match loaded {
                Ok(verifier) => {
                    used.iter_mut().for_each(|used| used.extend(named_predicates(&verifier)));
                    let errors = refusals(&verifier);
                    if draft.errors.is_empty() {
                        raised.extend(
                            verifier.too_little_checked().filter(|_| !draft.is_library()).map(as_lint),
                        );
                        if errors.items.is_empty() {
                            verifiers.push((index, Arc::new(verifier)));
                        }
                    }
                    findings.push(errors);
                }
                Err(mut errors) => {
                    used = None;
                    errors.items.retain(|error| !may_follow_from_syntax_error(&draft, error));
                    findings.push(errors);
                }
            }
        }
        raised.sort_by_key(Diagnostic::span);
        raised.dedup_by_key(|warning| warning.span());
        let mut items = draft.errors.clone();
        items.extend(draft.lints(&symbols, used.as_deref(), raised));
        findings.insert(0, Diagnostics { sources: sources.clone(), items });
        Self { files: files.collect(), draft, symbols, usages, verifiers, findings }
    }

    /// Whether the other's root is one of the modules that this one opens.
    pub fn opens(&self, other: &Self) -> bool {
        other.files.first().is_some_and(|root| self.files.iter().skip(1).any(|file| file == root))
    }

    /// The mapping files, each once.
    pub fn mappings(&self) -> Vec<&Path> {
        let mut files: Vec<_> =
            self.usages.iter().filter_map(|usage| usage.settings.mapping.as_deref()).collect();
        files.sort_unstable();
        files.dedup();
        files
    }
}

fn mapping(spec: Arc<TypedSpec>, usage: &Usage, unsaved: Unsaved<'_>) -> Result<Mapping, Diagnostics> {
    let file = usage.settings.mapping.as_deref();
    match file.and_then(|file| Some((file, unsaved(file)?))) {
        Some((file, text)) => Mapping::parse(spec, &file.display().to_string(), &text),
        None => Mapping::load(spec, file),
    }
}

/// The predicates that a contract or `--pred` names.
fn named_predicates(verifier: &Verifier) -> impl Iterator<Item = FuncId> {
    let spec = verifier.spec();
    let contracts = verifier.mapping().contracts().iter();
    let clauses = contracts.flat_map(|contract| [&contract.pred, &contract.requires, &contract.throws]);
    let chosen = spec.constraints.iter().filter(|constraint| constraint.kind == ConstraintKind::Pred);
    let chosen = chosen.filter_map(|constraint| spec.find_func(&constraint.name).ok());
    clauses.flatten().map(|clause| clause.func).chain(chosen)
}

/// What a check would refuse, whatever its options and its states.
fn refusals(verifier: &Verifier) -> Diagnostics {
    let mut items = verifier.require_checkable_run().err().map(|errors| errors.items).unwrap_or_default();
    items.retain(|error| verifier.too_little_checked().all(|avoidable| avoidable != *error));
    items.extend(verifier.mapping().syntax_errors());
    Diagnostics { sources: verifier.mapping().sources().clone(), items }
}

/// It is only a warning here, since the model may be meant for `embee solve`, or be checked with `--pred`.
fn as_lint(mut found: Diagnostic) -> Diagnostic {
    if found.severity == Severity::Error {
        found = found.help("as it stands, `embee check` and `embee run` refuse this");
    }
    Diagnostic { severity: Severity::Warning, lint: Some(Lint::Unchecked), ..found }
}

/// Whether the error is about an unknown name that a paragraph with a syntax error may declare. The name is
/// the last one that the message quotes.
fn may_follow_from_syntax_error(draft: &SpecDraft, error: &Diagnostic) -> bool {
    error.message.split('`').skip(1).step_by(2).last().is_some_and(|name| draft.skipped_text_has(name))
}
