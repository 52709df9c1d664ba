//! What was wrong with a heap, and what it left unknown.

use embee_heap::Heap;
use embee_spec::{SigId, SigKind};
use embee_state::{Part, Value};

use crate::plan::{Plan, SigSource};
use crate::rules::Rules;
use crate::{Defect, Unknown};

/// More defects of one part say nothing new, and a heap may have a million.
const MOST_DEFECTS: usize = 20;

#[derive(Default)]
pub(super) struct Notes {
    pub defects: Vec<Defect>,
    pub unknown: Vec<Unknown>,
}

impl Notes {
    pub fn defect(&mut self, part: Part, owner: Option<Value>, message: impl FnOnce() -> String) {
        if self.defects.iter().rev().take_while(|defect| defect.part == part).count() < MOST_DEFECTS {
            self.defects.push(Defect { part, owner, message: message() });
        }
    }

    pub fn doubt(&mut self, part: Part, reason: impl FnOnce() -> String) {
        if self.unknown.iter().all(|unknown| unknown.part != part) {
            self.unknown.push(Unknown { part, reason: reason() });
        }
    }

    pub fn absorb(&mut self, other: Self) {
        self.defects.extend(other.defects);
        other.unknown.into_iter().for_each(|unknown| self.doubt(unknown.part, || unknown.reason));
    }

    /// Adds what depends on the parts that are unknown so far.
    pub fn spread(&mut self, rules: &Rules, plan: &Plan, heap: &Heap) {
        let spec = &*rules.spec;
        if heap.metadata().truncated {
            let is_fixed = |sig: SigId| matches!(plan.sigs[sig.index()], SigSource::Constant(_));
            let is_enum = |sig: SigId| spec[sig].is_abstract && spec.extensions(sig).all(is_fixed);
            let sigs = spec.sig_ids().filter(|&sig| !is_fixed(sig) && !is_enum(sig)).map(Part::Sig);
            for part in sigs.chain(spec.field_ids().filter(|&field| rules.is_read(field)).map(Part::Field)) {
                self.doubt(part, || "the capture was cut off, so objects may be missing".to_owned());
            }
        }
        let mut next = 0;
        while let Some(Unknown { part, reason }) = self.unknown.get(next).cloned() {
            dependents(rules, plan, part).into_iter().for_each(|part| self.doubt(part, || reason.clone()));
            next += 1;
        }
    }
}

fn dependents(rules: &Rules, plan: &Plan, part: Part) -> Vec<Part> {
    let spec = &*rules.spec;
    let sig = match part {
        Part::Sig(sig) => sig,
        Part::Field(field) if rules.is_read(field) => {
            let tops = rules.targets[field.index()].iter().flat_map(|target| &target.tops);
            return tops
                .filter(|top| plan.families[top.index()].is_open)
                .map(|&top| Part::Sig(top))
                .collect();
        }
        Part::Field(_) => return Vec::new(),
    };
    let is_related = |&other: &SigId| match &spec[other].kind {
        SigKind::Subset { parents, .. } => parents.contains(&embee_spec::Kind::Sig(sig)),
        _ => spec.ancestry(sig).any(|ancestor| ancestor == other),
    };
    let ordered = spec.orderings.iter().filter(|ordering| ordering.elements == embee_spec::Kind::Sig(sig));
    let fields = spec.field_ids().filter(|&field| spec[field].owner == sig);
    let fields = fields.chain(ordered.flat_map(|ordering| [ordering.first, ordering.next]));
    spec.sig_ids().filter(is_related).map(Part::Sig).chain(fields.map(Part::Field)).collect()
}
