//! Second ways into a large set of bindings, for questions that its diagram would answer only by a full pass.
//!
//! A diagram finds rows quickly by its first variables. For `(not release[l]) since acquire[t, l]`, those are the
//! locks, so the locks of one thread take a pass over them all. A *reordered* index is a copy that tests the
//! thread first. A *sorted* index has the values of one variable in the order of `<`, so it knows the extremes.
//!
//! An index is made when it is first needed. The invariant is that it has exactly the rows of its `source`. Two
//! versions of a set share all that they have in common, so it catches up in time for the rows that differ.

use std::collections::BTreeMap;

use embee_spec::{Decimal, ExprId, Instant};
use embee_state::{StateValue, Universe};
use foldhash::HashMap;
use smallvec::SmallVec;

use crate::diagram::{Diagram, Diagrams, Equations, IdRow, Rank, ValueId, ValueIds};
use crate::meter::OutOfTime;

/// A set that changes by more rows than this, on average, is not worth copying.
const COPIED_ROWS_PER_STEP: usize = 16;
const COPIED_ROWS_AT_FIRST: usize = 1024;

/// A value's place in the order of `<`.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum SortKey {
    Number(Decimal),
    Time(Instant),
}

impl SortKey {
    pub fn of(universe: &Universe, value: StateValue) -> Option<Self> {
        universe.as_instant(value).map(Self::Time).or_else(|| universe.as_decimal(value).map(Self::Number))
    }
}

/// Whose set is indexed: a table's, or that of the sleeping obligations of a node.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum SetName {
    Table(usize),
    Sleepers(u32),
}

/// The present version of a set that changes from step to step.
#[derive(Clone, Copy)]
pub struct NamedSet<'r> {
    pub name: SetName,
    pub rows: Diagram,
    /// Those of all its variables, in ascending order.
    pub ranks: &'r [Rank],
}

impl NamedSet<'_> {
    /// Whether these are its first variables.
    pub fn starts_with(&self, ranks: impl IntoIterator<Item = Rank>) -> bool {
        ranks.into_iter().zip(self.ranks).all(|(rank, &own)| rank == own)
    }
}

struct Reordered {
    source: Diagram,
    copy: Diagram,
    rows_copied: usize,
    is_used: bool,
}

struct Sorted {
    source: Diagram,
    ids: BTreeMap<SortKey, ValueId>,
    is_used: bool,
}

/// A formula, with the values of its other variables.
pub type SortedName = (ExprId, SmallVec<[StateValue; 2]>);

#[derive(Default)]
pub struct Indexes {
    /// By set and by the variables that come first. `None` once it has proved infinite or too changeable.
    reordered: HashMap<(SetName, SmallVec<[Rank; 4]>), Option<Reordered>>,
    sorted: HashMap<SortedName, Sorted>,
}

/// What a reordered index needs to know of the run.
#[derive(Clone, Copy)]
pub struct IndexSettings {
    /// No variable has a lower rank. A copy moves a variable to the front by taking this from its rank.
    pub first_rank: Rank,
    pub steps: usize,
}

/// Each row that only one of two sets has, with whether that is the new one. `None` if they exceed the limit.
fn changes(
    diagrams: &mut Diagrams,
    [old, new]: [Diagram; 2],
    ranks: &[Rank],
    limit: usize,
) -> Result<Option<Vec<(IdRow, bool)>>, OutOfTime> {
    let mut changes = Vec::new();
    for (one, other, is_new) in [(old, new, false), (new, old, true)] {
        let only = diagrams.and(one, !other)?;
        let Some(rows) = diagrams.rows(only, ranks, limit.saturating_add(1)) else { return Ok(None) };
        diagrams.meter.spend(rows.len())?;
        changes.extend(rows.into_iter().map(|row| (row, is_new)));
    }
    Ok(Some(changes).filter(|changes| changes.len() <= limit))
}

