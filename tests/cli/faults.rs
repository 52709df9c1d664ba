//! What goes wrong around a check: full disks, closed pipes, signals and limits.

use crate::check::chain;
use crate::support::Scratch;

fn scratch() -> Scratch {
    let scratch = Scratch::with(&[(
        "spec.als",
        "sig Node { next: lone Node }\nfact NoCycle { no n: Node | n in n.^next }",
    )]);
    scratch.write("many.jsonl", format!("{}\n", chain(2, None)).repeat(2000) + &chain(2, Some(1)));
    scratch
}

fn files(scratch: &Scratch) -> String {
    scratch.sh("ls -A").stdout.split_whitespace().collect::<Vec<_>>().join(" ")
}

#[test]
fn a_closed_pipe_leaves_the_verdict_as_it_is() {
    let ran = scratch()
        .sh("embee check spec.als many.jsonl --format=json | head -c 1; exit ${PIPESTATUS[0]}")
        .exits(1);
    assert_eq!((ran.stdout.as_str(), ran.stderr.as_str()), ("{", ""));
}

#[test]
fn a_full_disk_is_an_error_and_keeps_the_earlier_report() {
    let scratch = scratch();
    scratch.write("report.json", "earlier");
    let ran = scratch
        .sh("trap '' XFSZ; ulimit -f 1; embee check spec.als many.jsonl --format=json --output report.json");
    ran.exits(2).says("cannot write report.json");
    assert_eq!(
        (scratch.read("report.json").as_str(), files(&scratch).as_str()),
        ("earlier", "many.jsonl report.json spec.als")
    );
}

#[test]
fn an_interrupt_leaves_no_report_behind() {
    let scratch = scratch();
    let script = "mkfifo pipe; exec 3<>pipe; set -m
        embee check spec.als - --format=json --output report.json <pipe & checker=$!
        until ls .embee-*.tmp >/dev/null 2>&1; do sleep 0.02; done; sleep 0.2
        kill -INT $checker; wait $checker";
    scratch.sh(script).exits(130);
    assert_eq!(files(&scratch), "many.jsonl pipe spec.als");
}

#[test]
fn a_report_never_replaces_an_input() {
    let scratch = scratch();
    scratch.write("dumps/1.json", chain(1, None));
    for output in ["spec.als", "./many.jsonl", "dumps/1.json"] {
        let before = scratch.read(output);
        scratch
            .embee(&["check", "spec.als", "many.jsonl", "dumps", "--output", output])
            .exits(2)
            .says("would replace");
        assert_eq!(scratch.read(output), before);
    }
    for _ in 0..2 {
        scratch
            .embee(&["check", "spec.als", "dumps", "--format=json", "--output", "dumps/report.json"])
            .exits(0);
    }
}

/// Each input is past one limit. The refusal must come within the caps on memory and time.
#[test]
fn every_limit_is_refused_quickly_and_by_name() {
    let scratch = scratch();
    let field = |value: &str| {
        format!(
            r#"{{"embee": 1, "objects": [{{"id": 1, "type": "Node", "fields": {{"next": null, "x": {value}}}}}]}}"#
        )
    };
    let fact = |formula: &str| format!("sig Node {{ next: lone Node }}\nfact {{ {formula} }}");
    let doubling = |first: &str, next: &dyn Fn(usize) -> String| {
        format!("{first}\n{}\n", (1..60).map(next).collect::<Vec<_>>().join("\n"))
    };
    scratch.write("one.json", chain(1, None));
    scratch.write("wide.json", chain(3000, None));
    scratch.write("nested.json", field(&("[".repeat(100_000) + &"]".repeat(100_000))));
    scratch.write("digits.json", field(&"9".repeat(1_000_000)));
    scratch.write("exponent.json", field("1e999999999"));
    scratch.write("nested.als", fact(&format!("some {}Node{}", "(".repeat(100_000), ")".repeat(100_000))));
    scratch.write("long.als", fact(&format!("some Node{}", ".next".repeat(200_000))));
    scratch.write("arity.als", fact(&format!("some Node{}", " -> Node".repeat(200))));
    scratch.write("digits.als", fact(&format!("#Node < {}", "9".repeat(1_000_000))));
    scratch.write(
        "macros.als",
        doubling("let m0[x] = x.next", &|n| format!("let m{n}[x] = m{p}[x] + m{p}[x.next]", p = n - 1))
            + &fact("some m59[Node]"),
    );
    scratch
        .write("recursion.als", "fun up[n: Int]: Int { up[plus[n, 1]] }\n".to_owned() + &fact("up[0] = 0"));
    (0..300).for_each(|n| scratch.write(&format!("m{n}.als"), format!("module m{n}\nopen m{}\n", n + 1)));
    scratch.sh("(printf '{\"embee\": 1, \"objects\": ['; head -c 50000000 /dev/zero | tr '\\0' ' ') | gzip -1 > bomb.json.gz").exits(0);
    let entities = "<!DOCTYPE alloy [<!ENTITY a \"aaaaaaaa\"><!ENTITY b \"&a;&a;&a;&a;\">]><alloy><instance bitwidth=\"4\" maxseq=\"4\"><sig label=\"&b;\"/></instance></alloy>";
    scratch.write("entities.xml", entities);
    let cases = [
        ("spec.als nested.json", 2, "nested"),
        ("spec.als digits.json", 2, "--max-digits"),
        ("spec.als exponent.json", 2, "--max-digits"),
        ("spec.als wide.json --max-bytes 1000", 2, "--max-bytes"),
        ("spec.als bomb.json.gz --max-bytes 1000000", 2, "--max-bytes"),
        ("spec.als entities.xml", 2, "entities.xml:1:"),
        ("spec.als wide.json --engine sat", 3, "--max-circuit"),
        ("nested.als one.json", 2, "nested"),
        ("long.als one.json", 2, "long.als:2:"),
        ("arity.als one.json", 2, "arity.als:2:"),
        ("digits.als one.json", 2, "digits"),
        ("macros.als one.json", 2, "macro"),
        ("recursion.als one.json", 2, "up"),
        ("m0.als one.json", 2, "deep"),
    ];
    for (args, code, cause) in cases {
        println!("embee check {args}");
        let ran = scratch
            .sh(&format!("ulimit -v 2000000; ulimit -t 30; embee check {args}"))
            .exits(code)
            .says(cause);
        assert!(ran.stderr.len() + ran.stdout.len() < 10_000, "the refusal is too long to read");
    }
}
