//! The census: the table of all atoms, and of the program value behind each.
//!
//! An atom is a top-level signature together with a program value. Invariant: the atoms of one top-level
//! signature have consecutive numbers. Whole types come first, as blocks in which an object's atom is found
//! by an offset. Single values follow, and are found through a table.
//!
//! ```text
//! sig Node {}    sig Key {}    with the objects 10..13 of type Node, and the keys "a" and "b"
//! Node    atoms 0..3, as one block
//! Key     atoms 3..5, as listed values
//! ```

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use embee_heap::{Id, ObjectIndex, TypeIndex, Word, WordKind};
use embee_spec::{Decimal, Instant, SigId};
use embee_state::{Atom, AtomNames};

use crate::datum::Datum;
use crate::plan::{MappingPlan, Merging, SigSource};
use crate::reader::{HeapReader, Item};
use crate::rules::MappingRules;
use crate::table::ItemTable;
use crate::target::ColumnTarget;
use crate::{names, spelling};

/// Only this many blocks are searched by range. The objects of later blocks are entered in the table.
const SEARCHED_BLOCKS: usize = 4;

/// All the objects of one type.
pub(super) struct TypeBlock {
    pub ty: TypeIndex,
    pub objects: Range<ObjectIndex>,
    pub place: u32,
}

/// The atoms of one top-level signature, each at a place that counts from 0.
#[derive(Default)]
pub(super) struct Population {
    pub first: Atom,
    pub blocks: Vec<TypeBlock>,
    pub in_blocks: u32,
    pub listed: Vec<Item>,
    pub table: ItemTable,
    /// Further objects that are equal to the one at a place, in the order of the places.
    pub aliases: Vec<(u32, Item)>,
    /// For each of `listed`, what it was compared by. Empty if no objects were compared.
    pub likenesses: Vec<Option<Datum<'static>>>,
}

impl Population {
    pub fn len(&self) -> u32 {
        self.in_blocks + self.listed.len() as u32
    }

    pub fn atoms(&self) -> Range<Atom> {
        self.first..self.first + self.len()
    }

    #[inline]
    pub fn find(&self, reader: &HeapReader, item: Item) -> Option<u32> {
        if let Some(object) = item.as_object()
            && let Some(block) =
                self.blocks.iter().take(SEARCHED_BLOCKS).find(|b| b.objects.contains(&object))
        {
            return Some(block.place + object - block.objects.start);
        }
        self.table.get(reader, item)
    }

    #[inline]
    pub fn add(&mut self, reader: &HeapReader, item: Item) {
        if self.find(reader, item).is_none() {
            self.table.set(reader, item, self.len());
            self.listed.push(item);
        }
    }

    fn add_block(&mut self, reader: &HeapReader, ty: TypeIndex) {
        let objects = reader.heap.types()[ty].objects();
        if self.blocks.len() >= SEARCHED_BLOCKS {
            let places = objects.clone().zip(self.in_blocks..);
            places.for_each(|(object, place)| self.table.set(reader, Item::object(object), place));
        }
        let place = self.in_blocks;
        self.in_blocks += objects.len() as u32;
        self.blocks.push(TypeBlock { ty, objects, place });
    }

    /// Sorts the listed objects into the heap's order. They were found by following references, and reading
    /// their fields in that order would miss the cache. With `as_blocks`, each type whose objects are all
    /// present becomes a block.
    fn straighten(&mut self, reader: &HeapReader, as_blocks: bool) {
        if self.listed.iter().all(|item| item.as_object().is_none()) {
            return;
        }
        let found = std::mem::take(&mut self.listed);
        let mut objects: Vec<_> = found.iter().filter_map(|item| item.as_object()).collect();
        objects.sort_unstable();
        self.listed.extend(found.into_iter().filter(|item| item.as_object().is_none()));
        let mut rest = &objects[..];
        while let Some(&first) = rest.first() {
            let ty = reader.heap.type_index(first);
            let all = reader.heap.types()[ty].objects();
            let of_type;
            (of_type, rest) = rest.split_at(rest.partition_point(|&object| object < all.end));
            if as_blocks && of_type.len() == all.len() {
                self.add_block(reader, ty);
            } else {
                self.listed.extend(of_type.iter().copied().map(Item::object));
            }
        }
        for (&item, place) in self.listed.iter().zip(self.in_blocks..) {
            self.table.set(reader, item, place);
        }
    }

