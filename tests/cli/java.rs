//! Capture of Java programs, on real JVMs.

use std::collections::BTreeSet;
use std::io::{BufRead, BufReader};
use std::process::Stdio;

use serde_json::{Value, json};

use crate::jvm::{Bench, each, objects};
use crate::support::{fixture, root};

#[test]
fn an_exit_has_the_arguments_of_the_entry_and_the_result_or_exception() {
    for bench in Bench::all() {
        bench.capture("--break 'Account.deposit(long)'", "Calls").exits(0).says("refused at line 22");
        let dumps = bench.dumps();
        assert_eq!(each(&dumps, "/roots/amount"), json!([1, 2, 6, -1]));
        assert_eq!(each(&dumps, "/roots/result"), json!([1, 3, 9, null]));
        assert_eq!(each(&dumps, "/event"), json!(["exit", "exit", "exit", "throw"]));
        assert_eq!(each(&dumps, "/roots/this/ref"), json!([1, 1, 1, 1]));
        assert_eq!(dumps[1]["caller"], "Calls.java:66");
        assert_eq!(objects(&dumps[3])[1]["fields"], json!({"detailMessage": "negative"}));
    }
}

#[test]
fn calls_pair_up_under_recursion_and_constructors_are_watched() {
    for bench in Bench::all() {
        let dumps = bench.captured("--break factorial:call --break 'Calls.Account.new(String)'", "Calls");
        assert_eq!(each(&dumps, "/call"), json!([null, 1, 2, 3, 3, 2, 1]));
        assert_eq!(each(&dumps, "/roots/result"), json!([null, null, null, null, 1, 2, 6]));
        assert_eq!(dumps[0]["roots"], json!({"this": {"ref": 1}, "owner": "ada"}));
    }
}

#[test]
fn a_whole_class_gives_its_outermost_calls() {
    for bench in Bench::all() {
        let dumps = bench.captured("--break 'Account.*'", "Calls");
        assert_eq!(each(&dumps, "/params"), json!([["owner"], ["amount"], ["digits", "rate"], ["amount"]]));
    }
}

#[test]
fn a_line_has_its_locals_even_without_their_names() {
    for bench in Bench::all() {
        let dumps = bench.captured("--break Calls.java:53 --break fixtures/java/Calls.java:60", "Calls");
        assert_eq!(dumps[1]["roots"], json!({"early": true, "total": 6.0, "i": 2, "label": "step 2"}));
        assert_eq!(each(&dumps, "/at"), json!(["Calls.java:53", "Calls.java:53", "Calls.java:60"]));

        bench.capture("--break Calls.java:53", &format!("'{}'", fixture("java/Calls.java"))).exits(0);
        assert_eq!(
            bench.dumps()[1]["roots"],
            json!({"arg0": true, "local1": 6.0, "local3": 2, "local4": "step 2"})
        );
    }
}

#[test]
fn a_jdk_method_is_hit_only_by_the_program_and_shows_its_internals() {
    for bench in Bench::all() {
        let dumps = bench.captured("--break 'java.util.HashMap.put(Object,Object)'", "Calls");
        assert_eq!(each(&dumps, "/caller"), json!(["Calls.java:17"]));
        assert_eq!(objects(&dumps[0])[0]["fields"]["size"], 1);
        assert!(dumps[0]["types"]["java.util.HashMap$Node"].is_object());
    }
}

#[test]
fn values_and_collections_are_read_without_running_the_program() {
    for bench in Bench::all() {
        let dumps = bench.captured("--break show:entry --root Lazy.never", "Values");
        let scalars = json!([i64::MIN, 0.1, {"float": "nan"}, "é", "\"\n😀", true, {"enum": "RED"},
            {"int": "18446744073709551616"}, 7, null]);
        assert_eq!(objects(&dumps[0])[0]["value"], scalars);
        let contents = json!([{"map": [["a", 1]]}, [2], [3], {"map": [["b", 4]]}, {"set": [5]}, [7], [-8]]);
        assert_eq!(each(&objects(&dumps[1])[1..], "/value"), contents);
        assert_eq!(
            each(&objects(&dumps[2])[1..], "/fields"),
            json!([{"depth": 2, "Base.depth": 1}, null, null])
        );
        assert_eq!(
            dumps[2]["types"]["Values$Derived"]["supers"],
            json!(["Values$Base", "java.lang.Runnable"])
        );
        // What is behind a view that cannot be read is still in the dump.
        assert_eq!(each(&objects(&dumps[3])[1..], "/value"), json!([{"unknown": true}, {"unknown": true}]));
        assert_eq!(objects(&dumps[3])[2]["type"], "Values$OwnList");
    }
}

