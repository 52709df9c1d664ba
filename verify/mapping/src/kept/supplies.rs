//! Keeps the signatures that an expression gives, by asking again only the objects that a change affects.
//!
//! Invariant: the standings have each object as often as the suppliers of the present state give it. With
//! `Link = "Cache.index.raw/elems"`, a new entry of the index gives its list to `Link`, and nothing else is read.

use embee_heap::kept::{Slot, When};
use embee_heap::{Column, Heap, Reading, Word};
use embee_spec::SigId;
use embee_state::{Part, StateValue};
use foldhash::HashMap;

use super::KeptState;
use super::change::{BOTH, HeapChange};
use super::footprint::{Footprint, OwnerQuestion};
use super::page::Page;
use crate::build::{ExcerptSink, ask_suppliers};
use crate::datum::Datum;
use crate::lost::Lost;
use crate::number::Number;
use crate::reader::Item;

/// The integers that expressions give to signatures, each with its count.
#[derive(Default)]
pub(super) struct GivenNumbers(HashMap<(SigId, i64), i64>);

impl GivenNumbers {
    /// Those of them that an excerpt has, as values or as indices.
    pub fn within(&self, heap: &Heap, sigs: &[SigId]) -> Vec<(SigId, Item)> {
        let columns = heap.types().iter().flat_map(|ty| ty.fields().map(|(_, it)| it).chain(ty.contents()));
        let statics = heap.types().iter().flat_map(|ty| ty.statics()).map(|&(_, word)| word);
        let mut words: Vec<_> =
            columns.flat_map(Column::present).map(|(_, word)| word).chain(statics).collect();
        let (mut numbers, mut longest) = (Vec::new(), 1);
        while let Some(word) = words.pop() {
            numbers.extend(heap.plain(word).as_int());
            if let Some(Reading::EnumValue(value) | Reading::Number(value)) = heap.reading(word) {
                words.push(value);
            }
            longest = longest.max(heap.items(word).len());
            words.extend(heap.items(word));
        }
        numbers.extend(0..longest as i64);
        let pairs = sigs.iter().flat_map(|&sig| numbers.iter().map(move |&number| (sig, number)));
        let given = pairs.filter(|pair| self.0.contains_key(pair));
        given.filter_map(|(sig, number)| Some((sig, Item::Word(Word::small(number)?)))).collect()
    }
}

impl KeptState {
    /// Gives the likenesses of the records that may be repeats, if they may have changed.
    pub(super) fn follow_supplies(
        &mut self,
        change: &HeapChange<'_>,
    ) -> Result<Vec<(Slot, Datum<'static>)>, Lost> {
        let mut likenesses = Vec::new();
        if change.layouts.iter().all(|it| it.listed_types.is_empty() && it.plan.suppliers().next().is_none())
        {
            return Ok(likenesses);
        }
        let mut affected = self.supply_readers.of(&change.touched);
        // An expression reads nothing of a rewritten object that is not touched.
        affected
            .add(change.changed.iter().copied().filter(|it| change.touched.binary_search(it).is_ok()), []);
        affected.owners.retain(|&owner| change.is_lasting(owner));
        let setting = self.setting(change, &affected.held);
        let footprint =
            Footprint::of(setting, OwnerQuestion::Supplies, |when| change.sides(&affected.owners, when))?;
        // Gifts come first, so that a number which stays is never seen to go.
        for when in BOTH.into_iter().rev() {
            let (layouts, sign) = (change.layouts[when as usize], if when == When::After { 1 } else { -1 });
            let Some(contents) = footprint.contents(when) else { continue };
            let (excerpt, surroundings) = super::excerpt_of(change, &contents, when)?;
            let (request, objects) = (super::request(layouts), &excerpt.objects[..contents.skipped.len()]);
            let listed = if when == When::After { &layouts.listed_types[..] } else { &[] };
            let supplied = ask_suppliers(&request, excerpt.heap, &surroundings, objects, listed)?;
            let mut page = Page::new(&mut self.ledger, sign, &excerpt.slots);
            supplied.lookups.iter().for_each(|lookup| page.lookup(lookup));
            likenesses.extend(supplied.likenesses.into_iter().map(|(object, it)| (page.slot(object), it)));
            for (sig, item) in supplied.values {
                let object = item.as_object().and_then(|object| excerpt.slots[object as usize]);
                match (object, item.as_word().and_then(Word::as_int)) {
                    (Some(object), _) => self.standings.give(sig, object, sign),
                    (_, Some(number)) if layouts.numbered.contains(&sig) => {
                        self.give_number(sig, number, sign, change)?
                    }
                    _ => return Err(Lost("an expression gives a signature values that are not objects")),
                }
            }
        }
        self.supply_readers.update(footprint.into_reads());
        Ok(likenesses)
    }

    fn give_number(&mut self, sig: SigId, number: i64, by: i64, change: &HeapChange<'_>) -> Result<(), Lost> {
        let count = self.numbers.0.entry((sig, number)).or_default();
        let is_new = *count == 0;
        *count += by;
        // Nothing knows which fields hold a number. And whether a column takes 0 decides how a list is read.
        Lost("a signature has lost a number, or has gained 0")
            .unless(*count > 0 && (!is_new || number != 0 || change.is_first))?;
        if is_new {
            let atom = self.ledger.atoms.of_value(sig, false, Datum::Number(Number::whole(number)));
            self.ledger.enter(Part::Sig(sig), &[StateValue::atom(atom)], 1);
        }
        Ok(())
    }
}
