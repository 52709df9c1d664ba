//! Checks that what is not declared `var` stays as it is.
//!
//! Only an object that is there at both of two steps is compared, and each declaration is reported once. With
//! `sig Job { cost: Int }`, a job whose cost goes from 3 to 4 is a violation, and a new job is not.

use embee_engine::{FoundViolation, show};
use embee_spec::{SigId, SigKind, TypedSpec};
use embee_state::{Part, Relation, State, StateValue};

use crate::edits::for_each_difference;
use crate::frames::Frame;

#[derive(Clone)]
pub struct Statics {
    /// Those that have not changed yet.
    watched: Vec<Part>,
    /// Static top-level signatures whose objects have all stayed so far.
    steady: Vec<SigId>,
    pub notes: Vec<String>,
}

impl Statics {
    pub fn new(spec: &TypedSpec) -> Self {
        let is_derived = |sig: SigId| matches!(spec[sig].kind, SigKind::Subset { exact: true, .. });
        let sigs = spec.sig_ids().filter(|&sig| !spec[sig].is_var && !is_derived(sig));
        let (steady, within): (Vec<_>, Vec<_>) = sigs.partition(|&sig| spec[sig].kind == SigKind::TopLevel);
        // An order is of the objects that are there, so it changes when they come and go.
        let is_order = |owner: SigId| spec.orderings.iter().any(|ordering| ordering.holder == owner);
        let fields = spec.field_ids().filter(|&field| {
            !spec[field].is_var && spec[field].definition.is_none() && !is_order(spec[field].owner)
        });
        let watched = within.into_iter().map(Part::Sig).chain(fields.map(Part::Field)).collect();
        Self { watched, steady, notes: Vec::new() }
    }

    /// Whether a changed tuple of the part may be reported. `is_lasting` says that both steps have its first atom.
    pub fn watches(&self, part: Part, is_lasting: bool) -> bool {
        is_lasting && self.watched.contains(&part) || self.steady.iter().any(|&sig| part == Part::Sig(sig))
    }

    /// Each declaration is reported once.
    pub fn check(&mut self, spec: &TypedSpec, before: &Frame, after: &Frame) -> Vec<FoundViolation> {
        let is_known = |part: Part| before.knows(part) && after.knows(part);
        let differs = |part: Part| before.state[part] != after.state[part] && is_known(part);
        for sig in self.steady.extract_if(.., |sig| differs(Part::Sig(*sig))) {
            self.notes.push(format!(
                "`{}` is not `var`, but its objects come and go (first at {}): each counts from the step at which it appears",
                spec[sig].name, after.name
            ));
        }
        let mut violations = Vec::new();
        self.watched.retain(|&part| {
            let object =
                is_known(part).then(|| changed_object(spec, part, &before.state, &after.state)).flatten();
            violations.extend(object.map(|object| violation(spec, part, object, before, after)));
            object.is_none()
        });
        violations
    }
}

fn changed_object(spec: &TypedSpec, part: Part, before: &State, after: &State) -> Option<StateValue> {
    let is_present = |state: &State, object: StateValue| match part {
        Part::Field(field) => state[spec[field].owner].contains(&[object]),
        Part::Sig(_) => spec.top_level_sigs().any(|sig| state[sig].contains(&[object])),
    };
    let mut firsts = [None, None];
    for_each_difference(&before[part], &after[part], |(is_added, tuple)| {
        let first = &mut firsts[usize::from(is_added)];
        if first.is_none() && is_present(before, tuple[0]) && is_present(after, tuple[0]) {
            *first = Some(tuple[0]);
        }
    });
    firsts[0].or(firsts[1])
}

fn violation(
    spec: &TypedSpec,
    part: Part,
    object: StateValue,
    before: &Frame,
    after: &Frame,
) -> FoundViolation {
    let universe = &after.state.universe;
    let name = show::value(universe, object);
    let message = match part {
        Part::Sig(sig) => {
            let moved = if after.state[sig].contains(&[object]) { "joined" } else { "left" };
            format!("{name} has {moved} `{}`, which is not declared `var`", spec[sig].name)
        }
        Part::Field(field) => {
            let [old, new] = [before, after].map(|frame| {
                let rows = frame.state[field].tuples().into_iter().filter(|tuple| tuple[0] == object);
                show::relation(
                    universe,
                    &Relation::from_tuples(spec[field].columns.len(), rows.map(|tuple| tuple[1..].to_vec())),
                )
            });
            format!("{name}.{} changed from {old} to {new}, but is not declared `var`", spec[field].name)
        }
    };
    let mut violation = FoundViolation::new(part.name(spec), part.declaration(), part.span(spec), message);
    violation.witness.push(("this".to_owned(), name));
    violation.explanation.atoms.push(object);
    violation.explanation.marks.push((violation.span, violation.message.clone()));
    violation.explanation.notes.push(("step".to_owned(), format!("from {} to {}", before.name, after.name)));
    violation
}
