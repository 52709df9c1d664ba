//! The nodes and edges of a V8 heap snapshot. Once it is read, every index in it is in range.

use std::borrow::Cow;

use serde::Deserialize;

use crate::error::{ReadFault, Scanned};
use crate::json::Scanner;

#[derive(Deserialize)]
struct Header {
    meta: Meta,
}

/// The first item of each list of types names the values of the `type` field.
#[derive(Deserialize)]
struct Meta {
    node_fields: Vec<String>,
    node_types: Vec<serde_json::Value>,
    edge_fields: Vec<String>,
    edge_types: Vec<serde_json::Value>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum V8NodeKind {
    Object,
    Function,
    String,
    JoinedString,
    Number,
    Symbol,
    Other,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum EdgeKind {
    Property,
    Element,
    Internal,
    Hidden,
    Other,
}

pub(super) struct V8Node {
    pub kind: V8NodeKind,
    pub id: u64,
    pub size: u64,
    name: usize,
    edges: std::ops::Range<usize>,
}

pub(super) struct V8Edge {
    pub kind: EdgeKind,
    /// An index for an element or a hidden edge, and otherwise a string's.
    pub label: u32,
    to: u32,
}

pub(super) struct V8Graph<'a> {
    pub nodes: Vec<V8Node>,
    /// It was written with `exposeNumericValues`, which covers fields and arrays, but not maps and sets.
    pub has_small_integers: bool,
    /// Older versions of V8 write only the low 16 bits of a character. This one has shown that it writes all.
    pub has_whole_characters: bool,
    edges: Vec<V8Edge>,
    strings: Vec<Cow<'a, str>>,
}

fn damaged(cause: &str) -> Box<ReadFault> {
    ReadFault::new(format!("this V8 heap snapshot is damaged: {cause}"))
}

fn array<'a, T>(scanner: &mut Scanner<'a>, item: impl Fn(&mut Scanner<'a>) -> Scanned<T>) -> Scanned<Vec<T>> {
    let mut items = Vec::new();
    let mut more = scanner.open(b'[', "an array")?;
    while more {
        scanner.peek();
        items.push(item(scanner)?);
        more = scanner.more(b']')?;
    }
    Ok(items)
}

fn places<const N: usize>(fields: &[String], wanted: [&str; N]) -> Scanned<[usize; N]> {
    let places: Option<Vec<_>> =
        wanted.iter().map(|name| fields.iter().position(|field| field == name)).collect();
    places.and_then(|places| places.try_into().ok()).ok_or_else(|| damaged("its `meta` lacks a field"))
}

fn type_name(types: &[serde_json::Value], index: u64) -> Scanned<&str> {
    types
        .first()
        .and_then(|names| names[index as usize].as_str())
        .ok_or_else(|| damaged("a type is out of range"))
}

impl<'a> V8Graph<'a> {
    pub fn read(bytes: &'a [u8]) -> Scanned<Self> {
        let mut scanner = Scanner::new(bytes);
        let (mut header, mut nodes, mut edges, mut strings) = (None, None, None, None);
        let number =
            |scanner: &mut Scanner<'_>| scanner.natural().ok_or_else(|| scanner.expected("a whole number"));
        scanner.members("a snapshot", |scanner, key, _| {
            match &*key {
                "snapshot" => {
                    header = Some(scanner.parse::<Header>(&key, "the description of a heap snapshot")?)
                }
                "nodes" => nodes = Some(array(scanner, number)?),
                "edges" => edges = Some(array(scanner, number)?),
                "strings" => strings = Some(array(scanner, |scanner| scanner.string("a string"))?),
                _ => drop(scanner.skip_value()?),
            }
            Ok(())
        })?;
        scanner.expect_end()?;
        let (Some(Header { meta }), Some(nodes), Some(edges), Some(strings)) =
            (header, nodes, edges, strings)
        else {
            return Err(damaged("it lacks its `nodes`, `edges` or `strings`"));
        };
        let is_astral = |c| ('\u{10000}'..crate::strings::FIRST_STAND_IN).contains(&c);
        let has_whole_characters = strings.iter().any(|text| text.contains(is_astral));
        let mut graph = Self {
            nodes: Vec::new(),
            has_small_integers: false,
            has_whole_characters,
            edges: Vec::new(),
            strings,
        };
        graph.add_nodes(&meta, &nodes)?;
        graph.add_edges(&meta, &edges)?;
        let is_whole = nodes.len() % meta.node_fields.len() == 0
            && graph.nodes.last().map_or(0, |last| last.edges.end) == graph.edges.len();
        if is_whole { Ok(graph) } else { Err(damaged("its nodes and edges do not tally")) }
    }

