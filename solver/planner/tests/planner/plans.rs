//! The plan of each question in `plans.txt`, with its rows and steps.
//!
//! Most conditions in the rules change no answer, only the work. These questions are chosen so that each
//! such condition shows in some plan. After a deliberate change, read the difference and accept it.

use std::sync::{Arc, LazyLock};

use embee_planner::{Planner, PlannerOptions, Rule};
use embee_state::{Deadline, State};
use embee_testkit::aimed::{MODEL, lines, written_out};
use fastrand::Rng;

static LARGE: LazyLock<State> = LazyLock::new(|| graph(90));
static SMALL: LazyLock<State> = LazyLock::new(|| graph(9));

/// `succ` is one path, `back` a tree, and `links` has shared nodes and one cycle.
fn graph(size: usize) -> State {
    let mut rng = Rng::with_seed(1);
    let mut entry = |name: &str, tuples: &dyn Fn(usize, &mut Rng) -> Option<String>| {
        let tuples: Vec<_> = (0..size).filter_map(|at| tuples(at, &mut rng)).collect();
        format!("{name} = {}\n", tuples.join(" "))
    };
    let text = [
        entry("Node", &|at, _| Some(format!("n{at}"))),
        entry("Rank", &|at, _| Some(format!("r{at}"))),
        entry("Marked", &|at, _| (at % 3 == 1).then(|| format!("n{at}"))),
        entry("Root", &|at, _| (at == 0).then(|| format!("n{at}"))),
        entry("succ", &|at, _| Some(format!("n{}->n{at}", at.checked_sub(1)?))),
        entry("back", &|at, _| Some(format!("n{at}->n{}", at.checked_sub(1)? / 2))),
        entry("links", &|at, rng| {
            Some(format!("n{at}->n{} n{at}->n{}", rng.usize(..=at), rng.usize(..at.max(2))))
        }),
        entry("key", &|at, _| Some(format!("n{at}->{at}"))),
        entry("low", &|at, _| Some(format!("n{at}->{}", at % 7))),
        entry("gap", &|at, _| (at % 2 == 0).then(|| format!("n{at}->{}", at / 4))),
        entry("marks", &|at, _| Some(format!("n{at}->{} n{at}->{}", at % 5, at % 11))),
        entry("color", &|at, _| ["Red", "Black"].get(at % 3).map(|color| format!("n{at}->{color}"))),
        entry("rank", &|at, _| Some(format!("n{at}->r{}", at * 7 % size))),
        entry("paint", &|at, _| Some(format!("n{at}->Red->n{}", at / 3))),
    ];
    embee_testkit::state(&MODEL, &text.concat())
}

/// A line may start with `small:`, `forced:` or a rule to leave out, as in `Fold:`.
pub fn plan_of(line: &str) -> String {
    let setting = line.split_once(": ").filter(|(word, _)| word.chars().all(char::is_alphabetic));
    let (setting, question) = setting.unwrap_or(("", line));
    let rule = Rule::ALL.iter().find(|rule| format!("{rule:?}") == setting);
    let (options, state) = match (setting, rule) {
        ("", _) => (PlannerOptions::default(), &LARGE),
        ("small", _) => (PlannerOptions::default(), &SMALL),
        ("forced", _) => (PlannerOptions::default().forcing_bulk(), &SMALL),
        (_, rule) => (PlannerOptions::default().without(*rule.expect(line)), &LARGE),
    };
    let mut spec = MODEL.clone();
    let parsed = spec.parse_expr("question", &written_out(question), &[]);
    let expr = parsed.unwrap_or_else(|errors| panic!("{errors}"));
    let planner = Planner::with_options(Arc::new(spec), options);
    planner.session(state, Deadline::NONE).check_with_plan(expr).plan.unwrap()
}

#[test]
fn are_as_recorded() {
    let plans = lines(include_str!("plans.txt")).map(|line| format!("> {line}\n{}\n\n", plan_of(line)));
    insta::assert_snapshot!(plans.collect::<String>());
}
