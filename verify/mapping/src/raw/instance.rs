//! A heap as a state of the raw specification.
//!
//! Each object is the atom of its own index. Integers and strings are themselves, an enum value is
//! the string of its name, and every other value gets an atom after the objects.

use std::sync::Arc;

use embee_heap::{Heap, Kind, Word};
use embee_spec::{ExprId, SigId};
use embee_state::{Atom, AtomNames, Integers, Layout, Part, Relation, State, Universe, Unpacked, Value};

use super::{Meaning, Program, Use};
use crate::build::{HeapStrings, Rows};
use crate::datum::{Datum, Number};
use crate::plan::Member;
use crate::reader::{Item, Reader, Shape};
use crate::table::Table;
use crate::{names, redaction, spelling};

pub(crate) struct Instance {
    pub state: State,
    /// The relations in which some value was not captured.
    pub incomplete: Vec<Part>,
    /// The fields that some object has, even as null, and the names that records stand under.
    present: Vec<Part>,
    atoms: Arc<Atoms>,
}

/// What building a relation has shown.
struct Outcome {
    is_complete: bool,
    is_present: bool,
}

struct Atoms {
    reader: Arc<Reader>,
    objects: u32,
    others: Vec<Item>,
    table: Table,
    /// The names of the enum values, and of the constants among `others`.
    enums: Vec<u32>,
    constants: Vec<(SigId, String)>,
}

impl Atoms {
    fn new(program: &Program, reader: Arc<Reader>) -> Self {
        let heap = reader.heap.clone();
        let (objects, table) = (heap.object_count(), Table::default());
        let mut atoms =
            Self { reader, objects, others: Vec::new(), table, enums: Vec::new(), constants: Vec::new() };
        [Item::Word(Word::TRUE), Item::Word(Word::FALSE), Item::Overrun]
            .into_iter()
            .for_each(|i| atoms.add(i));
        for (_, meaning) in &program.meanings {
            if let Meaning::Constant(sig, name) = meaning {
                atoms.add(Item::Constant(*sig));
                atoms.constants.push((*sig, name.clone()));
            }
        }
        let mut nested: Vec<Word> = heap.roots().iter().map(|&(_, word)| word).collect();
        for ty in heap.types() {
            nested.extend(ty.statics().iter().map(|&(_, word)| word));
            for (_, column) in ty.fields() {
                column.present().for_each(|(_, word)| atoms.visit(&heap, word, &mut nested));
            }
            for (_, contents) in ty.contents().into_iter().flat_map(embee_heap::Column::present) {
                heap.items(contents).iter().for_each(|&word| atoms.visit(&heap, word, &mut nested));
            }
        }
        while let Some(word) = nested.pop() {
            atoms.visit(&heap, word, &mut nested);
        }
        atoms
    }

    #[inline]
    fn visit(&mut self, heap: &Heap, word: Word, nested: &mut Vec<Word>) {
        let word = heap.plain(word);
        let item = Item::Word(word);
        match word.kind() {
            Kind::Enum if self.table.get(&self.reader, item).is_none() => {
                self.table.set(&self.reader, item, 0);
                self.enums.extend(word.as_enum());
            }
            Kind::Fraction | Kind::NonFinite | Kind::Invalid => self.add(item),
            Kind::List | Kind::Set | Kind::Map | Kind::Tuple => {
                self.add(item);
                let is_plain = |word: &Word| word.as_object().is_some() || word.as_int().is_some();
                nested.extend(heap.items(word).iter().filter(|word| !is_plain(word)));
            }
            _ => {}
        }
    }

    fn add(&mut self, item: Item) {
        if self.table.get(&self.reader, item).is_none() {
            self.table.set(&self.reader, item, self.objects + self.others.len() as u32);
            self.others.push(item);
        }
    }

    fn item(&self, atom: Atom) -> Item {
        atom.checked_sub(self.objects).map_or(Item::object(atom), |place| self.others[place as usize])
    }

    /// A constant stands for the program's value of its name, so that `this.color = Red` can hold.
    fn stand_in(&self, sig: SigId, name: &str) -> Item {
        if let Ok(value) = name.to_lowercase().parse() {
            return Item::Word(Word::bool(value));
        }
        if let Some(word) = name.parse().ok().and_then(Word::small) {
            return Item::Word(word);
        }
        let strings = self.reader.heap.strings();
        let is_alike = |index: &u32| names::is_alike(strings.get(*index), name);
        let is_spelled = |index: &u32| spelling::styles(strings.get(*index), name).is_some();
        let text = self.enums.iter().copied().find(is_alike).or_else(|| strings.find(name));
        text.or_else(|| (0..strings.count()).find(is_spelled)).map_or(Item::Constant(sig), Item::Text)
    }
}

