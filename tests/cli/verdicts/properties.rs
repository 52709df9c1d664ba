//! Something is checked, and the report says what.

use serde_json::json;

use super::{check, findings, instance, node, report};
use crate::check::chain;
use crate::support::Scratch;

const NODE: &str = "sig Node { next: lone Node }";
const NO_CYCLE: &str = "{ no n: Node | n in n.^next }";

fn lines(documents: &[&str]) -> Vec<String> {
    documents.iter().map(|&text| text.to_owned()).collect()
}

#[test]
fn what_a_check_command_asserts_is_checked() {
    let dumps = [chain(2, None), chain(2, Some(1))];
    let failed = |spec: String, options| findings(&report(&spec, "", &dumps, options));
    assert_eq!(failed(format!("{NODE} assert Ends {NO_CYCLE} check Ends"), &[]), ["", "Ends"]);
    assert_eq!(failed(format!("{NODE} check Ends {NO_CYCLE} for 3 expect 0"), &[]), ["", "Ends"]);
    let twice = format!("{NODE} assert Ends {NO_CYCLE} check Ends for 2 check Ends for 3");
    assert_eq!(failed(twice, &["--assert", "Ends"]), ["", "Ends"]);
    assert_eq!(failed(format!("{NODE} assert Ends {NO_CYCLE} check Ends expect 1"), &[]), ["", ""]);
}

#[test]
fn a_specification_whose_property_nothing_uses_is_refused() {
    let dumps = [chain(2, Some(1))];
    let spec =
        format!("{NODE} pred loops[n: Node] {{ n in n.^next }} pred repOk {{ no n: Node | loops[n] }}");
    check(&spec, "", &dumps, &[]).exits(2).says("`repOk` would not be checked").says("fact { repOk }");
    check(&format!("{spec} run repOk"), "", &dumps, &[]).exits(2);
    check(&spec, "", &dumps, &["--pred", "repOk"]).exits(1);
    check(&format!("{NODE} pred show {{}} run show"), "", &dumps, &[]).exits(0).says("0 facts checked");
}

#[test]
fn a_predicate_holds_for_all_arguments_and_at_every_step() {
    let spec = format!("{NODE} pred repOk[n: Node] {{ n != n.next }}");
    check(&spec, "", &[chain(2, Some(2))], &["--pred", "repOk"]).exits(1).says("n = Node#2");
    let spec = "sig Node { var n: Int } pred Inv { all x: Node | x.n >= 0 }";
    let steps = [node(json!({"n": 1})), node(json!({"n": -1}))];
    assert_eq!(findings(&report(spec, "", &steps, &["--pred", "Inv"])), ["", "Inv"]);
}

#[test]
fn an_alloy_instance_keeps_alloys_meaning() {
    let spec = "sig Node {} var sig On in Node {} pred lit { some On } assert Dark { no On } check Dark
        fact { 2 - 3 >= 0 }";
    let scratch = Scratch::with(&[("s.als", spec), ("i.xml", &instance(&[true, false]))]);
    scratch.embee(&["check", "s.als", "i.xml", "--pred", "lit"]).exits(0);
}

