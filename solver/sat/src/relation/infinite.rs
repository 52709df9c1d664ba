//! Relations that may be infinite, as `Int`, `univ` and `iden` are when integers are exact.
//!
//! An infinite relation is kept as a symbolic term. Membership in it is exact, and so are most joins, which
//! is all that declarations and `*r` need. Other operations use *samples*: the state's own integers, and two
//! generic ones that stand for all other negative and all other natural numbers. So `some Int - 3` is true,
//! because a generic integer is in it. `#Int` is unknown, because a generic integer cannot be counted.

use std::rc::Rc;

use embee_state::Stop;
use num_bigint::BigInt;

use super::{Algebra, Cell, Matrix, MatrixRows};
use crate::circuit::{Bits, Lit};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Rel {
    Finite(Rc<Matrix>),
    Symbolic(Rc<Symbolic>),
}

#[derive(Debug, PartialEq, Eq, Hash)]
pub(crate) enum Symbolic {
    Integers,
    Naturals,
    /// Each integer with the one that is this much greater.
    Offset(i64),
    Union(Rel, Rel),
    /// The tuples of the first that are in the second, or with `false` those that are not.
    Filter(Rel, Rel, bool),
    Product(Rel, Rel),
    When(Lit, Rel),
}

impl From<Matrix> for Rel {
    fn from(matrix: Matrix) -> Self {
        Self::Finite(Rc::new(matrix))
    }
}

impl From<Symbolic> for Rel {
    fn from(term: Symbolic) -> Self {
        Self::Symbolic(Rc::new(term))
    }
}

impl Rel {
    pub fn arity(&self) -> usize {
        match self {
            Self::Finite(matrix) => matrix.arity(),
            Self::Symbolic(term) => match &**term {
                Symbolic::Integers | Symbolic::Naturals => 1,
                Symbolic::Offset(_) => 2,
                Symbolic::Union(a, _) | Symbolic::Filter(a, ..) | Symbolic::When(_, a) => a.arity(),
                Symbolic::Product(a, b) => a.arity() + b.arity(),
            },
        }
    }

    pub fn term(&self) -> Option<&Symbolic> {
        match self {
            Self::Finite(_) => None,
            Self::Symbolic(term) => Some(term),
        }
    }

    pub fn is_empty(&self) -> bool {
        matches!(self, Self::Finite(matrix) if matrix.is_empty())
    }
}

impl Algebra {
    pub fn member(&mut self, rel: &Rel, tuple: &[Cell]) -> Lit {
        let term = match rel {
            Rel::Finite(matrix) => return self.has_prefix(matrix, tuple),
            Rel::Symbolic(term) => term,
        };
        let (a, b) = match &**term {
            Symbolic::Integers => return self.cells.is_integer(tuple[0]).into(),
            Symbolic::Naturals => return self.is_natural(tuple[0]),
            Symbolic::Offset(by) => return self.is_offset(tuple[0], tuple[1], *by),
            Symbolic::Union(a, b) => {
                let (a, b) = (self.member(a, tuple), self.member(b, tuple));
                return self.circuit.or(a, b);
            }
            Symbolic::Filter(a, b, inside) => (self.member(a, tuple), self.member(b, tuple).signed(*inside)),
            Symbolic::Product(a, b) => {
                let (front, back) = tuple.split_at(a.arity());
                (self.member(a, front), self.member(b, back))
            }
            Symbolic::When(condition, a) => (*condition, self.member(a, tuple)),
        };
        self.circuit.and(a, b)
    }

    fn is_offset(&mut self, from: Cell, to: Cell, by: i64) -> Lit {
        if !self.cells.is_integer(from) || !self.cells.is_integer(to) {
            return Lit::FALSE;
        }
        self.offset(from, by).map_or(self.infinity, |moved| self.same_cell(moved, to))
    }

    pub(super) fn offset(&mut self, cell: Cell, by: i64) -> Option<Cell> {
        if by == 0 {
            return Some(cell);
        }
        let moved = self.circuit.add(&self.cells.bits(cell)?, &Bits::constant(&BigInt::from(by)));
        Some(self.cells.integer(moved))
    }

