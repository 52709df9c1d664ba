//! What an object's prototypes say about its type.

use foldhash::HashSet;

use super::graph::{EdgeKind, V8Graph, V8Node, V8NodeKind};
use crate::word::tag;

const MAX_PROTOTYPES: usize = 256;

/// Built-in classes whose value lies where a snapshot does not show it.
const OPAQUE: [&str; 6] = ["BigInt", "Boolean", "Number", "String", "URL", "WeakRef"];
/// Built-in collections whose items a snapshot does not show.
const UNREAD: [&str; 7] =
    ["ArrayBuffer", "SharedArrayBuffer", "DataView", "TypedArray", "URLSearchParams", "Headers", "FormData"];

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum JsRole {
    Object,
    /// With the tag of its contents.
    Container(u8),
    UnreadContainer,
    Date,
    Opaque,
}

pub(super) struct JsClass<'a> {
    pub name: String,
    pub supers: Vec<String>,
    pub role: JsRole,
    /// Getters, and defaults on a prototype.
    pub inherited: Vec<&'a str>,
}

pub(super) struct JsClasses<'a> {
    graph: &'a V8Graph<'a>,
    /// The names of the functions in the program's own scripts.
    own_names: HashSet<&'a str>,
}

impl<'a> JsClasses<'a> {
    pub fn new(graph: &'a V8Graph<'a>) -> Self {
        let is_class =
            |node: &&V8Node| node.kind == V8NodeKind::Function && graph.property(node, "prototype").is_some();
        let own = graph.nodes.iter().filter(is_class).filter(|class| is_own(graph, class));
        Self { graph, own_names: own.map(|class| graph.name(class)).collect() }
    }

    /// `name` is what V8 calls the objects that have this prototype.
    pub fn describe(&self, name: &'a str, prototype: Option<&'a V8Node>) -> JsClass<'a> {
        let graph = self.graph;
        let chain = std::iter::successors(prototype, |prototype| graph.property(prototype, "__proto__"));
        let chain: Vec<_> = chain.take(MAX_PROTOTYPES).collect();
        let constructors = chain.iter().filter_map(|prototype| graph.property(prototype, "constructor"));
        let mut lineage: Vec<_> =
            constructors.map(|class| (graph.name(class), is_own(graph, class))).collect();
        if lineage.first().is_none_or(|first| first.0 != name) {
            lineage.insert(0, (name, self.own_names.contains(name)));
        }
        let role = lineage.iter().filter(|(_, is_own)| !is_own).find_map(|&(class, _)| built_in_role(class));
        let mut names = lineage.iter().map(|&(class, is_own)| self.full_name(class, is_own));
        let name = names.next().unwrap_or_default();
        let supers = names.filter(|class| ![&name, "Object", ""].contains(&class.as_str())).collect();
        let inherited = chain.iter().flat_map(|prototype| inherited(graph, prototype)).collect();
        JsClass { name, supers, role: role.unwrap_or(JsRole::Object), inherited }
    }

    /// Node has an `Event` and a `Socket` of its own, which a specification of the program's does not mean.
    fn full_name(&self, class: &str, is_own: bool) -> String {
        let is_shared = !is_own && class != "Object" && !class.is_empty() && self.own_names.contains(class);
        if is_shared { format!("BuiltIn{class}") } else { class.to_owned() }
    }
}

/// Whether a function is from a script of the program or its libraries, and not of V8 or Node.
fn is_own(graph: &V8Graph<'_>, function: &V8Node) -> bool {
    let shared = graph.internal(function, "shared");
    let script = shared.and_then(|shared| {
        graph.internal(shared, "script").or(graph.internal(shared, "script_or_debug_info"))
    });
    script.is_some_and(|script| {
        !graph.name(script).trim_start_matches("system / Script / ").starts_with("node:")
    })
}

fn built_in_role(class: &str) -> Option<JsRole> {
    Some(match class {
        "Array" => JsRole::Container(tag::LIST),
        "Map" | "WeakMap" => JsRole::Container(tag::MAP),
        "Set" | "WeakSet" => JsRole::Container(tag::SET),
        "Date" => JsRole::Date,
        _ if OPAQUE.contains(&class) => JsRole::Opaque,
        _ if UNREAD.contains(&class) => JsRole::UnreadContainer,
        _ => return None,
    })
}

/// The members of a prototype that are no methods.
fn inherited<'a>(graph: &'a V8Graph<'a>, prototype: &'a V8Node) -> Vec<&'a str> {
    let names = graph.keys(prototype).filter(|key| key.kind == V8NodeKind::String).map(|key| graph.name(key));
    let with_edges = graph.named_edges(prototype, EdgeKind::Property).map(|(name, _)| name);
    let is_method =
        |name: &&str| graph.property(prototype, name).is_some_and(|value| value.kind == V8NodeKind::Function);
    names
        .chain(with_edges)
        .filter(|name| *name != "__proto__" && !name.starts_with("<symbol") && !is_method(name))
        .collect()
}