#[test]
fn a_fact_about_pairs_needs_two_objects_in_one_state() {
    let twins = lines(&[r#"{"id": 1}"#, r#"{"id": 1}"#]);
    for unique in [
        "all disj a, b: Root | a.id != b.id",
        "all a: Root | no b: Root - a | a.id = b.id",
        "all n: Root.id | lone id.n",
        "id.~id in iden",
        "#Root = #Root.id",
        "all a: Root | one a.id.~id",
        "all a: Root | id.(a.id) = a",
        "all a: Root | a.id not in (Root - a).id",
        "injective[id, Root.id]",
    ] {
        let spec = format!("open util/relation sig Root {{ id: Int }} fact Unique {{ {unique} }}");
        check(&spec, "", &twins, &[]).exits(2).says("`Unique` compares").says("--together");
        check(&spec, "", &twins, &["--together"]).exits(1);
        check(&spec, "", &lines(&[r#"{"id": 1}"#, r#"{"id": 2}"#]), &["--together"]).exits(0);
    }
    check("sig Root { id: disj Int }", "", &twins, &[]).exits(2).says("--together");
    check("sig Root { id: Int } fact { all r: Root | r.id > 0 }", "", &twins, &[]).exits(0);
    let owners = "sig Root { item: Item } sig Item { n: Int } fact { all i: Item | lone item.i }";
    check(owners, "", &lines(&[r#"{"item": {"n": 1}}"#, r#"{"item": {"n": 1}}"#]), &[]).exits(0);
}

#[test]
fn an_assertion_that_nothing_checks_is_named_beside_facts_too() {
    let spec = format!("{NODE} fact {{ some Node }} assert Short {{ #Node < 2 }}");
    check(&spec, "", &[chain(2, None)], &[]).exits(0).says("the assertion `Short` is not checked");
    let ran = check(&format!("{spec} check Short expect 1"), "", &[chain(2, None)], &[]).exits(0);
    assert_eq!(ran.stderr, "");
}

#[test]
fn the_last_line_counts_the_facts_and_names_those_with_an_empty_range() {
    let spec = format!("{NODE} fact Ends {NO_CYCLE} fact Onward {{ all a: Node, b: a.next | a != b }}");
    let last_line =
        |dumps: &[String]| check(&spec, "", dumps, &[]).exits(0).stdout.lines().last().unwrap().to_owned();
    assert!(
        last_line(&[chain(1, None)]).ends_with("; 2 facts checked, but the range was always empty in Onward")
    );
    assert!(last_line(&[chain(1, None), chain(2, None)]).ends_with("; 2 facts checked"));
    let json = report(&spec, "", &[chain(1, None)], &[]);
    assert_eq!((&json["facts"], &json["vacuous"][0]["constraint"]), (&json!(2), &json!("Onward")));
}

#[test]
fn a_report_prints_no_value_that_the_specification_does_not_read() {
    let dump = |age: i64, secret: &str| {
        let user = json!({"age": age, "password": secret, "history": {"ref": 2}});
        json!({"embee": 1, "roots": {"this": {"ref": 3}}, "objects": [
            {"id": 1, "type": "User", "fields": user},
            {"id": 2, "type": "list", "value": [secret]},
            {"id": 3, "type": "Site", "fields": {"sessions": {"map": [[secret, {"ref": 1}]]}}}]})
        .to_string()
    };
    let spec = "sig User { age: Int } fact Adult { all u: User | u.age >= 18 }";
    for format in ["text", "json", "html", "junit", "sarif"] {
        let ran =
            check(spec, "", &[dump(30, "s3cret-a"), dump(3, "s3cret-b")], &["--format", format]).exits(1);
        assert!(ran.stdout.contains("age") && !ran.stdout.contains("s3cret"), "{}", ran.stdout);
    }
}

#[test]
fn a_hook_reviews_what_its_checks_never_tested() {
    let spec = format!("{NODE} sig Tag {{}} fact Onward {{ all a: Node, b: a.next | a != b }}");
    let reviewed = |strict: bool, dumps: &[String]| {
        let checks =
            dumps.iter().map(|dump| format!("{}\n{dump}\n", json!({"op": "check", "handle": 0, "dumps": 1})));
        let (load, review) =
            (json!({"op": "load", "spec": "s.als", "strict": strict}), json!({"op": "review", "handle": 0}));
        let requests = format!("{load}\n{}{review}\n", checks.collect::<String>());
        Scratch::with(&[("s.als", &spec), ("requests", &requests)])
            .sh("embee serve <requests | tail -n 1")
            .json()
    };
    let lenient = reviewed(false, &[chain(1, None)]);
    let text = lenient["text"].as_str().unwrap();
    assert!(text.contains("`Tag` was empty") && text.contains("Onward was never tested"), "{text}");
    assert_eq!(lenient["verdict"], "conforms");
    assert_eq!(reviewed(true, &[chain(1, None)])["verdict"], "violation");
    let tested = reviewed(false, &[chain(1, None), chain(2, None)]);
    assert!(!tested["text"].as_str().unwrap().contains("never tested"), "{tested}");
}

#[test]
fn what_a_check_command_of_an_opened_module_asserts_is_checked() {
    let checked = |commands: &str, dump: String| {
        let module = format!("module lists {NODE} assert Ends {NO_CYCLE} {commands}");
        let files = [("s.als", "open lists fact { some Node }"), ("lists.als", &module), ("d.json", &dump)];
        Scratch::with(&files).embee(&["check", "s.als", "d.json"])
    };
    checked("check Ends for 3 Node", chain(2, None)).exits(0).says("2 facts checked");
    checked("check Ends for 3 Node", chain(2, Some(1))).exits(1).says("lists/Ends");
    checked("check Short { #Node < 2 }", chain(2, None)).exits(1).says("Short");
    checked("check Ends expect 1", chain(2, Some(1))).exits(0);
    checked("check Endz", chain(2, None)).exits(2).says("no assertion named `Endz`");
}

#[test]
fn a_check_shows_the_lints_about_numbers() {
    let checked = |fact: &str| {
        let spec = format!("sig Root {{ total: lone Int, name: String }}\nfact {{ all r: Root | {fact}\n}}");
        check(&spec, "", &lines(&[r#"{"total": null, "name": "abc"}"#]), &[]).exits(0)
    };
    checked("r.total <= 100").says("warning[absent-number]").says("some r.total and");
    checked("#r.name <= 2").says("warning[count-of-string]");
    assert_eq!(checked("no r.total or r.total <= 100").stderr, "");
    assert_eq!(checked("r.total <= 100 // embee: allow(absent-number)").stderr, "");
}

#[test]
fn a_mapping_does_not_look_a_record_up_by_identity() {
    let dump = |wanted: i64| {
        json!({"embee": 1, "types": {"Id": {"equality": "value"}}, "objects": [
            {"id": 1, "type": "Id", "fields": {"n": 7}},
            {"id": 2, "type": "Id", "fields": {"n": 7}},
            {"id": 3, "type": "Order", "fields":
                {"id": {"ref": wanted}, "debts": {"map": [[{"ref": 1}, 50]]}, "barred": {"ref": 1}}}]})
        .to_string()
    };
    let spec = "sig Order { debt: lone Int } fact Paid { no Order.debt }";
    for expression in ["this.debts.raw/at[this.id]", "(this.id & this.barred).n", "this.id.~barred.id.n"] {
        let mapping = format!("[field]\nOrder.debt = '{expression}'");
        check(spec, &mapping, &[dump(1)], &[]).exits(1);
        check(spec, &mapping, &[dump(2)], &[]).exits(2).says("by identity");
    }
}
