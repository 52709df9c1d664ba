//! Computes lower bounds on the number of changes that meet a set of conflict clauses.
//!
//! If no single change meets two of some clauses, each of them needs a change of its own. Such clauses are
//! picked greedily. Invariant: a bound may be too low, but is never too high.
//!
//! ```text
//! clauses    {remove p, remove q}, {remove q, remove r}, {remove s}
//! bound      2, because the first and the third have no change in common
//! ```

use std::rc::Rc;

use embee_state::{Part, StateValue};

use crate::clause::{ConflictClause, has_spare, may_share};
use crate::region::{Region, ValueSet};
use crate::state::{Draft, RepairSpace, Row, TableId, TableRole};

/// Counts clauses of which no two share a change. It stops counting at `enough`.
pub(super) fn by_changes(space: &RepairSpace, clauses: &[Rc<ConflictClause>], enough: usize) -> usize {
    let mut apart: Vec<&ConflictClause> = Vec::new();
    for clause in clauses {
        if apart.len() < enough && !apart.iter().any(|other| clause.overlaps(other, space)) {
            apart.push(clause);
        }
    }
    apart.len()
}

/// A bound that uses the declarations, for clauses about the original state. One change may force others:
/// replacing the value of a `one` field costs 2. This adds up the least costs of clauses of which no two can
/// be met at the same object.
pub(super) fn by_objects(draft: &Draft<'_>, clauses: &[Rc<ConflictClause>]) -> usize {
    let (mut apart, mut total): (Vec<Vec<ClauseOption>>, usize) = (Vec::new(), 0);
    for clause in clauses {
        let ways = ways(draft, clause);
        let shares = |other: &Vec<ClauseOption>| {
            ways.iter().any(|a| other.iter().any(|b| a.may_share_object(b, draft.space)))
        };
        if !apart.iter().any(shares) {
            total += ways.iter().map(|way| way.price).min().unwrap_or(0);
            apart.push(ways);
        }
    }
    total
}

/// Some of the changes that meet a clause.
struct ClauseOption {
    /// The objects that these changes are made to. A new object is represented by the generic spare of its
    /// supply.
    owners: ValueSet,
    /// For additions to a field with one value for each owner: the field, and the values.
    assigned: Option<(TableId, ValueSet)>,
    /// The fewest changes to the owner and its tuples that come with such a change.
    price: usize,
}

impl ClauseOption {
    fn may_share_object(&self, other: &Self, space: &RepairSpace) -> bool {
        let exclude = |((a, x), (b, y)): (&(TableId, ValueSet), &(TableId, ValueSet))| {
            a == b && !may_share(space, x, y)
        };
        !self.assigned.as_ref().zip(other.assigned.as_ref()).is_some_and(exclude)
            && self.owners.overlaps(&other.owners)
    }
}

fn ways(draft: &Draft<'_>, clause: &ConflictClause) -> Vec<ClauseOption> {
    let owner = |&(table, row): &(TableId, Row)| draft.tables[table].tuple(row)[0];
    let price = clause.removals.iter().map(|&(table, row)| removal_price(draft, table, row)).min();
    let removals = price.map(|price| ClauseOption {
        owners: ValueSet::only(clause.removals.iter().map(owner).collect()),
        assigned: None,
        price,
    });
    clause.additions.iter().map(|(table, region)| addition(draft, *table, region)).chain(removals).collect()
}

fn removal_price(draft: &Draft<'_>, table: TableId, row: Row) -> usize {
    let (space, owner) = (draft.space, draft.tables[table].tuple(row)[0]);
    match space.tables[table].role {
        TableRole::Objects => {
            let fields = space.field_tables().filter(|&field| space.tables[field].role == TableRole::Tuples);
            1 + fields.map(|field| draft.tables[field].with(0, owner).len()).sum::<usize>()
        }
        // Removing the last tuple of a mandatory field forces a second change: another tuple is added, or the
        // owner is deleted.
        _ => {
            1 + usize::from(space.tables[table].is_mandatory && draft.tables[table].with(0, owner).len() == 1)
        }
    }
}

fn addition(draft: &Draft<'_>, table: TableId, region: &Region) -> ClauseOption {
    let (space, layout) = (draft.space, &draft.space.tables[table]);
    let is_single = layout.is_functional && region.len() == 2;
    let domain = &layout.columns[0];
    let mut owners: Vec<StateValue> =
        domain.values.iter().copied().filter(|&owner| region[0].contains(owner)).collect();
    let is_free = |&owner: &StateValue| !is_single || draft.tables[table].with(0, owner).is_empty();
    let mut prices =
        Vec::from_iter((!owners.is_empty()).then(|| if owners.iter().any(is_free) { 1 } else { 2 }));
    for &supply in domain.supplies.iter().filter(|&&supply| has_spare(space, &region[0], supply, 0)) {
        let is_extra = !layout.is_mandatory && matches!(layout.part, Part::Field(_));
        owners.push(space.supplies[supply].generic());
        prices.push(if space.supplies[supply].is_object {
            space.creation_cost(supply) + usize::from(is_extra)
        } else {
            1
        });
    }
    let price = prices.into_iter().min().unwrap_or(1);
    // An integer can own a tuple of a subset signature, and no list holds them all.
    let owners = if domain.has_integers { ValueSet::All } else { ValueSet::only(owners) };
    ClauseOption { owners, assigned: is_single.then(|| (table, region[1].clone())), price }
}
