//! One pass over an HPROF file, which finds its classes and where each object lies.

use foldhash::HashMap;

use super::index::{Address, AddressIndex};
use crate::error::{ReadFault, Scanned};

/// The codes of the types of fields and array items.
pub(super) mod basic {
    pub const OBJECT: u8 = 2;
    pub const BOOLEAN: u8 = 4;
    pub const CHAR: u8 = 5;
    pub const FLOAT: u8 = 6;
    pub const DOUBLE: u8 = 7;
    pub const BYTE: u8 = 8;
    pub const SHORT: u8 = 9;
    pub const INT: u8 = 10;
    pub const LONG: u8 = 11;
}

const INSTANCE: u8 = 0x21;
const OBJECT_ARRAY: u8 = 0x22;
const PRIMITIVE_ARRAY: u8 = 0x23;

/// A value as the file has it. Null is the address 0.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum HprofValue {
    Object(Address),
    Bool(bool),
    Char(u16),
    Int(i64),
    Float(f32),
    Double(f64),
}

impl HprofValue {
    pub const NULL: Self = Self::Object(0);

    /// `bytes` has the size of the type.
    pub fn new(basic: u8, bytes: &[u8]) -> Self {
        let bits = big_endian(bytes);
        let unused = 64 - 8 * bytes.len() as u32;
        match basic {
            basic::OBJECT => Self::Object(bits),
            basic::BOOLEAN => Self::Bool(bits != 0),
            basic::CHAR => Self::Char(bits as u16),
            basic::FLOAT => Self::Float(f32::from_bits(bits as u32)),
            basic::DOUBLE => Self::Double(f64::from_bits(bits)),
            _ => Self::Int((bits << unused) as i64 >> unused),
        }
    }
}

fn big_endian(bytes: &[u8]) -> u64 {
    match bytes.try_into() {
        Ok(whole) => u64::from_be_bytes(whole),
        Err(_) => bytes.iter().fold(0, |number, &byte| number << 8 | u64::from(byte)),
    }
}

pub(super) struct ClassRecord {
    pub address: Address,
    pub superclass: Address,
    /// Names are ids of [`Records::texts`].
    pub statics: Vec<(u64, HprofValue)>,
    /// Each with its type and its size.
    pub fields: Vec<(u64, u8, usize)>,
}

#[derive(Clone, Copy)]
pub(super) enum HprofObject<'a> {
    Instance {
        class: Address,
        fields: &'a [u8],
    },
    /// The class is 0 for an array of primitives.
    Array {
        class: Address,
        basic: u8,
        item_size: usize,
        items: &'a [u8],
    },
}

#[derive(Default)]
pub(super) struct Records<'a> {
    bytes: &'a [u8],
    id_size: usize,
    pub texts: HashMap<u64, &'a [u8]>,
    pub class_names: HashMap<Address, u64>,
    pub classes: Vec<ClassRecord>,
    /// The class and the address of each instance, in the order of the file.
    pub instances: Vec<(Address, Address)>,
    pub index: AddressIndex,
    class_serials: HashMap<u64, Address>,
    /// The class serial of each stack frame, and the frames of each thread.
    frames: HashMap<u64, u64>,
    stacks: HashMap<u64, Vec<u64>>,
    /// An object, a thread, and the depth of the frame that holds the object.
    locals: Vec<(Address, u64, u64)>,
}

#[derive(Clone, Copy)]
struct ByteCursor<'a> {
    /// From the start of the file to the end of the record.
    bytes: &'a [u8],
    at: usize,
    id_size: usize,
}

pub(super) fn damaged(cause: impl std::fmt::Display) -> Box<ReadFault> {
    ReadFault::new(format!("this HPROF file is damaged: {cause}"))
}

impl<'a> ByteCursor<'a> {
    fn take(&mut self, len: usize) -> Scanned<&'a [u8]> {
        let taken = self.bytes[self.at..].get(..len);
        let taken =
            taken.ok_or_else(|| damaged(format_args!("it is cut short at byte {}", self.bytes.len())))?;
        self.at += len;
        Ok(taken)
    }

    fn number(&mut self, len: usize) -> Scanned<u64> {
        self.take(len).map(big_endian)
    }

    fn id(&mut self) -> Scanned<u64> {
        self.number(self.id_size)
    }

    fn skip(&mut self, ids: usize, bytes: usize) -> Scanned<&mut Self> {
        self.take(ids * self.id_size + bytes)?;
        Ok(self)
    }

    /// A type's code and its size.
    fn basic(&mut self) -> Scanned<(u8, usize)> {
        let basic = self.number(1)? as u8;
        let size = match basic {
            basic::OBJECT => self.id_size,
            basic::BOOLEAN | basic::BYTE => 1,
            basic::CHAR | basic::SHORT => 2,
            basic::FLOAT | basic::INT => 4,
            basic::DOUBLE | basic::LONG => 8,
            _ => return Err(damaged(format_args!("byte {} names no type", self.at - 1))),
        };
        Ok((basic, size))
    }

    fn value(&mut self) -> Scanned<HprofValue> {
        let (basic, size) = self.basic()?;
        Ok(HprofValue::new(basic, self.take(size)?))
    }

    fn list<T>(&mut self, len_size: usize, mut item: impl FnMut(&mut Self) -> Scanned<T>) -> Scanned<Vec<T>> {
        (0..self.number(len_size)?).map(|_| item(self)).collect()
    }

    fn object(&mut self) -> Scanned<(Address, HprofObject<'a>)> {
        let (tag, address) = (self.number(1)? as u8, self.id()?);
        self.skip(0, 4)?;
        if tag == INSTANCE {
            let (class, len) = (self.id()?, self.number(4)?);
            return Ok((address, HprofObject::Instance { class, fields: self.take(len as usize)? }));
        }
        let len = self.number(4)? as usize;
        let (class, (basic, item_size)) = if tag == OBJECT_ARRAY {
            (self.id()?, (basic::OBJECT, self.id_size))
        } else {
            (0, self.basic()?)
        };
        Ok((
            address,
            HprofObject::Array { class, basic, item_size, items: self.take(len.saturating_mul(item_size))? },
        ))
    }

    fn class(&mut self) -> Scanned<ClassRecord> {
        let (address, superclass) = (self.id()?, self.skip(0, 4)?.id()?);
        self.skip(5, 4)?.list(2, |constant| constant.skip(0, 2)?.value())?;
        let statics = self.list(2, |field| Ok((field.id()?, field.value()?)))?;
        let fields = self.list(2, |field| {
            let (name, (basic, size)) = (field.id()?, field.basic()?);
            Ok((name, basic, size))
        })?;
        Ok(ClassRecord { address, superclass, statics, fields })
    }
}

