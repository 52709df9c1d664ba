//! Dictionaries and plain objects, typed as JSON is.
//!
//! In `{"orders": [{"qty": 1}]}` the inner object has the type `orders` and the outer one `Root`. The same
//! data in a program is a Python `dict`, a JavaScript `Object` or a Java `HashMap`, whose own type says
//! nothing. Such a *record* goes by the name of the member that it, or its array, stands under, and its
//! entries are its fields.
//!
//! Invariant: an exact name wins. Only if no member is spelled `orders` do those under `Orders` count.

use embee_heap::{HeapFormat, Word, WordKind};
use foldhash::HashSet;

use super::{Container, ContainerShape, HeapReader, Item};
use crate::{names, redaction};

const ROOT: &str = "Root";

/// A larger dictionary is a table, whose keys are data. A field's name must match one of them exactly.
const MOST_LOOSE_KEYS: usize = 256;

/// What stands under a member's name.
#[derive(Default)]
pub(crate) struct Placed {
    pub records: Vec<Item>,
    has_array: bool,
    has_other: bool,
}

impl Placed {
    /// An empty array is a type too, as a table with no rows is still a table.
    pub fn is_type(&self) -> bool {
        !self.records.is_empty() || self.has_array && !self.has_other
    }
}

impl HeapReader {
    /// The records under the members of this name, or else under those of a like name.
    pub fn placed(&self, name: &str) -> Placed {
        let under = |fits: &dyn Fn(&str) -> bool| {
            let (mut placed, mut seen) = (Placed::default(), HashSet::default());
            self.each_member(fits, &mut |_, word| {
                self.collect(word, &mut placed, &mut seen);
                true
            });
            placed
        };
        let exact = Some(under(&|member| member == name)).filter(Placed::is_type);
        exact.unwrap_or_else(|| under(&|member| names::fits_member(member, name)))
    }

    /// The first few names that records stand under, each with one of its records.
    pub fn record_names(&self, most: usize) -> Vec<(&str, Item)> {
        let (mut found, mut seen) = (Vec::<(&str, Item)>::new(), HashSet::default());
        if self.heap.metadata().format == HeapFormat::PlainJson || !self.has_records() {
            return found;
        }
        self.each_member(&|_| true, &mut |name, word| {
            if self.container(self.item(word)).is_some() && found.iter().all(|(known, _)| *known != name) {
                let mut placed = Placed::default();
                self.collect(word, &mut placed, &mut seen);
                found.extend(placed.records.first().map(|&record| (name, record)));
            }
            found.len() < most
        });
        found
    }

    /// Whether a root, a field or an entry has a name that fits.
    pub fn has_member(&self, fits: &dyn Fn(&str) -> bool) -> bool {
        let mut is_found = false;
        self.each_member(fits, &mut |_, _| {
            is_found = true;
            false
        });
        is_found
    }

    pub fn has_records(&self) -> bool {
        self.heap.types().iter().any(|ty| super::is_record(&self.heap, ty)) || !self.maps().is_empty()
    }

    /// Whether it is an object of JSON or JavaScript, or a map whose keys are strings.
    pub fn is_dictionary(&self, container: Container<'_>) -> bool {
        match container.shape {
            ContainerShape::Record(_) => true,
            ContainerShape::Map => {
                container.words.first().is_none_or(|&key| self.item(key).kind() == Some(WordKind::Str))
            }
            _ => false,
        }
    }

    /// The value under a key, as the field of that name.
    pub fn entry(&self, map: Container<'_>, name: &str) -> Word {
        if map.shape != ContainerShape::Map || !self.is_dictionary(map) {
            return Word::ABSENT;
        }
        let (strings, entries) = (self.heap.strings(), map.words.as_chunks::<2>().0);
        if entries.len() > MOST_LOOSE_KEYS && strings.find(name).is_none() && !self.may_hide(name) {
            return Word::ABSENT;
        }
        let (mut alike, mut otherwise) = (None, Word::ABSENT);
        for &[key, value] in entries {
            match self.item(key).as_text().map(|index| strings.get(index)) {
                Some(key) if key == name => return value,
                Some(key) if entries.len() <= MOST_LOOSE_KEYS && names::is_alike(key, name) => {
                    alike = Some(if alike.is_none() { value } else { Word::UNKNOWN });
                }
                Some(key) if redaction::is_token(key) && self.may_hide(name) => otherwise = Word::UNKNOWN,
                None if self.is_unknown(self.item(key)) => otherwise = Word::UNKNOWN,
                _ => {}
            }
        }
        alike.unwrap_or(otherwise)
    }

