//! Stores the tuples of a field in the kind of container that the program uses there.
//!
//! Invariant: in a list or set of values, the items that stay keep their order, and new ones go at the end.
//! Where the old value is null, another owner's value shows which kind of container to make.
//!
//! ```text
//! before    contents = [c, a, b]
//! edits     remove a, add d
//! after     contents = [c, b, d]
//! ```

use embee_heap::{ObjectIndex, Word, WordKind};
use embee_spec::{FieldId, Multiplicity};
use embee_state::StateValue;
use foldhash::HashMap;

use super::words::Likeness;
use super::{HeapPatcher, Unwritable};

/// An array is not made longer than this to hold one far index.
const LONGEST_ARRAY: usize = 1 << 24;

/// A column of a field, counted from the one after the owner.
#[derive(Clone, Copy)]
pub(super) struct FieldColumn {
    pub field: FieldId,
    pub column: usize,
}

type FieldRows<'r> = &'r [Vec<StateValue>];

impl<'a> HeapPatcher<'a> {
    /// The word that holds `rows`, from this column on, in place of `old`. Where `old` is null,
    /// `sample` shows the form.
    pub(super) fn rewritten(
        &mut self,
        at: FieldColumn,
        old: Word,
        sample: Word,
        rows: FieldRows<'_>,
    ) -> Result<Word, Unwritable> {
        let columns = &self.space.spec[at.field].columns;
        let is_last = at.column + 1 == columns.len();
        let (holder, contents) = self.opened(old, is_last);
        let example = self.opened(if old.is_nothing() { sample } else { old }, is_last).1;
        let is_many =
            !matches!(columns[at.column].multiplicity, Some(Multiplicity::One | Multiplicity::Lone));
        let kind = match example.kind() {
            kind @ (WordKind::List | WordKind::Set | WordKind::Map) => kind,
            _ if is_last && rows.len() <= 1 && !(is_many && example.is_nothing()) => {
                return rows.first().map_or(Ok(Word::NULL), |row| self.kept_or_new(at, old, row[at.column]));
            }
            _ if is_last => WordKind::Set,
            _ if columns[at.column].kinds == [embee_spec::Kind::SeqInt] => WordKind::List,
            _ => WordKind::Map,
        };
        let (items, examples) = (self.heap.items(contents), self.heap.items(example));
        let word = match kind {
            WordKind::Map if is_last => return Err(self.odd_form(at)),
            WordKind::Map => self.map(at, items, examples, rows)?,
            _ if is_last || kind == WordKind::Set || self.holds_rows(at, examples) => {
                self.collection(at, kind, items, examples, rows)?
            }
            _ => self.array(at, items, examples, rows)?,
        };
        let Some(object) = holder else { return Ok(word) };
        self.builder.set_contents(self.builder.original(object), word);
        Ok(old)
    }

    fn odd_form(&self, at: FieldColumn) -> Unwritable {
        Unwritable::UnsupportedForm { field: self.space.spec.field_name(at.field) }
    }

    /// Looks into a container object, unless it is an atom in its own right.
    fn opened(&self, word: Word, may_be_atom: bool) -> (Option<ObjectIndex>, Word) {
        let is_container = |&object: &ObjectIndex| {
            self.heap.contents(object) != Word::ABSENT && !(may_be_atom && self.mapped.atom(object).is_some())
        };
        word.as_object()
            .filter(is_container)
            .map_or((None, word), |object| (Some(object), self.heap.contents(object)))
    }

    fn kept_or_new(&mut self, at: FieldColumn, old: Word, value: StateValue) -> Result<Word, Unwritable> {
        if self.likenesses(old).contains(&self.likeness(value)) {
            Ok(old)
        } else {
            self.word(at.field, value)
        }
    }

    /// Whether a list holds whole rows, as an edge list does, and not the values at its indices.
    fn holds_rows(&self, at: FieldColumn, examples: &[Word]) -> bool {
        let columns = &self.space.spec[at.field].columns;
        let is_index =
            |kind: &embee_spec::Kind| matches!(kind, embee_spec::Kind::Int | embee_spec::Kind::SeqInt);
        let is_row = |&item: &Word| self.heap.items(item).len() == columns.len() - at.column;
        !columns[at.column].kinds.iter().any(is_index) && examples.first().is_some_and(is_row)
    }

    /// The position among `keys` of what the words stand for.
    fn position(&self, keys: &HashMap<Vec<Likeness>, usize>, words: &[Word]) -> Option<usize> {
        let readings = words.iter().fold(vec![Vec::new()], |readings: Vec<Vec<Likeness>>, &word| {
            let next = self.likenesses(word);
            readings
                .iter()
                .flat_map(|so_far| next.iter().map(|one| [&so_far[..], std::slice::from_ref(one)].concat()))
                .collect()
        });
        readings.iter().find_map(|reading| keys.get(reading).copied())
    }

