//! Captures any `Serialize` value. Serde knows no identity, so each struct becomes a new object.

mod readings;
mod rust_type;

use std::any::type_name;
use std::fmt::Display;

use embee_heap::{Equality, Heap, HeapBuilder, Id, ObjectHandle, Reading, Word};
use embee_mapping::is_alike;
use embee_spec::{Multiplicity, SigId, SigKind, TypedSpec, with_stack};
use serde::ser::{self, Serialize};

use self::rust_type::RustType;
use crate::Error;

/// Serde follows a cycle of `Rc`s for ever.
const MAX_DEPTH: usize = 1_000_000;

/// The struct as which `serde_json` writes a number, when its feature `arbitrary_precision` is on.
const JSON_NUMBER: &str = "$serde_json::private::Number";

/// The map that serde's derive makes of a variant with a flattened field.
const FLATTENED_VARIANT: &str = "__EnumFlatten";

pub(crate) fn capture<T: Serialize + ?Sized>(value: &T, spec: &TypedSpec) -> Result<Heap, Error> {
    let mut builder = HeapBuilder::new();
    let (root, _) = add(&mut builder, &mut 0, value, spec)?;
    builder.set_root("value", root);
    builder.finish().map_err(Error::new)
}

/// Gives the value's word and its objects, whose ids follow `last_id`.
pub(crate) fn add<T: Serialize + ?Sized>(
    builder: &mut HeapBuilder,
    last_id: &mut u64,
    value: &T,
    spec: &TypedSpec,
) -> Result<(Word, Vec<ObjectHandle>), Error> {
    let mut capture =
        Capture { builder, spec, last_id, objects: Vec::new(), depth: 0, rust_type: "", variant: None };
    Ok((capture.value(value)?, capture.objects))
}

impl ser::Error for Error {
    fn custom<T: Display>(message: T) -> Self {
        Self::new(format!("the value could not be serialized: {message}"))
    }
}

struct Capture<'c> {
    builder: &'c mut HeapBuilder,
    spec: &'c TypedSpec,
    last_id: &'c mut u64,
    objects: Vec<ObjectHandle>,
    depth: usize,
    /// Of the value in hand.
    rust_type: &'static str,
    /// The enum and the variant of which the value in hand is the [`FLATTENED_VARIANT`].
    variant: Option<(&'static str, &'static str)>,
}

impl<'c> Capture<'c> {
    fn value<T: Serialize + ?Sized>(&mut self, value: &T) -> Result<Word, Error> {
        if self.depth == MAX_DEPTH {
            return Err(Error::new(format!(
                "the value is nested more than {MAX_DEPTH} deep; if it has a cycle, derive embee::Snapshot for it"
            )));
        }
        self.depth += 1;
        self.rust_type = type_name::<T>();
        let word = with_stack(|| value.serialize(&mut *self));
        self.depth -= 1;
        word
    }

    fn object(&mut self, name: &'static str, variant: Option<&str>) -> ObjectSerializer<'_, 'c> {
        *self.last_id += 1;
        let (id, variant) = (*self.last_id, variant.map(str::to_owned));
        ObjectSerializer { capture: self, id, name, variant, fields: Vec::new(), unnamed: Vec::new() }
    }

    fn items(&mut self, compound: Compound) -> ItemSerializer<'_, 'c> {
        let ty = RustType::new(self.rust_type);
        ItemSerializer {
            variant: self.variant.take(),
            capture: self,
            ty,
            compound,
            words: Vec::new(),
            tag: None,
        }
    }

    fn add_object(&mut self, id: u64, name: &str, variant: Option<&str>) -> ObjectHandle {
        let ty = match variant {
            None => self.builder.type_named(name),
            Some(variant) => {
                let ty = self.builder.type_named(&format!("{name}::{variant}"));
                self.builder.set_supers(ty, vec![name.to_owned()]);
                ty
            }
        };
        self.builder.set_equality(ty, Equality::Copy);
        let object = self.builder.add_object(ty, Id::Int(id.into()));
        self.objects.push(object);
        object
    }

