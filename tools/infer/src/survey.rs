//! What each field of each type held, over all dumps.

use std::collections::{BTreeMap, BTreeSet};

use embee_heap::{Heap, HeapType, HeapValue, ObjectIndex, Reading, Word};
use embee_spec::Instant;
use foldhash::HashSet;

/// Stands among a type's fields for the content of an object that is also a container.
pub const CONTENT: &str = "[content]";
/// Stands among the types for arrays that are used as records. Their fields are `[0]`, `[1]` and so on.
pub const CELL: &str = "Link";
const MAX_CELL_ITEMS: usize = 8;

#[derive(Default)]
pub struct DumpSurvey {
    pub types: BTreeMap<String, TypeSurvey>,
    pub dumps: usize,
}

#[derive(Default)]
pub struct TypeSurvey {
    /// Nearest first.
    pub supers: Vec<String>,
    pub objects: u64,
    pub dumps_with_one: usize,
    pub most_in_a_dump: usize,
    /// In the program's order.
    pub fields: Vec<(String, FieldSurvey)>,
}

#[derive(Clone, Default)]
pub struct FieldSurvey {
    pub shapes: BTreeSet<ValueShape>,
    /// Owners with at least one value.
    pub filled: u64,
    pub keys: SeenValues,
    pub values: SeenValues,
    pub has_gaps: bool,
    pub has_repeats: bool,
    /// Whether each item of its lists refers to the next one. `None` until a list has had two items.
    pub is_chained: Option<bool>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum ValueShape {
    Single,
    List,
    Set,
    Map,
    MapOfSets,
    ListOfLists,
    /// Deeper containers, bad pointers, and values that the format does not record.
    Unsupported,
}

#[derive(Clone, Default)]
pub struct SeenValues {
    pub types: BTreeSet<String>,
    pub constants: BTreeSet<String>,
    /// The least and the greatest, if there were any.
    pub integers: Option<(i64, i64)>,
    /// Numbers with a fraction, and durations.
    pub decimals: bool,
    /// Times and dates, also as ISO 8601 text.
    pub instants: bool,
    pub strings: bool,
    pub booleans: bool,
    /// Tuples, infinities and NaN.
    pub others: bool,
    /// As in the unused links of a sentinel.
    pub invalid_pointers: bool,
}

impl SeenValues {
    pub fn merge(&mut self, other: &Self) {
        self.types.extend(other.types.iter().cloned());
        self.constants.extend(other.constants.iter().cloned());
        other.integers.into_iter().for_each(|(low, high)| self.add_integers(low, high));
        self.decimals |= other.decimals;
        self.instants |= other.instants;
        self.strings |= other.strings;
        self.booleans |= other.booleans;
        self.others |= other.others;
        self.invalid_pointers |= other.invalid_pointers;
    }

    fn add_integers(&mut self, low: i64, high: i64) {
        self.integers =
            Some(self.integers.map_or((low, high), |(least, greatest)| (least.min(low), greatest.max(high))));
    }