    pub fn block_at(&self, place: u32) -> Option<&TypeBlock> {
        (place < self.in_blocks).then(|| &self.blocks[self.blocks.partition_point(|b| b.place <= place) - 1])
    }

    #[inline]
    pub fn item(&self, place: u32) -> Item {
        match self.block_at(place) {
            Some(block) => Item::object(block.objects.start + place - block.place),
            None => self.listed[(place - self.in_blocks) as usize],
        }
    }

    /// The value at a place, and those that are equal to it.
    #[inline]
    pub fn items(&self, place: u32) -> impl Iterator<Item = Item> {
        let later = &self.aliases[self.aliases.partition_point(|&(at, _)| at < place)..];
        let aliases = later.iter().take_while(move |&&(at, _)| at == place).map(|&(_, item)| item);
        std::iter::once(self.item(place)).chain(aliases)
    }
}

pub(crate) struct Census {
    pub rules: Arc<MappingRules>,
    pub plan: Arc<MappingPlan>,
    pub reader: Arc<HeapReader>,
    /// By signature. Only a top-level one has anything.
    pub(super) populations: Vec<Population>,
    /// The values that were chosen for a signature one by one.
    pub(super) chosen: Vec<(SigId, ItemTable, Vec<Item>)>,
    /// The signatures that took the dictionaries under a member of their name, or its empty array.
    pub placed: Vec<SigId>,
    /// The signatures whose tag no object has, each with a tag that is nearly the same.
    pub near_tags: Vec<(SigId, String)>,
    /// The signatures whose tag member no object has.
    pub untagged: Vec<SigId>,
    /// In the order of the atoms: each one's key, with the signature of that `[key]` line.
    pub(super) keys: OnceLock<Vec<(Atom, SigId, Item)>>,
}

impl Census {
    /// Starts with the objects that match by type, and the constants.
    pub(super) fn new(rules: Arc<MappingRules>, plan: Arc<MappingPlan>, reader: Arc<HeapReader>) -> Self {
        let populate = |top: SigId| {
            let (family, mut population) = (&plan.families[top.index()], Population::default());
            let may_merge = rules.may_merge(top) || family.merging != Merging::Never;
            for &ty in &family.types {
                if may_merge {
                    let objects = reader.heap.types()[ty].objects();
                    objects.for_each(|object| population.add(&reader, Item::object(object)));
                } else {
                    population.add_block(&reader, ty);
                }
            }
            family.constants.iter().for_each(|&(_, sig)| population.add(&reader, Item::Constant(sig)));
            population
        };
        let populations = rules.spec.sig_ids().map(populate).collect();
        Self {
            rules,
            plan,
            reader,
            populations,
            chosen: Vec::new(),
            keys: OnceLock::new(),
            placed: Vec::new(),
            near_tags: Vec::new(),
            untagged: Vec::new(),
        }
    }

    pub(super) fn straighten(&mut self) {
        for (top, population) in self.rules.spec.sig_ids().zip(&mut self.populations) {
            let may_merge =
                self.rules.may_merge(top) || self.plan.families[top.index()].merging != Merging::Never;
            population.straighten(&self.reader, !may_merge);
        }
    }

    pub(super) fn number(&mut self) {
        let mut next = 0;
        for population in &mut self.populations {
            debug_assert!(population.aliases.is_sorted_by_key(|&(place, _)| place));
            population.first = next;
            next += population.len();
        }
    }

