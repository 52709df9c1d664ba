//! One member of every object of a type.
//!
//! A column takes memory in proportion to the values that it holds: where few objects have the
//! member, as with records used as dictionaries, it lists their rows.

use std::borrow::Cow;

use crate::Word;

/// A row is an object's index less the first index of its type.
#[derive(Clone, Debug, Default)]
pub struct Column {
    pub(crate) words: Vec<Word>,
    /// The ascending rows of `words`. Empty in a dense column, whose rows are 0, 1, 2 and so on.
    rows: Vec<u32>,
    /// How many absent members have been filled in to keep the column dense.
    padding: usize,
    /// The number of objects, once the heap is finished.
    len: usize,
}

impl Column {
    /// [`Word::ABSENT`] if the object has no such member.
    #[inline]
    pub fn get(&self, row: u32) -> Word {
        let place =
            if self.rows.is_empty() { Some(row as usize) } else { self.rows.binary_search(&row).ok() };
        place.and_then(|place| self.words.get(place)).copied().unwrap_or(Word::ABSENT)
    }

    /// A word for each object of the type. Borrowed unless few objects have the member.
    pub fn words(&self) -> Cow<'_, [Word]> {
        if self.rows.is_empty() && self.words.len() == self.len {
            return Cow::Borrowed(&self.words);
        }
        let mut words = vec![Word::ABSENT; self.len];
        self.present().for_each(|(row, word)| words[row as usize] = word);
        Cow::Owned(words)
    }

    /// The rows that have the member, with its value, in ascending order.
    pub fn present(&self) -> impl Iterator<Item = (u32, Word)> {
        let row = |place: usize| self.rows.get(place).copied().unwrap_or(place as u32);
        let words = self.words.iter().enumerate().filter(|(_, word)| **word != Word::ABSENT);
        words.map(move |(place, &word)| (row(place), word))
    }

    pub(crate) fn with_capacity(capacity: usize) -> Self {
        Self { words: Vec::with_capacity(capacity), ..Self::default() }
    }

    #[inline]
    pub(crate) fn set(&mut self, row: u32, word: Word) {
        if self.words.len() == row as usize && self.rows.is_empty() {
            self.words.push(word);
        } else {
            self.set_out_of_turn(row, word);
        }
    }

    fn set_out_of_turn(&mut self, row: u32, word: Word) {
        if self.rows.is_empty() && self.pad_to(row as usize) {
            match self.words.get_mut(row as usize) {
                Some(place) => *place = word,
                None => self.words.push(word),
            }
            return;
        }
        if self.rows.is_empty() {
            (self.rows, self.words) = self.present().unzip();
        }
        let is_last = self.rows.last().is_none_or(|&last| last < row);
        match if is_last { Err(self.rows.len()) } else { self.rows.binary_search(&row) } {
            Ok(place) => self.words[place] = word,
            Err(place) => {
                self.rows.insert(place, row);
                self.words.insert(place, word);
            }
        }
    }

    /// Lengthens a dense column, unless that would leave it mostly padding.
    fn pad_to(&mut self, len: usize) -> bool {
        let gap = len.saturating_sub(self.words.len());
        let worthwhile = gap == 0 || self.padding + gap <= 4 * (self.words.len() - self.padding) + 16;
        if worthwhile {
            self.padding += gap;
            self.words.resize(self.words.len() + gap, Word::ABSENT);
        }
        worthwhile
    }

    /// Adds the rows of `other` as rows `first_row` and up.
    pub(crate) fn append(&mut self, first_row: u32, other: &Self, translate: impl Fn(&Word) -> Word) {
        if other.words.is_empty() {
            return;
        }
        if self.rows.is_empty() && other.rows.is_empty() && self.pad_to(first_row as usize) {
            self.words.extend(other.words.iter().map(translate));
            self.padding += other.padding;
        } else {
            other.present().for_each(|(row, word)| self.set(first_row + row, translate(&word)));
        }
    }

    pub(crate) fn finish(&mut self, len: usize) {
        self.len = len;
        if self.rows.is_empty() && !self.words.is_empty() {
            self.pad_to(len);
        }
    }
}
