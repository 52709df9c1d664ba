//! What a report says of a fault. Verdicts are asserted; the wording is kept in snapshots.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use serde_json::Value;

use crate::support::{Scratch, has, root};

const SCREEN: usize = 50;

/// Runs the workloads' generator. `name.json` is the dump.
pub fn make_dump(scratch: &Scratch, name: &str, args: &str) {
    let script = root().join("perf/workloads/make_dump.py");
    scratch.sh(&format!("python3 -B '{}' {args} -o {name}.json", script.display())).exits(0);
}

/// By workload: its specification, and the facts that each fault breaks.
pub fn workloads() -> BTreeMap<String, (String, BTreeMap<String, BTreeSet<String>>)> {
    let folder = root().join("perf/workloads");
    let listing = crate::support::sh_in(&folder, "python3 -B make_dump.py --list").json();
    let read = |workload: &Value| {
        (
            std::fs::read_to_string(folder.join(Path::new(workload["spec"].as_str().unwrap()))).unwrap(),
            serde_json::from_value(workload["faults"].clone()).unwrap(),
        )
    };
    listing.as_object().unwrap().iter().map(|(name, workload)| (name.clone(), read(workload))).collect()
}

/// The ids of the objects that a fault changes or adds, and of those to which it makes or breaks a link.
///
/// The generator shuffles ids by the number of objects, so the heaps are compared before that.
fn touched(workload: &str, fault: &str) -> Vec<u64> {
    let script = format!(
        r"import json, random, re, make_dump as m
def objects(fault):
    heap = m.WORKLOADS['{workload}'].build(1000, fault, random.Random('shape 0'))
    refs = [f'<{{h}}>' for h in range(heap._count)]
    row = lambda fields, i: ' '.join(column.render(column.values[i], refs) for column in fields.values())
    return {{h: row(fields, i) for _, handles, fields in heap._runs for i, h in enumerate(handles)}}
clean, faulty = objects(None), objects('{fault}')
links = lambda row: set(map(int, re.findall(r'<(\d+)>', row)))
changed = [h for h in faulty if clean.get(h) != faulty[h]]
hit = set(changed).union(*(links(clean[h]) ^ links(faulty[h]) for h in changed if h in clean and len(clean) == len(faulty)))
ids = m.shuffled(range(1, len(faulty) + 1), random.Random('order 0'))
print(json.dumps([ids[h] for h in hit]))"
    );
    let ran = crate::support::run(
        std::process::Command::new("python3")
            .args(["-B", "-c", &script])
            .current_dir(root().join("perf/workloads")),
    );
    serde_json::from_value(ran.exits(0).json()).unwrap()
}

#[test]
fn every_planted_fault_is_named_within_a_screen() {
    if !has("python3") {
        return;
    }
    for (workload, (spec, faults)) in workloads() {
        let scratch = Scratch::with(&[("spec.als", &spec)]);
        for (fault, broken) in faults {
            make_dump(&scratch, "state", &format!("{workload} 1000 --fault {fault}"));
            let report = scratch.embee(&["check", "spec.als", "state.json", "--format=json"]).exits(1).json();
            let found = report["dumps"][0]["violations"]
                .as_array()
                .unwrap()
                .iter()
                .map(|found| found["constraint"].as_str().unwrap().to_owned());
            assert_eq!(found.collect::<BTreeSet<_>>(), broken, "{workload} {fault}");
            let text = scratch.embee(&["check", "spec.als", "state.json"]).stdout;
            let named: BTreeSet<u64> = text
                .split('#')
                .filter_map(|rest| rest.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok())
                .collect();
            assert!(
                touched(&workload, &fault).iter().any(|id| named.contains(id)),
                "{workload} {fault} names nothing that it touched:\n{text}"
            );
            assert!(text.lines().count() <= SCREEN, "{text}");
            insta::assert_snapshot!(format!("{workload}-{fault}"), text);
        }
    }
}

const PEOPLE: &str = r#"{"embee": 1, "at": "Club.join", "event": "exit", "seq": 7, "thread": "main", "caller": "Main.java:14",
 "roots": {"this": {"ref": 1}}, "objects": [
 {"id": 1, "type": "app.Club", "fields": {"members": [{"ref": 2}, {"ref": 3}, {"ref": 4}], "chair": null, "size": 2}},
 {"id": 2, "type": "app.Person", "fields": {"name": "Ada", "age": 36, "mentor": {"ref": 3}}},
 {"id": 3, "type": "app.Person", "fields": {"name": "Bo", "age": 15, "mentor": {"ref": 4}}},
 {"id": 4, "type": "app.Person", "fields": {"name": "Ada", "age": 52, "mentor": null}}]}"#;

#[test]
fn each_kind_of_formula_is_explained_by_its_values() {
    let declarations = "sig Club { members: set Person, chair: lone Person, size: Int }\nsig Person { name: String, age: Int, mentor: lone Person }\n";
    let cases = [
        (
            "call",
            "pred adult[p: Person] { p.age >= 18 }\npred fit[q: Person] { some q.name and adult[q] }\nfact F { all p: Person | fit[p] }",
        ),
        ("premise", "fact F { all p: Person | some p.mentor implies p.mentor.age > p.age }"),
        ("pair", "fact F { no disj a, b: Person | a.name = b.name }"),
        ("two", "fact F { one p: Person | p.name = \"Ada\" }"),
        ("none", "fact F { one p: Person | p.age > 90 }"),
        ("difference", "fact F { Club.members = Person.mentor + Club.chair }"),
        ("count", "fact F { all c: Club | c.size = #c.members }"),
        ("path", "fact F { let above = ^mentor | all p, q: Person | q in p.above implies q.name != p.name }"),
        ("either", "fact F { all c: Club | some c.chair or no c.members }"),
        ("library", "open util/relation\nfact F { irreflexive[mentor.~mentor] }"),
    ];
    let explain = |(name, text): (&str, &str)| {
        let (open, text) = text
            .strip_prefix("open util/relation\n")
            .map_or(("", text), |rest| ("open util/relation\n", rest));
        let scratch =
            Scratch::with(&[("spec.als", &format!("{open}{declarations}{text}")), ("club.json", PEOPLE)]);
        format!("==== {name}\n{}", scratch.embee(&["check", "spec.als", "club.json"]).exits(1).stdout)
    };
    insta::assert_snapshot!(cases.map(explain).concat());
}

#[test]
fn a_declaration_is_explained_in_its_own_words() {
    let scratch = Scratch::with(&[
        ("spec.als", "sig Club { chair: one Person, members: lone Person }\nlone sig Person {}"),
        ("club.json", PEOPLE),
    ]);
    insta::assert_snapshot!(scratch.embee(&["check", "spec.als", "club.json"]).exits(1).stdout);
}
