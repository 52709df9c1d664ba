//! A number for each of some program values. Objects and strings are found without hashing.

use embee_heap::{Kind, Word};
use foldhash::HashMap;

use crate::datum::Datum;
use crate::reader::{Item, Reader};

/// Equal values share an entry, and an enum value equals the string of its name.
#[derive(Default)]
pub(crate) struct Table {
    /// These two hold the number plus one, so that untouched pages of zeros cost no memory.
    objects: Vec<u32>,
    texts: Vec<u32>,
    words: HashMap<Word, u32>,
    data: HashMap<Datum<'static>, u32>,
    /// Arrays that are written in place stay apart, even if their items are equal.
    keeps_arrays_apart: bool,
}

enum Key {
    Object(usize),
    Text(usize),
    Word(Word),
    Datum,
}

#[inline]
fn key(item: Item, keeps_arrays_apart: bool) -> Key {
    if let Some(object) = item.as_object() {
        return Key::Object(object as usize);
    }
    match (item.as_text(), item.as_word()) {
        (Some(index), _) => Key::Text(index as usize),
        (_, Some(word)) => match word.kind() {
            Kind::List | Kind::Set if keeps_arrays_apart => Key::Word(word),
            Kind::List | Kind::Set | Kind::Tuple | Kind::BigInt | Kind::Fraction => Key::Datum,
            _ => Key::Word(word),
        },
        _ => Key::Datum,
    }
}

impl Table {
    pub fn with_arrays_apart() -> Self {
        Self { keeps_arrays_apart: true, ..Self::default() }
    }

    #[inline]
    pub fn get(&self, reader: &Reader, item: Item) -> Option<u32> {
        match key(item, self.keeps_arrays_apart) {
            Key::Object(place) => self.objects.get(place)?.checked_sub(1),
            Key::Text(place) => self.texts.get(place)?.checked_sub(1),
            Key::Word(word) => self.words.get(&word).copied(),
            Key::Datum if self.data.is_empty() => None,
            Key::Datum => self.data.get(&reader.datum(item).into_owned()).copied(),
        }
    }

    #[inline]
    pub fn set(&mut self, reader: &Reader, item: Item, number: u32) {
        let store = |places: &mut Vec<u32>, len: u32, place: usize| {
            if places.is_empty() {
                *places = vec![0; len as usize];
            }
            places[place] = number + 1;
        };
        match key(item, self.keeps_arrays_apart) {
            Key::Object(place) => store(&mut self.objects, reader.heap.object_count(), place),
            Key::Text(place) => store(&mut self.texts, reader.heap.strings().count(), place),
            Key::Word(word) => drop(self.words.insert(word, number)),
            Key::Datum => drop(self.data.insert(reader.datum(item).into_owned(), number)),
        }
    }
}
