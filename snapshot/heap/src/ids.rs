//! From ids to objects: by array where the ids are dense, else by hash.

use foldhash::HashMap;

use crate::word::tag;
use crate::{HeapType, ObjectIndex, Word};

/// An array is used while it has at most this many places for each id.
const MAX_SPREAD: u64 = 6;

#[derive(Clone, Debug, Default)]
pub(crate) struct IdTable {
    numbers: Dense,
    /// By index in the string table.
    texts: Dense,
    scattered: HashMap<Word, ObjectIndex>,
}

/// Each place holds an object's index plus one, so that fresh zeroed memory is an empty table.
#[derive(Clone, Debug, Default)]
struct Dense {
    least: u64,
    places: Vec<u32>,
}

impl Dense {
    /// Covers the ids with this tag, or nothing if they are too far apart.
    fn covering(types: &[HeapType], tag: u8) -> Self {
        let (mut least, mut greatest, mut count) = (u64::MAX, 0, 0);
        for ty in types {
            for id in ty.ids.iter().filter(|id| id.tag() == tag) {
                (least, greatest, count) = (least.min(id.payload()), greatest.max(id.payload()), count + 1);
            }
        }
        if count == 0 || greatest - least > MAX_SPREAD * count + 1024 {
            return Self::default();
        }
        Self { least, places: vec![0; (greatest - least) as usize + 1] }
    }

    #[inline]
    fn place(&self, id: Word) -> Option<usize> {
        usize::try_from(id.payload().wrapping_sub(self.least)).ok().filter(|&place| place < self.places.len())
    }
}

impl IdTable {
    /// Fails with an id that two objects have.
    pub fn new(types: &[HeapType]) -> Result<Self, Word> {
        let count: usize = types.iter().map(|ty| ty.ids.len()).sum();
        let numbers = Dense::covering(types, tag::ID_NUMBER);
        let has_texts = types.iter().any(|ty| ty.ids.first().is_some_and(|id| id.tag() == tag::ID_TEXT));
        let texts = if has_texts { Dense::covering(types, tag::ID_TEXT) } else { Dense::default() };
        let mut table = Self { numbers, texts, scattered: HashMap::default() };
        if table.numbers.places.is_empty() && table.texts.places.is_empty() {
            table.scattered.reserve(count);
        }
        for ty in types {
            for (object, &id) in ty.objects().zip(&ty.ids) {
                if !table.insert(id, object) {
                    return Err(id);
                }
            }
        }
        Ok(table)
    }

    #[inline]
    fn insert(&mut self, id: Word, object: ObjectIndex) -> bool {
        let dense = if id.tag() == tag::ID_NUMBER { &mut self.numbers } else { &mut self.texts };
        match dense.place(id) {
            Some(place) if id.tag() != tag::ID_DIGITS => {
                std::mem::replace(&mut dense.places[place], object + 1) == 0
            }
            _ => self.scattered.insert(id, object).is_none(),
        }
    }

    #[inline]
    pub fn get(&self, id: Word) -> Option<ObjectIndex> {
        let dense = if id.tag() == tag::ID_NUMBER { &self.numbers } else { &self.texts };
        match dense.place(id) {
            Some(place) if id.tag() != tag::ID_DIGITS => dense.places[place].checked_sub(1),
            _ => self.scattered.get(&id).copied(),
        }
    }
}
