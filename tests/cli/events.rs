//! Event logs: their endings, their deadlines, pipes, and lines that are read by their form.

use std::io::{BufRead, BufReader, Write};
use std::process::{Command, Stdio};

use crate::support::{Scratch, fixture};

fn shop(lines: &[&str]) -> Scratch {
    let spec = std::fs::read_to_string(fixture("events/shop.als")).unwrap();
    Scratch::with(&[("s.als", &spec), ("log.jsonl", &lines.join("\n"))])
}

fn event(second: u32, members: &str) -> String {
    format!(r#"{{"time": "2026-03-01T10:00:{second:02}Z", {members}}}"#)
}

/// Ten orders are paid in the first ten seconds, and all but the fourth are shipped at once.
fn payments() -> Vec<String> {
    let mut lines = vec![event(0, r#""op": "login", "user": "ada""#)];
    for order in 0..10 {
        lines.push(event(order, &format!(r#""op": "pay", "order": {order}"#)));
        lines.extend((order != 3).then(|| event(order, &format!(r#""op": "ship", "order": {order}"#))));
    }
    lines
}

fn log_of(lines: &[String]) -> Scratch {
    shop(&lines.iter().map(String::as_str).collect::<Vec<_>>())
}

const CHECK: [&str; 3] = ["check", "s.als", "log.jsonl"];

#[test]
fn a_deadline_is_missed_at_the_first_event_past_it() {
    log_of(&payments())
        .embee(&CHECK)
        .exits(1)
        .says("false in log.jsonl:19")
        .says("o = 3")
        .says("missed its deadline");
}

#[test]
fn a_clock_that_has_gone_back_is_not_trusted() {
    let mut lines = payments();
    lines.insert(5, event(0, r#""op": "login", "user": "bo""#));
    log_of(&lines).embee(&CHECK).exits(0).says("goes back at log.jsonl:6").says("still owed for o = 3");
}

#[test]
fn a_log_that_has_ended_owes_nothing_and_repeats_nothing() {
    let scratch = log_of(&payments()[..8]);
    scratch.embee(&CHECK).exits(0);
    scratch.sh("embee check s.als log.jsonl --complete").exits(1).says("PaidOnce  violated");
    let ended = scratch.sh("embee check s.als log.jsonl --ended").exits(1);
    ended.says("PaidOnce  satisfied for good").says("Shipped   violated").says("owed since  log.jsonl:8");
}

#[test]
fn a_violation_in_a_pipe_is_printed_before_the_next_line() {
    let scratch = shop(&[]);
    let mut child = Command::new(env!("CARGO_BIN_EXE_embee"))
        .args(["check", "s.als", "-"])
        .current_dir(scratch.path(""))
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let (mut input, mut output) = (child.stdin.take().unwrap(), BufReader::new(child.stdout.take().unwrap()));
    // No line has had `user` yet, which the broken fact does not read.
    for order in [1, 2, 3, 4, 2] {
        writeln!(input, "{}", event(0, &format!(r#""op": "pay", "order": {order}"#))).unwrap();
    }
    let mut first = String::new();
    output.read_line(&mut first).unwrap();
    assert!(first.contains("PaidOnce is false in <stdin>:5"), "{first}");
    writeln!(input, "{}", event(0, r#""op": "login", "user": "ada""#)).unwrap();
    drop(input);
    std::io::copy(&mut output, &mut std::io::sink()).unwrap();
    assert_eq!(child.wait().unwrap().code(), Some(1));
}

/// White space gives each line a form of its own, so that it takes the long way.
#[test]
fn a_line_of_a_known_form_gets_the_verdict_of_any_other() {
    let spec = r#"open embee/time
        enum Level { Info, Warn }
        one sig Root { var n: lone Int, var name: String, var cost: Decimal, var at: Instant, var level: Level, var small: Int }
            { small < 5 }
        var sig Urgent in Root {}
        fact Fresh { always all x: Root.n | not before once Root.n = x }
        fact Named { always (Root.name != "é" and Root.cost != 2.5 and Root.at != instant["2027-01-01T00:00:00Z"]) }
        fact Calm { always (no Urgent and Root.level = Info) }"#;
    let usual = [
        ("n", "0"),
        ("name", "\"a\""),
        ("cost", "1.5"),
        ("at", "\"2026-01-01T00:00:00Z\""),
        ("level", "\"info\""),
    ];
    let usual = [&usual[..], &[("small", "1"), ("urgent", "false"), ("other", "3")]].concat();
    let odd = [
        ("n", &["2", "2.0", "2.5", "2e0", "-0", "02", "\"2\"", "null", "99999999999999999999999", "[2]"][..]),
        ("name", &[r#""\u00e9""#, "\"é\"", "7", "null", r#""\x""#]),
        ("cost", &["2.50", "\"2.5\"", "25e-1", "true"]),
        ("at", &["\"2027-01-01T01:00:00+01:00\"", "\"2027-01-01T00:00:00\"", "\"soon\""]),
        ("level", &["\"warn\"", "\"loud\""]),
        ("small", &["5"]),
        ("urgent", &["true"]),
        ("other", &["\"x\"", "1, \"n\": 1", "tru"]),
    ];
    let scratch = Scratch::with(&[("s.als", spec)]);
    for (member, value) in
        odd.into_iter().flat_map(|(member, values)| values.iter().map(move |it| (member, *it)))
    {
        let [short, long] = [0, 1].map(|padding| {
            let line = |step: usize| {
                let members = usual.iter().map(|&(name, plain)| match name {
                    _ if step == 4 && name == member => format!("\"{name}\": {value}"),
                    "n" => format!("\"n\": {step}"),
                    _ => format!("\"{name}\": {plain}"),
                });
                format!("{{{}{}}}\n", members.collect::<Vec<_>>().join(", "), " ".repeat(padding * step))
            };
            scratch.write("log.jsonl", (0..7).map(line).collect::<String>());
            let ran = scratch.embee(&CHECK);
            (ran.code, ran.stdout, ran.stderr)
        });
        assert_eq!(short, long, "{member}: {value}");
        assert!(
            short.0 != 0 || member == "other" || ["null", "99999999999999999999999"].contains(&value),
            "{value}"
        );
    }
}

#[test]
fn nested_lines_with_keys_and_expressions_are_read_by_their_form() {
    let spec = "var sig Order { var cents: Int } { cents > 0 }
        fact Steady { always all o: Order, c: o.cents | historically (o in Order implies o.cents = c) }";
    let mapping = "[sig]\nOrder = \"order\"\n[field]\nOrder.cents = \"mul[this.price.total, 100]\"\n[key]\nOrder = \"id\"";
    let orders = [(1, "1.5"), (2, "2"), (3, "3"), (1, "1.50"), (4, "0"), (5, "5"), (2, "2.01"), (6, "6")];
    let scratch = Scratch::with(&[("s.als", spec), ("s.toml", mapping)]);
    let [long, short] = [1, 0].map(|padding| {
        let line = |(step, (id, total))| {
            format!(
                "{{\"order\": {{\"id\": {id}, \"price\": {{\"total\": {total}}}}}{}}}\n",
                " ".repeat(padding * step)
            )
        };
        scratch.write("log.jsonl", orders.into_iter().enumerate().map(line).collect::<String>());
        scratch
            .embee(&CHECK)
            .exits(1)
            .says("false in log.jsonl:5")
            .says("Steady is false in log.jsonl:7")
            .stdout
    });
    assert_eq!(short, long);
    let report = scratch.sh("embee check s.als log.jsonl --format json").json();
    let is_unmapped = |dump: &serde_json::Value| dump["timing_ms"]["map"] == 0.0;
    let unmapped: Vec<_> = report["dumps"].as_array().unwrap().iter().map(is_unmapped).collect();
    assert_eq!(unmapped, [false, false, true, true, false, true, false, true]);
}

#[test]
fn the_event_workloads_are_answered_at_their_last_line() {
    let report = Scratch::with(&[]).sh("embee perf --events --sizes 300 --format json").exits(0).json();
    let rows = report["events"].as_array().unwrap();
    assert_eq!(rows.iter().filter(|row| row["embee"]["is_right"] == true).count(), 8, "{report}");
}
