//! The scopes of commands. For a range such as `2..5 Node`, Alloy searches each size in turn. Embee searches the
//! one size that gives the same verdict: the first for a `run`, and the last for a `check`.

use super::{TypeChecker, hierarchy};
use crate::modules::ROOT;
use crate::syntax::ast::{self, ScopeEntry};
use crate::{CommandKind, Diagnostic, Kind, Scope, SigId, SigKind, SigScope};

/// The entries that give a range of sizes.
fn ranges(scope: &ast::Scope) -> impl Iterator<Item = &ScopeEntry> {
    let is_range = |entry: &&ScopeEntry| entry.end.is_some_and(|end| end > entry.count);
    scope.entries.iter().filter(|entry| entry.name.text != "steps").filter(is_range)
}

/// How often a range can grow before it passes its end.
fn rounds(entry: &ScopeEntry) -> u32 {
    entry.end.unwrap_or(0).saturating_sub(entry.count) / entry.increment.max(1)
}

impl TypeChecker<'_> {
    /// A scope that belongs to no command.
    pub fn scope(&mut self, written: &ast::Scope) -> Scope {
        let mut scope = self.first_round(written);
        self.errors.extend(scope.unsupported.take());
        self.errors.extend(ranges(written).map(|entry| {
            Diagnostic::error("outside a command, only `steps` can have a range as its scope")
                .at(entry.span, "")
        }));
        scope
    }

    /// A `run` has an instance if its first round has one. A `check` goes on until it finds a counterexample.
    pub(super) fn command_scope(&mut self, written: &ast::Scope, kind: CommandKind) -> Scope {
        let mut scope = self.first_round(written);
        if kind == CommandKind::Check
            && let Err(reason) = self.grow_to_last_round(written, &mut scope)
        {
            scope.unsupported = Some(reason);
        }
        scope
    }

    /// All ranges grow together, until one of them ends.
    fn grow_to_last_round(&self, written: &ast::Scope, scope: &mut Scope) -> Result<(), Diagnostic> {
        let Some(rounds @ 1..) = ranges(written).map(rounds).min() else { return Ok(()) };
        let is_endless = ranges(written).all(|entry| entry.end == Some(u32::MAX));
        for entry in ranges(written) {
            match scope.sigs.iter_mut().find(|size| size.span == entry.span) {
                Some(size) if !is_endless && !size.exact && self.covers_smaller_sizes(size.sig) => {
                    size.count += rounds * entry.increment;
                }
                _ => {
                    return Err(Diagnostic::error("a `check` over this range of sizes cannot be solved")
                        .at(entry.span, "")
                        .help("write a command for each size"));
                }
            }
        }
        Ok(())
    }

    /// Whether raising a signature's scope loses no instance. An extension may take room from its siblings.
    fn covers_smaller_sizes(&self, sig: SigId) -> bool {
        let mut exact = self.spec.sig_ids().filter(|&other| self.spec[other].is_exact);
        self.spec[sig].kind == SigKind::TopLevel
            && !exact.any(|other| hierarchy::descends_from(self.spec, other, sig))
    }

    fn first_round(&mut self, written: &ast::Scope) -> Scope {
        let mut scope = Scope { overall: written.overall, span: written.span, ..Scope::default() };
        for entry in &written.entries {
            if let Err(error) = self.add_to_scope(entry, &mut scope) {
                self.errors.push(error);
            }
        }
        scope
    }

    fn add_to_scope(&self, entry: &ScopeEntry, scope: &mut Scope) -> Result<(), Diagnostic> {
        let ScopeEntry { ref name, exact, count, end, increment, span } = *entry;
        let refuse = |message: String| Err(Diagnostic::error(message).at(span, ""));
        let is_repeated = match name.text.as_str() {
            _ if end.is_some_and(|end| end < count) => {
                return refuse("this range ends before it starts".into());
            }
            _ if increment == 0 => return refuse("an increment is at least 1".into()),
            "steps" if count == 0 => return refuse("a trace has at least one step".into()),
            "steps" => {
                if increment > 1 {
                    let reason = Diagnostic::error("`steps` with an increment above 1 cannot be solved");
                    scope.unsupported = Some(reason.at(span, ""));
                }
                let start = if exact || end.is_some() { count } else { 1 };
                scope.steps.replace(start..=end.unwrap_or(count)).is_some()
            }
            "Int" | "int" | "seq" if end.is_some_and(|end| end > count) => {
                return refuse(format!("`{}` cannot have a range as its scope", name.text));
            }
            "Int" | "int" => scope.bit_width.replace(count).is_some(),
            "seq" => scope.max_seq.replace(count).is_some(),
            "String" => scope.strings.replace(count).is_some(),
            _ => {
                let Kind::Sig(sig) = self.sig_kind(self.names.modules.find_sig(ROOT, name)?) else {
                    return refuse(format!("`{}` cannot have a scope", name.text));
                };
                scope.sigs.push(SigScope { sig, count, exact: exact || end == Some(count), span });
                false
            }
        };
        if is_repeated { refuse(format!("`{}` already has a scope", name.text)) } else { Ok(()) }
    }
}