    /// The atom of a value in a column, if it has one yet. Before [`Self::number`] is called, only the
    /// presence of a result is meaningful.
    #[inline]
    pub(super) fn find(&self, item: Item, target: &ColumnTarget) -> Option<Atom> {
        // In a column that holds integers or strings, they are themselves.
        let is_integer = matches!(item.kind(), Some(WordKind::Int | WordKind::BigInt));
        if target.int && is_integer || target.string && item.kind() == Some(WordKind::Str) {
            return None;
        }
        target.tops.iter().find_map(|&top| {
            let population = &self.populations[top.index()];
            let constant = || population.find(&self.reader, self.constant(top, item)?);
            population.find(&self.reader, item).or_else(constant).map(|place| population.first + place)
        })
    }

    /// An enum value is a name, and matches as names do. A string is data, and must spell the constant.
    pub(super) fn constant(&self, top: SigId, item: Item) -> Option<Item> {
        let constants = &self.plan.families[top.index()].constants;
        let find = |fits: &dyn Fn(&str, SigId) -> bool| {
            constants.iter().find(|(name, sig)| fits(name, *sig)).map(|&(_, sig)| Item::Constant(sig))
        };
        if item.kind() == Some(WordKind::Bool) {
            let truth = if item == Item::Word(Word::TRUE) { "true" } else { "false" };
            return find(&|name, _| name.eq_ignore_ascii_case(truth));
        }
        let text = (!constants.is_empty()).then(|| self.reader.text(item))??;
        if item.kind() == Some(WordKind::Enum) {
            return find(&|name, _| name == text).or_else(|| find(&|name, _| names::is_alike(name, &text)));
        }
        let is_truth = |name: &str| name.eq_ignore_ascii_case("true") || name.eq_ignore_ascii_case("false");
        // Only the user's own `enum Status { True, False, Unknown }` takes the string "True".
        let is_own = |sig: SigId| !self.rules.is_builtin(sig) && self.rules.spec[sig].name == text;
        find(&|name, sig| name == text && (!is_truth(name) || is_own(sig)))
            .or_else(|| find(&|name, _| !is_truth(name) && spelling::styles(&text, name).is_some()))
    }

    /// Whether a token of redaction may stand for a constant of the column.
    pub(super) fn may_hide_constant(&self, target: &ColumnTarget) -> bool {
        let mut constants = target.tops.iter().flat_map(|top| &self.plan.families[top.index()].constants);
        constants.any(|(name, sig)| !self.rules.is_builtin(*sig) && self.reader.may_hide(name))
    }

    /// Whether the column holds the value as an integer or a string, or looks it up as a key.
    pub(super) fn is_scalar_in(&self, item: Item, target: &ColumnTarget) -> bool {
        match item.kind() {
            // JSON writes a compound key as an array.
            Some(WordKind::List) => {
                let width = self.reader.container(item).map_or(0, |list| list.words.len());
                width > 1 && target.keys.iter().any(|&key| self.rules.keys[key].lines.len() == width)
            }
            Some(WordKind::Ref | WordKind::Set | WordKind::Map) => false,
            _ if matches!(item, Item::Constant(_)) => false,
            _ if !target.keys.is_empty() => true,
            _ if !target.int && !target.string && !target.instant => false,
            _ => match self.reader.datum(item) {
                Datum::Number(number) => {
                    target.int && number.as_integer().is_some()
                        || target.decimal && number.as_decimal().is_some()
                }
                Datum::Instant(_) => target.instant,
                Datum::Text(text) => {
                    target.string
                        || target.decimal && Decimal::parse(&text).is_some()
                        || target.instant && Instant::parse(&text).is_some()
                }
                _ => false,
            },
        }
    }

