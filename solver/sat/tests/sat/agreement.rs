//! Random specifications and states, broken declarations included.

use std::sync::Arc;

use embee_reference::Reference;
use embee_sat::{Bounds, Problem, SatEngine, SatEvaluator};
use embee_spec::{Constraint, ConstraintKind, Sort};
use embee_state::{Deadline, Evaluator, Integers, State, Stop};
use embee_testkit::aimed::{self, OracleFn, Question};
use embee_testkit::{AgreementTally, Case, CaseOptions, cases};

fn evaluator_agrees(count: usize, options: &CaseOptions) {
    let mut tally = AgreementTally::default();
    for case in cases(count, options) {
        let step = case.seed as usize % (2 * case.trace.states.len());
        let oracle = Reference::new(&case.spec, &case.trace, step, Deadline::NONE);
        tally += case.compare(&oracle, &SatEvaluator::new(&case.spec, &case.trace, step, Default::default()));
    }
    assert_eq!(tally.missed, Vec::<String>::new());
    assert!(tally.agreed > 5 * (tally.undecided + tally.skipped), "{tally:?}");
}

#[test]
fn evaluator_on_states() {
    evaluator_agrees(30, &CaseOptions { recursion: true, ..CaseOptions::default() });
}

#[test]
fn evaluator_on_all_the_integers() {
    evaluator_agrees(
        30,
        &CaseOptions { unbounded: true, integers: Some(Integers::Exact), ..CaseOptions::default() },
    );
}

#[test]
fn evaluator_on_traces() {
    evaluator_agrees(40, &CaseOptions { temporal: true, ..CaseOptions::default() });
}

#[test]
fn evaluator_on_aimed_questions() {
    let reference: OracleFn =
        |spec, trace, expr| Reference::new(spec, trace, 0, Deadline::NONE).evaluate(expr, &[]);
    let ask = |question: &Question, _| {
        let evaluate = |trace: &_| {
            SatEvaluator::new(&question.spec, trace, 0, Default::default()).evaluate(question.expr, &[])
        };
        question.ask(evaluate, false)
    };
    aimed::agree(10, aimed::at_the_rules, reference, ask);
    aimed::agree(30, aimed::at_unbounded_integers, reference, ask);
}

/// The specification with its formula probes as further facts.
fn with_probes(case: &Case) -> embee_spec::TypedSpec {
    let mut spec = embee_spec::TypedSpec::clone(&case.spec);
    for probe in case.probes.iter().filter(|probe| case.spec[probe.expr].sort == Sort::Formula) {
        let (name, span) = (probe.text.clone(), spec[probe.expr].span);
        spec.constraints.push(Constraint {
            name,
            kind: ConstraintKind::Fact,
            formula: probe.expr,
            every_step: false,
            span,
        });
    }
    spec
}

fn reference_verdict(case: &Case, constraint: &Constraint) -> Result<bool, Stop> {
    let steps = if constraint.every_step { 4 * case.trace.states.len() } else { 1 };
    let holds =
        |step| Reference::new(&case.spec, &case.trace, step, Deadline::NONE).holds(constraint.formula, &[]);
    (0..steps).try_fold(true, |so_far, step| Ok(so_far && holds(step)?))
}

fn engine_agrees(count: usize, options: &CaseOptions) {
    let (mut agreed, mut undecided) = (0, 0);
    for case in cases(count, options) {
        let spec = Arc::new(with_probes(&case));
        let checked = SatEngine::new(Arc::clone(&spec), 1_000_000).check(&case.trace, Deadline::NONE);
        for (constraint, verdict) in spec.constraints.iter().zip(checked.verdicts) {
            match (reference_verdict(&case, constraint), verdict) {
                (Ok(expected), Ok(actual)) => {
                    assert_eq!(actual, expected, "{case}\non: {}", constraint.name);
                    agreed += 1;
                }
                (Ok(_), Err(_)) => undecided += 1,
                (Err(_), _) => {}
            }
        }
    }
    assert!(agreed > 10 * undecided, "{agreed} agreed and {undecided} were undecided");
}

#[test]
fn formula_that_knows_no_state() {
    engine_agrees(15, &CaseOptions { atoms: 4, recursion: true, ..CaseOptions::default() });
}

#[test]
fn formula_that_knows_no_state_on_all_the_integers() {
    engine_agrees(
        15,
        &CaseOptions { atoms: 4, unbounded: true, integers: Some(Integers::Exact), ..CaseOptions::default() },
    );
}

#[test]
fn formula_that_knows_no_trace() {
    engine_agrees(15, &CaseOptions { temporal: true, atoms: 2, ..CaseOptions::default() });
}

/// Leaves every tuple of the state to the solver, then assumes them all.
#[test]
fn skolemised_goals_mean_the_same() {
    let integers = Some(Integers::Wrapping { bit_width: 3, max_seq: 3 });
    for case in
        cases(20, &CaseOptions { integers, higher_order: true, recursion: false, ..CaseOptions::default() })
    {
        let (spec, state) = (with_probes(&case), case.state());
        let lower = State {
            strings: state.strings.clone(),
            ..State::empty(&spec, state.universe.clone(), state.integers)
        };
        let mut problem =
            Problem::new(&spec, &Bounds::between(lower, state.clone()), Default::default()).unwrap();
        let parts =
            spec.sig_ids().map(embee_state::Part::Sig).chain(spec.field_ids().map(embee_state::Part::Field));
        let all: Vec<_> = parts.flat_map(|part| problem.tuples(part, 0)).map(|(_, lit)| lit).collect();
        for constraint in &spec.constraints {
            let constant = SatEvaluator::new(&spec, &case.trace, 0, Default::default());
            let expected =
                reference_verdict(&case, constraint).or_else(|_| constant.holds(constraint.formula, &[]));
            let goal = problem.goal(constraint.formula).unwrap();
            let found = problem
                .solve(&[&all[..], &[goal]].concat())
                .map(|outcome| outcome == embee_sat::Satisfiability::Satisfiable);
            assert_eq!(found, expected, "{case}\non: {}", constraint.name);
        }
    }
}
