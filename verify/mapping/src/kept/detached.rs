//! Maps the objects that a call has made unreachable, since its predicate may still read their fields.
//!
//! A whole check maps the exit a second time, with those objects put back. Invariant: this gives them the same tuples,
//! and fails wherever putting them back could change how some object of the state is mapped.
//!
//! ```text
//! [sig] Big = "{ n: Node | n.key > 4 }"    a detached node with the key 7 gives itself to `Big`, and is mapped so
//! [sig] Link = "Cache.index.raw/elems"     a detached cache could make a `Link` of a live list, so that fails
//! ```

use embee_heap::kept::{Base, RecordForm, Slot, When};
use embee_spec::SigId;

use super::aside::Extras;
use super::change::HeapChange;
use super::footprint::{Footprint, OwnerQuestion};
use super::watch::has_dictionaries;
use super::{KeptState, reads};
use crate::build::{ask_suppliers, map_owners};
use crate::lost::Lost;
use crate::reader::Item;

const MATTERS: Lost = Lost("a detached object may change how others are mapped");

impl KeptState {
    pub(super) fn map_detached(
        &mut self,
        base: &Base,
        detached: &[Slot],
        extras: &mut Extras,
    ) -> Result<(), Lost> {
        let layouts = std::sync::Arc::clone(&self.layouts);
        Lost::TYPES
            .unless(detached.iter().all(|&it| layouts.shape.contains(&base.layout(it, When::After))))?;
        let change = HeapChange::first(base, &layouts, detached, self.budget());
        MATTERS.unless(leaves_others_alone(&change))?;

        // The gifts are lent for as long as the objects are mapped.
        let gifts = self.gifts_of_entered(&change, extras)?;
        gifts.iter().for_each(|&(sig, object)| self.standings.give(sig, object, 1));
        let is_contained = self.standings.altered().all(|object| !base.is_in_state(object));
        let outcome = MATTERS.unless(is_contained).and_then(|()| self.map_entered_aside(&change, extras));
        gifts.iter().for_each(|&(sig, object)| self.standings.give(sig, object, -1));
        self.standings.commit();
        outcome
    }

    /// Each object that an expression gives to a signature on account of those that have entered.
    fn gifts_of_entered(
        &self,
        change: &HeapChange<'_>,
        extras: &mut Extras,
    ) -> Result<Vec<(SigId, Slot)>, Lost> {
        let candidates = |when| change.sides(&[], when);
        let footprint = Footprint::of(self.setting(change, &[]), OwnerQuestion::Supplies, candidates)?;
        let Some(contents) = footprint.contents(When::After) else { return Ok(Vec::new()) };
        let (excerpt, surroundings) = super::excerpt_of(change, &contents, When::After)?;
        let (request, suppliers) =
            (super::request(&self.layouts), &excerpt.objects[..contents.skipped.len()]);
        let supplied = ask_suppliers(&request, excerpt.heap, &surroundings, suppliers, &[])?;
        supplied.lookups.iter().for_each(|lookup| extras.note_lookup(lookup));
        let gift = |(sig, item): (SigId, Item)| Some((sig, excerpt.slots[item.as_object()? as usize]?));
        supplied.values.into_iter().map(gift).collect::<Option<_>>().ok_or(MATTERS)
    }

    fn map_entered_aside(&mut self, change: &HeapChange<'_>, extras: &mut Extras) -> Result<(), Lost> {
        let candidates = |when| change.sides(&[], when);
        let footprint = Footprint::of(self.setting(change, &[]), OwnerQuestion::Tuples, candidates)?;
        if let Some(contents) = footprint.contents(When::After) {
            let (excerpt, mut surroundings) = super::excerpt_of(change, &contents, When::After)?;
            self.add_standings(&excerpt, contents.skipped.len(), When::After, &mut surroundings);
            let owners = excerpt.objects.into_iter().map(Item::object).zip(contents.skipped);
            let mut aside = self.ledger.aside(&excerpt.slots, extras);
            map_owners(&super::request(&self.layouts), excerpt.heap, &surroundings, owners, &mut aside)?;
        }
        // A look-up that belongs to no part is a comparison that the whole mapping may refuse.
        Lost::UNFIT.unless(extras.lookups.iter().all(|&(site, is_found)| is_found || site.part.is_some()))
    }
}

/// Whether the objects that have entered can affect those of the state only by what they give to signatures.
fn leaves_others_alone(change: &HeapChange<'_>) -> bool {
    let (base, layouts) = (change.base, change.layouts[When::After as usize]);
    let is_inert = |&object: &Slot| {
        let layout = change.layout(object, When::After);
        let may_list = || {
            base.form(object, When::After) != RecordForm::Plain
                || base.fields(object, When::After).contains(&b'[')
        };
        // A record could make its type recursive, and a list could make a record a repeat.
        !layout.may_be_value
            && (layouts.listed_types.is_empty() || !may_list())
            && !layout.is_in_whole_type
            && layout.limits.is_empty()
    };
    let may_be_placed = || has_dictionaries(layouts.skeleton.heap()) || layouts.has_watched_member();
    change.entered.iter().all(is_inert)
        && (layouts.watches.is_empty() || !may_be_placed())
        && reads::localities(&layouts.rules, &layouts.plan).all(|it| it.backward.is_empty())
}
