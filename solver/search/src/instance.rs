//! What a search finds, with its atoms named as Alloy names them.

use std::collections::BTreeMap;
use std::sync::Arc;

use embee_spec::{SigId, TypedSpec, VarId};
use embee_state::{Relation, State, StateValue, Trace, Universe};

#[derive(Clone)]
pub struct Instance {
    pub trace: Trace,
    /// Values for the outer existential variables, such as the parameters of a predicate.
    pub witnesses: Vec<(VarId, Relation)>,
}

impl Instance {
    /// Drops the atoms that are in no signature, and names each of the others after its most specific one.
    pub fn new(spec: &TypedSpec, trace: &Trace, witnesses: &[(VarId, Relation)]) -> Self {
        let mut homes: BTreeMap<StateValue, SigId> = BTreeMap::new();
        for sig in spec.primary_sigs() {
            homes.extend(trace.states.iter().flat_map(|state| state[sig].cells()).map(|atom| (atom, sig)));
        }
        let mut atoms: Vec<(SigId, StateValue)> = homes.into_iter().map(|(atom, sig)| (sig, atom)).collect();
        atoms.sort_unstable();
        let name_run = |run: &[(SigId, StateValue)]| {
            (0..run.len()).map(|number| atom_name(spec, run[0].0, number)).collect::<Vec<_>>()
        };
        let universe =
            Arc::new(Universe::named(atoms.chunk_by(|a, b| a.0 == b.0).flat_map(name_run).collect()));
        let renamed: BTreeMap<StateValue, StateValue> =
            atoms.iter().zip(0..).map(|(&(_, atom), new)| (atom, StateValue::atom(new))).collect();
        let old = &trace.states[0].universe;
        let rename = |relation: &Relation| {
            let value = |value: StateValue| match old.as_string(value) {
                Some(text) => universe.string(&text),
                None => renamed.get(&value).copied().unwrap_or(value),
            };
            Relation::from_cells(relation.arity(), relation.cells().into_iter().map(value).collect())
        };
        let states = trace.states.iter().map(|state| State {
            universe: Arc::clone(&universe),
            integers: state.integers,
            strings: rename(&state.strings),
            sigs: state.sigs.iter().map(rename).collect(),
            fields: state.fields.iter().map(rename).collect(),
            open: Vec::new(),
        });
        Self {
            trace: Trace { states: states.collect(), loop_start: trace.loop_start },
            witnesses: witnesses.iter().map(|(var, value)| (*var, rename(value))).collect(),
        }
    }

    /// Whether both pass through the same states for ever, however their loops are cut.
    pub(crate) fn is_same_run(&self, other: &Self) -> bool {
        let named = |state: &State, relation: &Relation| -> Vec<String> {
            relation.cells().into_iter().map(|value| state.universe.name(value)).collect()
        };
        // Two lassos that agree for as long as both their lengths together agree for ever.
        (0..self.trace.states.len() + other.trace.states.len()).all(|step| {
            let (a, b) = (self.trace.at(step), other.trace.at(step));
            let mut pairs = a.sigs.iter().chain(&a.fields).zip(b.sigs.iter().chain(&b.fields));
            pairs.all(|(x, y)| x.len() == y.len() && named(a, x) == named(b, y))
        })
    }
}

pub(crate) fn atom_name(spec: &TypedSpec, sig: SigId, number: usize) -> String {
    format!("{}${number}", spec[sig].short_label())
}
