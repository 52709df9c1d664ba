//! The sizes of sets. A small size is kept in unary as well as in binary, and comparisons use the unary form.
//! Unit propagation can then refute `#S < 2` as soon as two members are true, which it cannot do through an
//! adder.

use num_traits::ToPrimitive;

use super::{Bits, Circuit, Lit};

const MOST_IN_UNARY: usize = 32;

fn at_least(more_than: &[Lit], count: usize) -> Lit {
    count.checked_sub(1).map_or(Lit::TRUE, |index| more_than.get(index).copied().unwrap_or(Lit::FALSE))
}

impl Circuit {
    /// How many of the literals are true, in no more than `width` bits.
    pub(crate) fn count(&mut self, lits: &[Lit], width: usize) -> Bits {
        if lits.len() > MOST_IN_UNARY || lits.iter().all(|lit| lit.as_constant().is_some()) {
            return self.sum(&lits.iter().map(|&lit| Bits::flag(lit)).collect::<Vec<_>>(), width);
        }
        let more_than = self.totalizer(lits, lits.len());
        let digit = |place: u32| {
            let starts = (1 << place..=lits.len()).step_by(2 << place);
            let runs: Vec<Lit> =
                starts.map(|start| self.between(&more_than, start, start + (1 << place))).collect();
            self.any(runs)
        };
        let count: Bits = (0..=MOST_IN_UNARY.ilog2() + 1).map(digit).collect();
        if count.width() <= width {
            self.counts.insert(count.clone(), more_than);
        }
        count.wrapped(width)
    }

    pub(super) fn equal_in_unary(&mut self, a: &Bits, b: &Bits) -> Option<Lit> {
        let (a, b) = self.both_in_unary(a, b)?;
        let both_are = |count: usize| {
            let (a, b) = (self.between(&a, count, count + 1), self.between(&b, count, count + 1));
            self.and(a, b)
        };
        let ways: Vec<Lit> = (0..=a.len().min(b.len())).map(both_are).collect();
        Some(self.any(ways))
    }

    pub(super) fn less_in_unary(&mut self, a: &Bits, b: &Bits) -> Option<Lit> {
        let (a, b) = self.both_in_unary(a, b)?;
        if let Some(&Lit::TRUE) = b.last() {
            return Some(!at_least(&a, b.len()));
        }
        let ways: Vec<Lit> =
            (1..=b.len()).map(|count| self.and(!at_least(&a, count), at_least(&b, count))).collect();
        Some(self.any(ways))
    }

    /// `None` unless one is a small count, and the other is too or is a small natural number.
    fn both_in_unary(&self, a: &Bits, b: &Bits) -> Option<(Vec<Lit>, Vec<Lit>)> {
        if !self.counts.contains_key(a) && !self.counts.contains_key(b) {
            return None;
        }
        let unary = |bits: &Bits| {
            let small = || bits.as_constant()?.to_usize().filter(|&number| number <= MOST_IN_UNARY);
            self.counts.get(bits).cloned().or_else(|| Some(vec![Lit::TRUE; small()?]))
        };
        unary(a).zip(unary(b))
    }

    /// The count is at least `start` and below `end`.
    fn between(&mut self, more_than: &[Lit], start: usize, end: usize) -> Lit {
        self.and(at_least(more_than, start), !at_least(more_than, end))
    }
}
