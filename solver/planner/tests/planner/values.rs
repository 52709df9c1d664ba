//! Decimals, instants and strings: the reference evaluator's answers, in near-linear steps.

use std::sync::Arc;

use embee_planner::Planner;
use embee_reference::Reference;
use embee_spec::{Instant, TypedSpec};
use embee_state::{Deadline, Evaluator, Integers, Relation, State, StateValue, Stop, Trace, Universe};
use embee_testkit::{AgreementTally, Case, CaseOptions, Probe, random_trace, seeds};
use fastrand::Rng;

use crate::planners;

const MODEL: &str = "open embee/time open embee/string
sig Order {
  total, running: Decimal, tip: lone Decimal, count: Int, rates: set Decimal, log: seq Decimal,
  created, closed: Instant, shipped: lone Instant, email: String, group: one Group, parent: lone Order
}
sig Group { spent, top: Decimal, latest: Instant }
";

/// Each is true of the states that `orders` makes.
const LINEAR: &[&str] = &[
    "all g: Group | g.spent = (sum o: group.g | o.total)",
    "all g: Group | near[g.spent, (sum o: Order | o.group = g => round[o.total, 2] else 0), 0.005]",
    "all a: Order | a.running = (sum b: { b: Order | b.created <= a.created } | b.total)",
    "all a: Order | (sum b: { b: Order | b.total < a.total and b != a } | b.total) < a.running",
    "all a: Order | (sum b: Order - a | b.total) >= 0",
    "all a, b: Order | a.created < b.created implies a.total < b.total",
    "all a, b: Order | a.email < b.email implies a.created < b.created",
    "all disj a, b: Order | a.closed <= b.created or b.closed <= a.created",
    "all disj a, b: Order | a.group = b.group implies (a.closed < b.created or b.closed < a.created)",
    "all a: Order | #{ b: Order | b.created < a.created } = a.count",
    "all a, b: Order | shift[a.created, minutes[1]] <= b.created implies a.running < b.running",
    "all disj a, b: Order | lower[a.email] != lower[b.email]",
    "all disj a, b: Order | a.total != b.total and a.created != b.created",
    "all disj a, b: Order | round[a.total, 2] != round[b.total, 2]",
    "all a: Order | lone b: Order | b.created = shift[a.created, 60]",
    "all g: Group | g.top = max[group.g.total] and g.latest = max[group.g.created]",
    "all a: Order | a.total <= max[Order.total] and min[Order.email] <= a.email",
    "all a: Order | a.total = max[a.*parent.total] and a.created = max[a.*parent.created]",
    "all a: Order | a.running = (sum b: a.*parent | b.total)",
    "all a: Order, b: a.^parent | b.created < a.created",
    "all a: Order | elapsed[a.created, a.closed] <= hours[0.5] and matches[a.email, \"U[0-9]+\"]",
];

/// These stand where `univ`, `Decimal` or an integer variable meets the new values.
const CORNERS: &[&str] = &[
    "Order.log.inds",
    "Order.log.elems & Decimal",
    "Order.(log.Decimal)",
    "(Order.total + Order.created + Order.email) - Decimal",
    "Instant <: ~created",
    "total in Order -> Int",
    "all a: Order | plus[a.total, 0.125] in Decimal & univ and shift[a.created, 7] in Instant",
    "{ a: Order | some (a -> concat[a.email, \"!\"]).univ }",
    "{ a: Order | some plus[a.total, 0.0625].*(~total.running) }",
    "sum a: Order | sum a.rates",
    "sum disj a, b: Order | mul[a.total, b.count]",
    "max[Order.rates] + min[Order.shipped] + max[Order.email] + min[Order.tip + Order.count]",
    "all a: Order | some a.shipped implies elapsed[a.created, a.shipped] >= 0",
    "all a: Order | a.total = 0 or quot[a.running, a.total, 1] != 0.5",
    "{ a: Order | (some a.tip => #a.rates else a.total) > 0.2 }",
];

