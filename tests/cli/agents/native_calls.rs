//! Which calls the gdb agent sees, in which processes and threads, and what they leave behind.

use serde_json::{Value, json};

use super::native::build;
use super::{calls_nest, capture, dumps, object, show, story};
use crate::support::{Scratch, has};

#[test]
fn forks_and_the_programs_that_they_execute_are_watched() {
    let Some(built) = build("gcc", &[], "family.c") else { return };
    let dumps = dumps("native", &["--break", "step", "--break", "split"], &[&built.path]);
    let (mut steps, splits): (Vec<_>, Vec<_>) = dumps.into_iter().partition(|dump| dump["at"] == "step");
    // Each process has a pipe of its own, so the dumps of two may arrive in either order.
    steps.sort_by_key(|dump| dump["roots"]["n"].as_u64());
    let seen: Vec<_> = steps.iter().map(|dump| json!([dump["roots"]["n"], dump["process"]])).collect();
    assert_eq!(json!(seen), json!([[1, null], [2, 1], [3, 2], [4, 3], [5, null], [6, 4]]));
    assert_eq!(splits.len(), 2, "the parent and the fork both return from the call");
}

#[test]
fn a_program_behind_a_script_is_watched() {
    let Some(built) = build("gcc", &[], "family.c") else { return };
    built.scratch.write("go.sh", "#!/bin/sh\n./program 7 && exit 3");
    let script = "chmod +x go.sh; embee capture --lang c --break step -o out -- ./go.sh";
    built.scratch.sh(script).exits(2).says("status 3");
    assert!(built.scratch.read("out/0001.json").contains(r#""n":7"#));
}

#[test]
fn an_exit_has_the_objects_that_were_unlinked_and_none_that_were_freed() {
    let Some(built) = build("gcc", &[], "lifetimes.c") else { return };
    let dumps = dumps("native", &["--break", "edit:call"], &[&built.path]);
    let child = |dump: &Value| object(dump, &dump["roots"]["root"])["fields"]["child"].clone();
    let [unlinked, dangling, reused, moved, busy] = dumps.as_chunks::<2>().0 else { panic!("{dumps:?}") };
    let unknown = json!({"unknown": true});
    let detached = |[entry, _]: &[Value; 2], fields| json!([{"id": child(entry)["ref"], "type": "node", "fields": fields}]);
    assert_eq!(
        unlinked[1]["detached"],
        detached(unlinked, json!({"key": 1, "parent": null, "child": unknown}))
    );
    assert!(child(&dangling[1])["invalid"].is_string());
    assert_ne!(child(&reused[0]), child(&reused[1]), "a new node in the old memory has a new id");
    assert_eq!(object(&reused[1], &child(&reused[1]))["fields"]["key"], 9);
    assert_eq!(child(&moved[0]), child(&moved[1]), "`realloc` keeps the id");
    assert!([dangling, reused, moved].iter().all(|call| call[1]["detached"].is_null()));
    assert_eq!(busy[1]["detached"][0]["fields"]["key"], 1);
}

#[test]
fn an_object_without_owners_and_a_removed_item_are_not_detached() {
    if !has("gdb") || !has("rustc") {
        return;
    }
    let source = "#![allow(dead_code)]\nuse std::rc::Rc;\nstruct Node(i32);
        struct Tree { shared: Vec<Rc<Node>>, inline: Vec<Node> }
        fn clear(tree: &mut Tree) {\n tree.shared.clear(); tree.inline.clear();\n }
        fn main() {
            let (kept, dropped) = (Rc::new(Node(1)), Rc::new(Node(2)));
            let _weak = Rc::downgrade(&dropped);
            clear(&mut Tree { shared: vec![kept.clone(), dropped, Rc::new(Node(3))], inline: vec![Node(4)] });
        }";
    let scratch = Scratch::with(&[("tree.rs", source)]);
    scratch.sh("rustc --edition=2021 -g tree.rs").exits(0);
    let dumps = dumps("native", &["--break", "clear:call"], &[&scratch.path("tree").display().to_string()]);
    let fields: Vec<_> =
        dumps[1]["detached"].as_array().unwrap().iter().map(|node| &node["fields"]).collect();
    assert_eq!(json!(fields), json!([{"__0": 1}]));
}

#[test]
fn a_cpp_class_stands_for_every_way_to_change_an_instance() {
    let Some(built) = build("g++", &[], "classes.cpp") else { return };
    let dumps = dumps("native", &["--break", "Account.*"], &[&built.path]);
    let expected = [
        "Account exit Account{balance=0 count=0}",
        "Account exit Account{balance=0 count=0}",
        "bump exit Account{balance=0 count=1}",
        "collect exit Account{balance=5 count=1}",
        "collect exit Account{balance=-5 count=0}",
        "Savings exit Savings{balance=1 count=0}",
        "add exit Savings{balance=3 count=0}",
        "Account exit Account{balance=5 count=0}",
        "Account end Account{balance=7 count=0}",
        "Account end Account{balance=8 count=0}",
    ];
    let told = story(&dumps, &["this", "other"]).join("\n").replace(r#" name="a""#, "");
    assert_eq!(told, expected.join("\n"));
}

#[test]
fn a_subclass_in_another_file_is_found_when_it_is_constructed() {
    if !has("gdb") || !has("g++") {
        return;
    }
    let scratch = Scratch::with(&[
        ("base.h", "struct Base { int n = 0; Base(); virtual void set(int); };"),
        ("base.cpp", "#include \"base.h\"\nBase::Base() {}\nvoid Base::set(int to) { n = to; }"),
        (
            "main.cpp",
            "#include \"base.h\"\nstruct Twice : Base {\nTwice() { set(1); }\n\
             void set(int to) override { Base::set(to); n *= 2; }\n};\nint main() { Twice twice; twice.set(2); }",
        ),
    ]);
    scratch.sh("g++ -g base.cpp main.cpp").exits(0);
    let dumps = dumps("native", &["--break", "Base.*"], &[&scratch.path("a.out").display().to_string()]);
    assert_eq!(story(&dumps, &["this"]), ["Twice exit Twice{n=2}", "set exit Twice{n=4}"]);
}

#[test]
fn a_rust_type_stands_for_every_way_to_change_an_instance() {
    let Some(built) = build("rustc", &["--edition=2021"], "classes.rs") else { return };
    let dumps = dumps("native", &["--break", "Stack.*", "--break", "Counter.*"], &[&built.path]);
    let expected = [
        "from exit Stack{items=Vec([5]) size=1}",
        "new exit Stack{items=Vec([]) size=0}",
        "with exit Stack{items=Vec([0]) size=1}",
        "fill exit Stack{items=Vec([0 1 2]) size=3}",
        "bump exit Counter{__0=1}",
        "Stack end Stack{items=Vec([0 1 2]) size=9}",
        "Counter end Counter{__0=-1}",
    ];
    assert_eq!(story(&dumps, &["this"]), expected);
    let this = |index: usize| &dumps[index]["roots"]["this"];
    assert!(this(0) != this(1) && [2, 3, 5].iter().all(|&later| this(later) == this(1)), "ids follow moves");
}

#[test]
fn a_small_rust_value_is_read_from_registers_and_the_librarys_namesake_is_left_alone() {
    if !has("gdb") || !has("rustc") {
        return;
    }
    let source = "#![allow(dead_code)]
        struct Range { open: bool, end: u32 }\nstruct Span { scale: f64, next: Option<Box<i32>> }
        struct Wide { a: u32, b: u32, c: u32 }
        impl Range {\nfn new(end: u32) -> Self {\nSelf { open: end > 1, end }\n}\n}
        impl Span {\nfn new() -> Self {\nSelf { scale: 0.5, next: Some(Box::new(3)) }\n}\n}
        impl Wide {\nfn new(a: u32) -> Self {\nSelf { a, b: 2, c: 3 }\n}\n}
        fn main() { for end in 1..3 { Range::new(end); } Span::new(); Wide::new(1); }";
    let scratch = Scratch::with(&[("small.rs", source)]);
    scratch.sh("rustc --edition=2021 -g small.rs").exits(0);
    let options = ["--break", "Range.*", "--break", "Span.*", "--break", "Wide.*"];
    let dumps = dumps("native", &options, &[&scratch.path("small").display().to_string()]);
    let expected = [
        "new exit Range{end=1 open=false}",
        "new exit Range{end=2 open=true}",
        "new exit Span{next=3 scale=0.5}",
        "new exit Wide{a=1 b=2 c=3}",
    ];
    assert_eq!(story(&dumps, &["this"]), expected);
    assert_ne!(dumps[0]["roots"]["this"], dumps[1]["roots"]["this"]);
}

#[test]
fn a_hit_that_overlaps_another_threads_call_is_skipped() {
    let Some(built) = build("g++", &["-pthread"], "threads.cpp") else { return };
    for breakpoint in ["Pair.*", "Pair::peek"] {
        let dumps = dumps("native", &["--break", breakpoint], &[&built.path]);
        assert!(
            dumps
                .iter()
                .all(|dump| show(dump, &dump["roots"]["this"]).starts_with("Pair{left=1 lock=mutex right=1"))
        );
        assert_eq!(dumps.last().unwrap()["sampled"], true);
    }
    let calls = dumps("native", &["--break", "Pair::step:call"], &[&built.path, "race"]);
    assert!(calls_nest(&calls));
    for [entry, exit] in calls.as_chunks::<2>().0 {
        let left = |dump| object(dump, &dump["roots"]["this"])["fields"]["left"].as_i64().unwrap();
        assert_eq!(left(exit), left(entry) + 1);
    }
}

#[test]
fn a_call_that_was_inlined_keeps_the_run_from_passing() {
    if !has("gdb") || !has("gcc") {
        return;
    }
    let source = "int n;\nstatic inline __attribute__((always_inline)) void f(void) {\nn++;\n}\n\
        void (*pointer)(void) = f;\nint main() {\npointer();\nf();\n}";
    let scratch = Scratch::with(&[("inline.c", source)]);
    scratch.sh("gcc -g inline.c").exits(0);
    let (ran, dumps) = capture("native", &["--break", "f"], &[&scratch.path("a.out").display().to_string()]);
    ran.exits(2).says("`f` was inlined");
    assert_eq!(dumps.len(), 1);
}
