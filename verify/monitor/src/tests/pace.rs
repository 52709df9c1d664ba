//! What long runs cost, in counted work, and what the monitor says of those that are slow.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use embee_engine::CheckOptions;
use embee_spec::{Diagnostic, Sources};
use embee_testkit::spec;

use super::data::{EVENTS, states};
use super::feed;
use crate::run::MonitorRun;
use crate::{Ending, PropertyStatus};

/// Each of `count` items is added under one of three keys. Then each is taken, in the same order.
fn queue(count: usize) -> Vec<String> {
    ["add", "take"]
        .iter()
        .flat_map(|op| (0..count).map(move |item| format!("{op} {item} {}", item % 3)))
        .collect()
}

fn followed(fact: &str, events: &[String], options: CheckOptions) -> MonitorRun<String> {
    let spec = spec(&format!("{EVENTS} fact F {{ {fact} }}"));
    let mut run = MonitorRun::new(&spec, options, Ending::Open);
    (run.slack.work, run.slack.states) = (1000, 100);
    for (step, state) in states(&spec, events).iter().enumerate() {
        assert!(feed(&mut run, step, state).findings.violations.is_empty(), "{fact}, at {step}");
    }
    run
}

fn warnings(fact: &str, events: &[String]) -> Vec<String> {
    let told = Arc::new(Mutex::new(Vec::new()));
    let sink = Arc::clone(&told);
    let on_warning = move |warning: &Diagnostic, sources: &Sources| {
        sink.lock().unwrap().push(format!("{}: {}", warning.message, sources.text(warning.labels[0].span)));
    };
    followed(
        fact,
        events,
        CheckOptions { on_warning: Some(Arc::new(on_warning)), ..CheckOptions::default() },
    );
    told.lock().unwrap().clone()
}

#[test]
fn four_times_the_events_take_about_four_times_the_work() {
    const WAITING: &str = r#"(not on["take", x]) since on["add", x]"#;
    let facts = [
        r#"always all y: Root.a | on["take", y] implies
            all x: Int | once (on["add", y] and before once on["add", x]) implies once on["take", x]"#,
        r#"always all y: Root.a, k: Root.b | on["add", y] implies all x: Int | before once both["add", x, k] implies x < y"#,
        r#"always all y: Root.a | on["take", y] implies all x: Int | (WAITING) implies x > y"#,
        r#"always all y: Root.a | on["take", y] implies all z: { x: Int | WAITING } | z > y"#,
        r#"always all y: Root.a | on["add", y] implies y in { x: Int | WAITING }"#,
        r#"always all k: Root.b | #{ x: Int | (not on["take", x]) since both["add", x, k] } < 999"#,
        r#"always all y: Root.a, k: Root.b | on["take", y] implies once (on["take", y] and once (on["add", y] and Root.b >= k))"#,
        r#"always all x: Root.a, k: Root.b | on["add", x] implies eventually (both["take", x, k] or on["take", 999] and Root.b = k)"#,
    ];
    for fact in facts.map(|fact| fact.replace("WAITING", WAITING)) {
        let [small, large] = [150, 600].map(|count| {
            let run = followed(&fact, &queue(count), CheckOptions::default());
            assert!(run.frames.kept() <= 3, "{fact}");
            let work = run.store.diagrams.meter.work();
            assert_ne!(run.finish().unwrap().properties[0].status, PropertyStatus::Undecided, "{fact}");
            work
        });
        assert!(large < small * 6, "{small} and then {large} for {fact}");
    }
}

const ALL_EARLIER: &str =
    r#"always all y: Root.a, x: Int | once on["add", x] implies rem[plus[x, y], 2] < 2"#;

#[test]
fn a_part_that_goes_through_the_whole_past_is_named_once() {
    let told = warnings(ALL_EARLIER, &queue(150));
    assert!(matches!(&told[..], [only] if only.starts_with("the run has become slow by dump ")), "{told:?}");
    assert_eq!(warnings(r#"always all x: Root.a | once on["add", x]"#, &queue(150)), [""; 0]);
}

#[test]
fn the_part_that_keeps_the_states_is_named() {
    let told = warnings(r#"always once eventually on["add", 0]"#, &queue(60));
    assert_eq!(
        told[told.len() - 1..],
        [r#"every state of the run is kept, and there are 100 so far: once eventually on["add", 0]"#]
    );
}

#[test]
fn a_step_that_is_out_of_time_does_only_a_bounded_amount_of_work() {
    let fact = r#"always (Root.op = "take" implies
        all x, y, z: Int | once on["add", x] and once on["add", y] and once on["add", z] implies rem[mul[mul[x, y], z], 2] < 2)"#;
    let run = followed(
        fact,
        &queue(200)[..202],
        CheckOptions { timeout: Some(Duration::ZERO), ..CheckOptions::default() },
    );
    assert!(run.store.diagrams.meter.work() < 20_000, "{}", run.store.diagrams.meter.work());
    assert_eq!(run.finish().unwrap().properties[0].status, PropertyStatus::Undecided);
}
