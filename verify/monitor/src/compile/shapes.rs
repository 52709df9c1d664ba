//! Which formulas can be worked out for all values of their variables at once.
//!
//! In `Root.file = f`, only the members of `Root.file` can make a difference: for every other `f` the formula
//! is as for a fresh value, one that the run has never had.
//! `Root.file` is then an anchor of `f`. A test whose variables all have anchors is known
//! for all values after finitely many tries. Any other test, such as `f > 3`, needs a guard beside it that
//! leaves finitely many values to try, as in `Root.file = f and f > 3`.
//!
//! The invariant is that whatever [`TestShapes::fits`] accepts can be worked out without listing an infinite set.

use embee_spec::{
    ArithmeticOp, Builtin, Comparison, Sort, TemporalOp, TemporalPairOp, TypedSpec, UnaryOp, VarId,
    with_stack,
};
use embee_spec::{BinaryOp, Constant, Decl, ExprId, ExprKind, FuncId, Kind, Quantifier, SigId, SigKind};
use foldhash::HashMap;

/// A formula with the truth that it is wanted to have.
pub type Claim = (ExprId, bool);

/// What a call stands for that the window has put in the place of a past operator.
#[derive(Clone, Copy)]
pub enum PastRead {
    /// `before`, which is the body of the predicate.
    Before,
    /// The entry of a table at the step of this age, or its complement.
    Entry { table: usize, age: usize, truth: bool },
}

/// A relation outside of which all values of a variable fare alike.
#[derive(Clone, Copy)]
pub struct Anchor {
    pub relation: ExprId,
    /// `None` for all of them.
    pub column: Option<usize>,
}

/// How a test uses a variable.
#[derive(Clone)]
pub enum VarUse {
    Anchored(Vec<Anchor>),
    /// It is an object, so the atoms in use are its anchor.
    Object,
    Opaque,
}

pub struct TestShapes<'a> {
    pub spec: &'a TypedSpec,
    /// Of the variables that range over single values.
    pub domains: &'a HashMap<VarId, ExprId>,
    pub past_reads: &'a HashMap<FuncId, PastRead>,
}

/// The operands of a connective, and `truth`: it is `truth` exactly if each operand is as listed.
pub fn conjunction(kind: &ExprKind) -> Option<(Vec<Claim>, bool)> {
    let each = |parts: &[ExprId], truth| Some((parts.iter().map(|&part| (part, truth)).collect(), truth));
    match *kind {
        ExprKind::Not(a) => Some((vec![(a, false)], true)),
        ExprKind::And(ref parts) => each(parts, true),
        ExprKind::Or(ref parts) => each(parts, false),
        ExprKind::Implies(a, b) => Some((vec![(a, true), (b, false)], false)),
        _ => None,
    }
}

/// The smallest parts that together are what it takes for a formula to have this truth, each with its own.
pub fn needed_parts(spec: &TypedSpec, formula: ExprId, truth: bool) -> Vec<Claim> {
    match conjunction(&spec[formula].kind) {
        Some((parts, whole)) if truth == whole || parts.len() == 1 => {
            let within = |(part, wanted)| with_stack(|| needed_parts(spec, part, wanted == (truth == whole)));
            parts.into_iter().flat_map(within).collect()
        }
        _ => vec![(formula, truth)],
    }
}

/// A claim as a disjunction of conjunctions, as far as it is written so.
pub fn alternatives(spec: &TypedSpec, (formula, truth): Claim) -> Vec<Vec<Claim>> {
    let parts = needed_parts(spec, formula, truth);
    // A needed part that is a connective is a disjunction.
    match parts[..] {
        [(only, _)] => conjunction(&spec[only].kind).map_or(vec![parts], |(choices, _)| {
            let within = |(choice, truth): Claim| with_stack(|| alternatives(spec, (choice, !truth)));
            choices.into_iter().flat_map(within).collect()
        }),
        _ => vec![parts],
    }
}

/// Whether two expressions are written alike, with the same variables.
pub fn is_same(spec: &TypedSpec, a: ExprId, b: ExprId) -> bool {
    let operator = |expr: ExprId| (spec[expr].sort, spec[expr].kind.clone().map_children(|_| ExprId(0)));
    let operands = || spec[a].kind.children().into_iter().zip(spec[b].kind.children());
    a == b || operator(a) == operator(b) && operands().all(|(a, b)| with_stack(|| is_same(spec, a, b)))
}

/// Whether it is an operator that looks back without bound.
pub fn is_past(kind: &ExprKind) -> bool {
    matches!(
        kind,
        ExprKind::Temporal(TemporalOp::Once | TemporalOp::Historically, _)
            | ExprKind::TemporalPair(TemporalPairOp::Since | TemporalPairOp::Triggered, ..)
    )
}

