//! What a search found, as text and as JSON.

use std::io::{self, Write};

use embee_report::printable;
use embee_search::Instance;
use embee_spec::{Kind, Multiplicity, Ordering, SigId, SigKind, TypedSpec, VarId};
use embee_state::{Part, Relation, State};
use serde_json::{Map, Value, json};

/// The parts that tell instances apart, with their names. The signature that holds an order does not.
fn parts(spec: &TypedSpec) -> impl Iterator<Item = (Part, String)> {
    let is_telling = |&sig: &SigId| {
        let is_holder = spec.orderings.iter().any(|ordering| ordering.holder == sig);
        !is_holder && !spec.ancestry(sig).any(|above| spec[above].is_enum)
    };
    let sig_name = |sig: SigId| spec[sig].short_label().to_owned();
    let sigs = spec.sig_ids().filter(is_telling).map(move |sig| (Part::Sig(sig), sig_name(sig)));
    let fields = spec.field_ids().filter(move |&field| is_telling(&spec[field].owner));
    sigs.chain(fields.map(move |field| {
        (Part::Field(field), format!("{}.{}", sig_name(spec[field].owner), spec[field].name))
    }))
}

fn names(state: &State, relation: &Relation) -> Vec<Vec<String>> {
    let named = |tuple: Vec<_>| tuple.into_iter().map(|value| state.universe.name(value)).collect();
    relation.tuples().into_iter().map(named).collect()
}

/// Each order of `util/ordering` but for those of enums: what it orders, and the atoms from first to last.
fn orders(spec: &TypedSpec, state: &State) -> Vec<(String, Vec<String>)> {
    let order = |ordering: &Ordering| {
        let Kind::Sig(sig) = ordering.elements else { return None };
        let links = state[ordering.next].tuples();
        let first = state[ordering.first].cells().get(1).copied();
        let chain = std::iter::successors(first, |&atom| {
            links.iter().find(|link| link[1] == atom).map(|link| link[2])
        });
        let names = chain.take(links.len() + 1).map(|atom| state.universe.name(atom)).collect();
        (!spec[sig].is_enum).then(|| (spec[sig].name.clone(), names))
    };
    spec.orderings.iter().filter_map(order).collect()
}

pub fn instance_json(spec: &TypedSpec, instance: &Instance) -> Value {
    let (trace, first) = (&instance.trace, &instance.trace.states[0]);
    let state = |state: &State| {
        parts(spec).map(|(part, name)| (name, json!(names(state, &state[part])))).collect::<Map<_, _>>()
    };
    let witness =
        |(var, value): &(VarId, Relation)| json!({"name": spec[*var].name, "value": names(first, value)});
    let order = |(sig, atoms)| json!({"sig": sig, "atoms": atoms});
    json!({
        "states": trace.states.iter().map(state).collect::<Vec<_>>(),
        "loop": trace.loop_start,
        "orders": orders(spec, first).into_iter().map(order).collect::<Vec<_>>(),
        "witnesses": instance.witnesses.iter().map(witness).collect::<Vec<_>>(),
    })
}

/// What does not change comes first, then each state with what differs from the one before.
pub fn write_instance(
    out: &mut dyn Write,
    spec: &TypedSpec,
    instance: &Instance,
    indent: &str,
    loops: bool,
) -> io::Result<()> {
    let (states, first) = (&instance.trace.states, &instance.trace.states[0]);
    let line = |out: &mut dyn Write, indent: &str, name: &str, relation: &Relation| {
        let tuples: Vec<String> = names(first, relation).iter().map(|tuple| tuple.join("->")).collect();
        writeln!(out, "{indent}{name} = {{{}}}", printable(&tuples.join(", ")))
    };
    for (var, value) in instance.witnesses.iter().filter(|(var, _)| !spec[*var].synthetic) {
        let mut name = format!("${}", spec[*var].name);
        if instance.witnesses.iter().any(|(other, _)| other != var && spec[*other].name == spec[*var].name) {
            name += &format!(" of line {}", spec.sources.position(spec[*var].span).line);
        }
        line(out, indent, &name, value)?;
    }

    // A `one sig` that extends another is known from its atom's name.
    let is_implied = |part: &Part| matches!(*part, Part::Sig(sig) if matches!(spec[sig].kind, SigKind::Extends(_)) && spec[sig].multiplicity == Some(Multiplicity::One));
    for (part, name) in parts(spec).filter(|(part, _)| !part.is_var(spec) && !is_implied(part)) {
        line(out, indent, &name, &first[part])?;
    }
    for (sig, atoms) in orders(spec, first) {
        writeln!(out, "{indent}order of {sig}: {}", atoms.join(" < "))?;
    }
    if spec.has_var() {
        for (step, state) in states.iter().enumerate() {
            writeln!(out, "{indent}state {step}")?;
            for (part, name) in parts(spec).filter(|(part, _)| {
                part.is_var(spec) && (step == 0 || states[step - 1][*part] != state[*part])
            }) {
                line(out, &format!("{indent}  "), &name, &state[part])?;
            }
        }
    }
    if loops && spec.has_var() {
        writeln!(out, "{indent}then state {} again", instance.trace.loop_start)?;
    }
    Ok(())
}
