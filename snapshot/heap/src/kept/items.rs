//! Chooses the items of a container that a change concerns.
//!
//! Invariant: an item that is not chosen is in both states or in neither, and with [`WantedItems::Moved`] at the
//! same index. So whatever is summed over the items changes by what the chosen ones give.
//!
//! ```text
//! [a, b, c] becomes [a, c]    before    after
//! Edited                      b
//! Moved                       1b 2c     1c
//! ```

use super::records::Records;
use super::{Base, ReachChange, Slot, WantedItems, When};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ItemChoice {
    pub items: WantedItems,
    /// By [`When`], the index from which items are not in use. One that passes an end counts as edited.
    pub ends: [usize; 2],
    /// The present indices of further items to take, in ascending order.
    pub places: Vec<usize>,
}

impl From<WantedItems> for ItemChoice {
    fn from(items: WantedItems) -> Self {
        Self { items, ends: [usize::MAX; 2], places: Vec::new() }
    }
}

/// One item of a container. That of a map is a key with its value.
#[derive(Clone, Copy)]
pub struct ChosenItem<'a> {
    pub index: usize,
    pub text: &'a [u8],
    /// It was chosen only as one of [`ItemChoice::places`], and so is chosen alike in both states.
    pub is_steady: bool,
}

impl Records {
    pub fn each_item<'a>(
        &'a self,
        slot: Slot,
        when: When,
        items: WantedItems,
        mut visit: impl FnMut(usize, &'a [u8]),
    ) {
        self.each_chosen(slot, when, &items.into(), |item| visit(item.index, item.text));
    }

    pub fn each_chosen<'a>(
        &'a self,
        slot: Slot,
        when: When,
        choice: &ItemChoice,
        mut visit: impl FnMut(ChosenItem<'a>),
    ) {
        debug_assert!(choice.places.is_sorted());
        let (items, splices) = (&self.get(slot).items, self.splices(slot));
        if choice.items == WantedItems::None || items.is_empty() && splices.is_empty() {
            return;
        }
        let [earlier_end, later_end] = choice.ends;
        let between_ends = earlier_end.min(later_end)..earlier_end.max(later_end);
        let follows_indices = choice.items == WantedItems::Moved || between_ends.start != usize::MAX;
        let mut run = |items: &'a [Box<[u8]>], first: usize, is_steady: bool| {
            for (index, text) in (first..choice.ends[when as usize]).zip(items) {
                visit(ChosenItem { index, text, is_steady });
            }
        };
        // The items that both states have, from `next` on, stand from `index` on in the state before.
        let (mut next, mut index) = (0, 0);
        for place in 0..=splices.len() {
            let (at, inserted, removed) = match splices.get(place) {
                Some(splice) => (splice.at, splice.inserted, &splice.removed[..]),
                None => (items.len(), 0, &[][..]),
            };
            let first = if when == When::Before { index } else { next };
            if choice.items == WantedItems::All || follows_indices && next != index {
                run(&items[next..at], first, false);
            } else {
                let crossed = between_ends.start.clamp(next, at)..between_ends.end.clamp(next, at);
                run(&items[crossed.clone()], crossed.start, false);
                let later = &choice.places[choice.places.partition_point(|&further| further < next)..];
                for &further in later.iter().take_while(|&&further| further < at) {
                    if !crossed.contains(&further) {
                        run(&items[further..=further], first + further - next, true);
                    }
                }
            }
            index += at - next;
            match when {
                When::Before => run(removed, index, false),
                When::After => run(&items[at..at + inserted], at, false),
            }
            (next, index) = (at + inserted, index + removed.len());
        }
    }
}

impl Base {
    pub fn each_item<'a>(
        &'a self,
        object: Slot,
        when: When,
        choice: &ItemChoice,
        visit: impl FnMut(ChosenItem<'a>),
    ) {
        self.records.each_chosen(object, when, choice, visit);
    }

    /// The present index of the first item that the last change neither inserted nor removed.
    pub fn first_steady_item(&self, object: Slot) -> Option<usize> {
        let mut index = 0;
        for splice in self.records.splices(object) {
            if splice.at == index {
                index += splice.inserted;
            }
        }
        (index < self.records.get(object).items.len()).then_some(index)
    }

    /// How many objects and items the last change has brought into the state, or dropped from it.
    pub fn edit_count(&self, step: &ReachChange) -> usize {
        let whole =
            step.entered.iter().chain(&step.left).map(|&object| 1 + self.records.get(object).items.len());
        let splices = step.changed.iter().flat_map(|&object| self.records.splices(object));
        whole.chain(splices.map(|splice| splice.inserted + splice.removed.len())).sum()
    }

    pub fn item_count(&self, object: Slot, when: When) -> usize {
        let undone = if when == When::Before { self.records.splices(object) } else { &[] };
        let present = self.records.get(object).items.len();
        undone.iter().fold(present, |count, splice| count + splice.removed.len() - splice.inserted)
    }
}
