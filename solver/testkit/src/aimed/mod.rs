//! Questions about one model, written or drawn from a grammar. The grammars meet the conditions of the
//! engines' rules, and just miss them, far more often than formulas drawn evenly do.

mod grammar;
mod question;
mod states;

use std::sync::LazyLock;

use embee_spec::TypedSpec;

use grammar::QuestionGrammar;
pub use grammar::{every_choice, lines};
pub use question::{OracleFn, Question, written_out};
pub use states::large_states;

pub static MODEL: LazyLock<TypedSpec> = LazyLock::new(|| crate::spec(include_str!("model.als")));

/// Closures, comparisons, aggregates and guarded calls, nested.
pub fn at_the_rules(seed: u64) -> String {
    QuestionGrammar::new(include_str!("rules.txt")).draw("question", seed)
}

/// Variables over all of `Int`, whose witnesses lie far from the state's integers.
pub fn at_unbounded_integers(seed: u64) -> String {
    QuestionGrammar::new(include_str!("unbounded.txt")).draw("question", seed)
}

/// Asks `count` drawn questions, times the scale. `ask` gives the number of its answers, which must be
/// at least a third of the oracle's.
pub fn agree(
    count: usize,
    draw: fn(u64) -> String,
    oracle: OracleFn,
    ask: impl Fn(&Question, u64) -> Result<usize, String>,
) {
    let (mut asked, mut answered) = (0, 0);
    for seed in crate::seeds(count) {
        let question = Question::new(&draw(seed), seed, oracle);
        asked += question.answers.len();
        answered += ask(&question, seed).unwrap_or_else(|fault| panic!("EMBEE_TEST_SEED={seed}: {fault}"));
    }
    println!("{answered} of {asked} answers");
    assert!(answered * 3 >= asked || asked < 50, "only {answered} of {asked} answers");
}
