//! Properties of events that carry numbers and strings.

use embee_engine::{CheckOptions, show};
use embee_spec::TypedSpec;
use embee_state::{Relation, State};
use embee_testkit::{seeds, spec, trace};
use fastrand::Rng;

use super::agreement::{Trial, check_all};
use super::{feed, monitored};
use crate::run::MonitorRun;
use crate::{Ending, PropertyStatus};

pub const EVENTS: &str = "one sig Root { var op: String, var a, b: lone Int }
    pred on[name: String, x: Int] { Root.op = name and Root.a = x }
    pred both[name: String, x, y: Int] { on[name, x] and Root.b = y }\n";

/// An event is its name, and then up to two numbers.
fn steps(events: &[String]) -> Vec<String> {
    let step = |event: &String| {
        let mut words = event.split(' ');
        let [op, a, b] = [(); 3].map(|()| words.next());
        let [a, b] = [a, b].map(|number| number.map(|it| format!("r->{it}")).unwrap_or_default());
        format!("Root = r; op = r->\"{}\"; a = {a}; b = {b}", op.unwrap())
    };
    events.iter().map(step).collect()
}

pub fn states(spec: &TypedSpec, events: &[String]) -> Vec<State> {
    trace(spec, &steps(events).iter().map(String::as_str).collect::<Vec<_>>(), 0).states
}

fn pick<'a>(rng: &mut Rng, choices: &[&'a str]) -> &'a str {
    choices[rng.usize(..choices.len())]
}

/// `INTS` stands for the range of a variable that only the past can bound.
fn formula(rng: &mut Rng, variables: usize, depth: usize, may_look_ahead: bool) -> String {
    let Some(depth) = depth.checked_sub(1) else {
        let [x, y] = [(); 2].map(|()| format!("v{}", rng.usize(..variables)));
        let (name, field) = (pick(rng, &["\"p\"", "\"q\""]), pick(rng, &["Root.a", "Root.b"]));
        return match rng.u8(..17) {
            0..=4 => format!("on[{name}, {x}]"),
            5..=8 => format!("both[{name}, {x}, {y}]"),
            9 => format!("({x} !in {field})"),
            10 => format!("(Root->{x} in a + b)"),
            11 => format!("(Root.op = {name})"),
            12 => format!("({field} = {x} and {x} > 1)"),
            13 => format!("(some s: String | Root.op != s and once (Root.op = s and {field} = {x}))"),
            14 | 15 if may_look_ahead => {
                let (order, op) =
                    (pick(rng, &["<", ">=", "!="]), pick(rng, &["once", "(Root.op != \"r\") since"]));
                match rng.bool() {
                    true => format!("({op} (on[{name}, {y}] and Root.b {order} minus[{x}, 1]))"),
                    false => format!(
                        "(before historically (Root.op = {name} implies {field} {order} plus[{x}, 1]))"
                    ),
                }
            }
            _ if may_look_ahead => format!("({field} {} plus[{x}, 1])", pick(rng, &["<", ">="])),
            _ => format!("({field}' = {x})"),
        };
    };
    let operand =
        |rng: &mut Rng, variables, is_past: bool| formula(rng, variables, depth, may_look_ahead && !is_past);
    match rng.u8(..if may_look_ahead { 14 } else { 10 }) {
        0..=2 => format!(
            "({} {})",
            pick(rng, &["once", "once", "historically", "before", "not"]),
            operand(rng, variables, true)
        ),
        3 | 4 => {
            let op = pick(rng, &["since", "since", "triggered"]);
            format!("((not {}) {op} {})", operand(rng, variables, true), operand(rng, variables, true))
        }
        5..=7 => {
            let op = pick(rng, &["and", "or", "implies", "iff"]);
            format!("({} {op} {})", operand(rng, variables, false), operand(rng, variables, false))
        }
        8 | 9 => {
            let (quantifier, range) =
                (pick(rng, &["all", "some", "no"]), pick(rng, &["INTS", "INTS", "Root.b"]));
            format!("({quantifier} v{variables}: {range} | {})", operand(rng, variables + 1, range == "INTS"))
        }
        10 | 11 => format!(
            "({} {})",
            pick(rng, &["always", "eventually", "after always"]),
            operand(rng, variables, false)
        ),
        _ => {
            let op = pick(rng, &["until", "releases"]);
            format!("((not {}) {op} {})", operand(rng, variables, false), operand(rng, variables, false))
        }
    }
}

