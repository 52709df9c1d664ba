//! One walk over one of the two states, and the steps that all its parts share.
//!
//! Invariant: a value is *steady* only if the walk of the other state reaches the same value in the same way.
//! Only then may a container be read in part. If `a.items` is the same list before and after, the list is
//! steady. If `a.items` has become another list, all the items of both are taken.

use embee_heap::TypeIndex;
use embee_heap::kept::{
    Base, ChosenItem, ItemChoice, RecordForm, Slot, WantedItems, When, entry_parts, plain_string,
};
use embee_spec::SigId;
use foldhash::{HashMap, HashSet};
use smallvec::{SmallVec, smallvec};

use crate::build::Skipped;
use crate::kept::change::{BOTH, HeapChange};
use crate::kept::layouts::{Layouts, MappedLayout};
use crate::kept::readers::{DIRECTLY, ObjectRead};
use crate::kept::standings::Standings;
use crate::lost::Lost;
use crate::member::Member;
use crate::names;

/// What a walk needs to know beside the heap.
#[derive(Clone, Copy)]
pub(in crate::kept) struct Setting<'a> {
    pub change: &'a HeapChange<'a>,
    pub standings: &'a Standings,
    /// The objects of either state whose whole type some expression reads.
    pub in_whole_types: &'a HashSet<Slot>,
    /// In ascending order. An item that refers to one of these is taken although it has not changed.
    pub held: &'a [Slot],
    /// If known, and in ascending order: all the lasting records that differ, or may be read otherwise.
    pub disturbed: Option<&'a [Slot]>,
}

pub(super) struct Owner {
    pub object: Slot,
    /// The fields of the specification that are sure to be the same in both states.
    pub skipped: Skipped,
    /// See [`embee_heap::kept::Wanted::blanks`].
    pub blanks: u64,
}

/// What the walk of one state has found.
#[derive(Default)]
pub(super) struct WalkSide {
    pub owners: Vec<Owner>,
    pub has_constants: bool,
    pub reads: Vec<ObjectRead>,
    pub opened: Vec<Slot>,
    pub statics: Vec<TypeIndex>,
    pub counted: Vec<Slot>,
}

/// What the walks of both states must agree on.
#[derive(Default)]
pub(super) struct WalkChoices {
    pub items: HashMap<Slot, ItemChoice>,
    /// More items are wanted of a container than an earlier part of the walk has looked at.
    pub is_stale: bool,
}

/// The text of a value that the walk has come to.
#[derive(Clone, Copy)]
pub(super) struct Found<'a> {
    pub text: &'a [u8],
    pub is_steady: bool,
    /// See [`ObjectRead::through`].
    pub through: Slot,
}

impl Found<'_> {
    /// Whether it may be a tuple or an array that is written in place.
    pub fn is_inline(self) -> bool {
        self.text.contains(&b'[')
    }
}

pub(super) struct FootprintWalk<'a> {
    pub setting: Setting<'a>,
    pub change: &'a HeapChange<'a>,
    pub base: &'a Base,
    pub layouts: &'a Layouts,
    pub when: When,
    pub side: &'a mut WalkSide,
    choices: &'a mut WalkChoices,
    pub owner: Slot,
    /// The owner's fields that nothing has read so far.
    pub blanks: u64,
    /// The present field leads to an open signature with an `[equal]` line.
    pub meets_open_equal: bool,
}

impl<'a> FootprintWalk<'a> {
    pub fn new(
        setting: Setting<'a>,
        when: When,
        side: &'a mut WalkSide,
        choices: &'a mut WalkChoices,
    ) -> Self {
        let Setting { change, .. } = setting;
        let (base, layouts) = (change.base, change.layouts[when as usize]);
        Self {
            setting,
            change,
            base,
            layouts,
            when,
            side,
            choices,
            owner: 0,
            blanks: 0,
            meets_open_equal: false,
        }
    }

