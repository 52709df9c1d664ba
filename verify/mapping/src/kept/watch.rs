//! The names of members that matter to the mapping wherever in the heap they occur.
//!
//! Invariant: a member whose name fits no watch can give no signature a dictionary, and is read only by the
//! owners that lead to it. If no type is named `orders`, then `sig orders` watches that name, since it takes
//! the dictionaries under any member of it.

use embee_heap::{Heap, HeapType, WordKind};
use embee_spec::SigId;

use super::reads;
use crate::lost::Lost;
use crate::names;
use crate::plan::MappingPlan;
use crate::reader::is_record;
use crate::redaction::Redaction;
use crate::rules::MappingRules;

pub(super) struct WatchedName {
    pub name: String,
    pub kind: WatchKind,
    /// The roots stand under the name `Root`.
    pub fits_roots: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum WatchKind {
    /// The signature takes the dictionaries under it.
    Records(SigId),
    /// An expression names it as a type, which is empty only while no member has the name.
    NoMember,
    /// An expression reads it backwards, which is followed for fields but not for the entries of maps.
    NoEntry,
}

impl WatchedName {
    /// Plans with digests that fit give the same watches in the same order.
    pub fn all(rules: &MappingRules, plan: &MappingPlan, heap: &Heap) -> Result<Vec<Self>, Lost> {
        let new = |name: &String, kind| Self {
            name: name.clone(),
            kind,
            fits_roots: names::fits_member("Root", name),
        };
        let mut watches: Vec<_> =
            plan.wanted_records.iter().map(|(sig, name)| new(name, WatchKind::Records(*sig))).collect();
        for locality in reads::localities(rules, plan) {
            watches.extend(locality.absent.iter().map(|name| new(name, WatchKind::NoMember)));
            watches.extend(locality.backward.iter().map(|member| new(&member.name, WatchKind::NoEntry)));
        }
        let redaction = Redaction::of(heap).filter(|_| has_dictionaries(heap));
        for watch in &watches {
            Lost("redaction may have hidden the name of a dictionary")
                .unless(redaction.as_ref().is_none_or(|redaction| redaction.spares_name(&watch.name)))?;
            let mut statics = heap.types().iter().flat_map(HeapType::statics);
            Lost("a static field has the name of a signature that matches no type")
                .unless(!watch.covers_fields() || statics.all(|(name, _)| !watch.fits(name)))?;
        }
        Ok(watches)
    }

    pub fn covers_fields(&self) -> bool {
        self.kind != WatchKind::NoEntry
    }

    pub fn fits(&self, member: &str) -> bool {
        names::fits_member(member, &self.name)
    }
}

pub(super) fn has_dictionaries(heap: &Heap) -> bool {
    let has_map = |ty: &HeapType| {
        ty.contents().is_some_and(|it| it.present().any(|(_, word)| word.kind() == WordKind::Map))
    };
    heap.types().iter().any(|ty| is_record(heap, ty) || has_map(ty))
}
