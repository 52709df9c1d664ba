//! A finished heap. Every reference in it names one of its objects.

use std::sync::{Arc, OnceLock};

use crate::ids::IdTable;
use crate::value::WordStore;
use crate::word::{MAX_PAYLOAD, tag};
use crate::{HeapType, HeapValue, Id, Metadata, ObjectIndex, Reading, StringTable, TypeIndex, Word};

/// The objects of a program at one moment.
#[derive(Clone, Debug, Default)]
pub struct Heap {
    pub(crate) store: WordStore,
    pub(crate) type_names: StringTable,
    pub(crate) types: Vec<HeapType>,
    pub(crate) roots: Vec<(String, Word)>,
    pub(crate) metadata: Metadata,
    pub(crate) open_ended: foldhash::HashSet<Word>,
    /// This heap and its detached objects, if it has any.
    pub(crate) with_detached: Option<Arc<Heap>>,
    /// In that larger heap, the detached objects in ascending order.
    pub(crate) detached: Vec<ObjectIndex>,
    /// Built again on demand: most heaps are never asked for an id.
    pub(crate) by_id: OnceLock<IdTable>,
}

impl Heap {
    pub fn object_count(&self) -> u32 {
        self.types.last().map_or(0, |last| last.objects().end)
    }

    /// Their ranges of objects follow one another from 0.
    pub fn types(&self) -> &[HeapType] {
        &self.types
    }

    pub fn find_type(&self, name: &str) -> Option<TypeIndex> {
        self.type_names.find(name).map(|index| index as usize)
    }

    #[inline]
    pub fn type_index(&self, object: ObjectIndex) -> TypeIndex {
        self.types.partition_point(|ty| ty.objects().end <= object)
    }

    #[inline]
    pub fn type_of(&self, object: ObjectIndex) -> &HeapType {
        &self.types[self.type_index(object)]
    }

    /// The direct and indirect supertypes, nearest first, each once.
    pub fn supertypes<'a>(&'a self, ty: &'a HeapType) -> Vec<&'a str> {
        let mut seen = foldhash::HashSet::from_iter([ty.name()]);
        let mut found = vec![ty.name()];
        let mut next = 0;
        while let Some(&name) = found.get(next) {
            let supers = self.find_type(name).map_or(&[][..], |index| self.types[index].supers());
            found.extend(supers.iter().map(String::as_str).filter(|name| seen.insert(name)));
            next += 1;
        }
        found.split_off(1)
    }

    pub fn id(&self, object: ObjectIndex) -> Id<'_> {
        let ty = self.type_of(object);
        self.store.id_of(ty.ids[(object - ty.first) as usize])
    }

    /// The first call indexes all ids.
    pub fn find(&self, id: Id<'_>) -> Option<ObjectIndex> {
        let stored = |tag, text: &str| Some(Word::new(tag, self.strings().find(text)?.into()));
        let word = match id {
            Id::Text(text) => stored(tag::ID_TEXT, text)?,
            Id::Int(number) => match u64::try_from(number) {
                Ok(number) if number <= MAX_PAYLOAD => Word::new(tag::ID_NUMBER, number),
                _ => stored(tag::ID_DIGITS, &number.to_string())?,
            },
        };
        self.by_id.get_or_init(|| IdTable::new(&self.types).unwrap_or_default()).get(word)
    }

    /// [`Word::ABSENT`] if the object has no such field.
    pub fn field(&self, object: ObjectIndex, name: &str) -> Word {
        let ty = self.type_of(object);
        ty.field(name).map_or(Word::ABSENT, |column| column.get(object - ty.first))
    }

    /// The fields that the object has.
    pub fn fields(&self, object: ObjectIndex) -> impl Iterator<Item = (&str, Word)> {
        let ty = self.type_of(object);
        let fields = ty.fields().map(move |(name, column)| (name, column.get(object - ty.first)));
        fields.filter(|(_, word)| *word != Word::ABSENT)
    }

    /// The `value` of a container object, else [`Word::ABSENT`].
    #[inline]
    pub fn contents(&self, object: ObjectIndex) -> Word {
        let ty = self.type_of(object);
        ty.contents.get(object - ty.first)
    }

    #[inline]
    pub fn value(&self, word: Word) -> HeapValue<'_> {
        self.store.value(word)
    }

    /// The plain reading of a value that has two. Any other word is its own.
    #[inline]
    pub fn plain(&self, word: Word) -> Word {
        self.store.plain(word)
    }

    /// The first of [`Self::readings`], and nearly always the only one.
    #[inline]
    pub fn reading(&self, word: Word) -> Option<Reading> {
        self.store.reading(word)
    }

    /// Every reading but the plain one. A C `timespec` has two of them: an instant and a number.
    pub fn readings(&self, word: Word) -> impl Iterator<Item = Reading> {
        let next = |&word: &Word| word.is_dual().then(|| self.store.next_reading(word));
        std::iter::successors(Some(word), next).map_while(|word| self.reading(word))
    }

    /// The items of a list, set or tuple, or a map's keys and values in turn. Else empty.
    #[inline]
    pub fn items(&self, container: Word) -> &[Word] {
        let container = self.plain(container);
        if container.tag() == tag::INTERIOR { &[] } else { self.store.items(container) }
    }

    /// Whether small integers, Booleans or nulls that the file omits may follow a container's items.
    #[inline]
    pub fn is_open_ended(&self, container: Word) -> bool {
        !self.open_ended.is_empty() && self.open_ended.contains(&container)
    }

    /// Every string and enum name, among other text that no value need refer to.
    pub fn strings(&self) -> &StringTable {
        &self.store.strings
    }

    /// In the order of the file.
    pub fn roots(&self) -> &[(String, Word)] {
        &self.roots
    }

    pub fn root(&self, name: &str) -> Option<Word> {
        self.roots.iter().find(|(root, _)| root == name).map(|&(_, word)| word)
    }

    pub fn metadata(&self) -> &Metadata {
        &self.metadata
    }

    /// Whether this is the exit of a call that left some of the entry's objects unreachable.
    pub fn has_detached(&self) -> bool {
        self.with_detached.is_some()
    }

    /// This heap and its detached objects. The ids are the same there, but not the indices or words.
    pub fn with_detached(self: &Arc<Self>) -> Arc<Self> {
        Arc::clone(self.with_detached.as_ref().unwrap_or(self))
    }

    /// True only in the heap that [`Self::with_detached`] gives.
    pub fn is_detached(&self, object: ObjectIndex) -> bool {
        self.detached.binary_search(&object).is_ok()
    }
}
