//! Resolves the name of a field in each type of a heap, and reads that field from objects.
//!
//! Names are matched once for each type, so reading an object's field is an index into a column. Invariant: a
//! member that the object lacks is `Word::ABSENT`, and one that it may have but that was not captured is
//! `Word::UNKNOWN`.
//!
//! ```text
//! size, in a type with the field _size          that field's value
//! size, in a type with only a getter for it     unknown
//! size, in a dictionary                         the entry "size", or absent
//! ```

use std::ops::Range;

use embee_heap::{Column, Computed, Heap, HeapType, ObjectIndex, TypeIndex, Word, WordKind};
use embee_spec::{Diagnostic, Span};

use crate::reader::{HeapReader, Item};
use crate::{names, redaction};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum MemberStorage {
    Nowhere,
    Field(usize),
    Static(usize),
    Ambiguous,
}

/// What an object that does not store the member has for it.
#[derive(Clone, Debug, PartialEq, Eq)]
enum Otherwise {
    Nothing,
    /// A getter would supply it. Unless `by_name`, the type has one getter for any name.
    Computed {
        by_name: bool,
    },
    /// The objects of JSON share no class, so each may have its own spelling: the fields at these places.
    Spellings(Vec<usize>),
    /// The entry of that name, if the object is a dictionary.
    Entry,
}

#[derive(Clone, Debug)]
pub(crate) struct Member {
    pub name: String,
    pub span: Span,
    /// By type.
    slots: Vec<(MemberStorage, Otherwise)>,
    /// The type whose static field serves an owner that is a constant.
    pub class: Option<TypeIndex>,
    /// The enums whose constants the owners can be. Empty if they can be those of any.
    pub enums: Vec<TypeIndex>,
}

fn field_names(ty: &HeapType) -> Vec<&str> {
    ty.fields().map(|(name, _)| name).collect()
}

impl Member {
    pub fn find(heap: &Heap, name: &str, span: Span) -> Self {
        Self::with(heap, name, span, |members| names::best_members(name, members))
    }

    pub fn spelled(heap: &Heap, name: &str, span: Span) -> Self {
        Self::with(heap, name, span, |members| members.iter().position(|&m| m == name).into_iter().collect())
    }

    fn with(heap: &Heap, name: &str, span: Span, choose: impl Fn(&[&str]) -> Vec<usize>) -> Self {
        let slot = |ty: &HeapType| {
            let fields = field_names(ty);
            let statics: Vec<_> = ty.statics().iter().map(|(name, _)| name.as_str()).collect();
            let stored = match (&choose(&fields)[..], &choose(&statics)[..]) {
                (&[place], _) => MemberStorage::Field(place),
                ([], &[place]) => MemberStorage::Static(place),
                ([], []) => MemberStorage::Nowhere,
                _ => MemberStorage::Ambiguous,
            };
            let fits = |other: &str| !choose(&[other]).is_empty();
            let is_other = |&place: &usize| stored != MemberStorage::Field(place) && fits(fields[place]);
            let spellings = || (0..fields.len()).filter(is_other).collect::<Vec<_>>();
            let otherwise = match ty.computed() {
                Computed::Any => Otherwise::Computed { by_name: false },
                Computed::Names(all) if all.iter().any(|one| fits(one)) => {
                    Otherwise::Computed { by_name: true }
                }
                _ if ty.contents().is_some() => Otherwise::Entry,
                _ if crate::reader::is_record(heap, ty) && !spellings().is_empty() => {
                    Otherwise::Spellings(spellings())
                }
                _ => Otherwise::Nothing,
            };
            (stored, otherwise)
        };
        let slots = heap.types().iter().map(slot).collect();
        Self { name: name.to_owned(), span, slots, class: None, enums: Vec::new() }
    }

