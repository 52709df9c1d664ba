//! `run` and `check`: their targets and their scopes.

use super::{Checker, Context, Type};
use crate::modules::ROOT;
use crate::syntax::ast::{self, Binder, Target};
use crate::{
    Command, CommandKind, Diagnostic, ExprId, ExprKind, FuncId, Kind, Quantifier, Scope, SigScope, Sort, Span,
};

impl Checker<'_> {
    pub(super) fn check_commands(&mut self) {
        let syntax = self.names.modules[ROOT].syntax.clone();
        for command in &syntax.commands {
            self.context = Context::default();
            let (goal, scope) = (self.goal(command), self.scope(&command.scope));
            let ast::Command { ref label, kind, expect, span, .. } = *command;
            match goal {
                Ok(goal) => {
                    self.spec.commands.push(Command { label: label.clone(), kind, goal, scope, expect, span })
                }
                Err(error) => self.errors.push(error),
            }
        }
    }

    fn goal(&mut self, command: &ast::Command) -> Result<ExprId, Diagnostic> {
        let formula = match (&command.target, command.kind) {
            (Target::Block(block), _) => self.formula(block),
            (Target::Named(name), CommandKind::Run) => {
                let func = self.names.find_func(&name.text).map_err(|error| error.at(name.span, ""))?;
                self.run_goal(func)
            }
            (Target::Named(name), CommandKind::Check) => {
                let index = self.names.find_assertion(&name.text).map_err(|error| error.at(name.span, ""))?;
                self.spec.assertions[index].formula
            }
        };
        Ok(match command.kind {
            CommandKind::Run => formula,
            CommandKind::Check => self.logic(ExprKind::Not(formula), command.span),
        })
    }

    /// That some arguments satisfy a predicate, or give a function a value within its declaration.
    pub fn run_goal(&mut self, func: FuncId) -> ExprId {
        let (module, index) = (self.names.signatures[&func].module, self.names.signatures[&func].index);
        let syntax = self.names.modules[module].syntax.clone();
        let (declared, span) = (&syntax.funcs[index], self.spec[func].span);
        self.context = Context { module, is_bound: true, ..Context::default() };
        if declared.params.is_empty() {
            return self.holds(func, declared, span);
        }
        let term = self.binder(Binder::Quantifier(Quantifier::Some), &declared.params, span, |this| {
            this.holds(func, declared, span)
        });
        let goal = self.lower(&term, &Type::formula()).expr;
        self.spec.exprs[goal.index()].synthetic = true;
        goal
    }

    fn holds(&mut self, func: FuncId, declared: &ast::Func, span: Span) -> ExprId {
        let names = declared.params.iter().flat_map(|decl| &decl.names);
        let args: Vec<_> = names.filter_map(|name| self.local(&name.text, name.span)).collect();
        let args = args.iter().map(|arg| self.lower(arg, &arg.ty).expr).collect();
        let Some(result) = &declared.result else {
            return self.logic(ExprKind::Call { func, args }, span);
        };
        let bound = self.declared_bound(result);
        let value =
            self.spec.add_expr(ExprKind::Call { func, args }, Sort::Relation(bound.plain.ty.arity()), span);
        let parts = self.conformance(value, &bound, span);
        self.and(parts, span)
    }

    pub fn scope(&mut self, written: &ast::Scope) -> Scope {
        let mut scope = Scope { overall: written.overall, span: written.span, ..Scope::default() };
        for entry in &written.entries {
            if let Err(error) = self.add_to_scope(entry, &mut scope) {
                self.errors.push(error);
            }
        }
        scope
    }

    fn add_to_scope(&self, entry: &ast::ScopeEntry, scope: &mut Scope) -> Result<(), Diagnostic> {
        let ast::ScopeEntry { ref name, exact, count, end, span } = *entry;
        let refuse = |message: String| Err(Diagnostic::error(message).at(span, ""));
        let is_repeated = match name.text.as_str() {
            _ if end.is_some_and(|end| end < count) => {
                return refuse("this range ends before it starts".into());
            }
            "steps" if count == 0 => return refuse("a trace has at least one step".into()),
            "steps" => {
                let start = if exact || end.is_some() { count } else { 1 };
                scope.steps.replace(start..=end.unwrap_or(count)).is_some()
            }
            _ if end.is_some_and(|end| end > count) => {
                return refuse("only `steps` can have a range as its scope".into());
            }
            "Int" | "int" => scope.bit_width.replace(count).is_some(),
            "seq" => scope.max_seq.replace(count).is_some(),
            "String" => scope.strings.replace(count).is_some(),
            _ => {
                let Kind::Sig(sig) = self.sig_kind(self.names.modules.find_sig(ROOT, name)?) else {
                    return refuse(format!("`{}` cannot have a scope", name.text));
                };
                scope.sigs.push(SigScope { sig, count, exact: exact || end.is_some(), span });
                false
            }
        };
        if is_repeated { refuse(format!("`{}` already has a scope", name.text)) } else { Ok(()) }
    }
}