    pub fn layout(&self, object: Slot) -> &'a MappedLayout {
        self.layouts.get(self.base.layout(object, self.when))
    }

    pub fn form(&self, object: Slot) -> RecordForm {
        self.base.form(object, self.when)
    }

    /// The top-level signatures that have the object whether or not a field leads to it.
    pub fn claimants(&self, object: Slot) -> SmallVec<[SigId; 4]> {
        let (rules, mut tops) = (&self.layouts.rules, SmallVec::from_slice(&self.layout(object).tops));
        for &sig in &self.setting.standings.get(object, self.when).given {
            if !rules.spec[sig].is_subset() && !tops.contains(&rules.tops[sig.index()][0]) {
                tops.push(rules.tops[sig.index()][0]);
            }
        }
        tops
    }

    /// Notes that the owner must be mapped again when the record is touched.
    pub fn depend_on(&mut self, opened: Slot, through: Slot) -> Result<(), Lost> {
        self.side.reads.push(ObjectRead { opened, owner: self.owner, through });
        self.change.spend(1)
    }

    /// Takes the object with all its fields. Gives the `through` of what those lead to.
    pub fn open(&mut self, object: Slot, through: Slot) -> Result<Slot, Lost> {
        self.side.opened.push(object);
        self.depend_on(object, through).map(|()| if through == DIRECTLY { DIRECTLY } else { object })
    }

    /// Gives at least the `wanted` items of a container that is opened, or is the owner.
    pub fn items(&mut self, container: Slot, wanted: WantedItems) -> Result<Vec<ChosenItem<'a>>, Lost> {
        self.choose(container, wanted)?;
        self.change.items(container, self.when, &self.choices.items[&container])
    }

    fn choose(&mut self, container: Slot, wanted: WantedItems) -> Result<(), Lost> {
        let known = self.choices.items.get(&container).map(|choice| choice.items);
        if known != Some(wanted) && known != Some(WantedItems::All) {
            self.choices.is_stale |= known.is_some();
            let items = if known.is_some() { WantedItems::All } else { wanted };
            self.choices.items.insert(container, self.change.choice(container, items, self.setting.held)?);
        }
        Ok(())
    }

    /// As [`Self::items`] of those that were edited, but the container seems empty only in a state where it is.
    pub fn edited_items_and_one(&mut self, container: Slot) -> Result<Vec<ChosenItem<'a>>, Lost> {
        let is_known = self.choices.items.contains_key(&container);
        self.choose(container, WantedItems::Edited)?;
        if let Some(choice) =
            self.choices.items.get_mut(&container).filter(|it| it.items == WantedItems::Edited)
            && let Some(steady) = self.base.first_steady_item(container)
            && let Err(place) = choice.places.binary_search(&steady)
        {
            choice.places.insert(place, steady);
            self.choices.is_stale |= is_known;
        }
        self.change.items(container, self.when, &self.choices.items[&container])
    }

    /// The values that the object may have for a member: in a field, in a static field, or as an entry.
    pub fn member(
        &mut self,
        object: Slot,
        member: &Member,
        is_steady: bool,
        through: Slot,
    ) -> Result<SmallVec<[Found<'a>; 1]>, Lost> {
        let (layout, is_own) = (self.layout(object), object == self.owner && through == DIRECTLY);
        let through = if is_own { DIRECTLY } else { self.open(object, through)? };
        if let Some(place) = layout.place(member) {
            self.blanks &= !1_u64.checked_shl(place as u32).filter(|_| is_own).unwrap_or(0);
            let is_steady = is_steady && self.change.keeps_field(object, place);
            return Ok(smallvec![Found {
                text: self.base.field(object, self.when, place),
                is_steady,
                through
            }]);
        }
        if member.is_static(layout.ty) {
            let is_steady = is_steady && self.change.has_same_layout(object);
            return Ok(smallvec![self.static_value(member, layout.ty, is_steady, through)?]);
        }
        if self.form(object) != RecordForm::Map {
            return Ok(SmallVec::new());
        }
        self.items(object, WantedItems::All)?;
        let is_steady =
            is_steady && self.change.has_same_layout(object) && self.has_same_entry(object, &member.name);
        let entries = self.entries(object, self.when, &member.name).into_iter();
        Ok(entries.map(|[_, text]| Found { text, is_steady, through }).collect())
    }

    pub fn static_value(
        &mut self,
        member: &Member,
        ty: TypeIndex,
        is_steady: bool,
        through: Slot,
    ) -> Result<Found<'a>, Lost> {
        let (record, place) =
            self.layouts.skeleton.record_of(ty).zip(member.static_place(ty)).ok_or(Lost::TYPES)?;
        self.depend_on(record, through)?;
        if !self.side.statics.contains(&ty) {
            self.side.statics.push(ty);
        }
        let (text, is_steady) = (
            self.base.field(record, self.when, place),
            is_steady && self.change.has_same_field(record, place),
        );
        Ok(Found { text, is_steady, through: if through == DIRECTLY { DIRECTLY } else { record } })
    }

    /// The keys and values of the entries that could be the member of this name.
    fn entries(&self, map: Slot, when: When, name: &str) -> SmallVec<[[&'a [u8]; 2]; 1]> {
        let mut entries = SmallVec::new();
        self.base.each_item(map, when, &WantedItems::All.into(), |item| {
            let may_fit = |[key, _]: &[&[u8]; 2]| match plain_string(key) {
                Some(key) => key == name || names::is_alike(&key, name),
                None => key.starts_with(b"{") && self.base.reference(key).is_none(),
            };
            entries.extend(entry_parts(item.text).filter(may_fit));
        });
        entries
    }

    /// Whether the map is a dictionary in both states, with one and the same entry of exactly this name.
    fn has_same_entry(&self, map: Slot, name: &str) -> bool {
        let [before, after] = BOTH.map(|when| self.entries(map, when, name));
        before == after
            && matches!(after[..], [[key, _]] if plain_string(key).is_some_and(|key| key == name))
            && BOTH
                .iter()
                .all(|&when| self.change.first_key(map, when).is_some_and(|key| key.starts_with(b"\"")))
    }
}
