//! Writes a heap as a dump that reads back as the same heap.

use std::io::{self, Write};

use crate::{
    Computed, Equality, Heap, HeapType, HeapValue, Id, Metadata, ObjectIndex, Reading, Spared, Word,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum JsonStyle {
    /// For files of many dumps.
    OneLine,
    /// For people and for `diff`.
    ObjectPerLine,
}

impl Heap {
    /// Ends with a newline. It makes many small writes, so `out` should be buffered.
    pub fn write(&self, out: &mut impl Write, layout: JsonStyle) -> io::Result<()> {
        DumpWriter { heap: self, out }.dump(if layout == JsonStyle::OneLine { "" } else { "\n" })
    }

    pub fn to_json(&self, layout: JsonStyle) -> String {
        let mut bytes = Vec::new();
        self.write(&mut bytes, layout).expect("writing to memory does not fail");
        String::from_utf8(bytes).expect("JSON is UTF-8")
    }
}

struct DumpWriter<'a, W> {
    heap: &'a Heap,
    out: &'a mut W,
}

impl<'a, W: Write> DumpWriter<'a, W> {
    fn dump(&mut self, line_break: &str) -> io::Result<()> {
        let heap = self.heap;
        write!(self.out, "{{\"embee\":{}", crate::FORMAT_VERSION)?;
        self.metadata(&heap.metadata)?;
        if !heap.roots.is_empty() {
            self.raw(",\"roots\":")?;
            self.members(heap.roots.iter().map(|(name, word)| (name.as_str(), *word)))?;
        }
        let needs_entry = |ty: &&HeapType| {
            let is_described = ty.equality != Equality::Identity
                || ty.computed != Computed::default()
                || ty.is_movable
                || ty.is_inline
                || !ty.pointers.is_empty();
            is_described || !ty.supers.is_empty() || !ty.statics.is_empty() || ty.ids.is_empty()
        };
        if heap.types.iter().any(|ty| needs_entry(&ty)) {
            self.sequence(",\"types\":{", heap.types.iter().filter(needs_entry), "}", Self::type_entry)?;
        }
        self.objects("objects", line_break, |_| true)?;
        if let Some(heap) = &heap.with_detached {
            DumpWriter { heap, out: self.out }
                .objects("detached", line_break, |object| heap.is_detached(object))?;
        }
        self.raw("}\n")
    }

    fn objects(
        &mut self,
        key: &str,
        line_break: &str,
        wanted: impl Fn(ObjectIndex) -> bool,
    ) -> io::Result<()> {
        write!(self.out, ",\"{key}\":[")?;
        let mut separator = "";
        for ty in &self.heap.types {
            let mut cells = RowMajorFields::new(ty);
            for object in ty.objects() {
                let fields = cells.of_row(object - ty.first);
                if wanted(object) {
                    self.raw(std::mem::replace(&mut separator, ","))?;
                    self.raw(line_break)?;
                    self.object(ty, object, fields)?;
                }
            }
        }
        write!(self.out, "{line_break}]")
    }

    fn metadata(&mut self, metadata: &Metadata) -> io::Result<()> {
        let json = serde_json::json!([
            metadata.at,
            metadata.event.as_ref().map(|event| event.name()),
            metadata.seq,
            metadata.call,
            (!metadata.params.is_empty()).then_some(&metadata.params),
            metadata.thread,
            metadata.caller,
            metadata.test,
            metadata.truncated.then_some(true),
            metadata.breakpoint,
            metadata.hit,
            metadata.process,
            metadata.sampled.then_some(true),
            metadata.stale_ids.then_some(true),
            metadata.redacted.then_some(true),
            (metadata.spared != Spared::default()).then_some(&metadata.spared),
        ]);
        let keys = [
            "at",
            "event",
            "seq",
            "call",
            "params",
            "thread",
            "caller",
            "test",
            "truncated",
            "break",
            "hit",
            "process",
            "sampled",
            "stale_ids",
            "redacted",
            "spared",
        ];
        for (index, key) in keys.iter().enumerate().filter(|(index, _)| !json[index].is_null()) {
            write!(self.out, ",\"{key}\":{}", json[index])?;
        }
        for (key, text) in &metadata.other {
            self.raw(",")?;
            self.key(key)?;
            self.on_one_line(text)?;
        }
        Ok(())
    }

