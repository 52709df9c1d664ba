//! Functions and predicates. All are declared before any body is read, so they may call each other.

use foldhash::{HashMap, HashSet};

use super::names::NameBinding;
use super::{Context, NamespaceItem, Signature, Type, TypeChecker, relevance};
use crate::modules::ModuleId;
use crate::syntax::ast;
use crate::{Diagnostic, ExprKind, Func, FuncId, Param};

impl TypeChecker<'_> {
    pub(super) fn declare_funcs(&mut self) -> Vec<FuncId> {
        let mut funcs = Vec::new();
        for module in self.names.modules.ids() {
            let syntax = self.names.modules[module].syntax.clone();
            funcs.extend(
                syntax.funcs.iter().enumerate().map(|(index, func)| self.declare_func(module, index, func)),
            );
        }
        funcs
    }

    fn declare_func(&mut self, module: ModuleId, index: usize, func: &ast::Func) -> FuncId {
        self.context = Context { module, is_bound: true, ..Context::default() };
        self.refuse_repeats("parameter", func.params.iter().flat_map(|decl| &decl.names));
        let (params, types) = func.params.iter().flat_map(|decl| self.declare_params(decl)).unzip();
        self.context.locals.iter_mut().for_each(|local| local.is_used = false);
        let result = func.result.as_ref().map(|result| self.declared_bound(result));
        let multiplicity = result.as_ref().and_then(|result| self.columns(result).last()?.multiplicity);
        let result = result.map(|result| result.plain);
        let is_dependent = self.context.locals.iter().any(|local| local.is_used);
        let dependent_result = result.as_ref().filter(|_| is_dependent).map(|result| result.expr);
        let result = result.map_or(Type::formula(), |result| result.ty);

        let id = FuncId(self.spec.funcs.len() as u32);
        let (name, span) = (func.name.text.clone(), func.name.span);
        let label = format!("{}/{name}", self.names.modules[module].path);
        let body = self.and(Vec::new(), span);
        self.declare(module, &name, NamespaceItem::Func(id), func.is_private);
        self.spec.funcs.push(Func { name, label, params, body, is_recursive: false, span });
        self.names
            .signatures
            .insert(id, Signature { module, index, params: types, result, multiplicity, dependent_result });
        id
    }

    fn declare_params(&mut self, decl: &ast::Decl) -> Vec<(Param, Type)> {
        if decl.is_defined {
            self.errors
                .push(Diagnostic::error("a parameter is declared with `:`, not `=`").at(decl.span, ""));
        }
        let bound = self.declared_bound(&decl.bound);
        let variables = self.bind_variables(decl, &bound).into_iter();
        variables
            .map(|variable| {
                let value = self.var(variable.decl.var, decl.span);
                let mut parts = match variable.decl.higher_order {
                    true => vec![self.logic(ExprKind::In(value, variable.decl.domain), decl.span)],
                    false => self.conformance(value, &bound, decl.span),
                };
                parts.extend(variable.guards);
                let conforms = self.and(parts, decl.span);
                (Param { decl: variable.decl, conforms, columns: self.columns(&bound) }, variable.ty)
            })
            .collect()
    }

    pub(super) fn define_func(&mut self, func: FuncId) {
        let Signature { module, index, params, result, .. } = self.names.signatures[&func].clone();
        let syntax = self.names.modules[module].syntax.clone();
        let declared = &syntax.funcs[index];
        self.context = Context { module, ..Context::default() };
        for (position, ty) in params.into_iter().enumerate() {
            let var = self.spec[func].params[position].decl.var;
            self.bind(&self.spec[var].name.clone(), NameBinding::Var(var, ty));
        }
        if result.is_formula {
            self.spec.funcs[func.index()].body = self.formula(&declared.body);
            return;
        }
        let body = self.relation_term(&declared.body);
        if body.ty.is_faulty() || result.is_faulty() {
            return;
        }
        let sides = |diagnostic: Diagnostic, this: &Self| {
            let labelled =
                diagnostic.at(declared.body.outer, format!("this is {}", body.ty.describe(this.spec)));
            labelled.at(declared.name.span, format!("declared to give {}", result.describe(this.spec)))
        };
        if !body.ty.shares_arity(&result) {
            self.errors
                .push(sides(Diagnostic::error("a function's body must have the arity of its result"), self));
            return;
        }
        if self.loses_fraction(&body.ty, &result) {
            let error = Diagnostic::error("this body may have a fraction, but the result is an integer");
            self.errors.push(sides(error.help("declare the result as `Decimal`"), self));
        }
        if body.ty.has_tuples() && result.has_tuples() && !body.ty.intersects(self.spec, &result) {
            self.warn(sides(
                crate::Lint::WrongResult.warning("this body never has a tuple of the declared result"),
                self,
            ));
        }
        let wanted = relevance::narrowed(self.spec, &body.ty, &result);
        self.spec.funcs[func.index()].body = self.lower_relation(&body, &wanted).expr;
    }

    /// Finds the strongly connected components of the call graph, by Kosaraju's two searches.
    pub(super) fn mark_recursion(&mut self, funcs: &[FuncId]) {
        let (mut callees, mut callers) = (CallGraph::default(), CallGraph::default());
        for &caller in funcs {
            for node in self.spec.walk([self.spec[caller].body], false) {
                if let ExprKind::Call { func, .. } = self.spec[node].kind {
                    callees.entry(caller).or_default().push(func);
                    callers.entry(func).or_default().push(caller);
                }
            }
        }
        let mut seen = HashSet::default();
        let finished: Vec<FuncId> =
            funcs.iter().flat_map(|&func| postorder(&callees, func, &mut seen)).collect();
        seen.clear();
        for &func in finished.iter().rev() {
            let component = postorder(&callers, func, &mut seen);
            let is_cycle =
                component.len() > 1 || callees.get(&func).is_some_and(|called| called.contains(&func));
            component.into_iter().for_each(|member| self.spec.funcs[member.index()].is_recursive = is_cycle);
        }
    }
}

type CallGraph = HashMap<FuncId, Vec<FuncId>>;

/// The functions not yet seen that `start` leads to, each after those that it leads to.
fn postorder(edges: &CallGraph, start: FuncId, seen: &mut HashSet<FuncId>) -> Vec<FuncId> {
    let mut order = Vec::new();
    let mut pending = vec![(start, false)];
    while let Some((func, is_done)) = pending.pop() {
        if is_done {
            order.push(func);
        } else if seen.insert(func) {
            pending.push((func, true));
            pending.extend(edges.get(&func).into_iter().flatten().map(|&next| (next, false)));
        }
    }
    order
}
