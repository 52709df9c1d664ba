//! Scopes, conflicts and limits.

use embee_search::{Conflict, SatOptions, SearchSettings, Sizes, SolveRequest, Solved, solve};
use embee_spec::TypedSpec;
use embee_state::Stop;
use embee_testkit::spec;

fn solved(spec: &TypedSpec, index: usize) -> Solved {
    solve(
        spec,
        &spec.commands[index],
        SolveRequest { explain: true, ..SolveRequest::default() },
        SearchSettings::default(),
    )
    .unwrap()
}

/// Every command has an `expect`.
#[track_caller]
fn meets_expectations(source: &str) {
    let spec = spec(source);
    for (index, command) in spec.commands.iter().enumerate() {
        let found = solved(&spec, index).instance.map(|instance| instance.is_some());
        assert_eq!(found, Ok(command.expect.unwrap()), "{}", spec.sources.text(command.span));
    }
}

fn scope(source: &str) -> Result<String, String> {
    let spec = embee_spec::load_str("test.als", source).map_err(|faults| faults.items[0].message.clone())?;
    Sizes::derive(&spec, &spec.commands[0].scope)
        .map(|sizes| sizes.describe(&spec))
        .map_err(|fault| fault.message)
}

#[test]
fn scopes_are_derived() {
    let parts = "abstract sig P {} sig A, B extends P {} sig K {}";
    let derived = |text: &str| scope(&format!("{parts} run {{}} {text}"));
    assert_eq!(derived("").unwrap(), "3 P, 3 K, 4-bit Int");
    assert_eq!(derived("for 2 but 3 A, 2 B").unwrap(), "5 P, 3 A, 2 B, 2 K, 4-bit Int");
    assert_eq!(derived("for 4 P, exactly 1 A, 1 K, 5 Int").unwrap(), "4 P, exactly 1 A, 3 B, 1 K, 5-bit Int");
    assert_eq!(derived("for 2 but exactly 4 A").unwrap(), "4 P, exactly 4 A, 0 B, 2 K, 4-bit Int");
    assert_eq!(derived("for 2 P").unwrap_err(), "the scope does not bound `K`");
    assert!(scope("one sig S {} run {} for 2 S").is_err());
    assert!(scope("sig S {} run {} for 2 but 3 Int, 4 seq").is_err());
}

