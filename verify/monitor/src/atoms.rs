//! Which objects of a run still need an atom. A number is used again once its object no longer matters.
//!
//! An object that is in no frame and in no obligation that is awake gives up its atom. If a table or a sleeper
//! knows it, its id passes to a ghost, and comes back to the object when it returns or is woken. So a run of a
//! million jobs, five at a time, has about ten atoms.

use std::collections::BTreeMap;
use std::hash::Hash;
use std::sync::Arc;

use embee_state::{Atom, AtomTable, State, Universe, Value};
use foldhash::HashMap;

use crate::diagram::{Id, Ids, is_ghost};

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
    /// The objects whose ids have passed to ghosts, with their names.
    ghosts: HashMap<Id, (K, String)>,
    ghost_of: HashMap<K, Id>,
}

/// How the atoms of one dump were numbered.
#[derive(Default)]
pub struct Admission {
    /// By the dump's own atom.
    pub atoms: Vec<Atom>,
    pub newcomers: Vec<Value>,
    /// The second atom of each pair no longer shares the first one's obligations, and needs a copy.
    pub splits: Vec<(Atom, Atom)>,
}

impl<K: Key> Atoms<K> {
    pub fn new() -> Self {
        let mut table = AtomTable::default();
        table.add_anonymous("(an object yet to come)".to_owned());
        Self {
            table,
            last_seen: vec![None],
            doubles: BTreeMap::new(),
            ghosts: HashMap::default(),
            ghost_of: HashMap::default(),
        }
    }

    pub fn universe(&self) -> &Arc<Universe> {
        self.table.universe()
    }

    pub fn admit(
        &mut self,
        universe: &Universe,
        key: impl Fn(Atom) -> K,
        step: usize,
        ids: &mut Ids,
    ) -> Admission {
        let mut admission =
            Admission { atoms: Vec::with_capacity(universe.atom_count() as usize), ..Admission::default() };
        for own in 0..universe.atom_count() {
            let name = || universe.label(Value::atom(own));
            let (atom, is_new) = self.atom_of(key(own), name, step, ids, &mut admission.splits);
            admission.newcomers.extend(is_new.then_some(Value::atom(atom)));
            admission.atoms.push(atom);
        }
        admission
    }

    /// For atoms that the step before had too.
    pub fn see_again(&mut self, atoms: &[Atom], step: usize) {
        atoms.iter().for_each(|&atom| self.last_seen[atom as usize] = Some(step));
    }

    /// The value of an id, for an obligation that wakes. An object gets an atom that stands for it alone.
    pub fn summon(&mut self, id: Id, step: usize, ids: &mut Ids, splits: &mut Vec<(Atom, Atom)>) -> Value {
        let value = ids.value(id);
        if is_ghost(value) {
            let (key, name) = self.ghosts[&id].clone();
            return Value::atom(self.atom_of(key, || name, step, ids, splits).0);
        }
        if let Some(atom) = value.as_atom() {
            self.single_out(atom, step, ids, splits);
        }
        value
    }

    /// With whether the object had neither an atom nor a stand-in.
    fn atom_of(
        &mut self,
        key: K,
        name: impl FnOnce() -> String,
        step: usize,
        ids: &mut Ids,
        splits: &mut Vec<(Atom, Atom)>,
    ) -> (Atom, bool) {
        if let Some(atom) = self.table.find(&key) {
            self.single_out(atom, step, ids, splits);
            return (atom, false);
        }
        let stand_in =
            self.doubles.iter_mut().find_map(|(&atom, doubles)| doubles.remove(&key).map(|_| atom));
        let atom = self.allocate(key, name(), step, ids);
        splits.extend(stand_in.map(|stand_in| (stand_in, atom)));
        (atom, stand_in.is_none())
    }

    /// An object that is back cannot stand for those that are still gone, so one of them takes over.
    fn single_out(&mut self, atom: Atom, step: usize, ids: &mut Ids, splits: &mut Vec<(Atom, Atom)>) {
        let seen = self.last_seen[atom as usize].replace(step).unwrap_or(step);
        let mut doubles = self.doubles.remove(&atom).unwrap_or_default();
        if let Some((key, name)) = doubles.pop_first() {
            let heir = self.allocate(key, name, seen, ids);
            self.doubles.insert(heir, doubles);
            splits.push((atom, heir));
        }
    }

    fn allocate(&mut self, key: K, name: String, last_seen: usize, ids: &mut Ids) -> Atom {
        let id = self.ghost_of.remove(&key);
        let atom = self.table.intern(key, || name);
        if let Some(id) = id {
            self.ghosts.remove(&id);
            ids.assign(id, Value::atom(atom));
        }
        self.last_seen.resize(self.last_seen.len().max(atom as usize + 1), None);
        self.last_seen[atom as usize] = Some(last_seen);
        atom
    }

    /// Forgets the objects whose ids are not `kept`.
    pub fn forget_ghosts(&mut self, kept: &[bool]) {
        self.ghosts.retain(|&id, _| kept[id as usize]);
        self.ghost_of.retain(|_, id| kept[*id as usize]);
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
    pub fn retire(&mut self, atom: Atom, stand_in: Option<Atom>, ids: &mut Ids) {
        let Some(key) = self.table.remove(atom) else { return };
        self.last_seen[atom as usize] = None;
        let name = self.universe().name(Value::atom(atom));
        if let Some(id) = ids.vacate(atom) {
            self.ghost_of.insert(key.clone(), id);
            self.ghosts.insert(id, (key.clone(), name.clone()));
        }
        let doubles = self.doubles.remove(&atom).unwrap_or_default();
        if let Some(stand_in) = stand_in {
            self.doubles.entry(stand_in).or_default().extend(doubles.into_iter().chain([(key, name)]));
        }
    }

    /// A dump's state in the run's numbering.
    pub fn translate(&self, state: &State, atoms: &[Atom]) -> State {
        self.table.translate_state(state, atoms)
    }
}
