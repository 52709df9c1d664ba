//! `embee map`, and mapping files in use.

use crate::support::{Scratch, embee, fixture, has};

#[test]
fn shows_both_sides_with_samples() {
    let args = ["map", "fixtures/mapping/library.als", "fixtures/mapping/library.json"];
    embee(&args).exits(0).says("type books").says(r#""0-14", "0-26""#);
    let report = embee(&[&args[..], &["--format=json"]].concat()).exits(0).json();
    let book = report["signatures"].as_array().unwrap().iter().find(|sig| sig["name"] == "Book").unwrap();
    assert_eq!((book["source"].as_str(), book["atoms"].as_u64()), (Some("type"), Some(2)));
    assert!(report["timing_ms"]["map"].is_number());
}

#[test]
fn writes_a_file_in_which_a_field_can_be_renamed() {
    let scratch = Scratch::with(&[
        ("s.als", "sig Node { next: lone Node }"),
        ("d.json", r#"{"embee": 1, "objects": [{"id": 1, "type": "a.Node", "fields": {"link": null}}]}"#),
    ]);
    let map = ["map", "s.als", "d.json", "-o", "s.toml"];
    scratch.embee(&map).exits(2).says("not matched").says("`link`");
    let edited = scratch.read("s.toml").replace(r#"# Node.next = "next""#, r#"Node.next = "link""#);
    scratch.write("s.toml", &edited);
    scratch.embee(&["check", "s.als", "d.json"]).exits(0);
    scratch.embee(&[&map[..], &["--overwrite"]].concat()).exits(2).says("which is an input");
    assert_eq!(scratch.read("s.toml"), edited);
    let map = ["map", "s.als", "d.json", "-o", "new.toml"];
    scratch.write("new.toml", "");
    scratch.embee(&map).exits(2).says("--overwrite");
    scratch.embee(&[&map[..], &["--overwrite"]].concat()).exits(0);
    assert!(scratch.read("new.toml").contains("\nNode.next = \"link\"\n"));
}

#[test]
fn reads_classes_without_running_them() {
    if has("javac") {
        let scratch = Scratch::with(&[]);
        scratch.sh(&format!("javac -d classes '{}'", fixture("list/Playlist.java"))).exits(0);
        let spec = fixture("list/spec.als");
        scratch
            .embee(&["map", &spec, "--classpath", "classes", "-o", "m.toml"])
            .exits(0)
            .says("type Playlist");
        embee(&[
            "check",
            &spec,
            &fixture("list/dumps"),
            "--mapping",
            scratch.path("m.toml").to_str().unwrap(),
        ])
        .exits(0);
        scratch.embee(&["map", &fixture("diff/sets/set.als"), "--classpath", "classes"]).exits(2);
    }
}

#[test]
fn an_unknown_key_breaks_its_field() {
    let check =
        ["check", "fixtures/mapping/library.als", "fixtures/mapping/unknown-card.json", "--format=json"];
    assert_eq!(embee(&check).exits(1).json()["dumps"][0]["violations"][0]["constraint"], "Loan.borrower");
}

#[test]
fn the_first_form_of_the_mapping_file_still_works() {
    embee(&["check", "fixtures/compat/mapping/spec.als", "fixtures/compat/mapping/run.jsonl"])
        .exits(0)
        .says("1 checked");
}
