//! A plan in words that mean the same for any heap, so that two plans can be compared.
//!
//! Invariant: if two digests fit, an object that both heaps have is mapped in the same way in both. When a
//! first `Leaf` appears in a tree of `Node`s they still fit. When a second field that could be `next` appears
//! in `Node`, they do not.

use std::fmt::Write;

use embee_heap::{Heap, TypeIndex};
use embee_spec::SigId;
use foldhash::HashMap;

use super::reads;
use crate::lost::Lost;
use crate::member::Member;
use crate::plan::{Family, MappingPlan, Merging, SigSource};
use crate::raw::Locality;
use crate::rules::MappingRules;

pub(super) struct Digest {
    common: String,
    by_type: HashMap<String, TypeDigest>,
}

struct TypeDigest {
    words: String,
    /// For each member that is asked of the type, the field that it means, if any object has that.
    fields: Vec<Option<String>>,
}

impl Digest {
    /// `value_types` are those that are not recursive.
    pub fn new(
        rules: &MappingRules,
        plan: &MappingPlan,
        heap: &Heap,
        value_types: &[TypeIndex],
    ) -> Result<Self, Lost> {
        let limits = plan.limits.lines();
        let of_any =
            reads::stepped_members(rules, plan).chain(limits.iter().flat_map(|it| [&it.array, &it.length]));
        let own = reads::own_members(rules, plan).map(|(sig, member)| (Some(sig), member));
        let members: Vec<(Option<SigId>, &Member)> = own.chain(of_any.map(|member| (None, member))).collect();
        let mut common = common_words(rules, plan, heap);
        for (_, member) in &members {
            let _ =
                write!(common, "{} {:?};", member.name, member.class.map(|ty| static_name(heap, member, ty)));
        }
        let of_localities =
            reads::localities(rules, plan).flat_map(|it| it.tests.iter().chain([&it.whole_types]));
        let sets = of_localities.chain(plan.suppliers().map(|(_, it)| &it.types));
        let sets: Vec<_> = sets.chain(limits.iter().map(|limit| &limit.types)).collect();
        let takes_any = |top: &SigId| takes_any_type(rules, plan, *top);
        let mut by_type = HashMap::default();
        for (ty, described) in heap.types().iter().enumerate().filter(|(_, ty)| !ty.objects().is_empty()) {
            let takes: Vec<_> = plan.takes.iter().map(|takes| takes[ty]).collect();
            let is_in: Vec<_> = sets.iter().map(|types| types.contains(&ty)).collect();
            let is_bare = described.contents().is_some() && described.fields().next().is_none();
            let mut words = format!("{takes:?} {is_in:?} {is_bare} {}", plan.value_types.contains(&ty));
            if value_types.contains(&ty) {
                let mut names: Vec<_> = described.fields().map(|(name, _)| name).collect();
                names.sort_unstable();
                let _ = write!(words, "{names:?}");
            }
            let is_asked =
                |sig: SigId| rules.tops[sig.index()].iter().any(|top| takes[top.index()] || takes_any(top));
            let mut fields = Vec::new();
            for (_, member) in members.iter().filter(|(sig, _)| sig.is_none_or(is_asked)) {
                words += &member.fallback(heap, ty).ok_or(Lost("a field has several spellings"))?;
                fields.push(member.column(heap, ty).map(|(name, _)| name.to_owned()));
            }
            by_type.insert(described.name().to_owned(), TypeDigest { words, fields });
        }
        Ok(Self { common, by_type })
    }

    pub fn fits(&self, other: &Self) -> bool {
        // An object that both heaps have lacks a field that one of them has nowhere.
        let is_same = |(ours, theirs): (&Option<String>, &Option<String>)| {
            ours.as_ref().zip(theirs.as_ref()).is_none_or(|(ours, theirs)| ours == theirs)
        };
        let fits = |(name, ours): (&String, &TypeDigest)| {
            let fits = |theirs: &TypeDigest| {
                theirs.words == ours.words && ours.fields.iter().zip(&theirs.fields).all(is_same)
            };
            other.by_type.get(name).is_none_or(fits)
        };
        self.common == other.common && self.by_type.iter().all(fits)
    }
}

/// Whether the top-level signature may have objects of a type that it does not match.
fn takes_any_type(rules: &MappingRules, plan: &MappingPlan, top: SigId) -> bool {
    let is_given = |sig: SigId| {
        matches!(plan.sigs[sig.index()], SigSource::Expression(_))
            || plan.wanted_records.iter().any(|&(wanting, _)| wanting == sig)
    };
    plan.families[top.index()].is_open
        || rules.spec.sig_ids().any(|sig| rules.spec.is_under(sig, top) && is_given(sig))
}

fn static_name(heap: &Heap, member: &Member, ty: TypeIndex) -> String {
    format!("{} {:?}", heap.types()[ty].name(), member.fallback(heap, ty))
}

fn common_words(rules: &MappingRules, plan: &MappingPlan, heap: &Heap) -> String {
    let mut words = format!("{:?}", plan.wanted_records);
    for ((sig, source), family) in rules.spec.sig_ids().zip(&plan.sigs).zip(&plan.families) {
        let Family { constants, is_open, needs_members, types, merging } = family;
        // Where only fields lead to it and nothing is read of it, a first record changes no other atom.
        let is_passive = *is_open && types.is_empty() && !reads::reads_adopted(rules, plan, sig);
        let (kind, merging) =
            (std::mem::discriminant(source), if is_passive { Merging::Never } else { *merging });
        let _ = write!(words, "{kind:?} {constants:?} {is_open} {needs_members} {merging:?};");
    }
    for (_, source) in reads::sources(rules, plan) {
        let _ = write!(words, "{:?};", std::mem::discriminant(source));
    }
    for query in reads::queries(rules, plan) {
        let _ = write!(words, "{:?}", query.routes.iter().map(|route| route.hops.len()).collect::<Vec<_>>());
        let Some(Locality { reads_items, steps, tests, statics, absent, .. }) = query.locality.as_deref()
        else {
            continue;
        };
        let mut statics: Vec<_> = statics.iter().map(|(member, ty)| static_name(heap, member, *ty)).collect();
        statics.sort_unstable();
        let _ = write!(words, "{reads_items} {steps} {} {statics:?} {absent:?};", tests.len());
    }
    words
}
