//! JVM heap dumps, as `jcmd PID GC.heap_dump` writes them.
//!
//! A JVM has thousands of maps and lists of its own, which a specification does not mean. So the heap
//! holds only the program's part: the instances of its classes, and what they, its static fields and
//! its running methods reach.

mod collections;
mod guava;
mod index;
mod jvm;
mod readings;
mod records;
mod scalars;

use collections::CollectionItems;
use foldhash::HashSet;
use index::Address;
use jvm::{Jvm, JvmClass, JvmInstance, JvmRole};
use records::{HprofObject, HprofValue, Records, basic};
use scalars::Scalar;

use crate::error::Scanned;
use crate::word::tag;
use crate::{CONSTANT_FIELD, Equality, Heap, HeapBuilder, HeapFormat, Id, IdScope, Reading, TypeIndex, Word};

const LOCALS_ROOT: &str = "locals";

/// How many boxes may hold one another, which they can do in a circle.
const MAX_BOXES: usize = 16;

pub(crate) fn read(bytes: &[u8]) -> Scanned<Heap> {
    let jvm = Jvm::new(Records::read(bytes)?)?;
    let words = vec![Word::ABSENT; jvm.records.index.count()];
    let mut walk = HprofWalk {
        jvm: &jvm,
        builder: HeapBuilder::new(),
        words,
        classes: HashSet::default(),
        pending: Vec::new(),
    };
    walk.start();
    while !walk.pending.is_empty() {
        let round = std::mem::take(&mut walk.pending);
        walk.add_objects(round);
    }
    let mut builder = { walk }.builder;
    drop(jvm);
    let metadata = builder.metadata_mut();
    (metadata.format, metadata.ids) = (HeapFormat::Hprof, IdScope::Document);
    Ok(builder.finish()?)
}

struct HprofWalk<'a> {
    jvm: &'a Jvm<'a>,
    builder: HeapBuilder,
    /// What each object stands for, by its number, once it has been met.
    words: Vec<Word>,
    /// The classes that have been met as values.
    classes: HashSet<Address>,
    pending: Vec<Address>,
}

