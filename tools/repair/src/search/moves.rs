//! Lists the changes that meet a conflict clause, the likeliest first.
//!
//! The order affects only how soon a repair is found. Two reductions keep the list short without losing a
//! repair. Unused spares are interchangeable, so only the next one is offered. And a hole stands for all
//! integers at once.
//!
//! ```text
//! region    {a} x All, in next: lone Node
//! cells     the existing nodes, those that few tuples hold first, and then one new node if allowed
//! ```

use std::cmp::Reverse;

use embee_state::StateValue;

use crate::clause::{ConflictClause, admits, has_spare, region_breadth};
use crate::region::{Region, ValueSet};
use crate::state::{Draft, HOLE, Row, TableId};

/// A hole stands for more integers than this; fewer are tried one by one.
const MOST_LISTED_INTEGERS: usize = 2;

pub(super) enum MoveGroup<'l> {
    Removals(TableId, Vec<Row>),
    Additions(TableId, &'l Region),
}

/// Groups the clause's changes by table and region, the smallest group first. A fault is more likely in the
/// one value that a violation reads than in one of the thousand links that lead to it. Within a group of
/// removals, tuples whose last value is held by many tuples come first.
pub(super) fn groups<'l>(draft: &Draft<'_>, clause: &'l ConflictClause) -> Vec<MoveGroup<'l>> {
    let additions = clause.additions.iter().map(|(table, region)| {
        (region_breadth(draft.space, *table, region), MoveGroup::Additions(*table, region))
    });
    let removals = clause.removals.chunk_by(|a, b| a.0 == b.0).map(|removals| {
        let (table, mut rows) = (removals[0].0, removals.iter().map(|&(_, row)| row).collect::<Vec<_>>());
        rows.sort_by_cached_key(|&row| {
            Reverse(draft.tables[table].tuple(row).last().map(|&v| draft.mentions(v)))
        });
        (rows.len(), MoveGroup::Removals(table, rows))
    });
    let mut groups: Vec<_> = additions.chain(removals).collect();
    groups.sort_by_key(|(size, _)| *size);
    groups.into_iter().map(|(_, group)| group).collect()
}

/// What can follow `prefix` in an added tuple. Of the unused spares only the next is offered.
/// Values that few tuples hold come first, and new objects last.
pub(super) fn cells(
    draft: &Draft<'_>,
    table: TableId,
    prefix: &[StateValue],
    wanted: &ValueSet,
) -> Vec<StateValue> {
    let (space, domain) = (draft.space, &draft.space.tables[table].columns[prefix.len()]);
    let mut cells: Vec<StateValue> = match wanted.listed() {
        Some(listed) => {
            listed.iter().copied().filter(|value| domain.values.binary_search(value).is_ok()).collect()
        }
        None => domain.values.iter().copied().filter(|&value| wanted.contains(value)).collect(),
    };
    cells.retain(|&value| !draft.is_deleted(value));
    let mut new_objects = Vec::new();
    for &index in &domain.supplies {
        let supply = &space.supplies[index];
        let in_prefix = prefix.iter().filter_map(|&value| supply.place(value)).map(|place| place + 1);
        let next = in_prefix.fold(draft.in_use(index), u32::max);
        cells.extend((0..next).map(|place| supply.nth(place)).filter(|&spare| space.admits(wanted, spare)));
        if next < supply.len && has_spare(space, wanted, index, next) {
            if supply.is_object { &mut new_objects } else { &mut cells }.push(supply.nth(next));
        }
    }
    if !prefix.is_empty() {
        cells.sort_by_cached_key(|&value| draft.mentions(value));
    }
    if domain.has_integers && admits(space, wanted, HOLE) {
        let integers =
            wanted.listed().map(|listed| listed.iter().copied().filter(|value| value.is_integer()));
        cells.extend(
            integers
                .filter(|few| few.clone().count() <= MOST_LISTED_INTEGERS)
                .map_or(vec![HOLE], Iterator::collect),
        );
    }
    [cells, new_objects].concat()
}

/// The tuple that must go before another can follow `prefix`, where there is room for only one.
pub(super) fn occupant(draft: &Draft<'_>, table: TableId, prefix: &[StateValue]) -> Option<Row> {
    let layout = &draft.space.tables[table];
    let is_last = prefix.len() + 1 == layout.columns.len();
    (layout.is_functional && is_last && !prefix.contains(&HOLE))
        .then(|| draft.tables[table].starting_with(prefix).next())?
}