    /// The open signature that would take the value as a new atom. An open signature matches no type, and
    /// holds whatever values reach it through fields.
    #[inline]
    pub(super) fn adopter(&self, item: Item, target: &ColumnTarget) -> Option<SigId> {
        let top = *target.tops.iter().find(|top| self.plan.families[top.index()].is_open)?;
        let is_dictionary = || self.reader.container(item).is_some_and(|it| self.reader.is_dictionary(it));
        let is_bare = match item.as_object() {
            Some(object) => {
                let ty = self.reader.heap.type_index(object);
                let described = &self.reader.heap.types()[ty];
                if self.is_claimed(item, ty) {
                    return None;
                }
                described.contents().is_some() && described.fields().next().is_none()
            }
            None if item.is_nothing() || item.is_invalid() || matches!(item, Item::Constant(_)) => {
                return None;
            }
            None if self.reader.is_unknown(item) => return None,
            None if matches!(item.kind(), Some(WordKind::List | WordKind::Set))
                && self.reader.datum(item).is_unknown() =>
            {
                return None;
            }
            None if self.reader.is_token(item) && self.may_hide_constant(target) => return None,
            None => {
                matches!(item.kind(), Some(WordKind::List | WordKind::Set | WordKind::Map | WordKind::Tuple))
            }
        };
        (!(is_bare && self.plan.families[top.index()].needs_members) || is_dictionary()).then_some(top)
    }

    /// Whether a signature that is not a subset matched the object.
    fn is_claimed(&self, object: Item, ty: TypeIndex) -> bool {
        let spec = &self.rules.spec;
        let is_proper = |sig: SigId| !matches!(spec[sig].kind, embee_spec::SigKind::Subset { .. });
        self.plan.families.iter().any(|family| family.types.contains(&ty))
            || self
                .chosen
                .iter()
                .any(|(sig, table, _)| is_proper(*sig) && table.get(&self.reader, object).is_some())
    }

    /// Whether the value can be one cell of the column.
    pub(super) fn takes(&self, item: Item, target: &ColumnTarget) -> bool {
        self.find(item, target).is_some()
            || self.is_scalar_in(item, target)
            || self.adopter(item, target).is_some()
    }

    /// Whether the signature was given the value, by type, by expression or as its constant.
    pub fn is_given(&self, sig: SigId, item: Item) -> bool {
        let is_under = |lower: SigId| self.rules.spec.ancestry(lower).any(|ancestor| ancestor == sig);
        let by_type = |object| self.plan.takes[sig.index()][self.reader.heap.type_index(object)];
        matches!(item, Item::Constant(constant) if is_under(constant))
            || item.as_object().is_some_and(by_type)
            || self
                .chosen
                .iter()
                .any(|(lower, table, _)| table.get(&self.reader, item).is_some() && is_under(*lower))
    }

    /// Whether a value of the top-level signature `top` is in `sig`. Recurses over declarations only.
    pub(super) fn belongs(&self, sig: SigId, top: SigId, item: Item) -> bool {
        let embee_spec::SigKind::Subset { parents, .. } = &self.rules.spec[sig].kind else {
            return sig == top || self.rules.tops[sig.index()] == [top] && self.is_given(sig, item);
        };
        let is_selected = match &self.plan.sigs[sig.index()] {
            SigSource::Flag(_) if self.placed.contains(&sig) => self.is_given(sig, item),
            SigSource::Flag(member) => {
                crate::member::truth(self.reader.heap.plain(member.cursor(&self.reader).get(item)))
                    == Some(true)
            }
            SigSource::Parents | SigSource::Free => true,
            _ => self.is_given(sig, item),
        };
        is_selected && self.in_parents(parents, top, item)
    }

    pub(super) fn in_parents(&self, parents: &[embee_spec::Kind], top: SigId, item: Item) -> bool {
        parents.iter().any(|parent| match parent {
            embee_spec::Kind::Sig(parent) => self.belongs(*parent, top, item),
            other => *other == embee_spec::Kind::Univ,
        })
    }

