//! Sets of tuples that differ only in their integers, such as `Int`, `Int <: iden` or `^next`.
//!
//! A family fixes some columns to atoms or strings. For the other columns it is a difference-bound matrix: a
//! set of constraints `x - y <= k`. `Int <: iden` is `x - y <= 0` and `y - x <= 0`. Unions of families are
//! closed under every relational operator but closure.
//!
//! Invariant: the constraints are satisfiable, and each is the tightest that the others imply.

use embee_state::{StateValue, Universe};
use num_bigint::BigInt;

use crate::interval::Interval;

/// An index into the matrix. Column `i` has the index `i + 1`, and index 0 stands for the constant 0.
type MatrixIndex = usize;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TupleFamily {
    /// `None` for a column of integers.
    fixed: Vec<Option<StateValue>>,
    /// `most[a][b]` is the most by which place `a` may exceed place `b`.
    most: Vec<Vec<Option<BigInt>>>,
}

impl TupleFamily {
    fn unbounded(fixed: Vec<Option<StateValue>>) -> Self {
        let places = 0..=fixed.len();
        let row = |a| places.clone().map(|b| (a == b).then_some(BigInt::ZERO)).collect();
        Self { most: places.clone().map(row).collect(), fixed }
    }

    pub fn of_interval(interval: &Interval) -> Self {
        let mut family = Self::unbounded(vec![None]);
        family.most[1][0].clone_from(&interval.high);
        family.most[0][1] = interval.negated().high;
        family
    }

    pub fn of_tuple(tuple: &[StateValue], universe: &Universe) -> Self {
        let column = |&value: &StateValue| match universe.as_integer(value) {
            Some(number) => Self::of_interval(&Interval::point(number)),
            None => Self::unbounded(vec![Some(value)]),
        };
        tuple.iter().map(column).fold(Self::unbounded(Vec::new()), |front, column| front.product(&column))
    }

    /// Each integer of `within` with the one that is `distance` greater, if that is within it too.
    pub fn steps(within: &Interval, distance: i32) -> Option<Self> {
        let column = Self::of_interval(within);
        column.product(&column).bounded(2, 1, distance.into())?.bounded(1, 2, (-distance).into())
    }

    /// Adds the constraint `a - b <= limit`. Gives `None` if no tuple is left.
    fn bounded(mut self, a: MatrixIndex, b: MatrixIndex, limit: BigInt) -> Option<Self> {
        if self.most[a][b].as_ref().is_some_and(|known| *known <= limit) {
            return Some(self);
        }
        if self.most[b][a].as_ref().is_some_and(|back| back + &limit < BigInt::ZERO) {
            return None;
        }
        for from in 0..self.most.len() {
            for to in 0..self.most.len() {
                if let (Some(before), Some(after)) = (&self.most[from][a], &self.most[b][to]) {
                    let through = before + &limit + after;
                    if self.most[from][to].as_ref().is_none_or(|known| through < *known) {
                        self.most[from][to] = Some(through);
                    }
                }
            }
        }
        Some(self)
    }

    fn bounds(&self) -> impl Iterator<Item = (MatrixIndex, MatrixIndex, &BigInt)> {
        let rows = self.most.iter().enumerate();
        rows.flat_map(|(a, row)| {
            row.iter().enumerate().filter_map(move |(b, most)| Some((a, b, most.as_ref()?)))
        })
    }

    /// The integers of a column; `None` for one that is fixed.
    pub fn interval(&self, column: usize) -> Option<Interval> {
        self.fixed[column].is_none().then(|| Interval {
            low: self.most[0][column + 1].as_ref().map(|most| -most),
            high: self.most[column + 1][0].clone(),
        })
    }

    pub fn fixed_values(&self) -> impl Iterator<Item = StateValue> {
        self.fixed.iter().flatten().copied()
    }

    /// The only tuple, if there is just one.
    pub fn as_tuple(&self, universe: &Universe) -> Option<Vec<StateValue>> {
        let cell = |column: usize| {
            self.fixed[column].or_else(|| Some(universe.integer(self.interval(column)?.as_point()?)))
        };
        (0..self.fixed.len()).map(cell).collect()
    }

    /// Whether the value is of the kind that the column holds.
    pub fn admits(&self, column: usize, value: StateValue) -> bool {
        self.fixed[column].map_or(value.is_integer(), |fixed| fixed == value)
    }

