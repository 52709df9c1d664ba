//! Temporal operators on a trace that ends in a loop.
//!
//! Steps are counted from the start, laps included, so the past is just the lower steps. A formula
//! in which past operators nest `d` deep has the same value on every lap after the first `d`.

use embee_spec::{ExprId, TemporalOp, TemporalPairOp};

use crate::Reference;
use crate::halt::{Doubt, Halt, Outcome, all, any, not};
use crate::scope::Scope;

impl Reference<'_> {
    fn lap(&self) -> usize {
        self.trace.states.len() - self.trace.loop_start
    }

    pub(crate) fn find_period(&self, roots: &[ExprId]) -> Outcome<()> {
        let depths: Option<Vec<_>> = roots.iter().map(|&root| self.analysis.past_depth(root)).collect();
        let depths =
            depths.ok_or(Halt::GaveUp("past operators nest without a bound here, through recursion"))?;
        self.periodic_from.set(self.trace.loop_start + depths.into_iter().max().unwrap_or(0) * self.lap());
        Ok(())
    }

    /// The earliest step at which every subexpression has the same value as at this one.
    pub(crate) fn earliest_alike(&self, step: usize) -> usize {
        let start = self.periodic_from.get();
        step.checked_sub(start).map_or(step, |beyond| start + beyond % self.lap())
    }

    /// The number of steps that can differ. Each later step repeats one of them.
    pub(crate) fn distinct_steps(&self) -> usize {
        self.periodic_from.get() + self.lap()
    }

    pub(crate) fn at_step(&self, step: usize, scope: &Scope) -> Scope {
        scope.moved_to(self.earliest_alike(step))
    }

    /// The steps from now on, until they only repeat.
    fn future(&self, scope: &Scope) -> impl Iterator<Item = Scope> {
        (scope.step..scope.step.max(self.periodic_from.get()) + self.lap())
            .map(|step| self.at_step(step, scope))
    }

    pub(crate) fn temporal(&self, op: TemporalOp, operand: ExprId, scope: &Scope) -> Outcome<bool> {
        let holds = |scope: Scope| self.formula(operand, &scope);
        match op {
            TemporalOp::Always => all(self.future(scope).map(holds)),
            TemporalOp::Eventually => any(self.future(scope).map(holds)),
            TemporalOp::Historically => all(past(scope).map(holds)),
            TemporalOp::Once => any(past(scope).map(holds)),
            TemporalOp::Before => past(scope).nth(1).map_or(Ok(false), holds),
        }
    }

    pub(crate) fn temporal_pair(
        &self,
        op: TemporalPairOp,
        a: ExprId,
        b: ExprId,
        scope: &Scope,
    ) -> Outcome<bool> {
        match op {
            TemporalPairOp::Until => self.until(self.future(scope), a, b, true),
            TemporalPairOp::Since => self.until(past(scope), a, b, true),
            TemporalPairOp::Releases => not(self.until(self.future(scope), a, b, false)),
            TemporalPairOp::Triggered => not(self.until(past(scope), a, b, false)),
        }
    }

    /// Whether `goal` is `truth` at one of the steps, and `meanwhile` at all those before it.
    fn until(
        &self,
        steps: impl Iterator<Item = Scope>,
        meanwhile: ExprId,
        goal: ExprId,
        truth: bool,
    ) -> Outcome<bool> {
        let mut doubt = Doubt::default();
        let mut on_the_way = Doubt::default();
        for scope in steps {
            if doubt.defer(self.formula(goal, &scope))? == Some(truth) {
                return on_the_way.or(true);
            }
            if on_the_way.defer(self.formula(meanwhile, &scope))? == Some(!truth) {
                break;
            }
        }
        doubt.or(false)
    }
}

fn past(scope: &Scope) -> impl Iterator<Item = Scope> {
    (0..=scope.step).rev().map(|step| scope.moved_to(step))
}
