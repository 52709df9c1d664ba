//! What each field of each type held, over all dumps.

use std::collections::{BTreeMap, BTreeSet};

use embee_heap::{Heap, Reading, Value, Word};
use embee_spec::Instant;
use foldhash::HashSet;

#[derive(Default)]
pub struct Survey {
    pub types: BTreeMap<String, TypeSurvey>,
    pub dumps: usize,
}

#[derive(Default)]
pub struct TypeSurvey {
    /// Nearest first.
    pub supers: Vec<String>,
    pub objects: u64,
    pub dumps_with_one: usize,
    /// In the program's order.
    pub fields: Vec<(String, FieldSurvey)>,
}

#[derive(Clone, Default)]
pub struct FieldSurvey {
    pub shapes: BTreeSet<Shape>,
    /// Owners with at least one value.
    pub filled: u64,
    pub keys: Contents,
    pub values: Contents,
    pub has_gaps: bool,
    pub has_repeats: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Shape {
    Single,
    List,
    Set,
    Map,
    MapOfSets,
    /// Deeper containers, bad pointers, and values that the format does not record.
    Unsupported,
}

#[derive(Clone, Default)]
pub struct Contents {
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
}

impl Contents {
    pub fn merge(&mut self, other: &Self) {
        self.types.extend(other.types.iter().cloned());
        self.constants.extend(other.constants.iter().cloned());
        other.integers.into_iter().for_each(|(low, high)| self.add_integers(low, high));
        self.decimals |= other.decimals;
        self.instants |= other.instants;
        self.strings |= other.strings;
        self.booleans |= other.booleans;
        self.others |= other.others;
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
        let is_time = |word| matches!(heap.value(word), Value::Str(text) if spells_time(text));
        let is_number =
            |word| matches!(heap.value(word), Value::Int(_) | Value::BigInt(_) | Value::Fraction(_));
        let has = |test: &dyn Fn(Reading) -> bool| heap.readings(word).any(test);
        match heap.value(unwrapped(heap, word)) {
            _ if has(&|it| matches!(it, Reading::Instant(text) if is_time(text))) => self.instants = true,
            _ if has(&|it| matches!(it, Reading::Number(number) if is_number(number))) => {
                self.decimals = true
            }
            Value::Str(text) if spells_time(text) => self.instants = true,
            Value::Fraction(_) => self.decimals = true,
            Value::Absent | Value::Null => {}
            Value::Bool(_) => self.booleans = true,
            Value::Int(number) => self.add_integers(number, number),
            Value::BigInt(_) => self.add_integers(i64::MIN, i64::MAX),
            Value::Str(_) => self.strings = true,
            Value::NonFinite(_) | Value::Tuple(_) => self.others = true,
            Value::Enum(name) => remember(&mut self.constants, name),
            Value::Ref(object) | Value::Interior { object, .. } => {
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

/// A library's collection is its content.
fn unwrapped(heap: &Heap, word: Word) -> Word {
    let container = word
        .as_object()
        .filter(|&object| heap.type_of(object).contents().is_some() && heap.fields(object).next().is_none());
    container.map_or(word, |object| heap.contents(object))
}

impl FieldSurvey {
    pub fn merge(&mut self, other: &Self) {
        self.shapes.extend(&other.shapes);
        self.filled += other.filled;
        self.keys.merge(&other.keys);
        self.values.merge(&other.values);
        self.has_gaps |= other.has_gaps;
        self.has_repeats |= other.has_repeats;
    }

    fn add(&mut self, heap: &Heap, word: Word) {
        let word = unwrapped(heap, word);
        let (shape, is_filled) = match heap.value(word) {
            Value::Absent | Value::Null => return,
            Value::List(items) => {
                (self.add_items(heap, items, Shape::List), items.iter().any(|item| !item.is_nothing()))
            }
            Value::Set(items) => {
                (self.add_items(heap, items, Shape::Set), items.iter().any(|item| !item.is_nothing()))
            }
            Value::Map(entries) => {
                let shapes: Vec<_> =
                    entries.iter().map(|&[key, value]| self.add_entry(heap, key, value)).collect();
                (shapes.into_iter().max().unwrap_or(Shape::Map), !entries.is_empty())
            }
            _ => (if self.values.add(heap, word) { Shape::Single } else { Shape::Unsupported }, true),
        };
        self.shapes.insert(shape);
        self.filled += u64::from(is_filled);
    }

    fn add_items(&mut self, heap: &Heap, items: &[Word], shape: Shape) -> Shape {
        self.has_gaps |= items.iter().any(|item| item.is_nothing());
        let mut seen = HashSet::default();
        self.has_repeats |= !items.iter().all(|&item| item.is_nothing() || seen.insert(item));
        if items.iter().all(|&item| self.values.add(heap, item)) { shape } else { Shape::Unsupported }
    }

    fn add_entry(&mut self, heap: &Heap, key: Word, value: Word) -> Shape {
        match heap.value(unwrapped(heap, value)) {
            _ if !self.keys.add(heap, key) => Shape::Unsupported,
            Value::List(items) | Value::Set(items) => self.add_items(heap, items, Shape::MapOfSets),
            _ => self.add_items(heap, &[value], Shape::Map),
        }
    }
}

impl Survey {
    pub fn add(&mut self, heap: &Heap) {
        self.dumps += 1;
        let is_collection = |ty: &&embee_heap::Type| ty.contents().is_some() && ty.fields().next().is_none();
        for ty in heap.types().iter().filter(|ty| !ty.objects().is_empty() && !is_collection(ty)) {
            let survey = self.types.entry(ty.name().to_owned()).or_default();
            survey.supers = heap.supertypes(ty).into_iter().map(str::to_owned).collect();
            survey.objects += ty.objects().len() as u64;
            survey.dumps_with_one += usize::from(ty.objects().len() == 1);
            for (name, column) in ty.fields() {
                let position =
                    survey.fields.iter().position(|(known, _)| known == name).unwrap_or_else(|| {
                        survey.fields.push((name.to_owned(), FieldSurvey::default()));
                        survey.fields.len() - 1
                    });
                column.present().for_each(|(_, word)| survey.fields[position].1.add(heap, word));
            }
        }
    }
}
