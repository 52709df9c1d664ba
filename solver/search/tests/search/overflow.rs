//! What wrap-around does to a command, and that it never gives a proof.

use embee_search::{
    Induction, SearchSettings, SolveRequest, Solved, Strength, WrapAround, compare, prove, solve,
};
use embee_spec::{Scope, TypedSpec};
use embee_testkit::spec;

fn solved(spec: &TypedSpec, prevent_overflows: bool) -> Solved {
    let request = SolveRequest { prevent_overflows, explain: true, further: 0 };
    solve(spec, &spec.commands[0], request, SearchSettings::default()).unwrap()
}

/// Whether there is an instance, and the text of the overflow that this depends on.
fn outcome(source: &str) -> (bool, Option<String>) {
    let spec = spec(source);
    let solved = solved(&spec, false);
    let place = match solved.wrap_around {
        WrapAround::Harmless => None,
        WrapAround::Decisive(span) => Some(span.map_or("", |span| spec.sources.text(span)).to_owned()),
        WrapAround::Unsettled => panic!("unsettled: {source}"),
    };
    (solved.instance.unwrap().is_some(), place)
}

#[test]
fn a_result_that_depends_on_wrap_around_says_where() {
    let at = |text: &str| Some(text.to_owned());
    let of = |command: &str| outcome(&format!("one sig C {{ n: Int }} sig A {{}} {command}"));
    assert_eq!(of("check { plus[C.n, 1] > C.n }"), (true, at("plus[C.n, 1]")));
    assert_eq!(of("check { #A >= 0 } for 8"), (true, at("#A")));
    assert_eq!(of("run { #A > 7 } for 8"), (false, at("#A")));
    assert_eq!(of("run { C.n = 7 and plus[C.n, 1] = plus[1, C.n] }"), (true, None));
    assert_eq!(of("check { plus[C.n, 1] != C.n }"), (false, None));
    assert_eq!(of("check { #A < 4 }"), (false, None));
}

#[test]
fn only_the_literals_that_a_command_reads_are_named() {
    let spec = spec("sig A {} pred unused { #A = 50 } run { #A != 8 and #A != -8 and #A != 7 and #A != -9 }");
    let literals = solved(&spec, false).unfit_literals;
    assert_eq!(literals.iter().map(|&span| spec.sources.text(span)).collect::<Vec<_>>(), ["8", "-9"]);
}

#[test]
fn prevented_overflows_satisfy_neither_a_formula_nor_its_negation() {
    let has_instance = |command: &str| {
        let spec = spec(&format!("one sig C {{ n: Int }} sig A {{}} {command}"));
        solved(&spec, true).instance.unwrap().is_some()
    };
    assert!(!has_instance("check { plus[C.n, 1] > C.n }"));
    assert!(!has_instance("run { C.n = 7 and plus[C.n, 1] > 0 }"));
    assert!(!has_instance("run { C.n = 7 and not plus[C.n, 1] > 0 }"));
    assert!(!has_instance("run { #A < 0 } for 8"));
    assert!(!has_instance("run { div[C.n, 0] = -1 }"));
    assert!(!has_instance("check { all i: Int | plus[i, 1] > i }"));
    assert!(has_instance("run { C.n = 7 and (C.n = 7 or plus[C.n, 1] > 0) }"));
    assert!(has_instance("run { all i: Int | plus[i, 1] > i }"));
    assert!(has_instance("run { mul[C.n, 2] = 6 }"));
}

/// Of all pairs of 3-bit integers, prevention keeps those whose exact result fits.
#[test]
fn prevention_agrees_with_exact_arithmetic() {
    type Operation = fn(i32, i32) -> Option<i32>;
    let operations: [(&str, Operation); 4] = [
        ("plus", i32::checked_add),
        ("minus", i32::checked_sub),
        ("mul", i32::checked_mul),
        ("div", i32::checked_div),
    ];
    for (name, exact) in operations {
        let spec = spec(&format!("one sig C {{ a, b: Int }} run {{ {name}[C.a, C.b] >= 0 }} for 3 Int"));
        let request = SolveRequest { prevent_overflows: true, further: 64, explain: false };
        let solved = solve(&spec, &spec.commands[0], request, SearchSettings::default()).unwrap();
        let results = (-4..4).flat_map(|a| (-4..4).filter_map(move |b| exact(a, b)));
        assert_eq!(
            1 + solved.further.len(),
            results.filter(|result| (0..4).contains(result)).count(),
            "{name}"
        );
    }
}