/// The reference evaluator cannot go through `Int`. It gets the numbers of the log and enough others instead,
/// which is the same where the events bound each variable.
fn on_a_random_log(blank: &TypedSpec, text: String, seed: u64, rng: &mut Rng) -> Trial {
    let event = |_| match rng.u8(..8) {
        0 => pick(rng, &["p", "r"]).to_owned(),
        _ => format!("{} {} {}", pick(rng, &["p", "p", "q"]), rng.u8(..4), rng.u8(..3)),
    };
    let steps = steps(&(0..5 + seed % 8).map(event).collect::<Vec<_>>());
    let steps: Vec<_> = steps.iter().map(String::as_str).collect();
    let mut spec = blank.clone();
    let [formula, finite] = ["Int", "((Int & 0) + (Int & 1) + (Int & 2) + (Int & 3) + (Int & 9))"]
        .map(|range| spec.parse_expr("fact", &text.replace("INTS", range), &[]).unwrap());
    let mut trace = trace(&spec, &steps, steps.len() - rng.usize(1..=4));
    // To the reference evaluator, `String` is what each state says it is.
    let strings = Relation::from_cells(1, trace.states.iter().flat_map(|it| it.strings.cells()).collect());
    trace.states.iter_mut().for_each(|state| state.strings = strings.clone());
    let mut trial = Trial::new(spec, vec![(text, formula)], trace, format!("EMBEE_TEST_SEED={seed}"));
    trial.stand_in = Some(finite);
    trial
}

#[test]
fn random_properties_of_random_logs() {
    let blank = spec(EVENTS);
    let (mut facts, mut forgetful) = (0, 0);
    check_all(seeds(300).map(|seed| {
        let mut rng = Rng::with_seed(seed);
        let depth = rng.usize(1..=3);
        let text = match rng.u8(..4) {
            0 => format!("always all v0: Root.a, v1: Root.b | {}", formula(&mut rng, 2, depth, true)),
            1 => {
                format!("all v0: INTS | always (on[\"p\", v0] implies {})", formula(&mut rng, 1, depth, true))
            }
            2 => format!("eventually some v0: Root.a | {}", formula(&mut rng, 1, depth, true)),
            _ => {
                format!("always all v0: Root.a | on[\"q\", v0] implies {}", formula(&mut rng, 1, depth, true))
            }
        };
        let trial = on_a_random_log(&blank, text, seed, &mut rng);
        (facts, forgetful) = (facts + 1, forgetful + trial.forgetful_facts());
        (seed, trial)
    }));
    assert!(forgetful * 100 >= facts * 95, "only {forgetful} of {facts} forget their states");
}

/// Each capital word stands for a random choice.
fn filled(shape: &str, rng: &mut Rng) -> String {
    let choices: [(&str, &[&str]); 8] = [
        ("SET", &["{ z: INTS | PAST_Z }"]),
        (
            "PAST_Z",
            &[
                "(once on[EVENT, z])",
                "(before once both[EVENT, z, v1])",
                "(historically Root.op != \"r\") and (once on[EVENT, z])",
                "((not on[EVENT, z]) since both[EVENT, z, v1])",
                "((Root.b != v1) since on[EVENT, z])",
                "(not historically not on[EVENT, z])",
                "(once (Root.b = v1 and before once on[EVENT, z]))",
            ],
        ),
        ("EVER", &["once", "before once", "(Root.op != \"r\") since", "(not on[EVENT, v0]) since"]),
        ("EVENT", &["\"p\"", "\"p\"", "\"q\""]),
        ("ORDER", &["<", "<=", ">", ">="]),
        ("BOUND", &["v0", "v1", "plus[v1, 1]", "minus[3, v0]"]),
        ("SOME", &["some", "no"]),
        ("NOT", &["", "not"]),
    ];
    let mut text = shape.to_owned();
    for (word, among) in choices {
        while text.contains(word) {
            text = text.replacen(word, pick(rng, among), 1);
        }
    }
    text
}

/// One shape for each rewrite, index and shortcut that only a particular phrasing reaches.
#[test]
fn comparisons_counts_and_lookups_by_any_variable() {
    let shapes = [
        "all z: INTS | PAST_Z implies z ORDER BOUND",
        "SOME z: INTS | PAST_Z and NOT minus[2, z] ORDER BOUND",
        "SOME z: INTS | PAST_Z and PAST_Z and z ORDER BOUND",
        "SOME z: INTS | PAST_Z and z ORDER BOUND and z ORDER BOUND",
        "all z: INTS | PAST_Z and z ORDER BOUND implies eventually on[EVENT, v1]",
        "all y: SET | y ORDER BOUND",
        "NOT lone y: SET | y != v0",
        "NOT v0 in SET",
        "#SET ORDER BOUND",
        "NOT lone SET",
        "NOT (EVER (on[EVENT, v0] and (EVER (Root.op = EVENT and Root.b ORDER BOUND))))",
        "NOT (EVER (on[EVENT, v0] and Root.b ORDER BOUND and Root.a ORDER BOUND))",
        "NOT (EVER (on[EVENT, v0] and before (Root.b ORDER BOUND)))",
        "NOT (EVER (on[EVENT, v0] and Root.b ORDER BOUND or Root.op = EVENT and Root.a ORDER BOUND))",
        "historically (on[EVENT, v0] implies historically Root.b ORDER BOUND)",
        "SOME z: INTS | before ((not on[EVENT, z] and not on[EVENT, v1]) since both[EVENT, z, v1])",
        "SOME z: INTS | once (both[EVENT, v0, z] or both[EVENT, z, v1])",
        "after ((not on[EVENT, v0]) until (on[EVENT, v1] or Root.op = \"r\"))",
        "after ((not both[EVENT, v0, v0]) until Root.a ORDER v1)",
    ];
    let blank = spec(EVENTS);
    check_all(seeds(190).map(|seed| {
        let mut rng = Rng::with_seed(seed);
        let shape = shapes[seed as usize % shapes.len()];
        // `always` is seldom true of a random log, so some claims are about one step alone.
        let start =
            pick(&mut rng, &["always all", "always all", "eventually some", "after after after after all"]);
        let text = filled(&format!("{start} v0: Root.a, v1: Root.b | {shape}"), &mut rng);
        let trial = on_a_random_log(&blank, text.clone(), seed, &mut rng);
        assert_eq!(trial.forgetful_facts(), 1, "{text}");
        (seed, trial)
    }));
}

