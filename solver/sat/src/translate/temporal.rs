//! Temporal operators on a lasso.
//!
//! A past operator can tell the laps of the loop apart, but only as many as such operators nest
//! deep. So the loop is unrolled that many times, and the last lap loops back to itself.

use embee_spec::{ExprId, ExprKind, TemporalOp, TemporalPairOp};
use embee_state::Stop;

use super::{CircuitTerm, ExprTraits, Translator};
use crate::circuit::Lit;

/// After the first lap, only the steps from the loop's start on are ever selected.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct LassoTime {
    step: u32,
    lap: u32,
    last_lap: u32,
}

impl LassoTime {
    pub fn step(self) -> usize {
        self.step as usize
    }

    pub fn laps(self) -> u32 {
        self.last_lap
    }

    /// Drops the parts of the time that an expression with these traits does not depend on, so that the memo
    /// is hit more often.
    pub(super) fn as_seen_by(self, traits: ExprTraits) -> Self {
        match (traits.past, traits.varies) {
            (true, _) => self,
            (false, true) => Self { step: self.step, ..Self::default() },
            (false, false) => Self::default(),
        }
    }

    fn at(self, step: usize, lap: u32) -> Self {
        Self { step: step as u32, lap, ..self }
    }
}

/// `hold until goal` or `hold since goal`, where a missing `hold` is true. If `positive` is false,
/// both operands and the result are negated, which gives the dual operators.
#[derive(Clone, Copy)]
struct UntilChain {
    hold: Option<ExprId>,
    goal: ExprId,
    positive: bool,
}

impl Translator<'_> {
    /// The time at which to translate `root` for this position of the unrolled trace. A position
    /// past the last state needs a loop that is known.
    pub fn time_of(&self, root: ExprId, position: usize) -> LassoTime {
        let time = LassoTime { last_lap: self.analysis[root].past_depth, ..LassoTime::default() };
        let (length, start) = (self.inputs.steps.len(), self.inputs.loops[0].0);
        match position.checked_sub(length) {
            None => time.at(position, 0),
            Some(past) => {
                let lap = (1 + past / (length - start)).min(time.last_lap as usize);
                time.at(start + past % (length - start), lap as u32)
            }
        }
    }

    /// That the formula holds at every position.
    pub fn invariantly(&mut self, formula: ExprId) -> Result<Lit, Stop> {
        let first = self.time_of(formula, 0);
        let mut lits = Vec::new();
        for lap in 0..=first.last_lap {
            for step in 0..self.inputs.steps.len() {
                let starts =
                    self.inputs.loops.iter().filter(|&&(start, _)| start <= step).map(|&(_, lit)| lit);
                let occurs = if lap == 0 { Lit::TRUE } else { self.algebra.circuit.any(starts) };
                let holds = self.formula(formula, first.at(step, lap))?;
                lits.push(self.algebra.circuit.implies(occurs, holds));
            }
        }
        Ok(self.algebra.circuit.all(lits))
    }

    pub(super) fn after(&mut self, expr: ExprId, time: LassoTime) -> Result<CircuitTerm, Stop> {
        if time.step() + 1 < self.inputs.steps.len() {
            return self.evaluate(expr, time.at(time.step() + 1, time.lap));
        }
        let lap = (time.lap + 1).min(time.last_lap);
        let cases: Vec<_> =
            self.inputs.loops.iter().map(|&(start, lit)| (lit, expr, time.at(start, lap))).collect();
        self.select(&cases)
    }

    /// `at_first` is the value at the first position, which has none before it.
    fn before(&mut self, expr: ExprId, at_first: bool, time: LassoTime) -> Result<Lit, Stop> {
        let start = self.inputs.loops.iter().find(|&&(start, _)| start == time.step());
        let wraps = start.filter(|_| time.lap > 0).map_or(Lit::FALSE, |&(_, lit)| lit);
        let earlier = match time.step().checked_sub(1) {
            Some(step) if wraps != Lit::TRUE => self.formula(expr, time.at(step, time.lap))?,
            _ => at_first.into(),
        };
        if wraps == Lit::FALSE {
            return Ok(earlier);
        }
        let lap_before = self.formula(expr, time.at(self.inputs.steps.len() - 1, time.lap - 1))?;
        Ok(self.algebra.circuit.ite(wraps, lap_before, earlier))
    }

    pub(super) fn temporal(&mut self, expr: ExprId, time: LassoTime) -> Result<Lit, Stop> {
        let (hold, goal, positive, future) = match self.spec[expr].kind {
            ExprKind::Temporal(TemporalOp::Before, a) => return self.before(a, false, time),
            ExprKind::Temporal(TemporalOp::Eventually, a) => (None, a, true, true),
            ExprKind::Temporal(TemporalOp::Always, a) => (None, a, false, true),
            ExprKind::Temporal(TemporalOp::Once, a) => (None, a, true, false),
            ExprKind::Temporal(TemporalOp::Historically, a) => (None, a, false, false),
            ExprKind::TemporalPair(TemporalPairOp::Until, a, b) => (Some(a), b, true, true),
            ExprKind::TemporalPair(TemporalPairOp::Releases, a, b) => (Some(a), b, false, true),
            ExprKind::TemporalPair(TemporalPairOp::Since, a, b) => (Some(a), b, true, false),
            ExprKind::TemporalPair(TemporalPairOp::Triggered, a, b) => (Some(a), b, false, false),
            _ => unreachable!("the IR is well sorted"),
        };
        let chain = UntilChain { hold, goal, positive };
        let is_last = time.step() + 1 == self.inputs.steps.len() && time.lap == time.last_lap;
        let traits = self.traits(expr);
        let lit = self.link(chain, time, |this| match (future, is_last) {
            _ if !traits.varies => Ok(Lit::FALSE),
            (false, _) => Ok(this.before(expr, !positive, time)?.signed(positive)),
            (true, true) => this.round_the_loop(chain, time),
            (true, false) => match this.after(expr, time)? {
                CircuitTerm::Formula(lit) => Ok(lit.signed(positive)),
                _ => unreachable!("the IR is well sorted"),
            },
        })?;
        Ok(lit.signed(positive))
    }

    /// The goal now, or else `hold` now and the rest of the chain.
    fn link(
        &mut self,
        chain: UntilChain,
        time: LassoTime,
        rest: impl FnOnce(&mut Self) -> Result<Lit, Stop>,
    ) -> Result<Lit, Stop> {
        let goal = self.formula(chain.goal, time)?.signed(chain.positive);
        if goal == Lit::TRUE {
            return Ok(goal);
        }
        let hold = chain
            .hold
            .map_or(Ok(Lit::TRUE), |hold| self.formula(hold, time).map(|lit| lit.signed(chain.positive)))?;
        let rest = if hold == Lit::FALSE { hold } else { rest(self)? };
        let goes_on = self.algebra.circuit.and(hold, rest);
        Ok(self.algebra.circuit.or(goal, goes_on))
    }

    /// The chain from the loop's start. A goal that one whole lap does not meet is never met.
    fn round_the_loop(&mut self, chain: UntilChain, time: LassoTime) -> Result<Lit, Stop> {
        let loops = self.inputs.loops.clone();
        let mut rest = Lit::FALSE;
        let mut ways = Vec::new();
        for step in (loops[0].0..self.inputs.steps.len()).rev() {
            rest = self.link(chain, time.at(step, time.lap), |_| Ok(rest))?;
            let starts = loops.iter().filter(|&&(start, _)| start == step);
            ways.extend(starts.map(|&(_, lit)| self.algebra.circuit.and(lit, rest)));
        }
        Ok(self.algebra.circuit.any(ways))
    }
}
