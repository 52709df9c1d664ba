//! Each way in which a finding could be lost between an engine and the exit code.

mod calls;
mod enums;
mod every_command;
mod history;
mod kinds;
mod merges;
mod open_parts;
mod properties;
mod single_dumps;
mod steps;

use serde_json::{Value, json};

use crate::check::chain;
use crate::support::{Ran, Scratch, has};

const ACYCLIC: &str = "sig Node { next: lone Node }\nfact NoCycle { no iden & ^next }\n";
const UNDECIDABLE: &str = "all i: Int | some j: Int | mul[j, j] > plus[i, #Node]";
const ENDLESS: &str = "pred endless[n: Node] { endless[n] }";

/// A dump of one `Node`.
fn node(fields: Value) -> String {
    json!({ "embee": 1, "objects": [{ "id": 1, "type": "Node", "fields": fields }] }).to_string()
}

fn check(spec: &str, mapping: &str, dumps: &[String], options: &[&str]) -> Ran {
    Scratch::with(&[("s.als", spec), ("s.toml", mapping), ("dumps.jsonl", &dumps.join("\n"))])
        .embee(&[&["check", "s.als", "dumps.jsonl"], options].concat())
}

fn report(spec: &str, mapping: &str, dumps: &[String], options: &[&str]) -> Value {
    check(spec, mapping, dumps, &[&["--format=json"], options].concat()).json()
}

