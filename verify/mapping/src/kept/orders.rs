//! The chain of a `util/ordering`, kept sorted as atoms come and go.
//!
//! Invariant: no two atoms have equal keys, and `next` links each to the one with the next key. When an atom with
//! the key 5 joins `a: 1` and `b: 9`, the tuple `a -> b` is taken back, and two through the new atom are told.

use std::collections::BTreeMap;
use std::ops::Bound::{Excluded, Unbounded};

use embee_spec::Ordering;
use embee_state::{Part, StateValue};

use crate::build::mixes_zones;
use crate::datum::Datum;
use crate::lost::Lost;

type KeyedAtom = (Datum<'static>, StateValue);

pub(super) struct KeptOrder {
    holder: StateValue,
    first: Part,
    next: Part,
    /// How often each atom has been told with its key.
    counts: BTreeMap<KeyedAtom, i64>,
    pub pending: BTreeMap<KeyedAtom, i64>,
}

impl KeptOrder {
    pub fn new(ordering: &Ordering, holder: StateValue) -> Self {
        let (first, next) = (Part::Field(ordering.first), Part::Field(ordering.next));
        Self { holder, first, next, counts: BTreeMap::new(), pending: BTreeMap::new() }
    }

    /// Applies what is pending, and tells by how much that changes the count of each tuple.
    pub fn settle(&mut self, mut tell: impl FnMut(Part, &[StateValue], i64)) -> Result<(), Lost> {
        let pending = std::mem::take(&mut self.pending).into_iter().filter(|&(_, by)| by != 0);
        // An atom may take over the key of another, which must have gone by then.
        let (lowered, raised): (Vec<_>, Vec<_>) = pending.partition(|&(_, by)| by < 0);
        for (ranked, by) in lowered.into_iter().chain(raised) {
            let before = self.counts.remove(&ranked).unwrap_or(0);
            if before == 0 || before + by == 0 {
                self.relink(&ranked, by.signum(), &mut tell)?;
            }
            if before + by != 0 {
                self.counts.insert(ranked, before + by);
            }
        }
        Ok(())
    }

    /// Whether a further atom could be put between two neighbours.
    pub fn has_place_for(&self, key: &Datum<'static>, atom: StateValue) -> bool {
        self.relink(&(key.clone(), atom), 1, &mut |_, _, _| {}).is_ok()
    }

    /// Puts the atom between its neighbours, or with a `sign` of -1 takes it out.
    fn relink(
        &self,
        ranked: &KeyedAtom,
        sign: i64,
        tell: &mut impl FnMut(Part, &[StateValue], i64),
    ) -> Result<(), Lost> {
        let lower = self.counts.range(..ranked).next_back().map(|(lower, _)| lower);
        let higher = self.counts.range((Excluded(ranked), Unbounded)).next().map(|(higher, _)| higher);
        if lower.into_iter().chain(higher).any(|(key, _)| *key == ranked.0 || mixes_zones(key, &ranked.0)) {
            return Err(Lost::ORDER);
        }
        for (from, to, by) in
            [(lower, higher, -sign), (lower, Some(ranked), sign), (Some(ranked), higher, sign)]
        {
            match (from, to) {
                (Some(from), Some(to)) => tell(self.next, &[self.holder, from.1, to.1], by),
                (None, Some(to)) => tell(self.first, &[self.holder, to.1], by),
                (_, None) => {}
            }
        }
        Ok(())
    }
}
