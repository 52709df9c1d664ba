//! The reference evaluator against values worked out from Alloy's definitions.

mod finite;
mod infinite;
mod recursion;
mod temporal;

use embee_reference::Reference;
use embee_spec::TypedSpec;
use embee_state::{Deadline, Evaluator, Stop, Trace};

struct World {
    spec: TypedSpec,
    trace: Trace,
}

impl World {
    fn new(spec: &str, state: &str) -> Self {
        Self::looping(spec, &[state], 0)
    }

    fn looping(spec: &str, steps: &[&str], loop_start: usize) -> Self {
        let spec = embee_testkit::spec(spec);
        Self { trace: embee_testkit::trace(&spec, steps, loop_start), spec }
    }

    fn value(&mut self, text: &str) -> String {
        let expr = self.spec.parse_expr("test", text, &[]).unwrap_or_else(|errors| panic!("{errors}"));
        match Reference::new(&self.spec, &self.trace, 0, Deadline::NONE).evaluate(expr, &[]) {
            Ok(answer) => embee_testkit::show_answer(&self.trace.states[0].universe, &answer),
            Err(Stop::Undecided(_)) => "undecided".to_owned(),
            Err(Stop::NeedsSolver(_)) => "solver".to_owned(),
            Err(Stop::Error(error)) => format!("{}; {}", error.message, error.help.concat()),
            Err(Stop::Timeout) => "timeout".to_owned(),
        }
    }

    /// Each line is an expression, `==>`, and its value.
    fn expect(&mut self, table: &str) {
        let rows = table.lines().filter_map(|line| line.split_once("==>"));
        let wrong: Vec<_> = rows
            .map(|(text, expected)| (text.trim(), expected.trim(), self.value(text)))
            .filter(|(_, expected, actual)| expected != actual)
            .collect();
        assert!(wrong.is_empty(), "expression, expected, actual: {wrong:#?}");
    }
}

const LIST: &str = "sig Node { link: lone Node, key: lone Int }  sig Table { slots: Int -> lone Node }";
const THREE_NODES: &str =
    "Node = a b c; Table = t; link = a->b b->c; key = a->3 b->3 c->-40; slots = t->0->a t->1000000->c";
