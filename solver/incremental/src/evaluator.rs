//! A state that changes, and the constraints that each change puts in doubt.

use std::collections::BTreeSet;
use std::sync::Arc;

use embee_spec::Spec;
use embee_state::{Part, Relation, State, Value};
use foldhash::HashMap;

/// Follows one state through its changes.
///
/// Call [`Self::insert`] and [`Self::remove`] for each changed tuple, and then [`Self::recheck`]. Run the
/// constraints that it returns on [`Self::state`], and [`Self::confirm`] those that hold.
pub struct Incremental {
    spec: Arc<Spec>,
    state: State,
    literals: Vec<Value>,
    pending: HashMap<Part, Vec<(bool, Vec<Value>)>>,
    in_doubt: BTreeSet<usize>,
}

impl Incremental {
    /// Every constraint is taken to hold in `state`, but for those that are then passed to [`Self::doubt`].
    ///
    /// The set `String` is kept here: it is `literals` and the strings that fields hold. Each value must
    /// keep its meaning in the state's universe until the recheck after its last tuple has left.
    pub fn new(spec: Arc<Spec>, state: State, literals: Vec<Value>) -> Self {
        Self { spec, state, literals, pending: HashMap::default(), in_doubt: BTreeSet::new() }
    }

    /// Relations are sets, so a tuple that is there already changes nothing. An atom must be inserted into
    /// each signature that holds it, ancestors too.
    pub fn insert(&mut self, part: Part, tuple: &[Value]) {
        self.pending.entry(part).or_default().push((true, tuple.to_vec()));
    }

    /// Removing an atom from its signatures does not remove the tuples that hold it.
    pub fn remove(&mut self, part: Part, tuple: &[Value]) {
        self.pending.entry(part).or_default().push((false, tuple.to_vec()));
    }

    /// Applies the changes in their order, and gives the positions of the constraints that are in doubt,
    /// ascending. All others hold. A constraint stays in doubt until it is confirmed.
    pub fn recheck(&mut self) -> Vec<usize> {
        if !self.pending.is_empty() {
            self.in_doubt.extend(0..self.spec.constraints.len());
            for (part, changes) in self.pending.drain() {
                let mut tuples: BTreeSet<_> = self.state[part].tuples().into_iter().collect();
                for (is_inserted, tuple) in changes {
                    let _ = if is_inserted { tuples.insert(tuple) } else { tuples.remove(&tuple) };
                }
                self.state[part] = Relation::from_tuples(self.state[part].arity(), tuples);
            }
            let held = self.state.fields.iter().flat_map(Relation::cells).filter(|value| value.is_string());
            self.state.strings = Relation::from_cells(1, held.chain(self.literals.iter().copied()).collect());
        }
        self.in_doubt.iter().copied().collect()
    }

    /// Records that the constraint holds in the state of the last recheck.
    pub fn confirm(&mut self, constraint: usize) {
        self.in_doubt.remove(&constraint);
    }

    /// Records that the constraint is not known to hold.
    pub fn doubt(&mut self, constraint: usize) {
        self.in_doubt.insert(constraint);
    }

    /// The state as of the last recheck. Only the relations that changed since the last call are rebuilt.
    pub fn state(&mut self) -> &State {
        &self.state
    }
}
