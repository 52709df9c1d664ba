//! A repair as people read it: one assignment for each field of an object that changes.
//!
//! The search counts tuples, but a reader thinks in assignments. Each edit appears in exactly one change.
//!
//! ```text
//! edits     remove Node#7->Node#5 from prev, add Node#7->Node#6 to prev
//! change    Node#7.prev = Node#6, where `was` is Node#5
//! ```

use std::collections::BTreeMap;

use embee_spec::FieldId;
use embee_state::{Part, StateValue};

use crate::Edit;
use crate::state::{Draft, RepairSpace, TableRole};

/// What happens to one object, or to one field of one object.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RepairChange {
    /// `Node#7.prev = Node#6`, `Dir#1.contents += File#9`, `new Node#12`.
    pub text: String,
    /// `Sig`, or `Sig.field`.
    pub part: String,
    /// Whole tuples, the owner first.
    pub added: Vec<Vec<String>>,
    pub removed: Vec<Vec<String>>,
    /// What an assignment replaces, as `text` would spell it.
    pub was: Option<String>,
}

/// The edits to a part's tuples that share their keys.
#[derive(Default)]
struct EditGroup<'e> {
    added: Vec<&'e [StateValue]>,
    removed: Vec<&'e [StateValue]>,
}

/// An object's changes stay together: its creation comes before its fields, and its deletion after them.
pub(crate) fn describe(
    draft: &Draft<'_>,
    edits: &[Edit],
    name: &dyn Fn(StateValue) -> String,
) -> Vec<RepairChange> {
    let space = draft.space;
    let mut groups: BTreeMap<(StateValue, bool, Part, &[StateValue]), EditGroup<'_>> = BTreeMap::new();
    for edit in edits {
        let layout = &space.tables[space.table_of(edit.part)];
        let keys = &edit.tuple[..edit.tuple.len() - usize::from(layout.is_functional)];
        let is_deletion = layout.role == TableRole::Objects && !edit.is_added;
        let group = groups.entry((keys[0], is_deletion, edit.part, keys)).or_default();
        if edit.is_added { &mut group.added } else { &mut group.removed }.push(&edit.tuple);
    }
    groups.into_iter().map(|((.., part, keys), group)| change(draft, part, keys, &group, name)).collect()
}

fn change(
    draft: &Draft<'_>,
    part: Part,
    keys: &[StateValue],
    group: &EditGroup<'_>,
    name: &dyn Fn(StateValue) -> String,
) -> RepairChange {
    let (space, table) = (draft.space, draft.space.table_of(part));
    let (spec, layout) = (&space.spec, &space.tables[table]);
    let names = |values: &[StateValue]| values.iter().map(|&value| name(value)).collect::<Vec<_>>();
    let ends = |tuples: &[&[StateValue]]| {
        tuples.iter().map(|tuple| name(tuple[keys.len()])).collect::<Vec<_>>().join(" + ")
    };
    let (owner, sign) = (name(keys[0]), if group.added.is_empty() { '-' } else { '+' });
    let (text, was) = match part {
        Part::Sig(_) if layout.role == TableRole::Objects => {
            (format!("{} {owner}", if sign == '+' { "new" } else { "delete" }), None)
        }
        Part::Sig(sig) => (format!("{} {sign}= {owner}", spec[sig].name), None),
        Part::Field(field) if layout.is_functional => {
            let indices: String = names(&keys[1..]).iter().flat_map(|key| ["[", key, "]"]).collect();
            let place = format!("{owner}.{}{indices}", spec[field].name);
            let held = draft.tables[table].starting_with(keys).count();
            match (ends(&group.added), ends(&group.removed)) {
                (_, old) if held > group.added.len() => (format!("{place} -= {old}"), None),
                (new, old) => (
                    format!("{place} = {}", if new.is_empty() { "none" } else { &new }),
                    Some(old).filter(|old| !old.is_empty()),
                ),
            }
        }
        Part::Field(field) => {
            (format!("{owner}.{} {sign}= {}", spec[field].name, names(&keys[1..]).join(" -> ")), None)
        }
    };
    let spelled = |tuples: &[&[StateValue]]| tuples.iter().map(|tuple| names(tuple)).collect();
    RepairChange {
        text,
        part: part.name(spec),
        added: spelled(&group.added),
        removed: spelled(&group.removed),
        was,
    }
}

/// The removal of a value that has no place in a state, such as a reference to an object of another type.
pub(crate) fn stray(space: &RepairSpace, field: FieldId, owner: StateValue) -> RepairChange {
    let owner = space.original.universe.name(owner);
    let text = format!("{owner}.{} -= (what is outside its type)", space.spec[field].name);
    let part = space.spec.field_name(field);
    RepairChange { text, part, added: Vec::new(), removed: vec![vec![owner, "?".to_owned()]], was: None }
}
