//! What a state leaves open: it conforms if some choice of those parts makes it so.

use embee_spec::{Constraint, ConstraintKind, Diagnostic, ExprId, Spec};
use embee_state::{Deadline, Part, Stop, Trace};

use crate::inline::is_library;
use crate::{Checker, Findings, Violation};

fn open_parts(trace: &Trace) -> Vec<Part> {
    let mut parts: Vec<_> = trace.states.iter().flat_map(|state| state.open.iter().copied()).collect();
    parts.sort_unstable();
    parts.dedup();
    parts
}

/// Chooses the open parts, and gives the completed trace. The constraints that this decides or leaves
/// undecided move from `chosen` to `findings`; the others are then checked, which confirms the choice.
pub fn settle(
    checker: &Checker,
    trace: &Trace,
    chosen: &mut Vec<usize>,
    deadline: Deadline,
    findings: &mut Findings,
) -> Option<Trace> {
    let parts = open_parts(trace);
    if parts.is_empty() {
        return None;
    }
    let spec = checker.spec();
    let mut readers = checker.readers(&parts);
    readers.retain(|index| chosen.contains(index));
    let constraints: Vec<_> = readers.iter().map(|&index| &spec.constraints[index]).collect();
    if only_orders_matter(spec, &parts, &constraints) {
        chosen.retain(|index| !readers.contains(index));
        return Some(with_nothing_open(trace));
    }
    match embee_sat::complete(spec, trace, &constraints, &[], checker.engines.sat_options(deadline)) {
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
    checker: &Checker,
    trace: &Trace,
    expr: ExprId,
    deadline: Deadline,
) -> Result<Option<Trace>, Stop> {
    let (spec, parts) = (checker.spec(), open_parts(trace));
    if !embee_sat::reads(spec, expr, &parts) {
        return Ok(None);
    }
    let constraints: Vec<_> =
        checker.readers(&parts).into_iter().map(|index| &spec.constraints[index]).collect();
    let completion =
        embee_sat::complete(spec, trace, &constraints, &[], checker.engines.sat_options(deadline));
    completion.map(|completion| Some(completion.trace)).map_err(|stop| with_advice(spec, stop, &parts))
}

/// Any set has an order, so one that only `util/ordering` itself reads needs no search.
fn only_orders_matter(spec: &Spec, parts: &[Part], readers: &[&Constraint]) -> bool {
    let in_ordering = |constraint: &&Constraint| {
        spec.orderings.iter().any(|ordering| spec[ordering.holder].span.file == constraint.span.file)
    };
    parts.iter().all(|&part| order_of(spec, part).is_some()) && readers.iter().all(in_ordering)
}

/// For constraints that read no open part.
fn with_nothing_open(trace: &Trace) -> Trace {
    let mut trace = trace.clone();
    trace.states.iter_mut().for_each(|state| state.open.clear());
    trace
}

fn order_of(spec: &Spec, part: Part) -> Option<&str> {
    let ordering = spec
        .orderings
        .iter()
        .find(|ordering| [ordering.first, ordering.next].map(Part::Field).contains(&part))?;
    Some(match ordering.elements {
        embee_spec::Kind::Sig(sig) => &spec[sig].name,
        _ => "the elements",
    })
}

fn describe(spec: &Spec, parts: &[Part]) -> String {
    let describe = |&part: &Part| match (order_of(spec, part), part) {
        (Some(elements), _) => format!("an order of {elements}"),
        (None, Part::Sig(sig)) => spec[sig].name.clone(),
        (None, Part::Field(field)) => spec.field_name(field),
    };
    let mut names: Vec<_> = parts.iter().map(describe).collect();
    names.dedup();
    names.join(" and ")
}

fn with_advice(spec: &Spec, stop: Stop, parts: &[Part]) -> Stop {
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

fn unsatisfiable(spec: &Spec, member: &Constraint, conflict: &[&Constraint], parts: &[Part]) -> Violation {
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
    let mut violation = Violation::new(&member.name, member.kind, span, &message);
    violation.explanation.marks.push((span, message));
    violation
}
