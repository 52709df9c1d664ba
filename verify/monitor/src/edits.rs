//! Compares two relations, and makes one from another with a few tuples changed.
//!
//! Both take one pass at the speed of copying memory, and nothing for relations that share their storage. The invariant
//! is that to apply the difference of two relations to the first gives the second.

use std::borrow::Cow;
use std::cmp::Ordering;

use embee_state::{Layout, Relation, StateValue};

/// A tuple, with whether it is added or else removed.
pub type TupleEdit<'a> = (bool, &'a [StateValue]);

/// So many cells of two columns are compared at once.
const BLOCK: usize = 64;

fn cells(relation: &Relation) -> Cow<'_, [StateValue]> {
    if let Layout::Tuples(cells) = relation.layout() { cells.into() } else { relation.cells().into() }
}

/// Visits the tuples that only one of the two has. Those of each come in ascending order.
pub fn for_each_difference(before: &Relation, after: &Relation, mut visit: impl FnMut(TupleEdit<'_>)) {
    match (before.layout(), after.layout()) {
        (old, new) if std::ptr::eq(old, new) => {}
        (Layout::Column { first, values: old }, Layout::Column { first: same, values: new })
            if first == same =>
        {
            for start in (0..old.len().max(new.len())).step_by(BLOCK) {
                let [old, new] = [old, new].map(|it| &it[start.min(it.len())..(start + BLOCK).min(it.len())]);
                for place in (0..if old == new { 0 } else { BLOCK }).filter(|&at| old.get(at) != new.get(at))
                {
                    let owner = StateValue::atom(first + (start + place) as u32);
                    for (is_added, values) in [(false, old), (true, new)] {
                        let value = values.get(place).filter(|value| !value.is_empty());
                        value.into_iter().for_each(|&value| visit((is_added, &[owner, value])));
                    }
                }
            }
        }
        _ => merge(&cells(before), &cells(after), before.arity(), visit),
    }
}

fn merge<'a>(
    mut old: &'a [StateValue],
    mut new: &'a [StateValue],
    arity: usize,
    mut visit: impl FnMut(TupleEdit<'_>),
) {
    loop {
        let shared = old.iter().zip(new).take_while(|(a, b)| a == b).count() / arity * arity;
        (old, new) = (&old[shared..], &new[shared..]);
        let is_added = match (old.get(..arity), new.get(..arity)) {
            (None, None) => return,
            (Some(a), Some(b)) => a.cmp(b) == Ordering::Greater,
            (a, _) => a.is_none(),
        };
        let rest = if is_added { &mut new } else { &mut old };
        visit((is_added, &rest[..arity]));
        *rest = &rest[arity..];
    }
}

/// No tuple may be edited twice. One that is added must be new, and one that is removed must be there.
pub fn edited(relation: &Relation, edits: &mut [TupleEdit<'_>]) -> Relation {
    debug_assert!(edits.iter().all(|&(is_added, tuple)| relation.contains(tuple) != is_added));
    if let Some(column) = edited_column(relation, edits) {
        return column;
    }
    edits.sort_unstable_by_key(|&(_, tuple)| tuple);
    let (arity, old) = (relation.arity(), cells(relation));
    let (mut new, mut done) = (Vec::with_capacity(old.len() + arity * edits.len()), 0);
    for &(is_added, tuple) in &*edits {
        let (mut low, mut high) = (done, old.len() / arity);
        while low < high {
            let middle = low.midpoint(high);
            if old[middle * arity..][..arity] < *tuple { low = middle + 1 } else { high = middle }
        }
        new.extend_from_slice(&old[done * arity..low * arity]);
        new.extend_from_slice(if is_added { tuple } else { &[] });
        done = low + usize::from(!is_added);
    }
    new.extend_from_slice(&old[done * arity..]);
    Relation::new(arity, Layout::Tuples(new))
}

/// `None` unless the relation is a column, and stays one.
fn edited_column(relation: &Relation, edits: &mut [TupleEdit<'_>]) -> Option<Relation> {
    let Layout::Column { first, values } = relation.layout() else { return None };
    let mut values = values.clone();
    edits.sort_unstable_by_key(|&(is_added, _)| is_added);
    for &(is_added, tuple) in &*edits {
        let place = tuple[0].as_atom()?.checked_sub(*first)? as usize;
        values.resize(values.len().max(place + 1), StateValue::EMPTY);
        (values[place].is_empty() == is_added).then_some(())?;
        values[place] = if is_added { tuple[1] } else { StateValue::EMPTY };
    }
    Some(Relation::new(2, Layout::Column { first: *first, values }))
}

#[cfg(test)]
mod tests {
    use fastrand::Rng;

    use super::*;

    fn random_pairs(rng: &mut Rng) -> Relation {
        let (is_column, length) = (rng.bool(), rng.usize(..3 * BLOCK));
        let mut value =
            |_| if rng.u8(..30) == 0 { StateValue::index(rng.u32(..2)) } else { StateValue::EMPTY };
        let column =
            Relation::new(2, Layout::Column { first: 1, values: (0..length).map(&mut value).collect() });
        let more = [StateValue::atom(rng.u32(..4)), StateValue::index(rng.u32(..2))];
        if is_column { column } else { Relation::from_cells(2, [&column.cells()[..], &more].concat()) }
    }

    #[test]
    fn the_difference_of_two_relations_leads_from_one_to_the_other() {
        for seed in 0..300 {
            let mut rng = Rng::with_seed(seed);
            let (before, after, mut found) = (random_pairs(&mut rng), random_pairs(&mut rng), Vec::new());
            for_each_difference(&before, &after, |(is_added, tuple)| found.push((is_added, tuple.to_vec())));
            let mut edits: Vec<_> = found.iter().map(|(is_added, tuple)| (*is_added, &tuple[..])).collect();
            assert_eq!(edited(&before, &mut edits), after, "seed {seed}");
        }
    }
}
