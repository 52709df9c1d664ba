//! Which calls of a Java program are hits: inheritance, nesting, the last look, threads and escapes.

use std::path::Path;

use serde_json::{Value, json};

use crate::jvm::{Bench, each, objects};
use crate::support::is_present;

/// The place of each dump, without the class around the fixture's classes.
fn places(dumps: &[Value]) -> Vec<&str> {
    dumps.iter().map(|dump| dump["at"].as_str().unwrap().rsplit('$').next().unwrap()).collect()
}

fn receivers(dumps: &[Value]) -> impl Iterator<Item = &Value> {
    dumps.iter().map(|dump| &objects(dump)[0])
}

#[test]
fn a_whole_class_has_its_inherited_methods_overrides_and_constructors() {
    for bench in Bench::all() {
        let dumps = bench.captured("--break 'Bag.*'", "Families inherit");
        let expected = [
            "Bag.<init>",
            "Holder.add",
            "Holder.refresh",
            "Sack.<init>",
            "Sack.add",
            "Pairs.addTwo",
            "Bag.of",
        ];
        assert_eq!(places(&dumps), expected);
        assert_eq!(each(receivers(&dumps[..6]), "/fields/size"), json!([0, 1, 1, 0, 1, 3]));
    }
}

#[test]
fn a_method_is_watched_where_it_is_inherited_or_overridden() {
    let Some(bench) = Bench::first() else { return };
    let dumps = bench.captured("--break 'Bag.add(Object)'", "Families inherit");
    assert_eq!(places(&dumps), ["Holder.add", "Sack.add", "Holder.add", "Holder.add"]);
    let dumps = bench.captured("--break Bag.add", "Families inherit");
    assert_eq!(places(&dumps), ["Holder.add", "Sack.add", "Sack.add", "Sack.add"]);
}

#[test]
fn methods_inherited_from_the_jdks_collections_are_watched() {
    for bench in Bench::all() {
        let dumps = bench.captured("--break 'Families.Ledger.*'", "Families jdk");
        assert_eq!(places(&dumps)[..2], ["Ledger.<init>", "java.util.HashMap.putIfAbsent"]);
        assert!(receivers(&dumps).all(|receiver| receiver["type"] == "Families$Ledger"));
    }
}

#[test]
fn other_instances_are_looked_at_after_the_outermost_call_and_at_the_end() {
    for bench in Bench::all() {
        let dumps = bench.captured("--break 'Bag.*'", "Families others");
        let new = "Bag.<init>";
        assert_eq!(places(&dumps), [new, new, "Bag.give", "Bag.give", new, new, "Bag"]);
        assert_eq!(dumps[3]["roots"], dumps[0]["roots"]);
        // Neither the bag whose constructor threw nor the one that is in `quit` gets a last look.
        assert_eq!(each(receivers(&dumps), "/fields/size"), json!([0, 0, 0, 1, 0, 0, 7]));
        assert_eq!((&dumps[6]["event"], &dumps[6]["hit"]), (&json!("end"), &Value::Null));
    }
}

#[test]
fn an_instance_that_was_changed_and_then_collected_gets_its_last_look() {
    for bench in Bench::all() {
        let dumps = bench.captured("--break 'Bag.*'", "Families dropped");
        let looks: Vec<_> = dumps.into_iter().filter(|dump| dump["event"] == "end").collect();
        let mut sizes: Vec<_> = receivers(&looks).map(|bag| bag["fields"]["size"].as_i64()).collect();
        sizes.sort_unstable();
        assert_eq!(sizes, [Some(1), Some(2)]);
    }
}

#[test]
fn a_jvm_that_ends_before_its_last_look_keeps_the_run_from_passing() {
    let Some(bench) = Bench::first() else { return };
    bench.capture("--break 'Bag.*'", "Families halted").exits(2).says("killed before the last look");
}

#[test]
fn a_method_that_the_jit_replaces_cannot_be_named() {
    let Some(bench) = Bench::first() else { return };
    bench.capture("--break java.lang.Math.max", "Families jdk").exits(2).says("the JIT compiler replaces it");
}

