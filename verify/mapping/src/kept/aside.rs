//! Maps values that are no part of the state, such as a call's arguments, in the atoms of the state.
//!
//! Invariant: the ledger's tuples stay as they are. An atom that the state lacks is *loose*: it keeps its number
//! until the loose atoms are released, so that an object which leaves and returns within a call is one atom.

use std::collections::BTreeSet;

use embee_heap::ObjectIndex;
use embee_heap::kept::Slot;
use embee_spec::{SigId, SigKind};
use embee_state::{Part, StateValue, Universe};
use foldhash::HashMap;

use super::keys::{KeyedRow, LedgerTuple};
use super::ledger::Ledger;
use super::page::Page;
use crate::build::{ArgumentSink, Atomic, ExcerptSink, KeyedCell, LineKey, Mark, NameKind, mixes_zones};
use crate::datum::Datum;
use crate::lookup::{Lookup, NameSite};
use crate::lost::Lost;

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
    /// The atoms that have each key, and the rows that are still to be looked up.
    keys: HashMap<LineKey, Vec<StateValue>>,
    keyed_rows: Vec<KeyedRow>,
}

impl Extras {
    pub fn note_lookup(&mut self, lookup: &Lookup) {
        self.lookups.insert((lookup.site, lookup.lack.is_none()));
    }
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
        self.look_up_keys(extras)?;
        extras.tuples.sort_unstable();
        let is_top_level =
            |part| matches!(part, Part::Sig(sig) if self.spec()[sig].kind == SigKind::TopLevel);
        let owners: Vec<_> = extras.tuples.iter().filter(|(part, _)| is_top_level(*part)).collect();
        // Which fields such an atom has would depend on the order of the dump.
        Lost("a detached object is one atom with another object").unless(
            owners.iter().all(|(_, atom)| self.is_loose(atom[0])) && owners.is_sorted_by(|a, b| a < b),
        )?;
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

    /// A key that two atoms have is harmless until a row uses it, as when an entry replaces one with the same key.
    fn look_up_keys(&self, extras: &mut Extras) -> Result<(), Lost> {
        for KeyedRow { part, mut row, cells } in extras.keyed_rows.drain(..) {
            for cell in cells {
                let named = |key: &LineKey| {
                    let own = extras.keys.get(key).into_iter().flatten().copied();
                    Some(own.chain(self.keys.atom(key)).collect::<Vec<_>>()).filter(|atoms| !atoms.is_empty())
                };
                let Some(&[atom]) = cell.keys.iter().find_map(named).as_deref() else {
                    return Err(Lost::UNFIT);
                };
                row[cell.position] = atom;
            }
            extras.tuples.extend(part.map(|part| (part, row.to_vec())));
        }
        Ok(())
    }

    pub fn is_loose(&self, atom: StateValue) -> bool {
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

    fn keyed_row(
        &mut self,
        part: Option<Part>,
        row: &[StateValue],
        cells: Vec<KeyedCell>,
    ) -> Result<(), Lost> {
        self.extras.keyed_rows.push(KeyedRow { part, row: LedgerTuple::from_slice(row), cells });
        Ok(())
    }

    fn key(&mut self, key: LineKey, atom: StateValue) -> Result<(), Lost> {
        self.extras.keys.entry(key).or_default().push(atom);
        Ok(())
    }

    fn adopted(&mut self, top: SigId, atom: StateValue) -> Result<(), Lost> {
        self.extras.adopted.extend(self.ledger.is_loose(atom).then_some((top, atom)));
        Ok(())
    }

    fn adoption(
        &mut self,
        _: Option<(SigId, ObjectIndex)>,
        (top, to): (SigId, ObjectIndex),
    ) -> Result<(), Lost> {
        let is_adopted =
            self.slots[to as usize].is_some_and(|object| self.ledger.adoptions.has((top, object)));
        Lost("a call brings an object into an open signature with fields or subsets").unless(is_adopted)
    }

    fn ranked(&mut self, ordering: usize, atom: StateValue, key: Datum<'static>) {
        self.extras.ranked.extend(self.ledger.is_loose(atom).then_some((ordering, atom, key)));
    }

    fn mark(&mut self, mark: Mark, count: usize) {
        self.extras.marks.extend((count > 0).then_some(mark));
    }

    fn lookup(&mut self, lookup: &Lookup) {
        self.extras.note_lookup(lookup);
    }

    /// That only gives advice on a signature which is empty in every dump.
    fn near_tag(&mut self, _: SigId) {}

    /// No report shows a value that is no part of the state.
    fn name(&mut self, _: StateValue, _: NameKind, _: impl FnOnce() -> String) {}
}

impl ArgumentSink for Aside<'_> {
    fn atom_with(&self, key: &LineKey) -> Option<StateValue> {
        self.ledger.keys.atom(key)
    }
}
