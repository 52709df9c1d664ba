//! The running result of an aggregate, in at most four words: a count, a sum, or the best rows so far.
//!
//! The invariant is that merging the totals of two sets of rows gives the same result as adding all their
//! rows to one total. The bulk forms rely on that to combine groups, prefixes, subtrees and boxes.
//!
//! For `max`, the rows `3, 9` give the total `9`, the rows `4` give `4`, and merging the two gives `9`.

use std::cmp::Ordering;

use embee_state::StateValue;

use crate::form::Aggregate;
use crate::integers::Numbers;

/// Marks a word that no row has filled. `StateValue::EMPTY` cannot do that, because a row's own cell may be empty.
pub const VACANT: StateValue = StateValue::text(u32::MAX);

/// A reducer uses the first [`Reducer::width`] words.
pub type Total = [StateValue; 4];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reducer {
    Count {
        cap: Option<u32>,
    },
    Sum,
    /// The first two different values.
    Two,
    Best {
        greatest: bool,
    },
    /// The best row, and the best of those whose second cell differs from its.
    BestTwo {
        greatest: bool,
    },
}

impl Reducer {
    /// `None` for an aggregate that keeps its rows.
    pub fn of(kind: Aggregate, terms: usize) -> Option<Self> {
        Some(match kind {
            Aggregate::Exists => Self::Count { cap: Some(1) },
            Aggregate::Count { cap: Some(2) } if terms == 1 => Self::Two,
            Aggregate::Count { cap } => Self::Count { cap },
            Aggregate::Sum { .. } => Self::Sum,
            Aggregate::Summary { greatest: None, .. } => Self::Two,
            Aggregate::Summary { greatest: Some(greatest), two: false } => Self::Best { greatest },
            Aggregate::Summary { greatest: Some(greatest), two: true } => Self::BestTwo { greatest },
            Aggregate::Tuples | Aggregate::First => return None,
        })
    }

    pub fn width(self) -> usize {
        match self {
            Self::Two => 2,
            Self::BestTwo { .. } => 4,
            _ => 1,
        }
    }

    /// Whether a row that is added twice changes nothing.
    pub fn is_idempotent(self) -> bool {
        !matches!(self, Self::Count { cap: None | Some(2..) } | Self::Sum)
    }

    /// The total of no rows.
    #[inline]
    pub fn nothing(self) -> Total {
        [if matches!(self, Self::Count { .. } | Self::Sum) { StateValue::index(0) } else { VACANT }; 4]
    }

    #[inline]
    pub fn load(self, words: &[StateValue]) -> Total {
        match *words {
            [a, b, c, d] => [a, b, c, d],
            [a, b] => [a, b, VACANT, VACANT],
            _ => [words[0], VACANT, VACANT, VACANT],
        }
    }

    /// Whether no further row can change the result.
    #[inline]
    pub fn is_full(self, total: &[StateValue]) -> bool {
        match self {
            Self::Count { cap: Some(cap) } => total[0] == StateValue::index(cap),
            Self::Two => total[1] != VACANT,
            _ => false,
        }
    }

    #[inline]
    pub fn add(self, total: &mut [StateValue], row: &[StateValue], numbers: Numbers) {
        match self {
            Self::Count { .. } if self.is_full(total) => {}
            Self::Count { .. } => total[0] = numbers.add(total[0], StateValue::index(1)),
            Self::Sum => total[0] = numbers.add(total[0], row[row.len() - 1]),
            Self::Two if total[0] == VACANT => total[0] = row[0],
            Self::Two if total[1] == VACANT && total[0] != row[0] => total[1] = row[0],
            Self::Two => {}
            Self::Best { greatest } if beats(row[0], total[0], greatest, numbers) => total[0] = row[0],
            Self::Best { .. } => {}
            Self::BestTwo { greatest } if beats(row[0], total[0], greatest, numbers) => {
                if row[1] != total[1] {
                    total.copy_within(..2, 2);
                }
                total[..2].copy_from_slice(row);
            }
            Self::BestTwo { greatest } => {
                if row[1] != total[1] && beats(row[0], total[2], greatest, numbers) {
                    total[2..4].copy_from_slice(row);
                }
            }
        }
    }

