//! Converts one cell of a tuple back into a program value.
//!
//! A value that the heap already has is reused, and a spare gets the same invented value at every use. A
//! constant is written in the style of the field's other values: beside "open", `Closed` is "closed".

use embee_heap::{HeapValue, Word};
use embee_mapping::folded;
use embee_spec::{FieldId, SigId};
use embee_state::StateValue;
use num_bigint::BigInt;

use super::{FreshValue, HeapPatcher, Unwritable};

/// What a cell and the program value behind it have in common.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Likeness {
    Number(BigInt),
    Text(String),
    /// A constant's name, as the mapping compares it.
    Constant(String),
    Other(Word),
    /// No program value is this cell yet.
    New(StateValue),
}

fn loosely(name: &str) -> Likeness {
    Likeness::Constant(folded(name).collect())
}

impl HeapPatcher<'_> {
    /// The `one sig` of an atom that no program value stands behind.
    fn constant(&self, value: StateValue) -> Option<SigId> {
        let atom = value.as_atom().filter(|_| self.space.spare(value).is_none())?;
        let holds =
            |&sig: &SigId| self.space.original[sig].len() == 1 && self.space.original[sig].contains(&[value]);
        self.mapped.word(atom).is_none().then(|| self.space.spec.sig_ids().rfind(holds))?
    }

    pub(super) fn likeness(&self, value: StateValue) -> Likeness {
        let universe = &self.repaired.universe;
        let word = value
            .as_atom()
            .filter(|_| self.space.spare(value).is_none())
            .and_then(|atom| self.mapped.word(atom));
        (universe.as_integer(value).map(Likeness::Number))
            .or_else(|| universe.as_string(value).map(|text| Likeness::Text(text.into_owned())))
            .or_else(|| word.map(|word| self.likenesses(word).swap_remove(0)))
            .or_else(|| self.constant(value).map(|sig| loosely(&self.space.spec[sig].name)))
            .unwrap_or(Likeness::New(value))
    }

    /// What a program value may stand for: itself, and perhaps a constant.
    pub(super) fn likenesses(&self, word: Word) -> Vec<Likeness> {
        match self.heap.value(word) {
            HeapValue::Int(number) => vec![Likeness::Number(number.into())],
            HeapValue::BigInt(number) => vec![Likeness::Number(number)],
            HeapValue::Str(text) | HeapValue::Enum(text) => {
                vec![Likeness::Text(text.to_owned()), loosely(text)]
            }
            HeapValue::Bool(value) => vec![Likeness::Other(word), loosely(&value.to_string())],
            HeapValue::Interior { object, .. } => vec![Likeness::Other(Word::object(object))],
            HeapValue::Tuple(_) => {
                vec![self.mapped.spell(word).map_or(Likeness::Other(word), Likeness::Constant)]
            }
            _ => vec![Likeness::Other(word)],
        }
    }

    pub(super) fn word(&mut self, field: FieldId, value: StateValue) -> Result<Word, Unwritable> {
        let universe = &self.repaired.universe;
        if let Some(number) = universe.as_integer(value) {
            return Ok(self.builder.big_integer(&number));
        }
        if let Some(text) = universe.as_string(value) {
            return Ok(self.builder.string(&text));
        }
        if let Some(&handle) = self.handles.get(&value) {
            return Ok(self.builder.reference_to(handle));
        }
        if let Some((supply, place)) = self.space.spare(value) {
            let word = self.invented.get(&value).copied().unwrap_or_else(|| invent(self, supply, place));
            return Ok(*self.invented.entry(value).or_insert(word));
        }
        let word = value.as_atom().and_then(|atom| self.mapped.word(atom));
        let word = word.or_else(|| self.constant(value).map(|sig| self.spell_constant(field, sig)));
        word.ok_or_else(|| Unwritable::NotAValue { atom: self.name(value) })
    }

    /// As the field spells it elsewhere, or else in the manner of the field's other values.
    fn spell_constant(&mut self, field: FieldId, sig: SigId) -> Word {
        let (heap, name) = (self.heap, &self.space.spec[sig].name);
        let inner = |word: Word| heap.items(word.as_object().map_or(word, |object| heap.contents(object)));
        let held: Vec<Word> = self.stored(field).flat_map(|word| [&[word], inner(word)].concat()).collect();
        let wanted = loosely(name);
        if let Some(&word) = held.iter().find(|&&word| self.likenesses(word).contains(&wanted)) {
            return word;
        }
        let like =
            |other: &str| match (other.contains(char::is_lowercase), other.contains(char::is_uppercase)) {
                (true, false) => name.to_lowercase(),
                (false, true) => name.to_uppercase(),
                _ => name.clone(),
            };
        let spelled = held.into_iter().find_map(|word| match heap.value(word) {
            HeapValue::Str(other) => Some(self.builder.string(&like(other))),
            HeapValue::Enum(other) => Some(self.builder.enum_constant(&like(other))),
            HeapValue::Bool(_) => name.to_lowercase().parse().ok().map(Word::bool),
            _ => None,
        });
        spelled.unwrap_or_else(|| self.builder.enum_constant(name))
    }
}

fn invent(writer: &mut HeapPatcher<'_>, supply: usize, place: u32) -> Word {
    match super::fresh_value(writer.space, writer.mapped, supply, place) {
        FreshValue::Integer(number) => writer.builder.integer(number),
        FreshValue::Text(text) => writer.builder.string(&text),
    }
}
