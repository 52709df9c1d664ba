//! The entry and the exit of a call, as the states in which its predicate is evaluated.

use embee_mapping::{Aligned, Clause, Mapped, align, align_split};
use embee_spec::{FieldId, Spec};
use embee_state::{Part, Relation, State, Trace, Value};
use foldhash::HashSet;

const ENTRY: usize = 0;
pub const EXIT: usize = 1;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Style {
    /// A trace of two states, read with primes.
    Primes,
    /// One state, in which the objects that `bind` primes have a second atom for the exit.
    TwoAtoms,
    /// The exit alone, with any argument that is no longer reachable there.
    Postcondition,
}

impl Style {
    pub fn of(spec: &Spec, clause: &Clause) -> Self {
        let binds_exit = clause.parameters.iter().any(|parameter| parameter.at_exit && !parameter.is_outcome);
        match (spec.is_temporal(spec[clause.func].body), binds_exit) {
            (false, true) => Self::TwoAtoms,
            (false, false) if !spec.has_var() => Self::Postcondition,
            _ => Self::Primes,
        }
    }
}

pub struct Scene {
    pub style: Style,
    pub trace: Trace,
    pub aligned: Aligned,
    /// What changed although the style has no way to say so.
    pub changes: Vec<Change>,
}

/// An atom that exists in both states, and whose tuples in a part differ between them.
pub struct Change {
    pub part: Part,
    pub owner: Value,
    pub before: Vec<Vec<Value>>,
    pub after: Vec<Vec<Value>>,
}

impl Scene {
    pub fn new(spec: &Spec, clause: &Clause, entry: &Mapped, exit: &Mapped) -> Self {
        let style = Style::of(spec, clause);
        let split = if style == Style::TwoAtoms { primed_objects(clause, exit) } else { Vec::new() };
        let aligned = align_split(spec, &[entry, exit], &split);
        let mut states = aligned.states.clone();
        let lasting = lasting_atoms(spec, &states);
        let passed = entry.arguments.iter().flatten();
        let passed: HashSet<_> =
            passed.flat_map(|argument| aligned.translate(ENTRY, &argument.value).cells()).collect();
        let mut changes = Vec::new();
        for part in Part::all(spec) {
            if part.is_var(spec) && style == Style::Primes {
                continue;
            }
            let (before, after) = (&states[ENTRY][part], &states[EXIT][part]);
            changes.extend(first_change(part, before, after, &lasting));
            let is_new = |tuple: &[Value]| lasting.binary_search(&tuple[0]).is_err();
            let merged = match style {
                Style::Postcondition => {
                    extended(after, before, |tuple| is_new(tuple) && passed.contains(&tuple[0]))
                }
                _ => extended(before, after, is_new),
            };
            states.iter_mut().for_each(|state| state[part] = merged.clone());
        }
        let strings = extended(&states[ENTRY].strings, &states[EXIT].strings, |_| true);
        states.iter_mut().for_each(|state| state.strings = strings.clone());
        if !split.is_empty() {
            forgive_back_links(spec, entry, exit, &mut changes);
        }
        let trace = match style {
            Style::Primes => Trace { states, loop_start: EXIT },
            Style::TwoAtoms | Style::Postcondition => states.swap_remove(EXIT).into(),
        };
        Self { style, trace, aligned, changes }
    }
}

fn primed_objects(clause: &Clause, exit: &Mapped) -> Vec<(usize, u32)> {
    let primed = clause.parameters.iter().filter(|parameter| parameter.at_exit && !parameter.is_outcome);
    let values = primed.filter_map(|parameter| exit.arguments[parameter.slot].as_ref());
    let atoms =
        values.filter(|argument| argument.value.len() == 1).flat_map(|argument| argument.value.cells());
    let objects = atoms.filter_map(Value::as_atom).filter(|&atom| exit.object(atom).is_some());
    objects.map(|atom| (EXIT, atom)).collect()
}

/// The atoms that exist in both states, sorted.
fn lasting_atoms(spec: &Spec, states: &[State]) -> Vec<Value> {
    let in_both = |sig: embee_spec::SigId| {
        states[ENTRY][sig].cells().into_iter().filter(move |&atom| states[EXIT][sig].contains(&[atom]))
    };
    let mut atoms: Vec<_> = spec.top_level_sigs().flat_map(in_both).collect();
    atoms.sort_unstable();
    atoms
}

fn extended(base: &Relation, more: &Relation, is_wanted: impl Fn(&[Value]) -> bool) -> Relation {
    let mut cells = base.cells();
    more.for_each(|tuple| cells.extend(tuple.iter().filter(|_| is_wanted(tuple))));
    Relation::from_cells(base.arity(), cells)
}

fn first_change(part: Part, before: &Relation, after: &Relation, lasting: &[Value]) -> Option<Change> {
    let mut owner = None;
    for (one, other) in [(before, after), (after, before)] {
        one.for_each(|tuple| {
            if owner.is_none() && !other.contains(tuple) && lasting.binary_search(&tuple[0]).is_ok() {
                owner = Some(tuple[0]);
            }
        });
    }
    let owner = owner?;
    let rows = |relation: &Relation| {
        relation
            .tuples()
            .into_iter()
            .filter(|tuple| tuple[0] == owner)
            .map(|tuple| tuple[1..].to_vec())
            .collect()
    };
    Some(Change { part, owner, before: rows(before), after: rows(after) })
}

/// A link to an object that was split leads to two different atoms, although it has not changed.
fn forgive_back_links(spec: &Spec, entry: &Mapped, exit: &Mapped, changes: &mut Vec<Change>) {
    if changes.is_empty() {
        return;
    }
    let states = align(spec, &[entry, exit]).states;
    let lasting = lasting_atoms(spec, &states);
    let has_changed = |field: FieldId| {
        first_change(Part::Field(field), &states[ENTRY][field], &states[EXIT][field], &lasting).is_some()
    };
    changes.retain(|change| !matches!(change.part, Part::Field(field) if !has_changed(field)));
}
