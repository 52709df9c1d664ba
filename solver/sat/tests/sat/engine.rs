//! The formula that knows no state: its reuse, its limit, and what it hands back to the state.

use std::sync::Arc;

use embee_sat::{SatEngine, SatOptions, SatVerdicts};
use embee_spec::TypedSpec;
use embee_state::{Deadline, Stop};
use embee_testkit::{spec, state};

const LIST: &str = "sig Node { next: lone Node } fact NoCycle { all n: Node | n !in n.^next }";

fn check(spec: &TypedSpec, engine: &SatEngine, text: &str) -> SatVerdicts {
    engine.check(&state(spec, text).into(), Deadline::NONE)
}

fn broken(source: &str, text: &str) -> Result<Vec<String>, Stop> {
    let spec = Arc::new(spec(source));
    let checked = check(&spec, &SatEngine::new(Arc::clone(&spec), SatOptions::DEFAULT_MAX_CIRCUIT), text);
    let verdicts = checked.verdicts.into_iter().collect::<Result<Vec<_>, _>>()?;
    Ok(spec
        .constraints
        .iter()
        .zip(verdicts)
        .filter(|(_, holds)| !holds)
        .map(|(constraint, _)| constraint.name.clone())
        .collect())
}

#[test]
fn without_integers_a_number_is_the_empty_set() {
    let source =
        "sig Node { key: lone Int } fact Empty { Node.key = 0 } fact Inhabited { some Node.key + 1 }";
    assert_eq!(broken(source, "Int = 0 0; Node = a").unwrap(), ["Inhabited"]);
}

#[test]
fn names_every_broken_constraint() {
    assert_eq!(broken(LIST, "Node = a b c; next = a->b b->c").unwrap(), [""; 0]);
    assert_eq!(broken(LIST, "Node = a b c; next = a->b a->c c->a").unwrap(), ["Node.next", "NoCycle"]);
    assert_eq!(broken(LIST, "Node = a; next = a->7").unwrap(), ["Node.next"]);
}

#[test]
fn states_of_similar_size_share_a_formula() {
    let spec = Arc::new(spec(LIST));
    let engine = SatEngine::new(Arc::clone(&spec), SatOptions::DEFAULT_MAX_CIRCUIT);
    let states = ["Node = a b c", "Node = a b c d; next = a->a", "Node = a b c d e", "Node = x y z"];
    let statistics = states.map(|text| check(&spec, &engine, text).statistics);
    assert_eq!(statistics.map(|statistics| statistics.reused), [false, true, false, true]);
    assert_eq!(statistics[0].variables, 4 + 4 * 4);
}

#[test]
fn the_formula_does_not_know_the_integers() {
    let spec = Arc::new(spec("sig M { a, b, c: Int } fact Adds { all m: M | plus[m.a, m.b] = m.c }"));
    let engine = SatEngine::new(Arc::clone(&spec), SatOptions::DEFAULT_MAX_CIRCUIT);
    check(&spec, &engine, "M = m; a = m->1; b = m->2; c = m->3");
    let checked = check(&spec, &engine, "M = m; a = m->100; b = m->100; c = m->-56; ");
    assert_eq!(checked.verdicts.last(), Some(&Ok(false)));
    assert!(check(&spec, &engine, "M = m; a = m->-90; b = m->50; c = m->-40").statistics.reused);
}

#[test]
fn a_formula_past_the_budget_is_undecided() {
    let spec = Arc::new(spec(LIST));
    let nodes: Vec<String> = (0..100).map(|number| format!("n{number}")).collect();
    let checked =
        check(&spec, &SatEngine::new(Arc::clone(&spec), 100_000), &format!("Node = {}", nodes.join(" ")));
    assert!(
        checked
            .verdicts
            .iter()
            .all(|verdict| matches!(verdict, Err(Stop::Undecided(why)) if why.message.contains("too large")))
    );
}

#[test]
fn a_bounded_quantifier_over_all_the_integers_is_decided() {
    let source =
        "one sig B { pages: set Int } fact Full { all i: Int | i >= 3 and i < 6 implies i in B.pages }";
    assert_eq!(broken(source, "B = b; pages = b->3 b->4 b->5").unwrap(), [""; 0]);
    assert_eq!(broken(source, "B = b; pages = b->3 b->5").unwrap(), ["Full"]);
    assert!(matches!(
        broken("sig B {} fact { all i: Int | mul[i, i] != 2 }", "B = b"),
        Err(Stop::Undecided(_))
    ));
}

#[test]
fn recursion_follows_the_state() {
    let source =
        "sig N { up: lone N } pred rooted[n: N] { no n.up or rooted[n.up] } fact { all n: N | rooted[n] }";
    assert_eq!(broken(source, "N = a b c; up = a->b b->c").unwrap(), [""; 0]);
    let Err(Stop::Error(error)) = broken(source, "N = a b; up = a->b b->a") else { panic!("no error") };
    assert_eq!(error.help, ["the calls are rooted[a] -> rooted[b] -> rooted[a]"]);
}
