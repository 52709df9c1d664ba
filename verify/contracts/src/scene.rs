//! The entry and the exit of a call, as the states in which its predicate is evaluated.
//!
//! The two dumps number their atoms apart, and need not have the same objects. Invariant: in the scene an object is
//! one atom throughout, unless `bind` splits it, and what is not `var` is the same in each state. For `push(b)` with
//! primes, where `next` is `var` and `Node` is not:
//!
//! ```text
//! dumps    entry: Node = a         exit: Node = a + b, next = b -> a
//! scene    entry: Node = a + b     exit: Node = a + b, next = b -> a
//! ```

use embee_mapping::{Aligned, ContractClause, Mapped, align, align_split};
use embee_spec::{FieldId, TypedSpec};
use embee_state::{Observation, Part, Relation, State, StateValue, Trace, Unknown};
use foldhash::{HashMap, HashSet};

const ENTRY: usize = 0;
pub const EXIT: usize = 1;
const WITH_DETACHED: usize = 2;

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
    /// The style depends on the predicate alone, so declaring some field `var` never changes it.
    pub fn of(spec: &TypedSpec, clause: &ContractClause) -> Self {
        let binds_exit = clause.parameters.iter().any(|parameter| parameter.at_exit && !parameter.is_outcome);
        match (spec.is_temporal(spec[clause.func].body), binds_exit) {
            (true, _) => Self::Primes,
            (false, true) => Self::TwoAtoms,
            (false, false) => Self::Postcondition,
        }
    }
}

/// The two ends of a call, each mapped with the contract's parameters.
#[derive(Clone, Copy)]
pub struct Ends<'a> {
    pub entry: &'a Mapped,
    pub exit: &'a Mapped,
    /// The exit together with the entry's objects that the call made unreachable, if there are any.
    pub with_detached: Option<&'a Mapped>,
}

pub struct CallScene {
    pub style: Style,
    pub states: Observation,
    pub aligned: Aligned,
    /// What changed although the style has no way to say so.
    pub changes: Vec<OwnerChange>,
}

/// An atom that exists in both states, and whose tuples in a part differ between them.
pub struct OwnerChange {
    pub part: Part,
    pub owner: StateValue,
    pub before: Vec<Vec<StateValue>>,
    pub after: Vec<Vec<StateValue>>,
}

impl CallScene {
    pub fn new(spec: &TypedSpec, clause: &ContractClause, ends: Ends<'_>) -> Self {
        let (style, Ends { entry, exit, .. }) = (Style::of(spec, clause), ends);
        let split = if style == Style::TwoAtoms { primed_objects(clause, exit) } else { Vec::new() };
        // With two atoms, an object that is not split has only its fields at entry.
        let with_detached = ends.with_detached.filter(|_| style != Style::TwoAtoms);
        let dumps: Vec<_> = [entry, exit].into_iter().chain(with_detached).collect();
        let aligned = align_split(spec, &dumps, &split);
        let detached = with_detached.map(|mapped| detached_atoms(mapped, &aligned)).unwrap_or_default();
        let passed = entry.arguments.iter().flatten();
        let passed: HashSet<_> =
            passed.flat_map(|argument| aligned.translate(ENTRY, &argument.value).cells()).collect();
        let in_view = match (style, aligned.states.get(WITH_DETACHED)) {
            (Style::Postcondition, Some(state)) => {
                reached_among(state.fields.iter().flat_map(Relation::tuples), &passed, &detached)
            }
            _ => detached.clone(),
        };

        let mut states = aligned.states[..=EXIT].to_vec();
        let lasting = lasting_atoms(spec, &states);
        let is_new = |tuple: &[StateValue]| lasting.binary_search(&tuple[0]).is_err();
        let mut changes = Vec::new();
        for part in Part::all(spec) {
            let (before, after) = (&aligned.states[ENTRY][part], &aligned.states[EXIT][part]);
            // A detached object has left its signature, but it still has its fields.
            let with_fields_of_detached = || match (part, aligned.states.get(WITH_DETACHED)) {
                (Part::Field(_), Some(state)) => {
                    extended(after, &state[part], |tuple| in_view.contains(&tuple[0]))
                }
                _ => after.clone(),
            };
            if style == Style::TwoAtoms || !part.is_var(spec) {
                changes.extend(first_change(part, before, after, &lasting));
            }
            match style {
                Style::Primes if part.is_var(spec) => states[EXIT][part] = with_fields_of_detached(),
                Style::Primes | Style::TwoAtoms => {
                    let merged = extended(before, after, is_new);
                    states.iter_mut().for_each(|state| state[part] = merged.clone());
                }
                Style::Postcondition => {
                    // An argument that no longer exists at all, as after a move, keeps its last known fields.
                    let is_kept = |tuple: &[StateValue]| {
                        let has_own_fields = matches!(part, Part::Field(_)) && detached.contains(&tuple[0]);
                        is_new(tuple) && passed.contains(&tuple[0]) && !has_own_fields
                    };
                    states[EXIT][part] = extended(&with_fields_of_detached(), before, is_kept);
                }
            }
        }
        if !split.is_empty() {
            forgive_back_links(spec, entry, exit, &mut changes);
        }
        let strings = aligned.states.iter().flat_map(|state| state.strings.cells()).collect();
        let strings = Relation::from_cells(1, strings);
        states.iter_mut().for_each(|state| state.strings = strings.clone());

        let mut unknown: Vec<_> =
            dumps.iter().flat_map(|dump| &dump.unknown).chain(&aligned.unknown).cloned().collect();
        unknown.extend(states.iter().flat_map(|state| Unknown::of_open_parts(spec, state)));
        unknown.extend(with_detached.into_iter().flat_map(misfits_of_detached));
        let trace = match style {
            Style::Primes => Trace { states, loop_start: EXIT },
            Style::TwoAtoms | Style::Postcondition => states.swap_remove(EXIT).into(),
        };
        Self { style, states: Observation { unknown, ..trace.into() }, aligned, changes }
    }
}

