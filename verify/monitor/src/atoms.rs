//! One numbering of atoms for a whole run. A number is used again once its object no longer matters.

use std::collections::BTreeMap;
use std::hash::Hash;
use std::sync::{Arc, PoisonError, RwLock};

use embee_state::{Atom, AtomNames, Layout, Relation, State, Universe, Unpacked, Value};
use foldhash::HashMap;

/// Stands for every object that the run has not yet shown.
pub const STRANGER: Atom = 0;

/// What tells an object from all others throughout a run.
pub trait Key: Clone + Ord + Hash {}

impl<K: Clone + Ord + Hash> Key for K {}

struct Names(RwLock<Vec<Box<str>>>);

impl AtomNames for Names {
    fn count(&self) -> u32 {
        self.0.read().unwrap_or_else(PoisonError::into_inner).len() as u32
    }

    fn name(&self, atom: Atom) -> String {
        self.0.read().unwrap_or_else(PoisonError::into_inner)[atom as usize].to_string()
    }
}

struct Object<K> {
    key: K,
    last_seen: usize,
}

pub struct Atoms<K> {
    pub universe: Arc<Universe>,
    names: Arc<Names>,
    /// By atom; `None` for one that is free.
    objects: Vec<Option<Object<K>>>,
    by_key: HashMap<K, Atom>,
    free: Vec<Atom>,
    /// Objects that have gone, with their names, under an atom that has gone too and stands for them.
    doubles: BTreeMap<Atom, BTreeMap<K, Box<str>>>,
}

/// How the atoms of one dump were numbered.
#[derive(Default)]
pub struct Admission {
    /// By the dump's own atom.
    pub atoms: Vec<Atom>,
    pub newcomers: Vec<Value>,
    /// The second atom of each pair no longer shares the first one's past and obligations, and needs a copy.
    pub splits: Vec<(Atom, Atom)>,
}

impl<K: Key> Atoms<K> {
    pub fn new() -> Self {
        let names = Arc::new(Names(RwLock::new(vec!["(an object yet to come)".into()])));
        Self {
            universe: Arc::new(Universe::new(names.clone(), None)),
            names,
            objects: vec![None],
            by_key: HashMap::default(),
            free: Vec::new(),
            doubles: BTreeMap::new(),
        }
    }

    pub fn admit(&mut self, universe: &Universe, key: impl Fn(Atom) -> K, step: usize) -> Admission {
        let mut admission =
            Admission { atoms: Vec::with_capacity(universe.atom_count() as usize), ..Admission::default() };
        for own in 0..universe.atom_count() {
            let key = key(own);
            let atom = match self.by_key.get(&key) {
                Some(&atom) => {
                    admission.splits.extend(self.hand_over_doubles(atom).map(|heir| (atom, heir)));
                    atom
                }
                None => {
                    let stand_in = self
                        .doubles
                        .iter_mut()
                        .find_map(|(&atom, doubles)| doubles.remove(&key).map(|_| atom));
                    let atom = self
                        .allocate(Object { key, last_seen: step }, universe.name(Value::atom(own)).into());
                    match stand_in {
                        Some(stand_in) => admission.splits.push((stand_in, atom)),
                        None => admission.newcomers.push(Value::atom(atom)),
                    }
                    atom
                }
            };
            self.objects[atom as usize].iter_mut().for_each(|object| object.last_seen = step);
            admission.atoms.push(atom);
        }
        admission
    }

    /// An object that is back cannot stand for those that are still gone, so one of them takes over.
    fn hand_over_doubles(&mut self, atom: Atom) -> Option<Atom> {
        let mut doubles = self.doubles.remove(&atom)?;
        let (key, name) = doubles.pop_first()?;
        let heir =
            self.allocate(Object { key, last_seen: self.objects[atom as usize].as_ref()?.last_seen }, name);
        self.doubles.insert(heir, doubles);
        Some(heir)
    }

    fn allocate(&mut self, object: Object<K>, name: Box<str>) -> Atom {
        let mut names = self.names.0.write().unwrap_or_else(PoisonError::into_inner);
        let atom = self.free.pop().unwrap_or_else(|| {
            names.push(Box::default());
            self.objects.push(None);
            names.len() as Atom - 1
        });
        names[atom as usize] = name;
        self.by_key.insert(object.key.clone(), atom);
        self.objects[atom as usize] = Some(object);
        atom
    }

    /// Each atom in use, with the last step that had it.
    pub fn last_seen(&self) -> impl Iterator<Item = (Atom, usize)> {
        (0..).zip(&self.objects).filter_map(|(atom, object)| Some((atom, object.as_ref()?.last_seen)))
    }

    /// The names of the further objects that an atom stands for.
    pub fn doubles(&self, atom: Atom) -> impl Iterator<Item = &str> {
        self.doubles.get(&atom).into_iter().flat_map(|doubles| doubles.values().map(|name| &**name))
    }

    pub fn double_count(&self, atom: Atom) -> usize {
        self.doubles.get(&atom).map_or(0, BTreeMap::len)
    }

    /// Frees an atom. Its objects are left to `stand_in`, or else forgotten.
    pub fn retire(&mut self, atom: Atom, stand_in: Option<Atom>) {
        let Some(Object { key, .. }) = self.objects[atom as usize].take() else { return };
        self.by_key.remove(&key);
        self.free.push(atom);
        let doubles = self.doubles.remove(&atom).unwrap_or_default();
        if let Some(stand_in) = stand_in {
            let name = self.names.name(atom).into();
            self.doubles.entry(stand_in).or_default().extend(doubles.into_iter().chain([(key, name)]));
        }
    }

    /// A dump's state in the run's numbering.
    pub fn translate(&self, state: &State, atoms: &[Atom]) -> State {
        let value = |value: Value| match value.unpack() {
            Unpacked::Atom(atom) => Value::atom(atoms[atom as usize]),
            _ => self.universe.adopt(&state.universe, value),
        };
        let relation = |relation: &Relation| match relation.layout() {
            Layout::Column { first, values } => {
                let mut column = vec![Value::EMPTY; self.objects.len()];
                for (&owner, &target) in atoms.iter().skip(*first as usize).zip(values) {
                    column[owner as usize] = value(target);
                }
                Relation::new(2, Layout::Column { first: 0, values: column })
            }
            _ => Relation::from_cells(relation.arity(), relation.cells().into_iter().map(value).collect()),
        };
        State {
            universe: self.universe.clone(),
            integers: state.integers,
            sigs: state.sigs.iter().map(relation).collect(),
            fields: state.fields.iter().map(relation).collect(),
            strings: relation(&state.strings),
            open: state.open.clone(),
        }
    }
}
