//! The same relation in any layout that fits it.

use embee_state::{Layout, Relation, StateValue};
use fastrand::Rng;

/// Columns and rows may start before the first owner and end after the last, below `atom_count`.
pub fn in_random_layout(relation: &Relation, atom_count: u32, rng: &mut Rng) -> Relation {
    let tuples = relation.tuples();
    let owners: Option<Vec<u32>> = tuples.iter().map(|tuple| tuple[0].as_atom()).collect();
    let Some(owners) = owners.filter(|_| rng.u8(..5) > 0) else {
        return Relation::new(relation.arity(), Layout::Tuples(relation.cells()));
    };
    let least = owners.first().copied().unwrap_or(0);
    let end = owners.last().map_or(0, |last| last + 1);
    if relation.arity() == 1 {
        return if (least..end).len() == owners.len() {
            Relation::range(least..end)
        } else {
            relation.clone()
        };
    }
    let (first, end) = (rng.u32(..=least), rng.u32(end..=atom_count.max(end)));
    let rows_of = |atom: u32| tuples.iter().filter(move |tuple| tuple[0] == StateValue::atom(atom));
    let layout = if relation.arity() == 2 && owners.is_sorted_by(|a, b| a < b) && rng.u8(..4) > 0 {
        let values =
            (first..end).map(|atom| rows_of(atom).next().map_or(StateValue::EMPTY, |tuple| tuple[1]));
        Layout::Column { first, values: values.collect() }
    } else {
        let offsets =
            (first..=end).map(|atom| owners.partition_point(|&owner| owner < atom) as u32).collect();
        Layout::Rows { first, offsets, cells: tuples.iter().flat_map(|tuple| &tuple[1..]).copied().collect() }
    };
    Relation::new(relation.arity(), layout)
}
