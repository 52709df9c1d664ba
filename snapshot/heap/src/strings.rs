//! Distinct strings, laid end to end and numbered in order of first appearance.
//!
//! Times are many and nearly all distinct, and a look-up of each would miss the cache. So a reader may
//! *defer* them: each then gets a new index at once, and one sort at the end finds the few that repeat.

use std::hash::{BuildHasher, Hasher};

use foldhash::fast::RandomState;
use hashbrown::HashTable;
use rayon::slice::ParallelSliceMut;

/// So few strings are searched in turn, which spares a small dump the hash table.
const FEW: usize = 8;

/// Below so many times, threads cost more than they save.
const PARALLEL_TIMES: usize = 1 << 16;

#[derive(Clone, Debug, Default)]
pub struct StringTable {
    text: String,
    ends: Vec<usize>,
    /// Empty while there are few strings.
    table: HashTable<StringEntry>,
    hasher: RandomState,
    is_deferring: bool,
    /// The times that were added while deferring, as their hash above their index. Sorted and distinct afterwards.
    times: Vec<u64>,
}

/// The hash is kept so that growing the table does not visit the text.
#[derive(Clone, Copy, Debug)]
struct StringEntry {
    hash: u32,
    index: u32,
}

impl StringTable {
    pub fn count(&self) -> u32 {
        self.ends.len() as u32
    }

    #[inline]
    pub fn get(&self, index: u32) -> &str {
        &self.text[self.span(index)]
    }

