//! Which objects of a run still need an atom. A number is used again once its object no longer matters.

use std::collections::BTreeMap;
use std::hash::Hash;
use std::sync::Arc;

use embee_state::{Atom, AtomTable, State, Universe, Value};

/// Stands for every object that the run has not yet shown.
pub const STRANGER: Atom = 0;

/// What tells an object from all others throughout a run.
pub trait Key: Clone + Ord + Hash {}

impl<K: Clone + Ord + Hash> Key for K {}

pub struct Atoms<K> {
    table: AtomTable<K>,
    /// By atom: the last step that had it, or `None` for an atom that no object has.
    last_seen: Vec<Option<usize>>,
    /// Objects that have gone, with their names, under an atom that has gone too and stands for them.
    doubles: BTreeMap<Atom, BTreeMap<K, String>>,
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
        let mut table = AtomTable::default();
        table.add_anonymous("(an object yet to come)".to_owned());
        Self { table, last_seen: vec![None], doubles: BTreeMap::new() }
    }

    pub fn universe(&self) -> &Arc<Universe> {
        self.table.universe()
    }

    pub fn admit(&mut self, universe: &Universe, key: impl Fn(Atom) -> K, step: usize) -> Admission {
        let mut admission =
            Admission { atoms: Vec::with_capacity(universe.atom_count() as usize), ..Admission::default() };
        for own in 0..universe.atom_count() {
            let key = key(own);
            let atom = match self.table.find(&key) {
                Some(atom) => {
                    admission.splits.extend(self.hand_over_doubles(atom).map(|heir| (atom, heir)));
                    atom
                }
                None => {
                    let stand_in = self
                        .doubles
                        .iter_mut()
                        .find_map(|(&atom, doubles)| doubles.remove(&key).map(|_| atom));
                    let atom = self.allocate(key, universe.label(Value::atom(own)), step);
                    match stand_in {
                        Some(stand_in) => admission.splits.push((stand_in, atom)),
                        None => admission.newcomers.push(Value::atom(atom)),
                    }
                    atom
                }
            };
            self.last_seen[atom as usize] = Some(step);
            admission.atoms.push(atom);
        }
        admission
    }

    /// An object that is back cannot stand for those that are still gone, so one of them takes over.
    fn hand_over_doubles(&mut self, atom: Atom) -> Option<Atom> {
        let mut doubles = self.doubles.remove(&atom)?;
        let (key, name) = doubles.pop_first()?;
        let heir = self.allocate(key, name, self.last_seen[atom as usize]?);
        self.doubles.insert(heir, doubles);
        Some(heir)
    }

    fn allocate(&mut self, key: K, name: String, last_seen: usize) -> Atom {
        let atom = self.table.intern(key, || name);
        self.last_seen.resize(self.last_seen.len().max(atom as usize + 1), None);
        self.last_seen[atom as usize] = Some(last_seen);
        atom
    }

    /// Each atom in use, with the last step that had it.
    pub fn last_seen(&self) -> impl Iterator<Item = (Atom, usize)> {
        (0..).zip(&self.last_seen).filter_map(|(atom, &step)| Some((atom, step?)))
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
        let Some(key) = self.table.remove(atom) else { return };
        self.last_seen[atom as usize] = None;
        let doubles = self.doubles.remove(&atom).unwrap_or_default();
        if let Some(stand_in) = stand_in {
            let name = self.universe().name(Value::atom(atom));
            self.doubles.entry(stand_in).or_default().extend(doubles.into_iter().chain([(key, name)]));
        }
    }

    /// A dump's state in the run's numbering.
    pub fn translate(&self, state: &State, atoms: &[Atom]) -> State {
        self.table.translate_state(state, atoms)
    }
}
