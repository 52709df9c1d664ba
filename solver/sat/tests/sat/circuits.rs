//! Counting, cores and limits, on circuits made by hand.

use std::sync::Arc;
use std::time::Duration;

use embee_sat::{Bounds, Lit, Problem, SatOptions, Satisfiability};
use embee_spec::TypedSpec;
use embee_state::{Deadline, Integers, State, Stop, Trace, Universe};

fn empty_problem(spec: &TypedSpec) -> Problem<'_> {
    let state = State::empty(spec, Arc::new(Universe::named(Vec::new())), Integers::Exact);
    Problem::new(spec, &Bounds::exactly(&Trace::from(state)), SatOptions::default()).unwrap()
}

fn inputs(problem: &mut Problem<'_>, count: usize) -> Vec<Lit> {
    (0..count).map(|_| problem.circuit().input()).collect()
}

#[test]
fn counting_gates_count() {
    let spec = TypedSpec::default();
    for count in [0, 1, 5, 10] {
        let mut problem = empty_problem(&spec);
        let lits = inputs(&mut problem, count);
        let more_than = problem.circuit().totalizer(&lits, 4);
        let one = problem.circuit().exactly_one(&lits);
        for mask in 0..1_u32 << count {
            let mut assumed: Vec<Lit> =
                lits.iter().enumerate().map(|(index, lit)| lit.signed(mask >> index & 1 == 1)).collect();
            assumed.extend((0..).zip(&more_than).map(|(bound, lit)| lit.signed(mask.count_ones() > bound)));
            assumed.push(one.signed(mask.count_ones() == 1));
            assert_eq!(problem.solve(&assumed), Ok(Satisfiability::Satisfiable), "{mask:b}");
            assert_eq!(problem.value(one), mask.count_ones() == 1);
        }
    }
}

#[test]
fn a_conflict_is_minimal() {
    let spec = TypedSpec::default();
    let mut problem = empty_problem(&spec);
    let lits = inputs(&mut problem, 6);
    let few = problem.circuit().at_most(&lits[1..], 2);
    let conflict = problem.minimal_conflict(&[few], &lits).unwrap().unwrap();
    assert_eq!(conflict.len(), 3);
    assert!(!conflict.contains(&0));
    assert_eq!(problem.minimal_conflict(&[few], &lits[..3]), Ok(None));
}

#[test]
fn the_deadline_stops_the_solver() {
    let spec = TypedSpec::default();
    let mut problem = empty_problem(&spec);
    let pigeons: Vec<Vec<Lit>> = (0..16).map(|_| inputs(&mut problem, 15)).collect();
    pigeons.iter().for_each(|holes| problem.add_clause(holes));
    for hole in 0..15 {
        let alone =
            problem.circuit().at_most_one(&pigeons.iter().map(|holes| holes[hole]).collect::<Vec<_>>());
        problem.add_clause(&[alone]);
    }
    problem.set_deadline(Deadline::after(Some(Duration::from_millis(100))));
    assert_eq!(problem.solve(&[]), Err(Stop::Timeout));
    assert_eq!(problem.solve(&[]), Err(Stop::Timeout));
}
