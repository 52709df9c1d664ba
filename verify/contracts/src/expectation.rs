//! For an equation that fails between the two ends of a call: what was expected, and what was found.

use std::time::Duration;

use embee_engine::{Checker, FoundViolation, show};
use embee_mapping::ContractClause;
use embee_spec::{Comparison, ExprId, ExprKind};
use embee_state::{Answer, Binding, Deadline, Evaluator, Observation, Relation};

/// The verdict already stands, so its explanation may not take long.
const TIME: Duration = Duration::from_secs(1);

/// A larger value is shown by the tuples in which it differs.
const WHOLE_TUPLES: usize = 4;

pub fn notes(
    checker: &Checker,
    clause: &ContractClause,
    states: &Observation,
    bindings: &[Binding],
    violation: &FoundViolation,
) -> Option<[(String, String); 2]> {
    let spec = checker.spec();
    let func = &spec[clause.func];
    let is_bound =
        |expr: ExprId| spec.free_vars(expr).iter().all(|var| bindings.iter().any(|(bound, _)| bound == var));
    let reads_exit = |expr: ExprId| {
        let mut late = func.params.iter().zip(&clause.parameters).filter(|(_, parameter)| parameter.at_exit);
        spec.is_temporal(expr) || late.any(|(param, _)| spec.free_vars(expr).contains(&param.decl.var))
    };
    let place = violation.explanation.marks.last()?.0;
    let (found, expected) =
        spec.reachable([func.body]).into_iter().find_map(|expr| match spec[expr].kind {
            _ if spec[expr].span != place || !is_bound(expr) => None,
            ExprKind::Equal(a, b) | ExprKind::Compare(Comparison::Equal, a, b)
                if reads_exit(a) != reads_exit(b) =>
            {
                Some(if reads_exit(a) { (a, b) } else { (b, a) })
            }
            _ => None,
        })?;
    let evaluator = checker.evaluator(states, 0, Deadline::after(Some(TIME)));
    let values = [evaluator.evaluate(expected, bindings).ok()?, evaluator.evaluate(found, bindings).ok()?];
    let (universe, subject) = (&states.trace.states[0].universe, spec.display(found));
    let line = |side: usize| match (&values[side], &values[1 - side]) {
        (Answer::Relation(own), Answer::Relation(other)) if own.len().max(other.len()) > WHOLE_TUPLES => {
            let only = Relation::from_tuples(
                own.arity(),
                own.tuples().into_iter().filter(|tuple| !other.contains(tuple)),
            );
            let shared = own.len() - only.len();
            format!("{subject} = {}, beside {shared} tuples that agree", show::relation(universe, &only))
        }
        (value, _) => format!("{subject} = {}", show::answer(universe, value)),
    };
    (values[0] != values[1]).then(|| [("expected".to_owned(), line(0)), ("found".to_owned(), line(1))])
}
