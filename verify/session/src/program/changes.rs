//! What differs between two dumps of one run, matching objects by id.

use std::hash::BuildHasher;
use std::sync::Arc;

use embee_engine::FoundViolation;
use embee_heap::{Heap, HeapFormat, HeapValue, ObjectIndex, Word};
use embee_mapping::{Mapped, Mapping};
use foldhash::HashSet;
use foldhash::quality::FixedState;

use super::members::ReadMembers;
use super::spell::Speller;
use crate::{DumpOutcome, ObjectChange, ObjectChanges};

const CHANGES_SHOWN: usize = 4;

/// The latest dump that conformed, with which a violation is compared.
#[derive(Default)]
pub struct LastConforming {
    dump: Option<(String, Arc<Heap>)>,
    /// The constraints whose violation has already been compared with it.
    compared: Vec<String>,
}

impl LastConforming {
    pub fn set(&mut self, file: String, heap: Arc<Heap>) {
        *self = Self { dump: Some((file, heap)), compared: Vec::new() };
    }

    pub fn compare(&mut self, mapping: &Mapping, outcome: &mut DumpOutcome, mapped: &Mapped) {
        let violations = &outcome.findings.violations;
        if outcome.verdict().conforms() {
            self.set(outcome.file.clone(), Arc::clone(&mapped.heap));
        } else if let Some((file, heap)) = &self.dump
            && violations.iter().any(|found| !self.compared.contains(&found.constraint))
        {
            self.compared.extend(violations.iter().map(|found| found.constraint.clone()));
            outcome.changes = changes(file, heap, ReadMembers::new(mapping, mapped), mapped, violations);
        }
    }
}

struct HeapComparison<'a> {
    members: ReadMembers<'a>,
    /// By object of the new heap.
    reads_contents: Vec<bool>,
    old: &'a Heap,
    new: &'a Heap,
    spell_old: Speller<'a>,
    spell_new: Speller<'a>,
    changes: ObjectChanges,
}

/// `None` where ids mean nothing from one file to the next.
fn changes(
    since: &str,
    old: &Heap,
    members: ReadMembers<'_>,
    mapped: &Mapped,
    violations: &[FoundViolation],
) -> Option<ObjectChanges> {
    let new = &*mapped.heap;
    if [old, new]
        .iter()
        .any(|heap| !matches!(heap.metadata().format, HeapFormat::Dump | HeapFormat::HeapSnapshot))
    {
        return None;
    }
    let changes = ObjectChanges { since: since.to_owned(), shown: Vec::new(), count: 0 };
    let mut reads_contents = members.containers();
    if members.reads_own_contents() {
        (0..)
            .zip(&mut reads_contents)
            .for_each(|(object, is_read)| *is_read |= mapped.atom(object).is_some());
    }
    let mut comparison = HeapComparison {
        members,
        reads_contents,
        old,
        new,
        spell_old: Speller::unmapped(old),
        spell_new: Speller::new(mapped),
        changes,
    };
    let mut suspects: Vec<ObjectIndex> = Vec::new();
    for (_, object) in violations.iter().flat_map(|violation| super::blamed(mapped, violation)) {
        suspects.extend((!suspects.contains(&object)).then_some(object));
    }
    let mut kept = vec![false; old.object_count() as usize];
    for object in
        suspects.iter().copied().chain((0..new.object_count()).filter(|object| !suspects.contains(object)))
    {
        match old.find(new.id(object)) {
            Some(before) => {
                kept[before as usize] = true;
                comparison.compare_objects(before, object);
            }
            None if is_constant(new, object) => {}
            None => comparison.record(|this| ObjectChange {
                object: this.spell_new.object(object),
                field: None,
                old: None,
                new: Some(String::new()),
            }),
        }
    }
    for gone in (0..old.object_count()).filter(|&object| !kept[object as usize] && !is_constant(old, object))
    {
        comparison.record(|this| ObjectChange {
            object: this.spell_old.object(gone),
            field: None,
            old: Some(String::new()),
            new: None,
        });
    }
    Some(comparison.changes)
}

/// An enum constant neither comes nor goes, although only some dumps reach it.
fn is_constant(heap: &Heap, object: ObjectIndex) -> bool {
    heap.types()[heap.type_index(object)].constants().is_some()
}