    /// Finitely many tuples that cover the relation, where a generic integer covers all the integers that it
    /// stands for. They can decide `some` and `all`, but they cannot be counted.
    pub fn samples(&mut self, rel: &Rel) -> Result<Rc<Matrix>, Stop> {
        let term = match rel {
            Rel::Finite(matrix) => return Ok(Rc::clone(matrix)),
            Rel::Symbolic(term) => term,
        };
        Ok(Rc::new(match &**term {
            Symbolic::Integers | Symbolic::Naturals | Symbolic::Offset(_) => self.sample_integers(rel)?,
            Symbolic::Union(a, b) => {
                let (a, b) = (self.samples(a)?, self.samples(b)?);
                self.unite(&a, &b)?
            }
            Symbolic::Product(a, b) => {
                let (a, b) = (self.samples(a)?, self.samples(b)?);
                self.multiply(&a, &b)?
            }
            Symbolic::Filter(a, b, inside) => {
                let a = self.samples(a)?;
                self.filter(&a, |this, tuple| this.member(b, tuple).signed(*inside))?
            }
            Symbolic::When(condition, a) => {
                let a = self.samples(a)?;
                self.filter(&a, |_, _| *condition)?
            }
        }))
    }

    fn sample_integers(&mut self, rel: &Rel) -> Result<Matrix, Stop> {
        let mut integers = self.cells.listed().to_vec();
        self.spend_tuples(integers.len())?;
        integers.extend([true, false].map(|negative| self.cells.fresh_generic(negative)));
        let mut rows = MatrixRows::new(rel.arity());
        for cell in integers {
            match rel.term() {
                Some(&Symbolic::Offset(by)) => match self.offset(cell, by) {
                    Some(moved) => rows.push(&[cell, moved], Lit::TRUE),
                    None => self.doubt_if(Lit::TRUE, self.infinity),
                },
                _ => rows.push(&[cell], self.member(rel, &[cell])),
            }
        }
        Ok(rows.finish(&mut self.circuit))
    }

    /// The relation as a matrix. Under the conditions in which it is infinite, the result is marked as
    /// doubtful.
    pub fn finite(&mut self, rel: &Rel) -> Result<Rc<Matrix>, Stop> {
        let mark = self.cells.mark();
        let samples = self.samples(rel)?;
        if rel.term().is_none() {
            return Ok(samples);
        }
        Ok(Rc::new(samples.map(|tuple, lit| {
            if tuple.iter().any(|&cell| self.cells.is_generic_since(cell, mark)) {
                self.doubt_if(lit, self.infinity);
                return Lit::FALSE;
            }
            lit
        })))
    }

    pub fn is_some(&mut self, rel: &Rel) -> Result<Lit, Stop> {
        let samples = self.samples(rel)?;
        self.spend(samples.len())?;
        Ok(self.circuit.any(samples.lits().iter().copied()))
    }

    pub fn is_subset(&mut self, a: &Rel, b: &Rel) -> Result<Lit, Stop> {
        if a == b {
            return Ok(Lit::TRUE);
        }
        let outside = self.keep(a, b, false)?;
        Ok(!self.is_some(&outside)?)
    }

    pub fn union(&mut self, a: &Rel, b: &Rel) -> Result<Rel, Stop> {
        Ok(match (a, b) {
            (empty, other) | (other, empty) if empty.is_empty() => other.clone(),
            (Rel::Finite(a), Rel::Finite(b)) => self.unite(a, b)?.into(),
            _ => Symbolic::Union(a.clone(), b.clone()).into(),
        })
    }

    /// The tuples of `a` that are in `b`, or with `inside` false those that are not.
    pub fn keep(&mut self, a: &Rel, b: &Rel, inside: bool) -> Result<Rel, Stop> {
        match (a, b) {
            (Rel::Finite(x), Rel::Finite(y)) if inside && y.len() < x.len() => self.keep(b, a, true),
            (Rel::Finite(a), _) => {
                Ok(self.filter(a, |this, tuple| this.member(b, tuple).signed(inside))?.into())
            }
            (_, Rel::Finite(_)) if inside => self.keep(b, a, true),
            _ => Ok(Symbolic::Filter(a.clone(), b.clone(), inside).into()),
        }
    }

