//! A question about the model, with an oracle's answers on some states.
//!
//! A verdict hides most mistakes, so `where F` asks for every node `x` that satisfies `F`, and `value E`
//! for `E` at each. No oracle can range over all of `Int`, so a question writes `Narrow` for it, and inside
//! that `Wide`: to the oracle they are ranges, each well beyond what the terms around it can reach. A
//! question that starts with `?` may be left undecided.

use std::sync::Arc;

use embee_spec::{ExprId, TypedSpec};
use embee_state::{Answer, Relation, State, StateValue, Stop, Trace};

use super::MODEL;
use super::states::{random_states, sparse_states};
use crate::{show_answer, show_state};

const WINDOWS: [(&str, i64); 2] = [("Narrow", 36), ("Wide", 100)];

pub type OracleFn = fn(&TypedSpec, &Trace, ExprId) -> Result<Answer, Stop>;

fn has_windows(text: &str) -> bool {
    WINDOWS.iter().any(|(name, _)| text.contains(name))
}

fn with_windows(state: &State) -> Trace {
    let mut state = state.clone();
    for (name, radius) in WINDOWS {
        let sig = MODEL.sigs.iter().position(|sig| sig.name == name).unwrap();
        state.sigs[sig] = Relation::from_cells(1, (-radius..=radius).filter_map(StateValue::small).collect());
    }
    Trace::from(state)
}

pub fn written_out(question: &str) -> String {
    match question.split_once(' ') {
        Some(("where", formula)) => format!("{{ x: Node | {formula} }}"),
        Some(("value", number)) => format!("{{ x: Node, n: Int | n = int[{number}] }}"),
        _ => question.to_owned(),
    }
}

pub struct Question {
    pub text: String,
    pub spec: Arc<TypedSpec>,
    pub expr: ExprId,
    /// The states on which the oracle has an answer.
    pub answers: Vec<(Trace, Answer)>,
}

impl Question {
    pub fn new(text: &str, seed: u64, oracle: OracleFn) -> Self {
        let states = if has_windows(text) { sparse_states() } else { random_states(seed) };
        Self::on_states(text, states, oracle)
    }

    pub fn on_states(text: &str, states: Vec<Trace>, oracle: OracleFn) -> Self {
        let mut spec = MODEL.clone();
        let windowed = written_out(text.trim_start_matches("? "));
        let unbounded = WINDOWS.iter().fold(windowed.clone(), |text, (name, _)| text.replace(name, "Int"));
        let [windowed, expr] = [windowed, unbounded]
            .map(|text| spec.parse_expr("question", &text, &[]).unwrap_or_else(|errors| panic!("{errors}")));
        let answer = |trace: Trace| {
            let widened = has_windows(text).then(|| with_windows(&trace.states[0]));
            let answer = oracle(&spec, widened.as_ref().unwrap_or(&trace), windowed).ok()?;
            Some((trace, answer))
        };
        let answers = states.into_iter().filter_map(answer).collect();
        Self { text: text.to_owned(), spec: Arc::new(spec), expr, answers }
    }

    pub fn may_be_undecided(&self) -> bool {
        self.text.starts_with('?')
    }

    /// How many answers the subject gives, or the first that is wrong.
    pub fn ask(
        &self,
        subject: impl Fn(&Trace) -> Result<Answer, Stop>,
        must_decide: bool,
    ) -> Result<usize, String> {
        let (may_stop, mut answered) = (!must_decide || self.may_be_undecided(), 0);
        for (trace, expected) in &self.answers {
            let state = &trace.states[0];
            match subject(trace) {
                Ok(actual) if actual == *expected => answered += 1,
                Err(Stop::Undecided(_) | Stop::NeedsSolver(_) | Stop::Timeout) if may_stop => {}
                // Behind a guard that is undecided, an endless call may matter.
                Err(Stop::Error(error)) if may_stop && error.message.contains("never end") => {}
                actual => {
                    return Err(format!(
                        "{}\nexpected: {}\n  actual: {:?}\n{}",
                        self.text,
                        show_answer(&state.universe, expected),
                        actual.map(|actual| show_answer(&state.universe, &actual)),
                        show_state(&self.spec, state)
                    ));
                }
            }
        }
        Ok(answered)
    }
}