/// The reply that a test's hook gets for one dump.
fn served(spec: &str, mapping: &str, dump: &str) -> Value {
    let requests =
        [r#"{"op": "load", "spec": "s.als"}"#, r#"{"op": "check", "handle": 0, "dumps": 1}"#, dump];
    let scratch = Scratch::with(&[("s.als", spec), ("s.toml", mapping), ("requests", &requests.join("\n"))]);
    scratch.sh("embee serve < requests | tail -n 1").json()
}

/// For each dump, the constraints that are false, and then with a `?` those that are undecided.
fn findings(report: &Value) -> Vec<String> {
    let names = |list: &Value, mark: &str| -> Vec<String> {
        let items = list.as_array().into_iter().flatten();
        items.map(|item| format!("{mark}{}", item["constraint"].as_str().unwrap())).collect()
    };
    let dumps = report["dumps"].as_array().unwrap().iter();
    dumps
        .map(|dump| [names(&dump["violations"], ""), names(&dump["undecided"], "?")].concat().join(" "))
        .collect()
}

/// An Alloy instance of one `Node` that is `On` in the given steps. The last step repeats for ever.
fn instance(steps: &[bool]) -> String {
    let step = |&on: &bool| {
        let (length, atom) = (steps.len(), r#"<atom label="Nœud$0"/>"#);
        let on = if on { atom } else { "" };
        format!(
            r#"<instance bitwidth="4" maxseq="4" tracelength="{length}" looplength="1">
            <sig label="univ" ID="2" builtin="yes"></sig>
            <sig label="this/Node" ID="4" parentID="2">{atom}</sig>
            <sig label="this/On" ID="5" var="yes">{on}<type ID="4"/></sig>
            </instance>"#
        )
    };
    format!("<alloy>\n{}\n</alloy>\n", steps.iter().map(step).collect::<String>())
}

#[test]
fn a_type_that_no_dump_has_does_not_pass() {
    let spec = format!("{ACYCLIC} sig Tag {{}} sig Red in Node {{}}");
    let dumps = [chain(2, None)];
    for line in ["Tag = 'Label'", "Tag = 'demo.Label'", "Tag = 'Label + Badge'", "Red = 'colour'"] {
        check(&spec, &format!("[sig]\n{line}"), &dumps, &[]).exits(2).says("no dump has").says("raw/type");
    }
    assert_eq!(check(&spec, "sig.Tag = 'Label'", &dumps, &[]).stderr.matches("no dump has").count(), 1);
    check(&spec, r#"sig.Tag = 'raw/type["Label"]'"#, &dumps, &[]).exits(0);
    check(&spec, "sig.Tag = 'Label'", &[chain(2, Some(1))], &[]).exits(1).says("no dump has");
    let labelled = json!({ "embee": 1, "objects": [{ "id": 1, "type": "Label" }] }).to_string();
    check(&spec, "sig.Tag = 'Label'", &[chain(2, None), labelled], &[]).exits(0);
}

#[test]
fn an_empty_structure_passes_a_hook_and_needs_no_flags() {
    let (spec, empty) = ("sig Root {} sig Node {} sig Red in Node {}", [r#"{"size": 0}"#.to_owned()]);
    check(spec, "sig.Red = 'colour'", &empty, &[]).exits(0);
    assert_eq!(served(spec, "sig.Node = 'Entry'", &empty[0])["verdict"], "conforms");
}

#[test]
fn a_signature_one_letter_from_a_type_does_not_pass() {
    let users = [r#"{"users": [{"age": -1}]}"#.to_owned()];
    check("sig Root {} sig User { age: Int }", "", &users, &[]).exits(2).says("did you mean `users`");
    check("sig Root {} sig Admin { age: Int }", "", &users, &[]).exits(2).says("which has its fields");
    check("sig Root {} sig Admin { level: Int }", "", &users, &[]).exits(0).says("empty in every dump");
}

#[test]
fn a_defined_field_has_its_value_at_every_step() {
    let spec = |fact| format!("sig Node {{ var n: Int, copy = n }} fact {{ {fact} }}");
    let steps = [node(json!({ "n": 1 })), node(json!({ "n": 2 }))];
    check(&spec("Node.copy = 1 and Node.copy' = 2"), "", &steps, &[]).exits(0);
    check(&spec("always Node.copy = 1"), "", &steps, &[]).exits(1);
    check(&spec("some copy"), "", &[node(json!({ "n": { "cut": true } }))], &[]).exits(3);
}

#[test]
fn an_evaluation_without_an_answer_never_passes() {
    let dumps = [chain(2, None)];
    check(&format!("{ACYCLIC} fact {{ {UNDECIDABLE} }}"), "", &dumps, &[]).exits(3);
    check(&format!("{ACYCLIC} {ENDLESS} fact {{ endless[Node] }}"), "", &dumps, &[]).exits(2);
}

#[test]
fn a_violation_outranks_what_is_undecided() {
    check(&format!("{ACYCLIC} fact {{ {UNDECIDABLE} }}"), "", &[chain(2, Some(1))], &[]).exits(1);
}

#[test]
fn a_search_for_a_set_can_fail() {
    let spec = "sig Node { next: lone Node }
        fact Even { some s: set Node | all n: Node | n in s iff n.next !in s }";
    check(spec, "", &[chain(40, Some(1))], &[]).exits(0);
    check(spec, "", &[chain(41, Some(1))], &[]).exits(1);
}

#[test]
fn a_slow_fact_is_not_forgotten() {
    let spec = "sig Item { x: Int }
        fact Slow { no a, b, c: Item | rem[mul[plus[a.x, b.x], c.x], plus[mul[a.x, c.x], b.x]] < 0 }";
    let items: Vec<_> = (1..3000).map(|x| json!({ "x": x })).collect();
    let ran = check(spec, "", &vec![json!({ "Item": items }).to_string(); 2], &["--timeout=0.5"]);
    let ran = ran.exits(3).says("fact Slow could not be decided");
    assert_eq!(ran.stderr.matches("slow by nature").count(), 1);
}

#[test]
fn a_signature_fact_holds_at_every_step_and_lap_of_an_instance() {
    let scratch = Scratch::with(&[("trace.xml", &instance(&[true, false]))]);
    for (fact, code) in [("this in On", 1), ("some On or before some On", 1), ("once some On", 0)] {
        scratch.write("s.als", format!("sig Node {{}} {{ {fact} }} var sig On in Node {{}}"));
        scratch.embee(&["check", "s.als", "trace.xml"]).exits(code);
    }
}

#[test]
fn what_reads_a_cut_value_is_neither_true_nor_false() {
    let cut = [node(json!({ "next": { "cut": true } }))];
    check("sig Node { next: one Node }", "", &cut, &[]).exits(3);
    let dumps = [cut[0].clone(), chain(2, Some(1))];
    check(ACYCLIC, "", &dumps, &["--fail-fast"]).exits(1);
}

#[test]
fn a_value_outside_its_signature_is_a_violation() {
    check(ACYCLIC, "", &[node(json!({ "next": { "invalid": "0x5f" } }))], &[]).exits(1);
}

#[test]
fn a_run_passes_on_what_its_properties_cannot_decide() {
    let spec = |fact: &str| format!("sig Node {{ var n: Int }} {ENDLESS} fact {{ always ({fact}) }}");
    let steps = [node(json!({ "n": 1 })), node(json!({ "n": 2 }))];
    check(&spec(&format!("no n' or {UNDECIDABLE}")), "", &steps, &[]).exits(3);
    check(&spec("no n' or endless[Node]"), "", &steps, &[]).exits(2);
    check(&spec("some n"), "", &steps, &["--shard=1/2"]).exits(2).says("cannot split");
}

#[test]
fn a_contract_that_cannot_be_evaluated_is_an_error() {
    let call = ["entry", "exit"].map(|event| {
        let mut dump: Value = serde_json::from_str(&chain(1, None)).unwrap();
        (dump["at"], dump["event"]) = (json!("Node.walk"), json!(event));
        dump["roots"] = json!({ "this": { "ref": 1 } });
        dump.to_string()
    });
    let mapping = "[[contract]]\nat = 'Node.walk'\npred = 'endless'";
    check(&format!("{ACYCLIC} {ENDLESS}"), mapping, &call, &[]).exits(2).says("s.als:3:");
}

#[test]
fn a_run_invents_no_step_and_no_ending() {
    let spec = "sig Node { var n: Int } fact Counts { always Node.n' = plus[Node.n, 1] }";
    let [one, three] = [1, 3].map(|n| node(json!({ "n": n })));
    let damaged = [one.clone(), node(json!({ "n": { "ref": 9 } })), three.clone()];
    assert!(!check(spec, "", &damaged, &[]).exits(2).stdout.contains("violated"));
    let spec = "sig Node { var n: Int } { n > 1 } fact Arrives { eventually Node.n = 3 }";
    check(spec, "", &[one, three], &["--complete", "--fail-fast"]).exits(1).says("pending");
}

#[test]
fn shards_of_a_long_stream_cover_it_once() {
    let scratch =
        Scratch::with(&[("s.als", ACYCLIC), ("dumps.jsonl", &(chain(1, None) + "\n").repeat(1100))]);
    let report = scratch.embee(&["check", "s.als", "dumps.jsonl", "--shard=2/7", "--format=json"]).json();
    let indices: Vec<_> = report["dumps"].as_array().unwrap().iter().map(|dump| &dump["index"]).collect();
    assert_eq!(json!(indices), json!((1..1100).step_by(7).collect::<Vec<_>>()));
}

#[test]
fn a_failing_program_neither_passes_nor_hides_a_violation() {
    if !has("python3") {
        return;
    }
    let program = "import sys\nclass Node: next = None\ndef look(node): pass\ndef unused(): pass\n\
        node = Node()\nnode.next = node if sys.argv[1] == 'ring' else None\n\
        look(node)\nsys.exit(int(sys.argv[2]))\n";
    let scratch = Scratch::with(&[("s.als", ACYCLIC), ("main.py", program)]);
    let run = |at, shape, code| {
        scratch.embee(&["run", "s.als", "--break", at, "--", "python3", "main.py", shape, code])
    };
    run("look", "line", "7").exits(2);
    run("look", "ring", "7").exits(1);
    run("unused", "line", "0").exits(2);
    // The program would not end by itself, and a breakpoint that it has yet to reach is no fault.
    scratch.write("main.py", program.replace("sys.exit(int(sys.argv[2]))", "while True: look(node)"));
    let options = "--break look --break unused --fail-fast --format json --output report";
    scratch.sh(&format!("timeout 60 embee run s.als {options} -- python3 main.py ring")).exits(1);
    let report: Value = serde_json::from_str(&scratch.read("report")).unwrap();
    assert_eq!([&report["program_exit"], &report["errors"]], [&Value::Null; 2]);
}

#[test]
fn a_dump_may_write_its_own_numbers_with_a_point() {
    let numbered = |seq| [chain(1, None).replacen('{', &format!(r#"{{"seq": {seq}, "#), 1)];
    assert_eq!(
        check(ACYCLIC, "", &numbered("7.0"), &["--format=json"]).json()["dumps"][0]["taken"]["hit"],
        7
    );
    check(ACYCLIC, "", &numbered("7.5"), &[]).exits(2).says("`seq` must be a whole number");
}

#[test]
fn every_kind_of_file_reads_alike_however_it_was_saved() {
    let utf16 = |text: &str, bytes: fn(u16) -> [u8; 2]| -> Vec<u8> {
        format!("\u{feff}{text}").encode_utf16().flat_map(bytes).collect()
    };
    type Saving<'a> = &'a dyn Fn(&str) -> Vec<u8>;
    let ways: [Saving<'_>; 5] = [
        &|text| text.into(),
        &|text| format!("\u{feff}{text}").into(),
        &|text| text.replace('\n', "\r\n").into(),
        &|text| utf16(&text.replace('\n', "\r\n"), u16::to_le_bytes),
        &|text| utf16(text, u16::to_be_bytes),
    ];
    let dump = json!({ "embee": 1, "objects": [{ "id": 1, "type": "Nœud", "fields": { "allumé": true } }] });
    let files = [
        (
            "my files/a spec.als",
            "-- é\nsig Node {}\nsig On in Node {}\nfact Éteint { no n: Node | n in On }\n",
        ),
        ("my files/a spec.toml", "[sig]\nNode = \"Nœud\"\nOn = \"allumé\"\n"),
        ("my files/a dump.json", &format!("{dump:#}\n")),
        ("my files/a state.xml", &instance(&[true]).replace(r#" var="yes""#, "")),
    ];
    for save in ways {
        let scratch = Scratch::with(&[]);
        files.iter().for_each(|(name, text)| scratch.write(name, save(text)));
        let report = scratch.embee(&["check", files[0].0, files[2].0, files[3].0, "--format=json"]);
        let report = report.exits(1).json();
        for (position, witness) in ["Nœud#1", "Nœud$0"].into_iter().enumerate() {
            let found = &report["dumps"][position]["violations"][0];
            assert_eq!(
                json!([found["constraint"], found["at"]["line"], found["witness"]["n"]]),
                json!(["Éteint", 4, witness])
            );
        }
    }
}
