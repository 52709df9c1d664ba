//! A heap of JSON records, and what an agent would send of it.

use std::collections::{BTreeMap, BTreeSet};

use embee_heap::kept::DumpRole;
use fastrand::Rng;
use serde_json::{Value, json};

pub fn to(id: u64) -> Value {
    json!({"ref": id})
}

/// The object 1 is `this`.
#[derive(Clone, Default)]
pub struct Program {
    objects: BTreeMap<u64, Value>,
    pub argument: Value,
    /// The entries of the types that every dump lists.
    pub types: BTreeMap<&'static str, Value>,
}

impl Program {
    /// `rest` has the object's `fields`, its `value`, or both.
    pub fn add(&mut self, ty: &str, mut rest: Value) -> u64 {
        let id = self.objects.len() as u64 + 1;
        (rest["id"], rest["type"]) = (id.into(), ty.into());
        self.objects.insert(id, rest);
        id
    }

    /// Later objects stay, as garbage.
    pub fn restore(&mut self, earlier: &Self) {
        self.objects.extend(earlier.objects.clone());
        (self.argument, self.types) = (earlier.argument.clone(), earlier.types.clone());
    }

    pub fn type_of(&self, id: u64) -> &Value {
        &self.objects[&id]["type"]
    }

    pub fn field(&mut self, id: u64, name: &str) -> &mut Value {
        &mut self.objects.get_mut(&id).unwrap()["fields"][name]
    }

    pub fn unset(&mut self, id: u64, name: &str) {
        self.objects.get_mut(&id).unwrap()["fields"].as_object_mut().unwrap().remove(name);
    }

    pub fn items(&mut self, id: u64) -> &mut Vec<Value> {
        match &mut self.objects.get_mut(&id).unwrap()["value"] {
            Value::Object(tagged) => tagged.values_mut().next().unwrap(),
            list => list,
        }
        .as_array_mut()
        .unwrap()
    }

    /// Garbage too, which may then come back.
    pub fn any(&self, rng: &mut Rng, ty: &str) -> Option<u64> {
        let ids = if rng.u8(..8) == 0 { self.objects.keys().copied().collect() } else { self.reached() };
        rng.choice(ids.into_iter().filter(|id| self.objects[id]["type"] == ty).collect::<Vec<_>>())
    }

    fn reached(&self) -> BTreeSet<u64> {
        let (mut reached, mut pending) = (BTreeSet::from([1]), vec![&self.objects[&1], &self.argument]);
        pending.extend(self.types.values());
        while let Some(value) = pending.pop() {
            match value {
                Value::Array(items) => pending.extend(items),
                Value::Object(members) => match members.get("ref").and_then(Value::as_u64) {
                    Some(id) => pending.extend(reached.insert(id).then(|| &self.objects[&id])),
                    None => pending.extend(members.values()),
                },
                _ => {}
            }
        }
        reached
    }
}

#[derive(Default)]
pub struct Agent {
    shadow: BTreeMap<u64, Value>,
    hits: u64,
    pub is_redacted: bool,
}

impl Agent {
    pub fn send(&mut self, program: &Program, rng: &mut Rng) -> (DumpRole, Vec<u8>) {
        let is_base = self.hits == 0 || rng.u8(..40) == 0;
        self.hits += 1;
        let head =
            json!({"at": "T.op", "event": "exit", "hit": self.hits, "roots": {"argument": program.argument}});
        self.line(program, head, is_base, rng)
    }

    /// As after a whole dump, which has only what is reachable.
    pub fn forget_garbage(&mut self, program: &Program) {
        let reached = program.reached();
        self.shadow.retain(|id, _| reached.contains(id));
    }

    /// The roots in `line` must reach what the program's `argument` does. The root `this` is added.
    pub fn line(
        &mut self,
        program: &Program,
        mut line: Value,
        is_base: bool,
        rng: &mut Rng,
    ) -> (DumpRole, Vec<u8>) {
        if is_base {
            self.shadow.clear();
        }
        let ids = if is_base { program.reached() } else { program.objects.keys().copied().collect() };
        let mut records = Vec::new();
        for (id, record) in ids.into_iter().map(|id| (id, &program.objects[&id])) {
            match self.shadow.insert(id, record.clone()) {
                Some(old) if old == *record => {}
                Some(old) if rng.bool() => records.push(edited(&old, record)),
                _ => records.push(record.clone()),
            }
        }
        (line["embee"], line["objects"]) = (1.into(), records.into());
        line["roots"]["this"] = to(1);
        for (name, entry) in &program.types {
            line["types"][name] = entry.clone();
            line["types"][name]["always"] = true.into();
        }
        if self.is_redacted {
            line["redacted"] = true.into();
        }
        (if is_base { DumpRole::Base(0) } else { DumpRole::Change(0) }, line.to_string().into_bytes())
    }
}

/// Removes each item that differs and inserts its successor in a separate edit, to give edits of all kinds.
fn edited(old: &Value, new: &Value) -> Value {
    let items = |record: &Value| {
        let value = &record["value"];
        [value, &value["set"], &value["map"]].into_iter().find_map(Value::as_array).cloned()
    };
    let (Some(old), Some(items)) = (items(old), items(new)) else { return new.clone() };
    let (mut edits, mut next) = (Vec::new(), 0);
    for (at, item) in old.iter().enumerate() {
        match items[next..].iter().take(3).position(|it| it == item) {
            Some(skipped) => {
                edits.extend((skipped > 0).then(|| json!([at, 0, items[next..next + skipped]])));
                next += skipped + 1;
            }
            None => edits.push(json!([at, 1, []])),
        }
    }
    edits.push(json!([old.len(), 0, items[next..]]));
    let mut record = new.clone();
    record.as_object_mut().unwrap().remove("value");
    record["edits"] = edits.into();
    record
}
