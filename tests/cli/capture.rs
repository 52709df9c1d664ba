//! What the launcher promises in every language, when things go wrong.

use std::fs;

use serde_json::json;

use crate::jvm::{Bench, each};

/// A shell script that speaks as an agent does, on descriptor 3, and so can fail at an exact point.
const AGENT: &str = r#"
mkdir "$EMBEE_CAPTURE/0.claim"; exec 3> "$EMBEE_CAPTURE/0.pipe"
echo "{\"started\":$$}" >&3
dump() { echo '0 {"embee":1,"objects":[]}' >&3; }
"#;
const CAPTURE: &str = "embee capture --lang java --break f -o dumps -- bash agent.sh";

fn with_agent(steps: &str) -> Option<Bench> {
    let bench = Bench::first()?;
    bench.scratch.write("agent.sh", format!("{AGENT}{steps}"));
    Some(bench)
}

/// No temporary file is left, and no process whose id is in the file `ids`.
#[track_caller]
fn assert_tidy(bench: &Bench) {
    assert_eq!(fs::read_dir(bench.scratch.path("tmp")).unwrap().count(), 0);
    let living = bench.sh("for id in $(cat ids); do ps -o stat=,args= -p $id | grep -v '^Z'; done");
    assert_eq!(living.stdout, "");
}

#[test]
fn a_dump_cut_by_a_kill_is_reported_and_the_earlier_ones_stay() {
    for partial in [r#"0 "#, r#"0 {"embee":1,"objects":[{"id":1}"#] {
        let Some(bench) = with_agent(&format!("dump; printf '{partial}' >&3; kill -9 $$")) else { return };
        bench.sh(CAPTURE).exits(2).says("killed by signal 9").says("a dump at `f` is lost");
        assert_eq!(each(&bench.dumps(), "/seq"), json!([1]));
        assert_tidy(&bench);
    }
}

#[test]
fn a_lost_dump_is_an_error_even_if_the_program_succeeds() {
    let Some(bench) = with_agent("echo '0 {\"embee\":1,!' >&3; dump") else { return };
    bench.sh(CAPTURE).exits(2).says("is lost");
    assert_eq!(bench.dumps().len(), 1);
}

#[test]
fn the_last_look_is_no_hit() {
    let last_look = r#"echo '0 {"embee":1,"event": "end","objects":[]}' >&3"#;
    let Some(bench) = with_agent(last_look) else { return };
    bench.sh(CAPTURE).exits(2).says("never hit");
    assert_eq!(each(&bench.dumps(), "/event"), json!(["end"]));
}

#[test]
fn code_that_ran_without_the_agent_is_an_error() {
    let Some(bench) = with_agent(r#"dump; echo '{"escaped":"a child had no agent"}' >&3; dump"#) else {
        return;
    };
    bench.sh(CAPTURE).exits(2).says("watched code may have run unseen: a child had no agent");
    assert_eq!(bench.dumps().len(), 2);
}

const RUN: &str = "embee run spec.als --lang java --break 'A.*' OPTIONS -- bash agent.sh";

/// An agent that gives one conforming dump, and then says `line`.
fn with_agent_that_says(line: &str) -> Option<Bench> {
    let dump = r#"0 {"embee":1,"roots":{"this":{"ref":1}},"objects":[{"id":1,"type":"A","fields":{"n":1}}]}"#;
    let bench = with_agent(&format!("echo '{dump}' >&3; echo '{line}' >&3"))?;
    bench.scratch.write("spec.als", "sig A { n: Int } fact Positive { all a: A | a.n > 0 }");
    Some(bench)
}

