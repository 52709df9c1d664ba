//! Random specifications and states for Embee's tests.
//!
//! Everything follows from a seed. `EMBEE_TEST_SCALE` multiplies the number of cases,
//! `EMBEE_TEST_SEED` replays one, and `EMBEE_TEST_FIRST_SEED` moves on to fresh ones.

pub mod aimed;
mod case;
mod compare;
mod formulas;
mod generator;
mod graphs;
mod idioms;
mod layouts;
mod module;
mod notation;
mod relations;
mod states;

use embee_spec::TypedSpec;
use embee_state::Integers;

pub use case::{Case, Probe};
pub use compare::AgreementTally;
pub use layouts::in_random_layout;
pub use notation::{show_answer, show_state, state, trace};
pub use states::random_trace;

#[derive(Clone, Copy, Debug)]
pub struct CaseOptions {
    /// `var` declarations, primes and temporal operators, over traces of several states.
    pub temporal: bool,
    /// Quantifiers over sets.
    pub higher_order: bool,
    /// Recursive functions and predicates, which always end.
    pub recursion: bool,
    /// What may be undecided with exact integers: `Int`, `univ`, `iden`, a bare `*r`, any shift.
    pub unbounded: bool,
    /// In some states, an atom that fields hold and no signature does, so that it lies outside `univ`.
    pub strays: bool,
    /// `None` for exact integers in most cases, and a bit width in the others.
    pub integers: Option<Integers>,
    /// The most atoms in a signature.
    pub atoms: usize,
    /// How deeply operators nest.
    pub depth: usize,
    /// Formulas and expressions in each case.
    pub probes: usize,
}

impl Default for CaseOptions {
    fn default() -> Self {
        Self {
            temporal: false,
            higher_order: false,
            recursion: true,
            unbounded: true,
            strays: false,
            integers: None,
            atoms: 6,
            depth: 3,
            probes: 20,
        }
    }
}

/// `count` cases, times the scale.
pub fn cases(count: usize, options: &CaseOptions) -> impl Iterator<Item = Case> + use<> {
    let options = *options;
    seeds(count).map(move |seed| Case::generate(seed, &options))
}

/// `count` seeds, times the scale.
pub fn seeds(count: usize) -> std::ops::Range<u64> {
    let setting = |name: &str| {
        std::env::var(name)
            .ok()
            .map(|text| text.parse::<u64>().unwrap_or_else(|_| panic!("{name} must be a number")))
    };
    if let Some(seed) = setting("EMBEE_TEST_SEED") {
        return seed..seed + 1;
    }
    let first = setting("EMBEE_TEST_FIRST_SEED").unwrap_or(0);
    first..first + count as u64 * setting("EMBEE_TEST_SCALE").unwrap_or(1)
}

/// Panics with the diagnostics if the text does not load.
pub fn spec(text: &str) -> TypedSpec {
    embee_spec::load_str("test.als", text).unwrap_or_else(|errors| panic!("{errors}\n\n{text}"))
}
