//! What can be seen of one dump through the specification, as facts.

use embee_engine::show;
use embee_heap::{Event, Heap, HeapValue, Word};
use embee_mapping::{Identity, Mapped, RunKey};
use embee_spec::{FieldId, SigId, TypedSpec};
use embee_state::{Atom, AtomTable, Part, StateValue};
use foldhash::HashMap;

use super::fact::{FactCell, ObservedTuple};
use super::unmapped;

/// The numbers of the relations: these two, then the signatures, then the fields.
pub(super) const RESULT: u32 = 0;
const THREW: u32 = 1;
const FIRST_PART: u32 = 2;

/// A result with containers nested deeper or wider than this, perhaps in a cycle, is not compared.
const RESULT_DEPTH: usize = 16;
const RESULT_SIZE: usize = 10_000_000;

#[derive(Clone, PartialEq, Eq, Hash)]
enum SharedKey {
    Atom(Identity),
    /// An integer, a string or any other scalar, spelled in full.
    Scalar(String),
}

/// The values of both runs, numbered alike.
#[derive(Default)]
pub(super) struct Vocabulary {
    numbers: HashMap<SharedKey, u32>,
    names: Vec<String>,
}

impl Vocabulary {
    fn cell(&mut self, value: SharedKey, name: impl FnOnce() -> String) -> FactCell {
        FactCell::Value(*self.numbers.entry(value).or_insert_with(|| {
            self.names.push(name());
            self.names.len() as u32 - 1
        }))
    }

    fn scalar(&mut self, text: String) -> FactCell {
        self.cell(SharedKey::Scalar(text.clone()), || show::shortened(&text, 60))
    }

    pub fn spell(&self, spec: &TypedSpec, observer: &RunObserver, fact: &ObservedTuple) -> String {
        let name = |cell: &FactCell| match *cell {
            FactCell::Value(value) => self.names[value as usize].clone(),
            FactCell::Object(object) | FactCell::Paired(object) => {
                observer.objects.universe().name(StateValue::atom(object))
            }
        };
        let names: Vec<_> = fact.cells.iter().map(name).collect();
        let Some(part) = fact.relation.checked_sub(FIRST_PART) else {
            let is_result = fact.relation == RESULT;
            return if is_result {
                format!("result: {}", names.join(" -> "))
            } else {
                "an exception".to_owned()
            };
        };
        match part.checked_sub(spec.sigs.len() as u32) {
            None => format!("{} in {}", names[0], spec[SigId(part)].name),
            Some(field) => format!("{}.{}: {}", names[0], spec[FieldId(field)].name, names[1..].join(" -> ")),
        }
    }
}

/// The objects of one run.
#[derive(Default)]
pub(super) struct RunObserver {
    objects: AtomTable<RunKey>,
    missed_result: bool,
    /// The content of the objects in the last result that no signature matches, if it could be read.
    unmapped: Option<Vec<String>>,
}

impl RunObserver {
    /// Whether the last dump had a result that could not be followed to its end.
    pub fn missed_result(&self) -> bool {
        self.missed_result
    }

    /// Whether the last results' objects outside the specification are known to be alike.
    pub fn has_same_unmapped(&self, other: &Self) -> bool {
        self.unmapped.is_some() && self.unmapped == other.unmapped
    }

    /// The facts of the result come last.
    pub fn observe(
        &mut self,
        spec: &TypedSpec,
        vocabulary: &mut Vocabulary,
        dump: &Mapped,
        step: u32,
        hidden: &[Part],
    ) -> Vec<ObservedTuple> {
        let universe = &dump.state.universe;
        let atoms: Vec<_> =
            (0..universe.atom_count()).map(|atom| self.cell(vocabulary, dump, step, atom)).collect();

        let mut facts = Vec::new();
        for (relation, part) in (FIRST_PART..).zip(Part::all(spec)).filter(|(_, part)| !hidden.contains(part))
        {
            let mut cell = |&value: &StateValue| match (value.as_atom(), universe.as_string(value)) {
                (Some(atom), _) => atoms[atom as usize],
                (_, Some(text)) => vocabulary.scalar(format!("{text:?}")),
                _ => vocabulary.scalar(universe.name(value)),
            };
            dump.state[part].for_each(|tuple| {
                facts.push(ObservedTuple { step, relation, cells: tuple.iter().map(&mut cell).collect() })
            });
        }
        if dump.heap.metadata().event == Some(Event::Throw) {
            facts.push(ObservedTuple { step, relation: THREW, cells: Vec::new() });
        }
        self.unmapped =
            dump.heap.root("result").map_or(Some(Vec::new()), |word| unmapped::content(dump, word));
        let rows = dump
            .heap
            .root("result")
            .map_or(Some(Vec::new()), |word| result_rows(vocabulary, dump, &atoms, word));
        self.missed_result = rows.is_none();
        facts.extend(rows.into_iter().flatten().map(|cells| ObservedTuple { step, relation: RESULT, cells }));
        facts
    }