impl AtomNames for Atoms {
    fn count(&self) -> u32 {
        self.objects + self.others.len() as u32
    }

    fn name(&self, atom: Atom) -> String {
        let item = self.item(atom);
        let constant = self.constants.iter().find(|(sig, _)| item == Item::Constant(*sig));
        match (item.as_object(), constant) {
            (Some(object), _) => self.reader.object_name(object),
            (_, Some((_, name))) => name.clone(),
            _ => self.reader.datum(item).to_string(),
        }
    }
}

impl Instance {
    pub fn new(program: &Program, reader: &Arc<Reader>) -> Self {
        let atoms = Arc::new(Atoms::new(program, reader.clone()));
        let universe = Universe::new(atoms.clone(), Some(Arc::new(HeapStrings(reader.heap.clone()))));
        let state = State::empty(&program.spec, Arc::new(universe), Integers::Exact);
        let mut instance = Self { state, incomplete: Vec::new(), present: Vec::new(), atoms };
        for (part, meaning) in &program.meanings {
            let mut outcome = Outcome { is_complete: true, is_present: false };
            let relation = instance.relation(meaning, &mut outcome);
            match *part {
                Part::Sig(sig) => instance.state.sigs[sig.index()] = relation,
                Part::Field(field) => instance.state.fields[field.index()] = relation,
            }
            instance.incomplete.extend((!outcome.is_complete).then_some(*part));
            instance.present.extend(outcome.is_present.then_some(*part));
        }
        instance.state.strings = crate::build::strings_of(
            &instance.state,
            |_| true,
            program.spec.string_literals(program.spec.expr_ids()),
        );
        instance
    }

    /// `None` for null, and for a value that was not captured.
    #[inline]
    pub fn value(&self, item: Item) -> Option<Value> {
        if let Some(object) = item.as_object() {
            return Some(Value::atom(object));
        }
        if let Some(number) = item.as_word().and_then(Word::as_int) {
            return Value::small(number);
        }
        let reader = &self.atoms.reader;
        match (item.as_text(), item.kind()) {
            (Some(index), _) => Some(Value::text(index)),
            (_, Some(Kind::Null | Kind::Absent)) => None,
            (_, Some(Kind::BigInt) | None) => crate::build::scalar(&self.state.universe, &reader.datum(item))
                .or_else(|| self.atoms.table.get(reader, item).map(Value::atom)),
            _ => self.atoms.table.get(reader, item).map(Value::atom),
        }
    }

    #[inline]
    pub fn item(&self, value: Value) -> Item {
        let (reader, universe) = (&self.atoms.reader, &self.state.universe);
        match value.unpack() {
            Unpacked::Atom(atom) => self.atoms.item(atom),
            Unpacked::Small(number) => Word::small(number).map_or(Item::NULL, Item::Word),
            Unpacked::Text(index) if index < reader.heap.strings().count() => Item::Text(index),
            Unpacked::Text(_) => {
                universe.as_string(value).map_or(Item::NULL, |t| reader.make(Datum::Text(t)))
            }
            Unpacked::Big(_) | Unpacked::Fraction | Unpacked::Instant | Unpacked::Empty => {
                universe.as_integer(value).map_or(Item::NULL, |n| reader.make(Datum::Number(Number::big(n))))
            }
        }
    }

    pub fn is_present(&self, part: Part) -> bool {
        self.present.contains(&part)
    }

    /// Whether dictionaries have a name that the heap's types lack.
    pub fn has(&self, used: &Use) -> bool {
        used.part.is_some_and(|part| self.is_present(part))
    }

    /// Whether redaction may have changed the expression's value.
    pub fn is_spoiled(&self, program: &Program, expr: ExprId) -> bool {
        let Some(redaction) = &self.atoms.reader.redaction else { return false };
        let reads = program.spec.reads(expr);
        let reads: Vec<_> =
            reads.sigs.into_iter().map(Part::Sig).chain(reads.fields.into_iter().map(Part::Field)).collect();
        let is_hidden_constant = |(part, meaning): &(Part, Meaning)| {
            matches!(meaning, Meaning::Constant(_, name) if !redaction.spares_name(name))
                && reads.contains(part)
        };
        (redaction.spoils(&program.spec, expr) || program.meanings.iter().any(is_hidden_constant))
            && reads.iter().any(|&part| redaction::has_token(&self.state.universe, &self.state[part]))
    }

    pub fn all_atoms(&self) -> Relation {
        Relation::range(0..self.atoms.count())
    }

    fn known(&self, item: Item, is_complete: &mut bool) -> Option<Value> {
        *is_complete &= !self.atoms.reader.is_unknown(item);
        self.value(item)
    }

