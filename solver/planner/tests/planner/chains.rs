//! A model of one list, for tests that each add a fact to it.

use std::sync::Arc;

use embee_spec::{ExprId, TypedSpec};
use embee_state::{Integers, Layout, Relation, State, StateValue, Universe};
use embee_testkit::spec;

const NODES: &str = "sig N { succ: lone N, key: lone Int }\n";
pub const THREE: &str = "N = a b c; succ = a->b b->c; key = a->1 b->5 c->9";

pub fn last_fact(spec: &TypedSpec) -> ExprId {
    spec.constraints.iter().rfind(|constraint| constraint.name == "F").expect("a fact named F").formula
}

pub fn load(helpers: &str, fact: &str) -> Arc<TypedSpec> {
    Arc::new(spec(&format!("{NODES}{helpers}\nfact F {{ {fact} }}")))
}

/// One chain, whose keys count from 1.
pub fn chain(spec: &TypedSpec, length: u32) -> State {
    let names = (0..length).map(|atom| format!("n{atom}")).collect();
    let mut state = State::empty(spec, Arc::new(Universe::named(names)), Integers::Exact);
    let column = |values: Vec<StateValue>| Relation::new(2, Layout::Column { first: 0, values });
    state.sigs[0] = Relation::range(0..length);
    state.fields[0] = column((1..length).map(StateValue::atom).collect());
    state.fields[1] = column((1..=length).map(StateValue::index).collect());
    state
}
