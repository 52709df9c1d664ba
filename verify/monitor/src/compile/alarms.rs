//! What must happen at a step for a waiting obligation to change.
//!
//! `a until b` is the same obligation after a step at which `a` holds and `b` does not. Its alarm rings for
//! all the other bindings, and may ring for more, but never for fewer. For
//! `elapsed[t, Root.time] <= 5 until answered[id]`, it rings for the `id` that this event answers, and for the
//! earliest values of `t`, as far as they are overdue.

use embee_spec::{ArithmeticOp, BinaryOp, Builtin, Comparison, ExprId, ExprKind, Kind, Multiplicity};
use embee_spec::{Spec, VarId, with_stack};

use super::shapes::{conjunction, needed_parts};
use super::{Compiler, NodeId, NodeKind, Scan};

pub enum Alarm {
    /// For the bindings under which a formula over the window has this truth.
    Formula(ExprId, bool),
    Threshold(Threshold),
    /// The same, but only while this clock runs.
    Overdue(usize, Threshold),
    Any(Vec<Alarm>),
    All(Vec<Alarm>),
}

/// A comparison that has this truth for the least values of its one variable, or else for the greatest.
#[derive(Clone, Copy)]
pub struct Threshold {
    pub comparison: ExprId,
    pub truth: bool,
    pub var: VarId,
}

pub struct Watch {
    pub alarm: Alarm,
    /// It is `always` of a threshold alone, so two obligations imply all those between them.
    pub extremes_suffice: bool,
}

/// A comparison that the goal needs to have this truth, and that loses it for good as the clock advances.
#[derive(Clone, Copy)]
pub struct Expiry {
    pub comparison: ExprId,
    pub truth: bool,
    pub clock: usize,
}

impl Alarm {
    fn leaves(&self) -> Vec<&Self> {
        match self {
            Self::Any(parts) | Self::All(parts) => parts.iter().flat_map(Self::leaves).collect(),
            _ => vec![self],
        }
    }

    pub fn formulas(&self) -> impl Iterator<Item = ExprId> {
        self.leaves()
            .into_iter()
            .filter_map(|leaf| if let Self::Formula(it, _) = leaf { Some(*it) } else { None })
    }

    /// The variables by whose order it rings.
    pub fn ordered_vars(&self) -> impl Iterator<Item = VarId> {
        self.leaves().into_iter().filter_map(|leaf| match leaf {
            Self::Threshold(threshold) | Self::Overdue(_, threshold) => Some(threshold.var),
            _ => None,
        })
    }
}

impl Compiler {
    /// Gives each scan that can have them its alarm and its deadline. Returns the clocks.
    pub(super) fn add_watches(&mut self) -> Vec<ExprId> {
        let mut clocks = Vec::new();
        for index in 0..self.nodes.len() {
            let NodeKind::Scan(scan @ Scan { forward: true, for_arrivals: false, .. }) =
                self.nodes[index].kind
            else {
                continue;
            };
            let expiry = scan.strong.then(|| self.expiry(scan.goal, &mut clocks)).flatten();
            self.nodes[index].expiry = expiry;
            if !self.nodes[index].free.is_empty() {
                self.nodes[index].watch = self.watch(scan, expiry);
            }
        }
        clocks
    }

    fn watch(&mut self, scan: Scan, expiry: Option<Expiry>) -> Option<Watch> {
        let mut alarms = Vec::new();
        let mut is_exact = true;
        for (operand, decisive) in [(scan.goal, scan.strong), (scan.meanwhile, !scan.strong)] {
            let node = &self.nodes[operand.0 as usize];
            if !matches!(node.kind, NodeKind::Constant) {
                let (formula, truth) = (node.formula, node.truth == decisive);
                is_exact &= self.window.can_read(formula, 0);
                let possible = self.window.may_be(formula, truth, 0)?;
                alarms.push(self.alarm(possible, true)?);
            }
        }
        let extremes_suffice = !scan.strong && is_exact && matches!(alarms[..], [Alarm::Threshold(_)]);
        if let Some(Expiry { comparison, truth, clock }) = expiry {
            alarms.push(Alarm::Overdue(clock, self.threshold(comparison, !truth)?));
        }
        Some(Watch { alarm: Alarm::Any(alarms), extremes_suffice })
    }

