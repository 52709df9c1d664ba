//! Finite relations, as sorted lists of distinct tuples.

use std::collections::BTreeSet;
use std::rc::Rc;

use embee_state::{Deadline, Relation, StateValue};

use crate::halt::{Evaluated, TOO_LARGE};

/// No relation is built with more cells than this.
pub const MAX_CELLS: usize = 1 << 25;
const TUPLES_BETWEEN_CLOCK_READS: usize = 1 << 12;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct TupleTable {
    arity: usize,
    cells: Rc<[StateValue]>,
}

impl From<&Relation> for TupleTable {
    fn from(relation: &Relation) -> Self {
        Self { arity: relation.arity(), cells: relation.cells().into() }
    }
}

impl TupleTable {
    /// From tuples laid end to end, in any order and with repeats.
    pub fn new(arity: usize, cells: Vec<StateValue>) -> Self {
        if cells.chunks_exact(arity).is_sorted_by(|a, b| a < b) {
            return Self { arity, cells: cells.into() };
        }
        let mut tuples: Vec<_> = cells.chunks_exact(arity).collect();
        tuples.sort();
        tuples.dedup();
        Self { arity, cells: tuples.concat().into() }
    }

    /// As [`Self::new`], for so many tuples that sorting them may pass the deadline.
    fn sorted(arity: usize, cells: Vec<StateValue>, deadline: Deadline) -> Evaluated<Self> {
        let is_long = cells.len() > TUPLES_BETWEEN_CLOCK_READS;
        let between_passes = || if is_long { deadline.check() } else { Ok(()) };
        between_passes()?;
        let mut tuples: Vec<_> = cells.chunks_exact(arity).collect();
        deadline.sort_by(&mut tuples, &|a, b| a.cmp(b))?;
        tuples.dedup();
        between_passes()?;
        Ok(Self { arity, cells: tuples.concat().into() })
    }

    pub fn singleton(value: StateValue) -> Self {
        Self { arity: 1, cells: Rc::new([value]) }
    }

    pub fn to_relation(&self) -> Relation {
        Relation::from_cells(self.arity, self.cells.to_vec())
    }

    pub fn arity(&self) -> usize {
        self.arity
    }

    pub fn len(&self) -> usize {
        self.cells.len() / self.arity
    }

    pub fn cells(&self) -> &[StateValue] {
        &self.cells
    }

    pub fn tuples(&self) -> std::slice::ChunksExact<'_, StateValue> {
        self.cells.chunks_exact(self.arity)
    }

    pub fn starting_with(&self, prefix: &[StateValue]) -> impl Iterator<Item = &[StateValue]> {
        let (mut low, mut high) = (0, self.len());
        while low < high {
            let middle = low.midpoint(high);
            if &self.cells[middle * self.arity..][..prefix.len()] < prefix {
                low = middle + 1;
            } else {
                high = middle;
            }
        }
        self.cells[low * self.arity..].chunks_exact(self.arity).take_while(|tuple| tuple.starts_with(prefix))
    }

    pub fn contains(&self, tuple: &[StateValue]) -> bool {
        self.starting_with(tuple).next().is_some()
    }

    pub fn filter(&self, mut keep: impl FnMut(&[StateValue]) -> bool) -> Self {
        Self {
            arity: self.arity,
            cells: self.tuples().filter(|tuple| keep(tuple)).flatten().copied().collect(),
        }
    }

    /// As [`Self::filter`], for a test that is slow enough to pass the deadline.
    pub fn filter_until(&self, deadline: Deadline, keep: impl Fn(&[StateValue]) -> bool) -> Evaluated<Self> {
        let mut cells = Vec::new();
        for (done, tuple) in self.tuples().enumerate() {
            check_now_and_then(deadline, done)?;
            if keep(tuple) {
                cells.extend_from_slice(tuple);
            }
        }
        Ok(Self { arity: self.arity, cells: cells.into() })
    }

    pub fn union(&self, other: &Self) -> Self {
        Self::new(self.arity, [self.cells(), other.cells()].concat())
    }

    /// Each tuple replaced by these of its columns.
    pub fn project(&self, columns: &[usize], deadline: Deadline) -> Evaluated<Self> {
        let cells = self.tuples().flat_map(|tuple| columns.iter().map(|&column| tuple[column]));
        Self::sorted(columns.len(), cells.collect(), deadline)
    }

    pub fn product(&self, other: &Self) -> Evaluated<Self> {
        let arity = self.arity + other.arity;
        if self.len().saturating_mul(other.len()).saturating_mul(arity) > MAX_CELLS {
            return Err(TOO_LARGE);
        }
        let pairs = self.tuples().flat_map(|a| other.tuples().flat_map(move |b| a.iter().chain(b)));
        Ok(Self { arity, cells: pairs.copied().collect() })
    }

    pub fn join(&self, other: &Self, deadline: Deadline) -> Evaluated<Self> {
        let mut cells = Vec::new();
        for (done, left) in self.tuples().enumerate() {
            check_now_and_then(deadline, done)?;
            let (front, last) = left.split_at(self.arity - 1);
            for right in other.starting_with(last) {
                cells.extend_from_slice(front);
                cells.extend_from_slice(&right[1..]);
            }
            if cells.len() > MAX_CELLS {
                return Err(TOO_LARGE);
            }
        }
        Self::sorted(self.arity + other.arity - 2, cells, deadline)
    }

    /// The pairs that a path of one or more steps connects.
    pub fn closure(&self, deadline: Deadline) -> Evaluated<Self> {
        let mut cells = Vec::new();
        for &start in self.project(&[0], deadline)?.cells() {
            let mut reached = BTreeSet::new();
            let mut frontier = vec![start];
            while let Some(from) = frontier.pop() {
                frontier
                    .extend(self.starting_with(&[from]).map(|pair| pair[1]).filter(|&to| reached.insert(to)));
            }
            cells.extend(reached.into_iter().flat_map(|end| [start, end]));
            deadline.check()?;
            if cells.len() > MAX_CELLS {
                return Err(TOO_LARGE);
            }
        }
        Ok(Self::new(2, cells))
    }
}

fn check_now_and_then(deadline: Deadline, tuples_done: usize) -> Evaluated<()> {
    if (tuples_done + 1).is_multiple_of(TUPLES_BETWEEN_CLOCK_READS) {
        deadline.check()?;
    }
    Ok(())
}