    fn cell(&mut self, vocabulary: &mut Vocabulary, dump: &Mapped, step: u32, atom: Atom) -> FactCell {
        let (identity, name) = (dump.identity(atom), || dump.state.universe.name(StateValue::atom(atom)));
        if identity.is_value() {
            return vocabulary.cell(SharedKey::Atom(identity), name);
        }
        FactCell::Object(self.objects.intern(dump.run_key(atom, step as usize), name))
    }
}

fn opened<'a>(heap: &'a Heap, dump: &Mapped, word: Word) -> HeapValue<'a> {
    match heap.value(word) {
        HeapValue::Ref(object) | HeapValue::Interior { object, .. } => match heap.contents(object) {
            contents if contents.is_nothing() || dump.atom(object).is_some() => HeapValue::Ref(object),
            contents => heap.value(contents),
        },
        held => held,
    }
}

/// A row for each leaf of the value: the indices and keys on the way there, and then the leaf.
fn result_rows(
    vocabulary: &mut Vocabulary,
    dump: &Mapped,
    atoms: &[FactCell],
    result: Word,
) -> Option<Vec<Vec<FactCell>>> {
    let heap = &*dump.heap;
    let leaf = |vocabulary: &mut Vocabulary, word: Word| {
        Some(match opened(heap, dump, word) {
            HeapValue::Ref(object) => match dump.atom(object) {
                Some(atom) => atoms[atom as usize],
                None => vocabulary.scalar("an object outside the specification".to_owned()),
            },
            HeapValue::Cut
            | HeapValue::Unknown
            | HeapValue::List(_)
            | HeapValue::Set(_)
            | HeapValue::Map(_) => return None,
            HeapValue::Invalid(_) => vocabulary.scalar("an invalid pointer".to_owned()),
            _ => vocabulary.scalar(dump.spell(word)?),
        })
    };
    let (mut rows, mut pending) = (Vec::new(), vec![(Vec::new(), result, 0)]);
    while let Some((path, word, depth)) = pending.pop() {
        if depth > RESULT_DEPTH || rows.len() + pending.len() > RESULT_SIZE {
            return None;
        }
        let mut descend = |key: Option<FactCell>, word| {
            pending.push((path.iter().copied().chain(key).collect(), word, depth + 1))
        };
        match opened(heap, dump, word) {
            HeapValue::Null | HeapValue::Absent if depth == 0 => {}
            HeapValue::List([]) | HeapValue::Tuple([]) | HeapValue::Set([]) | HeapValue::Map([]) => {
                rows.push([path, vec![vocabulary.scalar("empty".to_owned())]].concat());
            }
            HeapValue::List(items) | HeapValue::Tuple(items) => {
                items
                    .iter()
                    .enumerate()
                    .for_each(|(index, &item)| descend(Some(vocabulary.scalar(index.to_string())), item));
            }
            HeapValue::Set(items) => {
                for &item in items {
                    rows.push([&path[..], &[leaf(vocabulary, item)?]].concat());
                }
            }
            HeapValue::Map(entries) => {
                for &[key, value] in entries {
                    descend(Some(leaf(vocabulary, key)?), value);
                }
            }
            _ => rows.push([path, vec![leaf(vocabulary, word)?]].concat()),
        }
    }
    rows.sort_unstable();
    rows.dedup();
    Some(rows)
}
