//! Temporal operators on a trace that ends in a loop.
//!
//! Steps are counted from the start, laps included, so the past is just the lower steps. A formula
//! in which past operators nest `d` deep has the same value on every lap after the first `d`.

use embee_spec::{ExprId, TemporalOp, TemporalPairOp};

use crate::Reference;
use crate::halt::{Doubt, Evaluated, Halt, all, any, not};
use crate::scope::EvalScope;

impl Reference<'_> {
    fn lap(&self) -> usize {
        self.trace.states.len() - self.trace.loop_start
    }

    pub(crate) fn find_period(&self, roots: &[ExprId]) -> Evaluated<()> {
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

    pub(crate) fn at_step(&self, step: usize, scope: &EvalScope) -> EvalScope {
        scope.moved_to(self.earliest_alike(step))
    }

    /// The steps from now on, until they only repeat.
    fn future(&self, scope: &EvalScope) -> impl Iterator<Item = EvalScope> {
        (scope.step..scope.step.max(self.periodic_from.get()) + self.lap())
            .map(|step| self.at_step(step, scope))
    }

    pub(crate) fn temporal(&self, op: TemporalOp, operand: ExprId, scope: &EvalScope) -> Evaluated<bool> {
        let holds = |scope: EvalScope| self.formula(operand, &scope);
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
        scope: &EvalScope,
    ) -> Evaluated<bool> {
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
        steps: impl Iterator<Item = EvalScope>,
        meanwhile: ExprId,
        goal: ExprId,
        truth: bool,
    ) -> Evaluated<bool> {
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

fn past(scope: &EvalScope) -> impl Iterator<Item = EvalScope> {
    (0..=scope.step).rev().map(|step| scope.moved_to(step))
}
