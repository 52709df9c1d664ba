//! What an induction assumes, and what it refuses.

use embee_search::{Induction, Proof, SearchSettings, prove};
use embee_spec::Scope;
use embee_testkit::spec;

/// Uses the predicates `Inv` and `Step`, and `Init` and `measure` if there are such.
fn proof(source: &str) -> Result<Proof, String> {
    let mut spec = spec(source);
    let find = |name| spec.find_func(name).ok();
    let (invariant, steps) = (find("Inv").unwrap(), vec![find("Step").unwrap()]);
    let induction = Induction { invariant, steps, init: find("Init"), variant: find("measure") };
    prove(&mut spec, &induction, &Scope::default(), SearchSettings::default()).map_err(|fault| fault.message)
}

fn holds(source: &str) -> bool {
    proof(source).unwrap().holds().unwrap()
}

const COUNTER: &str = "one sig C { var n: Int } pred Step { C.n < 7 and C.n' = plus[C.n, 1] }";

#[test]
fn a_fault_beyond_the_scope_of_a_trace_is_found() {
    let traces = "pred Init { C.n = 0 } fact { Init and always (Step or C.n' = C.n) }";
    assert!(!holds(&format!("{COUNTER} {traces} pred Inv {{ C.n != 7 }}")));
    assert!(holds(&format!("{COUNTER} {traces} pred Inv {{ C.n >= 0 }}")));
}

#[test]
fn a_fact_that_lays_out_a_trace_of_atoms_is_not_assumed() {
    let proof = proof(
        "open util/ordering[S] sig S { n: Int }
        pred Step[a, b: S] { a.n < 7 and b.n = plus[a.n, 1] } pred Inv[s: S] { s.n != 7 }
        fact Trace { first.n = 0 and all s: S - last | Step[s, s.next] }",
    );
    let proof = proof.unwrap();
    assert_eq!((proof.holds(), proof.left_out), (Some(false), vec!["Trace".to_owned()]));
}

#[test]
fn facts_about_every_state_are_assumed() {
    let source = "sig N {} var sig A, B in N {} pred Step { A' = B } pred Inv { lone A }";
    assert!(!holds(&format!("{source} fact {{ lone B }}")));
    assert!(holds(&format!("{source} fact {{ always lone B }}")));
}

#[test]
fn a_frame_condition_is_assumed_but_not_a_list_of_operations() {
    let source = "sig N {} var sig A in N {} pred Step {} pred Inv { no A } pred idle { A' = A }";
    assert!(holds(&format!("{source} fact {{ always A' = A }}")));
    assert!(!holds(&format!("{source} fact {{ always idle }}")));
}

#[test]
fn the_start_is_a_case() {
    assert!(!holds(&format!("{COUNTER} pred Init {{ C.n < 1 }} pred Inv {{ C.n >= 0 }}")));
}

#[test]
fn a_measure_must_fall_and_stay_in_bounds() {
    let with = |measure: &str| {
        holds(&format!("{COUNTER} pred Inv {{ C.n >= 0 }} fun measure: set Int {{ {measure} }}"))
    };
    assert!(with("minus[7, C.n]"));
    assert!(with("{ i: Int | i >= C.n }"));
    assert!(!with("minus[3, C.n]"));
    assert!(!with("C.n"));
}

#[test]
fn steps_and_invariants_come_apart() {
    let proof = proof(
        "sig N {} var sig A in N {}
        pred grow[n: N] { A' = A + n } pred drop { no A' } pred never { some A - N }
        pred Step { (some n: N | grow[n]) or drop or never }
        pred Small { lone A } pred Inv { Small and A in N }",
    );
    let cases = proof.unwrap().steps.into_iter().map(|case| {
        let failed = case
            .claims
            .into_iter()
            .filter(|claim| !matches!(claim.counterexample, Ok(None)))
            .map(|claim| claim.label);
        format!("{} {} {:?}", case.label, case.is_vacuous, failed.collect::<Vec<_>>())
    });
    assert_eq!(cases.collect::<Vec<_>>(), [r#"grow false ["Small"]"#, "drop false []", "never true []"]);
}

#[test]
fn predicates_of_the_wrong_shape_are_refused() {
    let refusal = |source: &str| proof(source).err().unwrap();
    assert!(refusal(&format!("{COUNTER} pred Inv {{ always C.n > 0 }}")).contains("one state"));
    assert!(refusal("var sig A {} pred Inv {} pred Step { A'' = A }").contains("this state and the next"));
    assert!(
        refusal("var sig A {} pred Inv {} pred Step { let a = A' | a' = A }")
            .contains("this state and the next")
    );
    assert!(refusal("sig S {} pred Inv[s: S] {} pred Step[s: S] {}").contains("two parameters"));
}
