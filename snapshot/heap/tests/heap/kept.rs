//! A base against a model of the heap, under random changes.

use std::collections::{BTreeMap, BTreeSet};

use embee_heap::kept::{Base, ChangeError, DumpRole, Wanted, WantedItems, When};
use embee_heap::{Id, Limits};
use fastrand::Rng;
use serde_json::{Value, json};

#[derive(Clone, PartialEq)]
struct Object {
    fields: Vec<Value>,
    /// Only an object with an odd id has any.
    items: Vec<Value>,
}

#[derive(Default)]
struct Model {
    objects: BTreeMap<u64, Object>,
    roots: Vec<Value>,
    /// A static field of the lists' type, which counts only while there is a list.
    shared: Value,
}

fn record(id: u64, object: &Object) -> Value {
    let fields = json!({"a": object.fields[0], "ref": object.fields[1]});
    match id % 2 {
        0 => json!({"id": id, "type": "Node", "fields": fields}),
        _ => json!({"id": id, "type": "List", "fields": fields, "value": object.items}),
    }
}

impl Model {
    fn value(&self, rng: &mut Rng) -> Value {
        let id = rng.choice(self.objects.keys());
        match rng.u8(..8) {
            0 => json!(rng.u8(..3)),
            1 => json!("{\"ref\":7}"),
            2 => json!({"tuple": [id.map(|id| json!({"ref": id})), "ref"]}),
            3 | 4 => Value::Null,
            _ => id.map_or(Value::Null, |id| json!({"ref": id})),
        }
    }

    fn reached(&self) -> BTreeSet<u64> {
        let (mut pending, mut reached) = (self.roots.clone(), BTreeSet::new());
        while let Some(value) = pending.pop() {
            pending.extend(value["tuple"].as_array().cloned().unwrap_or_default());
            if let Some(id) = value["ref"].as_u64().filter(|&id| reached.insert(id)) {
                pending.extend(self.objects[&id].fields.iter().chain(&self.objects[&id].items).cloned());
                pending.extend((id % 2 == 1).then(|| self.shared.clone()));
            }
        }
        reached
    }

    fn line(&self, objects: Vec<Value>, has_lists: bool) -> Vec<u8> {
        let types = if has_lists { json!({"List": {"statics": {"shared": self.shared}}}) } else { json!({}) };
        let roots = json!({"this": self.roots[0], "other": self.roots[1]});
        json!({"embee": 1, "roots": roots, "types": types, "objects": objects}).to_string().into_bytes()
    }

    fn state(&self) -> BTreeMap<u64, Value> {
        self.reached().into_iter().map(|id| (id, record(id, &self.objects[&id]))).collect()
    }

    /// Drops the garbage, as an agent does.
    fn whole(&mut self) -> Vec<u8> {
        let state = self.state();
        let has_lists = state.keys().any(|id| id % 2 == 1);
        self.objects.retain(|id, _| state.contains_key(id));
        self.shared = if has_lists { self.shared.take() } else { Value::Null };
        self.line(state.into_values().collect(), has_lists)
    }

    fn change(&mut self, rng: &mut Rng, next_id: &mut u64) -> Vec<u8> {
        let mut touched: BTreeSet<_> =
            (0..rng.u8(..4)).filter_map(|_| rng.choice(self.objects.keys()).copied()).collect();
        let first_new = *next_id;
        for _ in 0..rng.u8(..3) {
            self.objects.insert(*next_id, Object { fields: vec![Value::Null; 2], items: Vec::new() });
            touched.insert(*next_id);
            *next_id += 1;
        }
        let mut records = Vec::new();
        for id in touched {
            let mut object = self.objects[&id].clone();
            object.fields[rng.usize(..2)] = self.value(rng);
            let (mut edits, mut at) = (Vec::new(), 0);
            while id % 2 == 1 && rng.u8(..3) > 0 {
                at = rng.usize(at..=object.items.len());
                let count = rng.usize(..=(object.items.len() - at).min(2));
                edits.push((at, count, (0..rng.u8(..3)).map(|_| self.value(rng)).collect::<Vec<_>>()));
                at += count;
            }
            for (at, count, items) in edits.iter().rev() {
                object.items.splice(*at..at + count, items.clone());
            }
            let mut record = record(id, &object);
            if id % 2 == 1 && id < first_new && rng.bool() {
                record.as_object_mut().unwrap().remove("value");
                record["edits"] = json!(edits);
            }
            records.push(record);
            self.objects.insert(id, object);
        }
        if rng.u8(..4) == 0 {
            self.roots[rng.usize(..2)] = self.value(rng);
        }
        if rng.u8(..20) == 0 {
            self.shared = self.value(rng);
        }
        self.line(records, true)
    }
}

fn objects(dump: &[u8], key: &str) -> BTreeMap<u64, Value> {
    let dump: Value = serde_json::from_slice(dump).unwrap();
    let objects = dump[key].as_array().cloned().unwrap_or_default();
    objects.into_iter().map(|object| (object["id"].as_u64().unwrap(), object)).collect()
}

