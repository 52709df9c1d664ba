//! Lower bounds on the changes that meet a set of lessons, from lessons that share nothing.

use std::rc::Rc;

use embee_state::{Part, Value};

use crate::lesson::{Lesson, has_spare, may_share};
use crate::region::{Region, Values};
use crate::state::{Draft, Role, Row, Space, TableId};

/// Each of some lessons that no one change meets two of needs a change. Counts no further than `enough`.
pub(super) fn by_changes(space: &Space, lessons: &[Rc<Lesson>], enough: usize) -> usize {
    let mut apart: Vec<&Lesson> = Vec::new();
    for lesson in lessons {
        if apart.len() < enough && !apart.iter().any(|other| lesson.overlaps(other, space)) {
            apart.push(lesson);
        }
    }
    apart.len()
}

/// For lessons about the original state. Declarations make one change to an object cost more than
/// one, and lessons that no one object can meet two of add those prices up.
pub(super) fn by_objects(draft: &Draft<'_>, lessons: &[Rc<Lesson>]) -> usize {
    let (mut apart, mut total): (Vec<Vec<Way>>, usize) = (Vec::new(), 0);
    for lesson in lessons {
        let ways = ways(draft, lesson);
        let shares =
            |other: &Vec<Way>| ways.iter().any(|a| other.iter().any(|b| a.may_share_object(b, draft.space)));
        if !apart.iter().any(shares) {
            total += ways.iter().map(|way| way.price).min().unwrap_or(0);
            apart.push(ways);
        }
    }
    total
}

/// Some of the changes that meet a lesson.
struct Way {
    /// With the generic spare of each supply that a new owner may come from.
    owners: Values,
    /// For additions to a field with one value for each owner: the field, and the values.
    assigned: Option<(TableId, Values)>,
    /// The fewest changes to the owner and its tuples that come with such a change.
    price: usize,
}

impl Way {
    fn may_share_object(&self, other: &Self, space: &Space) -> bool {
        let exclude =
            |((a, x), (b, y)): (&(TableId, Values), &(TableId, Values))| a == b && !may_share(space, x, y);
        !self.assigned.as_ref().zip(other.assigned.as_ref()).is_some_and(exclude)
            && self.owners.overlaps(&other.owners)
    }
}

fn ways(draft: &Draft<'_>, lesson: &Lesson) -> Vec<Way> {
    let owner = |&(table, row): &(TableId, Row)| draft.tables[table].tuple(row)[0];
    let price = lesson.removals.iter().map(|&(table, row)| removal_price(draft, table, row)).min();
    let removals = price.map(|price| Way {
        owners: Values::only(lesson.removals.iter().map(owner).collect()),
        assigned: None,
        price,
    });
    lesson.additions.iter().map(|(table, region)| addition(draft, *table, region)).chain(removals).collect()
}

fn removal_price(draft: &Draft<'_>, table: TableId, row: Row) -> usize {
    let (space, owner) = (draft.space, draft.tables[table].tuple(row)[0]);
    match space.tables[table].role {
        Role::Objects => {
            let fields = space.field_tables().filter(|&field| space.tables[field].role == Role::Tuples);
            1 + fields.map(|field| draft.tables[field].with(0, owner).len()).sum::<usize>()
        }
        // The tuple is replaced, or the other ones go too, or the owner does.
        _ => {
            1 + usize::from(space.tables[table].is_mandatory && draft.tables[table].with(0, owner).len() == 1)
        }
    }
}

fn addition(draft: &Draft<'_>, table: TableId, region: &Region) -> Way {
    let (space, layout) = (draft.space, &draft.space.tables[table]);
    let is_single = layout.is_functional && region.len() == 2;
    let domain = &layout.columns[0];
    let mut owners: Vec<Value> =
        domain.values.iter().copied().filter(|&owner| region[0].contains(owner)).collect();
    let is_free = |&owner: &Value| !is_single || draft.tables[table].with(0, owner).is_empty();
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
    let owners = if domain.has_integers { Values::All } else { Values::only(owners) };
    Way { owners, assigned: is_single.then(|| (table, region[1].clone())), price }
}