    fn relation(&self, meaning: &Meaning, outcome: &mut Outcome) -> Relation {
        let Outcome { is_complete, is_present } = outcome;
        let reader = &self.atoms.reader;
        let heap = &reader.heap;
        let mut set = |items: Vec<Item>| {
            Relation::from_cells(
                1,
                items.into_iter().filter_map(|item| self.known(item, is_complete)).collect(),
            )
        };
        match meaning {
            Meaning::Everything => self.all_atoms(),
            Meaning::Objects(types) => {
                crate::build::set_of(&types.iter().map(|&ty| heap.types()[ty].objects()).collect::<Vec<_>>())
            }
            Meaning::Static(member, types) => set(types
                .iter()
                .filter_map(|&ty| member.static_value(heap, ty))
                .map(|w| reader.item(w))
                .collect()),
            Meaning::Root(name) => set(heap.root(name).map(|word| reader.item(word)).into_iter().collect()),
            Meaning::Bool(value) => set(vec![Item::Word(Word::bool(*value))]),
            Meaning::Records(name) => {
                let placed = reader.placed(name);
                *is_present = placed.is_type();
                let records = set(placed.records);
                *is_complete &= !reader.may_hide_member(name);
                records
            }
            Meaning::Constant(sig, name) => match (name == "Root").then(|| reader.placed(name).records) {
                Some(records) if !records.is_empty() => set(records),
                _ => set(vec![self.atoms.stand_in(*sig, name)]),
            },
            Meaning::Member(member) => self.member(member, is_complete, is_present),
            Meaning::Pairs => self.pairs(is_complete),
            Meaning::At | Meaning::Keys | Meaning::Elems => self.contents(meaning, is_complete),
        }
    }

    fn member(&self, member: &Member, is_complete: &mut bool, is_present: &mut bool) -> Relation {
        let reader = &self.atoms.reader;
        let types = reader.heap.types().iter().enumerate();
        let holders = types.filter(|&(ty, _)| member.is_in(ty) || member.has_fallback(reader, ty));
        let has_inline_map = self.atoms.others.iter().any(|item| item.kind() == Some(Kind::Map));
        let inline = has_inline_map.then(|| self.atoms.objects..self.atoms.count());
        let mut holders = holders.map(|(_, ty)| ty.objects()).chain(inline);
        let Some(first) = holders.next() else { return Relation::empty(2) };
        let end = holders.next_back().unwrap_or(first.clone()).end;
        let mut cursor = member.cursor(reader);
        let value = |owner| {
            let word = cursor.get(self.atoms.item(owner));
            *is_present |= word != Word::ABSENT;
            self.known(reader.item(word), is_complete).unwrap_or(Value::EMPTY)
        };
        let values = (first.start..end).map(value).collect();
        *is_complete &= cursor.ambiguous.is_none();
        Relation::new(2, Layout::Column { first: first.start, values })
    }

    /// The atoms that may be containers, in ascending order.
    fn containers(&self) -> impl Iterator<Item = Atom> {
        let objects = self.atoms.reader.container_types().flat_map(embee_heap::Type::objects);
        objects.chain(self.atoms.objects..self.atoms.count())
    }

    fn pairs(&self, is_complete: &mut bool) -> Relation {
        let (reader, mut rows) = (&self.atoms.reader, Rows::new(2, 0));
        for owner in self.containers() {
            let Some(container) = reader.container(self.atoms.item(owner)) else { continue };
            let cells = rows.of(owner);
            reader.entries(container, |_, item| {
                *is_complete &= !reader.is_unknown(item);
                let pair =
                    reader.container(item).filter(|pair| matches!(pair.shape, Shape::List | Shape::Tuple));
                let words = pair.map_or(&[][..], |pair| pair.words);
                *is_complete &= words.iter().all(|&word| !reader.is_unknown(reader.item(word)));
                if let &[first, second] = words
                    && let [Some(first), Some(second)] =
                        [first, second].map(|word| self.value(reader.item(word)))
                {
                    cells.extend([first, second]);
                }
            });
        }
        rows.finish()
    }

    fn contents(&self, meaning: &Meaning, is_complete: &mut bool) -> Relation {
        let reader = &self.atoms.reader;
        let mut rows = Rows::new(if matches!(meaning, Meaning::At) { 2 } else { 1 }, 0);
        for owner in self.containers() {
            let Some(container) = reader.container(self.atoms.item(owner)) else { continue };
            *is_complete &= !container.is_open_ended;
            let cells = rows.of(owner);
            reader.entries(container, |key, item| {
                match (meaning, self.known(key, is_complete), self.known(item, is_complete)) {
                    (Meaning::At, Some(key), Some(item)) => cells.extend([key, item]),
                    (Meaning::Keys, Some(cell), _) | (Meaning::Elems, _, Some(cell)) => cells.push(cell),
                    _ => {}
                }
            });
        }
        rows.finish()
    }
}
