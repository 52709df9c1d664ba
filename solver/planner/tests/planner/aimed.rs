//! Random questions from the grammars in `aimed/`, which are written to meet the rules' conditions, and
//! just to miss them, far more often than formulas drawn evenly do.

use embee_state::Trace;
use embee_testkit::seeds;

use crate::grammar::Grammar;
use crate::question::{Question, random_states, sparse_states};

fn agree(grammar: &str, count: usize, states: impl Fn(u64) -> Vec<Trace>) {
    let (grammar, mut asked, mut answered) = (Grammar::new(grammar), 0, 0);
    for seed in seeds(count) {
        let states = states(seed);
        let question = Question::new(&grammar.draw("question", seed), &states);
        asked += question.answers.len();
        answered += question.ask_all(seed).unwrap_or_else(|fault| panic!("EMBEE_TEST_SEED={seed}: {fault}"));
    }
    println!("{answered} of {asked} answers");
    assert!(answered * 2 >= asked || asked < 100, "only {answered} of {asked} answers");
}

#[test]
fn at_the_rules() {
    agree(include_str!("aimed/rules.txt"), 40, random_states);
}

#[test]
fn at_unbounded_integers() {
    agree(include_str!("aimed/unbounded.txt"), 40, |_| sparse_states());
}
