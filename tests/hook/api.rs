use std::time::Duration;

use embee::{Spec, Verdict};

const DUMP: &str = r#"{"embee": 1, "objects": [{"id": 7, "type": "Task", "fields": {"price": 12}}]}"#;

#[test]
fn a_report_has_its_verdict_as_data_text_and_json() {
    let folder = tempfile::tempdir().unwrap();
    let mapping = folder.path().join("names.toml");
    std::fs::write(&mapping, "[sig]\nJob = \"Task\"\n[field]\nJob.cost = \"price\"").unwrap();
    let text = "sig Job { cost: Int }  pred any { some Job }  assert Cheap { all j: Job | j.cost < 10 }";
    let spec = Spec::from_text(text)
        .mapping(&mapping)
        .pred("any")
        .assertion("Cheap")
        .timeout(Duration::from_secs(60))
        .load()
        .unwrap();
    let report = spec.check_dump(DUMP);
    assert_eq!((report.verdict(), report.conforms()), (Verdict::Violation, false));
    let violation = &report.violations()[0];
    assert_eq!(
        (violation.constraint.as_str(), &violation.witness[..]),
        ("Cheap", &[("j".to_owned(), "Task#7".to_owned())][..])
    );
    assert!(violation.message.contains("12") && report.to_string().contains("assert Cheap is false"));
    assert_eq!(serde_json::from_str::<serde_json::Value>(&report.to_json()).unwrap()["verdict"], "violation");
    let saved = report.save(Some(folder.path())).unwrap();
    assert!(saved.replay.starts_with("embee check ") && saved.replay.ends_with("--pred any --assert Cheap"));
    assert_eq!(spec.check_path(saved.path).violations(), report.violations());
}

#[test]
fn files_load_and_errors_show_their_place() {
    assert!(Spec::load("fixtures/tree/spec.als").unwrap().check_path("fixtures/tree/dumps").conforms());
    assert_eq!(
        Spec::from_file("fixtures/tree/spec.als").load().unwrap().check_path("no/such/folder").verdict(),
        Verdict::Error
    );
    assert!(Spec::parse("sig A { b: Nod }").unwrap_err().to_string().contains("spec.als:1:12"));
    assert_eq!(Spec::parse("sig A {} fact { all unused: A | some A }").unwrap().warnings().len(), 1);
}

#[test]
fn data_that_does_not_fit_is_never_a_pass() {
    let spec = Spec::parse("sig Job { cost: Int }").unwrap();
    assert_eq!(
        [spec.check_dump(DUMP), spec.check_dump("{"), spec.check(&5).unwrap()].map(|report| report.verdict()),
        [Verdict::Error; 3]
    );
    assert!(crate::panic_message(|| embee::assert_conforms!("no-such.als", &5)).contains("no-such.als"));
}

#[test]
fn one_specification_serves_many_threads() {
    let spec = Spec::parse("sig Task { price: Int } { price > 0 }").unwrap();
    std::thread::scope(|scope| {
        (0..4).for_each(|_| drop(scope.spawn(|| assert!((0..50).all(|_| spec.check_dump(DUMP).conforms())))))
    });
}
