//! A heap as the mapping sees it: interior pointers resolved and `[length]` lines applied.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::{Arc, Mutex, PoisonError};

use embee_heap::{Format, Heap, Id, Kind, ObjectIndex, Type, Value, Word};
use embee_spec::SigId;
use foldhash::HashMap;

use crate::datum::{Datum, Number};
use crate::names;

/// A program value, or one that an expression made.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Item {
    /// Never an interior pointer.
    Word(Word),
    /// A string, by its index in the heap's table.
    Text(u32),
    /// A string, an integer or a tuple that the heap does not hold.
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
    pub fn kind(self) -> Option<Kind> {
        self.as_word().map(Word::kind)
    }

    pub fn is_invalid(self) -> bool {
        self == Self::Overrun || self.kind() == Some(Kind::Invalid)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Shape {
    List,
    Set,
    Tuple,
    Map,
    /// An object of plain JSON or JavaScript, which can serve as a map from its field names.
    Record(ObjectIndex),
}

#[derive(Clone, Copy)]
pub(crate) struct Container<'a> {
    pub shape: Shape,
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

pub(crate) struct Reader {
    pub heap: Arc<Heap>,
    /// The value of the field that gives each limited container its length.
    lengths: HashMap<Word, Word>,
    made: Mutex<Made>,
    /// The least range that has every object which is a container or a record.
    containers: Range<ObjectIndex>,
}

impl Reader {
    pub fn new(heap: Arc<Heap>, lengths: HashMap<Word, Word>) -> Self {
        let mut reader = Self { heap, lengths, made: Mutex::default(), containers: 0..0 };
        let ranges = reader.container_types().map(Type::objects);
        reader.containers = ranges.reduce(|first, last| first.start..last.end).unwrap_or_default();
        reader
    }

    #[inline]
    pub fn item(&self, word: Word) -> Item {
        let word = self.heap.plain(word);
        if word.kind() == Kind::Interior
            && let Value::Interior { object, .. } = self.heap.value(word)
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

    pub fn container_types(&self) -> impl Iterator<Item = &Type> {
        self.heap.types().iter().filter(|ty| ty.contents().is_some() || self.is_record(ty))
    }

    fn is_record(&self, ty: &Type) -> bool {
        self.heap.metadata().format == Format::PlainJson || ty.name() == "Object"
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
            (Kind::List, _) => Shape::List,
            (Kind::Set, _) => Shape::Set,
            (Kind::Tuple, _) => Shape::Tuple,
            (Kind::Map, _) => Shape::Map,
            (Kind::Cut | Kind::Unknown, Some(_)) => return Some(whole(Shape::List, &[Word::CUT])),
            (_, Some(object)) if self.is_record(self.heap.type_of(object)) => Shape::Record(object),
            _ => return None,
        };
        let container = whole(shape, self.heap.items(contents));
        let limited = !self.lengths.is_empty() && shape == Shape::List;
        Some(match limited.then(|| self.lengths.get(&word)).flatten() {
            Some(&length) => container.limited(length),
            None => container,
        })
    }

    /// Visits each index with its item, or each key with its value. Null items are visited too.
    #[inline]
    pub fn entries(&self, container: Container<'_>, mut visit: impl FnMut(Item, Item)) {
        match container.shape {
            Shape::Map => {
                for &[key, value] in container.words.as_chunks().0 {
                    visit(self.item(key), self.item(value));
                }
            }
            Shape::Record(object) => {
                for (name, word) in self.heap.fields(object) {
                    visit(self.make(Datum::Text(name.into())), self.item(word));
                }
            }
            Shape::List | Shape::Set | Shape::Tuple => {
                for (index, &word) in container.words.iter().enumerate() {
                    visit(Item::index(index), self.item(word));
                }
            }
        }
        if container.overrun {
            visit(Item::index(container.words.len()), Item::Overrun);
        }
    }

    pub fn datum(&self, item: Item) -> Datum<'_> {
        match item {
            Item::Word(word) => self.word_datum(word),
            Item::Text(index) => Datum::Text(self.heap.strings().get(index).into()),
            Item::Made(index) => {
                self.made.lock().unwrap_or_else(PoisonError::into_inner).data[index as usize].clone()
            }
            Item::Constant(sig) => Datum::Constant(sig),
            Item::Overrun => Datum::Invalid("past the end of its array".into()),
        }
    }

    /// Recurses only into tuples, whose nesting the heap limits.
    fn word_datum(&self, word: Word) -> Datum<'_> {
        match self.heap.value(word) {
            Value::Absent | Value::Null => Datum::Null,
            Value::Bool(value) => Datum::Bool(value),
            Value::Int(number) => Datum::Number(Number::whole(number)),
            Value::BigInt(number) => Datum::Number(Number::big(number)),
            Value::Fraction(text) => Datum::Number(Number::fraction(text.parse().unwrap_or(f64::NAN))),
            Value::NonFinite(number) => Datum::Number(Number::fraction(number)),
            Value::Str(text) | Value::Enum(text) => Datum::Text(text.into()),
            Value::Ref(object) | Value::Interior { object, .. } => match self.heap.id(object) {
                Id::Int(id) => Datum::Numbered(id.to_be_bytes()),
                Id::Text(id) => Datum::Named(id.into()),
            },
            Value::Invalid(address) => Datum::Invalid(address.into()),
            Value::Cut | Value::Unknown => Datum::Unknown,
            Value::Tuple(items) => Datum::Tuple(items.iter().map(|&item| self.word_datum(item)).collect()),
            Value::List(_) | Value::Set(_) | Value::Map(_) => Datum::Inline(word),
        }
    }

    /// As [`Self::datum`], but a container stands for what it holds.
    pub fn contents_datum(&self, item: Item) -> Datum<'_> {
        let Some(container) = self.container(item) else { return self.datum(item) };
        let mut data = Vec::new();
        self.entries(container, |key, value| {
            data.push(match container.shape {
                Shape::Map | Shape::Record(_) => Datum::Tuple(vec![self.datum(key), self.datum(value)]),
                Shape::List | Shape::Set | Shape::Tuple => self.datum(value),
            });
        });
        data.extend(container.is_open_ended.then_some(Datum::Unknown));
        if !matches!(container.shape, Shape::List | Shape::Tuple) {
            data.sort();
        }
        Datum::Tuple(data)
    }

    #[inline]
    pub fn is_unknown(&self, item: Item) -> bool {
        match item.kind() {
            Some(Kind::Cut | Kind::Unknown) => true,
            Some(Kind::Tuple) => self.datum(item).is_unknown(),
            _ => false,
        }
    }

    /// The text of a string or an enum value, or the name of a Boolean.
    pub fn spelling(&self, item: Item) -> Option<Cow<'_, str>> {
        if !matches!(item.kind(), None | Some(Kind::Str | Kind::Enum | Kind::Bool)) {
            return None;
        }
        match self.datum(item) {
            Datum::Text(text) => Some(text),
            Datum::Bool(value) => Some(if value { "true" } else { "false" }.into()),
            _ => None,
        }
    }

    pub fn object_name(&self, object: ObjectIndex) -> String {
        let ty = names::simple_name(self.heap.type_of(object).name());
        match self.heap.id(object) {
            // The ids 7 and "7" name different objects.
            Id::Text(id) if id.parse::<i128>().is_ok_and(|id| self.heap.find(Id::Int(id)).is_some()) => {
                format!("{ty}#\"{id}\"")
            }
            id => format!("{ty}#{id}"),
        }
    }

    /// For a sentence: `Node#3`, `the string "12"`, `a map`.
    pub fn describe(&self, item: Item) -> String {
        let noun = match item.kind() {
            _ if item == Item::Overrun => return "a length that does not fit its array".to_owned(),
            Some(Kind::List) => return "an array".to_owned(),
            Some(Kind::Set) => return "a set".to_owned(),
            Some(Kind::Map) => return "a map".to_owned(),
            Some(Kind::Str) => "the string ",
            None if item.as_text().is_some() => "the string ",
            Some(Kind::Enum) => "the enum value ",
            Some(Kind::Fraction | Kind::NonFinite) => "the fraction ",
            Some(Kind::Tuple) => "the tuple ",
            _ => "",
        };
        format!("{noun}{}", self.brief(item))
    }

    fn brief(&self, item: Item) -> String {
        const LONGEST: usize = 60;
        if let Some(object) = item.as_object() {
            return self.object_name(object);
        }
        let text = match item.kind() {
            Some(Kind::List) => return "[...]".to_owned(),
            Some(Kind::Set | Kind::Map) => return "{...}".to_owned(),
            _ => self.datum(item).to_string(),
        };
        text.char_indices()
            .nth(LONGEST)
            .map_or_else(|| text.clone(), |(end, _)| format!("{}...", &text[..end]))
    }

    /// As a debugger would show it, with the first few items of a container that has no fields.
    pub fn sample(&self, word: Word) -> String {
        const SHOWN: usize = 4;
        let item = self.item(word);
        let has_fields = item.as_object().is_some_and(|object| self.heap.fields(object).next().is_some());
        let Some(Container { shape, words, .. }) = self.container(item).filter(|_| !has_fields) else {
            return self.brief(item);
        };
        let entries = words.chunks(if shape == Shape::Map { 2 } else { 1 });
        let more = (entries.len() > SHOWN).then(|| "...".to_owned());
        let entry = |entry: &[Word]| {
            entry.iter().map(|&word| self.brief(self.item(word))).collect::<Vec<_>>().join(": ")
        };
        let items = entries.take(SHOWN).map(entry).chain(more).collect::<Vec<_>>().join(", ");
        match shape {
            Shape::List => format!("[{items}]"),
            Shape::Tuple => format!("({items})"),
            Shape::Set | Shape::Map | Shape::Record(_) => format!("{{{items}}}"),
        }
    }
}

impl Container<'_> {
    fn limited(self, length: Word) -> Self {
        if matches!(length.kind(), Kind::Cut | Kind::Unknown) {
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
