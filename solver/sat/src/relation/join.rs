//! The join of two relations that may be infinite, taken through the structure of their terms.

use embee_state::Stop;

use super::{Algebra, Matrix, MatrixRows, Rel, Symbolic};

impl Algebra {
    pub fn join(&mut self, a: &Rel, b: &Rel) -> Result<Rel, Stop> {
        if a.is_empty() || b.is_empty() {
            return Ok(Matrix::empty(a.arity() + b.arity() - 2).into());
        }
        match (a.term(), b.term()) {
            (None, None) => self.join_finite(a, b),
            (Some(_), None) if a.arity() == 1 => {
                let kept = self.restrict_domain(a, b, true)?;
                self.columns(&kept, 1..b.arity())
            }
            (None, Some(_)) if b.arity() == 1 => {
                let kept = self.restrict_range(a, b)?;
                self.columns(&kept, 0..a.arity() - 1)
            }
            (Some(Symbolic::Offset(x)), Some(Symbolic::Offset(y))) => Ok(Symbolic::Offset(x + y).into()),
            (_, Some(Symbolic::Offset(0))) => self.restrict_range(a, &Symbolic::Integers.into()),
            (Some(Symbolic::Offset(0)), _) => self.restrict_domain(&Symbolic::Integers.into(), b, true),
            (None, Some(&Symbolic::Offset(by))) => self.shift_column(a, a.arity() - 1, by),
            (Some(&Symbolic::Offset(by)), None) => self.shift_column(b, 0, -by),
            (Some(Symbolic::Union(..) | Symbolic::When(..) | Symbolic::Product(..)), _) => {
                self.join_parts(a, b, true)
            }
            (_, Some(Symbolic::Union(..) | Symbolic::When(..) | Symbolic::Product(..))) => {
                self.join_parts(b, a, false)
            }
            (None, Some(Symbolic::Filter(..))) | (Some(Symbolic::Filter(..)), None) => self.join_filter(a, b),
            _ => self.join_finite(a, b),
        }
    }

    fn join_finite(&mut self, a: &Rel, b: &Rel) -> Result<Rel, Stop> {
        let (a, b) = (self.finite(a)?, self.finite(b)?);
        Ok(self.compose(&a, &b)?.into())
    }

    /// Joins through a union, condition or product, which is on the left of `other` or on its right.
    fn join_parts(&mut self, compound: &Rel, other: &Rel, on_left: bool) -> Result<Rel, Stop> {
        let join = |this: &mut Self, part: &Rel| {
            if on_left { this.join(part, other) } else { this.join(other, part) }
        };
        match compound.term() {
            Some(Symbolic::Union(x, y)) => {
                let (x, y) = (join(self, x)?, join(self, y)?);
                self.union(&x, &y)
            }
            Some(Symbolic::When(condition, x)) => {
                let joined = join(self, x)?;
                self.when(*condition, &joined)
            }
            Some(Symbolic::Product(x, y)) => {
                let (far, near) = if on_left { (x, y) } else { (y, x) };
                if near.arity() + other.arity() == 2 {
                    let common = self.keep(near, other, true)?;
                    let meet = self.is_some(&common)?;
                    return self.when(meet, far);
                }
                let joined = join(self, near)?;
                if on_left { self.product(far, &joined) } else { self.product(&joined, far) }
            }
            _ => join(self, compound),
        }
    }

    /// A join with one cell distributes over intersection and difference, so it is taken cell by cell.
    fn join_filter(&mut self, a: &Rel, b: &Rel) -> Result<Rel, Stop> {
        let on_left = a.term().is_some();
        let (compound, other) = if on_left { (a, b) } else { (b, a) };
        let (Some(Symbolic::Filter(x, y, inside)), Rel::Finite(matrix)) = (compound.term(), other) else {
            return self.join_finite(a, b);
        };
        let mut result: Rel = Matrix::empty(a.arity() + b.arity() - 2).into();
        for (link, _) in self.project(matrix, &[if on_left { 0 } else { matrix.arity() - 1 }])?.iter() {
            let link: Rel = Matrix::singleton(link[0]).into();
            let mut through = |rel: &Rel| if on_left { self.join(rel, &link) } else { self.join(&link, rel) };
            let (x, y) = (through(x)?, through(y)?);
            let image = self.keep(&x, &y, *inside)?;
            let part = if other.arity() == 1 {
                let present = self.is_subset(&link, other)?;
                self.when(present, &image)?
            } else if on_left {
                let rest = self.join(&link, other)?;
                self.product(&image, &rest)?
            } else {
                let rest = self.join(other, &link)?;
                self.product(&rest, &image)?
            };
            result = self.union(&result, &part)?;
        }
        Ok(result)
    }

    fn columns(&mut self, rel: &Rel, columns: std::ops::Range<usize>) -> Result<Rel, Stop> {
        let matrix = self.finite(rel)?;
        Ok(self.project(&matrix, &columns.collect::<Vec<_>>())?.into())
    }

    /// The tuples that have an integer in this column, with `by` added to it.
    fn shift_column(&mut self, rel: &Rel, column: usize, by: i64) -> Result<Rel, Stop> {
        let mut rows = MatrixRows::new(rel.arity());
        for (tuple, lit) in self.finite(rel)?.iter() {
            self.spend(1)?;
            let mut tuple = tuple.to_vec();
            match self.offset(tuple[column], by) {
                Some(moved) => {
                    tuple[column] = moved;
                    rows.push(&tuple, lit);
                }
                None if self.cells.is_integer(tuple[column]) => self.doubt_if(lit, self.infinity),
                None => {}
            }
        }
        Ok(rows.finish(&mut self.circuit).into())
    }
}
