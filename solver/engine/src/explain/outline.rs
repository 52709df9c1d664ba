//! Prepares a formula for explanation. Its calls are inlined, and the expressions that an explanation may
//! evaluate are added to a copy of the specification, because a planner's specification cannot grow later.

use std::sync::Arc;

use embee_spec::{BinaryOp, ExprId, ExprKind, FuncId, Sort, TypedSpec};
use foldhash::HashMap;

use crate::engines::Engines;
use crate::inline::Inliner;

pub struct Outline {
    pub engines: Engines,
    pub formula: ExprId,
    pub calls: HashMap<ExprId, Vec<ExprId>>,
    /// `a - b` for the sides of each comparison, which is small even where a side is infinite.
    pub differences: HashMap<(ExprId, ExprId), ExprId>,
    pub truth: ExprId,
}

impl Outline {
    /// Calls of the `opaque` functions stay calls, so an explanation stops at them.
    pub fn new(engines: &Engines, formula: ExprId, opaque: &[FuncId]) -> Self {
        let mut inliner = Inliner::new(&engines.spec).keeping_calls_of(opaque);
        let first_new = inliner.spec.exprs.len();
        let formula = inliner.inline(formula);
        let Inliner { mut spec, calls, .. } = inliner;
        let mut differences = HashMap::default();
        for id in spec.expr_ids().skip(first_new) {
            let sides = match spec[id].kind {
                ExprKind::In(a, b) => vec![(a, b)],
                ExprKind::Equal(a, b) => vec![(a, b), (b, a)],
                _ => continue,
            };
            for (a, b) in sides {
                let kind = ExprKind::Binary(BinaryOp::Difference, a, b);
                differences.insert((a, b), spec.add_expr(kind, spec[a].sort, spec[id].span));
            }
        }
        let truth = spec.add_expr(ExprKind::Bool(true), Sort::Formula, spec[formula].span);
        Self { engines: engines.for_spec(Arc::new(spec)), formula, calls, differences, truth }
    }

    pub fn spec(&self) -> &TypedSpec {
        &self.engines.spec
    }
}
