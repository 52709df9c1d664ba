//! The relational operators, on relations that may be infinite.
//!
//! A relation is a table together with families. The parts may overlap, and each family has at
//! least two tuples. Without families, every operator is just the table's.

use std::rc::Rc;

use embee_state::{Deadline, StateValue, Universe};
use num_bigint::BigInt;

use crate::family::TupleFamily;
use crate::halt::{Evaluated, INFINITE, TOO_LARGE};
use crate::interval::Interval;
use crate::table::TupleTable;

const MAX_FAMILIES: usize = 1 << 16;
const MAX_LISTED_TUPLES: usize = 1 << 20;
/// Each round doubles the length of the paths that an infinite closure covers.
const MAX_CLOSURE_ROUNDS: usize = 6;
const MAX_CLOSURE_FAMILIES: usize = 256;

#[derive(Clone, Debug)]
pub struct Set {
    table: TupleTable,
    families: Option<Rc<[TupleFamily]>>,
}

impl From<TupleTable> for Set {
    fn from(table: TupleTable) -> Self {
        Self { table, families: None }
    }
}

impl Set {
    pub fn empty(arity: usize) -> Self {
        TupleTable::new(arity, Vec::new()).into()
    }

    pub fn singleton(value: StateValue) -> Self {
        TupleTable::singleton(value).into()
    }

    pub fn of_interval(interval: &Interval, universe: &Universe) -> Evaluated<Self> {
        Self::empty(1).with([TupleFamily::of_interval(interval)], universe)
    }

    /// With these families added.
    pub fn with(
        self,
        families: impl IntoIterator<Item = TupleFamily>,
        universe: &Universe,
    ) -> Evaluated<Self> {
        let mut cells = Vec::new();
        let mut kept = self.families().to_vec();
        for family in families {
            match family.as_tuple(universe) {
                Some(tuple) => cells.extend(tuple),
                None if kept.len() == MAX_FAMILIES => return Err(TOO_LARGE),
                None if kept.last() == Some(&family) => {}
                None => kept.push(family),
            }
        }
        let table = if cells.is_empty() {
            self.table
        } else {
            self.table.union(&TupleTable::new(self.arity(), cells))
        };
        Ok(Self { table, families: (!kept.is_empty()).then(|| kept.into()) })
    }

    pub fn arity(&self) -> usize {
        self.table.arity()
    }

    /// The tuples that are listed one by one.
    pub fn table(&self) -> &TupleTable {
        &self.table
    }

    /// The values that its tuples hold, apart from the integers of its families.
    pub fn values(&self) -> impl Iterator<Item = StateValue> {
        self.table.cells().iter().copied().chain(self.families().iter().flat_map(TupleFamily::fixed_values))
    }

    pub fn as_table(&self) -> Option<&TupleTable> {
        self.families.is_none().then_some(&self.table)
    }

    fn families(&self) -> &[TupleFamily] {
        self.families.as_deref().unwrap_or_default()
    }

    /// Every tuple, one by one.
    pub fn listed(&self, universe: &Universe) -> Evaluated<TupleTable> {
        let mut cells = Vec::new();
        let mut pending = self.families().to_vec();
        while let Some(family) = pending.pop() {
            let intervals = (0..self.arity()).filter_map(|column| Some((column, family.interval(column)?)));
            let mut wide = intervals.filter(|(_, interval)| interval.as_point().is_none());
            if let Some((column, interval)) = wide.next() {
                let (low, high) = interval.ends().ok_or(INFINITE)?;
                if high - low + cells.len() / self.arity() > BigInt::from(MAX_LISTED_TUPLES) {
                    return Err(TOO_LARGE);
                }
                pending.extend(family.clone().split_first(column, low).into_iter().rev().flatten());
            } else {
                cells.extend(family.as_tuple(universe).into_iter().flatten());
            }
        }
        Ok(if cells.is_empty() {
            self.table.clone()
        } else {
            self.table.union(&TupleTable::new(self.arity(), cells))
        })
    }

    /// The members of a set, each once: some one by one, and the rest as intervals.
    pub fn members(&self, universe: &Universe) -> (TupleTable, Vec<Interval>) {
        let intervals = self.families().iter().filter_map(|family| family.interval(0)).collect();
        (self.table.filter(|tuple| !self.in_families(tuple, universe)), Interval::merged(intervals))
    }

    /// The number of tuples, or 2 if there are more.
    pub fn count_to_two(&self) -> usize {
        self.as_table().map_or(2, |table| table.len().min(2))
    }

    pub fn is_empty(&self) -> bool {
        self.count_to_two() == 0
    }

    pub fn contains(&self, tuple: &[StateValue], universe: &Universe) -> bool {
        self.table.contains(tuple) || self.in_families(tuple, universe)
    }

    fn in_families(&self, tuple: &[StateValue], universe: &Universe) -> bool {
        self.families().iter().any(|family| family.contains(tuple, universe))
    }

    pub fn is_subset(&self, other: &Self, universe: &Universe, deadline: Deadline) -> Evaluated<bool> {
        let outside = self.table.filter_until(deadline, |tuple| !other.contains(tuple, universe))?;
        Ok(outside.len() == 0 && self.families_outside(other, universe)?.is_empty())
    }