    /// Whether it is a plain value or object.
    fn add(&mut self, heap: &Heap, word: Word) -> bool {
        let remember = |names: &mut BTreeSet<String>, name: &str| {
            if !names.contains(name) {
                names.insert(name.to_owned());
            }
        };
        let is_time = |word| matches!(heap.value(word), HeapValue::Str(text) if spells_time(text));
        let is_number = |word| {
            matches!(heap.value(word), HeapValue::Int(_) | HeapValue::BigInt(_) | HeapValue::Fraction(_))
        };
        let has = |test: &dyn Fn(Reading) -> bool| heap.readings(word).any(test);
        match heap.value(unwrapped(heap, word)) {
            _ if has(&|it| matches!(it, Reading::Instant(text) if is_time(text))) => self.instants = true,
            _ if has(&|it| matches!(it, Reading::Number(number) if is_number(number))) => {
                self.decimals = true
            }
            HeapValue::Str(text) if spells_time(text) => self.instants = true,
            HeapValue::Fraction(_) => self.decimals = true,
            HeapValue::Absent | HeapValue::Null => {}
            HeapValue::Bool(_) => self.booleans = true,
            HeapValue::Int(number) => self.add_integers(number, number),
            HeapValue::BigInt(_) => self.add_integers(i64::MIN, i64::MAX),
            HeapValue::Str(_) => self.strings = true,
            HeapValue::NonFinite(_) | HeapValue::Tuple(_) => self.others = true,
            HeapValue::Enum(name) => remember(&mut self.constants, name),
            HeapValue::Invalid(_) => self.invalid_pointers = true,
            HeapValue::Ref(object) if is_cell(heap, object) => remember(&mut self.types, CELL),
            HeapValue::Ref(object) | HeapValue::Interior { object, .. } => {
                remember(&mut self.types, heap.type_of(object).name())
            }
            _ => return false,
        }
        true
    }
}

/// ISO 8601 also allows `20260301`, but that is more often an identifier than a date.
fn spells_time(text: &str) -> bool {
    text.as_bytes().get(4) == Some(&b'-') && Instant::parse(text).is_some()
}

/// Whether the type's objects are nothing but their content, as a library's lists and an array-like are.
fn is_collection(ty: &HeapType) -> bool {
    ty.contents().is_some() && ty.fields().all(|(name, _)| name == "length" || name.parse::<usize>().is_ok())
}

fn array_items(heap: &Heap, word: Word) -> Option<&[Word]> {
    let object = word.as_object().filter(|&object| is_collection(heap.type_of(object)))?;
    if let HeapValue::List(items) = heap.value(heap.contents(object)) { Some(items) } else { None }
}

/// A short array that holds both an array of its own length and something else, such as `[prev, next, key]`.
fn is_cell(heap: &Heap, object: ObjectIndex) -> bool {
    let HeapValue::List(items) = heap.value(heap.contents(object)) else { return false };
    let length = |&item: &Word| array_items(heap, item).map(<[Word]>::len);
    is_collection(heap.type_of(object))
        && items.len() <= MAX_CELL_ITEMS
        && items.iter().any(|item| length(item) == Some(items.len()))
        && items.iter().any(|item| !item.is_nothing() && length(item).is_none())
}

/// A collection stands for its content.
fn unwrapped(heap: &Heap, word: Word) -> Word {
    let container =
        word.as_object().filter(|&object| is_collection(heap.type_of(object)) && !is_cell(heap, object));
    container.map_or(word, |object| heap.contents(object))
}

fn refers_to(heap: &Heap, from: Word, to: Word) -> bool {
    from.as_object().is_some_and(|object| heap.fields(object).any(|(_, word)| word == to))
}

impl FieldSurvey {
    pub fn merge(&mut self, other: &Self) {
        self.shapes.extend(&other.shapes);
        self.filled += other.filled;
        self.keys.merge(&other.keys);
        self.values.merge(&other.values);
        self.has_gaps |= other.has_gaps;
        self.has_repeats |= other.has_repeats;
        other.is_chained.into_iter().for_each(|is_chained| self.note_chained(is_chained));
    }

    fn note_chained(&mut self, is_chained: bool) {
        self.is_chained = Some(is_chained && self.is_chained != Some(false));
    }

    fn add(&mut self, heap: &Heap, word: Word) {
        let row = |&item: &Word| match heap.value(unwrapped(heap, item)) {
            HeapValue::List(row) => Some(row),
            _ => None,
        };
        let word = unwrapped(heap, word);
        let (shape, is_filled) = match heap.value(word) {
            HeapValue::Absent | HeapValue::Null => return,
            // An empty list fits any shape, and says nothing.
            HeapValue::List([]) => return,
            HeapValue::List(rows) if rows.iter().all(|item| row(item).is_some()) => {
                let shapes =
                    rows.iter().filter_map(row).map(|row| self.add_items(heap, row, ValueShape::ListOfLists));
                (shapes.max().unwrap_or(ValueShape::ListOfLists), true)
            }
            HeapValue::List(items) => {
                items.windows(2).for_each(|pair| self.note_chained(refers_to(heap, pair[0], pair[1])));
                (self.add_items(heap, items, ValueShape::List), items.iter().any(|item| !item.is_nothing()))
            }
            HeapValue::Set(items) => {
                (self.add_items(heap, items, ValueShape::Set), items.iter().any(|item| !item.is_nothing()))
            }
            HeapValue::Map(entries) => {
                let shapes: Vec<_> =
                    entries.iter().map(|&[key, value]| self.add_entry(heap, key, value)).collect();
                (shapes.into_iter().max().unwrap_or(ValueShape::Map), !entries.is_empty())
            }
            _ => {
                (if self.values.add(heap, word) { ValueShape::Single } else { ValueShape::Unsupported }, true)
            }
        };
        self.shapes.insert(shape);
        self.filled += u64::from(is_filled);
    }

