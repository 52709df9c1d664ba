//! Collects the defects of a heap, and the parts of its state that are unknown.
//!
//! Invariant: after [`Notes::spread`], whatever depends on an unknown part is unknown too. If `Map.root` was
//! not captured and leads to the open signature `Entry`, then `Entry` may lack atoms. So `Entry` and all its
//! fields are unknown.

use std::collections::BTreeSet;

use embee_spec::{Constant, ExprKind, FieldId, SigId, SigKind};
use embee_state::{Atom, Part, State, StateValue};

use crate::plan::{MappingPlan, SigSource};
use crate::reader::HeapReader;
use crate::redaction::{self, Redaction};
use crate::rules::MappingRules;
use crate::{Defect, Unknown};

/// More defects of one part say nothing new, and a heap may have a million.
const MOST_DEFECTS: usize = 20;

/// A string that a column of a field took for a constant.
#[derive(Clone, Debug)]
pub(crate) struct Spelled {
    pub field: FieldId,
    pub column: usize,
    pub constant: SigId,
    pub text: String,
    /// The first owner that has it.
    pub owner: Atom,
}

impl Spelled {
    pub fn has_same_place(&self, other: &Self) -> bool {
        (self.field, self.column, self.constant) == (other.field, other.column, other.constant)
    }
}

#[derive(Default)]
pub(super) struct Notes {
    pub defects: Vec<Defect>,
    pub unknown: Vec<Unknown>,
    pub spellings: Vec<Spelled>,
}

impl Notes {
    pub fn defect(&mut self, part: Part, owner: Option<StateValue>, message: impl FnOnce() -> String) {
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
        self.spellings.extend(other.spellings);
        other.unknown.into_iter().for_each(|unknown| self.doubt(unknown.part, || unknown.reason));
    }

    /// Marks a part that holds redaction tokens as unknown if some formula may need the hidden strings: it
    /// compares them with a string that was not spared, or passes them to a function.
    pub fn doubt_tokens(&mut self, rules: &MappingRules, redaction: &Redaction, state: &State) {
        let spec = &*rules.spec;
        let constraints = spec.constraints.iter().map(|constraint| constraint.formula);
        let assertions = spec.assertions.iter().map(|assertion| assertion.formula);
        let formulas = constraints.chain(assertions).chain(spec.funcs.iter().map(|func| func.body));
        let with_tokens: Vec<_> = Part::all(spec).filter(|&part| redaction::has_token(state, part)).collect();
        let has_token = |part| with_tokens.contains(&part);
        let mut parts = BTreeSet::new();
        for formula in formulas.filter(|&formula| redaction.spoils(spec, formula, &has_token)) {
            let (reads, nodes) = (spec.reads(formula), spec.reachable([formula]));
            parts.extend(
                reads.sigs.into_iter().map(Part::Sig).chain(reads.fields.into_iter().map(Part::Field)),
            );
            // `String` has the strings of every field.
            if nodes.iter().any(|&node| spec[node].kind == ExprKind::Constant(Constant::String)) {
                parts.extend(Part::all(spec));
            }
        }
        for part in parts.into_iter().filter(|&part| has_token(part)) {
            self.doubt(part, || format!("its strings were redacted; {}", redaction::ADVICE));
        }
    }

    /// Adds what depends on the parts that are unknown so far.
    pub fn spread(&mut self, rules: &MappingRules, plan: &MappingPlan, reader: &HeapReader) {
        let spec = &*rules.spec;
        let cut_off = reader.heap.metadata().truncated.then(|| "the capture was cut off".to_owned());
        let unread = || {
            reader
                .unread_collection()
                .map(|item| format!("the items of {} are not known", reader.describe(item)))
        };
        if let Some(cause) = cut_off.or_else(unread) {
            let is_fixed = |sig: SigId| matches!(plan.sigs[sig.index()], SigSource::Constant(_));
            let is_enum = |sig: SigId| spec[sig].is_abstract && spec.extensions(sig).all(is_fixed);
            let sigs = spec.sig_ids().filter(|&sig| !is_fixed(sig) && !is_enum(sig)).map(Part::Sig);
            for part in sigs.chain(spec.field_ids().filter(|&field| rules.is_read(field)).map(Part::Field)) {
                self.doubt(part, || format!("{cause}, so objects may be missing"));
            }
        }
        let mut next = 0;
        while let Some(Unknown { part, reason }) = self.unknown.get(next).cloned() {
            dependents(rules, plan, part).into_iter().for_each(|part| self.doubt(part, || reason.clone()));
            next += 1;
        }
    }
}

fn dependents(rules: &MappingRules, plan: &MappingPlan, part: Part) -> Vec<Part> {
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