    pub fn find(&self, text: &str) -> Option<u32> {
        self.find_hashed(text.as_bytes(), self.hash(text.as_bytes()))
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = &str> {
        (0..self.count()).map(|index| self.get(index))
    }

    pub(crate) fn intern(&mut self, text: &str) -> u32 {
        let hash = self.hash(text.as_bytes());
        self.find_hashed(text.as_bytes(), hash).unwrap_or_else(|| self.push(text, hash))
    }

    /// `None` unless the bytes are UTF-8, which is checked only when they are new.
    #[inline]
    pub(crate) fn intern_bytes(&mut self, bytes: &[u8]) -> Option<u32> {
        if self.defers(bytes) {
            return Some(self.append_time(str::from_utf8(bytes).ok()?));
        }
        let hash = self.hash(bytes);
        self.find_hashed(bytes, hash).or_else(|| Some(self.push(str::from_utf8(bytes).ok()?, hash)))
    }

    /// Until [`Self::settle`], equal times may have different indices. The table must be empty.
    pub(crate) fn defer_times(&mut self) {
        debug_assert_eq!(self.count(), 0);
        self.is_deferring = true;
    }

    /// Ends the deferral. If some time was repeated, gives the index that each index is to be replaced by.
    pub(crate) fn settle(&mut self) -> Option<Vec<u32>> {
        if !std::mem::take(&mut self.is_deferring) {
            return None;
        }
        let mut times = std::mem::take(&mut self.times);
        if times.len() < PARALLEL_TIMES {
            times.sort_unstable()
        } else {
            times.par_sort_unstable()
        }
        let (mut firsts, mut distinct) = (None::<Vec<u32>>, 0);
        for at in 0..times.len() {
            let entry = times[at];
            let mut same_hash =
                times[..distinct].iter().rev().take_while(|&&other| other >> 32 == entry >> 32);
            match same_hash.find(|&&other| self.get(other as u32) == self.get(entry as u32)) {
                Some(&first) => {
                    firsts.get_or_insert_with(|| (0..self.count()).collect())[entry as u32 as usize] =
                        first as u32;
                }
                None => (times[distinct], distinct) = (entry, distinct + 1),
            }
        }
        times.truncate(distinct);
        self.times = times;
        firsts
    }

    #[inline]
    fn defers(&self, bytes: &[u8]) -> bool {
        self.is_deferring && is_like_time(bytes) && self.ends.len() > FEW
    }

    fn append_time(&mut self, text: &str) -> u32 {
        let index = self.count();
        // A dump often has the same text for both readings of a time.
        if self.get(index - 1) == text {
            return index - 1;
        }
        self.text.push_str(text);
        self.ends.push(self.text.len());
        self.times.push(u64::from(self.hash(text.as_bytes())) << 32 | u64::from(index));
        index
    }

    /// Adds the strings of `other`, and gives the index here of each.
    pub(crate) fn absorb(&mut self, other: &Self) -> Vec<u32> {
        if other.ends.len() > FEW {
            self.table.reserve(other.table.len(), |entry| spread(entry.hash));
        }
        self.text.reserve(other.text.len());
        let add = |text: &str| {
            if self.defers(text.as_bytes()) { self.append_time(text) } else { self.intern(text) }
        };
        other.iter().map(add).collect()
    }

    #[inline]
    fn span(&self, index: u32) -> std::ops::Range<usize> {
        let start = index.checked_sub(1).map_or(0, |before| self.ends[before as usize]);
        start..self.ends[index as usize]
    }

    #[inline]
    fn hash(&self, bytes: &[u8]) -> u32 {
        let mut hasher = self.hasher.build_hasher();
        hasher.write(bytes);
        hasher.finish() as u32
    }

    #[inline]
    fn find_hashed(&self, bytes: &[u8], hash: u32) -> Option<u32> {
        let is_at = |index| self.text.as_bytes()[self.span(index)] == *bytes;
        if self.ends.len() <= FEW {
            return (0..self.count()).find(|&index| is_at(index));
        }
        if !self.times.is_empty() && !self.is_deferring && is_like_time(bytes) {
            let later = &self.times[self.times.partition_point(|&entry| entry >> 32 < u64::from(hash))..];
            let mut same_hash = later.iter().take_while(|&&entry| entry >> 32 == u64::from(hash));
            if let Some(&entry) = same_hash.find(|&&entry| is_at(entry as u32)) {
                return Some(entry as u32);
            }
        }
        let entry = self.table.find(spread(hash), |entry| entry.hash == hash && is_at(entry.index));
        entry.map(|entry| entry.index)
    }

    fn push(&mut self, text: &str, hash: u32) -> u32 {
        let index = self.count();
        self.text.push_str(text);
        self.ends.push(self.text.len());
        if self.is_deferring && is_like_time(text.as_bytes()) {
            self.times.push(u64::from(hash) << 32 | u64::from(index));
        }
        if self.ends.len() == FEW + 1 {
            self.table.reserve(4 * FEW, |entry| spread(entry.hash));
            for earlier in 0..index {
                self.enter(self.hash(self.get(earlier).as_bytes()), earlier);
            }
        }
        if self.ends.len() > FEW {
            self.enter(hash, index);
        }
        index
    }

    fn enter(&mut self, hash: u32, index: u32) {
        self.table.insert_unique(spread(hash), StringEntry { hash, index }, |entry| spread(entry.hash));
    }
}

/// Whether it starts as `2026-03-01T09:00:00` does. A wrong guess costs time only.
#[inline]
fn is_like_time(bytes: &[u8]) -> bool {
    bytes.len() >= 19 && bytes[4] == b'-' && bytes[13] == b':'
}

/// The table takes its bucket from the low bits and its tag from the high ones.
#[inline]
fn spread(hash: u32) -> u64 {
    u64::from(hash) << 32 | u64::from(hash)
}

pub(crate) const FIRST_STAND_IN: char = '\u{10F000}';

/// Appends UTF-16 text. A program's string may hold half of a surrogate pair, which UTF-8 cannot:
/// each half stands as a private-use character of its own, so that unequal strings stay unequal.
pub(crate) fn push_utf16(text: &mut String, units: impl IntoIterator<Item = u16>) {
    text.extend(char::decode_utf16(units).map(|decoded| {
        decoded.unwrap_or_else(|half| {
            let stand_in = u32::from(FIRST_STAND_IN) + u32::from(half.unpaired_surrogate() - 0xD800);
            char::from_u32(stand_in).unwrap_or(char::REPLACEMENT_CHARACTER)
        })
    }));
}