impl Indexes {
    pub fn diagrams(&mut self) -> impl Iterator<Item = &mut Diagram> {
        let reordered = self.reordered.values_mut().flatten().flat_map(|it| [&mut it.source, &mut it.copy]);
        reordered.chain(self.sorted.values_mut().map(|it| &mut it.source))
    }

    /// Drops those that were not used since the last call, since their sources keep old values alive.
    pub fn forget_unused(&mut self) {
        self.reordered.retain(|_, index| index.as_mut().is_none_or(|it| std::mem::take(&mut it.is_used)));
        self.sorted.retain(|_, index| std::mem::take(&mut index.is_used));
    }

    /// The bindings of the other variables that are in the set when these have the ids, or have none.
    pub fn slice(
        &mut self,
        diagrams: &mut Diagrams,
        set: NamedSet<'_>,
        known: &[(Rank, Option<ValueId>)],
        settings: IndexSettings,
    ) -> Result<Diagram, OutOfTime> {
        let ranks = known.iter().map(|&(rank, _)| rank);
        let copy = match set.rows.is_constant() || set.starts_with(ranks.clone()) {
            true => None,
            false => self.reordered(diagrams, set, ranks.collect(), settings)?,
        };
        let (rows, shift) = copy.map_or((set.rows, 0), |copy| (copy, settings.first_rank));
        known.iter().try_fold(rows, |rows, &(rank, id)| diagrams.given(rows, rank - shift, id))
    }

    fn reordered(
        &mut self,
        diagrams: &mut Diagrams,
        set: NamedSet<'_>,
        front: SmallVec<[Rank; 4]>,
        settings: IndexSettings,
    ) -> Result<Option<Diagram>, OutOfTime> {
        let empty = Reordered { source: Diagram::FALSE, copy: Diagram::FALSE, rows_copied: 0, is_used: true };
        let place = self.reordered.entry((set.name, front.clone())).or_insert(Some(empty));
        let Some(index) = place else { return Ok(None) };
        let budget = COPIED_ROWS_AT_FIRST + COPIED_ROWS_PER_STEP * settings.steps - index.rows_copied;
        let Some(changes) = changes(diagrams, [index.source, set.rows], set.ranks, budget)? else {
            *place = None;
            return Ok(None);
        };
        index.rows_copied += changes.len();
        let moved = |&rank: &Rank| if front.contains(&rank) { rank - settings.first_rank } else { rank };
        for (row, is_member) in changes {
            let mut row: Equations = set.ranks.iter().map(moved).zip(row).collect();
            row.sort_unstable();
            index.copy = diagrams.with(index.copy, &row, is_member);
        }
        (index.source, index.is_used) = (set.rows, true);
        Ok(Some(index.copy))
    }

    /// The least and the greatest member of a set that tests only this variable. `None` if the set is empty or
    /// infinite, or has a member that is no number and no instant.
    pub fn extremes(
        &mut self,
        diagrams: &mut Diagrams,
        name: SortedName,
        (set, rank): (Diagram, Rank),
        (ids, universe): (&ValueIds, &Universe),
    ) -> Result<Option<[ValueId; 2]>, OutOfTime> {
        let empty = Sorted { source: Diagram::FALSE, ids: BTreeMap::new(), is_used: true };
        let index = self.sorted.entry(name).or_insert(empty);
        let changes = changes(diagrams, [index.source, set], &[rank], usize::MAX)?;
        let keyed = |(row, is_member): (IdRow, bool)| {
            Some((SortKey::of(universe, ids.value(row[0]))?, row[0], is_member))
        };
        let changes: Option<Vec<_>> = changes.and_then(|changes| changes.into_iter().map(keyed).collect());
        let Some(changes) = changes else { return Ok(None) };
        for (key, id, is_member) in changes {
            let had = if is_member { index.ids.insert(key, id) } else { index.ids.remove(&key) };
            debug_assert_eq!(had.is_none(), is_member, "equal values have the same id");
        }
        (index.source, index.is_used) = (set, true);
        let ends = index.ids.first_key_value().zip(index.ids.last_key_value());
        Ok(ends.map(|(least, greatest)| [*least.1, *greatest.1]))
    }
}
