//! `embee eval`.

use serde_json::json;

use crate::support::{Ran, Scratch, has};

const SPEC: &str = "sig Node { next: lone Node, name: String } sig Box { next: lone Box }";
const DUMP: &str = r#"{"embee": 1, "objects": [
    {"id": 1, "type": "Node", "fields": {"next": {"ref": "b c"}, "name": "a\u001b", "secret": 7}},
    {"id": "b c", "type": "Node", "fields": {"next": null, "name": "b"}},
    {"id": 3, "type": "Box", "fields": {"next": null}}]}"#;

fn scratch() -> Scratch {
    Scratch::with(&[("spec.als", SPEC), ("dump.json", DUMP)])
}

fn eval(args: &[&str]) -> Ran {
    scratch().embee(&[&["eval", "spec.als", "dump.json"], args].concat())
}

#[test]
fn every_engine_gives_each_sort_of_value() {
    for engine in ["auto", "reference", "sat"] {
        let args =
            ["--format=json", "--engine", engine, "-e", "#Node", "-e", "some Box", "-e", "Node#1.next"];
        let results = json!([
            {"expr": "#Node", "value": 2},
            {"expr": "some Box", "value": true},
            {"expr": "Node#1.next", "value": [["Node#b c"]]},
        ]);
        assert_eq!(eval(&args).exits(0).json(), json!({"results": results}), "{engine}");
    }
}

#[test]
fn an_unusual_atom_is_named_between_backquotes() {
    assert_eq!(eval(&["-e", "next.`Node#b c`"]).exits(0).stdout, "Node#1\n");
}

#[test]
fn integers_keep_all_their_digits() {
    let ran = eval(&["--format=json", "-e", "mul[-99999999999, 99999999999]"]);
    ran.exits(0).says(r#""value":-9999999999800000000001}"#);
}

#[test]
fn strings_cannot_steer_the_terminal() {
    assert_eq!(eval(&["-e", "Node#1.name"]).exits(0).stdout, "\"a\\u{1b}\"\n");
}

#[test]
fn a_bad_expression_does_not_stop_the_others() {
    let ran = eval(&["-e", "Node.nxt", "-e", "Node#9", "-e", "#Box"]).exits(2);
    assert_eq!(ran.says("did you mean `next`?").says("no atom named `Node#9`").stdout, "1\n");
}

#[test]
fn an_infinite_value_is_undecided() {
    let report = eval(&["--format=json", "-e", "Int"]).exits(3).json();
    assert!(report["results"][0]["value"].is_null() && report["results"][0]["undecided"].is_string());
}

#[test]
fn raw_expressions_see_what_the_specification_does_not() {
    assert_eq!(eval(&["--raw", "-e", "plus[Node.secret, 1]"]).exits(0).stdout, "8\n");
}

#[test]
fn a_pipe_gives_one_expression_a_line() {
    let ran = scratch().sh(r"printf '#Node\r\n\nno Box\n' | embee eval spec.als dump.json");
    assert_eq!(ran.exits(0).stdout, "2\nfalse\n");
}

#[test]
fn a_step_of_a_trace_can_be_chosen() {
    let spec = "var sig On {} fact { no On ; always one On } run {} for 1 but 2 steps";
    let scratch = Scratch::with(&[("spec.als", spec)]);
    let instance = |atoms: &str| {
        format!(
            r#"<instance bitwidth="4" maxseq="4" tracelength="2" looplength="1">
               <sig label="this/On" ID="4" parentID="2" var="yes">{atoms}</sig>
               <sig label="univ" ID="2" builtin="yes"/></instance>"#
        )
    };
    scratch.write(
        "trace.xml",
        format!("<alloy>{}{}</alloy>", instance(""), instance(r#"<atom label="On$0"/>"#)),
    );
    let at =
        |step: &str| scratch.embee(&["eval", "spec.als", "trace.xml", "--step", step, "-e", "On$0 & On"]);
    assert_eq!(at("0").exits(0).stdout, "none\n");
    assert_eq!(at("1").exits(0).stdout, "On$0\n");
    at("2").exits(2).says("has no step 2");
}

#[test]
fn the_prompt_completes_names_and_remembers_lines() {
    if !has("python3") {
        return;
    }
    let scratch = scratch();
    scratch.write(
        "typist.py",
        r#"
import os, pty, signal, sys
signal.alarm(60)
child, terminal = pty.fork()
if child == 0:
    os.execvp("embee", ["embee", "eval", "spec.als", "dump.json"])
def read_to(*marks):
    seen = b""
    for mark in marks:
        while mark not in seen:
            seen += os.read(terminal, 1)
        seen = b""
read_to(b"embee> ")
os.write(terminal, sys.argv[1].encode().decode("unicode_escape").encode())
read_to(b"\n", b"Box#3\r\n", b"embee> ")
os.write(terminal, b"\x04")
sys.exit(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
"#,
    );
    let typing =
        |keys: &str| scratch.sh(&format!("TERM=xterm XDG_STATE_HOME=$PWD python3 typist.py '{keys}'"));
    typing(r"Bo\t & Box#\t\r").exits(0);
    assert!(scratch.read("embee/history").contains("Box & Box#3"));
    typing(r"\x1b[A\r").exits(0);
}
