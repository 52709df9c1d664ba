//! Explains why a formula that reads a table over data is false.
//!
//! The engines cannot read such a table, so their explanation cannot start at the top. This one follows the causes
//! down, and names a value for each variable on the way. The invariant is that the part which it has reached is at
//! fault for those values. It stops at a past operator, or at a part that the engines can explain. In
//! `all f: Root.file | once open[f]`, it names the file and stops at `once`.

use std::cell::RefCell;

use embee_engine::{Cause, FoundViolation, show};
use embee_spec::{Constraint, ExprId, Span, VarId};
use embee_state::StateValue;

use crate::compile::MonitorProgram;
use crate::evaluator::{WindowEvaluator, bindings};

const MAX_CIRCUMSTANCES: usize = 3;
const MAX_QUOTED_CHARS: usize = 60;

/// The text at a place, on one line and shortened.
pub fn quoted(program: &MonitorProgram, span: Span) -> String {
    let words: Vec<_> = program.spec.sources.text(span).split_whitespace().collect();
    show::shortened(&words.join(" "), MAX_QUOTED_CHARS).to_string()
}

struct BlameDescent<'o, 'a> {
    evaluator: &'o mut WindowEvaluator<'a>,
    step: usize,
    scope: Vec<(VarId, StateValue)>,
    /// The premises that held on the way, and their like.
    circumstances: Vec<(ExprId, bool)>,
}

/// `formula` must be false at `step`.
pub fn explain(
    evaluator: &mut WindowEvaluator,
    constraint: &Constraint,
    formula: ExprId,
    scope: &[(VarId, StateValue)],
    step: usize,
) -> FoundViolation {
    let (program, checker) = (evaluator.program, evaluator.checker);
    let mut descent = BlameDescent { evaluator, step, scope: scope.to_vec(), circumstances: Vec::new() };
    let mut fault = (formula, false);
    let is_lifted = |formula: ExprId| program.lifted_spans.contains(&program.spec[formula].span);
    while (program.exprs[fault.0].reads_data_table || fault.1) && !is_lifted(fault.0) {
        let Some(cause) = descent.cause(fault) else { break };
        fault = cause;
    }
    let BlameDescent { evaluator, scope, circumstances, .. } = descent;
    let mut violation = if program.exprs[fault.0].reads_data_table || fault.1 {
        let (span, universe) = (program.spec[fault.0].span, &evaluator.frames.at(step).state.universe);
        let message = format!("`{}` is {}", quoted(program, span), fault.1);
        let mut violation = FoundViolation::new(&constraint.name, constraint.kind, span, message.clone());
        let written = scope.iter().filter(|(var, _)| !program.spec[*var].synthetic);
        violation.witness.extend(
            written.map(|&(var, value)| (program.spec[var].name.clone(), show::value(universe, value))),
        );
        violation
            .explanation
            .atoms
            .extend(scope.iter().map(|&(_, value)| value).filter(|it| it.as_atom().is_some()));
        violation.explanation.marks.push((span, message));
        violation
    } else {
        checker.explain(
            &evaluator.window(step).trace,
            0,
            constraint,
            fault.0,
            &bindings(&scope),
            evaluator.deadline,
        )
    };
    let is_written = |&&(part, _): &&(ExprId, bool)| {
        !program.spec[part].synthetic && !program.spec.sources.file(program.spec[part].span.file).builtin
    };
    for &(part, truth) in circumstances.iter().rev().filter(is_written).take(MAX_CIRCUMSTANCES) {
        violation.explanation.marks.push((program.spec[part].span, truth.to_string()));
    }
    violation
}

impl BlameDescent<'_, '_> {
    /// The operand that is to blame for a formula's having this truth, with its own.
    fn cause(&mut self, (formula, is): (ExprId, bool)) -> Option<(ExprId, bool)> {
        let (spec, evaluator) = (&*self.evaluator.program.spec, RefCell::new(&mut *self.evaluator));
        let truth = |part: ExprId| evaluator.borrow_mut().is_true(part, &self.scope, self.step);
        match Cause::of(spec, formula, is, truth).ok()?? {
            Cause::AnyOf(parts) => parts.into_iter().find(|&(part, value)| truth(part) == Ok(value)),
            Cause::Given { circumstances, main } => {
                self.circumstances.extend(circumstances);
                Some(main)
            }
            Cause::Binding { decls, body } => {
                let row = self.evaluator.find(decls, body, &self.scope, self.step, 1).ok()?;
                // An object that has left the run has no atom by which to name it.
                (!row.is_empty() && !row.iter().any(|&value| crate::diagram::is_tombstone(value)))
                    .then_some(())?;
                self.scope.extend(decls.iter().map(|decl| decl.var).zip(row));
                Some(body)
            }
        }
    }
}
