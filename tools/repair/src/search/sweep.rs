//! A greedy repair for states with many faults.
//!
//! Each round checks the draft and makes one plausible change for each conflict clause that is not met yet.
//! A thousand independent faults may thus be mended in one round, where the exact search would have to go
//! a thousand changes deep.
//!
//! Invariant: a result has passed a check, but it need not be least. It is only an upper bound.

use embee_state::{StateValue, Stop};
use foldhash::HashSet;

use super::moves::{self, MoveGroup};
use crate::Edit;
use crate::clause::ConflictClause;
use crate::examine::{Diagnosis, Examiner, LearningBudget};
use crate::region::{Region, Tuple};
use crate::state::{Draft, DraftChange, Row, TableId, TableRole};

const MOST_ROUNDS: usize = 12;
/// A clause with more removals than this blames no tuple in particular.
const FEW_SUSPECTS: usize = 8;

/// The tuples that the clauses of this round blame.
type Suspects = HashSet<(TableId, Row)>;

/// The draft is left as it was.
pub(super) fn sweep(draft: &mut Draft<'_>, examiner: &mut Examiner<'_>) -> Result<Option<Vec<Edit>>, Stop> {
    let outcome = rounds(draft, examiner);
    draft.undo_to(0);
    outcome
}

fn rounds(draft: &mut Draft<'_>, examiner: &mut Examiner<'_>) -> Result<Option<Vec<Edit>>, Stop> {
    for _ in 0..MOST_ROUNDS {
        let mut clauses = match examiner.examine(draft, LearningBudget::ALL)? {
            Diagnosis::Conforms => return Ok(Some(draft.edits())),
            Diagnosis::Conflicts(clauses) => clauses,
            Diagnosis::Stuck(clause) | Diagnosis::Doubtful(_, clause) => vec![clause],
        };
        clauses.sort_by_key(|clause| (clause.additions.is_empty(), clause.breadth));
        let pointed = clauses.iter().filter(|clause| clause.removals.len() <= FEW_SUSPECTS);
        let suspects: Suspects = pointed.flat_map(|clause| clause.removals.iter().copied()).collect();
        let start = draft.cost();
        for clause in &clauses {
            examiner.spend(1)?;
            let is_met = draft.changes()[start..].iter().any(|change| clause.is_met_by(draft.space, change));
            if !is_met && !meet(draft, clause, &suspects) {
                return Ok(None);
            }
        }
    }
    Ok(None)
}

/// Prefers an addition that displaces nothing or a suspect, then a deletion, then any other change.
fn meet(draft: &mut Draft<'_>, clause: &ConflictClause, suspects: &Suspects) -> bool {
    let groups = moves::groups(draft, clause);
    let add = |draft: &mut Draft<'_>, may_displace: &dyn Fn(TableId, Row) -> bool| {
        groups.iter().any(|group| match *group {
            MoveGroup::Additions(table, region) => {
                add_one(draft, table, region, &mut Tuple::new(), may_displace)
            }
            MoveGroup::Removals(..) => false,
        })
    };
    let remove = |draft: &mut Draft<'_>| {
        groups.iter().any(|group| match group {
            MoveGroup::Removals(table, rows) => rows.iter().any(|&row| remove_one(draft, *table, row)),
            MoveGroup::Additions(..) => false,
        })
    };
    add(draft, &|table, row| suspects.contains(&(table, row))) || remove(draft) || add(draft, &|_, _| true)
}

/// Removes the tuple. If its field is `one`, this deletes the owner instead, where that is allowed.
fn remove_one(draft: &mut Draft<'_>, table: TableId, row: Row) -> bool {
    let layout = &draft.space.tables[table];
    let owner = draft.object(draft.tables[table].tuple(row)[0]);
    let dependent_owner =
        owner.filter(|_| layout.role == TableRole::Tuples && layout.is_mandatory && layout.is_functional);
    dependent_owner
        .into_iter()
        .chain([(table, row)])
        .any(|(table, row)| try_all(draft, &[DraftChange::Remove(table, row)]))
}

fn add_one(
    draft: &mut Draft<'_>,
    table: TableId,
    region: &Region,
    prefix: &mut Tuple,
    may_displace: &dyn Fn(TableId, Row) -> bool,
) -> bool {
    let Some(wanted) = region.get(prefix.len()) else {
        let displaced = moves::occupant(draft, table, &prefix[..prefix.len() - 1])
            .map(|row| DraftChange::Remove(table, row));
        return try_all(
            draft,
            &displaced.into_iter().chain([DraftChange::Add(table, prefix.clone())]).collect::<Vec<_>>(),
        );
    };
    moves::cells(draft, table, prefix, wanted).into_iter().any(|cell: StateValue| {
        prefix.push(cell);
        let has_room = moves::occupant(draft, table, prefix).is_none_or(|row| may_displace(table, row));
        let is_added = has_room && add_one(draft, table, region, prefix, may_displace);
        prefix.pop();
        is_added
    })
}

fn try_all(draft: &mut Draft<'_>, changes: &[DraftChange]) -> bool {
    let mark = draft.cost();
    let is_made = changes.iter().all(|change| draft.apply(change));
    if !is_made {
        draft.undo_to(mark);
    }
    is_made
}
