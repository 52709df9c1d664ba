//! Sets of tuples, stored by column where their shape allows it.

use std::ops::Range;
use std::sync::Arc;

use crate::{Atom, StateValue};

/// A finite set of tuples, in ascending order. Cloning shares the storage.
#[derive(Clone, Debug)]
pub struct Relation {
    arity: usize,
    len: usize,
    layout: Arc<Layout>,
}

/// Any relation may come in any layout that fits it.
#[derive(Debug)]
pub enum Layout {
    /// A set of consecutive atoms.
    Range(Range<Atom>),
    /// Pairs of the atom `first + i` and `values[i]`, unless that is [`StateValue::EMPTY`].
    Column { first: Atom, values: Vec<StateValue> },
    /// The atom `first + i` owns rows `offsets[i]..offsets[i + 1]`, which are sorted and distinct.
    /// A row is the rest of a tuple: `arity - 1` cells.
    Rows { first: Atom, offsets: Vec<u32>, cells: Vec<StateValue> },
    /// Whole tuples, sorted and distinct.
    Tuples(Vec<StateValue>),
}

impl Layout {
    /// Whether this holds tuples of the arity, in the order that its variant states.
    fn is_valid(&self, arity: usize) -> bool {
        let ascends = |cells: &[StateValue], width: usize| {
            cells.len().is_multiple_of(width) && cells.chunks_exact(width).is_sorted_by(|a, b| a < b)
        };
        match self {
            Self::Range(_) => arity == 1,
            Self::Column { .. } => arity == 2,
            Self::Rows { offsets, cells, .. } => {
                let width = arity - 1;
                let start = |row: &u32| *row as usize * width;
                width > 0
                    && offsets.first().map_or(0, start) == 0
                    && offsets.last().map_or(0, start) == cells.len()
                    && offsets.is_sorted()
                    && offsets.windows(2).all(|rows| ascends(&cells[start(&rows[0])..start(&rows[1])], width))
            }
            Self::Tuples(cells) => ascends(cells, arity),
        }
    }
}

impl Relation {
    /// The layout must keep the invariants that its variant states. Membership is a binary search and equality
    /// compares cells in order, so both would be wrong otherwise.
    pub fn new(arity: usize, layout: Layout) -> Self {
        debug_assert!(layout.is_valid(arity), "a relation of arity {arity} is malformed or out of order");
        let len = match &layout {
            Layout::Range(atoms) => atoms.len(),
            Layout::Column { values, .. } => values.iter().filter(|value| !value.is_empty()).count(),
            Layout::Rows { cells, .. } => cells.len() / (arity - 1),
            Layout::Tuples(cells) => cells.len() / arity,
        };
        Self { arity, len, layout: Arc::new(layout) }
    }

    pub fn empty(arity: usize) -> Self {
        Self::new(arity, Layout::Tuples(Vec::new()))
    }

    pub fn singleton(value: StateValue) -> Self {
        Self::new(1, Layout::Tuples(vec![value]))
    }

    pub fn range(atoms: Range<Atom>) -> Self {
        Self::new(1, Layout::Range(atoms))
    }

    /// From tuples laid end to end, in any order and with repeats.
    pub fn from_cells(arity: usize, mut cells: Vec<StateValue>) -> Self {
        debug_assert!(cells.len().is_multiple_of(arity), "the last tuple is incomplete");
        if arity == 1 {
            cells.sort_unstable();
            cells.dedup();
        } else if !cells.chunks_exact(arity).is_sorted_by(|a, b| a < b) {
            let mut tuples: Vec<_> = cells.chunks_exact(arity).collect();
            tuples.sort_unstable();
            tuples.dedup();
            cells = tuples.concat();
        }
        Self::new(arity, Layout::Tuples(cells))
    }

    pub fn from_tuples<T: AsRef<[StateValue]>>(arity: usize, tuples: impl IntoIterator<Item = T>) -> Self {
        let mut cells = Vec::new();
        for tuple in tuples {
            debug_assert_eq!(tuple.as_ref().len(), arity);
            cells.extend_from_slice(tuple.as_ref());
        }
        Self::from_cells(arity, cells)
    }

    pub fn arity(&self) -> usize {
        self.arity
    }

    pub fn len(&self) -> usize {
        self.len
    }

    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    pub fn layout(&self) -> &Layout {
        &self.layout
    }

