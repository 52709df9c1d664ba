//! A map from program values to numbers, such as atoms. Objects and strings are looked up by index, without
//! hashing.
//!
//! Invariant: equal values share an entry. Two tuples `(1, 2)` in different places of the heap have one
//! entry, and two objects have two, whatever their fields hold.

use embee_heap::{Word, WordKind};
use foldhash::HashMap;

use crate::datum::Datum;
use crate::reader::{HeapReader, Item};

/// Equal values share an entry, and an enum value equals the string of its name.
#[derive(Default)]
pub(crate) struct ItemTable {
    /// These two hold the number plus one, so that untouched pages of zeros cost no memory.
    objects: Vec<u32>,
    texts: Vec<u32>,
    words: HashMap<Word, u32>,
    data: HashMap<Datum<'static>, u32>,
    /// Arrays that are written in place stay apart, even if their items are equal.
    keeps_arrays_apart: bool,
}

enum TableKey {
    Object(usize),
    Text(usize),
    Word(Word),
    Datum,
}

#[inline]
fn key(item: Item, keeps_arrays_apart: bool) -> TableKey {
    if let Some(object) = item.as_object() {
        return TableKey::Object(object as usize);
    }
    match (item.as_text(), item.as_word()) {
        (Some(index), _) => TableKey::Text(index as usize),
        (_, Some(word)) => match word.kind() {
            WordKind::List | WordKind::Set if keeps_arrays_apart => TableKey::Word(word),
            WordKind::List | WordKind::Set | WordKind::Tuple | WordKind::BigInt | WordKind::Fraction => {
                TableKey::Datum
            }
            _ => TableKey::Word(word),
        },
        _ => TableKey::Datum,
    }
}

impl ItemTable {
    pub fn with_arrays_apart() -> Self {
        Self { keeps_arrays_apart: true, ..Self::default() }
    }

    #[inline]
    pub fn get(&self, reader: &HeapReader, item: Item) -> Option<u32> {
        match key(item, self.keeps_arrays_apart) {
            TableKey::Object(place) => self.objects.get(place)?.checked_sub(1),
            TableKey::Text(place) => self.texts.get(place)?.checked_sub(1),
            TableKey::Word(word) => self.words.get(&word).copied(),
            TableKey::Datum if self.data.is_empty() => None,
            TableKey::Datum => self.data.get(&reader.datum(item).into_owned()).copied(),
        }
    }

    #[inline]
    pub fn set(&mut self, reader: &HeapReader, item: Item, number: u32) {
        let store = |places: &mut Vec<u32>, len: u32, place: usize| {
            if places.is_empty() {
                *places = vec![0; len as usize];
            }
            places[place] = number + 1;
        };
        match key(item, self.keeps_arrays_apart) {
            TableKey::Object(place) => store(&mut self.objects, reader.heap.object_count(), place),
            TableKey::Text(place) => store(&mut self.texts, reader.heap.strings().count(), place),
            TableKey::Word(word) => drop(self.words.insert(word, number)),
            TableKey::Datum => drop(self.data.insert(reader.datum(item).into_owned(), number)),
        }
    }
}
