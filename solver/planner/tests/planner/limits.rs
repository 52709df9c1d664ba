//! Where evaluation stops or warns: infinite sets, recursion, time, and specifications that explode.

use std::time::Duration;

use embee_planner::{Planner, PlannerOptions};
use embee_spec::{ExprKind, FieldId, SigId};
use embee_state::{Deadline, Evaluator, Part, State, Stop};
use embee_testkit::state;

use crate::chains::{THREE, chain, last_fact, load};

fn verdict_with(helpers: &str, fact: &str, text: &str) -> Result<bool, Stop> {
    let spec = load(helpers, fact);
    let state = state(&spec, text);
    let [plain, forced] =
        [PlannerOptions::default(), PlannerOptions::default().forcing_bulk()].map(|options| {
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
        ("all n: N | 100 in n.key.(integer/next).*(integer/next) and n in n.iden.*iden", true),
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
fn arithmetic_without_a_value_is_undecided() {
    let squares =
        "let a = 1 << 65536 | let b = mul[mul[a, a], mul[a, a]] | let c = mul[mul[b, b], mul[b, b]] |";
    for fact in [
        "1 << -1 = 0",
        "8 >> -1 = 0",
        "-8 >>> 1 = 4",
        "1 << 70000 > 0",
        &format!("{squares} mul[mul[c, c], mul[c, c]] > 0"),
    ] {
        assert!(matches!(verdict(fact), Err(Stop::Undecided(_))), "{fact}");
    }
}

#[test]
fn the_graver_doubt_is_reported() {
    let (infinite, higher_order) = ("#Int = #N", "(some s: set N | s = N)");
    for fact in [format!("{infinite} or {higher_order}"), format!("{higher_order} or {infinite}")] {
        assert!(matches!(verdict(&fact), Err(Stop::NeedsSolver(_))), "{fact}");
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
        let planner = Planner::new(spec.clone());
        let session = planner.session(&state, Deadline::NONE);
        assert!(matches!(session.holds(last_fact(&spec), &[]), Err(Stop::NeedsSolver(_))), "{fact}");
        let name = spec.expr_ids().find(|&expr| spec[expr].kind == ExprKind::Sig(SigId(0))).unwrap();
        assert_eq!(session.evaluate(name, &[]).is_ok(), open != Part::Sig(SigId(0)));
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
fn a_long_chain_of_calls_is_cut_short() {
    let turn = "fun turn[n: N, s: set N]: N { turn[n.succ + key.1 - (some n.succ => key.1 else none), s] }";
    let spec = load(turn, "some turn[key.1, N]");
    let holds =
        Planner::new(spec.clone()).session(&chain(&spec, 12), Deadline::NONE).holds(last_fact(&spec), &[]);
    let Err(Stop::Error(error)) = holds else { panic!("the recursion does not end") };
    assert!(error.help[0].ends_with("-> (4 more) -> turn[n0, n0 + n1 + n2 + n3 + ...]"), "{:?}", error.help);
}

#[test]
fn recursion_stays_behind_its_guards() {
    let helpers =
        "pred even[i: Int] { i = 0 or (i > 1 and even[minus[i, 2]]) }\npred up[i: Int] { up[plus[i, 1]] }";
    assert_eq!(verdict_with(helpers, "all n: N | not even[n.key] and even[plus[n.key, 1]]", THREE), Ok(true));
    assert_eq!(verdict_with(helpers, "up[0] or even[4]", THREE), Ok(true));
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
fn a_fact_that_the_estimate_misses_is_announced_once_while_it_runs() {
    let spec = load("", "no a, b: N | rem[mul[a.key, a.key], plus[mul[b.key, b.key], 1]] < 0");
    let planner = Planner::new(spec.clone());
    for (length, expected) in [(100, 0), (2300, 1)] {
        let (state, warnings) = (chain(&spec, length), std::sync::Mutex::new(Vec::new()));
        let session = planner.session(&state, Deadline::NONE);
        assert_eq!(session.slow_warning(last_fact(&spec)), None);
        let warn = |warning| warnings.lock().unwrap().push(warning);
        assert_eq!(session.check_and_warn(last_fact(&spec), false, &warn).holds, Ok(true));
        assert_eq!(warnings.lock().unwrap().len(), expected);
    }
}

#[test]
fn a_trial_that_builds_a_graph_for_each_object_is_cut_short() {
    let spec = load("", "all a, b: N | rem[a.key, b.key] >= 0 and key.1 !in b.^(succ :> (N - a - b))");
    let (planner, state) = (Planner::new(spec.clone()), chain(&spec, 3000));
    assert!(planner.session(&state, Deadline::NONE).slow_warning(last_fact(&spec)).is_some());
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
