//! One change of a base, with what it does beyond the records that it rewrote.
//!
//! Invariant: if what the mapping reads *of* an object differs between the two states, then that object is
//! among [`HeapChange::touched`]. With `Stack.items = "size"` under `[length]`, a push that only raises `size`
//! rewrites the stack, and touches its array.

use std::cell::Cell;

use embee_heap::kept::{Base, ChosenItem, ItemChoice, ReachChange, RecordForm, Slot, WantedItems, When};
use foldhash::HashMap;
use smallvec::SmallVec;

use super::layouts::{Layouts, MappedLayout};
use crate::lost::Lost;

pub(super) const BOTH: [When; 2] = [When::Before, When::After];
/// Stands for the set of all objects whose whole type some expression reads.
pub(super) const WHOLE_TYPES: Slot = Slot::MAX - 1;

pub(super) struct HeapChange<'a> {
    pub base: &'a Base,
    /// By [`When`].
    pub layouts: [&'a Layouts; 2],
    pub changed: &'a [Slot],
    pub entered: &'a [Slot],
    pub left: &'a [Slot],
    /// There is no state before it, so all objects have entered.
    pub is_first: bool,
    /// The records that both states have, but that may be read otherwise; and perhaps [`WHOLE_TYPES`].
    pub touched: Vec<Slot>,
    /// The objects that only one state has, each with that state.
    only_in: HashMap<Slot, When>,
    /// For an array or an object that is read backwards, the rewritten records that held it before.
    former_holders: HashMap<Slot, SmallVec<[Slot; 2]>>,
    /// How much more work it is worth, in items and objects visited.
    budget: Cell<usize>,
}

impl<'a> HeapChange<'a> {
    pub fn first(base: &'a Base, layouts: &'a Layouts, objects: &'a [Slot], budget: usize) -> Self {
        let (touched, only_in, former_holders) = Default::default();
        let (layouts, budget) = ([layouts; 2], Cell::new(budget));
        let (changed, entered, left) = (&[], objects, &[]);
        Self {
            base,
            layouts,
            changed,
            entered,
            left,
            is_first: true,
            touched,
            only_in,
            former_holders,
            budget,
        }
    }

