//! Works out how far in time an expression looks.
//!
//! An expression reaches as far as its operands do, and each temporal operator adds to that. The invariant is that
//! an expression with a [`TemporalReach::delay`] can be evaluated that many steps later, from the window alone.
//! `once n' > n` looks one step ahead, and all that it needs of the past is one table.

use embee_spec::{ExprId, ExprKind, TemporalOp, TemporalPairOp, TypedSpec, VarId, with_stack};
use foldhash::HashMap;

use super::shapes::TestShapes;

#[derive(Clone, Copy)]
pub struct TemporalReach {
    /// How many later steps it reads, if that is bounded.
    pub ahead: Option<usize>,
    /// All that it needs of the past is a few states and the window's tables.
    pub forgets: bool,
    /// It has a table that only the window evaluator can read, and the engines cannot.
    has_data: bool,
    pub past_depth: usize,
}

impl TemporalReach {
    /// How many steps later it can be asked as one query, if it ever can.
    pub fn delay(self) -> Option<usize> {
        self.ahead.filter(|_| self.forgets)
    }
}

pub struct Reaches {
    known: HashMap<ExprId, TemporalReach>,
    /// Of the variables that range over single values.
    pub domains: HashMap<VarId, ExprId>,
}

impl Reaches {
    pub fn new(spec: &TypedSpec) -> Self {
        let decls = spec.exprs.iter().flat_map(|expr| match &expr.kind {
            ExprKind::Quantified { decls, .. }
            | ExprKind::Comprehension { decls, .. }
            | ExprKind::Sum { decls, .. } => &decls[..],
            _ => &[],
        });
        let domains = decls.filter(|decl| !decl.higher_order).map(|decl| (decl.var, decl.domain)).collect();
        Self { known: HashMap::default(), domains }
    }

    pub fn of(&mut self, spec: &TypedSpec, expr: ExprId) -> TemporalReach {
        if let Some(&known) = self.known.get(&expr) {
            return known;
        }
        let mut reach = TemporalReach { ahead: Some(0), forgets: true, has_data: false, past_depth: 0 };
        for child in spec[expr].kind.children() {
            let child = with_stack(|| self.of(spec, child));
            reach.ahead = reach.ahead.zip(child.ahead).map(|(a, b)| a.max(b));
            reach.forgets &= child.forgets;
            reach.has_data |= child.has_data;
            reach.past_depth = reach.past_depth.max(child.past_depth);
        }
        match spec[expr].kind {
            ExprKind::Next(_) => reach.ahead = reach.ahead.map(|ahead| ahead + 1),
            ExprKind::Temporal(TemporalOp::Always | TemporalOp::Eventually, _)
            | ExprKind::TemporalPair(TemporalPairOp::Until | TemporalPairOp::Releases, ..) => {
                reach.ahead = None
            }
            ExprKind::Temporal(TemporalOp::Before, _) => {
                reach.ahead = reach.ahead.map(|ahead| ahead.saturating_sub(1));
                reach.past_depth += 1;
            }
            ExprKind::Temporal(..) | ExprKind::TemporalPair(..) => {
                let shapes = TestShapes { spec, domains: &self.domains, past_reads: &HashMap::default() };
                reach.forgets &= reach.ahead.is_some() && shapes.fits_a_table(expr);
                reach.has_data = !shapes.is_for_engines(expr);
                reach.past_depth += 1;
            }
            ExprKind::Call { func, .. } if spec.is_temporal(spec[func].body) => {
                reach.ahead = None;
                reach.past_depth += temporal_operators(spec, spec[func].body);
            }
            ExprKind::Call { .. } | ExprKind::Let { .. } | ExprKind::TotalOrder { .. } => {
                reach.forgets &= !reach.has_data
            }
            ExprKind::Quantified { ref decls, .. } if decls.iter().any(|decl| decl.higher_order) => {
                reach.forgets &= !reach.has_data
            }
            _ => {}
        }
        self.known.insert(expr, reach);
        reach
    }
}

fn temporal_operators(spec: &TypedSpec, expr: ExprId) -> usize {
    let is_temporal =
        |node: &ExprId| matches!(spec[*node].kind, ExprKind::Temporal(..) | ExprKind::TemporalPair(..));
    spec.reachable([expr]).into_iter().filter(is_temporal).count()
}
