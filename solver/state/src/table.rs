//! One numbering of atoms for many states.
//!
//! Each dump numbers its atoms from 0 in its own way. To compare two dumps, an object must have the same
//! atom in both. The table gives each key one atom, and keeps it until the key is removed.
//!
//! For example, if the first dump has `[Node#7, Node#9]` and the second `[Node#9, Node#4]`, the table
//! numbers them `[0, 1]` and `[1, 2]`.

use std::hash::Hash;
use std::sync::{Arc, PoisonError, RwLock};

use foldhash::HashMap;

use crate::{Atom, AtomNames, Layout, Relation, State, StateValue, Universe};

/// The number of a removed key is used again, so the atoms stay dense in a long run.
pub struct AtomTable<K> {
    universe: Arc<Universe>,
    names: Arc<SharedNames>,
    /// By atom; `None` for a number that is free.
    keys: Vec<Option<K>>,
    atoms: HashMap<K, Atom>,
    free: Vec<Atom>,
}

/// Shared with the universe, which must see the names of atoms that are added later.
#[derive(Default)]
struct SharedNames(RwLock<Vec<Box<str>>>);

impl AtomNames for SharedNames {
    fn count(&self) -> u32 {
        self.0.read().unwrap_or_else(PoisonError::into_inner).len() as u32
    }

    fn name(&self, atom: Atom) -> String {
        self.0.read().unwrap_or_else(PoisonError::into_inner)[atom as usize].to_string()
    }
}

impl<K> Default for AtomTable<K> {
    fn default() -> Self {
        let names = Arc::new(SharedNames::default());
        let universe = Arc::new(Universe::new(names.clone(), None));
        Self { universe, names, keys: Vec::new(), atoms: HashMap::default(), free: Vec::new() }
    }
}

impl<K: Clone + Eq + Hash> AtomTable<K> {
    /// The universe of every state and relation that the table has translated.
    pub fn universe(&self) -> &Arc<Universe> {
        &self.universe
    }

    pub fn find(&self, key: &K) -> Option<Atom> {
        self.atoms.get(key).copied()
    }

    /// The key's atom. A key that is new gets one, which reports call `name`.
    pub fn intern(&mut self, key: K, name: impl FnOnce() -> String) -> Atom {
        if let Some(atom) = self.find(&key) {
            return atom;
        }
        let atom = self.add_anonymous(name());
        self.atoms.insert(key.clone(), atom);
        self.keys[atom as usize] = Some(key);
        atom
    }

    /// An atom that no key leads to.
    pub fn add_anonymous(&mut self, name: String) -> Atom {
        let mut names = self.names.0.write().unwrap_or_else(PoisonError::into_inner);
        let atom = self.free.pop().unwrap_or_else(|| {
            names.push(Box::default());
            self.keys.push(None);
            names.len() as Atom - 1
        });
        names[atom as usize] = name.into();
        atom
    }

    /// Frees the atom's number, and gives its key back.
    pub fn remove(&mut self, atom: Atom) -> Option<K> {
        let key = self.keys[atom as usize].take()?;
        self.atoms.remove(&key);
        self.free.push(atom);
        Some(key)
    }

    /// A dump's state in the table's numbering. `atoms` has the table's atom for each of the dump's own.
    pub fn translate_state(&self, state: &State, atoms: &[Atom]) -> State {
        let translate = |relation| self.translate(relation, &state.universe, atoms);
        State {
            universe: self.universe.clone(),
            integers: state.integers,
            sigs: state.sigs.iter().map(translate).collect(),
            fields: state.fields.iter().map(translate).collect(),
            strings: translate(&state.strings),
            open: state.open.clone(),
        }
    }

    /// As [`Self::translate_state`], for one relation over the universe `from`.
    pub fn translate(&self, relation: &Relation, from: &Universe, atoms: &[Atom]) -> Relation {
        let translate = |value: StateValue| match value.as_atom() {
            Some(atom) => StateValue::atom(atoms[atom as usize]),
            None => self.universe.adopt(from, value),
        };
        match relation.layout() {
            Layout::Column { first, values } => {
                let mut column = vec![StateValue::EMPTY; self.keys.len()];
                for (&owner, &target) in atoms.iter().skip(*first as usize).zip(values) {
                    column[owner as usize] = translate(target);
                }
                Relation::new(2, Layout::Column { first: 0, values: column })
            }
            _ => {
                Relation::from_cells(relation.arity(), relation.cells().into_iter().map(translate).collect())
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_keeps_its_atom_until_it_is_removed() {
        let mut table = AtomTable::default();
        let mut intern = |key: u32| table.intern(key, || format!("Node#{key}"));
        assert_eq!([7, 9, 9, 4].map(&mut intern), [0, 1, 1, 2]);
        assert_eq!(table.remove(0), Some(7));
        assert_eq!(table.intern(5, || "Node#5".to_owned()), 0);
        assert_eq!((table.find(&7), table.find(&9)), (None, Some(1)));
        assert_eq!(table.universe().name(StateValue::atom(0)), "Node#5");
    }
}