impl<'a> Records<'a> {
    pub fn read(bytes: &'a [u8]) -> Scanned<Self> {
        let mut file = ByteCursor { bytes, at: 0, id_size: 0 };
        let version = file.take(b"JAVA PROFILE 1.0.2\0".len())?;
        if !version.ends_with(b" 1.0.1\0") && !version.ends_with(b" 1.0.2\0") {
            return Err(ReadFault::new(
                "only versions 1.0.1 and 1.0.2 of HPROF can be read; convert Android's with hprof-conv",
            ));
        }
        file.id_size = file.number(4)? as usize;
        if ![4, 8].contains(&file.id_size) {
            return Err(damaged("its ids have neither 4 bytes nor 8"));
        }
        file.skip(0, 8)?;
        let mut records = Self { bytes, id_size: file.id_size, ..Self::default() };
        let mut is_complete = false;
        while file.at < bytes.len() {
            let (tag, len) = (file.number(1)?, file.skip(0, 4)?.number(4)?);
            let at = file.at;
            file.take(len as usize)?;
            if is_complete && matches!(tag, 0x0C | 0x1C) {
                return Err(ReadFault::new(
                    "this HPROF file holds several heaps: write each to a file of its own",
                ));
            }
            is_complete |= matches!(tag, 0x0C | 0x2C);
            records.record(tag, ByteCursor { bytes: &bytes[..file.at], at, ..file })?;
        }
        records.index.finish().map_err(|address| damaged(format_args!("two objects lie at {address:#x}")))?;
        if is_complete { Ok(records) } else { Err(damaged("it ends before its heap does")) }
    }

    pub fn object(&self, address: Address) -> Option<HprofObject<'a>> {
        let mut cursor =
            ByteCursor { bytes: self.bytes, at: self.index.offset(address)?, id_size: self.id_size };
        cursor.object().ok().map(|(_, object)| object)
    }

    /// Each object that a running method holds, with the method's class.
    pub fn locals(&self) -> impl Iterator<Item = (Address, Address)> {
        self.locals.iter().filter_map(|&(object, thread, depth)| {
            let frame = self.stacks.get(&thread)?.get(depth as usize)?;
            Some((*self.class_serials.get(self.frames.get(frame)?)?, object))
        })
    }

    fn record(&mut self, tag: u64, mut body: ByteCursor<'a>) -> Scanned<()> {
        match tag {
            0x01 => drop(self.texts.insert(body.id()?, &body.bytes[body.at..])),
            0x02 => {
                let (serial, class) = (body.number(4)?, body.id()?);
                self.class_serials.insert(serial, class);
                self.class_names.insert(class, body.skip(0, 4)?.id()?);
            }
            0x04 => drop(self.frames.insert(body.id()?, body.skip(3, 0)?.number(4)?)),
            0x05 => drop(self.stacks.insert(body.skip(0, 4)?.number(4)?, body.list(4, ByteCursor::id)?)),
            0x0C | 0x1C => {
                while body.at < body.bytes.len() {
                    self.heap_record(&mut body)?;
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn heap_record(&mut self, cursor: &mut ByteCursor<'a>) -> Scanned<()> {
        let at = cursor.at;
        if let INSTANCE | OBJECT_ARRAY | PRIMITIVE_ARRAY = cursor.bytes[at] {
            let (address, object) = cursor.object()?;
            if let HprofObject::Instance { class, .. } = object {
                self.instances.push((class, address));
            }
            self.index.add(address, at);
            return Ok(());
        }
        // Of the other kinds of root, only the size matters.
        match cursor.number(1)? {
            0x20 => self.classes.push(cursor.class()?),
            0x03 => self.locals.push((cursor.id()?, cursor.number(4)?, cursor.number(4)?)),
            0xFF | 0x05 | 0x07 => _ = cursor.skip(1, 0)?,
            0x01 => _ = cursor.skip(2, 0)?,
            0x04 | 0x06 => _ = cursor.skip(1, 4)?,
            0x02 | 0x08 => _ = cursor.skip(1, 8)?,
            _ => return Err(damaged(format_args!("byte {at} starts no known record"))),
        }
        Ok(())
    }
}