fn pick(rng: &mut Rng, depth: u32, sort: &str) -> String {
    let (leaves, nodes): (&[&str], &[&str]) = match sort {
        "N" => (
            &["X.total", "X.total", "X.tip", "X.count", "X.running", "X.rates", "0.5", "0", "X.parent.total"],
            &[
                "plus[N, N]",
                "minus[N, N]",
                "mul[N, N]",
                "abs[N]",
                "round[N, 1]",
                "quot[N, 3, 2]",
                "larger[N, N]",
                "(F => N else N)",
                "max[X.*parent.total]",
                "min[X.rates]",
                "elapsed[X.created, X.closed]",
                "length[X.email]",
                "(sum c: Order | c.total)",
                "(sum c: { c: Order | c.created < T } | c.total)",
                "(sum c: { c: Order - X | c.total >= N } | c.tip)",
                "#{ c: Order | c.shipped <= T }",
            ],
        ),
        "T" => (
            &["X.created", "X.closed", "X.shipped", "instant[\"2026-03-01T09:00:00Z\"]"],
            &["shift[T, 0.5]", "max[X.^parent.created]", "min[group.(X.group).shipped]"],
        ),
        "S" => {
            (&["X.email", "X.parent.email", "\"b\""], &["lower[S]", "concat[S, S]", "max[X.*parent.email]"])
        }
        "F" => (
            &["N ? N", "N ? N", "T ? T", "T ? T", "S ? S", "contains[S, S]", "a != b", "a.group = b.group"],
            &["(F and F)", "(F or F)", "(F implies F)", "(not F)", "(N ? N)", "(T ? T)", "(S ? S)"],
        ),
        "?" => (&["<", "<=", ">", ">=", "=", "!="], &[]),
        _ => (&["a", "b"], &[]),
    };
    let from = if depth > 0 && !nodes.is_empty() && rng.u8(..3) > 0 { nodes } else { leaves };
    let mut text = String::new();
    let mut letters = from[rng.usize(..from.len())].chars().peekable();
    while let Some(letter) = letters.next() {
        let is_hole = "NTSFX?".contains(letter) && !letters.peek().is_some_and(char::is_ascii_digit);
        text += &if is_hole {
            pick(rng, depth.saturating_sub(1), &letter.to_string())
        } else {
            letter.to_string()
        };
    }
    text
}

#[test]
fn the_planner_agrees_with_the_reference() {
    let mut tally = AgreementTally::default();
    for seed in seeds(12) {
        let mut rng = Rng::with_seed(seed);
        let mut texts: Vec<String> = LINEAR.iter().chain(CORNERS).map(|&text| text.to_owned()).collect();
        texts.retain(|_| rng.u8(..3) == 0);
        for _ in 0..12 {
            let frame =
                ["all a, b: Order | F", "{ a: Order | some b: Order | F }", "{ a: Order | no b: Order | F }"];
            texts.push(frame[rng.usize(..3)].replace('F', &pick(&mut rng, 3, "F")));
        }
        let mut spec = embee_testkit::spec(MODEL);
        let probe = |text: String| {
            let expr = spec.parse_expr("probe", &text, &[]).unwrap_or_else(|errors| panic!("{errors}"));
            Probe { text, expr, bounded: true }
        };
        let probes = texts.into_iter().map(probe).collect();
        let trace = random_trace(&spec, &mut rng, &CaseOptions::default());
        let case = Case { seed, text: MODEL.into(), spec, trace, probes };
        let oracle = Reference::new(&case.spec, &case.trace, 0, Deadline::NONE);
        for planner in planners(&case.spec, seed) {
            tally += case.compare(&oracle, &planner.session(case.state(), Deadline::NONE));
        }
    }
    // A state that breaks its declarations can leave a function without a value.
    assert!((tally.undecided + tally.skipped) * 4 < tally.agreed, "{tally:#?}");
    assert!(tally.undecided * 50 < tally.agreed, "{tally:#?}");
}

/// A chain of orders a minute apart, whose totals rise by 1.25, in groups of five.
fn orders(spec: &TypedSpec, count: u32, has_zone: impl Fn(u32) -> bool) -> State {
    let names = (0..count + count / 5).map(|atom| format!("Atom${atom}")).collect();
    let universe = Arc::new(Universe::named(names));
    let mut state = State::empty(spec, universe.clone(), Integers::Exact);
    state.sigs = vec![Relation::range(0..count), Relation::range(count..count + count / 5)];
    let total =
        |orders: std::ops::Range<u32>| universe.scaled(orders.map(|at| 125 * i64::from(at + 1)).sum(), 2);
    let time = |at: u32, seconds: u32| {
        universe
            .instant(Instant { has_zone: has_zone(at), nanos: i128::from(at * 60 + seconds) * 1_000_000_000 })
    };
    for (field, relation) in spec.fields.iter().zip(&mut state.fields) {
        let value = |atom: u32| {
            let first = atom.saturating_sub(count) * 5;
            Some(match &*field.name {
                "total" => total(atom..atom + 1),
                "running" => total(0..atom + 1),
                "count" => StateValue::index(atom),
                "created" => time(atom, 0),
                "closed" => time(atom, 30),
                "email" => universe.string(&format!("U{atom:06}")),
                "group" => StateValue::atom(count + atom / 5),
                "parent" => StateValue::atom(atom.checked_sub(1)?),
                "spent" => total(first..first + 5),
                "top" => total(first + 4..first + 5),
                "latest" => time(first + 4, 0),
                _ => return None,
            })
        };
        let owners = state.sigs[field.owner.index()].cells();
        let pairs = owners.into_iter().filter_map(|owner| Some([owner, value(owner.as_atom()?)?]));
        *relation = Relation::from_tuples(relation.arity(), pairs);
    }
    state.strings = Relation::from_cells(
        1,
        state.fields.iter().flat_map(Relation::cells).filter(|it| it.is_string()).collect(),
    );
    state
}