    fn add_items(&mut self, heap: &Heap, items: &[Word], shape: ValueShape) -> ValueShape {
        self.has_gaps |= items.iter().any(|item| item.is_nothing());
        let mut seen = HashSet::default();
        self.has_repeats |= !items.iter().all(|&item| item.is_nothing() || seen.insert(item));
        if items.iter().all(|&item| self.values.add(heap, item)) { shape } else { ValueShape::Unsupported }
    }

    fn add_entry(&mut self, heap: &Heap, key: Word, value: Word) -> ValueShape {
        match heap.value(unwrapped(heap, value)) {
            _ if !self.keys.add(heap, key) => ValueShape::Unsupported,
            HeapValue::List(items) | HeapValue::Set(items) => {
                self.add_items(heap, items, ValueShape::MapOfSets)
            }
            _ => self.add_items(heap, &[value], ValueShape::Map),
        }
    }
}

impl TypeSurvey {
    fn count(&mut self, objects: usize) {
        self.objects += objects as u64;
        self.dumps_with_one += usize::from(objects == 1);
        self.most_in_a_dump = self.most_in_a_dump.max(objects);
    }

    fn field(&mut self, name: &str) -> &mut FieldSurvey {
        let position = self.fields.iter().position(|(known, _)| known == name).unwrap_or_else(|| {
            self.fields.push((name.to_owned(), FieldSurvey::default()));
            self.fields.len() - 1
        });
        &mut self.fields[position].1
    }
}

/// A class's constants show as fields of its instances in some languages.
fn is_constant(name: &str) -> bool {
    name.len() > 3 && !name.contains(char::is_lowercase) && name.contains(char::is_uppercase)
}

impl DumpSurvey {
    pub fn add(&mut self, heap: &Heap) {
        self.dumps += 1;
        let classes = heap.types().iter().filter(|ty| ty.constants().is_none());
        for ty in classes.filter(|ty| !ty.objects().is_empty() && !is_collection(ty)) {
            let survey = self.types.entry(ty.name().to_owned()).or_default();
            survey.supers = heap.supertypes(ty).into_iter().map(str::to_owned).collect();
            survey.count(ty.objects().len());
            let has_other_fields = ty.fields().any(|(name, _)| !is_constant(name));
            for (name, column) in ty.fields().filter(|(name, _)| !(has_other_fields && is_constant(name))) {
                let field = survey.field(name);
                column.present().for_each(|(_, word)| field.add(heap, word));
            }
            // The content of a named tuple is its fields again.
            if !survey.supers.iter().any(|name| name == "tuple") {
                let contents = ty.objects().map(|object| heap.contents(object));
                let is_read = |&word: &Word| {
                    matches!(
                        heap.value(word),
                        HeapValue::List([_, ..]) | HeapValue::Set([_, ..]) | HeapValue::Map([_, ..])
                    )
                };
                contents.filter(is_read).for_each(|word| survey.field(CONTENT).add(heap, word));
            }
        }
        self.add_cells(heap);
    }

    fn add_cells(&mut self, heap: &Heap) {
        let arrays = heap.types().iter().filter(|ty| is_collection(ty)).flat_map(HeapType::objects);
        let cells: Vec<_> = arrays.filter(|&object| is_cell(heap, object)).collect();
        if cells.is_empty() {
            return;
        }
        let survey = self.types.entry(CELL.to_owned()).or_default();
        survey.count(cells.len());
        for cell in cells {
            let HeapValue::List(items) = heap.value(heap.contents(cell)) else { continue };
            items
                .iter()
                .enumerate()
                .for_each(|(index, &item)| survey.field(&format!("[{index}]")).add(heap, item));
        }
    }
}
