//! Gives the objects of a run their atoms, and uses a number again once its object no longer matters.
//!
//! The invariant is that an object has an atom while it is in a frame or in an obligation that is awake. If a table
//! or a sleeper knows it after that, its id passes to a tombstone, and comes back to the object when it returns or
//! is woken. So a run of a million jobs, five at a time, has about ten atoms.

use std::collections::BTreeMap;
use std::hash::Hash;
use std::sync::Arc;

use embee_state::{Atom, AtomTable, State, StateValue, Universe};
use foldhash::HashMap;

use crate::diagram::{ValueId, ValueIds, is_tombstone};

/// Stands for every object that the run has not yet shown.
pub const FRESH: Atom = 0;

/// What tells an object from all others throughout a run.
pub trait ObjectKey: Clone + Ord + Hash {}

impl<K: Clone + Ord + Hash> ObjectKey for K {}

pub struct Atoms<K> {
    table: AtomTable<K>,
    /// By atom: the last step that had it, or `None` for an atom that no object has.
    last_seen: Vec<Option<usize>>,
    /// By atom: a number that is new each time that the atom is given to an object.
    generations: Vec<u64>,
    /// Objects that have gone, with their names, under an atom that has gone too and represents them.
    represented: BTreeMap<Atom, BTreeMap<K, String>>,
    /// The objects whose ids have passed to tombstones, with their names.
    tombstones: HashMap<ValueId, (K, String)>,
    tombstone_of: HashMap<K, ValueId>,
    /// The objects that come at one step get their atoms in the order of their keys, and not in that of the dump.
    /// The numbers are then the same whether or not the step has a dump.
    pub numbers_by_key: bool,
}

/// How the atoms of one dump were numbered.
#[derive(Default)]
pub struct Admission {
    /// By the dump's own atom.
    pub atoms: Vec<Atom>,
    pub newcomers: Vec<StateValue>,
    /// The second atom of each pair no longer shares the first one's obligations, and needs a copy.
    pub splits: Vec<(Atom, Atom)>,
}

impl<K: ObjectKey> Atoms<K> {
    pub fn new() -> Self {
        let mut table = AtomTable::default();
        table.add_anonymous("(an object yet to come)".to_owned());
        Self {
            table,
            last_seen: vec![None],
            generations: vec![0],
            represented: BTreeMap::new(),
            tombstones: HashMap::default(),
            tombstone_of: HashMap::default(),
            numbers_by_key: false,
        }
    }

    pub fn universe(&self) -> &Arc<Universe> {
        self.table.universe()
    }

    /// Numbers the `count` atoms of a dump, which have these keys and names.
    pub fn admit(
        &mut self,
        count: Atom,
        key: impl Fn(Atom) -> K,
        name: impl Fn(Atom) -> String,
        step: usize,
        ids: &mut ValueIds,
    ) -> Admission {
        let mut admission = Admission { atoms: vec![FRESH; count as usize], ..Admission::default() };
        let mut number = |this: &mut Self, key: K, own: Atom| {
            let (atom, is_new) = this.atom_of(key, || name(own), step, ids, &mut admission.splits);
            admission.newcomers.extend(is_new.then_some(StateValue::atom(atom)));
            admission.atoms[own as usize] = atom;
        };
        let (mut coming, mut staying) = (Vec::new(), Vec::new());
        for (key, own) in (0..count).map(|own| (key(own), own)) {
            if !self.numbers_by_key {
                number(self, key, own);
            } else if let Some(atom) = self.find(&key).filter(|&atom| self.represented_count(atom) == 0) {
                staying.push((own, atom));
            } else {
                coming.push((key, own));
            }
        }
        coming.sort_unstable();
        coming.into_iter().for_each(|(key, own)| number(self, key, own));
        for (own, atom) in staying {
            self.see_again(atom, step);
            admission.atoms[own as usize] = atom;
        }
        admission
    }

    pub fn find(&self, key: &K) -> Option<Atom> {
        self.table.find(key)
    }

    pub fn generation(&self, atom: Atom) -> u64 {
        self.generations[atom as usize]
    }

    /// Whether the atom is still of this generation, and was in the step before this one.
    pub fn was_just_seen(&self, atom: Atom, generation: u64, step: usize) -> bool {
        self.generation(atom) == generation
            && self.last_seen[atom as usize].is_some_and(|seen| seen + 1 == step)
    }

    /// For an atom that stands for no other object, as is so if the step before had it too.
    pub fn see_again(&mut self, atom: Atom, step: usize) {
        debug_assert_eq!(self.represented_count(atom), 0, "only an absent object represents others");
        self.last_seen[atom as usize] = Some(step);
    }

