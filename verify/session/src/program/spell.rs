//! A program's values as short text.

use embee_engine::show;
use embee_heap::{Heap, HeapValue, ObjectIndex, Word};
use embee_mapping::{Mapped, simple_name};

const ITEMS_SHOWN: usize = 2;
const DEPTH_SHOWN: usize = 2;
const MAX_NAME_CHARS: usize = 60;

#[derive(Clone, Copy)]
pub struct Speller<'a> {
    heap: &'a Heap,
    /// Gives objects the names that their atoms have.
    mapped: Option<&'a Mapped>,
}

impl<'a> Speller<'a> {
    pub fn new(mapped: &'a Mapped) -> Self {
        Self { heap: &mapped.heap, mapped: Some(mapped) }
    }

    pub fn unmapped(heap: &'a Heap) -> Self {
        Self { heap, mapped: None }
    }

    pub fn object(&self, object: ObjectIndex) -> String {
        let as_atom = self.mapped.and_then(|mapped| {
            Some(show::value(&mapped.state.universe, embee_state::StateValue::atom(mapped.atom(object)?)))
        });
        as_atom.unwrap_or_else(|| {
            let simple = simple_name(self.heap.type_of(object).name());
            show::shortened(&format!("{simple}#{}", self.heap.id(object)), MAX_NAME_CHARS)
        })
    }

    pub fn word(&self, word: Word) -> String {
        self.nested(word, 0)
    }

    fn nested(&self, word: Word, depth: usize) -> String {
        let item = |&item: &Word| self.nested(item, depth + 1);
        let entry = |[key, value]: &[Word; 2]| format!("{}: {}", item(key), item(value));
        let room = if depth < DEPTH_SHOWN { ITEMS_SHOWN } else { 0 };
        match self.heap.value(word) {
            HeapValue::Absent | HeapValue::Null => "null".to_owned(),
            HeapValue::Bool(truth) => truth.to_string(),
            HeapValue::Int(number) => number.to_string(),
            HeapValue::BigInt(number) => show::shortened(&number.to_string(), MAX_NAME_CHARS),
            HeapValue::Fraction(text) => show::shortened(&text, MAX_NAME_CHARS),
            HeapValue::NonFinite(number) => format!("{number:?}"),
            HeapValue::Str(text) => show::string(text),
            HeapValue::Enum(name) => show::shortened(name, MAX_NAME_CHARS),
            // A collection is told better by what it holds than by its id.
            HeapValue::Ref(object) if depth == 0 && self.is_plain_container(object) => {
                self.word(self.heap.contents(object))
            }
            HeapValue::Ref(object) => self.object(object),
            HeapValue::Interior { object, path } => format!("&{}.{path}", self.object(object)),
            HeapValue::Invalid(address) => format!("invalid pointer {address}"),
            HeapValue::Cut | HeapValue::Unknown => "?".to_owned(),
            HeapValue::List(items) => format!("[{}]", listed(items, room, item)),
            HeapValue::Tuple(items) => format!("({})", listed(items, room, item)),
            HeapValue::Set(items) => format!("{{{}}}", listed(items, room, item)),
            HeapValue::Map(entries) => format!("{{{}}}", listed(entries, room, entry)),
        }
    }

    fn is_plain_container(&self, object: ObjectIndex) -> bool {
        let contents = self.heap.value(self.heap.contents(object));
        matches!(contents, HeapValue::List(_) | HeapValue::Set(_) | HeapValue::Map(_))
            && self.mapped.is_none_or(|mapped| mapped.atom(object).is_none())
    }
}

fn listed<T>(items: &[T], room: usize, spell: impl Fn(&T) -> String) -> String {
    let shown = if room > 0 && items.len() == room + 1 { items.len() } else { room.min(items.len()) };
    let more = (shown < items.len()).then(|| format!("... {} in all", items.len()));
    items[..shown].iter().map(spell).chain(more).collect::<Vec<_>>().join(", ")
}