/// Whether it is one of the sets that are too large to go through.
pub fn is_endless(kind: &ExprKind) -> bool {
    matches!(
        kind,
        ExprKind::Constant(Constant::Int | Constant::String | Constant::Decimal | Constant::Instant)
    )
}

impl TestShapes<'_> {
    /// Whether a past operator can be kept as a table.
    pub fn fits_a_table(&self, formula: ExprId) -> bool {
        let open = self.spec.free_vars(formula);
        let (operands, truth) = (self.spec[formula].kind.children(), !is_dual(&self.spec[formula].kind));
        let Some((&goal, meanwhile)) = operands.split_last() else { return false };
        // What must hold meanwhile is asked only of the bindings in the table.
        open.iter().all(|var| self.domains.contains_key(var))
            && self.fits(goal, &open, &[])
            && meanwhile.iter().all(|&operand| self.fits(operand, &open, &self.limits(goal, truth, &open)))
    }

    /// Whether a table can be shown to the engines, as a set of atoms.
    pub fn is_for_engines(&self, formula: ExprId) -> bool {
        let vars = self.spec.free_vars(formula);
        vars.len() <= 1 && vars.iter().all(|&var| self.is_object(var))
    }

    fn open_in(&self, expr: ExprId, open: &[VarId]) -> Vec<VarId> {
        self.spec.free_vars(expr).into_iter().filter(|var| open.contains(var)).collect()
    }

    /// Whether it can be worked out for all values of the `open` variables, of which some are `limited` to
    /// finitely many.
    pub fn fits(&self, formula: ExprId, open: &[VarId], limited: &[VarId]) -> bool {
        let (kind, own) = (&self.spec[formula].kind, self.open_in(formula, open));
        let fits = |part: ExprId, limited: &[VarId]| with_stack(|| self.fits(part, open, limited));
        if own.iter().all(|var| limited.contains(var)) {
            return true;
        }
        if let Some((mut parts, _)) = conjunction(kind) {
            let mut limited = limited.to_vec();
            while let Some(ready) = parts.iter().position(|&(part, _)| fits(part, &limited)) {
                let (part, truth) = parts.remove(ready);
                limited.extend(self.limits(part, truth, open));
            }
            return parts.is_empty();
        }
        match *kind {
            ExprKind::Next(_) | ExprKind::Temporal(TemporalOp::Before, _) => {
                fits(kind.children()[0], limited)
            }
            ExprKind::Iff(..) | ExprKind::If { .. } => {
                kind.children().iter().all(|&part| fits(part, limited))
            }
            ExprKind::Temporal(..) | ExprKind::TemporalPair(..) => true,
            ExprKind::Call { func, .. } if self.past_reads.contains_key(&func) => {
                matches!(self.past_reads[&func], PastRead::Entry { .. })
                    || fits(self.spec[func].body, limited)
            }
            ExprKind::Quantified {
                quantifier: Quantifier::All | Quantifier::Some | Quantifier::No,
                ref decls,
                body,
            } if self.quantifier_fits(decls, body, open, limited) => true,
            _ => self.can_split(formula, own),
        }
    }

    fn quantifier_fits(&self, decls: &[Decl], body: ExprId, open: &[VarId], limited: &[VarId]) -> bool {
        let (mut open, mut limited) = (open.to_vec(), limited.to_vec());
        for decl in decls {
            let own = self.open_in(decl.domain, &open);
            if decl.higher_order {
                return false;
            } else if is_endless(&self.spec[decl.domain].kind) {
                open.push(decl.var);
            } else if !self.is_finite(decl.domain) {
                return false;
            } else if !own.is_empty() {
                let is_anchored = |&var: &VarId| matches!(self.use_of(decl.domain, var), VarUse::Anchored(_));
                if !own.iter().all(is_anchored) || !self.can_split(decl.domain, own) {
                    return false;
                }
                open.push(decl.var);
                limited.push(decl.var);
            }
        }
        with_stack(|| self.fits(body, &open, &limited))
    }

    /// Whether the variables can be taken in some order in which each one's anchors are known.
    fn can_split(&self, test: ExprId, mut open: Vec<VarId>) -> bool {
        let is_ready = |var: VarId, open: &[VarId]| match self.use_of(test, var) {
            VarUse::Anchored(anchors) => anchors.iter().all(|it| self.open_in(it.relation, open).is_empty()),
            VarUse::Object => open.len() == 1,
            VarUse::Opaque => false,
        };
        while let Some(ready) = open.iter().position(|&var| is_ready(var, &open)) {
            open.remove(ready);
        }
        open.is_empty()
    }

    /// The open variables that have finitely many values where the formula is `truth`.
    pub fn limits(&self, formula: ExprId, truth: bool, open: &[VarId]) -> Vec<VarId> {
        let limits = |part: ExprId, truth: bool| with_stack(|| self.limits(part, truth, open));
        let kind = &self.spec[formula].kind;
        if let Some((parts, whole)) = conjunction(kind) {
            let each = parts.into_iter().map(|(part, wanted)| limits(part, wanted == (truth == whole)));
            let common = |a: Vec<VarId>, b: Vec<VarId>| a.into_iter().filter(|var| b.contains(var)).collect();
            return if truth == whole {
                each.flatten().collect()
            } else {
                each.reduce(common).unwrap_or_default()
            };
        }
        let within = |tuple: ExprId, relation: ExprId| {
            let is_known = self.is_finite(relation) && self.open_in(relation, open).is_empty();
            if is_known { self.columns(tuple) } else { Vec::new() }
        };
        match (kind, truth) {
            (&ExprKind::In(a, b), true) => within(a, b),
            (&ExprKind::Equal(a, b), true) => [within(a, b), within(b, a)].concat(),
            (&ExprKind::Next(a), _)
            | (&ExprKind::Temporal(TemporalOp::Once | TemporalOp::Historically, a), _)
            | (&ExprKind::Temporal(TemporalOp::Before, a), true)
            | (&ExprKind::TemporalPair(TemporalPairOp::Since, _, a), true)
            | (&ExprKind::TemporalPair(TemporalPairOp::Triggered, _, a), false) => limits(a, truth),
            (&ExprKind::Quantified { quantifier, ref decls, body }, _) => {
                let open: Vec<_> = open.iter().copied().chain(decls.iter().map(|decl| decl.var)).collect();
                match (quantifier, truth) {
                    (Quantifier::Some, true) | (Quantifier::No, false) => self.limits(body, true, &open),
                    (Quantifier::All, false) => self.limits(body, false, &open),
                    _ => Vec::new(),
                }
            }
            _ => Vec::new(),
        }
    }

    /// The variables of `x -> y -> z`, if it is made of nothing else.
    fn columns(&self, tuple: ExprId) -> Vec<VarId> {
        match self.spec[tuple].kind {
            ExprKind::Var(var) => vec![var],
            ExprKind::Binary(BinaryOp::Product, a, b) => {
                let sides = [self.columns(a), self.columns(b)];
                if sides.iter().any(Vec::is_empty) { Vec::new() } else { sides.concat() }
            }
            _ => Vec::new(),
        }
    }

    fn is_finite(&self, expr: ExprId) -> bool {
        let is_finite = |part| with_stack(|| self.is_finite(part));
        match self.spec[expr].kind {
            ExprKind::Constant(constant) => constant == Constant::None,
            ExprKind::Unary(UnaryOp::ReflexiveClosure, _) | ExprKind::Call { .. } | ExprKind::Let { .. } => {
                false
            }
            ExprKind::Binary(BinaryOp::Join, a, b) => match self.spec[b].kind {
                ExprKind::Unary(UnaryOp::ReflexiveClosure, step) => is_finite(a) && is_finite(step),
                _ => is_finite(a) && is_finite(b),
            },
            ref kind => {
                let mut parts = kind.children().into_iter();
                parts.all(|part| self.spec[part].sort == Sort::Formula || is_finite(part))
            }
        }
    }

    pub fn use_of(&self, test: ExprId, var: VarId) -> VarUse {
        let mut anchors = Vec::new();
        let is_free = |anchor: &Anchor| {
            let outside = self.spec.free_vars(test);
            self.spec.free_vars(anchor.relation).iter().all(|other| *other != var && outside.contains(other))
        };
        let looks_it_up = |node: ExprId| {
            let is_table = match self.spec[node].kind {
                ExprKind::Call { func, .. } => {
                    matches!(self.past_reads.get(&func), Some(PastRead::Entry { .. }))
                }
                ExprKind::Temporal(op, _) => op != TemporalOp::Before,
                ref kind => matches!(kind, ExprKind::TemporalPair(..)),
            };
            is_table && self.spec.free_vars(node).contains(&var)
        };
        if self.spec.reachable([test]).into_iter().any(looks_it_up) {
            VarUse::Opaque
        } else if self.shows(test, var, &mut anchors) == Some(false) && anchors.iter().all(is_free) {
            VarUse::Anchored(anchors)
        } else if self.is_object(var) {
            VarUse::Object
        } else {
            VarUse::Opaque
        }
    }

    /// Whether a value of the variable that is in none of the anchors shows in the value of the expression.
    /// `None` if such a value can make any other difference.
    fn shows(&self, expr: ExprId, var: VarId, anchors: &mut Vec<Anchor>) -> Option<bool> {
        let kind = &self.spec[expr].kind;
        let parts = match *kind {
            ExprKind::Var(other) => return Some(other == var),
            ExprKind::Call { func, .. } if self.past_reads.contains_key(&func) => {
                let is_before = matches!(self.past_reads[&func], PastRead::Before);
                if is_before { vec![self.spec[func].body] } else { Vec::new() }
            }
            _ => kind.children(),
        };
        let shown = parts.iter().map(|&part| with_stack(|| self.shows(part, var, anchors)));
        let shown = shown.collect::<Option<Vec<_>>>()?;
        let Some(side) = shown.iter().position(|&shows| shows) else { return Some(false) };
        let mut meets = |column: Option<usize>| {
            let relation = parts[1 - side];
            anchors.push(Anchor { relation, column });
            (!shown[1 - side] && self.is_finite(relation)).then_some(())
        };
        let arity =
            |part: usize| if let Sort::Relation(arity) = self.spec[parts[part]].sort { arity } else { 1 };
        match *kind {
            ExprKind::Next(_) | ExprKind::Binary(BinaryOp::Union | BinaryOp::Product, ..) => Some(true),
            ExprKind::Binary(BinaryOp::Join, ..) if arity(side) == 1 => {
                meets(Some(if side == 0 { 0 } else { arity(0) - 1 })).map(|()| false)
            }
            ExprKind::Binary(BinaryOp::Difference, ..) => meets(None).map(|()| side == 0),
            ExprKind::In(..) | ExprKind::Equal(..) | ExprKind::Binary(BinaryOp::Intersection, ..) => {
                meets(None).map(|()| false)
            }
            _ => None,
        }
    }

    fn is_object(&self, var: VarId) -> bool {
        self.domains.get(&var).is_some_and(|&domain| self.holds_objects(domain, 0))
    }

    /// Whether the declarations keep integers and strings out of this column.
    fn holds_objects(&self, relation: ExprId, column: usize) -> bool {
        let spec = self.spec;
        let holds = |relation, column| with_stack(|| self.holds_objects(relation, column));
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
            ExprKind::Var(var) => self.is_object(var),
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

fn is_of_objects(spec: &TypedSpec, sig: SigId) -> bool {
    let SigKind::Subset { parents, .. } = &spec[sig].kind else { return true };
    parents.iter().all(|&parent| matches!(parent, Kind::Sig(parent) if is_of_objects(spec, parent)))
}

/// It is the negation of `once` or `since` of its negated operands.
pub fn is_dual(kind: &ExprKind) -> bool {
    matches!(
        kind,
        ExprKind::Temporal(TemporalOp::Historically, _)
            | ExprKind::TemporalPair(TemporalPairOp::Triggered, ..)
    )
}

/// 1 if the expression never falls as its operand `moving` grows, -1 if it never rises, and 0 if it does not
/// depend on it. False counts as less than true.
pub fn slope(spec: &TypedSpec, expr: ExprId, moving: &dyn Fn(ExprId) -> bool) -> Option<i8> {
    if moving(expr) {
        return Some(1);
    }
    if !spec.reachable([expr]).into_iter().any(moving) {
        return Some(0);
    }
    let of_comparison = |comparison| match comparison {
        Comparison::Less | Comparison::LessOrEqual => Some([-1, 1]),
        Comparison::Greater | Comparison::GreaterOrEqual => Some([1, -1]),
        Comparison::Equal => None,
    };
    let signs = match spec[expr].kind {
        ExprKind::Singleton(_)
        | ExprKind::SumOfSet(_)
        | ExprKind::Arithmetic(ArithmeticOp::Add, ..)
        | ExprKind::Builtin(Builtin::Sum | Builtin::Whole | Builtin::Plus | Builtin::Shift, _) => [1, 1],
        ExprKind::Arithmetic(ArithmeticOp::Subtract, ..) | ExprKind::Builtin(Builtin::Minus, _) => [1, -1],
        ExprKind::Builtin(Builtin::Elapsed, _) => [-1, 1],
        ExprKind::Compare(comparison, ..) => of_comparison(comparison)?,
        ExprKind::Builtin(builtin, _) => of_comparison(builtin.comparison()?)?,
        _ => return None,
    };
    let mut parts = spec[expr].kind.children().into_iter().zip(signs);
    parts.try_fold(0, |whole, (part, sign)| {
        let part = sign * with_stack(|| slope(spec, part, moving))?;
        (whole * part >= 0).then_some((whole + part).signum())
    })
}
