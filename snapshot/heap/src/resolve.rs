//! Numbers a heap's objects, and turns each reference from an id into that number.

use std::sync::atomic::{AtomicBool, Ordering};

use rayon::prelude::*;

use crate::ids::IdTable;
use crate::{Heap, Id, Word};

/// Below this many words, threads cost more than they save.
const PARALLEL_WORDS: usize = 1 << 16;

/// Ids are given as JSON spells them.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum BuildError {
    #[error("two objects have the id {id}")]
    DuplicateId { id: String },
    #[error("{holder} refers to the id {id}, which no object has")]
    DanglingReference { id: String, holder: String },
    #[error("there are more than {} objects", u32::MAX - 1)]
    TooManyObjects,
}

pub(crate) fn resolve(mut heap: Heap) -> Result<Heap, BuildError> {
    let mut count = 0;
    for ty in &mut heap.types {
        let len = ty.ids.len();
        ty.first = count as u32;
        ty.columns_mut().for_each(|column| column.finish(len));
        count += len;
    }
    if count >= u32::MAX as usize {
        return Err(BuildError::TooManyObjects);
    }
    let table = IdTable::new(&heap.types);
    let table = table.map_err(|id| BuildError::DuplicateId { id: spell(heap.store.id_of(id)) })?;
    let some_dangle = AtomicBool::new(false);
    for_each_run(&mut heap, |words| {
        for word in words.iter_mut().filter(|word| word.is_id()) {
            match table.get(*word) {
                Some(object) => *word = Word::object(object),
                None => some_dangle.store(true, Ordering::Relaxed),
            }
        }
    });
    // The id may lie in a container that nothing holds any more, which is no fault.
    match some_dangle.into_inner().then(|| first_dangling(&heap)).flatten() {
        Some(error) => Err(error),
        None => Ok(heap),
    }
}

/// Visits every value in the heap, a run of words at a time.
pub(crate) fn for_each_run(heap: &mut Heap, visit: impl Fn(&mut [Word]) + Sync) {
    let visit_run = |words: &mut [Word]| match words.len() < PARALLEL_WORDS {
        true => visit(words),
        false => words.par_chunks_mut(PARALLEL_WORDS / 4).for_each(&visit),
    };
    let visit_named = |named: &mut [(String, Word)]| {
        named.iter_mut().for_each(|(_, word)| visit(std::slice::from_mut(word)));
    };
    visit_run(&mut heap.store.arena);
    visit_named(&mut heap.roots);
    for ty in &mut heap.types {
        visit_named(&mut ty.statics);
        ty.columns_mut().for_each(|column| visit_run(&mut column.words));
    }
}

pub(crate) fn spell(id: Id<'_>) -> String {
    match id {
        Id::Int(number) => number.to_string(),
        Id::Text(text) => serde_json::Value::from(text).to_string(),
    }
}

fn first_dangling(heap: &Heap) -> Option<BuildError> {
    let check = |word: Word, holder: &dyn Fn() -> String| {
        let id = spell(heap.store.id_of(unresolved_within(heap, word)?));
        Some(BuildError::DanglingReference { id, holder: holder() })
    };
    let in_roots = heap.roots.iter().find_map(|(name, word)| check(*word, &|| format!("the root `{name}`")));
    in_roots.or_else(|| {
        heap.types.iter().find_map(|ty| {
            let mut columns = ty.fields().chain([("value", &ty.contents)]);
            let in_objects = columns.find_map(|(name, column)| {
                column.present().find_map(|(row, word)| {
                    check(word, &|| format!("`{name}` of {}#{}", ty.name, heap.id(ty.first + row)))
                })
            });
            let in_static = |(name, word): &(String, Word)| check(*word, &|| format!("`{}.{name}`", ty.name));
            in_objects.or_else(|| ty.statics.iter().find_map(in_static))
        })
    })
}

fn unresolved_within(heap: &Heap, mut word: Word) -> Option<Word> {
    let mut pending = Vec::new();
    while !word.is_id() {
        pending.extend(heap.store.items(word).iter().rev());
        word = pending.pop()?;
    }
    Some(word)
}
