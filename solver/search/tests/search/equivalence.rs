//! Rewritten specifications, and the ways in which two may differ.

use embee_search::{SearchSettings, SpecComparison, Strength, compare};
use embee_spec::{Diagnostics, Scope};
use embee_testkit::spec;

fn compared(first: &str, second: &str) -> Result<SpecComparison, Diagnostics> {
    compare(
        spec(first),
        &spec(second),
        &Scope { overall: Some(4), ..Scope::default() },
        SearchSettings::default(),
    )
}

fn strength(first: &str, second: &str) -> Strength {
    compared(first, second).unwrap().strength().unwrap()
}

#[test]
fn the_two_dialects_can_say_the_same() {
    let old = "module m  sig Cell { link: option Cell }
        fun below(c: Cell): set Cell { result = c.^link }
        fact { all c: Cell | c !in below(c) && sole c.~link }";
    let new = "sig Cell { link: set Cell } fact { link in Cell lone -> lone Cell and no ^link & iden }";
    assert_eq!(strength(old, new), Strength::Equivalent);
}

#[test]
fn declarations_count() {
    assert_eq!(
        strength("sig A { f: A, g = f }", "sig A { f: A, g: A } fact { f = g }"),
        Strength::Equivalent
    );
    assert_eq!(strength("sig A { f: A, g: set A }", "sig A { f: A, g = f }"), Strength::Weaker);
    assert_eq!(strength("sig A { f: one A }", "sig A { f: lone A }"), Strength::Stronger);
    assert_eq!(strength("sig A {}", "one sig A {}"), Strength::Weaker);
    assert_eq!(strength("sig B {} sig A { f: A }", "sig A { f: B } sig B {}"), Strength::Incomparable);
    assert_eq!(
        strength("abstract sig A {} sig B extends A {}", "sig A {} sig B extends A {} fact { A in B }"),
        Strength::Equivalent
    );
    assert_eq!(
        strength("abstract sig C {} one sig R, G extends C {}", "enum C { R, G }"),
        Strength::Equivalent
    );
}

#[test]
fn orders_are_matched_by_what_they_order() {
    let first = "open util/ordering[T] as a  sig T { f: set T } fact { all t: T | t.f in a/nexts[t] }";
    let second = "open util/ordering[T]  sig T { f: set T } fact { f in ^next }";
    assert_eq!(strength(first, second), Strength::Equivalent);
}

#[test]
fn traces_are_compared() {
    let with = |fact: &str| format!("sig N {{}} var sig On in N {{}} fact {{ {fact} }}");
    assert_eq!(strength(&with("always some On"), &with("not eventually no On")), Strength::Equivalent);
    assert_eq!(
        strength(&with("always eventually some On"), &with("eventually always some On")),
        Strength::Weaker
    );
}

#[test]
fn an_empty_agreement_is_flagged() {
    assert!(compared("sig A {} fact { #A > 5 }", "sig A {} fact { #A > 6 }").unwrap().is_vacuous);
    assert!(!compared("sig A {}", "sig A {}").unwrap().is_vacuous);
}

#[test]
fn different_vocabularies_are_refused() {
    let message = |first, second| compared(first, second).err().unwrap().items[0].message.clone();
    assert_eq!(message("sig A {}", "sig A, B {}"), "only one of the specifications has `B`");
    assert_eq!(message("sig A { f: A }", "sig A {}"), "only one of the specifications has `A.f`");
    assert!(message("sig A { f: A }", "sig A { f: A -> A }").contains("the arity of `f`"));
}
