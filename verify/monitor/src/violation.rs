//! A broken obligation, told to the user.

use embee_engine::{Violation, Witness, show};
use embee_spec::{Constraint, ExprId};
use embee_state::{Answer, Binding, Universe};

use crate::compile::{Leaf, NodeKind, Program, Scan};
use crate::nearest::{Nearest, nearest};
use crate::oracle::Oracle;
use crate::term::Obligation;

const MAX_QUOTED_CHARS: usize = 60;

/// The variables that the user wrote, with their values.
pub fn witness(program: &Program, universe: &Universe, obligation: &Obligation) -> Witness {
    let bound = program[obligation.node].free.iter().map(|&var| &program.spec[var]).zip(&obligation.values);
    bound
        .filter(|(var, _)| !var.synthetic)
        .map(|(var, &value)| (var.name.clone(), show::value(universe, value)))
        .collect()
}

pub fn describe(oracle: &mut Oracle, constraint: &Constraint, broken: Option<&Obligation>) -> Violation {
    let Some(broken) = broken else {
        return Violation::new(
            &constraint.name,
            constraint.kind,
            constraint.span,
            "no continuation of the run satisfies it",
        );
    };
    match &oracle.program[broken.node].kind {
        NodeKind::Leaf(leaf) => of_leaf(oracle, constraint, broken, leaf),
        _ => of_operator(oracle, constraint, broken),
    }
}

fn of_leaf(oracle: &mut Oracle, constraint: &Constraint, broken: &Obligation, leaf: &Leaf) -> Violation {
    let (program, frames) = (oracle.program, oracle.frames);
    let node = &program[broken.node];
    let bindings: Vec<_> =
        node.free.iter().zip(&broken.values).map(|(&var, &value)| Answer::bind(var, value)).collect();
    let ready = broken.step + node.delay;
    let newest = if frames.has(ready) { ready } else { frames.len() - 1 };
    let early = leaf.early.get(newest - broken.step).copied().flatten();
    let mut violation = match early.is_none().then(|| nearest(oracle, &leaf.operations, newest)).flatten() {
        Some(nearest) => of_operation(oracle, constraint, &nearest, newest),
        None => explain(
            oracle,
            constraint,
            early.map_or(leaf.claim, |early| program[early].expr),
            &bindings,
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

fn explain(
    oracle: &Oracle,
    constraint: &Constraint,
    formula: ExprId,
    bindings: &[Binding],
    step: usize,
) -> Violation {
    let view = oracle.frames.view(oracle.program, step);
    oracle.checker.explain(&view.trace, 0, constraint, formula, bindings)
}

fn of_operation(oracle: &Oracle, constraint: &Constraint, nearest: &Nearest, step: usize) -> Violation {
    let operation = nearest.operation;
    let mut violation = explain(oracle, constraint, nearest.failing_line, &nearest.bindings, step);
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

fn of_operator(oracle: &Oracle, constraint: &Constraint, broken: &Obligation) -> Violation {
    let program = oracle.program;
    let node = &program[broken.node];
    let words: Vec<_> = program.spec.sources.text(node.span).split_whitespace().collect();
    let text = show::shortened(&words.join(" "), MAX_QUOTED_CHARS).to_string();
    let verdict = match node.kind {
        NodeKind::Scan(Scan { for_arrivals: true, .. }) if node.truth => "holds for no object of the run",
        NodeKind::Scan(Scan { strong: true, forward: true, .. }) if node.truth => "is never fulfilled",
        _ if node.truth => "is false",
        _ => "is true, and must not be",
    };
    let mut violation =
        Violation::new(&constraint.name, constraint.kind, node.span, format!("`{text}` {verdict}"));
    violation.witness = witness(program, &oracle.frames.at(oracle.frames.len() - 1).state.universe, broken);
    violation.explanation.atoms.extend(broken.values.iter().filter(|value| value.as_atom().is_some()));
    violation.explanation.marks.push((node.span, format!("this {verdict}")));
    violation
        .explanation
        .notes
        .extend(broken.since.0.as_ref().map(|since| ("owed since".to_owned(), since.to_string())));
    violation
}
