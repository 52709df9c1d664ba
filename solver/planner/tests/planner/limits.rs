//! Where evaluation stops or warns: infinite sets, recursion, time, and specifications that explode.

use std::sync::Arc;
use std::time::Duration;

use embee_planner::{Options, Planner};
use embee_spec::{ExprId, ExprKind, FieldId, SigId, Spec};
use embee_state::{
    Answer, Deadline, Evaluator, Integers, Layout, Part, Relation, State, Stop, Universe, Value,
};
use embee_testkit::{spec, state};

const NODES: &str = "sig N { succ: lone N, key: lone Int }\n";
const THREE: &str = "N = a b c; succ = a->b b->c; key = a->1 b->5 c->9";

fn last_fact(spec: &Spec) -> ExprId {
    spec.constraints.iter().rfind(|constraint| constraint.name == "F").expect("a fact named F").formula
}

fn load(helpers: &str, fact: &str) -> Arc<Spec> {
    Arc::new(spec(&format!("{NODES}{helpers}\nfact F {{ {fact} }}")))
}

fn verdict_with(helpers: &str, fact: &str, text: &str) -> Result<bool, Stop> {
    let spec = load(helpers, fact);
    let state = state(&spec, text);
    let [plain, forced] = [Options::default(), Options::default().forcing_bulk()].map(|options| {
        Planner::with_options(spec.clone(), options)
            .session(&state, Deadline::NONE)
            .holds(last_fact(&spec), &[])
    });
    assert_eq!(plain, forced, "{fact}");
    plain
}

fn verdict(fact: &str) -> Result<bool, Stop> {
    verdict_with("", fact, THREE)
}

/// One chain, whose keys count from 1.
fn chain(spec: &Spec, length: u32) -> State {
    let names = (0..length).map(|atom| format!("n{atom}")).collect();
    let mut state = State::empty(spec, Arc::new(Universe::named(names)), Integers::Exact);
    let column = |values: Vec<Value>| Relation::new(2, Layout::Column { first: 0, values });
    state.sigs[0] = Relation::range(0..length);
    state.fields[0] = column((1..length).map(Value::atom).collect());
    state.fields[1] = column((1..=length).map(Value::index).collect());
    state
}

#[test]
fn integers_are_decided_where_the_body_bounds_them() {
    for (fact, expected) in [
        ("all i: Int | 1 <= i and i <= 2 implies i in N.key", false),
        ("all i: Int | (i = 1 or (4 < i and i < 6)) implies i in N.key", true),
        ("all i: Int | lone key.i", true),
        ("all i: Int | i in N.key implies i > 0", true),
        ("all i: Int | i > 9 implies no key.i", true),
        ("all i: Int | i < 9", false),
        ("some i: Int | all n: N | i < n.key", true),
        ("all i: Int | some j: Int | j > i", true),
        ("some i: Int | plus[i, 3] = 1000", true),
        ("some i: Int | mul[i, 2] = 7", false),
        ("#{ i: Int | mul[2, i] > 3 and minus[20, i] > 12 } = 6", true),
        ("all i, j: Int | 0 <= i and i < j and j < 3 implies plus[i, j] < 4", true),
        ("*succ in N -> N", false),
        ("one i: Int | i > 3", false),
        ("mul[4611686018427387904, 4] > 18446744073709551615", true),
    ] {
        assert_eq!(verdict(fact), Ok(expected), "{fact}");
    }
}

#[test]
fn infinitely_many_integers_are_undecided_unless_they_do_not_matter() {
    for fact in
        ["#Int > 5 or #univ = #iden", "all i: Int | mul[i, i] >= 0", "(sum i: Int | i) = 0", "1 << -1 = 0"]
    {
        let doubt = format!("({fact}) and #Int = #N");
        assert!(matches!(verdict(&doubt), Err(Stop::Undecided(_))), "{doubt}");
        assert_eq!(verdict(&format!("({doubt}) and no N")), Ok(false));
        assert_eq!(verdict(&format!("({doubt}) or some N")), Ok(true));
        assert_eq!(verdict(&format!("all n: N | n.key < 9 and {doubt}")), Ok(false));
    }
}

#[test]
fn sets_of_sets_and_open_parts_need_the_solver() {
    for fact in ["some s: set N | s = N", "one n: N | some s: set N | s = n.^succ and no s"] {
        assert!(matches!(verdict(fact), Err(Stop::NeedsSolver(_))), "{fact}");
    }
    assert_eq!(verdict("some N or (some s: set N | no s)"), Ok(true));
    for (fact, open) in
        [("all n: N | no n.succ", Part::Field(FieldId(0))), ("some N <: succ", Part::Sig(SigId(0)))]
    {
        let spec = load("", fact);
        let state = State { open: vec![open], ..state(&spec, THREE) };
        let holds = Planner::new(spec.clone()).session(&state, Deadline::NONE).holds(last_fact(&spec), &[]);
        assert!(matches!(holds, Err(Stop::NeedsSolver(_))), "{fact}");
    }
}

#[test]
fn a_call_that_comes_back_shows_its_chain() {
    let end = "fun end[n: N]: N { no n.succ => n else end[n.succ] }";
    let Err(Stop::Error(error)) =
        verdict_with(end, "all n: N | one end[n]", "N = a b c; succ = a->b b->c c->b")
    else {
        panic!("the recursion does not end")
    };
    assert_eq!(error.help, ["the chain of calls: end[b] -> end[c] -> end[b]"]);
    let around = "fun around[n: N]: set N { n.^{ a, b: N | b in around[a] } }";
    assert!(matches!(verdict_with(around, "some around[key.1]", THREE), Err(Stop::Error(_))));
}

