//! The three engines agree on random specifications and states, broken declarations included.
//!
//! `EMBEE_TEST_LOG` names a file that gains a line for each random question, so that a long run can count
//! the different ones.

use std::io::Write;
use std::sync::Arc;

use embee_engine::{Checker, Engine, Findings};
use embee_reference::Reference;
use embee_spec::{Constraint, ConstraintKind, Sort};
use embee_state::Deadline;
use embee_testkit::{AgreementTally, Case, CaseOptions, cases};

/// Every value, and the rows of every quantifier, from each engine as a checker uses it.
fn compare_answers(count: usize, options: &CaseOptions, engines: &[Engine]) {
    let mut tallies = vec![AgreementTally::default(); engines.len()];
    for case in cases(count, &CaseOptions { strays: true, ..*options }) {
        log(&case);
        let spec = Arc::new(case.spec.clone());
        let step = case.seed as usize % (2 * case.trace.states.len());
        let oracle = Reference::new(&spec, &case.trace, step, Deadline::NONE);
        for (&engine, tally) in engines.iter().zip(&mut tallies) {
            let checker =
                Checker::new(spec.clone(), embee_engine::CheckOptions { engine, ..Default::default() });
            *tally +=
                case.compare(&oracle, &checker.evaluator(&case.trace.clone().into(), step, Deadline::NONE));
        }
    }
    for (engine, AgreementTally { agreed, skipped, undecided, missed }) in engines.iter().zip(tallies) {
        println!("{engine:?}: {agreed} agreed, {undecided} undecided, {skipped} undecided by the reference");
        assert!(
            missed.is_empty(),
            "{engine:?} left bounded questions undecided: {:#?}",
            &missed[..missed.len().min(10)]
        );
        assert!(agreed > 10 * (undecided + skipped), "{engine:?} was hardly tested");
    }
}

fn log(case: &Case) {
    let Ok(path) = std::env::var("EMBEE_TEST_LOG") else { return };
    let lines: String = case.probes.iter().map(|probe| format!("{}\n", probe.text)).collect();
    let mut file = std::fs::File::options().create(true).append(true).open(path).expect("a log");
    file.write_all(lines.as_bytes()).expect("a log");
}

#[test]
fn answers_on_states() {
    compare_answers(16, &CaseOptions::default(), &[Engine::Planned, Engine::Sat]);
}

#[test]
fn answers_on_larger_states() {
    compare_answers(8, &CaseOptions { atoms: 14, depth: 2, ..CaseOptions::default() }, &[Engine::Planned]);
}

#[test]
fn answers_to_deeper_formulas() {
    compare_answers(
        3,
        &CaseOptions { atoms: 3, depth: 5, ..CaseOptions::default() },
        &[Engine::Planned, Engine::Sat],
    );
}

#[test]
fn answers_with_quantifiers_over_sets() {
    compare_answers(
        4,
        &CaseOptions { higher_order: true, atoms: 3, ..CaseOptions::default() },
        &[Engine::Planned, Engine::Sat],
    );
}

#[test]
fn answers_on_traces() {
    compare_answers(4, &CaseOptions { temporal: true, atoms: 3, ..CaseOptions::default() }, &[Engine::Sat]);
}

/// The whole check, explanations included. Here the SAT engine's formula knows nothing of the state.
#[test]
fn verdicts() {
    let (mut agreed, mut undecided) = (0, 0);
    for case in cases(4, &CaseOptions { atoms: 3, ..CaseOptions::default() }) {
        let spec = Arc::new(with_probes_as_facts(&case));
        let check = |engine| {
            Checker::new(spec.clone(), embee_engine::CheckOptions { engine, ..Default::default() })
                .check(&case.trace.clone().into())
        };
        let expected = check(Engine::Reference);
        for engine in [Engine::Planned, Engine::Sat] {
            let actual = check(engine);
            assert_eq!(actual.errors, expected.errors, "{engine:?}\n{case}");
            for constraint in &spec.constraints {
                match (holds(&expected, constraint), holds(&actual, constraint)) {
                    (Some(expected), Some(actual)) => {
                        assert_eq!(actual, expected, "{engine:?}\n{case}\non: {}", constraint.name);
                        agreed += 1;
                    }
                    _ => undecided += 1,
                }
            }
        }
    }
    println!("{agreed} verdicts agreed, {undecided} undecided");
    assert!(agreed > 10 * undecided);
}

fn with_probes_as_facts(case: &Case) -> embee_spec::TypedSpec {
    let mut spec = case.spec.clone();
    for probe in case.probes.iter().filter(|probe| case.spec[probe.expr].sort == Sort::Formula) {
        let (name, formula, span) = (probe.text.clone(), probe.expr, case.spec[probe.expr].span);
        spec.constraints.push(Constraint {
            name,
            kind: ConstraintKind::Fact,
            formula,
            every_step: false,
            span,
        });
    }
    spec
}

fn holds(findings: &Findings, constraint: &Constraint) -> Option<bool> {
    let is_this = |name: &String, kind| *name == constraint.name && kind == constraint.kind;
    let is_decided =
        !findings.undecided.iter().any(|undecided| is_this(&undecided.constraint, undecided.kind));
    is_decided
        .then(|| !findings.violations.iter().any(|violation| is_this(&violation.constraint, violation.kind)))
}