#[test]
fn an_instance_main_is_no_operation() {
    for bench in Bench::all() {
        let class = "class Box { int size; void grow() { size++; } void main() { grow(); grow(); } }";
        bench.scratch.write(
            "Run.java",
            format!("class Run {{ public static void main(String[] a) {{ new Box().main(); }} }} {class}"),
        );
        assert_eq!(
            places(&bench.captured("--break 'Box.*'", "Run.java")),
            ["Box.<init>", "Box.grow", "Box.grow"]
        );
    }
}

const EVEN: &str = "sig Pair { left, right: Int } fact Even { all p: Pair | p.left = p.right }";

#[test]
fn a_class_that_locks_inside_its_methods_is_never_reported() {
    for bench in Bench::all() {
        bench.scratch.write("even.als", EVEN);
        for place in ["Pair.*", "Pair.step:call"] {
            bench.sh(&format!("embee run even.als --break '{place}' -- \"$JAVA\" Locks race")).exits(0);
        }
    }
}

#[test]
fn only_a_dump_that_would_hold_another_threads_object_is_skipped() {
    let Some(bench) = Bench::first() else { return };
    let dumps = bench.captured("--break Pair.touch", "Locks paused");
    assert_eq!(each(&dumps, "/hit"), json!([3, 4]));
    assert_eq!(each(&dumps, "/sampled"), json!([true, true]));
}

#[test]
fn a_call_that_another_thread_overlapped_has_no_exit() {
    let Some(bench) = Bench::first() else { return };
    let dumps = bench.captured("--break Pair.delegate:call", "Locks delegate");
    assert_eq!(each(&dumps, "/event"), json!(["entry"]));
}

#[test]
fn a_synchronized_getter_does_not_deadlock() {
    let Some(bench) = Bench::first() else { return };
    bench
        .scratch
        .write("sum.als", "sig Pair { left, total: Int } fact { all p: Pair | p.total = p.left.mul[2] }");
    bench.scratch.write("sum.toml", "[field]\nPair.total = { call = 'sum' }");
    bench.sh("timeout 300 embee run sum.als --break 'Pair.*' -- \"$JAVA\" Locks getter").exits(0);
}

#[cfg(target_os = "linux")]
#[test]
fn a_jvm_that_lost_the_agent_keeps_the_run_from_passing() {
    let Some(bench) = Bench::first() else { return };
    let script = r#""$JAVA" Lives grow 1; sleep 1 | env -u JAVA_TOOL_OPTIONS "$JAVA" Lives echo"#;
    bench.scratch.write("two.sh", script);
    bench
        .sh("embee capture --lang java --break grow -o dumps -- sh two.sh")
        .exits(2)
        .says("may have run unseen")
        .says("JAVA_TOOL_OPTIONS");
}

#[test]
fn a_dump_names_the_junit_test_that_it_was_taken_in() {
    let Some(bench) = Bench::first() else { return };
    let jars = std::env::var("JUNIT_JARS").unwrap_or_else(|_| "/usr/share/java".to_owned());
    if !is_present("JUnit", Path::new(&jars).join("junit-jupiter-api.jar").exists()) {
        return;
    }
    let source = "package demo; public class BoxTest {
        public static class Box { int size; public void grow() { size++; } }
        static Box kept;
        @org.junit.jupiter.api.Test void five() { kept = new Box(); kept.size = 5; }
        @org.junit.Test(timeout = 600_000) public void four() { new Box().grow(); }
        @org.junit.AfterClass public static void afterwards() { new Box(); }
    }";
    bench.scratch.write("BoxTest.java", source);
    let script = format!(
        "export CLASSPATH=$(printf '%s:' {jars}/{{junit,hamcrest,apiguardian,opentest4j,picocli,open-test-reporting}}*.jar).
        javac -proc:none -d . BoxTest.java &&
        embee capture --break 'Box.*' -o dumps -- java org.junit.platform.console.ConsoleLauncher -c demo.BoxTest"
    );
    bench.sh(&script).exits(0);
    let (five, four) = ("demo.BoxTest.five", "demo.BoxTest.four");
    assert_eq!(each(&bench.dumps(), "/test"), json!([five, four, four, null, five]));
}
