//! Random changes to a state. Most keep its declarations, and many keep the shape of its graphs.

use std::collections::BTreeSet;

use embee_spec::{Multiplicity, TypedSpec};
use embee_state::{Part, Relation, State, StateValue};
use fastrand::Rng;

type Tuples = BTreeSet<Vec<StateValue>>;

pub struct Changer<'a> {
    spec: &'a TypedSpec,
    rng: Rng,
    /// The parts that may change, and the tuples that they started with, which new ones are modelled on.
    parts: Vec<(Part, Vec<Vec<StateValue>>)>,
    /// Atoms that were taken out, each with its signatures and tuples.
    absent: Vec<Vec<(Part, Vec<StateValue>)>>,
}

fn edit(state: &mut State, part: Part, change: impl FnOnce(&mut Tuples)) {
    let mut tuples = state[part].tuples().into_iter().collect();
    change(&mut tuples);
    state[part] = Relation::from_tuples(state[part].arity(), tuples);
}

impl<'a> Changer<'a> {
    pub fn new(spec: &'a TypedSpec, state: &State, rng: Rng) -> Self {
        let parts = Part::all(spec).map(|part| (part, state[part].tuples()));
        Self {
            spec,
            rng,
            parts: parts.filter(|(_, tuples)| !tuples.is_empty()).collect(),
            absent: Vec::new(),
        }
    }

    /// Makes one to three edits, mostly to the parts in `focus`.
    pub fn change(&mut self, state: &mut State, focus: &[Part]) {
        for _ in 0..[1, 1, 2, 3][self.rng.usize(..4)] {
            let is_focused = self.rng.u8(..8) > 0;
            let choices =
                (0..self.parts.len()).filter(|&at| !is_focused || focus.contains(&self.parts[at].0));
            let Some(at) = self.rng.choice(choices.collect::<Vec<_>>()) else { continue };
            let part = self.parts[at].0;
            let is_top_level = self.spec.top_level_sigs().any(|sig| part == Part::Sig(sig));
            match self.rng.u8(..12) {
                0 => self.remove_atom(state, at),
                1 | 2 => self.restore_atom(state),
                _ if is_top_level => {}
                3 | 4 => edit(state, part, |tuples| {
                    let chosen = self.rng.choice(tuples.iter().cloned());
                    tuples.retain(|tuple| Some(tuple) != chosen.as_ref());
                }),
                5..=7 => self.swap(state, at),
                _ => self.insert(state, at),
            }
        }
    }

    /// A value that the column started with, or one near it.
    fn value(&mut self, at: usize, column: usize) -> StateValue {
        let samples = &self.parts[at].1;
        let value = samples[self.rng.usize(..samples.len())][column];
        value
            .as_small()
            .and_then(|it| StateValue::small(it + [0, 0, 1, -1][self.rng.usize(..4)]))
            .unwrap_or(value)
    }

    fn is_present(&self, state: &State, value: StateValue) -> bool {
        value.as_atom().is_none() || self.spec.top_level_sigs().any(|sig| state[sig].contains(&[value]))
    }

    fn insert(&mut self, state: &mut State, at: usize) {
        let (part, breaks) = (self.parts[at].0, self.rng.u8(..40) == 0);
        let mut tuple: Vec<_> = (0..state[part].arity()).map(|column| self.value(at, column)).collect();
        if breaks && self.rng.bool() {
            let other = self.rng.usize(..self.parts.len());
            tuple[state[part].arity() - 1] = self.value(other, 0);
        } else if !breaks && !tuple.iter().all(|&value| self.is_present(state, value)) {
            return;
        }
        let multiplicity = match part {
            Part::Sig(sig) => self.spec[sig].multiplicity,
            Part::Field(field) => self.spec[field].columns.last().and_then(|last| last.multiplicity),
        };
        let replaces = !breaks && matches!(multiplicity, Some(Multiplicity::One | Multiplicity::Lone));
        edit(state, part, |tuples| {
            tuples.retain(|other| !replaces || !other.starts_with(&tuple[..tuple.len() - 1]));
            tuples.insert(tuple);
        });
    }

    /// Two values trade places throughout a relation, which keeps its shape.
    fn swap(&mut self, state: &mut State, at: usize) {
        let part = self.parts[at].0;
        let [a, b] = [(); 2].map(|()| self.value(at, state[part].arity() - 1));
        if self.is_present(state, a) && self.is_present(state, b) {
            let image =
                |value| [(a, b), (b, a)].into_iter().find(|it| it.0 == value).map_or(value, |it| it.1);
            state[part] = Relation::from_cells(
                state[part].arity(),
                state[part].cells().into_iter().map(image).collect(),
            );
        }
    }

    fn remove_atom(&mut self, state: &mut State, at: usize) {
        let (atom, mut taken) = (self.value(at, 0), Vec::new());
        for &(part, _) in &self.parts {
            edit(state, part, |tuples| {
                taken
                    .extend(tuples.iter().filter(|tuple| tuple.contains(&atom)).map(|it| (part, it.clone())));
                tuples.retain(|tuple| !tuple.contains(&atom));
            });
        }
        self.absent.push(taken);
    }

    fn restore_atom(&mut self, state: &mut State) {
        for (part, tuple) in self.absent.pop().unwrap_or_default() {
            let key = &tuple[..tuple.len() - 1];
            if matches!(part, Part::Sig(_))
                || tuple.iter().all(|&value| self.is_present(state, value))
                    && !state[part].tuples().iter().any(|other| other.starts_with(key))
            {
                edit(state, part, |tuples| tuples.extend([tuple]));
            }
        }
    }
}
