//! Traces in the Informal Trace Format, as Quint and Apalache write them, as dumps.
//!
//! Each state is one object of type `Root`, whose fields are the variables. Records and variants are
//! objects too, and are the same object wherever they are equal.

use std::collections::BTreeMap;

use serde_json::{Map, Value, json};

const ROOT_ID: usize = 0;

pub struct Itf {
    /// One for each state, in the dump format.
    pub dumps: Vec<Vec<u8>>,
    /// The state that follows the last, if the trace is a lasso.
    pub loop_start: Option<usize>,
}

/// An error starts with `name`, and says where in the trace the fault is.
pub fn read(name: &str, text: &str) -> Result<Itf, String> {
    let trace: Value = serde_json::from_str(text.trim_start_matches('\u{feff}')).map_err(|error| {
        format!("{name}:{}:{}: this is not valid JSON: {error}", error.line(), error.column())
    })?;
    convert(&trace).map_err(|fault| format!("{name}: {fault}"))
}

fn convert(trace: &Value) -> Result<Itf, String> {
    let states = trace["states"]
        .as_array()
        .filter(|states| !states.is_empty())
        .ok_or("`states` must list at least one state")?;
    let loop_start = match &trace["loop"] {
        Value::Null => None,
        start => {
            let start = start
                .as_u64()
                .and_then(|start| usize::try_from(start).ok())
                .filter(|&start| start < states.len());
            Some(
                start
                    .ok_or(format!("`loop` must be the number of a state, from 0 to {}", states.len() - 1))?,
            )
        }
    };
    let (vars, params) = (names(trace, "vars")?, names(trace, "params")?);
    let mut converter = Converter::default();
    let mut dumps = Vec::new();
    for (index, state) in states.iter().enumerate() {
        let mut members = state.as_object().ok_or(format!("state {index} is not an object"))?.clone();
        members.remove("#meta");
        // Parameters need only be given in the first state.
        for &param in &params {
            if let Some(value) = states[0].get(param) {
                members.entry(param).or_insert_with(|| value.clone());
            }
        }
        if let Some(missing) = vars.iter().chain(&params).find(|&&var| !members.contains_key(var)) {
            return Err(format!("state {index} has no value for {missing:?}"));
        }
        let dump = converter.dump(&members, index).map_err(|fault| format!("state {index}: {fault}"))?;
        dumps.push(dump.to_string().into_bytes());
    }
    Ok(Itf { dumps, loop_start })
}

fn names<'t>(trace: &'t Value, key: &str) -> Result<Vec<&'t str>, String> {
    let Some(list) = trace.get(key) else { return Ok(Vec::new()) };
    let names = list.as_array().and_then(|list| list.iter().map(Value::as_str).collect());
    names.ok_or(format!("`{key}` must be a list of names"))
}

/// `bank::ledger::balance` is `balance`, unless another variable would be too.
fn short_name<'n>(name: &'n str, members: &Map<String, Value>) -> &'n str {
    let last = |name: &'_ str| name.rsplit("::").next().unwrap_or_default().len();
    let short = &name[name.len() - last(name)..];
    let is_shared =
        || members.keys().any(|other| other != name && &other[other.len() - last(other)..] == short);
    if short != name && is_shared() { name } else { short }
}

#[derive(Default)]
struct Converter {
    /// By type and fields, for the whole trace.
    ids: BTreeMap<String, usize>,
    /// Those of the state in hand, by id.
    objects: BTreeMap<usize, Value>,
}

impl Converter {
    fn dump(&mut self, members: &Map<String, Value>, index: usize) -> Result<Value, String> {
        let fields: Map<_, _> = self
            .fields(members)?
            .into_iter()
            .map(|(name, value)| (short_name(&name, members).to_owned(), value))
            .collect();
        self.objects.insert(ROOT_ID, json!({"id": ROOT_ID, "type": "Root", "fields": fields}));
        let objects: Vec<_> = std::mem::take(&mut self.objects).into_values().collect();
        Ok(json!({"embee": 1, "seq": index, "roots": {"this": {"ref": ROOT_ID}}, "objects": objects}))
    }

