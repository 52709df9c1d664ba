//! Completes a state that leaves some fields open. It conforms if some choice of those fields makes it so.
//!
//! For example, the mapping says that `Node.rank` is free, and a fact says that ranks rise along `next`. The SAT
//! solver chooses ranks, and the completed state is then checked like any other.

use embee_spec::{Constraint, ConstraintKind, Diagnostic, ExprId, TypedSpec};
use embee_state::{Deadline, Part, Stop, Trace};

use crate::engines::Engines;
use crate::inline::is_library;
use crate::{Findings, FoundViolation};

fn open_parts(trace: &Trace) -> Vec<Part> {
    let mut parts: Vec<_> = trace.states.iter().flat_map(|state| state.open.iter().copied()).collect();
    parts.sort_unstable();
    parts.dedup();
    parts
}

/// The positions of the constraints that read any of these parts.
fn readers_of(spec: &TypedSpec, parts: &[Part]) -> Vec<usize> {
    let reads = |&index: &usize| embee_sat::reads(spec, spec.constraints[index].formula, parts);
    (0..spec.constraints.len()).filter(reads).collect()
}

/// Chooses the open parts, and gives the completed trace. The constraints that this decides or leaves
/// undecided move from `chosen` to `findings`; the others are then checked, which confirms the choice.
pub fn complete(
    engines: &Engines,
    trace: &Trace,
    chosen: &mut Vec<usize>,
    deadline: Deadline,
    findings: &mut Findings,
) -> Option<Trace> {
    let parts = open_parts(trace);
    if parts.is_empty() {
        return None;
    }
    let spec = &*engines.spec;
    let mut readers = readers_of(spec, &parts);
    readers.retain(|index| chosen.contains(index));
    let constraints: Vec<_> = readers.iter().map(|&index| &spec.constraints[index]).collect();
    if only_orders_matter(spec, &parts, &constraints) {
        chosen.retain(|index| !readers.contains(index));
        return Some(with_nothing_open(trace));
    }
    match embee_sat::complete(spec, trace, &constraints, &[], engines.sat_options(deadline)) {
        Ok(completion) => {
            for conflict in &completion.conflicts {
                let members: Vec<_> = conflict.iter().map(|&position| constraints[position]).collect();
                findings
                    .violations
                    .extend(members.iter().map(|member| unsatisfiable(spec, member, &members, &parts)));
                chosen.retain(|index| conflict.iter().all(|&position| readers[position] != *index));
            }
            findings.formula = Some(completion.statistics.into());
            Some(completion.trace)
        }
        Err(stop) => {
            let stop = with_advice(spec, stop, &parts);
            let written: Vec<_> =
                constraints.iter().filter(|constraint| !is_library(spec, constraint.span)).collect();
            for constraint in if written.is_empty() { constraints.iter().collect() } else { written } {
                findings.add_stop(constraint, stop.clone());
            }
            chosen.retain(|index| !readers.contains(index));
            Some(with_nothing_open(trace))
        }
    }
}

/// A completed trace, if `expr` reads an open part: the choice is one under which the state conforms.
pub fn complete_for(
    engines: &Engines,
    trace: &Trace,
    expr: ExprId,
    deadline: Deadline,
) -> Result<Option<Trace>, Stop> {
    let (spec, parts) = (&*engines.spec, open_parts(trace));
    if !embee_sat::reads(spec, expr, &parts) {
        return Ok(None);
    }
    let constraints: Vec<_> =
        readers_of(spec, &parts).into_iter().map(|index| &spec.constraints[index]).collect();
    let completion = embee_sat::complete(spec, trace, &constraints, &[], engines.sat_options(deadline));
    completion.map(|completion| Some(completion.trace)).map_err(|stop| with_advice(spec, stop, &parts))
}

/// Any set has an order, so one that only `util/ordering` itself reads needs no search.
fn only_orders_matter(spec: &TypedSpec, parts: &[Part], readers: &[&Constraint]) -> bool {
    let in_ordering = |constraint: &&Constraint| {
        spec.orderings.iter().any(|ordering| spec[ordering.holder].span.file == constraint.span.file)
    };
    parts.iter().all(|&part| order_of(spec, part).is_some()) && readers.iter().all(in_ordering)
}

/// The trace with its open parts taken as they stand. Only constraints that read none may be checked on it.
fn with_nothing_open(trace: &Trace) -> Trace {
    let mut trace = trace.clone();
    trace.states.iter_mut().for_each(|state| state.open.clear());
    trace
}

fn order_of(spec: &TypedSpec, part: Part) -> Option<&str> {
    let ordering = spec
        .orderings
        .iter()
        .find(|ordering| [ordering.first, ordering.next].map(Part::Field).contains(&part))?;
    Some(match ordering.elements {
        embee_spec::Kind::Sig(sig) => &spec[sig].name,
        _ => "the elements",
    })
}

fn describe(spec: &TypedSpec, parts: &[Part]) -> String {
    let describe = |&part: &Part| match (order_of(spec, part), part) {
        (Some(elements), _) => format!("an order of {elements}"),
        (None, Part::Sig(sig)) => spec[sig].name.clone(),
        (None, Part::Field(field)) => spec.field_name(field),
    };
    let mut names: Vec<_> = parts.iter().map(describe).collect();
    names.dedup();
    names.join(" and ")
}

fn with_advice(spec: &TypedSpec, stop: Stop, parts: &[Part]) -> Stop {
    let reason = match stop {
        Stop::Timeout => Diagnostic::warning("the time limit passed"),
        Stop::Undecided(reason) | Stop::NeedsSolver(reason) => *reason,
        Stop::Error(_) => return stop,
    };
    let table = match parts.iter().find_map(|&part| order_of(spec, part)) {
        Some(elements) => format!("under [order], as {elements} = \"a field to sort by\""),
        None => "under [field]".to_owned(),
    };
    let advice = format!(
        "this was a search for {}; the mapping can supply that instead, {table}",
        describe(spec, parts)
    );
    Stop::Undecided(Box::new(reason.help(advice)))
}

fn unsatisfiable(
    spec: &TypedSpec,
    member: &Constraint,
    conflict: &[&Constraint],
    parts: &[Part],
) -> FoundViolation {
    let others: Vec<_> = conflict
        .iter()
        .filter(|other| other.formula != member.formula)
        .map(|other| other.name.as_str())
        .collect();
    let together =
        if others.is_empty() { String::new() } else { format!(" together with {}", others.join(", ")) };
    let read: Vec<_> =
        parts.iter().copied().filter(|&part| embee_sat::reads(spec, member.formula, &[part])).collect();
    let message = format!("no choice of {} makes this hold{together}", describe(spec, &read));
    let span = if member.kind == ConstraintKind::Fact { spec[member.formula].span } else { member.span };
    let mut violation = FoundViolation::new(&member.name, member.kind, span, &message);
    violation.explanation.marks.push((span, message));
    violation
}
