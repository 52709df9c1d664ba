//! The data of a small service, in the types that such services use.

use std::collections::{BTreeMap, HashMap};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use chrono::{DateTime, FixedOffset, TimeDelta};
use embee::{Snapshot, Spec};
use rust_decimal::Decimal;
use serde::Serialize;

use crate::broken;

#[derive(Serialize, Snapshot)]
struct Two<T> {
    a: T,
    b: T,
}

const EQUAL: &str = "sig V {} sig Two { a, b: V } fact { Two.a = Two.b }";
const RISING: &str = "open util/ordering[V] sig V {} sig Two { a, b: V } fact { lt[Two.a, Two.b] }";

fn holds(spec: &str, value: &impl Serialize) -> bool {
    broken(Spec::parse(spec).unwrap().check(value)).is_empty()
}

fn holds_of_snapshot(spec: &str, value: &impl Snapshot) -> bool {
    broken(Spec::parse(spec).unwrap().check_snapshot(value)).is_empty()
}

fn time(text: &str) -> DateTime<FixedOffset> {
    text.parse().unwrap()
}

#[test]
fn decimals_times_and_durations_are_equal_and_ordered_by_value() {
    assert!(holds(EQUAL, &Two { a: Box::new(Decimal::new(250, 2)), b: Box::new(Decimal::new(25, 1)) }));
    assert!(holds(RISING, &Two { a: Decimal::new(999, 2), b: Decimal::new(10000, 2) }));
    assert!(holds(EQUAL, &Two { a: time("2026-03-01T10:00:00+02:00"), b: time("2026-03-01T08:00:00Z") }));
    assert!(holds(RISING, &Two { a: time("2026-03-01T09:00:00Z"), b: time("2026-03-01T09:00:00.250Z") }));
    assert!(holds(EQUAL, &Two { a: Duration::from_secs(1), b: Duration::from_millis(1000) }));
    assert!(holds(RISING, &Two { a: Duration::from_secs(1), b: Duration::MAX }));
    assert!(!holds(RISING, &Two { a: UNIX_EPOCH + Duration::from_secs(9), b: UNIX_EPOCH }));
    assert!(holds(EQUAL, &Two { a: uuid::Uuid::from_u128(7), b: uuid::Uuid::from_u128(7) }));
}

