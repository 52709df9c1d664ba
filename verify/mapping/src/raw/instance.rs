//! Presents a heap as a state, so that the planner can evaluate a mapping's expressions on it.
//!
//! Only the relations that the expressions name are built. Invariant: a null gives no tuple. Nor does a value
//! that was not captured, but its relation is then listed as incomplete.
//!
//! ```text
//! heap    Node#1 { next: Node#2 }, Node#2 { next: null }
//! next    {Node#1->Node#2}
//! ```

use std::sync::Arc;

use embee_heap::{Word, WordKind};
use embee_spec::ExprId;
use embee_state::{Atom, AtomNames, Integers, Layout, Part, Relation, State, StateValue, Universe, Unpacked};

use super::atoms::RawAtoms;
use super::readings::RawReading;
use super::{NameUse, RawMeaning, RawProgram};
use crate::datum::Datum;
use crate::member::Member;
use crate::number::Number;
use crate::reader::{ContainerShape, HeapReader, Item, constants_of};
use crate::redaction;
use crate::relations::{HeapStrings, RelationBuilder};

pub(crate) struct RawInstance {
    pub state: State,
    /// The relations in which some value was not captured.
    pub incomplete: Vec<Part>,
    /// The fields that some object has, even as null, and the names that records stand under.
    present: Vec<Part>,
    atoms: Arc<RawAtoms>,
}

/// The options for building one relation, and what was noticed while building it.
struct RelationStatus {
    /// How its last columns, and how many of them, read a value that has two readings.
    reading: Option<(RawReading, usize)>,
    is_complete: bool,
    is_present: bool,
}

/// With no further cells, the relation keeps its compact layout.
fn with_cells(relation: Relation, cells: Vec<StateValue>) -> Relation {
    if cells.is_empty() {
        relation
    } else {
        Relation::from_cells(relation.arity(), [relation.cells(), cells].concat())
    }
}

impl RawInstance {
    pub fn new(program: &RawProgram, reader: &Arc<HeapReader>) -> Self {
        let atoms = Arc::new(RawAtoms::new(program, reader.clone()));
        let universe = Universe::new(atoms.clone(), Some(Arc::new(HeapStrings(reader.heap.clone()))));
        let state = State::empty(&program.spec, Arc::new(universe), Integers::Exact);
        let mut instance = Self { state, incomplete: Vec::new(), present: Vec::new(), atoms };
        for (part, meaning) in &program.meanings {
            let mut status = RelationStatus { reading: None, is_complete: true, is_present: false };
            let relation = match *meaning {
                RawMeaning::Variant { of, .. } if instance.atoms.duals.is_empty() => {
                    instance.state[of].clone()
                }
                RawMeaning::Variant { of, reading, columns } => {
                    status.reading = Some((reading, columns));
                    let plain = program.meanings.iter().find(|(part, _)| *part == of);
                    instance.relation(plain.map_or(meaning, |(_, plain)| plain), &mut status)
                }
                _ => instance.relation(meaning, &mut status),
            };
            match *part {
                Part::Sig(sig) => instance.state.sigs[sig.index()] = relation,
                Part::Field(field) => instance.state.fields[field.index()] = relation,
            }
            instance.incomplete.extend((!status.is_complete).then_some(*part));
            instance.present.extend(status.is_present.then_some(*part));
        }
        instance.state.strings = crate::relations::strings_of(
            &instance.state,
            |_| true,
            program.literals.iter().map(String::as_str),
        );
        instance
    }

    /// `None` for null, and for a value that was not captured.
    #[inline]
    pub fn value(&self, item: Item) -> Option<StateValue> {
        if let Some(object) = item.as_object() {
            return Some(StateValue::atom(object));
        }
        if let Some(number) = item.as_word().and_then(Word::as_int) {
            return StateValue::small(number);
        }
        let reader = &self.atoms.reader;
        match (item.as_text(), item.kind()) {
            (Some(index), _) => Some(StateValue::text(index)),
            (_, Some(WordKind::Null | WordKind::Absent)) => None,
            (_, Some(WordKind::Dual)) => {
                let place = self.atoms.duals.binary_search(&item.as_word()?).ok()?;
                Some(StateValue::atom(self.atoms.plain_count() + place as u32))
            }
            (_, Some(WordKind::BigInt | WordKind::Fraction) | None) => {
                crate::relations::scalar(&self.state.universe, &reader.datum(item))
                    .or_else(|| self.atoms.table.get(reader, item).map(StateValue::atom))
            }
            _ => self.atoms.table.get(reader, item).map(StateValue::atom),
        }
    }

