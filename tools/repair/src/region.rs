//! Regions: sets of tuples that may be too large to list.
//!
//! A region gives one set of values for each column, and holds their product. Each set is finite (a list) or
//! cofinite (everything but a list). Invariant: the lists are sorted and have no repeats.
//!
//! Taking tuples out of a region leaves several disjoint regions, which [`around`] computes:
//!
//! ```text
//! All x All, without a->b    =    Except{a} x All    and    {a} x Except{b}
//! ```

use std::rc::Rc;

use embee_state::StateValue;
use smallvec::SmallVec;

pub(crate) type Tuple = SmallVec<[StateValue; 3]>;

/// The tuples that have, in each column, one of that column's values.
pub(crate) type Region = SmallVec<[ValueSet; 3]>;

/// Lists are sorted and distinct. Each set has one form, so equal sets compare equal.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum ValueSet {
    One(StateValue),
    Only(Rc<[StateValue]>),
    Except(Rc<[StateValue]>),
    All,
}

impl ValueSet {
    pub fn only(mut values: Vec<StateValue>) -> Self {
        values.sort_unstable();
        values.dedup();
        if let [value] = values[..] { Self::One(value) } else { Self::Only(values.into()) }
    }

    /// `None` for a cofinite set.
    pub fn listed(&self) -> Option<&[StateValue]> {
        match self {
            Self::One(value) => Some(std::slice::from_ref(value)),
            Self::Only(values) => Some(values),
            Self::Except(_) | Self::All => None,
        }
    }

    /// What a cofinite set leaves out.
    pub fn excluded(&self) -> &[StateValue] {
        if let Self::Except(values) = self { values } else { &[] }
    }

    pub fn is_empty(&self) -> bool {
        self.listed().is_some_and(<[StateValue]>::is_empty)
    }

    pub fn contains(&self, value: StateValue) -> bool {
        match self {
            Self::One(only) => *only == value,
            Self::Only(values) => values.binary_search(&value).is_ok(),
            Self::Except(values) => values.binary_search(&value).is_err(),
            Self::All => true,
        }
    }

    pub fn without(&self, values: &[StateValue]) -> Self {
        let Some(listed) = self.listed() else {
            let mut excluded = [self.excluded(), values].concat();
            excluded.sort_unstable();
            excluded.dedup();
            return if excluded.is_empty() { Self::All } else { Self::Except(excluded.into()) };
        };
        let dropped = Self::only(values.to_vec());
        Self::only(listed.iter().copied().filter(|&value| !dropped.contains(value)).collect())
    }

    pub fn intersection(&self, other: &Self) -> Self {
        match shorter(self, other) {
            Some((listed, other)) => {
                Self::only(listed.iter().copied().filter(|&v| other.contains(v)).collect())
            }
            None => self.without(other.excluded()),
        }
    }

    pub fn overlaps(&self, other: &Self) -> bool {
        shorter(self, other).is_none_or(|(listed, other)| listed.iter().any(|&value| other.contains(value)))
    }
}

/// The shorter list of the two, and the other set.
fn shorter<'a>(a: &'a ValueSet, b: &'a ValueSet) -> Option<(&'a [StateValue], &'a ValueSet)> {
    let sides = [(a.listed(), b), (b.listed(), a)].into_iter();
    sides.filter_map(|(listed, other)| Some((listed?, other))).min_by_key(|(listed, _)| listed.len())
}

pub(crate) fn everywhere(arity: usize) -> Region {
    std::iter::repeat_n(ValueSet::All, arity).collect()
}

pub(crate) fn point(tuple: &[StateValue]) -> Region {
    tuple.iter().map(|&value| ValueSet::One(value)).collect()
}

/// The tuples that begin with `prefix`.
pub(crate) fn after(prefix: &[StateValue], arity: usize) -> Region {
    let mut region = point(prefix);
    region.resize(arity, ValueSet::All);
    region
}

pub(crate) fn with_column(region: &[ValueSet], column: usize, values: ValueSet) -> Region {
    let mut changed: Region = region.iter().cloned().collect();
    changed[column] = values;
    changed
}

pub(crate) fn covers(region: &[ValueSet], tuple: &[StateValue]) -> bool {
    region.iter().zip(tuple).all(|(values, &value)| values.contains(value))
}

/// Disjoint regions that make up `region` without `rows`, which are sorted and lie in it.
pub(crate) fn around(region: &[ValueSet], rows: &[Tuple]) -> Vec<Region> {
    debug_assert!(rows.is_sorted());
    let mut pieces = Vec::new();
    let mut pending = vec![(0, rows)];
    while let Some((column, rows)) = pending.pop() {
        let prefix = rows.first().map_or(&[][..], |row| &row[..column]);
        let taken: Vec<StateValue> = rows.iter().map(|row| row[column]).collect();
        let mut piece = point(prefix);
        piece.push(region[column].without(&taken));
        piece.extend(region[column + 1..].iter().cloned());
        if !piece[column].is_empty() {
            pieces.push(piece);
        }
        if column + 1 < region.len() {
            pending.extend(rows.chunk_by(|a, b| a[column] == b[column]).map(|rows| (column + 1, rows)));
        }
    }
    pieces
}