    /// Reads the field as `class` sees it. Where a subclass declares the name again, a dump calls the
    /// hidden field `Base.name`, and that is the one which the code of `Base` uses.
    ///
    /// If `Base` lies above `class`, the dump does not say whether `class` or its subclass hides the field.
    /// An object of `class` itself shows it. Without one, the name is ambiguous unless `is_explicit`.
    pub fn seen_from(&mut self, heap: &Heap, class: &str, is_explicit: bool) {
        let hidden = |ty: &HeapType, base: &str| {
            ty.fields().position(|(field, _)| {
                field.rsplit_once('.').is_some_and(|(owner, name)| {
                    names::is_alike(name, &self.name) && names::type_fits(base, owner, false)
                })
            })
        };
        for (ty, (stored, _)) in heap.types().iter().zip(&mut self.slots) {
            if !matches!(stored, MemberStorage::Field(_))
                || !ty.fields().any(|(field, _)| field.contains('.'))
            {
                continue;
            }
            let supers = heap.supertypes(ty);
            let Some(start) = supers.iter().position(|name| names::type_fits(name, class, true)) else {
                continue;
            };
            let Some((base, place)) =
                supers[start..].iter().find_map(|&base| Some((base, hidden(ty, base)?)))
            else {
                continue;
            };
            let own = heap.find_type(supers[start]).map(|own| &heap.types()[own]);
            match own.filter(|own| !own.objects().is_empty()) {
                _ if base == supers[start] => *stored = MemberStorage::Field(place),
                Some(own) if hidden(own, base).is_none() => *stored = MemberStorage::Field(place),
                None if !is_explicit => *stored = MemberStorage::Ambiguous,
                _ => {}
            }
        }
    }

    /// Whether some type stores it, or has a getter of this name.
    pub fn exists(&self) -> bool {
        let is_computed =
            |(_, otherwise): &(_, Otherwise)| *otherwise == Otherwise::Computed { by_name: true };
        self.slots.iter().any(is_computed) || (0..self.slots.len()).any(|ty| self.is_in(ty))
    }

    pub fn is_in(&self, ty: TypeIndex) -> bool {
        self.slots[ty].0 != MemberStorage::Nowhere
    }

    /// The place of the instance field that the name means in this type.
    pub fn place(&self, ty: TypeIndex) -> Option<usize> {
        if let MemberStorage::Field(place) = self.slots[ty].0 { Some(place) } else { None }
    }

    /// The types whose objects may have it.
    pub fn possible_holders(&self) -> Vec<TypeIndex> {
        (0..self.slots.len())
            .filter(|&ty| self.slots[ty] != (MemberStorage::Nowhere, Otherwise::Nothing))
            .collect()
    }

    /// The place among the type's static fields of the one that the name means.
    pub fn static_place(&self, ty: TypeIndex) -> Option<usize> {
        if let MemberStorage::Static(place) = self.slots[ty].0 { Some(place) } else { None }
    }

    /// What an object of the type has for it without such a field of its own, in words that mean the same in
    /// any heap. `None` if that depends on the type's other objects.
    pub fn fallback(&self, heap: &Heap, ty: TypeIndex) -> Option<String> {
        let (stored, otherwise) = &self.slots[ty];
        let is_clear = *stored != MemberStorage::Ambiguous && !matches!(otherwise, Otherwise::Spellings(_));
        let shared = self.static_place(ty).map(|place| &heap.types()[ty].statics()[place].0);
        is_clear.then(|| format!("{shared:?} {otherwise:?}"))
    }

    pub fn is_static(&self, ty: TypeIndex) -> bool {
        matches!(self.slots[ty].0, MemberStorage::Static(_))
    }

    pub fn is_computed(&self, ty: TypeIndex) -> bool {
        matches!(self.slots[ty].1, Otherwise::Computed { .. })
    }

    /// Whether an object of the type may have a value that is not in [`Self::column`].
    pub fn has_fallback(&self, reader: &HeapReader, ty: TypeIndex) -> bool {
        self.slots[ty].1 != Otherwise::Nothing || reader.may_hide(&self.name)
    }

    /// The instance field that the name means in this type, with its own spelling.
    pub fn column<'h>(&self, heap: &'h Heap, ty: TypeIndex) -> Option<(&'h str, &'h Column)> {
        let MemberStorage::Field(place) = self.slots[ty].0 else { return None };
        heap.types()[ty].fields().nth(place)
    }

    pub fn static_value(&self, heap: &Heap, ty: TypeIndex) -> Option<Word> {
        let MemberStorage::Static(place) = self.slots[ty].0 else { return None };
        Some(heap.types()[ty].statics()[place].1)
    }

    pub fn cursor<'a>(&'a self, reader: &'a HeapReader) -> MemberCursor<'a> {
        let (column, shared) = (None, Word::ABSENT);
        MemberCursor { member: self, reader, objects: 0..0, column, shared, fallback: None, ambiguous: None }
    }

    pub fn ambiguity(&self, heap: &Heap, ty: TypeIndex) -> Option<Diagnostic> {
        let described = &heap.types()[ty];
        (self.slots[ty].0 == MemberStorage::Ambiguous).then(|| {
            let fits =
                |field: &&str| names::fits_member(field.rsplit('.').next().unwrap_or(field), &self.name);
            let rivals = names::listing(field_names(described).into_iter().filter(fits));
            Diagnostic::error(format!(
                "`{}` fits several fields of `{}`: {rivals}",
                self.name,
                described.name()
            ))
            .at(self.span, "")
            .help("give the exact name in the mapping")
        })
    }
}