#[test]
fn groups_sweeps_keys_and_extremes_take_near_linear_steps() {
    let facts: String = LINEAR.iter().map(|text| format!("fact {{ {text} }}\n")).collect();
    let spec = Arc::new(embee_testkit::spec(&format!("{MODEL}{facts}")));
    let (planner, states) =
        (Planner::new(spec.clone()), [250, 1000].map(|count| orders(&spec, count, |_| true)));
    let mut faults = Vec::new();
    for constraint in &spec.constraints {
        let [small, large] =
            [0, 1].map(|at| planner.session(&states[at], Deadline::NONE).check_with_plan(constraint.formula));
        if large.holds != Ok(true)
            || large.steps > 1000 * 100
            || large.steps > (small.steps * 7).max(1000 * 24)
        {
            faults.push(format!(
                "{}: {:?}\n{}",
                spec.display(constraint.formula),
                large.holds,
                large.plan.unwrap()
            ));
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n\n"));
}

/// What the reference evaluator and each planner say.
fn answers(text: &str, has_zone: impl Fn(u32) -> bool) -> Vec<Result<bool, Stop>> {
    let mut spec = embee_testkit::spec(MODEL);
    let formula = spec.parse_expr("probe", text, &[]).unwrap_or_else(|errors| panic!("{errors}"));
    let trace = Trace::from(orders(&spec, 80, has_zone));
    let mut answers = vec![Reference::new(&spec, &trace, 0, Deadline::NONE).holds(formula, &[])];
    for planner in planners(&spec, 0) {
        let session = planner.session(&trace.states[0], Deadline::NONE);
        // The second time, it meets what the first has cached.
        answers.extend([(); 2].map(|()| session.holds(formula, &[])));
    }
    answers
}

#[test]
fn times_with_and_without_a_zone_are_never_compared() {
    let half_have_zones = |order| order >= 40;
    for text in [
        "all a, b: Order | a.created < b.created implies a.total < b.total",
        "all a: Order | #{ b: Order | b.created < a.created } = a.count",
        "one max[Order.created]",
        "all a: Order | a.created < instant[\"2026-01-01\"]",
        "all a: Order, b: a.parent | elapsed[b.created, a.created] = 60",
    ] {
        for answer in answers(text, half_have_zones) {
            assert!(
                matches!(&answer, Err(Stop::Error(error)) if error.message.contains("zone")),
                "{text}: {answer:?}"
            );
        }
        assert!(answers(text, |_| false).iter().all(|answer| *answer == Ok(true)), "{text}");
    }
    for text in [
        "all a: Order | a.created < a.closed",
        "all a, b: Order | a.group = b.group implies a.created < shift[b.closed, 300]",
    ] {
        assert!(answers(text, half_have_zones).iter().all(|answer| *answer == Ok(true)), "{text}");
    }
}

#[test]
fn what_has_no_value_is_undecided_and_never_zero() {
    for (text, reason) in [
        ("all a: Order | elapsed[a.created, a.shipped] <= days[2]", "is empty"),
        ("all a: Order | quot[a.total, a.count, 2] >= 0", "divides by zero"),
        ("all g: Group | not group.g.created > g.latest", "several values"),
        ("all a: Order | shift[a.created, 0.0000000001] > a.created", "nanoseconds"),
        ("no d: Decimal | mul[d, 1000] = 1", "infinite"),
        ("no t: Instant | t < instant[\"1900-01-01T00:00:00Z\"]", "infinite"),
    ] {
        for answer in answers(text, |_| true) {
            assert!(
                matches!(&answer, Err(Stop::Undecided(why)) if why.message.contains(reason)),
                "{text}: {answer:?}"
            );
        }
    }
}

#[test]
fn a_fraction_bounds_an_integer_variable() {
    for text in [
        "{ i: Int | i > -1.5 and i < 1.5 } = -1 + 0 + 1",
        "{ i: Int | mul[i, 2] >= 2.5 and plus[i, 0.5] <= 3.5 } = 2 + 3",
        "some i: Int | i > 123456789.5",
        "all a: Order | #{ i: Int | 0 < i and i <= a.total } = plus[a.count, 1].mul[5].div[4]",
    ] {
        assert!(answers(text, |_| true)[1..].iter().all(|answer| *answer == Ok(true)), "{text}");
    }
}
