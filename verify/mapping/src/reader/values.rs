//! What makes two program values equal.
//!
//! Numbers, times, strings, tuples and arrays written in place are equal by value. So are the objects of
//! a *value type*, such as a Java record, unless that type is recursive: two nodes `Cons(1, null)` are
//! different places in a structure. Every other object is equal only to itself.
//!
//! Invariant: two values are equal exactly if their data are. For example, two records `Money(5)` have the
//! same datum, and two objects `Account(5)` have their ids.

use std::borrow::Cow;

use embee_heap::{HeapFormat, HeapValue, Id, ObjectIndex, Reading, TypeIndex, Word, WordKind};
use embee_spec::{Decimal, Instant};
use foldhash::HashSet;

use super::{Container, ContainerShape, HeapReader, Item};
use crate::datum::Datum;
use crate::number::Number;

/// Objects that lie deeper than this within a value are compared by identity.
const DEEPEST: usize = 64;

/// Stands around a copy, so that it is compared as the inside of a value is.
const NO_OBJECT: ObjectIndex = ObjectIndex::MAX;

impl HeapReader {
    /// As [`Self::item`], but a value with two readings keeps both, for its column to choose from.
    #[inline]
    pub fn whole(&self, word: Word) -> Item {
        if word.kind() == WordKind::Dual { Item::Word(word) } else { self.item(word) }
    }

    #[inline]
    pub fn plain(&self, item: Item) -> Item {
        item.as_dual().map_or(item, |dual| self.item(dual))
    }

    /// The reading by which a value with two is equal to others. An enum is equal by its name.
    pub fn by_value(&self, item: Item) -> Item {
        let Some(dual) = item.as_dual() else { return item };
        match self.heap.reading(dual) {
            Some(Reading::Instant(text)) if text.as_string().is_some() => Item::Instant(dual),
            // A third has no decimal form, but its numerator and denominator still say what it equals.
            Some(Reading::Number(Word::UNKNOWN))
                if self.heap.plain(dual).as_object().is_some_and(|object| self.is_value(object)) =>
            {
                self.item(dual)
            }
            Some(Reading::Instant(second) | Reading::Number(second) | Reading::Text(second)) => {
                self.item(second)
            }
            Some(Reading::EnumValue(_)) | None => self.item(dual),
        }
    }

    /// As [`Self::by_value`], but for an enum its string or number.
    pub fn second_reading(&self, word: Word) -> Item {
        match self.heap.reading(word) {
            Some(Reading::EnumValue(value)) => self.item(value),
            _ => self.by_value(self.whole(word)),
        }
    }

    /// The time that a string, or the second reading of a value, spells.
    #[inline]
    pub fn instant(&self, word: Word) -> Option<Instant> {
        let text = match self.heap.reading(word) {
            Some(Reading::Instant(text)) => text,
            _ => word,
        };
        Instant::parse(self.heap.strings().get(text.as_string()?))
    }

    /// An item that a table takes for the same as any equal one.
    #[inline]
    pub fn as_key(&self, item: Item) -> Item {
        match item.as_object() {
            Some(object) if self.is_value(object) => self.make(self.value_datum(item)),
            None if matches!(item, Item::Key(_)) => self.make(self.datum(item)),
            _ => self.by_value(item),
        }
    }

    /// The keys that a value may mean, the likeliest first. A dictionary's key "7" may also mean 7.
    #[inline]
    pub fn readings_as_key(&self, item: Item) -> impl Iterator<Item = Item> + use<> {
        let spelled = if let Item::Key(number) = item { Some(Item::Word(number)) } else { None };
        std::iter::once(self.as_key(item)).chain(spelled)
    }

    pub fn is_value(&self, object: ObjectIndex) -> bool {
        !self.value_fields.is_empty() && self.value_fields[self.heap.type_index(object)].is_some()
    }

