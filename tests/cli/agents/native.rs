use std::process::Command;

use serde_json::json;

use super::{assert_values, calls_nest, capture, dumps, story};
use crate::support::{Scratch, embee, fixture, has, run};

/// A program of `fixtures/native`, built with debug information.
pub(super) struct Built {
    pub scratch: Scratch,
    pub path: String,
}

pub(super) fn build(compiler: &str, flags: &[&str], source: &str) -> Option<Built> {
    if !has("gdb") || !has(compiler) {
        return None;
    }
    let scratch = Scratch::with(&[]);
    let path = scratch.path("program").display().to_string();
    run(Command::new(compiler).args(flags).args(["-g", "-o", &path, &fixture(&format!("native/{source}"))]))
        .exits(0);
    Some(Built { scratch, path })
}

#[test]
fn c_values_and_pointers() {
    let Some(built) = build("gcc", &["-pthread"], "values.c") else { return };
    built.scratch.write("spec.als", "sig Values {}");
    built.scratch.write("spec.toml", "[length]\nvalues.items = \"used\"");
    let spec = built.scratch.path("spec.als").display().to_string();
    let dumps = dumps("native", &["--break", "checkpoint", "--spec", &spec], &[&built.path]);
    let list = "node{key=1 link=(anonymous){back=null next=node{key=2 link=(anonymous){back=^node.link.next next=null}}}}";
    let expected = [
        ("colour", r#"enum:"BLACK"value:1"#),
        ("flag", "true"),
        ("bits", "-2"),
        ("real", "0.5"),
        ("name", r#""ab""#),
        ("text", r#""é""#),
        ("grid", "[[1 2] [3 4]]"),
        ("items", "[7 8]"),
        ("first", list),
        ("opaque", list),
        ("wild", r#"invalid:"0x8""#),
        ("either", "(anonymous){node=unknown:true number=5}"),
    ];
    assert_values(&dumps[0], &expected);
    assert_eq!(dumps[0]["types"]["node"]["supers"][0], "Node");
    assert_eq!(dumps[0]["types"]["values"]["pointers"], json!(["first", "wild", "opaque"]));
}

#[test]
fn c_calls_lines_and_threads() {
    let Some(built) = build("gcc", &["-pthread"], "values.c") else { return };
    let calls = dumps("native", &["--break", "factorial:call", "--root", "calls"], &[&built.path]);
    let expected = [
        "factorial entry 3 0",
        "factorial entry 2 1",
        "factorial entry 1 2",
        "factorial exit 1 3 1",
        "factorial exit 2 3 2",
        "factorial exit 3 3 6",
    ];
    assert_eq!(story(&calls, &["n", "calls", "result"]), expected);
    assert!(calls_nest(&calls));
    let line = dumps("native", &["--break", "values.c:47", "--every", "2"], &[&built.path]);
    assert_eq!(story(&line, &["n", "given"]), ["47 line 0 2"]);
    let threads = dumps("native", &["--break", "spin"], &[&built.path]);
    assert_eq!(story(&threads, &["n", "result"]), ["spin exit 2 pair{left=1 right=2}"; 40]);
    let cut =
        dumps("native", &["--break", "checkpoint", "--max-objects", "1", "--max-hits", "1"], &[&built.path]);
    assert_eq!(cut[0]["truncated"], true);
}

#[test]
fn the_programs_streams_and_end_are_its_own() {
    let Some(built) = build("gcc", &["-pthread"], "values.c") else { return };
    let script = "unset LINES; echo typed | embee capture --break checkpoint -o out -- ./program 'a $b *'";
    let ran = built.scratch.sh(script).exits(2).says("status 3");
    assert!(ran.stdout.starts_with("a $b *||typed\n") && ran.stderr.starts_with("to stderr\n"), "{ran:?}");
    let (ran, kept) = capture("native", &["--break", "checkpoint"], &[&built.path, "crash"]);
    ran.exits(2).says("signal 11");
    assert_eq!(kept.len(), 1);
    capture("native", &["--break", "fatcorial"], &[&built.path]).0.exits(2).says("did you mean `factorial`");
    built
        .scratch
        .sh("strip program; embee capture --break spin -o bare -- ./program")
        .exits(2)
        .says("with -g");
}

#[test]
fn a_call_that_is_jumped_out_of_has_no_exit() {
    if !has("gdb") || !has("gcc") {
        return;
    }
    // The jump lands just where the call would have returned.
    let source = "#include <setjmp.h>\njmp_buf back;\nvoid f(int n) { if (!n) longjmp(back, 1); }\n\
        int main() { if (!setjmp(back)) f(0); f(1); }";
    let scratch = Scratch::with(&[("jump.c", source)]);
    scratch.sh("gcc -g jump.c").exits(0);
    let dumps = dumps("native", &["--break", "f"], &[&scratch.path("a.out").display().to_string()]);
    assert_eq!(story(&dumps, &["n"]), ["f exit 1"]);
}

#[test]
fn cpp_library_classes_and_exceptions() {
    let Some(built) = build("g++", &["-std=c++17"], "values.cpp") else { return };
    let options = ["--break", "checkpoint", "--break", "Stack.*", "--break", "Stack::push(int, int):entry"];
    let dumps = dumps("native", &options, &[&built.path]);
    let expected = [
        ("text", r#""a string too long to be stored inline""#),
        ("vector", "vector([1 2])"),
        ("bits", "vector([true false])"),
        ("deque", "deque([3 4])"),
        ("list", "list([5 6])"),
        ("position", "6"),
        ("forward", "forward_list([7])"),
        ("map", r#"map(map:[["a" 1] ["b" 2]])"#),
        ("set", "set(set:[8 9])"),
        ("table", r#"unordered_map(map:[[1 tuple:[2 "c"]]])"#),
        ("array", "[1 2]"),
        ("stack", "deque([])"),
        ("some", "4"),
        ("none", "null"),
        ("variant", r#""v""#),
        ("tuple", "tuple:[1 true]"),
        ("part", "Circle{id=1 radius=3 tag=2}"),
        ("unique", "Circle{id=1 radius=3 tag=2}"),
        ("shared", "5"),
        ("weak", "5"),
        ("expired", "null"),
    ];
    assert_values(&dumps[0], &expected);
    let expected = [
        "Stack exit Stack{items=vector([0])} null",
        "push entry Stack{items=vector([0])}",
        "push exit Stack{items=vector([0 1 1])} null",
        "pop exit Stack{items=vector([0 1])} 1",
        r#"name exit Stack{items=vector([0 1])} "stack""#,
        "fail throw Stack{items=vector([0 1])}",
    ];
    assert_eq!(story(&dumps[1..], &["this", "result"]), expected);
}

#[test]
fn rust_library_enums_and_panics() {
    let Some(built) = build("rustc", &["--edition=2021"], "values.rs") else { return };
    let dumps =
        dumps("native", &["--break", "checkpoint", "--break", "Stack.*", "--root", "LIMIT"], &[&built.path]);
    let expected = [
        ("texts", r#"tuple:["é" "b" "c" "d"]"#),
        ("vector", "Vec([1 null])"),
        ("slice", "Box([2 3])"),
        ("deque", "VecDeque([1 2])"),
        ("list", "LinkedList([4 5])"),
        ("table", r#"HashMap(map:[["k" 6]])"#),
        ("members", "HashSet(set:[7])"),
        ("sorted", "BTreeMap(map:[[1 true] [2 false]])"),
        ("many", "BTreeSet(set:[0 1 2 3 4 5 6 7 8 9 10 11 12 13])"),
        ("tree", r#"Node{colour=enum:"Black"value:1 left=enum:"Leaf"}"#),
        ("weak", "[Circle{__0=1} null null]"),
        ("locked", "8"),
        ("shapes", "tuple:[Circle{__0=9} Circle{__0=1}]"),
        ("names", r#"Vec([null "n"])"#),
    ];
    assert_values(&dumps[0], &expected);
    let expected = [
        "extend exit Stack{items=Vec([3])} [3] null",
        "pop exit Stack{items=Vec([])} [3] 3",
        "pop exit Stack{items=Vec([])} [3] null",
        r#"fail throw Stack{items=Vec([])} [3] "why""#,
    ];
    assert_eq!(story(&dumps[1..], &["this", "LIMIT", "label", "result"]), expected);
}

#[test]
fn cargo_runs_its_tests_and_programs_under_gdb() {
    if !has("gdb") {
        return;
    }
    let manifest = "[package]\nname = \"sums\"\nedition = \"2021\"\n[lib]\ndoctest = false\n[workspace]";
    let source =
        "pub fn double(n: u8) -> u8 {\n n * 2\n}\n#[test]\nfn doubles() { assert_eq!(double(2), 4); }";
    let scratch = Scratch::with(&[("Cargo.toml", manifest), ("src/lib.rs", source)]);
    let script = "unset CARGO_TARGET_DIR; embee capture --break double -o out -- cargo test --offline && cat out/*.json";
    scratch.sh(script).exits(0).says(r#""roots":{"n":2,"result":4}"#).says(r#""test": "doubles""#);
    scratch.write("src/main.rs", "fn main() { sums::double(3); }");
    let script = "unset CARGO_TARGET_DIR; embee capture --break double -o ran -- cargo run --offline && cat ran/*.json";
    scratch.sh(script).exits(0).says(r#""roots":{"n":3,"result":6}"#);
}

#[test]
fn a_planted_bug_is_found() {
    let Some(built) = build("gcc", &[], "ring.c") else { return };
    let run = |mode| {
        embee(&["run", "fixtures/native/ring.als", "--break", "pool_drop_last", "--", &built.path, mode])
    };
    run("correct").exits(0);
    run("buggy").exits(1).says("LinksMirror");
}
