//! The relational operators on matrices.

use embee_state::Stop;

use super::{Algebra, Cell, Matrix, MatrixRows};
use crate::circuit::Lit;

impl Algebra {
    /// Calls `visit` with each row that may begin with `prefix`, and the condition that it is there and does.
    fn matching(&mut self, matrix: &Matrix, prefix: &[Cell], mut visit: impl FnMut(&mut Self, &[Cell], Lit)) {
        let exact =
            if matrix.is_plain() { prefix.iter().take_while(|cell| cell.is_plain()).count() } else { 0 };
        let rows = matrix.starting_with(&prefix[..exact]);
        self.steps += rows.len();
        for index in rows {
            let (tuple, lit) = matrix.row(index);
            let same = self.same_tuple(&prefix[exact..], &tuple[exact..prefix.len()]);
            let lit = self.circuit.and(lit, same);
            visit(self, tuple, lit);
        }
    }

    /// Whether some tuple begins with these cells; for a whole tuple, whether it is there.
    pub fn has_prefix(&mut self, matrix: &Matrix, prefix: &[Cell]) -> Lit {
        let mut ways = smallvec::SmallVec::<[Lit; 8]>::new();
        self.matching(matrix, prefix, |_, _, lit| ways.push(lit));
        self.circuit.any(ways)
    }

    /// Keeps each tuple under one more condition.
    pub fn filter(
        &mut self,
        matrix: &Matrix,
        mut condition: impl FnMut(&mut Self, &[Cell]) -> Lit,
    ) -> Result<Matrix, Stop> {
        let mut spent = self.spend(matrix.len());
        let kept = matrix.map(|tuple, lit| {
            if spent.is_err() {
                return Lit::FALSE;
            }
            let condition = condition(self, tuple);
            spent = self.spend(0);
            self.circuit.and(lit, condition)
        });
        spent.map(|()| kept)
    }

    pub fn unite(&mut self, a: &Matrix, b: &Matrix) -> Result<Matrix, Stop> {
        self.spend_tuples(a.len() + b.len())?;
        Ok(a.merge(b, |a, b| self.circuit.or(a, b)))
    }

    pub fn multiply(&mut self, a: &Matrix, b: &Matrix) -> Result<Matrix, Stop> {
        self.spend_tuples(a.len().saturating_mul(b.len()))?;
        let mut rows = MatrixRows::new(a.arity() + b.arity());
        for (front, x) in a.iter() {
            b.iter().for_each(|(back, y)| rows.push_pair(front, back, self.circuit.and(x, y)));
        }
        Ok(rows.finish(&mut self.circuit))
    }

    pub fn compose(&mut self, a: &Matrix, b: &Matrix) -> Result<Matrix, Stop> {
        let mut rows = MatrixRows::new(a.arity() + b.arity() - 2);
        for (tuple, x) in a.iter() {
            let (front, link) = tuple.split_at(a.arity() - 1);
            self.matching(b, link, |this, back, y| rows.push_pair(front, &back[1..], this.circuit.and(x, y)));
            self.spend(1)?;
            if rows.len() > self.circuit.budget() {
                return Err(self.too_large());
            }
        }
        Ok(rows.finish(&mut self.circuit))
    }

    /// Every tuple with its cells rearranged or dropped.
    pub fn project(&mut self, matrix: &Matrix, columns: &[usize]) -> Result<Matrix, Stop> {
        self.spend(matrix.len())?;
        let mut rows = MatrixRows::new(columns.len());
        let mut projected = Vec::new();
        for (tuple, lit) in matrix.iter() {
            projected.clear();
            projected.extend(columns.iter().map(|&column| tuple[column]));
            rows.push(&projected, lit);
        }
        Ok(rows.finish(&mut self.circuit))
    }

    /// The same relation, with no value present twice, so that its tuples can be counted.
    pub fn distinct(&mut self, matrix: &Matrix) -> Result<Matrix, Stop> {
        if matrix.is_plain() {
            return Ok(matrix.clone());
        }
        let is_plain = |tuple: &[Cell]| tuple.iter().all(|cell| cell.is_plain());
        self.filter(matrix, |this, tuple| {
            if is_plain(tuple) {
                return Lit::TRUE;
            }
            this.steps += matrix.len();
            let rivals = matrix.iter().filter(|&(rival, _)| is_plain(rival) || rival < tuple);
            let repeats: Vec<Lit> = rivals
                .map(|(rival, lit)| {
                    let same = this.same_tuple(tuple, rival);
                    this.circuit.and(lit, same)
                })
                .collect();
            !this.circuit.any(repeats)
        })
    }

    /// Whether no two tuples share the cell in this column.
    pub fn is_key(&mut self, matrix: &Matrix, column: usize) -> Result<Lit, Stop> {
        let matrix = self.distinct(matrix)?;
        let by_key = self.project(&matrix, &[column, 1 - column])?;
        let mut unique = Vec::new();
        for (key, _) in self.project(&matrix, &[column])?.iter() {
            let mut lits = Vec::new();
            self.matching(&by_key, key, |_, _, lit| lits.push(lit));
            unique.push(self.circuit.at_most_one(&lits));
            self.spend(1)?;
        }
        Ok(self.circuit.all(unique))
    }
}
