//! Fields that the specification defines with `=`.

use embee_planner::Planner;
use embee_spec::{Diagnostic, FieldId};
use embee_state::{Answer, Deadline, Evaluator, Part, State, Stop};

use super::notes::Notes;

/// A field is evaluated after those that it reads. One that needs a search, or more than one state,
/// is left open.
pub(super) fn evaluate(
    planner: &Planner,
    state: &mut State,
    notes: &mut Notes,
    deadline: Deadline,
) -> Result<(), Diagnostic> {
    let spec = planner.spec();
    let defined = |field: FieldId| spec[field].definition.map(|expr| (field, expr, spec.reads(expr)));
    let mut pending: Vec<_> = spec.field_ids().filter_map(defined).collect();
    while let Some(ready) =
        pending.iter().position(|(.., reads)| !pending.iter().any(|(other, ..)| reads.fields.contains(other)))
    {
        let (field, expr, reads) = pending.remove(ready);
        let part = Part::Field(field);
        let read: Vec<_> =
            reads.sigs.into_iter().map(Part::Sig).chain(reads.fields.into_iter().map(Part::Field)).collect();
        if let Some(reason) = read.iter().find_map(|&part| notes.reason(part)).map(str::to_owned) {
            notes.doubt(part, || reason);
        }
        if spec.is_temporal(expr) || read.iter().any(|part| state.open.contains(part)) {
            state.open.push(part);
            continue;
        }
        let answer = planner.session(state, deadline).evaluate(expr, &[]);
        match answer {
            Ok(Answer::Relation(relation)) => state.fields[field.index()] = relation,
            Ok(_) | Err(Stop::NeedsSolver(_)) => state.open.push(part),
            Err(Stop::Timeout) => notes.doubt(part, || "time ran out".to_owned()),
            Err(Stop::Undecided(reason)) => notes.doubt(part, || reason.message),
            Err(Stop::Error(error)) => return Err(*error),
        }
    }
    state.open.extend(pending.into_iter().map(|(field, ..)| Part::Field(field)));
    Ok(())
}
