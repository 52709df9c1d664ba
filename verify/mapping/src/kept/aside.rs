//! Maps values that are no part of the state, such as a call's arguments, in the atoms of the state.
//!
//! Invariant: the ledger's tuples stay as they are. An atom that the state lacks is *loose*: it keeps its number
//! until the loose atoms are released, so that an object which leaves and returns within a call is one atom.

use std::collections::BTreeSet;

use embee_heap::ObjectIndex;
use embee_heap::kept::Slot;
use embee_spec::SigId;
use embee_state::{Part, StateValue, Universe};

use super::ledger::Ledger;
use super::page::Page;
use crate::build::{Atomic, ExcerptSink, KeyedCell, LineKey, Mark, mixes_zones};
use crate::datum::Datum;
use crate::lookup::{Lookup, NameSite};
use crate::lost::Lost;

const HAS_KEYS: Lost = Lost("a call is mapped with keys");

/// What some values would add to the state.
#[derive(Default)]
pub(super) struct Extras {
    pub tuples: Vec<(Part, Vec<StateValue>)>,
    /// The atoms that an open signature would have only because of them.
    pub adopted: Vec<(SigId, StateValue)>,
    pub marks: BTreeSet<Mark>,
    /// Each name that was asked for, with whether it was found.
    pub lookups: BTreeSet<(NameSite, bool)>,
    /// The loose atoms of orderings, each with the ordering's position and its sort key.
    ranked: Vec<(usize, StateValue, Datum<'static>)>,
}

pub(super) struct Aside<'a> {
    ledger: &'a mut Ledger,
    slots: &'a [Option<Slot>],
    extras: &'a mut Extras,
}

impl Ledger {
    pub fn aside<'a>(&'a mut self, slots: &'a [Option<Slot>], extras: &'a mut Extras) -> Aside<'a> {
        Aside { ledger: self, slots, extras }
    }

    /// Fails if the mapping of the whole heap might refuse these extras.
    pub fn admit(&self, extras: &mut Extras) -> Result<(), Lost> {
        extras.tuples.sort_unstable();
        if extras.tuples.windows(2).any(|pair| pair[0] == pair[1] && self.is_summed(pair[0].0)) {
            return Err(Lost("a set that is added up has a value twice"));
        }
        extras.ranked.sort_unstable_by(|a, b| (a.0, &a.2, a.1).cmp(&(b.0, &b.2, b.1)));
        extras.ranked.dedup();
        let clash = |pair: &[(usize, StateValue, Datum<'static>)]| {
            pair[0].0 == pair[1].0 && (pair[0].2 == pair[1].2 || mixes_zones(&pair[0].2, &pair[1].2))
        };
        let has_place = |(ordering, atom, key): &(usize, StateValue, Datum<'static>)| {
            self.chains[*ordering].as_ref().is_some_and(|chain| chain.has_place_for(key, *atom))
        };
        let fits = !extras.ranked.windows(2).any(clash) && extras.ranked.iter().all(has_place);
        if fits { Ok(()) } else { Err(Lost::ORDER) }
    }

    fn is_loose(&self, atom: StateValue) -> bool {
        atom.as_atom().is_some_and(|atom| !self.atoms.is_present(atom))
    }
}

impl ExcerptSink for Aside<'_> {
    fn atom(&mut self, top: SigId, atomic: Atomic) -> StateValue {
        Page::new(self.ledger, 1, self.slots).atom(top, atomic)
    }

    fn scalar(&mut self, from: &Universe, value: StateValue) -> StateValue {
        self.ledger.universe.adopt(from, value)
    }

    fn tuple(&mut self, part: Part, tuple: &[StateValue]) -> Result<(), Lost> {
        self.extras.tuples.push((part, tuple.to_vec()));
        Ok(())
    }

    fn keyed_row(&mut self, _: Option<Part>, _: &[StateValue], _: Vec<KeyedCell>) -> Result<(), Lost> {
        Err(HAS_KEYS)
    }

    fn key(&mut self, _: LineKey, _: StateValue) -> Result<(), Lost> {
        Err(HAS_KEYS)
    }

    fn adopted(&mut self, top: SigId, atom: StateValue) -> Result<(), Lost> {
        self.extras.adopted.extend(self.ledger.is_loose(atom).then_some((top, atom)));
        Ok(())
    }

    fn adoption(&mut self, _: Option<(SigId, ObjectIndex)>, _: (SigId, ObjectIndex)) -> Result<(), Lost> {
        Err(Lost("an open signature has fields or subsets"))
    }

    fn ranked(&mut self, ordering: usize, atom: StateValue, key: Datum<'static>) {
        self.extras.ranked.extend(self.ledger.is_loose(atom).then_some((ordering, atom, key)));
    }

    fn mark(&mut self, mark: Mark, count: usize) {
        self.extras.marks.extend((count > 0).then_some(mark));
    }

    fn lookup(&mut self, lookup: &Lookup) {
        self.extras.lookups.insert((lookup.site, lookup.lack.is_none()));
    }

    /// That only gives advice on a signature which is empty in every dump.
    fn near_tag(&mut self, _: SigId) {}
}