    pub fn contains(&self, tuple: &[StateValue], universe: &Universe) -> bool {
        let number = |place: MatrixIndex| {
            place.checked_sub(1).and_then(|column| universe.as_integer(tuple[column])).unwrap_or_default()
        };
        tuple.iter().enumerate().all(|(column, &value)| self.admits(column, value))
            && self.bounds().all(|(a, b, most)| a == b || number(a) - number(b) <= *most)
    }

    pub fn product(&self, other: &Self) -> Self {
        let mut product = Self::unbounded([&self.fixed[..], &other.fixed].concat());
        let moved = |place: MatrixIndex| if place == 0 { 0 } else { place + self.fixed.len() };
        for (a, b, most) in self.bounds() {
            product.most[a][b] = Some(most.clone());
        }
        for (a, b, most) in other.bounds() {
            product.most[moved(a)][moved(b)] = Some(most.clone());
        }
        // No constraint links a column of one side to one of the other, except through their constant bounds.
        for a in 1..=self.fixed.len() {
            for b in 1..=other.fixed.len() {
                let add = |x: &Option<BigInt>, y: &Option<BigInt>| Some(x.as_ref()? + y.as_ref()?);
                product.most[a][moved(b)] = add(&self.most[a][0], &other.most[0][b]);
                product.most[moved(b)][a] = add(&other.most[b][0], &self.most[0][a]);
            }
        }
        product
    }

    pub fn project(&self, columns: &[usize]) -> Self {
        let places: Vec<MatrixIndex> =
            [0].into_iter().chain(columns.iter().map(|column| column + 1)).collect();
        Self {
            fixed: columns.iter().map(|&column| self.fixed[column]).collect(),
            most: places.iter().map(|&a| places.iter().map(|&b| self.most[a][b].clone()).collect()).collect(),
        }
    }

    pub fn join(&self, other: &Self) -> Option<Self> {
        let seam = self.fixed.len();
        if self.fixed[seam - 1] != other.fixed[0] {
            return None;
        }
        let mut both = self.product(other);
        if other.fixed[0].is_none() {
            both = both.bounded(seam, seam + 1, BigInt::ZERO)?.bounded(seam + 1, seam, BigInt::ZERO)?;
        }
        let kept: Vec<_> = (0..seam - 1).chain(seam + 1..both.fixed.len()).collect();
        Some(both.project(&kept))
    }

    pub fn intersection(&self, other: &Self) -> Option<Self> {
        let same_shape = (self.fixed == other.fixed).then(|| self.clone())?;
        other.bounds().try_fold(same_shape, |both, (a, b, most)| both.bounded(a, b, most.clone()))
    }

    /// The tuples that have a member of the set `allowed` in this column.
    pub fn restricted(&self, column: usize, allowed: &Self) -> Option<Self> {
        let same_kind = (self.fixed[column] == allowed.fixed[0]).then(|| self.clone())?;
        let moved = |place: MatrixIndex| place * (column + 1);
        allowed
            .bounds()
            .try_fold(same_kind, |kept, (a, b, most)| kept.bounded(moved(a), moved(b), most.clone()))
    }

    /// The tuples that break the other's first bound, then those that keep it and break its second, and so on.
    pub fn difference(self, other: &Self) -> Vec<Self> {
        if self.intersection(other).is_none() {
            return vec![self];
        }
        let mut outside = Vec::new();
        other.bounds().try_fold(self, |inside, (a, b, most)| {
            outside.extend(inside.clone().bounded(b, a, -most - 1));
            inside.bounded(a, b, most.clone())
        });
        outside
    }

    /// The tuples with the least integer in this column, and the rest.
    pub fn split_first(self, column: usize, low: &BigInt) -> [Option<Self>; 2] {
        [self.clone().bounded(column + 1, 0, low.clone()), self.bounded(0, column + 1, -low - 1)]
    }

    /// The closure of pairs that all step up by one, or all down by one.
    pub fn closure_of_steps(&self) -> Option<Self> {
        let (from, to) = (self.interval(0)?, self.interval(1)?);
        let always = |a: MatrixIndex, b: MatrixIndex| {
            self.most[a][b] == Some(1.into()) && self.most[b][a] == Some((-1).into())
        };
        let (lesser, greater) = [(1, 2), (2, 1)].into_iter().find(|&(a, b)| always(b, a))?;
        Self::of_interval(&from).product(&Self::of_interval(&to)).bounded(lesser, greater, (-1).into())
    }
}