    pub fn product(&mut self, a: &Rel, b: &Rel) -> Result<Rel, Stop> {
        Ok(match (a, b) {
            (Rel::Finite(a), Rel::Finite(b)) => self.multiply(a, b)?.into(),
            _ if a.is_empty() || b.is_empty() => Matrix::empty(a.arity() + b.arity()).into(),
            _ => Symbolic::Product(a.clone(), b.clone()).into(),
        })
    }

    /// The relation if the condition holds, or else nothing.
    pub fn when(&mut self, condition: Lit, rel: &Rel) -> Result<Rel, Stop> {
        Ok(match (condition.as_constant(), rel) {
            (Some(true), _) => rel.clone(),
            (Some(false), _) => Matrix::empty(rel.arity()).into(),
            (None, Rel::Finite(matrix)) => self.filter(matrix, |_, _| condition)?.into(),
            (None, Rel::Symbolic(_)) => Symbolic::When(condition, rel.clone()).into(),
        })
    }

    pub fn transpose(&mut self, rel: &Rel) -> Result<Rel, Stop> {
        let term = match rel {
            Rel::Finite(matrix) => return Ok(self.project(matrix, &[1, 0])?.into()),
            Rel::Symbolic(term) => term,
        };
        Ok(Rel::from(match &**term {
            Symbolic::Integers | Symbolic::Naturals => return Ok(rel.clone()),
            Symbolic::Offset(by) => Symbolic::Offset(-by),
            Symbolic::Union(a, b) => Symbolic::Union(self.transpose(a)?, self.transpose(b)?),
            Symbolic::Filter(a, b, inside) => {
                Symbolic::Filter(self.transpose(a)?, self.transpose(b)?, *inside)
            }
            Symbolic::Product(a, b) => Symbolic::Product(b.clone(), a.clone()),
            Symbolic::When(condition, a) => Symbolic::When(*condition, self.transpose(a)?),
        }))
    }

    pub fn closure(&mut self, rel: &Rel) -> Result<Rel, Stop> {
        match rel.term() {
            Some(Symbolic::Offset(0)) => Ok(rel.clone()),
            Some(Symbolic::Union(a, loops)) if loops.term() == Some(&Symbolic::Offset(0)) => {
                let closed = self.closure(a)?;
                self.union(&closed, loops)
            }
            _ => {
                let edges = self.finite(rel)?;
                Ok(self.close(&edges)?.into())
            }
        }
    }

    /// The tuples whose first cell is in the set, or with `inside` false those whose first cell is not.
    pub fn restrict_domain(&mut self, set: &Rel, rel: &Rel, inside: bool) -> Result<Rel, Stop> {
        self.restrict(rel, set, 0, inside)
    }

    pub fn restrict_range(&mut self, rel: &Rel, set: &Rel) -> Result<Rel, Stop> {
        self.restrict(rel, set, rel.arity() - 1, true)
    }

    fn restrict(&mut self, rel: &Rel, set: &Rel, column: usize, inside: bool) -> Result<Rel, Stop> {
        match rel.term() {
            None => {
                let matrix = self.finite(rel)?;
                Ok(self
                    .filter(&matrix, |this, tuple| this.member(set, &tuple[column..=column]).signed(inside))?
                    .into())
            }
            Some(Symbolic::Union(a, b)) => {
                let (a, b) = (self.restrict(a, set, column, inside)?, self.restrict(b, set, column, inside)?);
                self.union(&a, &b)
            }
            Some(_) => {
                // `everything` holds every cell that the relation can, so the product only tests one column.
                let samples = self.samples(rel)?;
                let mut pattern: Option<Rel> = None;
                for index in 0..rel.arity() {
                    let cells = self.project(&samples, &[index])?.map(|_, _| Lit::TRUE);
                    let everything = Symbolic::Union(Symbolic::Integers.into(), cells.into()).into();
                    let next = if index == column { set.clone() } else { everything };
                    pattern =
                        Some(pattern.map_or(next.clone(), |front| Symbolic::Product(front, next).into()));
                }
                pattern.map_or(Ok(rel.clone()), |pattern| self.keep(rel, &pattern, inside))
            }
        }
    }
}