#[test]
fn a_base_follows_its_model_through_garbage_and_cycles() {
    let mut most_left = 0;
    for seed in 0..25 {
        let (mut rng, mut next_id) = (Rng::with_seed(seed), 1);
        let mut model = Model { roots: vec![Value::Null; 2], ..Model::default() };
        let mut base = Base::new(&model.whole(), Limits::default()).unwrap();
        base.track();
        for _ in 0..120 {
            let (before, shape) = (model.state(), base.step().unwrap().shapes[1].clone());
            let change = model.change(&mut rng, &mut next_id);
            if rng.u8(..15) == 0 { base.replace(&model.whole()) } else { base.apply(&change) }.unwrap();
            let after = model.state();
            assert_eq!(objects(&base.dump(When::After), "objects"), after, "seed {seed}");
            assert_eq!(objects(&base.dump(When::Before), "objects"), before, "seed {seed}");

            let step = base.step().unwrap();
            assert_eq!((step.object_count, &step.shapes[0]), (after.len(), &shape), "seed {seed}");
            let ids = |slots: &[u32], when: When| -> BTreeSet<u64> {
                let skeleton = base.skeleton(&step.shapes[when as usize]).unwrap();
                let wanted: Vec<_> = slots
                    .iter()
                    .map(|&object| Wanted { object, items: WantedItems::All.into(), blanks: 0 })
                    .collect();
                let excerpt = base.excerpt(&skeleton, when, &wanted, &[]).unwrap();
                let number = |id| if let Id::Int(id) = id { id as u64 } else { panic!("{id}") };
                excerpt.objects.iter().map(|&object| number(excerpt.heap.id(object))).collect()
            };
            let only = |ours: &BTreeMap<u64, Value>, theirs: &BTreeMap<u64, Value>| -> BTreeSet<u64> {
                ours.keys().filter(|id| !theirs.contains_key(id)).copied().collect()
            };
            assert_eq!(ids(&step.entered, When::After), only(&after, &before), "seed {seed}");
            assert_eq!(ids(&step.left, When::Before), only(&before, &after), "seed {seed}");
            let changed = ids(&step.changed, When::After);
            let differs = |id: &&u64| after.get(id).is_some_and(|record| *record != before[id]);
            assert!(before.keys().filter(differs).all(|id| changed.contains(id)), "seed {seed}");
            most_left = most_left.max(step.left.len());
        }
    }
    assert!(most_left > 5, "whole structures must have left");
}

const LIST: &str = r#"{"embee":1,"event":"entry","call":4,"roots":{"this":{"ref":1}},"objects":[
    {"id":1,"type":"List","value":[{"ref":2}]},{"id":2,"type":"Node","fields":{}}]}"#;

fn changed(members: &str) -> Result<Base, ChangeError> {
    let mut line = format!(r#"{{"change":3,"roots":{{"this":{{"ref":1}}}},{members}}}"#).into_bytes();
    assert_eq!(DumpRole::strip(&mut line), Ok(DumpRole::Change(3)));
    let mut base = Base::new(LIST.as_bytes(), Limits::default())?;
    base.apply(&line).map(|()| base)
}

#[test]
fn what_a_call_has_cut_off_is_detached() {
    let base = changed(r#""event":"exit","call":4,"objects":[{"id":1,"type":"List","edits":[[0,1,[]]]}]"#);
    let dump = base.unwrap().dump(When::After);
    assert_eq!(objects(&dump, "objects").into_keys().collect::<Vec<_>>(), [1]);
    assert_eq!(objects(&dump, "detached").into_keys().collect::<Vec<_>>(), [2]);
}

#[test]
fn a_change_that_does_not_fit_is_refused() {
    for (members, message) in [
        (r#""objects":[{"id":1,"type":"List","value":[{"ref":9}]}]"#, "the id 9, which its base lacks"),
        (r#""objects":[{"id":1,"type":"List","edits":[[1,1,[]]]}]"#, "edits of the object 1"),
        (r#""objects":[{"id":1,"type":"List","edits":[[1,0,[]],[0,1,[]]]}]"#, "edits of the object 1"),
        (r#""objects":[{"id":2,"type":"Node","edits":[]}]"#, "edits of the object 2"),
        (r#""objects":[{"id":5,"type":"A"},{"id":5,"type":"B"}]"#, "5 has two records"),
        (r#""objects":[{"id":5}]"#, "lacks `id` or `type`"),
        (r#""objects":[{"id":5,"type":"A"#, "cannot be read"),
        (r#""event":"exit","call":5"#, "the call 5"),
        (r#""truncated":true"#, "truncated"),
    ] {
        let error = changed(members).err().unwrap().to_string();
        assert!(error.contains(message), "{members}: {error}");
    }
}
