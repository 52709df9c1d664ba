//! A team starts with known violations, and none of them hides a new one.

use serde_json::{Value, json};

use crate::support::{Ran, Scratch, has};

const ORDERS: &str = "sig orders { id, quantity: Int, owner: lone String }";
const KEY: &str = "[key]\norders = 'id'";

fn orders(rows: &[(i64, i64)]) -> String {
    let order = |&(id, quantity): &(i64, i64)| json!({"id": id, "quantity": quantity, "owner": "ann"});
    json!({"orders": rows.iter().map(order).collect::<Value>()}).to_string()
}

/// Records the violations of `old`, and checks `new` against them.
fn against(fact: &str, mapping: &str, old: &str, new: &str) -> Ran {
    let spec = format!("{ORDERS} fact Sound {{ {fact} }}");
    let scratch =
        Scratch::with(&[("s.als", &spec), ("s.toml", mapping), ("old.json", old), ("new.json", new)]);
    scratch.embee(&["check", "s.als", "old.json"]).exits(1);
    scratch
        .embee(&["check", "s.als", "old.json", "--write-baseline", "known.json"])
        .exits(0)
        .says("recorded");
    scratch.embee(&["check", "s.als", "old.json", "--baseline", "known.json"]).exits(0);
    scratch.embee(&["check", "s.als", "new.json", "--baseline", "known.json"])
}

#[test]
fn a_known_violation_hides_no_new_one_however_the_fact_is_phrased() {
    let old = orders(&[(7, 0), (8, 1)]);
    for fact in [
        "all o: orders | o.quantity > 0",
        "no o: orders | o.quantity = 0",
        "not some o: orders | o.quantity = 0",
        "no quantity.0",
        "not some quantity.0",
        "#quantity.0 = 0",
        "orders in {o: orders | o.quantity > 0}",
        "orders = {o: orders | o.quantity > 0}",
        "no quantity.0 or some quantity.99",
        "some orders implies no quantity.0",
    ] {
        for mapping in [KEY, ""] {
            against(fact, mapping, &old, &orders(&[(9, 2), (8, 1), (7, 0)])).exits(0).says("known violation");
            against(fact, mapping, &old, &orders(&[(7, 0), (8, 0)])).exits(1).says("1 new, beside");
            against(fact, mapping, &old, &orders(&[(7, 1), (8, 0)])).exits(1).says("no longer occurs");
        }
    }
}

#[test]
fn the_new_case_is_the_one_that_is_explained() {
    let ran = against("all o: orders | o.quantity > 0", KEY, &orders(&[(7, 0)]), &orders(&[(7, 0), (8, -1)]));
    assert!(!ran.exits(1).says("o = orders[8]").stdout.contains("orders[7]"));
}

#[test]
fn another_line_of_the_same_fact_is_a_new_violation() {
    let fact = "all o: orders | o.quantity != 0 and o.quantity > -5";
    against(fact, KEY, &orders(&[(7, 0)]), &orders(&[(7, -9)])).exits(1);
    against(fact, KEY, &orders(&[(7, -6)]), &orders(&[(7, -9)])).exits(0);
}

#[test]
fn objects_that_look_alike_are_counted() {
    let fact = "all o: orders | o.quantity > 0";
    against(fact, "", &orders(&[(7, 0), (7, 0)]), &orders(&[(7, 0)])).exits(0);
    against(fact, "", &orders(&[(7, 0), (7, 0)]), &orders(&[(7, 0), (7, 0), (7, 0)])).exits(1);
}

#[test]
fn a_property_that_is_not_followed_past_its_first_violation_is_not_recorded() {
    let step = |n: i64| json!({"embee": 1, "objects": [{"id": 1, "type": "C", "fields": {"n": n}}]});
    let scratch = Scratch::with(&[
        ("s.als", "sig C { var n: Int } fact Rises { always all c: C | c.n' >= c.n }"),
        ("run.jsonl", &format!("{}\n{}\n", step(1), step(0))),
    ]);
    scratch
        .embee(&["check", "s.als", "run.jsonl", "--write-baseline", "k.json"])
        .exits(1)
        .says("cannot hold Rises");
}

