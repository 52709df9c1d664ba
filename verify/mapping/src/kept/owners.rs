//! Decides which owners to map, and enters what they give in the ledger.
//!
//! Invariant: the ledger has what each owner gives on the present heap, with its present standing. So when a
//! standing changes, the owner's tuples are taken back under the old one and entered under the new.
//!
//! ```text
//! sig Row { cells: Key -> Int }, which is open, and a graph gains the map m as a row
//! first    the graph gives graph -> m, and leads to m
//! then     m is adopted, and gives its cells
//! ```

use embee_heap::kept::{Excerpt, ROOTS, Slot, When};
use embee_spec::SigId;
use embee_state::StateValue;

use super::KeptState;
use super::adoption::Adoptee;
use super::change::{BOTH, HeapChange, WHOLE_TYPES};
use super::direct::map_directly;
use super::footprint::{Footprint, OwnerQuestion, Setting};
use super::page::Page;
use crate::Mapped;
use crate::build::{Skipped, Surroundings, map_owners};
use crate::lost::Lost;
use crate::reader::Item;

/// The first state is mapped in excerpts of so many owners.
const OWNERS_AT_A_TIME: usize = 4096;

impl KeptState {
    /// Takes the adopted objects from `whole`, since finding them anew takes a round for each link of a chain.
    pub(super) fn map_first(&mut self, change: &HeapChange<'_>, whole: &Mapped) -> Result<(), Lost> {
        let (census, mut expected) = (&whole.census, Vec::new());
        for top in
            whole.census.rules.spec.sig_ids().filter(|top| self.layouts.facts.reads_adopted[top.index()])
        {
            let items = whole.state[top]
                .cells()
                .into_iter()
                .filter_map(StateValue::as_atom)
                .flat_map(|it| census.aliases(it));
            for object in items.filter(|&item| !census.is_given(top, item)).filter_map(Item::as_object) {
                expected.push((top, change.base.find(whole.heap.id(object)).ok_or(Lost::UNREAD)?));
            }
        }
        expected.iter().for_each(|&(top, object)| self.standings.set_adopted(top, object, true));
        self.standings.commit();
        for owners in change.entered.chunks(OWNERS_AT_A_TIME).chain([&[ROOTS][..]]) {
            self.restate(change, owners, 1)?;
            self.ledger.gather_first()?;
        }
        let mut reached = self.ledger.adoptions.grow();
        [&mut reached, &mut expected].into_iter().for_each(|adoptees| adoptees.sort_unstable());
        debug_assert!(reached == expected, "the kept state adopts other objects than the whole one");
        Lost::UNLIKE.unless(reached == expected)
    }

    pub(super) fn map_affected(&mut self, change: &HeapChange<'_>) -> Result<(), Lost> {
        // Whether an object fits a column, and as what, may depend on its standing.
        let altered: Vec<_> = self.standings.altered().filter(|&object| change.is_lasting(object)).collect();
        let seen_otherwise: Vec<_> =
            altered.iter().copied().filter(|&it| self.matters_to_holders(it)).collect();
        let holders = seen_otherwise.iter().flat_map(|&object| change.base.holders(object));
        let mut touched: Vec<_> = holders.filter(|&holder| holder != ROOTS).collect();
        change.spend(touched.len())?;
        touched.extend(altered.iter().chain(&change.touched));
        let mut affected = self.readers.of(&touched);
        let is_bystander = |(object, _): (Slot, bool), when| {
            change.layout(object, when).tops.is_empty() && self.standings.get(object, when).is_ordinary()
        };
        let has_only_bystanders =
            |&when: &When| change.sides(change.changed, when).all(|it| is_bystander(it, when));
        if affected.owners.is_empty() && touched.is_empty() && BOTH.iter().all(has_only_bystanders) {
            return Ok(());
        }
        let mut disturbed = [&touched, change.changed].concat();
        disturbed.sort_unstable();
        let own =
            touched.into_iter().filter(|&record| record != WHOLE_TYPES && change.base.is_object(record));
        affected.add(own.chain(change.changed.iter().copied()), altered);
        affected.owners.retain(|&owner| change.is_lasting(owner));
        let setting = Setting { disturbed: Some(&disturbed), ..self.setting(change, &affected.held) };
        let footprint =
            Footprint::of(setting, OwnerQuestion::Tuples, |when| change.sides(&affected.owners, when))?;
        // Additions come first, so that a mark which stays is never seen to go.
        self.map(change, &footprint, &[(When::After, 1), (When::Before, -1)])?;
        self.readers.update(footprint.into_reads());
        Ok(())
    }

    /// A column takes a value by its top-level signature, so a subset makes no difference there.
    fn matters_to_holders(&self, object: Slot) -> bool {
        let [before, after] = BOTH.map(|when| self.standings.get(object, when));
        let is_proper = |sig: &&SigId| !self.layouts.rules.spec[**sig].is_subset();
        before.is_repeat != after.is_repeat
            || !before.given.iter().filter(is_proper).eq(after.given.iter().filter(is_proper))
    }

