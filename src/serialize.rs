//! Captures any `Serialize` value. Serde knows no identity, so each struct becomes a new object.

use std::any::type_name;
use std::fmt::Display;

use embee_heap::{Builder, Handle, Heap, Id, Word};
use embee_spec::with_stack;
use serde::ser::{self, Serialize};

use crate::Error;

/// Serde follows a cycle of `Rc`s for ever.
const MAX_DEPTH: usize = 1_000_000;

pub(crate) fn capture<T: Serialize + ?Sized>(value: &T) -> Result<Heap, Error> {
    let mut capture = Capture { builder: Builder::new(), objects: 0, depth: 0, rust_type: "" };
    let root = capture.value(value)?;
    capture.builder.set_root("value", root);
    capture.builder.finish().map_err(Error::new)
}

impl ser::Error for Error {
    fn custom<T: Display>(message: T) -> Self {
        Self::new(format!("the value could not be serialized: {message}"))
    }
}

struct Capture {
    builder: Builder,
    objects: i128,
    depth: usize,
    /// Of the value in hand. Serde gives arrays as tuples, and only this tells them apart.
    rust_type: &'static str,
}

impl Capture {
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

    fn object(&mut self, name: &str, variant: Option<&str>) -> Object<'_> {
        let ty = match variant {
            None => self.builder.type_named(name),
            Some(variant) => {
                let ty = self.builder.type_named(&format!("{name}::{variant}"));
                self.builder.set_supers(ty, vec![name.to_owned()]);
                ty
            }
        };
        self.objects += 1;
        Object { handle: self.builder.add_object(ty, Id::Int(self.objects)), capture: self, unnamed: 0 }
    }

    fn items(&mut self, build: fn(&mut Builder, &[Word]) -> Word) -> Items<'_> {
        Items { capture: self, words: Vec::new(), build }
    }
}

struct Object<'a> {
    capture: &'a mut Capture,
    handle: Handle,
    unnamed: usize,
}

impl Object<'_> {
    fn named<T: Serialize + ?Sized>(&mut self, name: &str, value: &T) -> Result<(), Error> {
        let word = self.capture.value(value)?;
        self.capture.builder.set_field(self.handle, name, word);
        Ok(())
    }

    fn next<T: Serialize + ?Sized>(&mut self, value: &T) -> Result<(), Error> {
        self.unnamed += 1;
        self.named(&format!("_{}", self.unnamed - 1), value)
    }

    fn close(self) -> Word {
        self.capture.builder.reference_to(self.handle)
    }
}

struct Items<'a> {
    capture: &'a mut Capture,
    words: Vec<Word>,
    build: fn(&mut Builder, &[Word]) -> Word,
}

impl Items<'_> {
    fn next<T: Serialize + ?Sized>(&mut self, value: &T) -> Result<(), Error> {
        self.words.push(self.capture.value(value)?);
        Ok(())
    }

    fn close(self) -> Word {
        (self.build)(&mut self.capture.builder, &self.words)
    }
}

macro_rules! scalars {
    ($($method:ident($type:ty) => $build:ident;)*) => {$(
        fn $method(self, value: $type) -> Result<Word, Error> {
            Ok(self.builder.$build(value.into()))
        }
    )*};
}

macro_rules! integers {
    ($($method:ident($type:ty))*) => {$(
        fn $method(self, value: $type) -> Result<Word, Error> {
            Ok(self.builder.integer(value))
        }
    )*};
}

impl<'a> ser::Serializer for &'a mut Capture {
    type Ok = Word;
    type Error = Error;
    type SerializeSeq = Items<'a>;
    type SerializeTuple = Items<'a>;
    type SerializeMap = Items<'a>;
    type SerializeStruct = Object<'a>;
    type SerializeStructVariant = Object<'a>;
    type SerializeTupleStruct = Object<'a>;
    type SerializeTupleVariant = Object<'a>;

    integers! {
        serialize_i8(i8) serialize_i16(i16) serialize_i32(i32) serialize_i64(i64) serialize_i128(i128)
        serialize_u8(u8) serialize_u16(u16) serialize_u32(u32) serialize_u64(u64)
    }

    scalars! {
        serialize_f32(f32) => float;
        serialize_f64(f64) => float;
        serialize_str(&str) => string;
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
        _: &'static str,
        value: &T,
    ) -> Result<Word, Error> {
        self.value(value)
    }

    fn serialize_newtype_variant<T: Serialize + ?Sized>(
        self,
        name: &'static str,
        _: u32,
        variant: &'static str,
        value: &T,
    ) -> Result<Word, Error> {
        let mut object = self.object(name, Some(variant));
        object.next(value).map(|()| object.close())
    }

    fn serialize_seq(self, _: Option<usize>) -> Result<Items<'a>, Error> {
        let is_set = self.rust_type.split('<').next().is_some_and(|name| name.ends_with("Set"));
        Ok(self.items(if is_set { Builder::set } else { Builder::list }))
    }

    fn serialize_tuple(self, _: usize) -> Result<Items<'a>, Error> {
        let is_array = self.rust_type.chars().find(|c| "[(".contains(*c)) == Some('[');
        Ok(self.items(if is_array { Builder::list } else { Builder::tuple }))
    }

    fn serialize_map(self, _: Option<usize>) -> Result<Items<'a>, Error> {
        Ok(self.items(|builder, words| builder.map(words.as_chunks().0)))
    }

    fn serialize_struct(self, name: &'static str, _: usize) -> Result<Object<'a>, Error> {
        Ok(self.object(name, None))
    }

    fn serialize_tuple_struct(self, name: &'static str, _: usize) -> Result<Object<'a>, Error> {
        Ok(self.object(name, None))
    }

    fn serialize_struct_variant(
        self,
        name: &'static str,
        _: u32,
        variant: &'static str,
        _: usize,
    ) -> Result<Object<'a>, Error> {
        Ok(self.object(name, Some(variant)))
    }

    fn serialize_tuple_variant(
        self,
        name: &'static str,
        _: u32,
        variant: &'static str,
        _: usize,
    ) -> Result<Object<'a>, Error> {
        Ok(self.object(name, Some(variant)))
    }
}

/// Serde has a trait for each kind of compound value; each hands its parts to `next` or `named`.
macro_rules! compound {
    ($($trait:ident for $type:ident { $($method:ident($($name:ident)?) => $add:ident),* })*) => {$(
        impl ser::$trait for $type<'_> {
            type Ok = Word;
            type Error = Error;

            $(fn $method<T: Serialize + ?Sized>(&mut self, $($name: &'static str,)? value: &T) -> Result<(), Error> {
                self.$add($($name,)? value)
            })*

            fn end(self) -> Result<Word, Error> {
                Ok(self.close())
            }
        }
    )*};
}

compound! {
    SerializeSeq for Items { serialize_element() => next }
    SerializeTuple for Items { serialize_element() => next }
    SerializeMap for Items { serialize_key() => next, serialize_value() => next }
    SerializeStruct for Object { serialize_field(name) => named }
    SerializeStructVariant for Object { serialize_field(name) => named }
    SerializeTupleStruct for Object { serialize_field() => next }
    SerializeTupleVariant for Object { serialize_field() => next }
}
