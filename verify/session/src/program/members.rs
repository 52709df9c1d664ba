//! Which of a program's values the specification reads. A report prints no others, since they may be secrets.

use embee_heap::{Heap, ObjectIndex, Word};
use embee_mapping::{Mapped, Mapping};
use embee_spec::FieldId;
use embee_state::StateValue;

#[derive(Clone, Copy)]
pub struct ReadMembers<'a> {
    mapping: &'a Mapping,
    mapped: &'a Mapped,
}

impl<'a> ReadMembers<'a> {
    pub fn new(mapping: &'a Mapping, mapped: &'a Mapped) -> Self {
        Self { mapping, mapped }
    }

    /// The object's fields that fill a field or a subset signature, or that a line of the mapping names.
    pub fn fields(self, object: ObjectIndex) -> impl Iterator<Item = (&'a str, Word)> {
        let by_name = self.matched_by_name(object);
        self.mapped
            .heap
            .fields(object)
            .filter(move |(name, _)| by_name.contains(name) || self.mapping.mentions(name))
    }

    pub fn reads(self, object: ObjectIndex, name: &str) -> bool {
        self.mapping.mentions(name) || self.matched_by_name(object).contains(&name)
    }

    fn matched_by_name(self, object: ObjectIndex) -> Vec<&'a str> {
        let Some(atom) = self.mapped.atom(object) else { return self.mapped.fields_read_of_constant(object) };
        let (spec, mapped) = (self.mapping.spec(), self.mapped);
        let is_owner = |field: FieldId| mapped.state[spec[field].owner].contains(&[StateValue::atom(atom)]);
        let fields = spec
            .field_ids()
            .filter(|&field| is_owner(field))
            .filter_map(|field| mapped.program_field(field, atom));
        fields.chain(spec.sig_ids().filter_map(|sig| mapped.program_flag(sig, atom))).collect()
    }

    /// Whether the specification reads the items of an object that is both an atom and a container.
    pub fn reads_own_contents(self) -> bool {
        ["this", "raw/at", "raw/elems", "raw/keys"].into_iter().any(|name| self.mapping.mentions(name))
    }

    /// By object: whether it is a container whose items are read, because a field that is read holds it.
    /// This takes a pass over the heap.
    pub fn containers(self) -> Vec<bool> {
        let heap: &Heap = &self.mapped.heap;
        let mut is_read = vec![false; heap.object_count() as usize];
        let is_container = |object| !heap.contents(object).is_nothing() && self.mapped.atom(object).is_none();
        if !(0..heap.object_count()).any(is_container) {
            return is_read;
        }
        let mut pending: Vec<Word> = Vec::new();
        for ty in heap.types() {
            // Objects of one type are nearly always in the same signatures, so a few stand for them all.
            let names: Vec<_> = ty
                .objects()
                .take(SAMPLED)
                .flat_map(|object| self.fields(object))
                .map(|(name, _)| name)
                .collect();
            let columns = ty.fields().filter(|(name, _)| names.contains(name));
            pending.extend(columns.flat_map(|(_, column)| column.present()).map(|(_, word)| word));
        }
        while let Some(word) = pending.pop() {
            for_each_target(heap, word, &mut |target| {
                if is_container(target) && !std::mem::replace(&mut is_read[target as usize], true) {
                    pending.push(heap.contents(target));
                }
            });
        }
        is_read
    }
}

/// Missing a container only leaves a line out of an explanation.
const SAMPLED: usize = 16;

/// Visits each object that the value refers to. It recurses only over the nesting of one value, which readers limit.
pub fn for_each_target(heap: &Heap, word: Word, visit: &mut impl FnMut(ObjectIndex)) {
    let word = heap.plain(word);
    if let Some(object) = word.as_object() {
        visit(object);
    } else if word.kind() == embee_heap::WordKind::Interior
        && let embee_heap::HeapValue::Interior { object, .. } = heap.value(word)
    {
        visit(object);
    } else {
        heap.items(word).iter().for_each(|&item| for_each_target(heap, item, visit));
    }
}
