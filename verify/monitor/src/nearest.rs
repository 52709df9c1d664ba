//! Finds the operation that comes nearest to a step which none fits.
//!
//! This only words a report, and never changes a verdict. Each operation is tried with each choice of arguments, and
//! the one with the fewest faults wins. If `start[j]` has one false line and `finish[j]` has three, it is `start`.

use std::cmp::Reverse;

use embee_spec::{ExprId, Sort, VarId};
use embee_state::StateValue;

use crate::compile::Operation;
use crate::evaluator::WindowEvaluator;

/// For each operation, no more choices of arguments than this are weighed.
const MAX_CHOICES: usize = 5000;

pub struct Nearest<'p> {
    pub operation: &'p Operation,
    pub scope: Vec<(VarId, StateValue)>,
    pub failing_line: ExprId,
    pub lines_kept: usize,
    /// One for each failing line, and one more for each tuple by which an effect is wrong.
    distance: usize,
}

/// `step` is the later of the two.
pub fn nearest<'p>(
    evaluator: &mut WindowEvaluator,
    operations: &'p [Operation],
    step: usize,
) -> Option<Nearest<'p>> {
    let mut candidates = Vec::new();
    for operation in operations {
        let rows = match operation.arguments.map(|arguments| evaluator.cells(arguments, &[], step)) {
            None => vec![Vec::new()],
            Some(Ok(cells)) => cells.chunks_exact(operation.vars.len()).map(<[StateValue]>::to_vec).collect(),
            Some(_) => continue,
        };
        for row in rows.into_iter().take(MAX_CHOICES) {
            let scope = operation.vars.iter().copied().zip(row).collect();
            candidates.extend(weigh(evaluator, operation, scope, step));
        }
    }
    candidates.into_iter().min_by_key(|candidate| (candidate.distance, Reverse(candidate.lines_kept)))
}

fn weigh<'p>(
    evaluator: &mut WindowEvaluator,
    operation: &'p Operation,
    scope: Vec<(VarId, StateValue)>,
    step: usize,
) -> Option<Nearest<'p>> {
    let (mut failing_line, mut lines_kept, mut distance) = (None, 0, 0);
    for line in &operation.lines {
        if evaluator.is_true(line.formula, &scope, step) != Ok(false) {
            lines_kept += 1;
            continue;
        }
        failing_line = failing_line.or(Some(line.formula));
        distance += match line
            .wrong_tuples
            .map(|wrong| (evaluator.program.spec[wrong].sort, evaluator.cells(wrong, &scope, step)))
        {
            Some((Sort::Relation(arity), Ok(cells))) => 1 + cells.len() / arity,
            _ => 1,
        };
    }
    Some(Nearest { operation, scope, failing_line: failing_line?, lines_kept, distance })
}