fn is_detached(mapped: &Mapped, atom: u32) -> bool {
    mapped.object(atom).is_some_and(|object| mapped.heap.is_detached(object))
}

fn detached_atoms(mapped: &Mapped, aligned: &Aligned) -> HashSet<StateValue> {
    let own = (0..mapped.state.universe.atom_count()).filter(|&atom| is_detached(mapped, atom));
    own.map(|atom| aligned.shared(WITH_DETACHED, atom)).collect()
}

/// A detached object need not keep to the declarations, but a value that was left out must not read as empty.
fn misfits_of_detached(mapped: &Mapped) -> impl Iterator<Item = Unknown> {
    let misfits = mapped.defects.iter().filter(|defect| {
        let owner = defect.owner.and_then(StateValue::as_atom);
        matches!(defect.part, Part::Field(_)) && owner.is_some_and(|owner| is_detached(mapped, owner))
    });
    misfits.map(|defect| Unknown { part: defect.part, reason: defect.message.clone() })
}

/// The members of `among` that are in `starts`, or that the tuples lead to from there without leaving `among`.
pub fn reached_among(
    tuples: impl Iterator<Item = impl AsRef<[StateValue]>>,
    starts: &HashSet<StateValue>,
    among: &HashSet<StateValue>,
) -> HashSet<StateValue> {
    let mut links: HashMap<StateValue, Vec<StateValue>> = HashMap::default();
    for tuple in tuples {
        if let [owner, values @ ..] = tuple.as_ref()
            && among.contains(owner)
        {
            links.entry(*owner).or_default().extend(values);
        }
    }
    let (mut reached, mut pending): (HashSet<_>, Vec<_>) =
        (HashSet::default(), starts.iter().copied().collect());
    while let Some(atom) = pending.pop() {
        if among.contains(&atom) && reached.insert(atom) {
            pending.extend(links.remove(&atom).unwrap_or_default());
        }
    }
    reached
}

fn primed_objects(clause: &ContractClause, exit: &Mapped) -> Vec<(usize, u32)> {
    let primed = clause.parameters.iter().filter(|parameter| parameter.at_exit && !parameter.is_outcome);
    let values = primed.filter_map(|parameter| exit.arguments[parameter.slot].as_ref());
    let atoms =
        values.filter(|argument| argument.value.len() == 1).flat_map(|argument| argument.value.cells());
    let objects = atoms.filter_map(StateValue::as_atom).filter(|&atom| exit.object(atom).is_some());
    objects.map(|atom| (EXIT, atom)).collect()
}

/// The atoms that exist in both states, sorted.
fn lasting_atoms(spec: &TypedSpec, states: &[State]) -> Vec<StateValue> {
    let in_both = |sig: embee_spec::SigId| {
        states[ENTRY][sig].cells().into_iter().filter(move |&atom| states[EXIT][sig].contains(&[atom]))
    };
    let mut atoms: Vec<_> = spec.top_level_sigs().flat_map(in_both).collect();
    atoms.sort_unstable();
    atoms
}

fn extended(base: &Relation, more: &Relation, is_wanted: impl Fn(&[StateValue]) -> bool) -> Relation {
    let mut cells = base.cells();
    more.for_each(|tuple| cells.extend(tuple.iter().filter(|_| is_wanted(tuple))));
    Relation::from_cells(base.arity(), cells)
}

fn first_change(
    part: Part,
    before: &Relation,
    after: &Relation,
    lasting: &[StateValue],
) -> Option<OwnerChange> {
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
    Some(OwnerChange { part, owner, before: rows(before), after: rows(after) })
}

/// A link to an object that was split leads to two different atoms, although it has not changed.
fn forgive_back_links(spec: &TypedSpec, entry: &Mapped, exit: &Mapped, changes: &mut Vec<OwnerChange>) {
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