    pub(super) fn follow_adoptions(&mut self, change: &HeapChange<'_>) -> Result<(), Lost> {
        loop {
            let gained = self.ledger.adoptions.grow();
            if gained.is_empty() {
                break;
            }
            self.set_adopted(change, &gained, true)?;
        }
        let lost = self.ledger.adoptions.shrink();
        if !lost.is_empty() {
            self.set_adopted(change, &lost, false)?;
            // Only the edges from those that were lost are taken back by that.
            let is_settled =
                self.ledger.adoptions.grow().is_empty() && self.ledger.adoptions.shrink().is_empty();
            debug_assert!(is_settled);
            Lost::UNREAD.unless(is_settled)?;
            self.ledger.adoptions.forget(&lost);
        }
        Ok(())
    }

    fn set_adopted(
        &mut self,
        change: &HeapChange<'_>,
        adoptees: &[Adoptee],
        is_adopted: bool,
    ) -> Result<(), Lost> {
        // An object that has left the heap has given its tuples back already.
        let mut objects: Vec<_> =
            adoptees.iter().map(|&(_, it)| it).filter(|&it| change.is_in(it, When::After)).collect();
        objects.sort_unstable();
        objects.dedup();
        self.restate(change, &objects, -1)?;
        adoptees.iter().for_each(|&(top, object)| self.standings.set_adopted(top, object, is_adopted));
        self.restate(change, &objects, 1)
    }

    /// Enters all that the objects give on the new heap, or with a `sign` of -1 takes it back.
    fn restate(&mut self, change: &HeapChange<'_>, objects: &[Slot], sign: i64) -> Result<(), Lost> {
        let candidates =
            |when| objects.iter().filter(move |_| when == When::After).map(|&object| (object, false));
        let footprint = Footprint::of(self.setting(change, &[]), OwnerQuestion::Tuples, candidates)?;
        self.map(change, &footprint, &[(When::After, sign)])?;
        let [none, reads] = footprint.into_reads();
        self.readers.update(if sign > 0 { [none, reads] } else { [reads, none] });
        Ok(())
    }

    /// Each of the `sides` is a state, with 1 to add what its owners give or -1 to take that back.
    fn map(
        &mut self,
        change: &HeapChange<'_>,
        footprint: &Footprint,
        sides: &[(When, i64)],
    ) -> Result<(), Lost> {
        if map_directly(change, &self.standings, footprint, sides, &mut self.ledger)? {
            return Ok(());
        }
        sides.iter().try_for_each(|&(when, sign)| self.map_excerpt(change, footprint, when, sign))
    }

    fn map_excerpt(
        &mut self,
        change: &HeapChange<'_>,
        footprint: &Footprint,
        when: When,
        sign: i64,
    ) -> Result<(), Lost> {
        let Some(contents) = footprint.contents(when) else { return Ok(()) };
        let layouts = change.layouts[when as usize];
        let (excerpt, mut surroundings) = super::excerpt_of(change, &contents, when)?;
        self.add_standings(&excerpt, contents.skipped.len(), when, &mut surroundings);
        let constants = layouts.constants.iter().filter(|_| contents.has_constants);
        let constants = constants.map(|&(constant, _)| (Item::Constant(constant), Skipped::default()));
        let owners = excerpt.objects.iter().copied().map(Item::object).zip(contents.skipped).chain(constants);
        let mut page = Page::new(&mut self.ledger, sign, &excerpt.slots);
        map_owners(&super::request(layouts), excerpt.heap, &surroundings, owners, &mut page)
    }

    /// The first `owners` objects of the excerpt are its owners.
    pub(super) fn add_standings(
        &self,
        excerpt: &Excerpt,
        owners: usize,
        when: When,
        surroundings: &mut Surroundings<'_>,
    ) {
        if !self.layouts.numbered.is_empty() {
            surroundings.given = self.numbers.within(&excerpt.heap, &self.layouts.numbered);
        }
        if self.standings.is_empty() {
            return;
        }
        surroundings.placed.extend(self.placements.placed(&self.layouts));
        let standing = |object: u32| Some(self.standings.get(excerpt.slots[object as usize]?, when));
        for (object, standing) in (0..excerpt.heap.object_count()).filter_map(|it| Some((it, standing(it)?)))
        {
            surroundings.given.extend(standing.given.iter().map(|&sig| (sig, Item::object(object))));
            surroundings.repeats.extend(standing.is_repeat.then_some(object));
        }
        for &owner in &excerpt.objects[..owners] {
            let tops = standing(owner).into_iter().flat_map(|standing| &standing.adopted);
            surroundings.adopted.extend(tops.map(|&top| (top, Item::object(owner))));
        }
        // A signature may have lost its last dictionary in this change, and still have had it before.
        let wanting = self.layouts.plan.wanted_records.iter().map(|&(sig, _)| sig);
        surroundings
            .placed
            .extend(wanting.filter(|sig| surroundings.given.iter().any(|(taker, _)| taker == sig)));
    }
}
