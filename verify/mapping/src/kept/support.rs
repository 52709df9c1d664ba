//! Refuses the mappings that a kept state has no rule for.
//!
//! Invariant: for a plan that passes, all that an owner's mapping reads can be found from that owner, or is
//! followed by another module here. `Node.prev = "~next"` passes, since the base knows who holds a node.
//! `"this.key.~key"` does not, since nothing knows who holds a number.

use embee_heap::Heap;
use embee_spec::SigId;

use super::reads;
use crate::lost::Lost;
use crate::plan::{MappingPlan, Merging, SigSource};
use crate::rules::MappingRules;

pub(super) fn require_support(rules: &MappingRules, plan: &MappingPlan, heap: &Heap) -> Result<(), Lost> {
    let (spec, mut types) = (&*rules.spec, heap.types().iter());
    Lost("the program has raw pointers").unless(types.all(|ty| ty.pointers().is_empty()))?;
    Lost("an expression reads what its owner does not lead to")
        .unless(reads::queries(rules, plan).all(|query| query.locality.is_some()))?;
    let mut backward = reads::localities(rules, plan).flat_map(|locality| &locality.backward);
    Lost("an expression reads a static field backwards")
        .unless(backward.all(|member| (0..heap.types().len()).all(|ty| !member.is_static(ty))))?;
    Lost("a signature matches nothing, and a field may yet name it as a kind")
        .unless(spec.sig_ids().all(|sig| !crate::lookalike::may_gain_tag(rules, plan, heap, sig)))?;
    spec.sig_ids().try_for_each(|sig| require_sig(rules, plan, sig))?;
    for target in spec.field_ids().filter(|it| rules.is_read(*it)).flat_map(|it| &rules.targets[it.index()]) {
        // Which of them takes a value would depend on what other columns hold.
        let has_open = target.tops.iter().any(|top| plan.families[top.index()].is_open);
        Lost("a column has an open signature beside another").unless(!has_open || target.tops.len() == 1)?;
        Lost("a column takes keys, and also numbers or strings as they are")
            .unless(target.keys.is_empty() || !(target.int || target.string || target.instant))?;
    }
    for rule in &rules.keys {
        let mut constants = plan.families.iter().flat_map(|family| &family.constants);
        Lost("a signature with a key has constants")
            .unless(constants.all(|&(_, it)| !rules.may_hold(rule.sig, it)))?;
    }
    for limit in plan.limits.lines() {
        let is_own = |&ty: &usize| {
            heap.types()[ty].contents().is_none() && !limit.array.is_static(ty) && !limit.length.is_static(ty)
        };
        Lost("a line under [length] names a static field or a container")
            .unless(limit.types.iter().all(is_own))?;
    }
    Ok(())
}

fn require_sig(rules: &MappingRules, plan: &MappingPlan, sig: SigId) -> Result<(), Lost> {
    Lost("a signature takes the constants of an enum, with their fields")
        .unless(plan.enums[sig.index()].types.is_empty())?;
    // Only a whole check looks among the values of the open signature for one that has the extension's name.
    let is_unmatched = matches!(plan.sigs[sig.index()], SigSource::Nothing) && !rules.spec[sig].is_abstract;
    Lost("an extension of an open signature matches nothing").unless(
        !is_unmatched || !plan.families[rules.tops[sig.index()][0].index()].is_open || rules.has_fields(sig),
    )?;
    let merging = plan.families[sig.index()].merging;
    Lost("a signature has objects that were written out once for each holder")
        .unless(merging != Merging::WithCopies)?;
    if rules.may_merge(sig) {
        Lost("a signature has both records and a line under [equal]")
            .unless(merging != Merging::AcrossLists)?;
        // Objects that are one atom could differ in their sort keys.
        Lost::ORDER.unless(rules.orders.iter().all(|rule| !rules.tops[rule.sig.index()].contains(&sig)))?;
    }
    match &plan.sigs[sig.index()] {
        SigSource::Expression(query) => {
            Lost("the expression of a signature does not start from a type").unless(query.suppliers.is_some())
        }
        SigSource::Tagged(..) => {
            Lost("a tag chooses among all objects").unless(tagged_parent(rules, plan, sig).is_some())
        }
        _ => Ok(()),
    }
}

/// The signature among whose objects a tag chooses, if that has any.
pub(super) fn tagged_parent(rules: &MappingRules, plan: &MappingPlan, sig: SigId) -> Option<SigId> {
    let is_wanted = |above: SigId| plan.wanted_records.iter().any(|&(wanting, _)| wanting == above);
    rules
        .spec
        .ancestry(sig)
        .skip(1)
        .find(|&above| plan.sigs[above.index()].takes_objects() || is_wanted(above))
}

/// Whether an expression may give integers to the signature, as indices of an arena are. Nothing must be
/// asked of them, and a column must have no other use for an integer.
pub(super) fn takes_numbers(rules: &MappingRules, plan: &MappingPlan, sig: SigId) -> bool {
    let spec = &*rules.spec;
    let is_alone = spec.sig_ids().all(|other| rules.tops[other.index()].contains(&sig) == (other == sig));
    let mut columns = rules.targets.iter().flatten().filter(|target| target.tops.contains(&sig));
    matches!(plan.sigs[sig.index()], SigSource::Expression(_))
        && is_alone
        && reads::sources(rules, plan).all(|(owner, _)| owner != sig)
        && columns.all(|it| it.tops.len() == 1 && !(it.int || it.string || it.instant || it.is_ordered))
}
