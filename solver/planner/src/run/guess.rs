//! Runs the loops over a range of integers, and the guesses for a variable that nothing lists.
//!
//! The invariant is that a guess which cannot stand for all the integers ends as unknown, unless a witness
//! stops the search first.
//!
//! Before: `some i: Int | all n: Node | i < n.key`, where the keys are 10 and 50.
//! After: only the integers within 2 of 0, 10 and 50 are tried, since any other behaves as one of those.

use embee_spec::Diagnostic;
use embee_state::{Integers, StateValue, Stop};
use num_bigint::BigInt;

use super::loops::{BranchRun, KeepGoing};
use super::worker::{EvalResult, timed_out};
use super::{EvalFault, Worker};
use crate::form::Origin;
use crate::plan::{Guess, PlanTerm};

/// With no witness after this many integers of one range, it is given up. A time limit may come first.
const MAX_RANGE: u64 = 1 << 32;

impl Worker<'_> {
    pub(super) fn range(
        &mut self,
        run: &mut BranchRun,
        at: usize,
        lows: &[PlanTerm],
        highs: &[PlanTerm],
    ) -> KeepGoing {
        let numbers = self.numbers;
        let low = self.terms(lows, run.registers)?.into_iter().max_by(|&a, &b| numbers.compare(a, b));
        let high = self.terms(highs, run.registers)?.into_iter().min_by(|&a, &b| numbers.compare(a, b));
        low.zip(high)
            .map_or(Ok(true), |(low, high)| self.count_up(run, at, numbers.universe.floor(low), high))
    }

    fn count_up(
        &mut self,
        run: &mut BranchRun,
        at: usize,
        mut value: StateValue,
        high: StateValue,
    ) -> KeepGoing {
        for _ in 0..if value.as_small().is_some() { MAX_RANGE } else { 1 << 20 } {
            if self.numbers.compare(value, high).is_gt() {
                return Ok(true);
            }
            if !self.row_of(run, at, value)? {
                return Ok(false);
            }
            value = self.numbers.add(value, StateValue::index(1));
        }
        Err(self.undecided("this ranges over too many integers to try them all", Origin::Planner))
    }

    pub(super) fn guess(&mut self, run: &mut BranchRun, at: usize, guess: &Guess) -> KeepGoing {
        if !guess.only_integers {
            let atoms = (0..self.numbers.universe.atom_count()).map(StateValue::atom);
            let numbers = self.numbers;
            let is_outside_int = |value: &StateValue| !numbers.contains(*value);
            for value in atoms.chain(self.stored.non_atoms().iter().copied().filter(is_outside_int)) {
                if !self.row_of(run, at, value)? {
                    return Ok(false);
                }
            }
        }
        match self.numbers.integers {
            Integers::Wrapping { bit_width: 0, .. } => Ok(true),
            Integers::Wrapping { bit_width, .. } => {
                let half = BigInt::from(1) << (bit_width - 1);
                let [low, high] = [-&half, half - 1].map(|end| self.numbers.universe.integer(&end));
                self.count_up(run, at, low, high)
            }
            Integers::Exact => self.guess_integers(run, at, guess),
        }
    }

    fn guess_integers(&mut self, run: &mut BranchRun, at: usize, guess: &Guess) -> KeepGoing {
        let candidates = self.candidates(run, guess)?;
        let follows = |a: Option<&StateValue>, b: Option<&StateValue>, numbers: crate::integers::Numbers| {
            a.zip(b).is_some_and(|(&a, &b)| numbers.add(a, StateValue::index(1)) == b)
        };
        let mut infinite = None;
        for (position, value) in candidates.iter().enumerate() {
            let is_inner =
                follows(position.checked_sub(1).map(|before| &candidates[before]), Some(value), self.numbers)
                    && follows(Some(value), candidates.get(position + 1), self.numbers);
            let goes_on = if guess.is_listed && !is_inner {
                let unknown = *infinite.get_or_insert_with(|| self.unbounded(guess));
                run.registers[run.register(at)] = *value;
                self.unknown_row(run, at, 0, unknown)?
            } else {
                self.row_of(run, at, *value)?
            };
            if !goes_on {
                return Ok(false);
            }
        }
        if guess.is_complete { Ok(true) } else { Err(self.unbounded(guess)) }
    }

    /// The integers that the variable meets, and their neighbours, in ascending order.
    fn candidates(&mut self, run: &BranchRun, guess: &Guess) -> EvalResult<Vec<StateValue>> {
        let numbers = self.numbers;
        let mut points = self.terms(&guess.near, run.registers)?.into_vec();
        points.push(StateValue::index(0));
        points.extend(self.stored.non_atoms());
        points.retain(|point| point.is_number());
        points.iter_mut().for_each(|point| *point = numbers.universe.floor(*point));
        let offsets = || (-i64::from(guess.radius)..=i64::from(guess.radius)).filter_map(StateValue::small);
        self.tick(points.len() * guess.radius as usize)?;
        let mut candidates: Vec<_> = points
            .iter()
            .flat_map(|&point| offsets().map(move |offset| numbers.add(point, offset)))
            .collect();
        self.shared.deadline.sort_by(&mut candidates, &|&a, &b| numbers.compare(a, b)).map_err(timed_out)?;
        candidates.dedup();
        Ok(candidates)
    }

    fn unbounded(&mut self, guess: &Guess) -> EvalFault {
        let diagnostic: Diagnostic = match guess.var.origin {
            Origin::Declared(var) => {
                let name = &self.shared.spec[var].name;
                if let Some(kind) = guess.kind {
                    let message = format!(
                        "`{name}` ranges over all of `{}`, which is infinite",
                        self.shared.spec.kind_name(kind)
                    );
                    self.diagnostic(message, guess.var.origin, "").help("let it range over a field's values")
                } else {
                    self.diagnostic(
                        format!("`{name}` ranges over infinitely many integers"),
                        guess.var.origin,
                        "nothing bounds it",
                    )
                    .help("bound it on both sides, or let it range over a field's values")
                }
            }
            origin if guess.kind.is_some() => (self.diagnostic("this set is infinite", origin, ""))
                .help("`Decimal` and `Instant` can be tested against, but not listed"),
            origin => (self.diagnostic("this set holds infinitely many integers", origin, ""))
                .help("`Int`, `univ` and `iden` hold every integer: restrict them to a signature or a field"),
        };
        self.record_unknown(Stop::Undecided(Box::new(diagnostic)))
    }
}
