//! A field's name, found in each type of a heap.

use std::ops::Range;

use embee_heap::{Column, Heap, ObjectIndex, Type, TypeIndex, Word};
use embee_spec::{Diagnostic, Span};

use crate::names;
use crate::reader::Item;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Slot {
    Missing,
    Field(usize),
    Static(usize),
    Ambiguous,
}

#[derive(Clone, Debug)]
pub(crate) struct Member {
    pub name: String,
    pub span: Span,
    /// By type.
    slots: Vec<Slot>,
    /// The type whose static field serves an owner that is a constant.
    pub class: Option<TypeIndex>,
}

fn field_names(ty: &Type) -> Vec<&str> {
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
        let slot = |ty: &Type| {
            let statics: Vec<_> = ty.statics().iter().map(|(name, _)| name.as_str()).collect();
            match (&choose(&field_names(ty))[..], &choose(&statics)[..]) {
                (&[place], _) => Slot::Field(place),
                ([], &[place]) => Slot::Static(place),
                ([], []) => Slot::Missing,
                _ => Slot::Ambiguous,
            }
        };
        Self { name: name.to_owned(), span, slots: heap.types().iter().map(slot).collect(), class: None }
    }

    #[must_use]
    pub fn at(self, span: Span) -> Self {
        Self { span, ..self }
    }

    pub fn exists(&self) -> bool {
        self.slots.iter().any(|&slot| slot != Slot::Missing)
    }

    pub fn is_in(&self, ty: TypeIndex) -> bool {
        self.slots[ty] != Slot::Missing
    }

    pub fn is_static(&self, ty: TypeIndex) -> bool {
        matches!(self.slots[ty], Slot::Static(_))
    }

    /// The instance field that the name means in this type, with its own spelling.
    pub fn column<'h>(&self, heap: &'h Heap, ty: TypeIndex) -> Option<(&'h str, &'h Column)> {
        let Slot::Field(place) = self.slots[ty] else { return None };
        heap.types()[ty].fields().nth(place)
    }

    pub fn static_value(&self, heap: &Heap, ty: TypeIndex) -> Option<Word> {
        let Slot::Static(place) = self.slots[ty] else { return None };
        Some(heap.types()[ty].statics()[place].1)
    }

    pub fn cursor<'a>(&'a self, heap: &'a Heap) -> Cursor<'a> {
        Cursor { member: self, heap, objects: 0..0, column: None, shared: Word::ABSENT, ambiguous: None }
    }

    pub fn ambiguity(&self, heap: &Heap, ty: TypeIndex) -> Option<Diagnostic> {
        let described = &heap.types()[ty];
        (self.slots[ty] == Slot::Ambiguous).then(|| {
            let members = field_names(described);
            let rivals =
                names::listing(names::best_members(&self.name, &members).iter().map(|&i| members[i]));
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
pub(crate) struct Cursor<'a> {
    member: &'a Member,
    heap: &'a Heap,
    objects: Range<ObjectIndex>,
    column: Option<&'a Column>,
    shared: Word,
    /// A type that was visited, and in which the name fits several fields.
    pub ambiguous: Option<TypeIndex>,
}

impl Cursor<'_> {
    #[inline]
    pub fn get(&mut self, owner: Item) -> Word {
        let Some(object) = owner.as_object() else {
            let class = self.member.class.filter(|_| matches!(owner, Item::Constant(_)));
            return class.and_then(|ty| self.member.static_value(self.heap, ty)).unwrap_or(Word::ABSENT);
        };
        if !self.objects.contains(&object) {
            self.enter(self.heap.type_index(object));
        }
        self.column.map_or(self.shared, |column| column.get(object - self.objects.start))
    }

    fn enter(&mut self, ty: TypeIndex) {
        self.objects = self.heap.types()[ty].objects();
        self.column = self.member.column(self.heap, ty).map(|(_, column)| column);
        self.shared = self.member.static_value(self.heap, ty).unwrap_or(Word::ABSENT);
        if self.member.slots[ty] == Slot::Ambiguous {
            self.ambiguous = Some(ty);
        }
    }
}
