//! Lists what a plan reads of the heap, wherever in the mapping that is written.
//!
//! Invariant: the mapping of an owner reads no member that is not listed here. For `Node.size = "this.head.n"`
//! and `Node = "id"` under `[key]`, those are `head`, `n` and `id`.

use embee_spec::SigId;

use crate::member::Member;
use crate::plan::{MappingPlan, SigSource, ValueSource};
use crate::raw::{Locality, RawQuery};
use crate::rules::MappingRules;

/// The sources of the lines under `[key]`, `[equal]` and `[order]`, each with its signature.
pub(super) fn line_sources<'a>(
    rules: &'a MappingRules,
    plan: &'a MappingPlan,
) -> impl Iterator<Item = (SigId, &'a ValueSource)> {
    let lines = [(&rules.keys, &plan.keys), (&rules.equals, &plan.equals), (&rules.orders, &plan.orders)];
    let lines = lines.into_iter().flat_map(|(rules, sources)| rules.iter().zip(sources));
    lines.flat_map(|(rule, sources)| sources.iter().map(|source| (rule.sig, source)))
}

/// Those, and the sources of the fields.
pub(super) fn sources<'a>(
    rules: &'a MappingRules,
    plan: &'a MappingPlan,
) -> impl Iterator<Item = (SigId, &'a ValueSource)> {
    let fields = rules.spec.fields.iter().zip(&plan.fields);
    fields
        .filter_map(|(field, source)| Some((field.owner, source.as_ref()?)))
        .chain(line_sources(rules, plan))
}

/// The members that decide on a subset or a tag, each with that signature.
pub(super) fn selectors<'a>(
    rules: &'a MappingRules,
    plan: &'a MappingPlan,
) -> impl Iterator<Item = (SigId, &'a Member)> {
    rules.spec.sig_ids().zip(&plan.sigs).filter_map(|(sig, source)| match source {
        SigSource::Flag(member) | SigSource::Tagged(member, _) => Some((sig, member)),
        _ => None,
    })
}

/// The members that are read straight from the objects of a signature.
pub(super) fn own_members<'a>(
    rules: &'a MappingRules,
    plan: &'a MappingPlan,
) -> impl Iterator<Item = (SigId, &'a Member)> {
    let member = |(sig, source): (SigId, &'a ValueSource)| match source {
        ValueSource::Member(member) => Some((sig, member)),
        _ => None,
    };
    sources(rules, plan).filter_map(member).chain(selectors(rules, plan))
}

/// The expressions that give the values of owners.
pub(super) fn owner_queries<'a>(
    rules: &'a MappingRules,
    plan: &'a MappingPlan,
) -> impl Iterator<Item = &'a RawQuery> {
    let query = |(_, source): (SigId, &'a ValueSource)| match source {
        ValueSource::Expression(query) => Some(query),
        _ => None,
    };
    sources(rules, plan).filter_map(query)
}

/// The expressions that are asked about single objects.
pub(super) fn queries<'a>(
    rules: &'a MappingRules,
    plan: &'a MappingPlan,
) -> impl Iterator<Item = &'a RawQuery> {
    owner_queries(rules, plan).chain(plan.suppliers().map(|(_, supplier)| &supplier.query))
}

pub(super) fn localities<'a>(
    rules: &'a MappingRules,
    plan: &'a MappingPlan,
) -> impl Iterator<Item = &'a Locality> {
    queries(rules, plan).filter_map(|query| query.locality.as_deref())
}

/// The members that expressions step through, in either direction.
pub(super) fn stepped_members<'a>(
    rules: &'a MappingRules,
    plan: &'a MappingPlan,
) -> impl Iterator<Item = &'a Member> {
    localities(rules, plan).flat_map(|locality| locality.members.iter().chain(&locality.backward))
}

/// Whether the signature is open, and something is asked of the objects that it adopts.
pub(super) fn reads_adopted(rules: &MappingRules, plan: &MappingPlan, top: SigId) -> bool {
    let is_subset = |sig: SigId| rules.spec[sig].is_subset() && rules.tops[sig.index()].contains(&top);
    let mut fields = rules.spec.fields.iter().zip(&plan.fields);
    let is_asked = fields.any(|(field, source)| source.is_some() && field.owner == top)
        || rules.spec.sig_ids().any(is_subset)
        || rules.orders.iter().any(|rule| rule.sig == top)
        || rules.keys.iter().any(|rule| rules.tops[rule.sig.index()].contains(&top));
    plan.families[top.index()].is_open && is_asked
}
