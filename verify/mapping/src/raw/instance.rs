//! A heap as a state of the raw specification.
//!
//! Each object is the atom of its own index. Integers and strings are themselves, an enum value is
//! the string of its name, and every other value gets an atom after the objects.

use std::sync::Arc;

use embee_heap::{Heap, Kind, Word};
use embee_spec::SigId;
use embee_state::{Atom, AtomNames, Integers, Layout, Part, Relation, State, Universe, Unpacked, Value};

use super::{Meaning, Program};
use crate::build::{HeapStrings, Rows};
use crate::datum::{Datum, Number};
use crate::names;
use crate::plan::Member;
use crate::reader::{Item, Reader};
use crate::table::Table;

pub(crate) struct Instance {
    pub state: State,
    /// The relations in which some value was not captured.
    pub incomplete: Vec<Part>,
    atoms: Arc<Atoms>,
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
        let text = self.enums.iter().copied().find(is_alike).or_else(|| strings.find(name));
        text.or_else(|| (0..strings.count()).find(is_alike)).map_or(Item::Constant(sig), Item::Text)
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
        let mut instance = Self { state, incomplete: Vec::new(), atoms };
        for (part, meaning) in &program.meanings {
            let mut is_complete = true;
            let relation = instance.relation(meaning, &mut is_complete);
            match *part {
                Part::Sig(sig) => instance.state.sigs[sig.index()] = relation,
                Part::Field(field) => instance.state.fields[field.index()] = relation,
            }
            instance.incomplete.extend((!is_complete).then_some(*part));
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

    pub fn all_atoms(&self) -> Relation {
        Relation::range(0..self.atoms.count())
    }

    fn known(&self, item: Item, is_complete: &mut bool) -> Option<Value> {
        *is_complete &= !self.atoms.reader.is_unknown(item);
        self.value(item)
    }

    fn relation(&self, meaning: &Meaning, is_complete: &mut bool) -> Relation {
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
            Meaning::Constant(sig, name) => set(vec![self.atoms.stand_in(*sig, name)]),
            Meaning::Member(member) => self.member(member, is_complete),
            Meaning::At | Meaning::Keys | Meaning::Elems => self.contents(meaning, is_complete),
        }
    }

    fn member(&self, member: &Member, is_complete: &mut bool) -> Relation {
        let reader = &self.atoms.reader;
        let types = reader.heap.types().iter().enumerate();
        let mut holders = types.filter(|&(ty, _)| member.is_in(ty)).map(|(_, ty)| ty.objects());
        let Some(first) = holders.next() else { return Relation::empty(2) };
        let end = holders.next_back().unwrap_or(first.clone()).end;
        let mut cursor = member.cursor(&reader.heap);
        let value = |object| {
            self.known(reader.item(cursor.get(Item::object(object))), is_complete).unwrap_or(Value::EMPTY)
        };
        let values = (first.start..end).map(value).collect();
        *is_complete &= cursor.ambiguous.is_none();
        Relation::new(2, Layout::Column { first: first.start, values })
    }

    fn contents(&self, meaning: &Meaning, is_complete: &mut bool) -> Relation {
        let reader = &self.atoms.reader;
        let types = reader.container_types();
        let owners = types.flat_map(embee_heap::Type::objects).chain(self.atoms.objects..self.atoms.count());
        let mut rows = Rows::new(if matches!(meaning, Meaning::At) { 2 } else { 1 }, 0);
        for owner in owners {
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
