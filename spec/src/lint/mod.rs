//! Lints: text that is valid Alloy, but seldom means what its author wanted.
//!
//! The type checker raises the first five of the catalogue as it goes, so every command shows them. The others
//! are a pass over the checked specification, for `embee lint` and the editor. A check also shows those about
//! numbers.

mod catalogue;
mod frames;
mod numbers;
mod paragraphs;
mod silence;

pub use catalogue::Lint;
pub(crate) use silence::drop_silenced;

use crate::{Diagnostic, ExprId, FuncId, Span, SpecDraft, Symbols, TypedSpec};

impl Lint {
    pub(crate) fn warning(self, message: impl Into<String>) -> Diagnostic {
        Diagnostic { lint: Some(self), ..Diagnostic::warning(message) }
    }
}

/// The lints about numbers under `roots`. Every check of a program's states shows them, since a constraint with
/// one of these mistakes may pass for the wrong reason.
pub fn number_lints(spec: &TypedSpec, roots: &[ExprId]) -> Vec<Diagnostic> {
    let mut found = numbers::check(spec, roots.to_vec());
    found.retain(|warning| warning.span().is_some_and(|span| is_users(spec, span)));
    drop_silenced(&spec.sources, &mut found);
    found.sort_by_key(|warning| (warning.span(), warning.lint));
    found.dedup_by_key(|warning| (warning.span(), warning.lint));
    found
}

impl SpecDraft {
    /// Every warning, in source order.
    ///
    /// `used` has the predicates that something outside the specification names, such as a contract.
    /// With `None` those are not known, so no predicate is called unused. `raised` are the caller's own
    /// warnings, which comments silence too, and which give way to a lint at the same place.
    pub fn lints(
        &self,
        symbols: &Symbols,
        used: Option<&[FuncId]>,
        mut raised: Vec<Diagnostic>,
    ) -> Vec<Diagnostic> {
        let spec = &self.spec;
        let mut found = numbers::check(spec, roots(spec));
        found.extend(paragraphs::stray_semicolons(spec));
        found.extend(silence::unknown_lints(&spec.sources));
        // These two look for what is missing, which a faulty expression may have had.
        if self.is_typed {
            found.extend(frames::check(self, symbols, used.unwrap_or_default()));
            found
                .extend(used.into_iter().flat_map(|used| paragraphs::unused_predicates(self, symbols, used)));
        }
        raised.retain(|warning| found.iter().all(|lint| lint.span() != warning.span()));
        found.extend(raised);
        drop_silenced(&spec.sources, &mut found);
        found.extend(spec.warnings.iter().cloned());
        found.retain(|warning| {
            warning.span().is_some_and(|span| is_users(spec, span) && !self.is_skipped(span))
        });
        found.sort_by_key(|warning| (warning.span(), warning.lint));
        found.dedup_by(|a, b| (a.span(), &a.message) == (b.span(), &b.message));
        found
    }
}

fn is_users(spec: &TypedSpec, span: Span) -> bool {
    !spec.sources.file(span.file).builtin
}

/// The user's own constraints and assertions, then the commands, then the bodies of the functions.
fn roots(spec: &TypedSpec) -> Vec<ExprId> {
    let constraints = spec.constraints.iter().map(|constraint| (constraint.formula, constraint.span));
    let assertions = spec.assertions.iter().map(|assertion| (assertion.formula, assertion.span));
    let commands = spec.commands.iter().map(|command| (command.goal, command.span));
    let funcs = spec.funcs.iter().map(|func| (func.body, func.span));
    let definitions = spec.fields.iter().filter_map(|field| Some((field.definition?, field.span)));
    let all = constraints.chain(assertions).chain(commands).chain(funcs).chain(definitions);
    all.filter(|&(_, span)| is_users(spec, span)).map(|(root, _)| root).collect()
}

/// The text at a span, on one line.
fn quote(spec: &TypedSpec, span: Span) -> String {
    spec.sources.text(span).split_whitespace().collect::<Vec<_>>().join(" ")
}
