use super::{assert_values, calls_nest, capture, dumps, show, story};
use crate::support::{Scratch, embee, has};

/// `python3`, and the interpreters that `EMBEE_TEST_PYTHONS` lists: there are two kinds of hook.
fn pythons() -> Vec<String> {
    let listed = std::env::var("EMBEE_TEST_PYTHONS").unwrap_or_default();
    ["python3"]
        .into_iter()
        .chain(listed.split_whitespace())
        .filter(|python| has(python))
        .map(Into::into)
        .collect()
}

#[test]
fn values_are_read_without_running_the_program() {
    for python in pythons() {
        let dumps = dumps("python", &["--break", "checkpoint"], &[&python, "values.py"]);
        let scalars = r#"list([null true int:"1180591620717411303424" 1.5 float:"nan" "é\n" "ab" enum:"RED"object:Colour{$constant=enum:"RED" _name_="RED" _value_=1}value:1 tuple:[1 tuple:["a"]]])"#;
        let expected = [
            ("scalars", scalars),
            ("library", r#"list([3 instant:"2020-01-02"plain:"2020-01-02" builtin_function_or_method])"#),
            (
                "containers",
                r#"list([dict(map:[[1 2]]) set(set:[3]) deque{maxlen=null}([4]) Bag{label="b"}([1])])"#,
            ),
            ("objects", "list([Slotted{unset=null x=1 y=2} Defaults{next=null size=0} ^Defaults ^Defaults])"),
            ("equal", "list([Pair{left=1 right=2}([1 2]) ^Pair frozenset(set:[1]) ^frozenset])"),
            ("trapped", "Trapped{real=1}(map:[])"),
        ];
        assert_values(&dumps[0], &expected);
        assert_eq!(dumps[0]["types"]["__main__.Slotted"]["supers"][0], "__main__.Point");
    }
}

#[test]
fn a_class_is_watched_at_its_outermost_public_calls() {
    for python in pythons() {
        let dumps = dumps("python", &["--break", "Stack.*"], &[&python, "-m", "calls"]);
        let expected = [
            "__init__ exit",
            "add_all exit",
            "add_all exit",
            "add_all exit",
            "each exit",
            "__init__ exit",
            r#"pop throw IndexError{args=tuple:["pop from empty list"]}"#,
        ];
        assert_eq!(story(&dumps, &["exception"]), expected);
        assert_eq!(dumps[0]["roots"]["this"], dumps[4]["roots"]["this"]);
        assert_ne!(dumps[0]["roots"]["this"], dumps[5]["roots"]["this"]);
    }
}

#[test]
fn calls_pair_up_under_recursion_and_suspension() {
    for python in pythons() {
        let options = ["--break", "factorial:call", "--break", "countdown:call", "--break", "later:call"];
        let dumps = dumps("python", &options, &[&python, "calls.py"]);
        let expected = [
            "factorial entry 3",
            "factorial entry 2",
            "factorial entry 1",
            "factorial exit 1 1",
            "factorial exit 2 2",
            "factorial exit 3 6",
            "countdown entry 2",
            r#"countdown exit 2 "done""#,
            "later entry 2",
            "later exit 2 0.5",
            "later entry 0",
            "later throw 0",
        ];
        assert_eq!(story(&dumps, &["n", "result"]), expected);
        assert!(calls_nest(&dumps));
    }
}

#[test]
fn a_line_is_seen_in_threads_forks_and_children() {
    for python in pythons() {
        let dumps = dumps("python", &["--break", "calls.py:58", "--root", "LIMIT"], &[&python, "calls.py"]);
        let mut seen = story(&dumps, &["doubled", "LIMIT"]);
        seen.sort();
        let line = |name| format!(r#"58 line "{name}{name}" list([3])"#);
        assert_eq!(seen, ["child", "fork", "thread"].map(line));
        assert!(dumps.iter().any(|dump| dump["thread"] == "helper"));
    }
}

#[test]
fn inherited_methods_and_class_attributes_are_found() {
    for python in pythons() {
        let options = ["--break", "calls.Stack.add:entry", "--root", "Stack.made"];
        let dumps = dumps("python", &options, &[&python, "-c", "import calls; calls.Stack().add(7)"]);
        assert_eq!(story(&dumps, &["this", "item"]), ["add entry Stack{items=list([])} 7"]);
        assert_eq!(show(&dumps[0], &dumps[0]["roots"]["Stack.made"]), "list([0])");
    }
}

#[test]
fn limits_and_redaction_apply() {
    if !has("python3") {
        return;
    }
    let command = ["python3", "lru.py"];
    let second = dumps("python", &["--break", "Cache.put", "--every", "2", "--redact"], &command);
    assert_eq!((second.len(), &second[0]["hit"]), (1, &2.into()));
    assert!(!second[0].to_string().contains(r#""bee""#));
    let cut = dumps("python", &["--break", "Cache.put", "--max-hits", "2", "--max-objects", "1"], &command);
    assert_eq!((cut.len(), &cut[0]["truncated"]), (2, &true.into()));
}

#[test]
fn mistakes_are_explained() {
    if !has("python3") {
        return;
    }
    let fails = |options: &[&str], command: &[&str]| capture("python", options, command).0.exits(2);
    fails(&["--break", "Cache.putt"], &["python3", "lru.py"]).says("did you mean `Cache.put`");
    fails(&["--break", "Cache.put"], &["python3", "-c", "import lru"]).says("the code exists");
    fails(&["--break", "Cache.put", "--root", "nothing"], &["python3", "lru.py"]).says("--root nothing");
    fails(&["--break", "Cache.put"], &["python3", "-I", "lru.py"]).says("-I keeps the capture agent out");
}

#[test]
fn the_programs_own_sitecustomize_and_streams_are_left_alone() {
    if !has("python3") {
        return;
    }
    let script =
        "#!/usr/bin/env python3\nimport sitecustomize\ndef f(x): print(sitecustomize.WORD, x)\nf(input())";
    let scratch = Scratch::with(&[("tool", script), ("site/sitecustomize.py", "WORD = 'mine'")]);
    let ran =
        scratch.sh("chmod +x tool; echo typed | PYTHONPATH=site embee capture --break f -o out -- ./tool");
    assert!(ran.exits(0).stdout.starts_with("mine typed\n"));
}

#[test]
fn a_planted_bug_is_found() {
    if !has("python3") {
        return;
    }
    let run = |mode| {
        embee(&[
            "run",
            "fixtures/python/lru.als",
            "--break",
            "Cache.*",
            "--",
            "python3",
            "fixtures/python/lru.py",
            mode,
        ])
    };
    run("correct").exits(0);
    run("buggy").exits(1).says("IndexMatchesList");
}
