//! Reads a heap for the mapping. It resolves interior pointers, applies the `[length]` lines, and gives every
//! kind of container one interface.
//!
//! Invariant: an [`Item`] is never an interior pointer, so each object has just one item. A Java `ArrayList`,
//! a Python `list` and a JSON array all read as a [`Container`] with the shape `List`.

mod describe;
mod enums;
mod records;
mod values;

use std::borrow::Cow;
use std::ops::Range;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use embee_heap::{Equality, Heap, HeapFormat, HeapType, HeapValue, ObjectIndex, TypeIndex, Word, WordKind};
use embee_spec::SigId;
use foldhash::HashMap;

pub(crate) use self::enums::constants_of;
use crate::datum::Datum;
use crate::redaction::{self, Redaction};

/// A program value, or one that an expression made.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Item {
    /// A value of the heap, other than an interior pointer. A value with two readings keeps both until its
    /// column chooses one.
    Word(Word),
    /// A string, by its index in the heap's table.
    Text(u32),
    /// The key of a dictionary that is a string of digits, by the integer that it spells.
    Key(Word),
    /// The time that this string, or the second reading of this value, spells.
    Instant(Word),
    /// A value that the heap does not hold.
    Made(u32),
    Constant(SigId),
    /// What follows the last item of an array whose `[length]` does not fit it.
    Overrun,
}

impl Item {
    pub const NULL: Self = Self::Word(Word::NULL);

    pub fn object(object: ObjectIndex) -> Self {
        Self::Word(Word::object(object))
    }

    pub fn index(index: usize) -> Self {
        Word::small(index as i64).map_or(Self::NULL, Self::Word)
    }

    #[inline]
    pub fn as_word(self) -> Option<Word> {
        if let Self::Word(word) = self { Some(word) } else { None }
    }

    #[inline]
    pub fn as_object(self) -> Option<ObjectIndex> {
        self.as_word()?.as_object()
    }

    /// A value with two readings.
    #[inline]
    pub fn as_dual(self) -> Option<Word> {
        self.as_word().filter(|word| word.kind() == WordKind::Dual)
    }

    /// The index of a string, or of an enum value's name.
    #[inline]
    pub fn as_text(self) -> Option<u32> {
        match self {
            Self::Word(word) => word.as_string().or(word.as_enum()),
            Self::Text(index) => Some(index),
            _ => None,
        }
    }

    #[inline]
    pub fn is_nothing(self) -> bool {
        self.as_word().is_some_and(Word::is_nothing)
    }

    #[inline]
    pub fn kind(self) -> Option<WordKind> {
        self.as_word().map(Word::kind)
    }

    pub fn is_invalid(self) -> bool {
        self == Self::Overrun || self.kind() == Some(WordKind::Invalid)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ContainerShape {
    List,
    Set,
    Tuple,
    Map,
    /// An object of plain JSON or JavaScript, which can serve as a map from its field names.
    Record(ObjectIndex),
}

#[derive(Clone, Copy)]
pub(crate) struct Container<'a> {
    pub shape: ContainerShape,
    /// A map's keys and values stand in turn.
    pub words: &'a [Word],
    /// See [`Heap::is_open_ended`].
    pub is_open_ended: bool,
    overrun: bool,
}

#[derive(Default)]
struct Made {
    data: Vec<Datum<'static>>,
    indices: HashMap<Datum<'static>, u32>,
}

pub(crate) struct HeapReader {
    pub heap: Arc<Heap>,
    /// The value of the field that gives each limited container its length.
    lengths: HashMap<Word, Word>,
    made: Mutex<Made>,
    /// The least range that has every object which is a container or a record.
    containers: Range<ObjectIndex>,
    /// Every map of the heap, with or without an id.
    maps: OnceLock<Vec<Item>>,
    constant_objects: enums::ConstantObjects,
    pub redaction: Option<Redaction>,
    /// By type, the sorted names of its fields if it is equal by value. Empty if no type is.
    value_fields: Vec<Option<Vec<String>>>,
    /// In an excerpt, by type: how many of its first objects stand for none of the program.
    pub placeholders: Vec<u32>,
}

/// Whether the type's objects are those of plain JSON or JavaScript.
pub(crate) fn is_record(heap: &Heap, ty: &HeapType) -> bool {
    heap.metadata().format == HeapFormat::PlainJson || ty.name() == "Object"
}

/// Whether the type's objects were written out once for each place that holds them.
pub(crate) fn is_copy(heap: &Heap, ty: &HeapType) -> bool {
    heap.metadata().format == HeapFormat::PlainJson || ty.equality() == Equality::Copy
}

impl HeapReader {
    pub fn new(heap: Arc<Heap>, lengths: HashMap<Word, Word>) -> Self {
        let (redaction, maps, constant_objects) =
            (Redaction::of(&heap), OnceLock::new(), enums::index(&heap));
        let (made, value_fields, placeholders) = Default::default();
        let mut reader = Self {
            heap,
            lengths,
            made,
            containers: 0..0,
            maps,
            constant_objects,
            redaction,
            value_fields,
            placeholders,
        };
        let ranges = reader.container_types().map(HeapType::objects);
        reader.containers = ranges.reduce(|first, last| first.start..last.end).unwrap_or_default();
        reader
    }

