//! Resolves the `[length]` lines, which say how many items of an array are in use.
//!
//! ```text
//! [length]    Stack.items = "size"
//! heap        Stack#1 { items: [a, b, c], size: 2 }
//! read as     [a, b]
//! ```
//!
//! This module only pairs each array with its length. The reader applies it, and reports a length that does
//! not fit the array.

use std::sync::Arc;

use embee_heap::{Heap, TypeIndex, Word};
use embee_spec::Diagnostic;
use foldhash::HashMap;

use crate::member::Member;
use crate::names;
use crate::reader::{HeapReader, Item};
use crate::rules::{LengthRule, MappingRules};
use crate::types::TypeLineages;

pub(crate) struct LengthLimits(Vec<LengthLimit>);

pub(crate) struct LengthLimit {
    pub types: Vec<TypeIndex>,
    pub array: Member,
    pub length: Member,
}

impl LengthLimits {
    pub fn new(rules: &MappingRules, types: &TypeLineages<'_>) -> Result<Self, Diagnostic> {
        rules.lengths.iter().map(|rule| LengthLimit::new(rule, types)).collect::<Result<_, _>>().map(Self)
    }

    pub fn lines(&self) -> &[LengthLimit] {
        &self.0
    }

    /// For each array that is limited, the value of its length field.
    pub fn lengths(&self, heap: &Arc<Heap>) -> HashMap<Word, Word> {
        let mut lengths = HashMap::default();
        for limit in &self.0 {
            let reader = HeapReader::new(heap.clone(), HashMap::default());
            let (mut array, mut length) = (limit.array.cursor(&reader), limit.length.cursor(&reader));
            for owner in limit.types.iter().flat_map(|&ty| heap.types()[ty].objects()).map(Item::object) {
                let array = array.get(owner);
                // All empty arrays without an id are one word, so one owner's length must not speak for all.
                if array.as_object().is_some() || !heap.items(array).is_empty() {
                    lengths.insert(array, heap.plain(length.get(owner)));
                }
            }
        }
        lengths
    }
}

impl LengthLimit {
    fn new(rule: &LengthRule, known: &TypeLineages<'_>) -> Result<Self, Diagnostic> {
        let heap = known.heap;
        let mut types = known.named_at_best(&rule.owner).types;
        types.retain(|&ty| !heap.types()[ty].objects().is_empty());
        let [array, length] =
            [&rule.field, &rule.length].map(|line| Member::find(heap, &line.text, line.span));
        for member in [&array, &length] {
            if let Some(&ty) = types.first().filter(|_| !types.iter().any(|&ty| member.is_in(ty))) {
                let fields: Vec<_> = heap.types()[ty].fields().map(|(name, _)| name).collect();
                let error = Diagnostic::error(format!("`{}` has no field `{}`", rule.owner, member.name));
                return Err(error.at(member.span, "").help(names::suggestion(
                    &member.name,
                    &fields,
                    "fields",
                )));
            }
        }
        Ok(Self { types, array, length })
    }
}