    /// The variant that a member of `owner` names, if the member is the tag of `#[serde(tag = "...")]`.
    ///
    /// Only a tag is written as a bare `str`. It makes a type where the specification has a signature for one,
    /// so that an `enum Kind { Card, Cash }` can still take it as a constant.
    fn variant_in<T: ?Sized>(&self, owner: &str, member: Word) -> Option<String> {
        let tag =
            self.builder.as_text(member).filter(|tag| type_name::<T>() == "str" && !is_alike(tag, owner))?;
        let spec = self.spec;
        let takes_objects = |sig: SigId| match spec[sig].kind {
            _ if spec.fields.iter().any(|field| field.owner == sig) => true,
            SigKind::Extends(_) => spec[sig].multiplicity != Some(Multiplicity::One),
            _ => false,
        };
        spec.sig_ids().any(|sig| is_alike(&spec[sig].name, tag) && takes_objects(sig)).then(|| tag.to_owned())
    }

    fn with_reading(&mut self, reading: Option<Reading>, plain: Word) -> Word {
        reading.map_or(plain, |reading| self.builder.dual(reading, plain))
    }
}

struct ObjectSerializer<'a, 'c> {
    capture: &'a mut Capture<'c>,
    id: u64,
    name: &'static str,
    variant: Option<String>,
    fields: Vec<(&'static str, Word)>,
    unnamed: Vec<Word>,
}

impl ObjectSerializer<'_, '_> {
    fn named<T: Serialize + ?Sized>(&mut self, name: &'static str, value: &T) -> Result<(), Error> {
        let word = self.capture.value(value)?;
        if self.fields.is_empty() && self.variant.is_none() {
            self.variant = self.capture.variant_in::<T>(self.name, word);
        }
        self.fields.push((name, word));
        Ok(())
    }

    /// A field that `skip_serializing_if` leaves out is still a field.
    fn skipped(&mut self, name: &'static str) -> Result<(), Error> {
        self.fields.push((name, Word::NULL));
        Ok(())
    }

    fn next<T: Serialize + ?Sized>(&mut self, value: &T) -> Result<(), Error> {
        self.unnamed.push(self.capture.value(value)?);
        Ok(())
    }

    fn close(self) -> Word {
        let Self { capture, id, name, variant, fields, unnamed } = self;
        if let (JSON_NUMBER, &[(_, digits)]) = (name, &fields[..]) {
            let digits = capture.builder.as_text(digits).unwrap_or_default().to_owned();
            return capture.builder.decimal(&digits).unwrap_or(Word::UNKNOWN);
        }
        let object = capture.add_object(id, name, variant.as_deref());
        fields.iter().for_each(|&(name, word)| capture.builder.set_field(object, name, word));
        for (position, word) in unnamed.into_iter().enumerate() {
            capture.builder.set_field(object, &format!("_{position}"), word);
        }
        let reading = readings::of_struct(capture.builder, name, &fields);
        capture.with_reading(reading, capture.builder.reference_to(object))
    }
}

#[derive(Clone, Copy)]
enum Compound {
    Sequence,
    Tuple,
    Map,
    /// Serde writes a struct with a flattened field as such a map.
    MapOfUnknownLength,
}

struct ItemSerializer<'a, 'c> {
    capture: &'a mut Capture<'c>,
    ty: RustType,
    compound: Compound,
    words: Vec<Word>,
    variant: Option<(&'static str, &'static str)>,
    tag: Option<String>,
}

impl ItemSerializer<'_, '_> {
    fn next<T: Serialize + ?Sized>(&mut self, value: &T) -> Result<(), Error> {
        self.words.push(self.capture.value(value)?);
        Ok(())
    }

    fn entry_value<T: Serialize + ?Sized>(&mut self, value: &T) -> Result<(), Error> {
        let word = self.capture.value(value)?;
        if self.tag.is_none() && matches!(self.compound, Compound::MapOfUnknownLength) {
            self.tag = self.capture.variant_in::<T>(self.ty.simple_name(), word);
        }
        self.words.push(word);
        Ok(())
    }

