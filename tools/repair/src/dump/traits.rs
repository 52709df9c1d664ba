//! Finds the limits on a repair that only the program's heap can show.
//!
//! There are two. An object that a root or an unmapped field refers to is *anchored*: deleting it would leave
//! a dangling reference. And a signature such as `sig Key {}`, whose atoms are all strings or integers held
//! by fields, has no objects to create or delete: a value exists while a field holds it.

use embee_heap::{Heap, HeapValue, Word};
use embee_mapping::Mapped;
use embee_spec::{Kind, SigId, SigKind, TypedSpec};
use embee_state::StateValue;
use foldhash::HashSet;

use crate::RepairOptions;
use crate::state::HeapTraits;

pub(crate) fn traits(spec: &TypedSpec, mapped: &Mapped, options: &RepairOptions) -> HeapTraits {
    let value_sigs = spec.sig_ids().filter(|&sig| holds_plain_values(spec, mapped, sig)).collect();
    HeapTraits {
        value_sigs,
        anchored: if options.objects_vary { anchored(spec, mapped) } else { HashSet::default() },
    }
}

/// A bare signature whose atoms are strings or integers that reached it through fields.
fn holds_plain_values(spec: &TypedSpec, mapped: &Mapped, sig: SigId) -> bool {
    let is_below = |other: SigId| match &spec[other].kind {
        SigKind::Extends(parent) => *parent == sig,
        SigKind::Subset { parents, .. } => parents.contains(&Kind::Sig(sig)),
        SigKind::TopLevel => false,
    };
    let is_bare = spec[sig].kind == SigKind::TopLevel
        && !spec.sig_ids().any(is_below)
        && spec.fields.iter().all(|field| field.owner != sig)
        && spec.orderings.iter().all(|ordering| ordering.elements != Kind::Sig(sig));
    let atoms = mapped.state[sig].cells();
    let is_plain = |atom: &StateValue| {
        atom.as_atom()
            .and_then(|atom| mapped.word(atom))
            .is_some_and(|word| word.as_int().is_some() || word.as_string().is_some())
    };
    is_bare && !atoms.is_empty() && atoms.iter().all(is_plain) && {
        let held: HashSet<StateValue> = mapped.state.fields.iter().flat_map(|field| field.cells()).collect();
        atoms.iter().all(|atom| held.contains(atom))
    }
}

/// The atoms that are no objects, and those that a root or something outside the mapped fields refers to.
fn anchored(spec: &TypedSpec, mapped: &Mapped) -> HashSet<StateValue> {
    let heap = &*mapped.heap;
    let mut mapped_slots = HashSet::default();
    for field in spec.field_ids().filter(|&field| mapped.is_writable(field)) {
        for owner in mapped.state[spec[field].owner].cells().into_iter().filter_map(StateValue::as_atom) {
            mapped_slots.extend(mapped.object(owner).zip(mapped.program_field(field, owner)));
        }
    }
    let statics = heap.types().iter().flat_map(|ty| ty.statics());
    let mut outside: Vec<Word> = heap.roots().iter().chain(statics).map(|&(_, word)| word).collect();
    for object in 0..heap.object_count() {
        let unmapped = heap.fields(object).filter(|&(name, _)| !mapped_slots.contains(&(object, name)));
        outside.extend(unmapped.map(|(_, word)| word));
    }
    let referred = referred_to(heap, outside, mapped);
    let is_anchored = |&atom: &u32| mapped.object(atom).is_none_or(|object| referred.contains(&object));
    (0..mapped.state.universe.atom_count()).filter(is_anchored).map(StateValue::atom).collect()
}

/// The objects that the words name, directly or through containers.
fn referred_to(heap: &Heap, mut pending: Vec<Word>, mapped: &Mapped) -> HashSet<u32> {
    let mut referred = HashSet::default();
    while let Some(word) = pending.pop() {
        match heap.value(word) {
            HeapValue::Ref(object) | HeapValue::Interior { object, .. } => {
                if referred.insert(object) && mapped.atom(object).is_none() {
                    pending.push(heap.contents(object));
                }
            }
            _ => pending.extend_from_slice(heap.items(word)),
        }
    }
    referred
}
