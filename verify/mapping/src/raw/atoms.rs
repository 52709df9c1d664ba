//! The atoms of a raw instance.
//!
//! Each object is the atom of its own index. Numbers and strings are themselves, an enum value is the
//! string of its name, and every other value gets an atom after the objects.
//!
//! In a heap of 5 objects, those are the atoms 0 to 4, `true` is atom 5 and `false` is atom 6.

use std::sync::Arc;

use embee_heap::{Heap, Word, WordKind};
use embee_spec::SigId;
use embee_state::{Atom, AtomNames};

use super::{RawMeaning, RawProgram};
use crate::reader::{HeapReader, Item};
use crate::table::ItemTable;
use crate::{names, spelling};

pub(super) struct RawAtoms {
    pub reader: Arc<HeapReader>,
    pub objects: u32,
    pub others: Vec<Item>,
    pub table: ItemTable,
    /// The values with two readings, sorted. Their atoms come last.
    pub duals: Vec<Word>,
    /// The names of the enum values, and of the constants among `others`.
    enums: Vec<u32>,
    constants: Vec<(SigId, String)>,
}

impl RawAtoms {
    pub fn new(program: &RawProgram, reader: Arc<HeapReader>) -> Self {
        let heap = reader.heap.clone();
        let (objects, table) = (heap.object_count(), ItemTable::with_arrays_apart());
        let mut atoms = Self {
            reader,
            objects,
            others: Vec::new(),
            table,
            duals: Vec::new(),
            enums: Vec::new(),
            constants: Vec::new(),
        };
        [Item::Word(Word::TRUE), Item::Word(Word::FALSE), Item::Overrun]
            .into_iter()
            .for_each(|i| atoms.add(i));
        for (_, meaning) in &program.meanings {
            if let RawMeaning::Constant(sig, name) = meaning {
                atoms.add(Item::Constant(*sig));
                atoms.constants.push((*sig, name.clone()));
            }
        }
        program.constant_owners.iter().for_each(|&sig| atoms.add(Item::Constant(sig)));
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
        atoms.duals.sort_unstable();
        atoms.duals.dedup();
        atoms
    }

    #[inline]
    fn visit(&mut self, heap: &Heap, word: Word, nested: &mut Vec<Word>) {
        self.duals.extend((word.kind() == WordKind::Dual).then_some(word));
        let word = heap.plain(word);
        let item = Item::Word(word);
        match word.kind() {
            WordKind::Enum if self.table.get(&self.reader, item).is_none() => {
                self.table.set(&self.reader, item, 0);
                self.enums.extend(word.as_enum());
            }
            WordKind::NonFinite | WordKind::Invalid => self.add(item),
            WordKind::List | WordKind::Set | WordKind::Map | WordKind::Tuple => {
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

    /// The atoms before those of the values with two readings.
    pub fn plain_count(&self) -> u32 {
        self.objects + self.others.len() as u32
    }

    pub fn item(&self, atom: Atom) -> Item {
        match (atom.checked_sub(self.objects), atom.checked_sub(self.plain_count())) {
            (None, _) => Item::object(atom),
            (Some(place), None) => self.others[place as usize],
            (_, Some(place)) => Item::Word(self.duals[place as usize]),
        }
    }

    /// A constant stands for the program's value of its name, so that `this.color = Red` can hold.
    pub fn stand_in(&self, sig: SigId, name: &str) -> Item {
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

impl AtomNames for RawAtoms {
    fn count(&self) -> u32 {
        self.plain_count() + self.duals.len() as u32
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
