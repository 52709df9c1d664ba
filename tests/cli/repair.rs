//! `embee repair`.

use serde_json::json;

use crate::support::{Scratch, embee, fixture};

#[test]
fn the_written_dump_conforms() {
    let (scratch, spec) = (Scratch::with(&[]), fixture("repair/deque.als"));
    let dump = fixture("repair/stale-prev.json");
    let report =
        scratch.embee(&["repair", &spec, &dump, "-o", "mended.json", "--format=json"]).exits(0).json();
    assert_eq!((&report["cost"], &report["minimal"]), (&json!(2), &json!(true)));
    assert_eq!(report["changes"][0]["added"], json!([["Node#7", "Node#6"]]));
    scratch.embee(&["check", &spec, "mended.json"]).exits(0);
    scratch.embee(&["repair", &spec, "mended.json"]).exits(0).says("nothing changes");
}

#[test]
fn no_repair_writes_no_file() {
    let (scratch, spec) = (Scratch::with(&[]), fixture("repair/deque.als"));
    let dump = fixture("repair/stale-prev.json");
    scratch
        .embee(&["repair", &spec, &dump, "--fix=Node", "-o", "mended.json"])
        .exits(1)
        .says("no repair exists");
    assert!(!scratch.path("mended.json").exists());
}

#[test]
fn a_time_limit_is_undecided() {
    let (spec, dump) = (fixture("repair/deque.als"), fixture("repair/stale-prev.json"));
    let report = embee(&["repair", &spec, &dump, "--timeout=0.000001", "--format=json"]).exits(3).json();
    assert_eq!((&report["verdict"], &report["minimal"]), (&json!("undecided"), &json!(false)));
}

#[test]
fn a_misspelled_name_is_refused() {
    let (spec, dump) = (fixture("repair/deque.als"), fixture("repair/stale-prev.json"));
    embee(&["repair", &spec, &dump, "--fix=nxet"]).exits(2).says("no signature or field is named `nxet`");
}

/// Every entry is already counted, so no added link can be the one change that mends the size.
#[test]
fn a_count_over_many_walks_is_proved_least() {
    if !crate::support::has("python3") {
        return;
    }
    let scratch = Scratch::with(&[("spec.als", &crate::explanations::workloads()["hashtable"].0)]);
    crate::explanations::make_dump(&scratch, "table", "hashtable 1000 --fault wrong-size");
    let report = scratch.embee(&["repair", "spec.als", "table.json", "--format=json"]).exits(0).json();
    assert_eq!((&report["cost"], &report["minimal"]), (&json!(2), &json!(true)));
}
