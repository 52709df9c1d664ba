//! The classes and objects of a dumped JVM, by name.

use foldhash::HashMap;

use super::index::Address;
use super::records::{ClassRecord, HprofObject, HprofValue, Records, basic, damaged};
use super::{collections, guava, readings, scalars};
use crate::error::Scanned;

/// The JVM itself refuses a class with far fewer, by running out of stack.
const MAX_SUPERCLASSES: usize = 1000;

pub(super) const ENUM_CLASS: &str = "java.lang.Enum";

const JDK_PACKAGES: [&str; 5] = ["java.", "javax.", "jdk.", "sun.", "com.sun."];

/// The JDK's fields of these lead to all of the JVM, and are left out.
const MACHINERY: [&str; 10] = [
    "java.lang.Class",
    "java.lang.ClassLoader",
    "java.lang.Module",
    "java.lang.Thread",
    "java.lang.ThreadGroup",
    "java.lang.invoke.MethodHandle",
    "java.lang.invoke.VarHandle",
    "java.lang.reflect.AccessibleObject",
    "java.lang.ref.Reference",
    "java.security.ProtectionDomain",
];

/// These cannot change, and are equal exactly when their fields are.
const VALUE_CLASSES: [&str; 3] = [
    "java.util.KeyValueHolder",
    "java.util.AbstractMap$SimpleImmutableEntry",
    "com.google.common.collect.ImmutableEntry",
];

/// How an instance becomes a value.
#[derive(Clone, Copy)]
pub(super) enum JvmRole {
    Object,
    Collection(collections::CollectionDecoder),
    Scalar(scalars::ScalarDecoder),
    /// An object that also reads as a value.
    Read(&'static [readings::ReadingDecoder]),
}

struct JvmField {
    /// As dumps have it: `Base.name` if a subclass hides it.
    label: String,
    name: String,
    is_shown: bool,
    /// The JDK or Guava declares it.
    in_library: bool,
    basic: u8,
    offset: usize,
    size: usize,
}

pub(super) struct JvmClass {
    pub name: String,
    pub supers: Vec<String>,
    pub role: JvmRole,
    pub is_equal_by_value: bool,
    /// Its own, and then those of each superclass.
    fields: Vec<JvmField>,
    pub statics: Vec<(String, HprofValue)>,
}

#[derive(Clone, Copy)]
pub(super) struct JvmInstance<'a> {
    pub class: &'a JvmClass,
    bytes: &'a [u8],
}

pub(super) struct Jvm<'a> {
    pub records: Records<'a>,
    pub classes: HashMap<Address, JvmClass>,
    by_name: HashMap<String, Address>,
}

fn is_jdk(name: &str) -> bool {
    JDK_PACKAGES.iter().any(|package| name.starts_with(package))
}

impl JvmClass {
    pub fn is_programs(&self) -> bool {
        !is_jdk(&self.name) && !self.name.ends_with(']')
    }

    pub fn is_programs_enum(&self) -> bool {
        self.is_programs() && self.supers.iter().any(|class| class == ENUM_CLASS)
    }
}

impl JvmInstance<'_> {
    /// Each with its value, unless the record is too short.
    pub fn shown_fields(&self) -> impl Iterator<Item = (&str, Option<HprofValue>)> {
        let shown = self.class.fields.iter().filter(|field| field.is_shown);
        shown.map(|field| (field.label.as_str(), self.read(field)))
    }

    fn read(&self, field: &JvmField) -> Option<HprofValue> {
        Some(HprofValue::new(field.basic, self.bytes.get(field.offset..field.offset + field.size)?))
    }

    /// A field that a class of the JDK or Guava declares, even if a subclass hides it.
    pub fn get(&self, name: &str) -> Option<HprofValue> {
        self.read(self.class.fields.iter().find(|field| field.in_library && field.name == name)?)
    }

    /// The fields that the program's own classes declare.
    pub fn own_fields(&self) -> impl Iterator<Item = (&str, Option<HprofValue>)> {
        let own = self.class.fields.iter().filter(|field| !field.in_library);
        own.map(|field| (field.name.as_str(), self.read(field)))
    }

    pub fn int(&self, name: &str) -> Option<i64> {
        if let HprofValue::Int(number) = self.get(name)? { Some(number) } else { None }
    }
}

impl<'a> Jvm<'a> {
    pub fn new(records: Records<'a>) -> Scanned<Self> {
        let by_address: HashMap<_, _> = records.classes.iter().map(|class| (class.address, class)).collect();
        let mut classes = HashMap::<_, JvmClass>::default();
        for class in &records.classes {
            let lineage =
                std::iter::successors(Some(class), |class| by_address.get(&class.superclass).copied());
            let lineage: Vec<_> = lineage.take(MAX_SUPERCLASSES).collect();
            if lineage.last().is_some_and(|top| top.superclass != 0) {
                return Err(damaged(format_args!("the class at {:#x} lacks a superclass", class.address)));
            }
            classes.insert(class.address, describe(&records, &lineage)?);
        }
        let by_name = records
            .classes
            .iter()
            .map(|class| (classes[&class.address].name.clone(), class.address))
            .collect();
        Ok(Self { records, classes, by_name })
    }

    pub fn class_named(&self, name: &str) -> Option<&JvmClass> {
        self.classes.get(self.by_name.get(name)?)
    }

