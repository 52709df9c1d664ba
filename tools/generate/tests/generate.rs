//! Generated states against published counts, and against brute force over every renaming.

use std::collections::BTreeSet;
use std::ops::ControlFlow;
use std::sync::Arc;

use embee_generate::StateGenerator;
use embee_reference::Reference;
use embee_spec::TypedSpec;
use embee_state::{Deadline, Evaluator, Integers, Relation, State, StateValue, Universe};
use embee_testkit::{seeds, spec};
use fastrand::Rng;

fn with_generator<T>(
    source: &str,
    scope: &str,
    work: impl FnOnce(&TypedSpec, &mut StateGenerator<'_>) -> T,
) -> T {
    let mut spec = spec(source);
    let scope = spec.parse_scope(scope).unwrap();
    work(&spec, &mut StateGenerator::new(&spec, &scope, Default::default()).unwrap())
}

fn count(source: &str, scope: &str) -> usize {
    let mut count = 0;
    let tally = || {
        count += 1;
        ControlFlow::Continue(())
    };
    with_generator(source, scope, |_, generator| generator.count(tally)).unwrap();
    count
}

fn collect(states: &mut Vec<State>) -> impl FnMut(&State) -> ControlFlow<()> {
    |state| {
        states.push(state.clone());
        ControlFlow::Continue(())
    }
}

const TREES: &str = "sig N { l, r: lone N } one sig T { root: N }
    fact { N = T.root.*(l + r) and no l & r and no (l + r).(T.root) and all n: N | lone (l + r).n }";

/// The numbers are from the On-Line Encyclopedia of Integer Sequences.
#[test]
fn counts_are_the_published_ones() {
    assert_eq!(count(TREES, "exactly 7 N"), 429, "A000108");
    assert_eq!(count(TREES, "4"), 1 + 2 + 5 + 14, "A000108");
    assert_eq!(count("sig N { e: set N } fact { e = ~e and no e & iden }", "exactly 6 N"), 156, "A000088");
    assert_eq!(count("sig N { e: set N }", "exactly 3 N"), 104, "A000595");
    assert_eq!(count("sig N { f: N }", "exactly 5 N"), 47, "A001372");
    assert_eq!(count("sig N { f: N } fact { N.f = N }", "exactly 8 N"), 22, "A000041");
    assert_eq!(count("sig N { times: N -> one N }", "exactly 2 N"), 10, "A001329");
}

#[test]
fn integers_strings_and_ordered_atoms_are_not_renamed() {
    assert_eq!(count("sig N { v: Int }", "exactly 2 N, 2 Int"), 10);
    assert_eq!(count(r#"one sig N { s: String } fact { N.s in "a" + "b" }"#, "1"), 2);
    assert_eq!(count("open util/ordering[K] sig K {} sig S in K {}", "4"), 16);
    assert_eq!(count("sig K {} sig S in K {}", "exactly 4 K"), 5);
}

#[test]
fn quantifiers_over_sets_and_recursion_are_decided() {
    let graphs = "sig N { e: set N } fact { e = ~e and no e & iden }";
    let bipartite = format!("{graphs} fact {{ some s: set N | e in s -> (N - s) + (N - s) -> s }}");
    assert_eq!(count(&bipartite, "exactly 5 N"), 13, "A033995");
    let connected = format!("{graphs} fact {{ all s: some N | s.e in s implies s = N }}");
    assert_eq!(count(&connected, "exactly 5 N"), 21, "A001349");
    let forests = "sig N { up: lone N } pred ends[n: N] { no n.up or ends[n.up] } fact { no ^up & iden and all n: N | ends[n] }";
    assert_eq!(count(forests, "exactly 4 N"), 9, "A000081");
}

#[test]
fn the_solver_takes_over_where_propagation_is_blind() {
    let no_seating = "sig P { seat: S, knows: set P } sig S {} fact { seat in P lone -> S }";
    assert_eq!(count(no_seating, "exactly 6 P, exactly 5 S"), 0);
}

/// The least of the state's forms under every renaming of its atoms.
fn least_form(state: &State) -> Vec<Vec<StateValue>> {
    const ORDERS: [[u32; 3]; 6] = [[0, 1, 2], [0, 2, 1], [1, 0, 2], [1, 2, 0], [2, 0, 1], [2, 1, 0]];
    let form = |order: [u32; 3]| {
        let rename = |value: StateValue| StateValue::atom(order[value.as_atom().unwrap() as usize]);
        let renamed = |relation: &Relation| {
            Relation::from_cells(relation.arity(), relation.cells().into_iter().map(rename).collect()).cells()
        };
        state.sigs.iter().chain(&state.fields).map(renamed).collect()
    };
    ORDERS.into_iter().map(form).min().unwrap()
}

fn every_state(spec: &TypedSpec) -> impl Iterator<Item = State> {
    let universe = Arc::new(Universe::named(["a", "b", "c"].map(String::from).to_vec()));
    let codes = (0..=3_u32).flat_map(|size| (0..1_u32 << (size + size * size)).map(move |mask| (size, mask)));
    codes.map(move |(size, mask)| {
        let mut state =
            State::empty(spec, Arc::clone(&universe), Integers::Wrapping { bit_width: 4, max_seq: 3 });
        let members = (0..size).filter(|atom| mask >> atom & 1 == 1).map(|atom| [StateValue::atom(atom)]);
        let edges = (0..size * size)
            .filter(|pair| mask >> (size + pair) & 1 == 1)
            .map(|pair| [pair / size, pair % size].map(StateValue::atom));
        (state.sigs, state.fields) = (
            vec![Relation::range(0..size), Relation::from_tuples(1, members)],
            vec![Relation::from_tuples(2, edges)],
        );
        state
    })
}

#[test]
fn every_state_comes_exactly_once() {
    const FACTS: [&str; 10] = [
        "r = ~r",
        "no ^r & iden",
        "S.r in S",
        "all n: N | lone n.r",
        "one S",
        "N in S.*r",
        "r.r in r",
        "#r < 4",
        "some n: N | n.r = N - S",
        "r.S = S.r",
    ];
    let base = spec("sig N { r: set N } sig S extends N {}");
    let kinds: std::collections::BTreeMap<_, _> =
        every_state(&base).map(|state| (least_form(&state), state)).collect();
    for seed in seeds(12) {
        let mut random = Rng::with_seed(seed);
        let mut fact =
            || format!("{}({})", ["", "", "not "][random.usize(..3)], FACTS[random.usize(..FACTS.len())]);
        let facts = format!("{} and ({} or {})", fact(), fact(), fact());
        let source = format!(
            "sig N {{ r: set N }} sig S {} N {{}} fact {{ {facts} }}",
            ["in", "extends"][seed as usize % 2]
        );
        with_generator(&source, "3", |spec, generator| {
            let conforms = |state: &State| {
                let trace = state.clone().into();
                spec.constraints.iter().all(|rule| {
                    Reference::new(spec, &trace, 0, Deadline::NONE).holds(rule.formula, &[]).unwrap()
                })
            };
            let expected: Vec<_> =
                kinds.iter().filter(|(_, state)| conforms(state)).map(|(form, _)| form.clone()).collect();
            let mut states = Vec::new();
            generator.for_each(collect(&mut states)).unwrap();
            let mut found: Vec<_> = states.iter().map(least_form).collect();
            found.sort();
            assert_eq!(found, expected, "{source}");
        });
    }
}

#[test]
fn a_sample_is_distinct_and_repeatable() {
    let sample = |source: &str, scope: &str, size: usize, seed: u64| {
        let mut states = Vec::new();
        with_generator(source, scope, |_, generator| generator.sample(size, seed, collect(&mut states)))
            .unwrap();
        states
            .iter()
            .map(|state| state.fields.iter().map(Relation::cells).collect::<Vec<_>>())
            .collect::<Vec<_>>()
    };
    let ten = sample(TREES, "exactly 5 N", 10, 1);
    assert_eq!(ten.iter().collect::<BTreeSet<_>>().len(), 10);
    assert_eq!(ten, sample(TREES, "exactly 5 N", 10, 1));
    assert_ne!(ten, sample(TREES, "exactly 5 N", 10, 2));
    assert_eq!(sample(TREES, "exactly 5 N", 100, 1).len(), 42);
    let among_many = sample("one sig N { v: set Int }", "5 Int", 10, 1);
    assert_eq!(among_many.iter().collect::<BTreeSet<_>>().len(), 10);
}