    fn type_entry(&mut self, ty: &'a HeapType) -> io::Result<()> {
        self.key(&ty.name)?;
        self.sequence("{\"supers\":[", &ty.supers, "]", |this, name| this.string(name))?;
        if !ty.statics.is_empty() {
            self.raw(",\"statics\":")?;
            self.members(ty.statics.iter().map(|(name, word)| (name.as_str(), *word)))?;
        }
        match ty.equality {
            Equality::Identity => {}
            Equality::Copy => self.raw(",\"equality\":\"copy\"")?,
            Equality::Value => self.raw(",\"equality\":\"value\"")?,
        }
        if ty.is_movable {
            self.raw(",\"movable\":true")?;
        }
        if ty.is_inline {
            self.raw(",\"inline\":true")?;
        }
        if !ty.pointers.is_empty() {
            self.sequence(",\"pointers\":[", &ty.pointers, "]", |this, name| this.string(name))?;
        }
        match &ty.computed {
            Computed::Any => self.raw(",\"computed\":true")?,
            Computed::Names(names) if names.is_empty() => {}
            Computed::Names(names) => {
                self.sequence(",\"computed\":[", names, "]", |this, name| this.string(name))?
            }
        }
        self.raw("}")
    }

    fn object(&mut self, ty: &HeapType, object: ObjectIndex, fields: Vec<(&str, Word)>) -> io::Result<()> {
        let row = object - ty.first;
        self.raw("{\"id\":")?;
        self.id(object)?;
        self.raw(",\"type\":")?;
        self.string(&ty.name)?;
        let contents = ty.contents.get(row);
        if !fields.is_empty() || contents == Word::ABSENT {
            self.raw(",\"fields\":")?;
            self.members(fields)?;
        }
        if contents != Word::ABSENT {
            self.raw(",\"value\":")?;
            self.value(contents)?;
        }
        if let HeapValue::Str(text) = self.heap.value(ty.other_keys.get(row)) {
            self.on_one_line(text)?;
        }
        self.raw("}")
    }

