//! Plain JSON as a heap.
//!
//! Every JSON object is an object, whose type is the name of the member that it, or its array, sits
//! under. Objects may nest to any depth, so the reader keeps its own stack.

use crate::error::{ReadFault, Scanned};
use crate::json::Scanner;
use crate::word::tag;
use crate::{Heap, HeapBuilder, HeapFormat, IdScope, Limits, MAX_NESTING, StringTable, Word};

const ROOT_TYPE: &str = "Root";
const ROOT_NAME: &str = "root";

/// An array or object whose closing bracket is still to come.
struct OpenContainer {
    /// `None` for an array.
    id: Option<u64>,
    /// The member that it sits under, as an index in `names`.
    under: u32,
    /// How many arrays lie directly around it, and it too if it is one.
    arrays: usize,
    first_word: usize,
}

#[derive(Default)]
struct PlainReader {
    builder: HeapBuilder,
    names: StringTable,
    open: Vec<OpenContainer>,
    /// The items and member values of everything open.
    words: Vec<Word>,
    /// The name and offset of each member of the open objects.
    keys: Vec<(u32, u64)>,
    objects: u64,
}

pub(crate) fn read(bytes: &[u8], limits: &Limits) -> Scanned<Heap> {
    let mut reader = PlainReader::default();
    reader.builder.heap.store.strings.defer_times();
    let mut scanner = Scanner::new(bytes);
    let root = reader.document(&mut scanner, limits)?;
    scanner.expect_end()?;
    reader.builder.set_root(ROOT_NAME, root);
    let metadata = reader.builder.metadata_mut();
    (metadata.format, metadata.ids) = (HeapFormat::PlainJson, IdScope::Document);
    Ok(reader.builder.finish()?)
}

impl PlainReader {
    fn document(&mut self, scanner: &mut Scanner<'_>, limits: &Limits) -> Scanned<Word> {
        let mut under = self.names.intern(ROOT_TYPE);
        loop {
            let mut finished = match scanner.peek() {
                bracket @ (b'[' | b'{') => self.begin(scanner, bracket, under)?,
                _ => Some(scanner.scalar(&mut self.builder.heap.store, limits)?),
            };
            while let Some(word) = finished {
                let Some(open) = self.open.last() else { return Ok(word) };
                self.words.push(word);
                let more = scanner.more(if open.id.is_some() { b'}' } else { b']' })?;
                finished = if more { None } else { self.close()? };
            }
            under = match self.open.last() {
                Some(OpenContainer { id: None, under, .. }) => *under,
                _ => self.key(scanner)?,
            };
        }
    }

    /// Gives the value at once if it is empty.
    fn begin(&mut self, scanner: &mut Scanner<'_>, bracket: u8, under: u32) -> Scanned<Option<Word>> {
        let id = (bracket == b'{').then(|| self.objects + 1);
        self.objects += u64::from(id.is_some());
        let arrays = if id.is_some() { 0 } else { self.open.last().map_or(0, |open| open.arrays) + 1 };
        if arrays > MAX_NESTING {
            return Err(ReadFault::too_deep(scanner.offset()));
        }
        self.open.push(OpenContainer { id, under, arrays, first_word: self.words.len() });
        if scanner.open(bracket, "a value")? { Ok(None) } else { self.close() }
    }

    fn key(&mut self, scanner: &mut Scanner<'_>) -> Scanned<u32> {
        let offset = scanner.token_offset();
        let name = scanner.interned(&mut self.names, "a key in double quotes")? as u32;
        scanner.expect(b':', "`:`")?;
        self.keys.push((name, offset));
        Ok(name)
    }

    fn close(&mut self) -> Scanned<Option<Word>> {
        let Some(open) = self.open.pop() else { return Ok(None) };
        let words = self.words.drain(open.first_word..);
        let Some(id) = open.id else { return Ok(Some(self.builder.list(words.as_slice()))) };
        let id = Word::new(tag::ID_NUMBER, id);
        let ty = self.builder.type_named(self.names.get(open.under));
        let row = self.builder.add_row(ty, id).row;
        let ty = &mut self.builder.heap.types[ty];
        for ((name, offset), word) in self.keys.drain(self.keys.len() - words.len()..).zip(words) {
            let field = ty.field_index(self.names.get(name));
            if ty.fields[field].get(row) != Word::ABSENT {
                return Err(ReadFault::repeated_key(offset, self.names.get(name)));
            }
            ty.fields[field].set(row, word);
        }
        Ok(Some(id))
    }
}
