//! Questions aimed at the rules: those in `corners/`, which stand on either side of each condition, and
//! random ones. `embee_testkit::aimed` has their notation and their model.

use std::time::Duration;

use embee_planner::{Planner, PlannerOptions, Rule};
use embee_reference::Reference;
use embee_state::{Deadline, Evaluator, Trace};
use embee_testkit::aimed::{self, OracleFn, Question, every_choice, lines};
use embee_testkit::seeds;

const REFERENCE: OracleFn =
    |spec, trace, expr| Reference::new(spec, trace, 0, Deadline::NONE).evaluate(expr, &[]);

/// A drawn question may range between two huge integers, which would take minutes to give up on.
const PATIENCE: Duration = Duration::from_secs(2);

fn ask(question: &Question, options: PlannerOptions, must_decide: bool) -> Result<usize, String> {
    let planner = Planner::with_options(question.spec.clone(), options);
    let evaluate = |trace: &Trace| {
        let deadline = Deadline::after(question.may_be_undecided().then_some(PATIENCE));
        planner.session(&trace.states[0], deadline).evaluate(question.expr, &[])
    };
    question.ask(evaluate, must_decide).map_err(|fault| format!("{options:?}\n{fault}"))
}

/// With the bulk forms forced; so also without inlining, with little room, and without the rule that the
/// seed picks; and by default, whose answers it counts.
fn ask_every_way(question: &Question, seed: u64) -> Result<usize, String> {
    let forced = PlannerOptions::default().forcing_bulk();
    ask(question, forced, true)?;
    ask(question, forced.without(Rule::Inline), false)?;
    ask(question, forced.with_max_words(8 << (seed % 3)), false)?;
    if seed > 0 {
        ask(question, forced.without(Rule::ALL[seed as usize % Rule::ALL.len()]), false)?;
    }
    ask(question, PlannerOptions::default(), true)
}

fn agree_at_corners(text: &str) {
    for seed in seeds(1) {
        for text in lines(text).flat_map(every_choice) {
            let question = Question::new(&text, seed, REFERENCE);
            assert!(!question.answers.is_empty(), "the reference evaluator never answers {text}");
            ask_every_way(&question, seed).unwrap_or_else(|fault| panic!("EMBEE_TEST_SEED={seed}: {fault}"));
        }
    }
}

macro_rules! corners {
    ($($name:ident)*) => {$(
        #[test]
        fn $name() {
            agree_at_corners(include_str!(concat!("corners/", stringify!($name), ".txt")));
        }
    )*};
}

corners!(boxes closures counts doubts drawn extremes folds integers summaries terms unbounded);

#[test]
fn on_large_states() {
    for seed in seeds(1) {
        let states = aimed::large_states(seed);
        for text in lines(include_str!("corners/large.txt")).flat_map(every_choice) {
            let question = Question::on_states(&text, states.clone(), REFERENCE);
            ask(&question, PlannerOptions::default(), true)
                .unwrap_or_else(|fault| panic!("EMBEE_TEST_SEED={seed}: {fault:.900}"));
        }
    }
}

#[test]
fn random_at_the_rules() {
    aimed::agree(15, aimed::at_the_rules, REFERENCE, ask_every_way);
}

#[test]
fn random_at_unbounded_integers() {
    aimed::agree(30, aimed::at_unbounded_integers, REFERENCE, ask_every_way);
}
