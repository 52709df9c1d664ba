//! Decimals, times, and values with two readings.

use crate::support::{Seen, dump, dump_with, json, map, refuses};

const MODULES: &str = "open embee/decimal open embee/time";
const DATE: &str = r#"{"instant": "1970-01-01T01:00:01+01:00", "plain": 1000}"#;
const VOID: &str = r#"{"enum": "VOID", "value": "v"}"#;
const HIGH: &str = r#"{"enum": "HIGH", "value": 2}"#;

fn spec(declaration: &str) -> String {
    format!("{MODULES} enum Word {{ Void, High }} sig Open {{}} sig Box {{ f: {declaration} }}")
}

/// A field's name and the expression for it must agree.
#[track_caller]
fn gives(declaration: &str, value: &str, expected: &[&str]) {
    let expected: Vec<_> = expected.iter().map(|row| format!("Box#1>{row}")).collect();
    for toml in ["", "field.Box.f = 'this.f'"] {
        let seen = map(&spec(declaration), toml, dump(&format!(r#"Box {{"f": {value}}}; Path {{}}"#)));
        seen.has("Box.f", &expected.join(" ")).has_defects(&[]).doubts(&[]);
    }
    // Owners after the first take the shortcuts.
    let owner = format!(r#"Box {{"f": {value}}}"#);
    let seen = map(&spec(declaration), "", dump(&format!("{owner}; Path {{}}; {owner}")));
    let again = expected.iter().map(|row| row.replace("Box#1", "Box#3"));
    seen.has("Box.f", &expected.iter().cloned().chain(again).collect::<Vec<_>>().join(" "));
}

#[test]
fn a_decimal_column_takes_every_kind_of_number() {
    gives(
        "set Decimal",
        r#"[19.99, "19.990", 7, "7.0", 90071992547409.93]"#,
        &["19.99", "7", "90071992547409.93"],
    );
    gives("Decimal", r#"{"number": 1.5, "plain": {"tuple": [1, 500000000]}}"#, &["1.5"]);
    map(&spec("Decimal"), "", dump(r#"Box {"f": {"float": "nan"}}"#))
        .has_defects(&["Box#1.f holds nan, which is not in `Decimal`"]);
    map(&spec("Decimal"), "", dump(r#"Box {"f": {"number": {"unknown": true}, "plain": 0.33}}"#))
        .doubts(&["Box.f"]);
    refuses(&spec("Decimal"), "", dump(r#"Box {"f": "cheap"}"#), &["not a number"]);
}

#[test]
fn an_instant_is_equal_across_zones_and_forms() {
    let times = format!(r#"[{DATE}, "1970-01-01T00:00:01Z"]"#);
    gives("set Instant", &times, &["1970-01-01T00:00:01Z"]);
    gives("Instant -> Int", &format!(r#"{{"map": [[{DATE}, {DATE}]]}}"#), &["1970-01-01T00:00:01Z>1000"]);
    gives(
        "set Open",
        &format!("[{DATE}, {}]", DATE.replace("01:00:01+01", "02:00:01+02")),
        &["Open$1970-01-01T00:00:01Z"],
    );
    refuses(&spec("Instant"), "", dump(r#"Box {"f": "soon"}"#), &["not a time"]);
}

#[test]
fn a_value_still_fills_the_columns_of_its_plain_reading() {
    gives("Int", DATE, &["1000"]);
    gives("String", r#"{"instant": "2026-03-01", "plain": "1 March"}"#, &[r#""1 March""#]);
    gives("seq Int", r#"{"number": 1.5, "plain": {"tuple": [1, 5]}}"#, &["0>1", "1>5"]);
    let path = r#"{"text": "/a", "plain": @2}"#;
    gives("String", path, &[r#""/a""#]);
    gives("Open", path, &[r#"Open$"/a""#]);
    map("sig Path {} sig Box { f: Path }", "", dump(&format!(r#"Box {{"f": {path}}}; Path {{}}"#)))
        .has("Box.f", "Box#1>Path#2");
}

#[test]
fn an_enum_with_a_value_fills_each_kind_of_column() {
    gives("Word", VOID, &["Void"]);
    gives("String", VOID, &[r#""v""#]);
    gives("Int", HIGH, &["2"]);
    gives(
        "set Word",
        &format!(r#"{{"number": 3, "plain": {{"set": [{VOID}, {HIGH}]}}}}"#),
        &["High", "Void"],
    );
}

#[test]
fn a_value_in_the_wrong_column_names_its_module() {
    refuses(&spec("Int"), "", dump(r#"Box {"f": 0.5}"#), &["open embee/decimal"]);
    for time in [r#""2026-03-01""#, r#"{"instant": "2026-03-01T00:00:00Z", "plain": {"tuple": [1, 0]}}"#] {
        refuses(&spec("Int"), "", dump(&format!(r#"Box {{"f": {time}}}"#)), &["open embee/time"]);
    }
}

#[test]
fn expressions_compute_with_exact_values() {
    let object = format!(
        r#"Box {{"price": 99.99, "day": "2026-03-02", "due": "2026-03-01", "at": {DATE}, "state": {VOID},
        "rank": {HIGH}, "mail": "Ab", "parts": [0.1, 0.2]}}"#
    );
    for (declaration, line, expected) in [
        ("Int", "mul[this.price, 100]", "9999"),
        ("Decimal", "sum p: this.parts.raw/elems | p", "0.3"),
        ("Int", "this.price > 99 => 1 else 0", "1"),
        ("Int", "this.day > this.due => 1 else 0", "1"),
        ("Decimal", "elapsed[this.due, this.day]", "86400"),
        ("Instant", "shift[this.at, 59]", "1970-01-01T00:01:00Z"),
        ("Int", "plus[this.at, this.rank]", "1002"),
        ("Int", r#"this.state = "v" and this.state = Void and this.rank = 2 => 1 else 0"#, "1"),
        ("String", "lower[this.mail]", r#""ab""#),
    ] {
        map(&spec(declaration), &format!("field.Box.f = '{line}'"), dump(&object))
            .has("Box.f", &format!("Box#1>{expected}"))
            .doubts(&[])
            .is_accepted();
    }
}

#[test]
fn arithmetic_never_gives_zero_for_what_is_no_number() {
    let heap = || json(r#"{"a": 1, "b": 1, "name": "x", "list": [1], "rows": [{"n": 1}, {"n": 1}]}"#);
    let line = |line: &str| format!("field.Root.f = '{line}'");
    for wrong in ["plus[this.name, 1]", "plus[this.list, 1]"] {
        refuses("sig Root { f: Int }", &line(wrong), heap(), &["map.toml:1:"]);
    }
    for wrong in ["plus[this.a + this.b, 1]", "sum[this.rows.raw/elems.n]"] {
        refuses("sig Root { f: Int }", &line(wrong), heap(), &["map.toml:1:"]);
    }
}

#[test]
fn a_number_is_not_made_by_a_union_a_difference_or_a_sum_that_drops_items() {
    let heap = || json(r#"{"a": 5, "b": 5, "none": null, "list": [2, 2.0]}"#);
    let (spec, line) =
        (|column| format!("sig Root {{ f: {column} }}"), |line| format!("field.Root.f = '{line}'"));
    for (wrong, advice) in [
        ("this.a + this.b", "plus[this.a, this.b]"),
        ("this.a - 1", "minus[this.a, 1]"),
        ("sum this.list.raw/elems", "raw/keys"),
        ("sum n: this.list.raw/elems | n", "raw/keys"),
    ] {
        refuses(&spec("Int"), &line(wrong), heap(), &[advice]);
    }
    for (column, right, expected) in [
        ("Int", "this.(raw/field[\"none\"]) + this.a", "Root#1>5"),
        ("lone Int", "this.a - 5", ""),
        ("set Int", "this.a + this.b", "Root#1>5"),
        ("Int", "sum k: this.list.raw/keys | this.list.raw/at[k]", "Root#1>4"),
    ] {
        map(&spec(column), &line(right), heap()).has("Root.f", expected).is_accepted();
    }
}

#[test]
fn an_expression_never_calls_equal_values_different() {
    let spec = "open util/boolean sig Box { f: Bool }";
    let heap = |a: &str, b: &str| {
        let objects = format!(r#"Box {{"a": {a}, "b": {b}}}; Id {{"n": 1}}; Id {{"n": 1}}; Id {{"n": 2}}"#);
        crate::support::dump_with(r#""types": {"Id": {"equality": "value"}},"#, &objects)
    };
    let same = "field.Box.f = 'this.a = this.b'";
    refuses(spec, same, heap("@2", "@3"), &["by identity"]);
    refuses(spec, same, heap("[1]", "[1]"), &["by identity"]);
    map(spec, same, heap("@2", "@4")).has("Box.f", "Box#1>False").is_accepted();
    map(spec, same, heap("@2", "@2")).has("Box.f", "Box#1>True").is_accepted();
    let times = heap(r#""2026-03-01T09:00""#, r#""2026-03-01T09:00Z""#);
    refuses(spec, "field.Box.f = 'instant[this.a] = instant[this.b]'", times, &["with a zone"]);
}

#[test]
fn a_list_with_a_repeat_cannot_fill_a_set_that_is_added_up() {
    let spec = |fact: &str| {
        format!(
            "open embee/decimal sig Root {{ f: set Decimal }} fun total[s: set Decimal]: Decimal {{ sum x: s | x }} fact {{ {fact} }}"
        )
    };
    for fact in [
        "all r: Root | sum[r.f] < 100",
        "all r: Root | (sum x: r.f | x) < 100",
        "all r: Root | total[r.f] < 100",
    ] {
        refuses(&spec(fact), "", json(r#"{"f": [60, 1, 60.0]}"#), &["60 twice", "`seq`"]);
        map(&spec(fact), "", json(r#"{"f": [60, 1]}"#)).is_accepted();
    }
    for fact in ["max[Root.f] < 100", "all x: Root.f | x < 100", "#Root.f = 1"] {
        map(&spec(fact), "", json(r#"{"f": [60, 60]}"#)).has("Root.f", "Root#1>60");
    }
}

fn ordered(values: &str) -> Seen {
    map(
        "open util/ordering[Key] sig Key {} sig Box { f: set Key }",
        "",
        dump(&format!(r#"Box {{"f": [{values}]}}"#)),
    )
}

#[test]
fn an_ordered_signature_sorts_by_value() {
    ordered(r#""2026-03-01T09:00:00Z", "2026-03-01T10:00+02:00", "2026-03-01T08:00Z""#)
        .has("Ord.Next", "Ord>Key$2026-03-01T08:00:00Z>Key$2026-03-01T09:00:00Z");
    ordered("90071992547409.94, 90071992547409.93").has("Ord.First", "Ord>Key$90071992547409.93");
    ordered(r#"0.5, {"float": "nan"}"#).doubts(&["Ord.First", "Ord.Next"]);
    let mixed = dump(r#"Job {"at": "2026-03-01T09:00:00Z"}; Job {"at": "2026-03-01T08:00:00"}"#);
    refuses("open util/ordering[Job] sig Job {}", "order.Job = 'at'", mixed, &["zone"]);
}

#[test]
fn the_keys_of_json_may_be_integers() {
    let heap = || json(r#"{"byId": {"1": {"id": 1}}}"#);
    map("sig User { id: Int } sig Root { byId: Int -> User }", "", heap()).has("Root.byId", "Root#1>1>1#3");
    let keyed = json(r#"{"users": [{"id": 1}], "age": {"1": 30}}"#);
    map("sig users {} sig Root { age: users -> Int }", "key.users = 'id'", keyed)
        .has("Root.age", "Root#1>users#2>30");
}

#[test]
fn a_raw_pointer_is_not_an_array_of_one() {
    let heap =
        || dump_with(r#""types": {"bank": {"pointers": ["all"]}},"#, r#"bank {"all": @2}; account {}"#);
    refuses("sig Account {} sig Bank { all_: set Account }", "", heap(), &["[length]", "bank.all"]);
    map("sig Account {} sig Bank { all_: lone Account }", "", heap()).has("Bank.all_", "bank#1>account#2");
}