#[test]
fn they_fill_decimal_and_instant_columns_exactly() {
    let are = |column: &str, a: &str, b: &str| {
        format!("open embee/time one sig Two {{ a, b: {column} }} {{ a = {a} and b = {b} }}")
    };
    let cents = Two { a: Decimal::new(9_007_199_254_740_993, 2), b: Decimal::new(-1, 28) };
    assert!(holds(&are("Decimal", "90071992547409.93", "-0.0000000000000000000000000001"), &cents));
    assert!(holds(
        &are("Decimal", "-1.5", "0"),
        &Two { a: TimeDelta::milliseconds(-1500), b: TimeDelta::zero() }
    ));
    let (floats, spec) = (Two { a: 0.1_f32, b: 16_777_216.0 }, are("Decimal", "0.1", "16777216"));
    assert!(holds(&spec, &floats) && holds_of_snapshot(&spec, &floats));
    let before = Two { a: UNIX_EPOCH - Duration::from_nanos(1), b: SystemTime::UNIX_EPOCH };
    let instants = are("Instant", r#"instant["1969-12-31T23:59:59.999999999Z"]"#, "shift[a, 0.000000001]");
    assert!(holds_of_snapshot(&instants, &before));
    let now = std::time::Instant::now();
    let ticks = Two { a: now, b: now + Duration::from_millis(250) };
    assert!(holds_of_snapshot(&are("Decimal", "a", "plus[a, 0.25]"), &ticks));
}

#[test]
fn they_still_fill_the_columns_of_their_serialized_forms() {
    let durations = Two { a: Duration::from_millis(1500), b: Duration::ZERO };
    assert!(holds("sig Duration { secs: Int } sig Two { a: Duration } fact { Two.a.secs = 1 }", &durations));
    let amounts = Two { a: Decimal::new(250, 2), b: Decimal::ONE };
    assert!(holds(r#"sig Two { a: String } fact { Two.a = "2.50" }"#, &amounts));
}

#[test]
fn ids_are_equal_by_value_and_rows_are_not() {
    #[derive(Serialize, Snapshot, Clone, Copy)]
    #[snapshot(value)]
    struct Sku {
        shelf: u8,
        bin: u8,
    }
    let (sku, other) = (Sku { shelf: 1, bin: 1 }, Sku { shelf: 1, bin: 2 });
    assert!(holds(EQUAL, &Two { a: sku, b: sku }) && holds_of_snapshot(EQUAL, &Two { a: sku, b: sku }));
    assert!(!holds(EQUAL, &Two { a: sku, b: other }) && !holds_of_snapshot(EQUAL, &Two { a: sku, b: other }));
    let rows = Two { a: vec![sku, sku], b: vec![] };
    assert!(holds("sig Sku {} sig Two { a: set Sku } fact { #Two.a = 2 }", &rows));
    assert!(!holds(
        "sig Sku { bin: Int } sig Two { a: seq Sku } fact { all disj x, y: Sku | x.bin != y.bin }",
        &rows
    ));
}

#[test]
fn a_newtype_id_is_a_foreign_key() {
    #[derive(Serialize, PartialEq, Eq, Hash)]
    struct CustomerId(u64);
    #[derive(Serialize)]
    struct Shop {
        customers: HashMap<CustomerId, &'static str>,
        buyers: Vec<CustomerId>,
    }
    let spec =
        "sig Id {} sig Shop { customers: Id -> String, buyers: set Id } { buyers in customers.String }";
    let shop = |buyer| Shop { customers: [(CustomerId(1), "Ada")].into(), buyers: vec![CustomerId(buyer)] };
    assert!(holds(spec, &shop(1)) && !holds(spec, &shop(2)));
}

#[derive(Serialize)]
struct Meta {
    by: &'static str,
}

#[derive(Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
enum Payment {
    Card {
        amount: i64,
    },
    Cash {
        amount: i64,
    },
    GiftCard {
        amount: i64,
        #[serde(flatten)]
        meta: Meta,
    },
}

#[test]
fn a_tag_chooses_a_signature_or_is_a_constant() {
    let payments = |card, gift| {
        [
            Payment::Card { amount: card },
            Payment::Cash { amount: -1 },
            Payment::GiftCard { amount: gift, meta: Meta { by: "x" } },
        ]
    };
    for spec in [
        "sig Card { amount: Int } { amount > 0 } sig GiftCard { amount: Int } { amount > 0 }",
        "abstract sig Payment { amount: Int } sig Card, Cash, GiftCard extends Payment {}
         fact { all p: Payment - Cash | p.amount > 0 }",
        "enum Kind { Card, Cash, GiftCard } sig Payment { kind: Kind, amount: Int } { kind != Cash implies amount > 0 }",
    ] {
        assert!(holds(spec, &payments(1, 1)), "{spec}");
        assert!(!holds(spec, &payments(-1, 1)) && !holds(spec, &payments(1, -1)), "{spec}");
    }
}

#[test]
fn a_struct_with_a_flattened_field_is_still_that_struct() {
    #[derive(Serialize)]
    struct Invoice {
        total: i64,
        #[serde(flatten)]
        meta: Meta,
    }
    #[derive(Serialize)]
    enum Document {
        Invoice {
            total: i64,
            #[serde(flatten)]
            meta: Meta,
        },
    }
    let spec = r#"one sig Invoice { total: Int, by: String } { total > 0 and by = "x" }"#;
    for total in [1, -1] {
        assert_eq!(holds(spec, &[Invoice { total, meta: Meta { by: "x" } }]), total > 0);
        assert_eq!(holds(spec, &Document::Invoice { total, meta: Meta { by: "x" } }), total > 0);
    }
}

#[test]
fn a_field_that_is_skipped_when_empty_is_empty() {
    #[derive(Serialize)]
    #[serde(rename_all = "camelCase")]
    struct Note {
        #[serde(skip_serializing_if = "Option::is_none")]
        reply_to: Option<i64>,
    }
    assert!(holds("sig Note { reply_to: lone Int } { no reply_to }", &Note { reply_to: None }));
}

#[test]
fn a_field_or_a_getter_can_be_adapted() {
    struct Foreign(BTreeMap<u8, i64>);
    #[derive(Snapshot)]
    struct Line {
        cents: i64,
    }
    fn lines(foreign: &Foreign) -> Vec<Line> {
        foreign.0.values().map(|&cents| Line { cents }).collect()
    }
    #[derive(Snapshot)]
    #[snapshot(call = "cents")]
    struct Order {
        #[snapshot(serde)]
        total: Decimal,
        #[snapshot(with = "lines")]
        lines: Foreign,
    }
    impl Order {
        fn cents(&self) -> i64 {
            self.lines.0.values().sum()
        }
    }
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("map.toml"), r#"field.Order.cents = { call = "cents" }"#).unwrap();
    let spec =
        "open embee/decimal sig Line { cents: Int } sig Order { total: Decimal, lines: set Line, cents: Int }
        fact AddsUp { all o: Order | mul[o.total, 100] = (sum l: o.lines | l.cents) }
        fact Getter { all o: Order | mul[o.total, 100] = o.cents }";
    let spec = Spec::from_text(spec).mapping(folder.path().join("map.toml")).load().unwrap();
    let order =
        |total, cents| Order { total: Decimal::new(total, 2), lines: Foreign([(0, cents), (1, 5)].into()) };
    assert!(broken(spec.check_snapshot(&[order(15, 10), order(25, 20)])).is_empty());
    assert_eq!(broken(spec.check_snapshot(&[order(15, 10), order(15, 20)])), ["AddsUp", "Getter"]);
}
