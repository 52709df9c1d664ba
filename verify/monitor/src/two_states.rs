//! Rewrites expressions with primes over one step, for engines that read a single state.
//!
//! The invariant is that a copy, on the state that [`TwoStates::state`] makes, has the value of the original on the
//! two states. `n' > n` becomes `n > 1/n`, where `1/n` is a new field that holds the earlier `n`.

use std::sync::Arc;

use embee_engine::Inliner;
use embee_spec::{ExprId, TypedSpec};
use embee_state::{Observation, Part, State};
use foldhash::HashMap;

use crate::compile::{Window, WindowSource};

pub struct TwoStates {
    /// The original, with copies of the signatures and fields that are read before the step.
    pub spec: Arc<TypedSpec>,
    added: Vec<(Part, WindowSource, usize)>,
    formulas: HashMap<ExprId, ExprId>,
}

impl TwoStates {
    pub fn new(spec: &TypedSpec, formulas: &[ExprId]) -> Self {
        let mut inliner = Inliner::new(spec);
        let inlined: Vec<_> = formulas.iter().map(|&formula| (formula, inliner.inline(formula))).collect();
        let mut window = Window::new(spec, inliner.spec);
        let without_primes = |(formula, inlined)| {
            let fits = window.can_read(inlined, 1) && window.reach(inlined).past_depth == 0;
            fits.then(|| (formula, window.aged(inlined, 1)))
        };
        let formulas = inlined.into_iter().filter_map(without_primes).collect();
        Self { spec: Arc::new(window.spec), added: window.added, formulas }
    }

    /// A copy with the same places and free variables, and no prime. `None` if the original looks
    /// anywhere but one step ahead.
    pub fn formula(&self, original: ExprId) -> Option<ExprId> {
        self.formulas.get(&original).copied()
    }

    /// Each copy with its original, which is `None` for the set `String`. There is no list if some formula looks
    /// back in time.
    pub fn copies(&self) -> Option<Vec<(Part, Option<Part>)>> {
        copies(&self.added)
    }

    /// The two must share a universe, and be known wherever the formulas read them.
    pub fn state(&self, before: &State, after: &State) -> Observation {
        let mut both = after.clone();
        for &(part, source, _) in &self.added {
            let relation = match source {
                WindowSource::Part(original) => &before[original],
                _ => &before.strings,
            };
            let parts = if matches!(part, Part::Sig(_)) { &mut both.sigs } else { &mut both.fields };
            parts.push(relation.clone());
        }
        both.into()
    }
}

/// The parts that a window has added, if each is a plain copy from the step before.
pub(crate) fn copies(added: &[(Part, WindowSource, usize)]) -> Option<Vec<(Part, Option<Part>)>> {
    added.iter().map(copy).collect()
}

/// One such part with its original, which is `None` for the set `String`.
pub(crate) fn copy(&(part, source, age): &(Part, WindowSource, usize)) -> Option<(Part, Option<Part>)> {
    match (source, age) {
        (WindowSource::Part(original), 1) => Some((part, Some(original))),
        (WindowSource::Strings, 1) => Some((part, None)),
        _ => None,
    }
}