    /// `None` if it would have to ring for every binding.
    fn alarm(&self, formula: ExprId, truth: bool) -> Option<Alarm> {
        let spec = &self.window.spec;
        if self.window.shapes().fits(formula, &spec.free_vars(formula), &[]) {
            return Some(Alarm::Formula(formula, truth));
        }
        let Some((parts, whole)) = conjunction(&spec[formula].kind) else {
            return self.threshold(formula, truth).map(Alarm::Threshold);
        };
        let mut alarms =
            parts.iter().map(|&(part, wanted)| with_stack(|| self.alarm(part, wanted == (truth == whole))));
        if parts.len() == 1 {
            return alarms.next()?;
        }
        if truth != whole {
            return alarms.collect::<Option<_>>().map(Alarm::Any);
        }
        // Within a deadline nearly every value passes its threshold, so names are the better filter.
        let mut alarms: Vec<_> = alarms.flatten().collect();
        if alarms.iter().any(|it| matches!(*it, Alarm::Formula(it, _) if !spec.free_vars(it).is_empty())) {
            alarms.retain(|alarm| alarm.ordered_vars().next().is_none());
        }
        alarms.sort_by_key(|alarm| alarm.ordered_vars().count());
        (!alarms.is_empty()).then_some(Alarm::All(alarms))
    }

    fn threshold(&self, comparison: ExprId, truth: bool) -> Option<Threshold> {
        let spec = &self.window.spec;
        let [var] = spec.free_vars(comparison)[..] else { return None };
        let is_var = |expr: ExprId| spec[expr].kind == ExprKind::Var(var);
        slope(spec, comparison, &is_var).map(|_| Threshold { comparison, truth, var })
    }

    fn expiry(&mut self, goal: NodeId, clocks: &mut Vec<ExprId>) -> Option<Expiry> {
        let goal = &self.nodes[goal.0 as usize];
        let spec = &self.window.spec;
        for (formula, truth) in needed_parts(spec, goal.formula, goal.truth) {
            let parts = spec.reachable([formula]);
            let Some(&clock) = parts.iter().find(|&&part| is_clock(spec, part)) else { continue };
            let is_this = |expr: ExprId| is_clock(spec, expr) && spec.reads(expr) == spec.reads(clock);
            let reads_only_clock = spec.reads(formula) == spec.reads(clock) && !spec.is_temporal(formula);
            let is_clock_part = |&&part: &&ExprId| matches!(spec[part].kind, ExprKind::Field(_));
            if reads_only_clock
                && parts.iter().filter(is_clock_part).count() == 1
                && slope(spec, formula, &is_this) == Some(if truth { -1 } else { 1 })
            {
                clocks.push(clock);
                return Some(Expiry { comparison: formula, truth, clock: clocks.len() - 1 });
            }
        }
        None
    }
}

/// Whether it is a `var` field of instants in a `one sig`, such as `Root.time`.
fn is_clock(spec: &Spec, expr: ExprId) -> bool {
    let ExprKind::Binary(BinaryOp::Join, owner, field) = spec[expr].kind else { return false };
    let (&ExprKind::Sig(owner), &ExprKind::Field(field)) = (&spec[owner].kind, &spec[field].kind) else {
        return false;
    };
    spec[owner].multiplicity == Some(Multiplicity::One)
        && spec[field].is_var
        && matches!(&spec[field].columns[..], [column] if column.kinds[..] == [Kind::Instant])
}

/// 1 if the expression never falls as its operand `moving` grows, -1 if it never rises, and 0 if it does not
/// depend on it. False counts as less than true.
pub(super) fn slope(spec: &Spec, expr: ExprId, moving: &dyn Fn(ExprId) -> bool) -> Option<i8> {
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
