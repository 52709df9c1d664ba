//! Reads a class's name, supertypes and fields from its class file (JVM specification, chapter 4).
//!
//! It stops after the fields, whereas the cafebabe crate also parses and validates every method. On the 4,947
//! classes of Guava, Hibernate, jsoup and JGraphT, `perf/plumbing` measures 21 ms here and 149 ms for
//! cafebabe 0.9. That crate also calls itself passively maintained, and each new JDK must be readable.

const MAGIC: [u8; 4] = [0xCA, 0xFE, 0xBA, 0xBE];
const STATIC: u16 = 0x0008;
const INTERFACE: u16 = 0x0200;
const ABSTRACT: u16 = 0x0400;
const ENUM: u16 = 0x4000;

/// A class or interface. Names are spelled as dumps spell them: `demo.List$Node`, `int[]`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct JavaClass {
    pub name: String,
    /// Absent where it is `java.lang.Object`.
    pub superclass: Option<String>,
    /// Only those that the class itself names.
    pub interfaces: Vec<String>,
    /// True of an interface too.
    pub is_abstract: bool,
    pub is_enum: bool,
    /// Only those that the class itself declares.
    pub fields: Vec<JavaField>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct JavaField {
    pub name: String,
    /// Without type arguments.
    pub type_name: String,
    pub is_static: bool,
    pub is_enum_constant: bool,
}

type ClassResult<T> = Result<T, &'static str>;

enum PoolConstant<'a> {
    Text(&'a [u8]),
    Class { name: u16 },
    Other,
}

struct ClassReader<'a> {
    rest: &'a [u8],
    pool: Vec<PoolConstant<'a>>,
}

pub(super) fn parse(bytes: &[u8]) -> ClassResult<JavaClass> {
    let rest = bytes.strip_prefix(&MAGIC).ok_or("this is not a class file")?;
    let mut reader = ClassReader { rest, pool: vec![PoolConstant::Other] };
    let _version = reader.take(4)?;
    reader.read_pool()?;
    let access = reader.u2()?;
    let name = reader.class()?.ok_or("the class has no name")?;
    let superclass = reader.class()?.filter(|name| name != "java.lang.Object");
    let interfaces = reader.list(|reader| reader.class()?.ok_or("an interface has no name"))?;
    let fields = reader.list(ClassReader::field)?;
    let is_abstract = access & (ABSTRACT | INTERFACE) != 0;
    Ok(JavaClass { name, superclass, interfaces, is_abstract, is_enum: access & ENUM != 0, fields })
}

impl<'a> ClassReader<'a> {
    fn take(&mut self, length: usize) -> ClassResult<&'a [u8]> {
        self.rest.split_off(..length).ok_or("the class file ends early")
    }

    fn u2(&mut self) -> ClassResult<u16> {
        self.take(2).map(|bytes| u16::from_be_bytes([bytes[0], bytes[1]]))
    }

    fn list<T>(&mut self, mut item: impl FnMut(&mut Self) -> ClassResult<T>) -> ClassResult<Vec<T>> {
        (0..self.u2()?).map(|_| item(self)).collect()
    }

    fn read_pool(&mut self) -> ClassResult<()> {
        let count = usize::from(self.u2()?);
        while self.pool.len() < count {
            let constant = match self.take(1)?[0] {
                1 => PoolConstant::Text(self.u2().and_then(|length| self.take(length.into()))?),
                7 => PoolConstant::Class { name: self.u2()? },
                8 | 16 | 19 | 20 => self.skip(2)?,
                15 => self.skip(3)?,
                3 | 4 | 9..=12 | 17 | 18 => self.skip(4)?,
                // A long or a double counts as two constants.
                5 | 6 => {
                    self.pool.push(PoolConstant::Other);
                    self.skip(8)?
                }
                _ => return Err("the class file has a constant of an unknown kind"),
            };
            self.pool.push(constant);
        }
        Ok(())
    }

    fn skip(&mut self, length: usize) -> ClassResult<PoolConstant<'a>> {
        self.take(length).map(|_| PoolConstant::Other)
    }

    fn text(&self, index: u16) -> ClassResult<String> {
        match self.pool.get(usize::from(index)) {
            Some(PoolConstant::Text(bytes)) => Ok(decode(bytes)),
            _ => Err("the class file refers to a name that it lacks"),
        }
    }

    fn class(&mut self) -> ClassResult<Option<String>> {
        let index = self.u2()?;
        match self.pool.get(usize::from(index)) {
            Some(&PoolConstant::Class { name }) => Ok(Some(self.text(name)?.replace('/', "."))),
            _ if index == 0 => Ok(None),
            _ => Err("the class file refers to a class that it lacks"),
        }
    }

    fn field(&mut self) -> ClassResult<JavaField> {
        let (access, name, descriptor) = (self.u2()?, self.u2()?, self.u2()?);
        self.list(|reader| {
            let (_name, high, low) = (reader.u2()?, reader.u2()?, reader.u2()?);
            reader.take(usize::from(high) << 16 | usize::from(low))
        })?;
        Ok(JavaField {
            name: self.text(name)?,
            type_name: type_name(&self.text(descriptor)?).ok_or("a field's type is malformed")?,
            is_static: access & STATIC != 0,
            is_enum_constant: access & ENUM != 0,
        })
    }
}

/// Modified UTF-8 encodes UTF-16 units, each in one to three bytes.
fn decode(bytes: &[u8]) -> String {
    let unit = |bytes: &[u8]| {
        let lead = bytes[0] & (0x7F >> bytes[0].leading_ones().min(7));
        bytes[1..].iter().fold(u16::from(lead), |unit, byte| unit << 6 | u16::from(byte & 0x3F))
    };
    let units: Vec<u16> = bytes.chunk_by(|_, next| next & 0xC0 == 0x80).map(unit).collect();
    String::from_utf16_lossy(&units)
}

fn type_name(descriptor: &str) -> Option<String> {
    let element = descriptor.trim_start_matches('[');
    let name = match element {
        "B" => "byte",
        "C" => "char",
        "D" => "double",
        "F" => "float",
        "I" => "int",
        "J" => "long",
        "S" => "short",
        "Z" => "boolean",
        class => class.strip_prefix('L')?.strip_suffix(';')?,
    };
    Some(name.replace('/', ".") + &"[]".repeat(descriptor.len() - element.len()))
}
