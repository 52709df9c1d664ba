//! Traces in the Informal Trace Format, as Quint and Apalache write them.
//!
//! Each state is a heap with one object of type `Root`, whose fields are the variables. Records and
//! variants are objects too, and have the same id wherever in the trace they are equal.

mod tree;

use std::collections::BTreeMap;

use foldhash::HashMap;
use tree::{Json, JsonMembers, JsonNode};

use crate::error::{ReadFault, Scanned};
use crate::word::tag;
use crate::{Heap, HeapBuilder, HeapFormat, Id, Limits, TraceStep, Word, number};

const ROOT_ID: u64 = 0;

/// Gives at least one state.
pub(crate) fn read(bytes: &[u8], limits: &Limits) -> Scanned<Vec<Heap>> {
    let trace = JsonNode::parse(bytes)?;
    let states = trace.get("states").and_then(JsonNode::as_array).filter(|states| !states.is_empty());
    let states = states.ok_or_else(|| trace.fault("`states` must list at least one state"))?;
    let loop_start = loop_start(&trace, states.len())?;
    let (vars, params) = (names(&trace, "vars")?, names(&trace, "params")?);
    let mut reader = ItfReader { limits, ids: HashMap::default(), objects: BTreeMap::new() };
    let mut heaps = Vec::new();
    for (index, state) in states.iter().enumerate() {
        let members =
            state.as_object().ok_or_else(|| state.fault(format!("state {index} is not an object")))?;
        let mut values: BTreeMap<&str, _> = members.iter().map(|(name, node)| (&**name, node)).collect();
        values.remove("#meta");
        // Parameters need only be given in the first state.
        for (param, value) in params.iter().filter_map(|&param| Some((param, states[0].get(param)?))) {
            values.entry(param).or_insert(value);
        }
        if let Some(missing) = vars.iter().chain(&params).find(|&&name| !values.contains_key(name)) {
            return Err(state.fault(format!("state {index} has no value for {missing:?}")));
        }
        let mut builder = reader.state(&values)?;
        let metadata = builder.metadata_mut();
        (metadata.format, metadata.seq) = (HeapFormat::Itf, Some(index as u64));
        metadata.step = Some(TraceStep { index, count: states.len(), loop_start });
        heaps.push(builder.finish()?);
    }
    Ok(heaps)
}

fn loop_start(trace: &JsonNode<'_>, count: usize) -> Scanned<Option<usize>> {
    let Some(node) = trace.get("loop").filter(|node| !matches!(node.json, Json::Null)) else {
        return Ok(None);
    };
    let start = if let Json::Number(text) = node.json { text.parse().ok() } else { None };
    match start.filter(|&start| start < count) {
        None => Err(node.fault(format!("`loop` must be the number of a state, from 0 to {}", count - 1))),
        start => Ok(start),
    }
}

fn names<'t>(trace: &'t JsonNode<'_>, key: &str) -> Scanned<Vec<&'t str>> {
    let Some(list) = trace.get(key) else { return Ok(Vec::new()) };
    let names = list.as_array().and_then(|list| list.iter().map(JsonNode::as_str).collect());
    names.ok_or_else(|| list.fault(format!("`{key}` must be a list of names")))
}

/// `bank::ledger::balance` is `balance`, unless another variable would be too.
fn short_name<'t>(name: &'t str, mut all: impl Iterator<Item = &'t str>) -> &'t str {
    let last = |name: &'t str| name.rsplit("::").next().unwrap_or(name);
    if all.any(|other| other != name && last(other) == last(name)) { name } else { last(name) }
}

