use super::{assert_values, calls_nest, capture, dumps, story};
use crate::support::{Scratch, embee, has};

#[test]
fn values_are_read_without_running_the_program() {
    if !has("node") {
        return;
    }
    let dumps = dumps("node", &["--break", "checkpoint"], &["node", "values.cjs"]);
    let objects = r##"Array([Derived{#secret="derived" Base.#secret="base" open=1} Link{#next=Link{#next=null}} Registry{Symbol.iterator=Function label="r"}(map:[["a" 1]])])"##;
    let expected = [
        (
            "scalars",
            r#"Array([null null true int:"1180591620717411303424" 1.5 float:"nan" "é\n" enum:"RED" instant:"1970-01-01T00:00:00.005Z"plain:5])"#,
        ),
        (
            "containers",
            "Array([Map(map:[[1 2]]) Set(set:[3]) Uint8Array([4 5]) Array([null null]) WeakMap(unknown:true)])",
        ),
        ("objects", objects),
        ("legacy", "Legacy{size=0}"),
        ("trapped", "Array([Object{computed=unknown:true real=1} Object{behind=2}])"),
    ];
    assert_values(&dumps[0], &expected);
    assert_eq!(dumps[0]["types"]["Derived"]["supers"][0], "Base");
}

#[test]
fn a_class_is_watched_at_its_outermost_public_calls() {
    if !has("node") {
        return;
    }
    let dumps = dumps("node", &["--break", "Stack.*", "--break", "Counter.*"], &["node", "calls.mjs"]);
    let expected = [
        "constructor exit null",
        "addAll exit null",
        "add exit null",
        "drain exit null",
        "constructor exit null",
        r#"pop throw RangeError{message="empty"}"#,
        "constructor exit null",
        "step exit 1",
    ];
    assert_eq!(story(&dumps, &["result", "exception"]), expected);
    assert_eq!(dumps[0]["roots"]["this"], dumps[3]["roots"]["this"]);
    assert_ne!(dumps[0]["roots"]["this"], dumps[4]["roots"]["this"]);
}

#[test]
fn calls_pair_up_under_recursion_and_await() {
    if !has("node") {
        return;
    }
    let dumps =
        dumps("node", &["--break", "factorial:call", "--break", "later:call"], &["node", "calls.mjs"]);
    let expected = [
        "factorial entry 3",
        "factorial entry 2",
        "factorial entry 1",
        "factorial exit 1 1",
        "factorial exit 2 2",
        "factorial exit 3 6",
        "later entry 7",
        r#"later exit 7 "done""#,
    ];
    assert_eq!(story(&dumps, &["n", "result"]), expected);
    assert!(calls_nest(&dumps));
}

#[test]
fn a_line_is_seen_in_workers_and_children() {
    if !has("node") {
        return;
    }
    let dumps = dumps("node", &["--break", "calls.mjs:53", "--root", "limit"], &["node", "calls.mjs"]);
    let line = |name| format!(r#"53 line "{name}{name}" Array([3])"#);
    assert_eq!(story(&dumps, &["doubled", "limit"]), ["worker", "child"].map(line));
}

#[test]
fn rewriting_keeps_the_meaning_of_terse_code() {
    if !has("node") {
        return;
    }
    let source = "\u{feff}class T{a(){}b(){'use strict'}c(x){return(x)}d(x){return x,2}\r\n\
        *e(){const y=yield;try{yield*[y]}finally{return'f'}}async f(s){l:for await(const x of s)continue l;return await 1}\r\n\
        g=({p},...r)=>({p,r});set h(v){this.v=v}}\r\n\
        const t=new T,i=t.e();t.h=4;t.f([1]).then(f=>console.log(JSON.stringify(\r\n\
        [t.a(),t.b(),t.c(1),t.d(1),i.next(),i.next(3),i.next(),t.g({p:1},2),t.v,f,new Error().stack.includes(':5:')])))";
    let scratch = Scratch::with(&[("terse.js", source)]);
    let plain = scratch.sh("node terse.js").exits(0).stdout;
    let watched = scratch.sh("embee capture --break 'T.*' -o out -- node terse.js").exits(0).stdout;
    assert!(watched.starts_with(&plain), "{watched}");
    assert_eq!(scratch.sh("ls out/*.json | wc -l").stdout.trim(), "9");
}

#[test]
fn limits_and_mistakes() {
    if !has("node") {
        return;
    }
    let command = ["node", "queue.mjs"];
    let options = ["--break", "Queue.*", "--every", "2", "--max-hits", "1", "--max-objects", "1"];
    let cut = dumps("node", &options, &command);
    assert_eq!((cut.len(), &cut[0]["hit"], &cut[0]["truncated"]), (1, &2.into(), &true.into()));
    let fails = |options: &[&str]| capture("node", options, &command).0.exits(2);
    fails(&["--break", "Queue.takee"]).says("did you mean `Queue.take`");
    fails(&["--break", "queue.mjs:1"]).says("no statement starts on line 1");
    fails(&["--break", "Queue.put", "--root", "nothing"]).says("--root nothing");
}

#[test]
fn a_planted_bug_is_found() {
    if !has("node") {
        return;
    }
    let run = |mode| {
        embee(&[
            "run",
            "fixtures/node/queue.als",
            "--break",
            "Queue.*",
            "--",
            "node",
            "fixtures/node/queue.mjs",
            mode,
        ])
    };
    run("correct").exits(0);
    run("buggy").exits(1).says("TailIsLast");
}