/// Reads a member of one owner after another, remembering the last type's column.
pub(crate) struct MemberCursor<'a> {
    member: &'a Member,
    reader: &'a HeapReader,
    objects: Range<ObjectIndex>,
    column: Option<&'a Column>,
    shared: Word,
    /// The current type, if its objects may have the member without storing it.
    fallback: Option<TypeIndex>,
    /// A type that was visited, and in which the name fits several fields.
    pub ambiguous: Option<TypeIndex>,
}

impl MemberCursor<'_> {
    #[inline]
    pub fn get(&mut self, owner: Item) -> Word {
        let Some(object) = owner.as_object() else { return self.of_value(owner) };
        if !self.objects.contains(&object) {
            self.enter(self.reader.heap.type_index(object));
        }
        let word = self.column.map_or(self.shared, |column| column.get(object - self.objects.start));
        match self.fallback {
            Some(ty) if word == Word::ABSENT => self.unstored(object, ty),
            _ => word,
        }
    }

    fn of_value(&self, owner: Item) -> Word {
        if owner.kind() == Some(WordKind::Map) {
            return self.entry(owner);
        }
        if let objects @ [_, ..] = self.reader.objects_of_constant(owner) {
            return self.of_constant(objects);
        }
        let class = self.member.class.filter(|_| matches!(owner, Item::Constant(_)));
        class.and_then(|ty| self.member.static_value(&self.reader.heap, ty)).unwrap_or(Word::ABSENT)
    }

    /// A constant is known by its name alone, so the member is unknown if two of that name differ in it.
    fn of_constant(&self, objects: &[ObjectIndex]) -> Word {
        let (enums, heap) = (&self.member.enums, &self.reader.heap);
        let (mut cursor, mut found) = (self.member.cursor(self.reader), Word::ABSENT);
        for &object in objects.iter().filter(|&&it| enums.is_empty() || enums.contains(&heap.type_index(it)))
        {
            match cursor.get(Item::object(object)) {
                Word::ABSENT => {}
                word if found == Word::ABSENT || found == word => found = word,
                _ => return Word::UNKNOWN,
            }
        }
        if cursor.ambiguous.is_some() { Word::UNKNOWN } else { found }
    }

    fn entry(&self, owner: Item) -> Word {
        self.reader.container(owner).map_or(Word::ABSENT, |map| self.reader.entry(map, &self.member.name))
    }

    fn unstored(&self, object: ObjectIndex, ty: TypeIndex) -> Word {
        let heap = &self.reader.heap;
        let word = match &self.member.slots[ty].1 {
            Otherwise::Nothing => Word::ABSENT,
            Otherwise::Computed { .. } => Word::UNKNOWN,
            Otherwise::Entry => self.entry(Item::object(object)),
            Otherwise::Spellings(places) => {
                let columns = places.iter().filter_map(|&place| heap.types()[ty].fields().nth(place));
                let mut words = columns.map(|(_, column)| column.get(object - self.objects.start));
                words.find(|&word| word != Word::ABSENT).unwrap_or(Word::ABSENT)
            }
        };
        let is_hidden = || {
            self.reader.may_hide(&self.member.name)
                && heap.fields(object).any(|(key, _)| redaction::is_token(key))
        };
        if word == Word::ABSENT && is_hidden() { Word::UNKNOWN } else { word }
    }

    fn enter(&mut self, ty: TypeIndex) {
        let heap = &self.reader.heap;
        self.objects = heap.types()[ty].objects();
        self.column = self.member.column(heap, ty).map(|(_, column)| column);
        self.shared = self.member.static_value(heap, ty).unwrap_or(Word::ABSENT);
        self.fallback = self.member.has_fallback(self.reader, ty).then_some(ty);
        if self.member.slots[ty].0 == MemberStorage::Ambiguous {
            self.ambiguous = Some(ty);
        }
    }
}

/// C spells a Boolean as 0 or 1.
pub(crate) fn truth(word: Word) -> Option<bool> {
    match (word, word.as_int()) {
        (Word::TRUE, _) | (_, Some(1)) => Some(true),
        (Word::FALSE, _) | (_, Some(0)) => Some(false),
        _ => None,
    }
}