    fn keys<'v>(&self, keys: impl Iterator<Item = &'v [StateValue]>) -> HashMap<Vec<Likeness>, usize> {
        keys.map(|key| key.iter().map(|&value| self.likeness(value)).collect()).zip(0..).collect()
    }

    /// A list or set of values, or of rows.
    fn collection(
        &mut self,
        at: FieldColumn,
        kind: WordKind,
        items: &[Word],
        examples: &[Word],
        rows: FieldRows<'_>,
    ) -> Result<Word, Unwritable> {
        let is_flat = at.column + 1 == self.space.spec[at.field].columns.len();
        let keys = self.keys(rows.iter().map(|row| &row[at.column..]));
        let (mut words, mut is_stored) = (Vec::new(), vec![false; rows.len()]);
        for item in items {
            let cells = if is_flat { std::slice::from_ref(item) } else { self.heap.items(*item) };
            let position = self.position(&keys, cells);
            if let Some(position) = position {
                is_stored[position] = true;
            }
            if position.is_some() || item.is_nothing() {
                words.push(*item);
            }
        }
        for (row, _) in rows.iter().zip(is_stored).filter(|(_, is_stored)| !is_stored) {
            let cells = row[at.column..]
                .iter()
                .map(|&value| self.word(at.field, value))
                .collect::<Result<Vec<_>, _>>()?;
            words.push(match examples.first().map(|example| example.kind()) {
                _ if is_flat => cells[0],
                Some(WordKind::List) => self.builder.list(&cells),
                _ => self.builder.tuple(&cells),
            });
        }
        Ok(if kind == WordKind::Set { self.builder.set(&words) } else { self.builder.list(&words) })
    }

    fn map(
        &mut self,
        at: FieldColumn,
        items: &[Word],
        examples: &[Word],
        rows: FieldRows<'_>,
    ) -> Result<Word, Unwritable> {
        let (inner, sample) =
            (FieldColumn { column: at.column + 1, ..at }, examples.get(1).copied().unwrap_or(Word::ABSENT));
        let groups: Vec<FieldRows<'_>> = rows.chunk_by(|a, b| a[at.column] == b[at.column]).collect();
        let keys = self.keys(groups.iter().map(|group| &group[0][at.column..=at.column]));
        let (mut entries, mut is_stored) = (Vec::new(), vec![false; groups.len()]);
        for &[key, old] in items.as_chunks().0 {
            let position = self.position(&keys, &[key]);
            if let Some(position) = position {
                is_stored[position] = true;
            }
            // A key that had no rows keeps its empty value, while it may still be a key.
            let was_empty = old.is_nothing()
                || (self.opened(old, true).1.kind() != WordKind::Ref && self.is_empty_container(old));
            match position {
                Some(position) => entries.push([key, self.rewritten(inner, old, sample, groups[position])?]),
                None if was_empty && !self.is_deleted(key) => entries.push([key, old]),
                None => {}
            }
        }
        for (group, _) in groups.iter().zip(is_stored).filter(|(_, is_stored)| !is_stored) {
            entries.push([
                self.word(at.field, group[0][at.column])?,
                self.rewritten(inner, Word::ABSENT, sample, group)?,
            ]);
        }
        Ok(self.builder.map(&entries))
    }

    fn is_empty_container(&self, word: Word) -> bool {
        let contents = self.opened(word, true).1;
        matches!(contents.kind(), WordKind::List | WordKind::Set | WordKind::Map)
            && self.heap.items(contents).is_empty()
    }

    fn is_deleted(&self, word: Word) -> bool {
        let atom = word.as_object().and_then(|object| self.mapped.atom(object)).map(StateValue::atom);
        atom.is_some_and(|atom| {
            !self.space.spec.top_level_sigs().any(|sig| self.repaired[sig].contains(&[atom]))
        })
    }

    /// A list whose indices are a column. A sequence ends with its last item, and an array keeps its length.
    fn array(
        &mut self,
        at: FieldColumn,
        items: &[Word],
        examples: &[Word],
        rows: FieldRows<'_>,
    ) -> Result<Word, Unwritable> {
        let inner = FieldColumn { column: at.column + 1, ..at };
        let sample = examples.iter().copied().find(|word| !word.is_nothing()).unwrap_or(Word::ABSENT);
        let mut groups: Vec<FieldRows<'_>> = vec![&[]; items.len()];
        for group in rows.chunk_by(|a, b| a[at.column] == b[at.column]) {
            let index = self
                .index(group[0][at.column])
                .filter(|&index| index < LONGEST_ARRAY)
                .ok_or_else(|| self.odd_form(at))?;
            groups.resize(groups.len().max(index + 1), &[]);
            groups[index] = group;
        }
        if self.space.spec[at.field].columns[at.column].kinds == [embee_spec::Kind::SeqInt] {
            while groups.last().is_some_and(|group| group.is_empty()) && !items[groups.len() - 1].is_nothing()
            {
                groups.pop();
            }
        }
        let mut words = Vec::new();
        for (index, group) in groups.into_iter().enumerate() {
            let old = items.get(index).copied().unwrap_or(Word::NULL);
            words.push(if old.is_nothing() && group.is_empty() {
                old
            } else {
                self.rewritten(inner, old, sample, group)?
            });
        }
        Ok(self.builder.list(&words))
    }

    fn index(&self, value: StateValue) -> Option<usize> {
        if let Likeness::Number(number) = self.likeness(value) { number.try_into().ok() } else { None }
    }
}
