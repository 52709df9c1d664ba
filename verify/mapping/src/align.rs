//! Several states over one universe, with their atoms matched by identity.

use std::sync::Arc;

use embee_spec::Spec;
use embee_state::{Atom, AtomNames, Part, Relation, State, Universe, Value};
use foldhash::HashMap;

use crate::build::set_order;
use crate::{Mapped, Unknown};

pub struct Aligned {
    /// Each holds only the atoms that exist in it, but an order covers those of all the states.
    pub states: Vec<State>,
    /// The orders that could not be carried over.
    pub unknown: Vec<Unknown>,
    origins: Arc<Origins>,
    universe: Arc<Universe>,
}

struct Origins {
    universes: Vec<Arc<Universe>>,
    /// By step and then by the step's own atom.
    shared: Vec<Vec<Atom>>,
    /// By shared atom: the first step that has it, its atom there, and whether it was split off.
    first: Vec<(usize, Atom, bool)>,
}

impl AtomNames for Origins {
    fn count(&self) -> u32 {
        self.first.len() as u32
    }

    fn name(&self, atom: Atom) -> String {
        let (step, own, is_split) = self.first[atom as usize];
        self.universes[step].name(Value::atom(own)) + if is_split { "'" } else { "" }
    }
}

pub fn align(spec: &Spec, steps: &[&Mapped]) -> Aligned {
    align_split(spec, steps, &[])
}

/// Each atom in `split`, given with its step, is kept apart from its namesakes in the other steps.
pub fn align_split(spec: &Spec, steps: &[&Mapped], split: &[(usize, Atom)]) -> Aligned {
    let universes: Vec<_> = steps.iter().map(|mapped| mapped.state.universe.clone()).collect();
    let (mut known, mut first, mut shared) = (HashMap::default(), Vec::new(), Vec::new());
    for (step, mapped) in steps.iter().enumerate() {
        let share = |atom| {
            let is_split = split.contains(&(step, atom));
            *known.entry((mapped.identity(atom), is_split.then_some(step))).or_insert_with(|| {
                first.push((step, atom, is_split));
                first.len() as Atom - 1
            })
        };
        shared.push((0..universes[step].atom_count()).map(share).collect());
    }
    let origins = Arc::new(Origins { universes, shared, first });
    let universe = Arc::new(Universe::new(origins.clone(), None));
    let mut aligned = Aligned { states: Vec::new(), unknown: Vec::new(), origins, universe };
    aligned.states =
        steps.iter().enumerate().map(|(step, mapped)| aligned.carry(step, &mapped.state)).collect();
    aligned.order(spec, steps);
    aligned
}

impl Aligned {
    /// A relation of a step's own state, in the shared universe.
    pub fn translate(&self, step: usize, relation: &Relation) -> Relation {
        let mut cells = relation.cells();
        cells.iter_mut().for_each(|cell| *cell = self.value(step, *cell));
        Relation::from_cells(relation.arity(), cells)
    }

    fn value(&self, step: usize, value: Value) -> Value {
        let own = &self.origins.universes[step];
        match value.as_atom() {
            Some(atom) => Value::atom(self.origins.shared[step][atom as usize]),
            None if value.as_small().is_some() => value,
            None => match own.as_integer(value) {
                Some(number) => self.universe.integer(&number),
                None => own.as_string(value).map_or(value, |text| self.universe.string(&text)),
            },
        }
    }

    /// A shared atom as the step's own state numbers it, if it exists there. Takes linear time.
    pub fn origin(&self, step: usize, atom: Atom) -> Option<Atom> {
        self.origins.shared[step].iter().position(|&shared| shared == atom).map(|own| own as Atom)
    }

    fn carry(&self, step: usize, state: &State) -> State {
        let all = |relations: &[Relation]| {
            relations.iter().map(|relation| self.translate(step, relation)).collect()
        };
        State {
            universe: self.universe.clone(),
            integers: state.integers,
            sigs: all(&state.sigs),
            fields: all(&state.fields),
            strings: self.translate(step, &state.strings),
            open: state.open.clone(),
        }
    }

    fn order(&mut self, spec: &Spec, steps: &[&Mapped]) {
        let Some(mut whole) = self.states.first().cloned().filter(|_| !spec.orderings.is_empty()) else {
            return;
        };
        let union = |pick: &dyn Fn(&State) -> &Relation| {
            Relation::from_cells(1, self.states.iter().flat_map(|state| pick(state).cells()).collect())
        };
        whole.sigs = spec.sig_ids().map(|sig| union(&|state| &state[sig])).collect();
        whole.strings = union(&|state| &state.strings);
        for (index, ordering) in spec.orderings.iter().enumerate() {
            let fields = [ordering.first, ordering.next];
            let parts = fields.map(Part::Field);
            whole.open.clear();
            fields
                .iter()
                .for_each(|field| whole.fields[field.index()] = Relation::empty(whole[*field].arity()));
            let key = |atom: Atom| {
                let (step, own, _) = self.origins.first[atom as usize];
                steps[step].sort_keys.get(&steps[step].census, index, own)
            };
            if let Err(reason) = set_order(spec, ordering, &mut whole, key) {
                self.unknown.extend(parts.map(|part| Unknown { part, reason: reason.clone() }));
            }
            for state in &mut self.states {
                fields.iter().for_each(|field| state.fields[field.index()] = whole[*field].clone());
                state.open.retain(|part| !parts.contains(part));
                state.open.extend(&whole.open);
            }
        }
    }
}
