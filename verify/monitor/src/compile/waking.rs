//! Works out what must happen at a step for a waiting obligation to change.
//!
//! `a until b` is the same obligation after a step at which `a` holds and `b` does not. The invariant is that its
//! wake condition holds for all the other bindings. It may hold for more, but never for fewer. For
//! `elapsed[t, Root.time] <= 5 until answered[id]`, it holds for the `id` that this event answers, and for the
//! earliest values of `t`, as far as they are overdue.

use embee_spec::{BinaryOp, ExprId, ExprKind, Kind, Multiplicity, TypedSpec, with_stack};

use super::MonitorCompiler;
use super::program::{Expiry, FormulaKind, NodeId, TemporalScan, Threshold, WakeCondition, WakeWatch};
use super::shapes::{conjunction, needed_parts, slope};

impl MonitorCompiler {
    /// Gives each scan that can have them its wake condition and its deadline. Returns the clocks.
    pub(super) fn add_watches(&mut self) -> Vec<ExprId> {
        let mut clocks = Vec::new();
        for index in 0..self.nodes.len() {
            let FormulaKind::Scan(scan @ TemporalScan { forward: true, for_arrivals: false, .. }) =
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

    fn watch(&mut self, scan: TemporalScan, expiry: Option<Expiry>) -> Option<WakeWatch> {
        let mut conditions = Vec::new();
        let mut is_exact = true;
        for (operand, decisive) in [(scan.goal, scan.strong), (scan.meanwhile, !scan.strong)] {
            let node = &self.nodes[operand.0 as usize];
            if !matches!(node.kind, FormulaKind::Constant) {
                let (formula, truth) = (node.formula, node.truth == decisive);
                is_exact &= self.window.can_read(formula, 0);
                let possible = self.window.may_be(formula, truth, 0)?;
                conditions.push(self.condition(possible, true)?);
            }
        }
        let extremes_suffice =
            !scan.strong && is_exact && matches!(conditions[..], [WakeCondition::Threshold(_)]);
        if let Some(Expiry { comparison, truth, clock }) = expiry {
            conditions.push(WakeCondition::Overdue(clock, self.threshold(comparison, !truth)?));
        }
        Some(WakeWatch { condition: WakeCondition::Any(conditions), extremes_suffice })
    }

    /// `None` if it would have to hold for every binding.
    fn condition(&self, formula: ExprId, truth: bool) -> Option<WakeCondition> {
        let spec = &self.window.spec;
        if self.window.shapes().fits(formula, &spec.free_vars(formula), &[]) {
            return Some(WakeCondition::Formula(formula, truth));
        }
        let Some((parts, whole)) = conjunction(&spec[formula].kind) else {
            return self.threshold(formula, truth).map(WakeCondition::Threshold);
        };
        let mut conditions = parts
            .iter()
            .map(|&(part, wanted)| with_stack(|| self.condition(part, wanted == (truth == whole))));
        if parts.len() == 1 {
            return conditions.next()?;
        }
        if truth != whole {
            return conditions.collect::<Option<_>>().map(WakeCondition::Any);
        }
        // Within a deadline nearly every value passes its threshold, so names are the better filter.
        let mut conditions: Vec<_> = conditions.flatten().collect();
        if conditions
            .iter()
            .any(|it| matches!(*it, WakeCondition::Formula(it, _) if !spec.free_vars(it).is_empty()))
        {
            conditions.retain(|condition| condition.ordered_vars().next().is_none());
        }
        conditions.sort_by_key(|condition| condition.ordered_vars().count());
        (!conditions.is_empty()).then_some(WakeCondition::All(conditions))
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
fn is_clock(spec: &TypedSpec, expr: ExprId) -> bool {
    let ExprKind::Binary(BinaryOp::Join, owner, field) = spec[expr].kind else { return false };
    let (&ExprKind::Sig(owner), &ExprKind::Field(field)) = (&spec[owner].kind, &spec[field].kind) else {
        return false;
    };
    spec[owner].multiplicity == Some(Multiplicity::One)
        && spec[field].is_var
        && matches!(&spec[field].columns[..], [column] if column.kinds[..] == [Kind::Instant])
}
