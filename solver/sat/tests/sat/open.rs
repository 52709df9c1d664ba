//! Open parts, and quantifiers over sets and relations.

use embee_reference::Reference;
use embee_sat::{SatEvaluator, SatOptions, complete};
use embee_spec::{FieldId, TypedSpec};
use embee_state::{Deadline, Evaluator, Part, Stop, Trace};
use embee_testkit::{spec, state};

/// The names in each conflict. The fields named in `open`, and all orders, are left open.
fn conflicts(source: &str, text: &str, open: &[&str]) -> Result<Vec<Vec<String>>, Stop> {
    let spec = spec(source);
    let mut state = state(&spec, text);
    let is_open = |&field: &FieldId| open.contains(&spec[field].name.as_str());
    state.open = spec.field_ids().filter(is_open).map(Part::Field).collect();
    let constraints: Vec<_> = spec.constraints.iter().collect();
    let completion = complete(&spec, &state.into(), &constraints, &[], SatOptions::default())?;
    let reference = Reference::new(&spec, &completion.trace, 0, Deadline::NONE);
    for (index, constraint) in constraints.iter().enumerate() {
        let is_blamed = completion.conflicts.iter().flatten().any(|&blamed| blamed == index);
        assert!(is_blamed || reference.holds(constraint.formula, &[]) == Ok(true), "{}", constraint.name);
    }
    let names =
        |conflict: &Vec<usize>| conflict.iter().map(|&index| constraints[index].name.clone()).collect();
    Ok(completion.conflicts.iter().map(names).collect())
}

#[test]
fn an_order_is_searched_for() {
    let source =
        "open util/ordering[T] sig T { needs: set T } fact Earlier { all t: T | t.needs in t.prevs }";
    let with = |needs: &str| {
        conflicts(source, &format!("T = a b c d; Ord = o; needs = {needs}"), &["First", "Next"])
    };
    assert_eq!(with("a->c c->d d->b"), Ok(vec![]));
    assert_eq!(with("a->c c->d d->a"), Ok(vec![vec!["Earlier".to_owned()]]));
}

#[test]
fn conflicts_are_minimal_and_disjoint() {
    let source = "sig N { pick: one N, other: set N }
        fact Moves { no pick & iden } fact Harmless { some pick } fact Stays { some pick & iden } fact Alone { #other > 9 }";
    let mut found = conflicts(source, "N = a b", &["pick", "other"]).unwrap();
    found.sort();
    assert_eq!(found, [vec!["Alone"], vec!["Moves", "Stays"]]);
}

#[test]
fn a_free_integer_is_found_but_never_ruled_out() {
    let source =
        "sig N { up: lone N, rank: one Int } fact { all n: N, m: n.up | n.rank = plus[mul[m.rank, 3], 50] }";
    assert_eq!(conflicts(source, "N = a b c; up = a->b b->c", &["rank"]), Ok(vec![]));
    let cycle = "sig N { up: lone N, rank: one Int } fact { all n: N, m: n.up | n.rank > m.rank }";
    assert!(matches!(conflicts(cycle, "N = a b; up = a->b b->a", &["rank"]), Err(Stop::Undecided(_))));
}

fn holds(spec: &mut TypedSpec, trace: &Trace, text: &str) -> bool {
    let formula = spec.parse_expr("test", text, &[]).unwrap();
    SatEvaluator::new(spec, trace, 0, SatOptions::default()).holds(formula, &[]).unwrap()
}

/// Each formula over sets against the same one with the sets written out.
#[test]
fn nested_quantifiers_over_sets_agree_with_brute_force() {
    const SETS: [&str; 4] = ["none", "A", "B", "(A + B)"];
    const ATOMS: [&str; 7] =
        ["x in y", "x.r = z", "some y & z", "#x < #z", "z.r in y", "one y - x", "x + y = N"];
    let mut spec = spec("abstract sig N { r: set N } one sig A, B extends N {}");
    let trace = state(&spec, "N = a b; A = a; B = b; r = a->b b->b").into();
    for seed in embee_testkit::seeds(60) {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut atom =
            || format!("{}({})", ["", "not "][random.usize(..2)], ATOMS[random.usize(..ATOMS.len())]);
        let mut formula = format!("(({} or {}) iff {})", atom(), atom(), atom());
        let mut written_out = formula.clone();
        for var in ["z", "y", "x"] {
            let (quantifier, test) =
                [("all", "= 4"), ("some", "> 0"), ("no", "= 0"), ("one", "= 1"), ("lone", "< 2")]
                    [random.usize(..5)];
            formula = format!("({quantifier} {var}: set N | {formula})");
            let [a, b, c, d] =
                SETS.map(|set| format!("((let {var} = N & {set} | {written_out}) => 1 else 0)"));
            written_out = format!("(plus[plus[{a}, {b}], plus[{c}, {d}]] {test})");
        }
        let brute_force = spec.parse_expr("test", &written_out, &[]).unwrap();
        let expected = Reference::new(&spec, &trace, 0, Deadline::NONE).holds(brute_force, &[]).unwrap();
        assert_eq!(holds(&mut spec, &trace, &formula), expected, "{formula}");
    }
}

#[test]
fn relations_are_quantified_over_too() {
    let mut spec = spec("sig V { edge: set V } sig Colour {}");
    let colourable = "some c: V -> one Colour | no edge & c.~c";
    let square = state(&spec, "V = a b c d; Colour = r g; edge = a->b b->c c->d d->a").into();
    let triangle = state(&spec, "V = a b c; Colour = r g; edge = a->b b->c c->a").into();
    assert!(holds(&mut spec, &square, colourable));
    assert!(!holds(&mut spec, &triangle, colourable));
}