    fn members<'n>(&mut self, members: impl IntoIterator<Item = (&'n str, Word)>) -> io::Result<()> {
        self.sequence("{", members, "}", |this, (name, word)| {
            this.key(name)?;
            this.value(word)
        })
    }

    fn value(&mut self, word: Word) -> io::Result<()> {
        let item = |this: &mut Self, word: &Word| this.value(*word);
        if let Some(reading) = self.heap.reading(word) {
            return self.dual(reading, self.heap.store.next_reading(word));
        }
        match self.heap.value(word) {
            HeapValue::Absent | HeapValue::Null => self.raw("null"),
            HeapValue::Bool(value) => write!(self.out, "{value}"),
            HeapValue::Int(number) => write!(self.out, "{number}"),
            HeapValue::BigInt(number) if number.bits() < 64 => write!(self.out, "{number}"),
            HeapValue::BigInt(number) => write!(self.out, "{{\"int\":\"{number}\"}}"),
            HeapValue::NonFinite(number) if number.is_nan() => self.raw("{\"float\":\"nan\"}"),
            HeapValue::NonFinite(number) => write!(self.out, "{{\"float\":\"{number}\"}}"),
            HeapValue::Fraction(text) => self.raw(&text),
            HeapValue::Str(text) => self.string(text),
            HeapValue::Enum(name) => self.sequence("{\"enum\":", [name], "}", Self::string),
            HeapValue::Invalid(address) => self.sequence("{\"invalid\":", [address], "}", Self::string),
            HeapValue::Ref(object) => self.sequence("{\"ref\":", [object], "}", Self::id),
            HeapValue::Interior { object, path } => {
                self.sequence("{\"ref\":", [object], ",", Self::id)?;
                self.sequence("\"into\":", [path], "}", Self::string)
            }
            HeapValue::Cut => self.raw("{\"cut\":true}"),
            HeapValue::Unknown => self.raw("{\"unknown\":true}"),
            HeapValue::List(items) => self.sequence("[", items, "]", item),
            HeapValue::Set(items) => self.sequence("{\"set\":[", items, "]}", item),
            HeapValue::Tuple(items) => self.sequence("{\"tuple\":[", items, "]}", item),
            HeapValue::Map(entries) => {
                self.sequence("{\"map\":[", entries, "]}", |this, entry| this.sequence("[", entry, "]", item))
            }
        }
    }

    fn dual(&mut self, reading: Reading, plain: Word) -> io::Result<()> {
        match (reading, self.heap.value(plain)) {
            (Reading::EnumValue(value), HeapValue::Enum(name)) => {
                self.sequence("{\"enum\":", [name], ",", Self::string)?;
                self.sequence("\"value\":", [value], "}", Self::value)
            }
            (Reading::EnumValue(_), _) => self.value(plain),
            (Reading::Instant(word), _) => self.members([("instant", word), ("plain", plain)]),
            (Reading::Number(word), _) => self.members([("number", word), ("plain", plain)]),
            (Reading::Text(word), _) => self.members([("text", word), ("plain", plain)]),
        }
    }

    fn sequence<T>(
        &mut self,
        open: &str,
        items: impl IntoIterator<Item = T>,
        close: &str,
        mut write: impl FnMut(&mut Self, T) -> io::Result<()>,
    ) -> io::Result<()> {
        self.raw(open)?;
        for (index, item) in items.into_iter().enumerate() {
            self.raw(if index == 0 { "" } else { "," })?;
            write(self, item)?;
        }
        self.raw(close)
    }

    fn id(&mut self, object: ObjectIndex) -> io::Result<()> {
        match self.heap.id(object) {
            Id::Int(number) => write!(self.out, "{number}"),
            Id::Text(text) => self.string(text),
        }
    }

    fn key(&mut self, key: &str) -> io::Result<()> {
        self.string(key)?;
        self.raw(":")
    }

    fn string(&mut self, text: &str) -> io::Result<()> {
        Ok(serde_json::to_writer(&mut *self.out, text)?)
    }

    /// In JSON a line break is always white space.
    fn on_one_line(&mut self, json: &str) -> io::Result<()> {
        json.split(['\r', '\n']).try_for_each(|line| self.raw(line))
    }

    fn raw(&mut self, text: &str) -> io::Result<()> {
        self.out.write_all(text.as_bytes())
    }
}

/// A type's fields row by row, in time that follows the values present and not rows times columns.
struct RowMajorFields<'a> {
    ty: &'a HeapType,
    /// Row, field and value, last first.
    cells: Vec<(u32, u32, Word)>,
}

impl<'a> RowMajorFields<'a> {
    fn new(ty: &'a HeapType) -> Self {
        let columns = (0..).zip(&ty.fields);
        let cells =
            columns.flat_map(|(field, column)| column.present().map(move |(row, word)| (row, field, word)));
        let mut cells: Vec<_> = cells.collect();
        cells.sort();
        cells.reverse();
        Self { ty, cells }
    }

    /// Rows must be asked for in ascending order.
    fn of_row(&mut self, row: u32) -> Vec<(&'a str, Word)> {
        let names = &self.ty.field_names;
        let cells = std::iter::from_fn(|| self.cells.pop_if(|cell| cell.0 == row));
        cells.map(|(_, field, word)| (names.get(field), word)).collect()
    }
}
