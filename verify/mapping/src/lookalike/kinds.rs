//! The lookalikes of an extension or a subset that the program has no class for.
//!
//! Many programs have one class for several kinds of object, and tell them apart by a field. The objects are then
//! all in the parent, and nothing that is said of the kind would be checked.
//!
//! Invariant: as for any lookalike, none of these adds an atom.
//!
//! ```text
//! sig Savings extends Account {}               some Account has the `kind` "savings"
//! sig Savings extends Account { rate: Int }    an Account that is in no extension has a `rate`
//! ```

use embee_heap::{Heap, Word};
use embee_spec::{Kind, SigId, SigKind};
use embee_state::StateValue;

use super::Lookalike;
use crate::member::Member;
use crate::plan::{MappingPlan, SigSource, ValueSource};
use crate::reader::Item;
use crate::rules::{MappingRule, MappingRules};
use crate::{Mapped, names};

/// The last words of the fields that say what kind an object is. In any other, a signature's name may be mere data.
const TAG_WORDS: [&str; 12] = [
    "kind", "type", "status", "state", "role", "category", "variant", "mode", "phase", "tier", "color",
    "colour",
];

fn is_tag(field: &str) -> bool {
    names::words(field).last().is_some_and(|word| TAG_WORDS.iter().any(|tag| word.eq_ignore_ascii_case(tag)))
}

/// The parent of a signature that matches nothing, if that parent may hold objects for want of a better place.
fn parent_of_unmatched(rules: &MappingRules, plan: &MappingPlan, sig: SigId) -> Option<SigId> {
    let spec = &*rules.spec;
    match (&rules.sigs[sig.index()], &plan.sigs[sig.index()], &spec[sig].kind) {
        (MappingRule::ByName, SigSource::Nothing, &SigKind::Extends(parent)) => {
            Some(parent).filter(|&parent| !spec[parent].is_abstract && !spec[sig].is_abstract)
        }
        (MappingRule::ByName, SigSource::Flag(member), SigKind::Subset { parents, .. })
            if !member.exists() =>
        {
            if let [Kind::Sig(parent)] = parents[..] {
                Some(parent)
            } else {
                None
            }
        }
        _ => None,
    }
}

/// Whether a new value in a field could become the signature's lookalike.
pub(crate) fn may_gain_tag(rules: &MappingRules, plan: &MappingPlan, heap: &Heap, sig: SigId) -> bool {
    parent_of_unmatched(rules, plan, sig).is_some_and(|parent| {
        let mut taken = heap.types().iter().zip(&plan.takes[parent.index()]);
        taken.any(|(ty, &is_taken)| is_taken && ty.fields().any(|(field, _)| is_tag(field)))
    })
}

impl Mapped {
    pub(super) fn kind_lookalike(&self, sig: SigId) -> Option<Lookalike> {
        let (rules, plan, reader) = (&*self.census.rules, &*self.census.plan, &*self.census.reader);
        let (spec, parent) = (&*rules.spec, parent_of_unmatched(rules, plan, sig)?);
        let siblings: Vec<_> = spec.extensions(parent).filter(|_| !spec[sig].is_subset()).collect();
        let is_free = |atom: &StateValue| siblings.iter().all(|&other| !self.state[other].contains(&[*atom]));
        let atoms = self.state[parent].cells().into_iter().filter(is_free).filter_map(StateValue::as_atom);
        let objects: Vec<Item> = atoms.map(|atom| self.census.item(atom)).collect();
        for field in reader.member_names(&objects).into_iter().filter(|field| is_tag(field)) {
            let member = Member::spelled(&self.heap, field, spec[sig].span);
            let mut cursor = member.cursor(reader);
            let mut tags = objects.iter().filter_map(|&object| reader.text(reader.item(cursor.get(object))));
            if let Some(tag) = tags.find(|tag| names::is_alike(tag, &spec[sig].name)) {
                return Some(Lookalike::Kind(Some(format!("{field} = {tag:?}"))));
            }
        }
        let own = spec.fields.iter().zip(&plan.fields).filter(|(field, _)| field.owner == sig);
        let mut cursors: Vec<_> = own
            .filter_map(|(_, source)| match source {
                Some(ValueSource::Member(member)) => Some(member.cursor(reader)),
                _ => None,
            })
            .collect();
        let has_fields = !cursors.is_empty()
            && objects.iter().any(|&object| {
                cursors.iter_mut().all(|cursor| !matches!(cursor.get(object), Word::ABSENT | Word::UNKNOWN))
            });
        has_fields.then_some(Lookalike::Kind(None))
    }
}
