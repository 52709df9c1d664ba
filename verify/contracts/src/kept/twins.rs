//! The one state of a call whose contract gives each primed object a second atom, its *twin*.
//!
//! Invariant: it is the state that [`crate::scene`] builds, in all that the predicate reads. That is the entry, with the
//! exit's tuples for the twins and for the objects that the call has added. For `bind = { a = "this", a2 = "this'" }`
//! and a deposit of 5:
//!
//! | Tuple | Shown | Kept |
//! |---|---|---|
//! | `balance: a -> 10` | Yes | No |
//! | `balance: a -> 15` | No | Yes |
//! | `balance: a2 -> 15`, and `Account: a2` | Yes | No |

use std::collections::BTreeMap;

use embee_incremental::Transitions;
use embee_mapping::{CallEnd, ContractClause, KeptState};
use embee_spec::TypedSpec;
use embee_state::{Part, Relation, StateValue};
use foldhash::HashMap;

use super::difference::{ShownTuple, TupleDifference};

/// By primed object.
#[derive(Default)]
pub(super) struct Twins(HashMap<StateValue, StateValue>);

/// For each tuple: whether the predicate is to see it, and whether the kept state has it.
pub(super) struct TwinScene(BTreeMap<(Part, Vec<StateValue>), (bool, bool)>);

impl Twins {
    pub fn new(clause: &ContractClause, exit: &CallEnd, state: &mut KeptState) -> Option<Self> {
        let primed = clause.parameters.iter().filter(|parameter| parameter.at_exit && !parameter.is_outcome);
        let values = primed.filter_map(|parameter| exit.arguments[parameter.slot].as_ref());
        let mut twins = HashMap::default();
        for value in values.filter(|value| value.len() == 1).flat_map(Relation::cells) {
            twins.extend(state.twin(value).ok()?.map(|twin| (value, twin)));
        }
        Some(Self(twins))
    }

    /// Cells of the exit, with the twins in the place of their objects.
    pub fn at_exit(&self, cells: &[StateValue]) -> Vec<StateValue> {
        cells.iter().map(|cell| *self.0.get(cell).unwrap_or(cell)).collect()
    }

    /// `kept` is the state of the exit, and `read` has the parts that the predicate reads. `None` if a whole check might
    /// refuse the call, because an object that has no twin has changed in one of those.
    pub fn scene(
        &self,
        spec: &TypedSpec,
        difference: &TupleDifference<'_>,
        read: &[Part],
        kept: &Transitions,
    ) -> Option<TwinScene> {
        let (passing, mut scene, mut of_exit) = (difference.passing_atoms(spec), BTreeMap::new(), Vec::new());
        let mut changed = Vec::new();
        for (part, tuple, presence) in difference.tuples() {
            let (is_split, is_passing) = (self.0.contains_key(&tuple[0]), passing.contains(&tuple[0]));
            if presence.entry != presence.exit && !is_passing && read.contains(&part) {
                is_split.then_some(())?;
                changed.push(part);
            }
            scene.insert((part, tuple.to_vec()), (presence.entry, presence.kept));
            of_exit.extend((presence.exit && (is_split || is_passing)).then(|| (part, tuple.to_vec())));
        }
        changed.dedup();
        (!changed.into_iter().any(|part| self.has_link_back(spec, part, kept))).then_some(())?;
        for part in Part::all(spec).filter(|part| matches!(part, Part::Sig(_)) || read.contains(part)) {
            let owned = self.0.keys().flat_map(|&object| kept.tuples_with(part, 0, object));
            of_exit.extend(owned.map(|tuple| (part, tuple)));
        }
        for (part, tuple) in of_exit {
            scene.entry((part, self.at_exit(&tuple))).or_insert((false, false)).0 = true;
        }
        Some(TwinScene(scene))
    }

    /// Such a link leads to another atom at the exit. That is forgiven only in a field in which nothing has changed.
    fn has_link_back(&self, spec: &TypedSpec, part: Part, kept: &Transitions) -> bool {
        let Part::Field(field) = part else { return false };
        let links = |column| self.0.keys().flat_map(move |&object| kept.tuples_with(part, column, object));
        (1..=spec[field].columns.len()).flat_map(links).any(|link| !self.0.contains_key(&link[0]))
    }
}

impl TwinScene {
    pub fn shown(&self) -> Vec<ShownTuple<'_>> {
        let tuples = self.0.iter();
        tuples
            .map(|((part, tuple), &(is_shown, kept))| ShownTuple {
                part: *part,
                tuple,
                before: is_shown,
                after: is_shown,
                kept,
            })
            .collect()
    }
}
