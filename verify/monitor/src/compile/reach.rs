//! How far in time an expression looks.

use embee_spec::{BinaryOp, Constant, ExprId, ExprKind, Kind, SigId, SigKind, Sort, Spec, with_stack};
use embee_spec::{TemporalOp, TemporalPairOp, UnaryOp, VarId};
use foldhash::HashMap;

#[derive(Clone, Copy)]
pub struct Reach {
    /// How many later steps it reads, if that is bounded.
    pub ahead: Option<usize>,
    /// All that it needs of the past is a few states and the window's tables.
    pub forgets: bool,
    pub past_depth: usize,
}

impl Reach {
    /// How many steps later it can be asked as one query, if it ever can.
    pub fn delay(self) -> Option<usize> {
        self.ahead.filter(|_| self.forgets)
    }
}

pub struct Reaches {
    known: HashMap<ExprId, Reach>,
    /// Of the variables that range over single values.
    domains: HashMap<VarId, ExprId>,
}

impl Reaches {
    pub fn new(spec: &Spec) -> Self {
        let decls = spec.exprs.iter().flat_map(|expr| match &expr.kind {
            ExprKind::Quantified { decls, .. }
            | ExprKind::Comprehension { decls, .. }
            | ExprKind::Sum { decls, .. } => &decls[..],
            _ => &[],
        });
        let domains = decls.filter(|decl| !decl.higher_order).map(|decl| (decl.var, decl.domain)).collect();
        Self { known: HashMap::default(), domains }
    }

    pub fn of(&mut self, spec: &Spec, expr: ExprId) -> Reach {
        if let Some(&known) = self.known.get(&expr) {
            return known;
        }
        let mut reach = Reach { ahead: Some(0), forgets: true, past_depth: 0 };
        for child in spec[expr].kind.children() {
            let child = with_stack(|| self.of(spec, child));
            reach.ahead = reach.ahead.zip(child.ahead).map(|(a, b)| a.max(b));
            reach.forgets &= child.forgets;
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
                reach.forgets &= self.fits_a_table(spec, expr);
                reach.past_depth += 1;
            }
            ExprKind::Call { func, .. } if spec.is_temporal(spec[func].body) => {
                reach.ahead = None;
                reach.past_depth += temporal_operators(spec, spec[func].body);
            }
            _ => {}
        }
        self.known.insert(expr, reach);
        reach
    }

    /// A table has one bit for each object. That serves for objects yet to come, which have all had
    /// the same past, but not for numbers or strings.
    fn fits_a_table(&self, spec: &Spec, formula: ExprId) -> bool {
        match spec.free_vars(formula)[..] {
            [] => true,
            [var] => self.is_object(spec, var),
            _ => false,
        }
    }

    fn is_object(&self, spec: &Spec, var: VarId) -> bool {
        self.domains.get(&var).is_some_and(|&domain| self.holds_objects(spec, domain, 0))
    }

    /// Whether the declarations keep integers and strings out of this column.
    fn holds_objects(&self, spec: &Spec, relation: ExprId, column: usize) -> bool {
        let holds = |relation, column| with_stack(|| self.holds_objects(spec, relation, column));
        let arity =
            |relation: ExprId| if let Sort::Relation(arity) = spec[relation].sort { arity } else { 1 };
        match spec[relation].kind {
            ExprKind::Sig(sig) => is_of_objects(spec, sig),
            ExprKind::Field(field) => match column.checked_sub(1) {
                None => is_of_objects(spec, spec[field].owner),
                Some(later) => {
                    spec[field].columns[later].kinds.iter().all(|kind| matches!(kind, Kind::Sig(_)))
                }
            },
            ExprKind::Var(var) => self.is_object(spec, var),
            ExprKind::Constant(constant) => constant == Constant::None,
            ExprKind::Next(a) | ExprKind::Unary(UnaryOp::Closure, a) => holds(a, column),
            ExprKind::Unary(UnaryOp::Transpose, a) => holds(a, 1 - column),
            ExprKind::Comprehension { ref decls, .. } => holds(decls[column].domain, 0),
            ExprKind::If { then: a, otherwise: b, .. }
            | ExprKind::Binary(BinaryOp::Union | BinaryOp::Override, a, b) => {
                holds(a, column) && holds(b, column)
            }
            ExprKind::Binary(BinaryOp::Intersection, a, b) => holds(a, column) || holds(b, column),
            ExprKind::Binary(BinaryOp::Difference | BinaryOp::RangeRestriction, a, _)
            | ExprKind::Binary(BinaryOp::DomainRestriction, _, a) => holds(a, column),
            ExprKind::Binary(BinaryOp::Product, a, b) => {
                column.checked_sub(arity(a)).map_or_else(|| holds(a, column), |later| holds(b, later))
            }
            ExprKind::Binary(BinaryOp::Join, a, b) => match (column.checked_sub(arity(a) - 1), &spec[b].kind)
            {
                (None, _) => holds(a, column),
                (Some(_), &ExprKind::Unary(UnaryOp::ReflexiveClosure, step)) => {
                    holds(a, column) && holds(step, 1)
                }
                (Some(later), _) => holds(b, later + 1),
            },
            _ => false,
        }
    }
}

fn is_of_objects(spec: &Spec, sig: SigId) -> bool {
    let SigKind::Subset { parents, .. } = &spec[sig].kind else { return true };
    parents.iter().all(|&parent| matches!(parent, Kind::Sig(parent) if is_of_objects(spec, parent)))
}

fn temporal_operators(spec: &Spec, expr: ExprId) -> usize {
    let is_temporal =
        |node: &ExprId| matches!(spec[*node].kind, ExprKind::Temporal(..) | ExprKind::TemporalPair(..));
    spec.reachable([expr]).into_iter().filter(is_temporal).count()
}