    #[inline]
    pub fn merge(self, total: &mut [StateValue], other: &[StateValue], numbers: Numbers) {
        debug_assert!(total.len() >= self.width() && other.len() >= self.width());
        match self {
            Self::Count { cap: Some(cap) } => {
                total[0] = numbers.add(total[0], other[0]).min(StateValue::index(cap))
            }
            Self::Count { cap: None } | Self::Sum => total[0] = numbers.add(total[0], other[0]),
            Self::Two | Self::Best { .. } => self.add_kept_rows(total, other, 1, numbers),
            Self::BestTwo { .. } => self.add_kept_rows(total, other, 2, numbers),
        }
    }

    /// Adds the rows that another total has kept.
    #[inline]
    fn add_kept_rows(
        self,
        total: &mut [StateValue],
        other: &[StateValue],
        row_width: usize,
        numbers: Numbers,
    ) {
        for row in other[..self.width()].chunks_exact(row_width).filter(|row| row[0] != VACANT) {
            self.add(total, row, numbers);
        }
    }

    /// The value of the aggregate as a term.
    #[inline]
    pub fn value(self, total: &Total) -> StateValue {
        match self {
            Self::Two => StateValue::index(u32::from(total[0] != VACANT) + u32::from(total[1] != VACANT)),
            Self::Best { .. } if total[0] == VACANT => StateValue::EMPTY,
            _ => total[0],
        }
    }

    /// The first cell of the best row that is not excluded, if there is such a row.
    #[inline]
    pub fn best(self, total: &Total, excluded: StateValue) -> Option<StateValue> {
        let best = match self {
            Self::Two if total[0] == excluded => total[1],
            Self::BestTwo { .. } if total[1] == excluded => total[2],
            _ => total[0],
        };
        (best != VACANT).then_some(best)
    }

    /// Whether the best value beats a bound, or ties with it where that is enough.
    #[inline]
    pub fn passes(self, best: StateValue, bound: StateValue, strict: bool, numbers: Numbers) -> bool {
        let greatest = matches!(self, Self::Best { greatest: true } | Self::BestTwo { greatest: true });
        (!strict && best == bound) || beats(best, bound, greatest, numbers)
    }
}

#[inline]
fn beats(value: StateValue, other: StateValue, greatest: bool, numbers: Numbers) -> bool {
    other == VACANT
        || numbers.compare(value, other) == if greatest { Ordering::Greater } else { Ordering::Less }
}

/// Many totals of one reducer, laid end to end.
pub struct TotalsColumn {
    pub reducer: Reducer,
    pub width: usize,
    pub words: Vec<StateValue>,
}

impl TotalsColumn {
    pub fn new(reducer: Reducer, len: usize) -> Self {
        Self { reducer, width: reducer.width(), words: vec![reducer.nothing()[0]; len * reducer.width()] }
    }

    #[inline]
    pub fn get(&self, at: u32) -> &[StateValue] {
        &self.words[at as usize * self.width..][..self.width]
    }

    #[inline]
    pub fn get_mut(&mut self, at: u32) -> &mut [StateValue] {
        &mut self.words[at as usize * self.width..][..self.width]
    }

    #[inline]
    pub fn total(&self, at: Option<u32>) -> Total {
        at.map_or(self.reducer.nothing(), |at| self.reducer.load(self.get(at)))
    }

    #[inline]
    pub fn prefetch(&self, rows: impl Iterator<Item = u32>) {
        std::hint::black_box(rows.fold(0, |sum, at| sum ^ self.words[at as usize * self.width].bits()));
    }

    #[inline]
    pub fn push(&mut self, total: &Total) {
        self.words.extend(total[..self.width].iter().copied());
    }
}
