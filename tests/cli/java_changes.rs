//! The Java agent sends only what changed, and the dumps that this gives are those of whole walks.

use std::env;

use serde_json::Value;

use crate::jvm::{Bench, each, objects};

/// Runs `Mutations` on a few seeds, and has each change compared with a fresh dump.
fn audit(bench: &Bench, options: &str, steps: u32, ballast: u32) {
    let seeds = env::var("EMBEE_TEST_SCALE").map_or(1, |scale| scale.parse().unwrap());
    for seed in 1..=seeds {
        let program = format!("\"$JAVA\" -XX:TieredStopAtLevel=1 Mutations {seed} {steps} {ballast}");
        let script = format!("EMBEE_CHANGES=audit embee capture --overwrite -o dumps {options} -- {program}");
        let ran = bench.sh(&script).exits(0);
        assert!(!ran.stderr.contains("taken whole"), "{ran:?}");
    }
}

#[test]
fn random_writes_by_every_route_are_seen() {
    for bench in Bench::all() {
        audit(&bench, "--break World.step --root Registry.shared", 400, 0);
    }
}

#[test]
fn writes_into_strings_boxes_and_enum_constants_are_seen() {
    let Some(bench) = Bench::first() else { return };
    let opens = ["lang", "time", "util"].map(|name| format!("--add-opens java.base/java.{name}=ALL-UNNAMED"));
    let program = format!("\"$JAVA\" {} Tampering", opens.join(" "));
    bench.sh(&format!("EMBEE_CHANGES=audit embee capture -o dumps --break step -- {program}")).exits(0);
}

#[test]
fn the_exit_of_a_call_has_what_its_entry_had() {
    let Some(bench) = Bench::first() else { return };
    audit(&bench, "--break World.step:call --break 'Item.*'", 100, 0);
}

#[test]
fn statics_and_internals_are_compared_too() {
    let Some(bench) = Bench::first() else { return };
    bench
        .scratch
        .write("statics.als", "one sig Registry { shared: lone univ } one sig Chain { last: lone univ }");
    audit(&bench, "--break World.step --spec statics.als --internals HashMap --internals ArrayList", 150, 0);
}

#[test]
fn compiled_scans_and_the_buckets_of_large_tables_miss_nothing() {
    let Some(newest) = Bench::all().pop() else { return };
    audit(&newest, "--break World.step", 140, 1050);
}

#[test]
fn the_same_instances_get_a_look_as_without_changes() {
    let Some(bench) = Bench::first() else { return };
    let outline = |mode: &str| {
        let program = "\"$JAVA\" -XX:TieredStopAtLevel=1 Mutations 7 150 0";
        let options = "--overwrite -o dumps --break World.step --break 'Item.*'";
        bench.sh(&format!("EMBEE_CHANGES={mode} embee capture {options} -- {program}")).exits(0);
        let dumps = bench.dumps();
        let sizes: Value = dumps.iter().map(|dump| objects(dump).len()).collect();
        [each(&dumps, "/at"), each(&dumps, "/hit"), sizes]
    };
    assert_eq!(outline("on"), outline("off"));
}

#[test]
fn a_shadow_keeps_no_structure_alive() {
    let Some(bench) = Bench::first() else { return };
    assert_eq!(bench.capture("--break World.step", "Mutations drop").exits(0).stdout, "collected\n");
}

/// An attached agent cannot read its own jar, which has the template of a scan.
#[test]
fn an_attached_jvm_compiles_its_scans() {
    let Some(bench) = Bench::first() else { return };
    let script = r#""$JAVA" -agentlib:jdwp=transport=dt_socket,server=y,suspend=y,address=127.0.0.1:0 Mutations serve >log 2>&1 &
        until_there log
        port=$(sed -n '1s/.* //p' log)
        timeout 300 embee capture --break World.step --max-hits 70 -o dumps --attach "127.0.0.1:$port"
        status=$?; kill $!; exit $status"#;
    let ran = bench.sh(script).exits(0).says("wrote 70 dumps");
    assert!(!ran.stderr.contains("warning"), "{ran:?}");
}

/// The test stands in for the launcher, since that hands on only whole dumps.
#[test]
fn most_hits_are_sent_as_small_changes() {
    let Some(bench) = Bench::first() else { return };
    let request = r#"{"changes": true,
        "breakpoints": [{"text": "World.step", "kind": "function", "name": "World.step", "when": "exit"}]}"#;
    bench.scratch.write("request.json", request);
    bench.scratch.write("0.pipe", "");
    bench.scratch.write("keep.sh", r#"cp "$EMBEE_CAPTURE/agent.jar" .; "$JAVA" Mutations drop"#);
    bench.sh("embee capture --lang java --break World.step -o dumps -- sh keep.sh").exits(0);
    let sent = bench
        .sh("EMBEE_CAPTURE=. \"$JAVA\" -javaagent:agent.jar Mutations 1 1000 0 && cat 0.pipe")
        .exits(0)
        .stdout;
    let (changes, others): (Vec<_>, Vec<_>) = sent
        .lines()
        .filter(|line| line.starts_with("0 "))
        .partition(|line| line.starts_with(r#"0 {"change":"#));
    assert!(
        changes.len() >= 1000 && others.len() < 20,
        "{} changes, {} whole dumps",
        changes.len(),
        others.len()
    );
    assert!(changes.iter().any(|change| change.contains(r#""edits":[["#)));
    let mean = changes.iter().map(|change| change.len()).sum::<usize>() / changes.len();
    assert!(mean < others.last().unwrap().len() / 5, "a change has {mean} bytes");
}
