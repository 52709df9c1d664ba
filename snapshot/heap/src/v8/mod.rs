//! V8 heap snapshots, as Node and Chrome write them.
//!
//! A snapshot is a graph of pointers: it omits most numbers, and cuts long strings. Each such value
//! is unknown here, never absent. An object's hidden class tells which fields it has.

mod classes;
mod containers;
mod graph;

use classes::{JsClasses, JsRole};
use foldhash::{HashMap, HashSet};
use graph::{EdgeKind, V8Graph, V8Node, V8NodeKind};

use crate::error::Scanned;
use crate::types::add_names;
use crate::word::tag;
use crate::{Computed, Heap, HeapBuilder, HeapFormat, Id, ObjectHandle, TypeIndex, Word};

/// V8 records only so many characters of a string.
const CUT_STRING: usize = 1024;
/// A string that was built by concatenation is put together from at most so many parts.
const MAX_STRING_PARTS: usize = 4096;

pub(crate) fn read(bytes: &[u8]) -> Scanned<Heap> {
    let graph = V8Graph::read(bytes)?;
    let mut walk = V8Walk {
        graph: &graph,
        builder: HeapBuilder::new(),
        prototypes: prototypes(&graph),
        classes: JsClasses::new(&graph),
        kinds: HashMap::default(),
        inherited: HashMap::default(),
        bare: HashSet::default(),
        with_unnamed_fields: Vec::new(),
    };
    for node in &graph.nodes {
        if walk.is_data(node) {
            walk.add_object(node);
        }
    }
    walk.mark_private_numbers();
    walk.builder.metadata_mut().format = HeapFormat::HeapSnapshot;
    Ok(walk.builder.finish()?)
}

/// V8 names a prototype after a class, as if it were an instance.
fn prototypes(graph: &V8Graph<'_>) -> HashSet<u64> {
    let of = |node| match node {
        &V8Node { kind: V8NodeKind::Function, .. } => graph.property(node, "prototype"),
        _ => graph.property(node, "__proto__"),
    };
    graph.nodes.iter().filter_map(of).map(|prototype| prototype.id).collect()
}

struct V8Walk<'a> {
    graph: &'a V8Graph<'a>,
    builder: HeapBuilder,
    prototypes: HashSet<u64>,
    classes: JsClasses<'a>,
    /// By an object's name and the id of its prototype.
    kinds: HashMap<(&'a str, Option<u64>), (TypeIndex, JsRole)>,
    /// What plain objects inherit, by the id of their prototype.
    inherited: HashMap<u64, Vec<&'a str>>,
    /// Functions, symbols and prototypes that have been added, for their identity alone.
    bare: HashSet<u64>,
    /// Objects with private fields, whose names the snapshot gives only where it has the value.
    with_unnamed_fields: Vec<ObjectHandle>,
}

impl<'a> V8Walk<'a> {
    fn is_data(&self, node: &V8Node) -> bool {
        node.kind == V8NodeKind::Object
            && !self.prototypes.contains(&node.id)
            && !self.graph.name(node).starts_with("system /")
    }

    fn add_object(&mut self, node: &'a V8Node) {
        let graph = self.graph;
        let (ty, role) = self.kind_of(node);
        let contents = if let JsRole::Container(tag) = role { Some(tag) } else { None };
        let object = self.builder.add_object(ty, Id::Int(node.id.into()));
        let inherited =
            graph.property(node, "__proto__").and_then(|prototype| self.inherited.get(&prototype.id));
        inherited.into_iter().flatten().for_each(|name| self.builder.set_field(object, name, Word::UNKNOWN));
        self.add_unknown_fields(node, object, contents == Some(tag::LIST));
        for (name, to) in graph.named_edges(node, EdgeKind::Property) {
            if name != "__proto__" && !name.starts_with("<symbol") {
                let value = self.word(to);
                self.builder.set_field(object, name, value);
            }
        }
        let places = match contents {
            Some(tag::LIST) => containers::array(graph, node),
            Some(tag) => containers::table(graph, node, if tag == tag::MAP { 2 } else { 1 }),
            None => None,
        };
        if let (Some(tag), Some(places)) = (contents, places) {
            let items: Vec<_> =
                places.items.iter().map(|item| item.map_or(Word::UNKNOWN, |item| self.word(item))).collect();
            let items = self.builder.heap.store.container(tag, &items);
            self.builder.heap.open_ended.extend(places.is_open_ended.then_some(items));
            self.builder.set_contents(object, items);
        } else if contents.is_some() || role == JsRole::UnreadContainer {
            self.builder.set_contents(object, Word::UNKNOWN);
        } else {
            self.add_numbered_fields(node, object);
        }
    }

    fn add_numbered_fields(&mut self, node: &'a V8Node, object: ObjectHandle) {
        let mut is_seen = false;
        for (index, to) in self.graph.edges(node, EdgeKind::Element) {
            let value = self.word(to);
            self.builder.set_field(object, &index.to_string(), value);
            is_seen = true;
        }
        if !is_seen && self.graph.internal(node, "elements").is_some() {
            self.builder.set_contents(object, Word::UNKNOWN);
        }
    }

    /// Gives the object every field that it may have. Those with an edge are then filled in.
    fn add_unknown_fields(&mut self, node: &'a V8Node, object: ObjectHandle, is_array: bool) {
        let graph = self.graph;
        for key in graph.keys(node) {
            match graph.name(key) {
                "length" if is_array => {}
                name if key.kind == V8NodeKind::String => self.builder.set_field(object, name, Word::UNKNOWN),
                _ if self.with_unnamed_fields.last() == Some(&object) => {}
                _ => self.with_unnamed_fields.push(object),
            }
        }
    }

