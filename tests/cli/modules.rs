//! `embee/decimal`, `embee/time` and `embee/string`, through each command.

use crate::support::{Scratch, embee};

const SHOP: [&str; 2] = ["fixtures/shop/spec.als", "fixtures/shop/good.json"];

#[test]
fn eval_prints_decimals_and_times_as_they_are_written() {
    for (text, value) in [
        ("sum o: Order | o.total", "54.27"),
        ("quot[max[Order.total], 7, 3]", "7.71"),
        ("shift[min[Order.created], hours[1.5]]", "2026-03-01T09:30:00Z"),
        ("concat[lower[\"ZOË\"], \"!\"]", "\"zoë!\""),
    ] {
        embee(&["eval", SHOP[0], SHOP[1], "-e", text]).exits(0).says(value);
    }
}

#[test]
fn a_run_keeps_its_values_from_step_to_step() {
    let spec = "open embee/time open embee/string
        one sig Root { var at: Instant, var log: seq Decimal, var name: String }
        fact Forward { always Root.at < Root.at' }
        fact Appends { always (some Root.log implies Root.log'.butlast = Root.log) }
        fact Once { always all i: Root.log.inds | i = 0 or before (minus[i, 1] in Root.log.inds) }
        fact Grows { always startsWith[Root.name', Root.name] }";
    // The first time and the last amount are too long for a word, so each dump numbers them in its own way.
    let run = |last_time: &str| {
        format!(
            r#"{{"at": "1960-01-01T00:00:00.000000001Z", "log": [0.5], "name": "a"}}
{{"at": "2026-03-01T10:00:00+02:00", "log": [0.5, 0.100000000000000000001], "name": "ab"}}
{{"at": "{last_time}", "log": [0.50, 0.100000000000000000001, 0.200000000000000000001], "name": "ab"}}
"#
        )
    };
    let (good, bad) = (run("2026-03-01T09:00:00Z"), run("2026-03-01T09:00:00+01:00"));
    let scratch = Scratch::with(&[("spec.als", spec), ("good.jsonl", &good), ("bad.jsonl", &bad)]);
    scratch.embee(&["check", "spec.als", "good.jsonl"]).exits(0);
    scratch.embee(&["check", "spec.als", "bad.jsonl"]).exits(1).says("Forward").says("2026-03-01T08:00:00Z");
}

#[test]
fn a_time_without_a_zone_is_compared_only_with_its_like() {
    let state =
        r#"{"a": "2026-03-01T08:00:00", "b": "2026-03-01T09:00:00", "zoned": "2026-03-01T09:00:00Z"}"#;
    for (fact, code) in [
        ("Root.a < Root.b and Root.a != Root.b and some Root.zoned", 0),
        ("Root.a < Root.zoned", 2),
        ("elapsed[Root.a, Root.zoned] > 0", 2),
        ("Root.b != Root.zoned", 2),
    ] {
        let spec = format!("open embee/time one sig Root {{ a, b, zoned: Instant }} fact {{ {fact} }}");
        let scratch = Scratch::with(&[("spec.als", &spec), ("state.json", state)]);
        let ran = scratch.embee(&["check", "spec.als", "state.json"]).exits(code);
        assert_eq!(
            code == 2,
            (ran.stdout + &ran.stderr).contains("with a zone cannot be compared"),
            "{fact}"
        );
    }
}

#[test]
fn a_field_may_hold_both_kinds_of_time_unless_they_are_compared() {
    let state = r#"{"rows": [{"at": "2026-03-01T09:00:00"}, {"at": "2026-03-01T09:00:00Z"}]}"#;
    for (rest, code) in
        [("Instant } fact { some at }", 0), ("disj Instant }", 2), ("Instant } fact { #rows.at = 2 }", 2)]
    {
        let scratch = Scratch::with(&[
            ("spec.als", &format!("open embee/time sig rows {{ at: {rest}")),
            ("state.json", state),
        ]);
        scratch.embee(&["check", "spec.als", "state.json"]).exits(code);
    }
}

#[test]
fn mixed_zones_are_refused_in_eval_runs_and_contracts() {
    let clock = "open embee/time one sig Root { var at: Instant }";
    let call = |event: &str, argument: &str| {
        format!(
            r#"{{"embee": 1, "at": "Root.set", "event": "{event}", "params": ["to"], "roots": {{"this": {{"ref": 1}}, "to": "{argument}"}}, "objects": [{{"id": 1, "type": "Root", "fields": {{"at": "2026-03-01T09:00:00Z"}}}}]}}"#
        )
    };
    for (time, code) in [("2026-03-01T10:00:00Z", 0), ("2026-03-01T09:00:00", 2)] {
        let scratch = Scratch::with(&[
            ("run.als", &format!("{clock} fact {{ always Root.at' != Root.at }}")),
            ("run.jsonl", &format!("{{\"at\": \"2026-03-01T09:00:00Z\"}}\n{{\"at\": \"{time}\"}}\n")),
            ("state.json", r#"{"at": "2026-03-01T09:00:00Z"}"#),
            ("call.als", &format!("{clock} pred other[r: Root, to: Instant] {{ r.at' != to }}")),
            ("call.toml", "[[contract]]\nat = 'Root.set'\npred = 'other'"),
            ("call.jsonl", &[call("entry", time), call("exit", time)].join("\n")),
        ]);
        let question = format!("Root.at != instant[\"{time}\"]");
        for command in [
            &["check", "run.als", "run.jsonl"][..],
            &["check", "call.als", "call.jsonl"],
            &["eval", "run.als", "state.json", "-e", &question],
        ] {
            let ran = scratch.embee(command).exits(code);
            assert_eq!(code == 2, (ran.stdout + &ran.stderr).contains("with a zone cannot be compared"));
        }
    }
}

#[test]
fn the_commands_that_search_say_what_they_cannot_decide() {
    let spec = "open embee/decimal
        sig items { var price: Decimal }
        pred cheap { all i: items | i.price < 0.5 }
        pred raise { all i: items | i.price' = plus[i.price, 0.25] }
        check { no i: items | i.price > 0 and i.price < 1 }";
    let fixed = "open embee/decimal sig items { price: Decimal } fact { all i: items | i.price < 0.5 }";
    let scratch = Scratch::with(&[
        ("spec.als", spec),
        ("fixed.als", fixed),
        ("other.als", &fixed.replace("0.5", "0.75")),
        ("state.json", r#"{"items": [{"price": 0.75}]}"#),
    ]);
    for command in [
        "solve spec.als",
        "prove spec.als --invariant cheap --step raise",
        "equiv fixed.als other.als",
        "generate fixed.als --count",
        "repair fixed.als state.json",
        "check fixed.als state.json --engine sat",
    ] {
        scratch.embee(&command.split(' ').collect::<Vec<_>>()).exits(3).says("cannot decide decimals");
    }
}
