//! Gates over many literals: how many of them are true, and how two rows of them compare.

use super::{Circuit, Lit};

/// Up to this many literals, one clause for each pair is smaller than a ladder.
const PAIRWISE_LIMIT: usize = 8;

impl Circuit {
    pub fn at_most_one(&mut self, lits: &[Lit]) -> Lit {
        let mut clashes = Vec::new();
        let mut seen = Lit::FALSE;
        for (index, &lit) in lits.iter().enumerate() {
            if lits.len() <= PAIRWISE_LIMIT {
                clashes.extend(lits[..index].iter().map(|&earlier| self.and(earlier, lit)));
            } else {
                clashes.push(self.and(seen, lit));
                seen = self.or(seen, lit);
            }
        }
        !self.any(clashes)
    }

    pub fn exactly_one(&mut self, lits: &[Lit]) -> Lit {
        let (some, lone) = (self.any(lits.iter().copied()), self.at_most_one(lits));
        self.and(some, lone)
    }

    pub fn at_most(&mut self, lits: &[Lit], most: usize) -> Lit {
        if most >= lits.len() { Lit::TRUE } else { !self.totalizer(lits, most + 1)[most] }
    }

    /// Whether the first literals of the pairs, read as a binary number, are at least the second ones.
    pub fn lexically_at_least(&mut self, pairs: &[(Lit, Lit)]) -> Lit {
        pairs.iter().rev().fold(Lit::TRUE, |rest, &(a, b)| {
            let (no_less, greater) = (self.implies(b, a), self.and(a, !b));
            let goes_on = self.or(greater, rest);
            self.and(no_less, goes_on)
        })
    }

    /// Element `i` is true if more than `i` of the literals are. There are `limit` elements, or as
    /// many as there are literals if those are fewer.
    pub fn totalizer(&mut self, lits: &[Lit], limit: usize) -> Vec<Lit> {
        if lits.len() <= 1 {
            return lits[..lits.len().min(limit)].to_vec();
        }
        let (left, right) = lits.split_at(lits.len() / 2);
        let (left, right) = (self.totalizer(left, limit), self.totalizer(right, limit));
        let at_least =
            |side: &[Lit], count: usize| count.checked_sub(1).map_or(Lit::TRUE, |index| side[index]);
        (1..=limit.min(lits.len()))
            .map(|total| {
                let splits = total.saturating_sub(right.len())..=total.min(left.len());
                let ways: Vec<_> = splits
                    .map(|count| self.and(at_least(&left, count), at_least(&right, total - count)))
                    .collect();
                self.any(ways)
            })
            .collect()
    }
}
