use serde_json::Value;

use crate::support::{Scratch, fixture, has};

fn standing<'a>(results: &'a Value, name: &str) -> &'a Value {
    results["ranking"].as_array().unwrap().iter().find(|standing| standing["contestant"] == name).unwrap()
}

#[test]
fn the_series_run_on_every_engine_and_give_the_tables() {
    if !has("javac") {
        return;
    }
    let scratch = Scratch::with(&[]);
    scratch
        .embee(&["perf", "--max-scope=3"])
        .exits(0)
        .says("Table 1")
        .says("Phase 3, first 16")
        .says("formula size predict");
    let results: Value = serde_json::from_str(&scratch.read("embee-perf/results.json")).unwrap();
    // 32 conforming states, and 6 faulty ones.
    assert!(
        ["planned", "sat", "reference"].iter().all(|engine| standing(&results, engine)["solved"] == 38),
        "{}",
        results["ranking"]
    );
    assert_eq!(scratch.read("embee-perf/results.csv").lines().count(), 1 + 3 * 38);
    assert!(scratch.read("embee-perf/figure1.svg").contains("<polyline"));
    scratch.embee(&["perf", "--max-scope=3"]).exits(2).says("--overwrite");
}

#[test]
fn contestants_end_as_success_wrong_answer_crash_or_timeout() {
    if !has("python3") {
        return;
    }
    let contestants = r#"contestant = [
        { name = "yes", command = ["true"] },
        { name = "broken", command = ["sh", "-c", "exit 7"] },
        { name = "asleep", command = ["sleep", "600"], workloads = ["dag"] },
        { name = "greedy", command = ["python3", "-c", "import time; x = b'x' * 300_000_000; time.sleep(600)"], workloads = ["list"] },
        { name = "absent", setup = ["no-such-program"], command = ["no-such-program"] },
    ]"#;
    let scratch = Scratch::with(&[("race.toml", contestants)]);
    let race = "embee perf --large --sizes=50 --contestants=race.toml --format=json --memory=200 --overwrite";
    let results = scratch.sh(&format!("{race} --workloads=list")).exits(1).json();
    assert_eq!(results["ranking"][0]["contestant"], "planned");
    let counts =
        [("planned", "solved"), ("yes", "wrong_answers"), ("broken", "crashes"), ("greedy", "crashes")]
            .map(|(name, key)| standing(&results, name)[key].clone());
    assert_eq!(counts, [2, 1, 2, 2]);
    assert!(scratch.read("embee-perf/report.md").contains("absent did not take part"));
    assert_eq!(
        standing(&scratch.sh(&format!("{race} --workloads=dag --timeout=0.3")).json(), "asleep")["timeouts"],
        2
    );
}

#[test]
fn own_dumps_give_each_constraint_its_exponent() {
    let scratch = Scratch::with(&[(
        "spec.als",
        "sig Node { next: lone Node }\nfact NoCycle { no n: Node | n in n.^next }",
    )]);
    [200, 800, 3200]
        .into_iter()
        .for_each(|size| scratch.write(&format!("dumps/{size}.json"), crate::check::chain(size, None)));
    let results = scratch.embee(&["perf", "spec.als", "dumps", "--format=json"]).exits(0).json();
    let growth = results["growth"]
        .as_array()
        .unwrap()
        .iter()
        .find(|growth| growth["constraint"] == "NoCycle")
        .unwrap();
    assert!((0.8..1.2).contains(&growth["steps_exponent"].as_f64().unwrap()), "{growth}");
    scratch.embee(&["perf", &fixture("tree/spec.als"), "missing", "--overwrite"]).exits(2).says("missing");
}
