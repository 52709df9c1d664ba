//! JVM heap dumps, as `jcmd PID GC.heap_dump` writes them.
//!
//! A JVM has thousands of maps and lists of its own, which a specification does not mean. So the heap
//! holds only the program's part: the instances of its classes, and what they, its static fields and
//! its running methods reach.

mod collections;
mod jvm;
mod records;

use collections::Items;
use foldhash::HashMap;
use jvm::{Instance, Jvm, Role};
use num_bigint::{BigInt, Sign};
use records::{Address, Object, Raw, Records, basic};

use crate::error::Scanned;
use crate::word::tag;
use crate::{Builder, Format, Heap, Id, TypeIndex, Word};

const LOCALS_ROOT: &str = "locals";

pub(crate) fn read(bytes: &[u8]) -> Scanned<Heap> {
    let jvm = Jvm::new(Records::read(bytes)?)?;
    let mut walk =
        Walk { jvm: &jvm, builder: Builder::new(), words: HashMap::default(), pending: Vec::new() };
    walk.start();
    while let Some(address) = walk.pending.pop() {
        walk.add_object(address);
    }
    let mut builder = { walk }.builder;
    drop(jvm);
    builder.metadata_mut().format = Format::Hprof;
    Ok(builder.finish()?)
}

struct Walk<'a> {
    jvm: &'a Jvm<'a>,
    builder: Builder,
    /// What each address that has been met stands for.
    words: HashMap<Address, Word>,
    pending: Vec<Address>,
}

impl Walk<'_> {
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
        let locals: Vec<_> = locals.map(|(_, object)| self.word(Raw::Object(object))).collect();
        let locals = self.builder.set(&locals);
        self.builder.set_root(LOCALS_ROOT, locals);
        for &(_, object) in jvm.records.instances.iter().filter(|(class, _)| programs(class).is_some()) {
            self.word(Raw::Object(object));
        }
        self.pending.reverse();
    }

    fn type_of(&mut self, name: &str, supers: &[String]) -> TypeIndex {
        let ty = self.builder.type_named(name);
        if self.builder.heap.types[ty].supers.len() < supers.len() {
            self.builder.set_supers(ty, supers.to_vec());
        }
        ty
    }

    fn word(&mut self, value: Raw) -> Word {
        match value {
            Raw::NULL => Word::NULL,
            Raw::Object(address) => self.words.get(&address).copied().unwrap_or_else(|| {
                let word = self.meet(address).unwrap_or(Word::UNKNOWN);
                self.words.insert(address, word);
                word
            }),
            Raw::Bool(value) => Word::bool(value),
            Raw::Int(number) => self.builder.integer(number),
            // By its shortest digits, so that 0.1f is the 0.1 that the program would print.
            Raw::Float(number) => self.builder.float(number.to_string().parse().unwrap_or(f64::NAN)),
            Raw::Double(number) => self.builder.float(number),
            Raw::Char(unit) => {
                let mut text = String::new();
                crate::strings::push_utf16(&mut text, [unit]);
                self.builder.string(&text)
            }
        }
    }

    /// `None` if the file lacks the object or a part of it.
    fn meet(&mut self, address: Address) -> Option<Word> {
        let jvm = self.jvm;
        let Some(instance) = jvm.instance(Raw::Object(address)) else {
            let is_array = matches!(jvm.records.object(address), Some(Object::Array { .. }));
            return (is_array || jvm.classes.contains_key(&address)).then(|| self.reference(address));
        };
        Some(match instance.class.role {
            Role::Object | Role::Collection(_) => self.reference(address),
            Role::String => self.builder.string(&jvm.string(instance)?),
            Role::Enum => self.builder.enum_constant(&jvm.string(jvm.instance(instance.get("name")?)?)?),
            Role::Box => self.word(instance.get("value").filter(|value| !matches!(value, Raw::Object(_)))?),
            Role::BigInteger => {
                let digit =
                    |digit: &Raw| if let Raw::Int(digit) = digit { Some(*digit as u32) } else { None };
                let digits =
                    jvm.array(instance.get("mag")?)?.iter().rev().map(digit).collect::<Option<_>>()?;
                let sign = if instance.int("signum")? < 0 { Sign::Minus } else { Sign::Plus };
                self.builder.big_integer(&BigInt::new(sign, digits))
            }
        })
    }

    fn reference(&mut self, address: Address) -> Word {
        self.pending.push(address);
        self.builder.reference(Id::Int(address.into()))
    }

    fn add_object(&mut self, address: Address) {
        let (jvm, id) = (self.jvm, Id::Int(address.into()));
        if let Some(instance) = jvm.instance(Raw::Object(address)) {
            self.add_instance(id, instance);
        } else if let Some(Object::Array { class, basic, .. }) = jvm.records.object(address) {
            let ty = self
                .builder
                .type_named(jvm.classes.get(&class).map_or(array_name(basic), |class| &class.name));
            let object = self.builder.add_object(ty, id);
            let items = self.contents(jvm.array(Raw::Object(address)).map(Items::List));
            self.builder.set_contents(object, items);
        } else {
            let ty = self.builder.type_named("java.lang.Class");
            self.builder.add_object(ty, id);
        }
    }

    fn add_instance(&mut self, id: Id<'_>, instance: Instance<'_>) {
        let class = instance.class;
        let ty = self.type_of(&class.name, &class.supers);
        let object = self.builder.add_object(ty, id);
        for field in class.fields.iter().filter(|field| field.is_shown) {
            let value = instance.read(field).map_or(Word::UNKNOWN, |value| self.word(value));
            self.builder.set_field(object, &field.label, value);
        }
        if let Role::Collection(decoder) = class.role {
            let items = self.contents(collections::decode(self.jvm, instance, decoder));
            self.builder.set_contents(object, items);
        }
    }

    fn contents(&mut self, items: Option<Items>) -> Word {
        let mut words = |values: &[Raw]| values.iter().map(|&value| self.word(value)).collect::<Vec<_>>();
        let (tag, words) = match &items {
            None => return Word::UNKNOWN,
            Some(Items::List(items)) => (tag::LIST, words(items)),
            Some(Items::Set(items)) => (tag::SET, words(items)),
            Some(Items::Map(entries)) => (tag::MAP, words(entries.as_flattened())),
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