fn first_violation(fact: &str, events: &str, ending: Ending) -> Option<String> {
    let spec = spec(&format!("{EVENTS} fact F {{ {fact} }}"));
    let events: Vec<_> = events.split(", ").map(str::to_owned).collect();
    let outcome = monitored(&spec, &states(&spec, &events), CheckOptions::default(), ending);
    assert_ne!(outcome.status("F"), Some(PropertyStatus::Undecided), "{:?}", outcome.conclusion.findings);
    let found = outcome.violations();
    found.first().map(|(step, it)| format!("{step}: {}: {}", show::witness(&it.witness), it.message))
}

#[test]
fn a_table_names_the_integer_at_fault() {
    let fact = r#"always all y: Root.a | on["out", y] implies
        all x: Int | once (on["in", y] and before once on["in", x]) implies once on["out", x]"#;
    assert_eq!(first_violation(fact, "in 5, in 70, in 9, out 5, out 70, out 9", Ending::Open), None);
    let found = first_violation(fact, "in 5, in 70, in 9, out 5, out 9", Ending::Open);
    assert_eq!(found.unwrap(), "4: y = 9, x = 70: `once on[\"out\", x]` is false");
}

#[test]
fn a_table_guards_a_comparison() {
    let fact = r#"always all y: Root.a, x: Int | before once on["id", x] implies x < y"#;
    assert_eq!(first_violation(fact, "id 1, id 5, id 8", Ending::Open), None);
    assert!(first_violation(fact, "id 1, id 5, id 4", Ending::Open).unwrap().starts_with("2: y = 4, x = 5"));
}

#[test]
fn strings_count_from_the_step_that_first_has_them() {
    let fact = r#"always some s: String | historically not on[s, 1]"#;
    assert_eq!(first_violation(fact, "p 0, q 1, r 1", Ending::Open), None);
    assert!(first_violation(fact, "p 0, q 1, p 1, r 0", Ending::Open).unwrap().starts_with("2:"));
}

#[test]
fn a_cut_run_does_not_repeat_its_last_event() {
    let once = r#"always all x: Root.a | on["pay", x] implies after always not on["pay", x]"#;
    assert!(first_violation(once, "order 1, pay 1", Ending::Complete).is_some());
    assert_eq!(first_violation(once, "order 1, pay 1", Ending::Cut), None);
    let again = r#"always all x: Root.a | on["ping", x] implies after eventually on["ping", x]"#;
    assert_eq!(first_violation(again, "ping 1", Ending::Complete), None);
    assert!(first_violation(again, "ping 1", Ending::Cut).unwrap().starts_with("1: x = 1"));
}

/// Four hundred requests are open at a time.
#[test]
fn work_and_memory_follow_the_open_requests() {
    let spec = spec(&format!(
        r#"{EVENTS}
        fact Answered {{ always all x: Root.a | on["ask", x] implies eventually on["reply", x] }}
        fact Asked {{ always all x: Root.a | on["reply", x] implies before (not on["reply", x] since on["ask", x]) }}
        fact Rising {{ always all x: Root.a | on["ask", x] implies not before once Root.a >= x }}
        fact Later {{ always all t: Root.b | always Root.b >= t }}"#
    ));
    let pair = |n: usize| {
        [format!("ask {n} {n}")].into_iter().chain(n.checked_sub(400).map(|old| format!("reply {old} {n}")))
    };
    let mut events: Vec<_> = (0..4000).flat_map(pair).collect();
    events.push("reply 7 4000".to_owned());
    let mut run = MonitorRun::new(&spec, CheckOptions::default(), Ending::Open);
    (run.slack.nodes, run.slack.ids) = (100, 100);
    for (step, state) in states(&spec, &events).iter().enumerate() {
        let found = feed(&mut run, step, state).findings.violations;
        assert_eq!(found.len(), usize::from(step + 1 == events.len()));
        assert!(run.terms.iter().all(|term| term.conjuncts().len() <= 4));
    }
    assert!(run.frames.kept() <= 3 && run.sleepers.count() < 410, "{} sleepers", run.sleepers.count());
    assert!(run.store.ids.end() < 1500 && run.store.diagrams.node_count() < 1500);
    assert_eq!(run.finish().unwrap().properties[0].owed_count, 400);
}