#[test]
fn recursion_stays_behind_its_guards() {
    let helpers =
        "pred even[i: Int] { i = 0 or (i > 1 and even[minus[i, 2]]) }\npred up[i: Int] { up[plus[i, 1]] }";
    assert_eq!(verdict_with(helpers, "all n: N | not even[n.key] and even[plus[n.key, 1]]", THREE), Ok(true));
    assert!(
        matches!(verdict_with(helpers, "up[0]", THREE), Err(Stop::Error(error)) if error.message.contains("deep"))
    );
}

#[test]
fn a_long_chain_needs_no_stack() {
    let length = "fun length[n: lone N]: Int { no n => 0 else plus[1, length[n.succ]] }";
    let spec = load(length, "length[key.1] = #N and no n: N | n in n.^succ");
    let state = chain(&spec, 50_000);
    let check = || Planner::new(spec.clone()).session(&state, Deadline::NONE).holds(last_fact(&spec), &[]);
    let holds = std::thread::scope(|scope| {
        std::thread::Builder::new().stack_size(512 << 10).spawn_scoped(scope, check).unwrap().join().unwrap()
    });
    assert_eq!(holds, Ok(true));
}

#[test]
fn doubling_definitions_do_not_explode() {
    let calls = (1..40)
        .map(|level| format!("fun f{level}[s: set N]: set N {{ f{0}[s] + f{0}[s.succ] }}\n", level - 1));
    let helpers = format!("fun f0[s: set N]: set N {{ s }}\n{}", calls.collect::<String>());
    assert_eq!(verdict_with(&helpers, "f39[key.1] = N", THREE), Ok(true));
    let lets: String =
        (1..30).map(|level| format!("let s{level} = s{0} + s{0}.succ | ", level - 1)).collect();
    assert_eq!(verdict(&format!("let s0 = key.5 | {lets} #s29 = 2")), Ok(true));
}

#[test]
fn a_slow_fact_is_announced_and_stops_at_the_deadline() {
    let spec = load("", "no a, b, c: N | rem[mul[a.key, b.key], plus[mul[a.key, c.key], b.key]] < 0");
    let (planner, state) = (Planner::new(spec.clone()), chain(&spec, 3000));
    let warning = planner.session(&state, Deadline::NONE).slow_warning(last_fact(&spec)).expect("a warning");
    insta::assert_snapshot!(warning.render(&spec.sources, false));
    let hurried = planner.session(&state, Deadline::after(Some(Duration::from_millis(20))));
    assert_eq!(hurried.check(last_fact(&spec)).holds, Err(Stop::Timeout));
}

#[test]
fn a_fast_fact_is_not_announced_and_shows_its_plan() {
    let spec = load("", "all a: N, b: a.^succ | a.key < b.key");
    let (planner, state) = (Planner::new(spec.clone()), chain(&spec, 40_000));
    let session = planner.session(&state, Deadline::NONE);
    assert_eq!(session.slow_warning(last_fact(&spec)), None);
    let fresh = planner.session(&state, Deadline::NONE);
    insta::assert_snapshot!(fresh.check_with_plan(last_fact(&spec)).plan.unwrap());
}

#[test]
fn declarations_cost_no_steps() {
    let spec = load("", "some N");
    let (planner, state) = (Planner::new(spec.clone()), chain(&spec, 1000));
    for constraint in spec.constraints.iter().filter(|constraint| constraint.name != "F") {
        let outcome = planner.session(&state, Deadline::NONE).check(constraint.formula);
        assert_eq!((outcome.holds, outcome.steps), (Ok(true), 0), "{}", constraint.name);
    }
}

#[test]
fn a_search_gives_the_same_rows_whatever_ran_before() {
    let spec = load("", "all a: N, b: a.^succ | rem[a.key, 100] <= rem[b.key, 100]");
    let (planner, state) = (Planner::new(spec.clone()), chain(&spec, 500));
    let ExprKind::Quantified { decls, body, .. } = &spec[last_fact(&spec)].kind else { panic!() };
    let (cold, warm) = (planner.session(&state, Deadline::NONE), planner.session(&state, Deadline::NONE));
    assert_eq!(warm.holds(last_fact(&spec), &[]), Ok(false));
    let rows = cold.find(decls, *body, false, &[], 7).unwrap();
    assert_eq!(rows.len(), 7);
    assert_eq!(warm.find(decls, *body, false, &[], 7).unwrap(), rows);
}

#[test]
fn a_bound_atom_may_lie_outside_univ() {
    let spec = load("", "all gone: univ | some n: N | gone in n.(N -> gone).*(N -> gone)");
    let ExprKind::Quantified { decls, body, .. } = &spec[last_fact(&spec)].kind else { panic!() };
    let steps = embee_testkit::trace(&spec, &["N = a b", "N = a"], 0);
    let (planner, bindings) = (Planner::new(spec.clone()), [Answer::bind(decls[0].var, Value::atom(1))]);
    let holds = |state| planner.session(state, Deadline::NONE).holds(*body, &bindings);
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
        let ExprKind::Quantified { decls, body, .. } = &spec[last_fact(&spec)].kind else { panic!() };
        for options in [Options::default(), Options::default().forcing_bulk()] {
            let planner = Planner::with_options(spec.clone(), options);
            let rows = planner.session(&state, Deadline::NONE).find(decls, *body, true, &[], 2);
            assert_eq!(rows.map(|rows| rows.len()), Ok(2), "{fact}");
        }
    }
}
