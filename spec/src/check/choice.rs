//! Picks one reading of an overloaded name, and explains a term that has none.

use std::rc::Rc;

use super::term::{NameMeaning, Overload, Term, TermShape, reported, term};
use super::{Type, TypeChecker, Typed, meta};
use crate::{BinaryOp, Constant, Diagnostic, FuncId, Span};

/// Keeps the candidates that pass, unless none does.
fn prefer(candidates: &mut Vec<&Overload>, mut passes: impl FnMut(&Overload) -> bool) {
    if candidates.len() > 1 {
        let passing: Vec<_> = candidates.iter().copied().filter(|candidate| passes(candidate)).collect();
        if !passing.is_empty() {
            *candidates = passing;
        }
    }
}

impl TypeChecker<'_> {
    pub(super) fn choice(
        &mut self,
        name: Rc<str>,
        name_span: Span,
        mut candidates: Vec<Overload>,
        span: Span,
    ) -> Term {
        if candidates.iter().any(|candidate| matches!(candidate.term.shape, TermShape::Reported)) {
            return reported(span);
        }
        self.drop_namesakes(&mut candidates);
        if candidates.len() == 1 {
            self.note_meaning(name_span, candidates[0].meaning);
            return candidates.remove(0).term;
        }
        let ty = candidates
            .iter()
            .fold(Type::default(), |all, candidate| all.merged(self.spec, &candidate.term.ty));
        term(TermShape::Choice { name, name_span, candidates }, ty, span)
    }

    pub(super) fn lower_choice(&mut self, name: &str, span: Span, all: &[Overload], wanted: &Type) -> Typed {
        let mut left: Vec<&Overload> =
            all.iter().filter(|candidate| !candidate.term.ty.is_faulty()).collect();
        prefer(&mut left, |it| it.term.ty.is_formula && wanted.is_formula || it.term.ty.shares_arity(wanted));
        prefer(&mut left, |it| it.term.ty.intersects(self.spec, wanted));
        let lightest = left.iter().map(|candidate| candidate.term.weight).min();
        prefer(&mut left, |it| Some(it.term.weight) == lightest);
        prefer(&mut left, |it| it.term.ty.has_tuples());
        prefer(&mut left, |it| !it.term.is_open || self.can_lower(&it.term, wanted));
        if left.iter().any(|candidate| matches!(candidate.meaning, NameMeaning::Field(_))) {
            prefer(&mut left, |it| !self.is_library(it.meaning));
        }
        match left[..] {
            [only] => {
                self.note_meaning(span, only.meaning);
                self.lower(&only.term, wanted)
            }
            [first, ..] if left.iter().all(|it| it.term.ty == Type::empty(first.term.ty.arity())) => {
                self.warn(
                    crate::Lint::AlwaysEmpty
                        .warning(format!("this is always empty, whichever `{name}` is meant"))
                        .at(first.term.span, ""),
                );
                self.empty_relation(first.term.ty.arity(), first.term.span)
            }
            _ => {
                let error = Diagnostic::error(format!("`{name}` is ambiguous here")).at(span, "");
                let error = left.iter().fold(error, |error, it| error.help(self.spelling(it.meaning)));
                self.errors.push(error);
                self.faulty(span)
            }
        }
    }

    fn can_lower(&mut self, term: &Term, wanted: &Type) -> bool {
        let (errors, warnings) = (std::mem::take(&mut self.errors), self.warnings.len());
        self.trial_depth += 1;
        self.lower(term, wanted);
        self.trial_depth -= 1;
        self.warnings.truncate(warnings);
        let found = std::mem::replace(&mut self.errors, errors);
        let succeeded = found.is_empty();
        if self.is_exhausted() {
            self.errors
                .splice(0..0, found.into_iter().take(1).filter(|error| error.message.contains("limit")));
        }
        succeeded
    }

    fn is_library(&self, meaning: NameMeaning) -> bool {
        matches!(meaning, NameMeaning::Func(func) if self.library_of(func).is_some())
    }

    pub(super) fn empty_relation(&mut self, arity: usize, span: Span) -> Typed {
        let none = self.constant(Constant::None, span);
        let expr = (1..arity).fold(none, |all, _| self.relational(BinaryOp::Product, all, none, span));
        Typed { expr, ty: Type::empty(arity) }
    }

    fn spelling(&self, meaning: NameMeaning) -> String {
        match meaning {
            NameMeaning::Sig(crate::Kind::Sig(sig)) => {
                format!("it could be the signature `{}`", self.spec[sig].label)
            }
            NameMeaning::Sig(kind) => format!("it could be `{}`", self.spec.kind_name(kind)),
            NameMeaning::Func(func) => {
                let place = self.spec.sources.position(self.spec[func].span);
                format!(
                    "it could be `{}`, declared at {}, line {}",
                    self.spec[func].label, place.file, place.line
                )
            }
            NameMeaning::Field(field) => {
                let field = &self.spec[field];
                format!("it could be the field `({} <: {})`", self.spec[field.owner].name, field.name)
            }
        }
    }

    /// Reports a term that has no valid reading, once it is known to get no further arguments.
    pub(super) fn settle(&mut self, term: Term) -> Term {
        if !term.ty.is_faulty() {
            return term;
        }
        if let Some(error) = self.fault(&term) {
            self.errors.push(error);
        }
        reported(term.span)
    }

    fn fault(&self, term: &Term) -> Option<Diagnostic> {
        match &term.shape {
            TermShape::Invalid(error) => Some((**error).clone()),
            TermShape::Meta(_) => Some(meta::misuse(term.span)),
            TermShape::PartialCall(func, args) => Some(self.bad_call(*func, args, term.span)),
            TermShape::PartialMacro { module, index, args } => {
                let declared = &self.names.modules[*module].syntax.macros[*index];
                Some(too_few(&declared.name.text, declared.params.len(), args.len(), term.span))
            }
            TermShape::Choice { candidates, .. } => {
                let plausible = |it: &&Overload| match &it.term.shape {
                    TermShape::PartialCall(func, args) => {
                        (self.is_library(it.meaning), self.misfit(*func, args).is_some())
                    }
                    _ => (self.is_library(it.meaning), true),
                };
                self.fault(&candidates.iter().min_by_key(plausible)?.term)
            }
            _ => None,
        }
    }

    fn bad_call(&self, func: FuncId, args: &[Term], span: Span) -> Diagnostic {
        let declared = &self.spec[func];
        let Some(position) = self.misfit(func, args) else {
            return too_few(&declared.name, declared.params.len(), args.len(), span);
        };
        let wanted = self.names.signatures[&func].params[position].describe(self.spec);
        let param = &self.spec[declared.params[position].decl.var].name;
        let mut error =
            Diagnostic::error(format!("the parameter `{param}` of `{}` takes {wanted}", declared.name))
                .at(args[position].span, format!("this is {}", args[position].ty.describe(self.spec)));
        if self.is_primitive(func) && self.names.signatures[&func].params[position].fits_integer(self.spec) {
            error.help.extend(self.advice_for_integer(&args[position].ty).map(str::to_owned));
        }
        error
    }
}

fn too_few(name: &str, wanted: usize, given: usize, span: Span) -> Diagnostic {
    let plural = if wanted == 1 { "" } else { "s" };
    Diagnostic::error(format!("`{name}` takes {wanted} argument{plural}, but has {given} here")).at(span, "")
}
