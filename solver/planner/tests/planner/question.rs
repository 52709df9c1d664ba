//! A question about `corners/model.als`, with the reference evaluator's answers on some states.
//!
//! A verdict hides most mistakes, so `where F` asks for every node `x` that satisfies `F`, and `value E`
//! for `E` at each. The reference evaluator cannot range over all of `Int`, so a question writes `Narrow`
//! for it, and inside that `Wide`: to the reference they are ranges, each well beyond what the terms around
//! it can reach. The planner may leave undecided a question that starts with `?`.

use std::sync::{Arc, LazyLock};

use embee_planner::{Options, Planner, Rule};
use embee_reference::Reference;
use embee_spec::{ExprId, Spec};
use embee_state::{Answer, Deadline, Evaluator, Integers, Relation, State, Stop, Trace, Value};
use embee_testkit::{random_trace, show_answer, show_state, state};
use fastrand::Rng;

const STATES: u64 = 24;
/// What chance seldom gives: no integers; a path through an atom of no signature; a cycle that stands alone.
const RARE_STATES: [&str; 3] = [
    "Int = 0 0; Node = a b; Marked = a; succ = a->b; links = a->a a->b",
    "Node = a c d; Marked = c d; succ = a->b b->c c->d; back = a->b c->b; links = a->c a->d c->b d->b;
     key = a->1 b->3 c->2 d->2",
    "Node = a b c; Marked = a b c; Root = a; succ = a->a b->c; links = b->c c->b; key = a->0 b->1 c->2;
     low = a->0 b->0 c->0; Rank = r s; rank = a->r b->s c->s",
];
const WINDOWS: [(&str, i64); 2] = [("Narrow", 36), ("Wide", 100)];

pub static MODEL: LazyLock<Spec> = LazyLock::new(|| embee_testkit::spec(include_str!("corners/model.als")));

pub fn random_states(round: u64) -> Vec<Trace> {
    let state = |seed: u64| {
        let integers = (seed % 8 == 7).then_some(Integers::Wrapping { bit_width: 3, max_seq: 3 });
        let options = embee_testkit::Options { strays: true, atoms: 7, integers, ..Default::default() };
        random_trace(&MODEL, &mut Rng::with_seed(seed), &options)
    };
    let rare = RARE_STATES.map(|text| Trace::from(embee_testkit::state(&MODEL, text)));
    (round * STATES..(round + 1) * STATES).map(state).chain(rare).collect()
}

/// Their integers are few and far apart, so that a guess which forgets one misses it.
pub fn sparse_states() -> Vec<Trace> {
    let texts = [
        "Node = a b; Marked = b; Root = a; succ = a->b; links = a->b b->b; key = a->0 b->1; low = a->0 b->0;
         marks = a->-1 a->1",
        "Node = a b c; Marked = a c; succ = a->b b->c; back = b->a; links = a->b a->c; key = a->7 b->7 c->0;
         low = a->-7 b->0 c->7; gap = b->7; marks = a->7 a->8 b->-7",
        "Node = a; succ = a->a; key = a->-6; low = a->-6; marks = a->-6 a->-7",
    ];
    texts.map(|text| Trace::from(state(&MODEL, text))).into()
}

fn with_windows(state: &State) -> Trace {
    let mut state = state.clone();
    for (name, radius) in WINDOWS {
        let sig = MODEL.sigs.iter().position(|sig| sig.name == name).unwrap();
        state.sigs[sig] = Relation::from_cells(1, (-radius..=radius).filter_map(Value::small).collect());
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

pub fn has_windows(question: &str) -> bool {
    WINDOWS.iter().any(|(name, _)| question.contains(name))
}

pub struct Question<'a> {
    pub text: String,
    pub spec: Arc<Spec>,
    pub expr: ExprId,
    /// The states on which the reference evaluator has an answer.
    pub answers: Vec<(&'a State, Answer)>,
}

impl<'a> Question<'a> {
    pub fn new(text: &str, states: &'a [Trace]) -> Self {
        let mut spec = MODEL.clone();
        let windowed = written_out(text.trim_start_matches("? "));
        let unbounded = WINDOWS.iter().fold(windowed.clone(), |text, (name, _)| text.replace(name, "Int"));
        let [windowed, expr] = [windowed, unbounded]
            .map(|text| spec.parse_expr("question", &text, &[]).unwrap_or_else(|errors| panic!("{errors}")));
        let answer = |trace: &'a Trace| {
            let widened = has_windows(text).then(|| with_windows(&trace.states[0]));
            let oracle = Reference::new(&spec, widened.as_ref().unwrap_or(trace), 0, Deadline::NONE);
            Some((&trace.states[0], oracle.evaluate(windowed, &[]).ok()?))
        };
        let answers = states.iter().filter_map(answer).collect();
        Self { text: text.to_owned(), spec: Arc::new(spec), expr, answers }
    }

    /// How many answers the planner gives, or the first that is wrong.
    pub fn ask(&self, options: Options, may_be_undecided: bool) -> Result<usize, String> {
        let (planner, mut answered) = (Planner::with_options(self.spec.clone(), options), 0);
        for (state, expected) in &self.answers {
            match planner.session(state, Deadline::NONE).evaluate(self.expr, &[]) {
                Ok(actual) if actual == *expected => answered += 1,
                Err(Stop::Undecided(_) | Stop::NeedsSolver(_)) if may_be_undecided => {}
                // Behind a guard that is undecided, an endless call may matter.
                Err(Stop::Error(error)) if may_be_undecided && error.message.contains("never end") => {}
                actual => {
                    return Err(format!(
                        "{}\n{options:?}\nexpected: {}\n  actual: {:?}\n{}",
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

    /// Asks by default, with the bulk forms forced, without inlining, with little room, and without the rule
    /// that the seed picks. Only the first two must decide. Gives the number of the first's answers.
    pub fn ask_all(&self, seed: u64) -> Result<usize, String> {
        let (forced, may_be_undecided) = (Options::default().forcing_bulk(), self.text.starts_with('?'));
        self.ask(forced, may_be_undecided)?;
        self.ask(forced.without(Rule::Inline), true)?;
        self.ask(forced.with_max_words(8 << (seed % 3)), true)?;
        if seed > 0 {
            self.ask(forced.without(Rule::ALL[seed as usize % Rule::ALL.len()]), true)?;
        }
        self.ask(Options::default(), may_be_undecided)
    }
}
