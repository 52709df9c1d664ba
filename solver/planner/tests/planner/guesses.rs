//! A variable over all of `Int` tries only the integers near those that it meets. That may leave a fact
//! undecided, but must never miss a witness.

use std::sync::Arc;

use embee_planner::{Planner, PlannerOptions};
use embee_state::{Deadline, Evaluator, Stop};
use embee_testkit::{spec, state};

const MODEL: &str = "
    sig N { succ: lone N, key: lone Int, marks: set Int, name: lone String }
    pred exceeded[s: set Int] { (some i: Int | i > int[s]) and (no s or exceeded[none]) }
    fun far[n: lone N]: Int { no n => 1000 else far[n.succ] }
";
const STATE: &str =
    r#"N = a b c; succ = a->b b->c; key = a->10 b->50 c->90; marks = a->200 a->300 b->-70; name = a->"A""#;

fn verdicts(fact: &str) -> [Result<bool, Stop>; 2] {
    let mut spec = spec(MODEL);
    let formula = spec.parse_expr("fact", fact, &[]).unwrap_or_else(|errors| panic!("{errors}"));
    let (state, spec) = (state(&spec, STATE), Arc::new(spec));
    [PlannerOptions::default(), PlannerOptions::default().forcing_bulk()].map(|options| {
        Planner::with_options(spec.clone(), options).session(&state, Deadline::NONE).holds(formula, &[])
    })
}

#[test]
fn bare_comparisons_are_decided() {
    for fact in [
        "some i: Int | i > 1000",
        "some i: Int | i < -1000",
        "some i: Int | all k: N.marks | i > k",
        "some i: Int | all n: N | i < n.key and i !in n.marks",
        "all n: N | some i: Int | i > mul[n.key, 100]",
        "all n: N | some i: Int | i > int[n.marks]",
        "no i: Int | i > 1000 and (all n: N | i < n.key)",
        "no i: Int | all n: N | i in n.marks",
        "some i, j, k, l: Int | 1000 < i and i < j and j < k and k < l",
        "some i: Int | all j: Int | j >= i implies j > 1000",
        "no i: Int | all j: Int | j =< i",
        "one i: Int | all n: N | i in n.^(succ + key)",
        "some x: univ | x !in N + Int or x = 1000",
        "some x: univ | x !in N + Int",
        "some x: univ, i: Int | x !in Int and i > int[x]",
        "some i: Int, x: univ | x !in Int and i > int[x]",
        "exceeded[N.marks + N.key]",
    ] {
        let [planned, forced] = verdicts(fact);
        assert_eq!(planned, Ok(true), "{fact}");
        assert_ne!(forced, Ok(false), "{fact}");
    }
}

/// Each is true by an integer far from every one that the state or the fact shows.
#[test]
fn a_far_witness_is_never_denied() {
    let mut denied = Vec::new();
    for fact in [
        "some i: Int | mul[i, i] = 1000000",
        "some i: Int | i > 0 and rem[i, 1000] = 0 and div[i, 1000] = 7",
        "some i: Int | all n: N | i > mul[n.key, 100]",
        "some i: Int | all n: N | div[i, 100] > n.key",
        "some i: Int | all n: N | i > int[n.marks]",
        "some i: Int | all n: N | i > far[n]",
        "some i: Int | i > 0 and all j: Int | j > i implies div[j, 1000] > 5",
        "some i: Int | #{ j: Int | 0 < j and j < i } = 1000",
        "some i: Int | (sum n: N | i) = 3000",
        "some i: Int | all n: N | (some n => i else 0) > mul[n.key, 100]",
        "some i: Int | all n: N | some key.(div[i, 1000])",
        "some i: Int | all n: N | i in n.^(succ + N -> 1000)",
        "some i: Int | all n: N | i in n.^(succ + N -> plus[#N, 1000])",
        "all m: N | some i: Int | all n: N | i in n.^(succ + N -> plus[m.key, 1000])",
        "some i: Int | all n: N | some m: N | i in n.^(succ + N -> plus[m.key, 1000])",
        "some i: Int | all n: N | i in n.^(succ + N -> far[n])",
        "some i: Int | all n: N | i in 1000.*succ or no n.key",
        "some i: Int | all n: N | 1000 in i.*succ or no n.key",
        "some i: Int | all n: N | i in plus[1000, #(n & N.succ.succ.succ)].*succ",
        "some i: Int | all n: N | 1000 in n.^(succ + N -> i)",
        "some i: Int | all n: N | i in far[n] + n.marks",
        "some x: univ | all n: N | x in \"text\" + n",
        "some i: Int | all n: N | i in n.^(succ + N -> 99999999999999999999999)",
        "some a: Int | all b, c, d, e, f: Int | not (a =< b and b =< a and b =< c and c =< b and c =< d and d =< c
            and d =< e and e =< d and e =< f and f =< e and (no n: N | f > n.key and f > 1000))",
        "not lone i: Int | i > 1000",
        "#{ i: Int | i > 1000 } > 500",
        "#{ k: Int | some i: Int | k > i and i > 1000 } > 500",
        "some i: Int | i > 1000 and #{ j: Int | j < i and j !in N.key } > 500",
    ] {
        let is_right = |verdict: &Result<_, _>| matches!(verdict, Ok(true) | Err(Stop::Undecided(_)));
        denied.extend((!verdicts(fact).iter().all(is_right)).then_some(fact));
    }
    assert!(denied.is_empty(), "{denied:#?}");
}