    pub fn object(&self, value: HprofValue) -> Option<HprofObject<'a>> {
        if let HprofValue::Object(address) = value { self.records.object(address) } else { None }
    }

    pub fn instance(&self, value: HprofValue) -> Option<JvmInstance<'_>> {
        let HprofObject::Instance { class, fields } = self.object(value)? else { return None };
        Some(JvmInstance { class: self.classes.get(&class)?, bytes: fields })
    }

    pub fn array(&self, value: HprofValue) -> Option<Vec<HprofValue>> {
        let HprofObject::Array { basic, item_size, items, .. } = self.object(value)? else { return None };
        Some(items.chunks_exact(item_size).map(|item| HprofValue::new(basic, item)).collect())
    }

    /// The text of a string or a string builder.
    pub fn string(&self, string: JvmInstance<'_>) -> Option<String> {
        let HprofObject::Array { basic, mut items, .. } = self.object(string.get("value")?)? else {
            return None;
        };
        let is_latin = basic == basic::BYTE && string.int("coder")? == 0;
        if let Some(count) = string.int("count") {
            items = items.get(..usize::try_from(count).ok()?.checked_mul(if is_latin { 1 } else { 2 })?)?;
        }
        if is_latin {
            let ascii = str::from_utf8(items).ok().filter(|text| text.is_ascii());
            return Some(
                ascii.map_or_else(|| items.iter().copied().map(char::from).collect(), str::to_owned),
            );
        }
        // Since JDK 9 a string is bytes in the machine's own order, which is taken to be little-endian.
        let unit = if basic == basic::BYTE { u16::from_le_bytes } else { u16::from_be_bytes };
        let mut text = String::new();
        crate::strings::push_utf16(&mut text, items.as_chunks().0.iter().copied().map(unit));
        Some(text)
    }
}

fn describe(records: &Records<'_>, lineage: &[&ClassRecord]) -> Scanned<JvmClass> {
    let text = |id: &u64| {
        records.texts.get(id).map(|bytes| modified_utf8(bytes)).ok_or_else(|| damaged("a name is missing"))
    };
    let name =
        |class: &&ClassRecord| Ok(source_name(&text(records.class_names.get(&class.address).unwrap_or(&0))?));
    let mut names = lineage.iter().map(name).collect::<Scanned<Vec<_>>>()?;
    let is_machinery = names.iter().any(|name| MACHINERY.contains(&name.as_str()));
    let (mut fields, mut offset, mut taken) = (Vec::new(), 0, foldhash::HashSet::default());
    for (class, owner) in lineage.iter().zip(&names) {
        for &(ref name, basic, size) in &class.fields {
            let (name, in_jdk) = (text(name)?, is_jdk(owner));
            let simple_owner = owner.rsplit(['.', '$']).next().unwrap_or(owner);
            let labels = [name.clone(), format!("{simple_owner}.{name}"), format!("{owner}.{name}")];
            let label = labels.into_iter().find(|label| taken.insert(label.clone()));
            let is_hidden = is_machinery && in_jdk && name != "referent" || owner == ENUM_CLASS;
            let is_shown = label.is_some() && !is_hidden;
            fields.push(JvmField {
                label: label.unwrap_or_default(),
                name,
                is_shown,
                in_library: in_jdk || guava::is_guava(owner),
                basic,
                offset,
                size,
            });
            offset += size;
        }
    }
    let statics = lineage[0].statics.iter().map(|(name, value)| Ok((text(name)?, *value)));
    let mut statics = statics.collect::<Scanned<Vec<_>>>()?;
    statics.retain(|(name, _)| !name.starts_with(['<', '$']));
    let role = role(&names);
    let name = names.remove(0);
    names.retain(|name| name != "java.lang.Object");
    let is_equal_by_value = !is_jdk(&name) && names.iter().any(|class| class == "java.lang.Record")
        || VALUE_CLASSES.contains(&guava::unshaded(&name))
        || name
            .rsplit('.')
            .next()
            .is_some_and(|simple| simple.starts_with("AutoValue_") && !simple.contains('$'));
    Ok(JvmClass { name, supers: names, role, is_equal_by_value, fields, statics })
}

fn role(lineage: &[String]) -> JvmRole {
    let collection = || collections::decoder(lineage).map(JvmRole::Collection);
    let read = || readings::decoders(lineage).map(JvmRole::Read);
    scalars::decoder(lineage)
        .map(JvmRole::Scalar)
        .or_else(read)
        .or_else(collection)
        .unwrap_or(JvmRole::Object)
}

/// The JVM writes a character beyond 16 bits as two surrogates of three bytes each.
fn modified_utf8(mut bytes: &[u8]) -> String {
    let units = std::iter::from_fn(|| {
        let ones = bytes.first()?.leading_ones() as usize;
        let (unit, rest) = bytes.split_at_checked(ones.clamp(1, 3))?;
        bytes = rest;
        let first = u16::from(unit[0] & 0x7F >> ones.min(7));
        Some(unit[1..].iter().fold(first, |unit, byte| unit << 6 | u16::from(byte & 0x3F)))
    });
    let mut text = String::new();
    crate::strings::push_utf16(&mut text, units);
    text
}

/// `[[Ljava/lang/String;` is `java.lang.String[][]`.
fn source_name(internal: &str) -> String {
    let item = internal.trim_start_matches('[');
    let dimensions = internal.len() - item.len();
    let item = match item {
        _ if dimensions == 0 => item,
        "Z" => "boolean",
        "C" => "char",
        "F" => "float",
        "D" => "double",
        "B" => "byte",
        "S" => "short",
        "I" => "int",
        "J" => "long",
        _ => item.strip_prefix('L').and_then(|item| item.strip_suffix(';')).unwrap_or(item),
    };
    item.replace('/', ".") + &"[]".repeat(dimensions)
}
