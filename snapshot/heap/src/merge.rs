//! Joins the objects that two threads read, as if one had read them all.

use crate::{HeapBuilder, ObjectHandle, Word};

impl HeapBuilder {
    pub(crate) fn absorb_detached(&mut self, other: Self) {
        for theirs in &other.heap.types {
            let ty = self.type_named(&theirs.name);
            let first = self.heap.types[ty].ids.len() as u32;
            (first..first + theirs.ids.len() as u32).for_each(|row| self.detach(ObjectHandle { ty, row }));
        }
        self.absorb(other);
    }

    pub(crate) fn absorb(&mut self, other: Self) {
        let (store, mut other) = (&mut self.heap.store, other.heap);
        let strings = store.strings.absorb(&std::mem::take(&mut other.store.strings));
        let shift = store.arena.len() as u64;
        let translate = |word: &Word| match word.payload() {
            index if word.is_in_strings() => Word::new(word.tag(), strings[index as usize].into()),
            first if word.is_in_arena() && first > 0 => Word::new(word.tag(), first + shift),
            _ => *word,
        };
        store.arena.extend(std::mem::take(&mut other.store.arena).iter().map(translate));
        for theirs in other.types {
            let index = self.type_named(&theirs.name);
            let ours = &mut self.heap.types[index];
            let first_row = ours.ids.len() as u32;
            ours.ids.extend({ theirs.ids }.iter().map(translate));
            for (name, column) in theirs.field_names.iter().zip(theirs.fields) {
                let field = ours.field_index(name);
                ours.fields[field].append(first_row, &column, translate);
            }
            ours.contents.append(first_row, &theirs.contents, translate);
            ours.other_keys.append(first_row, &theirs.other_keys, translate);
        }
    }
}
