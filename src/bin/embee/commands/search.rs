//! What the commands that search a scope share: their options, and how they show and save an instance.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use embee_heap::Layout;
use embee_report::printable;
use embee_search::{Instance, Options};
use embee_spec::{Kind, Multiplicity, Ordering, Scope, SigId, SigKind, Span, Spec, VarId};
use embee_state::{Deadline, Part, Relation, State, Stop, xml};
use serde_json::{Map, Value, json};

use crate::exit::Failure;
use crate::options::{ReportOptions, TimeoutOption};
use crate::output::{self, Sink};

#[derive(clap::Args)]
pub struct SearchOptions {
    /// Write what is found to a file: Alloy's instance XML if it ends in .xml, or else a dump
    #[arg(long, value_name = "FILE")]
    pub instance: Option<PathBuf>,

    #[command(flatten)]
    pub report: ReportOptions,

    #[command(flatten)]
    pub limits: SearchLimits,
}

#[derive(clap::Args)]
pub struct SearchLimits {
    #[command(flatten)]
    timeout: TimeoutOption,

    /// The size of the largest Boolean formula to build; past it the answer is undecided
    #[arg(long, value_name = "N", default_value_t = Options::DEFAULT_MAX_CIRCUIT)]
    max_circuit: usize,
}

impl SearchLimits {
    /// The time limit starts now.
    pub fn start(&self) -> Options {
        Options { max_circuit: self.max_circuit, deadline: Deadline::after(self.timeout.timeout) }
    }
}

impl SearchOptions {
    /// Writes the instance, if that was asked for.
    pub fn save(&self, spec: &Spec, instance: Option<&Instance>, command: &str) -> Result<(), Failure> {
        match (&self.instance, instance) {
            (Some(path), Some(instance)) => {
                Sink::write_whole(Some(path), serialise(spec, instance, command, path)?)
            }
            (Some(path), None) => {
                output::note(format!("note: nothing was found, so {} was not written", path.display()));
                Ok(())
            }
            (None, _) => Ok(()),
        }
    }
}

fn serialise(spec: &Spec, instance: &Instance, command: &str, path: &Path) -> Result<String, Failure> {
    if path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("xml")) {
        return Ok(xml::write(spec, &instance.trace, command)?);
    }
    let states = &instance.trace.states;
    let layout = if states.len() == 1 { Layout::ObjectPerLine } else { Layout::OneLine };
    states.iter().map(|state| Ok(embee_search::to_heap(spec, state)?.to_json(layout))).collect()
}

#[derive(clap::Args)]
pub struct ScopeOption {
    /// The bounds of the search, as after `for` in Alloy: "5", or "4 but exactly 2 Key, 6 Int" [default: 3]
    #[arg(long, value_name = "TEXT")]
    scope: Option<String>,
}

impl ScopeOption {
    pub fn parse(&self, spec: &mut Spec) -> Result<Scope, Failure> {
        Ok(self.scope.as_ref().map(|text| spec.parse_scope(text)).transpose()?.unwrap_or_default())
    }
}

/// Why there is no answer, in one line. An error in the specification is a failure instead.
pub fn reason(spec: &Spec, stop: &Stop) -> Result<String, Failure> {
    match stop {
        Stop::Timeout => Ok("the time limit was reached".to_owned()),
        Stop::Error(error) => Err(Failure::at((**error).clone(), &spec.sources)),
        Stop::Undecided(reason) | Stop::NeedsSolver(reason) => {
            let place =
                reason.labels.first().map(|label| format!(" ({})", spec.sources.position(label.span)));
            let help: String = reason.help.iter().flat_map(|help| ["; ", help]).collect();
            Ok(format!("{}{}{help}", reason.message, place.unwrap_or_default()))
        }
    }
}

pub fn place_json(spec: &Spec, span: Span) -> Value {
    let position = spec.sources.position(span);
    json!({"file": position.file, "line": position.line, "column": position.column})
}

pub fn write_json(out: &mut dyn Write, report: &Value) -> io::Result<()> {
    writeln!(out, "{report}")
}

/// The parts that tell instances apart, with their names. The signature that holds an order does not.
fn parts(spec: &Spec) -> impl Iterator<Item = (Part, String)> {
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
fn orders(spec: &Spec, state: &State) -> Vec<(String, Vec<String>)> {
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

pub fn instance_json(spec: &Spec, instance: &Instance) -> Value {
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
    spec: &Spec,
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
    for (step, state) in states.iter().enumerate().filter(|_| spec.has_var()) {
        writeln!(out, "{indent}state {step}")?;
        for (part, name) in parts(spec)
            .filter(|(part, _)| part.is_var(spec) && (step == 0 || states[step - 1][*part] != state[*part]))
        {
            line(out, &format!("{indent}  "), &name, &state[part])?;
        }
    }
    if loops && spec.has_var() {
        writeln!(out, "{indent}then state {} again", instance.trace.loop_start)?;
    }
    Ok(())
}