    fn close(self) -> Word {
        let (builder, words) = (&mut *self.capture.builder, &self.words);
        match self.compound {
            Compound::Sequence if self.ty.is_set() => builder.set(words),
            Compound::Sequence => builder.list(words),
            Compound::Tuple if self.ty.is_array() => builder.list(words),
            Compound::Tuple => {
                let (reading, tuple) = (readings::of_tuple(builder, self.ty, words), builder.tuple(words));
                self.capture.with_reading(reading, tuple)
            }
            Compound::Map => builder.map(words.as_chunks().0),
            Compound::MapOfUnknownLength => self.close_flattened(),
        }
    }

    /// Makes an object with the entries as its fields. It is also that map, as it is in JSON.
    fn close_flattened(self) -> Word {
        let (capture, entries) = (self.capture, self.words.as_chunks().0);
        let map = capture.builder.map(entries);
        let (name, variant) = match self.variant {
            Some((name, variant)) => (name, Some(variant)),
            None => (self.ty.simple_name(), self.tag.as_deref()),
        };
        let field = |&[key, value]: &[Word; 2]| Some((capture.builder.as_text(key)?.to_owned(), value));
        let is_struct = name.starts_with(char::is_alphabetic) && !name.ends_with("Map");
        let Some(fields) = entries.iter().map(field).collect::<Option<Vec<_>>>().filter(|_| is_struct) else {
            return map;
        };
        *capture.last_id += 1;
        let object = capture.add_object(*capture.last_id, name, variant);
        fields.iter().for_each(|(name, word)| capture.builder.set_field(object, name, *word));
        capture.builder.set_contents(object, map);
        capture.builder.reference_to(object)
    }
}

macro_rules! integers {
    ($($method:ident($type:ty))*) => {$(
        fn $method(self, value: $type) -> Result<Word, Error> {
            Ok(self.builder.integer(value))
        }
    )*};
}

impl<'a, 'c> ser::Serializer for &'a mut Capture<'c> {
    type Ok = Word;
    type Error = Error;
    type SerializeSeq = ItemSerializer<'a, 'c>;
    type SerializeTuple = ItemSerializer<'a, 'c>;
    type SerializeMap = ItemSerializer<'a, 'c>;
    type SerializeStruct = ObjectSerializer<'a, 'c>;
    type SerializeStructVariant = ObjectSerializer<'a, 'c>;
    type SerializeTupleStruct = ObjectSerializer<'a, 'c>;
    type SerializeTupleVariant = ObjectSerializer<'a, 'c>;

    integers! {
        serialize_i8(i8) serialize_i16(i16) serialize_i32(i32) serialize_i64(i64) serialize_i128(i128)
        serialize_u8(u8) serialize_u16(u16) serialize_u32(u32) serialize_u64(u64)
    }

    fn serialize_f32(self, number: f32) -> Result<Word, Error> {
        Ok(self.builder.float32(number))
    }

    fn serialize_f64(self, number: f64) -> Result<Word, Error> {
        Ok(self.builder.float(number))
    }

    fn serialize_str(self, text: &str) -> Result<Word, Error> {
        let plain = self.builder.string(text);
        let reading = readings::of_text(self.builder, RustType::new(self.rust_type), text, plain);
        Ok(self.with_reading(reading, plain))
    }

    fn serialize_bool(self, truth: bool) -> Result<Word, Error> {
        Ok(Word::bool(truth))
    }

    fn serialize_u128(self, number: u128) -> Result<Word, Error> {
        Ok(self.builder.big_integer(&number.into()))
    }

    fn serialize_char(self, letter: char) -> Result<Word, Error> {
        self.serialize_str(letter.encode_utf8(&mut [0; 4]))
    }

    fn serialize_bytes(self, bytes: &[u8]) -> Result<Word, Error> {
        self.collect_seq(bytes)
    }

    fn serialize_none(self) -> Result<Word, Error> {
        Ok(Word::NULL)
    }

