//! The natural order of file names, in which 2 comes before 10.
//!
//! This is the order of a run's steps, so changing it could change a verdict. Neither of two crates gives the
//! same order: of the 79,800 pairs of names that `perf/plumbing` tries, natord 1.0 differs on 4,377 and
//! alphanumeric-sort 1.5 on 960, starting with names that have leading zeros.

use std::cmp::Ordering;

pub(super) fn natural(a: &[u8], b: &[u8]) -> Ordering {
    parts(a).cmp(parts(b)).then_with(|| a.cmp(b))
}

/// A run of digits is one part, ordered by its length without leading zeros and then by its digits.
fn parts(name: &[u8]) -> impl Iterator<Item = (u8, usize, &[u8])> {
    name.chunk_by(|a, b| a.is_ascii_digit() && b.is_ascii_digit()).map(|part| {
        if !part[0].is_ascii_digit() {
            return (part[0], 0, &[][..]);
        }
        let digits = &part[part.iter().take_while(|&&digit| digit == b'0').count()..];
        (b'0', digits.len(), digits)
    })
}