    fn add_nodes(&mut self, meta: &Meta, numbers: &[u64]) -> Scanned<()> {
        let fields = places(&meta.node_fields, ["type", "name", "id", "self_size", "edge_count"])?;
        let mut first_edge = 0_usize;
        for record in numbers.chunks_exact(meta.node_fields.len()) {
            let [kind, name, id, size, edge_count] = fields.map(|field| record[field]);
            let kind = match type_name(&meta.node_types, kind)? {
                "object" | "regexp" => V8NodeKind::Object,
                "closure" => V8NodeKind::Function,
                "string" => V8NodeKind::String,
                "concatenated string" => V8NodeKind::JoinedString,
                "number" => V8NodeKind::Number,
                "symbol" => V8NodeKind::Symbol,
                _ => V8NodeKind::Other,
            };
            if name >= self.strings.len() as u64 {
                return Err(damaged("a node's name is out of range"));
            }
            self.has_small_integers |=
                kind == V8NodeKind::Number && self.strings[name as usize] == "smi number";
            let edges = first_edge..first_edge.saturating_add(edge_count as usize);
            first_edge = edges.end;
            self.nodes.push(V8Node { kind, id, size, name: name as usize, edges });
        }
        Ok(())
    }

    fn add_edges(&mut self, meta: &Meta, numbers: &[u64]) -> Scanned<()> {
        let fields = places(&meta.edge_fields, ["type", "name_or_index", "to_node"])?;
        let width = meta.node_fields.len() as u64;
        for record in numbers.chunks_exact(meta.edge_fields.len()) {
            let [kind, label, to] = fields.map(|field| record[field]);
            let kind = match type_name(&meta.edge_types, kind)? {
                "property" => EdgeKind::Property,
                "element" => EdgeKind::Element,
                "internal" => EdgeKind::Internal,
                "hidden" => EdgeKind::Hidden,
                _ => EdgeKind::Other,
            };
            let is_named = matches!(kind, EdgeKind::Property | EdgeKind::Internal);
            if to % width != 0
                || to / width >= self.nodes.len() as u64
                || is_named && label >= self.strings.len() as u64
            {
                return Err(damaged("an edge is out of range"));
            }
            self.edges.push(V8Edge { kind, label: label as u32, to: (to / width) as u32 });
        }
        Ok(())
    }

    pub fn name(&self, node: &V8Node) -> &str {
        &self.strings[node.name]
    }

    /// The edges of one kind, each with its target.
    pub fn edges(&self, node: &V8Node, kind: EdgeKind) -> impl Iterator<Item = (u32, &V8Node)> {
        let edges = self.edges[node.edges.clone()].iter().filter(move |edge| edge.kind == kind);
        edges.map(|edge| (edge.label, &self.nodes[edge.to as usize]))
    }

    /// For properties and internal edges.
    pub fn named_edges(&self, node: &V8Node, kind: EdgeKind) -> impl Iterator<Item = (&str, &V8Node)> {
        self.edges(node, kind).map(|(label, to)| (&*self.strings[label as usize], to))
    }

    pub fn property(&self, node: &V8Node, name: &str) -> Option<&V8Node> {
        self.named_edges(node, EdgeKind::Property).find(|edge| edge.0 == name).map(|edge| edge.1)
    }

    pub fn internal(&self, node: &V8Node, name: &str) -> Option<&V8Node> {
        self.named_edges(node, EdgeKind::Internal).find(|edge| edge.0 == name).map(|edge| edge.1)
    }

    /// The keys of the fields that an object may have, from its hidden class or its dictionary.
    pub fn keys(&self, node: &V8Node) -> impl Iterator<Item = &V8Node> {
        let described = self.internal(node, "map").and_then(|map| self.internal(map, "descriptors"));
        let described =
            described.into_iter().flat_map(|keys| self.slots(keys)).filter(|slot| slot.0 % 3 == 0);
        let dictionary =
            self.internal(node, "properties").filter(|held| self.name(held) == "(object properties)");
        let mut listed: Vec<_> = dictionary.into_iter().flat_map(|held| self.slots(held)).collect();
        // An entry is a key, a value and a number, so a value is what directly follows a key.
        listed.dedup_by(|next, key| next.0 == key.0.wrapping_add(1));
        described.chain(listed).map(|(_, key)| key)
    }

    /// What one of V8's own arrays holds, by index. Small integers are not among it.
    pub fn slots(&self, array: &V8Node) -> impl Iterator<Item = (u64, &V8Node)> {
        self.named_edges(array, EdgeKind::Internal).filter_map(|(name, to)| Some((name.parse().ok()?, to)))
    }
}