    /// The value of an id, for an obligation that wakes. An object gets an atom that stands for it alone.
    pub fn restore(
        &mut self,
        id: ValueId,
        step: usize,
        ids: &mut ValueIds,
        splits: &mut Vec<(Atom, Atom)>,
    ) -> StateValue {
        let value = ids.value(id);
        if is_tombstone(value) {
            let (key, name) = self.tombstones[&id].clone();
            return StateValue::atom(self.atom_of(key, || name, step, ids, splits).0);
        }
        if let Some(atom) = value.as_atom() {
            self.single_out(atom, step, ids, splits);
        }
        value
    }

    /// Also says whether the object is new: it had no atom, and no other represented it.
    fn atom_of(
        &mut self,
        key: K,
        name: impl FnOnce() -> String,
        step: usize,
        ids: &mut ValueIds,
        splits: &mut Vec<(Atom, Atom)>,
    ) -> (Atom, bool) {
        if let Some(atom) = self.table.find(&key) {
            self.single_out(atom, step, ids, splits);
            return (atom, false);
        }
        let representative = self
            .represented
            .iter_mut()
            .find_map(|(&atom, represented)| represented.remove(&key).map(|_| atom));
        let atom = self.allocate(key, name(), step, ids);
        splits.extend(representative.map(|representative| (representative, atom)));
        (atom, representative.is_none())
    }

    /// An object that is back cannot stand for those that are still gone, so one of them takes over.
    fn single_out(&mut self, atom: Atom, step: usize, ids: &mut ValueIds, splits: &mut Vec<(Atom, Atom)>) {
        let seen = self.last_seen[atom as usize].replace(step).unwrap_or(step);
        let mut represented = self.represented.remove(&atom).unwrap_or_default();
        if let Some((key, name)) = represented.pop_first() {
            let heir = self.allocate(key, name, seen, ids);
            self.represented.insert(heir, represented);
            splits.push((atom, heir));
        }
    }

    fn allocate(&mut self, key: K, name: String, last_seen: usize, ids: &mut ValueIds) -> Atom {
        let id = self.tombstone_of.remove(&key);
        let atom = self.table.intern(key, || name);
        if let Some(id) = id {
            self.tombstones.remove(&id);
            ids.assign(id, StateValue::atom(atom));
        }
        self.last_seen.resize(self.last_seen.len().max(atom as usize + 1), None);
        self.last_seen[atom as usize] = Some(last_seen);
        self.generations.resize(self.last_seen.len(), 0);
        self.generations[atom as usize] += 1;
        atom
    }

    /// Forgets the objects whose ids are not `kept`.
    pub fn forget_tombstones(&mut self, kept: &[bool]) {
        self.tombstones.retain(|&id, _| kept[id as usize]);
        self.tombstone_of.retain(|_, id| kept[*id as usize]);
    }

    /// Each atom in use, with the last step that had it.
    pub fn last_seen(&self) -> impl Iterator<Item = (Atom, usize)> {
        (0..).zip(&self.last_seen).filter_map(|(atom, &step)| Some((atom, step?)))
    }

    /// The names of the further objects that an atom stands for.
    pub fn represented(&self, atom: Atom) -> impl Iterator<Item = &str> {
        self.represented
            .get(&atom)
            .into_iter()
            .flat_map(|represented| represented.values().map(|name| &**name))
    }

    pub fn represented_count(&self, atom: Atom) -> usize {
        self.represented.get(&atom).map_or(0, BTreeMap::len)
    }

    /// Frees an atom. Its objects are left to `representative`, or else forgotten.
    pub fn retire(&mut self, atom: Atom, representative: Option<Atom>, ids: &mut ValueIds) {
        let Some(key) = self.table.remove(atom) else { return };
        self.last_seen[atom as usize] = None;
        let name = self.universe().name(StateValue::atom(atom));
        if let Some(id) = ids.vacate(atom) {
            self.tombstone_of.insert(key.clone(), id);
            self.tombstones.insert(id, (key.clone(), name.clone()));
        }
        let represented = self.represented.remove(&atom).unwrap_or_default();
        if let Some(representative) = representative {
            self.represented
                .entry(representative)
                .or_default()
                .extend(represented.into_iter().chain([(key, name)]));
        }
    }

    /// A dump's state in the run's numbering.
    pub fn translate(&self, state: &State, atoms: &[Atom]) -> State {
        self.table.translate_state(state, atoms)
    }
}
