//! Collects the repairs of equal cost, without those that are the same in all but name.
//!
//! Each repair is reduced to a canonical form: its chosen integers become holes, and its spares are renamed
//! in the way that sorts first. Invariant: no two listed repairs have the same form.
//!
//! ```text
//! a.size = 3  and  a.size = 4                               are one tie
//! a.left = new1, a.right = new2  and  the names swapped    are one tie
//! ```

use embee_state::{Part, StateValue};
use foldhash::HashSet;

use crate::Edit;
use crate::state::{HOLE, RepairSpace};

/// With more spares than this, two ties that differ only in their names may both be listed.
const MOST_RENAMED: usize = 5;

#[derive(Default)]
pub(super) struct Ties {
    pub repairs: Vec<Vec<Edit>>,
    seen: HashSet<Vec<Edit>>,
}

impl Ties {
    pub fn add(&mut self, space: &RepairSpace, edits: Vec<Edit>) {
        let mut spares: Vec<StateValue> = edits.iter().flat_map(|edit| &edit.tuple).copied().collect();
        spares.retain(|&value| space.spare(value).is_some());
        spares.sort_unstable();
        spares.dedup();
        let renamings =
            if spares.len() > MOST_RENAMED { vec![spares.clone()] } else { renamings(space, &spares) };
        let forms = renamings.iter().map(|names| form(space, &edits, &spares, names));
        if self.seen.insert(forms.min().unwrap_or_default()) {
            self.repairs.push(edits);
        }
    }
}

/// The orders of the spares that keep each within its supply.
fn renamings(space: &RepairSpace, spares: &[StateValue]) -> Vec<Vec<StateValue>> {
    let supply = |value: StateValue| space.spare(value).map(|(supply, _)| supply);
    spares.iter().fold(vec![Vec::new()], |orders, &spare| {
        let extend = |order: Vec<StateValue>| {
            let unused =
                spares.iter().filter(|name| supply(**name) == supply(spare) && !order.contains(name));
            unused.map(|&name| [&order[..], &[name]].concat()).collect::<Vec<_>>()
        };
        orders.into_iter().flat_map(extend).collect()
    })
}

fn form(space: &RepairSpace, edits: &[Edit], spares: &[StateValue], names: &[StateValue]) -> Vec<Edit> {
    let is_chosen =
        |part: Part, column: usize| space.tables[space.table_of(part)].columns[column].has_integers;
    let rename = |edit: &Edit| {
        let cell = |(column, &value): (usize, &StateValue)| match spares.binary_search(&value) {
            Ok(place) => names[place],
            Err(_) if edit.is_added && value.is_integer() && is_chosen(edit.part, column) => HOLE,
            Err(_) => value,
        };
        Edit { tuple: edit.tuple.iter().enumerate().map(cell).collect(), ..*edit }
    };
    let mut form: Vec<Edit> = edits.iter().map(rename).collect();
    form.sort_unstable();
    form
}