    /// Visits the tuples in ascending order, without allocating for each.
    pub fn for_each(&self, mut visit: impl FnMut(&[StateValue])) {
        match self.layout() {
            Layout::Range(atoms) => atoms.clone().for_each(|atom| visit(&[StateValue::atom(atom)])),
            Layout::Column { first, values } => {
                for (atom, &value) in (*first..).zip(values).filter(|(_, value)| !value.is_empty()) {
                    visit(&[StateValue::atom(atom), value]);
                }
            }
            Layout::Rows { first, offsets, cells } => {
                let width = self.arity - 1;
                let mut tuple = vec![StateValue::EMPTY; self.arity];
                for (atom, rows) in (*first..).zip(offsets.windows(2)) {
                    tuple[0] = StateValue::atom(atom);
                    for row in cells[rows[0] as usize * width..rows[1] as usize * width].chunks_exact(width) {
                        tuple[1..].copy_from_slice(row);
                        visit(&tuple);
                    }
                }
            }
            Layout::Tuples(cells) => cells.chunks_exact(self.arity).for_each(visit),
        }
    }

    /// The tuples laid end to end, in ascending order. For a set, its members.
    pub fn cells(&self) -> Vec<StateValue> {
        let mut cells = Vec::with_capacity(self.len * self.arity);
        self.for_each(|tuple| cells.extend_from_slice(tuple));
        cells
    }

    pub fn tuples(&self) -> Vec<Vec<StateValue>> {
        let mut tuples = Vec::with_capacity(self.len);
        self.for_each(|tuple| tuples.push(tuple.to_vec()));
        tuples
    }

    pub fn contains(&self, tuple: &[StateValue]) -> bool {
        let Some((&head, rest)) = tuple.split_first() else { return false };
        match self.layout() {
            Layout::Range(atoms) => head.as_atom().is_some_and(|atom| atoms.contains(&atom)),
            Layout::Column { first, values } => {
                offset(head, *first).and_then(|index| values.get(index)) == rest.first()
            }
            Layout::Rows { first, offsets, cells } => {
                let width = self.arity - 1;
                let rows = offset(head, *first).and_then(|index| offsets.get(index..index + 2));
                rows.is_some_and(|rows| {
                    has_row(&cells[rows[0] as usize * width..rows[1] as usize * width], rest)
                })
            }
            Layout::Tuples(cells) => has_row(cells, tuple),
        }
    }
}

impl PartialEq for Relation {
    fn eq(&self, other: &Self) -> bool {
        (self.arity, self.len) == (other.arity, other.len)
            && match (self.layout(), other.layout()) {
                (Layout::Tuples(a), Layout::Tuples(b)) => a == b,
                _ => Arc::ptr_eq(&self.layout, &other.layout) || self.cells() == other.cells(),
            }
    }
}

impl Eq for Relation {}

fn offset(owner: StateValue, first: Atom) -> Option<usize> {
    owner.as_atom()?.checked_sub(first).map(|index| index as usize)
}

fn has_row(sorted: &[StateValue], row: &[StateValue]) -> bool {
    if let [value] = row {
        return sorted.binary_search(value).is_ok();
    }
    let (mut low, mut high) = (0, sorted.len() / row.len());
    while low < high {
        let middle = low.midpoint(high);
        match sorted[middle * row.len()..][..row.len()].cmp(row) {
            std::cmp::Ordering::Less => low = middle + 1,
            std::cmp::Ordering::Equal => return true,
            std::cmp::Ordering::Greater => high = middle,
        }
    }
    false
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_layout_is_valid_only_in_ascending_order() {
        let atoms = |atoms: &[Atom]| atoms.iter().copied().map(StateValue::atom).collect::<Vec<_>>();
        assert!(Layout::Tuples(atoms(&[0, 2, 1, 0])).is_valid(2));
        for cells in [&[1, 0, 0, 2][..], &[0, 2, 0, 2], &[0, 2, 1]] {
            assert!(!Layout::Tuples(atoms(cells)).is_valid(2), "{cells:?}");
        }
        let rows =
            |offsets: &[u32]| Layout::Rows { first: 0, offsets: offsets.to_vec(), cells: atoms(&[1, 2, 0]) };
        assert!(rows(&[0, 2, 3]).is_valid(2));
        for offsets in [&[0, 1, 3][..], &[0, 2], &[1, 2, 3], &[0, 4, 3]] {
            assert!(!rows(offsets).is_valid(2), "{offsets:?}");
        }
    }
}
