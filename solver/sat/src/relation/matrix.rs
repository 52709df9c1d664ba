//! A sparse matrix of literals: the tuples that a relation may hold, and when it does.

use std::cmp::Ordering;
use std::ops::Range;

use super::Cell;
use crate::circuit::{Circuit, Lit};

/// Tuples ascend, none repeats, and no literal is false. Two tuples that are not plain may still be equal.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Matrix {
    rows: MatrixRows,
    plain: bool,
}

/// Tuples with their literals, in any order and with repeats.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct MatrixRows {
    arity: usize,
    cells: Vec<Cell>,
    lits: Vec<Lit>,
}

impl MatrixRows {
    pub fn new(arity: usize) -> Self {
        Self { arity, cells: Vec::new(), lits: Vec::new() }
    }

    pub fn len(&self) -> usize {
        self.lits.len()
    }

    pub fn push(&mut self, tuple: &[Cell], lit: Lit) {
        self.push_pair(tuple, &[], lit);
    }

    /// Adds the tuple that is `front` followed by `back`.
    pub fn push_pair(&mut self, front: &[Cell], back: &[Cell], lit: Lit) {
        debug_assert_eq!(front.len() + back.len(), self.arity);
        if lit != Lit::FALSE {
            self.cells.extend_from_slice(front);
            self.cells.extend_from_slice(back);
            self.lits.push(lit);
        }
    }

    /// A repeated tuple is there if any of its literals is true.
    pub fn finish(self, circuit: &mut Circuit) -> Matrix {
        if (1..self.len()).all(|index| self.tuple(index - 1) < self.tuple(index)) {
            return self.already_sorted();
        }
        let mut order: Vec<usize> = (0..self.len()).collect();
        order.sort_by(|&a, &b| self.tuple(a).cmp(self.tuple(b)));
        let mut merged = Self::new(self.arity);
        for run in order.chunk_by(|&a, &b| self.tuple(a) == self.tuple(b)) {
            merged.push(self.tuple(run[0]), circuit.any(run.iter().map(|&index| self.lits[index])));
        }
        merged.already_sorted()
    }

    fn already_sorted(self) -> Matrix {
        debug_assert!(
            (1..self.len()).all(|index| self.tuple(index - 1) < self.tuple(index)),
            "tuples must ascend"
        );
        debug_assert!(!self.lits.contains(&Lit::FALSE));
        Matrix { plain: self.cells.iter().all(|cell| cell.is_plain()), rows: self }
    }

    fn tuple(&self, index: usize) -> &[Cell] {
        &self.cells[index * self.arity..][..self.arity]
    }
}

impl Matrix {
    pub fn empty(arity: usize) -> Self {
        MatrixRows::new(arity).already_sorted()
    }

    pub fn singleton(cell: Cell) -> Self {
        MatrixRows { arity: 1, cells: vec![cell], lits: vec![Lit::TRUE] }.already_sorted()
    }

    pub fn arity(&self) -> usize {
        self.rows.arity
    }

    pub fn len(&self) -> usize {
        self.rows.len()
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    pub fn is_plain(&self) -> bool {
        self.plain
    }

    pub fn is_constant(&self) -> bool {
        self.plain && self.lits().iter().all(|&lit| lit == Lit::TRUE)
    }

    pub fn as_singleton(&self) -> Option<Cell> {
        (self.arity() == 1 && self.lits() == [Lit::TRUE]).then(|| self.rows.cells[0])
    }

    pub fn lits(&self) -> &[Lit] {
        &self.rows.lits
    }

    pub fn row(&self, index: usize) -> (&[Cell], Lit) {
        (self.rows.tuple(index), self.rows.lits[index])
    }

    pub fn iter(&self) -> impl Iterator<Item = (&[Cell], Lit)> {
        (0..self.len()).map(|index| self.row(index))
    }

    /// The rows whose tuples begin with exactly these cells.
    pub fn starting_with(&self, prefix: &[Cell]) -> Range<usize> {
        let head = |index: usize| &self.rows.tuple(index)[..prefix.len()];
        let (mut low, mut high) = (0, self.len());
        while low < high {
            let middle = low.midpoint(high);
            if head(middle) < prefix { low = middle + 1 } else { high = middle }
        }
        low..(low..self.len()).find(|&index| head(index) != prefix).unwrap_or(self.len())
    }

    /// The literal of exactly this tuple.
    pub fn get(&self, tuple: &[Cell]) -> Lit {
        self.starting_with(tuple).next().map_or(Lit::FALSE, |index| self.rows.lits[index])
    }

    /// The same tuples with other literals.
    pub fn map(&self, mut replace: impl FnMut(&[Cell], Lit) -> Lit) -> Self {
        let mut rows = MatrixRows::new(self.arity());
        self.iter().for_each(|(tuple, lit)| rows.push(tuple, replace(tuple, lit)));
        rows.already_sorted()
    }

    /// The tuples of both, each with a literal made from its two.
    pub fn merge(&self, other: &Self, mut combine: impl FnMut(Lit, Lit) -> Lit) -> Self {
        let mut rows = MatrixRows::new(self.arity());
        let (mut left, mut right) = (0, 0);
        while left < self.len() || right < other.len() {
            let order = match (left < self.len(), right < other.len()) {
                (true, true) => self.rows.tuple(left).cmp(other.rows.tuple(right)),
                (true, false) => Ordering::Less,
                _ => Ordering::Greater,
            };
            let a = order.is_le().then(|| self.row(left));
            let b = order.is_ge().then(|| other.row(right));
            let lit = |row: Option<(&[Cell], Lit)>| row.map_or(Lit::FALSE, |row| row.1);
            rows.push(a.or(b).map_or(&[], |row| row.0), combine(lit(a), lit(b)));
            left += usize::from(order.is_le());
            right += usize::from(order.is_ge());
        }
        rows.already_sorted()
    }
}