    #[inline]
    pub fn item(&self, value: StateValue) -> Item {
        let (reader, universe) = (&self.atoms.reader, &self.state.universe);
        match value.unpack() {
            Unpacked::Atom(atom) => self.atoms.item(atom),
            Unpacked::Small(number) => Word::small(number).map_or(Item::NULL, Item::Word),
            Unpacked::Text(index) if index < reader.heap.strings().count() => Item::Text(index),
            Unpacked::Text(_) => {
                universe.as_string(value).map_or(Item::NULL, |t| reader.make(Datum::Text(t)))
            }
            _ => {
                let number = universe.as_decimal(value).map(|number| Datum::Number(Number::exact(number)));
                let time = || universe.as_instant(value).map(|time| Datum::Instant(Box::new(time)));
                number.or_else(time).map_or(Item::NULL, |datum| reader.make(datum))
            }
        }
    }

    pub fn is_present(&self, part: Part) -> bool {
        self.present.contains(&part)
    }

    /// Whether dictionaries have a name that the heap's types lack.
    pub fn has(&self, used: &NameUse) -> bool {
        used.part.is_some_and(|part| self.is_present(part))
    }

    /// Whether redaction may have changed the expression's value.
    pub fn is_spoiled(&self, program: &RawProgram, expr: ExprId) -> bool {
        let Some(redaction) = &self.atoms.reader.redaction else { return false };
        let reads = program.spec.reads(expr);
        let reads: Vec<_> =
            reads.sigs.into_iter().map(Part::Sig).chain(reads.fields.into_iter().map(Part::Field)).collect();
        let has_token = |part| redaction::has_token(&self.state, part);
        let is_hidden_constant = |(part, meaning): &(Part, RawMeaning)| {
            matches!(meaning, RawMeaning::Constant(_, name) if !redaction.spares_name(name))
                && reads.contains(part)
        };
        (redaction.spoils(&program.spec, expr, &has_token) || program.meanings.iter().any(is_hidden_constant))
            && reads.iter().copied().any(has_token)
    }

    pub fn all_atoms(&self) -> Relation {
        Relation::range(0..self.atoms.count())
    }

    /// The value of an item in the column that lies `from_end` columns before the last.
    ///
    /// A variant is incomplete only where its own reading is unknown. The plain relation answers for the rest.
    #[inline]
    fn known(&self, item: Item, from_end: usize, status: &mut RelationStatus) -> Option<StateValue> {
        let reader = &self.atoms.reader;
        let reading = status.reading.filter(|&(_, columns)| from_end < columns);
        let read = match (item.as_dual(), reading) {
            (None, _) => item,
            (Some(dual), None) => reader.item(dual),
            (Some(_), Some((RawReading::Both, _))) => item,
            (Some(dual), Some((RawReading::ByValue { as_times }, _))) => {
                let is_time = matches!(reader.heap.reading(dual), Some(embee_heap::Reading::Instant(_)));
                let is_count = is_time && !as_times && reader.heap.plain(dual).as_int().is_some();
                let is_inexact =
                    reader.heap.reading(dual) == Some(embee_heap::Reading::Number(Word::UNKNOWN));
                if is_inexact {
                    Item::Word(Word::UNKNOWN)
                } else if is_count {
                    reader.item(dual)
                } else {
                    reader.second_reading(dual)
                }
            }
        };
        if status.reading.is_none() || item.as_dual().is_some() {
            status.is_complete &= !reader.is_unknown(read);
        }
        self.value(read)
    }

    fn relation(&self, meaning: &RawMeaning, status: &mut RelationStatus) -> Relation {
        let reader = &self.atoms.reader;
        let heap = &reader.heap;
        let items = match meaning {
            RawMeaning::Everything => return self.all_atoms(),
            RawMeaning::Objects(types) => {
                let classes = types.iter().filter(|&&ty| heap.types()[ty].constants().is_none());
                let objects =
                    crate::relations::set_of(&classes.map(|&ty| reader.objects_of(ty)).collect::<Vec<_>>());
                let constants = types.iter().flat_map(|&ty| constants_of(heap, ty));
                return with_cells(
                    objects,
                    constants.filter_map(|(_, it)| self.value(Item::Word(it))).collect(),
                );
            }
            RawMeaning::Member(member) => {
                return with_cells(self.member(member, status), self.member_of_constants(member, status));
            }
            RawMeaning::Pairs => return self.pairs(status),
            RawMeaning::At | RawMeaning::Keys | RawMeaning::Elems => return self.contents(meaning, status),
            RawMeaning::Variant { of, .. } => return self.state[*of].clone(),
            RawMeaning::Static(member, types) => types
                .iter()
                .filter_map(|&ty| member.static_value(heap, ty))
                .map(|it| reader.whole(it))
                .collect(),
            RawMeaning::Root(name) => heap.root(name).map(|word| reader.whole(word)).into_iter().collect(),
            RawMeaning::Bool(value) => vec![Item::Word(Word::bool(*value))],
            RawMeaning::Records(name) => {
                let placed = reader.placed(name);
                status.is_present = placed.is_type();
                status.is_complete &= !reader.may_hide_member(name);
                placed.records
            }
            // `one sig Root` is no constant where the outermost value is a dictionary.
            RawMeaning::Constant(sig, name) => match (name == "Root").then(|| reader.placed(name).records) {
                Some(records) if !records.is_empty() => records,
                _ => vec![self.atoms.stand_in(*sig, name)],
            },
        };
        Relation::from_cells(1, items.into_iter().filter_map(|item| self.known(item, 0, status)).collect())
    }