#[test]
fn extensions_share_their_parent() {
    meets_expectations(
        "sig P {} sig A, B extends P {} one sig C extends P {}
        run { #A = 2 and #B = 1 } for 4 expect 1
        run { #A = 2 and #B = 2 } for 4 expect 0
        run { #A = 2 } for 4 but 1 A expect 0
        run { no B } for 4 but exactly 1 B expect 0",
    );
}

#[test]
fn an_order_is_fixed_only_where_any_would_do() {
    meets_expectations(
        "open util/ordering[T] sig T {} one sig Special extends T {}
        run { Special = first } for 3 expect 1
        run { Special = last } for 3 expect 1
        run { #T = 2 } for 3 expect 0",
    );
    meets_expectations(
        "enum Size { S, M, L } run { S.next = M and last = L } expect 1 run { first = L } expect 0",
    );
}

#[test]
fn sets_are_quantified_over_at_any_polarity() {
    meets_expectations(
        "sig V { e: set V }
        run { #V = 3 and all s: set V | some s and s != V implies some s.e - s } for 3 expect 1
        check { (all s: set V | s.e in s implies s in none or s = V) iff (V -> V in *e) } for 3 expect 0",
    );
}

#[test]
fn recursion_is_followed_as_deep_as_the_scope_needs() {
    meets_expectations(
        "sig N { up: lone N } fact { no ^up & iden }
        fun depth[n: N]: Int { no n.up => 0 else plus[depth[n.up], 1] }
        run { some n: N | depth[n] = 3 } for 4 expect 1
        check { all n: N | depth[n] = #n.^up } for 4 expect 0",
    );
}

#[test]
fn the_corners_of_the_language_are_as_in_alloy() {
    meets_expectations(
        "open util/ordering[Rung] module ladder
        sig Rung { cost€: set Rung } one sig Ladder { foot: Rung, up: Rung -> Rung }
        pred priced { some r: Rung | some r::cost€ }
        run this/priced expect 1
        check correct for 4 expect 0
        check { Rung.pred/totalOrder[Ladder.foot, Ladder.up] implies no Ladder.up.(Ladder.foot) } expect 0",
    );
    meets_expectations(
        "var sig A { var r: set A }
        check { *r’ = (*r)‘ } for 2 but 3 steps expect 0
        check { *r' = *(r') } for 2 but 3 steps expect 1",
    );
    assert_eq!(spec("run {} expect -1").commands[0].expect, None);
}

#[test]
fn a_comprehension_over_meta_fields_follows_the_state() {
    let used = "{ f: Box$.fields | some f.value }";
    meets_expectations(&format!(
        "sig Box {{ lid: lone Box, tag: set Box }}
        check {{ #{used} = 2 iff some lid and some tag }} expect 0
        check {{ one {used} iff not (some lid iff some tag) }} expect 0
        check {{ {used} = Box$lid iff some lid and no tag }} expect 0
        check {{ {used} in Box$lid iff no tag }} expect 0
        check {{ (all g: {used} | one g.value) iff lone lid and lone tag }} expect 0"
    ));
}

/// The manual lists these as differences from Alloy.
#[test]
fn the_differences_from_alloy_are_as_listed() {
    for source in [
        "sig T { n: Int } fun total: Int { sum t: T | t.n } run { #total > 1 } expect 0",
        "run { 0 - 8 < 0 } expect 0",
        "one sig P { var s: set P, d = s } run { no s and after some s } expect 1",
        "open util/ordering[Q] sig J {} sig Q in J {} run { some J - Q } expect 1",
        "var sig K {} one sig R { var held: set K' } run { R.held not in K } expect 1",
        "var sig T {} run { #T < 2 } for exactly 2 T expect 0",
        "sig S {} var sig T extends S {} run { #T = 3 } for 3 but 2 T expect 0",
        "open util/ordering[T] var sig T {} run {} expect 1",
        "enum E { A, B } sig C extends A {} run { some C } expect 1",
        "sig P { f: set none, g: set P } run { g not in P -> lone P } for 3 but exactly 5 Int, 2 String, 5 steps expect 1",
        "var sig J {} pred born[j: J'] { (j in J)' } run born expect 1",
    ] {
        meets_expectations(source);
    }
}

#[test]
fn a_trace_is_as_short_as_can_be() {
    let spec = spec(
        "one sig C { var n: Int } fact { C.n = 0 and always C.n' = (C.n = 5 => 5 else plus[C.n, 1]) }
        run {} for 12 steps  run {} for 5 steps  check { eventually C.n = 5 } for 1.. steps",
    );
    assert_eq!(solved(&spec, 0).instance.unwrap().unwrap().trace.states.len(), 6);
    assert!(solved(&spec, 1).instance.unwrap().is_none());
    assert!(matches!(solved(&spec, 2).instance, Err(Stop::Undecided(_))));
}

fn conflict(source: &str) -> String {
    let spec = spec(source);
    let names = |positions: &[usize]| -> Vec<&str> {
        positions.iter().map(|&index| &spec.constraints[index].name[..]).collect()
    };
    match solved(&spec, 0).conflict {
        Some(Conflict::Specification(positions)) => format!("specification {}", names(&positions).join(" ")),
        Some(Conflict::Body(positions)) => format!("body {}", names(&positions).join(" ")),
        other => format!("{other:?}"),
    }
}

#[test]
fn only_the_facts_that_clash_are_named() {
    let facts = "sig N { f: set N } fact B { f = ~f } fact C { #N > 1 } fact D { no ^f & iden }";
    assert_eq!(conflict(&format!("{facts} fact A {{ some f }} run {{}}")), "specification B D A");
    assert_eq!(conflict(&format!("{facts} run {{ some f }}")), "body B D");
    assert_eq!(conflict(&format!("{facts} run {{ some N and no N }}")), "body ");
    assert_eq!(conflict(&format!("{facts} check {{ no f }}")), "None");
    assert_eq!(conflict("sig N { f: lone N } run { some n: N | #n.f = 2 }"), "body N.f");
}

#[test]
fn further_instances_differ_and_run_out() {
    let count = |source: &str, further| {
        let spec = spec(source);
        let request = SolveRequest { further, ..SolveRequest::default() };
        let solved = solve(&spec, &spec.commands[0], request, SearchSettings::default()).unwrap();
        assert_eq!(solved.further_stop, None);
        1 + solved.further.len()
    };
    assert_eq!(count("sig A {} run {} for 3", 10), 4);
    assert_eq!(count("sig A {} run {} for 3", 1), 2);
    assert_eq!(count("one sig C { n: Int } run { some i: Int | i > C.n }", 99), 15);
    // Two constant runs, two that alternate, and two that change once.
    assert_eq!(count("one sig A {} var sig On in A {} run {} for 2 steps", 99), 6);
}

#[test]
fn a_vast_scope_is_undecided() {
    let spec = spec("sig N { f: N -> N } run {} for 2000  run {} for 2000000000  run {} for 3 but 30 Int");
    let settings = SearchSettings {
        options: SatOptions { max_circuit: 100_000, ..SatOptions::default() },
        ..SearchSettings::default()
    };
    for command in &spec.commands {
        assert!(matches!(
            solve(&spec, command, SolveRequest::default(), settings).unwrap().instance,
            Err(Stop::Undecided(_))
        ));
    }
}