/// Uses the predicates `Inv` and `Step`, and `Init` and `measure` if there are such.
fn proved(source: &str, overall: u32) -> Option<bool> {
    let mut spec = spec(source);
    let find = |name| spec.find_func(name).ok();
    let (invariant, steps) = (find("Inv").unwrap(), vec![find("Step").unwrap()]);
    let induction = Induction { invariant, steps, init: find("Init"), variant: find("measure") };
    let scope = Scope { overall: Some(overall), ..Scope::default() };
    prove(&mut spec, &induction, &scope, SearchSettings::default()).unwrap().holds()
}

#[test]
fn no_proof_rests_on_wrap_around() {
    let counter = |rest: &str| proved(&format!("one sig C {{ var n: Int }} {rest}"), 3);
    let up = "pred Step { C.n' = plus[C.n, 1] }";
    for bound in ["C.n <= 7", "C.n < 100", "C.n <= mul[3, 5]", "mul[C.n, 16] = 0", "plus[C.n, 1] <= 7"] {
        assert_eq!(counter(&format!("{up} pred Inv {{ {bound} }}")), Some(false), "{bound}");
    }
    assert_eq!(counter("pred Step { C.n' > C.n } pred Inv { C.n <= 7 }"), Some(false));
    assert_eq!(counter("pred Step { C.n' = minus[C.n, 1] } pred Inv { C.n >= -8 }"), Some(false));
    let idle = "pred Step { C.n' = C.n } pred Inv { C.n <= 4 }";
    assert_eq!(counter(&format!("{idle} pred Init {{ C.n = mul[4, 5] }}")), Some(false));
    // At 4 bits, adding 15 is taking away 1.
    let rises = "pred Step { C.n > 0 and C.n' = plus[C.n, 15] } pred Inv {} fun measure: Int { C.n }";
    assert_eq!(counter(rises), Some(false));
    assert_eq!(counter(&format!("{up} pred Inv {{ C.n < 1000000 }}")), None);

    let grows = "sig N {} var sig A in N {} pred Step { some n: N | A' = A + n }";
    assert_eq!(proved(&format!("{grows} pred Inv {{ #A <= 7 }}"), 9), Some(false));
    let sums =
        "sig N { var n: Int } pred Step { all x: N | x.n' in 0 + 3 } pred Inv { (sum x: N | x.n) <= 7 }";
    assert_eq!(proved(sums, 3), Some(false));
    let atoms = "sig S { n: Int } pred Step[a, b: S] { b.n = plus[a.n, 1] } pred Inv[s: S] { s.n <= 7 }";
    assert_eq!(proved(atoms, 2), Some(false));
}

#[test]
fn what_holds_of_exact_integers_is_proved() {
    let counter = |rest: &str| proved(&format!("one sig C {{ var n: Int }} {rest}"), 3);
    assert_eq!(counter("pred Step { C.n' = plus[C.n, 1] } pred Inv { C.n >= 0 }"), Some(true));
    assert_eq!(counter("pred Step { C.n < 20 and C.n' = plus[C.n, 1] } pred Inv { C.n <= 20 }"), Some(true));
    assert_eq!(
        counter("pred Step[k: Int] { k > 0 and C.n' = plus[C.n, k] } pred Inv { C.n > 0 }"),
        Some(true)
    );
    let grows = "sig N {} var sig A in N {} pred Step { some n: N | A' = A + n }";
    assert_eq!(proved(&format!("{grows} pred Inv {{ #A < 1000000 }}"), 3), Some(true));
}

#[test]
fn no_equivalence_rests_on_wrap_around() {
    let strength = |first: &str, second: &str, overall| {
        let [first, second] =
            [first, second].map(|fact| spec(&format!("sig B {{ n: Int }} fact {{ {fact} }}")));
        let scope = Scope { overall: Some(overall), ..Scope::default() };
        compare(first, &second, &scope, SearchSettings::default()).unwrap().strength()
    };
    let each = |a: &str, b: &str| strength(&format!("all b: B | {a}"), &format!("all b: B | {b}"), 1);
    assert_eq!(each("b.n <= 20", "b.n <= 100"), Some(Strength::Stronger));
    assert_eq!(each("b.n <= mul[5, 5]", "b.n <= mul[3, 3]"), Some(Strength::Weaker));
    assert_eq!(each("mul[b.n, 4] = 0", "rem[b.n, 4] = 0"), Some(Strength::Stronger));
    assert_eq!(each("b.n <= 20", "b.n < 21"), Some(Strength::Equivalent));
    assert_eq!(each("plus[b.n, 1] > 3", "b.n > 2"), Some(Strength::Equivalent));
    assert_eq!(each("b.n <= 1000000", "b.n <= 2000000"), None);
    assert_eq!(strength("(sum b: B | b.n) <= 7", "", 2), Some(Strength::Stronger));
    assert_eq!(strength("#B <= 7", "", 8), Some(Strength::Stronger));
}
