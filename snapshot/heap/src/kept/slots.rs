//! Finds the record of an object by its id.
//!
//! Agents number objects one after another, so neighbouring ids share an entry of the table. With a million
//! objects it then has a tenth of the size, and most look-ups hit the processor's cache.

use foldhash::HashMap;

use super::text::RecordKey;

/// The place of a record.
type Slot = u32;

const PAGE: usize = 16;
const NONE: Slot = Slot::MAX;

#[derive(Clone, Default)]
pub(super) struct SlotsById {
    /// Invariant: each page has some slot.
    pages: HashMap<u64, [Slot; PAGE]>,
    others: HashMap<Box<[u8]>, Slot>,
}

fn split(number: u64) -> (u64, usize) {
    (number / PAGE as u64, (number % PAGE as u64) as usize)
}

impl SlotsById {
    #[inline]
    pub fn get(&self, key: &RecordKey) -> Option<Slot> {
        match key {
            &RecordKey::Number(number) => {
                let (page, place) = split(number);
                Some(self.pages.get(&page)?[place]).filter(|&slot| slot != NONE)
            }
            RecordKey::Other(text) => self.others.get(text).copied(),
        }
    }

    pub fn insert(&mut self, key: RecordKey, slot: Slot) {
        match key {
            RecordKey::Number(number) => {
                let (page, place) = split(number);
                self.pages.entry(page).or_insert([NONE; PAGE])[place] = slot;
            }
            RecordKey::Other(text) => drop(self.others.insert(text, slot)),
        }
    }

    pub fn remove(&mut self, key: &RecordKey) {
        match key {
            &RecordKey::Number(number) => {
                let (page, place) = split(number);
                let Some(slots) = self.pages.get_mut(&page) else { return };
                slots[place] = NONE;
                if *slots == [NONE; PAGE] {
                    self.pages.remove(&page);
                }
            }
            RecordKey::Other(text) => drop(self.others.remove(text)),
        }
    }
}