    fn mark_private_numbers(&mut self) {
        for object in std::mem::take(&mut self.with_unnamed_fields) {
            let ty = &mut self.builder.heap.types[object.ty];
            for (name, column) in ty.field_names.iter().zip(&mut ty.fields) {
                if name.starts_with('#') && column.get(object.row) == Word::ABSENT {
                    column.set(object.row, Word::UNKNOWN);
                }
            }
        }
    }

    fn kind_of(&mut self, node: &'a V8Node) -> (TypeIndex, JsRole) {
        let graph = self.graph;
        let name = Some(graph.name(node)).filter(|name| !name.starts_with('{')).unwrap_or("Object");
        let prototype = graph.property(node, "__proto__");
        *self.kinds.entry((name, prototype.map(|prototype| prototype.id))).or_insert_with(|| {
            let class = self.classes.describe(name, prototype);
            let index = self.builder.type_named(&class.name);
            let ty = &mut self.builder.heap.types[index];
            add_names(&mut ty.supers, &class.supers);
            // Every plain object is an `Object`, whatever its prototype, so those are marked one by one.
            if class.name != "Object" {
                ty.computed
                    .extend(&Computed::Names(class.inherited.iter().map(|&name| name.to_owned()).collect()));
            } else if let Some(prototype) = prototype.filter(|_| !class.inherited.is_empty()) {
                self.inherited.insert(prototype.id, class.inherited);
            }
            (index, class.role)
        })
    }

    /// A reference, unless a capture has the object as a value.
    fn object_word(&mut self, node: &'a V8Node) -> Word {
        match self.kind_of(node).1 {
            JsRole::Opaque => Word::UNKNOWN,
            JsRole::Date => self.date(node).unwrap_or(Word::UNKNOWN),
            _ => self.builder.reference(Id::Int(node.id.into())),
        }
    }

    /// The time is the only boxed number in a valid date, and shows only with `exposeNumericValues`.
    fn date(&mut self, node: &V8Node) -> Option<Word> {
        let graph = self.graph;
        let (_, boxed) =
            graph.edges(node, EdgeKind::Hidden).find(|(_, to)| graph.name(to) == "heap number")?;
        let milliseconds: i64 = graph.name(graph.internal(boxed, "value")?).parse().ok()?;
        let (instant, plain) =
            (self.builder.instant(i128::from(milliseconds) * 1_000_000), self.builder.integer(milliseconds));
        Some(self.builder.dual(instant, plain))
    }

    fn word(&mut self, node: &'a V8Node) -> Word {
        let graph = self.graph;
        let bare_type = match node.kind {
            V8NodeKind::Object if self.is_data(node) => return self.object_word(node),
            V8NodeKind::Object => "Object",
            V8NodeKind::Function => "Function",
            V8NodeKind::Symbol => "Symbol",
            V8NodeKind::String | V8NodeKind::JoinedString => {
                return string(graph, node).map_or(Word::UNKNOWN, |text| self.builder.string(&text));
            }
            V8NodeKind::Number => {
                let number = graph.internal(node, "value").and_then(|value| graph.name(value).parse().ok());
                return number.map_or(Word::UNKNOWN, |number| self.builder.float(number));
            }
            V8NodeKind::Other => return constant(graph, node),
        };
        if self.bare.insert(node.id) {
            let ty = self.builder.type_named(bare_type);
            self.builder.add_object(ty, Id::Int(node.id.into()));
        }
        self.builder.reference(Id::Int(node.id.into()))
    }
}

fn constant(graph: &V8Graph<'_>, node: &V8Node) -> Word {
    let spelling =
        graph.edges(node, EdgeKind::Hidden).next().filter(|_| graph.name(node) == "system / Oddball");
    match graph.name(spelling.map_or(node, |(_, spelling)| spelling)) {
        "true" => Word::TRUE,
        "false" => Word::FALSE,
        "null" | "undefined" => Word::NULL,
        _ => Word::UNKNOWN,
    }
}

fn string(graph: &V8Graph<'_>, node: &V8Node) -> Option<String> {
    let (mut text, mut pending) = (String::new(), vec![node]);
    for _ in 0..MAX_STRING_PARTS {
        let Some(part) = pending.pop() else { return Some(text) };
        match part.kind {
            V8NodeKind::String if is_whole(graph, part) => text += graph.name(part),
            V8NodeKind::JoinedString => {
                pending.extend(graph.internal(part, "second"));
                pending.push(graph.internal(part, "first")?);
            }
            _ => return None,
        }
    }
    None
}

/// Whether the snapshot has all of a flat string, and all of each character.
///
/// V8 may write U+1F333 as U+F333. That cannot happen to a string of one-byte characters, or to one
/// whose size leaves no room for a second half of any character.
fn is_whole(graph: &V8Graph<'_>, string: &V8Node) -> bool {
    const HEADER: u64 = 16;
    let (text, map) = (graph.name(string), graph.internal(string, "map"));
    let units = text.encode_utf16().count();
    let layout = map.map_or("", |map| graph.name(map));
    let is_one_byte =
        layout.contains("OneByte") || layout.contains("one_byte") || text.is_ascii() && !layout.contains('(');
    let has_no_room = map.is_some_and(|map| map.size > 64) && string.size == HEADER + 2 * units as u64;
    // Half of a surrogate pair is written as three question marks.
    units < CUT_STRING
        && (is_one_byte || (graph.has_whole_characters || has_no_room) && !text.contains("???"))
}
