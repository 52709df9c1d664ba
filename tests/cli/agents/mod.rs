//! Capture from real Python, Node and native programs.

mod native;
mod native_calls;
mod native_memory;
mod native_values;
mod node;
mod python;

use std::collections::BTreeSet;
use std::fs;
use std::process::Command;

use serde_json::Value;

use crate::support::{EMBEE, Ran, Scratch, fixture, run};

/// Runs `embee capture OPTIONS -- COMMAND` in a folder of `fixtures/`.
fn capture(folder: &str, options: &[&str], command: &[&str]) -> (Ran, Vec<Value>) {
    let scratch = Scratch::with(&[]);
    let dumps = scratch.path("dumps");
    let mut embee = Command::new(EMBEE);
    embee.args(["capture", "-o"]).arg(&dumps).args(options).arg("--").args(command);
    let ran = run(embee.current_dir(fixture(folder)).env("PYTHONDONTWRITEBYTECODE", "1"));
    let mut files: Vec<_> =
        fs::read_dir(dumps).into_iter().flatten().map(|file| file.unwrap().path()).collect();
    files.retain(|file| file.extension().is_some_and(|extension| extension == "json"));
    files.sort();
    (ran, files.iter().map(|file| serde_json::from_slice(&fs::read(file).unwrap()).unwrap()).collect())
}

/// The dumps of a capture that must succeed.
#[track_caller]
fn dumps(folder: &str, options: &[&str], command: &[&str]) -> Vec<Value> {
    let (ran, dumps) = capture(folder, options, command);
    ran.exits(0);
    dumps
}

/// A line for each dump: the function, the event, and those of `roots` that it has.
fn story(dumps: &[Value], roots: &[&str]) -> Vec<String> {
    let line = |dump: &Value| {
        let function = dump["at"].as_str().unwrap().rsplit(['.', ':']).next().unwrap();
        let present = roots.iter().filter(|&&root| dump["roots"].get(root).is_some());
        let values: String = present.map(|root| format!(" {}", show(dump, &dump["roots"][root]))).collect();
        format!("{function} {}{values}", dump["event"].as_str().unwrap())
    };
    dumps.iter().map(line).collect()
}

fn object<'a>(dump: &'a Value, reference: &Value) -> &'a Value {
    dump["objects"].as_array().unwrap().iter().find(|object| object["id"] == reference["ref"]).unwrap()
}

/// A value with its objects written in place, and `^Type` for one that has been written already.
fn show(dump: &Value, value: &Value) -> String {
    show_once(dump, value, &mut BTreeSet::new())
}

fn show_once(dump: &Value, value: &Value, seen: &mut BTreeSet<u64>) -> String {
    let Some(members) = value.as_object() else {
        let Some(items) = value.as_array() else { return value.to_string() };
        let items: Vec<_> = items.iter().map(|item| show_once(dump, item, seen)).collect();
        return format!("[{}]", items.join(" "));
    };
    let Some(id) = value["ref"].as_u64() else {
        return members
            .iter()
            .map(|(tag, inner)| format!("{tag}:{}", show_once(dump, inner, seen)))
            .collect();
    };
    let object = object(dump, value);
    let full_name = object["type"].as_str().unwrap().split('<').next().unwrap();
    let mut text = full_name.rsplit(['.', ':']).next().unwrap().to_owned();
    if let Some(path) = value["into"].as_str() {
        return format!("^{text}.{path}");
    }
    if !seen.insert(id) {
        return format!("^{text}");
    }
    if let Some(fields) = object["fields"].as_object() {
        let mut names: Vec<_> = fields.keys().collect();
        names.sort();
        let fields: Vec<_> =
            names.iter().map(|&name| format!("{name}={}", show_once(dump, &fields[name], seen))).collect();
        text += &format!("{{{}}}", fields.join(" "));
    }
    text + &object
        .get("value")
        .map(|content| format!("({})", show_once(dump, content, seen)))
        .unwrap_or_default()
}

/// Compares the fields, or the entries, of the root `values` with what is expected.
#[track_caller]
fn assert_values(dump: &Value, expected: &[(&str, &str)]) {
    let values = object(dump, &dump["roots"]["values"]);
    for (name, text) in expected {
        let mut entries = values["value"]["map"].as_array().into_iter().flatten();
        let value =
            entries.find(|entry| entry[0] == *name).map(|entry| &entry[1]).or(values["fields"].get(name));
        assert_eq!(show(dump, value.unwrap()), *text, "{name}");
    }
}

/// Whether each exit has the call number of the latest entry that is still open.
fn calls_nest(dumps: &[Value]) -> bool {
    let mut open = Vec::new();
    let pairs = dumps.iter().all(|dump| {
        let call = dump["call"].as_u64().unwrap();
        if dump["event"] == "entry" {
            let is_new = !open.contains(&call);
            open.push(call);
            return is_new;
        }
        open.pop() == Some(call)
    });
    pairs && open.is_empty()
}

#[test]
fn every_source_of_an_agent_is_embedded() {
    let capture = crate::support::root().join("snapshot/capture");
    for (agent, package) in [("python", "embee_agent"), ("gdb", "embee_gdb"), ("node", "")] {
        let launcher = fs::read_to_string(capture.join(format!("src/{agent}.rs"))).unwrap();
        for file in fs::read_dir(capture.join("agents").join(agent).join(package)).unwrap() {
            let name = file.unwrap().file_name().into_string().unwrap();
            assert!(
                name == "__pycache__"
                    || name.ends_with(".pyi")
                    || launcher.contains(&format!("{:?}", std::path::Path::new(package).join(&name))),
                "{agent}: {name}"
            );
        }
    }
}
