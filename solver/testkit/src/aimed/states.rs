//! The states of the model that questions are asked on.

use embee_state::{Integers, Trace};
use fastrand::Rng;

use super::MODEL;
use crate::{random_trace, state};

const STATES: u64 = 24;
const LARGE_STATES: usize = 4;
/// What chance seldom gives: no integers; a path through an atom of no signature; a cycle that stands alone;
/// graphs that are nearly one path; integers beyond the bit width.
const RARE_STATES: [&str; 5] = [
    "Int = 0 0; Node = a b; Marked = a; succ = a->b; links = a->a a->b; key = a->0",
    "Node = a c d; Marked = c d; succ = a->b b->c c->d; back = a->b c->b; links = a->c a->d c->b d->b;
     key = a->1 b->3 c->2 d->2",
    "Node = a b c; Marked = a b c; Root = a; succ = a->a b->c; links = b->c c->b; key = a->0 b->1 c->2;
     low = a->0 b->0 c->0; Rank = r s; rank = a->r b->s c->s",
    "Node = a b c d; Marked = a d; succ = a->c c->d; back = a->b d->b; links = a->b a->c b->d c->d",
    "Int = 4 3; Node = a b; succ = a->b; key = a->17 b->1; low = a->1 b->-11; marks = a->1 a->17",
];

pub fn random_states(round: u64) -> Vec<Trace> {
    let state = |seed: u64| {
        let integers = (seed % 8 == 7).then_some(Integers::Wrapping { bit_width: 3, max_seq: 3 });
        let options = crate::CaseOptions { strays: true, atoms: 7, integers, ..Default::default() };
        random_trace(&MODEL, &mut Rng::with_seed(seed), &options)
    };
    let rare = RARE_STATES.map(|text| Trace::from(crate::state(&MODEL, text)));
    (round * STATES..(round + 1) * STATES).map(state).chain(rare).collect()
}

/// Enough for the indexes and batches that small relations do without.
pub fn large_states(round: u64) -> Vec<Trace> {
    let options = crate::CaseOptions { atoms: 800, ..Default::default() };
    let states = (round * 100..).map(|seed| random_trace(&MODEL, &mut Rng::with_seed(seed), &options));
    let is_sparse = |trace: &Trace| trace.states[0].fields.iter().all(|field| field.len() < 4000);
    states.filter(is_sparse).take(LARGE_STATES).collect()
}

/// Their integers are few and far apart, so that a guess which forgets one misses it.
pub fn sparse_states() -> Vec<Trace> {
    let texts = [
        "Node = a b; Marked = b; Root = a; succ = a->b; links = a->b b->b; key = a->0 b->1; low = a->0 b->0;
         marks = a->-1 a->1",
        "Node = a b c; Marked = a c; succ = a->b b->c; back = b->a; links = a->b a->c; key = a->7 b->7 c->0;
         low = a->-7 b->0 c->7; gap = b->7; marks = a->7 a->8 b->-7",
        "Node = a; succ = a->a; key = a->-6; low = a->-6; marks = a->-6 a->-7",
    ];
    texts.map(|text| Trace::from(state(&MODEL, text))).into()
}
