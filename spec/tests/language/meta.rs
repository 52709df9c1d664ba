//! Meta signatures are expanded, or refused by name.

use crate::{constraint, refusal, spec};

const MODEL: &str = "
    sig S { a: set S, var b: S -> S } sig T extends S { value: set S } var sig V in S { c: set S }
    let frozen[fs] { all f: fs | f.value' = f.value }
    pred allBut[changed: set univ] { all f: S$.fields - changed | f.value' = f.value }";

fn fact(formula: &str) -> String {
    format!("{MODEL} fact F {{ {formula} }}")
}

#[test]
fn meta_atoms_are_expanded() {
    for (written, meant) in [
        (
            "all s, t: S | all f: S$.subfields | s.(f.value) = t.(f.value)",
            "all s, t: S | { s.a = t.a  s.b = t.b  s.value = t.value }",
        ),
        ("some f: S$.fields | no f.value", "no a or no b"),
        ("no f: one field$ - S$.fields | no f.value", "not (no value or no c)"),
        ("all s: sig$ | some s.value", "some S and some T and some V"),
        ("all v: var$ | v.value' = v.value", "V' = V and b' = b"),
        ("all f: static$ & S$.subfields | no f.value", "no a and no value"),
        ("frozen[S$a + this/V$c]", "a' = a and c' = c"),
        ("let up = T$.parent | no up.value", "no S"),
        ("no T.(T$value.value) + T.value", "no T.value + T.value"),
        ("allBut[S$a] and allBut[none]", "b' = b and { a' = a  b' = b }"),
        ("#S = #field$", "#S = 4"),
        ("all f: T$.fields - T$value | no f.value", "{}"),
        ("S$a in S$.fields and T$.parent = S$ and no S$.parent", "{} and {} and {}"),
    ] {
        let [found, wanted] = [written, meant].map(|formula| constraint(&spec(&fact(formula)), "F"));
        assert_eq!(found, wanted, "{written}");
    }
}

#[test]
fn a_comparison_picks_out_one_copy() {
    let spec = spec(&fact("all f: S$.fields | f = S$a or no f.value"));
    let truths = spec.reachable([spec.constraints.last().unwrap().formula]);
    let count =
        |truth| truths.iter().filter(|&&expr| spec[expr].kind == embee_spec::ExprKind::Bool(truth)).count();
    assert_eq!((count(true), count(false)), (1, 1));
}

#[test]
fn a_field_whose_arity_does_not_fit_is_passed_over_with_a_warning() {
    let spec = spec(&fact("all f: S$.fields | f.value in S -> S"));
    assert_eq!(constraint(&spec, "F"), "a in S -> S and none -> none in S -> S");
    assert!(spec.warnings[0].message.contains("`S.b`"));
    assert!(refusal(&fact("all f: S$.fields | f.value in S")).to_string().contains("one arity"));
}

#[test]
fn a_signature_fact_does_not_join_a_value_to_this() {
    let spec = spec("sig A { f, g: set A } { all m: A$.fields | this !in this.(m.value) }");
    assert_eq!(constraint(&spec, "A"), "all this: A | this not in this.f and this not in this.g");
}

#[test]
fn other_uses_are_refused_by_name() {
    for formula in [
        "some { f, g: field$ | no f.value }",
        "all f, g: field$ | f = g",
        "one f: field$ | no f.value",
        "no S$.fields.value",
        "S$ in univ",
        "no S$ -> S",
        "frozen[a.S$]",
    ] {
        assert!(refusal(&fact(formula)).to_string().contains("meta signature"), "{formula}");
    }
    assert!(refusal(&fact("no T$a.value")).to_string().contains("itself declares `a`"));
    assert!(refusal("sig A { f: A$ }").to_string().contains("cannot use a meta signature"));
}
