//! Finds the records that keep their identity because an equal one comes before them in some list.
//!
//! Two equal lines of one order are two lines, though equal lines of different orders are one atom.
//! Invariant: for each holder and likeness, `groups` has at least the objects that the holder lists. So a new
//! item costs one look-up, and a list is searched only if it holds an equal one.
//!
//! ```text
//! [a, b], where a equals b    b is a repeat
//! a is removed                b is none, and joins the atom of all that equal it
//! ```

use embee_heap::kept::{RecordForm, Slot, WantedItems, When};
use foldhash::{HashMap, HashSet};
use smallvec::SmallVec;

use super::change::{BOTH, HeapChange};
use super::standings::Standings;
use crate::datum::Datum;
use crate::lost::Lost;

/// A holder, and the digest of a likeness.
type GroupKey = (Slot, Datum<'static>);

#[derive(Default)]
struct RepeatGroup {
    /// In ascending order.
    members: SmallVec<[Slot; 2]>,
    repeats: Vec<Slot>,
}

#[derive(Default)]
pub(super) struct Repeats {
    likenesses: HashMap<Slot, Datum<'static>>,
    groups: HashMap<GroupKey, RepeatGroup>,
    /// For each repeat, the number of groups in which it is one.
    counts: HashMap<Slot, i64>,
}

impl Repeats {
    /// `likenesses` has at least those of the new state that are new.
    pub fn follow(
        &mut self,
        change: &HeapChange<'_>,
        likenesses: Vec<(Slot, Datum<'static>)>,
        standings: &mut Standings,
    ) -> Result<(), Lost> {
        if self.likenesses.is_empty() && likenesses.is_empty() {
            return Ok(());
        }
        let (mut pairs, mut earlier) = (edited_references(change)?, HashMap::default());
        for (object, likeness) in likenesses {
            match self.likenesses.insert(object, likeness.clone()) {
                Some(old) if old != likeness => {
                    pairs.extend(change.base.holders(object).map(|holder| (holder, object)));
                    earlier.insert(object, old);
                }
                _ => {}
            }
        }
        earlier.extend(change.left.iter().filter_map(|object| self.likenesses.remove_entry(object)));
        let mut touched = HashSet::default();
        for (holder, object) in pairs.into_iter().filter(|&(holder, _)| change.base.is_object(holder)) {
            let present = self.likenesses.get(&object);
            if let Some(key) = earlier.get(&object).or(present).map(|old| (holder, old.clone()))
                && let Some(group) = self.groups.get_mut(&key)
            {
                group.members.retain(|member| *member != object);
                touched.insert(key);
            }
            if let Some(likeness) = present.filter(|_| may_list(change, holder, object)) {
                let members = &mut self.groups.entry((holder, likeness.clone())).or_default().members;
                members
                    .binary_search(&object)
                    .err()
                    .into_iter()
                    .for_each(|place| members.insert(place, object));
                touched.insert((holder, likeness.clone()));
            }
        }
        touched.into_iter().try_for_each(|key| self.review(change, key, standings))
    }

    fn review(
        &mut self,
        change: &HeapChange<'_>,
        key: GroupKey,
        standings: &mut Standings,
    ) -> Result<(), Lost> {
        let Some(group) = self.groups.get_mut(&key) else { return Ok(()) };
        let mut repeats = Vec::new();
        if group.members.len() > 1 {
            change.spend(group.members.len())?;
            for list in change.base.lists_among(key.0, &group.members).ok_or(Lost::UNREAD)? {
                repeats.extend(list.iter().filter(|&&object| object != list[0]));
            }
        }
        let former = std::mem::replace(&mut group.repeats, repeats.clone());
        if group.members.is_empty() {
            self.groups.remove(&key);
        }
        for (object, by) in repeats.into_iter().map(|it| (it, 1)).chain(former.into_iter().map(|it| (it, -1)))
        {
            let count = self.counts.remove(&object).unwrap_or(0) + by;
            self.counts.extend((count != 0).then_some((object, count)));
            standings.set_repeat(object, count > 0);
        }
        Ok(())
    }
}

/// Whether the object may be in a list, a tuple or a map of the holder, in the new state.
fn may_list(change: &HeapChange<'_>, holder: Slot, object: Slot) -> bool {
    let base = change.base;
    base.references(holder, object) > 0
        && (!matches!(base.form(holder, When::After), RecordForm::Plain | RecordForm::Set)
            || base.fields(holder, When::After).contains(&b'['))
}

/// Each holder with an object that it may have come to hold, ceased to, or moved.
fn edited_references(change: &HeapChange<'_>) -> Result<Vec<(Slot, Slot)>, Lost> {
    let mut pairs = Vec::new();
    for when in BOTH {
        for (holder, is_lasting) in change.sides(change.changed, when) {
            let items = change.items(
                holder,
                when,
                &if is_lasting { WantedItems::Edited } else { WantedItems::All }.into(),
            )?;
            for text in items.iter().map(|item| item.text).chain([change.base.fields(holder, when)]) {
                change.base.each_reference(text, |object| pairs.push((holder, object)));
            }
        }
    }
    Ok(pairs)
}
