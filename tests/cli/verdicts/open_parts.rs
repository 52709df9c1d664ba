//! What a search for the parts that a dump leaves open does to the other constraints.

use serde_json::json;

use super::{check, findings, node, report};
use crate::check::chain;
use crate::support::Scratch;

const ORDERED: &str = "open util/ordering[Node]\nsig Node { next: lone Node }\nfact Few { #Node < 3 }\n";
const ANY_ORDER: &str = "[order]\nNode = { free = true }";
const ABOVE: &str = "sig Node { next: lone Node, above: set Node, tag: lone Node }
    fact Rises { ^next in above and no iden & above }
    fact Few { #Node < 3 }\n";
const FREE: &str = "[field]\nNode.above = { free = true }\nNode.tag = { free = true }";

#[test]
fn an_order_that_nothing_reads_needs_no_search_and_hides_nothing() {
    let report = report(ORDERED, ANY_ORDER, &[chain(2, None), chain(9, None)], &["--max-circuit=1"]);
    assert_eq!(findings(&report), ["", "Few"]);
}

#[test]
fn a_search_that_gives_up_leaves_only_its_own_facts_undecided() {
    let spec = format!("{ORDERED} fact Forward {{ all n: Node, m: n.(Node <: next) | lt[n, m] }}");
    let report = report(&spec, ANY_ORDER, &[chain(9, None)], &["--max-circuit=1"]);
    assert_eq!(findings(&report), ["Few ?Forward"]);
    check(&spec, ANY_ORDER, &[chain(2, None)], &["--max-circuit=1"])
        .exits(3)
        .says("a search for an order of Node;");
}

#[test]
fn a_search_that_fails_blames_its_own_facts_once_and_the_rest_are_checked() {
    let failed = report(ABOVE, FREE, &[chain(2, None), chain(3, Some(1))], &[]);
    assert_eq!(findings(&failed), ["", "Rises Few"]);
    let dump = &failed["dumps"][1];
    assert_eq!(dump["violations"][0]["message"], "no choice of Node.above makes this hold");
    assert!(dump["formula"]["gates"].as_u64() > Some(0));
    let spec = format!("{ABOVE} fact Flat {{ no above }}");
    check(&spec, FREE, &[chain(2, None)], &[]).exits(1).says("makes this hold together with Flat");
}

#[test]
fn a_fact_that_reads_a_cut_value_stays_out_of_the_search() {
    let spec = format!("{ABOVE} fact Linked {{ some next and some above }}");
    let report = report(&spec, FREE, &[node(json!({ "next": { "cut": true } }))], &[]);
    assert_eq!(findings(&report), ["?Node.next ?Rises ?Linked"]);
}

#[test]
fn an_expression_sees_a_choice_under_which_the_dump_conforms() {
    let scratch = Scratch::with(&[("s.als", ABOVE), ("s.toml", FREE), ("d.json", &chain(2, None))]);
    scratch.embee(&["eval", "s.als", "d.json", "-e", "#above"]).exits(0).says("1");
    scratch.embee(&["eval", "s.als", "d.json", "-e", "#Node", "--max-circuit=1"]).exits(0).says("2");
}
