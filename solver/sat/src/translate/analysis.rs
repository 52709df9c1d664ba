//! Finds what each expression's value can depend on: its free variables, and perhaps the time. Those make its
//! key in the translator's memo.

use std::ops::Index;

use embee_spec::{Constant, ExprId, ExprKind, TemporalOp, TemporalPairOp, TypedSpec, UnaryOp, VarId};
use embee_state::Part;
use smallvec::SmallVec;

/// What an expression does, including the bodies of the functions that it calls.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct ExprTraits {
    /// It may differ from step to step.
    pub varies: bool,
    /// It may differ between laps of the loop.
    pub past: bool,
    /// It reads something at another step.
    pub temporal: bool,
    pub recursive: bool,
    pub quantifies: bool,
}

impl ExprTraits {
    pub fn with(self, other: Self) -> Self {
        Self {
            varies: self.varies || other.varies,
            past: self.past || other.past,
            temporal: self.temporal || other.temporal,
            recursive: self.recursive || other.recursive,
            quantifies: self.quantifies || other.quantifies,
        }
    }
}

#[derive(Clone, Default)]
pub(super) struct ExprSummary {
    /// Ascending.
    pub free: SmallVec<[VarId; 4]>,
    pub traits: ExprTraits,
    /// After this many laps its value repeats from lap to lap.
    pub past_depth: u32,
    /// Whether to memoise it, because it can be translated twice under the same bindings.
    pub remember: bool,
}

pub(super) struct DependencyAnalysis(Vec<ExprSummary>);

impl Index<ExprId> for DependencyAnalysis {
    type Output = ExprSummary;

    fn index(&self, expr: ExprId) -> &ExprSummary {
        &self.0[expr.index()]
    }
}

impl DependencyAnalysis {
    pub fn new(spec: &TypedSpec, varies: impl Fn(Part) -> bool) -> Self {
        let children: Vec<Vec<ExprId>> = spec.exprs.iter().map(|expr| expr.kind.children()).collect();
        let any_sig_varies = spec.sig_ids().any(|sig| varies(Part::Sig(sig)));
        let mut analysis = Self(Vec::with_capacity(spec.exprs.len()));
        for (expr, children) in spec.exprs.iter().zip(&children) {
            let traits = own_traits(spec, &expr.kind, &varies, any_sig_varies);
            analysis.0.push(ExprSummary {
                free: analysis.free(&expr.kind, children),
                traits,
                ..ExprSummary::default()
            });
        }
        // A function's body may come after a call to it.
        while analysis.spread(spec, &children) {}
        analysis.choose_what_to_remember(spec, &children);
        analysis
    }

    fn free(&self, kind: &ExprKind, children: &[ExprId]) -> SmallVec<[VarId; 4]> {
        if let ExprKind::Var(var) = kind {
            return SmallVec::from_slice(&[*var]);
        }
        let bound = bound_by(kind);
        let used = children.iter().flat_map(|&child| &self[child].free);
        let mut free: SmallVec<[VarId; 4]> = used.copied().filter(|var| !bound.contains(var)).collect();
        free.sort_unstable();
        free.dedup();
        free
    }

    fn spread(&mut self, spec: &TypedSpec, children: &[Vec<ExprId>]) -> bool {
        let mut changed = false;
        for expr in spec.expr_ids() {
            let operands = children[expr.index()].iter().map(|&child| &self[child]);
            let mut traits =
                operands.clone().fold(self[expr].traits, |traits, child| traits.with(child.traits));
            let mut depth = operands.map(|child| child.past_depth).max().unwrap_or(0);
            match &spec[expr].kind {
                ExprKind::Let { value, body, .. } => {
                    depth = self[*value].past_depth.saturating_add(self[*body].past_depth)
                }
                ExprKind::Call { func, .. } => {
                    let body = &self[spec[*func].body];
                    traits = traits.with(body.traits);
                    depth = depth.saturating_add(if spec[*func].is_recursive { 0 } else { body.past_depth });
                }
                kind => depth = depth.saturating_add(looks_back(kind).into()),
            }
            let summary = &mut self.0[expr.index()];
            changed |= (summary.traits, summary.past_depth) != (traits, depth);
            (summary.traits, summary.past_depth) = (traits, depth);
        }
        changed
    }

    /// Memoises an expression only if that can help. One that has a single parent, and depends on the same
    /// variables and times as that parent, is translated once for each translation of the parent.
    fn choose_what_to_remember(&mut self, spec: &TypedSpec, children: &[Vec<ExprId>]) {
        let mut has_parent = vec![false; spec.exprs.len()];
        for (parent, children) in spec.expr_ids().zip(children) {
            let kind = &spec[parent].kind;
            let context = self[parent].free.len() + bound_by(kind).len();
            let by_name = matches!(kind, ExprKind::Let { .. } | ExprKind::Call { .. });
            let ExprTraits { varies, past, .. } = self[parent].traits;
            self.0[parent.index()].remember |= kind.is_temporal();
            for &child in children {
                let shared = std::mem::replace(&mut has_parent[child.index()], true);
                let summary = &mut self.0[child.index()];
                let narrower = summary.free.len() != context
                    || (summary.traits.varies, summary.traits.past) != (varies, past);
                let is_var = matches!(spec[child].kind, ExprKind::Var(_));
                summary.remember |= !is_var && (shared || narrower || by_name || kind.is_temporal());
            }
        }
        spec.funcs.iter().for_each(|func| self.0[func.body.index()].remember = true);
    }
}

fn own_traits(
    spec: &TypedSpec,
    kind: &ExprKind,
    varies: impl Fn(Part) -> bool,
    any_sig_varies: bool,
) -> ExprTraits {
    let varies = match kind {
        ExprKind::Sig(sig) => varies(Part::Sig(*sig)),
        ExprKind::Field(field) => varies(Part::Field(*field)),
        ExprKind::Constant(Constant::Univ | Constant::Iden | Constant::String)
        | ExprKind::Unary(UnaryOp::ReflexiveClosure, _) => any_sig_varies,
        _ => looks_back(kind),
    };
    ExprTraits {
        varies,
        past: looks_back(kind),
        temporal: kind.is_temporal(),
        recursive: matches!(kind, ExprKind::Call { func, .. } if spec[*func].is_recursive),
        quantifies: matches!(kind, ExprKind::Quantified { .. }),
    }
}

fn bound_by(kind: &ExprKind) -> SmallVec<[VarId; 4]> {
    match kind {
        ExprKind::Let { var, .. } => SmallVec::from_slice(&[*var]),
        ExprKind::Quantified { decls, .. }
        | ExprKind::Comprehension { decls, .. }
        | ExprKind::Sum { decls, .. } => decls.iter().map(|decl| decl.var).collect(),
        _ => SmallVec::new(),
    }
}

fn looks_back(kind: &ExprKind) -> bool {
    matches!(
        kind,
        ExprKind::Temporal(TemporalOp::Before | TemporalOp::Historically | TemporalOp::Once, _)
            | ExprKind::TemporalPair(TemporalPairOp::Since | TemporalPairOp::Triggered, ..)
    )
}