    #[inline]
    pub fn item(&self, word: Word) -> Item {
        let word = self.heap.plain(word);
        if word.kind() == WordKind::Interior
            && let HeapValue::Interior { object, .. } = self.heap.value(word)
        {
            return Item::object(object);
        }
        Item::Word(word)
    }

    pub fn make(&self, datum: Datum<'_>) -> Item {
        if let Datum::Text(text) = &datum
            && let Some(index) = self.heap.strings().find(text)
        {
            return Item::Text(index);
        }
        let made = &mut *self.made.lock().unwrap_or_else(PoisonError::into_inner);
        Item::Made(*made.indices.entry(datum.into_owned()).or_insert_with_key(|datum| {
            made.data.push(datum.clone());
            made.data.len() as u32 - 1
        }))
    }

    pub fn is_excerpt(&self) -> bool {
        !self.placeholders.is_empty()
    }

    /// The program's objects of exactly this type.
    pub fn objects_of(&self, ty: TypeIndex) -> Range<ObjectIndex> {
        let objects = self.heap.types()[ty].objects();
        objects.start + self.placeholders.get(ty).unwrap_or(&0)..objects.end
    }

    pub fn container_types(&self) -> impl Iterator<Item = &HeapType> {
        self.heap.types().iter().filter(|ty| ty.contents().is_some() || is_record(&self.heap, ty))
    }

    #[inline]
    pub fn container(&self, item: Item) -> Option<Container<'_>> {
        let word = item.as_word()?;
        let contents = match word.as_object() {
            Some(object) if !self.containers.contains(&object) => return None,
            Some(object) => self.heap.contents(object),
            None => word,
        };
        let is_open_ended = self.heap.is_open_ended(contents);
        let whole = |shape, words| Container { shape, words, is_open_ended, overrun: false };
        let shape = match (contents.kind(), word.as_object()) {
            (WordKind::List, _) => ContainerShape::List,
            (WordKind::Set, _) => ContainerShape::Set,
            (WordKind::Tuple, _) => ContainerShape::Tuple,
            (WordKind::Map, _) => ContainerShape::Map,
            (WordKind::Cut | WordKind::Unknown, Some(_)) => {
                return Some(whole(ContainerShape::List, &[Word::CUT]));
            }
            (_, Some(object)) if is_record(&self.heap, self.heap.type_of(object)) => {
                ContainerShape::Record(object)
            }
            _ => return None,
        };
        let container = whole(shape, self.heap.items(contents));
        let limited = !self.lengths.is_empty() && shape == ContainerShape::List;
        Some(match limited.then(|| self.lengths.get(&word)).flatten() {
            Some(&length) => container.limited(length),
            None => container,
        })
    }