    fn fields(&mut self, members: &Map<String, Value>) -> Result<BTreeMap<String, Value>, String> {
        let field = |(name, value): (&String, _)| {
            Ok((name.clone(), self.value(value).map_err(|fault| format!("in {name:?}: {fault}"))?))
        };
        members.iter().map(field).collect()
    }

    // The JSON parser bounds the depth of this recursion.
    fn value(&mut self, value: &Value) -> Result<Value, String> {
        let members = match value {
            Value::Null => return Err("ITF has no `null`".to_owned()),
            Value::Number(number) if number.is_f64() => {
                return Err(format!("{number} must be an integer, and a large one a `#bigint`"));
            }
            Value::Array(_) => return Ok(self.items(value)?.into()),
            Value::Object(members) => members,
            scalar => return Ok(scalar.clone()),
        };
        let mut entries = members.iter().map(|(key, value)| (key.as_str(), value));
        match (entries.next(), entries.next()) {
            (Some(("#bigint", digits)), None) => integer(digits),
            (Some(("#tup", items)), None) => Ok(json!({"tuple": self.items(items)?})),
            (Some(("#set", items)), None) => Ok(json!({"set": sorted(self.items(items)?)})),
            (Some(("#map", pairs)), None) => {
                let pairs = self.items(pairs)?;
                if !pairs.iter().all(|pair| pair.as_array().is_some_and(|pair| pair.len() == 2)) {
                    return Err("a `#map` must list pairs".to_owned());
                }
                Ok(json!({"map": sorted(pairs)}))
            }
            (Some(("#unserializable", _)), None) => Ok(json!({"cut": true})),
            _ => self.record(members),
        }
    }

    fn items(&mut self, list: &Value) -> Result<Vec<Value>, String> {
        list.as_array()
            .ok_or("a `#set`, `#map` or `#tup` must hold a list")?
            .iter()
            .map(|item| self.value(item))
            .collect()
    }

    fn record(&mut self, members: &Map<String, Value>) -> Result<Value, String> {
        if let Some(key) = members.keys().find(|key| key.starts_with('#')) {
            return Err(format!("{key:?} is no form of ITF, or does not stand alone"));
        }
        let (Some(Value::String(tag)), Some(payload), 2) =
            (members.get("tag"), members.get("value"), members.len())
        else {
            let fields = self.fields(members)?;
            return Ok(self.object("Record", fields));
        };
        // Quint writes no payload as the empty tuple, once as the empty record; Apalache has a unit.
        if [json!({}), json!({"#tup": []}), json!({"tag": "UNIT"}), json!("U_OF_UNIT")].contains(payload) {
            return Ok(json!({"enum": tag}));
        }
        let fields = match payload
            .as_object()
            .filter(|inner| inner.keys().all(|key| !key.starts_with('#') && key != "tag"))
        {
            Some(record) => self.fields(record)?,
            None => BTreeMap::from([("value".to_owned(), self.value(payload)?)]),
        };
        Ok(self.object(tag, fields))
    }

    fn object(&mut self, type_name: &str, fields: BTreeMap<String, Value>) -> Value {
        let mut object = json!({"type": type_name, "fields": fields});
        let next = ROOT_ID + 1 + self.ids.len();
        let id = *self.ids.entry(object.to_string()).or_insert(next);
        object["id"] = id.into();
        self.objects.insert(id, object);
        json!({"ref": id})
    }
}

fn integer(digits: &Value) -> Result<Value, String> {
    let is_integer = |text: &&str| {
        let magnitude = text.strip_prefix('-').unwrap_or(text);
        !magnitude.is_empty() && magnitude.bytes().all(|byte| byte.is_ascii_digit())
    };
    let text = digits.as_str().filter(is_integer).ok_or("a `#bigint` must hold a string of digits")?;
    Ok(text.parse::<i64>().map_or_else(|_| json!({"int": text}), Value::from))
}

/// Equal sets must read alike, whatever order they were written in.
fn sorted(mut items: Vec<Value>) -> Vec<Value> {
    items.sort_by_cached_key(Value::to_string);
    items
}
