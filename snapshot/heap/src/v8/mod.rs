//! V8 heap snapshots, as Node and Chrome write them.
//!
//! A snapshot is a graph of pointers: it omits most numbers, and cuts long strings. Each such value
//! is unknown here, never absent. An object's hidden class tells which fields it has.

mod containers;
mod graph;

use foldhash::{HashMap, HashSet};
use graph::{EdgeKind, Graph, Node, NodeKind};

use crate::error::Scanned;
use crate::word::tag;
use crate::{Builder, Format, Handle, Heap, Id, TypeIndex, Word};

/// V8 records only so many characters of a string.
const CUT_STRING: usize = 1024;
/// A string that was built by concatenation is put together from at most so many parts.
const MAX_STRING_PARTS: usize = 4096;
const MAX_PROTOTYPES: usize = 256;

pub(crate) fn read(bytes: &[u8]) -> Scanned<Heap> {
    let graph = Graph::read(bytes)?;
    let mut walk = Walk {
        graph: &graph,
        builder: Builder::new(),
        prototypes: prototypes(&graph),
        kinds: HashMap::default(),
        bare: HashSet::default(),
        with_unnamed_fields: Vec::new(),
    };
    for node in &graph.nodes {
        if walk.is_data(node) {
            walk.add_object(node);
        }
    }
    walk.mark_private_numbers();
    walk.builder.metadata_mut().format = Format::HeapSnapshot;
    Ok(walk.builder.finish()?)
}

/// V8 names a prototype after a class, as if it were an instance.
fn prototypes(graph: &Graph<'_>) -> HashSet<u64> {
    let of = |node| match node {
        &Node { kind: NodeKind::Function, .. } => graph.property(node, "prototype"),
        _ => graph.property(node, "__proto__"),
    };
    graph.nodes.iter().filter_map(of).map(|prototype| prototype.id).collect()
}

/// A type, and the tag of its objects' contents if they are containers.
type ObjectKind = (TypeIndex, Option<u8>);

struct Walk<'a> {
    graph: &'a Graph<'a>,
    builder: Builder,
    prototypes: HashSet<u64>,
    /// By an object's name and the id of its prototype.
    kinds: HashMap<(&'a str, Option<u64>), ObjectKind>,
    /// Functions, symbols and prototypes that have been added, for their identity alone.
    bare: HashSet<u64>,
    /// Objects with private fields, whose names the snapshot gives only where it has the value.
    with_unnamed_fields: Vec<Handle>,
}

impl<'a> Walk<'a> {
    fn is_data(&self, node: &Node) -> bool {
        node.kind == NodeKind::Object
            && !self.prototypes.contains(&node.id)
            && !self.graph.name(node).starts_with("system /")
    }

    fn add_object(&mut self, node: &'a Node) {
        let graph = self.graph;
        let (ty, contents) = self.kind_of(node);
        let object = self.builder.add_object(ty, Id::Int(node.id.into()));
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
        } else if contents.is_some() {
            self.builder.set_contents(object, Word::UNKNOWN);
        } else {
            self.add_numbered_fields(node, object);
        }
    }

    fn add_numbered_fields(&mut self, node: &'a Node, object: Handle) {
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
    fn add_unknown_fields(&mut self, node: &'a Node, object: Handle, is_array: bool) {
        let graph = self.graph;
        let described = graph.internal(node, "map").and_then(|map| graph.internal(map, "descriptors"));
        let described =
            described.into_iter().flat_map(|keys| graph.slots(keys)).filter(|slot| slot.0 % 3 == 0);
        let dictionary =
            graph.internal(node, "properties").filter(|held| graph.name(held) == "(object properties)");
        let mut listed: Vec<_> = dictionary.into_iter().flat_map(|held| graph.slots(held)).collect();
        // An entry is a key, a value and a number, so a value is what directly follows a key.
        listed.dedup_by(|next, key| next.0 == key.0.wrapping_add(1));
        for (_, key) in described.chain(listed) {
            match graph.name(key) {
                "length" if is_array => {}
                name if key.kind == NodeKind::String => self.builder.set_field(object, name, Word::UNKNOWN),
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

    fn kind_of(&mut self, node: &'a Node) -> ObjectKind {
        let graph = self.graph;
        let name = Some(graph.name(node)).filter(|name| !name.starts_with('{')).unwrap_or("Object");
        let prototype = graph.property(node, "__proto__");
        *self.kinds.entry((name, prototype.map(|prototype| prototype.id))).or_insert_with(|| {
            let chain = std::iter::successors(prototype, |prototype| graph.property(prototype, "__proto__"));
            let classes =
                chain.take(MAX_PROTOTYPES).filter_map(|prototype| graph.property(prototype, "constructor"));
            let classes: Vec<_> = [name].into_iter().chain(classes.map(|class| graph.name(class))).collect();
            let ty = self.builder.type_named(name);
            let supers = classes.iter().filter(|class| ![name, "Object", ""].contains(class));
            let known = &mut self.builder.heap.types[ty].supers;
            known.extend(
                supers
                    .map(|&class| class.to_owned())
                    .filter(|class| !known.contains(class))
                    .collect::<Vec<_>>(),
            );
            let contents = classes.iter().find_map(|&class| match class {
                "Array" => Some(tag::LIST),
                "Map" | "WeakMap" => Some(tag::MAP),
                "Set" | "WeakSet" => Some(tag::SET),
                _ => None,
            });
            (ty, contents)
        })
    }

    fn word(&mut self, node: &'a Node) -> Word {
        let graph = self.graph;
        let bare_type = match node.kind {
            NodeKind::Object if self.is_data(node) => return self.builder.reference(Id::Int(node.id.into())),
            NodeKind::Object => "Object",
            NodeKind::Function => "Function",
            NodeKind::Symbol => "Symbol",
            NodeKind::String | NodeKind::JoinedString => {
                return string(graph, node).map_or(Word::UNKNOWN, |text| self.builder.string(&text));
            }
            NodeKind::Number => {
                let number = graph.internal(node, "value").and_then(|value| graph.name(value).parse().ok());
                return number.map_or(Word::UNKNOWN, |number| self.builder.float(number));
            }
            NodeKind::Other => return constant(graph, node),
        };
        if self.bare.insert(node.id) {
            let ty = self.builder.type_named(bare_type);
            self.builder.add_object(ty, Id::Int(node.id.into()));
        }
        self.builder.reference(Id::Int(node.id.into()))
    }
}

fn constant(graph: &Graph<'_>, node: &Node) -> Word {
    let spelling =
        graph.edges(node, EdgeKind::Hidden).next().filter(|_| graph.name(node) == "system / Oddball");
    match graph.name(spelling.map_or(node, |(_, spelling)| spelling)) {
        "true" => Word::TRUE,
        "false" => Word::FALSE,
        "null" | "undefined" => Word::NULL,
        _ => Word::UNKNOWN,
    }
}

fn string(graph: &Graph<'_>, node: &Node) -> Option<String> {
    let (mut text, mut pending) = (String::new(), vec![node]);
    for _ in 0..MAX_STRING_PARTS {
        let Some(part) = pending.pop() else { return Some(text) };
        match part.kind {
            NodeKind::String if graph.name(part).encode_utf16().count() < CUT_STRING => {
                text += graph.name(part)
            }
            NodeKind::JoinedString => {
                pending.extend(graph.internal(part, "second"));
                pending.push(graph.internal(part, "first")?);
            }
            _ => return None,
        }
    }
    None
}
