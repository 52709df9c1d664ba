//! Warns of a part of a property that makes the run slow, or makes it keep its states.
//!
//! A step may cost a few operations for each tuple of its state, which is its allowance. The invariant is that a
//! part is named only when its costly steps add up to more than all the allowances so far, and to about a second.
//! So one expensive step in a long run passes unremarked, and a part that goes through all earlier events at
//! each step is named after a few thousand of them. Work is counted and not timed, so a warning is repeatable.

use embee_engine::CheckOptions;
use embee_spec::{Diagnostic, Span, TypedSpec};
use foldhash::HashMap;

const ALLOWANCE_PER_STEP: u64 = 256;
const ALLOWANCE_PER_TUPLE: u64 = 16;
/// Trying each operation on each object reads the whole state each time. On a small state that is quick.
const MOST_ALLOWANCE_FOR_PAIRS: u64 = 1 << 16;

#[derive(Default)]
pub struct MonitorPace {
    step_allowance: u64,
    total_allowance: u64,
    /// The work of each part at the steps where it went beyond the allowance. `None` once it has been named.
    excess: HashMap<Span, Option<u64>>,
}

fn warn(options: &CheckOptions, spec: &TypedSpec, warning: &Diagnostic) {
    if let Some(tell) = &options.on_warning {
        tell(warning, &spec.sources);
    }
}

impl MonitorPace {
    /// The step's state has so many tuples.
    pub fn begin_step(&mut self, tuples: usize) {
        let pairs = (tuples as u64).saturating_pow(2).min(MOST_ALLOWANCE_FOR_PAIRS);
        self.step_allowance = ALLOWANCE_PER_STEP + ALLOWANCE_PER_TUPLE * tuples as u64 + pairs;
        self.total_allowance += self.step_allowance;
    }

    /// Notes what the part at this place has cost at the newest step.
    #[inline]
    pub fn charge(&mut self, part: Span, work: u64) {
        if work > self.step_allowance {
            self.excess.entry(part).or_insert(Some(0)).iter_mut().for_each(|total| *total += work);
        }
    }

    /// Names each part that has gone beyond its allowance by `patience` operations.
    pub fn review(&mut self, patience: u64, step: &str, options: &CheckOptions, spec: &TypedSpec) {
        if self.excess.is_empty() {
            return;
        }
        let is_slow = |total: &mut u64| *total > self.total_allowance + patience;
        let slow = self.excess.iter_mut().filter_map(|(&part, total)| total.take_if(is_slow).map(|_| part));
        let mut slow: Vec<_> = slow.collect();
        slow.sort_unstable();
        for part in slow {
            let warning = Diagnostic::warning(format!("the run has become slow by {step}"))
                .at(part, "in a single step, this goes through much of what it remembers or waits for")
                .help("tie it to a value of the event with `=`, so that a step need look only at that value");
            warn(options, spec, &warning);
        }
    }
}

/// `part` is the one that needs the states.
pub fn warn_of_kept_states(count: usize, part: Span, options: &CheckOptions, spec: &TypedSpec) {
    let warning =
        Diagnostic::warning(format!("every state of the run is kept, and there are {count} so far"))
            .at(part, "this cannot be worked out from one step to the next")
            .help("keep future operators out of past operators, comprehensions and sums")
            .help(
                "under a past operator, compare a variable only with a field that holds one number or time",
            );
    warn(options, spec, &warning);
}
