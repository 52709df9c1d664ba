//! Gives each distinct key, a tuple of values, a number. Every index, group and graph is built on this.
//!
//! The invariant is that the numbers run from 0 without gaps, in the order in which the keys were first
//! seen. So whatever belongs to a key can be kept in a plain array.
//!
//! Before: the keys `b, a, b, c`. After: the numbers `0, 1, 0, 2`.

use std::hash::{BuildHasher, Hasher};

use embee_state::StateValue;
use foldhash::fast::FixedState;
use hashbrown::HashTable;

/// Up to this many keys are searched one by one.
const FEW: usize = 8;
/// An array may be this many times longer than the number of keys in it.
const MAX_SPARSENESS: u64 = 32;
const ABSENT: u32 = u32::MAX;

/// Keys of one value that lie close together are found by their offset in an array, the window. All others
/// are found by hashing.
pub struct Numbering {
    width: usize,
    len: usize,
    keys: Vec<StateValue>,
    window_start: u64,
    window: Vec<u32>,
    table: HashTable<u32>,
}

impl Numbering {
    pub fn new(width: usize) -> Self {
        Self { width, len: 0, keys: Vec::new(), window_start: 0, window: Vec::new(), table: HashTable::new() }
    }

    pub fn len(&self) -> usize {
        self.len
    }

    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    #[inline]
    pub fn key(&self, id: u32) -> &[StateValue] {
        &self.keys[id as usize * self.width..][..self.width]
    }

    pub fn clear(&mut self) {
        if self.len > FEW {
            self.window.clear();
            self.table = HashTable::new();
        }
        self.keys.clear();
        self.len = 0;
    }

    #[inline]
    fn in_window(&self, key: &[StateValue]) -> Option<usize> {
        let offset = key.first()?.bits().wrapping_sub(self.window_start);
        (offset < self.window.len() as u64).then_some(offset as usize)
    }

    #[inline]
    pub fn find(&self, key: &[StateValue]) -> Option<u32> {
        if let Some(offset) = self.in_window(key) {
            Some(self.window[offset]).filter(|&id| id != ABSENT)
        } else if self.len <= FEW {
            (0..self.len as u32).find(|&id| self.key(id) == key)
        } else {
            self.table.find(hash(key), |&id| self.key(id) == key).copied()
        }
    }

    /// The key's number, and whether it is new.
    #[inline]
    pub fn intern(&mut self, key: &[StateValue]) -> (u32, bool) {
        debug_assert_eq!(key.len(), self.width);
        if let Some(id) = self.find(key) {
            return (id, false);
        }
        let id = self.len as u32;
        self.keys.extend(key.iter().copied());
        self.len += 1;
        if self.len > FEW {
            if id.is_power_of_two() { self.rebuild() } else { self.place(id) }
        }
        (id, true)
    }

    #[inline]
    fn place(&mut self, id: u32) {
        let (keys, width) = (&self.keys, self.width);
        let key = |id: u32| &keys[id as usize * width..][..width];
        match self.in_window(key(id)) {
            Some(offset) => self.window[offset] = id,
            None => {
                self.table.insert_unique(hash(key(id)), id, |&other| hash(key(other)));
            }
        }
    }

    /// Runs each time that the number of keys doubles. It moves the window to cover the keys so far, with room
    /// for more above them.
    #[cold]
    fn rebuild(&mut self) {
        if self.table.is_empty()
            && !self.window.is_empty()
            && self.in_window(self.key(self.len as u32 - 1)).is_some()
        {
            return self.place(self.len as u32 - 1);
        }
        self.window.clear();
        if self.width == 1 {
            let kind = |value: StateValue| value.bits() >> 61;
            let usual = kind(self.keys[self.len / 2]);
            let bits =
                self.keys.iter().filter(|&&key| kind(key) == usual && !key.is_empty()).map(|key| key.bits());
            let (low, high) = bits.fold((u64::MAX, 0), |(low, high), bits| (low.min(bits), high.max(bits)));
            if let Some(span) = high.checked_sub(low).filter(|&span| span < self.len as u64 * MAX_SPARSENESS)
            {
                let margin = span / 16 + 8;
                self.window_start = low.saturating_sub(margin);
                self.window.resize((span + margin * 2) as usize + self.len * 2, ABSENT);
            }
        }
        self.table = HashTable::with_capacity(if self.window.is_empty() { self.len * 2 - 2 } else { 0 });
        (0..self.len as u32).for_each(|id| self.place(id));
    }
}

#[inline]
pub fn hash(key: &[StateValue]) -> u64 {
    let mut hasher = FixedState::default().build_hasher();
    key.iter().for_each(|value| hasher.write_u64(value.bits()));
    hasher.finish()
}
