//! What can be read off an expression without a state.

use std::cell::OnceCell;

use embee_spec::{ExprId, ExprKind, TemporalOp, TemporalPairOp, TypedSpec, VarId, with_stack};

/// Deeper nesting than this comes only from recursion through a past operator.
const MAX_PAST_DEPTH: usize = 200;

pub struct StaticAnalysis<'a> {
    spec: &'a TypedSpec,
    free_variables: Vec<OnceCell<Box<[VarId]>>>,
    timing: OnceCell<Vec<TemporalUse>>,
}

#[derive(Clone, Copy, Default, PartialEq)]
struct TemporalUse {
    reads_other_steps: bool,
    past_depth: usize,
}

impl<'a> StaticAnalysis<'a> {
    pub fn new(spec: &'a TypedSpec) -> Self {
        Self { spec, free_variables: vec![OnceCell::new(); spec.exprs.len()], timing: OnceCell::new() }
    }

    pub fn is_closed(&self, expr: ExprId) -> bool {
        self.free(expr).is_empty()
    }

    pub fn reads_other_steps(&self, expr: ExprId) -> bool {
        self.timing(expr).reads_other_steps
    }

    /// A bound on how deeply past operators nest, through calls and `let`, if there is one.
    pub fn past_depth(&self, expr: ExprId) -> Option<usize> {
        Some(self.timing(expr).past_depth).filter(|&depth| depth < MAX_PAST_DEPTH)
    }

    fn free(&self, expr: ExprId) -> &[VarId] {
        self.free_variables[expr.index()].get_or_init(|| {
            let kind = &self.spec[expr].kind;
            let mut free = Vec::new();
            for child in kind.children() {
                free.extend(with_stack(|| self.free(child)));
            }
            match kind {
                ExprKind::Var(var) => free.push(*var),
                ExprKind::Let { var, .. } => free.retain(|other| other != var),
                ExprKind::Quantified { decls, .. }
                | ExprKind::Comprehension { decls, .. }
                | ExprKind::Sum { decls, .. } => free.retain(|&var| decls.iter().all(|decl| decl.var != var)),
                _ => {}
            }
            free.sort_unstable();
            free.dedup();
            free.into()
        })
    }

    fn timing(&self, expr: ExprId) -> TemporalUse {
        let is_temporal = |kind: &ExprKind| {
            matches!(kind, ExprKind::Next(_) | ExprKind::Temporal(..) | ExprKind::TemporalPair(..))
        };
        let all = self.timing.get_or_init(|| {
            let mut all = vec![TemporalUse::default(); self.spec.exprs.len()];
            // A function's body may come after its calls, so passes repeat until nothing grows.
            let mut grew = self.spec.exprs.iter().any(|expr| is_temporal(&expr.kind));
            while std::mem::take(&mut grew) {
                for (index, expr) in self.spec.exprs.iter().enumerate() {
                    let mut timing = self.inherited(&expr.kind, &all);
                    timing.reads_other_steps |= is_temporal(&expr.kind);
                    timing.past_depth =
                        (timing.past_depth + usize::from(is_past(&expr.kind))).min(MAX_PAST_DEPTH);
                    grew |= std::mem::replace(&mut all[index], timing) != timing;
                }
            }
            all
        });
        all[expr.index()]
    }

    fn inherited(&self, kind: &ExprKind, all: &[TemporalUse]) -> TemporalUse {
        // An argument is read where the body uses it, so the body's past operators nest around the
        // argument's.
        let (named, body) = match kind {
            ExprKind::Let { value, body, .. } => (vec![*value], all[body.index()]),
            ExprKind::Call { func, args } => (args.clone(), all[self.spec[*func].body.index()]),
            _ => (kind.children(), TemporalUse::default()),
        };
        let named = || named.iter().map(|child| all[child.index()]);
        TemporalUse {
            reads_other_steps: body.reads_other_steps || named().any(|child| child.reads_other_steps),
            past_depth: body.past_depth + named().map(|child| child.past_depth).max().unwrap_or(0),
        }
    }
}

fn is_past(kind: &ExprKind) -> bool {
    matches!(
        kind,
        ExprKind::Temporal(TemporalOp::Before | TemporalOp::Historically | TemporalOp::Once, _)
            | ExprKind::TemporalPair(TemporalPairOp::Since | TemporalPairOp::Triggered, ..)
    )
}