    fn member(&self, member: &Member, status: &mut RelationStatus) -> Relation {
        let reader = &self.atoms.reader;
        let types = reader.heap.types().iter().enumerate();
        let holders = types.filter(|&(ty, _)| member.is_in(ty) || member.has_fallback(reader, ty));
        let (enums, holders): (Vec<_>, Vec<_>) = holders.partition(|(_, ty)| ty.constants().is_some());
        let has_inline_map = self.atoms.others.iter().any(|item| item.kind() == Some(WordKind::Map));
        let inline = has_inline_map.then(|| self.atoms.objects..self.atoms.plain_count());
        let mut holders = holders.into_iter().map(|(_, ty)| ty.objects()).chain(inline);
        let Some(first) = holders.next() else { return Relation::empty(2) };
        let end = holders.next_back().unwrap_or(first.clone()).end;
        let mut cursor = member.cursor(reader);
        let value = |owner| {
            if enums.iter().any(|(_, ty)| ty.objects().contains(&owner)) {
                return StateValue::EMPTY;
            }
            let word = cursor.get(self.atoms.item(owner));
            status.is_present |= word != Word::ABSENT;
            self.known(reader.whole(word), 0, status).unwrap_or(StateValue::EMPTY)
        };
        let values = (first.start..end).map(value).collect();
        status.is_complete &= cursor.ambiguous.is_none() || status.reading.is_some();
        Relation::new(2, Layout::Column { first: first.start, values })
    }

    /// An enum constant is the string of its name here, so that string has its fields.
    fn member_of_constants(&self, member: &Member, status: &mut RelationStatus) -> Vec<StateValue> {
        let reader = &self.atoms.reader;
        let (mut cursor, mut cells) = (member.cursor(reader), Vec::new());
        for (_, constant) in (0..reader.heap.types().len()).flat_map(|ty| constants_of(&reader.heap, ty)) {
            let word = cursor.get(Item::Word(constant));
            status.is_present |= word != Word::ABSENT;
            let tuple = self.value(Item::Word(constant)).zip(self.known(reader.whole(word), 0, status));
            cells.extend(tuple.into_iter().flat_map(<[StateValue; 2]>::from));
        }
        cells
    }

    /// The atoms that may be containers, in ascending order.
    fn containers(&self) -> impl Iterator<Item = Atom> {
        let objects = self.atoms.reader.container_types().flat_map(embee_heap::HeapType::objects);
        objects.chain(self.atoms.objects..self.atoms.plain_count())
    }

    fn pairs(&self, status: &mut RelationStatus) -> Relation {
        let (reader, mut rows) = (&self.atoms.reader, RelationBuilder::new(2, 0));
        for owner in self.containers() {
            let Some(container) = reader.container(self.atoms.item(owner)) else { continue };
            let cells = rows.of(owner);
            reader.entries(container, |_, item| {
                self.known(item, 0, status);
                let pair = reader
                    .container(item)
                    .filter(|pair| matches!(pair.shape, ContainerShape::List | ContainerShape::Tuple));
                match pair.map_or(&[][..], |pair| pair.words) {
                    &[first, second] => {
                        let first = self.known(reader.whole(first), 1, status);
                        let second = self.known(reader.whole(second), 0, status);
                        cells.extend(first.zip(second).into_iter().flat_map(<[StateValue; 2]>::from));
                    }
                    words => status.is_complete &= status.reading.is_some() || !words.contains(&Word::CUT),
                }
            });
        }
        rows.finish()
    }

    fn contents(&self, meaning: &RawMeaning, status: &mut RelationStatus) -> Relation {
        let reader = &self.atoms.reader;
        let mut rows = RelationBuilder::new(if matches!(meaning, RawMeaning::At) { 2 } else { 1 }, 0);
        let key_column = usize::from(!matches!(meaning, RawMeaning::Keys));
        for owner in self.containers() {
            let Some(container) = reader.container(self.atoms.item(owner)) else { continue };
            status.is_complete &= !container.is_open_ended || status.reading.is_some();
            let cells = rows.of(owner);
            reader.entries(container, |key, item| {
                match (meaning, self.known(key, key_column, status), self.known(item, 0, status)) {
                    (RawMeaning::At, Some(key), Some(item)) => cells.extend([key, item]),
                    (RawMeaning::Keys, Some(cell), _) | (RawMeaning::Elems, _, Some(cell)) => {
                        cells.push(cell)
                    }
                    _ => {}
                }
            });
        }
        rows.finish()
    }
}
