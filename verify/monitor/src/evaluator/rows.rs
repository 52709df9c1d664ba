//! The relations that a query works with. They are small, so most need no memory of their own.
//!
//! The invariant is that the tuples are sorted and distinct. They are laid end to end: `{1->2, 3->4}` is
//! `[1, 2, 3, 4]`.

use embee_state::{Layout, Relation, StateValue};

use super::RowCells;

#[derive(Clone, PartialEq)]
pub struct ValueRows {
    pub arity: usize,
    pub cells: RowCells,
}

impl ValueRows {
    /// From tuples in any order and with repeats.
    pub fn new(arity: usize, cells: RowCells) -> Self {
        match cells.chunks_exact(arity).is_sorted_by(|a, b| a < b) {
            true => Self { arity, cells },
            false => Self::of(&Relation::from_cells(arity, cells.into_vec())),
        }
    }

    /// The set of a value, which may be [`StateValue::EMPTY`].
    pub fn lone(value: StateValue) -> Self {
        Self { arity: 1, cells: RowCells::from_buf_and_len([value; 2], usize::from(!value.is_empty())) }
    }

    pub fn of(relation: &Relation) -> Self {
        let mut cells = RowCells::with_capacity(relation.len() * relation.arity());
        relation.for_each(|tuple| tuple.iter().for_each(|&cell| cells.push(cell)));
        Self { arity: relation.arity(), cells }
    }

    pub fn len(&self) -> usize {
        self.cells.len() / self.arity
    }

    pub fn tuples(&self) -> impl Iterator<Item = &[StateValue]> {
        self.cells.chunks_exact(self.arity)
    }

    pub fn contains(&self, tuple: &[StateValue]) -> bool {
        debug_assert_eq!(tuple.len(), self.arity);
        starting_with(&self.cells, self.arity, tuple[0]).any(|own| own == tuple)
    }

    pub fn join(&self, right: &Self) -> Self {
        self.join_by(right.arity, |key, visit| {
            starting_with(&right.cells, right.arity, key).for_each(|it| visit(&it[1..]))
        })
    }

    /// Takes time for the tuples that match, and none for the rest of `right`.
    pub fn join_stored(&self, right: &Relation) -> Self {
        let width = right.arity() - 1;
        self.join_by(right.arity(), |key, visit| {
            let place = |first| Some(key.as_atom()?.checked_sub(first)? as usize);
            match *right.layout() {
                Layout::Range(_) => {
                    right.contains(&[key]).then_some(&[]).into_iter().for_each(|it| visit(it))
                }
                Layout::Column { first, ref values } => {
                    let value = place(first).and_then(|place| values.get(place)).filter(|it| !it.is_empty());
                    value.into_iter().for_each(|&value| visit(&[value]));
                }
                Layout::Rows { first, ref offsets, ref cells } => {
                    if let Some(&[start, end]) = place(first).and_then(|place| offsets.get(place..place + 2))
                    {
                        cells[start as usize * width..end as usize * width]
                            .chunks_exact(width)
                            .for_each(visit);
                    }
                }
                Layout::Tuples(ref cells) => {
                    starting_with(cells, width + 1, key).for_each(|it| visit(&it[1..]))
                }
            }
        })
    }

    fn join_by(&self, right_arity: usize, rests: impl Fn(StateValue, &mut dyn FnMut(&[StateValue]))) -> Self {
        let mut cells = RowCells::new();
        for (&key, front) in self.tuples().filter_map(<[StateValue]>::split_last) {
            rests(key, &mut |rest| cells.extend(front.iter().chain(rest).copied()));
        }
        Self::new(self.arity + right_arity - 2, cells)
    }

    pub fn union(&self, other: &Self) -> Self {
        Self::new(self.arity, self.cells.iter().chain(&other.cells).copied().collect())
    }

    pub fn product(&self, other: &Self) -> Self {
        let pairs =
            self.tuples().flat_map(|front| other.tuples().flat_map(move |back| front.iter().chain(back)));
        Self { arity: self.arity + other.arity, cells: pairs.copied().collect() }
    }

    pub fn overridden_by(&self, other: &Self) -> Self {
        let kept =
            self.tuples().filter(|tuple| starting_with(&other.cells, other.arity, tuple[0]).next().is_none());
        Self::new(self.arity, kept.flatten().chain(&other.cells).copied().collect())
    }

    pub fn transposed(&self) -> Self {
        Self::new(2, self.tuples().flat_map(|pair| [pair[1], pair[0]]).collect())
    }
}

fn starting_with(cells: &[StateValue], arity: usize, key: StateValue) -> impl Iterator<Item = &[StateValue]> {
    let (mut low, mut high) = (0, cells.len() / arity);
    while low < high {
        let middle = low.midpoint(high);
        if cells[middle * arity] < key { low = middle + 1 } else { high = middle }
    }
    cells[low * arity..].chunks_exact(arity).take_while(move |tuple| tuple[0] == key)
}