    pub(super) fn locate(&self, atom: Atom) -> (SigId, &Population, u32) {
        let top = self.populations.partition_point(|population| population.atoms().end <= atom);
        let population = &self.populations[top];
        (SigId(top as u32), population, atom - population.first)
    }

    pub fn has_merged(&self, top: SigId) -> bool {
        !self.populations[top.index()].aliases.is_empty()
    }

    pub fn item(&self, atom: Atom) -> Item {
        let (_, population, place) = self.locate(atom);
        population.item(place)
    }

    /// The atom's value, and the objects that were merged with it.
    pub fn aliases(&self, atom: Atom) -> impl Iterator<Item = Item> {
        let (_, population, place) = self.locate(atom);
        population.items(place)
    }

    /// The value's atom in each top-level signature that has it.
    pub fn atoms_of(&self, item: Item) -> impl Iterator<Item = Atom> {
        self.populations.iter().filter_map(move |them| Some(them.first + them.find(&self.reader, item)?))
    }

    /// The atom's top-level signature, and what makes it equal to another atom.
    pub fn value(&self, atom: Atom) -> (SigId, Datum<'static>) {
        let (sig, population, place) = self.locate(atom);
        let likeness = population.likenesses.get(place as usize).cloned().flatten();
        (sig, likeness.unwrap_or_else(|| self.reader.datum(population.item(place)).into_owned()))
    }

    /// What reports call the atom that has this key under the `[key]` line of `sig`.
    pub fn name_by_key(&self, sig: SigId, key: Item) -> String {
        let parts = match self.reader.contents_datum(key) {
            Datum::Tuple(parts) => parts,
            whole => vec![whole],
        };
        let spell = |part: &Datum<'_>| match *part {
            Datum::Constant(constant) => self.rules.spec[constant].name.clone(),
            _ => part.to_string(),
        };
        let parts: Vec<_> = parts.iter().map(spell).collect();
        format!("{}[{}]", self.rules.spec[sig].name, parts.join(", "))
    }
}

impl AtomNames for Census {
    fn count(&self) -> u32 {
        self.populations.last().map_or(0, |last| last.atoms().end)
    }

    fn name(&self, atom: Atom) -> String {
        let (top, population, place) = self.locate(atom);
        let sig_name = |sig: SigId| {
            let sigs = &self.rules.spec.sigs;
            let declared = &sigs[sig.index()];
            let is_shared = sigs.iter().filter(|other| other.name == declared.name).count() > 1;
            if is_shared { declared.short_label() } else { declared.name.as_str() }
        };
        let item = population.item(place);
        match (item, item.as_object()) {
            (Item::Constant(sig), _) => sig_name(sig).to_owned(),
            (_, Some(object)) if self.atoms_of(item).next() == Some(atom) => self.reader.object_name(object),
            (_, Some(object)) => format!("{}${}", sig_name(top), self.reader.object_name(object)),
            _ => format!("{}${}", sig_name(top), self.reader.datum(item)),
        }
    }

    fn keyed_name(&self, atom: Atom) -> Option<String> {
        let keys = self.keys.get()?;
        let &(_, sig, key) =
            keys.get(keys.partition_point(|&(keyed, ..)| keyed < atom)).filter(|found| found.0 == atom)?;
        Some(self.name_by_key(sig, key))
    }

    fn find(&self, name: &str) -> Option<Atom> {
        let ids = name
            .split_once('#')
            .map(|(_, id)| [id.parse().map_or(Id::Text(id), Id::Int), Id::Text(id.trim_matches('"'))]);
        let objects = ids.into_iter().flatten().filter_map(|id| self.reader.heap.find(id));
        let by_id = objects.flat_map(|object| self.atoms_of(Item::object(object)));
        let listed = self.populations.iter().flat_map(|them| them.first + them.in_blocks..them.atoms().end);
        let values = listed.filter(|&atom| self.item(atom).as_object().is_none());
        by_id.chain(values).find(|&atom| self.name(atom) == name)
    }
}