    /// A collection whose items are unknown, among the values that a test handed to a hook or in their lists.
    /// The roots of a call do not count: an argument may well be a generator.
    pub fn unread_collection(&self) -> Option<Item> {
        let metadata = self.heap.metadata();
        let is_unread = |word: Word| matches!(word.kind(), WordKind::Cut | WordKind::Unknown);
        let has_unread = |ty: &HeapType| {
            ty.contents().is_some_and(|column| column.present().any(|(_, word)| is_unread(word)))
        };
        if metadata.format != HeapFormat::Dump
            || metadata.event.is_some()
            || !self.heap.types().iter().any(has_unread)
        {
            return None;
        }
        let mut pending: Vec<_> = self.heap.roots().iter().map(|&(_, word)| word).collect();
        let mut seen = foldhash::HashSet::default();
        while let Some(word) = pending.pop() {
            match word.as_object() {
                None => pending.extend(self.heap.items(word)),
                Some(object) if self.heap.fields(object).next().is_some() || !seen.insert(object) => {}
                Some(object) if is_unread(self.heap.contents(object)) => return Some(Item::object(object)),
                Some(object) => pending.extend(self.heap.items(self.heap.contents(object))),
            }
        }
        None
    }

    /// Visits each index with its item, or each key with its value. Null items are visited too,
    /// and a value with two readings keeps both.
    #[inline]
    pub fn entries(&self, container: Container<'_>, mut visit: impl FnMut(Item, Item)) {
        match container.shape {
            ContainerShape::Map => {
                for &[key, value] in container.words.as_chunks().0 {
                    visit(self.whole(key), self.whole(value));
                }
            }
            ContainerShape::Record(object) => {
                for (name, word) in self.heap.fields(object) {
                    visit(self.make(Datum::Text(name.into())), self.whole(word));
                }
            }
            ContainerShape::List | ContainerShape::Set | ContainerShape::Tuple => {
                for (index, &word) in container.words.iter().enumerate() {
                    visit(Item::index(index), self.whole(word));
                }
            }
        }
        if container.overrun {
            visit(Item::index(container.words.len()), Item::Overrun);
        }
    }

    fn made(&self, index: u32) -> Datum<'static> {
        self.made.lock().unwrap_or_else(PoisonError::into_inner).data[index as usize].clone()
    }

    #[inline]
    pub fn is_unknown(&self, item: Item) -> bool {
        match item.kind() {
            Some(WordKind::Cut | WordKind::Unknown) => true,
            Some(WordKind::Tuple) => self.datum(item).is_unknown(),
            Some(WordKind::Dual) => self.is_unknown(self.plain(item)),
            None => matches!(item, Item::Instant(word) if self.instant(word).is_none()),
            _ => false,
        }
    }

    /// The text of a string, or the name of an enum value.
    pub fn text(&self, item: Item) -> Option<Cow<'_, str>> {
        match item {
            Item::Made(_) => match self.datum(item) {
                Datum::Text(text) => Some(text),
                _ => None,
            },
            _ => item.as_text().map(|index| self.heap.strings().get(index).into()),
        }
    }

    /// Whether redaction has put the item in place of a string.
    #[inline]
    pub fn is_token(&self, item: Item) -> bool {
        self.redaction.is_some() && self.text(item).is_some_and(|text| redaction::is_token(&text))
    }

    /// Whether a token may stand for a string that spells the name.
    pub fn may_hide(&self, name: &str) -> bool {
        self.redaction.as_ref().is_some_and(|redaction| !redaction.spares_name(name))
    }
}

impl Container<'_> {
    fn limited(self, length: Word) -> Self {
        if matches!(length.kind(), WordKind::Cut | WordKind::Unknown) {
            return Self { words: &[Word::CUT], ..self };
        }
        let length = length.as_int().and_then(|length| usize::try_from(length).ok());
        match length.and_then(|length| self.words.get(..length)) {
            Some(words) => Self { words, is_open_ended: false, ..self },
            None if self.is_open_ended => Self { words: &[Word::CUT], ..self },
            // A capture that was cut short says nothing about the true length.
            None => Self { overrun: self.words.last() != Some(&Word::CUT), ..self },
        }
    }
}