/// A value in a form that is equal for equal values: numbers are canonical, and sets and maps sorted.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum ItfTerm<'t> {
    Bool(bool),
    Number(String),
    Str(&'t str),
    Enum(&'t str),
    Unserializable(&'t str),
    Object(u64),
    List(Vec<Self>),
    Tuple(Vec<Self>),
    Set(Vec<Self>),
    Map(Vec<[Self; 2]>),
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct ItfObject<'t> {
    type_name: &'t str,
    fields: Vec<(&'t str, ItfTerm<'t>)>,
}

struct ItfReader<'t> {
    limits: &'t Limits,
    /// For the whole trace.
    ids: HashMap<ItfObject<'t>, u64>,
    /// Those of the state in hand, by id.
    objects: BTreeMap<u64, ItfObject<'t>>,
}

impl<'t> ItfReader<'t> {
    fn state(&mut self, values: &BTreeMap<&'t str, &'t JsonNode<'t>>) -> Scanned<HeapBuilder> {
        let field = |(&name, &node)| Ok((short_name(name, values.keys().copied()), self.term(node)?));
        let fields = values.iter().map(field).collect::<Scanned<_>>()?;
        self.objects.insert(ROOT_ID, ItfObject { type_name: "Root", fields });
        let mut builder = HeapBuilder::new();
        for (id, ItfObject { type_name, fields }) in std::mem::take(&mut self.objects) {
            let ty = builder.type_named(type_name);
            let object = builder.add_object(ty, Id::Int(id.into()));
            for (name, term) in fields {
                let word = term.word(&mut builder);
                builder.set_field(object, name, word);
            }
        }
        let root = ItfTerm::Object(ROOT_ID).word(&mut builder);
        builder.set_root("this", root);
        Ok(builder)
    }

    /// The parser of the tree bounds the depth of this recursion.
    fn term(&mut self, node: &'t JsonNode<'t>) -> Scanned<ItfTerm<'t>> {
        let members = match &node.json {
            Json::Null => return Err(node.fault("ITF has no `null`")),
            Json::Bool(value) => return Ok(ItfTerm::Bool(*value)),
            Json::Number(text) => return self.number(node, text),
            Json::Str(text) => return Ok(ItfTerm::Str(text)),
            Json::Array(_) => return self.items(node).map(ItfTerm::List),
            Json::Object(members) => members,
        };
        match members.first_key_value().filter(|_| members.len() == 1).map(|(key, inner)| (&**key, inner)) {
            Some(("#bigint", digits)) => self.big_integer(digits),
            Some(("#tup", items)) => self.items(items).map(ItfTerm::Tuple),
            Some(("#set", items)) => Ok(ItfTerm::Set(sorted(self.items(items)?))),
            Some(("#map", pairs)) => {
                let pair = |term| match term {
                    ItfTerm::List(pair) => pair.try_into().ok(),
                    _ => None,
                };
                let entries: Option<_> = self.items(pairs)?.into_iter().map(pair).collect();
                Ok(ItfTerm::Map(sorted(entries.ok_or_else(|| pairs.fault("a `#map` must list pairs"))?)))
            }
            Some(("#unserializable", text)) => Ok(ItfTerm::Unserializable(text.as_str().unwrap_or_default())),
            _ => self.record_or_variant(node, members),
        }
    }

    fn number(&self, node: &JsonNode<'_>, text: &str) -> Scanned<ItfTerm<'t>> {
        let text = number::canonical(text, self.limits.max_digits);
        Ok(ItfTerm::Number(
            text.ok_or_else(|| ReadFault::too_many_digits(node.offset, self.limits))?.into_owned(),
        ))
    }

    fn big_integer(&self, node: &JsonNode<'_>) -> Scanned<ItfTerm<'t>> {
        let text = node.as_str().unwrap_or_default();
        let magnitude = text.strip_prefix('-').unwrap_or(text);
        if magnitude.is_empty() || !magnitude.bytes().all(|byte| byte.is_ascii_digit()) {
            return Err(node.fault("a `#bigint` must hold a string of digits"));
        }
        // With an exponent, leading zeros are dropped too.
        self.number(node, &format!("{text}e0"))
    }

    fn items(&mut self, list: &'t JsonNode<'t>) -> Scanned<Vec<ItfTerm<'t>>> {
        let items =
            list.as_array().ok_or_else(|| list.fault("a `#set`, `#map` or `#tup` must hold a list"))?;
        items.iter().map(|item| self.term(item)).collect()
    }

    fn record_or_variant(
        &mut self,
        node: &'t JsonNode<'t>,
        members: &'t JsonMembers<'t>,
    ) -> Scanned<ItfTerm<'t>> {
        if let Some(key) = members.keys().find(|key| key.starts_with('#')) {
            return Err(node.fault(format!("{key:?} is no form of ITF, or does not stand alone")));
        }
        let Some((tag, payload)) = as_variant(node) else { return self.record("Record", members) };
        if is_unit(payload) {
            return Ok(ItfTerm::Enum(tag));
        }
        let is_record = |inner: &&JsonMembers<'_>| !inner.keys().any(|key| key.starts_with('#'));
        match payload.as_object().filter(is_record).filter(|_| as_variant(payload).is_none()) {
            Some(record) => self.record(tag, record),
            None => {
                let fields = vec![("value", self.term(payload)?)];
                Ok(self.object(ItfObject { type_name: tag, fields }))
            }
        }
    }

    fn record(&mut self, type_name: &'t str, members: &'t JsonMembers<'t>) -> Scanned<ItfTerm<'t>> {
        let fields = members.iter().map(|(name, node)| Ok((&**name, self.term(node)?)));
        let fields = fields.collect::<Scanned<_>>()?;
        Ok(self.object(ItfObject { type_name, fields }))
    }

    fn object(&mut self, object: ItfObject<'t>) -> ItfTerm<'t> {
        let next = ROOT_ID + 1 + self.ids.len() as u64;
        let id = *self.ids.entry(object.clone()).or_insert(next);
        self.objects.insert(id, object);
        ItfTerm::Object(id)
    }
}

/// A variant has a `tag` and a `value`, and nothing else.
fn as_variant<'t>(node: &'t JsonNode<'t>) -> Option<(&'t str, &'t JsonNode<'t>)> {
    let members = node.as_object().filter(|members| members.len() == 2)?;
    Some((members.get("tag")?.as_str()?, members.get("value")?))
}

/// Quint writes no payload as the empty tuple, and once wrote the empty record. Apalache has a unit.
fn is_unit(payload: &JsonNode<'_>) -> bool {
    match payload.as_object().map(JsonMembers::len) {
        Some(0) => true,
        Some(1) => {
            payload.get("#tup").and_then(JsonNode::as_array).is_some_and(<[_]>::is_empty)
                || payload.get("tag").and_then(JsonNode::as_str) == Some("UNIT")
        }
        _ => payload.as_str() == Some("U_OF_UNIT"),
    }
}

fn sorted<T: Ord>(mut items: Vec<T>) -> Vec<T> {
    items.sort();
    items
}

impl ItfTerm<'_> {
    fn word(&self, builder: &mut HeapBuilder) -> Word {
        let (items, tag) = match self {
            Self::Bool(value) => return Word::bool(*value),
            Self::Number(text) => return builder.heap.store.number(text),
            Self::Str(text) => return builder.string(text),
            Self::Enum(name) => return builder.enum_constant(name),
            Self::Unserializable(_) => return Word::CUT,
            Self::Object(id) => return builder.reference(Id::Int((*id).into())),
            Self::List(items) => (&items[..], tag::LIST),
            Self::Tuple(items) => (&items[..], tag::TUPLE),
            Self::Set(items) => (&items[..], tag::SET),
            Self::Map(entries) => (entries.as_flattened(), tag::MAP),
        };
        let words: Vec<_> = items.iter().map(|item| item.word(builder)).collect();
        builder.heap.store.container(tag, &words)
    }
}