    /// Whether redaction has hidden the name of some member, which may have been this one.
    pub fn may_hide_member(&self, name: &str) -> bool {
        let mut is_hidden = false;
        if self.may_hide(name) {
            self.each_member(&redaction::is_token, &mut |_, word| {
                is_hidden = self.container(self.item(word)).is_some();
                !is_hidden
            });
        }
        is_hidden
    }

    /// Visits the roots, fields and entries whose names fit, for as long as `visit` returns true.
    fn each_member<'a>(&'a self, fits: &dyn Fn(&str) -> bool, visit: &mut dyn FnMut(&'a str, Word) -> bool) {
        let roots = self.heap.roots().iter().map(|&(_, word)| (ROOT, word));
        let statics = self.heap.types().iter().flat_map(|ty| ty.statics());
        let statics = statics.map(|(name, word)| (name.as_str(), *word));
        let columns = self.heap.types().iter().flat_map(|ty| ty.fields()).filter(|(name, _)| fits(name));
        let fields = columns.flat_map(|(name, column)| column.present().map(move |(_, word)| (name, word)));
        let maps = self.maps().iter().filter_map(|&map| self.container(map));
        let entries = maps.flat_map(|map| map.words.as_chunks::<2>().0).filter_map(|&[key, value]| {
            Some((self.heap.strings().get(self.heap.plain(key).as_string()?), value))
        });
        let others = roots.chain(statics).chain(entries).filter(|(name, _)| fits(name));
        let _ = fields.chain(others).all(|(name, word)| visit(name, word));
    }

    /// Adds the records that the value is or, if it is an array, holds at any depth.
    fn collect(&self, word: Word, placed: &mut Placed, seen: &mut HashSet<Item>) {
        let mut pending = vec![self.item(word)];
        while let Some(item) = pending.pop() {
            let has_fields = item.as_object().is_some_and(|object| self.heap.fields(object).next().is_some());
            match self.container(item) {
                None => placed.has_other |= !item.is_nothing(),
                Some(container) if self.is_dictionary(container) => {
                    placed.records.extend(seen.insert(item).then_some(item));
                }
                Some(Container {
                    shape: ContainerShape::List | ContainerShape::Set | ContainerShape::Tuple,
                    words,
                    ..
                }) if !has_fields => {
                    placed.has_array = true;
                    if seen.insert(item) {
                        pending.extend(words.iter().rev().map(|&word| self.item(word)));
                    }
                }
                Some(_) => placed.has_other = true,
            }
        }
    }

    pub fn maps(&self) -> &[Item] {
        self.maps.get_or_init(|| {
            let (heap, mut maps) = (&*self.heap, Vec::new());
            if heap.metadata().format == HeapFormat::PlainJson {
                return maps;
            }
            let is_inline = |word: &Word| {
                matches!(word.kind(), WordKind::List | WordKind::Set | WordKind::Map | WordKind::Tuple)
            };
            let mut inline: Vec<_> = heap.roots().iter().map(|&(_, word)| word).collect();
            for ty in heap.types() {
                inline.extend(ty.statics().iter().map(|&(_, word)| word));
                for (_, column) in ty.fields() {
                    inline.extend(column.present().map(|(_, word)| word).filter(is_inline));
                }
                for (row, contents) in ty.contents().into_iter().flat_map(embee_heap::Column::present) {
                    maps.extend(
                        (contents.kind() == WordKind::Map).then(|| Item::object(ty.objects().start + row)),
                    );
                    inline.extend(heap.items(contents).iter().copied().filter(is_inline));
                }
            }
            while let Some(word) = inline.pop() {
                maps.extend((word.kind() == WordKind::Map).then_some(Item::Word(word)));
                inline.extend(heap.items(word).iter().copied().filter(is_inline));
            }
            maps
        })
    }
}
