//! Program values in words, for messages and surveys.
//!
//! Long values are shortened, so that a message stays readable: a list of a thousand numbers is shown as `[1,
//! 2, 3, 4, ...]`.

use std::collections::BTreeSet;

use embee_heap::{HeapType, Id, ObjectIndex, Word, WordKind};

use super::{Container, ContainerShape, HeapReader, Item};
use crate::datum::Datum;
use crate::names;

impl HeapReader {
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
            Some(WordKind::List) => return "an array".to_owned(),
            Some(WordKind::Set) => return "a set".to_owned(),
            Some(WordKind::Map) => return "a map".to_owned(),
            Some(WordKind::Str) => "the string ",
            None if matches!(item, Item::Instant(_)) => "the time ",
            None if matches!(self.datum(item), Datum::Number(number) if number.as_integer().is_none()) => {
                "the fraction "
            }
            None if item.as_text().is_some() => "the string ",
            Some(WordKind::Enum) => "the enum value ",
            Some(WordKind::Fraction | WordKind::NonFinite) => "the fraction ",
            Some(WordKind::Tuple) => "the tuple ",
            _ => "",
        };
        format!("{noun}{}", self.brief(item))
    }

    /// For a sentence: ``objects of `Node`, `Leaf` ``, or `values such as 3`.
    pub fn describe_all(&self, items: &[Item]) -> String {
        match (self.types_of(items), items.first()) {
            (types, Some(&first)) if types.is_empty() => format!("values such as {}", self.describe(first)),
            (types, _) => format!("objects of {}", names::listing(types.into_iter().map(HeapType::name))),
        }
    }

    /// The fields of the items' types, and the keys of the first few dictionaries among them.
    pub fn member_names(&self, items: &[Item]) -> Vec<&str> {
        const SAMPLED: usize = 50;
        let fields = self.types_of(items).into_iter().flat_map(|ty| ty.fields().map(|(name, _)| name));
        let maps = items.iter().take(SAMPLED).filter_map(|&item| self.container(item));
        let keys = maps
            .filter(|map| map.shape == ContainerShape::Map)
            .flat_map(|map| map.words.iter().step_by(2).take(SAMPLED));
        let keys = keys.filter_map(|key| key.as_string()).map(|index| self.heap.strings().get(index));
        let mut names: Vec<_> = fields.chain(keys).collect();
        names.retain(|name| *name != embee_heap::CONSTANT_FIELD);
        names.sort_unstable();
        names.dedup();
        names
    }

    fn types_of(&self, items: &[Item]) -> Vec<&HeapType> {
        let constants = items.iter().flat_map(|&item| self.objects_of_constant(item)).copied();
        let objects = items.iter().filter_map(|item| item.as_object()).chain(constants);
        let types: BTreeSet<_> = objects.map(|object| self.heap.type_index(object)).collect();
        types.into_iter().map(|ty| &self.heap.types()[ty]).collect()
    }

    fn brief(&self, item: Item) -> String {
        const LONGEST: usize = 60;
        if let Some(object) = item.as_object() {
            return self.object_name(object);
        }
        let text = match item.kind() {
            Some(WordKind::List) => return "[...]".to_owned(),
            Some(WordKind::Set | WordKind::Map) => return "{...}".to_owned(),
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
        let entries = words.chunks(if shape == ContainerShape::Map { 2 } else { 1 });
        let more = (entries.len() > SHOWN).then(|| "...".to_owned());
        let entry = |entry: &[Word]| {
            entry.iter().map(|&word| self.brief(self.item(word))).collect::<Vec<_>>().join(": ")
        };
        let items = entries.take(SHOWN).map(entry).chain(more).collect::<Vec<_>>().join(", ");
        match shape {
            ContainerShape::List => format!("[{items}]"),
            ContainerShape::Tuple => format!("({items})"),
            ContainerShape::Set | ContainerShape::Map | ContainerShape::Record(_) => format!("{{{items}}}"),
        }
    }
}
