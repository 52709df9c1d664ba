//! Every choice of rules gives the reference evaluator's answers.

use embee_reference::Reference;
use embee_state::{Deadline, Evaluator, Trace};
use embee_testkit::{AgreementTally, CaseOptions, cases, random_trace, seeds, show_state};
use fastrand::Rng;

use crate::planners;
use crate::worlds::{WORLDS, disturb};

fn agree_on_random_cases(count: usize, options: &CaseOptions) {
    let mut tally = AgreementTally::default();
    for mut case in cases(count, options) {
        let planners = planners(&case.spec, case.seed);
        // The second state meets the plans that were made for the first.
        for _ in 0..2 {
            let oracle = Reference::new(&case.spec, &case.trace, 0, Deadline::NONE);
            for planner in &planners {
                tally += case.compare(&oracle, &planner.session(case.state(), Deadline::NONE));
            }
            let options = CaseOptions { integers: Some(case.state().integers), ..*options };
            case.trace = random_trace(&case.spec, &mut Rng::with_seed(case.seed), &options);
        }
    }
    println!("{} agreed, {} undecided, {} skipped", tally.agreed, tally.undecided, tally.skipped);
    tally.missed.dedup();
    assert!(tally.missed.is_empty(), "left undecided:\n{}", tally.missed.join("\n"));
    assert!(tally.undecided * 50 <= tally.agreed);
}

#[test]
fn random_formulas() {
    agree_on_random_cases(24, &CaseOptions::default());
}

#[test]
fn random_formulas_with_set_quantifiers() {
    let options = CaseOptions { higher_order: true, depth: 2, atoms: 3, ..CaseOptions::default() };
    for case in cases(6, &options) {
        let oracle = Reference::new(&case.spec, &case.trace, 0, Deadline::NONE);
        for planner in planners(&case.spec, case.seed) {
            assert!(case.compare(&oracle, &planner.session(case.state(), Deadline::NONE)).agreed > 0);
        }
    }
}

#[test]
fn phrasings_on_damaged_structures() {
    for world in WORLDS {
        let spec = world.spec();
        for seed in seeds(1) {
            let planners = planners(&spec, seed);
            for round in 0..6 {
                let mut rng = Rng::with_seed(seed * 6 + round);
                let mut state = world.state(&spec, rng.usize(4..10), &mut rng);
                (0..round.min(3)).for_each(|_| disturb(&mut state, &mut rng));
                let trace = Trace::from(state);
                let oracle = Reference::new(&spec, &trace, 0, Deadline::NONE);
                let sessions: Vec<_> = planners
                    .iter()
                    .map(|planner| planner.session(&trace.states[0], Deadline::NONE))
                    .collect();
                for constraint in &spec.constraints {
                    let Ok(expected) = oracle.holds(constraint.formula, &[]) else { continue };
                    for session in &sessions {
                        let outcome = session.check_with_plan(constraint.formula);
                        let (name, plan) = (&constraint.name, outcome.plan.unwrap_or_default());
                        let shown = || show_state(&spec, &trace.states[0]);
                        assert_eq!(
                            outcome.holds,
                            Ok(expected),
                            "seed {seed}: {}/{name}\n{plan}\n{}",
                            world.name,
                            shown()
                        );
                    }
                }
            }
        }
    }
}