    pub fn union(&self, other: &Self, universe: &Universe) -> Evaluated<Self> {
        let tables = Self { table: self.table.union(&other.table), families: self.families.clone() };
        tables.with(other.families().iter().cloned(), universe)
    }

    pub fn intersection(&self, other: &Self, universe: &Universe, deadline: Deadline) -> Evaluated<Self> {
        let mut table = self.table.filter_until(deadline, |tuple| other.contains(tuple, universe))?;
        if self.families.is_some() {
            table = table.union(&other.table.filter(|tuple| self.in_families(tuple, universe)));
        }
        let families =
            self.families().iter().flat_map(|a| other.families().iter().filter_map(|b| a.intersection(b)));
        Self::from(table).with(families, universe)
    }

    pub fn difference(&self, other: &Self, universe: &Universe, deadline: Deadline) -> Evaluated<Self> {
        let table = self.table.filter_until(deadline, |tuple| !other.contains(tuple, universe))?;
        Self::from(table).with(self.families_outside(other, universe)?, universe)
    }

    fn families_outside(&self, other: &Self, universe: &Universe) -> Evaluated<Vec<TupleFamily>> {
        let mut rest = self.families().to_vec();
        let tuples = other.table.tuples().filter(|tuple| self.in_families(tuple, universe));
        let mut removed = other
            .families()
            .iter()
            .cloned()
            .chain(tuples.map(|tuple| TupleFamily::of_tuple(tuple, universe)));
        while !rest.is_empty()
            && let Some(removed) = removed.next()
        {
            rest = rest.into_iter().flat_map(|family| family.difference(&removed)).collect();
            if rest.len() > MAX_FAMILIES {
                return Err(TOO_LARGE);
            }
        }
        Ok(rest)
    }

    pub fn project(&self, columns: &[usize], universe: &Universe, deadline: Deadline) -> Evaluated<Self> {
        let families = self.families().iter().map(|family| family.project(columns));
        Self::from(self.table.project(columns, deadline)?).with(families, universe)
    }

    pub fn product(&self, other: &Self, universe: &Universe) -> Evaluated<Self> {
        let of_tuple = |tuple| TupleFamily::of_tuple(tuple, universe);
        let families = (self.families().iter())
            .flat_map(|a| other.families().iter().map(|b| a.product(b)))
            .chain(self.families().iter().flat_map(|a| other.table.tuples().map(|b| a.product(&of_tuple(b)))))
            .chain(other.families().iter().flat_map(|b| self.table.tuples().map(|a| of_tuple(a).product(b))));
        Self::from(self.table.product(&other.table)?).with(families, universe)
    }

    pub fn join(&self, other: &Self, universe: &Universe, deadline: Deadline) -> Evaluated<Self> {
        let of_tuple = |tuple| TupleFamily::of_tuple(tuple, universe);
        let last = self.arity() - 1;
        let both = self.families().iter().flat_map(|a| other.families().iter().filter_map(|b| a.join(b)));
        let left = self.families().iter().flat_map(|a| {
            other.table.tuples().filter(|b| a.admits(last, b[0])).filter_map(|b| a.join(&of_tuple(b)))
        });
        let right = other.families().iter().flat_map(|b| {
            self.table.tuples().filter(|a| b.admits(0, a[last])).filter_map(|a| of_tuple(a).join(b))
        });
        Self::from(self.table.join(&other.table, deadline)?).with(both.chain(left).chain(right), universe)
    }

    /// The tuples that have a member of `allowed` in this column.
    pub fn restricted(
        &self,
        column: usize,
        allowed: &Self,
        universe: &Universe,
        deadline: Deadline,
    ) -> Evaluated<Self> {
        let table =
            self.table.filter_until(deadline, |tuple| allowed.contains(&tuple[column..=column], universe))?;
        let families = self.families().iter().flat_map(|family| {
            let members = allowed.table.tuples().filter(|member| family.admits(column, member[0]));
            let members = members.map(|member| TupleFamily::of_tuple(member, universe));
            members
                .chain(allowed.families().iter().cloned())
                .filter_map(|member| family.restricted(column, &member))
        });
        Self::from(table).with(families, universe)
    }

    pub fn overridden(&self, other: &Self, universe: &Universe, deadline: Deadline) -> Evaluated<Self> {
        let replaced = self.restricted(0, &other.project(&[0], universe, deadline)?, universe, deadline)?;
        self.difference(&replaced, universe, deadline)?.union(other, universe)
    }

    pub fn closure(&self, universe: &Universe, deadline: Deadline) -> Evaluated<Self> {
        let finite = Self::from(self.table.closure(deadline)?);
        if self.families.is_none() {
            return Ok(finite);
        }
        let families =
            self.families().iter().map(|family| family.closure_of_steps().unwrap_or_else(|| family.clone()));
        let mut paths = finite.with(families, universe)?;
        for _ in 0..MAX_CLOSURE_ROUNDS {
            deadline.check()?;
            if paths.families().len() > MAX_CLOSURE_FAMILIES {
                break;
            }
            let longer = paths.join(&paths, universe, deadline)?.difference(&paths, universe, deadline)?;
            if longer.is_empty() {
                return Ok(paths);
            }
            paths = paths.union(&longer, universe)?;
        }
        Err(INFINITE)
    }
}
