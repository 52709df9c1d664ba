//! What values stand for: atoms' names, strings and big integers.

use std::borrow::Cow;
use std::hash::Hash;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use foldhash::HashMap;
use num_bigint::BigInt;
use num_traits::ToPrimitive;

use crate::{Atom, Unpacked, Value};

/// Names are made on demand, since a million atoms are never all printed.
pub trait AtomNames: Send + Sync {
    fn count(&self) -> u32;

    /// As reports print it: `Node#7` or `Node$0`. No two atoms share a name.
    fn name(&self, atom: Atom) -> String;

    fn find(&self, name: &str) -> Option<Atom> {
        (0..self.count()).find(|&atom| self.name(atom) == name)
    }
}

/// Distinct strings, numbered from 0. A heap's own table serves, without a copy.
pub trait Strings: Send + Sync {
    fn count(&self) -> u32;
    fn get(&self, index: u32) -> &str;
    fn find(&self, text: &str) -> Option<u32>;
}

impl AtomNames for Vec<String> {
    fn count(&self) -> u32 {
        self.len() as u32
    }

    fn name(&self, atom: Atom) -> String {
        self[atom as usize].clone()
    }
}

/// Shared by the states of a trace, and by everything evaluated over them.
pub struct Universe {
    names: Arc<dyn AtomNames>,
    strings: Option<Arc<dyn Strings>>,
    later_strings: Mutex<Interner<String>>,
    big_integers: Mutex<Interner<BigInt>>,
}

impl Universe {
    pub fn new(names: Arc<dyn AtomNames>, strings: Option<Arc<dyn Strings>>) -> Self {
        Self { names, strings, later_strings: Mutex::default(), big_integers: Mutex::default() }
    }

    pub fn named(names: Vec<String>) -> Self {
        Self::new(Arc::new(names), None)
    }

    pub fn atom_count(&self) -> u32 {
        self.names.count()
    }

    pub fn find_atom(&self, name: &str) -> Option<Atom> {
        self.names.find(name)
    }

    pub fn string(&self, text: &str) -> Value {
        let known = self.strings.as_ref().and_then(|strings| strings.find(text));
        Value::text(
            known.unwrap_or_else(|| {
                self.first_later_string() + lock(&self.later_strings).intern(text.to_owned())
            }),
        )
    }

    pub fn integer(&self, number: &BigInt) -> Value {
        let small = number.to_i64().and_then(Value::small);
        small.unwrap_or_else(|| Value::big(lock(&self.big_integers).intern(number.clone())))
    }

    pub fn as_integer(&self, value: Value) -> Option<BigInt> {
        match value.unpack() {
            Unpacked::Small(number) => Some(number.into()),
            Unpacked::Big(index) => Some(lock(&self.big_integers).items[index as usize].clone()),
            _ => None,
        }
    }

    pub fn as_string(&self, value: Value) -> Option<Cow<'_, str>> {
        let Unpacked::Text(index) = value.unpack() else { return None };
        match index.checked_sub(self.first_later_string()) {
            Some(later) => Some(lock(&self.later_strings).items[later as usize].clone().into()),
            None => self.strings.as_ref().map(|strings| strings.get(index).into()),
        }
    }

    /// An atom's name, an integer's digits, or a string between quotes, unescaped as in Alloy.
    pub fn name(&self, value: Value) -> String {
        if let Some(atom) = value.as_atom() {
            self.names.name(atom)
        } else if let Some(number) = self.as_integer(value) {
            number.to_string()
        } else {
            self.as_string(value).map_or_else(|| "none".to_owned(), |text| format!("\"{text}\""))
        }
    }

    fn first_later_string(&self) -> u32 {
        self.strings.as_ref().map_or(0, |strings| strings.count())
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

#[derive(Default)]
struct Interner<T> {
    items: Vec<T>,
    indices: HashMap<T, u32>,
}

impl<T: Clone + Eq + Hash> Interner<T> {
    fn intern(&mut self, item: T) -> u32 {
        *self.indices.entry(item).or_insert_with_key(|item| {
            self.items.push(item.clone());
            self.items.len() as u32 - 1
        })
    }
}
