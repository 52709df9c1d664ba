//! Enters in the ledger what the owners of one excerpt give.
//!
//! Invariant: nothing that it enters refers to the excerpt. The excerpt's object 3 may be the slot 812 of the
//! base, and so becomes the lasting atom of that slot.

use embee_heap::ObjectIndex;
use embee_heap::kept::Slot;
use embee_spec::SigId;
use embee_state::{Part, StateValue, Universe};

use super::keys::{KeyedRow, LedgerTuple};
use super::ledger::Ledger;
use crate::build::{Atomic, ExcerptSink, KeyedCell, LineKey, Mark, NameKind};
use crate::datum::Datum;
use crate::lookup::Lookup;
use crate::lost::Lost;

pub(super) struct Page<'a> {
    ledger: &'a mut Ledger,
    /// 1 to add what the owners give, and -1 to take it back.
    sign: i64,
    /// By object of the excerpt.
    slots: &'a [Option<Slot>],
    /// The latest tuple of a part that is not counted.
    latest: Option<(Part, [StateValue; 2])>,
}

impl<'a> Page<'a> {
    pub fn new(ledger: &'a mut Ledger, sign: i64, slots: &'a [Option<Slot>]) -> Self {
        Self { ledger, sign, slots, latest: None }
    }

    pub fn slot(&self, object: ObjectIndex) -> Slot {
        self.slots[object as usize].expect("nothing refers to the skeleton's objects")
    }
}

impl ExcerptSink for Page<'_> {
    fn atom(&mut self, top: SigId, atomic: Atomic) -> StateValue {
        StateValue::atom(match atomic {
            Atomic::Object(object) => {
                let slot = self.slot(object);
                self.ledger.atoms.of_object(top, slot)
            }
            Atomic::Value(datum) => self.ledger.atoms.of_value(top, false, datum),
            Atomic::Merged(likeness) => self.ledger.atoms.of_value(top, true, likeness),
        })
    }

    fn scalar(&mut self, from: &Universe, value: StateValue) -> StateValue {
        self.ledger.universe.adopt(from, value)
    }

    fn tuple(&mut self, part: Part, tuple: &[StateValue]) -> Result<(), Lost> {
        if let (&[owner, value], false) = (tuple, self.ledger.is_counted(part)) {
            let earlier = self.latest.replace((part, [owner, value]));
            if let Some((_, [_, other])) = earlier.filter(|&(its, [first, _])| (its, first) == (part, owner))
            {
                return Lost::UNFIT.unless(other == value);
            }
        }
        self.ledger.enter(part, tuple, self.sign);
        Ok(())
    }

    fn keyed_row(
        &mut self,
        part: Option<Part>,
        row: &[StateValue],
        cells: Vec<KeyedCell>,
    ) -> Result<(), Lost> {
        self.ledger.keys.note_row(KeyedRow { part, row: LedgerTuple::from_slice(row), cells }, self.sign);
        Ok(())
    }

    fn key(&mut self, key: LineKey, atom: StateValue) -> Result<(), Lost> {
        self.ledger.keys.note_key(key, atom, self.sign);
        Ok(())
    }

    fn adopted(&mut self, top: SigId, atom: StateValue) -> Result<(), Lost> {
        self.tuple(Part::Sig(top), &[atom])
    }

    fn adoption(
        &mut self,
        from: Option<(SigId, ObjectIndex)>,
        (top, to): (SigId, ObjectIndex),
    ) -> Result<(), Lost> {
        let (from, to) = (from.map(|(top, from)| (top, self.slot(from))), (top, self.slot(to)));
        self.ledger.adoptions.note(from, to, self.sign);
        Ok(())
    }

    fn ranked(&mut self, ordering: usize, atom: StateValue, key: Datum<'static>) {
        match &mut self.ledger.chains[ordering] {
            Some(chain) => *chain.pending.entry((key, atom)).or_default() += self.sign,
            None => self.ledger.news.is_unsure = true,
        }
    }

    fn mark(&mut self, mark: Mark, count: usize) {
        if count > 0 {
            self.ledger.mark(mark, self.sign * count as i64);
        }
    }

    fn lookup(&mut self, lookup: &Lookup) {
        let is_known = lookup.lack.is_none() && self.ledger.found.contains(&lookup.site);
        self.ledger.news.is_unsure |= self.sign > 0 && !is_known;
        self.ledger.uneven.note(lookup, self.sign);
    }

    fn name(&mut self, atom: StateValue, kind: NameKind, name: impl FnOnce() -> String) {
        if self.ledger.names.is_wanted && self.ledger.is_loose(atom) {
            self.ledger.names.note(atom, kind, name());
        }
    }

    fn near_tag(&mut self, sig: SigId) {
        self.ledger.news.is_unsure |= self.ledger.len(Part::Sig(sig)) == 0;
    }
}