#[test]
fn roots_limits_and_redaction_apply() {
    let Some(bench) = Bench::first() else { return };
    let dumps =
        bench.captured("--break deposit --every 2 --max-hits 1 --root Account.registry --redact", "Calls");
    assert_eq!(each(&dumps, "/hit"), json!([2]));
    let key = objects(&dumps[0])[1]["value"]["map"][0][0].as_str().unwrap();
    assert!(key.starts_with("redacted:"), "{key}");

    let dumps = bench.captured("--break grow --max-objects 3", "Lives grow 9");
    assert_eq!((objects(&dumps[0]).len(), &dumps[0]["truncated"]), (3, &json!(true)));
    assert_eq!(objects(&dumps[0])[2]["fields"]["next"], json!({"cut": true}));
}

#[test]
fn redaction_hides_bytes_characters_and_buffers() {
    let Some(bench) = Bench::first() else { return };
    let dumps = bench.captured("--break hide --redact", "Values");
    let unknown = json!({"unknown": true});
    assert_eq!(each(&objects(&dumps[0])[1..], "/value"), json!([unknown, unknown, unknown, unknown, [3]]));
}

#[test]
fn the_exit_of_a_call_has_the_objects_that_it_detached() {
    let Some(bench) = Bench::first() else { return };
    let dumps = bench.captured("--break grow:call --break clear:call", "Lives clear");
    assert_eq!(each(&dumps[..3], "/detached"), json!([null, null, null]));
    assert_eq!(each(objects(&dumps[3]), "/id"), json!([1]));
    assert_eq!(dumps[3]["detached"], json!(objects(&dumps[2])[1..]));
}

#[test]
fn a_breakpoint_that_gives_no_dump_says_why() {
    let Some(bench) = Bench::first() else { return };
    let options = "--break Acount.deposit --break Account.deposti --break Calls.unused --break Shape.sides \
        --break Calls.java:48 --break HashMap.put --break count --every 5";
    bench
        .capture(options, "Calls")
        .exits(2)
        .says("no class `Acount`; did you mean `Calls$Account`")
        .says("did you mean `Calls$Account.deposit(String,double)`, `Calls$Account.deposit(long)`?")
        .says("`Calls.unused` was never hit: the code exists")
        .says("abstract or native")
        .says("the next with some is 50")
        .says("did you mean `java.util.HashMap`")
        .says("hit only 1 time");
    bench.capture("--break count --root Account.absent", "Calls").exits(2).says("--root Account.absent");
    bench
        .capture("--break java.lang.ThreadLocal.get", "Calls")
        .exits(2)
        .says("the agent itself depends on it");
}

#[test]
fn the_programs_streams_are_its_own() {
    for bench in Bench::all() {
        let ran = bench.capture("--break grow", "Lives echo <<< input").exits(0);
        let account = "watched: 1 method hit, 0 never hit, 0 impossible to watch; 0 hits skipped";
        assert_eq!(ran.stdout, "input\n");
        assert_eq!(ran.stderr, format!("to stderr\n{account}\nwrote 1 dump to dumps\n"));
    }
}

#[test]
fn an_exit_loses_no_dump_of_a_hook_and_cuts_none_of_a_daemon() {
    for bench in Bench::all() {
        let ran = bench.capture("--break grow", "Lives exit").exits(2).says("exited with status 3");
        assert!(!ran.stderr.contains("lost"), "{ran:?}");
        assert!(bench.dumps().iter().any(|dump| dump["thread"] == "hook"));
    }
}

#[test]
fn threads_and_forks_keep_their_dumps_and_numbers_apart() {
    for bench in Bench::all() {
        let dumps = bench.captured("--break grow", "Lives threads");
        assert!(dumps.iter().map(|dump| objects(dump).len()).eq(2..22));

        let dumps = bench.captured("--break grow:call", "Lives fork");
        let exits: Vec<_> = dumps.iter().filter(|dump| dump["event"] == "exit").collect();
        let distinct = |values: Vec<&Value>| values.iter().map(|v| v.as_u64()).collect::<BTreeSet<_>>().len();
        assert_eq!(distinct(exits.iter().map(|dump| &dump["call"]).collect()), 3);
        assert_eq!(
            distinct(exits.iter().flat_map(|dump| objects(dump)).map(|o| &o["id"]).collect()),
            2 + 3 + 4
        );
    }
}

