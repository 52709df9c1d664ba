//! Words the report of a broken obligation.
//!
//! The verdict already stands, and nothing here changes it. A leaf is explained down to the part at fault. An
//! operator is quoted, with its variables: "`eventually reply[id]` is never fulfilled", for `id = 7`.

use embee_engine::{FoundViolation, Witness, show};
use embee_spec::{Constraint, ExprId};
use embee_state::Universe;

use crate::blame::{explain, quoted};
use crate::compile::{FormulaKind, Leaf, MonitorProgram, TemporalScan};
use crate::evaluator::WindowEvaluator;
use crate::nearest::{Nearest, nearest};
use crate::progress::Progression;
use crate::term::Obligation;

/// The variables that the user wrote, with their values.
pub fn witness(program: &MonitorProgram, universe: &Universe, obligation: &Obligation) -> Witness {
    let bound = program[obligation.node].free.iter().map(|&var| &program.spec[var]).zip(&obligation.values);
    bound
        .filter(|(var, _)| !var.synthetic)
        .map(|(var, &value)| (var.name.clone(), show::value(universe, value)))
        .collect()
}

pub fn describe(
    progress: &mut Progression,
    constraint: &Constraint,
    broken: Option<&Obligation>,
) -> FoundViolation {
    let Some(broken) = broken else {
        return FoundViolation::new(
            &constraint.name,
            constraint.kind,
            constraint.span,
            "no continuation of the run satisfies it",
        );
    };
    let WindowEvaluator { program, frames, .. } = progress.evaluator;
    match &program[broken.node].kind {
        FormulaKind::Leaf(leaf) => of_leaf(&mut progress.evaluator, constraint, broken, leaf),
        _ => {
            let universe = &frames.at(frames.len() - 1).state.universe;
            of_operator(program, universe, constraint, broken, progress.overdue_by(broken))
        }
    }
}

fn of_leaf(
    evaluator: &mut WindowEvaluator,
    constraint: &Constraint,
    broken: &Obligation,
    leaf: &Leaf,
) -> FoundViolation {
    let (program, frames) = (evaluator.program, evaluator.frames);
    let node = &program[broken.node];
    let ready = broken.step + node.delay;
    let newest = if frames.has(ready) { ready } else { frames.len() - 1 };
    let early = leaf.early.get(newest - broken.step).copied().flatten();
    let mut violation = match early.is_none().then(|| nearest(evaluator, &leaf.operations, newest)).flatten()
    {
        Some(nearest) => of_operation(evaluator, constraint, &nearest, newest),
        None => explain(
            evaluator,
            constraint,
            early.map_or(leaf.claim, |early| program[early].expr),
            &broken.scope(program),
            newest,
        ),
    };
    if early.is_some() && !leaf.operations.is_empty() {
        violation.message = format!("no operation can follow this state: {}", violation.message);
    }
    if newest > broken.step {
        let step = format!("from {} to {}", frames.at(broken.step).name, frames.at(newest).name);
        violation.explanation.notes.push(("step".to_owned(), step));
    } else if newest + 1 != frames.len() {
        violation.explanation.notes.push(("step".to_owned(), frames.at(newest).name.to_string()));
    }
    violation
}

fn of_operation(
    evaluator: &mut WindowEvaluator,
    constraint: &Constraint,
    nearest: &Nearest,
    step: usize,
) -> FoundViolation {
    let operation = nearest.operation;
    let mut violation = explain(evaluator, constraint, nearest.failing_line, &nearest.scope, step);
    violation.message = format!(
        "no operation fits this step; the nearest is `{}`, where {}",
        operation.name, violation.message
    );
    violation.span = operation.span;
    let remark = match operation.lines.len() {
        1 => "the nearest operation".to_owned(),
        lines => format!("the nearest operation: it keeps {} of its {lines} lines", nearest.lines_kept),
    };
    violation.explanation.marks.insert(0, (operation.span, remark));
    violation
}

/// `overdue` is the clock by which the obligation has missed its deadline.
pub fn of_operator(
    program: &MonitorProgram,
    universe: &Universe,
    constraint: &Constraint,
    broken: &Obligation,
    overdue: Option<ExprId>,
) -> FoundViolation {
    let node = &program[broken.node];
    let text = quoted(program, node.span);
    let verdict = match node.kind {
        _ if overdue.is_some() => "has missed its deadline",
        FormulaKind::Scan(TemporalScan { for_arrivals: true, .. }) if node.truth => {
            "holds for no object of the run"
        }
        FormulaKind::Scan(TemporalScan { strong: true, forward: true, .. }) if node.truth => {
            "is never fulfilled"
        }
        _ if node.truth => "is false",
        _ => "is true, and must not be",
    };
    let mut violation =
        FoundViolation::new(&constraint.name, constraint.kind, node.span, format!("`{text}` {verdict}"));
    violation.witness = witness(program, universe, broken);
    violation.explanation.atoms.extend(broken.values.iter().filter(|value| value.as_atom().is_some()));
    violation.explanation.marks.push((node.span, format!("this {verdict}")));
    violation
        .explanation
        .notes
        .extend(broken.since.0.as_ref().map(|since| ("owed since".to_owned(), since.to_string())));
    let premise =
        |clock| ("given that".to_owned(), format!("`{}` never goes back", program.spec.display(clock)));
    violation.explanation.notes.extend(overdue.map(premise));
    violation
}
