//! Every source gives the same value for the same decimal, instant and duration.

use std::time::{Duration, SystemTime};

use crate::jvm::Bench;
use crate::support::{Scratch, fixture, has};

/// Defines `$FROM`, the folder of the programs, and `$SPEC`.
fn script(commands: &str) -> String {
    format!("set -e; FROM='{}'; SPEC=\"$FROM/sale.als\"; {commands}", fixture("sources"))
}

#[track_caller]
fn agrees(runtimes: &[&str], commands: &str) {
    if runtimes.iter().all(|runtime| has(runtime)) {
        Scratch::with(&[]).sh(&script(commands)).exits(0).says("3 facts checked");
    }
}

#[test]
fn json_and_itf() {
    agrees(&[], r#"embee check "$SPEC" "$FROM/sale.json""#);
    agrees(
        &[],
        r#"echo 'sig.Sale = "Root"' >map.toml; embee check "$SPEC" --mapping map.toml "$FROM/sale.itf.json""#,
    );
}

#[test]
fn a_nanosecond_or_a_last_digit_would_show() {
    let sale = r#"{"sale": {"price": 19.990000000000000001, "paid": "2026-03-01T08:00:00.250000001Z", "took": 1.500000001}}"#;
    let ran = Scratch::with(&[("sale.json", sale)]).sh(&script(r#"embee check "$SPEC" sale.json"#));
    ran.exits(1).says("fact Price is false").says("fact Paid is false").says("fact Took is false");
}

#[test]
fn java_and_its_heap_dump() {
    let Some(bench) = Bench::first() else { return };
    let commands = r#"javac -d . "$FROM/Sale.java"
        embee run "$SPEC" --break Sale.close -- "$JAVA" -cp . Sale
        "$JAVA" -cp . Sale sale.hprof; embee check "$SPEC" sale.hprof"#;
    bench.sh(&script(commands)).exits(0).says("3 facts checked");
}

#[test]
fn python() {
    agrees(&["python3"], r#"embee run "$SPEC" --break Sale.close -- python3 -B "$FROM/sale.py""#);
}

#[test]
fn node_and_its_heap_snapshot() {
    agrees(&["node"], r#"embee run "$SPEC" --break Sale.close -- node "$FROM/sale.cjs""#);
    agrees(&["node"], r#"node "$FROM/sale.cjs" sale.heapsnapshot; embee check "$SPEC" sale.heapsnapshot"#);
}

#[test]
fn native_programs() {
    for (compiler, source) in [("gcc", "sale.c"), ("g++", "sale.cpp"), ("rustc", "sale.rs")] {
        let commands = format!(
            r#"{compiler} -g -o sale "$FROM/{source}"; embee run "$SPEC" --break close_sale -- ./sale"#
        );
        agrees(&["gdb", compiler], &commands);
    }
}

#[test]
fn serde_and_snapshot() {
    #[derive(serde::Serialize, embee::Snapshot)]
    struct Sale {
        #[snapshot(serde)]
        price: rust_decimal::Decimal,
        paid: SystemTime,
        took: Duration,
    }
    let paid = SystemTime::UNIX_EPOCH + Duration::from_millis(1_772_352_000_250);
    let sale = Sale { price: rust_decimal::Decimal::new(19_990, 3), paid, took: Duration::from_millis(1500) };
    let spec = embee::Spec::load(fixture("sources/sale.als")).unwrap();
    for report in [spec.check(&sale).unwrap(), spec.check_snapshot(&sale).unwrap()] {
        assert!(report.conforms(), "{report}");
    }
}