impl HprofWalk<'_> {
    fn start(&mut self) {
        let jvm = self.jvm;
        let programs = |class: &Address| jvm.classes.get(class).filter(|class| class.is_programs());
        for class in jvm.records.classes.iter().filter_map(|class| programs(&class.address)) {
            for (name, value) in &class.statics {
                let (ty, value) = (self.type_of(&class.name, &class.supers), self.word(*value));
                self.builder.set_static(ty, name, value);
            }
        }
        let locals = jvm.records.locals().filter(|(class, _)| programs(class).is_some());
        let locals: Vec<_> = locals.map(|(_, object)| self.word(HprofValue::Object(object))).collect();
        let locals = self.builder.set(&locals);
        self.builder.set_root(LOCALS_ROOT, locals);
        for &(_, object) in jvm.records.instances.iter().filter(|(class, _)| programs(class).is_some()) {
            self.word(HprofValue::Object(object));
        }
    }

    fn type_of(&mut self, name: &str, supers: &[String]) -> TypeIndex {
        let ty = self.builder.type_named(name);
        if self.builder.heap.types[ty].supers.len() < supers.len() {
            self.builder.set_supers(ty, supers.to_vec());
        }
        ty
    }

    fn word(&mut self, value: HprofValue) -> Word {
        match value {
            HprofValue::NULL => Word::NULL,
            HprofValue::Object(address) => self.word_at(address),
            HprofValue::Bool(value) => Word::bool(value),
            HprofValue::Int(number) => self.builder.integer(number),
            // By its shortest digits, so that 0.1f is the 0.1 that the program would print.
            HprofValue::Float(number) => self.builder.float32(number),
            HprofValue::Double(number) => self.builder.float(number),
            HprofValue::Char(unit) => {
                let mut text = String::new();
                crate::strings::push_utf16(&mut text, [unit]);
                self.builder.string(&text)
            }
        }
    }

    /// Meets the objects in the order of their addresses, which is kind to the processor's cache.
    fn words_of(&mut self, values: &[HprofValue]) -> Vec<Word> {
        let (mut words, mut objects) = (vec![Word::NULL; values.len()], Vec::new());
        for (place, &value) in values.iter().enumerate() {
            match value {
                HprofValue::Object(address) => objects.push((address, place)),
                _ => words[place] = self.word(value),
            }
        }
        objects.sort_unstable();
        objects
            .into_iter()
            .for_each(|(address, place)| words[place] = self.word(HprofValue::Object(address)));
        words
    }

    fn word_at(&mut self, address: Address) -> Word {
        let Some(number) = self.jvm.records.index.number(address) else {
            if !self.jvm.classes.contains_key(&address) {
                return Word::UNKNOWN;
            }
            self.pending.extend(self.classes.insert(address).then_some(address));
            return self.builder.reference(Id::Int(address.into()));
        };
        if self.words[number] == Word::ABSENT {
            self.words[number] = self.meet(address).unwrap_or(Word::UNKNOWN);
        }
        self.words[number]
    }

    /// `None` if the file lacks a part of the object.
    fn meet(&mut self, address: Address) -> Option<Word> {
        let (jvm, mut held) = (self.jvm, HprofValue::Object(address));
        for _ in 0..MAX_BOXES {
            let (this, decoder) = match jvm.instance(held) {
                Some(this @ JvmInstance { class: &JvmClass { role: JvmRole::Scalar(decoder), .. }, .. }) => {
                    (this, decoder)
                }
                _ if held != HprofValue::Object(address) => return Some(self.word(held)),
                Some(this) => return Some(self.instance_word(address, this)),
                None => {
                    return matches!(jvm.object(held)?, HprofObject::Array { .. })
                        .then(|| self.reference(address));
                }
            };
            if this.class.is_programs_enum() {
                // A constant is met once, at its own address, however many boxes hold it.
                if held != HprofValue::Object(address) {
                    return Some(self.word(held));
                }
                let ty = self.type_of(&this.class.name, &this.class.supers);
                self.builder.set_inline(ty);
                self.pending.extend(this.own_fields().next().map(|_| address));
            }
            match decoder(jvm, this, &mut self.builder)? {
                Scalar::Word(word) => return Some(word),
                Scalar::Held(value) => held = value,
                Scalar::Constant { name, value } => {
                    let value = self.word(value);
                    return Some(self.builder.dual(Reading::EnumValue(value), name));
                }
            }
        }
        None
    }

    fn instance_word(&mut self, address: Address, this: JvmInstance<'_>) -> Word {
        let reference = self.reference(address);
        let JvmRole::Read(decoders) = this.class.role else { return reference };
        decoders.iter().rev().fold(reference, |plain, decoder| {
            let reading = decoder.read(readings::InstanceView { jvm: self.jvm, this }, &mut self.builder);
            self.builder.dual(reading, plain)
        })
    }

    fn reference(&mut self, address: Address) -> Word {
        self.pending.push(address);
        self.builder.reference(Id::Int(address.into()))
    }

    /// The fields of all the instances are looked up together, since that can be done in order.
    fn add_objects(&mut self, mut addresses: Vec<Address>) {
        addresses.sort_unstable();
        let (mut instances, mut values) = (Vec::new(), Vec::new());
        for address in addresses {
            match self.jvm.instance(HprofValue::Object(address)) {
                Some(instance) => {
                    values.extend(instance.shown_fields().filter_map(|(_, value)| value));
                    instances.push((Id::Int(address.into()), instance));
                }
                None => self.add_array_or_class(address),
            }
        }
        let mut words = self.words_of(&values).into_iter();
        instances.into_iter().for_each(|(id, instance)| self.add_instance(id, instance, &mut words));
    }

    fn add_array_or_class(&mut self, address: Address) {
        let (jvm, id) = (self.jvm, Id::Int(address.into()));
        if let Some(HprofObject::Array { class, basic, .. }) = jvm.records.object(address) {
            let ty = self
                .builder
                .type_named(jvm.classes.get(&class).map_or(array_name(basic), |class| &class.name));
            let object = self.builder.add_object(ty, id);
            let items = self.contents(jvm.array(HprofValue::Object(address)).map(CollectionItems::List));
            self.builder.set_contents(object, items);
        } else {
            let ty = self.builder.type_named("java.lang.Class");
            self.builder.add_object(ty, id);
        }
    }

    fn add_instance(
        &mut self,
        id: Id<'_>,
        instance: JvmInstance<'_>,
        words: &mut impl Iterator<Item = Word>,
    ) {
        let class = instance.class;
        let ty = self.type_of(&class.name, &class.supers);
        if class.is_equal_by_value {
            self.builder.set_equality(ty, Equality::Value);
        }
        let object = self.builder.add_object(ty, id);
        for (name, value) in instance.shown_fields() {
            self.builder.set_field(object, name, value.and_then(|_| words.next()).unwrap_or(Word::UNKNOWN));
        }
        if let JvmRole::Scalar(_) = class.role {
            let name = instance.get("name").and_then(|name| self.jvm.string(self.jvm.instance(name)?));
            let constant = name.map_or(Word::UNKNOWN, |name| self.builder.enum_constant(&name));
            self.builder.set_field(object, CONSTANT_FIELD, constant);
        }
        if let JvmRole::Collection(decoder) = class.role {
            let items = self.contents(collections::decode(self.jvm, instance, decoder));
            self.builder.set_contents(object, items);
        }
    }

    fn contents(&mut self, items: Option<CollectionItems>) -> Word {
        let mut words = |values: &[HprofValue]| self.words_of(values);
        let (tag, words) = match &items {
            None => return Word::UNKNOWN,
            Some(CollectionItems::List(items)) => (tag::LIST, words(items)),
            Some(CollectionItems::Set(items)) => (tag::SET, words(items)),
            Some(CollectionItems::Map(entries)) => (tag::MAP, words(entries.as_flattened())),
        };
        self.builder.heap.store.container(tag, &words)
    }
}

fn array_name(basic: u8) -> &'static str {
    match basic {
        basic::BOOLEAN => "boolean[]",
        basic::CHAR => "char[]",
        basic::FLOAT => "float[]",
        basic::DOUBLE => "double[]",
        basic::BYTE => "byte[]",
        basic::SHORT => "short[]",
        basic::INT => "int[]",
        basic::LONG => "long[]",
        _ => "java.lang.Object[]",
    }
}
