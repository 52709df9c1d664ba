//! What an object is to the specification, where neither its type nor its own fields say so.
//!
//! Invariant: an object is `given` to a signature exactly while some supplier gives it. With
//! `Link = "Cache.index.raw/elems"`, a list under two keys is given twice, and is a `Link` until both have gone.

use embee_heap::kept::{Slot, When};
use embee_spec::SigId;
use foldhash::HashMap;
use smallvec::SmallVec;

/// Both lists ascend.
#[derive(Clone, Default, PartialEq, Eq)]
pub(super) struct Standing {
    /// The signatures that take it by an expression, or as a dictionary under their name.
    pub given: SmallVec<[SigId; 2]>,
    /// The open signatures that have it because a field leads to it, and that read its fields.
    pub adopted: SmallVec<[SigId; 2]>,
    /// It keeps its identity, since an equal object comes before it in some list.
    pub is_repeat: bool,
}

impl Standing {
    /// No signature has the object, unless by its type.
    pub fn is_ordinary(&self) -> bool {
        self.given.is_empty() && self.adopted.is_empty()
    }
}

#[derive(Default)]
pub(super) struct Standings {
    present: HashMap<Slot, Standing>,
    /// For each object that the current change has edited, the standing before it.
    earlier: HashMap<Slot, Standing>,
    gifts: HashMap<(SigId, Slot), i64>,
    ordinary: Standing,
}

fn set_member(sigs: &mut SmallVec<[SigId; 2]>, sig: SigId, is_member: bool) {
    match (sigs.binary_search(&sig), is_member) {
        (Err(place), true) => sigs.insert(place, sig),
        (Ok(place), false) => drop(sigs.remove(place)),
        _ => {}
    }
}

impl Standings {
    #[inline]
    pub fn get(&self, object: Slot, when: When) -> &Standing {
        let earlier = if when == When::Before { self.earlier.get(&object) } else { None };
        earlier.or_else(|| self.present.get(&object)).unwrap_or(&self.ordinary)
    }

    pub fn is_empty(&self) -> bool {
        self.present.is_empty() && self.earlier.is_empty()
    }

    pub fn is_same(&self, object: Slot) -> bool {
        self.earlier.get(&object).is_none_or(|earlier| earlier == self.get(object, When::After))
    }

    /// The objects whose standing the current change has altered.
    pub fn altered(&self) -> impl Iterator<Item = Slot> {
        self.earlier.keys().copied().filter(|&object| !self.is_same(object))
    }

    pub fn give(&mut self, sig: SigId, object: Slot, by: i64) {
        let count = self.gifts.remove(&(sig, object)).unwrap_or(0) + by;
        self.gifts.extend((count != 0).then_some(((sig, object), count)));
        self.edit(object, |standing| set_member(&mut standing.given, sig, count > 0));
    }

    pub fn set_adopted(&mut self, top: SigId, object: Slot, is_adopted: bool) {
        self.edit(object, |standing| set_member(&mut standing.adopted, top, is_adopted));
    }

    pub fn set_repeat(&mut self, object: Slot, is_repeat: bool) {
        self.edit(object, |standing| standing.is_repeat = is_repeat);
    }

    fn edit(&mut self, object: Slot, edit: impl FnOnce(&mut Standing)) {
        let standing = self.present.entry(object).or_default();
        self.earlier.entry(object).or_insert_with(|| standing.clone());
        edit(standing);
        if *standing == self.ordinary {
            self.present.remove(&object);
        }
    }

    /// Ends the current change.
    pub fn commit(&mut self) {
        if !self.earlier.is_empty() {
            self.earlier = HashMap::default();
        }
    }
}
