//! Each refusal has its message, its place and its advice.

use crate::{refusal, spec};

const SIGS: &str = "sig Node { link: set Node } sig Key { link: Key }\n";

/// The text, what the first error underlines, and words of its message or help.
const REFUSED: &[(&str, &str, &str)] = &[
    ("fact { some Node.lnk }", "lnk", "did you mean `link`?"),
    ("sig Leaf extends node {}", "node", "did you mean `Node`?"),
    ("fact { some link }", "link", "(Key <: link)"),
    ("fact { some Node.Node }", ".", "two sets cannot be joined"),
    ("fact { Node = Node -> Node }", "=", "one arity"),
    ("fact { no ^Node }", "Node", "expected a binary relation"),
    ("fact { Node.link }", "Node.link", "put `some` before it"),
    ("fact { Node < 1 }", "Node", "expected an integer"),
    ("fact { some this }", "this", "has no meaning here"),
    ("fact { no Node -> lone Node }", "Node -> lone Node", "a multiplicity cannot stand here"),
    ("fact { no { r: Node -> Node | no r } }", "Node -> Node", "one atom of a set"),
    ("pred p[a, b: Node] {} fact { p[Node] }", "p[Node]", "takes 2 arguments"),
    ("pred p[a: Node] {} fact { p[Key] }", "Key", "the parameter `a` of `p`"),
    ("fun f: Node { Node -> Node }", "{ Node -> Node }", "the arity of its result"),
    ("sig T { f: lone Key -> Key }", "Key -> Key", "can bound only a set"),
    ("sig T { f: g, g: Key }", "g", "only earlier fields"),
    ("sig T extends Node { link: Key }", "link", "declared twice"),
    ("sig Key {}", "Key", "declared twice"),
    ("sig A extends B {} sig B extends A {}", "A", "its own parents"),
    ("sig A in Node {} sig B extends A {}", "A", "cannot be extended"),
    ("enum E { X } sig Y extends E {}", "E", "only a `one sig`"),
    ("open util/ordring[Node]", "util/ordring", "did you mean `util/ordering`?"),
    ("open util/ordering[Node] as o fact { some o/Ord }", "o/Ord", "private to the module `o`"),
    ("assert few {} check fwe", "fwe", "did you mean `few`?"),
    ("let loop[x] = loop[x] fact { loop[Node] }", "loop[x]", "a macro cannot use itself"),
    ("fact { some Node ⇒ no Key }", "⇒", "type `=>` instead"),
    ("fact { some “a” }", "“", "type `\"` instead"),
    ("fact { some\u{200B}Node }", "\u{200B}", "U+200B"),
    ("fact { all n: Node n in n }", "n", "put `|`"),
    ("fact { some Node or no Key else no Node }", "else", "has no `implies`"),
    ("sig T { a: Key b: Key }", "b", "is a `,` missing"),
    ("sig T { some: Key }", "some", "is a keyword"),
    ("pred p[n, n': Node] {}", "'", "a prime means the next state"),
    ("fact { all disj n, n': Node | no n }", "'", "a prime means the next state"),
    ("fact { some n’: Node | no n’ }", "’", "a prime means the next state"),
    ("fact { some n, n': Node | no n }", "'", "a prime means the next state"),
    ("fact { some Node; }", ";", "need nothing after them"),
    ("sig T { a: option Key } pred p {}", "Key", "write `lone`"),
    ("fact { some Node", "Node", "this is never closed"),
    ("fact { /* some Node }", "/*", "never closed"),
    ("fact { some \"a }", "\"a }", "not closed on its line"),
    ("fact { some \"\\t\" }", "\"\\t\"", "unknown escape"),
    ("fact { all a, b: Int | a / b = 1 }", "a / b", "write `div[a, b]`"),
    ("fcat {}", "fcat", "did you mean `fact`?"),
];

#[test]
fn a_fault_is_named_and_underlined() {
    let mut wrong = Vec::new();
    for &(text, underlined, words) in REFUSED {
        let errors = refusal(&format!("{SIGS}{text}"));
        let rendered = errors.to_string();
        if errors.sources.text(errors.items[0].labels[0].span) != underlined || !rendered.contains(words) {
            wrong.push(rendered);
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n\n"));
}

#[test]
fn several_faults_are_reported_and_none_twice() {
    let lines = |text: &str| {
        let errors = refusal(text);
        errors
            .items
            .iter()
            .map(|error| errors.sources.position(error.labels[0].span).line)
            .collect::<Vec<_>>()
    };
    assert_eq!(
        lines("sig A { f, g: B }\nfact { some A.f.g + A }\nfact { A }\nfact { all x: C | no x.x }"),
        [1, 3, 4]
    );
    assert_eq!(lines("sig A { f A }\nsig B {}\nfact { some + }\npred p {\n"), [1, 3, 4]);
}

#[test]
fn a_clash_names_both_places() {
    let rendered = refusal("sig A {\n f: A,\n f: A }").to_string();
    assert!(rendered.contains("model.als:2:2") && rendered.contains("model.als:3:2"), "{rendered}");
}

#[test]
fn constraints_that_cannot_fail_get_a_warning() {
    for (text, warning) in [
        ("sig T { f: T } fact { no Node.f }", "this join is always empty"),
        ("sig T {} fact { no T.link }", "this is always empty, whichever `link` is meant"),
        ("fact { no Node & Key }", "this expression is always empty"),
        ("fact { all a, b: Node | some a }", "the variable `b` is never used"),
        ("fact { let a = Node | no Key }", "the variable `a` is never used"),
        ("fact { Node != Key }", "the two sides of this comparison never have a tuple in common"),
        (
            "let m[x] = x -> one x sig T { f: m[T] }",
            "as in Alloy, the multiplicities in this macro are not enforced",
        ),
    ] {
        let messages: Vec<_> =
            spec(&format!("{SIGS}{text}")).warnings.into_iter().map(|item| item.message).collect();
        assert_eq!(messages, [warning]);
    }
    assert_eq!(spec(&format!("{SIGS} fact {{ all n: Node | n !in n.^link }}")).warnings, []);
}
