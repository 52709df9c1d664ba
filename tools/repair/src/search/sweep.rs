//! A quick repair of many faults: one plausible change for each lesson, all at once, a few times over.

use embee_state::{Stop, Value};
use foldhash::HashSet;

use super::moves::{self, Group};
use crate::Edit;
use crate::examine::{Appetite, Examiner, Finding};
use crate::lesson::Lesson;
use crate::region::{Region, Tuple};
use crate::state::{Change, Draft, Role, Row, TableId};

const MOST_ROUNDS: usize = 12;
/// A lesson with more removals than this blames no tuple in particular.
const FEW_SUSPECTS: usize = 8;

/// The tuples that the lessons of this round blame.
type Suspects = HashSet<(TableId, Row)>;

/// The draft is left as it was.
pub(super) fn sweep(draft: &mut Draft<'_>, examiner: &mut Examiner<'_>) -> Result<Option<Vec<Edit>>, Stop> {
    let outcome = rounds(draft, examiner);
    draft.undo_to(0);
    outcome
}

fn rounds(draft: &mut Draft<'_>, examiner: &mut Examiner<'_>) -> Result<Option<Vec<Edit>>, Stop> {
    for _ in 0..MOST_ROUNDS {
        let mut lessons = match examiner.examine(draft, Appetite::ALL)? {
            Finding::Conforms => return Ok(Some(draft.edits())),
            Finding::Lessons(lessons) => lessons,
            Finding::Stuck(lesson) | Finding::Doubtful(_, lesson) => vec![lesson],
        };
        lessons.sort_by_key(|lesson| (lesson.additions.is_empty(), lesson.breadth));
        let pointed = lessons.iter().filter(|lesson| lesson.removals.len() <= FEW_SUSPECTS);
        let suspects: Suspects = pointed.flat_map(|lesson| lesson.removals.iter().copied()).collect();
        let start = draft.cost();
        for lesson in &lessons {
            examiner.spend(1)?;
            let is_met = draft.changes()[start..].iter().any(|change| lesson.is_met_by(draft.space, change));
            if !is_met && !meet(draft, lesson, &suspects) {
                return Ok(None);
            }
        }
    }
    Ok(None)
}

/// Prefers an addition that displaces nothing or a suspect, then a deletion, then any other change.
fn meet(draft: &mut Draft<'_>, lesson: &Lesson, suspects: &Suspects) -> bool {
    let groups = moves::groups(draft, lesson);
    let add = |draft: &mut Draft<'_>, may_displace: &dyn Fn(TableId, Row) -> bool| {
        groups.iter().any(|group| match *group {
            Group::Additions(table, region) => add_one(draft, table, region, &mut Tuple::new(), may_displace),
            Group::Removals(..) => false,
        })
    };
    let remove = |draft: &mut Draft<'_>| {
        groups.iter().any(|group| match group {
            Group::Removals(table, rows) => rows.iter().any(|&row| remove_one(draft, *table, row)),
            Group::Additions(..) => false,
        })
    };
    add(draft, &|table, row| suspects.contains(&(table, row))) || remove(draft) || add(draft, &|_, _| true)
}

/// An owner that cannot do without the tuple goes with it, where it may.
fn remove_one(draft: &mut Draft<'_>, table: TableId, row: Row) -> bool {
    let layout = &draft.space.tables[table];
    let owner = draft.object(draft.tables[table].tuple(row)[0]);
    let needy = owner.filter(|_| layout.role == Role::Tuples && layout.is_mandatory && layout.is_functional);
    needy.into_iter().chain([(table, row)]).any(|(table, row)| try_all(draft, &[Change::Remove(table, row)]))
}

fn add_one(
    draft: &mut Draft<'_>,
    table: TableId,
    region: &Region,
    prefix: &mut Tuple,
    may_displace: &dyn Fn(TableId, Row) -> bool,
) -> bool {
    let Some(wanted) = region.get(prefix.len()) else {
        let displaced =
            moves::occupant(draft, table, &prefix[..prefix.len() - 1]).map(|row| Change::Remove(table, row));
        return try_all(
            draft,
            &displaced.into_iter().chain([Change::Add(table, prefix.clone())]).collect::<Vec<_>>(),
        );
    };
    moves::cells(draft, table, prefix, wanted).into_iter().any(|cell: Value| {
        prefix.push(cell);
        let has_room = moves::occupant(draft, table, prefix).is_none_or(|row| may_displace(table, row));
        let is_added = has_room && add_one(draft, table, region, prefix, may_displace);
        prefix.pop();
        is_added
    })
}

fn try_all(draft: &mut Draft<'_>, changes: &[Change]) -> bool {
    let mark = draft.cost();
    let is_made = changes.iter().all(|change| draft.apply(change));
    if !is_made {
        draft.undo_to(mark);
    }
    is_made
}