    fn serialize_some<T: Serialize + ?Sized>(self, value: &T) -> Result<Word, Error> {
        self.rust_type = type_name::<T>();
        value.serialize(self)
    }

    fn serialize_unit(self) -> Result<Word, Error> {
        Ok(Word::NULL)
    }

    fn serialize_unit_struct(self, name: &'static str) -> Result<Word, Error> {
        Ok(self.object(name, None).close())
    }

    fn serialize_unit_variant(self, _: &'static str, _: u32, variant: &'static str) -> Result<Word, Error> {
        Ok(self.builder.enum_constant(variant))
    }

    fn serialize_newtype_struct<T: Serialize + ?Sized>(
        self,
        name: &'static str,
        value: &T,
    ) -> Result<Word, Error> {
        let ty = self.builder.type_named(name);
        self.builder.set_inline(ty);
        self.value(value)
    }

    fn serialize_newtype_variant<T: Serialize + ?Sized>(
        self,
        name: &'static str,
        _: u32,
        variant: &'static str,
        value: &T,
    ) -> Result<Word, Error> {
        if type_name::<T>().contains(FLATTENED_VARIANT) {
            self.variant = Some((name, variant));
            return self.value(value);
        }
        let mut object = self.object(name, Some(variant));
        object.next(value).map(|()| object.close())
    }

    fn serialize_seq(self, _: Option<usize>) -> Result<ItemSerializer<'a, 'c>, Error> {
        Ok(self.items(Compound::Sequence))
    }

    fn serialize_tuple(self, _: usize) -> Result<ItemSerializer<'a, 'c>, Error> {
        Ok(self.items(Compound::Tuple))
    }

    fn serialize_map(self, length: Option<usize>) -> Result<ItemSerializer<'a, 'c>, Error> {
        Ok(self.items(if length.is_some() { Compound::Map } else { Compound::MapOfUnknownLength }))
    }

    fn serialize_struct(self, name: &'static str, _: usize) -> Result<ObjectSerializer<'a, 'c>, Error> {
        Ok(self.object(name, None))
    }

    fn serialize_tuple_struct(self, name: &'static str, _: usize) -> Result<ObjectSerializer<'a, 'c>, Error> {
        Ok(self.object(name, None))
    }

    fn serialize_struct_variant(
        self,
        name: &'static str,
        _: u32,
        variant: &'static str,
        _: usize,
    ) -> Result<ObjectSerializer<'a, 'c>, Error> {
        Ok(self.object(name, Some(variant)))
    }

    fn serialize_tuple_variant(
        self,
        name: &'static str,
        _: u32,
        variant: &'static str,
        _: usize,
    ) -> Result<ObjectSerializer<'a, 'c>, Error> {
        Ok(self.object(name, Some(variant)))
    }
}

/// Serde has a trait for each kind of compound value; each hands its parts to `next` or `named`.
macro_rules! compound {
    ($($trait:ident for $type:ident { $($method:ident($($name:ident)?) => $add:ident),* $(; $skip:ident)? })*) => {$(
        impl ser::$trait for $type<'_, '_> {
            type Ok = Word;
            type Error = Error;

            $(fn $method<T: Serialize + ?Sized>(&mut self, $($name: &'static str,)? value: &T) -> Result<(), Error> {
                self.$add($($name,)? value)
            })*

            $(fn $skip(&mut self, name: &'static str) -> Result<(), Error> {
                self.skipped(name)
            })?

            fn end(self) -> Result<Word, Error> {
                Ok(self.close())
            }
        }
    )*};
}

compound! {
    SerializeSeq for ItemSerializer { serialize_element() => next }
    SerializeTuple for ItemSerializer { serialize_element() => next }
    SerializeMap for ItemSerializer { serialize_key() => next, serialize_value() => entry_value }
    SerializeStruct for ObjectSerializer { serialize_field(name) => named; skip_field }
    SerializeStructVariant for ObjectSerializer { serialize_field(name) => named; skip_field }
    SerializeTupleStruct for ObjectSerializer { serialize_field() => next }
    SerializeTupleVariant for ObjectSerializer { serialize_field() => next }
}
