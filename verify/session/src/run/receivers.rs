//! Keeps the receivers of earlier calls in a run.
//!
//! A dump holds what its receiver and arguments reach. After `a.bump()` and `b.bump()`, the second dump lacks
//! `a`, though `a` is still there. A call cannot change what it cannot reach, so `a` is carried over as it was
//! last seen. An object that a receiver no longer reaches does leave the run.

use std::sync::Arc;

use embee_heap::{Heap, IdScope, ObjectIndex};
use embee_mapping::Mapped;
use embee_spec::{Multiplicity, TypedSpec};
use embee_state::StateValue;

#[derive(Default)]
pub struct Receivers {
    /// The heap of the last step, with its receivers so far.
    last: Option<(Arc<Heap>, Vec<ObjectIndex>)>,
}

impl Receivers {
    /// The dump's heap with the earlier receivers added, if it lacks some.
    pub fn carry_into(&mut self, spec: &TypedSpec, mapped: &Mapped) -> Option<Arc<Heap>> {
        let own = &mapped.heap;
        let earlier = self.last.take().filter(|_| own.metadata().ids == IdScope::Run);
        let carried = earlier.as_ref().and_then(|(older, receivers)| {
            let lacks_some = receivers.iter().any(|&object| own.find(older.id(object)).is_none());
            lacks_some.then(|| Arc::new(own.carrying(older, receivers.iter().copied())))
        });
        let heap = carried.as_ref().unwrap_or(own);
        let earlier_ids =
            earlier.iter().flat_map(|(older, receivers)| receivers.iter().map(|&object| older.id(object)));
        let newest = own
            .root("this")
            .and_then(|word| word.as_object())
            .filter(|&object| !is_sole(spec, mapped, object));
        let ids = earlier_ids.chain(newest.map(|object| own.id(object)));
        let mut receivers: Vec<_> = ids.filter_map(|id| heap.find(id)).collect();
        receivers.sort_unstable();
        receivers.dedup();
        self.last = (!receivers.is_empty()).then(|| (Arc::clone(heap), receivers));
        carried
    }

    /// Whether no receiver is remembered but that of the last step, so that its next dump is a step by itself.
    pub fn has_no_other(&self) -> bool {
        self.last.as_ref().is_none_or(|(heap, receivers)| {
            receivers
                .iter()
                .all(|&object| heap.root("this").and_then(|word| word.as_object()) == Some(object))
        })
    }
}

/// The specification says that a `one sig` has no second object, so a new one takes the old one's place.
fn is_sole(spec: &TypedSpec, mapped: &Mapped, object: ObjectIndex) -> bool {
    let Some(atom) = mapped.atom(object) else { return false };
    spec.primary_sigs().any(|sig| {
        matches!(spec[sig].multiplicity, Some(Multiplicity::One | Multiplicity::Lone))
            && mapped.state[sig].contains(&[StateValue::atom(atom)])
    })
}