    /// An object is its id here, whatever its type.
    pub fn datum(&self, item: Item) -> Datum<'_> {
        match item.as_object() {
            Some(object) => self.id_datum(object),
            None => self.value_datum(item),
        }
    }

    /// As [`Self::datum`], but an object of a value type stands for its fields.
    pub fn value_datum(&self, item: Item) -> Datum<'_> {
        self.within(item, &mut Vec::new())
    }

    /// As [`Self::value_datum`], but a container stands for what it holds.
    pub fn contents_datum(&self, item: Item) -> Datum<'_> {
        match self.container(item) {
            Some(container) => self.contents(container, &mut Vec::new()),
            None => self.value_datum(item),
        }
    }

    /// What a copy of JSON or serde is compared by: all that it holds. `None` for anything else.
    pub fn copy_datum(&self, item: Item) -> Option<Datum<'_>> {
        let is_copy = match item.kind()? {
            WordKind::Map => true,
            WordKind::List | WordKind::Set | WordKind::Tuple => self.datum(item).any(&Datum::is_object),
            _ => item.as_object().is_some_and(|object| self.is_copy(object)),
        };
        is_copy.then(|| self.within(item, &mut vec![NO_OBJECT]))
    }

    fn is_copy(&self, object: ObjectIndex) -> bool {
        super::is_copy(&self.heap, self.heap.type_of(object))
    }

    fn id_datum(&self, object: ObjectIndex) -> Datum<'_> {
        match self.heap.id(object) {
            Id::Int(id) => Datum::Numbered(id.to_be_bytes()),
            Id::Text(id) => Datum::Named(id.into()),
        }
    }

    /// `around` has the objects that the item lies in. The heap limits the nesting of everything else.
    fn within(&self, item: Item, around: &mut Vec<ObjectIndex>) -> Datum<'_> {
        let word = match self.by_value(item) {
            Item::Word(word) => word,
            Item::Key(number) => return Datum::Text(number.as_int().unwrap_or_default().to_string().into()),
            Item::Text(index) => return Datum::Text(self.heap.strings().get(index).into()),
            Item::Instant(word) => {
                return self.instant(word).map_or(Datum::Unknown, |time| Datum::Instant(Box::new(time)));
            }
            Item::Made(index) => return self.made(index),
            Item::Constant(sig) => return Datum::Constant(sig),
            Item::Overrun => return Datum::Invalid("past the end of its array".into()),
        };
        match self.heap.value(word) {
            HeapValue::Absent | HeapValue::Null => Datum::Null,
            HeapValue::Bool(value) => Datum::Bool(value),
            HeapValue::Int(number) => Datum::Number(Number::whole(number)),
            HeapValue::BigInt(number) => Datum::Number(Number::exact((&number).into())),
            HeapValue::Fraction(text) => {
                Decimal::parse(&text).map_or(Datum::Unknown, |number| Datum::Number(Number::exact(number)))
            }
            HeapValue::NonFinite(number) => Datum::Number(Number::non_finite(number)),
            HeapValue::Str(text) | HeapValue::Enum(text) => Datum::Text(text.into()),
            HeapValue::Ref(object) | HeapValue::Interior { object, .. } => self.object(object, around),
            HeapValue::Invalid(address) => Datum::Invalid(address.into()),
            HeapValue::Cut | HeapValue::Unknown => Datum::Unknown,
            HeapValue::Map(_) if around.is_empty() => Datum::Inline(word),
            HeapValue::Tuple(_) | HeapValue::List(_) | HeapValue::Set(_) | HeapValue::Map(_) => {
                self.container(Item::Word(word)).map_or(Datum::Unknown, |it| self.contents(it, around))
            }
        }
    }

    /// Within an object of a value type, a collection is compared by its content, as the program does.
    fn object(&self, object: ObjectIndex, around: &mut Vec<ObjectIndex>) -> Datum<'_> {
        let (index, is_inside) = (self.heap.type_index(object), !around.is_empty());
        let ty = &self.heap.types()[index];
        if around.len() >= DEEPEST || around.contains(&object) {
            return self.id_datum(object);
        }
        around.push(object);
        let datum = match (self.value_fields.get(index), self.bare_container(object)) {
            (Some(Some(names)), _) => {
                let fields = names.iter().map(|name| self.whole(self.heap.field(object, name)));
                let fields = fields.map(|field| self.within(field, around));
                let mut parts: Vec<_> = [Datum::Text(ty.name().into())].into_iter().chain(fields).collect();
                let container = self.container(Item::object(object));
                parts.extend(container.map(|container| self.contents(container, around)));
                Datum::Record(parts)
            }
            (_, Some(container)) if is_inside => self.contents(container, around),
            _ if around[0] == NO_OBJECT && self.is_copy(object) => self.copy(object, around),
            _ => self.id_datum(object),
        };
        around.pop();
        datum
    }

    /// The type of an object of JSON is only the place where it stands, so that does not count.
    fn copy(&self, object: ObjectIndex, around: &mut Vec<ObjectIndex>) -> Datum<'_> {
        let members = self.heap.fields(object).filter(|(_, word)| !word.is_nothing());
        let member = |(name, word)| {
            Datum::Tuple(vec![Datum::Text(Cow::Borrowed(name)), self.within(self.whole(word), around)])
        };
        let mut members: Vec<_> = members.map(member).collect();
        members.sort();
        if self.heap.metadata().format == HeapFormat::PlainJson {
            return Datum::Set(members);
        }
        let container = self.container(Item::object(object));
        members.extend(container.map(|container| self.contents(container, around)));
        Datum::Record(
            [Datum::Text(self.heap.type_of(object).name().into())].into_iter().chain(members).collect(),
        )
    }

    fn bare_container(&self, object: ObjectIndex) -> Option<Container<'_>> {
        self.container(Item::object(object)).filter(|_| self.heap.fields(object).next().is_none())
    }

    fn contents(&self, container: Container<'_>, around: &mut Vec<ObjectIndex>) -> Datum<'_> {
        let mut data = Vec::new();
        self.entries(container, |key, value| {
            let value = self.within(value, around);
            data.push(match container.shape {
                ContainerShape::Map | ContainerShape::Record(_) => {
                    Datum::Tuple(vec![self.within(key, around), value])
                }
                ContainerShape::List | ContainerShape::Set | ContainerShape::Tuple => value,
            });
        });
        data.extend(container.is_open_ended.then_some(Datum::Unknown));
        if matches!(container.shape, ContainerShape::List | ContainerShape::Tuple) {
            return Datum::Tuple(data);
        }
        data.sort();
        Datum::Set(data)
    }

    /// Compares the objects of these types by value, but for the types that turn out to be recursive.
    pub fn set_value_types(&mut self, candidates: &[TypeIndex]) {
        debug_assert!(candidates.is_sorted());
        let held: Vec<_> = candidates.iter().map(|&ty| self.held_by(ty, candidates)).collect();
        let is_recursive = |start: usize| {
            let (mut pending, mut seen) = (held[start].clone(), HashSet::default());
            while let Some(next) = pending.pop() {
                if seen.insert(next) {
                    pending.extend(&held[next]);
                }
            }
            seen.contains(&start)
        };
        for (_, &ty) in candidates.iter().enumerate().filter(|&(place, _)| !is_recursive(place)) {
            let mut names: Vec<_> = self.heap.types()[ty].fields().map(|(name, _)| name.to_owned()).collect();
            names.sort_unstable();
            self.value_fields.resize(self.heap.types().len(), None);
            self.value_fields[ty] = Some(names);
        }
    }

    /// The places in `candidates`, which ascend, of the types whose objects the type's own objects hold,
    /// directly or in collections.
    fn held_by(&self, ty: TypeIndex, candidates: &[TypeIndex]) -> Vec<usize> {
        let (mut held, mut seen, mut pending) = (Vec::new(), HashSet::default(), Vec::new());
        let ty = &self.heap.types()[ty];
        let columns = ty.fields().map(|(_, column)| column).chain(ty.contents());
        for (_, word) in columns.flat_map(embee_heap::Column::present) {
            pending.push(word);
            while let Some(word) = pending.pop() {
                let Some(object) = word.as_object() else {
                    pending.extend(self.heap.items(word));
                    continue;
                };
                match candidates.binary_search(&self.heap.type_index(object)) {
                    Ok(place) if !held.contains(&place) => held.push(place),
                    Ok(_) => {}
                    Err(_) => {
                        let container = self.bare_container(object).filter(|_| seen.insert(object));
                        pending.extend(container.into_iter().flat_map(|container| container.words));
                    }
                }
            }
        }
        held
    }
}
