use serde_json::Value;

use crate::check::chain;
use crate::support::Scratch;

#[test]
fn every_request_gets_one_reply_and_a_failure_can_be_replayed() {
    let requests = [
        r#"{"op": "load", "spec": "missing.als"}"#,
        r#"{"op": "load", "spec": "it's.als"}"#,
        "nonsense",
        r#"{"op": "check", "handle": 9, "dumps": 1}"#,
        &chain(1, None),
        r#"{"op": "check", "handle": 0, "dumps": 1}"#,
        &chain(2, None),
        r#"{"op": "check", "handle": 0, "dumps": 1, "save": "failures"}"#,
        &chain(2, Some(1)),
        r#"{"op": "check", "handle": 0, "path": "failures"}"#,
        r#"{"op": "check", "handle": 0, "dumps": 1, "save": "unreadable"}"#,
        "{\"embee\": 1",
        r#"{"op": "check", "handle": 0, "dumps": 0}"#,
        r#"{"op": "check", "handle": 0, "dumps": 2}"#,
        &chain(2, None),
    ]
    .join("\n");
    let scratch = Scratch::with(&[
        ("it's.als", "sig Node { next: lone Node }\nfact NoCycle { no iden & ^next }"),
        ("requests", &requests),
    ]);
    let replies: Vec<Value> = scratch
        .sh("embee serve < requests")
        .exits(0)
        .stdout
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect();
    let outcomes: Vec<_> = replies
        .iter()
        .map(|reply| reply["verdict"].as_str().unwrap_or(if reply["ok"] == true { "ok" } else { "refused" }))
        .collect();
    assert_eq!(
        outcomes,
        [
            "refused",
            "ok",
            "refused",
            "refused",
            "conforms",
            "violation",
            "violation",
            "error",
            "refused",
            "refused"
        ]
    );
    assert!(replies[5]["text"].as_str().unwrap().contains("cycle"));
    scratch.sh(replies[5]["replay"].as_str().unwrap()).exits(1).says("NoCycle");
}