impl HeapComparison<'_> {
    fn record(&mut self, change: impl FnOnce(&Self) -> ObjectChange) {
        self.changes.count += 1;
        if self.changes.shown.len() < CHANGES_SHOWN {
            self.changes.shown.push(change(self));
        }
    }

    fn compare_objects(&mut self, before: ObjectIndex, after: ObjectIndex) {
        let (old, new) = (self.old, self.new);
        let now = new.fields(after).map(|(name, word)| (name, old.field(before, name), word));
        let gone = old.fields(before).filter(|(name, _)| new.field(after, name) == Word::ABSENT);
        for (name, was, is) in now.chain(gone.map(|(name, word)| (name, word, Word::ABSENT))) {
            if fingerprint(old, was) != fingerprint(new, is) && self.members.reads(after, name) {
                self.compare_values(after, name, was, is);
            }
        }
        if self.reads_contents[after as usize] {
            self.compare_values(after, "contents", old.contents(before), new.contents(after));
        }
    }

    fn compare_values(&mut self, owner: ObjectIndex, field: &str, before: Word, after: Word) {
        if fingerprint(self.old, before) == fingerprint(self.new, after) {
            return;
        }
        let change = |this: &Self, old, new| ObjectChange {
            object: this.spell_new.object(owner),
            field: Some(field.to_owned()),
            old,
            new,
        };
        let spell = |speller: &Speller<'_>, member: &[Word]| {
            member.iter().map(|&word| speller.word(word)).collect::<Vec<_>>().join(": ")
        };
        let counted = self.changes.count;
        if before.kind() == after.kind() {
            for gained in members_only_in((self.new, after), (self.old, before)) {
                self.record(|this| change(this, None, Some(spell(&this.spell_new, gained))));
            }
            for lost in members_only_in((self.old, before), (self.new, after)) {
                self.record(|this| change(this, Some(spell(&this.spell_old, lost)), None));
            }
        }
        if self.changes.count == counted {
            self.record(|this| {
                change(this, Some(this.spell_old.word(before)), Some(this.spell_new.word(after)))
            });
        }
    }
}

/// The items of a collection, or the entries of a map.
fn members(heap: &Heap, word: Word) -> std::slice::Chunks<'_, Word> {
    match heap.value(word) {
        HeapValue::List(items) | HeapValue::Set(items) => items.chunks(1),
        HeapValue::Map(entries) => entries.as_flattened().chunks(2),
        _ => [].chunks(1),
    }
}

fn members_only_in<'a>(
    (heap, word): (&'a Heap, Word),
    (other_heap, other): (&Heap, Word),
) -> Vec<&'a [Word]> {
    let others: HashSet<_> = members(other_heap, other).map(|member| in_order(other_heap, member)).collect();
    members(heap, word).filter(|member| !others.contains(&in_order(heap, member))).collect()
}

/// Equal for equal values in different heaps. A collision could only hide a line of an explanation.
fn fingerprint(heap: &Heap, word: Word) -> u64 {
    let hasher = FixedState::default();
    match heap.value(word) {
        HeapValue::Absent | HeapValue::Null => 0,
        HeapValue::Cut | HeapValue::Unknown => 1,
        HeapValue::Bool(truth) => 2 + u64::from(truth),
        HeapValue::Int(number) => hasher.hash_one(('i', number)),
        HeapValue::BigInt(number) => hasher.hash_one(number),
        HeapValue::Fraction(text) => hasher.hash_one(('d', text)),
        HeapValue::NonFinite(number) => hasher.hash_one(('f', number.to_bits())),
        HeapValue::Str(text) => hasher.hash_one(('s', text)),
        HeapValue::Enum(text) | HeapValue::Invalid(text) => hasher.hash_one(('e', text)),
        HeapValue::Ref(object) => hasher.hash_one(heap.id(object)),
        HeapValue::Interior { object, path } => hasher.hash_one((heap.id(object), path)),
        HeapValue::List(items) | HeapValue::Tuple(items) => in_order(heap, items),
        HeapValue::Set(_) | HeapValue::Map(_) => {
            members(heap, word).fold(4, |sum, member| sum.wrapping_add(in_order(heap, member)))
        }
    }
}

fn in_order(heap: &Heap, words: &[Word]) -> u64 {
    words.iter().fold(5, |hash, &word| FixedState::default().hash_one((hash, fingerprint(heap, word))))
}
