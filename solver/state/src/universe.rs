//! What values stand for: atoms' names, strings, and the numbers and instants that no word holds.

use std::borrow::{Borrow, Cow};
use std::hash::Hash;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, RwLock};

use embee_spec::{Decimal, Instant, Literal, Pattern, PatternError};
use foldhash::HashMap;
use num_bigint::BigInt;
use num_traits::ToPrimitive;

use crate::value::UniverseTable;
use crate::{Atom, StateValue, Unpacked};

/// Names are made on demand, since a million atoms are never all printed.
pub trait AtomNames: Send + Sync {
    fn count(&self) -> u32;

    /// As reports print it: `Node#7` or `Node$0`. No two atoms share a name.
    fn name(&self, atom: Atom) -> String;

    /// What the atom is called in every state, if it has a key: `Order[7]`.
    fn keyed_name(&self, _atom: Atom) -> Option<String> {
        None
    }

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
    long_fractions: Mutex<Interner<Decimal>>,
    far_instants: Mutex<Interner<Instant>>,
    /// The strings that were used as regular expressions.
    patterns: RwLock<HashMap<StateValue, Arc<Pattern>>>,
}

impl Universe {
    pub fn new(names: Arc<dyn AtomNames>, strings: Option<Arc<dyn Strings>>) -> Self {
        Self {
            names,
            strings,
            later_strings: Mutex::default(),
            big_integers: Mutex::default(),
            long_fractions: Mutex::default(),
            far_instants: Mutex::default(),
            patterns: RwLock::default(),
        }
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

    pub fn string(&self, text: &str) -> StateValue {
        let known = self.strings.as_ref().and_then(|strings| strings.find(text));
        StateValue::text(
            known.unwrap_or_else(|| self.first_later_string() + lock(&self.later_strings).intern(text)),
        )
    }

    /// How many strings have been added since it was made, and not released.
    pub fn added_strings(&self) -> usize {
        lock(&self.later_strings).indices.len()
    }

    /// How many strings, long numbers and far instants it has stored since it was made.
    pub fn stored_values(&self) -> usize {
        let numbers = lock(&self.big_integers).indices.len() + lock(&self.long_fractions).indices.len();
        self.added_strings() + numbers + lock(&self.far_instants).indices.len()
    }

    /// Frees the added strings that are not to be kept. Their values may then come to stand for others.
    pub fn release_strings(&self, is_kept: impl Fn(StateValue) -> bool) {
        let first = self.first_later_string();
        let Interner { items, indices, free } = &mut *lock(&self.later_strings);
        for (_, index) in indices.extract_if(|_, &mut index| !is_kept(StateValue::text(first + index))) {
            items[index as usize] = String::new();
            free.push(index);
        }
        self.patterns.write().unwrap_or_else(PoisonError::into_inner).clear();
    }

    pub fn integer(&self, number: &BigInt) -> StateValue {
        let small = number.to_i64().and_then(StateValue::small);
        small.unwrap_or_else(|| {
            StateValue::in_table(UniverseTable::Integers, lock(&self.big_integers).intern(number))
        })
    }

    /// A whole decimal is the same value as that integer.
    pub fn decimal(&self, number: &Decimal) -> StateValue {
        if let Some(whole) = number.as_integer() {
            return self.integer(&whole);
        }
        let inline =
            || StateValue::from_digits(number.digits()?.try_into().ok()?, number.places().try_into().ok()?);
        inline().unwrap_or_else(|| {
            StateValue::in_table(UniverseTable::Fractions, lock(&self.long_fractions).intern(number))
        })
    }

    #[inline]
    pub fn instant(&self, instant: Instant) -> StateValue {
        let table =
            if instant.has_zone { UniverseTable::ZonedInstants } else { UniverseTable::ZonelessInstants };
        StateValue::from_instant(instant)
            .unwrap_or_else(|| StateValue::in_table(table, lock(&self.far_instants).intern(&instant)))
    }

    pub fn literal(&self, literal: &Literal) -> StateValue {
        match literal {
            Literal::Decimal(number) => self.decimal(number),
            Literal::Instant(instant) => self.instant(*instant),
        }
    }

    /// The value here of one of another universe. An atom stays as it is, for the caller to renumber.
    #[inline]
    pub fn adopt(&self, from: &Self, value: StateValue) -> StateValue {
        if value.as_atom().is_some() || value.as_digits().is_some() || value.as_inline_instant().is_some() {
            return value;
        }
        let string = from.as_string(value).map(|text| self.string(&text));
        string
            .or_else(|| from.as_decimal(value).map(|number| self.decimal(&number)))
            .or_else(|| from.as_instant(value).map(|instant| self.instant(instant)))
            .unwrap_or(value)
    }

    /// Any number, an integer too.
    pub fn as_decimal(&self, value: StateValue) -> Option<Decimal> {
        match (value.as_digits(), value.index_in(UniverseTable::Fractions)) {
            (Some((digits, places)), _) => Some(Decimal::scaled(digits.into(), places.into())),
            (_, Some(index)) => Some(lock(&self.long_fractions).items[index as usize].clone()),
            _ => self.as_integer(value).map(|number| Decimal::from(&number)),
        }
    }

    #[inline]
    pub fn as_instant(&self, value: StateValue) -> Option<Instant> {
        value.as_inline_instant().or_else(|| {
            let index = value
                .index_in(UniverseTable::ZonedInstants)
                .or(value.index_in(UniverseTable::ZonelessInstants))?;
            Some(lock(&self.far_instants).items[index as usize])
        })
    }

    /// The string as a regular expression, compiled once.
    pub(crate) fn pattern(&self, text: StateValue) -> Result<Arc<Pattern>, PatternError> {
        // Each row of a state may have a pattern of its own.
        const MOST_KEPT: usize = 256;
        if let Some(known) = self.patterns.read().unwrap_or_else(PoisonError::into_inner).get(&text) {
            return Ok(Arc::clone(known));
        }
        let pattern = Arc::new(Pattern::new(&self.as_string(text).unwrap_or_default())?);
        let mut patterns = self.patterns.write().unwrap_or_else(PoisonError::into_inner);
        if patterns.len() == MOST_KEPT {
            patterns.clear();
        }
        patterns.insert(text, Arc::clone(&pattern));
        Ok(pattern)
    }

    pub fn as_integer(&self, value: StateValue) -> Option<BigInt> {
        match value.unpack() {
            Unpacked::Small(number) => Some(number.into()),
            Unpacked::Big(index) => Some(lock(&self.big_integers).items[index as usize].clone()),
            _ => None,
        }
    }

    pub fn as_string(&self, value: StateValue) -> Option<Cow<'_, str>> {
        let Unpacked::Text(index) = value.unpack() else { return None };
        match index.checked_sub(self.first_later_string()) {
            Some(later) => Some(lock(&self.later_strings).items[later as usize].clone().into()),
            None => self.strings.as_ref().map(|strings| strings.get(index).into()),
        }
    }