#[test]
fn jvms_behind_a_script_are_watched_too() {
    for bench in Bench::all() {
        bench.scratch.write("six.sh", r#"for _ in 1 2 3 4 5 6; do "$JAVA" Lives grow 1 & done; wait"#);
        bench
            .sh("embee capture --lang java --break grow -o dumps -- sh six.sh")
            .exits(0)
            .says("wrote 6 dumps");
    }
}

#[test]
fn a_long_chain_needs_no_stack() {
    let Some(bench) = Bench::first() else { return };
    assert_eq!(objects(&bench.captured("--break grow", "-Xss256k Lives grow 50000")[0]).len(), 50_001);
}

#[test]
fn an_attached_jvm_runs_on_and_can_be_attached_to_again() {
    for (bench, suspend) in Bench::all().iter().flat_map(|bench| [(bench, 'n'), (bench, 'y')]) {
        let debug =
            format!("-agentlib:jdwp=transport=dt_socket,server=y,suspend={suspend},address=127.0.0.1:0");
        let mut command = bench.command(&format!("exec \"$JAVA\" {debug} Lives serve"));
        let mut jvm =
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let lines = BufReader::new(jvm.stdout.take().unwrap()).lines().map(Result::unwrap);
        let mut ports = lines.filter_map(|line| Some(line.split_once("address: ")?.1.to_owned()));
        for _ in 0..2 {
            let address = format!("127.0.0.1:{}", ports.next().unwrap());
            let options = "--break Lives.grow:call --max-hits 2 --overwrite -o dumps";
            bench.sh(&format!("embee capture {options} --attach {address}")).exits(0);
            assert_eq!(each(&bench.dumps(), "/event"), json!(["entry", "exit", "entry", "exit"]));
            assert_eq!(jvm.try_wait().unwrap(), None);
        }
        let address = format!("127.0.0.1:{}", ports.next().unwrap());
        assert!(jvm.wait().unwrap().success());
        bench
            .sh(&format!("embee capture --break f -o none --attach {address}"))
            .exits(2)
            .says("cannot watch the JVM");
    }
}

#[test]
fn the_rewriter_keeps_the_jdks_own_code_verifiable() {
    let is_long = std::env::var("EMBEE_TEST_SCALE").is_ok_and(|scale| scale != "1");
    let modules = if is_long { "jdk.jartool jdk.compiler jdk.javadoc jdk.jdi" } else { "jdk.jartool" };
    for bench in Bench::all() {
        // Under capture, the rewriter is on the class path.
        let ran = bench.capture("--break RewriteModule.main", &format!("RewriteModule {modules}")).exits(0);
        assert!(ran.stdout.trim().parse::<u32>().unwrap() > 20, "{ran:?}");
    }
}

#[test]
fn the_fixtures_dumps_are_what_their_programs_give() {
    let Some(bench) = Bench::first() else { return };
    let cases = [
        ("list", "Playlist", "*", "LinksMirror"),
        ("graph", "Build", "require", "NoCycle"),
        ("tree", "Tree", "*", "Ordered"),
    ];
    for (name, class, method, broken) in cases {
        for (folder, argument, exit, says) in
            [("dumps", "", 0, "conform"), ("buggy-dumps", "buggy", 1, broken)]
        {
            let (spec, committed) =
                (fixture(&format!("{name}/spec.als")), fixture(&format!("{name}/{folder}")));
            let run = format!(
                "embee run '{spec}' --break '{class}.{method}' --keep dumps -- java {class} {argument}"
            );
            bench.sh(&format!("rm -rf dumps; {run}")).exits(exit).says(says);
            // The committed dumps start after the constructor's.
            let mut captured = bench.dumps();
            captured.retain(|dump| dump["at"] != format!("{class}.<init>"));
            bench.sh(&format!("rm -r dumps; cp -r '{committed}' dumps")).exits(0);
            for key in ["/at", "/caller", "/roots", "/objects"] {
                assert_eq!(each(&captured, key), each(&bench.dumps(), key));
            }
        }
    }
}

#[test]
fn every_source_of_the_agent_is_embedded_and_free_of_warnings() {
    let Some(bench) = Bench::first() else { return };
    let capture = root().join("snapshot/capture");
    let script = format!(
        r#"out=$PWD; cd '{}'/agents/java/embee
        diff <(ls */*.java | sort) <(sed -n 's/^ *"\(.*\)",$/\1/p' ../../../src/java/sources.rs | sort) &&
        javac -Xlint:all -Werror -d "$out" */*.java"#,
        capture.display()
    );
    bench.sh(&script).exits(0);
}