#[test]
fn a_run_with_an_escape_fails_in_every_format() {
    let Some(bench) = with_agent_that_says(r#"{"escaped":"it was displaced"}"#) else { return };
    for (format, failure) in [
        ("text", "error: 1 dump checked"),
        ("json", r#"],"verdict":"error""#),
        ("html", r#""verdict":"error""#),
        ("junit", r#"errors="1""#),
        ("sarif", r#""executionSuccessful": false"#),
    ] {
        let ran = bench.sh(&RUN.replace("OPTIONS", &format!("--format {format}"))).exits(2).says(failure);
        assert!(format == "text" || ran.stdout.contains("it was displaced"), "{format}");
    }
}

#[test]
fn the_account_is_counted_in_every_format_and_listed_on_request() {
    let account = r#"{"account":{"breakpoint":0,"hit":{"A.put":3,"A.get":0},"unwatchable":{"A.<x>":"native"},"skipped":2}}"#;
    let Some(bench) = with_agent_that_says(account) else { return };
    let counts = "watched: 1 method hit, 1 never hit, 1 impossible to watch; 2 hits skipped";
    for format in ["text", "html", "junit", "sarif"] {
        bench.sh(&RUN.replace("OPTIONS", &format!("--format {format}"))).exits(0).says(counts);
    }
    assert!(!bench.sh(CAPTURE).exits(0).says(counts).stderr.contains("A.put"));
    let list = format!("hit         A.put (x3)\nnever hit   A.get\nimpossible  A.<x>: native\n{counts}");
    bench.sh(&RUN.replace("OPTIONS", "--account")).exits(0).says(&list);
    bench.sh(&CAPTURE.replace("-o", "--account --overwrite -o")).exits(0).says(&list);

    let twice = RUN.replace("OPTIONS", "--format json --output a.json")
        + "; cp a.json b.json; embee merge a.json b.json";
    let expected = json!({"hit": {"A.put": 6}, "never_hit": ["A.get"], "unwatchable": {"A.<x>": "native"}, "skipped": 4});
    assert_eq!(bench.sh(&twice).exits(0).json()["account"], expected);
}

#[test]
fn dumps_after_a_hit_that_was_left_out_say_so() {
    let account = r#"{"account":{"breakpoint":0,"hit":{"f":2},"skipped":1}}"#;
    let steps = format!(r#"dump; dump; echo '{{"skipped":0}}' >&3; dump; echo '{account}' >&3"#);
    let Some(bench) = with_agent(&steps) else { return };
    for (options, sampled) in [
        ("", json!([null, null, true])),
        ("--max-hits 1", json!([null, true, true])),
        ("--every 2", json!([true, true, true])),
    ] {
        bench.sh(&CAPTURE.replace("-o", &format!("{options} --overwrite -o"))).exits(0);
        assert_eq!(each(&bench.dumps(), "/sampled"), sampled);
    }
}

#[test]
fn a_jvm_that_runs_out_of_memory_in_a_walk_loses_that_dump_aloud() {
    let Some(bench) = Bench::first() else { return };
    bench.capture("--break grow", "-Xmx16m Lives grow 400000").exits(2).says("is lost");
    assert_eq!(bench.dumps().len(), 0);
}

#[test]
fn an_interrupt_ends_the_whole_family_even_if_it_hangs() {
    let steps = "trap '' TERM INT; (sleep 600 & echo $! >> ids); env -i sleep 600 & echo $! $$ >> ids
        dump; printf '0 {' >&3; wait";
    for signal in ["INT", "TERM"] {
        let Some(bench) = with_agent(steps) else { return };
        bench
            .sh(&format!("set -m; {CAPTURE} & until_there dumps/0001.json; kill -{signal} $!; wait $!"))
            .exits(130);
        assert_eq!(bench.dumps().len(), 1);
        assert_tidy(&bench);
    }
}

#[test]
fn an_interrupt_amid_a_stream_of_dumps_leaves_only_whole_ones() {
    let Some(bench) = with_agent("echo $$ > ids; while :; do dump; done") else { return };
    bench.sh(&format!("set -m; {CAPTURE} & until_there dumps/0050.json; kill -INT -$!; wait $!")).exits(130);
    assert!(bench.dumps().len() >= 50);
    assert_tidy(&bench);
}

#[test]
fn a_process_that_outlives_the_command_is_heard_to_its_end() {
    let Some(bench) = with_agent("(sleep 0.3; dump) & sleep 600 3>&- & echo $! > ids") else { return };
    bench.sh(CAPTURE).exits(0);
    assert_eq!(bench.dumps().len(), 1);
    assert_tidy(&bench);
}

#[test]
fn a_flood_of_output_passes_through() {
    let Some(bench) = with_agent("head -c 50000000 /dev/zero; dump") else { return };
    assert_eq!(bench.sh(&format!("{CAPTURE} | wc -c")).says("wrote 1 dump").stdout.trim(), "50000000");
}

#[test]
fn a_full_disk_stops_the_program_and_leaves_no_part_of_a_dump() {
    let large = r#"printf '0 {"embee":1,"objects":[]%2000000s}\n' >&3"#;
    let Some(bench) = with_agent(&format!("echo $$ > ids; dump; {large}; sleep 600")) else { return };
    bench
        .sh(&format!("trap '' XFSZ; ulimit -f 1000; {CAPTURE}"))
        .exits(2)
        .says("cannot write dumps/0002.json");
    assert_eq!(bench.dumps().len(), 1);
    assert_tidy(&bench);
}

#[test]
fn existing_dumps_are_replaced_only_on_request_and_other_files_never() {
    let Some(bench) = with_agent("for _ in $(seq $(cat count)); do dump; done") else { return };
    let overwrite = CAPTURE.replace("-o", "--overwrite -o");
    bench.sh(&format!("echo 3 > count; {CAPTURE}")).exits(0);
    bench.sh(CAPTURE).exits(2).says("already holds 0001.json");
    bench.sh(&format!("echo 0 > count; {overwrite}")).exits(2).says("never hit");
    assert_eq!(bench.dumps().len(), 3);
    bench.sh(&format!("echo 2 > count; {overwrite}")).exits(0);
    assert_eq!(bench.dumps().len(), 2);
    bench.sh(&format!("echo 1 > dumps/mine.json; {overwrite}")).exits(2).says("mine.json");
    assert_eq!(bench.dumps().len(), 3);
}

#[test]
fn two_captures_cannot_share_a_folder() {
    let Some(bench) = with_agent("echo > started; until [ -e go ]; do sleep 0.01; done; dump") else {
        return;
    };
    let script =
        format!("{CAPTURE} & until_there started; {CAPTURE}; second=$?; touch go; wait $! && exit $second");
    bench.sh(&script).exits(2).says("another capture is writing to dumps");
    assert_eq!(bench.dumps().len(), 1);
}

#[test]
fn the_cache_is_private_and_survives_races_and_damage() {
    let Some(bench) = Bench::first() else { return };
    let setup = "set -e; export XDG_CACHE_HOME=$PWD/cache; run() { embee capture --break grow -o $1 -- java Lives grow 1; }";
    bench.sh(&format!("{setup}; run a & run b; wait $!; ls -ld cache/embee")).exits(0).says("drwx------");
    bench
        .sh(&format!("{setup}; truncate -s 9999 cache/embee/*; run c; ls -A cache/embee | wc -l"))
        .exits(0)
        .says("1\n");
    let shared = format!("{setup}; rm cache/embee/*; chmod 777 cache/embee; run d; ls -A cache/embee");
    assert_eq!(bench.sh(&shared).exits(0).says("other users can write").stdout, "");
}

#[test]
fn a_command_that_cannot_be_captured_is_refused_with_the_cause() {
    let Some(bench) = with_agent("echo nonsense >&3; sleep 600") else { return };
    let capture = "embee capture --break f -o dumps";
    bench.sh(CAPTURE).exits(2).says("cannot be read");
    bench.sh(&format!("{capture} -- ./absent")).exits(2).says("cannot find the program `./absent`");
    bench.sh(&format!("{capture} -- ./agent.sh")).exits(2).says("give --lang");
    bench.sh(&format!("{capture} --attach nowhere")).exits(2).says("HOST:PORT");
    bench.sh("embee capture -o dumps -- java Calls").exits(2).says("give --break");
    bench
        .sh("PATH=$(dirname \"$(which embee)\") embee capture --break f -o dumps -- java")
        .exits(2)
        .says("a JDK");
    let old = "mkdir -p old/bin; cp agent.sh old/bin/java; echo 'JAVA_VERSION=\"1.8.0\"' > old/release";
    bench.sh(&format!("{old}; {capture} -- old/bin/java")).exits(2).says("is version 8");
    assert_tidy(&bench);
}
