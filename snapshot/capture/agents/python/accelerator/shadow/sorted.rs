//! The items of a large set in the order of their texts, which is how a dump lists them.

use std::rc::Rc;

use super::edits::SequenceEdit;

type ItemText = Rc<[u8]>;

pub struct SortedItems {
    /// In the order of the set itself.
    texts: Vec<ItemText>,
    pub sorted: Vec<ItemText>,
}

impl SortedItems {
    pub fn new(texts: Vec<ItemText>) -> Self {
        let mut sorted = texts.clone();
        sorted.sort_unstable();
        Self { texts, sorted }
    }

    /// Takes in edits of the set's own order, and gives those of the sorted one. `text` gives that of a new item.
    pub fn apply(&mut self, edits: &[SequenceEdit], text: impl Fn(usize) -> ItemText) -> Vec<SequenceEdit> {
        let mut changes = Vec::new();
        for edit in edits.iter().rev() {
            let added: Vec<_> = edit.new.clone().map(&text).collect();
            changes.extend(added.iter().map(|text| (Rc::clone(text), 1)));
            changes.extend(self.texts.splice(edit.old.clone(), added).map(|text| (text, -1_isize)));
        }
        changes.sort_unstable();
        let (mut found, mut added, mut shift) = (Vec::<SequenceEdit>::new(), Vec::new(), 0);
        // An item that has only moved within the set is both removed and added.
        for same in changes.chunk_by(|one, other| one.0 == other.0) {
            let (text, surplus) = (&same[0].0, same.iter().map(|change| change.1).sum::<isize>());
            let (fewer, more) = (surplus.min(0).unsigned_abs(), surplus.max(0).unsigned_abs());
            let at = self.sorted.partition_point(|other| other < text);
            let to = at.wrapping_add_signed(shift);
            match found.last_mut() {
                _ if surplus == 0 => continue,
                Some(last) if last.old.end == at => (last.old.end, last.new.end) = (at + fewer, to + more),
                _ => found.push(SequenceEdit { old: at..at + fewer, new: to..to + more }),
            }
            added.extend(std::iter::repeat_n(Rc::clone(text), more));
            shift += surplus;
        }
        for edit in found.iter().rev() {
            self.sorted.splice(edit.old.clone(), added.split_off(added.len() - edit.new.len()));
        }
        found
    }
}
