//! The questions in `corners/` stand on either side of each rule's conditions, one to a line.

use embee_testkit::seeds;

use crate::grammar::{every_choice, lines};
use crate::question::{Question, has_windows, random_states, sparse_states};

fn agree(text: &str) {
    let sparse = sparse_states();
    for round in seeds(1) {
        let random = random_states(round);
        for text in lines(text).flat_map(every_choice) {
            let question = Question::new(&text, if has_windows(&text) { &sparse } else { &random });
            assert!(!question.answers.is_empty(), "the reference evaluator never answers {text}");
            question.ask_all(round).unwrap_or_else(|fault| panic!("EMBEE_TEST_SEED={round}: {fault}"));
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

corners!(closures counts doubts drawn extremes folds integers summaries terms unbounded);
