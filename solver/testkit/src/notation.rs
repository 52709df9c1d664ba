//! States as short text: `Node = a b c; next = a->b b->c; key = a->3; name = a->"x"`.
//!
//! A line or a `;` ends an entry, and `Sig.field` tells two fields of one name apart. `Int = 4 3`
//! sets a bit width and the longest sequence; without it integers are exact. A signature also gets
//! the atoms of its extensions. A `one sig` that is not given has one atom, of its own name, and an
//! ordering that is not given follows the order in which its atoms first appear.

use std::sync::Arc;

use embee_spec::{Kind, Multiplicity, SigId, SigKind, TypedSpec};
use embee_state::{Answer, Integers, Part, Relation, State, StateValue, Trace, Universe};
use num_bigint::BigInt;

pub fn state(spec: &TypedSpec, text: &str) -> State {
    trace(spec, &[text], 0).states.remove(0)
}

/// What a step does not mention stays as it was; `next =` empties it.
pub fn trace(spec: &TypedSpec, steps: &[&str], loop_start: usize) -> Trace {
    let steps: Vec<_> = steps.iter().map(|text| entries(text)).collect();
    let implied: Vec<_> = spec.sig_ids().filter(|&sig| is_implied(spec, sig, &steps[0])).collect();
    let mut names: Vec<String> = implied.iter().map(|&sig| sig_name(spec, sig).to_owned()).collect();
    for word in steps.iter().flatten().flat_map(|(_, tuples)| tuples.iter().flatten()) {
        if !word.starts_with('"') && word.parse::<BigInt>().is_err() && !names.iter().any(|name| name == word)
        {
            names.push((*word).to_owned());
        }
    }
    let mut given = State::empty(spec, Arc::new(Universe::named(names)), Integers::Exact);
    for (atom, sig) in (0..).zip(implied) {
        given.sigs[sig.index()] = Relation::singleton(StateValue::atom(atom));
    }
    let states = steps.iter().map(|entries| {
        entries.iter().for_each(|entry| assign(spec, &mut given, entry));
        completed(spec, given.clone())
    });
    Trace { states: states.collect(), loop_start }
}

type NotationEntry<'a> = (&'a str, Vec<Vec<&'a str>>);

fn entries(text: &str) -> Vec<NotationEntry<'_>> {
    let lines = text.split([';', '\n']).filter(|line| !line.trim().is_empty());
    let pairs = lines.map(|line| line.split_once('=').unwrap_or_else(|| panic!("no `=` in `{line}`")));
    pairs
        .map(|(name, tuples)| {
            (name.trim(), tuples.split_whitespace().map(|tuple| tuple.split("->").collect()).collect())
        })
        .collect()
}

fn is_implied(spec: &TypedSpec, sig: SigId, entries: &[NotationEntry]) -> bool {
    spec[sig].multiplicity == Some(Multiplicity::One)
        && !matches!(spec[sig].kind, SigKind::Subset { .. })
        && spec.extensions(sig).next().is_none()
        && entries.iter().all(|(name, _)| *name != sig_name(spec, sig))
}

fn sig_name(spec: &TypedSpec, sig: SigId) -> &str {
    let is_unique = spec.sigs.iter().filter(|other| other.name == spec[sig].name).count() == 1;
    if is_unique { &spec[sig].name } else { &spec[sig].label }
}

/// Each part with its short name and its long one.
fn parts(spec: &TypedSpec) -> Vec<(Part, String, String)> {
    let sigs =
        spec.sig_ids().map(|sig| (Part::Sig(sig), sig_name(spec, sig).to_owned(), spec[sig].label.clone()));
    let fields = spec.field_ids().map(|field| {
        let name = &spec[field].name;
        let long = format!("{}.{name}", sig_name(spec, spec[field].owner));
        let is_unique = spec.fields.iter().filter(|other| other.name == *name).count() == 1;
        (Part::Field(field), if is_unique { name.clone() } else { long.clone() }, long)
    });
    sigs.chain(fields).collect()
}

fn assign(spec: &TypedSpec, state: &mut State, (name, tuples): &NotationEntry) {
    if *name == "Int" {
        let number = |index: usize| tuples[index][0].parse().expect("`Int =` takes two numbers");
        state.integers = Integers::Wrapping { bit_width: number(0), max_seq: number(1) };
        return;
    }
    let relation = match parts(spec).into_iter().find(|(_, short, long)| short == name || long == name) {
        Some((Part::Sig(sig), ..)) => &mut state.sigs[sig.index()],
        Some((Part::Field(field), ..)) => &mut state.fields[field.index()],
        None if *name == "String" => &mut state.strings,
        None => panic!("`{name}` names no one signature or field"),
    };
    assert!(
        tuples.iter().all(|tuple| tuple.len() == relation.arity()),
        "a tuple of `{name}` has the wrong arity"
    );
    let cells =
        tuples.iter().flatten().map(|word| match (word.parse::<BigInt>(), state.universe.find_atom(word)) {
            (Ok(number), _) => state.universe.integer(&number),
            (_, Some(atom)) => StateValue::atom(atom),
            _ => state.universe.string(word.trim_matches('"')),
        });
    *relation = Relation::from_cells(relation.arity(), cells.collect());
}

fn completed(spec: &TypedSpec, mut state: State) -> State {
    for sig in spec.sig_ids().rev() {
        if let SigKind::Extends(parent) = spec[sig].kind {
            state.sigs[parent.index()] =
                Relation::from_cells(1, [state[parent].cells(), state[sig].cells()].concat());
        }
    }
    for ordering in &spec.orderings {
        if let Kind::Sig(elements) = ordering.elements
            && state[ordering.first].is_empty()
        {
            let order = state[elements].cells();
            crate::states::set_order(&mut state, ordering, &order);
        }
    }
    crate::states::collect_strings(spec, &mut state);
    state
}

pub fn show_state(spec: &TypedSpec, state: &State) -> String {
    let line =
        |name: &str, relation: &Relation| format!("{name} = {}\n", show_tuples(&state.universe, relation));
    let mut text: String = parts(spec).iter().map(|(part, name, _)| line(name, &state[*part])).collect();
    if !state.strings.is_empty() {
        text += &line("String", &state.strings);
    }
    if let Integers::Wrapping { bit_width, max_seq } = state.integers {
        text += &format!("Int = {bit_width} {max_seq}\n");
    }
    text
}

/// `true`, `3` or `{a->b b->c}`.
pub fn show_answer(universe: &Universe, answer: &Answer) -> String {
    match answer {
        Answer::Bool(truth) => truth.to_string(),
        Answer::Int(number) => number.to_string(),
        Answer::Relation(relation) => format!("{{{}}}", show_tuples(universe, relation)),
    }
}

fn show_tuples(universe: &Universe, relation: &Relation) -> String {
    relation.tuples().iter().map(|tuple| show_tuple(universe, tuple)).collect::<Vec<_>>().join(" ")
}

pub fn show_tuple(universe: &Universe, tuple: &[StateValue]) -> String {
    tuple.iter().map(|&value| universe.name(value)).collect::<Vec<_>>().join("->")
}
