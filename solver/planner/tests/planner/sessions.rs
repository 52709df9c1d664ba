//! What a session is asked beside verdicts: the rows of a search, and formulas with bound variables.

use embee_planner::{Planner, PlannerOptions};
use embee_spec::{Decl, ExprId, ExprKind, TypedSpec};
use embee_state::{Answer, Deadline, Evaluator, Relation, StateValue, Stop};
use embee_testkit::state;

use crate::chains::{THREE, chain, last_fact, load};

fn quantifier(spec: &TypedSpec) -> (&[Decl], ExprId) {
    let ExprKind::Quantified { decls, body, .. } = &spec[last_fact(spec)].kind else { panic!() };
    (decls, *body)
}

#[test]
fn a_search_gives_the_same_rows_whatever_ran_before() {
    let spec = load("", "all a: N, b: a.^succ | rem[a.key, 100] <= rem[b.key, 100]");
    let (planner, state) = (Planner::new(spec.clone()), chain(&spec, 500));
    let (decls, body) = quantifier(&spec);
    let (cold, warm) = (planner.session(&state, Deadline::NONE), planner.session(&state, Deadline::NONE));
    assert_eq!(warm.holds(last_fact(&spec), &[]), Ok(false));
    let rows = cold.find(decls, body, false, &[], 7).unwrap();
    assert_eq!(rows.len(), 7);
    assert_eq!(warm.find(decls, body, false, &[], 7).unwrap(), rows);
}

#[test]
fn a_bound_atom_may_lie_outside_univ() {
    let spec = load("", "all gone: univ | some n: N | gone in n.(N -> gone).*(N -> gone)");
    let (decls, body) = quantifier(&spec);
    let steps = embee_testkit::trace(&spec, &["N = a b", "N = a"], 0);
    let (planner, bindings) = (Planner::new(spec.clone()), [Answer::bind(decls[0].var, StateValue::atom(1))]);
    let holds = |state| planner.session(state, Deadline::NONE).holds(body, &bindings);
    assert_eq!(steps.states.iter().map(holds).collect::<Vec<_>>(), [Ok(true), Ok(false)]);
}

#[test]
fn a_search_stops_at_its_limit() {
    for fact in [
        "all a: N | some b: N | b in b.^succ and b.key >= a.key",
        "all a: N | some b: N | a in a.^(succ + b -> b)",
        "all a: univ | some b: N | a != b",
        "all a: Int | a > 3",
    ] {
        let spec = load("", fact);
        let state = state(&spec, "N = a b c; succ = a->b b->c c->a; key = a->1 b->5 c->9");
        let (decls, body) = quantifier(&spec);
        for options in [PlannerOptions::default(), PlannerOptions::default().forcing_bulk()] {
            let planner = Planner::with_options(spec.clone(), options);
            let rows = planner.session(&state, Deadline::NONE).find(decls, body, true, &[], 2);
            assert_eq!(rows.map(|rows| rows.len()), Ok(2), "{fact}");
        }
    }
}

#[test]
fn a_search_stops_at_its_limit_within_a_long_set() {
    let spec = load("", "all s: set N, a: s | a != key.1");
    let ((decls, body), state, planner) = (quantifier(&spec), chain(&spec, 2000), Planner::new(spec.clone()));
    let bound = [(decls[0].var, Answer::Relation(Relation::range(0..600)))];
    let rows = |limit| planner.session(&state, Deadline::NONE).find(&decls[1..], body, true, &bound, limit);
    assert_eq!([3, 1000].map(|limit| rows(limit).unwrap().len()), [3, 599]);
}

#[test]
fn a_search_that_may_miss_rows_is_undecided_unless_it_has_some() {
    for (fact, has_rows) in [("all i: Int | mul[i, i] >= 0", false), ("all i: Int | mul[i, i] != 25", true)] {
        let spec = load("", fact);
        let ((decls, body), state) = (quantifier(&spec), state(&spec, THREE));
        let rows =
            Planner::new(spec.clone()).session(&state, Deadline::NONE).find(decls, body, false, &[], 9);
        match rows {
            Ok(rows) => assert!(has_rows && rows.contains(&vec![StateValue::index(5)]), "{fact}"),
            Err(stop) => assert!(!has_rows && matches!(stop, Stop::Undecided(_)), "{fact}"),
        }
    }
}

#[test]
fn a_search_gives_the_rows_that_are_wanted() {
    let spec = load("", "all a, b: N | b in a.*succ");
    let ((decls, body), state, planner) = (quantifier(&spec), chain(&spec, 100), Planner::new(spec.clone()));
    let session = planner.session(&state, Deadline::NONE);
    for (wanted, limit, count) in [(true, 9000, 5050), (false, 9000, 4950), (true, 40, 40), (false, 0, 0)] {
        let rows = session.find(decls, body, wanted, &[], limit).unwrap();
        assert_eq!(rows.len(), count);
        assert!(rows.iter().all(|row| (row[0] <= row[1]) == wanted));
        let bound: Vec<_> = (decls.iter().zip(0..))
            .map(|(decl, atom)| Answer::bind(decl.var, StateValue::atom(atom)))
            .collect();
        assert_eq!(session.find(&[], body, wanted, &bound, limit).unwrap().len(), usize::from(wanted));
    }
}

#[test]
fn a_variable_may_be_bound_to_any_set() {
    let spec = load("", "all s: set N | #s.succ = 2 or no s");
    let ((decls, body), state, planner) = (quantifier(&spec), chain(&spec, 5), Planner::new(spec.clone()));
    let holds = |size| {
        let bound = [(decls[0].var, Answer::Relation(Relation::range(0..size)))];
        planner.session(&state, Deadline::NONE).holds(body, &bound).unwrap()
    };
    assert_eq!([0, 1, 2, 3].map(holds), [true, false, true, false]);
}

#[test]
fn a_verdict_that_took_long_is_remembered_for_its_formula_alone() {
    let spec = load("fact { some n: N | n.key < 0 }", "all n: N | n.key > 0");
    let (planner, state) = (Planner::new(spec.clone()), chain(&spec, 70_000));
    let session = planner.session(&state, Deadline::NONE);
    let facts = &spec.constraints[spec.constraints.len() - 2..];
    let verdicts: Vec<_> = facts.iter().chain(facts).map(|fact| session.check(fact.formula).holds).collect();
    assert_eq!(verdicts, [Ok(false), Ok(true), Ok(false), Ok(true)]);
}
