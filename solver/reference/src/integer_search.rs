//! Searches a domain with too many integers to try, by interval arithmetic and bisection.
//!
//! The test is evaluated with the variable bound to a whole interval. If it is false for the interval, the
//! interval is skipped, and otherwise it is halved. An unbounded interval must first be cut off at a *tail*
//! that can be skipped. Invariant: an integer is skipped only if it fails the test.
//!
//! For `some i: Int | i > 3 and i < 6`, the tails above 16 and below -16 are skipped. Bisecting the rest
//! finds 4.

use embee_spec::Diagnostic;
use embee_state::Stop;
use num_bigint::BigInt;

use crate::Reference;
use crate::halt::{Evaluated, TOO_LARGE};
use crate::interval::Interval;
use crate::search::{Flow, SearchLevel, attempt};

/// A tail may start at 2 to each of these powers.
const TAIL_BITS: [u32; 7] = [4, 8, 16, 32, 64, 128, 1024];
const MAX_INTERVALS: usize = 1 << 22;
/// The search gives up after this many integers once one was undecided, because countless others may be too.
const MAX_TRIES_IN_DOUBT: i32 = 1000;
/// If no tail can be skipped, this many integers are still tried around 0, each end and two far points. One
/// may be a witness.
const SAMPLES: i32 = 4;

/// Where the tail of an interval that has no upper end may start, in rising order.
fn tail_starts(from: &Interval) -> impl Iterator<Item = BigInt> {
    TAIL_BITS
        .into_iter()
        .map(|bits| (BigInt::from(1) << bits) + from.low.clone().unwrap_or_default().max(BigInt::ZERO))
}

/// Cuts off each missing end at the first tail that `is_settled` accepts.
pub fn trim(
    interval: &Interval,
    mut is_settled: impl FnMut(&Interval) -> Evaluated<bool>,
) -> Evaluated<Option<Interval>> {
    let mut trimmed = interval.clone();
    // The lower end is the upper end of the mirror image.
    for mirrored in [false, true] {
        let mirror = |interval: &Interval| if mirrored { interval.negated() } else { interval.clone() };
        let mut middle = mirror(&trimmed);
        for start in tail_starts(&middle.clone()) {
            let tail = mirror(&Interval::at_least(&start + 1));
            if middle.high.is_none() && is_settled(&tail)? {
                middle.high = Some(start);
            }
        }
        if middle.high.is_none() {
            return Ok(None);
        }
        trimmed = mirror(&middle);
    }
    Ok(Some(trimmed))
}

/// Calls `settle` on a bounded interval. Where it gives `None`, goes on with the two halves, the lower first.
pub fn bisect(
    interval: Interval,
    mut settle: impl FnMut(&Interval) -> Evaluated<Option<Flow>>,
) -> Evaluated<Flow> {
    let mut pending = vec![interval];
    for _ in 0..MAX_INTERVALS {
        let Some(part) = pending.pop() else { return Ok(Flow::Continue(())) };
        match (settle(&part)?, part.ends()) {
            (Some(Flow::Break(())), _) => return Ok(Flow::Break(())),
            (None, Some((low, high))) if low < high => {
                let middle: BigInt = (low + high) >> 1;
                pending.extend([
                    Interval::between(&middle + 1, high.clone()),
                    Interval::between(low.clone(), middle),
                ]);
            }
            _ => {}
        }
    }
    Err(TOO_LARGE)
}

impl Reference<'_> {
    pub(crate) fn try_integers(&self, level: &mut SearchLevel, interval: &Interval) -> Evaluated<Flow> {
        let Some(trimmed) = trim(interval, |tail| self.none_pass(level, tail))? else {
            return self.try_samples(level, interval);
        };
        let mut tries_left = if level.scope.tentative { 0 } else { MAX_TRIES_IN_DOUBT };
        let mut gave_up = false;
        let flow = bisect(trimmed, |part| {
            let Some(number) = part.as_point() else {
                return Ok(self.none_pass(level, part)?.then_some(Flow::Continue(())));
            };
            let flow = self.try_integer(level, number)?;
            if flow.is_continue() && level.doubt.is_raised() {
                tries_left -= 1;
                gave_up = tries_left < 0;
            }
            Ok(Some(if gave_up { Flow::Break(()) } else { flow }))
        })?;
        Ok(if gave_up { Flow::Continue(()) } else { flow })
    }

    fn try_integer(&self, level: &mut SearchLevel, number: &BigInt) -> Evaluated<Flow> {
        self.descend(level, &level.scope.bind_value(level.decl.var, self.universe.integer(number)))
    }

    fn none_pass(&self, level: &SearchLevel, interval: &Interval) -> Evaluated<bool> {
        let scope = level.scope.tentatively().bind(level.decl.var, self.some_member(interval)?);
        let flow = self.search(level.later, &scope, level.test, &mut |_| Ok(Flow::Break(())));
        Ok(attempt(flow)?.is_some_and(|flow| flow.is_continue()))
    }

    fn try_samples(&self, level: &mut SearchLevel, interval: &Interval) -> Evaluated<Flow> {
        let far = BigInt::from(1) << TAIL_BITS[4];
        let centres =
            [Some(BigInt::ZERO), interval.low.clone(), interval.high.clone(), Some(-&far), Some(far)];
        let mut samples: Vec<BigInt> = Vec::new();
        for centre in centres.into_iter().flatten() {
            for sample in (0..SAMPLES).flat_map(|distance| [&centre + distance, &centre - distance]) {
                if interval.contains(&sample) && !samples.contains(&sample) {
                    samples.push(sample);
                }
            }
        }
        for sample in samples {
            if self.try_integer(level, &sample)?.is_break() {
                return Ok(Flow::Break(()));
            }
        }
        let var = &self.spec[level.decl.var];
        let reason = Diagnostic::warning(format!("`{}` ranges over infinitely many integers", var.name))
            .at(var.span, "nothing here bounds it")
            .help("bound it from both sides, or let it range over the integers of a field");
        level.doubt.defer::<()>(Err(Stop::Undecided(Box::new(reason)).into()))?;
        Ok(Flow::Continue(()))
    }
}