#[test]
fn an_error_leaves_the_earlier_baseline_as_it_is() {
    let scratch = Scratch::with(&[("s.als", ORDERS), ("d.json", "{"), ("known.json", "earlier")]);
    scratch.embee(&["check", "s.als", "d.json", "--write-baseline", "known.json"]).exits(2);
    assert_eq!(scratch.read("known.json"), "earlier");
    scratch
        .embee(&["check", "s.als", "d.json", "--baseline", "known.json"])
        .exits(2)
        .says("is not a baseline");
}

#[test]
fn a_report_names_objects_by_key_and_counts_those_that_fail() {
    let rows: Vec<_> = (1..=30).map(|id| (id + 100, id % 10)).collect();
    let spec = format!("{ORDERS} fact {{ all o: orders | o.quantity > 0 }}");
    let scratch = Scratch::with(&[("s.als", &spec), ("s.toml", KEY), ("d.json", &orders(&rows))]);
    scratch.embee(&["check", "s.als", "d.json"]).exits(1).says("o = orders[110]").says("3 of 30 orders");
}

#[test]
fn a_running_program_is_checked_against_a_baseline_at_every_hit() {
    if has("python3") {
        let program = "import sys\nclass Order:\n    def __init__(self, id): self.id, self.quantity = id, 1\n\
            class Shop:\n    def __init__(self): self.orders = [Order(id) for id in range(200)]\n    \
            def set(self, id, quantity): self.orders[id].quantity = quantity\n\
            shop = Shop()\nfor id in range(100, 150): shop.set(id, 2)\n\
            for id in sys.argv[1:]:\n    shop.set(int(id), 0)\n    for other in range(150, 200): shop.set(other, 3)\n";
        let scratch = Scratch::with(&[
            ("s.als", "sig Order { id, quantity: Int } fact { all o: Order | o.quantity > 0 }"),
            ("s.toml", "[key]\nOrder = 'id'"),
            ("p.py", program),
        ]);
        let run = |option: &str, ids: &str| {
            scratch
                .sh(&format!("embee run s.als --break Shop.set {option} known.json -- python3 -B p.py {ids}"))
        };
        run("--write-baseline", "7").exits(0);
        run("--baseline", "7").exits(0);
        run("--baseline", "7 8").exits(1).says("o = Order[8]").says("hit 102");
    }
}

#[test]
fn an_exempt_test_or_method_is_counted_and_not_checked() {
    let dump = |at: &str, test: &str, n: i64| {
        let objects = json!([{"id": 1, "type": "Queue", "fields": {"n": n}}]);
        format!("{}\n", json!({"embee": 1, "at": at, "test": test, "objects": objects}))
    };
    let dumps = dump("app.Queue.put", "tests/test_q.py::test_put", 1)
        + &dump("app.Queue.load(int)", "tests/test_q.py::test_corrupt[3]", -1);
    let scratch = Scratch::with(&[("s.als", "sig Queue { n: Int } { n >= 0 }"), ("d.jsonl", &dumps)]);
    let check = |options: &[&str]| scratch.embee(&[&["check", "s.als", "d.jsonl"], options].concat());
    check(&[]).exits(1).says("tests/test_q.py::test_corrupt[3]");
    for name in ["test_corrupt", "test_corr*", "Queue.load"] {
        check(&["--exempt", name]).exits(0).says(&format!("exempt: 1 dump in {name}"));
    }
    check(&["--exempt", "corrupt"]).exits(1).says("exempt: 0 dumps in corrupt");
    check(&["--exempt", "Queue.*"]).exits(2).says("every dump was exempt");
    assert_eq!(check(&["--exempt", "load", "--format", "json"]).json()["exempt"], json!({"load": 1}));
}
