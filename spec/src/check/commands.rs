//! `run` and `check`, and their targets.

use super::{Context, Type, TypeChecker};
use crate::modules::{ModuleId, ROOT};
use crate::syntax::ast::{self, Binder, CommandTarget};
use crate::{Command, CommandKind, Diagnostic, ExprId, ExprKind, FuncId, Quantifier, Sort, Span};

impl TypeChecker<'_> {
    pub(super) fn check_commands(&mut self) {
        let syntax = self.names.modules[ROOT].syntax.clone();
        for written in &syntax.commands {
            for link in &written.earlier {
                let link = self.command(link).filter(|link| link.kind == CommandKind::Check);
                self.spec.other_checks.extend(link.map(Ok));
            }
            let command = self.command(written);
            self.spec.commands.extend(command);
        }
        self.names
            .modules
            .ids()
            .filter(|&module| module != ROOT)
            .for_each(|module| self.module_checks(module));
    }

    /// Alloy never looks at an opened module's commands, so a fault in one must not keep the model from loading.
    fn module_checks(&mut self, module: ModuleId) {
        let syntax = self.names.modules[module].syntax.clone();
        let commands = syntax.commands.iter().flat_map(|last| last.earlier.iter().chain([last]));
        for written in commands.filter(|written| written.kind == CommandKind::Check) {
            let ast::Command { ref label, kind, expect, span, .. } = *written;
            self.context = Context { module, ..Context::default() };
            let errors_before = self.errors.len();
            // The scope plays no part in a check of a state.
            let (goal, scope) = (self.goal(written), self.command_scope(&ast::Scope::default(), kind));
            let goal = self.errors.drain(errors_before..).next().map_or(goal, Err);
            self.spec.other_checks.push(goal.map(|goal| Command {
                label: label.clone(),
                kind,
                goal,
                scope,
                expect,
                span,
            }));
        }
    }

    fn command(&mut self, written: &ast::Command) -> Option<Command> {
        let ast::Command { ref label, kind, expect, span, .. } = *written;
        self.context = Context::default();
        let mut scope = self.command_scope(&written.scope, kind);
        if let Some(first) = written.earlier.first() {
            let error = Diagnostic::error("commands chained with `=>` cannot be solved");
            scope.unsupported =
                Some(error.at(first.span.to(span), "").help("write them as separate commands"));
        }
        let goal = self.goal(written).map_err(|error| self.errors.push(error)).ok()?;
        Some(Command { label: label.clone(), kind, goal, scope, expect, span })
    }

    fn goal(&mut self, command: &ast::Command) -> Result<ExprId, Diagnostic> {
        let formula = match (&command.target, command.kind) {
            (CommandTarget::Block(block), _) => self.formula(block),
            (CommandTarget::Named(name), CommandKind::Run) => {
                let func = self.names.find_func(&name.text).map_err(|error| error.at(name.span, ""))?;
                self.holds_for(Quantifier::Some, func)
            }
            (CommandTarget::Named(name), CommandKind::Check) => {
                let found = self.names.find_assertion(self.context.module, &name.text);
                let index = found.map_err(|error| error.at(name.span, ""))?;
                self.spec.assertions[index].formula
            }
        };
        Ok(match command.kind {
            CommandKind::Run => formula,
            CommandKind::Check => self.logic(ExprKind::Not(formula), command.span),
        })
    }

    /// That some or all arguments satisfy a predicate, or give a function a value within its declaration.
    pub fn holds_for(&mut self, quantifier: Quantifier, func: FuncId) -> ExprId {
        let (module, index) = (self.names.signatures[&func].module, self.names.signatures[&func].index);
        let syntax = self.names.modules[module].syntax.clone();
        let (declared, span) = (&syntax.funcs[index], self.spec[func].span);
        self.context = Context { module, is_bound: true, ..Context::default() };
        if declared.params.is_empty() {
            return self.holds(func, declared, span);
        }
        let term = self.binder(Binder::Quantifier(quantifier), &declared.params, span, |this| {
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
}
