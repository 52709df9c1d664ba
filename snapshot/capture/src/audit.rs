//! Compares the dump that a change stands for with a fresh one, to test an agent's shadow.

use std::collections::BTreeMap;

use serde_json::{Map, Value};

/// The first part in which the two differ, in words. The order of objects and types does not count.
pub(crate) fn difference(rebuilt: &[u8], fresh: &[u8]) -> Option<String> {
    let (Some(rebuilt), Some(fresh)) = (parts(rebuilt), parts(fresh)) else {
        return Some("one of them is no dump".to_owned());
    };
    // A base keeps the entry of a supertype whose own instances have gone. Without statics, it adds nothing to the state.
    let is_idle = |name: &String| {
        name.starts_with("the type") && !fresh.contains_key(name) && rebuilt[name].get("statics").is_none()
    };
    let differs = |name: &&String| rebuilt.get(*name) != fresh.get(*name) && !is_idle(name);
    let name = rebuilt.keys().chain(fresh.keys()).find(differs)?;
    let [rebuilt, fresh] =
        [&rebuilt, &fresh].map(|parts| parts.get(name).map_or_else(|| "absent".to_owned(), Value::to_string));
    Some(format!("{name} is {rebuilt} by the changes, and {fresh} in the fresh dump"))
}

fn parts(dump: &[u8]) -> Option<BTreeMap<String, Value>> {
    let mut dump: Map<String, Value> = serde_json::from_slice(&without_surrogates(dump)).ok()?;
    let mut parts = BTreeMap::new();
    for (key, noun) in [("roots", "root"), ("types", "type")] {
        let Some(Value::Object(members)) = dump.remove(key) else { continue };
        for (name, mut value) in members {
            if let Some(entry) = value.as_object_mut()
                && key == "types"
            {
                entry.retain(|key, value| key != "always" && *value != Value::Object(Map::new()));
                if entry.is_empty() {
                    continue;
                }
            }
            parts.insert(format!("the {noun} `{name}`"), value);
        }
    }
    for (key, noun) in [("objects", "object"), ("detached", "detached object")] {
        let Some(Value::Array(objects)) = dump.remove(key) else { continue };
        for mut object in objects {
            object
                .as_object_mut()?
                .retain(|key, value| key != "fields" || *value != Value::Object(Map::new()));
            parts.insert(format!("the {noun} {}", object["id"]), object);
        }
    }
    Some(parts)
}

/// A program's string may hold half a surrogate pair, which `serde_json` refuses. This changes every escape
/// from `\ud000` up into one from `\ue000` up.
fn without_surrogates(dump: &[u8]) -> Vec<u8> {
    let mut text = dump.to_vec();
    for at in memchr::memmem::find_iter(dump, b"\\u") {
        if let Some(digit @ (b'd' | b'D')) = text.get_mut(at + 2) {
            *digit = b'e';
        }
    }
    text
}

#[cfg(test)]
mod tests {
    use super::difference;

    #[test]
    fn order_does_not_count_but_a_field_does() {
        let dump = |objects: &str| format!(r#"{{"embee":1,"roots":{{"s":"\ud800"}},"objects":[{objects}]}}"#);
        let (a, b) = (r#"{"id":1,"type":"A","fields":{"n":1}}"#, r#"{"id":2,"type":"A"}"#);
        let both = dump(&format!("{a},{b}"));
        assert_eq!(difference(both.as_bytes(), dump(&format!("{b},{a}")).as_bytes()), None);
        let found = difference(both.as_bytes(), both.replace("\"n\":1", "\"n\":2").as_bytes()).unwrap();
        assert!(found.starts_with("the object 1 is"), "{found}");
        assert!(difference(both.as_bytes(), dump(a).as_bytes()).unwrap().contains("absent in the fresh"));
    }
}
