//! Finds where two sequences differ.

use std::ops::Range;

/// After a difference, the sequences are taken to be in step again where so many items agree.
const WINDOW: usize = 4;
/// Up to so many items, removed and added together, are tried in every proportion.
const NEARBY: usize = 12;
const MOST_EDITS: usize = 256;

/// Some old items give way to some new ones.
pub struct SequenceEdit {
    pub old: Range<usize>,
    pub new: Range<usize>,
}

/// Ascending edits that turn one sequence into another, given their lengths and whether two items are the same.
///
/// From `abcdefg` to `acdefgh` they are 1..2 to 1..1, and 7..7 to 6..7. Whatever lies between two edits has been
/// compared, so a poor guess at where to resume only makes an edit longer.
pub fn between(old: usize, new: usize, is_same: impl Fn(usize, usize) -> bool) -> Vec<SequenceEdit> {
    let (mut edits, mut at, mut to) = (Vec::new(), 0, 0);
    loop {
        while at < old && to < new && is_same(at, to) {
            (at, to) = (at + 1, to + 1);
        }
        if (at, to) == (old, new) {
            return edits;
        }
        let agrees = |&(removed, added): &(usize, usize)| {
            let (at, to) = (at + removed, to + added);
            at < old
                && to < new
                && (0..WINDOW.min(old - at).min(new - to)).all(|it| is_same(at + it, to + it))
        };
        let may_resume = at < old && to < new && edits.len() < MOST_EDITS;
        let resumed = may_resume.then(|| guesses(old - at, new - to).find(agrees)).flatten();
        let (removed, added) = resumed.unwrap_or((old - at, new - to));
        edits.push(SequenceEdit { old: at..at + removed, new: to..to + added });
        (at, to) = (at + removed, to + added);
    }
}

/// How many items may have been removed and added, of so many that are left: first a few, then the difference in
/// length, and then a search among the old items for ever later new ones.
fn guesses(old: usize, new: usize) -> impl Iterator<Item = (usize, usize)> {
    let few = (1..=NEARBY).flat_map(|both| (0..=both).map(move |added| (both - added, added)));
    let surplus = (old != new).then(|| (old.saturating_sub(new), new.saturating_sub(old)));
    let later = std::iter::successors(Some(1), |step| Some(step * 4)).take_while(move |&added| added < new);
    few.chain(surplus).chain(later.flat_map(move |added| (0..old).map(move |removed| (removed, added))))
}