    pub fn new(base: &'a Base, layouts: [&'a Layouts; 2], step: &'a ReachChange, budget: usize) -> Self {
        let ReachChange { changed, entered, left, .. } = step;
        let gone = left.iter().map(|&object| (object, When::Before));
        let only_in = gone.chain(entered.iter().map(|&object| (object, When::After))).collect();
        let empty = Self::first(base, layouts[1], entered, budget);
        let mut change = Self { layouts, changed, left, is_first: false, only_in, ..empty };
        let mut touched: Vec<_> = changed.iter().copied().filter(|&it| change.reads_otherwise(it)).collect();
        for &ty in &step.changed_statics {
            let differs = |&place: &usize| !change.has_same_field(ty, place);
            touched.extend(layouts[1].read_statics(ty).iter().any(differs).then_some(ty));
        }
        for when in BOTH {
            for (object, is_lasting) in change.sides(changed, when) {
                change.touch_from(object, is_lasting, when, &mut touched);
            }
        }
        touched.retain(|&slot| change.is_lasting(slot));
        touched.sort_unstable();
        touched.dedup();
        Self { touched, ..change }
    }

    /// Whether a rewritten object may mean something else to the other owners that open it.
    fn reads_otherwise(&self, object: Slot) -> bool {
        let layout = self.layout(object, When::After);
        let is_read_whole = layout.is_record || layout.may_be_value || !layout.limits.is_empty();
        is_read_whole
            || self.base.has_edits(object)
            || !self.has_same_layout(object)
            || layout.stepped.iter().any(|&place| !self.has_same_field(object, place))
    }

    /// Adds what a rewritten, new or lost object touches by referring to it.
    fn touch_from(&mut self, object: Slot, is_lasting: bool, when: When, touched: &mut Vec<Slot>) {
        let layout = self.layout(object, when);
        touched.extend((layout.is_in_whole_type && !is_lasting).then_some(WHOLE_TYPES));
        let limits = layout.limits.iter().map(|limit| (limit.array, limit.length));
        for (place, other) in limits.chain(layout.backward.iter().map(|&place| (place, None))) {
            let is_same =
                is_lasting && other.into_iter().chain([place]).all(|it| self.has_same_field(object, it));
            if is_same {
                continue;
            }
            for held in self.references(self.base.field(object, when, place)) {
                touched.push(held);
                if when == When::Before {
                    self.former_holders.entry(held).or_default().push(object);
                }
            }
        }
    }

    pub fn spend(&self, cost: usize) -> Result<(), Lost> {
        self.budget.set(self.budget.get().checked_sub(cost).ok_or(Lost::LARGE)?);
        Ok(())
    }

    pub fn layout(&self, object: Slot, when: When) -> &'a MappedLayout {
        self.layouts[when as usize].get(self.base.layout(object, when))
    }

    /// Of a record that is in at least one of the states.
    pub fn is_lasting(&self, record: Slot) -> bool {
        !self.is_first && !self.only_in.contains_key(&record)
    }

    /// Of a record that is in at least one of the states.
    pub fn is_in(&self, record: Slot, when: When) -> bool {
        match self.only_in.get(&record) {
            Some(&only) => only == when,
            None => when == When::After || !self.is_first,
        }
    }

    /// The `lasting` records and the objects that only this state has, each with whether it lasts.
    pub fn sides<'s>(
        &self,
        lasting: &'s [Slot],
        when: When,
    ) -> impl Iterator<Item = (Slot, bool)> + use<'s, 'a> {
        let own = if when == When::Before { self.left } else { self.entered };
        lasting.iter().map(|&record| (record, true)).chain(own.iter().map(|&object| (object, false)))
    }

    pub fn has_same_layout(&self, record: Slot) -> bool {
        self.base.layout(record, When::Before) == self.base.layout(record, When::After)
    }

    /// The record must be in both states.
    pub fn has_same_field(&self, record: Slot, place: usize) -> bool {
        !self.base.has_changed(record)
            || self.has_same_layout(record)
                && self.base.field(record, When::Before, place) == self.base.field(record, When::After, place)
    }

    /// As [`Self::has_same_field`], but the object may have gained or lost fields after its others.
    pub fn keeps_field(&self, object: Slot, place: usize) -> bool {
        !self.base.has_changed(object)
            || self.base.keeps_places(object)
                && self.base.field(object, When::Before, place) == self.base.field(object, When::After, place)
    }

    pub fn references(&self, text: &[u8]) -> SmallVec<[Slot; 4]> {
        let mut objects = SmallVec::new();
        self.base.each_reference(text, |object| objects.push(object));
        objects
    }

    /// At least the objects that have this one in a field which is limited, or is read backwards.
    pub fn holders(&self, object: Slot, when: When) -> Result<Vec<Slot>, Lost> {
        let former = self.former_holders.get(&object).into_iter().flatten().copied();
        let mut holders: Vec<_> = self.base.holders(object).chain(former).collect();
        self.spend(holders.len() / 4)?;
        holders.retain(|&holder| self.base.is_object(holder) && self.is_in(holder, when));
        holders.sort_unstable();
        holders.dedup();
        Ok(holders)
    }

    /// The index from which a `[length]` line puts the array's items out of use.
    pub fn end_of(&self, array: Slot, when: When) -> Result<usize, Lost> {
        let has_limits = !self.layouts[when as usize].rules.lengths.is_empty();
        if !has_limits || !self.is_in(array, when) || self.base.form(array, when) != RecordForm::List {
            return Ok(usize::MAX);
        }
        let mut ends = SmallVec::<[usize; 1]>::new();
        for holder in self.holders(array, when)? {
            for limit in &self.layout(holder, when).limits {
                let text = self.base.field(holder, when, limit.array);
                if self.references(text).contains(&array) && !text.starts_with(b"[") {
                    let length = limit.length.map_or(&[][..], |place| self.base.field(holder, when, place));
                    let length = str::from_utf8(length).ok().and_then(|digits| digits.parse().ok());
                    ends.push(length.filter(|_| self.base.reference(text).is_some()).ok_or(Lost::UNFIT)?);
                }
            }
        }
        let Some(&end) = ends.first() else { return Ok(usize::MAX) };
        Lost("two objects give one array different lengths")
            .unless(ends.iter().all(|&other| other == end))?;
        Lost::UNFIT.unless(end <= self.base.item_count(array, when)).map(|()| end)
    }

    /// Unless all are chosen anyway, the items that refer to one of the ascending objects `held` are too.
    pub fn choice(&self, container: Slot, items: WantedItems, held: &[Slot]) -> Result<ItemChoice, Lost> {
        let ends = [self.end_of(container, When::Before)?, self.end_of(container, When::After)?];
        let is_partial = matches!(items, WantedItems::Edited | WantedItems::Moved) && !held.is_empty();
        let places = if is_partial { self.base.places_of(container, held) } else { Vec::new() };
        Ok(ItemChoice { items, ends, places })
    }

    pub fn items(
        &self,
        container: Slot,
        when: When,
        choice: &ItemChoice,
    ) -> Result<Vec<ChosenItem<'a>>, Lost> {
        let mut items = Vec::new();
        if choice.items == WantedItems::All {
            self.spend(self.base.item_count(container, when).min(choice.ends[when as usize]))?;
        }
        self.base.each_item(container, when, choice, |item| items.push(item));
        self.spend(if choice.items == WantedItems::All { 0 } else { items.len() }).map(|()| items)
    }

    /// The text of a map's first key, which decides whether it is a dictionary.
    pub fn first_key(&self, map: Slot, when: When) -> Option<&'a [u8]> {
        let (mut first, choice) = (None, ItemChoice { ends: [1, 1], ..WantedItems::All.into() });
        self.base.each_item(map, when, &choice, |item| first = embee_heap::kept::entry_parts(item.text));
        first.map(|[key, _]| key)
    }
}
