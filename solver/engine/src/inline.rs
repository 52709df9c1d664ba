//! A formula with its calls and `let`s written out, so that any part of it can be evaluated alone.
//!
//! Binding them to values would not do: `let reach = ^next` is cheap to use and far too large to store.

use embee_spec::{Decl, Expr, ExprId, ExprKind, FuncId, Sort, Span, TypedSpec, VarId, with_stack};
use foldhash::HashMap;

/// Past this many new nodes calls stay calls, which only makes an explanation stop earlier.
const MAX_NODES: usize = 20_000;

pub struct Inliner {
    /// The original, with the new nodes appended.
    pub spec: TypedSpec,
    /// The arguments of each inlined call of a predicate. The call's node is a conjunction of just its body.
    pub calls: HashMap<ExprId, Vec<ExprId>>,
    budget_end: usize,
    kept: Vec<FuncId>,
}

#[derive(Default)]
struct InlineScope {
    values: HashMap<VarId, ExprId>,
    /// The copy of each node so far, so that a shared node is copied once.
    done: HashMap<ExprId, ExprId>,
}

impl Inliner {
    pub fn new(spec: &TypedSpec) -> Self {
        Self { spec: spec.clone(), calls: HashMap::default(), budget_end: 0, kept: Vec::new() }
    }

    /// Leaves the calls of these functions as they are.
    #[must_use]
    pub fn keeping_calls_of(self, funcs: &[FuncId]) -> Self {
        Self { kept: funcs.to_vec(), ..self }
    }

    pub fn inline(&mut self, formula: ExprId) -> ExprId {
        self.budget_end = self.spec.exprs.len() + MAX_NODES;
        self.copy(formula, &mut InlineScope::default())
    }

    fn copy(&mut self, id: ExprId, scope: &mut InlineScope) -> ExprId {
        if let Some(&copied) = scope.done.get(&id) {
            return copied;
        }
        let copied = with_stack(|| self.copy_node(id, scope));
        scope.done.insert(id, copied);
        copied
    }

    fn copy_node(&mut self, id: ExprId, scope: &mut InlineScope) -> ExprId {
        let mut node = self.spec[id].clone();
        match &mut node.kind {
            ExprKind::Var(var) => {
                return scope.values.get(var).map_or(id, |&value| self.spelled_as(value, id));
            }
            &mut ExprKind::Let { var, value, body } => {
                let value = self.copy(value, scope);
                scope.values.insert(var, value);
                return self.copy(body, scope);
            }
            ExprKind::Call { func, args }
                if !self.spec[*func].is_recursive
                    && !self.kept.contains(func)
                    && self.spec.exprs.len() < self.budget_end =>
            {
                let args: Vec<_> = args.iter().map(|&arg| self.copy(arg, scope)).collect();
                let func = &self.spec[*func];
                let values =
                    func.params.iter().map(|param| param.decl.var).zip(args.iter().copied()).collect();
                let body = self.copy(func.body, &mut InlineScope { values, done: HashMap::default() });
                if node.sort != Sort::Formula {
                    return self.spelled_as(body, id);
                }
                let call = self.push(Expr { kind: ExprKind::And(vec![body]), ..node });
                self.calls.insert(call, args);
                return call;
            }
            ExprKind::Quantified { decls, .. }
            | ExprKind::Comprehension { decls, .. }
            | ExprKind::Sum { decls, .. } => {
                decls.iter_mut().for_each(|decl| self.rename(decl, scope));
            }
            _ => {}
        }
        let kind = node.kind.map_children(|child| self.copy(child, scope));
        self.push(Expr { kind, ..node })
    }

    /// Two copies of one function must not share their binders.
    fn rename(&mut self, decl: &mut Decl, scope: &mut InlineScope) {
        let var = self.spec[decl.var].clone();
        let (sort, span) = (var.sort, var.span);
        self.spec.vars.push(var);
        let fresh = VarId(self.spec.vars.len() as u32 - 1);
        let mention = self.spec.add_expr(ExprKind::Var(fresh), sort, span);
        scope.values.insert(std::mem::replace(&mut decl.var, fresh), mention);
    }

    /// A copy of `value` with the span of `mention`, so that reports quote the name that the user wrote.
    /// A formula keeps its own span, since an explanation looks into it.
    fn spelled_as(&mut self, value: ExprId, mention: ExprId) -> ExprId {
        let Expr { span, synthetic, sort, .. } = self.spec[mention];
        if sort == Sort::Formula || is_library(&self.spec, span) {
            return value;
        }
        self.push(Expr { span, synthetic, ..self.spec[value].clone() })
    }

    fn push(&mut self, expr: Expr) -> ExprId {
        self.spec.exprs.push(expr);
        ExprId(self.spec.exprs.len() as u32 - 1)
    }
}

pub fn is_library(spec: &TypedSpec, span: Span) -> bool {
    spec.sources.file(span.file).builtin
}
