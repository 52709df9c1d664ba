//! Conflict clauses: what the search learns from a violation.
//!
//! A clause lists changes, of which a repair must make at least one. A change that is listed *meets* the
//! clause. Removals are listed one by one. Additions may be countless, so they are given as regions.
//!
//! Invariant: a conforming state that makes all of a clause's premises meets the clause. The premises are the
//! draft's own changes that the violation depended on, so a clause about the original state has none.
//!
//! ```text
//! fact        no n: Node | n in n.^next
//! original    next = {a->b}
//! draft       adds b->a
//! clause      if b->a is added (the premise), then remove a->b
//! ```

use embee_state::StateValue;
use foldhash::HashMap;

use crate::region::{Region, ValueSet};
use crate::state::{Domain, Draft, DraftChange, HOLE, RepairSpace, Row, TableId};

/// A conforming state that makes all of `premises` makes one of the removals or additions.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct ConflictClause {
    pub premises: Vec<DraftChange>,
    /// Sorted.
    pub removals: Vec<(TableId, Row)>,
    pub additions: Vec<(TableId, Region)>,
    /// An estimate of how many changes meet the clause. The search branches on the narrowest clause.
    pub breadth: usize,
}

impl ConflictClause {
    /// The same clause without repeats, and without the changes that the space does not allow.
    pub fn tidied(mut self, draft: &Draft<'_>) -> Self {
        let space = draft.space;
        self.premises.sort_unstable();
        self.premises.dedup();
        self.removals.sort_unstable();
        self.removals.dedup();
        self.removals.retain(|&(table, row)| space.may_remove(table, draft.tables[table].tuple(row)));
        self.breadth = self.removals.len();
        for (table, mut region) in merged(std::mem::take(&mut self.additions)) {
            self.drop_covered_owners(draft, table, &mut region);
            let breadth = region_breadth(space, table, &region);
            if breadth > 0 {
                self.breadth = self.breadth.saturating_add(breadth);
                self.additions.push((table, region));
            }
        }
        self
    }

    /// Leaves out additions that a listed removal implies. If `next` is `lone` and the clause lists the
    /// removal of `a->b`, then adding `a->c` needs that removal, which meets the clause anyway.
    fn drop_covered_owners(&self, draft: &Draft<'_>, table: TableId, region: &mut Region) {
        if region.len() == 2 && draft.space.tables[table].is_functional {
            let start = self.removals.partition_point(|&(other, _)| other < table);
            let rows = self.removals[start..].iter().take_while(|&&(other, _)| other == table);
            let covered: Vec<StateValue> = rows.map(|&(_, row)| draft.tables[table].tuple(row)[0]).collect();
            region[0] = region[0].without(&covered);
        }
    }

    /// A clause that is met by whatever meets one of these.
    pub fn union<'a>(clauses: impl IntoIterator<Item = &'a Self>, draft: &Draft<'_>) -> Self {
        let mut union = Self::default();
        for clause in clauses {
            union.removals.extend_from_slice(&clause.removals);
            union.additions.extend_from_slice(&clause.additions);
        }
        union.tidied(draft)
    }

    pub fn is_met_by(&self, space: &RepairSpace, change: &DraftChange) -> bool {
        match change {
            &DraftChange::Remove(table, row) => self.removals.binary_search(&(table, row)).is_ok(),
            DraftChange::Add(table, tuple) => self
                .regions(*table)
                .any(|region| region.iter().zip(tuple).all(|(set, &v)| admits(space, set, v))),
        }
    }

    pub fn regions(&self, table: TableId) -> impl Iterator<Item = &Region> {
        self.additions.iter().filter(move |(other, _)| *other == table).map(|(_, region)| region)
    }

    /// Whether one change may meet both.
    pub fn overlaps(&self, other: &Self, space: &RepairSpace) -> bool {
        let (few, many) =
            if self.removals.len() < other.removals.len() { (self, other) } else { (other, self) };
        let share = |a: &Region, b: &Region| a.iter().zip(b).all(|(a, b)| may_share(space, a, b));
        few.removals.iter().any(|removal| many.removals.binary_search(removal).is_ok())
            || self.additions.iter().any(|(table, a)| other.regions(*table).any(|b| share(a, b)))
    }
}

/// Whether a cell of an added tuple may be one of the values.
pub(crate) fn admits(space: &RepairSpace, values: &ValueSet, cell: StateValue) -> bool {
    match values.listed() {
        Some(listed) if cell == HOLE => listed.iter().any(|value| value.is_integer()),
        _ => space.admits(values, cell),
    }
}

/// As [`ValueSet::overlaps`], where a generic spare stands for all of its supply.
pub(crate) fn may_share(space: &RepairSpace, a: &ValueSet, b: &ValueSet) -> bool {
    a.overlaps(b)
        || (0..space.supplies.len()).any(|supply| {
            let generic = space.supplies[supply].generic();
            (a.contains(generic) || b.contains(generic))
                && has_spare(space, a, supply, 0)
                && has_spare(space, b, supply, 0)
        })
}

/// Whether the set holds a spare of the supply whose index is at least `from`.
pub(crate) fn has_spare(space: &RepairSpace, values: &ValueSet, supply: usize, from: u32) -> bool {
    let supply = &space.supplies[supply];
    values.listed().is_none_or(|listed| {
        listed
            .get(listed.partition_point(|&value| value < supply.nth(from)))
            .is_some_and(|&v| v <= supply.generic())
    })
}

/// Joins the regions that differ only in their listed owners.
fn merged(additions: Vec<(TableId, Region)>) -> Vec<(TableId, Region)> {
    let mut places: HashMap<(TableId, Region), usize> = HashMap::default();
    let mut groups: Vec<(TableId, Region, Vec<StateValue>)> = Vec::new();
    for (table, region) in additions {
        let shared = region.iter().skip(usize::from(region[0].listed().is_some())).cloned().collect();
        let place = *places.entry((table, shared)).or_insert(groups.len());
        if place == groups.len() {
            groups.push((table, region.clone(), Vec::new()));
        }
        groups[place].2.extend_from_slice(region[0].listed().unwrap_or_default());
    }
    let join = |(table, mut region, owners): (TableId, Region, Vec<StateValue>)| {
        if region[0].listed().is_some() {
            region[0] = ValueSet::only(owners);
        }
        (table, region)
    };
    groups.into_iter().map(join).collect()
}

/// About how many tuples of the region may be added. It is 0 only if none may.
pub(crate) fn region_breadth(space: &RepairSpace, table: TableId, region: &Region) -> usize {
    let layout = &space.tables[table];
    let sizes =
        layout.columns.iter().zip(region).map(|(domain, values)| column_breadth(space, domain, values));
    if layout.is_fixed { 0 } else { sizes.fold(1, usize::saturating_mul) }
}

fn column_breadth(space: &RepairSpace, domain: &Domain, values: &ValueSet) -> usize {
    let known = |listed: &[StateValue]| {
        listed.iter().filter(|value| domain.values.binary_search(value).is_ok()).count()
    };
    let existing = values.listed().map_or_else(|| domain.values.len() - known(values.excluded()), known);
    let supplies = domain.supplies.iter().filter(|&&supply| has_spare(space, values, supply, 0)).count();
    existing + supplies + usize::from(domain.has_integers && admits(space, values, HOLE))
}
