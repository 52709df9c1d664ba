//! The questions in `corners/` stand on either side of each rule's conditions. On random states, they
//! get the reference evaluator's answers.
//!
//! A line is one question, or one for each choice among the `a;b` between backticks. A verdict hides most
//! mistakes, so `where F` asks for every node `x` that satisfies `F`, and `value E` for `E` at each.

use std::sync::Arc;

use embee_planner::{Options, Planner, Rule};
use embee_reference::Reference;
use embee_state::{Deadline, Evaluator, Integers, Stop};
use embee_testkit::{random_trace, seeds, show_answer, show_state};
use fastrand::Rng;

const STATES: u64 = 24;

fn choices(line: &str) -> Vec<String> {
    let [before, options, after] = line.splitn(3, '`').collect::<Vec<_>>()[..] else {
        return vec![line.to_owned()];
    };
    options.split(';').flat_map(|option| choices(&format!("{before}{option}{after}"))).collect()
}

fn written_out(question: String) -> String {
    match question.split_once(' ') {
        Some(("where", formula)) => format!("{{ x: Node | {formula} }}"),
        Some(("value", number)) => format!("{{ x: Node, n: Int | n = int[{number}] }}"),
        _ => question,
    }
}

fn agree(lines: &str) {
    let mut spec = embee_testkit::spec(include_str!("corners/model.als"));
    let lines = lines.lines().filter(|line| !line.is_empty() && !line.starts_with("//"));
    let questions: Vec<_> = (lines.flat_map(choices).map(written_out))
        .map(|text| (spec.parse_expr("corner", &text, &[]).unwrap_or_else(|errors| panic!("{errors}")), text))
        .collect();
    let (spec, forced) = (Arc::new(spec), Options::default().forcing_bulk());
    for round in seeds(1) {
        let mut options = vec![Options::default(), forced];
        options.extend((round > 0).then(|| forced.without(Rule::ALL[round as usize % Rule::ALL.len()])));
        let planners: Vec<_> =
            options.into_iter().map(|options| Planner::with_options(spec.clone(), options)).collect();
        let mut is_answered = vec![false; questions.len()];
        for seed in round * STATES..(round + 1) * STATES {
            let integers = (seed % 8 == 7).then_some(Integers::Wrapping { bit_width: 3, max_seq: 3 });
            let options = embee_testkit::Options { strays: true, atoms: 7, integers, ..Default::default() };
            let trace = random_trace(&spec, &mut Rng::with_seed(seed), &options);
            let (state, oracle) = (&trace.states[0], Reference::new(&spec, &trace, 0, Deadline::NONE));
            let sessions: Vec<_> =
                planners.iter().map(|planner| planner.session(state, Deadline::NONE)).collect();
            for ((expr, text), is_answered) in questions.iter().zip(&mut is_answered) {
                let Ok(expected) = oracle.evaluate(*expr, &[]) else { continue };
                *is_answered = true;
                for (position, session) in sessions.iter().enumerate() {
                    let actual = session.evaluate(*expr, &[]);
                    let lacks_its_rule = position == 2 && matches!(actual, Err(Stop::Undecided(_)));
                    assert!(
                        actual.as_ref() == Ok(&expected) || lacks_its_rule,
                        "EMBEE_TEST_SEED={round}: {text}\nexpected: {}\n  actual: {:?}\n{}",
                        show_answer(&state.universe, &expected),
                        actual.map(|actual| show_answer(&state.universe, &actual)),
                        show_state(&spec, state)
                    );
                }
            }
        }
        for ((_, text), is_answered) in questions.iter().zip(is_answered) {
            assert!(is_answered, "the reference evaluator never answers {text}");
        }
    }
}

macro_rules! corners {
    ($($name:ident)*) => {$(
        #[test]
        fn $name() {
            agree(include_str!(concat!("corners/", stringify!($name), ".txt")));
        }
    )*};
}

corners!(closures counts extremes folds integers summaries terms);
