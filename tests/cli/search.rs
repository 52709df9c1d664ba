//! `embee solve`, `equiv` and `prove`.

use serde_json::json;

use crate::support::{Scratch, embee, fixture};

const LIST: &str = "fixtures/solve/list.als";
const JOBS: &str = "fixtures/solve/jobs.als";

#[test]
fn solve_decides_every_command() {
    let report = embee(&["solve", LIST, "--format=json"]).exits(1).json();
    let commands = report["commands"].as_array().unwrap().iter();
    let outcomes: Vec<_> =
        commands.map(|command| json!([command["label"], command["kind"], command["sat"]])).collect();
    assert_eq!(
        outcomes,
        [json!(["Pair", "run", true]), json!(["Ends", "check", false]), json!(["Short", "check", true])]
    );
    embee(&["solve", LIST, "--command=Ends"]).exits(0).says("no counterexample");
    embee(&["solve", LIST, "--command=3"]).exits(2).says("2  check Short");
}

#[test]
fn solve_holds_a_command_to_its_expectation() {
    let solve = |command: &str| {
        Scratch::with(&[("a.als", &format!("sig A {{}} {command}"))]).embee(&["solve", "a.als"])
    };
    solve("run { some A } expect 0").exits(1).says("which was not expected");
    solve("run { #A = 4 } expect 1").exits(1);
    solve("run { #A = 4 }").exits(0).says("no instance");
    solve("check { no A } expect 1").exits(0).says("as expected");
    solve("").exits(0).says("run Default");
    solve("fact { #A = 4 }").exits(0).says("no instance (scope: 3 A");
}

#[test]
fn a_pattern_chooses_commands() {
    let labels = |pattern: &str| {
        let report = embee(&["solve", LIST, "--format=json", "--command", pattern]).json();
        json!(
            report["commands"]
                .as_array()
                .unwrap()
                .iter()
                .map(|command| &command["label"])
                .collect::<Vec<_>>()
        )
    };
    assert_eq!(labels("*r*"), json!(["Pair", "Short"]));
    assert_eq!(labels("????"), json!(["Pair", "Ends"]));
    embee(&["solve", LIST, "--command=P?r"]).exits(2).says("there is no command P?r");
}

#[test]
fn solve_explains_itself_in_json() {
    let spec = "sig A { n: Int } fact Few { lone A } run { #A = 2 } check { all a: A | a.n <= 20 }";
    let report =
        Scratch::with(&[("a.als", spec)]).embee(&["solve", "a.als", "--format=json", "--repeat=2"]).json();
    let [run, check] = [&report["commands"][0], &report["commands"][1]];
    assert_eq!((&run["conflict"], &run["conflict_with_body"][0]["constraint"]), (&json!([]), &json!("Few")));
    assert_eq!(check["wrap_around"]["decisive"], true);
    assert_eq!(check["wrap_around"]["at"], check["unfit_literals"][0]);
    assert_ne!(check["further"][0]["instance"]["states"], check["instance"]["states"]);
}

#[test]
fn an_instance_conforms_when_read_back() {
    let spec = r#"enum Colour { Red, Blue }
        abstract sig Shape { colour: Colour, label: lone String, near: set Shape, trail: seq Shape, cost: Shape -> lone Int }
        sig Dot, Line extends Shape {} sig Marked in Shape {} one sig Origin extends Dot {}
        fact { some Line and some Marked and Marked != Shape and some near and some label."a" and some cost.(-3) and #Origin.trail = 2 }"#;
    let scratch = Scratch::with(&[("a.als", spec)]);
    for file in ["found.json", "found.xml"] {
        scratch.embee(&["solve", "a.als", "--instance", file]).exits(0);
        scratch.embee(&["check", "a.als", file]).exits(0);
    }
}

#[test]
fn dimacs_has_the_clauses_that_its_header_counts() {
    let text =
        embee(&["solve", LIST, "--command=0", "--dimacs=-"]).exits(0).says("Node.next Node$0->Node$1").stdout;
    let mut lines = text.lines().skip_while(|line| line.starts_with("c "));
    let header: Vec<usize> =
        lines.next().unwrap().split(' ').skip(2).map(|number| number.parse().unwrap()).collect();
    let clauses: Vec<Vec<isize>> =
        lines.map(|line| line.split(' ').map(|lit| lit.parse().unwrap()).collect()).collect();
    assert_eq!(clauses.len(), header[1]);
    assert!(
        clauses
            .iter()
            .all(|clause| clause.last() == Some(&0)
                && clause.iter().all(|lit| lit.unsigned_abs() <= header[0]))
    );
    embee(&["solve", LIST, "--dimacs=-"]).exits(2).says("--command");
}

#[test]
fn limits_leave_a_command_undecided() {
    let pigeons = "sig P { hole: H } sig H {} fact { hole in P lone -> H } run {} for exactly 40 P, 39 H";
    let scratch = Scratch::with(&[("a.als", pigeons)]);
    let report = scratch.embee(&["solve", "a.als", "--timeout=0.000001", "--format=json"]).exits(3).json();
    assert_eq!(report["commands"][0]["sat"], json!(null));
    scratch.embee(&["solve", "a.als", "--max-circuit=1000"]).exits(3).says("too large");
}

#[test]
fn equiv_accepts_a_rewriting_and_separates_a_weakening() {
    embee(&["equiv", LIST, "fixtures/solve/list-by-pointers.als", "--scope=5"])
        .exits(0)
        .says("are equivalent");
    let (list, cycles, scratch) =
        (fixture("solve/list.als"), fixture("solve/list-with-cycles.als"), Scratch::with(&[]));
    let report =
        scratch.embee(&["equiv", &list, &cycles, "--instance=cycle.json", "--format=json"]).exits(1).json();
    assert_eq!(report["verdict"], "stronger");
    assert_eq!(report["only_second"]["breaks"][0]["constraint"], "NoCycle");
    scratch.embee(&["check", &cycles, "cycle.json"]).exits(0);
    scratch.embee(&["check", &list, "cycle.json"]).exits(1);
    embee(&["equiv", LIST, JOBS]).exits(2).says("only one of the specifications has `Job`");
    embee(&["equiv", LIST, LIST, "--timeout=0.000001"]).exits(3).says("undecided");
}

#[test]
fn prove_takes_steps_of_a_trace() {
    let prove = |more: &[&str]| embee(&[&["prove", JOBS, "--invariant=Safe", "--init=Init"], more].concat());
    prove(&["--step=Next", "--variant=effort"]).exits(0).says("proved").says("scope: 3 Job, 4-bit Int");
    prove(&["--step=Next", "--variant=unfinished"]).exits(1).says("unfinished falls: fails");
    let report = prove(&["--step=hurry", "--format=json"]).exits(1).json();
    assert_eq!(
        report["steps"][0]["claims"][0]["counterexample"]["states"][1]["Running"].as_array().unwrap().len(),
        2
    );
    prove(&["--step=Nxt"]).exits(2).says("Next");
    prove(&["--step=Next", "--timeout=0.000001"]).exits(3).says("undecided");
}

#[test]
fn prove_takes_steps_between_atoms() {
    let prove = |step| {
        embee(&["prove", "fixtures/solve/accounts.als", "--invariant=Accounted", "--init=Opening", step])
    };
    prove("--step=pay").exits(0);
    prove("--step=copy").exits(1).says("$to = {Account$");
}