    /// An atom's name, a number's digits, a time in ISO 8601, or a string between quotes, unescaped as in Alloy.
    pub fn name(&self, value: StateValue) -> String {
        if let Some(atom) = value.as_atom() {
            self.names.name(atom)
        } else if let Some(number) = self.as_integer(value) {
            number.to_string()
        } else if let Some(number) = self.as_decimal(value) {
            number.to_string()
        } else if let Some(instant) = self.as_instant(value) {
            instant.to_string()
        } else {
            self.as_string(value).map_or_else(|| "none".to_owned(), |text| format!("\"{text}\""))
        }
    }

    pub fn keyed_name(&self, value: StateValue) -> Option<String> {
        self.names.keyed_name(value.as_atom()?)
    }

    /// As reports call the value: by its key if it has one, and else by its [name](Self::name).
    pub fn label(&self, value: StateValue) -> String {
        self.keyed_name(value).unwrap_or_else(|| self.name(value))
    }

    fn first_later_string(&self) -> u32 {
        self.strings.as_ref().map_or(0, |strings| strings.count())
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

struct Interner<T> {
    items: Vec<T>,
    indices: HashMap<T, u32>,
    free: Vec<u32>,
}

impl<T> Default for Interner<T> {
    fn default() -> Self {
        Self { items: Vec::new(), indices: HashMap::default(), free: Vec::new() }
    }
}

impl<T: Eq + Hash> Interner<T> {
    fn intern<Q: ToOwned<Owned = T> + Eq + Hash + ?Sized>(&mut self, item: &Q) -> u32
    where
        T: Borrow<Q>,
    {
        if let Some(&index) = self.indices.get(item) {
            return index;
        }
        let index = self.free.pop().unwrap_or(self.items.len() as u32);
        match self.items.get_mut(index as usize) {
            Some(unused) => *unused = item.to_owned(),
            None => self.items.push(item.to_owned()),
        }
        self.indices.insert(item.to_owned(), index);
        index
    }
}
